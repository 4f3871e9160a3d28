"""A chart as a picture for a paper."""

from __future__ import annotations

import io
import textwrap
from itertools import cycle
from pathlib import Path
from typing import Any

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, import_extra
from lbmetrics.formats.document import Chart, Point
from lbmetrics.formats.escaping import visible

_KINDS = ("pdf", "png", "svg")
# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers differ too, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS, _DASHES = "osD^vPX*<>", ("--", ":", "-.")
_RANGE_FOR_A_LOG_AXIS = 4
_TITLE_WIDTH = 55


def picture_kind(path: PathLike) -> str:
    """Also checks that pictures can be drawn, so that a caller can fail before any long work."""
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in _KINDS:
        raise InputError(f"{path} names no kind of picture. End it with .pdf, .png or .svg.", code="bad_output")
    import_extra("matplotlib", "matplotlib", "A plot")
    return kind


def _text(text: str) -> str:
    return visible(text).replace("$", r"\$")  # or matplotlib would read it as a formula


def _bounds(point: Point) -> tuple[float, float]:
    return 100 * (point.score if point.low is None else point.low), 100 * (
        point.score if point.high is None else point.high
    )


def as_picture(chart: Chart, kind: str) -> bytes:
    figure = import_extra("matplotlib.figure", "matplotlib", "A plot").Figure(figsize=(5.2, 3.4))
    axes, places = figure.subplots(), dict(zip(chart.steps, chart.places or range(len(chart.steps)), strict=True))
    handles: list[Any] = []
    for points, colour, marker in zip(chart.series.values(), cycle(_COLOURS), cycle(_MARKERS), strict=False):
        x = [places[step] for step in points]
        handles += axes.plot(
            x, [100 * point.score for point in points.values()], color=colour, marker=marker, markersize=5
        )
        axes.vlines(x, *zip(*map(_bounds, points.values()), strict=True), color=colour, alpha=0.45, linewidth=1.5)
    for point, dashes in zip(chart.levels.values(), cycle(_DASHES), strict=False):
        handles.append(axes.axhline(100 * point.score, color="#444444", linestyle=dashes, linewidth=1))
        axes.axhspan(*_bounds(point), color="#444444", alpha=0.08, linewidth=0)
    if chart.places and 0 < _RANGE_FOR_A_LOG_AXIS * min(chart.places) < max(chart.places) > 1:
        axes.set_xscale("log", base=2)
    axes.set_xticks(list(places.values()), list(map(_text, places)))
    axes.minorticks_off()
    axes.set(xlabel=_text(chart.axes[0]), ylabel=_text(chart.axes[1]))
    axes.set_title(textwrap.fill(_text(chart.title), _TITLE_WIDTH), fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e5e5")
    names = [f" {_text(name)}" for name in (*chart.series, *chart.levels)]  # a name that starts with _ would be dropped
    axes.legend(
        handles,
        names,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize="small",
        ncols=len(names) // 17 + 1,
    )
    figure.savefig(output := io.BytesIO(), format=kind, dpi=200, bbox_inches="tight")
    return output.getvalue()
