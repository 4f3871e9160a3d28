"""Scoring the runs that were found: in this process, on workers that read files themselves, or on an executor."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError
from lbmetrics.metrics.named import METRICS
from lbmetrics.reading.chunking import read_chunks
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.reader import Reader
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.failures import replaced_failures
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.options import Options
from lbmetrics.runs.run import Run
from lbmetrics.runs.scoring.file_pieces import Done, Piece, pieces_of, renumbered, score_piece, seconds_for
from lbmetrics.runs.scoring.finishing import finished_run
from lbmetrics.runs.scoring.workers import Workers
from lbmetrics.scoring.grader import Grader
from lbmetrics.scoring.scored_table import score_chunk, scored_table, unscored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

if TYPE_CHECKING:
    from concurrent.futures import Future

_EMBEDDED_ROWS_A_STEP = 1024  # so that a progress bar moves
_SECONDS_A_JOB = 0.25
_MOST_JOBS_IN_FLIGHT = 16


_Jobs = list[tuple[Piece, "Future[Done | None]"]]


def score_found(found: Sequence[FoundRun], options: Options) -> list[Run]:
    with Workers(options.jobs) as workers:
        work = _Work(options, workers, sum(source.size for run in found for source in run.inputs))
        jobs_by_run = work.hand_out(found)
        return [work.gathered(run, jobs) or work.read_here(run) for run, jobs in zip(found, jobs_by_run, strict=True)]


class _Work:
    def __init__(self, options: Options, workers: Workers, size: int) -> None:
        self._options, self._workers, self._size = options, workers, size
        self._rows_done = self._bytes_done = 0  # in the runs that are finished
        self._seconds_seen = 0.0

    def hand_out(self, found: Sequence[FoundRun]) -> list[_Jobs]:
        """Each run's pieces, if workers can read its files themselves and would repay their start."""
        options, seconds = self._options, 0.0
        stays_here = options.executor or options.embeds or options.dataset is not None or options.keep_text
        if self._workers.count > 1 and not stays_here and not catalogue.longbench().guests:
            benchmarks = list(map(self._benchmark_of_files, found))
            seconds = sum(
                seconds_for(file) for run, known in zip(found, benchmarks, strict=True) if known for file in run.files
            )
        if not self._workers.would_repay(seconds):
            return [[] for _ in found]
        jobs_by_run: list[_Jobs] = []
        for run, benchmark in zip(found, benchmarks, strict=True):
            jobs_by_run.append([])
            if benchmark:
                pieces = [piece for file in run.files for piece in pieces_of(file, seconds / self._workers.count)]
                arguments = (options.reading, options.grader(benchmark))
                longest_first = sorted(pieces, key=lambda piece: -piece.seconds)
                futures = {piece: self._workers.pool.submit(score_piece, piece, *arguments) for piece in longest_first}
                jobs_by_run[-1] += [(piece, futures[piece]) for piece in pieces]
        return jobs_by_run

    def _benchmark_of_files(self, run: FoundRun) -> Benchmark | None:
        first_row = all(source.size and source.held is None for source in run.inputs) and run.files[0].first_row
        if not first_row or self._options.benchmark not in (None, first_row.benchmark.name):
            return None
        # Other processes may know nothing of what a user has registered here.
        is_known_everywhere = first_row.benchmark.name in catalogue.BUILT_IN and self._options.metric in (
            None,
            *METRICS,
        )
        return first_row.benchmark if is_known_everywhere else None

    def gathered(self, run: FoundRun, jobs: _Jobs) -> Run | None:
        findings, results, rows = Findings(self._options.reading.where), [], 0
        for _, future in jobs:
            if (done := future.result()) is None:
                for _, other in jobs:
                    other.cancel()
                return None
            results.append(done)
            findings.absorb(done.findings)
            self._report_progress(rows := rows + len(done.table or ()), findings.bytes_read)
        if not rows or not run.files[0].first_row:
            return None
        table = concatenate(list(renumbered([piece for piece, _ in jobs], results)))
        return self._finished(run, run.files[0].first_row.benchmark, findings, table, [])

    def read_here(self, run: FoundRun) -> Run:
        options, reader = self._options, Reader(self._options.reading)
        chunks = read_chunks(run.inputs, reader)
        if (first := next(chunks, None)) is None:
            raise _no_rows(run, reader)
        benchmark = catalogue.get_benchmark(first.benchmark[0])
        options.settings(benchmark)  # refuses what cannot apply, before any long work
        grader = options.grader(benchmark)
        kept, tables, rows = [first, *chunks] if options.keep_text else [], [], 0
        for table in self._tables(kept or chain([first], chunks), grader):
            tables.append(table)
            self._report_progress(
                rows := rows + len(table), reader.findings.bytes_read * rows // reader.findings.rows_read
            )
        return self._finished(run, benchmark, reader.findings, concatenate(tables), kept, reader.join_notices())

    def _tables(self, chunks: Iterable[Chunk], grader: Grader) -> Iterator[Table]:
        """A caller's executor gets every chunk. Our own workers get only those that cost more than sending them."""
        pending, executor = deque["Future[Table]"](), self._options.executor
        try:
            for chunk in chunks:
                has_helpers = executor or self._workers.count > 1
                sent = grader.for_another_process(set(chunk.task)) if has_helpers else None
                seconds = _slow_seconds(chunk, sent.benchmark) if sent else 0.0
                self._seconds_seen += seconds
                if sent and (executor or (seconds and self._workers.would_repay(self._seconds_seen))):
                    for part in _parts(chunk, int(seconds / _SECONDS_A_JOB) + 1):
                        pending.append((executor or self._workers.pool).submit(score_chunk, sent, part))
                        if len(pending) > _MOST_JOBS_IN_FLIGHT:
                            yield pending.popleft().result()
                    continue
                yield from (pending.popleft().result() for _ in range(len(pending)))
                steps = len(chunk) // _EMBEDDED_ROWS_A_STEP + 1 if grader.embedder else 1
                yield from (score_chunk(grader, part) for part in _parts(chunk, steps))
            yield from (pending.popleft().result() for _ in range(len(pending)))
        finally:
            for future in pending:
                future.cancel()

    def _report_progress(self, rows: int, size: int) -> None:
        if self._options.progress:
            share = min((self._bytes_done + size) / self._size, 1.0) if self._size else None
            self._options.progress(self._rows_done + rows, share)

    def _finished(
        self,
        run: FoundRun,
        benchmark: Benchmark,
        findings: Findings,
        table: Table,
        kept: list[Chunk],
        notices: Sequence[Notice] = (),
    ) -> Run:
        self._rows_done, self._bytes_done = self._rows_done + len(table), self._bytes_done + findings.bytes_read
        done = finished_run(table, kept, benchmark, self._options, findings, (*notices, *run.notices))
        return done if kept else replace(done, get_text=partial(read_again, run, self._options, done.table))


