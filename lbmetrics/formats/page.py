"""A self-contained HTML page, whose figures link to the rows behind them."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import resources
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlencode

from lbmetrics.formats.document import Cell, Chart, Document, Grid, interval, percent, shortened, visible_lines

BUDGET_BYTES = 8_000_000
"""Once the packed rows take this much of the file, the rest come without their text."""
MOST_ROWS = 200_000
_MOST_UNPACKED_BYTES = 100_000_000  # text that repeats itself packs into nothing, but the browser must hold it whole
_GZIP = 31  # as zlib's `wbits`
_LONGEST_LABEL = 2000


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
    sections: Sequence[Document]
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
    environment.filters.update(frame=_Frame, link=_link_to, percent=percent, interval=interval)
    cards, rows_note = _packed_rows(page)
    return environment.from_string(template).render(
        page=page,
        cards=Markup(cards),
        rows_note=rows_note,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _link_to(rows: Mapping[str, str]) -> str:
    return "#" + urlencode(rows, errors="backslashreplace")


class _Frame:
    """Where a chart's steps and scores go, within the template's view box."""

    left, right, top, bottom = 44, 408, 12, 226

    def __init__(self, chart: Chart) -> None:
        bounds = [value for point in chart.points for value in point if value is not None]
        floor, ceiling = min(int(10 * min(bounds)), 9), 10 if max(bounds) == 1 else int(10 * max(bounds)) + 1
        self.tenths = range(floor, ceiling + 1)
        width = (self.right - self.left) / len(chart.steps)
        self.x = {step: round(self.left + (number + 0.5) * width, 1) for number, step in enumerate(chart.steps)}

    def y(self, score: float) -> float:
        return round(self.bottom - (10 * score - self.tenths[0]) / (len(self.tenths) - 1) * (self.bottom - self.top), 1)


def _packed_rows(page: Page) -> tuple[str, str]:
    """The rows as JSON, in gzip and base64, and a note that says how many were left out."""
    compressor, packed, unpacked_bytes = zlib.compressobj(wbits=_GZIP), bytearray(), 0

    def write(before: str, value: object) -> None:
        nonlocal unpacked_bytes
        data = (before + json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode(errors="backslashreplace")
        unpacked_bytes += len(data)
        packed.extend(compressor.compress(data))

    write('{"runs":', list(page.short_names.items()))
    write(',"pair":', page.pair)
    write(',"pairs":', [[a, b, _grid_record(grid)] for (a, b), grid in page.pair_grids.items()])
    held = with_text = 0
    for _, cards in groupby(page.cards, lambda card: card.question):
        if held >= MOST_ROWS:
            break
        # All the rows of a question get their text, or none, so that they can be compared. Base64 adds a third.
        has_text = len(packed) * 4 / 3 < BUDGET_BYTES and unpacked_bytes < _MOST_UNPACKED_BYTES
        for card in cards:
            fields = {name: visible_lines(text) for name, text in card.fields()} if has_text else None
            record = {**card._asdict(), "title": visible_lines(card.title), "fields": fields}
            write("," if held else ',"cards":[', record)
            held += 1
            with_text += has_text
    packed.extend(compressor.compress(b"]}") + compressor.flush())
    return base64.b64encode(packed).decode(), _note(page, held, with_text)


def _grid_record(grid: Grid) -> dict[str, object]:
    links = [_link_to(row[0].rows or {}) if isinstance(row[0], Cell) else "" for row in grid.rows]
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
