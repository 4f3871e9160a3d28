"""A table as a picture."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import PLOT_KINDS, Chart, Picture, Point
from lbmetrics.results.tables.cells import AVERAGE, Key, Plan, TableRow
from lbmetrics.results.tables.contents import TableContents, pairs_with_baseline, shared_runs
from lbmetrics.results.tables.names import budget_field, budget_number
from lbmetrics.rows.averages import REPEAT_TITLES
from lbmetrics.rows.intervals import Bootstrap, figures
from lbmetrics.runs.run import Run

# A table's runs as heat maps of task by length.

_MOST_HEAT_MAPS = 24


def tasks_by_length(contents: TableContents) -> list[Chart]:
    """A heat map for each run, unless one of them has no rows or all rows have one length."""
    runs = contents.scored_runs.values()
    known = {length for run in runs for length in run.sheet.length_labels[1].values if length}
    if len(runs) < len(contents.rows) or len(known) < 2:
        return []
    rows = [row for row in contents.rows if row.baseline or not contents.baseline]
    if len(rows) > _MOST_HEAT_MAPS:
        raise InputError(f"A picture holds at most {_MOST_HEAT_MAPS} heat maps. Choose runs with --top or --exclude.")
    plan, benchmark = contents.plan, contents.plan.benchmark
    (of_lengths,), (of_topics,) = map(benchmark.breakdowns_for, ("length", benchmark.reporting.topic_column))
    topics = dict.fromkeys(key for row in rows for key in row.averages if key[0] == of_topics)
    # Where the table's columns are lengths, they cannot be the map's rows too.
    has_lengths_as_columns = any(key[0] == of_lengths for key in contents.columns)
    keys = list(topics) if has_lengths_as_columns else contents.columns
    lengths = [key[1] for key in contents.columns if key[0] == of_lengths]
    lengths = lengths or list(
        dict.fromkeys(name for run in runs for name in run.sheet.length_labels[0] if name in known)
    )
    titles = contents.titles_of(keys)
    charts = []
    for row in rows:
        series: dict[str, dict[str, Point]] = {title: {} for title in titles.values()}
        compared = shared_runs(row, row.baseline) if row.baseline else [contents.scored_runs[row.name]]
        for key, length, value in _scores_by_length(compared, plan, keys, lengths):
            series[titles[key]][length] = Point(value)
        axes = ("Length", contents.axis_title("Score"))
        if any(series.values()):
            charts.append(
                Chart(contents.short_names[row.name], lengths, series, axes, shows_differences=bool(row.baseline))
            )
    return charts


def _scores_by_length(
    runs: Sequence[Run], plan: Plan, keys: Sequence[Key], lengths: Sequence[str]
) -> Iterator[tuple[Key, str, float]]:
    """Each figure of one run at each length or, given a run and its baseline, their difference."""
    for length in lengths if runs else ():
        ours, *theirs = (_scores_at(run, plan, length) for run in runs)
        for key in (key for key in keys if key in ours):
            yield key, length, ours[key] - (theirs[0][key] if theirs else 0)


def _scores_at(run: Run, plan: Plan, length: str) -> Mapping[Key, float]:
    rows = np.flatnonzero(run.sheet.length_labels[1].among(length))
    averages = plan.averages(run.take(rows)) if len(rows) else {}
    return {key: average.score for key, average in averages.items() if average.score is not None}


# A table as a picture: its columns as curves, bars, a radar or a heat map.

# The breakdowns whose columns lie on a scale, each with that scale's name.
_SCALES = {"length": "Length", "token_length": "Length, in tokens", **dict.fromkeys(REPEAT_TITLES, "n")}
_MOST_BARS, _MOST_RUNS_AS_BARS = 160, 14
_FEWEST_SPOKES = 3


def picture_of(contents: TableContents, kind: str | None) -> Picture:
    if kind not in (None, *PLOT_KINDS):
        raise InputError(f"There is no kind of plot {brief(kind)}. Use {', '.join(PLOT_KINDS)}.")
    has_budgets = bool(contents.fields) and not _scale_of(contents) and any(_budgets(contents).values())
    if kind == "heatmap":
        panels = tasks_by_length(contents) or [_runs_by_columns(contents, [AVERAGE, *contents.columns])]
    elif kind == "radar":
        if len(contents.columns) < _FEWEST_SPOKES:
            raise InputError(f"A radar needs {_FEWEST_SPOKES} columns or more. Pass --plot-kind bars, or another --by.")
        panels = [_runs_by_columns(contents, contents.columns, of_scores=True)]
    elif kind != "bars" and has_budgets:
        kind, panels = "curve", _against_budget(contents)
    elif kind == "curve" or (kind is None and _scale_of(contents)):
        kind, panels = "curve", [_runs_by_columns(contents, contents.columns)]
    else:
        panels = [_runs_by_columns(contents, [AVERAGE, *contents.columns])]
        runs = len(panels[0].series)
        fits_as_bars = runs <= _MOST_RUNS_AS_BARS and runs * len(panels[0].steps) <= _MOST_BARS
        kind = kind or ("bars" if fits_as_bars else "heatmap")
    if not (panels := [panel for panel in panels if panel.series]):
        lacking = "difference from its baseline" if contents.baseline else "score in the table's columns"
        raise InputError(f"No run has a {lacking}, so there is nothing to draw. See what the table marks as missing.")
    return Picture(kind, panels, _caption(contents, panels, draws_intervals=kind in ("curve", "bars")))


def _scale_of(contents: TableContents) -> str | None:
    breakdowns = {breakdown for breakdown, _ in contents.columns}
    return _SCALES.get(breakdowns.pop()) if len(breakdowns) == 1 else None


def _scores(row: TableRow, keys: Sequence[Key], seed: int) -> dict[Key, Point]:
    found = figures((row.averages[key] for key in keys if key in row.averages), Bootstrap(seed))
    return {
        (figure.breakdown, figure.name): Point(figure.score, figure.low, figure.high)
        for figure in found
        if figure.score is not None
    }


def _points(contents: TableContents, row: TableRow, keys: Sequence[Key]) -> dict[Key, Point]:
    """A run's scores or, in a table with a baseline, its differences from that, with paired intervals."""
    if not contents.baseline:
        return _scores(row, keys, contents.choices.seed)
    if not row.baseline:
        return {}
    differences = row.differences
    points = {key: Point(differences[key].value) for key in keys if key in differences}
    for pair in pairs_with_baseline(row, row.baseline, contents.plan, keys, contents.choices.seed):
        points[pair.breakdown, pair.name] = Point(pair.difference, pair.low, pair.high)
    return points


