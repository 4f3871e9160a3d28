"""A benchmark as data. Shared code asks this declaration, and never tests which benchmark it has."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeGuard, TypeVar

from lbmetrics.base import values
from lbmetrics.base.notices import some
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.metrics.base import Metric
from lbmetrics.metrics.named import as_metric
from lbmetrics.profiles import PROFILES, Profile, Switches, get_profile
from lbmetrics.rows.averages import OVERALL_TITLES, REPEAT_TITLES, WITHOUT_T4
from lbmetrics.suites.conventions import (
    OVER_QUESTIONS,
    OVER_TASKS,
    Breakdown,
    Files,
    Label,
    Mean,
    Part,
    QuestionSet,
    Reporting,
    Tools,
)
from lbmetrics.suites.task import Task

OTHER_MEAN = "other_mean"
"""The breakdown that holds the averages which are not the benchmark's own."""


class ColumnTitles(NamedTuple):
    heading: str
    title: str
    short: str
    """As papers print it."""


class Benchmark:
    """A benchmark of your own. Pass it to `register_benchmark`, and every function and command can score it.

    Args:
        name: What `benchmark=` and signatures call it.
        tasks: Each task's metric: its name, or a function from a reply and its gold items to a score in [0, 1].
        title: What reports call it. By default that is its name.
        sizes: Each task's number of questions, so that a partial run is marked.
        fields: Your rows' own names for any of `prediction`, `answer`, `task` and `id`.
        breakdowns: Columns of your rows that reports give a score for each value of.
        mean: `"tasks"` for the plain mean of the tasks, or `"questions"` for every question to weigh the same.

    The arguments from `files` on, and the attributes other than `name` and `title`, are internal.

    >>> Benchmark("riddles", tasks={"who": "token_f1"}, fields={"answer": "truth"}, breakdowns=("source",))
    <Benchmark riddles: who>
    """

    def __init__(
        self,
        name: str,
        tasks: Mapping[str, str | Callable[[str, list[str]], float] | Metric] | tuple[Task, ...],
        title: str | None = None,
        sizes: Mapping[str, int | None] | None = None,
        fields: Mapping[str, str] | None = None,
        breakdowns: Sequence[str] | tuple[Breakdown, ...] = (),
        mean: str | tuple[Mean, ...] = "tasks",
        *,
        files: Files | None = None,
        questions: QuestionSet | None = None,
        tools: Tools | None = None,
        reporting: Reporting | None = None,
    ) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
            cure = "Use letters, digits, '_', '-' and '.', as in 'mine'."
            raise _bad(f"A benchmark cannot be named {brief(name)}. {cure}")
        self.name, self.title = name, name if title is None else title
        try:
            if not isinstance(self.title, str) or not self.title.strip():
                raise _bad(f"the title is {brief(title)}. Give some text, or leave it out.")
            self.tasks = tasks if _is_built(tasks, Task) else _checked_tasks(tasks)
            self.tasks_by_name = {task.name: task for task in self.tasks}
            self.sizes = _checked_sizes({} if sizes is None else sizes, list(self.tasks_by_name))
            self.fields = _checked_fields({} if fields is None else fields)
            self.breakdowns = breakdowns if _is_built(breakdowns, Breakdown) else _by_columns(breakdowns, self.fields)
            self.means = {entry.name: entry for entry in (mean if _is_built(mean, Mean) else _named_means(mean))}
        except InputError as error:
            raise error.about(f"Benchmark {name}") from None
        self.tools = tools or Tools()
        self.reporting = reporting or Reporting()
        columns = [entry.column for entry in self.breakdowns if entry.column != "task"]
        labels = (Label(column, values.label, (column,), is_own=column != "length") for column in columns)
        self.files = files or Files(labels=(Label("language", values.known_language), *labels))
        # A user's ids may start again in each bucket of a breakdown.
        self.questions = questions or QuestionSet(id_within=(*columns, "gold"))
        self.family = name
        """Benchmarks of one family share their tasks, so their files look alike and their runs can be compared."""

    def __repr__(self) -> str:
        return f"<Benchmark {self.name}: {', '.join(self.task_names)}>"

    @property
    def task_names(self) -> tuple[str, ...]:
        return tuple(self.sizes or self.tasks_by_name)

    @property
    def mean(self) -> Mean:
        return next(iter(self.means.values()))

    @property
    def own_columns(self) -> tuple[str, ...]:
        """A user's columns, which mean nothing to us."""
        return tuple(label.column for label in self.files.labels if label.is_own)

    @property
    def takes_embedder(self) -> bool:
        return any(task.metric.takes_embedder for task in self.tasks)

    def spellings(self) -> dict[str, Task]:
        """The names in files and calls that mean a task of this very benchmark."""
        if self.family != self.name and not self.files.suffix:
            return {}
        tasks = map(self.tasks_by_name.__getitem__, self.task_names)
        return {name + self.files.suffix: task for task in tasks for name in (task.name, task.title, *task.aliases)}

    def changed(self, **attributes: object) -> Benchmark:
        """A copy, of the same family, with other values for some attributes."""
        other = copy.copy(self)
        vars(other).update(attributes)
        other.tasks_by_name = {task.name: task for task in other.tasks}
        return other

    def scored_by(self, metric: Metric | None) -> Benchmark:
        """The same tasks and breakdowns under another metric, without what holds only for their own."""
        if metric is None or (tasks := tuple(task.scored_by(metric) for task in self.tasks)) == self.tasks:
            return self
        return self.changed(tasks=tasks, reporting=replace(self.reporting, has_leaderboard=False, effective_above=None))

    def profile(self, profile: str | Profile, switches: Switches | None = None) -> Profile:
        """A profile as it applies here. Refuses where it could not give its tool's number."""
        resolved = get_profile(profile)
        if resolved == PROFILES.get(resolved.name):
            resolved = get_profile(resolved, **self.tools.changes.get(resolved.name, {}))
        if reason := self.tools.refusals.get(resolved.name):
            raise InputError(f"The {resolved.name} profile cannot score this task: {reason}. Use official or robust.")
        return get_profile(resolved, **(switches or {}))

    def item_weights(self, sizes: Mapping[str, int]) -> dict[str, float]:
        """The weight of one question of each task in the overall average, up to a common factor."""
        if not self.mean.weights:
            return dict.fromkeys(sizes, 1.0)
        weights = self.mean.weights([Part(self.tasks_by_name[name]) for name in sizes])
        return {name: weight / size for (name, size), weight in zip(sizes.items(), weights, strict=True)}

    def column_of(self, breakdown: str) -> str | None:
        """The column that a breakdown goes by."""
        return next((entry.column for entry in self.breakdowns if entry.name == breakdown), None)

    def breakdowns_for(self, name: str) -> tuple[str, ...]:
        """The breakdowns that a caller means by a name: their own, their column's, or that of a set of them."""
        if name in self.reporting.column_sets:
            return self.reporting.column_sets[name]
        wanted = "task" if name == "default" else name
        by_name = (entry.name for entry in self.breakdowns if entry.name.lower() == wanted)
        by_column = (entry.name for entry in self.breakdowns if entry.column == wanted)
        return (next(by_name, None) or next(by_column, wanted),)

    def heading(self, breakdown: str) -> str:
        if breakdown in REPEAT_TITLES and self.questions.has_repeats:
            return "Repeats"
        return "" if breakdown in OVERALL_TITLES else breakdown.replace("_", " ").capitalize()

    def task_title(self, name: str) -> str:
        return self.tasks_by_name[name].title if name in self.tasks_by_name else name

    def figure_title(self, breakdown: str, name: str) -> str:
        if breakdown in OVERALL_TITLES:
            return OVERALL_TITLES[breakdown]
        if breakdown == OTHER_MEAN:
            return self.means[name].title
        if column := self.column_of(breakdown):
            return self.task_title(name) if column == "task" else name
        if breakdown in REPEAT_TITLES:
            return REPEAT_TITLES[breakdown].format(name)
        return self.reporting.titles.get(name, name)

    def is_share(self, breakdown: str, name: str) -> bool:
        """Whether a figure is a share of the rows, where higher is not better, and no score."""
        return name in self.reporting.shares and not self.column_of(breakdown)

    def column_titles(self, breakdown: str, name: str) -> ColumnTitles:
        task = self.tasks_by_name.get(name)
        if task and task.short_title:
            return ColumnTitles(task.group, name, task.short_title)
        if self.column_of(breakdown) == "group":
            name = name.partition(". ")[0]  # T4, of "T4. Summarization & Synthesis"
        elif breakdown in (WITHOUT_T4, OTHER_MEAN) or (breakdown in REPEAT_TITLES and self.questions.has_repeats):
            name = self.figure_title(breakdown, name)
        return ColumnTitles(self.heading(breakdown), name, name)


