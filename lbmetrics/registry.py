"""The table of tasks behind `get_scorer`, `list_scorers` and `register_scorer`."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable
from typing import Any

from lbmetrics.embedding.embedder import as_embedder
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.metrics.custom import CustomMetric
from lbmetrics.metrics.summary import Summary
from lbmetrics.profiles import Profile, profile_for
from lbmetrics.scorer import Scorer
from lbmetrics.tasks import pro, v1, v2
from lbmetrics.tasks.task import Task

_BUILT_IN = (*pro.TASKS, *v1.TASKS, v2.TASK)
_E_TASKS = {f"{task.name}_e": task for task in v1.TASKS if task.name in v1.ROWS["v1e"]}
_ALIASES = {
    **{spelling.casefold(): task for task in _BUILT_IN for spelling in (task.name, task.title)},
    **_E_TASKS,
    **dict.fromkeys(("repobench", "repobench_p"), _E_TASKS["repobench-p_e"]),
    **dict.fromkeys(("longbench-v2", "longbenchv2", "longbench2"), v2.TASK),
}
_PRO_METRICS = {task.metric.name: task.metric for task in pro.TASKS}
_registered: dict[str, Task] = {}
_REGISTERING = threading.Lock()


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def find_task(name: str) -> Task | None:
    """The task with this name or full title, in any case."""
    folded = _folded(name)
    return _ALIASES.get(folded) or _registered.get(folded)


def names_longbench_e(name: str) -> bool:
    return _folded(name) in _E_TASKS


def get_task(name: object) -> Task:
    if isinstance(name, str) and (task := find_task(name)):
        return task
    start = _folded(name)[:100].partition(" ")[0].rstrip(".") if isinstance(name, str) else ""
    within = [task.name for task in pro.TASKS if start in (task.name.casefold(), task.name.casefold().split(".")[0])]
    hint = f" Did you mean {', '.join(within)}?" if within else suggest(name, list_scorers())
    raise InputError(f"Unknown task {brief(name)}.{hint} `lbmetrics tasks` lists them all.")


def list_scorers(benchmark: str | None = None) -> tuple[str, ...]:
    """The scorer names of `"pro"`, `"v1"`, `"v1e"`, `"mini"`, `"v2"` or `"custom"` (your own); by default all."""
    if benchmark in v1.ROWS:
        return tuple(v1.ROWS[benchmark])
    if benchmark not in (None, "pro", "v2", "custom"):
        raise InputError(f"Unknown benchmark {brief(benchmark)}. Use pro, v1, v1e, mini, v2 or custom.")
    return tuple(task.name for task in (*_BUILT_IN, *_registered.values()) if benchmark in (None, task.benchmark))


def get_scorer(
    name: str,
    profile: str | Profile = "official",
    embedder: Any = None,
    code_similarity: str | None = None,
    **switches: str | None,
) -> Scorer:
    """The scorer for a task, by its name (`"T2.1"`, `"hotpotqa"`, `"longbench_v2"`) or its full title.

    `embedder` supplies the semantic half of T4, which is ROUGE-L alone without one. Any switch of the profile can be
    set by keyword.
    """
    task = get_task(name)
    benchmark = "v1e" if task.benchmark == "v1" and names_longbench_e(name) else task.benchmark
    return make_scorer(
        task, profile_for(benchmark, profile, {"code_similarity": code_similarity, **switches}), embedder
    )


def make_scorer(task: Task, profile: Profile, embedder: Any = None) -> Scorer:
    if embedder is not None and isinstance(task.metric, Summary):
        task = dataclasses.replace(task, metric=Summary(as_embedder(embedder)))
    return Scorer(task, profile)


def score(
    task: str, prediction: Any, answers: Any, language: str | None = None, all_classes: Any = None, **options: Any
) -> float:
    """Score one reply. `options` are those of `get_scorer`.

    >>> score("T2.1", "[Answer]\\nb\\na\\nc", ["a", "b", "c"])
    0.6666666666666666
    """
    return get_scorer(task, **options)(prediction, answers, language, all_classes)


def register_scorer(
    name: str,
    metric: str | Callable[[str, list[str]], float],
    *,
    primary_task: str = "Custom",
    context_requirement: str | None = None,
    replace: bool = False,
) -> Scorer:
    """Add a task of your own, which `evaluate` reports in the way of LongBench Pro.

    `metric` is the name of one of Pro's metrics, or a function from a reply and its gold items to a score in [0, 1].
    A registered name is replaced only with `replace=True`, and a built-in one never.
    """
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A scorer's name cannot be {brief(name)}. Give some text.")
    if not callable(metric) and (not isinstance(metric, str) or metric not in _PRO_METRICS):
        raise InputError(f"Unknown metric {brief(metric)}. Give a function, or one of {', '.join(_PRO_METRICS)}.")
    if context_requirement not in (None, *pro.CONTEXT_REQUIREMENTS):
        raise InputError(f"context_requirement cannot be {brief(context_requirement)}. Use Full, Partial or None.")
    chosen = CustomMetric(metric) if callable(metric) else _PRO_METRICS[metric]
    with _REGISTERING:
        if _folded(name) in _ALIASES:
            raise InputError(f"{name} is a built-in scorer. Register yours under another name.")
        if _folded(name) in _registered and not replace:
            raise InputError(f"{name} is already registered. Pass replace=True to replace it.")
        _registered[_folded(name)] = Task(name, "custom", chosen, primary_task, name, context_requirement)
    return get_scorer(name)
