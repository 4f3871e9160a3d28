"""The benchmarks, and the names by which files and callers know their tasks."""

from __future__ import annotations

from typing import NamedTuple

from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.minilongbench import MINILONGBENCH
from lbmetrics.suites.pro import PRO
from lbmetrics.suites.task import Task
from lbmetrics.suites.v1 import V1
from lbmetrics.suites.v1e import V1E
from lbmetrics.suites.v2 import V2


class Listed(NamedTuple):
    """A task, with the benchmark that its name stands for."""

    task: Task
    benchmark: Benchmark


BENCHMARKS: dict[str, Benchmark] = {}
_BUILT_IN: dict[str, Listed] = {}
_CUSTOM: dict[str, Listed] = {}


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def add_benchmark(benchmark: Benchmark) -> None:
    BENCHMARKS[benchmark.name] = benchmark
    _BUILT_IN.update((_folded(name), Listed(task, benchmark)) for name, task in benchmark.aliases().items())


def add_custom_task(task: Task, *, replace: bool) -> None:
    """A user's own task, which is reported in the way of LongBench Pro."""
    name, listed = _folded(task.name), Listed(task, PRO)
    if name in _BUILT_IN:
        raise InputError(f"{task.name} is a built-in scorer. Register yours under another name.")
    if _CUSTOM.setdefault(name, listed) is not listed and not replace:
        raise InputError(f"{task.name} is already registered. Pass replace=True to replace it.")
    _CUSTOM[name] = listed


def get_benchmark(name: object) -> Benchmark:
    if not isinstance(name, str) or name not in BENCHMARKS:
        raise InputError(f"Unknown benchmark {brief(name)}. Use one of {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name]


def custom_task_names() -> tuple[str, ...]:
    return tuple(task.name for task, _ in _CUSTOM.values())


def task_names() -> tuple[str, ...]:
    return (*dict.fromkeys(task.name for task, _ in _BUILT_IN.values()), *custom_task_names())


def spellings() -> tuple[str, ...]:
    return (*_BUILT_IN, *_CUSTOM)


def find(name: str) -> Listed | None:
    """The task with this name or full title, in any case."""
    return _BUILT_IN.get(folded := _folded(name)) or _CUSTOM.get(folded)


def find_task(name: str) -> Task | None:
    return listed.task if (listed := find(name)) else None


def look_up(name: object) -> Listed:
    if isinstance(name, str) and (listed := find(name)):
        return listed
    start = _folded(name)[:100].partition(" ")[0].rstrip(".") if isinstance(name, str) else ""
    within = [known for known in task_names() if start in (known.casefold(), known.casefold().split(".")[0])]
    hint = f" Did you mean {', '.join(within)}?" if within else suggest(name, task_names())
    raise InputError(f"Unknown task {brief(name)}.{hint} `lbmetrics tasks` lists them all.", code="unknown_task")


def get_task(name: object) -> Task:
    return look_up(name).task


for _benchmark in (PRO, V1, V1E, V2, MINILONGBENCH):
    add_benchmark(_benchmark)