# Checking a user's declaration, and bringing it to the types that the built-in ones are given in.

T = TypeVar("T")
_FIELDS = ("prediction", "answer", "task", "id")
# Reports, row files and the page have something of their own under each of these names.
_RESERVED_COLUMNS = (
    *("overall", "default", "task", "group", "id", "score", "status", "cause", "warning", "reply", "answer"),
    *("extracted", "prediction", "file", "line", "row", "run", "against", "text", "repeat", "bon_idx", "languages"),
    *("format_version", "other_mean", "gold"),
)


def _bad(message: str) -> InputError:
    return InputError(message, code="bad_declaration")


def _is_built(given: object, kind: type[T]) -> TypeGuard[tuple[T, ...]]:
    return isinstance(given, tuple) and set(map(type, given)) == {kind}


def _given_twice(names: Iterable[str]) -> str | None:
    first_places: dict[str, int] = {}
    return next((name for n, name in enumerate(names) if first_places.setdefault(folded(name), n) != n), None)


def _checked_tasks(tasks: object) -> tuple[Task, ...]:
    if not isinstance(tasks, Mapping) or not tasks:
        raise _bad(f"tasks is {brief(tasks)}. Give a dict of each task's metric, as in {{'who': 'token_f1'}}.")
    checked = []
    for name, metric in tasks.items():
        if not isinstance(name, str) or not name or name != name.strip() or "/" in name or name == "overall":
            raise _bad(f"a task cannot be named {brief(name)}. Give other text, without '/' or spaces at its ends.")
        try:
            checked.append(Task(name, as_metric(metric), group=name, title=name))
        except InputError as error:
            raise error.about(f"task {name}") from None
    if twice := _given_twice(tasks):
        raise _bad(f"two tasks are named {brief(twice)}, apart from case and separators. Rename one.")
    return tuple(checked)


