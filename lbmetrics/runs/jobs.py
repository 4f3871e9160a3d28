"""Scoring the runs that were found, by one kind of job, which is done in this process or in a worker.

A job reads and scores some pieces of runs. A piece is a file, a range of a file's bytes, or a chunk that is read
already. The files of one task in a sweep's runs share a job, so each reference is prepared once, and a reply that
several runs gave is scored once.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, groupby
from typing import NamedTuple

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError, unreadable
from lbmetrics.metrics.named import METRICS
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.options import Options, Progress
from lbmetrics.reading.reader import RunStart, gathered, read_chunks
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.finishing import finished_run
from lbmetrics.runs.run import Run
from lbmetrics.runs.scheduler import Job, Scheduler
from lbmetrics.scoring.grader import Grader, scored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task

_SECONDS_A_JOB = 0.25  # longer work is divided, so that the workers end together and a progress bar moves
_SLOW_SHARE_OF_MIXED_TEXT = 0.25
_SECONDS_TO_READ_A_BYTE = 2.5e-8  # with scoring by a quick metric
_SMALLEST_RANGE = 2**17  # in bytes; opening a smaller one would be much of the work
_LARGEST_JOB = 2**23  # in bytes
_ENOUGH_RANGES = 48  # to keep many workers busy; more would only leave more small tables to hold
_MOST_FILES_TOGETHER = 20
_EMBEDDED_ROWS_A_JOB = 1024  # so that a progress bar moves
_ROWS_TOGETHER_IF_SLOW, _ROWS_TOGETHER_IF_QUICK = 3072, 1024  # more rows share more work, and take more memory


class _Piece(NamedTuple):
    source: Input | Chunk
    start: RunStart | None = None
    run: int = 0
    file: int = 0
    part: int = 0
    parts: int = 1
    """A file's piece is the lines that begin in one of this many equal ranges of its bytes."""


class _Outcome(NamedTuple):
    """What reading a piece gave. The lines of a range are numbered from its own first line."""

    position: tuple[int, int, int]
    """Its run, file and part."""
    rows: int
    lines: int
    findings: Findings
    error: InputError | None


class _JobResult(NamedTuple):
    """A job's pieces, and all their rows in that order."""

    outcomes: list[_Outcome]
    tables: list[Table]


class _Progress:
    def __init__(self, callback: Progress | None, size: int) -> None:
        self._callback, self._size = callback, size
        self._rows = self._bytes = 0

    def advance(self, rows: int, size: int) -> None:
        self._rows += rows
        self._bytes += size
        if self._callback:
            self._callback(self._rows, min(self._bytes / self._size, 1.0) if self._size else None)


def score_found(found: Sequence[FoundRun], options: Options) -> list[Run]:
    """Jobs read their own files where they can. Any other run is read here, and its chunks are handed out."""
    size, runs = sum(source.size for run in found for source in run.inputs), dict[int, Run]()
    is_read_here = options.executor or options.embeds or options.dataset or options.keep_text
    gains_nothing = len(found) == 1 and options.jobs == 1
    benchmarks = [None if is_read_here or gains_nothing else _benchmark_for_workers(run, options) for run in found]
    with Scheduler(options.jobs, options.executor) as scheduler:
        progress = _Progress(options.progress, size)
        for benchmark in filter(None, dict.fromkeys(benchmarks)):
            alike = {number: run for number, run in enumerate(found) if benchmarks[number] is benchmark}
            runs.update(_read_by_jobs(alike, benchmark, options, scheduler, progress))
        return [runs.get(number) or _read_here(run, options, scheduler, progress) for number, run in enumerate(found)]


def _benchmark_for_workers(run: FoundRun, options: Options) -> Benchmark | None:
    """Other processes can open plain files, but know nothing of what a user has registered here."""
    first_row = all(source.size and source.held is None for source in run.inputs) and run.files[0].first_row
    if not first_row or first_row.benchmark.name not in catalogue.BUILT_IN or catalogue.own_tasks():
        return None
    is_as_asked = options.benchmark in (None, first_row.benchmark.name)
    return first_row.benchmark if is_as_asked and options.metric in (None, *METRICS) else None


def _score_pieces(pieces: Sequence[_Piece], options: Options, grader: Grader, most_rows: int) -> _JobResult:
    """The job."""
    outcomes: list[_Outcome] = []
    chunks = (chunk for piece in pieces for chunk in _chunks_of(piece, options, outcomes))
    return _JobResult(outcomes, [grader.table(chunk) for chunk in gathered(chunks, most_rows)])


