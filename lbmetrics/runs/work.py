"""Scoring a run that was found: reading its chunks, scoring them here or on an executor, and keeping their table."""

from __future__ import annotations

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError
from lbmetrics.reading.reader import Reader
from lbmetrics.runs.describing import describe
from lbmetrics.runs.finding import FoundRun
from lbmetrics.runs.options import Options
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.scoring.chunk import Chunk, join_chunks
from lbmetrics.scoring.grader import Grader
from lbmetrics.statistics.table import Table, concatenate
from lbmetrics.suites.catalogue import BENCHMARKS, custom_task_names, get_task

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_CHUNK_ROWS, _CHUNK_CHARACTERS = 8192, 4_000_000
_EMBEDDED_ROWS_A_STEP = 1024  # so that a progress bar moves
_SECONDS_A_JOB = 0.25
_SECONDS_THAT_REPAY_A_POOL = 1.5  # each process loads jieba's dictionary, and may have to start Python
_MOST_AUTOMATIC_JOBS = 16
_MOST_JOBS_IN_FLIGHT = 32


def read_chunks(found: FoundRun, reader: Reader) -> Iterator[Chunk]:
    """The run's rows in chunks of a good size, all of one benchmark."""
    pending, rows, size, first = list[Chunk](), 0, 0, None
    for chunk in chain.from_iterable(map(reader.chunks, found.inputs)):
        first = first or chunk.take([0])
        _check_benchmark(chunk, first)
        pending.append(chunk)
        rows, size = rows + len(chunk), size + _characters(chunk)
        if rows >= _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
            yield join_chunks(pending)
            pending, rows, size = [], 0, 0
    if pending:
        yield join_chunks(pending)
    if first is None:
        reasons = map(str, (*found.notices, *reader.notices(), *reader.skipped[:1]))
        cure = (
            "No row meets every condition of the selection."
            if reader.rows_read
            else "Give a file or folder of predictions."
        )
        names = some(source.name or "The input" for source in found.inputs)
        raise InputError(" ".join((f"{names}: there are no rows to score.", *reasons, cure)), code="no_rows")


def _check_benchmark(chunk: Chunk, first: Chunk) -> None:
    if chunk.benchmark[0] != first.benchmark[0]:
        ours, theirs = (BENCHMARKS[own.benchmark[0]].title for own in (chunk, first))
        with chunk.origin[0].naming(chunk.line[0]):
            raise InputError(
                f"this row is of {ours}, and {first.place(0)} is of {theirs}. Score each benchmark by itself."
            )


def _characters(chunk: Chunk) -> int:
    return sum(map(len, filter(None, chunk.reply))) + sum(map(len, chain.from_iterable(chunk.answers)))


def score_found(found: FoundRun, options: Options, *, keep_text: bool = False) -> ScoredRun:
    reader = Reader(options.reading)
    chunks = read_chunks(found, reader)
    first = next(chunks)
    benchmark = BENCHMARKS[first.benchmark[0]]
    if options.benchmark not in (None, benchmark.name):
        with first.origin[0].naming(first.line[0]):
            asked = BENCHMARKS[str(options.benchmark)].title
            raise InputError(f"this is a row of {benchmark.title}, not of {asked}. Leave --benchmark out.")
    settings, embedder = options.settings(benchmark), options.embedder_for(benchmark)
    kept = [first, *chunks] if keep_text else []
    tables, size = [], sum(source.size for source in found.inputs)
    with ExitStack() as stack:
        for table in _tables(kept or chain([first], chunks), Grader(settings.profile, embedder), options, stack):
            tables.append(table)
            if options.progress:
                done = sum(map(len, tables))
                options.progress(done, min(reader.bytes_read / size, 1) * done / reader.rows_read if size else None)
    table, notices = concatenate(tables), [*reader.notices(), *found.notices]
    if reader.skipped:
        notices.append(Notice("first_skipped_row", f"The first broken row: {reader.skipped[0]}"))
    get_text = partial(join_chunks, kept) if keep_text else partial(_read_again, found, options, table)
    return ScoredRun(settings, table, tuple(notices), len(reader.skipped), embedder, get_text, found.protected)


def _read_again(found: FoundRun, options: Options, table: Table) -> Chunk | None:
    """The text of a run that was scored without keeping it, unless its files are gone or have changed."""
    if not all(source.can_reread for source in found.inputs):
        return None
    try:
        text = join_chunks(list(read_chunks(found, Reader(options.reading))))
    except InputError:
        return None
    return text if len(text) == len(table) and describe(text, table.score, table.status) == table else None


def _scored(grader: Grader, chunk: Chunk) -> Table:
    return describe(chunk, *grader.score(chunk))


def _tables(chunks: Iterable[Chunk], grader: Grader, options: Options, stack: ExitStack) -> Iterator[Table]:
    """With `jobs=None`, processes start once the work has proved long enough to repay them."""
    executor, pending, seconds_seen = options.executor, deque["Future[Table]"](), 0.0
    stack.callback(lambda: [future.cancel() for future in pending])
    for chunk in chunks:
        # An embedder stays with its model and its cache, and other processes do not know a user's own tasks.
        can_travel = grader.embedder is None and set(custom_task_names()).isdisjoint(chunk.task)
        seconds = _seconds(chunk) if can_travel and (executor or options.jobs != 1) else 0.0
        seconds_seen += seconds
        if executor is None and seconds and (options.jobs or seconds_seen > _SECONDS_THAT_REPAY_A_POOL):
            executor = stack.enter_context(_pool(options.jobs))
        if executor and can_travel and (seconds or options.executor):
            for part in _parts(chunk, int(seconds / _SECONDS_A_JOB) + 1):
                pending.append(executor.submit(_scored, grader, part))
                while len(pending) > _MOST_JOBS_IN_FLIGHT:
                    yield pending.popleft().result()
        else:
            yield from (pending.popleft().result() for _ in range(len(pending)))
            steps = len(chunk) // _EMBEDDED_ROWS_A_STEP + 1 if grader.embedder else 1
            yield from (_scored(grader, part) for part in _parts(chunk, steps))
    yield from (pending.popleft().result() for _ in range(len(pending)))


def _parts(chunk: Chunk, count: int) -> Iterator[Chunk]:
    size = -(-len(chunk) // count)
    for start in range(0, len(chunk), size):
        yield chunk if count == 1 else chunk.take(range(start, min(start + size, len(chunk))))


def _seconds(chunk: Chunk) -> float:
    rates = {name: get_task(name).metric.seconds_per_character() for name in set(chunk.task)}
    rows = zip(chunk.task, chunk.reply, chunk.answers, strict=True) if any(rates.values()) else ()
    return sum(rates[name] * (len(reply or "") + sum(map(len, gold))) for name, reply, gold in rows if rates[name])


def _pool(jobs: int | None) -> Executor:
    from concurrent.futures import ProcessPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Ctrl-C is for the parent, which stops the pool.
    ignoring_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    return ProcessPoolExecutor(jobs or min(cores, _MOST_AUTOMATIC_JOBS), initializer=ignoring_interrupts)
