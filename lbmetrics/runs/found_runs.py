"""Scoring the runs that were found."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError
from lbmetrics.metrics.named import METRICS
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.reader import Reader, read_chunks
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.index import retried_failures
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.jobs import Scheduler, chunk_jobs, file_jobs, tables_by_run
from lbmetrics.runs.options import Options, Progress
from lbmetrics.runs.run import Run
from lbmetrics.runs.selecting import part_of
from lbmetrics.scoring.grader import Grader, scored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import recorded

# From a run's scored rows, and what reading them found, to the run.


def finished_run(
    table: Table,
    get_text: Callable[[], Chunk | None] | None,
    benchmark: Benchmark,
    options: Options,
    findings: Findings,
    other_notices: Sequence[Notice] = (),
) -> Run:
    """`get_text` gives the table's rows as they were read."""
    benchmark = _recognised(benchmark, table, options)
    if options.length_edges is not None and not benchmark.lengths.take_edges:
        raise InputError("Length edges are for LongBench-E. Pass --benchmark v1e too, or leave them out.")
    grader, settings = options.grader(benchmark), recorded(options.settings(benchmark), table.task.values)
    run = Run(
        replace(settings, unescape_newlines=True) if findings.has_unescaped else settings,
        table,
        (*findings.notices(), *other_notices, *_option_notices(options, findings, grader)),
        skipped_rows=len(findings.skipped),
        has_dataset=options.dataset is not None,
        embedder=grader.embedder,
        get_text=get_text,
    )
    if findings.has_rollouts:
        keeps_all = not options.switches.get("duplicates") and run.sheet.duplicates.any()
        return run.counting_duplicates() if keeps_all else run
    if "error" in table.basis and (is_retried := retried_failures(table, run.sheet.match)).any():
        message = f"Another try of the same request replaced {counted(is_retried.sum(), 'failure')}."
        run = part_of(run, np.flatnonzero(~is_retried))
        return replace(run, read_notices=(*run.read_notices, Notice("retried_requests", message)))
    return run


def _recognised(benchmark: Benchmark, table: Table, options: Options) -> Benchmark:
    """The files of v1 and LongBench-E look alike, so the run is of the one that has more of its questions."""
    alike = [
        other
        for other in catalogue.BUILT_IN.values()
        if other.family == benchmark.family and other.tools.default_profile == benchmark.tools.default_profile
    ]
    if options.benchmark or len(alike) < 2:
        return benchmark

    def official_rows(candidate: Benchmark) -> int:
        index = candidate.questions.index
        return int(np.count_nonzero(~index.match(table).is_other)) if index else 0

    counts = {candidate: official_rows(candidate) for candidate in dict.fromkeys([benchmark, *alike])}
    best = max(counts, key=counts.__getitem__)
    if 2 * counts[best] <= len(table):  # a few short answers match by chance
        return benchmark
    if options.grader(best).profile != options.grader(benchmark).profile:
        raise InputError(
            f"The questions are {best.title}'s, which this profile scores differently. Pass --benchmark {best.name}."
        )
    return best


def _option_notices(options: Options, findings: Findings, grader: Grader) -> Iterator[Notice]:
    """What the options did to this run, or could have done, that its scores do not show."""
    if findings.has_stored_summaries and options.embedder is None:
        text = "The rows hold scores of their own. If those are the official scorer's, --embedder stored takes T4"
        yield Notice("stored_scores", f"{text} from them, which gives the leaderboard's number.")
    elif "score" in options.reading.mapping and not options.takes_stored_scores:
        text = "The field mapped to score is only compared with our scores, unless --embedder stored is given."
        yield Notice("stored_scores", f"{text} Every score here was computed from the replies.")
    if findings.skipped:
        others = list(dict.fromkeys(error.path for error in findings.skipped))[1:]
        elsewhere = f" There are more in {some(others, 20)}." if others else ""
        yield Notice("first_skipped_row", f"The first broken row: {findings.skipped[0]}{elsewhere}")
    # These are not refused, since one set of options may serve runs of several kinds.
    if options.embedder is not None and not grader.benchmark.takes_embedder:
        yield Notice("unused_option", "The embedder was not used, since none of these tasks' metrics takes one.")
    if options.unescape_newlines and not findings.has_read_csv:
        yield Notice("unused_option", "No newlines were unescaped, since that is done only in CSV files.")
    if "task" in options.reading.mapping and not findings.has_mapped_task and options.dataset is None:
        yield Notice("unused_option", f"The rows have no field {options.reading.mapping['task']} for their task.")
    if options.reading.rows_field and not findings.has_used_rows_field:
        yield Notice(
            "unused_option", f"No file has rows under {options.reading.rows_field}, so all were read as usual."
        )


# Scoring the runs that were found, as jobs for the scheduler.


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
