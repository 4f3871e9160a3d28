"""The scores that a log holds for its own rows, set against ours."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lbmetrics.base.notices import counted
from lbmetrics.formats.document import percent
from lbmetrics.rows.check import Check
from lbmetrics.rows.table import Floats, Marks
from lbmetrics.suites.scoresheet import Scoresheet

OWN_RESULT = "own_result"
"""The code for any of a run's own scores that differ from ours, in its rows or in a file beside them."""
AGREES = Check(OWN_RESULT, "Their own scores agree with ours.", has_passed=True)
FIND_THE_RULE = "`lbmetrics audit --against` looks for the rule that made them."
EMBEDDED_TOLERANCE = 1e-5

_EXACT = 1e-9
_USUAL_DECIMALS, _FLOAT32_DECIMALS = (2, 3, 4, 5, 6), 7
_LOWEST_COSINE = -0.2  # that of unrelated texts is about 0
_LARGEST_SUM = 5  # a scorer that adds over references passes 1, but not by much


class RowReading(NamedTuple):
    """One way to understand someone's score for each row of a run."""

    scale: int
    """100 for percentages, and 1 for fractions."""
    fractions: Floats
    """NaN where they have no score."""
    tolerances: Floats
    is_open: Marks
    """The summaries that they scored with an embedder and we without. Only a range is known for those."""
    lowest: Floats
    """Where that range starts. T4 is half ROUGE-L and half cosine."""

    def differs(self, rows: np.ndarray | slice, ours: Floats) -> Marks:
        """Whether their score for each of these rows differs from ours."""
        theirs = self.fractions[rows]
        outside_range = np.maximum(theirs - (0.5 + 0.5 * ours), self.lowest[rows] - theirs)
        gaps = np.where(self.is_open[rows], outside_range, abs(theirs - ours))
        return np.asarray(gaps > self.tolerances[rows])


def rounding_error(decimals: int) -> float:
    return 0.5 / 10.0**decimals + _EXACT


def row_readings(sheet: Scoresheet, stored: Floats) -> Iterator[RowReading]:
    """The likeliest first. Without an embedder, their T4 may be ROUGE-L alone, or the leaderboard's."""
    is_summary = sheet.table.task.among(*(task.name for task in sheet.tasks if task.metric.takes_embedder))
    largest, lowest = np.nanmax(stored), 0.5 * (sheet.table.score + _LOWEST_COSINE)
    for scale in (1,) if largest <= 1 + rounding_error(6) else (1, 100) if largest <= _LARGEST_SUM else (100,):
        fractions = stored / scale
        tolerances = np.full(len(stored), rounding_error(_decimals(fractions[~np.isnan(fractions)])))
        if sheet.settings.embedder:
            tolerances[is_summary] = np.maximum(tolerances[is_summary], EMBEDDED_TOLERANCE)
        yield RowReading(scale, fractions, tolerances, np.zeros(len(stored), bool), lowest)
        if not sheet.settings.embedder and (fractions[is_summary] > 0).any():
            yield RowReading(scale, fractions, tolerances, is_summary, lowest)


def _decimals(scores: Floats) -> int:
    """The places to which the scores seem rounded."""
    fitting = (places for places in _USUAL_DECIMALS if (abs(scores - scores.round(places)) < 1e-12).all())
    return next(fitting, _FLOAT32_DECIMALS)


def both_means(sheet: Scoresheet, reading: RowReading) -> str:
    """Over the rows that both have a score for, weighed as the overall score weighs them."""
    rows = ~np.isnan(reading.fractions)
    if (rows & ~reading.is_open).any():
        rows &= ~reading.is_open
    theirs, ours = (
        np.average(side[rows], weights=sheet.row_weights[rows]) for side in (reading.fractions, sheet.table.score)
    )
    over = "" if rows.all() else f"Over {counted(rows.sum(), 'row')}, "
    return f"{over}{'their' if over else 'Their'} scores average {percent(theirs)}, and ours {percent(ours)}."


def stored_score_checks(sheet: Scoresheet) -> Iterator[Check]:
    table = sheet.table
    if sheet.settings.metric or np.isnan(table.stored).all():
        return
    if not 0 <= np.nanmedian(table.stored) <= 100:  # the field holds something else, such as a log-probability
        return
    outcomes = ((reading, reading.differs(slice(None), table.score)) for reading in row_readings(sheet, table.stored))
    reading, rows = min(outcomes, key=lambda outcome: outcome[1].sum())
    if not rows.any():
        yield AGREES
        return
    gaps = abs(reading.fractions[rows] - table.score[rows])
    yield Check(
        OWN_RESULT,
        f"The file's own score differs from ours in {rows.sum():,} of {counted(len(rows), 'row')}. "
        f"{both_means(sheet, reading)}",
        FIND_THE_RULE,
        cost=math.fsum(sheet.row_weights[rows] * np.minimum(gaps, 1)),
        rows=rows,
    )
