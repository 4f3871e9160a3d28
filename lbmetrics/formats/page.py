"""HTML: a self-contained page whose figures link to the rows behind them, and a fragment for notebooks."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import resources
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlencode

from lbmetrics.formats.document import (
    Cell,
    Chart,
    Document,
    Grid,
    interval,
    is_bold,
    percent,
    shortened,
    visible,
    visible_lines,
)


class Section(NamedTuple):
    title: str
    grids: Sequence[Grid]
    notes: Sequence[str]
    charts: Sequence[Chart] = ()
    can_be_copied: bool = False
    """Whether its tables get a button that copies them for a spreadsheet."""


class Card(NamedTuple):
    """One row of one run."""

    run: str
    question: int
    """Shared by the rows of one question, in every run."""
    title: str
    points: float
    labels: Mapping[str, Sequence[str]]
    """What the row can be filtered by."""
    fields: Callable[[], Iterable[tuple[str, str]]]
    """Its text, which is made only if the page has room for it."""


class Page(NamedTuple):
    title: str
    lead: Sequence[str]
    warnings: Sequence[Cell]
    sections: Sequence[Section]
    cards: Iterable[Card]
    """Those whose text matters most come first, and the rows of a question are next to each other."""
    total_rows: int
    short_names: Mapping[str, str]
    """The name that a menu gives each run."""
    pair: Sequence[str]
    """The two runs whose changes are shown at first. Without them, the first run's rows are shown."""
    pair_grids: Mapping[tuple[str, str], Grid]
    """How each two runs differ."""
    signatures: Mapping[str, str]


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


def link_to(rows: Mapping[str, str]) -> str:
    return "#" + urlencode(rows, errors="backslashreplace")


def _packed_rows(page: Page) -> tuple[str, str]:
    """The rows as JSON, in gzip and base64, and a note that says how many were left out."""
    compressor, packed, unpacked_bytes = zlib.compressobj(wbits=_GZIP), bytearray(), 0

    def write(text: str) -> None:
        nonlocal unpacked_bytes
        data = text.encode(errors="backslashreplace")
        unpacked_bytes += len(data)
        packed.extend(compressor.compress(data))

    runs = list(page.short_names.items())
    pairs = [[a, b, _grid_record(grid)] for (a, b), grid in page.pair_grids.items()]
    write(f'{{"runs":{_json(runs)},"pair":{_json(page.pair)},"pairs":{_json(pairs)},"cards":[')
    held = with_text = 0
    for _, cards in groupby(page.cards, lambda card: card.question):
        if held >= MOST_ROWS:
            break
        # All the rows of a question get their text, or none, so that they can be compared. Base64 adds a third.
        has_text = len(packed) * 4 / 3 < BUDGET_BYTES and unpacked_bytes < _MOST_UNPACKED_BYTES
        for card in cards:
            write(f"{',' if held else ''}{_json(_card_record(card, has_text=has_text))}")
            held += 1
            with_text += has_text
    write("]}")
    return base64.b64encode(packed + compressor.flush()).decode(), _note(page, held, with_text)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _card_record(card: Card, *, has_text: bool) -> dict[str, object]:
    fields: Iterable[tuple[str, str]] = card.fields() if has_text else ()
    shown = {name: visible_lines(text) for name, text in fields}
    return {**card._asdict(), "title": visible_lines(card.title), "fields": shown or None}


def _grid_record(grid: Grid) -> dict[str, object]:
    links = [link_to(row[0].rows or {}) if isinstance(row[0], Cell) else "" for row in grid.rows]
    return {"headers": grid.headers, "rows": [list(map(visible_lines, row)) for row in grid.rows], "links": links}


def _note(page: Page, held: int, with_text: int) -> str:
    reason = "differ most between runs or lost most" if len(page.short_names) > 1 else "lost most"
    chosen = f"those that {reason} in each task"
    note = f"All {held:,} rows are here."
    if held < (total := page.total_rows):
        note = f"Only {held:,} of the {total:,} rows are here, {chosen}, so counts are lower than the figures'."
    if with_text < held:
        budget = f"{BUDGET_BYTES / 1e6:g} MB"
        note += f" Within the page's budget of {budget}, {with_text:,} have their text, and can be searched: {chosen}."
    return f"{note} Scores are out of 100, and a very long text keeps only its two ends."


# The whole page.

_LONGEST_LABEL, _MOST_TABLE_ROWS = 2000, 300


def as_page(page: Page) -> str:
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
    cards, rows_note = _packed_rows(page)
    return environment.from_string(template).render(
        page=page,
        most_rows=_MOST_TABLE_ROWS,
        cards=Markup(cards),
        rows_note=rows_note,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


# A document as a fragment of HTML, for notebooks.


def _text(text: str) -> str:
    return html.escape(visible(text))


def _cell(cell: str) -> str:
    return f"<b>{_text(cell)}</b>" if is_bold(cell) else _text(cell)


def _table(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        parts = (
            f'<{tag} style="text-align:{"left" if index < grid.text_columns else "right"}">{_cell(cell)}</{tag}>'
            for index, cell in enumerate(cells)
        )
        return f"<tr>{''.join(parts)}</tr>"

    caption = f"<caption>{_text(grid.title)}</caption>" if grid.title else ""
    body = "".join(row(cells, "td") for cells in grid.rows)
    return f"<table>{caption}<thead>{row(grid.headers, 'th')}</thead><tbody>{body}</tbody></table>"


def as_fragment(document: Document) -> str:
    """The classes keep MathJax off dollar signs."""
    warnings = "".join(f"<p><b>Warning:</b> {_text(warning)}</p>" for warning in document.warnings)
    notes = "".join(f"<p><small>{_text(note)}</small></p>" for note in document.notes)
    tables = "".join(_table(grid.for_a_screen()) for grid in document.grids)
    body = f"<h3>{_text(document.title)}</h3>{warnings}{tables}{notes}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
