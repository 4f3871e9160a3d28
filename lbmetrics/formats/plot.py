"""A picture as a matplotlib figure: its panels, legend and caption, and the file that it becomes."""

from __future__ import annotations

import io
import math
import os
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.document import Picture
from lbmetrics.formats.plot_panels import draw_panels, panel_inches, plain

KINDS = ("curve", "bars", "heatmap", "radar")
_FILE_KINDS = ("pdf", "png", "svg")
# matplotlib's own font has no Chinese. It turns to these, if they are installed.
_CHINESE_FONTS = {"Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei"}
_PANELS_A_ROW, _NAMES_A_LEGEND_COLUMN = 4, 17
_CAPTION_CHARACTERS_AN_INCH = 14
_INSET_MARGINS = (0.22, 0.4)  # of a panel's place, for its ticks and title


def _matplotlib(module: str = "") -> Any:
    return import_extra(f"matplotlib{module}", "matplotlib", "A plot")


def file_kind(path: PathLike) -> str:
    """Also checks that pictures can be drawn, so that a caller can fail before any long work."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path is {brief(path)}. Name a file, or give axes by their keyword, as ax=...")
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in _FILE_KINDS:
        raise InputError(f"{path} names no kind of picture. End it with .pdf, .png or .svg.", code="bad_output")
    _matplotlib()
    return kind


def as_file(figure: Any, kind: str) -> bytes:
    figure.savefig(output := io.BytesIO(), format=kind, dpi=200, bbox_inches="tight")
    return output.getvalue()


def drawn(picture: Picture, host: Any = None) -> Any:
    """The figure. With `host`, which are a caller's axes, all is drawn within those."""
    if host is not None and not isinstance(host, _matplotlib(".axes").Axes):
        raise InputError(f"ax is {brief(host)}. Give one matplotlib Axes, as from plt.subplots().")
    installed = {font.name for font in _matplotlib(".font_manager").fontManager.ttflist}
    families = [*_matplotlib().rcParams["font.family"], *sorted(_CHINESE_FONTS & installed)]
    with _matplotlib().rc_context({"font.family": families}):
        all_axes = _new_axes(picture) if host is None else _axes_within(host, picture)
        columns = _shape(picture)[1]
        handles = draw_panels(picture, all_axes, columns)
        if handles:
            is_inside = host is not None and picture.kind == "curve" and len(all_axes) == 1
            _legend(all_axes[columns - 1], handles, picture.kind, is_inside=is_inside)
        _caption(all_axes, picture, host)
        if host is None:
            _fit_figure(all_axes)
    return all_axes[0].figure.figure  # the root, if the axes are in a subfigure


def _shape(picture: Picture) -> tuple[int, int]:
    """The numbers of rows and columns of panels."""
    rows = math.ceil(len(picture.panels) / _PANELS_A_ROW)
    return rows, math.ceil(len(picture.panels) / rows)


def _projection(picture: Picture) -> str:
    return "polar" if picture.kind == "radar" else "rectilinear"


def _new_axes(picture: Picture) -> list[Any]:
    rows, columns = _shape(picture)
    width, height = panel_inches(picture)
    figure = _matplotlib(".figure").Figure(figsize=(1.3 * width * columns, 1.3 * height * rows))
    grid = figure.add_gridspec(rows, columns, wspace=0.12 if picture.kind == "heatmap" else 0.25, hspace=0.75 / height)
    places = range(len(picture.panels))
    return [figure.add_subplot(grid[place], projection=_projection(picture)) for place in places]


def _fit_figure(all_axes: Sequence[Any]) -> None:
    """The figure grows around the labels and the legend, so that long ones do not squeeze the panels."""
    figure = all_axes[0].figure
    whole = figure.get_tightbbox().padded(0.1)
    for axes in all_axes:
        left, bottom, width, height = axes.get_position().bounds * np.tile(figure.get_size_inches(), 2)
        axes.set_position(np.array([left - whole.x0, bottom - whole.y0, width, height]) / np.tile(whole.size, 2))
    figure.set_size_inches(whole.size)


def _axes_within(host: Any, picture: Picture) -> list[Any]:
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


def _legend(axes: Any, handles: dict[str, Any], kind: str, *, is_inside: bool) -> None:
    labels = [f" {plain(name)}" for name in handles]  # matplotlib would drop a name that starts with _
    corner = (1.3 if kind == "radar" else 1, 1)  # a radar has labels around it
    place = {} if is_inside else {"loc": "upper left", "bbox_to_anchor": corner}
    columns = math.ceil(len(labels) / _NAMES_A_LEGEND_COLUMN)
    axes.legend(handles.values(), labels, frameon=False, fontsize="small", ncols=columns, **place)


def _caption(all_axes: Sequence[Any], picture: Picture, host: Any) -> None:
    """Above the first panel, and above that panel's own title."""
    if not picture.caption:
        return
    inches = all_axes[0].figure.figure.get_figwidth() * (1 if host is None else host.get_position().width)
    text = textwrap.fill(plain(picture.caption, longest=400), max(int(_CAPTION_CHARACTERS_AN_INCH * inches), 30))
    lift = 26 if picture.panels[0].title or picture.kind == "radar" else 8
    position = {"xy": (0, 1), "xycoords": "axes fraction", "xytext": (0, lift), "textcoords": "offset points"}
    all_axes[0].annotate(text, **position, fontsize="small", color="#444444", verticalalignment="bottom")
