"""A table as a picture: its columns as curves, bars, a radar or a heat map."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import PLOT_KINDS, Chart, Picture, Point
from lbmetrics.results.tables.contents import AVERAGE, Key, TableContents, TablePlan, shared_runs
from lbmetrics.results.tables.names import TableRow, budget_number, group_fields
from lbmetrics.results.tables.views import opening
from lbmetrics.rows.averages import REPEAT_TITLES, Bootstrap, figures
from lbmetrics.runs.run import Run

# The breakdowns whose columns lie on a scale, each with that scale's name.
_SCALES = {"length": "Length", "token_length": "Length, in tokens", **dict.fromkeys(REPEAT_TITLES, "n")}
_MOST_BARS, _MOST_HEAT_MAPS, _FEWEST_SPOKES = 160, 24, 3
_MOST_NAMED_RUNS, _LEADERS = 12, 4


def picture_of(table: TableContents, kind: str | None) -> Picture:
    if kind not in (None, *PLOT_KINDS):
        raise InputError(f"There is no kind of plot {brief(kind)}. Use {', '.join(PLOT_KINDS)}.")
    if kind == "radar" and len(table.columns) < _FEWEST_SPOKES:
        raise InputError(f"A radar needs {_FEWEST_SPOKES} columns or more. Pass --plot-kind bars, or another --by.")
    baseline = None if kind == "radar" else table.baseline
    yours: list[str] = []
    in_grey: list[str] = []
    if kind in (None, "curve") and not _scale_of(table) and (panels := _against_budget(table)):
        kind = "curve"
    elif kind != "heatmap" or not (panels := _tasks_by_length(table)):
        yours, in_grey = [table.short_names[row] for row in table.yours], _background(table)
        kind = kind or ("curve" if _scale_of(table) or (yours and in_grey) else None)
        is_columns_alone = kind == "radar" or (kind == "curve" and (_scale_of(table) or not yours))
        keys = table.columns if is_columns_alone else list(dict.fromkeys([table.ranking_key, AVERAGE, *table.columns]))
        panels = [_runs_by_columns(table, keys, baseline)]
        runs = len(panels[0].series)
        kind = kind or ("bars" if not in_grey and runs * len(keys) <= _MOST_BARS else "heatmap")
    if not (panels := [panel for panel in panels if panel.series]):
        lacking = "difference from its baseline" if baseline else "score in the table's columns"
        raise InputError(f"No run has a {lacking}, so there is nothing to draw. See what the table marks as missing.")
    return Picture(kind, panels, _caption(table, panels, draws_intervals=kind in ("curve", "bars")), yours, in_grey)


def _background(table: TableContents) -> list[str]:
    """Where there are too many runs to tell apart, all but the user's and the leaders."""
    others = [table.short_names[row] for row in table.best_first(table.rows) if row not in table.yours]
    return others[_LEADERS:] if len(table.rows) > _MOST_NAMED_RUNS else []


def _scale_of(table: TableContents) -> str | None:
    breakdowns = {breakdown for breakdown, _ in table.columns}
    return _SCALES.get(breakdowns.pop()) if len(breakdowns) == 1 else None


def _titles(table: TableContents, keys: Sequence[Key]) -> dict[Key, str]:
    uses = Counter(map(table.title_of, keys))
    return {key: table.title_of(key) if uses[table.title_of(key)] == 1 else f"{key[0]} {key[1]}" for key in keys}


def _points(table: TableContents, keys: Sequence[Key], baseline: str | None) -> dict[tuple[TableRow, Key], Point]:
    """The scores or, given the table's baseline, the differences from that with their paired intervals."""
    seed, places = table.choices.seed, [(row, key) for row in table.rows for key in keys]
    if baseline:
        found = table.differences_from(
            {row: of for row, of in table.baselines.items() if row in table.rows}, keys, seed
        )
        return {at: Point(found[at].value, found[at].low, found[at].high) for at in places if at in found}
    averages = {place: average for place in places if (average := table.cells[place].average)}
    scores = zip(averages, figures(averages.values(), Bootstrap(seed)), strict=True)
    return {place: Point(figure.score or 0.0, figure.low, figure.high) for place, figure in scores}


def _runs_by_columns(table: TableContents, keys: Sequence[Key], baseline: str | None) -> Chart:
    titles, series = _titles(table, keys), dict[str, dict[str, Point]]()
    for (row, key), point in _points(table, keys, baseline).items():
        series.setdefault(table.short_names[row], {})[titles[key]] = point
    scale = _scale_of(table)
    what = REPEAT_TITLES.get(table.columns[0][0], "Score").format("n") if scale else "Score"
    return Chart("", list(titles.values()), series, (scale or "", what), baseline=baseline)


