"""Charts drawn with matplotlib."""

from __future__ import annotations

import io
import math
import os
import textwrap
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from lbmetrics.base.files import PathLike, write_bytes
from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.document import Chart, Picture, Point, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.projections.polar import PolarAxes

# A picture as a matplotlib figure: its panels, legend and caption, and the file that it becomes.

# matplotlib's own font has no Chinese. It turns to these, if they are installed.
_CHINESE_FONTS = {"Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei"}
_PANELS_A_ROW, _NAMES_A_LEGEND_COLUMN = 4, 17
_CAPTION_CHARACTERS_AN_INCH = 14
_MARGIN_ACROSS, _MARGIN_DOWN = 0.22, 0.4  # of a panel's place, for its ticks and title


def file_kind(path: PathLike) -> str:
    """Also checks that pictures can be drawn, so that a caller can fail before any long work."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path is {brief(path)}. Name a file, or give axes by their keyword, as ax=...")
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in ("pdf", "png", "svg"):
        raise InputError(f"{path} names no kind of picture. End it with .pdf, .png or .svg.", code="bad_output")
    import_extra("matplotlib", "matplotlib", "A plot")
    return kind


def plotted(picture: Picture, path: PathLike | None, host: Axes | None, protected: Collection[Path]) -> Figure:
    """The picture's figure, which is also written to `path` if there is one."""
    kind = None if path is None else file_kind(path)
    figure = drawn(picture, host)
    if path is not None:
        figure.savefig(output := io.BytesIO(), format=kind, dpi=200, bbox_inches="tight")
        write_bytes(path, [output.getvalue()], protected)
    return figure


def drawn(picture: Picture, host: Axes | None = None) -> Figure:
    """A new figure or, where `host` is a caller's axes, the figure of those, with everything drawn within them."""
    import_extra("matplotlib", "matplotlib", "A plot")
    from matplotlib import font_manager, rc_context, rcParams
    from matplotlib.axes import Axes

    if host is not None and not isinstance(host, Axes):
        raise InputError(f"ax is {brief(host)}. Give one matplotlib Axes, as from plt.subplots().")
    rows = math.ceil(len(picture.panels) / _PANELS_A_ROW)
    columns = math.ceil(len(picture.panels) / rows)
    projection = "polar" if picture.kind == "radar" else "rectilinear"
    installed = {font.name for font in font_manager.fontManager.ttflist}
    with rc_context({"font.family": [*rcParams["font.family"], *sorted(_CHINESE_FONTS & installed)]}):
        if host is None:
            all_axes = _new_axes(picture, rows, columns, projection)
        else:
            all_axes = _axes_within(host, len(picture.panels), rows, columns, projection)
        figure = all_axes[0].figure.figure  # the root figure, also where the axes are in a subfigure
        _draw_panels(picture, all_axes, columns)
        _legend(all_axes, columns, picture.kind, is_inside=all_axes == [host] and picture.kind == "curve")
        _caption(all_axes[0], picture, figure.get_figwidth() if host is None else _inches(host)[0])
        if host is None:
            _fit_figure(figure, all_axes)
    return figure


def _new_axes(picture: Picture, rows: int, columns: int, projection: str) -> list[Axes]:
    from matplotlib.figure import Figure

    steps, series = len(picture.panels[0].steps), len(picture.panels[0].series)
    width, height = {  # of one panel, in inches
        "heatmap": (max(0.42 * steps, 1.6), max(0.24 * series, 0.8)),
        "bars": (min(max(steps * (0.11 * series + 0.2), 3.6), 16), 2.6),
        "radar": (3.6, 3.6),
        "curve": (max(4.0, 0.3 * steps), 2.6) if len(picture.panels) == 1 else (2.4, 1.8),
    }[picture.kind]
    figure = Figure(figsize=(1.3 * width * columns, 1.3 * height * rows))
    grid = figure.add_gridspec(rows, columns, wspace=0.12 if picture.kind == "heatmap" else 0.25, hspace=0.75 / height)
    return [figure.add_subplot(grid[place], projection=projection) for place in range(len(picture.panels))]


