"""A table's rows: each run's figures, which of them may be ranked, and how they differ from the baseline's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.pairing import pair_up, scored_differently
from lbmetrics.results.pairs import Pair, corrected, pairs_between
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage.published import mode_of
from lbmetrics.statistics.averages import Average
from lbmetrics.statistics.significance import SIGNIFICANT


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
    """Whether it was scored by other rules than the table's."""

    @property
    def is_ranked(self) -> bool:
        return not (self.is_short or self.lacks_tasks or self.is_unlike)


@dataclass(frozen=True)
class Difference:
    value: float
    p_value: float | None = None
    """Paired, with Holm's correction. A summary has no rows to test."""

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANT


@dataclass
class Row:
    name: str
    run: Run
    averages: Mapping[Key, Average]
    effective_length: str | None = None
    entries: dict[Key, Entry] = field(default_factory=dict)
    differences: dict[Key, Difference] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def mode(self) -> str:
        return mode_of(self.run.first_file)

    def score(self, key: Key) -> float | None:
        """An average over fewer tasks than the table has is not that table's average."""
        entry = self.entries.get(key)
        return None if entry is None or entry.lacks_tasks else entry.score


def fill_entries(rows: Sequence[Row], plan: Plan, keys: Sequence[Key]) -> Iterator[Notice]:
    usual = _usual_run(rows)
    for row in rows:
        tasks = plan.benchmark.task_names if row.run.is_summary else row.run.table.task.values
        unlike = scored_differently(usual, row.run, tasks)
        if unlike:
            text = f"{row.name} was scored by other rules than the rest, in {some(sorted(unlike))}."
            yield Notice("signatures", f"{text} Its figures that hold those tasks are not ranked.")
        groups = {task.group for task in plan.benchmark.tasks if task.name in unlike}
        for key in keys:
            is_of_tasks = any(key[1] in (task.name, task.group) for task in plan.benchmark.tasks)
            is_unlike = key[1] in unlike | groups if is_of_tasks else bool(unlike.intersection(plan.tasks or unlike))
            if entry := _entry(row, key, plan, rows, is_unlike):
                row.entries[key] = entry


def _usual_run(rows: Sequence[Row]) -> Run:
    """Published figures set the rules, or else most of the runs do."""
    published = [row for row in rows if row.run.is_summary]
    uses = Counter(row.run.settings for row in published or rows)
    return max((row.run for row in published or rows), key=lambda run: uses[run.settings])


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


def find_row(rows: Sequence[Row], wanted: str) -> Row:
    """By its name, or by a part of it that no other has."""
    exact = [row for row in rows if wanted.rstrip("/") == row.name]
    found = exact or [
        row for row in rows if wanted.lower() in row.name.lower() or wanted.rstrip("/").endswith(f"/{row.name}")
    ]
    if len(found) != 1:
        names = [row.name for row in found or rows]
        problem = "fits several runs" if found else "is none of the runs"
        raise InputError(f"The baseline {brief(wanted)} {problem}: {some(names, 12)}.{suggest(wanted, names)}")
    return found[0]


def fill_differences(rows: Sequence[Row], baseline: Row, plan: Plan, keys: Sequence[Key]) -> None:
    """The columns of all runs are corrected as one family, and the averages as another."""
    pairs = [pair for row in rows if row is not baseline for pair in _paired(row, baseline, plan, keys)]
    families = (
        [pair for pair in pairs if ((pair.breakdown, pair.name) == AVERAGE) == is_average]
        for is_average in (True, False)
    )
    tested = {(pair.a, (pair.breakdown, pair.name)): pair for family in families for pair in corrected(family)}
    for row in (row for row in rows if row is not baseline):
        for key in _comparable(row, baseline, keys):
            if pair := tested.get((row.name, key)):
                row.differences[key] = Difference(pair.difference, pair.p_value)
            elif row.entries[key].is_ranked and baseline.entries[key].is_ranked:
                row.differences[key] = Difference(row.entries[key].score - baseline.entries[key].score)


def _comparable(row: Row, baseline: Row, keys: Sequence[Key]) -> list[Key]:
    known = [key for key in keys if row.score(key) is not None and baseline.score(key) is not None]
    return [key for key in known if row.entries[key].is_unlike == baseline.entries[key].is_unlike]


def _paired(row: Row, baseline: Row, plan: Plan, keys: Sequence[Key]) -> Iterator[Pair]:
    if row.run.is_summary or baseline.run.is_summary:
        return
    try:
        shared = pair_up({row.name: row.run, baseline.name: baseline.run}, shared=True).runs
    except InputError as error:
        if error.code != "nothing_shared":
            raise
        return
    figures = {name: plan.averages(run) for name, run in shared.items()}
    both = [
        key
        for key in _comparable(row, baseline, keys)
        if all(key in own and own[key].strata for own in figures.values())
    ]
    yield from pairs_between(
        {name: [own[key] for key in both] for name, own in figures.items()}, [(row.name, baseline.name)], None
    )
