"""Starting and stopping worker processes, so that none hangs and none outlives its parent."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from multiprocessing import resource_tracker

import loky

from lbmetrics.base.interrupts import Interrupts
from lbmetrics.errors import ServiceError

_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.1


def available_cores() -> int:
    """Within a container's quota, and the cores that this process is bound to."""
    return int(loky.cpu_count())


def may_have_children() -> bool:
    """The workers of a `multiprocessing.Pool` may not, and neither may those of PyTorch's loaders."""
    return not multiprocessing.current_process().daemon


def can_fork() -> bool:
    """A fork starts at once, but it would copy a lock that another thread holds. Otherwise loky starts Python anew."""
    return sys.platform == "linux" and threading.active_count() == 1 and multiprocessing.parent_process() is None


@contextmanager
def pool_of(count: int) -> Iterator[Executor]:
    """After an error or Ctrl-C, its workers are killed and not waited for."""
    context = multiprocessing.get_context("fork") if can_fork() else None
    pool = loky.ProcessPoolExecutor(count, context=context, initializer=_set_up, initargs=(os.getpid(),))
    if context is None and sys.platform != "win32":
        resource_tracker.ensure_running()  # loky would start it among the workers, and starting it unblocks Ctrl-C
    has_finished = False
    with Interrupts() as interrupts:
        try:
            with interrupts.held_back():
                pool.submit(int)  # loky starts its processes at the first job
            yield pool
            has_finished = True
        except BrokenExecutor:
            message = "A worker process was killed, as happens when memory runs out. Try again with --jobs 1."
            raise ServiceError(message) from None
        finally:
            with interrupts.held_back():
                pool.shutdown(kill_workers=not has_finished)


def _set_up(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops the pool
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
