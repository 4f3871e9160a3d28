"""What containers hand on, before anything is known of its meaning, and the limits on its size."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lbmetrics.base.arguments import plain
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief

Record = Mapping[Any, Any]
Entries = Iterator[tuple[int, object]]
"""A container's entries, each with its number. A broken one is an `InputError`, so that reading can go on past it."""

NOT_PREDICTIONS = "not_predictions"
"""The code of an error that a file of something else would give. In a folder, such a file is left out."""


class Contents(NamedTuple):
    entries: Entries
    unit: str = "line"
    """What the entries' numbers count."""
    is_csv: bool = False
    is_divisible: bool = False
    """Whether each line of the bytes can be read without those before it."""
    document: Record | None = None
    """The whole file, if it is one JSON object."""
    position: Callable[[], int] = int
    """Gives the number of bytes that have been read so far."""

    def single_entries(self) -> Entries:
        """With each batch taken apart into its records."""
        for number, entry in self.entries:
            if isinstance(entry, Batch):
                yield from zip(entry.numbers, entry.records(), strict=True)
            else:
                yield number, entry


class LazyColumns(Mapping[object, list[object]]):
    """Each column becomes a list when it is first asked for, and most of an input's never are."""

    def __init__(self, names: Collection[object], read: Callable[[object, slice], list[object]], rows: range) -> None:
        self._names, self._read, self._rows, self._lists = names, read, rows, dict[object, list[object]]()

    def __getitem__(self, name: object) -> list[object]:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._lists:
            self._lists[name] = self._read(name, slice(self._rows.start, self._rows.stop))
        return self._lists[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[object]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def part(self, rows: slice) -> LazyColumns:
        return LazyColumns(self._names, self._read, self._rows[rows])


class Batch(NamedTuple):
    """Rows that all have the same fields, as unchecked columns."""

    numbers: Sequence[int]
    columns: Mapping[Any, Sequence[Any]]

    def records(self) -> Iterator[Record]:
        if not self.columns:
            return ({} for _ in self.numbers)
        return (dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True))

    def part(self, rows: slice) -> Batch:
        if isinstance(self.columns, LazyColumns):
            return Batch(self.numbers[rows], self.columns.part(rows))
        return Batch(self.numbers[rows], {name: column[rows] for name, column in self.columns.items()})

    def record(self, row: int) -> Record:
        return next(self.part(slice(row, row + 1)).records())


class Pinned(NamedTuple):
    """A key for a field whose meaning is certain. It outranks every name, and no file can hold it."""

    field: str

    def __str__(self) -> str:
        return self.field


def pinned(**values: object) -> dict[Pinned, object]:
    return {Pinned(name): value for name, value in values.items()}


def not_predictions(message: str, line: int | None = None) -> InputError:
    return InputError(message, code=NOT_PREDICTIONS, line=line)


def numbered(rows: Iterable[object]) -> Contents:
    return Contents(enumerate(rows, 1), "row")


# What the readers of logs share: tolerant access to nested fields, and ways to report a warning or a failed request.

Rows = Iterator[Record | Notice]
"""A record's rows. A warning stands in the place of one that is left out."""
NOTE = Pinned("note")
"""Under this key a row may carry a warning. Each is given once, with the number of its rows in place of {rows}."""
FAILED = pinned(prediction=None, error=True)
"""The fields of a request that got no reply."""


def as_mapping(value: object) -> Record:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(f"{brief(value)} is not valid JSON. Mend or remove the row.") from None
    return value if isinstance(value, Mapping) else {}


def as_list(value: object) -> list[object]:
    value = plain(value)
    return value if isinstance(value, list) else []


def id_in(fields: Record, fallback: object) -> object:
    return next((fields[name] for name in ("id", "_id") if fields.get(name) is not None), fallback)


# The limits are far above real use. They refuse a damaged file before it fills the memory.

MAX_ROW_CHARACTERS = 100_000_000
MAX_NESTING = 100
EXPANSION_RATIO = 400  # text compresses about 4 to 1
EXPANSION_ALLOWANCE = 64 * 2**20  # bytes to which any small file may expand
MAX_PARQUET_GROUP_BYTES = 8 * 2**30
MAX_TREE_ENTRIES = 50_000
MAX_DATA_FILES = 5_000


def too_large(message: str, line: int | None = None) -> InputError:
    return InputError(message, code="too_large", line=line)


def too_long(line: int) -> InputError:
    return too_large(f"a row is longer than {MAX_ROW_CHARACTERS:,} characters. Write one row a line.", line)


def too_deep(line: int | None = None) -> InputError:
    return too_large(f"the row nests more than {MAX_NESTING} levels deep. Remove the nested field.", line)


def check_expansion(expanded: int, compressed: int) -> None:
    if expanded > max(EXPANSION_ALLOWANCE, EXPANSION_RATIO * compressed):
        raise too_large(
            f"it expands to more than {EXPANSION_RATIO} times its size, which predictions do not. "
            "If the file is sound, decompress it first."
        )


def nests_too_deeply(value: object) -> bool:
    level: list[object] = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
