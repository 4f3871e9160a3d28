"""Keeping Ctrl-C from breaking off what must finish, such as starting or stopping workers."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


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
