"""From a run's settings and scored rows to its averages. A benchmark with figures of its own has a subclass."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lbmetrics.base.version import __version__
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.profiles import EDITIONS, Profile
from lbmetrics.rows.averages import OVERALL, Average, Stratum
from lbmetrics.rows.index import Match, duplicate_rows
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.rows.table import Floats, Marks, Table
from lbmetrics.suites.benchmark import OTHER_MEAN, Benchmark
from lbmetrics.suites.conventions import Breakdown, Mean, Part

TASK_COLUMNS = ("task", "group", "languages")
"""What a breakdown can go by that belongs to a task, and not to each row."""
Official = Mapping[str, object]
_NO_QUESTIONS: Positions = np.arange(0)
_SIGNATURE_ORDER = ("code_similarity", "rouge", "tokenizer")  # any other parts follow these

LENGTH_EDGES = (4000, 8000)
FORGIVING_VALUES = {
    "chat_tokens": "cut",
    "marker": "any",
    "dress": "strip",
    "choice": "last",
    "extra_items": "cost",
    "rouge": "content",
}
"""The switches that read the stated answer, and so follow the `rules` of a run's settings."""
STORED = "stored"
"""In place of an embedder's name: each summary's score is the one that its row holds."""


@dataclass(frozen=True)
class Declared:
    """What a report keeps of a user's own benchmark, so that it opens where that benchmark is not registered."""

    title: str
    sizes: tuple[int | None, ...]
    """In the order of `Settings.own_tasks`."""
    breakdowns: tuple[str, ...]
    mean: str


@dataclass(frozen=True)
class Settings:
    """All that decides a run's numbers besides its rows. The fields are part of the stored format of reports."""

    benchmark: str
    profile: Profile
    embedder: str | None = None
    where: tuple[str, ...] = ()
    length_edges: tuple[int, ...] = LENGTH_EDGES
    unescape_newlines: bool = False
    version: str = __version__
    scope: tuple[str, ...] = ()
    """The tasks that a selection leaves, if it leaves some out. The others are then not missing."""
    metric: str | None = None
    """The metric that scored every row, in place of each task's own."""
    metric_function: str | None = None
    """That metric's label, if it is a user's function."""
    metric_takes_answer: bool = False
    """Whether that metric got only the marked answer or the letter. Up to 0.3.0 it got the whole reply."""
    own_tasks: tuple[tuple[str, str], ...] = ()
    """A user's own tasks, each with the label of its metric."""
    declared: Declared | None = None
    rules: int = 1
    """The version of the rules that the forgiving switches followed."""
    # The rest is not stored. It is set when a report of an earlier release is opened.
    corrected_since: frozenset[str] = frozenset()
    """The switches in use that now score otherwise than they did in the version that scored this run."""
    unknown_switches: frozenset[str] = frozenset()
    """Those that its version lacked, and that its signature therefore does not name."""

    @property
    def scoring_rules(self) -> Settings:
        """Without what decides no score. The version does not, unless a rule has been corrected since."""
        profile = replace(self.profile, name="", duplicates="last")
        unversioned = replace(self, version="", unknown_switches=frozenset())
        return replace(unversioned, profile=profile, own_tasks=(), unescape_newlines=False)


def rules_of(profile: Profile) -> int:
    """Rules 2 read the stated answer by its value. Rules 3 are the reward's, which reads it by its position."""
    if profile.is_reward:
        return 3
    return 2 if any(getattr(profile, name) == value for name, value in FORGIVING_VALUES.items()) else 1


@dataclass(frozen=True)
class Check:
    """One finding about a run. Warnings, the rows that a page links to and `comparable` are all made from these."""

    code: str
    """A stable name for the kind of finding."""
    finding: str
    cure: str = ""
    cost: float | None = None
    """The most that it can move the overall score, as a fraction, where that is known."""
    rows: Marks | None = field(default=None, compare=False)
    """The rows that it counts."""
    objection: str = ""
    """Why it keeps the run from being comparable with published numbers, in words that follow "because"."""
    is_minor: bool = False
    """Whether its cost is too small to change the overall score as it is printed."""
    has_passed: bool = False
    """A check that passed is mentioned only beside another run that failed it."""
    summary: str = ""
    """The finding and the cure in short, where they are long or list more than two things."""
    rule: Mapping[str, str] = field(default_factory=dict, compare=False)
    """For a run's own results that differ from ours: the switches that reproduce them, if some were found."""


