"""LongBench Pro: its 25 tasks, its averages over questions and repeats, its warnings and its summary file."""

from __future__ import annotations

import datetime
from collections.abc import Iterator

import numpy as np

from lbmetrics.base import values
from lbmetrics.metrics import statuses
from lbmetrics.metrics.lists import ACCURACY, F1, NDCG, PAIRWISE, SUBEM
from lbmetrics.metrics.summaries import Summary
from lbmetrics.rows.averages import best_of, repeat_checks, repeat_numbers
from lbmetrics.rows.check import Check
from lbmetrics.rows.table import NO_REASONING, Floats, Marks, mean, turns_within
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import (
    ANY_NAME_WITH_THE_TASK,
    Files,
    Label,
    Leaderboard,
    Official,
    QuestionSet,
    Reporting,
    Shape,
)
from lbmetrics.suites.pro_estimate import LeaderboardEstimate, estimate, range_text
from lbmetrics.suites.scoresheet import OVER_QUESTIONS, Breakdown, Lengths, Scoresheet
from lbmetrics.suites.task import Task

QUESTIONS = 1500
LENGTHS = ("8k", "16k", "32k", "64k", "128k", "256k")
DIFFICULTIES = ("Easy", "Moderate", "Hard", "Extreme")
LANGUAGES = ("Chinese", "English")
FULL, PARTIAL = CONTEXT_REQUIREMENTS = ("Full", "Partial")
SUMMARY = Summary()

_TABLE = {
    "T1. Retrieval & Ranking": (
        ("T1.1 Global Cohesive Retrieval", FULL, NDCG),
        ("T1.2 Key-Snippet Retrieval", PARTIAL, NDCG),
    ),
    "T2. Sequencing & Structure Reconstruction": (
        ("T2.1 Global Timeline Reconstruction", FULL, PAIRWISE),
        ("T2.2 Local Causal Chain Sorting", PARTIAL, PAIRWISE),
    ),
    "T3. Evidence-Grounded QA": (
        ("T3.1 Multi-Doc Integration QA", FULL, ACCURACY),
        ("T3.2 Single-Hop Fact QA", PARTIAL, ACCURACY),
    ),
    "T4. Summarization & Synthesis": (
        ("T4.1 Global-Coverage Constrained Summary", FULL, SUMMARY),
        ("T4.2 Query-Focused Summary", PARTIAL, SUMMARY),
    ),
    "T5. Attribution & Citation Alignment": (
        ("T5.1 Full-Sentence Citation Alignment", FULL, F1),
        ("T5.2 Key-Statement Citation Alignment", PARTIAL, F1),
    ),
    "T6. Aggregation & Clustering": (
        ("T6.1 Large-Scale Document Clustering", FULL, SUBEM),
        ("T6.2 Targeted Subset Cluster Identification", PARTIAL, F1),
        ("T6.3 Global Frequency Analysis", FULL, PAIRWISE),
    ),
    "T7. Consistency & Compliance Checking": (
        ("T7.1 Global Conflict & Inconsistency Localization", FULL, F1),
        ("T7.2 Targeted Rule or Condition Violation Detection", PARTIAL, F1),
        ("T7.3 Comprehensive Error & Anomaly Sweep", FULL, F1),
    ),
    "T8. Structured & Numeric Reasoning": (
        ("T8.1 Structured Multi-Source Consistency Verification", FULL, SUBEM),
        ("T8.2 Single-Source Targeted Aggregation", PARTIAL, SUBEM),
        # The paper's appendix says F1; its main table and the official code say SubEM.
        ("T8.3 Long-Context Procedural State Tracking", FULL, SUBEM),
    ),
    "T9. Version & Code Diff Analysis": (
        ("T9.1 Dependency-Aware Multi-Version Impact Analysis", FULL, F1),
        ("T9.2 Localized Interface Change Detection", PARTIAL, F1),
    ),
    "T10. Rule Induction & In-Context Learning": (
        ("T10.1 Large-Scale In-Context Rule Induction", FULL, SUBEM),
        ("T10.2 Targeted Example-Based Rule Induction", PARTIAL, SUBEM),
    ),
    "T11. Dialogue Memory & Long-Horizon Tracking": (
        ("T11.1 Long-Range Entity & Commitment Tracking", FULL, ACCURACY),
        ("T11.2 Short-Range Reference Resolution & State Query", PARTIAL, ACCURACY),
    ),
}

