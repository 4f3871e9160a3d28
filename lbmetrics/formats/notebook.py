"""A document as a fragment of HTML, for notebooks."""

from __future__ import annotations

import html
from collections.abc import Sequence

from lbmetrics.formats.document import Document, Grid, is_bold
from lbmetrics.formats.escaping import visible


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
