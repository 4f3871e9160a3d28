"""The quick way through JSON Lines: a block of lines is decoded straight into columns, with no dict for each row."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal

import msgspec

from lbmetrics.reading import limits
from lbmetrics.reading.records import Batch, LazyColumns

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
        self._decode_known: Callable[[str | bytes], object] | None = None

    @classmethod
    def of(cls, example: object) -> ColumnDecoder | None:
        try:
            return cls(example) if isinstance(example, dict) and example else None
        except ValueError:  # msgspec refuses names with quotes or control characters
            return None

    def batch(self, lines: Sequence[str] | Sequence[bytes], first_line: int) -> Batch | None:
        """`None` if any line is unusual. Such a block is read line by line, which also names what is wrong."""
        for decode in filter(None, (self._decode_known, self._decode_any)):
            try:
                columns = self._columns(list(map(decode, lines)))
            except (msgspec.MsgspecError, ValueError, RecursionError):
                continue
            if any(limits.nests_too_deeply(columns[name]) for name in self._nested):
                break
            if decode is self._decode_any and len(lines) > _MOST_LABELS:
                self._learn(columns)
            return Batch(range(first_line, first_line + len(lines)), columns)
        return None

    def _columns(self, rows: list[object]) -> LazyColumns:
        def read(name: object, span: slice) -> list[object]:
            return list(map(attrgetter(self._attributes[str(name)]), rows[span]))

        return LazyColumns(self._attributes, read, range(len(rows)))

    def _learn(self, columns: LazyColumns) -> None:
        for name, known in list(self._labels.items()):
            column = columns[name]
            is_text = all(type(value) is str and len(value) <= _LONGEST_LABEL for value in column)
            known.update(column if is_text else ())
            if not is_text or len(known) > min(_MOST_LABELS, len(column) // _ROWS_A_LABEL):
                del self._labels[name]
        self._decode_known = self._decoder({name: Literal[tuple(known)] for name, known in self._labels.items()})

    def _decoder(self, types: Mapping[str, object]) -> Callable[[str | bytes], object]:
        types = {**dict.fromkeys(self._nested, Any), **types}
        return _decoder_of(
            tuple((name, attribute, types.get(name, _Flat)) for name, attribute in self._attributes.items())
        )


@functools.lru_cache(maxsize=32)  # the files of a sweep have the same fields
def _decoder_of(fields: tuple[tuple[str, str, Any], ...]) -> Callable[[str | bytes], object]:
    """Each field is its name in the file, its attribute and its type."""
    renamed = {attribute: name for name, attribute, _ in fields}
    typed = [(attribute, kind) for _, attribute, kind in fields]
    row = msgspec.defstruct("Row", typed, rename=renamed, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(row).decode


def _is_flat(value: object) -> bool:
    return not isinstance(value, dict) and not (isinstance(value, list) and set(map(type, value)) - {str})
