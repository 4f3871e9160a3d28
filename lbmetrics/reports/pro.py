"""LongBench Pro's averaging, warnings and summary file."""

from __future__ import annotations

import datetime
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics.base import BLANK, EMPTY, NO_ANSWER, OUT_OF_RANGE, UNFINISHED_REASONING
from lbmetrics.notices import Notice, counted
from lbmetrics.reports.figures import OVERALL, Average, plain_average
from lbmetrics.reports.settings import Settings, is_rouge_only
from lbmetrics.reports.table import Table, mean
from lbmetrics.tasks import pro

# 0.65 stands for a ROUGE-L of 0.5 and a cosine of 0.8.
_SUMMARY_PASS_MARK, _ROUGE_ONLY_PASS_MARK = 0.65, 0.5
# In the order of the official summary, which has all but the last.
_BREAKDOWNS = {
    "token_length": ("length", pro.LENGTHS),
    "contextual_requirement": ("context", pro.CONTEXT_REQUIREMENTS),
    "difficulty": ("difficulty", pro.DIFFICULTIES),
    "primary_task": ("group", pro.PRIMARY_TASKS),
    "language": ("language", pro.LANGUAGES),
    "secondary_task": ("task", tuple(task.name for task in pro.TASKS)),
}
_SHOWN = ("primary_task", "secondary_task", "token_length", "language", "difficulty", "contextual_requirement")
_MOST_REPEATS_SHOWN = 128  # a repeat column that holds row numbers would give thousands of figures


def _is_summary(table: Table) -> NDArray[np.bool_]:
    return np.array([task in pro.SUMMARY_TASKS for task in table.task])


def passes(table: Table, settings: Settings) -> NDArray[np.bool_]:
    mark = _SUMMARY_PASS_MARK if settings.embedder else _ROUGE_ONLY_PASS_MARK
    return np.where(_is_summary(table), table.scores > mark, table.scores == 1.0)


def _buckets(table: Table) -> dict[str, dict[str, NDArray[np.intp]]]:
    questions = table.questions
    return {name: questions.buckets(questions.labels(column), order) for name, (column, order) in _BREAKDOWNS.items()}


def _best_of(table: Table, values: NDArray[np.float64], repeat: int) -> NDArray[np.float64]:
    """Each question's best value among its first repeats; NaN where it has none."""
    questions = table.questions
    best = np.full(len(questions), np.nan)
    rows = questions.repeats <= repeat
    np.fmax.at(best, questions.of_row[rows], values[rows])
    return best


def _repeat_numbers(table: Table) -> list[int]:
    return sorted(set(table.questions.repeats.tolist()))


def averages(table: Table, settings: Settings) -> Iterator[Average]:
    questions, buckets = table.questions, _buckets(table)
    means, sizes = questions.means(table.scores), questions.sizes
    yield plain_average(OVERALL, OVERALL, means, sizes, partial=len(questions) < pro.QUESTIONS)
    for breakdown in _SHOWN:
        for name, members in buckets[breakdown].items():
            yield plain_average(breakdown, name, means, sizes, members)