def _axes_within(host: Axes, count: int, rows: int, columns: int, projection: str) -> list[Axes]:
    if count == 1 and host.name == projection:
        return [host]
    host.set_axis_off()
    across, down = _MARGIN_ACROSS * (columns > 1), _MARGIN_DOWN * (rows > 1)
    size = ((1 - across) / columns, (1 - down) / rows)
    places = (divmod(place, columns) for place in range(count))
    corners = (((column + across / 2) / columns, (rows - row - 1 + down / 2) / rows) for row, column in places)
    return [host.inset_axes((*corner, *size), projection=projection) for corner in corners]


def _fit_figure(figure: Figure, all_axes: Sequence[Axes]) -> None:
    """The figure grows around the labels and the legend, so that long ones do not squeeze the panels."""
    whole = figure.get_tightbbox().padded(0.1)
    for axes in all_axes:
        left, bottom, width, height = axes.get_position().bounds * np.tile(figure.get_size_inches(), 2)
        axes.set_position(np.array([left - whole.x0, bottom - whole.y0, width, height]) / np.tile(whole.size, 2))
    figure.set_size_inches(whole.size)


def _legend(all_axes: Sequence[Axes], columns: int, kind: str, *, is_inside: bool) -> None:
    """One for all the panels, beside the first row."""
    entries = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in all_axes)
    if handles := {label: handle for of_panel in entries for handle, label in of_panel}:
        corner = (1.3 if kind == "radar" else 1, 1)  # a radar has labels around it
        place: dict[str, Any] = {} if is_inside else {"loc": "upper left", "bbox_to_anchor": corner}
        ncols = math.ceil(len(handles) / _NAMES_A_LEGEND_COLUMN)
        all_axes[columns - 1].legend(handles.values(), handles, frameon=False, fontsize="small", ncols=ncols, **place)


def _caption(axes: Axes, picture: Picture, inches: float) -> None:
    """Above the first panel, and above that panel's own title."""
    text = textwrap.fill(_label(picture.caption, longest=800), max(int(_CAPTION_CHARACTERS_AN_INCH * inches), 30))
    lift = 26 if picture.panels[0].title or picture.kind == "radar" else 8
    if text:
        axes.annotate(text, (0, 1), (0, lift), "axes fraction", "offset points", size="small", color=_GREY, va="bottom")


# One panel: curves, bars, a radar or a heat map.

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and hatches differ too, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS, _HATCHES, _DASHES = "osD^vPX*<>", ("", "////", "...."), ("--", ":", "-.")
_GREY, _BACKGROUND, _LIGHT_GREY = "#444444", "#c4c4c4", "#e5e5e5"
_BOLD_LINE = {"linewidth": 3, "markersize": 7, "zorder": 4}
_Styles = Mapping[str, Mapping[str, Any]]
_RANGE_FOR_A_LOG_AXIS = 4
_GAP_OF_CURVES = 0.018  # of the axis
_INCHES_A_CHARACTER = 0.085
_LONGEST_NAME = 200


def _draw_panels(picture: Picture, all_axes: Sequence[Axes], columns: int) -> None:
    styles = _styles(picture)
    for place, (axes, chart) in enumerate(zip(all_axes, picture.panels, strict=True)):
        if chart.title:
            axes.set_title(_name(chart.title, 30), fontsize="medium")
        if picture.kind == "radar":
            _radar(cast("PolarAxes", axes), chart, styles)
            continue
        starts_a_row = place % columns == 0
        if picture.kind == "heatmap":
            _heat_map(axes, chart, picture, names_rows=starts_a_row, has_key=place == columns - 1)
        else:
            (_bars if picture.kind == "bars" else _curves)(axes, chart, styles)
            _frame(axes, chart, names_values=starts_a_row)
        if place + columns >= len(all_axes):
            axes.set_xlabel(_label(chart.axes[0]))


