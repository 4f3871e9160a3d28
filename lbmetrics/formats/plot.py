"""Charts drawn with matplotlib."""

from __future__ import annotations

import io
import math
import os
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.document import Chart, Picture, Point, visible

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import BarContainer
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage
    from matplotlib.projections.polar import PolarAxes

    _Handles = dict[str, Artist | BarContainer]
    """What the legend shows, by name."""

# One panel: curves, bars, a radar or a heat map.

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and hatches differ too, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS, _HATCHES, _DASHES = "osD^vPX*<>", ("", "////", "...."), ("--", ":", "-.")
_GREY, _LIGHT_GREY = "#444444", "#e5e5e5"
_RANGE_FOR_A_LOG_AXIS = 4
_GAP_OF_CURVES = 0.018  # of the axis
_INCHES_A_CHARACTER = 0.085


class _Style(NamedTuple):
    colour: str
    marker: str
    hatch: str


def _label(text: str, longest: int = 48) -> str:
    """A user's text as a label. Dollar signs are escaped, or matplotlib would read a formula."""
    shown = visible(text)
    if len(shown) > longest:
        shown = f"{shown[: longest // 3]}…{shown[longest // 3 - longest :]}"
    return shown.replace("$", r"\$")


def _panel_inches(picture: Picture) -> tuple[float, float]:
    """The width and height of one panel."""
    chart, is_alone = picture.panels[0], len(picture.panels) == 1
    if picture.kind == "heatmap":
        return max(0.42 * len(chart.steps), 1.6), max(0.24 * len(chart.series), 0.8)
    if picture.kind == "bars":
        return min(max(len(chart.steps) * (0.11 * len(chart.series) + 0.2), 3.6), 16), 2.6
    if picture.kind == "radar":
        return 3.6, 3.6
    return (max(4.0, 0.3 * len(chart.steps)), 2.6) if is_alone else (2.4, 1.8)


def _draw_panels(picture: Picture, all_axes: Sequence[Axes], columns: int) -> _Handles:
    """A series looks the same in every panel."""
    names = dict.fromkeys(name for chart in picture.panels for name in chart.series)
    styles = {name: _style(number) for number, name in enumerate(names)}
    handles: _Handles = {}
    for place, (axes, chart) in enumerate(zip(all_axes, picture.panels, strict=True)):
        starts_a_row = place % columns == 0
        if picture.kind == "heatmap":
            image = _heat_map(axes, chart, _colour_range(picture), names_rows=starts_a_row)
            if place == columns - 1:
                _colour_bar(axes, image, chart.axes[1])
        elif picture.kind == "radar":
            handles.update(_radar(cast("PolarAxes", axes), chart, styles))
        else:
            handles.update((_bars if picture.kind == "bars" else _curves)(axes, chart, styles))
            _frame(axes, chart, names_values=starts_a_row)
        if place + columns >= len(all_axes) and picture.kind != "radar":
            axes.set_xlabel(_label(chart.axes[0]))
        if chart.title:
            axes.set_title(_label(chart.title, longest=30), fontsize="medium")
    return handles


def _style(number: int) -> _Style:
    turn, colour = divmod(number, len(_COLOURS))
    return _Style(_COLOURS[colour], _MARKERS[number % len(_MARKERS)], _HATCHES[turn % len(_HATCHES)])


def _points_of(series: Mapping[str, Point], steps: Sequence[str]) -> list[float]:
    """NaN leaves a gap where a step has no score."""
    return [100 * series[step].score if step in series else math.nan for step in steps]


def _intervals(axes: Axes, places: Mapping[str, float], series: Mapping[str, Point], colour: str, alpha: float) -> None:
    for step, (_, low, high) in series.items():
        if low is not None and high is not None:
            axes.vlines(places[step], 100 * low, 100 * high, color=colour, alpha=alpha, linewidth=1.2)


def _figure_of(axes: Axes) -> Figure:
    """The root figure, also where the axes are in a subfigure."""
    return axes.figure.figure


def _inches(axes: Axes) -> tuple[float, float]:
    position, figure = axes.get_position(), _figure_of(axes)
    return position.width * figure.get_figwidth(), position.height * figure.get_figheight()


