"""Which figures a table of runs has as its columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.runs.lengths import length_averages
from lbmetrics.runs.published import Published
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.averages import OVERALL, Average
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import find_task

Key = tuple[str, str]
"""A figure's breakdown and name."""
AVERAGE: Key = (OVERALL, OVERALL)


@dataclass(frozen=True)
class Plan:
    benchmark: Benchmark
    mean: str
    tasks: tuple[str, ...]
    """The tasks that the average is over, where it is an average of tasks. Otherwise it is over all questions."""
    breakdowns: tuple[str, ...]

    def averages(self, run: ScoredRun) -> dict[Key, Average]:
        """Every figure that could be a column, and the average."""
        table, settings, benchmark = run.table, replace(run.settings, scope=self.tasks), self.benchmark
        if self.tasks:
            if not len(rows := np.flatnonzero(table.task.among(*self.tasks))):
                return {}
            table = table.take(rows)
        found = [*benchmark.averages(table, settings), *benchmark.repeat_averages(table, settings)]
        if "length" in self.breakdowns and not any(average.breakdown == "length" for average in found):
            found += length_averages(ScoredRun(settings, table))
        return {
            **{(own.breakdown, own.name): own for own in found},
            AVERAGE: benchmark.mean(table, settings, self.mean),
        }


def plan_for(
    benchmark: Benchmark, runs: Sequence[ScoredRun], by: str | None, names: Sequence[str], mean: str | None
) -> tuple[Plan, Sequence[str]]:
    """The plan, and those of the columns' names that it has not used up as a choice of tasks."""
    if mean is not None and mean not in benchmark.means and len(benchmark.means) > 1:
        raise InputError(f"There is no mean {brief(mean)}. Use {' or '.join(benchmark.means)}.")
    if mean is not None and mean not in benchmark.means:
        raise InputError(
            f"{benchmark.title} has one average, {next(iter(benchmark.means.values()))}. Leave --mean out."
        )
    asked = [name.strip().lower() for name in (by or "default").split(",")]
    breakdowns = tuple(own for name in asked for own in benchmark.breakdown_aliases.get(name, (name,)))
    tasks: list[str] = []
    if benchmark.task_sets:
        for name in names:
            task, own = find_task(name), benchmark.task_sets.get(name.lower(), ())
            tasks += (
                [task.name] if task in benchmark.tasks and task else [t for t in own if t in benchmark.task_names()]
            )
        names = [
            name for name in names if name.lower() not in benchmark.task_sets and find_task(name) not in benchmark.tasks
        ]
        tasks = tasks or [task.name for task in benchmark.tasks if any(task.name in run.table.task for run in runs)]
    return Plan(benchmark, mean or next(iter(benchmark.means)), tuple(dict.fromkeys(tasks)), breakdowns), names


def columns_of(
    plan: Plan, figures: Sequence[Mapping[Key, object] | Published], names: Sequence[str], also: Sequence[str]
) -> list[Key]:
    """`names` may be of any breakdown, but the plan's come first. `also` are tasks to show even if no run has them."""
    keys = list(dict.fromkeys(key for own in figures for key in (own.scores if isinstance(own, Published) else own)))
    keys = list(dict.fromkeys([*keys, *((plan.benchmark.breakdown_aliases["default"][0], task) for task in also)]))
    known = dict.fromkeys(breakdown for breakdown, _ in keys if breakdown != OVERALL)
    for breakdown in (breakdown for breakdown in plan.breakdowns if breakdown not in known):
        hint = f"{suggest(breakdown, known)} They have {', '.join(known) or 'none'}."
        raise InputError(f"These runs have no breakdown {brief(breakdown)}.{hint}")
    asked = [key for breakdown in plan.breakdowns for key in keys if key[0] == breakdown]
    if not names:
        return sorted(asked, key=lambda key: plan.tasks.index(key[1]) if key[1] in plan.tasks else 0)
    by_spelling = {
        spelling.lower(): key
        for key in reversed([*asked, *keys])
        for spelling in (key[1], plan.benchmark.column_titles(*key).title)
        if key != AVERAGE
    }
    for name in (name for name in names if name.lower() not in by_spelling):
        raise InputError(
            f"These runs have no column {brief(name)}.{suggest(name, [*by_spelling, *plan.benchmark.task_sets])}"
        )
    return list(dict.fromkeys(by_spelling[name.lower()] for name in names))
