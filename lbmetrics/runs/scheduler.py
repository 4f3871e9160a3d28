"""Where each job is done: in this process, on a caller's executor, or on workers once they would repay their start."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from lbmetrics.runs.pool import Pool

T = TypeVar("T")

_SECONDS_THAT_REPAY_A_FORK, _SECONDS_THAT_REPAY_A_NEW_PYTHON = 0.5, 1.5
_MOST_AUTOMATIC_WORKERS = 16


@dataclass(frozen=True)
class Job(Generic[T]):
    work: Callable[[], T]
    seconds: float
    """What this process would save by handing it out."""
    can_be_sent: bool = True


class Scheduler:
    """`jobs` and `executor` are those of `evaluate`. Leaving its `with` block stops any workers."""

    def __init__(self, jobs: int | None, executor: Executor | None) -> None:
        self._jobs, self._executor = jobs, executor
        self._pool: Pool | None = None
        self._most_in_flight = max(_MOST_AUTOMATIC_WORKERS, 2 * (jobs or 0))  # each may hold a chunk's text
        self._seconds_seen = 0.0

    def __enter__(self) -> Scheduler:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop_workers()

    def longest_first(self, jobs: Iterable[Job[T]]) -> Iterator[T]:
        """For jobs that are all known at the start. This order leaves no long one for the end."""
        ordered = sorted(jobs, key=lambda job: -job.seconds)
        self._seconds_seen += sum(job.seconds for job in ordered)
        return self._results(ordered)

    def in_order(self, jobs: Iterable[Job[T]]) -> Iterator[T]:
        """For a stream of jobs, whose cost shows only as it goes by."""
        return self._results(map(self._counted, jobs))

    def _counted(self, job: Job[T]) -> Job[T]:
        self._seconds_seen += job.seconds
        return job

    def _results(self, jobs: Iterable[Job[T]]) -> Iterator[T]:
        in_flight: deque[Future[T]] = deque()
        try:
            for job in jobs:
                executor = self._executor_for(job)
                sent = executor.submit(job.work) if executor else None
                if sent:
                    in_flight.append(sent)
                while len(in_flight) > (self._most_in_flight if sent else 0):
                    yield self._result_of(in_flight.popleft())
                if not sent:
                    yield job.work()
            while in_flight:
                yield self._result_of(in_flight.popleft())
        finally:
            for future in in_flight if self._executor else ():  # our own pool is stopped whole
                future.cancel()

    def _result_of(self, future: Future[T]) -> T:
        return self._pool.result_of(future) if self._pool else future.result()

    def _executor_for(self, job: Job[T]) -> Executor | Pool | None:
        if not job.can_be_sent:
            return None
        if self._executor or not job.seconds:
            return self._executor
        if self._pool is None and not _script_has_ended():
            try:
                self._start_workers_if_wanted()
            except RuntimeError:
                if not _script_has_ended():  # it may have ended meanwhile
                    raise
                self._stop_workers()
        return None if _script_has_ended() else self._pool

    def _start_workers_if_wanted(self) -> None:
        if (count := self._workers_wanted()) > 1:
            from lbmetrics.runs.pool import Pool

            self._pool = Pool()
            self._pool.start(count)

    def _stop_workers(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool = None

    def _workers_wanted(self) -> int:
        if self._jobs == 1 or (self._jobs is None and self._seconds_seen < _SECONDS_THAT_REPAY_A_FORK):
            return 0
        # A small run is spared the time that loky takes to load.
        from lbmetrics.runs.pool import available_cores, can_fork, may_have_children

        if not may_have_children():
            return 0
        if self._jobs is None and not can_fork() and self._seconds_seen < _SECONDS_THAT_REPAY_A_NEW_PYTHON:
            return 0
        return self._jobs or min(available_cores(), _MOST_AUTOMATIC_WORKERS)


def _script_has_ended() -> bool:
    """A thread that goes on after that does its own jobs, because loky can then neither load nor start workers."""
    return getattr(threading, "_SHUTTING_DOWN", False)