def _ticks(axes: Axes, places: Mapping[str, float]) -> None:
    """The labels lean if they would touch."""
    labels = [_label(step, longest=36) for step in places]
    room = _inches(axes)[0] / len(labels)
    is_crowded = _INCHES_A_CHARACTER * max(map(len, labels)) > room
    leaning: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(list(places.values()), labels, **leaning)
    axes.minorticks_off()


def _upright(text: str, axes: Axes) -> str:
    """A label that runs along the side of a panel, in lines no longer than that."""
    _, height = _inches(axes)
    return textwrap.fill(_label(text), max(int(height / _INCHES_A_CHARACTER), 16), break_long_words=False)


def _frame(axes: Axes, chart: Chart, *, names_values: bool) -> None:
    if chart.shows_differences:
        axes.axhline(0, color=_GREY, linewidth=0.8)
    if names_values:
        axes.set_ylabel(_upright(chart.axes[1], axes))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=_LIGHT_GREY)
    axes.set_axisbelow(True)


def _curves(axes: Axes, chart: Chart, styles: Mapping[str, _Style]) -> _Handles:
    places = dict(zip(chart.steps, chart.places or range(len(chart.steps)), strict=True))
    is_log = bool(chart.places) and 0 < _RANGE_FOR_A_LOG_AXIS * min(chart.places) < max(chart.places) > 1
    first, last = min(places.values()), max(places.values())
    handles: _Handles = {}
    for number, (name, series) in enumerate(chart.series.items()):
        # The curves stand a little apart, so that their intervals do not hide each other.
        shift = (number - (len(chart.series) - 1) / 2) * min(_GAP_OF_CURVES, 4 * _GAP_OF_CURVES / len(chart.series))
        moved = {
            step: place * (last / first) ** shift if is_log else place + (last - first) * shift
            for step, place in places.items()
            if step in series
        }
        colour, marker, _ = styles[name]
        scores = _points_of(series, list(moved))
        (handles[name],) = axes.plot(list(moved.values()), scores, color=colour, marker=marker, markersize=5)
        _intervals(axes, moved, series, colour, alpha=0.5)
    for number, (name, (score, low, high)) in enumerate(chart.levels.items()):
        handles[name] = axes.axhline(100 * score, color=_GREY, linestyle=_DASHES[number % len(_DASHES)], linewidth=1)
        if low is not None and high is not None:
            axes.axhspan(100 * low, 100 * high, color=_GREY, alpha=0.08, linewidth=0)
    if is_log:
        axes.set_xscale("log", base=2)
    _ticks(axes, places)
    return handles


def _bars(axes: Axes, chart: Chart, styles: Mapping[str, _Style]) -> _Handles:
    width = 0.8 / len(chart.series)
    handles: _Handles = {}
    for number, (name, series) in enumerate(chart.series.items()):
        shift = (number + 0.5) * width - 0.4
        places = {step: place + shift for place, step in enumerate(chart.steps) if step in series}
        colour, _, hatch = styles[name]
        scores = _points_of(series, list(places))
        handles[name] = axes.bar(
            list(places.values()), scores, width, color=colour, hatch=hatch, edgecolor="white", linewidth=0
        )
        _intervals(axes, places, series, "#777777" if colour == _COLOURS[-1] else _GREY, alpha=1)
    axes.set_xlim(-0.6, len(chart.steps) - 0.4)
    _ticks(axes, {step: place for place, step in enumerate(chart.steps)})
    return handles


