"""The page's heat maps and curves, as plain numbers for its template. No meaning rests on hue."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lbmetrics.registry import list_scorers
from lbmetrics.rendering.reports import label
from lbmetrics.rendering.tables import interval, percent
from lbmetrics.reports.figures import Figure
from lbmetrics.reports.settings import Settings
from lbmetrics.reports.table import Table, mean
from lbmetrics.statistics.lengths import curve, length_labels

_MOST_TASKS = 60
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 408, 12, 226  # within the template's view box


@dataclass(frozen=True)
class Cell:
    text: str
    shade: float
    negative: bool
    questions: int


@dataclass(frozen=True)
class HeatMap:
    title: str
    columns: list[str]
    rows: list[tuple[str, str, list[Cell | None]]]
    of_differences: bool


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    top: float
    bottom: float
    tip: str


@dataclass(frozen=True)
class Chart:
    title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    series: list[tuple[str, list[Point]]]


def heat_map(title: str, table: Table, settings: Settings, differences: NDArray[np.float64] | None = None) -> HeatMap:
    """Task by length: the mean score or, given each question's difference between two runs, the mean of those."""
    questions, (order, labels) = table.questions, length_labels(table, settings)
    values = questions.means(table.scores) if differences is None else differences
    lengths = np.array([labels[row] for row in questions.first_row.tolist()], dtype=object)
    names = (
        [domain or "All" for domain in questions.labels("domain")]
        if settings.family == "v2"
        else questions.labels("task")
    )

    def cell(members: NDArray[np.intp]) -> Cell | None:
        if not len(members):
            return None
        value = mean(values[members])
        text, shade = (
            (f"{100 * value:.0f}", value) if differences is None else (f"{round(100 * value):+}", 3 * abs(value))
        )
        return Cell(text.replace("+0", "0"), min(shade, 1.0), value < -0.005, len(members))

    tasks = list(questions.buckets(names, list_scorers()).items())[:_MOST_TASKS]
    rows = [
        (name, label("", name).removeprefix(name), [*(cell(own[lengths[own] == n]) for n in order), cell(own)])
        for name, own in tasks
    ]
    return HeatMap(title, [*order, "All"], rows, differences is not None)


def length_charts(tables: dict[str, Table], settings: Settings, seed: int) -> list[Chart]:
    """One chart a run, with a curve a language, all on one scale."""
    curves = {
        name: {key: found for key in ("English", "Chinese") if (found := curve(table, settings, seed, key))}
        or {"All": curve(table, settings, seed)}
        for name, table in tables.items()
    }
    points = [point for run in curves.values() for own in run.values() for point in own]
    if not points:
        return []
    bounds = [value for point in points for value in (point.low, point.score, point.high) if value is not None]
    floor, ceiling = min(int(10 * min(bounds)), 9), int(10 * max(bounds)) + 1  # in tenths
    ceiling = min(ceiling, 10) if max(bounds) <= 1 else ceiling

    def y(value: float) -> float:
        return round(_BOTTOM - (10 * value - floor) / (ceiling - floor) * (_BOTTOM - _TOP), 1)

    def point(figure: Figure, x: float, language: str) -> Point:
        score = figure.score or 0.0
        top, bottom = (y(score if bound is None else bound) for bound in (figure.high, figure.low))
        tip = f"{language}, {figure.name}: {percent(score)} ({interval(figure.low, figure.high) or 'one question'})"
        return Point(round(x, 1), y(score), top, bottom, tip)

    charts = []
    for name, run in curves.items():
        order = length_labels(tables[name], settings)[0]
        x = {length: _LEFT + (n + 0.5) / len(order) * (_RIGHT - _LEFT) for n, length in enumerate(order)}
        series = [
            (language, [point(figure, x[figure.name] + 10 * n - 5 * (len(run) - 1), language) for figure in own])
            for n, (language, own) in enumerate(run.items())
        ]
        y_ticks = [(y(tenth / 10), str(10 * tenth)) for tenth in range(floor, ceiling + 1)]
        charts.append(Chart(name, [(round(at, 1), length) for length, at in x.items()], y_ticks, series))
    return charts