def _no_rows(run: FoundRun, reader: Reader) -> InputError:
    reasons = map(str, (*run.notices, *reader.findings.notices(), *reader.join_notices(), *reader.findings.skipped[:1]))
    cure = (
        "No row meets every condition of the selection."
        if reader.findings.rows_read
        else "Give a file or folder of predictions."
    )
    names = some(source.name or "The input" for source in run.inputs)
    return InputError(" ".join((f"{names}: there are no rows to score.", *reasons, cure)), code="no_rows")


def read_again(run: FoundRun, options: Options, table: Table) -> Chunk | None:
    """The text of a run that was scored without keeping it, unless its files are gone or have changed."""
    reader = Reader(options.reading)
    try:
        chunks = list(read_chunks(run.inputs, reader)) if all(source.can_reread for source in run.inputs) else []
    except InputError:
        return None
    text = join_chunks(chunks)
    if set(text.task) != set(table.task.values):
        return None
    benchmark = options.grader(catalogue.get_benchmark(text.benchmark[0])).benchmark
    if len(text) > len(table):
        text = text.take(
            np.flatnonzero(~replaced_failures(unscored_table(text, benchmark), reader.findings.retries)).tolist()
        )
    is_unchanged = len(text) == len(table) and scored_table(text, benchmark, table.score, table.status) == table
    return text if is_unchanged else None


def _parts(chunk: Chunk, count: int) -> Iterator[Chunk]:
    size = -(-len(chunk) // count)
    for start in range(0, len(chunk), size):
        yield chunk if count == 1 else chunk.take(range(start, min(start + size, len(chunk))))


def _slow_seconds(chunk: Chunk, benchmark: Benchmark) -> float:
    rates = {name: benchmark.tasks_by_name[name].metric.seconds_per_character() for name in set(chunk.task)}
    rows = zip(chunk.task, chunk.reply, chunk.answers, strict=True) if any(rates.values()) else ()
    return sum(rates[name] * (len(reply or "") + sum(map(len, gold))) for name, reply, gold in rows if rates[name])