@dataclass(frozen=True, eq=False)
class Scoresheet:
    benchmark: Benchmark
    table: Table
    settings: Settings
    mean: Mean

    # What a benchmark may do in its own way.

    def averages(self) -> Iterator[Average]:
        """The overall average first. They come one at a time, since each holds a copy of its questions' scores."""
        yield self.overall()
        for length in (None, *self.length_labels[0]):
            for breakdown in self.benchmark.breakdowns:
                if breakdown.is_within_length == bool(length):
                    yield from self.breakdown(breakdown, length)

    def repeat_averages(self) -> Iterable[Average]:
        """Figures that depend on the number of repeats, and so are left out of comparisons."""
        return ()

    def other_means(self) -> Iterator[Average]:
        """The averages that papers give beside the benchmark's own."""
        for mean in self.benchmark.means.values():
            if mean != self.mean:
                yield replace(replace(self, mean=mean).overall(), breakdown=OTHER_MEAN, name=mean.name)

    def checks(self) -> Iterable[Check]:
        """The findings that only this benchmark has."""
        return ()

    def misfits(self) -> tuple[Marks, str]:
        """The rows that cannot be official questions, and why, in words that follow "they are"."""
        rows = self.match.is_other if self.match else np.zeros(len(self.table), bool)
        return rows, f"left unmatched by {self.benchmark.title}'s official questions."

    def passes(self) -> Marks:
        """Whether each row counts as a pass."""
        return np.asarray(self.table.score == 1.0)

    def official(self) -> Official:
        """What the benchmark's own scorer writes."""
        prefixes = {entry.name: f"{entry.name}/" for entry in self.benchmark.breakdowns if entry.name != "task"}
        return {prefixes.get(average.breakdown, "") + average.name: average.percent for average in self.averages()}

    def official_text(self, results: Mapping[str, Official]) -> str:
        """That file's text, from the results of runs by their names."""
        (result,) = results.values()
        return json.dumps(result, indent=4) + "\n"

    @cached_property
    def length_labels(self) -> tuple[Sequence[str], Labels[str | int | None]]:
        """The benchmark's lengths, the shortest first, and each row's."""
        declared = [length for entry in self.benchmark.breakdowns if entry.column == "length" for length in entry.order]
        held = (length for length in self.table.length.values if isinstance(length, str))
        return declared or sorted(held, key=size_of_length), self.table.length

    def divide(self) -> dict[Part, Positions]:
        """The questions of each part that the run has or should have, in the benchmark's order."""
        benchmark, of_task = self.benchmark, self.table.questions.labels(self.table.task).members()
        scope = self.settings.scope or benchmark.reporting.task_sets.get(self.task_set or "") or benchmark.sizes
        wanted = (benchmark.sizes.keys() & scope) | of_task.keys()
        return {Part(task): of_task.get(task.name, _NO_QUESTIONS) for task in benchmark.tasks if task.name in wanted}

    # Averages.

    def overall(self) -> Average:
        return self.average(OVERALL, OVERALL)

    def breakdown(self, breakdown: Breakdown, length: str | None = None) -> Iterator[Average]:
        name = f"{breakdown.name} {length}" if length else breakdown.name
        if self.mean.weights and breakdown.column in TASK_COLUMNS:
            for label, tasks in self.task_buckets(breakdown.column).items():
                yield self.average(name, label, tasks=tasks, length=length)
        elif self.mean.weights and breakdown.column == "length":
            for label in self.length_labels[0]:
                yield self.average(name, label, length=label)
        else:
            tasks_of = self.task_buckets(breakdown.column) if breakdown.column in TASK_COLUMNS else {}
            for label, questions in self.buckets(breakdown).items():
                yield self.average(name, label, tasks=tasks_of.get(label), questions=questions)

    def buckets(self, breakdown: Breakdown) -> dict[str, Positions]:
        """The questions that have each label."""
        order = breakdown.order
        if breakdown.column == "task" and not order:
            order = tuple(self.benchmark.tasks_by_name)
        elif breakdown.column == "length":
            order = tuple(self.length_labels[0])
        found = self.table.questions.labels(self.table.column(breakdown.column)).members(order)
        return {**dict.fromkeys(order, _NO_QUESTIONS), **found} if breakdown.shows_empty else found

    def task_buckets(self, column: str) -> dict[str, set[str]]:
        """The tasks that have each label."""
        buckets: dict[str, set[str]] = {}
        for task, _ in self.parts:
            buckets.setdefault(task.group if column == "group" else task.name, set()).add(task.name)
        return buckets

    def average(
        self,
        breakdown: str,
        name: str,
        *,
        tasks: Collection[str] | None = None,
        length: str | None = None,
        questions: Positions | None = None,
    ) -> Average:
        """The sheet's mean over some tasks, at one length, or of some questions."""
        if not self.mean.weights:
            return self.rounded(self.plain_average(breakdown, name, self.means, questions, tasks), self.table.score)
        parts = {part: numbers for part, numbers in self.parts.items() if tasks is None or part.task.name in tasks}
        if length and self.part_lengths:
            parts = {part: numbers for part, numbers in parts.items() if part.length == length}
        elif length:
            questions = np.flatnonzero(self.table.questions.labels(self.length_labels[1]).among(length))
        is_partial = any(map(self.is_short, parts))
        if questions is not None:
            parts = {part: numbers[np.isin(numbers, questions)] for part, numbers in parts.items()}
        present = {part: numbers for part, numbers in parts.items() if len(numbers)}
        is_partial |= bool(length) and len(present) < len(parts)
        weights = zip(present, self.mean.weights(list(present)), strict=True) if present else ()
        strata = [self._stratum(present[part], self.means, part.name, weight) for part, weight in weights]
        rows = sum(int(self.table.questions.sizes[numbers].sum()) for numbers in present.values())
        return self.rounded(Average(breakdown, name, strata, rows, is_partial), self.table.score, length)

    def plain_average(
        self,
        breakdown: str,
        name: str,
        values: Floats,
        questions: Positions | None = None,
        tasks: Collection[str] | None = None,
    ) -> Average:
        """The mean of a value that each question has, over all the questions or some.

        Only a task has a known size. So the mean is partial whenever the run is, unless it is of whole `tasks`.
        """
        questions = np.arange(len(values)) if questions is None else questions
        strata = [self._stratum(questions, values)] if len(questions) else []
        wanted = set(self.benchmark.sizes) | set(self.table.task.values) if tasks is None else set(tasks)
        is_partial = not wanted <= self._whole_tasks
        return Average(breakdown, name, strata, int(self.table.questions.sizes[questions].sum()), is_partial)

    @cached_property
    def _whole_tasks(self) -> set[str]:
        short = {part.task.name for part in self.parts if self.is_short(part)}
        return set(self.table.task.values) - short

    def mean_of(self, questions: Positions, values: Floats | None = None) -> float:
        """The plain mean of some questions' scores, or of other values that each question has."""
        return self._stratum(questions, self.means if values is None else values).mean

    def _stratum(self, questions: Positions, values: Floats, name: str = "", weight: float = 1.0) -> Stratum:
        copies = None if self.benchmark.questions.has_repeats else self.table.questions.copies
        return Stratum(name, weight, questions, values[questions], None if copies is None else copies[questions])

    def rounded(self, average: Average, scores: Floats, length: str | None = None) -> Average:
        """An average that an official scorer gives too gets that scorer's percentage, to the last digit."""
        reporting = self.benchmark.reporting
        rounding = (reporting.rounding_at_length if length else None) or reporting.rounding
        if rounding is None or len(average.strata) != 1:
            return average
        (stratum,) = average.strata
        if len(self.table.repeat.values) > 1:  # that scorer knows no numbered repeats, so it gets each question's mean
            return replace(average, official_percent=rounding(stratum.equally_weighted))
        return replace(average, official_percent=rounding(scores[self.rows_of(stratum.questions)]))

    @cached_property
    def means(self) -> Floats:
        """Each question's score."""
        return self.table.questions.means(self.table.score)

    @cached_property
    def effective_length(self) -> str | None:
        """The longest length whose score beats the benchmark's mark."""
        if (mark := self.benchmark.reporting.effective_above) is None:
            return None
        scores = {length: self.average("length", length, length=length).score for length in self.length_labels[0]}
        # Rounding keeps a score that equals the mark from beating it in the last bit.
        return next((length for length in reversed(scores) if round(scores[length] or 0, 12) > mark), None)

    # The run's rows and questions.

    @cached_property
    def row_weights(self) -> Floats:
        """Each row's share of the overall score."""
        return self.overall().row_weights(self.table.questions)

    def loss(self, code: str, rows: Marks, finding: str, cure: str = "", summary: str = "") -> Check:
        """A finding whose cost is how far the overall score would rise if its rows were right."""
        cost = math.fsum(self.row_weights[rows] * np.maximum(1 - self.table.score[rows], 0))
        return Check(code, finding, cure, cost, rows, summary=summary)

    def rows_of(self, questions: Positions) -> Marks:
        return np.isin(self.table.questions.of_row, questions)

    @cached_property
    def is_summary(self) -> Marks:
        """Whether each row's official score takes an embedder."""
        return self.table.task.where(lambda name: self.benchmark.tasks_by_name[name].metric.takes_embedder)

    @cached_property
    def match(self) -> Match | None:
        index = self.benchmark.questions.index
        return index.match(self.table) if index else None

    @cached_property
    def duplicates(self) -> Marks:
        return duplicate_rows(self.table, self.match, unnumbered_are_repeats=self.benchmark.questions.has_repeats)

    @property
    def tasks_with_duplicates(self) -> list[str]:
        return sorted(self.table.task.take(np.flatnonzero(self.duplicates)).values)

    @cached_property
    def task_set(self) -> str | None:
        """The name of the set of tasks that the run has, if papers report just those by themselves."""
        present, sets = set(self.table.task.values), self.benchmark.reporting.task_sets
        return next((name for name in sets if present == set(sets[name]) <= self.benchmark.sizes.keys()), None)

    @property
    def lacks_tasks(self) -> bool:
        return not set(self.table.task.values).issuperset(self.benchmark.sizes)

    @cached_property
    def parts(self) -> dict[Part, Positions]:
        return self.divide()

    @cached_property
    def part_lengths(self) -> list[str]:
        """The lengths at which the tasks are averaged apart."""
        return list(dict.fromkeys(part.length for part in self.parts if part.length))

    @cached_property
    def part_sizes(self) -> dict[Part, int]:
        """How many questions each part has, without duplicates."""
        is_counted = np.bincount(self.table.questions.of_row, ~self.duplicates) > 0
        return {part: int(is_counted[questions].sum()) for part, questions in self.parts.items()}

    def is_short(self, part: Part) -> bool:
        return self.part_sizes[part] < (self.benchmark.sizes.get(part.task.name) or 1)

    # The rules that scored it.

    @property
    def metric_signature(self) -> dict[str, str]:
        """What its metrics need to have named."""
        settings, parts = self.settings, dict[str, str]()
        for task in self.benchmark.tasks:
            parts.update(task.metric.signature(settings.profile, settings.embedder))
            if task.own_metric and task.kind is AnswerKind.LETTER and settings.metric_takes_answer:
                parts.update(task.own_metric.signature(settings.profile, settings.embedder))  # it reads the letter
        return {**{name: parts[name] for name in _SIGNATURE_ORDER if name in parts}, **parts}

    @property
    def editions(self) -> dict[str, str]:
        """Which of the benchmark's own scorers it follows, where its authors have had several."""
        return {name: value for name, value in self.metric_signature.items() if name in EDITIONS}


def size_of_length(label: str) -> tuple[float, str]:
    found = re.fullmatch(r"([0-9]{1,12})([km]?)", label.lower())
    return int(found[1]) * {"": 1, "k": 2**10, "m": 2**20}[found[2]] if found else np.inf, label
