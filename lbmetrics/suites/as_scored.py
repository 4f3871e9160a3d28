"""A benchmark as one run has it: with the user's own tasks, and under the metric that was asked for.

A run's settings record all of that, so that its report opens where nothing is registered.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from lbmetrics.errors import InputError
from lbmetrics.metrics.base import Metric
from lbmetrics.metrics.named import metric_labelled
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.settings import Declared, Settings
from lbmetrics.suites.task import Task


def recorded(settings: Settings, tasks: Collection[str]) -> Settings:
    """The settings, with what is the user's own in a run that has these tasks."""
    benchmark = catalogue.get_benchmark(settings.benchmark)
    if benchmark.name in catalogue.BUILT_IN:
        hosted = benchmark.tasks[len(catalogue.BUILT_IN[benchmark.name].tasks) :]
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
        benchmark = catalogue.BUILT_IN[settings.benchmark]
        if settings.own_tasks:
            benchmark = _hosting(benchmark, settings, tasks)
    return benchmark.scored_by(_metric(settings.metric) if settings.metric else None)


def _metric(name: str) -> Metric:
    try:
        return catalogue.get_metric(name)
    except InputError:
        return metric_labelled(name)


def _own_task(name: str, label: str, registered: Benchmark | None) -> Task:
    """The registered task, if it is still the one that scored the run."""
    task = registered and registered.tasks_by_name.get(name)
    if task and task.metric.label == label:
        return task
    return Task(name, metric_labelled(label), group=name, title=name)


def _declared(settings: Settings, declared: Declared) -> Benchmark:
    registered = catalogue.benchmarks().get(settings.benchmark)
    tasks = tuple(_own_task(name, label, registered) for name, label in settings.own_tasks)
    return Benchmark(
        settings.benchmark,
        tasks,
        title=declared.title,
        sizes={task.name: size for task, size in zip(tasks, declared.sizes, strict=True)},
        breakdowns=declared.breakdowns,
        mean=declared.mean,
    )


def _hosting(host: Benchmark, settings: Settings, tasks: Collection[str]) -> Benchmark:
    """It keeps the host's way of averaging, but not its title."""
    own = [_own_task(name, label, catalogue.get_benchmark(host.name)) for name, label in settings.own_tasks]
    has_official_tasks = any(name in host.tasks_by_name for name in tasks)
    hosting = host.with_tasks([*host.tasks, *own])
    hosting.title = "Custom and official tasks" if has_official_tasks else "Custom tasks"
    hosting.sizes = {**(host.sizes if has_official_tasks else {}), **dict.fromkeys(task.name for task in own)}
    return hosting
