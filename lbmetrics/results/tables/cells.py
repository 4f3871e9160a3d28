"""A table's columns and cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.overview import length_averages
from lbmetrics.results.pairing import other_gold, scored_differently
from lbmetrics.rows.averages import OVERALL, Average
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary, mode_of, without_summaries
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import OTHER_MEAN, Benchmark
from lbmetrics.suites.conventions import Mean
from lbmetrics.suites.scoresheet import size_of_length

# Which figures a table of runs has as its columns.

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
        """Papers show all of a benchmark's means over lengths beside the columns of those lengths."""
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
            run = replace(run.take(rows), result_checks=())  # those were of the whole run
        return replace(run, settings=replace(run.settings, scope=self.tasks), mean=self.mean)

    def as_shown(self, run: Run) -> Run | None:
        """The run for a page or a comparison. It keeps its warnings about missing tasks, unless tasks were chosen."""
        if self.has_chosen_tasks:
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


def _mean_named(benchmark: Benchmark, name: str | None) -> Mean:
    if name is None or name in benchmark.means:
        return benchmark.means.get(name or "", benchmark.mean)
    if len(benchmark.means) > 1:
        raise InputError(f"{benchmark.title} has no mean {brief(name)}. Use {' or '.join(benchmark.means)}.")
    raise InputError(f"{benchmark.title} has one average, {benchmark.mean.description}. Leave --mean out.")


def plan_for(
    benchmark: Benchmark, runs: Sequence[Run], by: str | None, names: Sequence[str], mean_name: str | None
) -> tuple[Plan, Sequence[str]]:
    """The plan, and the column names that do not name tasks."""
    mean = _mean_named(benchmark, mean_name)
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


# A table's rows: each run's cells, and which of them may be ranked.


@dataclass(frozen=True)
class BaselineDifference:
    """A cell's score minus its baseline's."""

    value: float
    p_value: float | None = None
    """Paired, with Holm's correction. A summary has no rows to test."""
    is_significant: bool = False


@dataclass(frozen=True)
class ScoreCell:
    """One run's figure in one column."""

    score: float
    points: float
    """As the benchmark's own scorer rounds it."""
    is_partial: bool = False
    is_short: bool = False
    """Whether it is partial, and also rests on fewer questions than another run's."""
    lacks_tasks: bool = False
    is_unlike: bool = False
    """Whether it was scored by other rules, or against other gold, than the rest of the table."""
    difference: BaselineDifference | None = None

    @property
    def is_ranked(self) -> bool:
        return not (self.is_short or self.lacks_tasks or self.is_unlike)


@dataclass(frozen=True, eq=False, kw_only=True)
class TableRow:
    name: str
    name_as_found: str
    """Before any renaming."""
    run: RunOrSummary
    averages: Mapping[Key, Average]
    cells: Mapping[Key, ScoreCell]
    labels: Mapping[str, str]
    is_shown_by_name: bool
    """False when the label columns replace the name."""
    baseline: TableRow | None = None

    @property
    def has_rows(self) -> bool:
        """False for a published summary."""
        return isinstance(self.run, Run)

    @property
    def differences(self) -> dict[Key, BaselineDifference]:
        return {key: cell.difference for key, cell in self.cells.items() if cell.difference}

    @property
    def mode(self) -> str:
        return mode_of(self.run.first_file)

    def score(self, key: Key) -> float | None:
        """`None` also for an average that lacks some of the table's tasks."""
        cell = self.cells.get(key)
        return None if cell is None or cell.lacks_tasks else cell.score

    @property
    def is_ranked(self) -> bool:
        return AVERAGE in self.cells and self.cells[AVERAGE].is_ranked


def best_first(rows: Sequence[TableRow]) -> list[TableRow]:
    """By their averages. The runs that are not ranked come last."""
    return sorted(rows, key=lambda row: (not row.is_ranked, -(row.score(AVERAGE) or 0)))


