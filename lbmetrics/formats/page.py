"""A document as an HTML page."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from importlib import resources
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlencode

from lbmetrics.formats.document import (
    Card,
    Cell,
    Chart,
    Document,
    Grid,
    RowList,
    interval,
    percent,
    shortened,
    visible_lines,
)

# Where a chart's marks go, within the view box of the page's template.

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


# A page's rows, packed for its script. Every row has its score, and as many have their text as the budget allows.

BUDGET_BYTES = 8_000_000
"""Once the packed rows take this much of the file, the rest come without their text."""
MOST_ROWS = 200_000
_MOST_UNPACKED_BYTES = 100_000_000  # text that repeats itself packs into nothing, but the browser must hold it whole
_GZIP = 31  # as zlib's `wbits`


class PackedRows(NamedTuple):
    data: str
    """JSON, as gzip in base64."""
    note: str


class _Packer:
    def __init__(self) -> None:
        self._compressor = zlib.compressobj(wbits=_GZIP)
        self._packed = bytearray()
        self._unpacked_bytes = 0

    def write(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        self._unpacked_bytes += len(data)
        self._packed += self._compressor.compress(data)

    @property
    def has_room(self) -> bool:
        """In base64, three bytes take four."""
        return len(self._packed) * 4 / 3 < BUDGET_BYTES and self._unpacked_bytes < _MOST_UNPACKED_BYTES

    def finished(self) -> str:
        return base64.b64encode(self._packed + self._compressor.flush()).decode()


def link_to(rows: Mapping[str, str]) -> str:
    return "#" + urlencode(rows, errors="backslashreplace")


def packed(rows: RowList) -> PackedRows:
    packer, held, with_text = _Packer(), 0, 0
    pairs = [[a, b, _grid_record(grid)] for (a, b), grid in rows.pair_grids.items()]
    packer.write(
        f'{{"runs":{_json(list(rows.runs.items()))},"pair":{_json(rows.pair)},"pairs":{_json(pairs)},"cards":['
    )
    for _, cards in groupby(rows.cards, lambda card: card.question):
        if held >= MOST_ROWS:
            break
        has_text = packer.has_room  # for all the rows of a question or for none, so that they can be compared
        for card in cards:
            packer.write(f"{',' if held else ''}{_json(_card_record(card, has_text=has_text))}")
            held += 1
            with_text += has_text
    packer.write("]}")
    return PackedRows(packer.finished(), _note(rows, held, with_text))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _card_record(card: Card, *, has_text: bool) -> dict[str, object]:
    fields: Iterable[tuple[str, str]] = card.fields() if has_text else ()
    shown = {name: visible_lines(text) for name, text in fields}
    return {**vars(card), "title": visible_lines(card.title), "fields": shown or None}


def _grid_record(grid: Grid) -> dict[str, object]:
    links = [link_to(row[0].rows or {}) if isinstance(row[0], Cell) else "" for row in grid.rows]
    return {"headers": grid.headers, "rows": [list(map(visible_lines, row)) for row in grid.rows], "links": links}


def _note(rows: RowList, held: int, with_text: int) -> str:
    chosen = (
        f"those {'that differ most between runs or lost most' if len(rows.runs) > 1 else 'that lost most'} in each task"
    )
    note = f"All {held:,} rows are here."
    if held < rows.total:
        note = f"Only {held:,} of the {rows.total:,} rows are here, {chosen}, so counts are lower than the figures'."
    if with_text < held:
        budget = f"{BUDGET_BYTES / 1e6:g} MB"
        note += f" Within the page's budget of {budget}, {with_text:,} have their text, and can be searched: {chosen}."
    return f"{note} Scores are out of 100, and a very long text keeps only its two ends."


# One self-contained HTML page: figures that link to the rows behind them.

_LONGEST_LABEL, _MOST_TABLE_ROWS = 2000, 300


def as_page(page: Document) -> str:
    import jinja2
    from markupsafe import Markup

    def printed(value: object) -> object:
        is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
        return visible_lines(shortened(str(value), _LONGEST_LABEL)) if is_plain_text else value

    folder = resources.files("lbmetrics.formats") / "templates"
    files = ("page.html", "page.css", "tables.js", "rows.js")
    template, style, *scripts = ((folder / name).read_text(encoding="utf-8") for name in files)
    script = "\n".join(scripts)
    environment = jinja2.Environment(autoescape=True, finalize=printed, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(drawing=drawing, link=link_to)
    rows = packed(page.rows)
    return environment.from_string(template).render(
        page=page,
        most_rows=_MOST_TABLE_ROWS,
        cards=Markup(rows.data),
        rows_note=rows.note,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
