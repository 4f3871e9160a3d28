"""Where a chart's marks go, within the view box of the page's template."""

from __future__ import annotations

from typing import NamedTuple

from lbmetrics.formats.document import Chart, interval, percent

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 408, 12, 226


class Mark(NamedTuple):
    x: float
    y: float
    top: float
    bottom: float
    tip: str


class Drawing(NamedTuple):
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    series: dict[str, list[Mark]]


def drawing(chart: Chart) -> Drawing:
    bounds = [
        value for points in chart.series.values() for point in points.values() for value in point if value is not None
    ]
    floor, ceiling = min(int(10 * min(bounds)), 9), int(10 * max(bounds)) + 1  # in tenths
    ceiling = min(ceiling, 10) if max(bounds) <= 1 else ceiling
    x = {step: _LEFT + (n + 0.5) / len(chart.steps) * (_RIGHT - _LEFT) for n, step in enumerate(chart.steps)}

    def y(value: float) -> float:
        return round(_BOTTOM - (10 * value - floor) / (ceiling - floor) * (_BOTTOM - _TOP), 1)

    series = {}
    for n, (name, points) in enumerate(chart.series.items()):
        shift = 6 * n - 3 * (len(chart.series) - 1)  # so that the intervals of two curves do not hide each other
        series[name] = [
            Mark(
                round(x[step] + shift, 1),
                y(score),
                y(score if high is None else high),
                y(score if low is None else low),
                f"{name}, {step}: {percent(score)} ({interval(low, high) or 'no interval'})",
            )
            for step, (score, low, high) in points.items()
        ]
    y_ticks = [(y(tenth / 10), str(10 * tenth)) for tenth in range(floor, ceiling + 1)]
    return Drawing([(round(at, 1), step) for step, at in x.items()], y_ticks, series)
