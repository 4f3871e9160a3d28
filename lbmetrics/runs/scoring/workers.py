"""How many worker processes there can be, how they start, and how each ends with its parent."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time

import loky

_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.1


def available_cores() -> int:
    """Within a container's quota, and the cores that this process is bound to."""
    return int(loky.cpu_count())


def may_have_children() -> bool:
    # The workers of `multiprocessing.Pool`, of Celery's default pool and of PyTorch's loaders are daemons.
    if multiprocessing.current_process().daemon:
        return False
    # A child process closes all queues when its target function returns, even if its other threads go on.
    return multiprocessing.parent_process() is None or threading.current_thread() is threading.main_thread()


def can_fork() -> bool:
    """A fork starts at once, but it would copy a lock that another thread holds. Otherwise loky starts Python anew."""
    return sys.platform == "linux" and threading.active_count() == 1 and multiprocessing.parent_process() is None


def set_up(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops the pool
    # loky would replace a worker that has grown, with a warning, and by a fork at a time when other threads run.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    # Unless this is set, loky turns on faulthandler, which fails where the program has sent stderr to a StringIO.
    os.environ.setdefault("PYTHONFAULTHANDLER", "")
    gc.freeze()  # what is loaded by now stays, so searching it for cycles is wasted time
    threading.Thread(target=_end_with_parent, args=(parent,), daemon=True).start()


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its pool. Windows gives no orphan a new parent, but lets us wait for one."""
    if sys.platform == "win32" and (process := multiprocessing.parent_process()):
        process.join()
    else:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS_AT_PARENT)
    os._exit(1)
