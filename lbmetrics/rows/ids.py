"""The ids of a run's rows, packed, since a million strings would take more memory than all its other columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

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
