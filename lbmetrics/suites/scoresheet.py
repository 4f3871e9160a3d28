"""From a run's scored rows to its averages, by the means and breakdowns that its benchmark declares."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lbmetrics.rows.averages import OVERALL, Average, Stratum, plain_average
from lbmetrics.rows.index import Index, Match, duplicate_rows
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.rows.table import Floats, Marks, Table
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task

# The parts of a benchmark's declaration that say how it is averaged: its means, breakdowns and lengths.

Rounding = Callable[[Floats], float]
"""From rows' scores to their mean in percent, added and rounded as an official scorer does it."""

TASK_COLUMNS = ("task", "group", "languages")
"""What a breakdown can go by that belongs to a task, and not to each row."""


class Part(NamedTuple):
    """A task or, in a benchmark that asks every task anew at each length, a task at one length."""

    task: Task
    length: str | None = None

    @property
    def name(self) -> str:
        return f"{self.task.name} {self.length}" if self.length else self.task.name


@dataclass(frozen=True)
class Mean:
    """One way to average a benchmark."""

    name: str
    title: str
    description: str
    weights: Callable[[Sequence[Part]], Sequence[float]] | None = None
    """The weight of each part that has rows, the shortest length first. Without it, every question weighs the same."""


def equal_weights(parts: Sequence[Part]) -> list[float]:
    return [1 / len(parts)] * len(parts)


OVER_QUESTIONS = Mean("questions", "Mean of questions", "the overall score, which is the mean over all questions")
OVER_TASKS = Mean("tasks", "Mean of tasks", "the plain mean of the tasks", equal_weights)


@dataclass(frozen=True)
class Breakdown:
    name: str
    column: str
    """One of `TASK_COLUMNS`, or a column of the rows."""
    order: tuple[str, ...] = ()
    """The labels that the benchmark has. Any others follow them."""
    shows_empty: bool = False
    """Whether a label with no rows is shown as missing."""
    is_within_length: bool = False
    """Whether it is given once for each length, under a name such as `dataset 0-4k`."""
    rounding: Rounding | None = None


@dataclass(frozen=True)
class Lengths:
    """What the length of a row's context means in a benchmark."""

    order: tuple[str, ...] = ()
    """Without these, the lengths are those that the rows have."""
    field: str = "length"
    """What row files call the length."""
    are_word_counts: bool = False
    """Whether rows hold a count, which is put in buckets."""
    take_edges: bool = False
    """Whether the caller may choose those buckets."""
    are_alike: bool = True
    """Whether each length holds like questions, so that a curve over them means something."""
    divide: Callable[[Scoresheet, dict[Part, Positions]], dict[Part, Positions]] | None = None
    """Divides each task's questions by length, in a benchmark that asks every task anew at each length."""
    effective_above: float | None = None
    """The score that a length must beat to count as effective."""
    how_given: str = ""
    """What to tell someone whose rows have no length."""
    objection_if_unknown: str = ""
    """Why such a run is not comparable, if it is not."""


_NO_QUESTIONS: Positions = np.arange(0)


