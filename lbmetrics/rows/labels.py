"""Columns that take little memory: labels as small integer codes, and packed ids."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

# A column that holds few distinct values, kept as small integer codes.

T = TypeVar("T", bound=Hashable)
U = TypeVar("U", bound=Hashable)
Positions = NDArray[np.intp]


class Labels(Generic[T]):
    """`values` are the distinct values in the order of first appearance, and `codes` index them, one for each row."""

    def __init__(self, codes: NDArray[np.integer], values: Sequence[T]) -> None:
        self.codes, self.values = codes.astype(np.min_scalar_type(len(values)), copy=False), values

    @staticmethod
    def of(column: Iterable[U]) -> Labels[U]:
        if isinstance(column, list) and column and column[0] == column[-1] and column.count(column[0]) == len(column):
            return Labels(np.zeros(len(column), np.uint8), column[:1])
        numbers: dict[U, int] = defaultdict(count().__next__)
        return Labels(np.fromiter(map(numbers.__getitem__, column), np.intp), list(numbers))

    @staticmethod
    def concatenate(parts: Sequence[Labels[U]]) -> Labels[U]:
        joined = Labels.of(value for part in parts for value in part.values)
        recodings = np.split(joined.codes, np.cumsum([len(part.values) for part in parts])[:-1])
        return Labels(
            np.concatenate([recoding[part.codes] for recoding, part in zip(recodings, parts, strict=True)]),
            joined.values,
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[T]:
        return map(self.values.__getitem__, self.codes.data)

    def __getitem__(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def __contains__(self, value: object) -> bool:
        return value in self.values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and self.values == other.values and np.array_equal(self.codes, other.codes)

    def take(self, rows: Positions) -> Labels[T]:
        codes = self.codes[rows]
        used = codes[np.sort(np.unique(codes, return_index=True)[1])]
        recoding = np.zeros(len(self.values), self.codes.dtype)
        recoding[used] = np.arange(len(used))
        return Labels(recoding[codes], [self.values[code] for code in used.tolist()])

    def map(self, function: Callable[[T], U]) -> Labels[U]:
        mapped = Labels.of(map(function, self.values))
        return Labels(mapped.codes[self.codes], mapped.values)

    def where(self, test: Callable[[T], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(value)) for value in self.values], dtype=bool).take(self.codes)

    def among(self, *values: object) -> NDArray[np.bool_]:
        return self.where(values.__contains__)

    def count(self, *values: object) -> int:
        return int(np.count_nonzero(self.among(*values)))

    def counts(self) -> dict[T, int]:
        return dict(zip(self.values, np.bincount(self.codes).tolist(), strict=True))

    def members(self, order: Sequence[T] | None = None) -> dict[T, Positions]:
        """The rows of each value. With `order`, those come first, then the others sorted, and `None` is left out."""
        parts = np.split(np.argsort(self.codes, kind="stable"), np.cumsum(np.bincount(self.codes)))
        found = dict(zip(self.values, parts[:-1], strict=True))
        if order is None:
            return found
        others = [value for value in found if value is not None and value not in order]
        others.sort(key=lambda value: (len(str(value)), str(value)))
        return {value: found[value] for value in (*order, *others) if value in found}


def members(column: Iterable[T]) -> dict[T, Positions]:
    """The positions of each value, in the order of first appearance."""
    return Labels.of(column).members()


# The ids of a run's rows, packed, since a million strings would take more memory than all its other columns.

_SEPARATOR = "\0"


class Ids:
    def __init__(self, parts: Sequence[str | Sequence[str | None]], missing: int) -> None:
        self._parts = parts
        self.missing = missing
        """The number of rows that have no id."""

    @classmethod
    def of(cls, ids: Iterable[str | None]) -> Ids:
        listed = list(ids)
        packed = _SEPARATOR.join(filter(None, listed))
        if all(listed) and packed.count(_SEPARATOR) == len(listed) - 1:
            return cls([packed], 0)
        return cls([listed], listed.count(None))

    @classmethod
    def concatenate(cls, columns: Sequence[Ids]) -> Ids:
        return cls([part for column in columns for part in column._parts], sum(column.missing for column in columns))

    def __iter__(self) -> Iterator[str | None]:
        return chain.from_iterable(part.split(_SEPARATOR) if isinstance(part, str) else part for part in self._parts)

    def __getitem__(self, row: int) -> str | None:
        return self._unpacked[row]

    def take(self, rows: Iterable[int]) -> Ids:
        return Ids.of(map(self._unpacked.__getitem__, rows))

    @cached_property
    def _unpacked(self) -> list[str | None]:
        return list(self)
