"""The parts of a benchmark's declaration that say how it is averaged: its means, breakdowns and lengths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lbmetrics.rows.table import Floats
from lbmetrics.suites.task import Task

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
    are_parts: bool = False
    """Whether every task is asked anew, in its full size, at each length."""
    effective_above: float | None = None
    """The score that a length must beat to count as effective."""
    how_given: str = ""
    """What to tell someone whose rows have no length."""
