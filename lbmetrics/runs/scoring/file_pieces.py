"""The one kind of job: some pieces of runs, which are read and scored in this process or in a worker.

A piece is a file, a range of a file's bytes, or a chunk that is read already. The files of one task in a sweep's runs
are scored together. Each reference is then prepared once, and a reply that several runs gave is scored once.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.errors import InputError, unreadable
from lbmetrics.reading.chunking import characters_in, gathered, read_chunks
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader, ReadOptions
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.options import Options
from lbmetrics.runs.scoring.scheduler import SECONDS_A_JOB, Job, scoring_seconds
from lbmetrics.scoring.grader import Grader
from lbmetrics.scoring.scored_table import score_chunk
from lbmetrics.suites.task import Task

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


class Scored(NamedTuple):
    """A job's pieces, and all their rows in that order."""

    outcomes: list[Outcome]
    tables: list[Table]


def chunk_jobs(chunks: Iterable[Chunk], options: Options, grader: Grader) -> Iterator[Job[Scored]]:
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
) -> Iterator[Job[Scored]]:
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


def _score_pieces(pieces: Sequence[Piece], options: ReadOptions, grader: Grader, most_rows: int) -> Scored:
    outcomes: list[Outcome] = []
    chunks = (chunk for piece in pieces for chunk in _chunks_of(piece, options, grader.benchmark.name, outcomes))
    return Scored(outcomes, [score_chunk(grader, chunk) for chunk in gathered(chunks, most_rows)])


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


def tables_by_run(results: Sequence[Scored]) -> Iterator[tuple[int, Table | None, list[Outcome]]]:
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
