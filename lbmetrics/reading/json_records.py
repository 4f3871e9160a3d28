"""JSON Lines, JSON arrays and index-keyed objects, read into columns where that is possible."""

from __future__ import annotations

import codecs
import functools
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import Any, Literal

import msgspec

from lbmetrics.base.files import damage
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.records import (
    MAX_NESTING,
    MAX_ROW_CHARACTERS,
    Batch,
    Contents,
    Entries,
    LazyColumns,
    nests_too_deeply,
    numbered,
    too_deep,
    too_long,
)

# The quick way through JSON Lines: a block of lines is decoded straight into columns, with no dict for each row.

_Flat = str | int | float | bool | list[str] | None
_MOST_LABELS, _LONGEST_LABEL = 64, 100
_ROWS_A_LABEL = 4  # a column is taken for labels only if its values stand this often


class ColumnDecoder:
    """Decodes lines that have exactly the fields of one example row.

    It learns which columns hold a few labels, such as the task. Those are then decoded to shared strings.
    """

    def __init__(self, example: Mapping[str, object]) -> None:
        self._attributes = {name: f"field{n}" for n, name in enumerate(example)}  # a file's names need not be Python's
        self._nested = [name for name, value in example.items() if not _is_flat(value)]
        self._labels: dict[str, set[object]] = {name: set() for name, value in example.items() if type(value) is str}
        self._decode_any = self._decoder({})
        self._decode_known: Callable[[bytes], object] | None = None

    @classmethod
    def of(cls, example: object) -> ColumnDecoder | None:
        try:
            return cls(example) if isinstance(example, dict) and example else None
        except ValueError:  # msgspec refuses names with quotes or control characters
            return None

    def batch(self, lines: Sequence[bytes], first_line: int) -> Batch | None:
        """`None` if any line is unusual. Such a block is read line by line, which also names what is wrong."""
        for decode in filter(None, (self._decode_known, self._decode_any)):
            try:
                rows = list(map(decode, lines))
            except (msgspec.MsgspecError, ValueError, RecursionError):
                continue
            columns = LazyColumns(self._attributes, functools.partial(self._column, rows), range(len(rows)))
            if any(nests_too_deeply(columns[name]) for name in self._nested):
                break
            if decode is self._decode_any and len(lines) > _MOST_LABELS:
                self._learn(columns)
            return Batch(range(first_line, first_line + len(lines)), columns)
        return None

    def _column(self, rows: list[object], name: object, span: slice) -> list[object]:
        return list(map(attrgetter(self._attributes[str(name)]), rows[span]))

    def _learn(self, columns: LazyColumns) -> None:
        for name, known in list(self._labels.items()):
            column = columns[name]
            is_text = all(type(value) is str and len(value) <= _LONGEST_LABEL for value in column)
            known.update(column if is_text else ())
            if not is_text or len(known) > min(_MOST_LABELS, len(column) // _ROWS_A_LABEL):
                del self._labels[name]
        self._decode_known = self._decoder({name: Literal[tuple(known)] for name, known in self._labels.items()})

    def _decoder(self, types: Mapping[str, object]) -> Callable[[bytes], object]:
        types = {**dict.fromkeys(self._nested, Any), **types}
        return _decoder_of(
            tuple((name, attribute, types.get(name, _Flat)) for name, attribute in self._attributes.items())
        )


@functools.lru_cache(maxsize=32)  # the files of a sweep have the same fields
def _decoder_of(fields: tuple[tuple[str, str, object], ...]) -> Callable[[bytes], object]:
    """Each field is its name in the file, its attribute and its type."""
    renamed = {attribute: name for name, attribute, _ in fields}
    typed = [(attribute, kind) for _, attribute, kind in fields]
    row = msgspec.defstruct("Row", typed, rename=renamed, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(row).decode


def _is_flat(value: object) -> bool:
    return not isinstance(value, dict) and not (isinstance(value, list) and set(map(type, value)) - {str})


# JSON Lines, JSON arrays and index-keyed objects, told apart by their text and read a row at a time.

_decode_fast = msgspec.json.Decoder().decode
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_INDEX_KEYED = re.compile(r'\s*\{\s*"\d+"\s*:\s*\{')
_SPREAD_OBJECT = re.compile(r'\s*\{(?:[ \t]*[\r\n]|[^\r\n]*[,\[{][ \t]*[\r\n]\s*(?:"|(?<=[ \t])\{))')
_SMALLEST_WINDOW = 2**16
_BLOCK_BYTES = 2**18
_WRAPPERS = ("samples", "predictions", "results", "rows", "data", "records", "outputs")


def json_contents(start: str, text: io.TextIOWrapper, *, is_plain_file: bool) -> Contents:
    """`start` is the first of the text that is not blank, which tells the kind of JSON."""
    stream = _Stream(text)
    if start.startswith("["):
        return Contents(stream.entries("]"))
    if _INDEX_KEYED.match(start):
        return Contents(stream.entries("}"))
    is_lines = not _SPREAD_OBJECT.match(start)
    entries = json_lines(text) if is_lines else stream.values()
    head = list(islice(entries, 2))
    # A file that is one object may be a whole table, and not a row.
    if len(head) == 1 and isinstance(document := head[0][1], dict):
        rows = _rows_within(document)
        return (Contents(iter(head)) if rows is None else numbered(rows))._replace(document=document)
    return Contents(chain(head, entries), is_divisible=is_plain_file and is_lines and _is_utf8(text))


def _is_utf8(text: io.TextIOWrapper) -> bool:
    return codecs.lookup(text.encoding).name in ("utf-8", "utf-8-sig")


def json_lines(text: io.TextIOWrapper) -> Entries:
    """In blocks. The last row of a block that was read line by line gives the fields that later blocks should have."""
    # UTF-8 is left as bytes, which the decoder takes without a copy. Any other text is made into such bytes.
    stream: Any = text.buffer if _is_utf8(text) else text
    codec = "utf-8-sig" if _is_utf8(text) else "utf-8"  # a line may be the first of a file that `cat` joined on
    decoder, number, size = None, 1, 1  # the first line comes alone, so that a first look at a file is quick
    while block := stream.read(size):
        rest = stream.readline(MAX_ROW_CHARACTERS + 1)
        block = (block + rest).encode(errors="surrogatepass") if stream is text else block + rest
        lines = block.splitlines(keepends=True) if b"\r" in block else io.BytesIO(block).readlines()  # the quickest way
        if len(rest) > MAX_ROW_CHARACTERS:
            raise too_long(number + len(lines) - 1)
        if decoder and (batch := decoder.batch(lines, number)):
            yield number, batch
        else:
            entry = None
            for line_number, data in enumerate(lines, number):
                if (line := data.decode(codec, "surrogateescape").lstrip(" \t")).strip():
                    yield line_number, (entry := damage(line, text.encoding) or _parse_line(line))
            decoder = ColumnDecoder.of(entry)
        number, size = number + len(lines), _BLOCK_BYTES if number > 1 else 1


def _bad_json(message: str, line: int | None = None) -> InputError:
    return InputError(message, code="bad_json", line=line)


def _parse_line(line: str) -> object:
    try:
        try:
            value = _decode_fast(line)
        except (msgspec.MsgspecError, UnicodeError):
            value = json.loads(line)  # Python's own writer emits NaN and lone surrogates
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and line.startswith("{"):
            extra = brief(line[error.pos :].strip(), 20)
            cure = "Remove them or, if they are another row, put that on a line of its own."
            return _bad_json(f"a whole row is followed by more characters, {extra} at column {error.colno}. {cure}")
        if not line.endswith(("\n", "\r")):
            return _bad_json(f"the last line is not valid JSON ({error.msg}); it looks cut off by a crash. Remove it.")
        return _bad_json(f"this is not valid JSON ({error.msg}, column {error.colno}). Mend or remove the line.")
    except RecursionError:
        return too_deep()
    except ValueError:
        return _bad_json("a number has too many digits. Put it in quotes.")
    return _within_depth(value, line)


def _within_depth(value: object, source: str) -> object:
    # Counting brackets clears a short row at once; a long one is quicker to walk than to count.
    shallow = len(source) < 2000 and source.count("[") + source.count("{") <= MAX_NESTING
    return value if shallow or not nests_too_deeply(value) else too_deep()


def _rows_within(document: dict[str, Any]) -> list[object] | None:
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

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text, self._window, self._position, self._line = text, "", 0, 1

    def values(self) -> Entries:
        while self._peek():
            yield self._value()

    def entries(self, closer: str) -> Entries:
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
        rest = self._window[self._position :]
        if len(rest) > MAX_ROW_CHARACTERS:
            raise too_long(self._line)
        if more := self._text.read(min(max(len(rest), _SMALLEST_WINDOW), MAX_ROW_CHARACTERS + 1 - len(rest))):
            self._window, self._position = rest + more, 0
        return bool(more)

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._window, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._window) or not self._grow():
                return self._window[self._position : self._position + 1]

    def _expect(self, character: str) -> None:
        if (found := self._peek()) != character:
            problem = f"{found!r} stands where JSON needs {character!r}" if found else "the file is cut off"
            raise _bad_json(f"{problem}. Mend the file, or write it again.", self._line)
        self._position += 1

    def _value(self) -> tuple[int, object]:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._position)
                break
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or error.pos > len(self._window) - 16
                if not (may_go_on and self._grow()):
                    self._advance(max(error.pos, self._position))
                    is_cut = may_go_on and not self._window.startswith(("}", "]", ","), error.pos)
                    problem = "the file is cut off" if is_cut else "this is not valid JSON"
                    raise _bad_json(f"{problem} ({error.msg}). Mend it, or write it again.", self._line) from None
            except RecursionError:
                raise too_deep(self._line) from None
            except ValueError:
                raise _bad_json("a number has too many digits. Put it in quotes.", self._line) from None
        line, source = self._line, self._window[self._position : end]
        self._advance(end)
        return line, damage(source, self._text.encoding) or _within_depth(value, source)
