"""CSV and TSV as spreadsheets and scripts write them. Every cell stays text."""

from __future__ import annotations

import functools
import importlib.util
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from lbmetrics.base.decoding import damage
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import limits
from lbmetrics.reading.records import Entries, not_predictions

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 30
_KEPT_RETURN = "\udbff\ufffe"  # hides a carriage return from the csv module; no valid text holds it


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


def csv_entries(text: TextIO, header_score: Callable[[list[str]], int]) -> Entries:
    lines, encoding = _lines(text), text.encoding
    first_line, first = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, ""))
    head = [first, *islice(lines, _LINES_ABOVE_HEADER - 1)]
    above, delimiter, names = _find_header(head, first_line, header_score)
    # pandas leaves a lone carriage return unquoted. It ends a row only in a file whose header ends in one.
    body: Iterator[str] = chain(head[above + 1 :], lines)
    body = body if head[above].endswith("\r") else _with_returns_hidden(body)
    row_size = 0

    def measured() -> Iterator[str]:
        nonlocal row_size
        for part in body:
            if (row_size := row_size + len(part)) > limits.ROW_CHARACTERS:
                raise limits.too_long(line)
            yield part

    reader = _csv().reader(measured(), delimiter=delimiter, strict=True)
    while True:
        line, row_size = first_line + above + reader.line_num + 1, 0
        try:
            cells = next(reader, None)
        except _csv().Error as error:
            cure = (
                "A quote may be unclosed or the file cut off. Put such cells in quotes, and double the quotes in them."
            )
            yield line, InputError(f"this is not valid CSV ({error}). {cure}", code="bad_csv")
            continue
        if cells is None:
            return
        if _KEPT_RETURN in (joined := "".join(cells)):
            cells = [cell.replace(_KEPT_RETURN, "\r") for cell in cells]
            joined = "".join(cells)
        if not joined.strip() or _is_header(cells, names):
            continue  # an empty row, or the header again where files were joined
        if len(cells) < len(names) or any(cell.strip() for cell in cells[len(names) :]):
            problem = f"the row has {len(cells)} cells and the header has {len(names)}"
            cure = f"Quote cells that hold {delimiter!r} or a line break, or remove the row."
            yield line, InputError(f"{problem}. {cure}", code="bad_csv")
        else:
            yield line, damage(joined, encoding) or dict(zip(names, cells, strict=False))


def _lines(text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(functools.partial(text.readline, limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise limits.too_long(number)
        yield line


def _with_returns_hidden(parts: Iterable[str]) -> Iterator[str]:
    """Lines that only a line feed ends."""
    held, size = list[str](), 0
    for part in parts:
        if part.endswith("\r") and (size := size + len(part)) <= limits.ROW_CHARACTERS:
            held.append(part[:-1])
        else:
            yield _KEPT_RETURN.join((*held, part))
            held, size = [], 0
    if held:
        yield _KEPT_RETURN.join(held)


def _find_header(
    head: list[str], first_line: int, header_score: Callable[[list[str]], int]
) -> tuple[int, str, list[str]]:
    for index, line in enumerate(head):
        candidates = [(delimiter, _split_header(line[:100_000], delimiter)) for delimiter in _DELIMITERS]
        delimiter, names = max(candidates, key=lambda candidate: header_score(candidate[1]))
        if header_score(names):
            while not names[-1]:
                names.pop()
            named = [name for name in names if name]
            if len(set(named)) < len(named):
                twice = next(name for name in named if named.count(name) > 1)
                message = f"two columns are named {brief(twice)}. Rename or remove one."
                raise InputError(message, code="repeated_column", line=first_line + index)
            return index, delimiter, names
    first = next((line.strip() for line in head if line.strip()), "")
    if re.search("[\0-\x08]", first[:1000]):
        raise not_predictions("it is not text. Give JSON Lines, JSON, CSV, TSV, Parquet or gzip.")
    raise not_predictions(
        f"it is neither JSON nor a table with a header that is known; it starts {brief(first, 100)}. "
        "Add a header, or name the columns with --field prediction=COLUMN --field answer=COLUMN.",
        first_line,
    )


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Where files were joined, the first name may have something before it, such as the next file's mark."""
    return cells[0].strip(' "').endswith(names[0]) and [cell.strip() for cell in cells[1 : len(names)]] == names[1:]


def _split_header(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_csv().reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except _csv().Error:
        return []
