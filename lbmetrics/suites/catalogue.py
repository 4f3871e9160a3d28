"""The registered benchmarks, and how a name leads to one of their tasks."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from lbmetrics.base.patterns import without
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.metrics.base import Metric
from lbmetrics.metrics.named import METRICS, as_metric, metric_labelled
from lbmetrics.rows.table import Table
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import Mean
from lbmetrics.suites.infinitebench import INFINITEBENCH, InfiniteBenchSheet
from lbmetrics.suites.pro import PRO
from lbmetrics.suites.pro_sheet import ProSheet
from lbmetrics.suites.ruler import RULER, RulerSheet
from lbmetrics.suites.scoresheet import Declared, Scoresheet, Settings
from lbmetrics.suites.task import Task
from lbmetrics.suites.v1 import MINILONGBENCH, V1, V1E, V1ESheet, V1Sheet
from lbmetrics.suites.v2 import V2, V2Sheet

LONGBENCH_FAMILY = (PRO, V1, V1E, V2, MINILONGBENCH)
"""Their bare task names, and their files, come before those of any other benchmark."""

OTHERS = (RULER, INFINITEBENCH)

_SHEETS = {
    PRO.name: ProSheet,
    V1.name: V1Sheet,
    V1E.name: V1ESheet,
    V2.name: V2Sheet,
    MINILONGBENCH.name: V1Sheet,
    RULER.name: RulerSheet,
    INFINITEBENCH.name: InfiniteBenchSheet,
}

HOST_OF_OWN_TASKS = PRO
"""The benchmark in whose way the tasks from `register_scorer` are read and averaged."""


# The names by which files and callers know the tasks of one benchmark, or of one family of them.


class Listed(NamedTuple):
    """A task, with the benchmark that its name stands for."""

    task: Task
    benchmark: Benchmark

    @property
    def full_name(self) -> str:
        return f"{self.benchmark.name}/{self.task.name}"


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


class Namespace:
    def __init__(self, benchmarks: Sequence[Benchmark], own_tasks: Sequence[Listed] = ()) -> None:
        """`own_tasks` are those from `register_scorer`."""
        self.benchmarks, self.own_tasks = tuple(benchmarks), tuple(own_tasks)
        self.by_name = {benchmark.name: benchmark for benchmark in benchmarks}
        self._listed = {
            _folded(spelling): Listed(task, benchmark)
            for benchmark in benchmarks
            for spelling, task in benchmark.spellings().items()
        }
        self._listed.update((_folded(listed.task.name), listed) for listed in own_tasks)

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(self._listed)

    @property
    def listed(self) -> list[Listed]:
        """Each task once."""
        return [listed for spelling, listed in self._listed.items() if spelling == _folded(listed.task.name)]

    def find(self, name: str) -> Listed | None:
        """The task with this name or full title, in any case, and with or without its benchmark's name before it."""
        if listed := self._listed.get(_folded(name)):
            return listed
        prefix, _, rest = name.partition("/")
        benchmark = next(
            (candidate for candidate in self.benchmarks if candidate.name.casefold() == _folded(prefix)), None
        )
        listed = self._listed.get(_folded(rest))
        if benchmark and listed and listed.benchmark.family == benchmark.family:
            return Listed(listed.task, benchmark)
        return None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds a task's name as a whole word, with the benchmark's name that harnesses put before it."""
        names = "|".join(map(re.escape, sorted(self._listed, key=len, reverse=True)))
        prefixes = [prefix for benchmark in self.benchmarks for prefix in benchmark.files.prefixes]
        prefix = f"(?:(?:{'|'.join(map(re.escape, prefixes))})[-_])?" if prefixes else ""
        return re.compile(rf"(?<![a-z0-9]){prefix}({names})(?![a-z0-9])", re.IGNORECASE | re.ASCII)

    def without_tasks(self, text: str) -> str:
        return without(self.pattern, text)

    def longest_in(self, text: str) -> re.Match[str] | None:
        return max(self.pattern.finditer(text), key=lambda found: len(found[1]), default=None)


ENTRY_POINT_GROUP = "lbmetrics.benchmarks"
CUSTOM = "custom"
"""What stands for the tasks from `register_scorer`, where a benchmark's name would."""
BUILT_IN = {benchmark.name: benchmark for benchmark in (*LONGBENCH_FAMILY, *OTHERS)}


class _Registry:
    def __init__(self) -> None:
        self.longbench = Namespace(LONGBENCH_FAMILY)
        self.others = {benchmark.name: Namespace([benchmark]) for benchmark in OTHERS}
        self.faults: list[str] = []
        """Of the entry points that did not load. They are added to the error about an unknown name."""
        self.has_entry_points = False


_registry = _Registry()


