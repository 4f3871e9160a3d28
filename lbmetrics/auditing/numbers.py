"""The numbers in someone's file of results, each with the words that lead to it. Nothing here knows their meaning."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_NUMERAL = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_REMARK_AFTER_A_NUMBER = re.compile(r"(?<=[\d%*])\s*(?:(?:±|\+/?-)\s*[\d.,]+%?|\([-+−↑↓±\d.,% ]+\)|[†‡↑↓]+)\s*$")
_NO_NUMBER = ("", "-", "--", "nan", "null", "none", "n/a", "missing")
_DESCRIPTIVE_COLUMNS = ("version", "metric", "mode")  # OpenCompass's
_SCORE_TITLE = re.compile(r"(?i)score|value|result|f1|acc(?:uracy)?")
_DATASET_TITLE = re.compile(r"(?i)dataset|task")
RUN_TITLE = re.compile(r"(?i)model|method|press|setting|(?:\w+[_ ])?(?:budget|ratio|capacity|size)")
_MARKUP = re.compile(r"<sup>.*?</sup>|</?\w[^<>]*>|\\(?:[A-Za-z]+|(?=%))|[{}$`]")  # of HTML, LaTeX and Markdown
_DEEPEST, _LONGEST_NUMERAL = 8, 40


class Number(NamedTuple):
    path: tuple[str, ...]
    value: float | None
    """`None` where the file has a blank, NaN or -1, as for a dataset that was not run."""
    unread: str = ""
    """The text of a cell that holds a number, but could not be read as one."""


def _numbers(path: tuple[str, ...], value: object) -> Iterator[Number]:
    """None for text that holds no number, such as a remark."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", str(value)[:200]).replace("\\pm", "±"))
    text = _REMARK_AFTER_A_NUMBER.sub("", text).strip(" \t*_").removesuffix("%").strip()
    if isinstance(value, bool):
        return
    if _NUMERAL.fullmatch(text) and len(text) <= _LONGEST_NUMERAL:
        number = float(text.replace(",", "."))
        is_score = 0 <= number < 1e15
        yield Number(path, number if is_score else None, "" if is_score or number == -1 else str(value))
    elif text.lower() in _NO_NUMBER:
        yield Number(path, None)
    elif re.search(r"\d", text) and value not in path and not _is_title_of_names(path[-1] if path else ""):
        yield Number(path, None, unread=str(value))


def _is_title_of_names(title: str) -> bool:
    return title.lower() in _DESCRIPTIVE_COLUMNS or bool(_DATASET_TITLE.fullmatch(title))


def _is_a_number(cell: str) -> bool:
    return any(not number.unread for number in _numbers((), cell))


def json_numbers(value: object, path: tuple[str, ...] = ()) -> Iterator[Number]:
    if len(path) > _DEEPEST:
        return
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from json_numbers(inner, (*path, str(key)))
    elif isinstance(value, list):  # of records such as {"dataset": "qasper", "score": 40.1}
        for record in (record for record in value if isinstance(record, Mapping)):
            texts = {str(key): own for key, own in record.items() if isinstance(own, str)}
            names = [own for key, own in texts.items() if not _is_a_number(own) and not _SCORE_TITLE.fullmatch(key)]
            yield from json_numbers(record, (*path, *(names or [""])))
    else:
        yield from _numbers(path, value)


def table_rows(text: str, task_names: re.Pattern[str]) -> list[list[str]]:
    """The rows of a CSV, TSV or Markdown table, from its header on."""
    lines = text.splitlines()
    delimiter = max("\t;|,", key=lambda own: sum(own in line for line in lines))
    try:
        rows = [
            [cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        ]
    except csv.Error:
        return []
    rows = [row[1:] if delimiter == "|" and not row[0] else row for row in rows if "".join(row).strip("-: ")]
    if rows and rows[0] == list(map(str, range(len(rows[0])))):  # pandas numbers the columns that have no names
        del rows[0]
    # Titles, and headings such as the datasets' categories, may stand above the header.
    wide = [number for number, row in enumerate(rows) if sum(map(bool, row)) > 1]
    across = (number for number in wide[:2] if sum(bool(task_names.search(cell)) for cell in rows[number]) > 1)
    header = next(across, wide[0] if wide else 0)
    # Spreadsheets save empty columns too.
    used = sorted({column for row in rows[header:] for column, cell in enumerate(row) if cell})
    return [[row[column] if column < len(row) else "" for column in used] for row in rows[header:]]


def table_numbers(rows: list[list[str]], task_names: re.Pattern[str]) -> Iterator[Number]:
    """Datasets may run across or down. A row's first cell is its name, even if that is a number, as a budget is."""
    if not rows:
        return
    header, *body = rows
    if task_names.search(header[0]) and all(map(_NUMERAL.fullmatch, filter(None, header[1:]))):
        header, body = [""] * len(header), rows
    naming = [column for column, title in enumerate(header) if RUN_TITLE.fullmatch(title)]
    if len(naming) > 1:  # as in method,budget,qasper: together they are the run's name
        rest = [column for column in range(len(header)) if column not in naming]
        body = [["_".join(row[column] for column in naming), *(row[column] for column in rest)] for row in body]
        header = ["model", *(header[column] for column in rest)]
    has_names = not task_names.search(header[0]) and not _SCORE_TITLE.fullmatch(header[0])
    for row in body:
        cells = [
            (title, cell) for title, cell in zip(header, row, strict=False) if title.lower() not in _DESCRIPTIVE_COLUMNS
        ]
        is_named = bool(cells) and has_names and (len(body) > 1 or not _NUMERAL.fullmatch(cells[0][1]))
        cells = [(title, cell or ("unnamed" if _DATASET_TITLE.fullmatch(title) else "")) for title, cell in cells]
        values = cells[1:] if is_named else cells
        words = [
            cell for title, cell in values if not _is_a_number(cell) and re.search("(?i)data|task|model|method", title)
        ]
        for title, cell in values:
            yield from _numbers((*([cells[0][1]] if is_named else ()), *words, title), cell)
