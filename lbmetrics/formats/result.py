"""What every result has: `render`, its records as JSON, CSV or a data frame, and its text for a terminal."""

from __future__ import annotations

import csv
import io
import json
import re
import shutil
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.document import IN_BOLD, Document, Grid, is_bold, visible

if TYPE_CHECKING:
    from pandas import DataFrame

# Records as CSV and JSON, for other programs.

Record = Mapping[str, object]


def _csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(records: Iterable[Record]) -> str:
    rows = [
        {_csv_text(name): _csv_text(value) if isinstance(value, str) else value for name, value in record.items()}
        for record in records
    ]
    output = io.StringIO()
    writer = csv.DictWriter(output, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def as_json(record: Record) -> str:
    """Indented, but with each list of plain values on one line, since a report holds a column for each row field."""

    def written(value: object, indent: str) -> str:
        inner = indent + "  "
        if isinstance(value, Mapping) and value:
            entries = (f"{inner}{json.dumps(str(key))}: {written(item, inner)}" for key, item in value.items())
            return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            return "[\n" + ",\n".join(inner + json.dumps(item, allow_nan=False) for item in value) + f"\n{indent}]"
        return json.dumps(value, allow_nan=False, separators=(",", ":"))

    return written(record, "") + "\n"


# A result describes itself once, as `Views`, and so has every format.

FORMATS = ("table", "json", "csv", "markdown", "latex")


@dataclass(frozen=True)
class Views:
    """A result as people read it, in percent, and as programs do, in fractions. Each is made when asked for."""

    documents: Callable[[], Iterable[Document]]
    json: Callable[[], Record]
    csv: Callable[[], Iterable[Record]]
    others: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    protected: Collection[Path] = ()
    """The files that it was made from, which none of these may be written over."""

    def render(self, format: str) -> str:
        if format == "table":
            return "\n".join(map(as_terminal, self.documents()))
        if format in ("markdown", "latex"):
            from lbmetrics.formats.markup import as_latex, as_markdown

            return "\n".join(map(as_latex if format == "latex" else as_markdown, self.documents()))
        writers = {"json": lambda: as_json(self.json()), "csv": lambda: as_csv(self.csv()), **self.others}
        if format not in writers:
            raise InputError(f"Unknown format {brief(format)}. Use one of {', '.join((*FORMATS, *self.others))}.")
        return writers[format]()


class Renderable(ABC):
    @abstractmethod
    def _views(self) -> Views: ...

    def render(self, format: str = "table") -> str:
        """The text that the command prints with this `--format`: `table`, `json`, `csv`, `markdown` or `latex`.

        A result that has a page also takes `html`, and a report takes `official`.
        """
        return self._views().render(format)

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from lbmetrics.formats.markup import as_fragment

        return "".join(map(as_fragment, self._views().documents()))


def data_frame(records: Iterable[object]) -> DataFrame:
    return import_extra("pandas", "pandas", "A data frame").DataFrame(list(records))


# A document as plain text that fits the terminal.

_WIDEST_COLUMN, _NARROWEST_FOLDED_COLUMN = 66, 4
_WIDTH_OF_A_PIPE = 120
_GAP = 2


def as_terminal(document: Document) -> str:
    width = shutil.get_terminal_size((0, 0)).columns

    def wrapped(text: str) -> str:
        """A pipe gets whole sentences, so that grep finds them. A signature is one word, and is never broken."""
        text = visible(text)
        return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False) if width else text

    tables = [table for grid in document.grids for table in _tables(grid.for_a_screen(), width or _WIDTH_OF_A_PIPE)]
    notes = (wrapped(note.replace(IN_BOLD, "is in [brackets].")) for note in document.notes)
    lead = "\n".join(map(wrapped, document.lead))
    return "\n\n".join(filter(None, (wrapped(document.title), lead, *tables, "\n".join(notes)))) + "\n"


def _tables(grid: Grid, width: int) -> Iterator[str]:
    """Text is folded to fit, but numbers are not. Those that do not fit go into a further table."""
    rows = [
        [f"[{visible(cell)}]" if is_bold(cell) else visible(cell) for cell in row] for row in (grid.headers, *grid.rows)
    ]
    widths = [min(max(map(_screen_width, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    texts, groups = range(grid.text_columns), _groups(grid, range(grid.text_columns, len(widths)))
    for heading, columns in groups:
        widths[columns[0]] += max(_screen_width(heading) + _GAP - _span(columns, widths), 0)
    for numbers in _blocks(groups, widths, room=width + _GAP - min(_span(texts, widths), width // 2)):
        fitted = _narrowed(widths, texts, room=width + _GAP - _span(numbers, widths))
        lines = [visible(grid.title)] if grid.title else []
        if any(heading for heading, _ in _groups(grid, numbers)):
            headings = (_cropped(heading, _span(columns, fitted)) for heading, columns in _groups(grid, numbers))
            lines.append((" " * _span(texts, fitted) + "".join(headings)).rstrip())
        yield "\n".join([*lines, *_lines(grid, rows, [*texts, *numbers], fitted)])


def _groups(grid: Grid, columns: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Each heading with its columns. In a grid without headings, each column is a group."""
    if not grid.headings:
        return [("", [column]) for column in columns]
    return [(visible(heading), list(group)) for heading, group in groupby(columns, grid.headings.__getitem__)]


def _span(columns: Sequence[int], widths: Sequence[int]) -> int:
    """The width of some columns, with the gap after each."""
    return sum(widths[column] + _GAP for column in columns)


def _blocks(groups: Sequence[tuple[str, list[int]]], widths: Sequence[int], room: int) -> list[list[int]]:
    """The columns of each table. A group is split only if no table could hold it."""
    blocks: list[list[int]] = [[]]
    for _, columns in groups:
        for together in [columns] if _span(columns, widths) <= room else [[column] for column in columns]:
            if blocks[-1] and _span([*blocks[-1], *together], widths) > room:
                blocks.append([])
            blocks[-1] += together
    return blocks


def _narrowed(widths: Sequence[int], columns: Sequence[int], room: int) -> list[int]:
    """The widths, after the widest of these columns have been narrowed until they fit."""
    widths = list(widths)
    while _span(columns, widths) > room and columns:
        widest = max(reversed(columns), key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_FOLDED_COLUMN:
            break
        widths[widest] -= 1
    return widths


def _lines(grid: Grid, rows: Sequence[Sequence[str]], columns: Sequence[int], widths: Sequence[int]) -> Iterator[str]:
    def padded(text: str, column: int) -> str:
        padding = " " * (widths[column] - _screen_width(text))
        return text + padding if column < grid.text_columns else padding + text

    rule = " ".join("-" * (widths[column] + _GAP - 1) for column in columns)[:-1]
    for number, row in enumerate(rows):
        for line in zip_longest(*(_folded(row[column], widths[column]) for column in columns), fillvalue=""):
            yield (" " * _GAP).join(map(padded, line, columns)).rstrip()
        if number == 0 or number in grid.rules:
            yield rule


# rich knows how wide each character is. It is imported only where that matters, since most tables are short and ASCII.


def _screen_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cropped(text: str, width: int) -> str:
    """Cut or padded to exactly this width."""
    from rich.cells import set_cell_size

    return set_cell_size(text, width)


def _folded(text: str, width: int) -> list[str]:
    """A cell's lines. They break between words, and within a word that is wider than the column."""
    if _screen_width(text) <= width:
        return [text.rstrip()]
    from rich.cells import chop_cells

    lines = [""]
    for word in re.findall(r"\s*\S+\s*", text):
        for piece in chop_cells(word, width):
            if lines[-1] and _screen_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]
