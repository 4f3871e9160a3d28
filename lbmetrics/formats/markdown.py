"""A document as Markdown."""

from __future__ import annotations

from lbmetrics.formats.document import Document
from lbmetrics.formats.escaping import markdown_text


def as_markdown(document: Document) -> str:
    blocks = [f"### {markdown_text(document.title)}"]
    for grid in document.grids:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (grid.headers, *grid.rows))
        rule = [":--" if index < grid.text_columns else "--:" for index in range(len(header))]
        if grid.title:
            blocks.append(f"**{markdown_text(grid.title)}**")
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
    return "\n\n".join([*blocks, *map(markdown_text, document.notes)]) + "\n"