def repeat_averages(table: Table, settings: Settings) -> Iterator[Average]:
    questions, passed = table.questions, passes(table, settings).astype(np.float64)
    numbers = _repeat_numbers(table)[:_MOST_REPEATS_SHOWN]

    def sizes(rows: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.bincount(questions.of_row[rows], minlength=len(questions))

    for n in numbers:
        rows = questions.repeats == n
        yield plain_average("repeat", str(n), questions.means(table.scores, rows), sizes(rows))
    for breakdown, values in (("best_of_n", table.scores), ("pass_at_n", passed)):
        for n in numbers:
            yield plain_average(breakdown, str(n), _best_of(table, values, n), sizes(questions.repeats <= n))
    # The chance that k of a question's rows, drawn without replacement, hold a pass.
    failed = questions.sizes - np.bincount(questions.of_row, passed)
    all_fail = np.ones(len(questions))
    for k in range(1, min(len(numbers), int(questions.sizes.max())) + 1):
        all_fail *= np.maximum(failed - k + 1, 0) / np.where(questions.sizes >= k, questions.sizes - k + 1, np.nan)
        yield plain_average("unbiased_pass_at_k", str(k), 1 - all_fail, questions.sizes)


def leaderboard_range(table: Table, settings: Settings) -> tuple[float, float] | None:
    """Where the overall score would lie with any embedder: a cosine is from -1 to 1, and a negative score is 0."""
    if not is_rouge_only(settings, table):
        return None
    unspoken = (EMPTY, BLANK, NO_ANSWER, UNFINISHED_REASONING)
    open_rows = _is_summary(table) & np.array([status not in unspoken for status in table.status])
    low, high = (np.where(open_rows, bound, table.scores) for bound in (0.0, 0.5 + 0.5 * table.scores))
    return mean(table.questions.means(low)), mean(table.questions.means(high))


def range_text(bounds: tuple[float, float]) -> str:
    """In points, rounded outwards so that it stays true."""
    return f"between {math.floor(1e4 * bounds[0]) / 100:.2f} and {math.ceil(1e4 * bounds[1]) / 100:.2f}"


def notices(table: Table, settings: Settings) -> Iterator[Notice]:
    questions, numbers = table.questions, _repeat_numbers(table)
    if bounds := leaderboard_range(table, settings):
        yield Notice(
            "t4_rouge_only",
            "T4 was scored by ROUGE-L alone (pass mark 0.5), because no embedder was given. With the benchmark's "
            f"embedder the overall score lies {range_text(bounds)}; pass --embedder official to get it.",
        )
    if len(questions) < pro.QUESTIONS:
        yield Notice("partial", f"This is a partial run: {len(questions):,} of LongBench Pro's 1,500 questions.")
    if 0 in table.repeat:
        yield Notice("repeats_from_zero", "Repeats (bon_idx) are numbered from 0, and were renumbered from 1.")
    if None in table.repeat and len(numbers) > 1:
        yield Notice("repeats_unnumbered", "Rows that share an id and have no bon_idx were taken as repeats, in order.")
    if nameless := table.id.count(None):
        yield Notice(
            "no_ids", f"There is no id in {counted(nameless, 'row')}, so questions were told apart by content."
        )
    pairs = np.sort(questions.of_row * len(numbers) + np.searchsorted(numbers, questions.repeats))
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]  # np.unique hashes, which is slow on a million values
    if lacking := int((np.bincount(distinct // len(numbers)) < len(numbers)).sum()):
        yield Notice(
            "missing_repeats",
            f"Some of the run's {len(numbers)} repeats are missing for {counted(lacking, 'question')}. "
            "Each question is averaged over the rows that it has.",
        )
    for breakdown in ("token_length", "difficulty", "language"):
        if 0 < (unlabelled := questions.labels(_BREAKDOWNS[breakdown][0]).count(None)) < len(questions):
            yield Notice(
                "unlabelled", f"The {breakdown} breakdown leaves out {counted(unlabelled, 'question')} with none."
            )


def official(table: Table, settings: Settings) -> dict[str, Any]:
    """The official scorer's summary file. It crashes on an empty bucket, which is left out here."""
    questions, numbers, statuses = table.questions, _repeat_numbers(table), Counter(table.status)
    buckets = {name: found for name, found in _buckets(table).items() if name != "secondary_task"}
    passed = passes(table, settings).astype(np.float64)

    def known_mean(values: NDArray[np.float64]) -> float:
        return mean(values[~np.isnan(values)])

    def by_bucket(values: NDArray[np.float64], breakdown: str) -> dict[str, float]:
        parts = {name: values[members] for name, members in buckets[breakdown].items()}
        return {name: known_mean(part) for name, part in parts.items() if not np.isnan(part).all()}

    means = questions.means(table.scores)
    summary: dict[str, Any] = {
        "date": datetime.date.today().isoformat(),
        "total_questions_num": len(questions),
        "inference_iterations": len(numbers),
        "total_samples_num": len(table),
        "fail_samples_num": statuses[EMPTY] + statuses[OUT_OF_RANGE],
        "inference_inconsistent_samples_num": int((questions.sizes != len(numbers)).sum()),
        "average_overall_metric": mean(means),
    }
    for n in numbers:
        summary[f"inference_iteration_{n}_overall_metric"] = mean(table.scores[questions.repeats == n])
    summary.update({f"average_{breakdown}_metric": by_bucket(means, breakdown) for breakdown in buckets})
    for n in numbers:
        best = _best_of(table, table.scores, n)
        summary[f"BoN-{n}"] = {"overall_metric": known_mean(best), **{name: by_bucket(best, name) for name in buckets}}
        summary[f"pass@{n}"] = known_mean(_best_of(table, passed, n))
    return summary
