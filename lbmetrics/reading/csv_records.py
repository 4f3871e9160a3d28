"""CSV and TSV as spreadsheets and scripts write them. Every cell stays text."""

from __future__ import annotations

import functools
import importlib.util
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from lbmetrics.errors import InputError, brief
from lbmetrics.reading import limits
from lbmetrics.reading.decoding import Text, lines
from lbmetrics.reading.rows import NotPredictions, Records

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 30


class Cells(dict[str, str]):
    """A row of a CSV file, in which a blank cell may stand for null."""


@functools.cache
def _csv() -> Any:
    """A private copy of the csv module's core, since the limit on a cell's size is otherwise shared with the host."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.ROW_CHARACTERS)
    return module


def csv_records(chunks: Iterator[str], text: Text, header_score: Callable[[list[str]], int]) -> Records:
    """`header_score` says how many of a line's cells are field names, or 0 if the line cannot be the header."""
    source = lines(chunks)
    head = list(islice(source, _LINES_ABOVE_HEADER))
    above, delimiter, names = _find_header(head, header_score)
    reader = _csv().reader(chain(head[above + 1 :], source), delimiter=delimiter, strict=True)
    while True:
        line = above + reader.line_num + 2
        try:
            cells = next(reader, None)
        except _csv().Error as error:
            if "field larger" in str(error):
                raise limits.too_long(line) from None
            cure = (
                "A quote may be unclosed or the file cut off. Put such cells in quotes, and double the quotes in them."
            )
            yield line, InputError(f"this is not valid CSV ({error}). {cure}")
            continue
        if cells is None:
            return
        joined = "".join(cells)
        if not joined.strip() or [cell.strip("\ufeff ") for cell in cells[: len(names)]] == names:
            continue  # an empty row, or the header again where files were joined
        if len(cells) < len(names) or any(cell.strip() for cell in cells[len(names) :]):
            problem = f"the row has {len(cells)} cells and the header has {len(names)}"
            yield (
                line,
                InputError(f"{problem}. Quote cells that hold {delimiter!r} or a line break, or remove the row."),
            )
        else:
            yield line, text.damage(joined) or Cells(zip(names, cells, strict=False))


def _find_header(head: list[str], header_score: Callable[[list[str]], int]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(head):
        candidates = [(delimiter, _split_header(line[:100_000], delimiter)) for delimiter in _DELIMITERS]
        delimiter, names = max(candidates, key=lambda candidate: header_score(candidate[1]))
        if header_score(names):
            while not names[-1]:
                names.pop()
            named = [name for name in names if name]
            if len(set(named)) < len(named):
                twice = next(name for name in named if named.count(name) > 1)
                raise InputError(f"line {index + 1}: two columns are named {brief(twice)}. Rename or remove one.")
            return index, delimiter, names
    first = next((line.strip() for line in head if line.strip()), "")
    if re.search("[\0-\x08]", first[:1000]):
        raise NotPredictions("it is not text. Give JSON Lines, JSON, CSV, TSV, Parquet or gzip.")
    raise NotPredictions(
        f"line 1: it is neither JSON nor a table with a header that is known; it starts {brief(first, 100)}. "
        "Add a header, or name the columns with --field prediction=COLUMN --field answer=COLUMN."
    )


def _split_header(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_csv().reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except _csv().Error:
        return []
