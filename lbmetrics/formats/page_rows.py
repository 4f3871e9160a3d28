"""A page's rows, packed for its script. Every row has its score, and as many have their text as the budget allows."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlencode

from lbmetrics.formats.document import Card, Cell, Grid, RowList
from lbmetrics.formats.escaping import visible_lines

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
