"""A document as a LaTeX fragment that needs no package."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.formats.document import Document, Grid
from lbmetrics.formats.escaping import latex_text

_PAGE_ROWS, _PAGE_CHARACTERS = 40, 60  # about what fits in `article`


def _tables(grid: Grid) -> Iterator[str]:
    """A `tabular` cannot cross pages, so a long grid becomes several. A wide one is set small."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (grid.headers, *grid.rows))
    columns = "l" * grid.text_columns + "r" * (len(grid.headers) - grid.text_columns)
    width = sum(max(map(len, column)) + 2 for column in zip(grid.headers, *grid.rows, strict=True))
    size = r"\scriptsize\tabcolsep=3pt " if width > _PAGE_CHARACTERS else ""
    for start in range(0, len(rows) or 1, _PAGE_ROWS):
        body = [r"\hline", header, r"\hline", *rows[start : start + _PAGE_ROWS], r"\hline"]
        yield "\n".join([f"\\medskip\\noindent{{{size}\\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}}"])


def as_latex(document: Document) -> str:
    blocks = [f"\\noindent\\textbf{{{latex_text(document.title)}}}"]
    for grid in document.grids:
        if grid.title:
            blocks.append(f"\\medskip\\noindent {latex_text(grid.title)}")
        blocks += _tables(grid)
    notes = (latex_text(note).replace(r"\textbar{}", r"\textbar\allowbreak{}") for note in document.notes)
    text = "\n\n".join([*blocks, *(f"\\noindent {note}" for note in notes)]) + "\n"
    return "\\providecommand{\\lbchar}[1]{{[}U+#1{]}}\n" + text if "\\lbchar{" in text else text