def longbench() -> Namespace:
    """The LongBench family's names, with those from `register_scorer`."""
    return _registry.longbench


def own_tasks() -> tuple[Listed, ...]:
    """The tasks from `register_scorer`."""
    return _registry.longbench.own_tasks


def namespaces() -> list[Namespace]:
    """The LongBench family's comes first."""
    _load_entry_points()
    return [_registry.longbench, *_registry.others.values()]


def namespace_of(benchmark: Benchmark) -> Namespace:
    if benchmark.name in _registry.longbench.by_name:
        return _registry.longbench
    return _registry.others.get(benchmark.name) or Namespace([benchmark])


def benchmarks() -> dict[str, Benchmark]:
    return {benchmark.name: benchmark for namespace in namespaces() for benchmark in namespace.benchmarks}


def position(name: str) -> int:
    """A sort key that puts LongBench's benchmarks first, and users' own last."""
    return list(BUILT_IN).index(name) if name in BUILT_IN else len(BUILT_IN)


def add_benchmark(benchmark: Benchmark, *, replace: bool) -> None:
    taken = {name.casefold(): name for name in (*BUILT_IN, CUSTOM, *_registry.others)}.get(benchmark.name.casefold())
    if taken in (*BUILT_IN, CUSTOM):
        raise InputError(f"{taken} is a built-in name. Give your benchmark another.", code="name_taken")
    if taken and _registry.others[taken].benchmarks[0] is not benchmark and not (replace and taken == benchmark.name):
        cure = "Give yours another name, or pass replace=True to replace it."
        raise InputError(f"A benchmark named {taken} is already registered. {cure}", code="name_taken")
    _registry.others = {**_registry.others, benchmark.name: Namespace([benchmark])}


def add_custom_task(task: Task, *, replace: bool) -> None:
    """It becomes a further task of the benchmark that hosts such tasks, so that no other code need know of it."""
    tasks, taken = {listed.task.name: listed.task for listed in own_tasks()}, longbench().find(task.name)
    if taken and taken not in own_tasks():
        raise InputError(f"{task.name} is a built-in scorer. Register yours under another name.", code="name_taken")
    if taken and not replace:
        raise InputError(f"{task.name} is already registered. Pass replace=True to replace it.", code="name_taken")
    tasks[taken.task.name if taken else task.name] = task
    host = HOST_OF_OWN_TASKS.changed(tasks=(*HOST_OF_OWN_TASKS.tasks, *tasks.values()))
    family = [host if benchmark is HOST_OF_OWN_TASKS else benchmark for benchmark in LONGBENCH_FAMILY]
    _registry.longbench = Namespace(family, [Listed(added, host) for added in tasks.values()])


def _load_entry_points() -> None:
    if _registry.has_entry_points:
        return
    from importlib.metadata import entry_points

    _registry.has_entry_points = True  # first, since a plug-in may call us as it is imported
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            declared = entry.load()
            declared = declared() if callable(declared) else declared
            if not isinstance(declared, Benchmark):
                raise TypeError(f"it gives {brief(declared)}, and not an lbmetrics.Benchmark")
            add_benchmark(declared, replace=False)
        except Exception as error:  # one broken package must not stop the scoring of every other benchmark
            _registry.faults.append(f"The entry point {entry.name} = {entry.value} did not load: {error}")


def entry_point_faults() -> str:
    """Sentences to end the message about an unknown name with."""
    return "".join(f" {fault.rstrip('.')}. Mend or remove its package." for fault in _registry.faults)


def get_benchmark(name: object) -> Benchmark:
    if isinstance(name, str) and (
        benchmark := longbench().by_name.get(name) or BUILT_IN.get(name) or benchmarks().get(name)
    ):
        return benchmark
    cure = f"Use one of {', '.join(benchmarks())}, or register your own first."
    raise InputError(f"Unknown benchmark {brief(name)}. {cure}{entry_point_faults()}", code="unknown_benchmark")


def find_all(name: str) -> list[Listed]:
    """The tasks that a name could mean."""
    if listed := longbench().find(name):
        return [listed]
    return list(filter(None, (namespace.find(name) for namespace in namespaces())))


def find_certain(name: str) -> Listed | None:
    """The task that a name means even among data of other kinds, where `passkey` or `vt` may be someone else's."""
    found = find_all(name)
    is_certain = len(found) == 1 and ("/" in name or found[0].benchmark not in OTHERS)
    return found[0] if is_certain else None


