"""Scoring the runs that were found, as jobs for the scheduler."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError
from lbmetrics.metrics.named import METRICS
from lbmetrics.reading.chunking import read_chunks
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.reader import Reader
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.options import Options, Progress
from lbmetrics.runs.run import Run
from lbmetrics.runs.scoring.file_pieces import chunk_jobs, file_jobs, tables_by_run
from lbmetrics.runs.scoring.finishing import finished_run
from lbmetrics.runs.scoring.scheduler import Scheduler
from lbmetrics.scoring.scored_table import scored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark


def score_found(found: Sequence[FoundRun], options: Options) -> list[Run]:
    """Jobs read their own files where they can. Any other run is read here, and its chunks are handed out."""
    size, runs = sum(source.size for run in found for source in run.inputs), dict[int, Run]()
    is_read_here = options.executor or options.embeds or options.dataset is not None or options.keep_text
    gains_nothing = len(found) == 1 and options.jobs == 1
    benchmarks = [None if is_read_here or gains_nothing else _benchmark_for_workers(run, options) for run in found]
    with Scheduler(options.jobs, options.executor) as scheduler:
        progress = _Progress(options.progress, size)
        for benchmark in filter(None, dict.fromkeys(benchmarks)):
            alike = {number: run for number, run in enumerate(found) if benchmarks[number] is benchmark}
            runs.update(_read_by_jobs(alike, benchmark, options, scheduler, progress))
        return [runs.get(number) or _read_here(run, options, scheduler, progress) for number, run in enumerate(found)]


class _Progress:
    def __init__(self, callback: Progress | None, size: int) -> None:
        self._callback, self._size = callback, size
        self._rows = self._bytes = 0

    def advance(self, rows: int, size: int) -> None:
        self._rows += rows
        self._bytes += size
        if self._callback:
            self._callback(self._rows, min(self._bytes / self._size, 1.0) if self._size else None)


def _benchmark_for_workers(run: FoundRun, options: Options) -> Benchmark | None:
    """Other processes can open plain files, but know nothing of what a user has registered here."""
    first_row = all(source.size and source.held is None for source in run.inputs) and run.files[0].first_row
    if not first_row or first_row.benchmark.name not in catalogue.BUILT_IN or catalogue.own_tasks():
        return None
    return first_row.benchmark if options.metric in (None, *METRICS) else None


def _read_by_jobs(
    runs: Mapping[int, FoundRun], benchmark: Benchmark, options: Options, scheduler: Scheduler, progress: _Progress
) -> Iterator[tuple[int, Run]]:
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    files = {(number, place): file for number, run in runs.items() for place, file in enumerate(run.files)}
    jobs, results = partial(file_jobs, options=options.reading, grader=options.grader(benchmark)), []
    for scored in scheduler.longest_first(jobs(files, may_divide=True)):
        results.append(scored)
        size = sum(outcome.findings.bytes_read for outcome in scored.outcomes if outcome.findings)
        progress.advance(sum(outcome.rows for outcome in scored.outcomes), size)
    results.sort(key=lambda scored: scored.outcomes[0].place)  # a lone run's rows then need no reordering
    places = (outcome.place[:2] for scored in results for outcome in scored.outcomes if outcome.needs_whole_file)
    results += scheduler.longest_first(jobs({place: files[place] for place in places}, may_divide=False))
    for number, table, outcomes in tables_by_run(results):
        run, findings = runs[number], Findings(options.reading.where)
        for outcome in outcomes:
            if outcome.error:
                raise outcome.error
            if outcome.findings:
                findings.absorb(outcome.findings)
        if table is None:
            raise _no_rows(run, findings)
        get_text = partial(read_again, run, options, table)
        yield number, finished_run(table, get_text, benchmark, options, findings, run.notices)


def _read_here(run: FoundRun, options: Options, scheduler: Scheduler, progress: _Progress) -> Run:
    reader = Reader(options.reading)
    chunks = read_chunks(run.inputs, reader)
    if (first := next(chunks, None)) is None:
        raise _no_rows(run, reader.findings, reader.join_notices())
    benchmark, findings = catalogue.get_benchmark(first.benchmark[0]), reader.findings
    options.settings(benchmark)  # refuses what cannot apply, before any long work
    kept = [first, *chunks] if options.keep_text else []
    tables, rows_done, bytes_done = list[Table](), 0, 0
    for scored in scheduler.in_order(chunk_jobs(kept or chain([first], chunks), options, options.grader(benchmark))):
        tables += scored.tables
        rows_done += len(tables[-1])
        bytes_before, bytes_done = bytes_done, findings.bytes_read * rows_done // findings.rows_read
        progress.advance(len(tables[-1]), bytes_done - bytes_before)
    table = concatenate(tables)
    get_text = partial(join_chunks, kept) if kept else partial(read_again, run, options, table)
    return finished_run(table, get_text, benchmark, options, findings, (*reader.join_notices(), *run.notices))


def _no_rows(run: FoundRun, findings: Findings, notices: Sequence[Notice] = ()) -> InputError:
    reasons = map(str, (*run.notices, *findings.notices(), *notices, *findings.skipped[:1]))
    cure = (
        "No row meets every condition of the selection."
        if findings.rows_read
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
