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
from concurrent.futures import Executor
from contextlib import contextmanager

import loky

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


def start(count: int) -> Executor:
    context = multiprocessing.get_context("fork") if can_fork() else None
    pool: Executor = loky.ProcessPoolExecutor(count, context=context, initializer=_set_up, initargs=(os.getpid(),))
    with _interrupts_held_back():
        pool.submit(int)  # loky starts its processes at the first job
    return pool


def stop(pool: loky.ProcessPoolExecutor, *, at_once: bool) -> None:
    with _interrupts_held_back():
        pool.shutdown(kill_workers=at_once)


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Ctrl-C takes effect after the block, so that it cannot leave the pool half started or half stopped.

    A process that starts within it inherits the mask, and so cannot be interrupted while it loads.
    """
    interrupts: list[int] = []
    handler = signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
    if handler is not None:
        signal.signal(signal.SIGINT, lambda number, frame: interrupts.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT}) if sys.platform != "win32" else set()
    try:
        yield
    finally:
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if handler is not None:
            signal.signal(signal.SIGINT, handler)
        if interrupts:
            signal.raise_signal(signal.SIGINT)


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
