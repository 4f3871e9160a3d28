"""What a table holds: its columns, a cell for each run and column, and the differences from the baselines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.overview import length_averages, rank_of
from lbmetrics.results.pairing import Pair, corrected, other_gold, pairs_between, scored_differently, shared_part
from lbmetrics.results.tables.names import (
    Baselines,
    Renaming,
    TableRow,
    fields_of,
    find_baselines,
    group_fields,
    models_of,
    rows_of,
)
from lbmetrics.rows.averages import OVERALL, WITHOUT_T4, Average
from lbmetrics.runs.run import Run, official_embedder
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary, without_summaries
from lbmetrics.suites import catalogue, pro_sheet
from lbmetrics.suites.benchmark import OTHER_MEAN
from lbmetrics.suites.scoresheet import size_of_length

# What a table or a comparison averages over, and which figures it has as its columns.

Key = tuple[str, str]
"""A figure's breakdown and name."""
AVERAGE: Key = (OVERALL, OVERALL)
MEAN_WITHOUT_T4: Key = (WITHOUT_T4, WITHOUT_T4)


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


class TablePlan:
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
        self.paper_order = benchmark.reporting.paper_order if by.strip().lower() == "paper" else ()
        """The order of the columns, if they are to be those of the benchmark's paper."""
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
            return _by_key([*run.averages, run.without_t4])
        if (narrowed := self.narrowed(run)) is None:
            return {}
        sheet = narrowed.sheet
        found = [*sheet.averages(), *sheet.repeat_averages()]
        if "length" in self.breakdowns and not any(average.breakdown == "length" for average in found):
            found += length_averages(sheet)
        if self.shows_other_means:
            found += sheet.other_means()
        return _by_key([*found, pro_sheet.without_t4(sheet)])

    def columns(self, figures: Iterable[Key]) -> list[Key]:
        """Those of the figures that were asked for. A name may be of any breakdown, but the plan's come first."""
        keys = [key for key in dict.fromkeys(figures) if key != MEAN_WITHOUT_T4]
        known = dict.fromkeys(breakdown for breakdown, _ in keys if breakdown not in (OVERALL, OTHER_MEAN))
        for breakdown in (breakdown for breakdown in self.breakdowns if breakdown not in known):
            hint = f"{suggest(breakdown, known)} They have {', '.join(known) or 'none'}."
            raise InputError(f"These runs have no breakdown {brief(breakdown)}.{hint}")
        asked = [key for breakdown in self.breakdowns for key in keys if key[0] == breakdown]
        if not self.column_names and self.shows_other_means:  # each run has only its own lengths
            return sorted(asked, key=lambda key: size_of_length(key[1]))
        if not self.column_names:
            order = self.paper_order or self.tasks
            return sorted(asked, key=lambda key: order.index(key[1]) if key[1] in order else len(order))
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


def _by_key(averages: Iterable[Average | None]) -> dict[Key, Average]:
    return {(average.breakdown, average.name): average for average in averages if average}


# The cells.


class ScoreCell(NamedTuple):
    """One run's figure in one column."""

    average: Average | None = None
    """`None` where the run has no rows."""
    is_partial: bool = False
    lacks_tasks: bool = False
    is_unlike: bool = False
    """Whether it was scored by other rules, or against other gold, than the rest of the table."""
    is_ranked: bool = False

    @property
    def score(self) -> float | None:
        """`None` also for an average that lacks some of the table's tasks."""
        return self.average.score if self.average and not self.lacks_tasks else None

    @property
    def points(self) -> float | None:
        """As the benchmark's own scorer rounds it."""
        return self.average.percent if self.average else None


class BaselineDifference(NamedTuple):
    """A cell's score minus its baseline's. A summary has no rows, and so gives no test."""

    value: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    """Paired, with Holm's correction."""
    is_significant: bool = False


