"""LongBench Pro: its 25 tasks, its averages over questions and repeats, its warnings and its summary file."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base import values
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import brief, suggest
from lbmetrics.metrics import statuses
from lbmetrics.metrics.lists import ACCURACY, F1, NDCG, PAIRWISE, SUBEM
from lbmetrics.metrics.summary import Summary
from lbmetrics.statistics.averages import OVERALL, Average, plain_average
from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.repeats import REPEAT_TITLES, best_of, repeat_averages, repeat_notices, repeat_numbers
from lbmetrics.statistics.table import NO_REASONING, Floats, Table, mean
from lbmetrics.suites.benchmark import Benchmark, ColumnTitles
from lbmetrics.suites.pro_estimate import LeaderboardEstimate, estimate
from lbmetrics.suites.settings import Settings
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
SUMMARY_TASKS = tuple(task.name for task in TASKS if task.metric == SUMMARY)
SUMMARY_GROUP = next(task.group for task in TASKS if task.metric == SUMMARY)
# 0.65 stands for a ROUGE-L of 0.5 and a cosine of 0.8.
_SUMMARY_PASS_MARK, _ROUGE_ONLY_PASS_MARK = 0.65, 0.5
_MOST_UNUSUAL_SUMMARIES = 0.1  # the share that may be blank or hold reasoning, for the estimate to be founded
# Each breakdown's column and labels, in the order of the official summary, which has all but the last.
_BREAKDOWNS = {
    "token_length": ("length", LENGTHS),
    "contextual_requirement": ("context", CONTEXT_REQUIREMENTS),
    "difficulty": ("difficulty", DIFFICULTIES),
    "primary_task": ("group", PRIMARY_TASKS),
    "language": ("language", LANGUAGES),
    "secondary_task": ("task", tuple(task.name for task in TASKS)),
}
_SHOWN = ("primary_task", "secondary_task", "token_length", "language", "difficulty", "contextual_requirement")


class Pro(Benchmark):
    name, title, tasks = "pro", "LongBench Pro", TASKS
    telling_fields = ("bon_idx", "token_length", "primary_task")
    labels: ClassVar[Mapping[str, Callable[[object], object]]] = {
        "language": values.language,
        "length": values.token_length,
        "difficulty": values.title_case,
        "context": values.title_case,
    }
    has_repeats = takes_custom_tasks = True
    lengths, length_field = LENGTHS, "token_length"
    breakdown_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "default": ("primary_task",),
        "task": ("secondary_task",),
        "length": ("token_length",),
        "paper": ("language", "difficulty"),
    }

    def averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        means, sizes = table.questions.means(table.score), table.questions.sizes
        yield plain_average(OVERALL, OVERALL, means, sizes, partial=len(sizes) < QUESTIONS)
        for breakdown in _SHOWN:
            for name, members in _buckets(table, breakdown).items():
                yield plain_average(breakdown, name, means, sizes, members)

    def repeat_averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        return repeat_averages(table, passes(table, settings))

    def leaderboard_range(self, table: Table, settings: Settings) -> tuple[float, float] | None:
        """With any embedder, a cosine is from -1 to 1, and a negative score is 0."""
        is_summary = table.task.among(*SUMMARY_TASKS)
        if settings.embedder or not is_summary.any() or settings.profile.cosine != "half":
            return None
        unspoken = (statuses.EMPTY, statuses.BLANK, statuses.NO_ANSWER, statuses.UNFINISHED_REASONING)
        open_rows = is_summary & ~table.status.among(*unspoken)
        low, high = (np.where(open_rows, bound, table.score) for bound in (0.0, 0.5 + 0.5 * table.score))
        return mean(table.questions.means(low)), mean(table.questions.means(high))

    def leaderboard_estimate(self, table: Table, settings: Settings) -> LeaderboardEstimate | None:
        """Only for a whole run under the official rules, whose summaries look like the leaderboard's."""
        bounds, questions = self.leaderboard_range(table, settings), table.questions
        tasks = questions.labels(table.task)
        if (
            not bounds
            or settings.profile.switches
            or tasks.counts() != dict.fromkeys(self.task_names(), QUESTIONS // len(TASKS))
        ):
            return None
        is_unusual = table.status.among(statuses.EMPTY, statuses.BLANK) | ~table.reasoning.among(NO_REASONING)
        if is_unusual[table.task.among(*SUMMARY_TASKS)].mean() > _MOST_UNUSUAL_SUMMARIES:
            return None
        return estimate(mean(questions.means(table.score)[~tasks.among(*SUMMARY_TASKS)]), bounds)

    def column_titles(self, breakdown: str, name: str) -> ColumnTitles:
        title = name.partition(". ")[0]  # T4, of "T4. Summarization & Synthesis"
        title = self.figure_title(breakdown, name) if breakdown in REPEAT_TITLES else title
        return ColumnTitles(self.heading(breakdown), title, title)

    def notices(self, table: Table, settings: Settings) -> Iterator[Notice]:
        questions = table.questions
        if bounds := self.leaderboard_range(table, settings):
            yield Notice(
                "t4_rouge_only",
                "T4 was scored by ROUGE-L alone (pass mark 0.5), because no embedder was given. With the benchmark's "
                f"embedder the overall score lies {range_text(bounds)}; pass --embedder official to get it.",
            )
        if len(questions) < QUESTIONS:
            yield Notice("partial", f"This is a partial run: {len(questions):,} of LongBench Pro's 1,500 questions.")
        yield from repeat_notices(table)
        for breakdown in ("token_length", "difficulty", "language"):
            unlabelled = questions.labels(getattr(table, _BREAKDOWNS[breakdown][0])).count(None)
            if 0 < unlabelled < len(questions):
                text = f"The {breakdown} breakdown leaves out {counted(unlabelled, 'question')} with none."
                yield Notice("unlabelled", text)
        yield from _unknown_labels(table)

    def signature_parts(self, table: Table, settings: Settings) -> dict[str, str]:
        return {**super().signature_parts(table, settings), "embedder": settings.embedder or "none(T4=rouge-only)"}

    def heading(self, breakdown: str) -> str:
        return "Repeats" if breakdown in REPEAT_TITLES else super().heading(breakdown)

    def figure_title(self, breakdown: str, name: str) -> str:
        if breakdown in REPEAT_TITLES:
            return REPEAT_TITLES[breakdown].format(name)
        return super().figure_title(breakdown, name)

    def official(self, table: Table, settings: Settings) -> dict[str, object]:
        """The summary file. The official scorer crashes on an empty bucket, which is left out here."""
        questions, numbers = table.questions, repeat_numbers(table)
        buckets = {name: _buckets(table, name) for name in _BREAKDOWNS if name != "secondary_task"}
        means, passed = questions.means(table.score), passes(table, settings).astype(np.float64)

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


PRO = Pro()


def passes(table: Table, settings: Settings) -> NDArray[np.bool_]:
    mark = _SUMMARY_PASS_MARK if settings.embedder else _ROUGE_ONLY_PASS_MARK
    return np.where(table.task.among(*SUMMARY_TASKS), table.score > mark, table.score == 1.0)


def range_text(bounds: tuple[float, float]) -> str:
    """In points, rounded outwards so that it stays true."""
    return f"between {math.floor(1e4 * bounds[0]) / 100:.2f} and {math.ceil(1e4 * bounds[1]) / 100:.2f}"


def _unknown_labels(table: Table) -> Iterator[Notice]:
    for breakdown in ("token_length", "difficulty", "contextual_requirement"):
        column, known = _BREAKDOWNS[breakdown]
        counts = getattr(table, column).counts()
        if unknown := [label for label in counts if label is not None and label not in known]:
            listed = some(f"{brief(label)} ({counted(counts[label], 'row')})" for label in unknown)
            yield Notice(
                "unknown_label",
                f"LongBench Pro has no {breakdown} {listed}, so each is a bucket of its own. Its labels are "
                f"{', '.join(known)}.{suggest(unknown[0], known) if len(unknown) == 1 else ''}",
            )


def _buckets(table: Table, breakdown: str) -> dict[str, Positions]:
    column, order = _BREAKDOWNS[breakdown]
    return table.questions.labels(getattr(table, column)).members(order)


def _known_mean(scores: Floats) -> float:
    return mean(scores[~np.isnan(scores)])
