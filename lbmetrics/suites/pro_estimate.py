"""An estimate of Pro's overall score for a run whose summaries (T4) were not embedded.

On the leaderboard, T4 follows the mean of the other tasks closely. benchmarks/leaderboard_fit.py makes and checks these
constants.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lbmetrics.formats.document import interval, percent

SUMMARY_SHARE = 2 / 25
CURVE = (-0.3819, 0.5219, 0.3598)  # T4 as a quadratic in the mean of the other tasks
OTHERS_RANGE, SUMMARY_RANGE = (0.0998, 0.7508), (0.3808, 0.5646)  # among the published runs
MARGIN = 0.0031  # the overall score's error is within this for 95% of the models that the fit did not see


@dataclass(frozen=True)
class LeaderboardEstimate:
    """An estimate with its 95% interval, as fractions. It is not a score: it knows nothing of the run's summaries."""

    score: float
    low: float
    high: float


def estimate(others: float, bounds: tuple[float, float]) -> LeaderboardEstimate | None:
    """From the mean of the other tasks. There is none outside the bounds that any embedder would keep to."""
    known = (1 - SUMMARY_SHARE) * others
    score = known + SUMMARY_SHARE * float(np.polyval(CURVE, np.clip(others, *OTHERS_RANGE)))
    if not bounds[0] <= score <= bounds[1]:
        return None
    low, high = score - MARGIN, score + MARGIN
    if not OTHERS_RANGE[0] <= others <= OTHERS_RANGE[1]:  # the curve says nothing here, so T4 may be any that was seen
        low, high = (
            min(low, known + SUMMARY_SHARE * SUMMARY_RANGE[0]),
            max(high, known + SUMMARY_SHARE * SUMMARY_RANGE[1]),
        )
    return LeaderboardEstimate(*np.clip([score, low, high], *bounds).tolist())


def range_text(bounds: tuple[float, float]) -> str:
    """In points, rounded outwards so that it stays true."""
    return f"between {math.floor(1e4 * bounds[0]) / 100:.2f} and {math.ceil(1e4 * bounds[1]) / 100:.2f}"


def leaderboard_sentences(bounds: tuple[float, float] | None, found: LeaderboardEstimate | None) -> list[str]:
    """What can be said of the leaderboard's number, for a run whose summaries were not embedded."""
    sentences = (
        [f"T4 is ROUGE-L alone. With an embedder the overall score lies {range_text(bounds)}."] if bounds else []
    )
    return [*sentences, estimate_sentence(found)] if found else sentences


def estimate_sentence(found: LeaderboardEstimate) -> str:
    return (
        f"Estimate of the leaderboard's number, which is not a score: {percent(found.score)} (95% interval "
        f"{interval(found.low, found.high)}). It takes T4 from how the published models do at this level."
    )
