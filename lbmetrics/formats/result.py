"""Results as text, JSON, CSV, Markdown and LaTeX."""

from __future__ import annotations

import csv
import html
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.document import Document, Grid, csv_text, is_bold, latex_text, markdown_text, visible
from lbmetrics.formats.terminal import as_terminal

# Records as CSV and JSON, for other programs.

Record = Mapping[str, object]


def as_csv(records: Iterable[Record]) -> str:
    rows = [
        {csv_text(name): csv_text(value) if isinstance(value, str) else value for name, value in record.items()}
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


# A document as a LaTeX fragment that needs no package, or as bare tables for booktabs.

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


class _Rules(NamedTuple):
    top: str
    middle: str
    bottom: str
    partial: str


_PLAIN = _Rules(r"\hline", r"\hline", r"\hline", r"\cline")
_BOOKTABS = _Rules(r"\toprule", r"\midrule", r"\bottomrule", r"\cmidrule(lr)")


def _row(cells: Iterable[str]) -> str:
    return (
        " & ".join(rf"\textbf{{{latex_text(cell)}}}" if is_bold(cell) else latex_text(cell) for cell in cells) + r" \\"
    )


def _tabular(grid: Grid, rows: range, rules: _Rules) -> str:
    columns = "l" * grid.text_columns + "r" * (len(grid.headers) - grid.text_columns)
    lines = [rf"\begin{{tabular}}{{{columns}}}", rules.top]
    if any(grid.headings):
        cells = (rf"\multicolumn{{{size}}}{{c}}{{{latex_text(heading)}}}" for heading, size in grid.spans())
        ends = zip(grid.spans(), accumulate(size for _, size in grid.spans()), strict=True)
        underlines = (f"{rules.partial}{{{end - size + 1}-{end}}}" for (heading, size), end in ends if heading)
        lines.append(" & ".join(cells) + rf" \\ {''.join(underlines)}")
    lines += [_row(grid.short_headers or grid.headers), rules.middle]
    for number in rows:
        lines += [rules.middle] if number in grid.rules and number != rows.start else []
        lines.append(_row(grid.rows[number]))
    return "\n".join([*lines, rules.bottom, r"\end{tabular}"])


def _fitted_tables(grid: Grid) -> Iterator[str]:
    """A `tabular` cannot cross pages, so a long grid becomes several."""
    rows = range(len(grid.rows))
    for start in range(0, len(rows) or 1, _PAGE_ROWS):
        yield rf"\medskip\noindent\lbfit{{\tabcolsep=3pt{_tabular(grid, rows[start : start + _PAGE_ROWS], _PLAIN)}}}"


def _blocks(document: Document) -> Iterator[str]:
    if document.is_bare:
        yield from (_tabular(grid, range(len(grid.rows)), _BOOKTABS) for grid in document.grids)
        return
    yield rf"\noindent\textbf{{{latex_text(document.title)}}}"
    for grid in document.grids:
        if grid.title:
            yield rf"\medskip\noindent {latex_text(grid.title)}"
        yield from _fitted_tables(grid)
    for note in document.notes:
        breakable = latex_text(note).replace(r"\textbar{}", r"\textbar\allowbreak{}")
        yield rf"\smallskip{{\footnotesize\raggedright\noindent {breakable}\par}}"


def as_latex(document: Document) -> str:
    text = "\n\n".join(_blocks(document))
    return "\n".join([*(definition for use, definition in _MACROS.items() if use in text), text, ""])


# A document as Markdown.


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


# A document as a fragment of HTML, for notebooks.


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


# How any result reaches every format: it describes itself, and this module picks the writer.

FORMATS = ("table", "json", "csv", "markdown", "latex")
_DOCUMENT_WRITERS = {"table": as_terminal, "markdown": as_markdown, "latex": as_latex}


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
        if format in _DOCUMENT_WRITERS:
            return "\n".join(map(_DOCUMENT_WRITERS[format], self.documents()))
        writers = {"json": lambda: as_json(self.json()), "csv": lambda: as_csv(self.csv()), **self.others}
        if format not in writers:
            raise InputError(f"Unknown format {brief(format)}. Use one of {', '.join((*FORMATS, *self.others))}.")
        return writers[format]()


class Result(ABC):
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
        return "".join(map(as_fragment, self._views().documents()))


def data_frame(records: Iterable[object]) -> Any:
    return import_extra("pandas", "pandas", "A data frame").DataFrame(list(records))
