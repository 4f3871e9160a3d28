"""A lock and a memo that threads and forked processes can share."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

# A lock for objects that trainers pickle and fork.


class ProcessLock:
    """It is free in a copy and in a forked child, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _LOCKS.add(self)

    def __reduce__(self) -> tuple[type[ProcessLock], tuple[()]]:
        return ProcessLock, ()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        if self._lock.locked():  # it is not, if the holder itself forked
            self._lock.release()


_LOCKS: weakref.WeakSet[ProcessLock] = weakref.WeakSet()


def _free_all() -> None:
    for lock in _LOCKS:
        lock._lock = threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_free_all)


# Remembering the results of a function that works best on many keys at once.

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
