"""Numbers that someone else computed for a run, as claims that a set of scores either meets or misses."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats, Table

Scores = Floats
"""NaN stands for a row that a scorer leaves out."""
T4_UNCHECKED = (
    "With no embedder, T4 was only checked to lie in its possible range. Pass --embedder to check it exactly."
)
_Z = 1.96


@dataclass(frozen=True)
class Difference:
    name: str
    theirs: float
    ours: float | None
    noise: float | None = None
    """How far two equally good runs differ in 95% of cases, in the numbers' own unit."""

    @property
    def is_within_noise(self) -> bool | None:
        return None if self.noise is None or self.ours is None else abs(self.theirs - self.ours) <= self.noise


@dataclass(frozen=True)
class Claim:
    rows: Positions
    misses: Callable[[Scores], list[Difference]]
    """From the scores of `rows`, the numbers that they do not reproduce."""
    remark: Callable[[Scores], str] | None = None
    """From scores that meet it, what there is to say of how."""
    numbers: int = 1
    """How many of their numbers it stands for."""
    scale: int = 1
    """100 if those are percentages."""


@dataclass(frozen=True)
class Claims:
    claims: Sequence[Claim]
    notes: Sequence[str] = ()
    is_one_average: bool = False
    """Whether they are one rounded average, which some set of switches is likely to hit by chance."""
    not_compared: int = 0
    """How many of their numbers for this run are in no claim. The notes say why."""
    has_unread_cells: bool = False
    other_lines: frozenset[str] = frozenset()
    """The names of the table's other lines, apart from those of runs that lie beside this one."""

    @property
    def compared(self) -> int:
        return sum(claim.numbers for claim in self.claims)


def joined(parts: Sequence[Claims]) -> Claims:
    return Claims(
        [claim for part in parts for claim in part.claims],
        list(dict.fromkeys(note for part in parts for note in part.notes)),
        is_one_average=all(part.is_one_average for part in parts),
        not_compared=sum(part.not_compared for part in parts),
    )


def distance(misses: Sequence[Difference]) -> tuple[int, float]:
    """For choosing the likeliest way to read numbers that fit in none."""
    gaps = (abs(miss.theirs - (miss.ours or 0)) / (max(miss.theirs, miss.ours or 0) or 1) for miss in misses)
    return len(misses), sum(gaps)


def decimals_of(numbers: Collection[float], usual: Iterable[int], otherwise: int) -> int:
    """The decimal places to which someone's numbers seem rounded."""
    return next((n for n in usual if all(round(value, n) == value for value in numbers)), otherwise)


def noise(table: Table, rows: Positions, weights: Floats) -> float:
    """The 95% margin of the gap between this weighted mean and another run's that is as uncertain."""
    part, variance = table.take(rows), 0.0
    means, shares = part.questions.means(part.score), np.bincount(part.questions.of_row, weights / weights.sum())
    for own in part.questions.labels(part.task).members().values():
        spread = means[own].var(ddof=1) if len(own) > 1 else means.var()
        variance += float(spread * (shares[own] ** 2).sum())
    return _Z * math.sqrt(2 * variance)
