"""Which run each of a table's runs is tested against, and how it differs from that one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.pairing import on_shared_questions
from lbmetrics.results.pairs import Pair, corrected, pairs_between
from lbmetrics.results.renaming import Renaming
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.results.tables.rows import Difference, Row
from lbmetrics.runs.run import Run


def set_baselines(rows: Sequence[Row], wanted: str, renaming: Renaming) -> tuple[str, list[Notice]]:
    """`wanted` is a run or FIELD=VALUE. Returns it as the table spells it, and a warning of runs that have none."""
    named = _rows_named(rows, wanted) or _rows_named(rows, renaming.of_name(wanted))
    field, equals, value = (part.strip() for part in wanted.partition("="))
    fields = list(dict.fromkeys(name for row in rows for name in row.labels))
    if len(named) == 1:
        for row in rows:
            row.baseline = None if row is named[0] else named[0]
        return named[0].name, []
    if equals and field in fields:
        return _set_by_label(rows, field, _value_named(rows, field, value, renaming))
    names = [row.name for row in named or rows]
    problem = f"{'fits several runs' if named else 'is none of the runs'}: {some(names, 12)}.{suggest(wanted, names)}"
    if equals:
        known = f"The label's fields are {some(fields)}." if fields else "Pass --label, as in '{method}_{budget}'."
        problem += f" For FIELD=VALUE, the label must have the field {brief(field)}. {known}"
    elif holders := [name for name in fields if any(row.labels.get(name) == wanted for row in rows)]:
        problem += f" To test each run against the one with its other labels, pass --baseline {holders[0]}={wanted}."
    raise InputError(f"The baseline {brief(wanted)} {problem}")


def _rows_named(rows: Sequence[Row], wanted: str) -> list[Row]:
    """By the whole name, by a part of it, or by a path that ends with it."""
    path = wanted.rstrip("/")
    exact = [row for row in rows if path in (row.name, row.name_as_found)]
    return exact or [row for row in rows if wanted.lower() in row.name.lower() or path.endswith(f"/{row.name}")]


def _value_named(rows: Sequence[Row], field: str, wanted: str, renaming: Renaming) -> str:
    values = list(dict.fromkeys(row.labels[field] for row in rows if field in row.labels))
    exact = [value for value in (wanted, renaming.of_words(wanted)) if value in values]
    found = exact[:1] or [value for value in values if value.lower() == wanted.lower()]
    if len(found) != 1:
        raise InputError(f"No run has {field}={wanted}.{suggest(wanted, values)} There are {some(values, 12)}.")
    return found[0]


def _set_by_label(rows: Sequence[Row], field: str, value: str) -> tuple[str, list[Notice]]:
    def other_labels(row: Row) -> frozenset[tuple[str, str]]:
        return frozenset(label for label in row.labels.items() if label[0] != field)

    baselines: dict[frozenset[tuple[str, str]], Row] = {}
    for row in (row for row in rows if row.labels.get(field) == value):
        if (twin := baselines.setdefault(other_labels(row), row)) is not row:
            raise InputError(f"{twin.name} and {row.name} have the same labels. Exclude one, or rename it.")
    others = [row for row in rows if row.labels.get(field) != value]
    for row in others:
        row.baseline = baselines.get(other_labels(row)) if row.labels else None
    untested = [row.name for row in others if not row.baseline]
    if len(untested) == len(others):
        example = next(iter(baselines.values())).name
        raise InputError(
            f"No run shares its other labels with one that has {field}={value}. "
            f"To test every run against one, give its name, as in --baseline {example}."
        )
    text = f"Not tested, since no run with {field}={value} has the same other labels: {some(untested, 12)}."
    return f"{field}={value}", [Notice("no_baseline", text)] if untested else []


def fill_differences(rows: Sequence[Row], plan: Plan, keys: Sequence[Key]) -> None:
    """The averages of all runs are corrected as one family, and their other figures as another."""
    pairs = [pair for row in rows for pair in pairs_with_baseline(row, plan, keys)]
    averages = [pair for pair in pairs if (pair.breakdown, pair.name) == AVERAGE]
    others = [pair for pair in pairs if (pair.breakdown, pair.name) != AVERAGE]
    tested = {(pair.a, (pair.breakdown, pair.name)): pair for pair in (*corrected(averages), *corrected(others))}
    for row, baseline in ((row, row.baseline) for row in rows if row.baseline):
        for key in _comparable(row, baseline, keys):
            if pair := tested.get((row.name, key)):
                row.differences[key] = Difference(pair.difference, pair.p_value, pair.significant)
            elif row.entries[key].is_ranked and baseline.entries[key].is_ranked:
                row.differences[key] = Difference(row.entries[key].score - baseline.entries[key].score)


def pairs_with_baseline(row: Row, plan: Plan, keys: Sequence[Key], seed: int | None = None) -> Iterator[Pair]:
    """A run against its baseline, on each figure that can be paired. Without a seed there are no intervals."""
    if not row.baseline or not (shared := shared_runs(row, row.baseline)):
        return
    ours, theirs = map(plan.averages, shared)
    known = [key for key in _comparable(row, row.baseline, keys) if key in ours and key in theirs]
    both = [key for key in known if ours[key].strata and theirs[key].strata]
    averages = {row.name: [ours[key] for key in both], row.baseline.name: [theirs[key] for key in both]}
    yield from pairs_between(averages, [(row.name, row.baseline.name)], seed)


def shared_runs(row: Row, baseline: Row) -> list[Run]:
    """Both runs on the questions that they share, unless there are none."""
    if row.run.is_summary or baseline.run.is_summary:
        return []
    return list(on_shared_questions({row.name: row.run, baseline.name: baseline.run}).values())


def _comparable(row: Row, baseline: Row, keys: Sequence[Key]) -> list[Key]:
    known = [key for key in keys if row.score(key) is not None and baseline.score(key) is not None]
    return [key for key in known if row.entries[key].is_unlike == baseline.entries[key].is_unlike]
