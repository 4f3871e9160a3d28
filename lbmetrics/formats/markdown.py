"""A document as Markdown."""

from __future__ import annotations

from lbmetrics.formats.document import Document, Grid, is_bold
from lbmetrics.formats.escaping import markdown_text


def _headers(grid: Grid) -> list[str]:
    """A Markdown cell cannot span columns, so a heading stands in the first of its own."""
    headers, column = list(grid.headers), 0
    for heading, size in grid.spans():
        headers[column] = ": ".join(filter(None, (heading, headers[column])))
        column += size
    return headers


def as_markdown(document: Document) -> str:
    blocks = [] if document.is_bare else [f"### {markdown_text(document.title)}"]
    for grid in document.grids:
        header = list(map(markdown_text, _headers(grid)))
        rows = ([f"**{markdown_text(c)}**" if is_bold(c) else markdown_text(c) for c in row] for row in grid.rows)
        rule = [":--" if index < grid.text_columns else "--:" for index in range(len(header))]
        if grid.title:
            blocks.append(f"**{markdown_text(grid.title)}**")
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
    return "\n\n".join([*blocks, *map(markdown_text, document.notes)]) + "\n"
