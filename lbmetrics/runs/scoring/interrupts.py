"""Ctrl-C while there are workers. Left alone, it could break off starting or stopping them, and the run would hang."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupts:
    """Within its `with` block, the program's own handler raises at most once, and never within `held_back`."""

    def __init__(self) -> None:
        handler = signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
        self._programs_handler: Callable[[int, FrameType | None], object] | None = (
            handler if callable(handler) else None
        )
        self._is_held = self._is_pending = self._has_raised = False

    def __enter__(self) -> Interrupts:
        if self._programs_handler:
            signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, *error: object) -> None:
        if (
            self._programs_handler and signal.getsignal(signal.SIGINT) == self._handle
        ):  # the program may have set another
            signal.signal(signal.SIGINT, self._programs_handler)

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """A process that starts within it inherits the blocked signal, and so cannot be interrupted while it loads."""
        self._is_held = True
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT}) if sys.platform != "win32" else set()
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
        if self._programs_handler and not self._is_held and not self._has_raised:
            self._has_raised = True
            self._programs_handler(number, frame)
            self._has_raised = False  # it returned, as one that only sets a flag does