class TableContents:
    """It is worked out once from the runs and the caller's choices, and every format is made from it."""

    def __init__(self, runs: Mapping[str, RunOrSummary], choices: Choices) -> None:
        self.choices, self.plan = choices, TablePlan(runs.values(), choices)
        plan, self.benchmark = self.plan, self.plan.benchmark
        self.all_rows = rows = rows_of(runs, choices.renaming, choices.label)
        self.fields = fields_of(rows)
        averages = {row: plan.averages(row.run) for row in rows}
        # A task that was asked for is shown even if no run has it.
        asked_for = [(self.benchmark.breakdowns_for("task")[0], task) for task in plan.tasks if choices.columns]
        self.columns = plan.columns(chain(*averages.values(), asked_for))
        competing = (run for run in runs.values() if isinstance(run, Run) or not run.disclaimer)
        embedders = {official_embedder(run.settings.embedder) for run in competing}
        has_unlike_t4 = len(embedders) > 1 and any(MEAN_WITHOUT_T4 in of_run for of_run in averages.values())
        self.ranking_key = MEAN_WITHOUT_T4 if has_unlike_t4 else AVERAGE
        """The figure that orders the runs."""
        other_means = [(OTHER_MEAN, name) for name in plan.other_means]
        self.closing_keys = [*dict.fromkeys([self.ranking_key, AVERAGE]), *other_means]
        """The figures that sum up the columns."""
        self.keys = [*self.columns, *self.closing_keys]
        unlike_tasks, self.notices = _unlike_tasks(rows, plan)
        self.cells = dict(_cells(averages, unlike_tasks, [*self.keys, MEAN_WITHOUT_T4], plan))
        self.has_summaries = any(isinstance(row.run, PublishedSummary) for row in rows)
        self.yours = [row for row in self.best_first(rows) if self.has_summaries and isinstance(row.run, Run)]
        """The runs with predictions, where they stand beside published summaries."""
        if choices.label and (misfits := [row.name for row in rows if not row.labels]):
            text = (
                f"The label {choices.label} does not fit {some(misfits, 12)}. Such a run has no fields, and is in no "
                "group with those that have. To give it some, pass --rename OLD=NEW with a name that fits."
            )
            summary = f"The label {choices.label} does not fit {some(misfits, 2)}. Change such names with --rename."
            self.notices.append(Notice("label_misfit", text, summary=summary))
        found = Baselines() if choices.baseline is None else find_baselines(rows, choices.baseline, choices.renaming)
        self.baselines, self.baseline = found.by_row, found.title
        self.notices += found.notices
        has_modes = any(row.mode for row in rows)
        self.is_by_mode = bool(plan.paper_order) and has_modes and not (found.title or self.fields)
        """Whether a model's runs with and without thinking share a line."""
        self.rows = self._top(choices.top) if choices.top or self.yours else rows
        """Those that are shown."""
        self.scored_runs = without_summaries({row.name: row.run for row in self.rows})

    def title_of(self, key: Key) -> str:
        return self.plan.average_title if key == AVERAGE else self.benchmark.column_titles(*key).title

    def best_first(self, rows: Iterable[TableRow]) -> list[TableRow]:
        """The runs that are not ranked come last."""
        cells = {row: self.cells[row, self.ranking_key] for row in rows}
        return sorted(cells, key=lambda row: (not cells[row].is_ranked, -(cells[row].score or 0)))

    @cached_property
    def ranks(self) -> dict[TableRow, int]:
        """Each ranked run's place, the best first. Runs that `top` hides count too, and equal scores share a place."""
        cells = {row: self.cells[row, self.ranking_key] for row in self.best_first(self.all_rows)}
        scores = {row: cell.score or 0 for row, cell in cells.items() if cell.is_ranked}
        return {row: rank_of(score, scores.values()) for row, score in scores.items()}

    def _top(self, count: int | None) -> list[TableRow]:
        """The runs of the best lines, the best first. Their baselines stay too, as do predictions beside summaries."""
        rows = self.best_first(self.all_rows)
        line_of = models_of(rows) if self.is_by_mode else {row: row.name for row in rows}
        best_lines = list(dict.fromkeys(line_of.values()))[:count]
        kept = {row for row in rows if line_of[row] in best_lines or row in self.yours}
        return [row for row in rows if row in kept or row in map(self.baselines.get, kept)]

    @cached_property
    def differences(self) -> dict[tuple[TableRow, Key], BaselineDifference]:
        """Holm's correction counts the runs that `top` hides too."""
        return self.differences_from(self.baselines, self.keys)

    def differences_from(
        self, baselines: Mapping[TableRow, TableRow], keys: Sequence[Key], seed: int | None = None
    ) -> dict[tuple[TableRow, Key], BaselineDifference]:
        """All averages are corrected as one family, and all other figures as another. Intervals need a seed."""
        found, pairs = {}, dict[tuple[TableRow, Key], Pair]()
        for row, baseline in baselines.items():
            comparable = []
            for key in keys:
                ours, theirs = self.cells[row, key], self.cells[baseline, key]
                if ours.score is not None and theirs.score is not None and ours.is_unlike == theirs.is_unlike:
                    comparable.append(key)
                    if ours.is_ranked and theirs.is_ranked:  # this stands only if they cannot be paired
                        found[row, key] = BaselineDifference(ours.score - theirs.score)
            averages = {
                name: [average for key, average in self.plan.averages(run).items() if key in comparable]
                for name, run in shared_runs(row, baseline).items()
            }
            for pair in pairs_between(averages, [(row.name, baseline.name)], seed):
                pairs[row, (pair.breakdown, pair.name)] = pair
        for of_averages in (True, False):
            family = {at: pair for at, pair in pairs.items() if (at[1] in (AVERAGE, MEAN_WITHOUT_T4)) == of_averages}
            for place, pair in zip(family, corrected(list(family.values())), strict=True):
                found[place] = BaselineDifference(pair.difference, pair.low, pair.high, pair.p_value, pair.significant)
        return found

    @cached_property
    def short_names(self) -> dict[TableRow, str]:
        """Without the part that all names share. Whatever a renaming put into a name stays."""
        as_found, names = shown_names([row.name_as_found for row in self.rows]), {}
        for row in self.rows:
            short_name = as_found[row.name_as_found]
            renamed = self.choices.renaming.of_words(short_name)
            names[row] = renamed if row.name == row.name_as_found.replace(short_name, renamed) else row.name
        return names if len(set(names.values())) == len(names) else {row: row.name for row in names}

    @cached_property
    def shared_labels(self) -> dict[str, str]:
        """The model or folder, where all labelled runs have the same one. It then needs no column."""
        labels = [row.labels for row in self.all_rows if row.labels]
        models = group_fields(self.fields)[:-1] if len(labels) > 1 else []
        shared = (name for name in models if len({of_run.get(name) for of_run in labels}) == 1)
        return {name: labels[0][name] for name in shared}