def _against_budget(table: TableContents) -> list[Chart]:
    """The average and, where the caller chose a breakdown, each of its columns. Nothing, if no run has a budget."""
    field = group_fields(table.fields)[-1] if table.fields else ""
    texts = {row.labels.get(field, "") for row in table.rows}
    if not (budgets := {text: number for text in sorted(texts) if (number := budget_number(text)) is not None}):
        return []
    keys, unshown = [AVERAGE, *(table.columns if table.choices.by else ())], (field, *table.shared_labels)
    series: dict[Key, dict[str, dict[str, Point]]] = {key: {} for key in keys}
    levels: dict[Key, dict[str, Point]] = {key: {} for key in keys}
    for (row, key), point in _points(table, keys, table.baseline).items():
        method = " ".join(value for name, value in row.labels.items() if name not in unshown) or "score"
        if table.cells[row, key].lacks_tasks:
            continue
        if (budget := row.labels.get(field, "")) in budgets:
            series[key].setdefault(table.short_names[row] if row.is_shown_by_name else method, {})[budget] = point
        else:
            levels[key][table.short_names[row]] = point
    drawn = {step for curves in series.values() for curve in curves.values() for step in curve}
    steps = [text for text in sorted(budgets, key=budgets.__getitem__) if text in drawn]
    what = "Score" if len(keys) > 1 else table.plan.mean.title if table.plan.tasks else "Overall score"
    axes, places = (field.capitalize(), what), [budgets[step] for step in steps]
    titles = _titles(table, keys) if len(keys) > 1 else {AVERAGE: ""}
    return [Chart(titles[key], steps, series[key], axes, places, levels[key], table.baseline) for key in keys]


def _tasks_by_length(table: TableContents) -> list[Chart]:
    """A heat map for each run, unless one of them has no rows or all rows have one length."""
    runs, benchmark = table.scored_runs.values(), table.benchmark
    known = {length for run in runs for length in run.sheet.length_labels[1].values if length}
    if len(runs) < len(table.rows) or len(known) < 2:
        return []
    rows = [row for row in table.rows if row in table.baselines or not table.baseline]
    if len(rows) > _MOST_HEAT_MAPS:
        raise InputError(f"A picture holds at most {_MOST_HEAT_MAPS} heat maps. Choose runs with --top or --exclude.")
    (of_lengths,), (of_topics,) = map(benchmark.breakdowns_for, ("length", benchmark.reporting.topic_column))
    if lengths := [name for breakdown, name in table.columns if breakdown == of_lengths]:
        # The table's columns are lengths, so they cannot be the map's rows too.
        titles = _titles(table, [key for row in rows for key in table.plan.averages(row.run) if key[0] == of_topics])
    else:
        titles = _titles(table, table.columns)
        lengths = list(dict.fromkeys(name for run in runs for name in run.sheet.length_labels[0] if name in known))
    charts = []
    for row in rows:
        compared = shared_runs(row, table.baselines[row]).values() if table.baseline else [table.scored_runs[row.name]]
        series: dict[str, dict[str, Point]] = {title: {} for title in titles.values()}
        for length in lengths if compared else ():
            ours, *theirs = (_scores_at(run, table.plan, length) for run in compared)
            for key in ours.keys() & titles.keys():
                series[titles[key]][length] = Point(ours[key] - (theirs[0][key] if theirs else 0))
        if any(series.values()):
            charts.append(Chart(table.short_names[row], lengths, series, baseline=table.baseline))
    return charts


def _scores_at(run: Run, plan: TablePlan, length: str) -> dict[Key, float]:
    rows = np.flatnonzero(run.sheet.length_labels[1].among(length))
    averages = plan.averages(run.take(rows)) if len(rows) else {}
    return {key: average.score for key, average in averages.items() if average.score is not None}


def _caption(table: TableContents, panels: Sequence[Chart], *, draws_intervals: bool) -> str:
    """A picture cannot carry the table's marks, so this names the runs that the table does not rank."""
    sentences = list(filter(None, [opening(table)]))
    if draws_intervals and any(point.low is not None for panel in panels for point in panel.points):
        kind = "paired 95% intervals, without Holm's correction" if table.baseline else "95% intervals"
        sentences.append(f"Error bars are {kind}.")
    if unranked := [table.short_names[row] for row in table.rows if row not in table.ranks]:
        sentences.append(f"Incomplete, or with other rules or gold: {some(unranked, 3)}.")
    ranked = (row for row in table.rows if row in table.ranks)
    if other_t4 := [table.short_names[row] for row in ranked if table.cells[row, AVERAGE].is_unlike]:
        sentences.append(f"{some(other_t4, 3)}: figures that include T4 are not comparable with the others.")
    return " ".join(sentences)
