"""A document as LaTeX, as Markdown, or as a fragment of HTML for notebooks."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from lbmetrics.formats.document import Document, Grid, is_bold, visible

# LaTeX: a fragment that needs no package, or bare tables for booktabs.

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"‡": r"\textsuperscript{\ddag}", "↑": r"$^\uparrow$", "↓": r"$^\downarrow$"},
}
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
# The rules at the top, below the headers, at the bottom, and below a heading.
_PLAIN = (r"\hline", r"\hline", r"\hline", r"\cline")
_BOOKTABS = (r"\toprule", r"\midrule", r"\bottomrule", r"\cmidrule(lr)")


def _latex_text(text: str) -> str:
    """Plain pdfLaTeX knows only the usual accented letters, so any other character is written as its code point."""
    return "".join(
        _LATEX.get(character, character)
        if character < "\x7f" or character in _LATEX or ("\xc0" <= character <= "\xff" and character not in "ÐÞðþ")
        else f"\\lbchar{{{ord(character):04X}}}"
        for character in visible(text)
    )


def _row(cells: Iterable[str]) -> str:
    texts = (rf"\textbf{{{_latex_text(cell)}}}" if is_bold(cell) else _latex_text(cell) for cell in cells)
    return " & ".join(texts) + r" \\"


def _tabular(grid: Grid, rows: range, rules: tuple[str, str, str, str]) -> str:
    top, middle, bottom, partial = rules
    columns = "l" * grid.text_columns + "r" * (len(grid.headers) - grid.text_columns)
    lines = [rf"\begin{{tabular}}{{{columns}}}", top]
    if any(grid.headings):
        cells = (rf"\multicolumn{{{size}}}{{c}}{{{_latex_text(heading)}}}" for heading, size in grid.spans())
        ends = zip(grid.spans(), accumulate(size for _, size in grid.spans()), strict=True)
        underlines = (f"{partial}{{{end - size + 1}-{end}}}" for (heading, size), end in ends if heading)
        lines.append(" & ".join(cells) + rf" \\ {''.join(underlines)}")
    lines += [_row(grid.short_headers or grid.headers), middle]
    for number in rows:
        lines += [middle] if number in grid.rules and number != rows.start else []
        lines.append(_row(grid.rows[number]))
    return "\n".join([*lines, bottom, r"\end{tabular}"])


def _blocks(document: Document) -> Iterator[str]:
    if document.is_bare:
        yield from (_tabular(grid, range(len(grid.rows)), _BOOKTABS) for grid in document.grids)
        return
    yield rf"\noindent\textbf{{{_latex_text(document.title)}}}"
    yield from (rf"\smallskip\noindent {_latex_text(sentence)}" for sentence in document.lead)
    for grid in document.grids:
        if grid.title:
            yield rf"\medskip\noindent {_latex_text(grid.title)}"
        rows = range(len(grid.rows))
        for start in range(0, len(rows) or 1, _PAGE_ROWS):  # a `tabular` cannot cross pages
            tabular = _tabular(grid, rows[start : start + _PAGE_ROWS], _PLAIN)
            yield rf"\medskip\noindent\lbfit{{\tabcolsep=3pt{tabular}}}"
    for note in document.notes:
        breakable = _latex_text(note).replace(r"\textbar{}", r"\textbar\allowbreak{}")
        yield rf"\smallskip{{\footnotesize\raggedright\noindent {breakable}\par}}"


def as_latex(document: Document) -> str:
    text = "\n\n".join(_blocks(document))
    return "\n".join([*(definition for use, definition in _MACROS.items() if use in text), text, ""])


# Markdown.


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#=]|^[-+](?= )", r"\\\g<0>", visible(text))


def _headers(grid: Grid) -> list[str]:
    """A Markdown cell cannot span columns, so a heading stands in the first of its own."""
    headers, column = list(grid.headers), 0
    for heading, size in grid.spans():
        headers[column] = ": ".join(filter(None, (heading, headers[column])))
        column += size
    return headers


def as_markdown(document: Document) -> str:
    blocks = [] if document.is_bare else [f"### {_markdown_text(document.title)}", *map(_markdown_text, document.lead)]
    for grid in document.grids:
        header = list(map(_markdown_text, _headers(grid)))
        rows = ([f"**{_markdown_text(c)}**" if is_bold(c) else _markdown_text(c) for c in row] for row in grid.rows)
        rule = [":--" if index < grid.text_columns else "--:" for index in range(len(header))]
        if grid.title:
            blocks.append(f"**{_markdown_text(grid.title)}**")
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
    return "\n\n".join([*blocks, *map(_markdown_text, document.notes)]) + "\n"


# HTML.


def _html_text(text: str) -> str:
    return f"<b>{html.escape(visible(text))}</b>" if is_bold(text) else html.escape(visible(text))


def _html_table(grid: Grid) -> str:
    sides = ["left" if column < grid.text_columns else "right" for column in range(len(grid.headers))]

    def row(cells: Iterable[str], tag: str) -> str:
        aligned = zip(map(_html_text, cells), sides, strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for text, side in aligned) + "</tr>"

    caption = f"<caption>{_html_text(grid.title)}</caption>" if grid.title else ""
    body = "".join(row(cells, "td") for cells in grid.rows)
    return f"<table>{caption}<thead>{row(grid.headers, 'th')}</thead><tbody>{body}</tbody></table>"


def as_fragment(document: Document) -> str:
    """The classes keep MathJax off dollar signs."""
    lead = "".join(f"<p>{_html_text(sentence)}</p>" for sentence in document.lead)
    warnings = "".join(f"<p><b>Warning:</b> {_html_text(warning)}</p>" for warning in document.warnings)
    notes = "".join(f"<p><small>{_html_text(note)}</small></p>" for note in document.notes)
    tables = "".join(_html_table(grid.for_a_screen()) for grid in document.grids)
    body = f"<h3>{_html_text(document.title)}</h3>{lead}{warnings}{tables}{notes}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
