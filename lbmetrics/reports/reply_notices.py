"""Warnings that hold for every benchmark: replies that were no answer, and rows that stand twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from lbmetrics.metrics.base import BLANK, EMPTY, OK, ROUGE_TOO_LONG
from lbmetrics.notices import Notice, counted, some
from lbmetrics.reports.settings import Settings
from lbmetrics.reports.table import FINISHED_REASONING, UNFINISHED_REASONING, Table
from lbmetrics.tasks.pro import SUMMARY_TASKS


def reply_notices(table: Table, settings: Settings) -> Iterator[Notice]:
    yield from _reasoning(table, settings)
    sizes = Counter(table.task)
    silent = Counter(task for task, status in zip(table.task, table.status, strict=True) if status in (EMPTY, BLANK))
    if wholly := sorted(f"{task} ({counted(n, 'row')})" for task, n in silent.items() if n == sizes[task]):
        yield Notice("blank_task", f"Every prediction is blank in {some(wholly, 25)}. Check the generation step.")
    if others := sum(n for task, n in silent.items() if n < sizes[task]):
        yield Notice(
            "blank_replies", f"The prediction is empty or blank in {others:,} of {counted(len(table), 'row')}."
        )
    if too_long := table.status.count(ROUGE_TOO_LONG):
        yield Notice(
            "rouge_too_long",
            f"The official ROUGE-L fails on a long sentence in {counted(too_long, 'row')}, and counts that as 0. "
            "--set rouge_failure=repair gives the true values.",
        )
    yield from _duplicates(table, settings)


def _reasoning(table: Table, settings: Settings) -> Iterator[Notice]:
    unfinished, finished = table.reasoning.count(UNFINISHED_REASONING), table.reasoning.count(FINISHED_REASONING)
    if settings.profile.reasoning == "drop":
        if unfinished:
            yield Notice("reasoning", f"{counted(unfinished, 'prediction')} ended inside <think>, and scored 0.")
        return
    if settings.family == "pro" and finished:  # a marker keeps finished reasoning out of a list answer
        rows = zip(table.reasoning, table.task, table.status, strict=True)
        finished = sum(kind == FINISHED_REASONING and (task in SUMMARY_TASKS or st != OK) for kind, task, st in rows)
    if finished or unfinished:
        yield Notice(
            "reasoning",
            f"Reasoning text (<think>) is in {finished + unfinished:,} of {counted(len(table), 'prediction')}, and "
            f"was scored as if it were the answer; {unfinished:,} of them are cut off before any answer. "
            "--set reasoning=drop scores the answers alone.",
        )


def _duplicates(table: Table, settings: Settings) -> Iterator[Notice]:
    questions = table.questions
    if len(questions) == len(table):
        return
    # In Pro, rows with no bon_idx are repeats. The other benchmarks have no repeats.
    repeats = questions.repeats.tolist() if settings.family == "pro" else table.repeat
    seen = Counter(zip(questions.of_row.tolist(), repeats, strict=True))
    if extra := len(table) - len(seen):
        ids = sorted({str(table.id[questions.first_row[question]]) for (question, _), n in seen.items() if n > 1})
        yield Notice(
            "duplicates",
            f"There are duplicate rows: {extra:,} with the id and repeat of an earlier one ({some(ids, 3)}). "
            "All were averaged, as the official scorer does. Remove them if a file was given or written twice.",
        )
