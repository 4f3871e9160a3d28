"""JSON Lines, JSON arrays and index-keyed objects, told apart by their text and read a row at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from lbmetrics.errors import InputError
from lbmetrics.reading import limits
from lbmetrics.reading.decoding import Text, lines
from lbmetrics.reading.rows import Records

_decode_fast = msgspec.json.Decoder().decode
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_INDEX_KEYED = re.compile(r'\s*\{\s*"\d+"\s*:\s*\{')
_SPREAD_OBJECT = re.compile(r'\s*\{(?:[ \t]*[\r\n]|[^\r\n]*[,\[{][ \t]*[\r\n]\s*(?:"|(?<=[ \t])\{))')
_WRAPPERS = ("samples", "predictions", "results", "rows", "data", "records", "outputs")


def json_records(head: str, rest: Iterator[str], text: Text) -> Records:
    chunks = chain([head], rest)
    if head.lstrip().startswith("["):
        return _Stream(chunks, text).entries("]")
    if _INDEX_KEYED.match(head):
        return _Stream(chunks, text).entries("}")
    return _opened(_Stream(chunks, text).values() if _SPREAD_OBJECT.match(head) else _lines(chunks, text))


def _lines(chunks: Iterator[str], text: Text) -> Records:
    for number, line in enumerate(lines(chunks), 1):
        if not line.isspace():
            yield number, text.damage(line) or _parse_line(line)


def _parse_line(line: str) -> Any:
    try:
        try:
            value = _decode_fast(line)
        except (msgspec.MsgspecError, UnicodeError):
            # Python's own writer emits NaN and lone surrogates, and `cat` leaves byte-order marks mid-file.
            value = json.loads(line.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        if not line.endswith(("\n", "\r")):
            return InputError(f"the last line is not valid JSON ({error.msg}); it looks cut off by a crash. Remove it.")
        return InputError(f"this is not valid JSON ({error.msg}, column {error.colno}). Mend or remove the line.")
    except RecursionError:
        return limits.too_deep()
    except ValueError:
        return InputError("a number has too many digits. Put it in quotes.")
    return _within_depth(value, line)


def _within_depth(value: Any, source: str) -> Any:
    # Counting brackets clears a short row at once; a long one is quicker to walk than to count.
    shallow = len(source) < 2000 and source.count("[") + source.count("{") <= limits.NESTING
    return value if shallow or not limits.nests_too_deeply(value) else limits.too_deep()


def _opened(records: Records) -> Records:
    """A file that is one object may be a whole table, and not a row."""
    first, second = next(records, None), next(records, None)
    if first and not second and isinstance(first[1], dict) and (rows := _rows_within(first[1])) is not None:
        yield from ((-number, row) for number, row in enumerate(rows, 1))
    else:
        yield from chain(filter(None, (first, second)), records)


def _rows_within(document: dict[str, Any]) -> list[Any] | None:
    if "format_version" in document or "gold" in document or not document:
        return None
    columns = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(rows := document.get("data"), list):  # pandas "split"
        names = list(map(str, document["columns"]))
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]
    for name in _WRAPPERS:
        if isinstance(rows := document.get(name), list) and rows and isinstance(rows[0], dict):
            return rows
    if all(isinstance(column, dict) for column in columns):
        if all(key.isdigit() for column in columns for key in column):  # pandas' default: {field: {index: value}}
            return [{name: column.get(index) for name, column in document.items()} for index in columns[0]]
        return [{"id": key, **row} for key, row in document.items()]
    if all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        # {field: [value, ...]}, unless it is one row whose reply is chat messages
        has_messages = any(isinstance(entry, dict) and "role" in entry for column in columns for entry in column[:1])
        return None if has_messages else [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


class _Stream:
    """JSON values from a sliding window of text, with their line numbers."""

    def __init__(self, chunks: Iterator[str], text: Text) -> None:
        self._chunks, self._text = chunks, text
        self._window, self._position, self._line = "", 0, 1

    def values(self) -> Records:
        while self._peek():
            yield self._value()

    def entries(self, closer: str) -> Records:
        """The elements of an array, or the values of an object."""
        while self._peek():  # `cat` may have joined several
            self._expect("[" if closer == "]" else "{")
            while self._peek() != closer:
                if closer == "}":
                    self._value()
                    self._expect(":")
                yield self._value()
                if self._peek() != closer:
                    self._expect(",")
            self._expect(closer)

    def _advance(self, position: int) -> None:
        self._line += self._window.count("\n", self._position, position)
        self._position = position

    def _grow(self) -> bool:
        """Double what is left of the window, so that a long value is decoded only a few times."""
        parts = [self._window[self._position :]]
        if len(parts[0]) > limits.ROW_CHARACTERS:
            raise limits.too_long(self._line)
        wanted = min(len(parts[0]), limits.ROW_CHARACTERS - len(parts[0]))
        for chunk in self._chunks:
            parts.append(chunk)
            if (wanted := wanted - len(chunk)) < 0:
                break
        if len(parts) > 1:
            self._window, self._position = "".join(parts), 0
        return len(parts) > 1

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._window, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._window) or not self._grow():
                return self._window[self._position : self._position + 1]

    def _expect(self, character: str) -> None:
        if (found := self._peek()) != character:
            problem = f"{found!r} stands where JSON needs {character!r}" if found else "the file is cut off"
            raise InputError(f"line {self._line}: {problem}. Mend the file, or write it again.")
        self._position += 1

    def _value(self) -> tuple[int, Any]:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._position)
                break
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or error.pos > len(self._window) - 16
                if not (may_go_on and self._grow()):
                    self._advance(max(error.pos, self._position))
                    problem = "the file is cut off" if may_go_on else "this is not valid JSON"
                    raise InputError(
                        f"line {self._line}: {problem} ({error.msg}). Mend it, or write it again."
                    ) from None
            except RecursionError:
                raise InputError(f"line {self._line}: {limits.too_deep()}") from None
            except ValueError:
                raise InputError(f"line {self._line}: a number has too many digits. Put it in quotes.") from None
        line, source = self._line, self._window[self._position : end]
        self._advance(end)
        return line, self._text.damage(source) or _within_depth(value, source)