def _radar(axes: PolarAxes, chart: Chart, styles: Mapping[str, _Style]) -> _Handles:
    angles = np.linspace(0, 2 * math.pi, len(chart.steps) + 1)
    axes.set_theta_offset(math.pi / 2)  # it starts at the top, and goes clockwise
    axes.set_theta_direction(-1)
    handles: _Handles = {}
    for name, series in chart.series.items():
        radii, style = _points_of(series, [*chart.steps, chart.steps[0]]), styles[name]
        (handles[name],) = axes.plot(angles, radii, color=style.colour, marker=style.marker, markersize=4)
    axes.set_xticks(angles[:-1], [_label(step, longest=24) for step in chart.steps])
    for label, angle in zip(axes.get_xticklabels(), angles, strict=False):
        side = round(math.sin(angle), 6)
        label.set_horizontalalignment("left" if side > 0 else "right" if side < 0 else "center")
    axes.set_ylim(bottom=0)
    axes.set_rlabel_position(180 / len(chart.steps))
    axes.tick_params(axis="x", pad=-2)
    axes.tick_params(axis="y", labelsize="x-small", labelcolor=_GREY)
    axes.grid(color=_LIGHT_GREY)
    axes.spines["polar"].set_color(_LIGHT_GREY)
    return handles


def _colour_range(picture: Picture) -> tuple[float, float]:
    """One range for all panels, so that their colours can be compared."""
    points = [point for chart in picture.panels for series in chart.series.values() for point in series.values()]
    values = [100 * point.score for point in points]
    if picture.panels[0].shows_differences:
        largest = max(1, *map(abs, values))
        return -largest, largest
    return min(10 * math.floor(min(values) / 10), 90), max(100, *values)


def _heat_map(axes: Axes, chart: Chart, limits: tuple[float, float], *, names_rows: bool) -> AxesImage:
    values = np.array([_points_of(series, chart.steps) for series in chart.series.values()])
    colours = "RdBu" if chart.shows_differences else "YlGnBu"
    image = axes.imshow(values, cmap=colours, vmin=limits[0], vmax=limits[1], aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = "·" if math.isnan(value) else f"{value:{'+' if chart.shows_differences else ''}.1f}"
        depth = abs(value) / limits[1] if chart.shows_differences else (value - limits[0]) / (limits[1] - limits[0])
        colour = "white" if depth > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize="x-small", color=colour)
    _ticks(axes, {step: place for place, step in enumerate(chart.steps)})
    axes.set_yticks(range(len(values)), [_label(name) if names_rows else "" for name in chart.series])
    axes.tick_params(length=0, labelsize="small")
    axes.spines[:].set_visible(False)
    return image


def _colour_bar(axes: Axes, image: AxesImage, title: str) -> None:
    inch = 1 / _inches(axes)[0]
    bar = axes.figure.colorbar(
        image, cax=axes.inset_axes((1 + 0.12 * inch, 0, 0.12 * inch, 1)), label=_upright(title, axes)
    )
    bar.outline.set_visible(False)


# A picture as a matplotlib figure: its panels, legend and caption, and the file that it becomes.

_FILE_KINDS = ("pdf", "png", "svg")
# matplotlib's own font has no Chinese. It turns to these, if they are installed.
_CHINESE_FONTS = {"Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei"}
_PANELS_A_ROW, _NAMES_A_LEGEND_COLUMN = 4, 17
_CAPTION_CHARACTERS_AN_INCH = 14
_INSET_MARGINS = (0.22, 0.4)  # of a panel's place, for its ticks and title


def _require_matplotlib() -> None:
    import_extra("matplotlib", "matplotlib", "A plot")


def file_kind(path: PathLike) -> str:
    """Also checks that pictures can be drawn, so that a caller can fail before any long work."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path is {brief(path)}. Name a file, or give axes by their keyword, as ax=...")
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in _FILE_KINDS:
        raise InputError(f"{path} names no kind of picture. End it with .pdf, .png or .svg.", code="bad_output")
    _require_matplotlib()
    return kind


def as_file(figure: Figure, kind: str) -> bytes:
    figure.savefig(output := io.BytesIO(), format=kind, dpi=200, bbox_inches="tight")
    return output.getvalue()


def drawn(picture: Picture, host: Axes | None = None) -> Figure:
    """A new figure or, where `host` is a caller's axes, the figure of those, with everything drawn within them."""
    _require_matplotlib()
    from matplotlib import font_manager, rc_context, rcParams
    from matplotlib.axes import Axes

    if host is not None and not isinstance(host, Axes):
        raise InputError(f"ax is {brief(host)}. Give one matplotlib Axes, as from plt.subplots().")
    installed = {font.name for font in font_manager.fontManager.ttflist}
    with rc_context({"font.family": [*rcParams["font.family"], *sorted(_CHINESE_FONTS & installed)]}):
        all_axes = _new_axes(picture) if host is None else _axes_within(host, picture)
        columns = _shape(picture)[1]
        handles = _draw_panels(picture, all_axes, columns)
        if handles:
            is_inside = host is not None and picture.kind == "curve" and len(all_axes) == 1
            _legend(all_axes[columns - 1], handles, picture.kind, is_inside=is_inside)
        _caption(all_axes, picture, host)
        if host is None:
            _fit_figure(all_axes)
    return _figure_of(all_axes[0])


