"""p-values for a weighted sum of means, and Holm's correction."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lbmetrics.statistics.averages import Stratum
from lbmetrics.statistics.intervals import variance_and_freedom

SIGNIFICANT = 0.05


def p_value(strata: Sequence[Stratum], estimate: float) -> float:
    """Two-sided, against 0. On one stratum of differences it is the paired t-test; on two samples, Welch's."""
    from scipy.special import stdtr

    variance, freedom = variance_and_freedom(strata)
    if variance:
        return float(2 * stdtr(freedom, -abs(estimate) / math.sqrt(variance)))
    # With no spread, t is undefined. This is the chance that every difference has the sign it has, or the other.
    moved = sum(int((part.values != 0).sum()) for part in strata)
    return min(1.0, 2.0 ** (1 - moved)) if estimate else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
