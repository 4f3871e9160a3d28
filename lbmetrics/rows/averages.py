"""A report's figures: the values that each one averages, its interval, and tests of significance."""

from __future__ import annotations

import functools
import hashlib
import importlib
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError
from lbmetrics.rows.table import Floats, Questions, mean

OVERALL, WITHOUT_T4 = "overall", "without_t4"
OVERALL_TITLES = {OVERALL: "Overall", WITHOUT_T4: "Without T4"}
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
    values: Floats
    copies: Floats | None = None
    """How many times each question counts, if duplicate rows make some count more than once."""

    @functools.cached_property
    def mean(self) -> float:
        return mean(self.values) if self.copies is None else mean(self.values * self.copies) / mean(self.copies)

    @property
    def shares(self) -> Floats | float:
        """Each question's part in the mean."""
        return 1 / len(self.questions) if self.copies is None else self.copies / self.copies.sum()

    @property
    def equally_weighted(self) -> Floats:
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

    def row_weights(self, questions: Questions) -> Floats:
        """Each row's share of this average."""
        weights = np.zeros(len(questions))
        for stratum in self.strata:
            weights[stratum.questions] = stratum.weight * stratum.shares
        return np.asarray((weights / questions.sizes)[questions.of_row])


def scores_by(averages: Iterable[Average], breakdown: str) -> dict[str, float]:
    chosen = (average for average in averages if average.breakdown == breakdown)
    return {average.name: average.score for average in chosen if average.score is not None}


# 95% intervals by a seeded bootstrap over questions, stratified as the benchmark averages.

RESAMPLES = 2000
_Z = 1.959963984540054
_LARGEST_RESAMPLED = 2000  # with more questions than this, the bootstrap's distribution is the normal one


class _Part(NamedTuple):
    """A stratum of one or more samples over the same questions, such as the differences of every pair of runs."""

    name: str
    weight: float
    values: Floats
    """A sorted row for each sample, so that the order of the questions cannot matter."""
    borrowed_error: Floats


def _parts(strata: Sequence[Stratum]) -> list[_Part]:
    """A stratum whose values are all equal would weigh in full and never vary, and so would make a figure look certain.

    It borrows an error: how far its mean would move if one of its values were the mean of all strata.
    """
    values = [np.sort(np.atleast_2d(part.equally_weighted)) for part in strata]
    everything = values[0] if len(values) == 1 else np.hstack(values)
    centre = np.where(np.ptp(everything, axis=1), everything.mean(axis=1), everything[:, 0])
    parts = []
    for stratum, rows in zip(strata, values, strict=True):
        error = np.where(rows[:, 0] < rows[:, -1], 0.0, abs(rows[:, 0] - centre) / rows.shape[1])
        parts.append(_Part(stratum.name, stratum.weight, rows, error))
    return parts


def interval_of_equal_values(value: float, size: int, lowest: float) -> tuple[float, float]:
    """Equal values give a bootstrap nothing to vary, yet some others could be unlike them (Clopper and Pearson)."""
    unseen = 1 - math.pow(0.025, 1 / size)
    return value * (1 - unseen) + unseen * lowest, value + unseen * (1 - value)