def _shape(picture: Picture) -> tuple[int, int]:
    """The numbers of rows and columns of panels."""
    rows = math.ceil(len(picture.panels) / _PANELS_A_ROW)
    return rows, math.ceil(len(picture.panels) / rows)


def _projection(picture: Picture) -> str:
    return "polar" if picture.kind == "radar" else "rectilinear"


def _new_axes(picture: Picture) -> list[Axes]:
    from matplotlib.figure import Figure

    rows, columns = _shape(picture)
    width, height = _panel_inches(picture)
    figure = Figure(figsize=(1.3 * width * columns, 1.3 * height * rows))
    grid = figure.add_gridspec(rows, columns, wspace=0.12 if picture.kind == "heatmap" else 0.25, hspace=0.75 / height)
    places = range(len(picture.panels))
    return [figure.add_subplot(grid[place], projection=_projection(picture)) for place in places]


def _fit_figure(all_axes: Sequence[Axes]) -> None:
    """The figure grows around the labels and the legend, so that long ones do not squeeze the panels."""
    figure = _figure_of(all_axes[0])
    whole = figure.get_tightbbox().padded(0.1)
    for axes in all_axes:
        left, bottom, width, height = axes.get_position().bounds * np.tile(figure.get_size_inches(), 2)
        axes.set_position(np.array([left - whole.x0, bottom - whole.y0, width, height]) / np.tile(whole.size, 2))
    figure.set_size_inches(whole.size)


def _axes_within(host: Axes, picture: Picture) -> list[Axes]:
    if len(picture.panels) == 1 and host.name == _projection(picture):
        return [host]
    host.set_axis_off()
    rows, columns = _shape(picture)
    across, down = _INSET_MARGINS if len(picture.panels) > 1 else (0, 0)
    down = down if rows > 1 else 0
    all_axes = []
    for place in range(len(picture.panels)):
        row, column = divmod(place, columns)
        left, bottom = (column + across / 2) / columns, (rows - row - 1 + down / 2) / rows
        bounds = (left, bottom, (1 - across) / columns, (1 - down) / rows)
        all_axes.append(host.inset_axes(bounds, projection=_projection(picture)))
    return all_axes


def _legend(axes: Axes, handles: _Handles, kind: str, *, is_inside: bool) -> None:
    labels = [f" {_label(name)}" for name in handles]  # matplotlib would drop a name that starts with _
    corner = (1.3 if kind == "radar" else 1, 1)  # a radar has labels around it
    place: dict[str, Any] = {} if is_inside else {"loc": "upper left", "bbox_to_anchor": corner}
    columns = math.ceil(len(labels) / _NAMES_A_LEGEND_COLUMN)
    axes.legend(handles.values(), labels, frameon=False, fontsize="small", ncols=columns, **place)


def _caption(all_axes: Sequence[Axes], picture: Picture, host: Axes | None) -> None:
    """Above the first panel, and above that panel's own title."""
    if not picture.caption:
        return
    inches = _figure_of(all_axes[0]).get_figwidth() if host is None else _inches(host)[0]
    text = textwrap.fill(_label(picture.caption, longest=400), max(int(_CAPTION_CHARACTERS_AN_INCH * inches), 30))
    lift = 26 if picture.panels[0].title or picture.kind == "radar" else 8
    all_axes[0].annotate(
        text, (0, 1), (0, lift), "axes fraction", "offset points", fontsize="small", color=_GREY, va="bottom"
    )
