"""Which run each of a table's runs is tested against, and how it differs from that one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.pairing import on_shared_questions
from lbmetrics.results.pairs import Pair, corrected, pairs_between
from lbmetrics.results.renaming import Renaming
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.results.tables.rows import BaselineDifference, TableRow
from lbmetrics.runs.run import Run


class Baselines(NamedTuple):
    title: str
    """A run's name or FIELD=VALUE, as the table spells it."""
    by_row: Mapping[TableRow, TableRow]
    notices: Sequence[Notice] = ()


def find_baselines(rows: Sequence[TableRow], wanted: str, renaming: Renaming) -> Baselines:
    """`wanted` is a run or FIELD=VALUE."""
    named = _rows_named(rows, wanted) or _rows_named(rows, renaming.of_name(wanted))
    field, equals, value = (part.strip() for part in wanted.partition("="))
    fields = list(dict.fromkeys(name for row in rows for name in row.labels))
    if len(named) == 1:
        return Baselines(named[0].name, {row: named[0] for row in rows if row is not named[0]})
    if equals and field in fields:
        return _baselines_by_label(rows, field, _value_named(rows, field, value, renaming))
    names = [row.name for row in named or rows]
    problem = f"{'fits several runs' if named else 'is none of the runs'}: {some(names, 12)}.{suggest(wanted, names)}"
    if equals:
        known = f"The label's fields are {some(fields)}." if fields else "Pass --label, as in '{method}_{budget}'."
        problem += f" For FIELD=VALUE, the label must have the field {brief(field)}. {known}"
    elif holders := [name for name in fields if any(row.labels.get(name) == wanted for row in rows)]:
        problem += f" To test each run against the one with its other labels, pass --baseline {holders[0]}={wanted}."
    raise InputError(f"The baseline {brief(wanted)} {problem}")


def _rows_named(rows: Sequence[TableRow], wanted: str) -> list[TableRow]:
    """By the whole name, by a part of it, or by a path that ends with it."""
    path = wanted.rstrip("/")
    exact = [row for row in rows if path in (row.name, row.name_as_found)]
    return exact or [row for row in rows if wanted.lower() in row.name.lower() or path.endswith(f"/{row.name}")]


def _value_named(rows: Sequence[TableRow], field: str, wanted: str, renaming: Renaming) -> str:
    values = list(dict.fromkeys(row.labels[field] for row in rows if field in row.labels))
    exact = [value for value in (wanted, renaming.of_words(wanted)) if value in values]
    found = exact[:1] or [value for value in values if value.lower() == wanted.lower()]
    if len(found) != 1:
        raise InputError(f"No run has {field}={wanted}.{suggest(wanted, values)} There are {some(values, 12)}.")
    return found[0]


def _baselines_by_label(rows: Sequence[TableRow], field: str, value: str) -> Baselines:
    def other_labels(row: TableRow) -> frozenset[tuple[str, str]]:
        return frozenset(label for label in row.labels.items() if label[0] != field)

    baselines: dict[frozenset[tuple[str, str]], TableRow] = {}
    for row in (row for row in rows if row.labels.get(field) == value):
        if (twin := baselines.setdefault(other_labels(row), row)) is not row:
            raise InputError(f"{twin.name} and {row.name} have the same labels. Exclude one, or rename it.")
    others = [row for row in rows if row.labels.get(field) != value]
    by_row = {row: baselines[other_labels(row)] for row in others if row.labels and other_labels(row) in baselines}
    untested = [row.name for row in others if row not in by_row]
    if len(untested) == len(others):
        example = next(iter(baselines.values())).name
        raise InputError(
            f"No run shares its other labels with one that has {field}={value}. "
            f"To test every run against one, give its name, as in --baseline {example}."
        )
    text = f"Not tested, since no run with {field}={value} has the same other labels: {some(untested, 12)}."
    return Baselines(f"{field}={value}", by_row, [Notice("no_baseline", text)] if untested else [])


def with_differences(
    rows: Sequence[TableRow], baselines: Mapping[TableRow, TableRow], plan: Plan, keys: Sequence[Key]
) -> list[TableRow]:
    """The rows with their baselines. All averages are corrected as one family, and all other figures as another."""
    pairs = [pair for row, baseline in baselines.items() for pair in pairs_with_baseline(row, baseline, plan, keys)]
    averages = [pair for pair in pairs if (pair.breakdown, pair.name) == AVERAGE]
    others = [pair for pair in pairs if (pair.breakdown, pair.name) != AVERAGE]
    tested = {(pair.a, (pair.breakdown, pair.name)): pair for pair in (*corrected(averages), *corrected(others))}

    def difference(row: TableRow, baseline: TableRow, key: Key) -> BaselineDifference | None:
        if pair := tested.get((row.name, key)):
            return BaselineDifference(pair.difference, pair.p_value, pair.significant)
        ours, theirs = row.cells[key], baseline.cells.get(key)
        if key in keys and theirs and ours.is_ranked and theirs.is_ranked:
            return BaselineDifference(ours.score - theirs.score)
        return None

    def compared(row: TableRow, baseline: TableRow) -> TableRow:
        cells = {key: replace(cell, difference=difference(row, baseline, key)) for key, cell in row.cells.items()}
        return replace(row, cells=cells, baseline=baseline)

    return [compared(row, baselines[row]) if row in baselines else row for row in rows]


def pairs_with_baseline(
    row: TableRow, baseline: TableRow, plan: Plan, keys: Sequence[Key], seed: int | None = None
) -> Iterator[Pair]:
    """A run against its baseline, on each figure that can be paired. Without a seed there are no intervals."""
    if not (shared := shared_runs(row, baseline)):
        return
    ours, theirs = map(plan.averages, shared)
    known = [key for key in _comparable(row, baseline, keys) if key in ours and key in theirs]
    both = [key for key in known if ours[key].strata and theirs[key].strata]
    averages = {row.name: [ours[key] for key in both], baseline.name: [theirs[key] for key in both]}
    yield from pairs_between(averages, [(row.name, baseline.name)], seed)


def shared_runs(row: TableRow, baseline: TableRow) -> list[Run]:
    """Both runs on the questions that they share, unless there are none."""
    if isinstance(row.run, Run) and isinstance(baseline.run, Run):
        return list(on_shared_questions({row.name: row.run, baseline.name: baseline.run}).values())
    return []


def _comparable(row: TableRow, baseline: TableRow, keys: Sequence[Key]) -> list[Key]:
    known = [key for key in keys if row.score(key) is not None and baseline.score(key) is not None]
    return [key for key in known if row.cells[key].is_unlike == baseline.cells[key].is_unlike]
