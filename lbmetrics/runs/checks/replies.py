"""Replies that were no answer, or that show a fault in generation."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lbmetrics.base.notices import counted, some
from lbmetrics.metrics import losses, statuses
from lbmetrics.metrics.cures import CAUSES
from lbmetrics.rows.check import Check
from lbmetrics.rows.table import FINISHED_REASONING, UNFINISHED_REASONING, Marks
from lbmetrics.suites.scoresheet import Scoresheet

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
