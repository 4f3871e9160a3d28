"""Numbers that someone else computed for a run, as claims that a set of scores either meets or misses."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.table import Floats, Table

Scores = Floats
"""NaN stands for a row that a scorer leaves out."""
EMBEDDED_TOLERANCE = 1e-5
T4_UNCHECKED = (
    "With no embedder, T4 was only checked to lie in its possible range. Pass --embedder to check it exactly."
)
_EXACT, _Z = 1e-9, 1.96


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


@dataclass(frozen=True)
class Claims:
    claims: Sequence[Claim]
    notes: Sequence[str] = ()
    is_one_average: bool = False
    """Whether they are one rounded average, which some set of switches is likely to hit by chance."""


def decimals_of(numbers: Collection[float], usual: Iterable[int], otherwise: int) -> int:
    """The decimal places to which someone's numbers seem rounded."""
    return next((n for n in usual if all(round(value, n) == value for value in numbers)), otherwise)


def rounding(decimals: int) -> float:
    return 0.5 / 10.0**decimals + _EXACT


def noise(table: Table, rows: Positions, weights: Floats) -> float:
    """The 95% margin of the gap between this weighted mean and another run's that is as uncertain."""
    part, variance = table.take(rows), 0.0
    means, shares = part.questions.means(part.score), np.bincount(part.questions.of_row, weights / weights.sum())
    for own in part.questions.labels(part.task).members().values():
        spread = means[own].var(ddof=1) if len(own) > 1 else means.var()
        variance += float(spread * (shares[own] ** 2).sum())
    return _Z * math.sqrt(2 * variance)