def shared_runs(row: TableRow, baseline: TableRow) -> Mapping[str, Run]:
    """Both runs on the questions that they share, unless there are none."""
    runs = without_summaries({row.name: row.run, baseline.name: baseline.run})
    return shared_part(runs).runs if len(runs) == 2 else {}


def _cells(
    averages: Mapping[TableRow, Mapping[Key, Average]],
    unlike_tasks: Mapping[TableRow, set[str]],
    keys: Sequence[Key],
    plan: TablePlan,
) -> Iterator[tuple[tuple[TableRow, Key], ScoreCell]]:
    has_whole_summary = any(isinstance(row.run, PublishedSummary) and not row.run.is_partial for row in averages)
    for key in keys:
        column = {row: of_run[key] for row, of_run in averages.items() if key in of_run}
        most_questions = max((average.questions for average in column.values()), default=0)
        parts = {stratum.name for average in column.values() for stratum in average.strata}
        parts_needed = max(len(plan.tasks) if key == AVERAGE else 0, len(parts))
        tasks = [task.name for task in plan.benchmark.tasks if key[1] in (task.name, task.group)] or plan.tasks
        if key == MEAN_WITHOUT_T4:
            tasks = pro_sheet.TASKS_WITHOUT_T4
        # Only a task has a known size, so a length is partial whenever its run is.
        has_known_size = key[0] != "length" or plan.averages_over_lengths
        for row, unlike in unlike_tasks.items():
            if (average := column.get(row)) is None or average.score is None:
                yield (row, key), ScoreCell()
                continue
            is_unlike = not unlike.isdisjoint(tasks or unlike)
            if isinstance(row.run, PublishedSummary):
                is_partial = is_short = average.partial
                lacks_tasks = False
                is_unlike |= bool(row.run.disclaimer)
            else:
                is_partial = average.partial if has_known_size else averages[row][AVERAGE].partial
                is_partial |= key in (AVERAGE, MEAN_WITHOUT_T4) and row.run.skipped_rows > 0
                is_short = is_partial and (average.questions < most_questions or has_whole_summary)
                lacks_tasks = len(average.strata) < parts_needed
            is_ranked = not (is_short or lacks_tasks or is_unlike)
            yield (row, key), ScoreCell(average, is_partial, lacks_tasks, is_unlike, is_ranked)


def _unlike_tasks(rows: Sequence[TableRow], plan: TablePlan) -> tuple[dict[TableRow, set[str]], list[Notice]]:
    """For each run, the tasks that were scored by other rules, or against other gold, than in the rest of the table."""
    reference = _reference_run([row.run for row in rows])
    unlike, notices = {}, []
    if with_other_gold := other_gold(without_summaries({row.name: row.run for row in rows})):
        tasks_with_other_gold = sorted(set().union(*with_other_gold.values()))
        text = f"The gold differs between the runs, in {some(tasks_with_other_gold)}."
        text += f" So the figures of {some(with_other_gold)} that hold those tasks are not ranked."
        summary = f"The gold differs between the runs in {some(tasks_with_other_gold, 2)}, so figures with ‡ are "
        summary += "not ranked. `lbmetrics compare --shared` uses the questions that they share."
        notices.append(Notice("other_gold", text, summary=summary))
    for row in rows:
        tasks = row.run.table.task.values if isinstance(row.run, Run) else plan.benchmark.task_names
        with_other_rules = scored_differently(reference, row.run, tasks)
        if isinstance(row.run, PublishedSummary) and row.run.disclaimer:
            notices.append(Notice("signatures", f"The summary {row.name} is not ranked. {row.run.disclaimer.sentence}"))
        elif with_other_rules:
            message, summary = (
                f"{row.name} was scored by other rules than the rest, in {some(sorted(with_other_rules), most)}. "
                "Its figures that hold those tasks are not ranked."
                for most in (5, 2)
            )
            notices.append(Notice("signatures", message, summary=summary))
        unlike[row] = with_other_rules | with_other_gold.get(row.name, set())
    return unlike, notices


def _reference_run(runs: Sequence[RunOrSummary]) -> RunOrSummary:
    """The run whose rules count as the table's: a comparable summary, or else one with the commonest settings."""
    summaries = [run for run in runs if isinstance(run, PublishedSummary) and not run.disclaimer]
    candidates: Sequence[RunOrSummary] = summaries or [run for run in runs if isinstance(run, Run)] or runs
    uses = Counter(run.settings for run in candidates)
    return max(candidates, key=lambda run: uses[run.settings])
