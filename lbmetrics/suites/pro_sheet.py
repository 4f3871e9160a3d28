"""A run of LongBench Pro: its repeats, its summary file, and what can be said of its score without an embedder."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lbmetrics.base.notices import counted
from lbmetrics.formats.document import interval, percent
from lbmetrics.metrics import outcomes
from lbmetrics.rows.averages import WITHOUT_T4, Average
from lbmetrics.rows.table import NO_REASONING, Floats, Marks, distinct, mean, rank_within
from lbmetrics.suites.pro import LANGUAGES, LENGTHS, PRO, QUESTIONS, SUMMARY_TASKS, TASKS
from lbmetrics.suites.scoresheet import Check, Official, Scoresheet

_QUESTIONS_A_CELL = QUESTIONS // (len(TASKS) * len(LANGUAGES) * len(LENGTHS))
_SUMMARY_PASS_MARK, _ROUGE_ONLY_PASS_MARK = 0.65, 0.5  # 0.65 stands for a ROUGE-L of 0.5 and a cosine of 0.8
_MOST_REPEATS_SHOWN = 128  # a repeat column that holds row numbers would give thousands of figures
_IN_SUMMARY_FILE = ("token_length", "contextual_requirement", "difficulty", "primary_task", "language")


class ProSheet(Scoresheet):
    def passes(self) -> Marks:
        mark = _SUMMARY_PASS_MARK if self.settings.embedder else _ROUGE_ONLY_PASS_MARK
        return np.where(self.is_summary, self.table.score > mark, super().passes())

    def repeat_averages(self) -> Iterator[Average]:
        questions, numbers = self.table.questions, self._repeat_numbers[:_MOST_REPEATS_SHOWN]
        scores, passed = self.table.score, self.passes().astype(np.float64)

        def average(breakdown: str, n: int, values: Floats, rows: Marks) -> Average:
            known = np.flatnonzero(~np.isnan(values))
            return replace(self.plain_average(breakdown, str(n), values, known), rows=int(rows.sum()))

        for n in numbers:
            yield average("repeat", n, questions.means(scores, questions.repeats == n), questions.repeats == n)
        for breakdown, values in (("best_of_n", scores), ("pass_at_n", passed)):
            for n in numbers:
                yield average(breakdown, n, self._best_of(values, n), questions.repeats <= n)
        # The chance that k of a question's rows, drawn without replacement, hold a pass.
        sizes, all_fail = questions.sizes, np.ones(len(questions))
        failed = sizes - np.bincount(questions.of_row, passed)
        for k in range(1, min(len(numbers), int(sizes.max())) + 1):
            all_fail *= np.maximum(failed - k + 1, 0) / np.where(sizes >= k, sizes - k + 1, np.nan)
            yield self.plain_average("unbiased_pass_at_k", str(k), 1 - all_fail, np.flatnonzero(sizes >= k))

    @cached_property
    def _repeat_numbers(self) -> list[int]:
        return list(distinct(self.table.questions.repeats).tolist())

    def _best_of(self, values: Floats, repeat: int) -> Floats:
        """Each question's best value among its first repeats; NaN where it has none."""
        questions = self.table.questions
        best, rows = np.full(len(questions), np.nan), questions.repeats <= repeat
        np.fmax.at(best, questions.of_row[rows], values[rows])
        return best

    def official(self) -> Official:
        """The official scorer crashes on an empty bucket, which is left out here."""
        table, questions, numbers = self.table, self.table.questions, self._repeat_numbers
        breakdowns = {breakdown.name: breakdown for breakdown in PRO.breakdowns}
        buckets = {name: self.buckets(breakdowns[name]) for name in _IN_SUMMARY_FILE}
        passed = self.passes().astype(np.float64)

        def by_bucket(scores: Floats, breakdown: str) -> dict[str, float]:
            parts = {name: scores[members] for name, members in buckets[breakdown].items()}
            return {name: _known_mean(part) for name, part in parts.items() if not np.isnan(part).all()}

        summary: dict[str, object] = {
            "date": datetime.date.today().isoformat(),
            "total_questions_num": len(questions),
            "inference_iterations": len(numbers),
            "total_samples_num": len(table),
            "fail_samples_num": table.status.count(outcomes.EMPTY, outcomes.OUT_OF_RANGE),
            "inference_inconsistent_samples_num": int(np.count_nonzero(questions.sizes != len(numbers))),
            "average_overall_metric": mean(self.means),
        }
        for n in numbers:
            summary[f"inference_iteration_{n}_overall_metric"] = mean(table.score[questions.repeats == n])
        summary.update({f"average_{name}_metric": by_bucket(self.means, name) for name in buckets})
        for n in numbers:
            best = self._best_of(table.score, n)
            summary[f"BoN-{n}"] = {"overall_metric": _known_mean(best), **{b: by_bucket(best, b) for b in buckets}}
            summary[f"pass@{n}"] = _known_mean(self._best_of(passed, n))
        return summary

    def misfits(self) -> tuple[Marks, str]:
        table, questions = self.table, self.table.questions
        cells = (column.codes[questions.first_row] for column in (table.task, table.language, table.length))
        is_misfit = (rank_within(*cells) >= _QUESTIONS_A_CELL)[questions.of_row] | ~table.length.among(*LENGTHS)
        can_be_judged = table.task.among(*PRO.sizes) & ~table.language.among(None) & ~table.length.among(None)
        shape = f"It has {_QUESTIONS_A_CELL} questions for each task, language and length."
        return is_misfit & can_be_judged, f"outside the shape of {self.benchmark.title}. {shape}"

    def checks(self) -> Iterator[Check]:
        table, questions, numbers = self.table, self.table.questions, self._repeat_numbers
        if bounds := _range_with_embedder(self):
            overall = mean(self.means)
            yield Check(
                "t4_rouge_only",
                "T4 was scored by ROUGE-L alone (pass mark 0.5), because no embedder was given. With the benchmark's "
                f"embedder the overall score lies {_range_text(bounds)}.",
                "Pass --embedder official to get it.",
                cost=max(overall - bounds[0], bounds[1] - overall),
                objection="its summaries were scored without the embedder",
                summary="T4 was scored by ROUGE-L alone. Pass --embedder official to score it as the leaderboard does.",
            )
        if 0 in table.repeat:
            finding = "Repeats (bon_idx) are numbered from 0, and were renumbered from 1."
            yield Check("repeats_from_zero", finding, cost=0)
        if None in table.repeat and len(numbers) > 1:
            finding = "Rows that share an id and have no bon_idx were taken as repeats, in order."
            yield Check("repeats_unnumbered", finding)
        if table.id.missing:
            finding = f"There is no id in {counted(table.id.missing, 'row')}, so questions were told apart by content."
            yield Check("no_ids", finding, cost=0 if len(numbers) == 1 else None)
        if len(numbers) == 1:
            return
        pairs = distinct(questions.of_row * len(numbers) + np.searchsorted(numbers, questions.repeats))
        is_lacking = np.bincount(pairs // len(numbers)) < len(numbers)
        if lacking := int(is_lacking.sum()):
            yield Check(
                "missing_repeats",
                f"Some of the run's {len(numbers)} repeats are missing for {counted(lacking, 'question')}, "
                "so each is averaged over those that it has.",
                "Generate the missing ones.",
                cost=lacking / len(questions),
                rows=is_lacking[questions.of_row],
                objection="some questions were answered more often than others",
            )


def _known_mean(scores: Floats) -> float:
    return mean(scores[~np.isnan(scores)])


# The mean of the 23 tasks that need no embedder. It ranks runs whose summaries (T4) were not scored alike.

TASKS_WITHOUT_T4 = tuple(task.name for task in TASKS if task.name not in SUMMARY_TASKS)


def without_t4(sheet: Scoresheet) -> Average | None:
    questions = np.flatnonzero(sheet.table.questions.labels(sheet.table.task).among(*TASKS_WITHOUT_T4))
    if not sheet.benchmark.reporting.has_leaderboard or not len(questions):
        return None
    return sheet.plain_average(WITHOUT_T4, WITHOUT_T4, sheet.means, questions, TASKS_WITHOUT_T4)


# The leaderboard's number, for a run whose summaries (T4) were not embedded. On the leaderboard, T4 follows the mean of
# the other tasks closely. benchmarks/leaderboard_fit.py makes and checks the first five constants.

SUMMARY_SHARE = 2 / 25
CURVE = (-0.3819, 0.5219, 0.3598)  # T4 as a quadratic in the mean of the other tasks
OTHERS_RANGE, SUMMARY_RANGE = (0.0998, 0.7508), (0.3808, 0.5646)  # among the published runs
MARGIN = 0.0031  # the overall score's error is within this for 95% of the models that the fit did not see
_LEAST_ROUGE_OF_A_SUMMARY = 0.1  # real summaries are seldom below it, and refusals seldom above
_MOST_UNUSUAL_SUMMARIES = 0.1  # the share that may be below that or hold reasoning, for the estimate to be founded


@dataclass(frozen=True)
class LeaderboardEstimate:
    """An estimate with its 95% interval, as fractions. It is not a score: it knows nothing of the run's summaries."""

    score: float
    low: float
    high: float


def _range_with_embedder(sheet: Scoresheet) -> tuple[float, float] | None:
    """With any embedder, a cosine is from -1 to 1, and a negative score is 0."""
    table, settings = sheet.table, sheet.settings
    is_summary = sheet.is_summary & table.task.among(*SUMMARY_TASKS)
    if settings.embedder or not is_summary.any() or settings.profile.cosine != "half":
        return None
    without_summary = (outcomes.EMPTY, outcomes.BLANK, outcomes.NO_ANSWER, outcomes.UNFINISHED_REASONING)
    open_rows = is_summary & ~table.status.among(*without_summary)
    low, high = (np.where(open_rows, bound, table.score) for bound in (0.0, 0.5 + 0.5 * table.score))
    return mean(table.questions.means(low)), mean(table.questions.means(high))


def leaderboard_range(sheet: Scoresheet) -> tuple[float, float] | None:
    return _range_with_embedder(sheet) if sheet.benchmark.reporting.has_leaderboard else None


def leaderboard_estimate(sheet: Scoresheet) -> LeaderboardEstimate | None:
    """Only for a whole run under the official rules, whose summaries look like the leaderboard's."""
    table, bounds = sheet.table, leaderboard_range(sheet)
    tasks = table.questions.labels(table.task)
    if not bounds or sheet.settings.profile.switches or tasks.counts() != PRO.sizes:
        return None
    is_unusual = (table.score < _LEAST_ROUGE_OF_A_SUMMARY) | ~table.reasoning.among(NO_REASONING)
    if is_unusual[sheet.is_summary].mean() > _MOST_UNUSUAL_SUMMARIES:
        return None
    others = mean(sheet.means[~tasks.among(*SUMMARY_TASKS)])
    known = (1 - SUMMARY_SHARE) * others
    score = known + SUMMARY_SHARE * float(np.polyval(CURVE, np.clip(others, *OTHERS_RANGE)))
    if not bounds[0] <= score <= bounds[1]:
        return None
    low, high = score - MARGIN, score + MARGIN
    if not OTHERS_RANGE[0] <= others <= OTHERS_RANGE[1]:  # the curve says nothing here, so T4 may be any that was seen
        low = min(low, known + SUMMARY_SHARE * SUMMARY_RANGE[0])
        high = max(high, known + SUMMARY_SHARE * SUMMARY_RANGE[1])
    return LeaderboardEstimate(*np.clip([score, low, high], *bounds).tolist())


def _range_text(bounds: tuple[float, float]) -> str:
    """In points, rounded outwards so that it stays true."""
    return f"between {math.floor(1e4 * bounds[0]) / 100:.2f} and {math.ceil(1e4 * bounds[1]) / 100:.2f}"


def leaderboard_sentences(bounds: tuple[float, float] | None, found: LeaderboardEstimate | None) -> list[str]:
    """What can be said of the leaderboard's number, for a run whose summaries were not embedded."""
    if not bounds:
        return []
    sentence = (
        "Overall has T4 by ROUGE-L alone, so do not quote it as the LongBench Pro score. "
        f"With an embedder it lies {_range_text(bounds)}."
    )
    return [sentence, estimate_sentence(found)] if found else [sentence]


def estimate_sentence(found: LeaderboardEstimate) -> str:
    return (
        f"Estimate of the leaderboard's number, which is not a score: {percent(found.score)} (95% interval "
        f"{interval(found.low, found.high)}). It takes T4 from how the published models do at this level."
    )
