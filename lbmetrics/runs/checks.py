"""What is checked of a run's replies and stored scores. Each finding is a `Check`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lbmetrics.base.notices import counted, some
from lbmetrics.formats.document import percent
from lbmetrics.metrics import losses, statuses
from lbmetrics.metrics.cures import CAUSES
from lbmetrics.rows.check import Check
from lbmetrics.rows.table import FINISHED_REASONING, UNFINISHED_REASONING, Floats, Marks
from lbmetrics.suites.scoresheet import Scoresheet

# Replies that were no answer, or that show a fault in generation.

FAILED_REQUESTS = "failed_requests"


def reply_checks(sheet: Scoresheet) -> Iterator[Check]:
    yield from _reasoning(sheet)
    yield from _flaws(sheet)
    yield from _blanks(sheet)
    if (rows := sheet.table.basis.among("error")).any():
        yield Check(
            FAILED_REQUESTS,
            f"The request failed in {counted(rows.sum(), 'row')}, and each counts as 0.",
            "Send those again." if rows.all() else "Send those again. --set errors=omitted leaves them out.",
            sheet.points_lost(rows),
            rows,
        )
    if (rows := sheet.table.status.among(statuses.ROUGE_TOO_LONG)).any():
        yield Check(
            "rouge_too_long",
            f"The official ROUGE-L fails on a long sentence in {counted(rows.sum(), 'row')}, and counts that as 0.",
            f"{CAUSES[losses.ROUGE_LIMIT].cure} --set rouge_failure=repair gives the true values.",
            sheet.points_lost(rows),
            rows,
        )


def _share(rows: Marks, noun: str) -> str:
    return f"{rows.sum():,} of {counted(len(rows), noun)}"


def _reasoning(sheet: Scoresheet) -> Iterator[Check]:
    table, more_tokens = sheet.table, CAUSES[losses.REASONING_CUT_OFF].cure
    if sheet.settings.profile.reasoning == "drop":
        if (rows := table.status.among(statuses.UNFINISHED_REASONING)).any():
            finding = f"{counted(rows.sum(), 'prediction')} ended inside the reasoning, and scored 0."
            yield Check("reasoning", finding, more_tokens, sheet.points_lost(rows), rows)
        return
    # A marker keeps finished reasoning out of a list answer.
    list_tasks = (task.name for task in sheet.tasks if task.metric.reads_answer_lines)
    is_kept_out = table.task.among(*list_tasks) & table.status.among(statuses.OK)
    is_cut_off = table.reasoning.among(UNFINISHED_REASONING)
    is_scored = table.reasoning.among(FINISHED_REASONING) & ~is_kept_out
    if not (rows := is_cut_off | is_scored).any():
        return
    finding = f"Reasoning text (<think> or the like) is in {_share(rows, 'prediction')}, and was scored as the answer."
    cures = []
    if is_cut_off.any():
        finding += f" In {is_cut_off.sum():,} of them it is cut off before any answer."
        cures.append(more_tokens)
    if is_scored.any():
        cures.append(CAUSES[losses.REASONING_SCORED].cure)
    cures.append("--set reasoning=drop scores the answers alone.")
    # Reasoning that names the gold earns points, so the score may also be too high.
    yield Check("reasoning", finding, " ".join(cures), max(sheet.points_lost(rows), sheet.points_won(rows)), rows)


def _flaws(sheet: Scoresheet) -> Iterator[Check]:
    table, profile = sheet.table, sheet.settings.profile
    if (rows := table.flaw.among("earlier_marker")).any() and profile.marker == "exact":
        yield Check(
            "earlier_marker",
            f"In {counted(rows.sum(), 'prediction')}, an earlier [Answer], as in the reasoning, beats a later [答案]. "
            "The official scorer does that too.",
            "Save the reply without its reasoning. --set marker=any takes the last marker.",
            sheet.points_lost(rows),
            rows,
        )
    if profile.stop:
        return
    exactly = "`lbmetrics diagnose` shows what that really costs."
    if (rows := table.flaw.among(losses.LEAKED_TOKENS)).any() and profile.chat_tokens == "keep":
        finding = f"Chat tokens, such as </s> or [/INST], leaked into {_share(rows, 'prediction')}."
        yield Check(
            "leaked_tokens", finding, f"{CAUSES[losses.LEAKED_TOKENS].cure} {exactly}", sheet.points_lost(rows), rows
        )
    if (rows := table.flaw.among(losses.RAN_ON)).any():
        finding = f"The reply runs on into a next question in {_share(rows, 'prediction')}."
        yield Check("ran_on", finding, f"{CAUSES[losses.RAN_ON].cure} {exactly}", sheet.points_lost(rows), rows)


def _blanks(sheet: Scoresheet) -> Iterator[Check]:
    table, cure = sheet.table, CAUSES[losses.BLANK].cure
    is_blank = table.status.among(statuses.EMPTY, statuses.BLANK) & ~table.basis.among("error")
    sizes, blanks = table.task.counts(), table.task.take(np.flatnonzero(is_blank)).counts()
    blank_tasks = sorted(task for task, count in blanks.items() if count == sizes[task])
    in_blank_task = table.task.among(*blank_tasks)
    if blank_tasks:
        listed = some((f"{task} ({counted(sizes[task], 'row')})" for task in blank_tasks), 25)
        yield Check(
            "blank_task",
            f"Every prediction is blank in {listed}.",
            cure,
            sheet.points_lost(in_blank_task),
            in_blank_task,
        )
    if (rows := is_blank & ~in_blank_task).any():
        finding = f"The prediction is empty or blank in {_share(rows, 'row')}."
        yield Check("blank_replies", finding, cure, sheet.points_lost(rows), rows)


# The scores that a log holds for its own rows, set against ours.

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