def _styles(picture: Picture) -> _Styles:
    """A series looks the same in every panel. The grey ones share one entry of the legend, which comes last."""
    names = list(dict.fromkeys(name for chart in picture.panels for name in chart.series))
    named = sorted((name for name in names if name not in picture.in_grey), key=lambda name: name not in picture.yours)
    are_bars, styles = picture.kind == "bars", dict[str, dict[str, Any]]()
    for number, name in enumerate(named):
        turn, colour = divmod(number, len(_COLOURS))
        style = styles[name] = {"label": _legend_label(name), "color": _COLOURS[colour]}
        if are_bars:
            style["hatch"] = _HATCHES[turn % len(_HATCHES)]
        else:
            style.update(marker=_MARKERS[number % len(_MARKERS)], markersize=4, zorder=3)
        if name in picture.yours:
            style.update({"edgecolor": "black", "linewidth": 1} if are_bars else _BOLD_LINE)
    background: dict[str, Any] = {"label": f" {len(names) - len(named)} other runs", "color": _BACKGROUND}
    if not are_bars:
        background |= {"linewidth": 0.6, "zorder": 1}
    return styles | {name: background for name in names if name not in named}


def _legend_label(name: str) -> str:
    return f" {_name(name, 48)}"  # matplotlib would drop a name that starts with _


def _name(name: str, width: int) -> str:
    """A run's name on several lines. Two runs may differ in just the part that shortening would cut."""
    return "\n".join(map(_label, textwrap.wrap(visible(name)[:_LONGEST_NAME], width)))


def _label(text: str, longest: int = 48) -> str:
    """A user's text as a label. Dollar signs are escaped, or matplotlib would read a formula."""
    shown = visible(text)
    if len(shown) > longest:
        shown = f"{shown[: longest // 3]}…{shown[longest // 3 - longest :]}"
    return shown.replace("$", r"\$")


def _points_of(series: Mapping[str, Point], steps: Sequence[str]) -> list[float]:
    """NaN leaves a gap where a step has no score."""
    return [100 * series[step].score if step in series else math.nan for step in steps]


def _intervals(axes: Axes, places: Mapping[str, float], series: Mapping[str, Point], colour: str, alpha: float) -> None:
    for step, (_, low, high) in series.items():
        if low is not None and high is not None:
            axes.vlines(places[step], 100 * low, 100 * high, color=colour, alpha=alpha, linewidth=1.2)


def _inches(axes: Axes) -> tuple[float, float]:
    position, figure = axes.get_position(), axes.figure.figure
    return position.width * figure.get_figwidth(), position.height * figure.get_figheight()


def _ticks(axes: Axes, places: Mapping[str, float]) -> None:
    """The labels lean if they would touch."""
    labels = [_label(step, longest=36) for step in places]
    room = _inches(axes)[0] / len(labels)
    is_crowded = _INCHES_A_CHARACTER * max(map(len, labels)) > room
    leaning: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(list(places.values()), labels, **leaning)
    axes.minorticks_off()


def _value_title(axes: Axes, chart: Chart) -> str:
    """It runs along the side of a panel, in lines no longer than that."""
    text = _label(f"Difference from {chart.baseline}" if chart.baseline else chart.axes[1])
    return textwrap.fill(text, max(int(_inches(axes)[1] / _INCHES_A_CHARACTER), 16), break_long_words=False)


def _frame(axes: Axes, chart: Chart, *, names_values: bool) -> None:
    if chart.baseline:
        axes.axhline(0, color=_GREY, linewidth=0.8)
    if names_values:
        axes.set_ylabel(_value_title(axes, chart))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=_LIGHT_GREY)
    axes.set_axisbelow(True)


