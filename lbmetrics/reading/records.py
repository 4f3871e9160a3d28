"""What containers hand on, before anything is known of its meaning."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lbmetrics.errors import InputError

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