def _runs_by_columns(contents: TableContents, keys: Sequence[Key], *, of_scores: bool = False) -> Chart:
    titles, series = contents.titles_of(keys), {}
    for row in contents.rows:
        if points := _scores(row, keys, contents.choices.seed) if of_scores else _points(contents, row, keys):
            series[contents.short_names[row.name]] = {titles[key]: point for key, point in points.items()}
    scale = _scale_of(contents)
    what = REPEAT_TITLES.get(contents.columns[0][0], "Score").format("n") if scale else "Score"
    axes = (scale or "", what if of_scores else contents.axis_title(what))
    return Chart("", list(titles.values()), series, axes, shows_differences=bool(contents.baseline) and not of_scores)


def _budgets(contents: TableContents) -> dict[TableRow, tuple[float, str] | None]:
    """Each run's budget, as a number and as it is written."""
    field = budget_field(contents.fields)
    texts = {row: row.labels.get(field, "") for row in contents.rows}
    return {row: None if (number := budget_number(text)) is None else (number, text) for row, text in texts.items()}


def _against_budget(contents: TableContents) -> list[Chart]:
    """The average and, where the caller chose a breakdown, each of its columns too."""
    keys = [AVERAGE, *(contents.columns if contents.choices.by else ())]
    field, budgets, titles = budget_field(contents.fields), _budgets(contents), contents.titles_of(keys)
    unshown = (field, *contents.shared_labels)
    series: dict[Key, dict[str, dict[str, Point]]] = {key: {} for key in keys}
    levels: dict[Key, dict[str, Point]] = {key: {} for key in keys}
    for row, budget in budgets.items():
        method = " ".join(value for name, value in row.labels.items() if name not in unshown) or "score"
        method = contents.short_names[row.name] if row.is_shown_by_name else method
        for key, point in _points(contents, row, [key for key in keys if row.score(key) is not None]).items():
            if budget:
                series[key].setdefault(method, {})[budget[1]] = point
            else:
                levels[key][contents.short_names[row.name]] = point
    drawn = {step for curves in series.values() for curve in curves.values() for step in curve}
    places = {text: number for number, text in sorted(filter(None, budgets.values())) if text in drawn}
    what = contents.plan.mean.title if contents.plan.tasks else "Overall score"
    return [
        Chart(
            titles[key] if len(keys) > 1 else "",
            list(places),
            series[key],
            (field.capitalize(), contents.axis_title("Score" if len(keys) > 1 else what)),
            list(places.values()),
            levels[key],
            shows_differences=bool(contents.baseline),
        )
        for key in keys
    ]


def _caption(contents: TableContents, panels: Sequence[Chart], *, draws_intervals: bool) -> str:
    """A picture cannot carry the table's marks, so this names the runs that the table does not rank."""
    points = (point for panel in panels for series in panel.series.values() for point in series.values())
    sentences = []
    if draws_intervals and any(point.low is not None for point in points):
        kind = "paired 95% intervals, without Holm's correction" if contents.baseline else "95% intervals"
        sentences.append(f"Error bars are {kind}.")
    if unranked := [contents.short_names[row.name] for row in contents.rows if not row.is_ranked]:
        sentences.append(f"Incomplete, or with other rules or gold: {some(unranked, 3)}.")
    return " ".join(sentences)
