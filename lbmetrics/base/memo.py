"""Remembering the results of a function that works best on many keys at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_SIZE_OF_AN_ENTRY = 50


class Memo(Generic[K, V]):
    """It forgets everything when it is full. That needs no lock: threads can at worst do some work twice."""

    def __init__(
        self, compute: Callable[[Sequence[K]], Iterable[V]], size_of: Callable[[K], int], capacity: int
    ) -> None:
        self._compute, self._size_of, self._capacity = compute, size_of, capacity
        self._known: dict[K, V] = {}
        self._size = 0

    def get_many(self, keys: Sequence[K]) -> dict[K, V]:
        known = self._known
        found = {key: known[key] for key in keys if key in known}
        if new := [key for key in dict.fromkeys(keys) if key not in found]:
            computed = dict(zip(new, self._compute(new), strict=True))
            self._size += sum(map(self._size_of, new)) + _SIZE_OF_AN_ENTRY * len(new)
            if self._size > self._capacity:
                self._known, self._size = {}, 0
            else:
                known.update(computed)
            found.update(computed)
        return found
