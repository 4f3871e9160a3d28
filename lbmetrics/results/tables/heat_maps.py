"""A table's runs as heat maps of task by length."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lbmetrics.errors import InputError
from lbmetrics.formats.document import Chart, Point
from lbmetrics.results.tables.baselines import shared_runs
from lbmetrics.results.tables.contents import TableContents
from lbmetrics.results.tables.plan import Key, Plan
from lbmetrics.runs.run import Run
from lbmetrics.runs.selecting import part_of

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
    averages = plan.averages(part_of(run, rows)) if len(rows) else {}
    return {key: average.score for key, average in averages.items() if average.score is not None}
