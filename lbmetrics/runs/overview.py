"""A run at a glance, for its page: the heat map of task by length, and the curves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.formats.document import Cell, Chart, Grid, Point
from lbmetrics.runs.lengths import alike_tasks, curve
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.averages import Figure
from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.table import Floats, mean

NOT_OK = "not ok"
"""The label that every row also has if its status is not `ok`."""

_MOST_TASKS = 60
_FULL_SHADE_DIFFERENCE = 1 / 3
_LABEL_OF_BREAKDOWN = {
    **dict.fromkeys(("primary_task", "category"), "group"),
    **dict.fromkeys(("secondary_task", "dataset", "task"), "task"),
    **dict.fromkeys(("token_length", "length"), "length"),
    **{name: name for name in ("language", "difficulty", "domain", "repeat")},
    "contextual_requirement": "context",
}


def rows_behind(breakdown: str, name: str) -> dict[str, str]:
    """The labels of the cards that a figure is made of. A breakdown may be within a length, as `dataset 0-4k` is."""
    if (breakdown, name) == ("letters", "no_letter"):
        return {"status": NOT_OK}
    if breakdown == "plain_mean_of_datasets":
        return {} if name == "All" else {"language": name}
    kind, _, length = breakdown.partition(" ")
    labels = {_LABEL_OF_BREAKDOWN[kind]: name} if kind in _LABEL_OF_BREAKDOWN else {}
    return {**labels, "length": length} if length else labels


def heat_map(title: str, run: ScoredRun, link: Mapping[str, str], differences: Floats | None = None) -> Grid:
    """The mean score or, given each question's difference between two runs, the mean of those."""
    benchmark, questions = run.benchmark, run.table.questions
    order, labels = benchmark.length_labels(run.table, run.settings)
    lengths, order = questions.labels(labels), [length for length in order if length in labels]
    values = questions.means(run.table.score) if differences is None else differences

    def cell(members: Positions, rows: Mapping[str, str]) -> Cell:
        if not len(members):
            return Cell("·", shade=0.0)
        value = mean(values[members])
        if differences is None:
            return Cell(f"{100 * value:.0f}", shade=min(value, 1.0), rows=rows)
        text = f"{round(100 * value):+}" if round(100 * value) else "0"
        return Cell(text, shade=float(np.clip(value / _FULL_SHADE_DIFFERENCE, -1, 1)), rows=rows)

    topics = questions.labels(getattr(run.table, benchmark.topic_column)).members(benchmark.task_names())
    rows = []
    for name, own in list(topics.items())[:_MOST_TASKS] or [("", np.arange(len(questions)))]:
        chosen = {**link, benchmark.topic_column: name}
        cells = [cell(own[lengths.among(length)[own]], {**chosen, "length": length}) for length in order]
        rows.append([Cell(benchmark.figure_title("task", name) or "All", rows=chosen), *cells, cell(own, chosen)])
    return Grid([benchmark.topic_column.capitalize(), *order, "All"], rows, title=title)


def points_of(figures: list[Figure]) -> dict[str, Point]:
    return {figure.name: Point(figure.score or 0.0, figure.low, figure.high) for figure in figures}


def length_charts(runs: Mapping[str, ScoredRun], seed: int) -> tuple[list[Chart], list[str]]:
    """One run gets a curve for each language, and several runs a curve each. Notes say what the curves are over."""
    first = next(iter(runs.values()))
    sources: dict[str, tuple[ScoredRun, str | None]] = {name: (first, name) for name in ("English", "Chinese")}
    curves = {language: curve(first, seed, language) for language in sources} if len(runs) == 1 else {}
    if not any(curves.values()):
        sources = {name: (run, None) for name, run in runs.items()}
        curves = {name: curve(run, seed) for name, run in runs.items()}
    series = {name: points_of(figures) for name, figures in curves.items() if figures}
    order = first.benchmark.length_labels(first.table, first.settings)[0]
    steps = [length for length in order if any(length in points for points in series.values())]
    charts = [Chart("Score by length, with 95% intervals", steps, series)] if series else []
    return charts, [] if first.benchmark.plots_lengths else list(_curve_notes({name: sources[name] for name in series}))


def _curve_notes(sources: Mapping[str, tuple[ScoredRun, str | None]]) -> Iterator[str]:
    yield "Datasets differ in length, so a curve is over only those that have questions at each of its lengths."
    names: dict[str, list[str]] = {}
    for name, source in sources.items():
        names.setdefault(", ".join(alike_tasks(*source)), []).append(name)
    for tasks, own in names.items():
        yield f"For {some(own, len(own))}, those are {tasks}."