def _variance_and_freedom(parts: Sequence[_Part]) -> tuple[Floats, Floats]:
    """Each sample's variance of a weighted sum of means, and its degrees of freedom (Welch and Satterthwaite)."""
    variances, freedoms = [], []
    for _, weight, values, error in parts:
        size, varies = values.shape[1], values[:, 0] < values[:, -1]
        variances.append(weight**2 * np.where(varies, values.var(axis=1) / max(size - 1, 1), error**2))
        # A borrowed error is cautious already. With one degree of freedom, its interval would cover every score.
        freedoms.append(np.where(varies, size - 1, max(size, 3)))
    variance = np.sum(variances, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = 1 / np.sum((variances / variance) ** 2 / freedoms, axis=0)
    return variance, np.where(variance, freedom, np.inf)


def load_distributions() -> None:
    """SciPy takes a sixth of a run's time to load. A caller that is waiting for workers can get that done meanwhile."""
    importlib.import_module("scipy.special")


def t_quantile(freedom: float | Floats) -> Floats:
    """Student's 97.5% point."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, 0.975))


def checked_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    return int(seed)


class Bootstrap:
    """The result depends on the seed and on each stratum's name and values, and not on the order of rows."""

    def __init__(self, seed: int) -> None:
        self._seed = checked_seed(seed)
        self._known: dict[tuple[str, bytes], Floats] = {}

    def interval(self, strata: Sequence[Stratum], estimate: float) -> tuple[float, float]:
        (below,), (above,) = self.margins(strata)
        return estimate + float(below), estimate + float(above)

    def margins(self, strata: Sequence[Stratum]) -> tuple[Floats, Floats]:
        """How far each sample's percentile interval reaches down and up, widened as Student's interval is."""
        parts, tail = _parts(strata), RESAMPLES // 40
        deviations = np.zeros((len(parts[0].values), RESAMPLES))
        for part in parts:
            deviations += part.weight * self._resampled(part)
            if part.borrowed_error.any():
                deviations += part.weight * np.outer(part.borrowed_error, self._random(part).normal(size=RESAMPLES))
        deviations.sort()
        widening = t_quantile(_variance_and_freedom(parts)[1]) / _Z
        return widening * np.minimum(deviations[:, tail - 1], 0.0), widening * np.maximum(deviations[:, -tail], 0.0)

    def _random(self, part: _Part) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(part.name.encode(errors="replace"))])

    def _resampled(self, part: _Part) -> Floats:
        """How far the mean of each resample falls from the sample's own. One draw serves all the samples."""
        samples, size = part.values.shape
        if not (varies := part.values[:, :1] < part.values[:, -1:]).any():
            return np.zeros((samples, RESAMPLES))
        if (key := (part.name, hashlib.sha256(part.values.data).digest())) in self._known:
            return self._known[key]
        random, values = self._random(part), part.values - part.values.mean(axis=1, keepdims=True)
        values[~varies[:, 0]] = 0.0
        draws = (random.integers(size, size=(RESAMPLES // 20, size)) for _ in range(20))
        if size > _LARGEST_RESAMPLED:
            from scipy.special import ndtri

            normal = random.permutation(ndtri((np.arange(RESAMPLES) + 0.5) / RESAMPLES))
            means = np.outer(values.std(axis=1) / size**0.5, normal)
        elif samples == 1:
            means = np.hstack([values[0].take(drawn).mean(axis=1) for drawn in draws])[None]
        else:
            means = np.hstack([values @ _times_drawn(drawn).T / size for drawn in draws])
        self._known[key] = means * math.sqrt(size / (size - 1))
        return self._known[key]


def _times_drawn(drawn: NDArray[np.int64]) -> Floats:
    """For each resample, how often it holds each question."""
    resamples, size = drawn.shape
    places = drawn + size * np.arange(resamples)[:, None]
    return np.bincount(places.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)


def figures(averages: Iterable[Average], bootstrap: Bootstrap) -> Iterator[Figure]:
    for average in averages:
        score, size = average.score, average.questions
        low = high = None
        if score is not None and size > 1:
            low, high = bootstrap.interval(average.strata, score)
            if low == high:
                low, high = interval_of_equal_values(score, size, lowest=0.0)
            low, high = max(low, 0.0), max(min(high, 1.0), score)
        yield Figure(
            average.breakdown, average.name, score, low, high, size, average.rows, average.partial, average.percent
        )


# p-values for a weighted sum of means, and Holm's correction.

SIGNIFICANT = 0.05


def p_values(strata: Sequence[Stratum], estimates: Floats) -> Floats:
    """Two-sided, against 0, for each sample. On one stratum of differences it is the paired t-test; on two, Welch's."""
    from scipy.special import stdtr

    variance, freedom = _variance_and_freedom(_parts(strata))
    by_t = 2 * stdtr(freedom, -abs(estimates) / np.sqrt(np.where(variance, variance, 1.0)))
    # With no spread, t is undefined. This is the chance that every difference has the sign it has, or the other.
    moved = sum(np.count_nonzero(np.atleast_2d(part.values), axis=1) for part in strata)
    return np.where(variance, by_t, np.where(estimates, np.minimum(1.0, 2.0 ** (1 - moved)), 1.0))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
