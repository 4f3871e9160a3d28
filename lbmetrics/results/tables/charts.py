"""A table's runs as curves: against budget, or against the table's own steps, such as lengths."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lbmetrics.base.notices import some
from lbmetrics.discovery.run_names import without_common_part
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Chart, Point
from lbmetrics.results.tables.labels import budget_field, budget_number
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.results.tables.rows import Row
from lbmetrics.statistics.intervals import figures
from lbmetrics.statistics.repeats import REPEAT_TITLES

_STEPS = {"length": "Length", "token_length": "Length, in tokens", **dict.fromkeys(REPEAT_TITLES, "n")}


def _points(row: Row, keys: Sequence[Key], seed: int) -> Iterator[tuple[str, Point]]:
    for figure in figures((row.averages[key] for key in keys if key in row.averages), seed):
        if figure.score is not None:
            yield figure.name, Point(figure.score, figure.low, figure.high)


def chart_of(rows: Sequence[Row], plan: Plan, columns: Sequence[Key], fields: Sequence[str], seed: int) -> Chart:
    """Against the columns if they are steps; else against budget, if the names give one; else against length."""
    if len({breakdown for breakdown, _ in columns}) == 1 and columns[0][0] in _STEPS:
        return _against_steps(rows, columns, seed)
    if fields:
        return _against_budget(rows, plan, fields, seed)
    (breakdown,) = plan.benchmark.breakdowns_for("length")
    known = (key for row in rows for key in row.averages)
    if plan.benchmark.lengths.are_alike and (lengths := [key for key in dict.fromkeys(known) if key[0] == breakdown]):
        return _against_steps(rows, lengths, seed)
    raise InputError("A plot needs each run's budget. Read it from the names, as in --label '{method}_{budget}'.")


def _against_steps(rows: Sequence[Row], keys: Sequence[Key], seed: int) -> Chart:
    breakdown, names = keys[0][0], without_common_part([row.name for row in rows])
    curves = {name: dict(_points(row, keys, seed)) for name, row in zip(names, rows, strict=True)}
    axes = (_STEPS[breakdown], REPEAT_TITLES.get(breakdown, "Score").format("n"))
    return Chart(_title(rows), [name for _, name in keys], {name: own for name, own in curves.items() if own}, axes)


def _against_budget(rows: Sequence[Row], plan: Plan, fields: Sequence[str], seed: int) -> Chart:
    field, series, levels, places = budget_field(fields), dict[str, dict[str, Point]](), {}, {}
    for row in (row for row in rows if row.score(AVERAGE) is not None):
        ((_, point),), budget = _points(row, [AVERAGE], seed), row.labels.get(field, "")
        if (place := budget_number(budget)) is None:
            levels[row.name] = point
        else:
            method = " ".join(value for name, value in row.labels.items() if name != field) or "score"
            series.setdefault(method, {})[budget], places[budget] = point, place
    if not series:
        raise InputError(
            f"No run has both a number as its {field} and an average over all the columns, so there is no curve."
        )
    steps = sorted(places, key=places.__getitem__)
    curves = {name: {step: own[step] for step in steps if step in own} for name, own in series.items()}
    axes = (field.capitalize(), plan.mean.title if plan.tasks else "Overall score")
    return Chart(_title(rows), steps, curves, axes, [places[step] for step in steps], levels)


def _title(rows: Sequence[Row]) -> str:
    """A curve cannot carry the table's marks, so the title names the runs that the table does not rank."""
    lines = [] if all(row.run.is_summary for row in rows) else ["Bars are 95% intervals"]
    if unranked := [row.name for row in rows if AVERAGE not in row.entries or not row.entries[AVERAGE].is_ranked]:
        lines.append(f"Incomplete or scored by other rules: {some(unranked, 3)}")
    return ". ".join(lines)
