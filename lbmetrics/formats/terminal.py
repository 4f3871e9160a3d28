"""A document as plain text that fits the terminal."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from lbmetrics.formats.document import IN_BOLD, Document, Grid, is_bold, visible

_WIDEST_COLUMN, _NARROWEST_FOLDED_COLUMN = 66, 4
_WIDTH_OF_A_PIPE = 120
_GAP = 2
_WORD = re.compile(r"[^\s\u2e80-\ua4cf\uff00-\uffef]+")  # Chinese has no spaces, and may break anywhere


def as_terminal(document: Document) -> str:
    width = shutil.get_terminal_size((0, 0)).columns

    def wrapped(text: str) -> str:
        """A pipe gets whole sentences, so that grep finds them. A signature is one word, and is never broken."""
        text = visible(text)
        return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False) if width else text

    tables = [table for grid in document.grids for table in _tables(grid.for_a_screen(), width or _WIDTH_OF_A_PIPE)]
    notes = (wrapped(note.replace(IN_BOLD, "is in [brackets].")) for note in document.notes)
    lead = "\n".join(map(wrapped, document.lead))
    return "\n\n".join(filter(None, (wrapped(document.title), lead, *tables, "\n".join(notes)))) + "\n"


def _tables(grid: Grid, width: int) -> Iterator[str]:
    """Text is folded to fit, but numbers are not. Those that do not fit go into a further table."""
    rows = [
        [f"[{visible(cell)}]" if is_bold(cell) else visible(cell) for cell in row] for row in (grid.headers, *grid.rows)
    ]
    cells = list(zip(*rows, strict=True))
    words = [max(map(_screen_width, _WORD.findall(" ".join(column))), default=0) for column in cells]
    words = [max(word, _NARROWEST_FOLDED_COLUMN) for word in words]
    widths = [
        min(max(map(_screen_width, column)), max(word, _WIDEST_COLUMN))
        for column, word in zip(cells, words, strict=True)
    ]
    texts, groups = range(grid.text_columns), _groups(grid, range(grid.text_columns, len(widths)))
    for heading, columns in groups:
        widths[columns[0]] += max(_screen_width(heading) + _GAP - _span(columns, widths), 0)
    text_room = min(_span(texts, widths), max(width // 2, _span(texts, words)))
    for numbers in _blocks(groups, widths, room=width + _GAP - text_room):
        room = width + _GAP - _span(numbers, widths)
        # A word is broken only if the screen cannot hold it beside one number.
        fitted = _narrowed(_narrowed(widths, texts, room, words), texts, room, [_NARROWEST_FOLDED_COLUMN] * len(widths))
        lines = [visible(grid.title)] if grid.title else []
        if any(heading for heading, _ in _groups(grid, numbers)):
            headings = (_cropped(heading, _span(columns, fitted)) for heading, columns in _groups(grid, numbers))
            lines.append((" " * _span(texts, fitted) + "".join(headings)).rstrip())
        yield "\n".join([*lines, *_lines(grid, rows, [*texts, *numbers], fitted)])


def _groups(grid: Grid, columns: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Each heading with its columns. In a grid without headings, each column is a group."""
    if not grid.headings:
        return [("", [column]) for column in columns]
    return [(visible(heading), list(group)) for heading, group in groupby(columns, grid.headings.__getitem__)]


def _span(columns: Sequence[int], widths: Sequence[int]) -> int:
    """The width of some columns, with the gap after each."""
    return sum(widths[column] + _GAP for column in columns)


def _blocks(groups: Sequence[tuple[str, list[int]]], widths: Sequence[int], room: int) -> list[list[int]]:
    """The columns of each table. A group is split only if no table could hold it."""
    blocks: list[list[int]] = [[]]
    for _, columns in groups:
        for together in [columns] if _span(columns, widths) <= room else [[column] for column in columns]:
            if blocks[-1] and _span([*blocks[-1], *together], widths) > room:
                blocks.append([])
            blocks[-1] += together
    return blocks


def _narrowed(widths: Sequence[int], columns: Sequence[int], room: int, narrowest: Sequence[int]) -> list[int]:
    """The widths, after the widest of these columns have been narrowed until they fit."""
    widths = list(widths)
    while _span(columns, widths) > room and (can_give := [n for n in columns if widths[n] > narrowest[n]]):
        widths[max(reversed(can_give), key=widths.__getitem__)] -= 1
    return widths


def _lines(grid: Grid, rows: Sequence[Sequence[str]], columns: Sequence[int], widths: Sequence[int]) -> Iterator[str]:
    def padded(text: str, column: int) -> str:
        padding = " " * (widths[column] - _screen_width(text))
        return text + padding if column < grid.text_columns else padding + text

    rule = " ".join("-" * (widths[column] + _GAP - 1) for column in columns)[:-1]
    for number, row in enumerate(rows):
        for line in zip_longest(*(_folded(row[column], widths[column]) for column in columns), fillvalue=""):
            yield (" " * _GAP).join(map(padded, line, columns)).rstrip()
        if number == 0 or number in grid.rules:
            yield rule


# rich knows how wide each character is. It is imported only where that matters, since most tables are short and ASCII.


def _screen_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cropped(text: str, width: int) -> str:
    """Cut or padded to exactly this width."""
    while _screen_width(text) > width:
        text = text[:-1]
    return text + " " * (width - _screen_width(text))


def _folded(text: str, width: int) -> list[str]:
    """A cell's lines. They break between words. A word that is too wide breaks after a separator, or else anywhere."""
    if _screen_width(text) <= width:
        return [text.rstrip()]
    lines = [""]
    for piece in _pieces(text, width, (r"\s*\S+\s*", r"[^/_-]*[/_-]|[^/_-]+", r".")):
        if lines[-1] and _screen_width((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _pieces(text: str, width: int, patterns: Sequence[str]) -> Iterator[str]:
    """The matches of the first pattern. One that is too wide is divided by the next."""
    for piece in re.findall(patterns[0], text):
        if _screen_width(piece.rstrip()) > width and len(patterns) > 1:
            yield from _pieces(piece, width, patterns[1:])
        else:
            yield piece
