"""Scoring the runs that were found, as jobs for the scheduler."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError
from lbmetrics.metrics.named import METRICS
from lbmetrics.reading.chunking import characters_in, read_chunks
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.reader import Reader
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.options import Options
from lbmetrics.runs.run import Run
from lbmetrics.runs.scoring.file_pieces import by_run, jobs_for
from lbmetrics.runs.scoring.finishing import finished_run
from lbmetrics.runs.scoring.scheduler import SECONDS_A_JOB, Job, Scheduler, scoring_seconds
from lbmetrics.scoring.grader import Grader
from lbmetrics.scoring.scored_table import score_chunk, scored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

_EMBEDDED_ROWS_A_JOB = 1024  # so that a progress bar moves


def score_found(found: Sequence[FoundRun], options: Options) -> list[Run]:
    """Plain files are scored in pieces. Any other run is read here, and its chunks become the jobs."""
    progress = _Progress(options, sum(source.size for run in found for source in run.inputs))
    with Scheduler(options.jobs, options.executor) as scheduler:
        scored = dict(_scored_in_pieces(found, options, scheduler, progress))
        progress.keep_only(scored.values(), sum(source.size for number in scored for source in found[number].inputs))
        return [
            scored.get(number) or _scored_as_a_stream(run, options, scheduler, progress)
            for number, run in enumerate(found)
        ]


class _Progress:
    def __init__(self, options: Options, size: int) -> None:
        self._callback, self._size = options.progress, size
        self._rows = self._bytes = self._most_rows = self._most_bytes = 0

    def advance(self, rows: int, size: int) -> None:
        self._rows += rows
        self._bytes += size
        # Neither goes back, although rows that were counted may be read again.
        self._most_rows, self._most_bytes = max(self._most_rows, self._rows), max(self._most_bytes, self._bytes)
        if self._callback:
            self._callback(self._most_rows, min(self._most_bytes / self._size, 1.0) if self._size else None)

    def keep_only(self, runs: Collection[Run], size: int) -> None:
        """The pieces of any other run will be read again."""
        self._rows, self._bytes = sum(len(run.table) for run in runs), size


def _scored_in_pieces(
    found: Sequence[FoundRun], options: Options, scheduler: Scheduler, progress: _Progress
) -> Iterator[tuple[int, Run]]:
    """Each run that could be scored so, with its number."""
    needs_this_process = options.executor or options.embeds or options.dataset is not None or options.keep_text
    if needs_this_process or catalogue.longbench().guests or (len(found) == 1 and options.jobs == 1):
        return
    benchmarks = [_benchmark_of_plain_files(run, options) for run in found]
    for benchmark in filter(None, dict.fromkeys(benchmarks)):
        options.settings(benchmark)  # refuses what cannot apply, before any long work
        files = {number: run.files for number, run in enumerate(found) if benchmarks[number] is benchmark}
        jobs = jobs_for(files, options.reading, options.grader(benchmark))
        results = []
        for scored in scheduler.longest_first(jobs):
            results.append(scored)
            progress.advance(scored.rows, scored.size)
        for number, table, findings in by_run(results, options.reading.where):
            yield number, _finished(found[number], table, (), benchmark, options, findings)


def _benchmark_of_plain_files(run: FoundRun, options: Options) -> Benchmark | None:
    first_row = all(source.size and source.held is None for source in run.inputs) and run.files[0].first_row
    if not first_row or options.benchmark not in (None, first_row.benchmark.name):
        return None
    # Other processes may know nothing of what a user has registered here.
    is_built_in = first_row.benchmark.name in catalogue.BUILT_IN and options.metric in (None, *METRICS)
    return first_row.benchmark if is_built_in else None


def _scored_as_a_stream(run: FoundRun, options: Options, scheduler: Scheduler, progress: _Progress) -> Run:
    reader = Reader(options.reading)
    chunks = read_chunks(run.inputs, reader)
    if (first := next(chunks, None)) is None:
        raise _no_rows(run, reader)
    benchmark, findings = catalogue.get_benchmark(first.benchmark[0]), reader.findings
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    kept = [first, *chunks] if options.keep_text else []
    tables, rows_done, bytes_done = [], 0, 0
    for table in scheduler.in_order(_chunk_jobs(kept or chain([first], chunks), options.grader(benchmark), options)):
        tables.append(table)
        rows_done += len(table)
        bytes_before, bytes_done = bytes_done, findings.bytes_read * rows_done // findings.rows_read
        progress.advance(len(table), bytes_done - bytes_before)
    return _finished(run, concatenate(tables), kept, benchmark, options, findings, reader.join_notices())


def _chunk_jobs(chunks: Iterable[Chunk], grader: Grader, options: Options) -> Iterator[Job[Table]]:
    for chunk in chunks:
        sent = grader.for_another_process(set(chunk.task)) if options.executor or options.jobs != 1 else None
        seconds = scoring_seconds(sent.benchmark.tasks, characters_in(chunk)) if sent else 0.0
        count = math.ceil(len(chunk) / _EMBEDDED_ROWS_A_JOB if grader.embedder else seconds / SECONDS_A_JOB) or 1
        size = math.ceil(len(chunk) / count)
        for start in range(0, len(chunk), size):
            part = chunk if count == 1 else chunk.take(range(start, min(start + size, len(chunk))))
            yield Job(partial(score_chunk, sent or grader, part), seconds / count, can_be_sent=sent is not None)


def _finished(
    run: FoundRun,
    table: Table,
    text: Sequence[Chunk],
    benchmark: Benchmark,
    options: Options,
    findings: Findings,
    notices: Sequence[Notice] = (),
) -> Run:
    get_text = partial(join_chunks, text) if text else partial(read_again, run, options, table)
    return finished_run(table, get_text, benchmark, options, findings, (*notices, *run.notices))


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
    is_unchanged = len(text) == len(table) and scored_table(text, benchmark, table.score, table.status) == table
    return text if is_unchanged else None
