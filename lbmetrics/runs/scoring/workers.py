"""Starting and stopping worker processes, so that none hangs and none outlives its parent."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import TypeVar

import loky

from lbmetrics.base.interrupts import Interrupts
from lbmetrics.errors import ServiceError

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.1
_MOST_SECONDS_TO_WAIT_FOR_A_THREAD = 2.0


def available_cores() -> int:
    """Within a container's quota, and the cores that this process is bound to."""
    return int(loky.cpu_count())


def may_have_children() -> bool:
    """The workers of a `multiprocessing.Pool` may not, and neither may those of PyTorch's loaders."""
    return not multiprocessing.current_process().daemon


def can_fork() -> bool:
    """A fork starts at once, but it would copy a lock that another thread holds. Otherwise loky starts Python anew."""
    return sys.platform == "linux" and threading.active_count() == 1 and multiprocessing.parent_process() is None


@dataclass(frozen=True)
class Pool:
    """Ctrl-C never falls within loky's code or a future's, where it could leave a lock taken that stopping needs."""

    _executor: Executor
    _interrupts: Interrupts

    def submit(self, work: Callable[[], T]) -> Future[T]:
        with self._interrupts.held_back():
            return self._executor.submit(work)

    def wait_for(self, future: Future[T]) -> None:
        finished: SimpleQueue[Future[T]] = SimpleQueue()  # it is written in C, so Ctrl-C cannot fall within it
        with self._interrupts.held_back():
            future.add_done_callback(finished.put)
        finished.get()


@contextmanager
def pool_of(count: int) -> Iterator[Pool]:
    """After an error or Ctrl-C, its workers are killed and not waited for."""
    context = multiprocessing.get_context("fork") if can_fork() else None
    executor = loky.ProcessPoolExecutor(count, context=context, initializer=_set_up, initargs=(os.getpid(),))
    if context is None and sys.platform != "win32":
        resource_tracker.ensure_running()  # loky would start it among the workers, and starting it unblocks Ctrl-C
    has_finished = False
    with Interrupts() as interrupts:
        try:
            yield Pool(executor, interrupts)
            has_finished = True
        except BrokenExecutor:
            message = "A worker process was killed, as happens when memory runs out. Try again with --jobs 1."
            raise ServiceError(message) from None
        finally:
            with interrupts.held_back():
                _stop(executor, kills_workers=not has_finished)


def _stop(executor: loky.ProcessPoolExecutor, *, kills_workers: bool) -> None:
    """loky does not wait for the thread that feeds jobs to the workers, and has no public way to.

    Left running, that thread rules out the next fork. Cut off by Python's exit, it makes loky warn of a leak.
    """
    jobs = executor._call_queue
    executor.shutdown(kill_workers=kills_workers)
    jobs._reader.close()  # the thread may be waiting to write a job that no worker is left to read
    if jobs._thread:
        jobs._thread.join(_MOST_SECONDS_TO_WAIT_FOR_A_THREAD)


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
