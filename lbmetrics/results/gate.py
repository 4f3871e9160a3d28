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
    questions = counted(change.wins + change.ties + change.losses, "question")
    if not change.wins and not change.losses:
        return Gate(True, f"Passed: {new} and {base} have the same score on every question, of {questions} in all.")
    size = f"{percent(abs(change.difference))} points {'below' if change.difference < 0 else 'above'}"
    finding = f"{new} scores {size if change.difference else 'the same as'} {base} on {questions}"
    if change.low is None or change.high is None:
        return Gate(True, f"Passed: {finding}, which is too few for a test.")
    finding += f" (95% interval {interval(change.low, change.high, signed=True)})"
    limit = f"a loss of more than {points:g} point{'' if points == 1 else 's'}"
    if 100 * change.high < -points:
        return Gate(False, f"Failed: {finding}, and the whole interval shows {limit}.")
    share = "only a part" if 100 * change.low < -points else "no part"
    return Gate(True, f"Passed: {finding}, and {share} of the interval shows {limit}.")