def _chunks_of(piece: _Piece, options: Options, outcomes: list[_Outcome]) -> Iterator[Chunk]:
    source, findings, rows, lines, error = piece.source, Findings(), 0, 0, None
    if isinstance(source, Chunk):
        yield source
        return
    try:
        if piece.parts > 1:
            source, lines = source.part(*(source.size * end // piece.parts for end in (piece.part, piece.part + 1)))
        for chunk in read_chunks([source], options, findings, piece.start):
            rows += len(chunk)
            yield chunk
    except InputError as raised:
        error = raised
    except OSError as raised:
        error = unreadable(source.name, raised)
    outcomes.append(_Outcome((piece.run, piece.file, piece.part), rows, lines, findings, error))


def _scoring_seconds(tasks: Iterable[Task], characters: int) -> float:
    """The rough cost of scoring so much text of these tasks. It is 0 where that is quicker than sending the text."""
    rates = {task.metric.seconds_per_character() for task in tasks} or {0.0}
    return characters * max(rates) * (1 if len(rates) == 1 else _SLOW_SHARE_OF_MIXED_TEXT)


def _read_here(run: FoundRun, options: Options, scheduler: Scheduler, progress: _Progress) -> Run:
    findings = Findings()
    chunks = read_chunks(run.inputs, options, findings)
    if (first := next(chunks, None)) is None:
        raise _no_rows(run, options, findings)
    benchmark = catalogue.get_benchmark(first.benchmark[0])
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    kept = [first, *chunks] if options.keep_text else []
    tables, rows_done, bytes_done = list[Table](), 0, 0
    for scored in scheduler.in_order(_chunk_jobs(kept or chain([first], chunks), options, options.grader(benchmark))):
        tables += scored.tables
        rows_done += len(tables[-1])
        bytes_before, bytes_done = bytes_done, findings.bytes_read * rows_done // findings.rows_read
        progress.advance(len(tables[-1]), bytes_done - bytes_before)
    table = concatenate(tables)
    get_text = partial(join_chunks, kept) if kept else partial(read_again, run, options, table)
    return finished_run(table, get_text, benchmark, options, findings, run.notices)


def _chunk_jobs(chunks: Iterable[Chunk], options: Options, grader: Grader) -> Iterator[Job[_JobResult]]:
    for chunk in chunks:
        sent = grader.for_another_process(set(chunk.task)) if options.executor or options.jobs != 1 else None
        seconds = _scoring_seconds(sent.benchmark.tasks, chunk.characters) if sent else 0.0
        count = math.ceil(len(chunk) / _EMBEDDED_ROWS_A_JOB if grader.embedder else seconds / _SECONDS_A_JOB) or 1
        size = math.ceil(len(chunk) / count)
        for start in range(0, len(chunk), size):
            part = chunk if count == 1 else chunk.take(range(start, min(start + size, len(chunk))))
            work = partial(_score_pieces, [_Piece(part)], Options(), sent or grader, 1)
            yield Job(work, seconds / count, can_be_sent=sent is not None)


def _read_by_jobs(
    runs: Mapping[int, FoundRun], benchmark: Benchmark, options: Options, scheduler: Scheduler, progress: _Progress
) -> Iterator[tuple[int, Run]]:
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    results = []
    for scored in scheduler.longest_first(_file_jobs(runs, replace(options, progress=None), options.grader(benchmark))):
        results.append(scored)
        size = sum(outcome.findings.bytes_read for outcome in scored.outcomes)
        progress.advance(sum(outcome.rows for outcome in scored.outcomes), size)
    for number, table, findings in _by_run(results):
        run = runs[number]
        if table is None:
            raise _no_rows(run, options, findings)
        get_text = partial(read_again, run, options, table)
        yield number, finished_run(table, get_text, benchmark, options, findings, run.notices)


def _file_jobs(runs: Mapping[int, FoundRun], options: Options, grader: Grader) -> Iterator[Job[_JobResult]]:
    """For runs of one benchmark. No text is sent to a worker."""
    alike: dict[tuple[str | None, bool], list[tuple[_Piece, int]]] = {}
    for number, run in runs.items():
        first_row = run.files[0].first_row
        start = first_row and RunStart(first_row.benchmark.name, first_row.place)
        for position, file in enumerate(run.files):
            kind = file.dataset, bool(file.first_row and file.first_row.is_divisible)
            alike.setdefault(kind, []).append((_Piece(file.source, start, number, position), file.source.size))
    for (dataset, is_divisible), files in alike.items():
        tasks = [task for task in grader.benchmark.tasks if dataset in (None, task.name)]
        seconds_a_byte = _SECONDS_TO_READ_A_BYTE + _scoring_seconds(tasks, 1)
        most_rows = _ROWS_TOGETHER_IF_SLOW if _scoring_seconds(tasks, 1) else _ROWS_TOGETHER_IF_QUICK
        # The same range of each run's file holds much the same questions, so a job gets one range of them all.
        total_seconds = seconds_a_byte * sum(size for _, size in files)
        groups = math.ceil(len(files) / _MOST_FILES_TOGETHER if is_divisible else total_seconds / _SECONDS_A_JOB)
        for first in range(min(groups, len(files))):
            pieces, sizes = zip(*files[first::groups], strict=True)
            seconds = seconds_a_byte * sum(sizes)
            parts = _number_of_ranges(sizes, seconds) if is_divisible else 1
            for part in range(parts):
                ranges = [piece._replace(part=part, parts=parts) for piece in pieces]
                yield Job(partial(_score_pieces, ranges, options, grader, most_rows), seconds / parts)


def _number_of_ranges(sizes: Sequence[int], seconds: float) -> int:
    by_time = min(math.ceil(seconds / _SECONDS_A_JOB), _ENOUGH_RANGES)
    by_memory = math.ceil(sum(sizes) / _LARGEST_JOB)
    return min(max(by_time, by_memory), math.ceil(max(sizes) / _SMALLEST_RANGE))


def _by_run(results: list[_JobResult]) -> Iterator[tuple[int, Table | None, Findings]]:
    """Each run's rows and findings, in the order of its files and with their true lines. Raises its first error."""
    results.sort(key=lambda scored: scored.outcomes[0].position)  # a lone run's rows then need no reordering
    outcomes = [outcome for scored in results for outcome in scored.outcomes]
    tables = [table for scored in results for table in scored.tables]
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
