"""Warnings that hold for every benchmark: replies that were no answer, and rows that stand twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.metrics import statuses
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.statuses import BLANK, EMPTY, OK, ROUGE_TOO_LONG
from lbmetrics.statistics.table import FINISHED_REASONING, UNFINISHED_REASONING, Table
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task


def reply_notices(table: Table, settings: Settings, benchmark: Benchmark) -> Iterator[Notice]:
    yield from _reasoning(table, settings, benchmark)
    yield from _flaws(table, settings)
    whole = [name for name in table.task.values if _has_unread_answer(benchmark.tasks_by_name[name])]
    if whole and not settings.profile.answer_marker:
        yield Notice(
            "whole_reply",
            f"The metric {settings.metric} takes the whole reply in {some(whole)}, where the prompt asks for a marked "
            "answer or a letter. The marker counts as text, and a gold letter is in nearly any reply. "
            "--set answer_marker=TEXT scores only what follows that text.",
        )
    sizes, silent = table.task.counts(), table.task.take(np.flatnonzero(table.status.among(EMPTY, BLANK))).counts()
    if wholly := sorted(f"{task} ({counted(n, 'row')})" for task, n in silent.items() if n == sizes[task]):
        yield Notice("blank_task", f"Every prediction is blank in {some(wholly, 25)}. Check the generation step.")
    if others := sum(n for task, n in silent.items() if n < sizes[task]):
        rows = f"{others:,} of {counted(len(table), 'row')}"
        yield Notice("blank_replies", f"The prediction is empty or blank in {rows}.")
    if too_long := table.status.count(ROUGE_TOO_LONG):
        yield Notice(
            "rouge_too_long",
            f"The official ROUGE-L fails on a long sentence in {counted(too_long, 'row')}, and counts that as 0. "
            "--set rouge_failure=repair gives the true values.",
        )
    if len(table.questions) < len(table):
        yield from _duplicates(table, benchmark)


def _has_unread_answer(task: Task) -> bool:
    is_read = task.metric.reads_answer_lines or task.metric.kind is AnswerKind.LETTER
    return not is_read and (task.kind is AnswerKind.LETTER or (task.own_metric or task.metric).reads_answer_lines)


def rows_with_reasoning(table: Table, settings: Settings, benchmark: Benchmark) -> NDArray[np.bool_]:
    """The rows whose score their reasoning has touched."""
    if settings.profile.reasoning == "drop":
        return table.status.among(statuses.UNFINISHED_REASONING)
    # A marker keeps finished reasoning out of a list answer.
    is_list = table.task.where(lambda name: benchmark.tasks_by_name[name].metric.reads_answer_lines)
    is_kept_out = is_list & table.status.among(OK)
    return table.reasoning.among(UNFINISHED_REASONING) | (table.reasoning.among(FINISHED_REASONING) & ~is_kept_out)


def _reasoning(table: Table, settings: Settings, benchmark: Benchmark) -> Iterator[Notice]:
    count, unfinished = (
        int(rows_with_reasoning(table, settings, benchmark).sum()),
        table.reasoning.count(UNFINISHED_REASONING),
    )
    if count and settings.profile.reasoning == "drop":
        yield Notice("reasoning", f"{counted(count, 'prediction')} ended inside the reasoning, and scored 0.")
    elif count:
        yield Notice(
            "reasoning",
            f"Reasoning text (<think> or the like) is in {count:,} of "
            f"{counted(len(table), 'prediction')}, and was scored as if it were the answer; {unfinished:,} of them "
            "are cut off before any answer. --set reasoning=drop scores the answers alone.",
        )


def _flaws(table: Table, settings: Settings) -> Iterator[Notice]:
    if (earlier := table.flaw.count("earlier_marker")) and settings.profile.marker == "exact":
        yield Notice(
            "earlier_marker",
            f"In {counted(earlier, 'prediction')}, an earlier [Answer], as in the reasoning, beats a later [答案]. "
            "The official scorer does that too. --set marker=any takes the last marker.",
        )
    if settings.profile.stop:
        return
    rows, ending = counted(len(table), "prediction"), "`lbmetrics diagnose` shows what that costs, and the cure."
    if (leaked := table.flaw.count("leaked_tokens")) and settings.profile.chat_tokens == "keep":
        yield Notice(
            "leaked_tokens", f"Chat tokens, such as </s> or [/INST], leaked into {leaked:,} of {rows}. {ending}"
        )
    if ran_on := table.flaw.count("ran_on"):
        yield Notice("ran_on", f"The reply runs on into a next question in {ran_on:,} of {rows}. {ending}")


def _duplicates(table: Table, benchmark: Benchmark) -> Iterator[Notice]:
    # Where a benchmark has repeats, rows with no bon_idx are taken as those.
    repeats = table.questions.repeats if benchmark.has_repeats else table.repeat.codes
    order = np.lexsort((repeats, table.questions.of_row))
    is_again = (np.diff(table.questions.of_row[order]) == 0) & (repeats[order][1:] == repeats[order][:-1])
    if len(again := order[1:][is_again]):
        ids = sorted(Counter(str(table.id[row]) for row in again.tolist()))
        yield Notice(
            "duplicates",
            f"There are duplicate rows: {len(again):,} with the id and repeat of an earlier one ({some(ids, 3)}). "
            "All were averaged, as the official scorer does. Remove them if a file was given or written twice.",
        )