def _curves(axes: Axes, chart: Chart, styles: _Styles) -> None:
    places = dict(zip(chart.steps, chart.places or range(len(chart.steps)), strict=True))
    is_log = bool(chart.places) and 0 < _RANGE_FOR_A_LOG_AXIS * min(chart.places) < max(chart.places) > 1
    first, last = min(places.values()), max(places.values())
    named = [name for name in styles if name in chart.series and styles[name]["color"] != _BACKGROUND]
    # Curves with intervals stand a little apart, so that those do not hide each other.
    apart = [name for name in named if any(point.low is not None for point in chart.series[name].values())]
    gap = _GAP_OF_CURVES * min(1, 4 / max(len(apart), 1))
    shifts = {name: (number - (len(apart) - 1) / 2) * gap for number, name in enumerate(apart)}
    for name in (name for name in styles if name in chart.series):
        series, shift = chart.series[name], shifts.get(name, 0)
        moved = {
            step: place * (last / first) ** shift if is_log else place + (last - first) * shift
            for step, place in places.items()
            if step in series
        }
        axes.plot(list(moved.values()), _points_of(series, list(moved)), **styles[name])
        if name in named:
            _intervals(axes, moved, series, styles[name]["color"], alpha=0.5)
    for number, (name, (score, low, high)) in enumerate(chart.levels.items()):
        dashes = _DASHES[number % len(_DASHES)]
        axes.axhline(100 * score, color=_GREY, linestyle=dashes, linewidth=1, label=_legend_label(name))
        if low is not None and high is not None:
            axes.axhspan(100 * low, 100 * high, color=_GREY, alpha=0.08, linewidth=0)
    if is_log:
        axes.set_xscale("log", base=2)
    _ticks(axes, places)


def _bars(axes: Axes, chart: Chart, styles: _Styles) -> None:
    width = 0.8 / len(chart.series)
    for number, (name, series) in enumerate(chart.series.items()):
        shift = (number + 0.5) * width - 0.4
        places = {step: place + shift for place, step in enumerate(chart.steps) if step in series}
        style = {"edgecolor": "white", "linewidth": 0, **styles[name]}
        axes.bar(list(places.values()), _points_of(series, list(places)), width, **style)
        _intervals(axes, places, series, "#777777" if style["color"] == _COLOURS[-1] else _GREY, alpha=1)
    axes.set_xlim(-0.6, len(chart.steps) - 0.4)
    _ticks(axes, {step: place for place, step in enumerate(chart.steps)})


def _radar(axes: PolarAxes, chart: Chart, styles: _Styles) -> None:
    angles = np.linspace(0, 2 * math.pi, len(chart.steps) + 1)
    axes.set_theta_offset(math.pi / 2)  # it starts at the top, and goes clockwise
    axes.set_theta_direction(-1)
    for name, style in styles.items():
        axes.plot(angles, _points_of(chart.series[name], [*chart.steps, chart.steps[0]]), **style)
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


def _colour_range(picture: Picture) -> tuple[float, float]:
    """One range for all panels, so that their colours can be compared."""
    values = [100 * point.score for chart in picture.panels for point in chart.points]
    if picture.panels[0].baseline:
        largest = max(1, *map(abs, values))
        return -largest, largest
    return min(10 * math.floor(min(values) / 10), 90), max(100, *values)


def _heat_map(axes: Axes, chart: Chart, picture: Picture, *, names_rows: bool, has_key: bool) -> None:
    limits = _colour_range(picture)
    values = np.array([_points_of(series, chart.steps) for series in chart.series.values()])
    colours = "RdBu" if chart.baseline else "YlGnBu"
    image = axes.imshow(values, cmap=colours, vmin=limits[0], vmax=limits[1], aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = "·" if math.isnan(value) else f"{value:{'+' if chart.baseline else ''}.1f}"
        depth = abs(value) / limits[1] if chart.baseline else (value - limits[0]) / (limits[1] - limits[0])
        colour = "white" if depth > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize="x-small", color=colour)
    _ticks(axes, {step: place for place, step in enumerate(chart.steps)})
    axes.set_yticks(range(len(values)), [_label(name, _LONGEST_NAME) if names_rows else "" for name in chart.series])
    for row, (name, label) in enumerate(zip(chart.series, axes.get_yticklabels(), strict=True)):
        if name in picture.yours:
            label.set_fontweight("bold")
            axes.axhspan(row - 0.5, row + 0.5, fill=False, edgecolor="black", linewidth=1.5, clip_on=False)
    axes.tick_params(length=0, labelsize="small")
    axes.spines[:].set_visible(False)
    if has_key:
        thickness = 0.12 / _inches(axes)[0]
        key = axes.inset_axes((1 + thickness, 0, thickness, 1))
        axes.figure.colorbar(image, cax=key, label=_value_title(axes, chart)).outline.set_visible(False)