def _checked_sizes(sizes: object, names: Sequence[str]) -> dict[str, int | None]:
    if not isinstance(sizes, Mapping):
        raise _bad(f"sizes is {brief(sizes)}. Give a dict of each task's number of questions, or leave it out.")
    for name, size in sizes.items():
        if name not in names:
            raise _bad(f"sizes names {brief(name)}, which is no task.{suggest(name, names)} Use {some(names, 12)}.")
        if size is not None and (type(size) is not int or size < 1):
            raise _bad(f"the size of {name} is {brief(size)}. Give its number of questions, from 1 up.")
    return {name: sizes.get(name) for name in names}


def _checked_fields(fields: object) -> dict[str, str]:
    if not isinstance(fields, Mapping):
        raise _bad(f"fields is {brief(fields)}. Give a dict, as in {{'prediction': 'said', 'answer': 'truth'}}.")
    for field, name in fields.items():
        if field not in _FIELDS:
            raise _bad(f"there is no field {brief(field)}.{suggest(field, _FIELDS)} Use {', '.join(_FIELDS)}.")
        if not isinstance(name, str) or not folded(name):
            raise _bad(f"field {field} is named {brief(name)}. Give the name that your rows have for it.")
    if twice := _given_twice(fields.values()):
        raise _bad(f"two fields are both named {brief(twice)}. Give each a column of its own.")
    return dict(fields)


def _by_columns(columns: object, fields: Mapping[str, str]) -> tuple[Breakdown, ...]:
    """The breakdown by task, and then one for each of a user's columns."""
    names = [columns] if isinstance(columns, str) else columns
    if not isinstance(names, Sequence) or not all(isinstance(name, str) and folded(name) for name in names):
        raise _bad(f"breakdowns is {brief(columns)}. Give the names of your rows' columns, as in ('source',).")
    names = [name for name in names if name != "task"]
    for name in names:
        if folded(name) in map(folded, _RESERVED_COLUMNS):
            raise _bad(f"a breakdown cannot be named {brief(name)}, which reports use. Rename that column.")
    if twice := _given_twice([*fields.values(), *names]):
        raise _bad(f"the column {brief(twice)} is named twice among the fields and breakdowns. Name it once.")
    return tuple(Breakdown(name, name) for name in ("task", *names))


def _named_means(name: object) -> tuple[Mean, ...]:
    """The mean of that name, and then the other one."""
    if name not in (OVER_TASKS.name, OVER_QUESTIONS.name):
        raise _bad(f"mean is {brief(name)}. Use 'tasks', or 'questions' for every question to weigh the same.")
    return (OVER_TASKS, OVER_QUESTIONS) if name == OVER_TASKS.name else (OVER_QUESTIONS, OVER_TASKS)
