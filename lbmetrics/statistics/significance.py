"""p-values for a weighted sum of means, and Holm's correction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lbmetrics.rows.table import Floats
from lbmetrics.statistics.averages import Stratum
from lbmetrics.statistics.intervals import variance_and_freedom

SIGNIFICANT = 0.05


def p_values(strata: Sequence[Stratum], estimates: Floats) -> Floats:
    """Two-sided, against 0, for each sample. On one stratum of differences it is the paired t-test; on two, Welch's."""
    from scipy.special import stdtr

    variance, freedom = variance_and_freedom(strata)
    by_t = 2 * stdtr(freedom, -abs(estimates) / np.sqrt(np.where(variance, variance, 1.0)))
    # With no spread, t is undefined. This is the chance that every difference has the sign it has, or the other.
    moved = sum(np.count_nonzero(np.atleast_2d(part.values), axis=1) for part in strata)
    return np.where(variance, by_t, np.where(estimates, np.minimum(1.0, 2.0 ** (1 - moved)), 1.0))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
