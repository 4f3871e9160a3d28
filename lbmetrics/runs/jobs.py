"""Scoring the runs that were found, by jobs that are done in this process or in workers.

A job reads its own files, or ranges of their bytes, where it can. The files of one task in a sweep's runs share a job,
so each reference is prepared once, and a reply that several runs gave is scored once. Any other run is read here, and
its chunks are the jobs.
"""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, groupby
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError, unreadable
from lbmetrics.metrics.named import METRICS
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.options import Options
from lbmetrics.reading.reader import RunStart, gathered, read_chunks
from lbmetrics.rows.table import Chunk, Table, concatenate, join_chunks
from lbmetrics.runs.finishing import finished_run
from lbmetrics.runs.run import Run
from lbmetrics.scoring.grader import Grader, scored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task

if TYPE_CHECKING:
    from lbmetrics.runs.pool import Pool

T = TypeVar("T")

_SECONDS_THAT_REPAY_A_FORK, _SECONDS_THAT_REPAY_A_NEW_PYTHON = 0.5, 1.5
_MOST_AUTOMATIC_WORKERS = 16
_SECONDS_A_JOB = 0.25  # longer work is divided, so that the workers end together and a progress bar moves
_SLOW_SHARE_OF_MIXED_TEXT = 0.25
_SECONDS_TO_READ_A_BYTE = 2.5e-8  # with scoring by a quick metric
_SMALLEST_RANGE = 2**17  # in bytes; opening a smaller one would be much of the work
_LARGEST_JOB = 2**23  # in bytes
_ENOUGH_RANGES = 48  # to keep many workers busy; more would only leave more small tables to hold
_MOST_FILES_TOGETHER = 20
_EMBEDDED_ROWS_A_JOB = 1024  # so that a progress bar moves
_ROWS_TOGETHER_IF_SLOW, _ROWS_TOGETHER_IF_QUICK = 3072, 1024  # more rows share more work, and take more memory


def score_found(found: Sequence[FoundRun], options: Options) -> list[Run]:
    is_read_here = options.executor or options.embeds or options.dataset or options.keep_text
    gains_nothing = len(found) == 1 and options.jobs == 1
    benchmarks = [None if is_read_here or gains_nothing else _benchmark_for_workers(run, options) for run in found]
    runs: dict[int, Run] = {}
    with closing(_Scheduler(options, sum(source.size for run in found for source in run.inputs))) as scheduler:
        for benchmark in filter(None, dict.fromkeys(benchmarks)):
            alike = {number: run for number, run in enumerate(found) if benchmarks[number] is benchmark}
            runs.update(_read_by_jobs(alike, benchmark, options, scheduler))
        return [runs.get(number) or _read_here(run, options, scheduler) for number, run in enumerate(found)]


def _benchmark_for_workers(run: FoundRun, options: Options) -> Benchmark | None:
    """Other processes can open plain files, but know nothing of what a user has registered here."""
    first_row = all(source.size and source.held is None for source in run.inputs) and run.files[0].first_row
    if not first_row or first_row.benchmark.name not in catalogue.BUILT_IN or catalogue.own_tasks():
        return None
    is_as_asked = options.benchmark in (None, first_row.benchmark.name)
    return first_row.benchmark if is_as_asked and options.metric in (None, *METRICS) else None


def _scoring_seconds(tasks: Iterable[Task], characters: int) -> float:
    """The rough cost of scoring so much text of these tasks. It is 0 where that is quicker than sending the text."""
    rates = {task.metric.seconds_per_character() for task in tasks} or {0.0}
    return characters * max(rates) * (1 if len(rates) == 1 else _SLOW_SHARE_OF_MIXED_TEXT)


@dataclass(frozen=True)
class _Job(Generic[T]):
    work: Callable[[], T]
    seconds: float
    """What this process would save by handing it out."""
    can_be_sent: bool = True


