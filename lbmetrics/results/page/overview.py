"""A run at a glance, for its page: the heat map of task by length, and the curves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.formats.document import Cell, Chart, Grid, Point
from lbmetrics.results.length_curves import alike_tasks, curve
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats
from lbmetrics.runs.run import Run
from lbmetrics.statistics.averages import Figure
from lbmetrics.suites.benchmark import Benchmark

_MOST_TASKS = 60
_FULL_SHADE_DIFFERENCE = 1 / 3


def rows_behind(benchmark: Benchmark, breakdown: str, name: str) -> dict[str, str]:
    """The labels of the cards that a figure is made of. A breakdown may be within a length, as `dataset 0-4k` is."""
    whole, _, length = breakdown.rpartition(" ")
    if not benchmark.column_of(breakdown) and benchmark.column_of(whole):
        return {**rows_behind(benchmark, whole, name), "length": length}
    if column := benchmark.column_of(breakdown) or (breakdown if breakdown in ("length", "repeat") else None):
        return {"language" if column == "languages" else column: name}
    if name.lower() in benchmark.reporting.task_sets:
        return {"language": name}
    extra = benchmark.reporting.extra_figures
    return dict(extra.shares.get(name, {})) if extra else {}


def heat_map(title: str, run: Run, link: Mapping[str, str], differences: Floats | None = None) -> Grid:
    """The mean score or, given each question's difference between two runs, the mean of those."""
    benchmark, questions = run.benchmark, run.table.questions
    order, labels = run.sheet.length_labels
    lengths, order = questions.labels(labels), [length for length in order if length in labels]

    def cell(members: Positions, rows: Mapping[str, str]) -> Cell:
        if not len(members):
            return Cell("·", shade=0.0)
        value = run.sheet.mean_of(members, differences)
        if differences is None:
            return Cell(f"{100 * value:.0f}", shade=min(value, 1.0), rows=rows)
        text = f"{round(100 * value):+}" if round(100 * value) else "0"
        return Cell(text, shade=float(np.clip(value / _FULL_SHADE_DIFFERENCE, -1, 1)), rows=rows)

    topics = questions.labels(getattr(run.table, benchmark.reporting.topic_column)).members(benchmark.task_names)
    rows = []
    for name, of_topic in list(topics.items())[:_MOST_TASKS] or [("", np.arange(len(questions)))]:
        chosen = {**link, benchmark.reporting.topic_column: name}
        cells = [cell(of_topic[lengths.among(length)[of_topic]], {**chosen, "length": length}) for length in order]
        rows.append([Cell(benchmark.task_title(name) or "All", rows=chosen), *cells, cell(of_topic, chosen)])
    return Grid([benchmark.reporting.topic_column.capitalize(), *order, "All"], rows, title=title)


def points_of(figures: list[Figure]) -> dict[str, Point]:
    return {figure.name: Point(figure.score or 0.0, figure.low, figure.high) for figure in figures}


def length_charts(runs: Mapping[str, Run], seed: int) -> tuple[list[Chart], list[str]]:
    """One run gets a curve for each language, and several runs a curve each. Notes say what the curves are over."""
    first = next(iter(runs.values()))
    sources: dict[str, tuple[Run, str | None]] = {name: (first, name) for name in ("English", "Chinese")}
    curves = {language: curve(first, seed, language) for language in sources} if len(runs) == 1 else {}
    if not any(curves.values()):
        sources = {name: (run, None) for name, run in runs.items()}
        curves = {name: curve(run, seed) for name, run in runs.items()}
    series = {name: points_of(figures) for name, figures in curves.items() if figures}
    order = first.sheet.length_labels[0]
    steps = [length for length in order if any(length in points for points in series.values())]
    charts = [Chart("Score by length, with 95% intervals", steps, series)] if series else []
    return charts, [] if first.benchmark.lengths.are_alike else list(
        _curve_notes({name: sources[name] for name in series})
    )


def _curve_notes(sources: Mapping[str, tuple[Run, str | None]]) -> Iterator[str]:
    yield "Datasets differ in length, so a curve is over only those that have questions at each of its lengths."
    names: dict[str, list[str]] = {}
    for name, source in sources.items():
        names.setdefault(", ".join(alike_tasks(*source)), []).append(name)
    for tasks, run_names in names.items():
        yield f"For {some(run_names, len(run_names))}, those are {tasks}."
