"""A pool of worker processes that neither Ctrl-C nor a dead worker can leave hanging.

loky runs it. Its own `shutdown` can wait for ever and leaves a thread running, so stopping uses its private attributes.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from multiprocessing import connection, get_context, resource_tracker
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

import loky

from lbmetrics.base.interrupts import Interrupts
from lbmetrics.errors import ServiceError
from lbmetrics.runs.scoring import workers

T = TypeVar("T")

_SECONDS_OF_PATIENCE = 1.0
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows, SIGTERM kills
_WORKER_KILLED = "A worker process was killed, as happens when memory runs out. Try again with --jobs 1."


class Pool:
    """Each call into loky holds Ctrl-C back, because an interrupted one could keep a lock that `stop` needs."""

    def __init__(self) -> None:
        self._interrupts = Interrupts()
        self._executor: Any = None  # loky's, once `start` has made it

    def start(self, count: int) -> None:
        """Call `stop` afterwards, even if this fails."""
        context = get_context("fork") if workers.can_fork() else None
        self._interrupts.__enter__()
        try:
            with self._interrupts.held_back():
                self._executor = loky.ProcessPoolExecutor(
                    count, context=context, initializer=workers.set_up, initargs=(os.getpid(),)
                )
                if context is None and sys.platform != "win32":
                    resource_tracker.ensure_running()  # starting it among the workers would let Ctrl-C reach them
            self.submit(int)  # loky starts its processes at the first job
        except OSError as error:
            raise ServiceError(f"{count} workers could not start ({error}). Ask for fewer with --jobs.") from None

    def submit(self, work: Callable[[], T]) -> Future[T]:
        try:
            with self._interrupts.held_back():
                future: Future[T] = self._executor.submit(work)
        except BrokenExecutor:
            raise ServiceError(_WORKER_KILLED) from None
        return future

    def result_of(self, future: Future[T]) -> T:
        finished: SimpleQueue[Future[T]] = SimpleQueue()  # unlike a future, it keeps no lock if Ctrl-C ends the wait
        with self._interrupts.held_back():
            future.add_done_callback(finished.put)
        while not _ended(self._workers()):  # loky misses a worker that dies half way through sending a result
            try:
                finished.get(timeout=_SECONDS_OF_PATIENCE)
            except Empty:
                continue
            if isinstance(future.exception(), BrokenExecutor):
                break
            return future.result()
        raise ServiceError(_WORKER_KILLED)

    def stop(self, *, finishes_jobs: bool) -> None:
        try:
            if self._executor:
                with self._interrupts.held_back():
                    if not finishes_jobs:
                        self._kill_workers()
                    self._shut_down()
        finally:
            self._interrupts.__exit__()

    def _workers(self) -> list[BaseProcess]:
        return list(self._executor._processes.values())

    def _kill_workers(self) -> None:
        started = self._workers()
        for worker in set(started) - _ended(started):
            with suppress(ProcessLookupError):
                os.kill(cast(int, worker.pid), _KILL)
        if result_reader := self._executor._executor_manager_thread:
            result_reader.join(_SECONDS_OF_PATIENCE)
            if result_reader.is_alive():  # it waits for the rest of a result, until no process can write one
                self._executor._result_queue._writer.close()

    def _shut_down(self) -> None:
        """A thread left running would rule out the next fork, and can make loky warn of a leak at Python's exit."""
        job_queue = self._executor._call_queue  # `shutdown` forgets it
        self._executor.shutdown()
        job_queue._reader.close()  # its thread may be waiting to write a job that no worker is left to read
        if job_queue._thread:
            job_queue._thread.join(_SECONDS_OF_PATIENCE)


def _ended(processes: Iterable[BaseProcess]) -> set[BaseProcess]:
    """Unlike `is_alive`, this leaves a process's exit code for loky to collect."""
    return {process for process in processes if connection.wait([process.sentinel], timeout=0)}