PRIMARY_TASKS = tuple(_TABLE)
TASKS = tuple(
    Task(title.split()[0], metric, primary, title, requirement)
    for primary, secondary in _TABLE.items()
    for title, requirement, metric in secondary
)
_SIZES = {task.name: QUESTIONS // len(TASKS) for task in TASKS}
_QUESTIONS_A_CELL = QUESTIONS // (len(TASKS) * len(LANGUAGES) * len(LENGTHS))
SUMMARY_TASKS = tuple(task.name for task in TASKS if task.metric == SUMMARY)
SUMMARY_GROUP = next(task.group for task in TASKS if task.metric == SUMMARY)
# 0.65 stands for a ROUGE-L of 0.5 and a cosine of 0.8.
_SUMMARY_PASS_MARK, _ROUGE_ONLY_PASS_MARK = 0.65, 0.5
_LEAST_ROUGE_OF_A_SUMMARY = 0.1  # real summaries are seldom below it, and refusals seldom above
_MOST_UNUSUAL_SUMMARIES = 0.1  # the share that may be below that or hold reasoning, for the estimate to be founded
_BREAKDOWNS = {
    breakdown.name: breakdown
    for breakdown in (
        Breakdown("primary_task", "group", PRIMARY_TASKS),
        Breakdown("secondary_task", "task", tuple(_SIZES)),
        Breakdown("token_length", "length", LENGTHS),
        Breakdown("language", "language", LANGUAGES),
        Breakdown("difficulty", "difficulty", DIFFICULTIES),
        Breakdown("contextual_requirement", "context", CONTEXT_REQUIREMENTS),
    )
}
_IN_THE_SUMMARY = ("token_length", "contextual_requirement", "difficulty", "primary_task", "language")


def _is_summary(sheet: Scoresheet) -> Marks:
    return sheet.table.task.among(*(task.name for task in sheet.tasks if task.metric.takes_embedder))


def _passes(sheet: Scoresheet) -> Marks:
    mark = _SUMMARY_PASS_MARK if sheet.settings.embedder else _ROUGE_ONLY_PASS_MARK
    return np.where(_is_summary(sheet), sheet.table.score > mark, sheet.table.score == 1.0)


def _beyond_their_cell(sheet: Scoresheet) -> Marks:
    """A row that lacks its language or length cannot be judged."""
    table, questions = sheet.table, sheet.table.questions
    cells = (column.codes[questions.first_row] for column in (table.task, table.language, table.length))
    is_misfit = (turns_within(*cells) >= _QUESTIONS_A_CELL)[questions.of_row] | ~table.length.among(*LENGTHS)
    return np.asarray(is_misfit & table.task.among(*_SIZES) & ~table.language.among(None) & ~table.length.among(None))


def _leaderboard_range(sheet: Scoresheet) -> tuple[float, float] | None:
    """With any embedder, a cosine is from -1 to 1, and a negative score is 0."""
    table, settings = sheet.table, sheet.settings
    is_summary = table.task.among(*(task.name for task in sheet.tasks if task in TASKS and task.metric == SUMMARY))
    if settings.embedder or not is_summary.any() or settings.profile.cosine != "half":
        return None
    without_summary = (statuses.EMPTY, statuses.BLANK, statuses.NO_ANSWER, statuses.UNFINISHED_REASONING)
    open_rows = is_summary & ~table.status.among(*without_summary)
    low, high = (np.where(open_rows, bound, table.score) for bound in (0.0, 0.5 + 0.5 * table.score))
    return mean(table.questions.means(low)), mean(table.questions.means(high))


def _leaderboard_estimate(sheet: Scoresheet) -> LeaderboardEstimate | None:
    """Only for a whole run under the official rules, whose summaries look like the leaderboard's."""
    table, bounds = sheet.table, _leaderboard_range(sheet)
    tasks = table.questions.labels(table.task)
    if not bounds or sheet.settings.profile.switches or tasks.counts() != _SIZES:
        return None
    is_unusual = (table.score < _LEAST_ROUGE_OF_A_SUMMARY) | ~table.reasoning.among(NO_REASONING)
    if is_unusual[table.task.among(*SUMMARY_TASKS)].mean() > _MOST_UNUSUAL_SUMMARIES:
        return None
    return estimate(mean(table.questions.means(table.score)[~tasks.among(*SUMMARY_TASKS)]), bounds)


def _checks(sheet: Scoresheet) -> Iterator[Check]:
    if bounds := _leaderboard_range(sheet):
        overall = sheet.overall().score or 0.0
        yield Check(
            "t4_rouge_only",
            "T4 was scored by ROUGE-L alone (pass mark 0.5), because no embedder was given. With the benchmark's "
            f"embedder the overall score lies {range_text(bounds)}.",
            "Pass --embedder official to get it.",
            cost=max(overall - bounds[0], bounds[1] - overall),
            objection="its summaries were scored without the embedder",
        )
    yield from repeat_checks(sheet.table)


def _summary_file(sheet: Scoresheet) -> Official:
    """The official scorer crashes on an empty bucket, which is left out here."""
    table = sheet.table
    questions, numbers = table.questions, repeat_numbers(table)
    buckets = {name: sheet.buckets(_BREAKDOWNS[name]) for name in _IN_THE_SUMMARY}
    means, passed = questions.means(table.score), _passes(sheet).astype(np.float64)

    def by_bucket(scores: Floats, breakdown: str) -> dict[str, float]:
        parts = {name: scores[members] for name, members in buckets[breakdown].items()}
        return {name: _known_mean(part) for name, part in parts.items() if not np.isnan(part).all()}

    summary: dict[str, object] = {
        "date": datetime.date.today().isoformat(),
        "total_questions_num": len(questions),
        "inference_iterations": len(numbers),
        "total_samples_num": len(table),
        "fail_samples_num": table.status.count(statuses.EMPTY, statuses.OUT_OF_RANGE),
        "inference_inconsistent_samples_num": int(np.count_nonzero(questions.sizes != len(numbers))),
        "average_overall_metric": mean(means),
    }
    for n in numbers:
        summary[f"inference_iteration_{n}_overall_metric"] = mean(table.score[questions.repeats == n])
    summary.update({f"average_{breakdown}_metric": by_bucket(means, breakdown) for breakdown in buckets})
    for n in numbers:
        best = best_of(table, table.score, n)
        summary[f"BoN-{n}"] = {"overall_metric": _known_mean(best), **{b: by_bucket(best, b) for b in buckets}}
        summary[f"pass@{n}"] = _known_mean(best_of(table, passed, n))
    return summary


def _known_mean(scores: Floats) -> float:
    return mean(scores[~np.isnan(scores)])


PRO = Benchmark(
    "pro",
    TASKS,
    title="LongBench Pro",
    sizes=_SIZES,
    fields={"prediction": "prediction", "answer": "answer"},
    breakdowns=tuple(_BREAKDOWNS.values()),
    mean=(OVER_QUESTIONS,),
    lengths=Lengths(LENGTHS, field="token_length"),
    files=Files(
        paths=ANY_NAME_WITH_THE_TASK,
        mode=r"((?:non)?thinking)_context-\d+",
        scored_copy=("inference", "evaluation"),
        labels=(
            Label("language", values.language),
            Label("length", values.token_length),
            Label("difficulty", values.title_case),
            Label("context", values.title_case),
        ),
    ),
    questions=QuestionSet(
        shape=Shape(_beyond_their_cell, f"It has {_QUESTIONS_A_CELL} questions for each task, language and length.")
    ),
    reporting=Reporting(
        column_sets={"default": ("primary_task",), "paper": ("language", "difficulty")},
        passes=_passes,
        leaderboard=Leaderboard(_leaderboard_range, _leaderboard_estimate),
        checks=_checks,
        official=_summary_file,
        is_read_back=True,
    ),
)