def look_up(name: object, within: Benchmark | None = None) -> Listed:
    """A bare name means the task of the benchmark that it is looked up `within`, if that has one."""
    if within and isinstance(name, str) and (listed := namespace_of(within).find(name)):
        return listed
    found = find_all(name) if isinstance(name, str) else []
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(listed.full_name for listed in found)
        raise InputError(f"Several benchmarks have a task {brief(name)}. Write {choices}.", code="ambiguous_task")
    known = [callable_name(listed) for namespace in namespaces() for listed in namespace.listed]
    start = " ".join(name.casefold().split())[:100].partition(" ")[0].rstrip(".") if isinstance(name, str) else ""
    begun = [spelling for spelling in known if start in (spelling.casefold(), spelling.casefold().split(".")[0])]
    hint = f" Did you mean {', '.join(begun)}?" if begun else suggest(name, known)
    message = f"Unknown task {brief(name)}.{hint} `lbmetrics tasks` lists them all.{entry_point_faults()}"
    raise InputError(message, code="unknown_task")


def callable_name(listed: Listed) -> str:
    """The bare name of a task, unless that means another."""
    is_clear = [found.benchmark.family for found in find_all(listed.task.name)] == [listed.benchmark.family]
    return listed.task.name if is_clear else listed.full_name


def get_task(name: object) -> Task:
    return look_up(name).task


def get_metric(name: object) -> Metric:
    """A built-in metric, or the function of a task that a user has registered."""
    if isinstance(name, str) and name not in METRICS and find_all(name):
        task, benchmark = look_up(name)
        if benchmark.name not in BUILT_IN or Listed(task, benchmark) in own_tasks():
            return task.metric
    return as_metric(name if isinstance(name, str) else brief(name))


# A benchmark as one run has it: with the user's own tasks, and under the metric that was asked for.
# A run's settings record all of that, so that its report opens where nothing is registered.


def recorded(settings: Settings, tasks: Collection[str]) -> Settings:
    """The settings, with what is the user's own in a run that has these tasks."""
    benchmark = get_benchmark(settings.benchmark)
    if benchmark.name in BUILT_IN:
        hosted = benchmark.tasks[len(BUILT_IN[benchmark.name].tasks) :]
        own_tasks = sorted((task.name, task.metric.label) for task in hosted if task.name in tasks)
        return replace(settings, own_tasks=tuple(own_tasks))
    declared = Declared(
        title=benchmark.title,
        sizes=tuple(benchmark.sizes.values()),
        breakdowns=tuple(breakdown.name for breakdown in benchmark.breakdowns),
        mean=benchmark.mean.name,
    )
    own_tasks = [(task.name, task.metric.label) for task in benchmark.tasks]
    return replace(settings, own_tasks=tuple(own_tasks), declared=declared)


def benchmark_as_scored(settings: Settings, tasks: Collection[str] = ()) -> Benchmark:
    """`tasks` are those that the run has rows of."""
    if settings.declared:
        benchmark = _declared(settings, settings.declared)
    else:
        benchmark = BUILT_IN[settings.benchmark]
        if settings.own_tasks:
            benchmark = _with_custom_tasks(benchmark, settings, tasks)
    return benchmark.scored_by(_metric(settings.metric) if settings.metric else None)


def scoresheet(benchmark: Benchmark, table: Table, settings: Settings, mean: Mean | None = None) -> Scoresheet:
    return _SHEETS.get(benchmark.name, Scoresheet)(benchmark, table, settings, mean or benchmark.mean)


def _metric(name: str) -> Metric:
    try:
        return get_metric(name)
    except InputError:
        return metric_labelled(name)


def _own_task(name: str, label: str, registered: Benchmark | None) -> Task:
    """The registered task, if it is still the one that scored the run."""
    task = registered and registered.tasks_by_name.get(name)
    if task and task.metric.label == label:
        return task
    return Task(name, metric_labelled(label), group=name, title=name)


def _declared(settings: Settings, declared: Declared) -> Benchmark:
    registered = benchmarks().get(settings.benchmark)
    tasks = tuple(_own_task(name, label, registered) for name, label in settings.own_tasks)
    return Benchmark(
        settings.benchmark,
        tasks,
        title=declared.title,
        sizes={task.name: size for task, size in zip(tasks, declared.sizes, strict=True)},
        breakdowns=declared.breakdowns,
        mean=declared.mean,
    )


def _with_custom_tasks(host: Benchmark, settings: Settings, tasks: Collection[str]) -> Benchmark:
    """It keeps the host's way of averaging, but not its title."""
    hosted = [_own_task(name, label, get_benchmark(host.name)) for name, label in settings.own_tasks]
    has_official_tasks = any(name in host.tasks_by_name for name in tasks)
    return host.changed(
        tasks=(*host.tasks, *hosted),
        title="Custom and official tasks" if has_official_tasks else "Custom tasks",
        sizes={**(host.sizes if has_official_tasks else {}), **dict.fromkeys(task.name for task in hosted)},
    )
