"""Which figures a table of runs has as its columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.length_curves import length_averages
from lbmetrics.runs.run import Run
from lbmetrics.runs.selecting import part_of
from lbmetrics.runs.storage.published import PublishedSummary, RunOrSummary
from lbmetrics.statistics.averages import OVERALL, Average
from lbmetrics.suites import catalogue
from lbmetrics.suites.averaging import Mean
from lbmetrics.suites.benchmark import OTHER_MEAN, Benchmark
from lbmetrics.suites.scoresheet import size_of_length

Key = tuple[str, str]
"""A figure's breakdown and name."""
AVERAGE: Key = (OVERALL, OVERALL)


@dataclass(frozen=True)
class Plan:
    benchmark: Benchmark
    mean: Mean
    tasks: tuple[str, ...]
    """The tasks that the average is over, where it is an average of tasks. Otherwise it is over all questions."""
    breakdowns: tuple[str, ...]
    has_chosen_tasks: bool = False
    averages_over_lengths: bool = False
    """Whether each length of a task is averaged as a part by itself, with a known number of questions."""

    @property
    def average_title(self) -> str:
        return "Average" if self.tasks else "Overall"

    @property
    def shows_other_means(self) -> bool:
        """Where the means are over lengths, papers give them all beside the lengths."""
        return self.averages_over_lengths and self.breakdowns == self.benchmark.breakdowns_for("length")

    @property
    def closing_keys(self) -> list[Key]:
        """The figures that follow the columns."""
        others = [name for name in self.benchmark.means if name != self.mean.name and self.shows_other_means]
        return [AVERAGE, *((OTHER_MEAN, name) for name in others)]

    def narrowed(self, run: Run) -> Run | None:
        """The run over the table's tasks and by its mean, unless it has none of those tasks."""
        if self.tasks and not set(self.tasks).issuperset(run.table.task.values):
            if not len(rows := np.flatnonzero(run.table.task.among(*self.tasks))):
                return None
            run = replace(part_of(run, rows), result_checks=())  # those were of the whole run
        return replace(run, settings=replace(run.settings, scope=self.tasks), mean=self.mean)

    def as_shown(self, run: Run) -> Run | None:
        """The same for pages and comparisons, which go on saying what a run lacks unless tasks were chosen."""
        if self.has_chosen_tasks:
            return self.narrowed(run)
        return run if self.mean == run.sheet.mean else replace(run, mean=self.mean)

    def averages(self, run: RunOrSummary) -> dict[Key, Average]:
        """Every figure that could be a column, and the average."""
        if isinstance(run, PublishedSummary):
            return {(average.breakdown, average.name): average for average in run.averages}
        if (narrowed := self.narrowed(run)) is None:
            return {}
        sheet = narrowed.sheet
        found = [*run.benchmark.averages(sheet), *run.benchmark.repeat_averages(sheet)]
        if "length" in self.breakdowns and not any(average.breakdown == "length" for average in found):
            found += length_averages(sheet)
        if self.shows_other_means:
            found += run.benchmark.other_means(sheet)
        return {(average.breakdown, average.name): average for average in found}


def mean_named(benchmark: Benchmark, name: str | None) -> Mean:
    if name is None or name in benchmark.means:
        return benchmark.means.get(name or "", benchmark.mean)
    if len(benchmark.means) > 1:
        raise InputError(f"{benchmark.title} has no mean {brief(name)}. Use {' or '.join(benchmark.means)}.")
    raise InputError(f"{benchmark.title} has one average, {benchmark.mean.description}. Leave --mean out.")


def plan_for(
    benchmark: Benchmark, runs: Sequence[Run], by: str | None, names: Sequence[str], mean_name: str | None
) -> tuple[Plan, Sequence[str]]:
    """The plan, and those of the columns' names that it has not used up as a choice of tasks."""
    mean = mean_named(benchmark, mean_name)
    lengths = {part.length for run in runs for part in run.sheet.parts if part.length}
    if by is None and not names and len(lengths) > 1:
        by = "length"
    asked = [name.strip().lower() for name in (by or "default").split(",")]
    breakdowns = tuple(breakdown for name in asked for breakdown in benchmark.breakdowns_for(name))
    if not mean.weights:
        return Plan(benchmark, mean, (), breakdowns), names
    tasks_of = {name: _tasks_named(benchmark, name) for name in names}
    chosen = [task for name in names for task in tasks_of[name]]
    present = [task.name for task in benchmark.tasks if any(task.name in run.table.task for run in runs)]
    plan = Plan(
        benchmark,
        mean,
        tuple(dict.fromkeys(chosen or present)),
        breakdowns,
        has_chosen_tasks=bool(chosen),
        averages_over_lengths=bool(lengths),
    )
    return plan, [name for name in names if not tasks_of[name]]


def column_names(columns: str | Sequence[str] | None) -> list[str]:
    return [name.strip() for name in (columns.split(",") if isinstance(columns, str) else columns or ())]


def _tasks_named(benchmark: Benchmark, name: str) -> list[str]:
    listed = catalogue.namespace_of(benchmark).find(name)
    if listed and listed.task.name in benchmark.tasks_by_name:
        return [listed.task.name]
    return [task for task in benchmark.reporting.task_sets.get(name.lower(), ()) if task in benchmark.sizes]


def columns_of(
    plan: Plan, figures: Sequence[Mapping[Key, Average]], names: Sequence[str], also: Sequence[str]
) -> list[Key]:
    """`names` may be of any breakdown, but the plan's come first. `also` are tasks to show even if no run has them."""
    keys = list(dict.fromkeys(key for averages in figures for key in averages))
    keys = list(dict.fromkeys([*keys, *((plan.benchmark.breakdowns_for("task")[0], task) for task in also)]))
    known = dict.fromkeys(breakdown for breakdown, _ in keys if breakdown not in (OVERALL, OTHER_MEAN))
    for breakdown in (breakdown for breakdown in plan.breakdowns if breakdown not in known):
        hint = f"{suggest(breakdown, known)} They have {', '.join(known) or 'none'}."
        raise InputError(f"These runs have no breakdown {brief(breakdown)}.{hint}")
    asked = [key for breakdown in plan.breakdowns for key in keys if key[0] == breakdown]
    if not names and plan.shows_other_means:  # each run has only its own lengths
        return sorted(asked, key=lambda key: size_of_length(key[1]))
    if not names:
        return sorted(asked, key=lambda key: plan.tasks.index(key[1]) if key[1] in plan.tasks else 0)
    by_spelling = {
        spelling.lower(): key
        for key in reversed([*asked, *keys])
        for spelling in (key[1], plan.benchmark.column_titles(*key).title)
        if key != AVERAGE
    }
    for name in (name for name in names if name.lower() not in by_spelling):
        hint = suggest(name, [*by_spelling, *plan.benchmark.reporting.task_sets])
        raise InputError(f"These runs have no column {brief(name)}.{hint}")
    return list(dict.fromkeys(by_spelling[name.lower()] for name in names))