@dataclass(frozen=True, eq=False)
class Scoresheet:
    tasks: Sequence[Task]
    sizes: Mapping[str, int | None]
    """The tasks that a whole run has, each with its number of questions where that is known."""
    breakdowns: Sequence[Breakdown]
    mean: Mean
    lengths: Lengths
    rounding: Rounding | None
    task_sets: Mapping[str, tuple[str, ...]]
    has_repeats: bool
    """Whether the official scorer averages the rows of one id first. Otherwise each row counts, duplicates too."""
    index: Index | None
    table: Table
    settings: Settings

    def averages(self) -> Iterator[Average]:
        """The overall average first. They come one at a time, since each holds a copy of its questions' scores."""
        yield self.overall()
        for breakdown in self.breakdowns:
            if not breakdown.is_within_length:
                yield from self.breakdown(breakdown)
        if within_length := [breakdown for breakdown in self.breakdowns if breakdown.is_within_length]:
            for length in self.length_labels[0]:
                for breakdown in within_length:
                    yield from self.breakdown(breakdown, length)

    def overall(self) -> Average:
        average = self.average(OVERALL, OVERALL)
        return average if self.mean.weights else replace(average, partial=self._lacks_questions)

    def by(self, mean: Mean) -> Scoresheet:
        return replace(self, mean=mean)

    def breakdown(self, breakdown: Breakdown, length: str | None = None) -> Iterator[Average]:
        name = f"{breakdown.name} {length}" if length else breakdown.name
        if self.mean.weights and breakdown.column in TASK_COLUMNS:
            for label, tasks in self._task_buckets(breakdown.column).items():
                yield self.average(name, label, tasks=tasks, length=length, rounding=breakdown.rounding)
        elif self.mean.weights and breakdown.column == "length":
            for label in self.length_labels[0]:
                yield self.average(name, label, length=label, rounding=breakdown.rounding)
        else:
            for label, questions in self.buckets(breakdown).items():
                yield self.average(name, label, questions=questions, rounding=breakdown.rounding)

    def buckets(self, breakdown: Breakdown) -> dict[str, Positions]:
        """The questions that have each label."""
        order = breakdown.order
        if breakdown.column in ("task", "group") and not order:
            order = tuple(self._task_buckets(breakdown.column))
        elif breakdown.column == "length" and not order:
            order = tuple(self.length_labels[0])
        found = self.table.questions.labels(self.table.column(breakdown.column)).members(order)
        return {**dict.fromkeys(order, _NO_QUESTIONS), **found} if breakdown.shows_empty else found

    def average(
        self,
        breakdown: str,
        name: str,
        *,
        tasks: Collection[str] | None = None,
        length: str | None = None,
        questions: Positions | None = None,
        rounding: Rounding | None = None,
    ) -> Average:
        """The sheet's mean over some tasks, at one length, or of some questions."""
        if not self.mean.weights:
            sizes = self.table.questions.sizes
            average = plain_average(breakdown, name, self._means, sizes, questions, copies=self.copies)
            return self.rounded(average, self.table.score, rounding)
        parts = {part: numbers for part, numbers in self.parts.items() if tasks is None or part.task.name in tasks}
        if length and self.part_lengths:
            parts = {part: numbers for part, numbers in parts.items() if part.length == length}
        is_partial = any(map(self.is_short, parts))
        if length and not self.part_lengths:
            questions = np.flatnonzero(self.table.questions.labels(self.length_labels[1]).among(length))
        if questions is not None:
            parts = {part: numbers[np.isin(numbers, questions)] for part, numbers in parts.items()}
        present = {part: numbers for part, numbers in parts.items() if len(numbers)}
        is_partial |= bool(length) and len(present) < len(parts)
        weights = self.mean.weights(list(present)) if present else ()
        strata = [
            Stratum(part.name, weight, numbers, self._means[numbers], self._copies_of(numbers))
            for (part, numbers), weight in zip(present.items(), weights, strict=True)
        ]
        rows = sum(int(self.table.questions.sizes[numbers].sum()) for numbers in present.values())
        return self.rounded(Average(breakdown, name, strata, rows, is_partial), self.table.score, rounding)

    def rounded(self, average: Average, scores: Floats, rounding: Rounding | None = None) -> Average:
        """An average that an official scorer gives too gets that scorer's percentage, to the last digit."""
        rounding = rounding or self.rounding
        if rounding is None or len(average.strata) != 1:
            return average
        (stratum,) = average.strata
        rows = np.isin(self.table.questions.of_row, stratum.questions)
        # That scorer knows no numbered repeats, so each question's are averaged before it gets them.
        has_numbered_repeats = len(self.table.repeat.values) > 1
        values = stratum.equally_weighted if has_numbered_repeats else scores[rows]
        return replace(average, official_percent=rounding(values))

    @cached_property
    def row_weights(self) -> Floats:
        """Each row's share of the overall score."""
        return self.overall().row_weights(self.table.questions)

    def mean_of(self, questions: Positions, values: Floats | None = None) -> float:
        """The plain mean of some questions' scores, or of other values that each question has."""
        values = self._means if values is None else values
        return Stratum("", 1.0, questions, values[questions], self._copies_of(questions)).mean

    def points_lost(self, rows: Marks) -> float:
        """How far the overall score would rise if these rows were right."""
        return math.fsum(self.row_weights[rows] * np.maximum(1 - self.table.score[rows], 0))

    def points_won(self, rows: Marks) -> float:
        return math.fsum(self.row_weights[rows] * self.table.score[rows])

    @property
    def copies(self) -> Floats | None:
        """How many times each question counts, if not once each."""
        return None if self.has_repeats else self.table.questions.copies

    @cached_property
    def match(self) -> Match | None:
        return self.index.match(self.table) if self.index else None

    @cached_property
    def duplicates(self) -> Marks:
        return duplicate_rows(self.table, self.match, unnumbered_are_repeats=self.has_repeats)

    @cached_property
    def task_set(self) -> str | None:
        """The name of the set of tasks that the run has, if papers report just those by themselves."""
        present = set(self.table.task.values)
        return next((name for name, tasks in self.task_sets.items() if present == set(tasks)), None)

    @cached_property
    def parts(self) -> dict[Part, Positions]:
        """The questions of each part that the run has or should have, in the benchmark's order."""
        of_task = self.table.questions.labels(self.table.task).members()
        scope = self.settings.scope or self.task_sets.get(self.task_set or "", ())
        wanted = set(scope or self.sizes).intersection(self.sizes)
        tasks = [task for task in self.tasks if task.name in wanted or task.name in of_task]
        parts = {Part(task): of_task.get(task.name, _NO_QUESTIONS) for task in tasks}
        return self.lengths.divide(self, parts) if self.lengths.divide else parts

    @cached_property
    def part_lengths(self) -> list[str]:
        """The lengths at which the tasks are averaged apart."""
        return list(dict.fromkeys(part.length for part in self.parts if part.length))

    def is_short(self, part: Part) -> bool:
        size = self.sizes.get(part.task.name) or 1
        return len(self.parts[part]) < size or self.distinct_questions(part) < size

    def distinct_questions(self, part: Part) -> int:
        questions = self.parts[part]
        return int(self._is_counted[questions].sum())

    @cached_property
    def length_labels(self) -> tuple[Sequence[str], Labels[str | int | None]]:
        """The benchmark's lengths, the shortest first, and each row's."""
        column = self.table.length
        if not self.lengths.are_word_counts:
            held = (length for length in column.values if isinstance(length, str))
            return self.lengths.order or sorted(held, key=size_of_length), column
        edges = self.settings.length_edges
        names = [*(_span(low, high) for low, high in pairwise((0, *edges))), f"{_short(edges[-1])}+"]
        return names, column.map(lambda words: names[bisect_right(edges, words)] if type(words) is int else None)

    @cached_property
    def effective_length(self) -> str | None:
        """The longest length whose score beats the benchmark's mark."""
        if (mark := self.lengths.effective_above) is None:
            return None
        scores = {length: self.average("length", length, length=length).score for length in self.length_labels[0]}
        # Rounding keeps a score that equals the mark from beating it in the last bit.
        return next((length for length in reversed(scores) if round(scores[length] or 0, 12) > mark), None)

    @cached_property
    def _is_counted(self) -> Marks:
        """For each question, whether it has a row that is no duplicate."""
        return np.bincount(self.table.questions.of_row, ~self.duplicates) > 0

    @cached_property
    def _means(self) -> Floats:
        return self.table.questions.means(self.table.score)

    @property
    def _lacks_questions(self) -> bool:
        return not set(self.table.task.values).issuperset(self.sizes) or any(map(self.is_short, self.parts))

    def _copies_of(self, questions: Positions) -> Floats | None:
        return None if self.copies is None else self.copies[questions]

    def _task_buckets(self, column: str) -> dict[str, list[str]]:
        tasks = list({part.task.name: part.task for part in self.parts}.values()) if self.mean.weights else self.tasks
        buckets: dict[str, list[str]] = {}
        for task in tasks:
            for label in {"task": (task.name,), "group": (task.group,), "languages": task.languages}[column]:
                buckets.setdefault(label, []).append(task.name)
        if column != "languages":
            return buckets
        # Code counts for both languages, but makes no figure for one that a selection has left out.
        languages = {task.language for task in tasks}
        return {language: buckets[language] for language in ("English", "Chinese") if language in languages}


def size_of_length(label: str) -> tuple[float, str]:
    found = re.fullmatch(r"([0-9]{1,12})([km]?)", label.lower())
    return int(found[1]) * {"": 1, "k": 2**10, "m": 2**20}[found[2]] if found else np.inf, label


def _short(edge: int) -> str:
    return f"{edge // 1000}k" if edge % 1000 == 0 else str(edge)


def _span(low: int, high: int) -> str:
    return f"{low // 1000 if low % 1000 == high % 1000 == 0 else low}-{_short(high)}"
