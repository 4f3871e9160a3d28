"""A document as plain text that fits the terminal, with its tables aligned.

Importing rich takes longer than scoring a small file, so it is loaded only to fold a table or to measure wide text.
"""

from __future__ import annotations

import io
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from lbmetrics.formats.document import IN_BOLD, Document, Grid, is_bold
from lbmetrics.formats.escaping import visible

_WIDEST_COLUMN, _WIDTH_OF_A_PIPE, _GAP = 66, 120, 2
_RULES = (
    "    \n    \n -  \n    \n -  \n    \n    \n    \n"  # under the headers and between groups, as rich writes boxes
)


def as_terminal(document: Document) -> str:
    width = shutil.get_terminal_size((0, 0)).columns

    def wrapped(text: str) -> str:
        """Sentences stay whole in a pipe, where they are searched, and a signature always does."""
        return (
            textwrap.fill(visible(text), width, break_long_words=False, break_on_hyphens=False)
            if width
            else visible(text)
        )

    tables = [table for grid in document.grids for table in _tables(grid.for_a_screen(), width or _WIDTH_OF_A_PIPE)]
    notes = (wrapped(note.replace(IN_BOLD, "is in [brackets].")) for note in document.notes)
    return "\n\n".join(filter(None, (wrapped(document.title), *tables, "\n".join(notes)))) + "\n"


def _tables(grid: Grid, width: int) -> Iterator[str]:
    """Numbers are never folded. Those that do not fit go into a further table, under the same first columns."""
    rows = [
        [f"[{visible(cell)}]" if is_bold(cell) else visible(cell) for cell in row] for row in (grid.headers, *grid.rows)
    ]
    widths = [min(max(map(_screen_width, column)), _WIDEST_COLUMN) + _GAP for column in zip(*rows, strict=True)]
    texts, numbers = list(range(grid.text_columns)), range(grid.text_columns, len(widths))
    room = width + _GAP - min(sum(widths[: grid.text_columns]), width // 2)
    blocks: list[list[int]] = [[]]
    for _, group in groupby(numbers, lambda column: grid.headings[column] if grid.headings else column):
        columns = list(group)
        if grid.headings:  # a heading is no wider than its columns
            widths[columns[0]] += max(
                _screen_width(grid.headings[columns[0]]) + _GAP - sum(widths[c] for c in columns), 0
            )
        for together in [columns] if sum(widths[c] for c in columns) <= room else [[column] for column in columns]:
            if blocks[-1] and sum(widths[column] for column in (*blocks[-1], *together)) > room:
                blocks.append([])
            blocks[-1] += together
    for block in blocks:
        yield "\n".join(filter(None, (visible(grid.title), _block_text(grid, rows, [*texts, *block], widths, width))))


def _block_text(
    grid: Grid, rows: Sequence[Sequence[str]], columns: Sequence[int], widths: Sequence[int], width: int
) -> str:
    """`widths` are those of all the grid's columns, each with the gap after it."""
    table_width = sum(widths[column] for column in columns) - _GAP
    cells_fit = all(_screen_width(row[column]) <= widths[column] - _GAP for row in rows for column in columns)
    if cells_fit and table_width <= width:
        lines = _aligned_lines(grid, rows, columns, widths)
    else:
        lines, table_width = _folded_lines(grid, rows, columns, widths, width)
    if any(grid.headings):
        spans = groupby(columns[grid.text_columns :], grid.headings.__getitem__)
        sizes = [(heading, sum(widths[column] for column in span)) for heading, span in spans]
        indent = table_width + _GAP - sum(size for _, size in sizes)
        lines.insert(0, " " * indent + "".join(_fitted(visible(heading), size) for heading, size in sizes))
    return "\n".join(map(str.rstrip, lines))


def _screen_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fitted(heading: str, size: int) -> str:
    from rich.cells import set_cell_size

    return set_cell_size(heading, size)


def _aligned_lines(
    grid: Grid, rows: Sequence[Sequence[str]], columns: Sequence[int], widths: Sequence[int]
) -> list[str]:
    def padded(cell: str, column: int) -> str:
        cell = cell.rstrip()
        padding = " " * (widths[column] - _GAP - _screen_width(cell))
        return cell + padding if column < grid.text_columns else padding + cell

    rule = " ".join("-" * (widths[column] - 1) for column in columns)[:-1]
    lines = []
    for number, row in enumerate(rows):
        lines.append((" " * _GAP).join(padded(row[column], column) for column in columns))
        if number == 0 or number in grid.rules:
            lines.append(rule)
    return lines


def _folded_lines(
    grid: Grid, rows: Sequence[Sequence[str]], columns: Sequence[int], widths: Sequence[int], width: int
) -> tuple[list[str], int]:
    """The lines of a table that is too wide, and its width once its text is folded."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=Box(_RULES, ascii=True), show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in columns:
        if column < grid.text_columns:
            table.add_column(Text(rows[0][column]), max_width=_WIDEST_COLUMN, overflow="fold")
        else:
            table.add_column(Text(rows[0][column]), justify="right", width=widths[column] - _GAP, overflow="fold")
    for number, row in enumerate(rows[1:], 1):
        table.add_row(*(Text(row[column]) for column in columns), end_section=number in grid.rules)
    console = Console(
        file=(output := io.StringIO()), width=width, color_system=None, force_jupyter=False, legacy_windows=False
    )
    console.print(table)
    return output.getvalue().splitlines(), console.measure(table).maximum
