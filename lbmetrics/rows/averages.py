"""A report's figures, and the values that each one averages."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lbmetrics.rows.table import Questions, mean

OVERALL = "overall"
REPEAT_TITLES = {
    "repeat": "Repeat {}",
    "best_of_n": "Best of {}",
    "pass_at_n": "pass@{}",
    "unbiased_pass_at_k": "pass@{}, unbiased",
}


@dataclass(frozen=True)
class Figure:
    """One number of a report, as a fraction, with its 95% interval. `score` is `None` where no rows fall."""

    breakdown: str
    name: str
    score: float | None
    low: float | None
    high: float | None
    questions: int
    rows: int
    partial: bool
    """Whether it rests on fewer datasets or rows than the benchmark has."""
    percent: float | None
    """The score as a percentage, rounded as the benchmark's own scorer rounds it."""


@dataclass(frozen=True)
class Stratum:
    """Questions that are averaged, and resampled, together."""

    name: str
    weight: float
    questions: NDArray[np.intp]
    values: NDArray[np.float64]
    copies: NDArray[np.float64] | None = None
    """How many times each question counts, if duplicate rows make some count more than once."""

    @functools.cached_property
    def mean(self) -> float:
        return mean(self.values) if self.copies is None else mean(self.values * self.copies) / mean(self.copies)

    @property
    def shares(self) -> NDArray[np.float64] | float:
        """Each question's part in the mean."""
        return 1 / len(self.questions) if self.copies is None else self.copies / self.copies.sum()

    @property
    def equally_weighted(self) -> NDArray[np.float64]:
        """Values whose plain mean is this one, and varies as it does. Intervals and tests need such values."""
        if self.copies is None:
            return self.values
        return self.mean + (self.values - self.mean) * self.copies / mean(self.copies)


@dataclass(frozen=True)
class Average:
    """A figure before it is reduced to a number: a weighted sum of the means of strata."""

    breakdown: str
    name: str
    strata: Sequence[Stratum]
    rows: int
    partial: bool = False
    official_percent: float | None = None
    published_score: float | None = None
    """The figure of a published summary, which has no questions to average."""

    @functools.cached_property
    def score(self) -> float | None:
        return math.fsum(part.weight * part.mean for part in self.strata) if self.strata else self.published_score

    @property
    def questions(self) -> int:
        return sum(len(part.values) for part in self.strata)

    @property
    def percent(self) -> float | None:
        if self.official_percent is not None or (score := self.score) is None:
            return self.official_percent
        return round(100 * score, 2)

    def row_weights(self, questions: Questions) -> NDArray[np.float64]:
        """Each row's share of this average."""
        weights = np.zeros(len(questions))
        for stratum in self.strata:
            weights[stratum.questions] = stratum.weight * stratum.shares
        return np.asarray((weights / questions.sizes)[questions.of_row])
