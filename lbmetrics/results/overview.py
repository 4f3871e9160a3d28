"""Heat maps and length charts of runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Cell, Chart, Grid, Point
from lbmetrics.rows.averages import Average, Figure
from lbmetrics.rows.intervals import Bootstrap, figures
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats
from lbmetrics.runs.run import Run
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import Scoresheet

# A run's scores against context length.

_ENOUGH_ROWS = 5


def curve(run: Run, seed: int, language: str | None = None) -> list[Figure]:
    """Where a benchmark's lengths hold unlike tasks, the curve is over those that every length has."""
    chosen = _in_language(run, language)
    if not run.benchmark.lengths.are_alike:
        chosen &= run.table.task.among(*alike_tasks(run, language))
    return list(figures(_averages(run.sheet, chosen), Bootstrap(seed)))


def alike_tasks(run: Run, language: str | None = None) -> list[str]:
    """The tasks with several rows at every length or, failing those, with any."""
    order, labels = run.sheet.length_labels
    chosen = _in_language(run, language)
    parts = [np.flatnonzero(chosen & labels.among(length)) for length in order]
    sizes = [run.table.task.take(rows).counts() for rows in parts if len(rows)]
    fewest = {task: min((counts.get(task, 0) for counts in sizes), default=0) for task in sorted(run.table.task.values)}
    # A task weighs the same however few its rows, so one stray row would swing the curve.
    enough = _ENOUGH_ROWS if max(fewest.values()) >= _ENOUGH_ROWS else 1
    return [task for task, rows in fewest.items() if rows >= enough]


def length_averages(sheet: Scoresheet) -> list[Average]:
    """The benchmark's own average at each length, over all the rows there."""
    return _averages(sheet, np.ones(len(sheet.table), bool))


def _in_language(run: Run, language: str | None) -> NDArray[np.bool_]:
    table, benchmark = run.table, run.benchmark
    chosen = np.ones(len(table), bool)
    if language:
        languages = {task.name: task.languages for task in benchmark.tasks}
        chosen = table.language.among(language) | table.task.where(lambda name: languages.get(name) == (language,))
        if chosen.any():  # v1's code counts for both languages, but makes no curve for one that the run lacks
            chosen |= table.task.where(lambda name: language in languages.get(name, ()))
    return chosen


def _averages(sheet: Scoresheet, chosen: NDArray[np.bool_]) -> list[Average]:
    table = sheet.table
    order, labels = sheet.length_labels
    parts = {length: np.flatnonzero(chosen & labels.among(length)) for length in order}
    return [
        replace(replace(sheet, table=table.take(rows)).overall(), breakdown="length", name=length, partial=False)
        for length, rows in parts.items()
        if len(rows)
    ]


def effective_length(points: Sequence[Figure], threshold: float) -> str | None:
    """The last length up to which a curve keeps `threshold` of its first score."""
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a share of the shortest length's score, such as 0.9.")
    if not points or not (first := points[0].score):
        return None
    return list(takewhile(lambda point: (point.score or 0) >= threshold * first, points))[-1].name


def effective_length_sentence(run: Run) -> str:
    """For a benchmark that has a mark of its own for that."""
    mark = run.benchmark.lengths.effective_above
    if mark is None or not run.sheet.length_labels[0]:
        return ""
    reached = run.sheet.effective_length or "none"
    return f"The effective length, which is the longest that scores above {100 * mark:g}, is {reached}."


# A run at a glance, for its page: the heat map of task by length, and the curves.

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
