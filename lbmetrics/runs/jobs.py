"""The one kind of job, and where each is done."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.errors import InputError, unreadable
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader, ReadOptions, characters_in, gathered, read_chunks
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.options import Options
from lbmetrics.scoring.grader import Grader, score_chunk
from lbmetrics.suites.task import Task

if TYPE_CHECKING:
    from lbmetrics.runs.pool import Pool

# Where each job is done: in this process, on a caller's executor, or on workers once they would repay their start.

T = TypeVar("T")

SECONDS_A_JOB = 0.25
"""Longer work is divided, so that the workers end together and a progress bar moves."""
_SLOW_SHARE_OF_MIXED_TEXT = 0.25
_SECONDS_THAT_REPAY_A_FORK, _SECONDS_THAT_REPAY_A_NEW_PYTHON = 0.5, 1.5
_MOST_AUTOMATIC_WORKERS = 16


def scoring_seconds(tasks: Iterable[Task], characters: int) -> float:
    """The rough cost of scoring so much text of these tasks. It is 0 where that is quicker than sending the text."""
    rates = {task.metric.seconds_per_character() for task in tasks} or {0.0}
    return characters * max(rates) * (1 if len(rates) == 1 else _SLOW_SHARE_OF_MIXED_TEXT)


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
        from lbmetrics.runs.pool import (
            available_cores,
            can_fork,
            may_have_children,  # a small run is spared the time that loky takes to load
        )

        if not may_have_children():
            return 0
        if self._jobs is None and not can_fork() and self._seconds_seen < _SECONDS_THAT_REPAY_A_NEW_PYTHON:
            return 0
        return self._jobs or min(available_cores(), _MOST_AUTOMATIC_WORKERS)


def _script_has_ended() -> bool:
    """A thread that goes on after that does its own jobs, because loky can then neither load nor start workers."""
    return getattr(threading, "_SHUTTING_DOWN", False)


# The one kind of job: some pieces of runs, which are read and scored in this process or in a worker.
# A piece is a file, a range of a file's bytes, or a chunk that is read already. The files of one task in a sweep's runs
# are scored together. Each reference is then prepared once, and a reply that several runs gave is scored once.

_SECONDS_TO_READ_A_BYTE = 2.5e-8  # with scoring by a quick metric
_SMALLEST_RANGE = 2**17  # in bytes; opening a smaller one would be much of the work
_LARGEST_JOB = 2**23  # in bytes
_ENOUGH_RANGES = 48  # to keep many workers busy; more would only leave more small tables to hold
_MOST_FILES_TOGETHER = 20
_EMBEDDED_ROWS_A_JOB = 1024  # so that a progress bar moves
_ROWS_TOGETHER_IF_SLOW, _ROWS_TOGETHER_IF_QUICK = 3072, 1024  # more rows share more work, and take more memory


class Piece(NamedTuple):
    run: int
    file: int
    source: Input | Chunk
    part: int = 0
    parts: int = 1
    """A file's piece is the lines that begin in one of this many equal ranges of its bytes."""


class Outcome(NamedTuple):
    """What reading a piece gave."""

    place: tuple[int, int, int]
    """Its run, file and part."""
    rows: int
    lines: int = 0
    findings: Findings | None = None
    error: InputError | None = None
    needs_whole_file: bool = False
    """Whether a range met an error or a warning, whose line or count only the whole file can give."""


class JobResult(NamedTuple):
    """A job's pieces, and all their rows in that order."""

    outcomes: list[Outcome]
    tables: list[Table]


def chunk_jobs(chunks: Iterable[Chunk], options: Options, grader: Grader) -> Iterator[Job[JobResult]]:
    """For a run that this process reads."""
    for chunk in chunks:
        sent = grader.for_another_process(set(chunk.task)) if options.executor or options.jobs != 1 else None
        seconds = scoring_seconds(sent.benchmark.tasks, characters_in(chunk)) if sent else 0.0
        count = math.ceil(len(chunk) / _EMBEDDED_ROWS_A_JOB if grader.embedder else seconds / SECONDS_A_JOB) or 1
        size = math.ceil(len(chunk) / count)
        for start in range(0, len(chunk), size):
            part = chunk if count == 1 else chunk.take(range(start, min(start + size, len(chunk))))
            work = partial(_score_pieces, [Piece(0, 0, part)], ReadOptions(), sent or grader, 1)
            yield Job(work, seconds / count, can_be_sent=sent is not None)


