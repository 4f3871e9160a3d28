"""A table's rows: each run's cells, and which of them may be ranked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lbmetrics.base.notices import Notice, some
from lbmetrics.results.pairing import other_gold, scored_differently
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage.published import PublishedSummary, RunOrSummary, mode_of, without_summaries
from lbmetrics.statistics.averages import Average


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
    """Whether it also rests on fewer questions than another run's."""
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
    effective_length: str | None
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
        """An average over fewer tasks than the table has is not that table's average."""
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
            run, is_unlike = runs[name], _holds_any(key, unlike_tasks[name], plan)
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


def _holds_any(key: Key, tasks: set[str], plan: Plan) -> bool:
    """Whether some of these tasks count in a column's figure."""
    of_column = [task.name for task in plan.benchmark.tasks if key[1] in (task.name, task.group)]
    return not tasks.isdisjoint(of_column or plan.tasks or tasks)
