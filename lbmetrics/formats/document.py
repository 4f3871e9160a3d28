"""What a result shows, apart from any format."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

# Every format shows control characters as escapes, so that users' text cannot act as a terminal command.

_ALWAYS_UNSAFE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_UNSAFE, _UNSAFE_AMONG_LINES = re.compile(f"[{_ALWAYS_UNSAFE}\t\n]+"), re.compile(f"[{_ALWAYS_UNSAFE}]+")


def visible(text: str) -> str:
    """Control characters, line breaks, direction overrides and what XML forbids, as their backslash escapes."""
    return _UNSAFE.sub(_escaped, text)


def visible_lines(text: str) -> str:
    """The same, except that line breaks and tabs stay."""
    return _UNSAFE_AMONG_LINES.sub(_escaped, text)


def _escaped(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


# Tables and documents.

MISSING = "missing"
IN_BOLD = "is in bold."
"""The end of a note about bold cells. A format that marks them in another way rewrites it."""


class Cell(str):
    """A cell's text, with what only some formats can show."""

    bold: bool
    shade: float | None
    """For a heat map: from 0 to 1, or from -1 for a loss."""
    rows: Mapping[str, str] | None
    """The labels of the rows behind the figure, which a page links to."""
    why_unranked: str
    """For a figure that is not ranked, the reason. A page sorts it last, and says so when the table is copied."""

    def __new__(
        cls,
        text: str,
        *,
        bold: bool = False,
        shade: float | None = None,
        rows: Mapping[str, str] | None = None,
        why_unranked: str = "",
    ) -> Cell:
        cell = super().__new__(cls, text)
        cell.bold, cell.shade, cell.rows, cell.why_unranked = bold, shade, rows, why_unranked
        return cell


def is_bold(cell: str) -> bool:
    return isinstance(cell, Cell) and cell.bold


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold text. The rest hold numbers, and are aligned to the right."""
    title: str = ""
    headings: Sequence[str] = ()
    """For each column, the heading that it shares with its neighbours."""
    short_headers: Sequence[str] = ()
    """For print, where the page is narrow."""
    rules: Sequence[int] = ()
    """The rows that start a new group."""
    attached: Sequence[int] = ()
    """The rows that belong to the one above, and stay with it when the table is sorted."""
    yours: Sequence[int] = ()
    """The user's own rows, among published ones."""
    closing_columns: int = 0
    """How many columns, from the right, sum up the others."""
    can_be_copied: bool = False
    """Whether a page gives it a button that copies it for a spreadsheet."""

    def spans(self) -> list[tuple[str, int]]:
        """Each heading, with the number of columns that it covers."""
        return [(heading, len(list(columns))) for heading, columns in groupby(self.headings)]

    def for_a_screen(self) -> Grid:
        """With the closing columns first. A paper has them last, but on a screen that may be out of sight."""
        start, end = self.text_columns, len(self.headers) - self.closing_columns

        def moved(cells: Sequence[str]) -> list[str]:
            return [*cells[:start], *cells[end:], *cells[start:end]]

        return replace(
            self,
            headers=moved(self.headers),
            rows=list(map(moved, self.rows)),
            headings=moved(self.headings),
            short_headers=moved(self.short_headers),
            closing_columns=0,
        )


class Document(NamedTuple):
    """Tables, with the text around them. A page has one for each of its sections."""

    title: str
    grids: Sequence[Grid] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """For a notebook. The command line prints its warnings to stderr."""
    is_bare: bool = False
    """Whether its tables are to be pasted into a paper, with nothing around them."""
    charts: Sequence[Chart] = ()
    """Only a page draws these."""
    lead: Sequence[str] = ()
    """The findings, in sentences that stand before the tables."""


# Charts.

PLOT_KINDS = ("curve", "bars", "heatmap", "radar")


class Point(NamedTuple):
    score: float
    low: float | None = None
    high: float | None = None


class Chart(NamedTuple):
    """Scores, as fractions, at labelled steps such as lengths, budgets or tasks."""

    title: str
    steps: Sequence[str]
    series: Mapping[str, Mapping[str, Point]]
    """The points of each curve, set of bars or row of a heat map, by their steps. A series may lack some steps."""
    axes: tuple[str, str] = ("Length", "Score")
    places: Sequence[float] = ()
    """Where each step lies on its axis. Without these, the steps are evenly spaced."""
    levels: Mapping[str, Point] = {}
    """Scores that do not depend on the step, such as the full cache's."""
    baseline: str | None = None
    """What its points are differences from, if they are not scores."""

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series.values() for point in series.values()]


class Picture(NamedTuple):
    """Charts of one kind, side by side."""

    kind: str
    panels: Sequence[Chart]
    caption: str
    yours: Collection[str] = ()
    """The series to draw boldly."""
    in_grey: Collection[str] = ()
    """The series to draw in the background, without their names."""


# Numbers and long texts, as every format shows them.


def percent(value: float | None, *, signed: bool = False) -> str:
    return MISSING if value is None else f"{100 * value:{'+' if signed else ''}.2f}"


def interval(low: float | None, high: float | None, *, signed: bool = False) -> str:
    return "" if low is None else f"{percent(low, signed=signed)} to {percent(high, signed=signed)}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def shortened(text: str, most: int) -> str:
    """The two ends of a long text. More of the end is kept, since the answer is usually there."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]} [... {len(text) - most:,} characters ...] {text[most // 3 - most :]}"
