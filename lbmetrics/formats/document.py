"""What a result shows, apart from any format."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

# Keeping users' text from acting as markup, a formula or a terminal command.

_ALWAYS_UNSAFE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_UNSAFE, _UNSAFE_AMONG_LINES = re.compile(f"[{_ALWAYS_UNSAFE}\t\n]+"), re.compile(f"[{_ALWAYS_UNSAFE}]+")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"†": r"\textsuperscript{\dag}", "‡": r"\textsuperscript{\ddag}"},
}


def visible(text: str) -> str:
    """Control characters, line breaks, direction overrides and what XML forbids, as their backslash escapes."""
    return _UNSAFE.sub(_escaped, text)


def visible_lines(text: str) -> str:
    """The same, except that line breaks and tabs stay."""
    return _UNSAFE_AMONG_LINES.sub(_escaped, text)


def _escaped(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#=]|^[-+](?= )", r"\\\g<0>", visible(text))


def latex_text(text: str) -> str:
    """Plain pdfLaTeX knows only the usual accented letters, so any other character is written as its code point."""
    return "".join(
        _LATEX.get(character, character)
        if character < "\x7f" or character in _LATEX or ("\xc0" <= character <= "\xff" and character not in "ÐÞðþ")
        else f"\\lbchar{{{ord(character):04X}}}"
        for character in visible(text)
    )


# What a result says of itself, in terms that know nothing of any output format.

MISSING = "missing"
IN_BOLD = "is in bold."
"""How a note ends that speaks of bold cells. A format that marks them in another way rewrites it."""


class Cell(str):
    """A cell's text, with what only some formats can show."""

    bold: bool
    shade: float | None
    """For a heat map: from 0 to 1, or from -1 for a loss."""
    rows: Mapping[str, str] | None
    """The labels of the rows behind the figure, which a page links to."""

    def __new__(
        cls, text: str, *, bold: bool = False, shade: float | None = None, rows: Mapping[str, str] | None = None
    ) -> Cell:
        cell = super().__new__(cls, text)
        cell.bold, cell.shade, cell.rows = bold, shade, rows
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
    closing_columns: int = 0
    """How many columns, from the right, sum up the others."""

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


class Point(NamedTuple):
    score: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Chart:
    """Scores, as fractions, at labelled steps such as lengths, budgets or tasks."""

    title: str
    steps: Sequence[str]
    series: Mapping[str, Mapping[str, Point]]
    """The points of each curve, set of bars or row of a heat map, by their steps. None needs to have every step."""
    axes: tuple[str, str] = ("Length", "Score")
    places: Sequence[float] = ()
    """Where each step lies on its axis. Without these, the steps are evenly spaced."""
    levels: Mapping[str, Point] = field(default_factory=dict)
    """Scores that do not depend on the step, such as the full cache's."""
    shows_differences: bool = False
    """Whether its points are differences from a baseline, and so lie around 0."""


class Picture(NamedTuple):
    """Charts of one kind, side by side."""

    kind: str
    panels: Sequence[Chart]
    caption: str


@dataclass(frozen=True)
class Card:
    """One row of one run."""

    run: str
    question: int
    """Shared by the rows of one question, in every run."""
    title: str
    points: float
    labels: Mapping[str, Sequence[str]]
    """What the row can be filtered by."""
    fields: Callable[[], Iterable[tuple[str, str]]]
    """Its text, which is made only if the page has room for it."""


class RowList(NamedTuple):
    """The rows behind a document's figures."""

    cards: Iterable[Card] = ()
    """Those whose text matters most come first, and the rows of a question stand together."""
    total: int = 0
    runs: Mapping[str, str] = {}
    """The name that a menu gives each run."""
    pair: Sequence[str] = ()
    """The two runs whose changes are shown at first. Without them, the first run's rows are."""
    pair_grids: Mapping[tuple[str, str], Grid] = {}
    """How each two runs differ."""


@dataclass(frozen=True)
class Document:
    title: str
    grids: Sequence[Grid] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """Shown only where there is no stderr to carry them."""
    is_bare: bool = False
    """Whether its tables are to be pasted into a paper, with nothing around them."""
    # Only a page shows the rest.
    lead: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    sections: Sequence[Document] = ()
    can_be_copied: bool = False
    """Whether its tables get a button that copies them for a spreadsheet."""
    rows: RowList = field(default_factory=RowList)
    signatures: Mapping[str, str] = field(default_factory=dict)
    """By the runs' names."""


def percent(value: float | None, *, signed: bool = False) -> str:
    return MISSING if value is None else f"{100 * value:{'+' if signed else ''}.2f}"


def interval(low: float | None, high: float | None, *, signed: bool = False) -> str:
    return "" if low is None else f"{percent(low, signed=signed)} to {percent(high, signed=signed)}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def shortened(text: str, most: int) -> str:
    """The two ends of a long text. The answer is usually at the far one."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]} [... {len(text) - most:,} characters ...] {text[most // 3 - most :]}"
