"""Working beside other threads and processes: a lock, a memo, and holding Ctrl-C back."""

from __future__ import annotations

import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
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


# Keeping Ctrl-C from breaking off what must finish, such as starting or stopping workers.


class Interrupts:
    """Within its `with` block, Ctrl-C never breaks into `held_back`, nor into the clean-up after an earlier Ctrl-C."""

    def __init__(self) -> None:
        handler = signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
        self._programs_handler: Callable[[int, FrameType | None], object] | None = (
            handler if callable(handler) else None
        )
        self._is_held = self._is_pending = False
        self._last_raised: BaseException | None = None

    def __enter__(self) -> Interrupts:
        if self._programs_handler:
            signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, *error: object) -> None:
        is_still_ours = signal.getsignal(signal.SIGINT) == self._handle  # the program may have set another
        if self._programs_handler and is_still_ours:
            signal.signal(signal.SIGINT, self._programs_handler)

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """Ctrl-C waits until the block ends.

        Processes and threads that start within it inherit the blocked signals. So a worker cannot be interrupted while
        it loads, and a thread that writes to a dead worker cannot end the program with SIGPIPE.
        """
        self._is_held = True
        if sys.platform != "win32":
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGPIPE})
        try:
            yield
        finally:
            if sys.platform != "win32":
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            self._is_held = False
            if self._is_pending:
                self._handle(signal.SIGINT, None)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self._is_pending = self._is_held
        if self._programs_handler and not self._is_held and not self._is_cleaning_up():
            try:
                self._programs_handler(number, frame)
            except BaseException as raised:
                self._last_raised = raised
                raise

    def _is_cleaning_up(self) -> bool:
        """Whether the last Ctrl-C's exception is still being handled.

        Python drops an exception that is raised in a finalizer, and then the next Ctrl-C must count.
        """
        being_handled = sys.exc_info()[1]
        while being_handled is not None and being_handled is not self._last_raised:
            being_handled = being_handled.__context__
        return being_handled is not None
