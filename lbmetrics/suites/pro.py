"""LongBench Pro: its 25 tasks, each with its metric. `pro_sheet.py` has what it reports of a whole run."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from lbmetrics.base import values
from lbmetrics.metrics.lists import ACCURACY, F1, NDCG, PAIRWISE, SUBEM
from lbmetrics.metrics.summaries import Summary
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import (
    ANY_NAME_WITH_THE_TASK,
    OVER_QUESTIONS,
    Breakdown,
    Files,
    Label,
    QuestionSet,
    Reporting,
)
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
GROUPS_WITHOUT_T4 = tuple(name for name in PRIMARY_TASKS if name != SUMMARY_GROUP)
TASKS_IN_GROUP = Counter(task.group for task in TASKS)

PRO = Benchmark(
    "pro",
    TASKS,
    title="LongBench Pro",
    sizes={task.name: QUESTIONS // len(TASKS) for task in TASKS},
    fields={"prediction": "prediction", "answer": "answer"},
    breakdowns=(
        Breakdown("primary_task", "group", PRIMARY_TASKS),
        Breakdown("secondary_task", "task", tuple(task.name for task in TASKS)),
        Breakdown("token_length", "length", LENGTHS),
        Breakdown("language", "language", LANGUAGES),
        Breakdown("difficulty", "difficulty", DIFFICULTIES),
        Breakdown("contextual_requirement", "context", CONTEXT_REQUIREMENTS),
    ),
    mean=(OVER_QUESTIONS,),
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
    questions=QuestionSet(has_repeats=True),
    reporting=Reporting(
        column_sets={"default": ("primary_task",), "paper": ("language", "difficulty")},
        paper_order=(*reversed(LANGUAGES), *reversed(DIFFICULTIES)),
        has_leaderboard=True,
        has_published_summaries=True,
    ),
)


def mean_of_groups(scores: Mapping[str, float], groups: Iterable[str]) -> float:
    """A whole run's mean over some primary tasks, from their scores. Every secondary task has as many questions."""
    sizes = {name: TASKS_IN_GROUP[name] for name in groups}
    return math.fsum(size * scores[name] for name, size in sizes.items()) / sum(sizes.values())