class _Scheduler:
    """Does each job here, on a caller's executor, or on workers once they would repay their start."""

    def __init__(self, options: Options, total_bytes: int) -> None:
        self._options, self._total_bytes = options, total_bytes
        self._pool: Pool | None = None
        self._rows_done = self._bytes_done = 0
        self.seconds_seen = 0.0
        """Of all the jobs that have been made so far."""

    def results(self, jobs: Iterable[_Job[T]]) -> Iterator[T]:
        most_in_flight = max(_MOST_AUTOMATIC_WORKERS, 2 * (self._options.jobs or 0))  # each may hold a chunk's text
        in_flight: deque[Future[T]] = deque()
        try:
            for job in jobs:
                executor = self._executor_for(job)
                if sent := executor and executor.submit(job.work):
                    in_flight.append(sent)
                while len(in_flight) > (most_in_flight if sent else 0):
                    yield self._result_of(in_flight.popleft())
                if not sent:
                    yield job.work()
            while in_flight:
                yield self._result_of(in_flight.popleft())
        finally:
            for future in in_flight if self._options.executor else ():  # our own pool is stopped whole
                future.cancel()

    def advance(self, rows: int, size: int) -> None:
        self._rows_done += rows
        self._bytes_done += size
        if progress := self._options.progress:
            progress(self._rows_done, min(self._bytes_done / self._total_bytes, 1.0) if self._total_bytes else None)

    def close(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool = None

    def _result_of(self, future: Future[T]) -> T:
        return self._pool.result_of(future) if self._pool else future.result()

    def _executor_for(self, job: _Job[T]) -> Executor | Pool | None:
        if not job.can_be_sent:
            return None
        if self._options.executor or not job.seconds:
            return self._options.executor
        if self._pool is None and not _script_has_ended():
            try:
                self._start_workers_if_wanted()
            except RuntimeError:
                if not _script_has_ended():  # it may have ended meanwhile
                    raise
                self.close()
        return None if _script_has_ended() else self._pool

    def _start_workers_if_wanted(self) -> None:
        count = self._options.jobs
        if count == 1 or (count is None and self.seconds_seen < _SECONDS_THAT_REPAY_A_FORK):
            return
        from lbmetrics.runs import pool  # a small run is spared the time that loky takes to load

        if count is None and (pool.can_fork() or self.seconds_seen >= _SECONDS_THAT_REPAY_A_NEW_PYTHON):
            count = min(pool.available_cores(), _MOST_AUTOMATIC_WORKERS)
        if count and count > 1 and pool.may_have_children():
            self._pool = pool.Pool()
            self._pool.start(count)


def _script_has_ended() -> bool:
    """A thread that goes on after that does its own jobs, because loky can then neither load nor start workers."""
    return getattr(threading, "_SHUTTING_DOWN", False)


# A run that is read in this process.


def _read_here(run: FoundRun, options: Options, scheduler: _Scheduler) -> Run:
    findings = Findings()
    chunks = read_chunks(run.inputs, options, findings)
    if (first := next(chunks, None)) is None:
        raise _no_rows(run, options, findings)
    benchmark = catalogue.get_benchmark(first.benchmark[0])
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    kept, grader = [first, *chunks] if options.keep_text else [], options.grader(benchmark)
    jobs = (job for chunk in kept or chain([first], chunks) for job in _chunk_jobs(chunk, options, grader, scheduler))
    tables, rows_done, bytes_done = list[Table](), 0, 0
    for table in scheduler.results(jobs):
        tables.append(table)
        rows_done += len(table)
        bytes_before, bytes_done = bytes_done, findings.bytes_read * rows_done // findings.rows_read
        scheduler.advance(len(table), bytes_done - bytes_before)
    table = concatenate(tables)
    get_text = partial(join_chunks, kept) if kept else partial(read_again, run, options, table)
    return finished_run(table, get_text, benchmark, options, findings, run.notices)


def _chunk_jobs(chunk: Chunk, options: Options, grader: Grader, scheduler: _Scheduler) -> Iterator[_Job[Table]]:
    sent = grader.for_another_process(set(chunk.task)) if options.executor or options.jobs != 1 else None
    seconds = _scoring_seconds(sent.benchmark.tasks, chunk.characters) if sent else 0.0
    scheduler.seconds_seen += seconds
    count = math.ceil(len(chunk) / _EMBEDDED_ROWS_A_JOB if grader.embedder else seconds / _SECONDS_A_JOB) or 1
    size = math.ceil(len(chunk) / count)
    for start in range(0, len(chunk), size):
        part = chunk if count == 1 else chunk.take(range(len(chunk))[start : start + size])
        yield _Job(partial((sent or grader).table, part), seconds / count, can_be_sent=sent is not None)


# Runs of one benchmark, whose jobs read the files themselves. No text is sent to a worker.


class _Piece(NamedTuple):
    """The lines of a file that begin in one of `parts` equal ranges of its bytes."""

    run: int
    file: int
    part: int
    parts: int
    source: Input
    start: RunStart | None


class _Outcome(NamedTuple):
    """What reading a piece gave. Its lines are numbered from its own first line."""

    position: tuple[int, int, int]
    """Its run, file and part."""
    rows: int
    lines: int
    findings: Findings
    error: InputError | None


_Scored = tuple[list[_Outcome], list[Table]]
"""A job's pieces, and all their rows in that order."""


def _read_by_jobs(
    runs: Mapping[int, FoundRun], benchmark: Benchmark, options: Options, scheduler: _Scheduler
) -> Iterator[tuple[int, Run]]:
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    jobs = list(_file_jobs(runs, replace(options, progress=None), options.grader(benchmark)))
    scheduler.seconds_seen += sum(job.seconds for job in jobs)
    results = []
    for outcomes, tables in scheduler.results(sorted(jobs, key=lambda job: -job.seconds)):  # no long one comes last
        results.append((outcomes, tables))
        scheduler.advance(sum(map(len, tables)), sum(outcome.findings.bytes_read for outcome in outcomes))
    for number, table, findings in _by_run(results):
        run = runs[number]
        if table is None:
            raise _no_rows(run, options, findings)
        get_text = partial(read_again, run, options, table)
        yield number, finished_run(table, get_text, benchmark, options, findings, run.notices)


def _file_jobs(runs: Mapping[int, FoundRun], options: Options, grader: Grader) -> Iterator[_Job[_Scored]]:
    alike: dict[tuple[str | None, bool], list[_Piece]] = {}
    for number, run in runs.items():
        first_row = run.files[0].first_row
        start = first_row and RunStart(first_row.benchmark.name, first_row.place)
        for position, file in enumerate(run.files):
            kind = file.task_in_path, bool(file.first_row and file.first_row.is_divisible)
            alike.setdefault(kind, []).append(_Piece(number, position, 0, 1, file.source, start))
    for (dataset, is_divisible), files in alike.items():
        scoring_seconds = _scoring_seconds((task for task in grader.benchmark.tasks if dataset in (None, task.name)), 1)
        seconds_a_byte = _SECONDS_TO_READ_A_BYTE + scoring_seconds
        most_rows = _ROWS_TOGETHER_IF_SLOW if scoring_seconds else _ROWS_TOGETHER_IF_QUICK
        # The same range of each run's file holds much the same questions, so a job gets one range of them all.
        total_seconds = seconds_a_byte * sum(file.source.size for file in files)
        groups = math.ceil(len(files) / _MOST_FILES_TOGETHER if is_divisible else total_seconds / _SECONDS_A_JOB)
        for group in (files[first::groups] for first in range(min(groups, len(files)))):
            sizes = [file.source.size for file in group]
            seconds = seconds_a_byte * sum(sizes)
            parts = _number_of_ranges(sizes, seconds) if is_divisible else 1
            for part in range(parts):
                pieces = [file._replace(part=part, parts=parts) for file in group]
                yield _Job(partial(_score_pieces, pieces, options, grader, most_rows), seconds / parts)


def _number_of_ranges(sizes: Sequence[int], seconds: float) -> int:
    by_time = min(math.ceil(seconds / _SECONDS_A_JOB), _ENOUGH_RANGES)
    by_memory = math.ceil(sum(sizes) / _LARGEST_JOB)
    return min(max(by_time, by_memory), math.ceil(max(sizes) / _SMALLEST_RANGE))


def _score_pieces(pieces: Sequence[_Piece], options: Options, grader: Grader, most_rows: int) -> _Scored:
    outcomes: list[_Outcome] = []

    def chunks() -> Iterator[Chunk]:
        for run, file, part, parts, whole, start in pieces:
            source, findings, rows, lines, error = whole, Findings(), 0, 0, None
            try:
                if parts > 1:
                    source, lines = whole.part(whole.size * part // parts, whole.size * (part + 1) // parts)
                for chunk in read_chunks([source], options, findings, start):
                    rows += len(chunk)
                    yield chunk
            except (InputError, OSError) as raised:
                error = raised if isinstance(raised, InputError) else unreadable(source.name, raised)
            outcomes.append(_Outcome((run, file, part), rows, lines, findings, error))

    return outcomes, list(map(grader.table, gathered(chunks(), most_rows)))


def _by_run(results: list[_Scored]) -> Iterator[tuple[int, Table | None, Findings]]:
    """Each run's rows and findings, in the order of its files and with their true lines. Raises its first error."""
    results.sort(key=lambda scored: scored[0][0].position)  # a lone run's rows then need no reordering
    outcomes = [outcome for of_job, _ in results for outcome in of_job]
    tables = [table for _, of_job in results for table in of_job]
    everything = concatenate(tables) if tables else None
    starts = accumulate((outcome.rows for outcome in outcomes), initial=0)
    in_order = sorted(zip(outcomes, starts, strict=False), key=lambda entry: entry[0].position)
    for run, entries in groupby(in_order, lambda entry: entry[0].position[0]):
        findings, spans, shifts, lines_before = Findings(), list[range](), list[int](), 0
        for outcome, start in entries:
            lines_before = lines_before if outcome.position[2] else 0
            if outcome.error:
                raise _moved_down(outcome.error, lines_before)
            skipped = [_moved_down(error, lines_before) for error in outcome.findings.skipped]
            findings.absorb(replace(outcome.findings, skipped=skipped))
            spans.append(range(start, start + outcome.rows))
            shifts.append(lines_before)
            lines_before += outcome.lines
        table = everything if any(spans) else None
        if table and (len(spans) < len(outcomes) or spans != sorted(spans, key=lambda span: span.start)):
            table = table.take(np.concatenate([np.arange(span.start, span.stop) for span in spans]))
        if table:
            table = replace(table, line=table.line + np.array(shifts, np.uint32).repeat(list(map(len, spans))))
        yield run, table, findings


def _moved_down(error: InputError, lines: int) -> InputError:
    if not (lines and error.path and error.line):
        return error
    return InputError(error.finding, code=error.code).at(error.path, error.line + lines)


def _no_rows(run: FoundRun, options: Options, findings: Findings) -> InputError:
    unmatched = options.dataset.notices(findings) if options.dataset else ()
    reasons = map(str, (*run.notices, *findings.warnings(), *unmatched, *findings.skipped[:1]))
    cure = "Give a file or folder of predictions."
    if findings.rows_read:
        cure = "No row meets every condition of the selection."
    names = some(source.title for source in run.inputs)
    return InputError(" ".join((f"{names}: there are no rows to score.", *reasons, cure)), code="no_rows")


def read_again(run: FoundRun, options: Options, table: Table) -> Chunk | None:
    """The text of a run that was scored without keeping it, unless its files are gone or have changed."""
    if not all(source.can_reread for source in run.inputs):
        return None
    try:
        text = join_chunks(list(read_chunks(run.inputs, options, Findings())))
    except InputError:
        return None
    if set(text.task) != set(table.task.values):
        return None
    benchmark = options.grader(catalogue.get_benchmark(text.benchmark[0])).benchmark
    is_unchanged = len(text) == len(table) and scored_table(text, benchmark, table.score, table.status) == table
    return text if is_unchanged else None
