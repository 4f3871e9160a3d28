"""One Ctrl-C ends a command quietly, after its clean-up, wherever it falls.

Python raises `KeyboardInterrupt` in whatever code is running. A finalizer drops it, and a library that is loading may
print it and raise another error in its place. So we note that Ctrl-C was pressed, whatever its exception does.
"""

from __future__ import annotations

import _thread
import io
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn, cast

from lbmetrics.base.interrupts import Interrupts

INTERRUPTED = 130  # as a shell reports SIGINT
_SECONDS_BETWEEN_REPEATS = 0.1


def until_ctrl_c(command: Callable[[], int]) -> int:
    """The command's exit code. After a Ctrl-C the process should end: stderr stays silent, and Ctrl-C ignored."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return command()  # Ctrl-C is not ours to handle, as in a shell's background job
    was_pressed = False
    has_ended = threading.Event()

    def stop(number: int, frame: object) -> NoReturn:
        nonlocal was_pressed
        if not was_pressed:
            was_pressed = True
            sys.stderr = io.StringIO()  # any error from now on is only an effect of stopping
            threading.Thread(target=_repeat_ctrl_c, args=(has_ended,), daemon=True).start()
        raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGINT, stop)
        with Interrupts():  # which keeps the repeats out of the clean-up
            code = command()
    except BaseException:
        if not was_pressed:
            raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN if was_pressed else signal.default_int_handler)
        has_ended.set()
    return INTERRUPTED if was_pressed else code


def _repeat_ctrl_c(has_ended: threading.Event) -> None:
    """In case the exception was dropped, and the command went on."""
    while not has_ended.wait(_SECONDS_BETWEEN_REPEATS):
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:  # only a real signal wakes a call that is blocked
            signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGINT)