def score_cells(
    runs: Mapping[str, RunOrSummary], averages: Mapping[str, Mapping[Key, Average]], plan: Plan, keys: Sequence[Key]
) -> tuple[dict[str, dict[Key, ScoreCell]], list[Notice]]:
    """Each run's cells, and a warning for each run that was scored unlike the rest."""
    unlike_tasks, notices = _unlike_tasks(runs, plan)
    has_whole_summary = any(isinstance(run, PublishedSummary) and not run.is_partial for run in runs.values())
    cells: dict[str, dict[Key, ScoreCell]] = {name: {} for name in runs}
    for key in keys:
        column = {name: of_run[key] for name, of_run in averages.items() if key in of_run}
        most_questions = max((average.questions for average in column.values()), default=0)
        parts = {stratum.name for average in column.values() for stratum in average.strata}
        parts_needed = max(len(plan.tasks) if key == AVERAGE else 0, len(parts))
        # Only a task has a known size, so a length or a difficulty is partial whenever its run is.
        has_known_size = plan.tasks and (key[0] != "length" or plan.averages_over_lengths)
        for name, average in column.items():
            if average.score is None or average.percent is None:
                continue
            run, is_unlike = runs[name], _includes_any(key, unlike_tasks[name], plan)
            if isinstance(run, PublishedSummary):
                is_partial = is_short = average.partial
                lacks_tasks = False
                is_unlike |= bool(run.disclaimer)
            else:
                is_partial = average.partial if has_known_size else averages[name][AVERAGE].partial
                is_partial |= key == AVERAGE and run.skipped_rows > 0
                is_short = is_partial and (average.questions < most_questions or has_whole_summary)
                lacks_tasks = len(average.strata) < parts_needed
            cells[name][key] = ScoreCell(average.score, average.percent, is_partial, is_short, lacks_tasks, is_unlike)
    return cells, notices


def _unlike_tasks(runs: Mapping[str, RunOrSummary], plan: Plan) -> tuple[dict[str, set[str]], list[Notice]]:
    """For each run, the tasks that were scored by other rules, or against other gold, than in the rest of the table."""
    reference, with_other_gold = _reference_run(list(runs.values())), other_gold(without_summaries(runs))
    unlike, notices = {}, []
    if names := [name for name, tasks in with_other_gold.items() if tasks]:
        text = f"The gold differs between the runs, in {some(sorted(set().union(*with_other_gold.values())))}."
        notices.append(
            Notice("other_gold", f"{text} So the figures of {some(names)} that hold those tasks are not ranked.")
        )
    for name, run in runs.items():
        tasks = run.table.task.values if isinstance(run, Run) else plan.benchmark.task_names
        with_other_rules = scored_differently(reference, run, tasks)
        if isinstance(run, PublishedSummary) and run.disclaimer:
            notices.append(Notice("signatures", f"The summary {name} is not ranked. {run.disclaimer.sentence}"))
        elif with_other_rules:
            text = f"{name} was scored by other rules than the rest, in {some(sorted(with_other_rules))}."
            notices.append(Notice("signatures", f"{text} Its figures that hold those tasks are not ranked."))
        unlike[name] = with_other_rules | with_other_gold.get(name, set())
    return unlike, notices


def _reference_run(runs: Sequence[RunOrSummary]) -> RunOrSummary:
    """The run whose rules count as the table's: a comparable summary, or else one with the commonest settings."""
    summaries = [run for run in runs if isinstance(run, PublishedSummary) and not run.disclaimer]
    candidates: Sequence[RunOrSummary] = summaries or [run for run in runs if isinstance(run, Run)] or runs
    uses = Counter(run.settings for run in candidates)
    return max(candidates, key=lambda run: uses[run.settings])


def _includes_any(key: Key, tasks: set[str], plan: Plan) -> bool:
    """Whether some of these tasks count in a column's figure."""
    of_column = [task.name for task in plan.benchmark.tasks if key[1] in (task.name, task.group)]
    return not tasks.isdisjoint(of_column or plan.tasks or tasks)
