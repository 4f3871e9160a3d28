"""Getting, listing and registering scorers."""

from __future__ import annotations

from collections.abc import Callable

from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.custom import CustomMetric
from lbmetrics.profiles import Profile
from lbmetrics.scoring.pipeline import with_embedder
from lbmetrics.scoring.scorer import Scorer
from lbmetrics.suites import catalogue, pro
from lbmetrics.suites.task import Task

_METRICS = {task.metric.name: task.metric for task in pro.TASKS}


def list_scorers(benchmark: str | None = None) -> tuple[str, ...]:
    """The names that `get_scorer` takes.

    Args:
        benchmark: `"pro"`, `"v1"`, `"v1e"`, `"mini"`, `"v2"`, or `"custom"` for your own. By default, all of them.

    Returns:
        The names, in the order of the benchmarks' papers.

    >>> list_scorers("pro")[:3]
    ('T1.1', 'T1.2', 'T2.1')
    """
    if benchmark == "custom":
        return catalogue.custom_task_names()
    return catalogue.task_names() if benchmark is None else catalogue.get_benchmark(benchmark).task_names()


def get_scorer(
    name: str,
    profile: str | Profile = "official",
    embedder: object = None,
    code_similarity: str | None = None,
    **switches: str | None,
) -> Scorer:
    """The scorer of one task.

    Args:
        name: The task's name, such as `"T2.1"`, `"hotpotqa"` or `"longbench_v2"`, or its full title.
        profile: The rules to score by.
        embedder: What gives the semantic half of T4, which is ROUGE-L alone without one. See `Embedder`.
        code_similarity: `"difflib"` or `"levenshtein"`, for the code datasets.
        **switches: Values for any other switches of the profile.

    Returns:
        A `Scorer`. Call it with one reply, or use its `batch` and `explain`.

    >>> get_scorer("hotpotqa").batch(["Paris", "Bern"], [["Paris"], ["Rome"]])
    array([1., 0.])
    """
    task, benchmark = catalogue.look_up(name)
    resolved = benchmark.profile(profile, {"code_similarity": code_similarity, **switches})
    return Scorer(with_embedder(task, embedder), resolved)


def score(
    task: str,
    prediction: object,
    answers: object,
    language: str | None = None,
    all_classes: object = None,
    *,
    profile: str | Profile = "official",
    embedder: object = None,
    **switches: str | None,
) -> float:
    """Score one reply. No model output raises; gold that cannot be scored raises `InputError`.

    Args:
        task: The task's name or full title.
        prediction: The reply: text, `None`, or chat messages.
        answers: The gold: a list of items or references, or a single one.
        language: English or Chinese, for T4. By default it is read from the references.
        all_classes: The class names, for trec and lsht.
        profile: The rules to score by.
        embedder: What gives the semantic half of T4.
        **switches: Values for any switches of the profile.

    Returns:
        The score, from 0 to 1.

    >>> score("T2.1", "[Answer]\\nb\\na\\nc", ["a", "b", "c"])
    0.6666666666666666
    """
    return get_scorer(task, profile, embedder, **switches)(prediction, answers, language, all_classes)


def register_scorer(
    name: str,
    metric: str | Callable[[str, list[str]], float],
    *,
    primary_task: str = "Custom",
    context_requirement: str | None = None,
    replace: bool = False,
) -> Scorer:
    """Add a task of your own, which `evaluate` reports in the way of LongBench Pro.

    Args:
        name: What rows call the task. A built-in name is never replaced.
        metric: The name of one of Pro's metrics, or a function from a reply and its gold items to a score in [0, 1].
        primary_task: The group that reports put it in.
        context_requirement: `"Full"` or `"Partial"`, for that breakdown.
        replace: Whether to replace a task that you registered under this name before.

    Returns:
        The new task's scorer.

    >>> register_scorer("my-order", "pairwise")("a\\nb", ["a", "b"])  # doctest: +SKIP
    1.0
    """
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A scorer's name cannot be {brief(name)}. Give some text.")
    if not callable(metric) and (not isinstance(metric, str) or metric not in _METRICS):
        raise InputError(f"Unknown metric {brief(metric)}. Give a function, or one of {', '.join(_METRICS)}.")
    if context_requirement not in (None, *pro.CONTEXT_REQUIREMENTS):
        raise InputError(f"context_requirement cannot be {brief(context_requirement)}. Use Full, Partial or None.")
    chosen = CustomMetric(metric) if callable(metric) else _METRICS[metric]
    catalogue.add_custom_task(Task(name, chosen, primary_task, name, context_requirement), replace=replace)
    return get_scorer(name)
