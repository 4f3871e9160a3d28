"""A document as a LaTeX fragment that needs no package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate

from lbmetrics.formats.document import Document, Grid, is_bold
from lbmetrics.formats.escaping import latex_text

_PAGE_ROWS = 40  # about what fits in `article`
_MACROS = {
    r"\lbchar{": r"\providecommand{\lbchar}[1]{{[}U+#1{]}}",
    r"\lbfit{": r"""% Shrinks a table that is wider than the line, with graphicx if it is loaded or else with pdfTeX.
\providecommand{\lbfit}[1]{{\setbox0=\hbox{#1}\ifdim\wd0>\linewidth\ifdefined\resizebox
  \setbox0=\hbox{\resizebox{\linewidth}{!}{\box0}}\else\ifdefined\pdfsetmatrix
  \edef\lbscale{0.\number\numexpr1000*\linewidth/\wd0-1\relax}\ht0=\lbscale\ht0 \dp0=\lbscale\dp0
  \setbox0=\hbox to\linewidth{\pdfsave\pdfsetmatrix{\lbscale\space0 0 \lbscale}\rlap{\box0}\pdfrestore\hss}%
  \fi\fi\fi\box0}}""",
}


def _row(cells: Iterable[str]) -> str:
    return (
        " & ".join(rf"\textbf{{{latex_text(cell)}}}" if is_bold(cell) else latex_text(cell) for cell in cells) + r" \\"
    )


def _head(grid: Grid) -> list[str]:
    spans = (rf"\multicolumn{{{size}}}{{c}}{{{latex_text(heading)}}}" for heading, size in grid.spans())
    ends = zip(grid.spans(), accumulate(size for _, size in grid.spans()), strict=True)
    lines = "".join(rf"\cline{{{end - size + 1}-{end}}}" for (heading, size), end in ends if heading)
    headings = [" & ".join(spans) + rf" \\ {lines}"] if any(grid.headings) else []
    return [r"\hline", *headings, _row(grid.short_headers or grid.headers), r"\hline"]


def _tables(grid: Grid) -> Iterator[str]:
    """A `tabular` cannot cross pages, so a long grid becomes several."""
    rows = [rf"\hline {_row(row)}" if number in grid.rules else _row(row) for number, row in enumerate(grid.rows)]
    columns = "l" * grid.text_columns + "r" * (len(grid.headers) - grid.text_columns)
    for start in range(0, len(rows) or 1, _PAGE_ROWS):
        opening = rf"\medskip\noindent\lbfit{{\tabcolsep=3pt\begin{{tabular}}{{{columns}}}"
        yield "\n".join([opening, *_head(grid), *rows[start : start + _PAGE_ROWS], r"\hline", r"\end{tabular}}"])


def as_latex(document: Document) -> str:
    blocks = [f"\\noindent\\textbf{{{latex_text(document.title)}}}"]
    for grid in document.grids:
        if grid.title:
            blocks.append(f"\\medskip\\noindent {latex_text(grid.title)}")
        blocks += _tables(grid)
    notes = (latex_text(note).replace(r"\textbar{}", r"\textbar\allowbreak{}") for note in document.notes)
    text = "\n\n".join([*blocks, *(rf"\smallskip{{\footnotesize\raggedright\noindent {note}\par}}" for note in notes)])
    return "\n".join([*(definition for use, definition in _MACROS.items() if use in text), text, ""])
