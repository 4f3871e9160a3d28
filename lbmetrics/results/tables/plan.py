"""What a table or a comparison averages over, and which figures it has as its columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.overview import length_averages
from lbmetrics.results.tables.names import Renaming
from lbmetrics.rows.averages import OVERALL, Average
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import OTHER_MEAN
from lbmetrics.suites.scoresheet import size_of_length

Key = tuple[str, str]
"""A figure's breakdown and name."""
AVERAGE: Key = (OVERALL, OVERALL)


@dataclass(frozen=True)
class Choices:
    """The keywords of `table` that shape it. That function describes them."""

    by: str | None = None
    columns: str | Sequence[str] | None = None
    mean: str | None = None
    baseline: str | None = None
    label: str | None = None
    renaming: Renaming = field(default_factory=Renaming)
    top: int | None = None
    bare: bool = False
    seed: int = 0


class Plan:
    def __init__(self, runs: Collection[RunOrSummary], choices: Choices) -> None:
        self.benchmark = benchmark = next(iter(runs)).benchmark
        if choices.mean not in (None, *benchmark.means):
            if len(benchmark.means) == 1:
                raise InputError(f"{benchmark.title} has one average, {benchmark.mean.description}. Leave --mean out.")
            means = " or ".join(benchmark.means)
            raise InputError(f"{benchmark.title} has no mean {brief(choices.mean)}. Use {means}.")
        self.mean = benchmark.means[choices.mean] if choices.mean else benchmark.mean
        given = choices.columns.split(",") if isinstance(choices.columns, str) else choices.columns or ()
        tasks_by_name = {name: self._tasks_named(name) for name in map(str.strip, given)}
        self.chosen_tasks = [task for tasks in tasks_by_name.values() for task in tasks]
        self.column_names = [name for name, tasks in tasks_by_name.items() if not tasks]
        """Those that name no tasks, and so choose among the figures without changing the average."""
        scored = [run for run in runs if isinstance(run, Run)]
        present = [task.name for task in benchmark.tasks if any(task.name in run.table.task for run in scored)]
        self.tasks = tuple(dict.fromkeys(self.chosen_tasks or present)) if self.mean.weights else ()
        """The tasks that the average is over, where it is an average of tasks. Otherwise it is over all questions."""
        self.average_title = "Average" if self.tasks else "Overall"
        lengths = {length for run in scored for length in run.sheet.part_lengths}
        self.averages_over_lengths = bool(lengths and self.mean.weights)
        """Whether each length of a task is averaged as a part by itself, with a known number of questions."""
        by = choices.by or ("length" if len(lengths) > 1 and not given else "default")
        self.breakdowns = tuple(
            breakdown for name in by.lower().split(",") for breakdown in benchmark.breakdowns_for(name.strip())
        )
        self.shows_other_means = self.averages_over_lengths and self.breakdowns == benchmark.breakdowns_for("length")
        """Papers show all of a benchmark's means over lengths beside the columns of those lengths."""
        self.other_means = [name for name in benchmark.means if name != self.mean.name and self.shows_other_means]

    def _tasks_named(self, name: str) -> list[str]:
        benchmark = self.benchmark
        if not self.mean.weights:
            return []
        listed = catalogue.namespace_of(benchmark).find(name)
        if listed and listed.task.name in benchmark.tasks_by_name:
            return [listed.task.name]
        return [task for task in benchmark.reporting.task_sets.get(name.lower(), ()) if task in benchmark.sizes]

    def narrowed(self, run: Run) -> Run | None:
        """The run over the table's tasks and by its mean, unless it has none of those tasks."""
        if self.tasks and not set(self.tasks).issuperset(run.table.task.values):
            if not len(rows := np.flatnonzero(run.table.task.among(*self.tasks))):
                return None
            run = replace(run.take(rows), result_checks=())  # those were of the whole run
        return replace(run, settings=replace(run.settings, scope=self.tasks), mean=self.mean)

    def as_shown(self, run: Run) -> Run | None:
        """The run for a page or a comparison. It keeps its warnings about missing tasks, unless tasks were chosen."""
        if self.chosen_tasks:
            return self.narrowed(run)
        return run if self.mean == run.sheet.mean else replace(run, mean=self.mean)

    def effective_length(self, run: RunOrSummary) -> str | None:
        narrowed = self.narrowed(run) if isinstance(run, Run) else None
        return narrowed.sheet.effective_length if narrowed else None

    def averages(self, run: RunOrSummary) -> dict[Key, Average]:
        """Every figure that could be a column, and the average."""
        if isinstance(run, PublishedSummary):
            return {(average.breakdown, average.name): average for average in run.averages}
        if (narrowed := self.narrowed(run)) is None:
            return {}
        sheet = narrowed.sheet
        found = [*sheet.averages(), *sheet.repeat_averages()]
        if "length" in self.breakdowns and not any(average.breakdown == "length" for average in found):
            found += length_averages(sheet)
        if self.shows_other_means:
            found += sheet.other_means()
        return {(average.breakdown, average.name): average for average in found}

    def columns(self, figures: Iterable[Key]) -> list[Key]:
        """Those of the figures that were asked for. A name may be of any breakdown, but the plan's come first."""
        keys = list(dict.fromkeys(figures))
        known = dict.fromkeys(breakdown for breakdown, _ in keys if breakdown not in (OVERALL, OTHER_MEAN))
        for breakdown in (breakdown for breakdown in self.breakdowns if breakdown not in known):
            hint = f"{suggest(breakdown, known)} They have {', '.join(known) or 'none'}."
            raise InputError(f"These runs have no breakdown {brief(breakdown)}.{hint}")
        asked = [key for breakdown in self.breakdowns for key in keys if key[0] == breakdown]
        if not self.column_names and self.shows_other_means:  # each run has only its own lengths
            return sorted(asked, key=lambda key: size_of_length(key[1]))
        if not self.column_names:
            return sorted(asked, key=lambda key: self.tasks.index(key[1]) if key[1] in self.tasks else 0)
        by_spelling = {
            spelling.lower(): key
            for key in reversed([*asked, *keys])
            for spelling in (key[1], self.benchmark.column_titles(*key).title)
            if key != AVERAGE
        }
        for name in (name for name in self.column_names if name.lower() not in by_spelling):
            hint = suggest(name, [*by_spelling, *self.benchmark.reporting.task_sets])
            raise InputError(f"These runs have no column {brief(name)}.{hint}")
        return list(dict.fromkeys(by_spelling[name.lower()] for name in self.column_names))
