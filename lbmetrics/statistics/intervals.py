"""95% intervals by a seeded bootstrap over questions, stratified as the benchmark averages."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError
from lbmetrics.statistics.averages import Average, Figure, Stratum
from lbmetrics.statistics.table import mean

RESAMPLES = 2000
_Z = 1.959963984540054
_LARGEST_RESAMPLED = 2000  # with more questions than this, the bootstrap's distribution is the normal one


def _borrowed_errors(strata: Sequence[Stratum]) -> list[float]:
    """A standard error for each stratum whose values are all equal, as a lone question's is; 0 for the others.

    Such a stratum would weigh in full and never vary, so it gets the spread of one more question at the mean of all.
    """
    if len(strata) == 1 or all(np.ptp(part.values) for part in strata):
        return [0.0] * len(strata)
    values = np.concatenate([part.values for part in strata])
    centre = mean(values) if np.ptp(values) else float(values[0])
    return [0.0 if np.ptp(part.values) else abs(float(part.values[0]) - centre) / len(part.values) for part in strata]


def interval_of_equal_values(value: float, size: int, lowest: float) -> tuple[float, float]:
    """Equal values give a bootstrap nothing to vary, yet some others could be unlike them (Clopper and Pearson)."""
    unseen = 1 - math.pow(0.025, 1 / size)
    return value * (1 - unseen) + unseen * lowest, value + unseen * (1 - value)


def variance_and_freedom(strata: Sequence[Stratum]) -> tuple[float, float]:
    """The variance of a weighted sum of means, and its degrees of freedom (Welch and Satterthwaite)."""
    parts = [
        part.weight**2
        * (float(np.sort(part.values).var(ddof=1)) / len(part.values) if np.ptp(part.values) else error**2)
        for part, error in zip(strata, _borrowed_errors(strata), strict=True)
    ]
    if not (variance := math.fsum(parts)):
        return 0.0, math.inf
    # A borrowed error is cautious already. With one degree of freedom, its interval would cover every possible score.
    freedoms = [len(part.values) - 1 if np.ptp(part.values) else max(len(part.values), 3) for part in strata]
    return variance, 1 / math.fsum((v / variance) ** 2 / own for v, own in zip(parts, freedoms, strict=True))


def t_quantile(freedom: float) -> float:
    """Student's 97.5% point."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def checked_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    return int(seed)


class Bootstrap:
    """The result depends on the seed and on each stratum's name and values, and not on the order of rows."""

    def __init__(self, seed: int) -> None:
        self._seed = checked_seed(seed)
        self._deviations: dict[tuple[str, bytes], NDArray[np.float64]] = {}

    def interval(self, strata: Sequence[Stratum], estimate: float) -> tuple[float, float]:
        """A percentile interval, widened for small samples as Student's interval is."""
        deviations = np.zeros(RESAMPLES)
        for part, error in zip(strata, _borrowed_errors(strata), strict=True):
            own = self._random(part).normal(0, error, RESAMPLES) if error else self._resampled(part)
            deviations += part.weight * own
        deviations.sort()
        tail = RESAMPLES // 40
        widening = t_quantile(variance_and_freedom(strata)[1]) / _Z
        low, high = min(deviations[tail - 1], 0.0), max(deviations[-tail], 0.0)
        return estimate + widening * float(low), estimate + widening * float(high)

    def _random(self, stratum: Stratum) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(stratum.name.encode(errors="replace"))])

    def _resampled(self, stratum: Stratum) -> NDArray[np.float64]:
        """How far the mean of each resample falls from the sample's own."""
        values, size = np.sort(stratum.values), len(stratum.values)
        key = (stratum.name, values.tobytes())
        if values[0] == values[-1]:
            return np.zeros(RESAMPLES)
        if key not in self._deviations:
            random = self._random(stratum)
            values -= values.mean()
            if size > _LARGEST_RESAMPLED:
                from scipy.special import ndtri

                means = random.permutation(ndtri((np.arange(RESAMPLES) + 0.5) / RESAMPLES)) * values.std() / size**0.5
            else:
                blocks = (random.integers(size, size=(RESAMPLES // 20, size), dtype=np.uint32) for _ in range(20))
                means = np.concatenate([values.take(block).mean(axis=1) for block in blocks])
            self._deviations[key] = means * math.sqrt(size / (size - 1))
        return self._deviations[key]


def figures(averages: Iterable[Average], seed: int) -> Iterator[Figure]:
    bootstrap = Bootstrap(seed)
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
