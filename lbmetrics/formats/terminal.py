"""A document as plain text, with its tables laid out by rich."""

from __future__ import annotations

import io
import shutil

from lbmetrics.formats.document import Document, Grid
from lbmetrics.formats.escaping import visible

_WIDEST_COLUMN = 66
_WIDTH_OF_A_PIPE = 120
_RULE_UNDER_HEADERS = "    \n    \n -  \n    \n    \n    \n    \n    \n"  # in the notation of rich's boxes


def as_terminal(document: Document) -> str:
    blocks = [visible(document.title), *map(_table, document.grids), "\n".join(map(visible, document.notes))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(grid: Grid) -> str:
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=Box(_RULE_UNDER_HEADERS, ascii=True), show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, header in enumerate(grid.headers):
        is_text = index < grid.text_columns
        table.add_column(
            Text(visible(header)), justify="left" if is_text else "right", max_width=_WIDEST_COLUMN, overflow="fold"
        )
    for row in grid.rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    output, width = io.StringIO(), shutil.get_terminal_size((_WIDTH_OF_A_PIPE, 0)).columns
    Console(file=output, width=width, color_system=None, force_jupyter=False, legacy_windows=False).print(table)
    return "\n".join([*filter(None, [visible(grid.title)]), *map(str.rstrip, output.getvalue().splitlines())])
