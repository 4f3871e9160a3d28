"""A result as headed tables with notes, and those in each text format."""

from __future__ import annotations

import csv
import html
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lbmetrics.errors import InputError, brief
from lbmetrics.rendering.escaping import csv_text, latex_text, markdown_text, visible

MISSING = "missing"
_WIDEST_COLUMN = 66
_LATEX_PAGE_ROWS, _LATEX_PAGE_CHARACTERS = 40, 60  # about what fits in `article`


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold text. The rest hold numbers, and are aligned to the right."""
    title: str = ""


@dataclass(frozen=True)
class Document:
    title: str
    grids: Sequence[Grid]
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """Shown only where there is no stderr to carry them."""


def percent(value: float | None, *, signed: bool = False) -> str:
    return MISSING if value is None else f"{100 * value:{'+' if signed else ''}.2f}"


def interval(low: float | None, high: float | None, *, signed: bool = False) -> str:
    return "" if low is None else f"{percent(low, signed=signed)} to {percent(high, signed=signed)}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _wrapped(text: str) -> list[str]:
    if _width(text) <= _WIDEST_COLUMN:
        return [text]
    from rich.console import Console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(Console(file=io.StringIO()), _WIDEST_COLUMN)]


def _terminal_grid(grid: Grid) -> list[str]:
    rows = [[_wrapped(visible(cell)) for cell in row] for row in (grid.headers, *grid.rows)]
    widths = [max(_width(line) for cell in column for line in cell) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        for depth in range(max(map(len, row))):
            cells = [cell[depth] if depth < len(cell) else "" for cell in row]
            gaps = [" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)]
            padded = (
                c + g if i < grid.text_columns else g + c for i, (c, g) in enumerate(zip(cells, gaps, strict=True))
            )
            lines.append("  ".join(padded).rstrip())
        if row is rows[0]:
            lines.append("  ".join("-" * width for width in widths))
    return [*filter(None, [visible(grid.title)]), *lines]


def as_terminal(document: Document) -> str:
    blocks = [[visible(document.title)], *map(_terminal_grid, document.grids), list(map(visible, document.notes))]
    return "\n\n".join("\n".join(block) for block in blocks if any(block)) + "\n"


def as_markdown(document: Document) -> str:
    blocks = [f"### {markdown_text(document.title)}"]
    for grid in document.grids:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (grid.headers, *grid.rows))
        rule = [":--" if index < grid.text_columns else "--:" for index in range(len(header))]
        blocks += [f"**{markdown_text(grid.title)}**"] if grid.title else []
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
    return "\n\n".join([*blocks, *map(markdown_text, document.notes)]) + "\n"


def _latex_tables(grid: Grid) -> Iterator[str]:
    """A `tabular` cannot cross pages, so a long grid becomes several. A wide one is set small."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (grid.headers, *grid.rows))
    columns = "l" * grid.text_columns + "r" * (len(grid.headers) - grid.text_columns)
    width = sum(max(map(len, column)) + 2 for column in zip(grid.headers, *grid.rows, strict=True))
    size = r"\scriptsize\tabcolsep=3pt " * (width > _LATEX_PAGE_CHARACTERS)
    for start in range(0, len(rows) or 1, _LATEX_PAGE_ROWS):
        body = [r"\hline", header, r"\hline", *rows[start : start + _LATEX_PAGE_ROWS], r"\hline"]
        yield "\n".join([f"\\medskip\\noindent{{{size}\\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}}"])


def as_latex(document: Document) -> str:
    """A fragment to `\\input`. It needs no package."""
    blocks = [f"\\noindent\\textbf{{{latex_text(document.title)}}}"]
    for grid in document.grids:
        blocks += [f"\\medskip\\noindent {latex_text(grid.title)}"] if grid.title else []
        blocks += _latex_tables(grid)
    notes = (latex_text(note).replace(r"\textbar{}", r"\textbar\allowbreak{}") for note in document.notes)
    text = "\n\n".join([*blocks, *(f"\\noindent {note}" for note in notes)]) + "\n"
    return "\\providecommand{\\lbchar}[1]{{[}U+#1{]}}\n" + text if "\\lbchar{" in text else text


def html_text(text: str) -> str:
    return html.escape(visible(text))


def html_grid(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        sides = ("left" if index < grid.text_columns else "right" for index in range(len(cells)))
        parts = (
            f'<{tag} style="text-align:{side}">{html_text(c)}</{tag}>' for c, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    caption = f"<caption>{html_text(grid.title)}</caption>" if grid.title else ""
    body = "".join(row(cells, "td") for cells in grid.rows)
    return f"<table>{caption}<thead>{row(grid.headers, 'th')}</thead><tbody>{body}</tbody></table>"


def as_html(document: Document) -> str:
    """A fragment for notebooks. The classes keep MathJax off dollar signs."""
    warnings = "".join(f"<p><b>Warning:</b> {html_text(warning)}</p>" for warning in document.warnings)
    notes = "".join(f"<p><small>{html_text(note)}</small></p>" for note in document.notes)
    body = f"<h3>{html_text(document.title)}</h3>{warnings}{''.join(map(html_grid, document.grids))}{notes}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def as_csv(records: Iterable[Mapping[str, Any]]) -> str:
    rows = [{name: csv_text(v) if isinstance(v, str) else v for name, v in record.items()} for record in records]
    output = io.StringIO()
    writer = csv.DictWriter(output, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def as_json(record: Mapping[str, Any]) -> str:
    """Indented, but with each tuple of plain values on one line, since a report holds a column for each row field."""

    def written(value: Any, indent: str) -> str:
        inner = indent + "  "
        if isinstance(value, Mapping) and value:
            entries = (f"{inner}{json.dumps(str(key))}: {written(item, inner)}" for key, item in value.items())
            return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            return "[\n" + ",\n".join(inner + json.dumps(item, allow_nan=False) for item in value) + f"\n{indent}]"
        return json.dumps(value, allow_nan=False, separators=(",", ":"))

    return written(record, "") + "\n"


_TEXT_FORMATS = {"table": as_terminal, "markdown": as_markdown, "latex": as_latex}
FORMATS = ("table", "json", "csv", "markdown", "latex")


def render(
    format: str,
    documents: Callable[[], Iterable[Document]],
    record: Callable[[], Mapping[str, Any]],
    records: Callable[[], Iterable[Mapping[str, Any]]],
    **others: Callable[[], str],
) -> str:
    """A result in one format. People read `documents`, in percent; JSON and CSV keep fractions."""
    if format in _TEXT_FORMATS:
        return "\n".join(map(_TEXT_FORMATS[format], documents()))
    writers = {"json": lambda: as_json(record()), "csv": lambda: as_csv(records()), **others}
    if format not in writers:
        raise InputError(f"Unknown format {brief(format)}. Use one of {', '.join((*FORMATS, *others))}.")
    return writers[format]()
