"""A table's rows: each run's figures, and which of them may be ranked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lbmetrics.base.notices import Notice, some
from lbmetrics.results.pairing import other_gold, scored_differently
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage.published import mode_of
from lbmetrics.statistics.averages import Average


@dataclass(frozen=True)
class Entry:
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

    @property
    def is_ranked(self) -> bool:
        return not (self.is_short or self.lacks_tasks or self.is_unlike)


@dataclass(frozen=True)
class Difference:
    value: float
    p_value: float | None = None
    """Paired, with Holm's correction. A summary has no rows to test."""
    is_significant: bool = False


@dataclass(eq=False)
class Row:
    name: str
    run: Run
    averages: Mapping[Key, Average]
    name_as_found: str = ""
    """Before any renaming."""
    effective_length: str | None = None
    entries: dict[Key, Entry] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    is_shown_by_name: bool = True
    """It is not where its labels say all that its name does."""
    baseline: Row | None = None
    differences: dict[Key, Difference] = field(default_factory=dict)

    @property
    def mode(self) -> str:
        return mode_of(self.run.first_file)

    def score(self, key: Key) -> float | None:
        """An average over fewer tasks than the table has is not that table's average."""
        entry = self.entries.get(key)
        return None if entry is None or entry.lacks_tasks else entry.score

    @property
    def is_ranked(self) -> bool:
        return AVERAGE in self.entries and self.entries[AVERAGE].is_ranked


def best_first(rows: Sequence[Row]) -> list[Row]:
    """By their averages. The runs that are not ranked come last."""
    return sorted(rows, key=lambda row: (not row.is_ranked, -(row.score(AVERAGE) or 0)))


def fill_entries(rows: Sequence[Row], plan: Plan, keys: Sequence[Key]) -> Iterator[Notice]:
    usual = _usual_run(rows)
    with_other_gold = other_gold({row.name: row.run for row in rows if not row.run.is_summary})
    if names := [name for name, tasks in with_other_gold.items() if tasks]:
        text = f"The gold differs between the runs, in {some(sorted(set().union(*with_other_gold.values())))}."
        yield Notice("other_gold", f"{text} So the figures of {some(names)} that hold those tasks are not ranked.")
    for row in rows:
        tasks = plan.benchmark.task_names if row.run.is_summary else row.run.table.task.values
        unlike = scored_differently(usual, row.run, tasks)
        if row.run.disclaimer:
            yield Notice("signatures", f"The summary {row.name} is not ranked. {row.run.disclaimer.sentence}")
        elif unlike:
            text = f"{row.name} was scored by other rules than the rest, in {some(sorted(unlike))}."
            yield Notice("signatures", f"{text} Its figures that hold those tasks are not ranked.")
        unlike |= with_other_gold.get(row.name, set())
        groups = {task.group for task in plan.benchmark.tasks if task.name in unlike}
        for key in keys:
            is_of_tasks = any(key[1] in (task.name, task.group) for task in plan.benchmark.tasks)
            is_unlike = key[1] in unlike | groups if is_of_tasks else bool(unlike.intersection(plan.tasks or unlike))
            if entry := _entry(row, key, plan, rows, is_unlike or bool(row.run.disclaimer)):
                row.entries[key] = entry


def _usual_run(rows: Sequence[Row]) -> Run:
    """Published figures set the rules, or else most of the runs do."""
    runs = [row.run for row in rows if not row.run.disclaimer] or [row.run for row in rows]
    runs = [run for run in runs if run.is_summary] or runs
    uses = Counter(run.settings for run in runs)
    return max(runs, key=lambda run: uses[run.settings])


def _entry(row: Row, key: Key, plan: Plan, rows: Sequence[Row], is_unlike: bool) -> Entry | None:
    if (average := row.averages.get(key)) is None or average.score is None or average.percent is None:
        return None
    if row.run.is_summary:
        return Entry(average.score, average.percent, average.partial, is_short=average.partial, is_unlike=is_unlike)
    has_whole_summary = any(other.run.is_summary and not other.averages[AVERAGE].partial for other in rows)
    most = max(other.averages[key].questions for other in rows if key in other.averages)
    run_is_partial = row.averages[AVERAGE].partial
    # Only a task has a known size, so a length or a difficulty is partial whenever its run is.
    is_partial = (
        average.partial if plan.tasks and (key[0] != "length" or plan.benchmark.lengths.are_parts) else run_is_partial
    )
    is_partial |= key == AVERAGE and row.run.skipped_rows > 0
    is_short = is_partial and (average.questions < most or has_whole_summary)
    widest = {stratum.name for other in rows if key in other.averages for stratum in other.averages[key].strata}
    lacks_tasks = len(average.strata) < max(len(plan.tasks) if key == AVERAGE else 0, len(widest))
    return Entry(average.score, average.percent, is_partial, is_short, lacks_tasks, is_unlike)
