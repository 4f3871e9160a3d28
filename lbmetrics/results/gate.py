"""The check that a new run is not worse than its base, for continuous integration."""

from __future__ import annotations

import math
from numbers import Real
from typing import NamedTuple

from lbmetrics.base.notices import counted
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import interval, percent
from lbmetrics.results.pairs import Pair, turned_round


class Gate(NamedTuple):
    points: float
    passed: bool
    verdict: str


def checked_points(points: object) -> float:
    if isinstance(points, bool) or not isinstance(points, Real) or not 0 <= float(points) < 100:
        raise InputError(f"The loss to allow is {brief(points)}. Give points from 0 to below 100, such as 0.5.")
    return math.fabs(points)


def gate_of(base_against_new: Pair, points: float) -> Gate:
    """It fails only where the whole interval shows a greater loss, so noise alone seldom fails it."""
    change = turned_round(base_against_new)
    new, base = change.a, change.b
    size = f"{percent(abs(change.difference))} points {'below' if change.difference < 0 else 'above'}"
    finding = f"{new} scores {size if change.difference else 'the same as'} {base}"
    limit = f"a loss of more than {points:g} point{'' if points == 1 else 's'}"
    questions = counted(change.wins + change.ties + change.losses, "question")
    if change.high is None:
        return Gate(points, True, f"Passed: {finding}, but {questions} cannot show {limit}.")
    finding += f" on {questions} (95% interval {interval(change.low, change.high, signed=True)})"
    if 100 * change.high < -points:
        return Gate(points, False, f"Failed: {finding}, and the whole interval shows {limit}.")
    if change.low is not None and 100 * change.low < -points:
        return Gate(points, True, f"Passed: {finding}, which neither shows nor rules out {limit}.")
    return Gate(points, True, f"Passed: {finding}, which rules out {limit}.")