def file_jobs(
    files: Mapping[tuple[int, int], FoundFile], options: ReadOptions, grader: Grader, *, may_divide: bool
) -> Iterator[Job[JobResult]]:
    """For files of one benchmark, by their run and their place in it. No text is sent to a worker."""
    alike: dict[tuple[str | None, bool], dict[tuple[int, int], Input]] = {}
    for place, file in files.items():
        is_divisible = may_divide and bool(file.first_row and file.first_row.is_divisible)
        alike.setdefault((file.dataset, is_divisible), {})[place] = file.source
    for (dataset, is_divisible), sources in alike.items():
        tasks = [task for task in grader.benchmark.tasks if dataset in (None, task.name)]
        is_slow = any(task.metric.seconds_per_character() for task in tasks)
        most_rows = _ROWS_TOGETHER_IF_SLOW if is_slow else _ROWS_TOGETHER_IF_QUICK
        # The same range of each run's file holds much the same questions, so a job gets one range of them all.
        total_seconds = _seconds(sum(source.size for source in sources.values()), tasks)
        groups = math.ceil(len(sources) / _MOST_FILES_TOGETHER if is_divisible else total_seconds / SECONDS_A_JOB)
        for start in range(min(groups, len(sources))):
            places = list(sources)[start::groups]
            sizes = [sources[place].size for place in places]
            seconds = _seconds(sum(sizes), tasks)
            parts = _number_of_ranges(sizes, seconds) if is_divisible else 1
            for part in range(parts):
                pieces = [Piece(*place, sources[place], part, parts) for place in places]
                yield Job(partial(_score_pieces, pieces, options, grader, most_rows), seconds / parts)


def _seconds(size: int, tasks: Sequence[Task]) -> float:
    return size * _SECONDS_TO_READ_A_BYTE + scoring_seconds(tasks, size)


def _number_of_ranges(sizes: Sequence[int], seconds: float) -> int:
    by_time = min(math.ceil(seconds / SECONDS_A_JOB), _ENOUGH_RANGES)
    by_memory = math.ceil(sum(sizes) / _LARGEST_JOB)
    return min(max(by_time, by_memory), math.ceil(max(sizes) / _SMALLEST_RANGE))


def _score_pieces(pieces: Sequence[Piece], options: ReadOptions, grader: Grader, most_rows: int) -> JobResult:
    outcomes: list[Outcome] = []
    chunks = (chunk for piece in pieces for chunk in _chunks_of(piece, options, grader.benchmark.name, outcomes))
    return JobResult(outcomes, [score_chunk(grader, chunk) for chunk in gathered(chunks, most_rows)])


def _chunks_of(piece: Piece, options: ReadOptions, benchmark: str, outcomes: list[Outcome]) -> Iterator[Chunk]:
    place, source = (piece.run, piece.file, piece.part), piece.source
    if isinstance(source, Chunk):
        outcomes.append(Outcome(place, len(source)))
        yield source
        return
    reader, rows, lines, error = Reader(options), 0, 0, None
    try:
        if piece.parts > 1:
            source, lines = source.part(*(source.size * end // piece.parts for end in (piece.part, piece.part + 1)))
        for chunk in read_chunks([source], reader):
            if chunk.benchmark[0] != benchmark:
                raise InputError(f"its rows are not all of {benchmark}. Score each benchmark by itself.").at(
                    source.name
                )
            rows += len(chunk)
            yield chunk
    except InputError as raised:
        error = raised
    except OSError as raised:
        error = unreadable(source.name, raised)
    needs_whole_file = piece.parts > 1 and bool(error or reader.has_doubts)
    outcomes.append(Outcome(place, rows, lines, reader.findings, error, needs_whole_file))


def tables_by_run(results: Sequence[JobResult]) -> Iterator[tuple[int, Table | None, list[Outcome]]]:
    """Each run's rows in the order of its files. Where a file was read again whole, that stands for its ranges."""
    outcomes = [outcome for scored in results for outcome in scored.outcomes]
    tables = [table for scored in results for table in scored.tables]
    everything = concatenate(tables) if tables else None
    starts = list(accumulate((outcome.rows for outcome in outcomes), initial=0))
    read_again = {outcome.place[:2] for outcome in outcomes if outcome.needs_whole_file}
    last_reading = {outcome.place: position for position, outcome in enumerate(outcomes)}
    counted = [last_reading[place] for place in sorted(last_reading) if not place[2] or place[:2] not in read_again]
    for run, group in groupby(counted, lambda position: outcomes[position].place[0]):
        positions = list(group)
        of_run = [outcomes[position] for position in positions]
        if everything is None or not any(outcome.rows for outcome in of_run):
            yield run, None, of_run
            continue
        table = everything
        if positions != list(range(len(outcomes))):
            table = table.take(np.concatenate([np.arange(starts[at], starts[at + 1]) for at in positions]))
        shifts = np.fromiter(_lines_before(of_run), np.uint32).repeat([outcome.rows for outcome in of_run])
        yield run, replace(table, line=table.line + shifts), of_run


def _lines_before(outcomes: Iterable[Outcome]) -> Iterator[int]:
    """For each range of a run's files, since its reader counted from its own first line."""
    lines = 0
    for outcome in outcomes:
        lines = lines if outcome.place[2] else 0
        yield lines
        lines += outcome.lines
