"""A pool of worker processes that neither Ctrl-C nor a dead worker can leave hanging."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from multiprocessing import connection, get_context, resource_tracker
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

import loky

from lbmetrics.base.threads import Interrupts
from lbmetrics.errors import ServiceError

# How many worker processes there can be, how they start, and how each ends with its parent.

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


# loky's `shutdown` can wait for ever, and leaves a thread running, so the pool also uses its private attributes.

T = TypeVar("T")

_SECONDS_OF_PATIENCE = 1.0
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows, SIGTERM kills
_WORKER_KILLED = "A worker process was killed, as happens when memory runs out. Try again with --jobs 1."


class Pool:
    """Workers that do the jobs given to `submit`, from `start` until `stop`.

    Each call into loky holds Ctrl-C back, because an interrupted call could keep a lock that `stop` needs.
    """

    def __init__(self) -> None:
        self._interrupts = Interrupts()
        self._executor: Any = None  # loky's, once `start` has made it
        self._workers: list[BaseProcess] = []  # for `stop`, because loky's own list can lack a worker that still runs

    def start(self, count: int) -> None:
        """Call `stop` afterwards, even if this fails."""
        context = get_context("fork") if can_fork() else None
        self._interrupts.__enter__()
        with self._step_of_starting(count):
            self._executor = loky.ProcessPoolExecutor(
                count, context=context, initializer=set_up, initargs=(os.getpid(),)
            )
            if context is None and sys.platform != "win32":
                resource_tracker.ensure_running()  # starting it among the workers would let Ctrl-C reach them
        with self._step_of_starting(count):
            try:
                self._executor.submit(int)  # loky starts its processes at the first job
            finally:
                self._workers = list(self._executor._processes.values())

    def submit(self, work: Callable[[], T]) -> Future[T] | None:
        """None if the script has ended while this thread goes on, because loky then takes no more jobs."""
        with self._interrupts.held_back():
            try:
                return cast("Future[T]", self._executor.submit(work))
            except BrokenExecutor as error:
                raise ServiceError(_WORKER_KILLED) from error
            except RuntimeError:
                return None

    def result_of(self, future: Future[T]) -> T:
        finished: SimpleQueue[Future[T]] = SimpleQueue()  # unlike a future, it keeps no lock if Ctrl-C ends the wait
        with self._interrupts.held_back():
            future.add_done_callback(finished.put)
        while self._is_whole() or not finished.empty():  # at a script's end, workers finish their jobs and go
            try:
                finished.get(timeout=_SECONDS_OF_PATIENCE)
            except Empty:
                continue
            if isinstance(error := future.exception(), BrokenExecutor):
                raise ServiceError(_WORKER_KILLED) from error
            return future.result()
        raise ServiceError(_WORKER_KILLED)

    def stop(self) -> None:
        """Even idle workers are killed. If only asked to end, they could wait for a lock that a dead one holds."""
        try:
            if self._executor:
                with self._interrupts.held_back():
                    self._shut_down()
        finally:
            self._interrupts.__exit__()

    @contextmanager
    def _step_of_starting(self, count: int) -> Iterator[None]:
        """Turns a failure to start into a `ServiceError`.

        The `try` is inside `held_back`, so that an error from the program's own Ctrl-C handler is not taken for loky's.
        """
        with self._interrupts.held_back():
            try:
                yield
            except (OSError, RuntimeError) as error:  # the second is for a thread that cannot start
                raise ServiceError(f"{count} workers could not start ({error}). Ask for fewer with --jobs.") from None

    def _is_whole(self) -> bool:
        """loky itself does not notice a worker that dies half way through sending a result."""
        with self._interrupts.held_back():
            return self._executor._executor_manager_thread.is_alive() and not _ended(self._workers)

    def _shut_down(self) -> None:
        """A thread left running would rule out the next fork, and can make loky warn of a leak at Python's exit."""
        manager = self._executor._executor_manager_thread
        job_queue, result_queue = self._executor._call_queue, self._executor._result_queue
        self._executor.shutdown(wait=False)  # first, or loky would pause to find out why its workers died
        _kill(self._workers)
        _wait_briefly_for(manager)
        if manager and manager.is_alive():
            # It waits for the rest of a dead worker's result. Closing the last end that could write one frees it.
            result_queue._writer.close()
            manager.join()
        job_queue._reader.close()  # frees the queue's thread, if it waits to write a job that no worker will read
        _wait_briefly_for(job_queue._thread)


def _kill(processes: list[BaseProcess]) -> None:
    for process in set(processes) - _ended(processes):
        with suppress(ProcessLookupError):
            os.kill(cast(int, process.pid), _KILL)


def _ended(processes: Iterable[BaseProcess]) -> set[BaseProcess]:
    """Unlike `is_alive`, this leaves a process's exit code for loky to collect."""
    return {process for process in processes if connection.wait([process.sentinel], timeout=0)}


def _wait_briefly_for(thread: threading.Thread | None) -> None:
    if thread and thread.is_alive():  # it may never have started
        thread.join(_SECONDS_OF_PATIENCE)
