"""All that differs between benchmarks. A new one overrides what it needs, and is added to the catalogue."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.metrics.rouge_variants import VARIANTS
from lbmetrics.profiles import PROFILES, Profile, get_profile
from lbmetrics.statistics.averages import OVERALL, Average, plain_average
from lbmetrics.statistics.labels import Labels
from lbmetrics.statistics.table import Table
from lbmetrics.suites.pro_estimate import LeaderboardEstimate
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task
from lbmetrics.text.jieba_model import JIEBA_VERSION


class ColumnTitles(NamedTuple):
    heading: str
    title: str
    short: str
    """As papers print it."""


class Benchmark:
    """By default a benchmark is the plain mean of its questions, with a breakdown by task."""

    name: str
    title: str
    tasks: Sequence[Task]
    """The tasks that its rows may name. Benchmarks that share them are one family, whose runs can be compared."""

    # Reading
    official_fields: ClassVar[Mapping[str, str]] = {"prediction": "prediction", "answer": "answer"}
    """The benchmark's own names for these fields, which win where a row has several candidates."""
    telling_fields: tuple[str, ...] = ()
    """Fields that only this benchmark's rows have."""
    labels: ClassVar[Mapping[str, Callable[[object], object]]] = {}
    """The columns that describe a question, each with the function that reads its values."""
    stores_verdicts = False
    """Whether a row may lack its reply or gold, and hold only the letter that was read or the verdict on it."""
    has_ids = True
    """Whether its official files name each question. If not, an id may be no more than a position."""
    has_repeats = False
    file_is_run = False

    # Scoring
    default_profile = "official"
    profile_changes: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """Where a tool treats this benchmark unlike the others: the switches that differ, by the tool's profile."""
    profile_refusals: ClassVar[Mapping[str, str]] = {}
    """Where no setting of the switches would give a tool's number: the reason, by the tool's profile."""
    takes_length_edges = False
    takes_custom_tasks = False

    # Reporting
    decimals = 2
    lengths: tuple[str, ...] = ()
    length_field = "length"
    """What row files call the length."""
    topic_column = "task"
    """The column that says what a question is about."""
    means: ClassVar[Mapping[str, str]] = {"questions": "the overall score, which is the mean over all questions"}
    """The ways that papers average it, each in words. The first is the benchmark's own."""
    breakdown_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {"default": ("task",)}
    """Other names for the breakdowns that a table of runs may have as its columns."""
    task_sets: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Sets of tasks that papers report by themselves."""
    plots_lengths = True
    """Whether its lengths hold like questions, so that a curve over them means something."""

    def aliases(self) -> Mapping[str, Task]:
        """The names in files and calls that mean a task of this very benchmark."""
        return {spelling: task for task in self.tasks for spelling in (task.name, task.title)}

    def task_names(self) -> tuple[str, ...]:
        return tuple(task.name for task in self.tasks)

    def is_named_by(self, stem: str, folders: Collection[str]) -> bool:
        """Whether a file's name or folder says that rows of its family are of this benchmark."""
        return False

    def is_family_of(self, other: Benchmark) -> bool:
        return self.tasks is other.tasks

    def profile(self, profile: str | Profile, switches: Mapping[str, str | None] | None = None) -> Profile:
        """A profile as it applies here. Refuses where it could not give its tool's number."""
        resolved = get_profile(profile)
        if resolved == PROFILES.get(resolved.name):
            resolved = get_profile(resolved, **self.profile_changes.get(resolved.name, {}))
        if reason := self.profile_refusals.get(resolved.name):
            raise InputError(f"The {resolved.name} profile cannot score this task: {reason}. Use official or robust.")
        return get_profile(resolved, **(switches or {}))

    def averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        """The overall average first, then the breakdowns."""
        questions = table.questions
        means = questions.means(table.score)
        yield plain_average(OVERALL, OVERALL, means, questions.sizes)
        for name, members in questions.labels(table.task).members(self.task_names()).items():
            yield plain_average("task", name, means, questions.sizes, members)

    def mean(self, table: Table, settings: Settings, kind: str) -> Average:
        """The average of one of `means`."""
        return next(self.averages(table, settings))

    def other_means(self, table: Table, settings: Settings) -> Iterator[Average]:
        """Averages that the benchmark does not define, but that papers report."""
        return iter(())

    def column_titles(self, breakdown: str, name: str) -> ColumnTitles:
        return ColumnTitles(self.heading(breakdown), name, name)

    def repeat_averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        """Figures that depend on the number of repeats, and so are left out of comparisons."""
        return iter(())

    def length_labels(self, table: Table, settings: Settings) -> tuple[Sequence[str], Labels[str | int | None]]:
        """The benchmark's lengths, shortest first, and each row's."""
        return self.lengths, table.length

    def item_weights(self, sizes: Mapping[str, int]) -> dict[str, float]:
        """The weight of one question of each task in the overall average, up to a common factor."""
        return dict.fromkeys(sizes, 1.0)

    def leaderboard_range(self, table: Table, settings: Settings) -> tuple[float, float] | None:
        """Where the official score must lie, if this run's is not that one."""
        return None

    def leaderboard_estimate(self, table: Table, settings: Settings) -> LeaderboardEstimate | None:
        return None

    def notices(self, table: Table, settings: Settings) -> Iterator[Notice]:
        return iter(())

    def signature_parts(self, table: Table, settings: Settings) -> dict[str, str]:
        return {"rouge": VARIANTS[settings.profile.rouge].version, "tokenizer": f"jieba-{JIEBA_VERSION}"}

    def heading(self, breakdown: str) -> str:
        return "" if breakdown == OVERALL else breakdown.replace("_", " ").capitalize()

    def figure_title(self, breakdown: str, name: str) -> str:
        titles = {task.name: task.title for task in self.tasks}
        return "Overall" if breakdown == OVERALL else titles.get(name, name)

    def official(self, table: Table, settings: Settings) -> dict[str, object]:
        """What the benchmark's own scorer writes."""
        return {average.name: average.percent for average in self.averages(table, settings)}

    def official_text(self, results: Mapping[str, Mapping[str, object]]) -> str:
        """That file's text, from the results of runs by their names."""
        (result,) = results.values()
        return json.dumps(result, indent=4) + "\n"
