"""Jobs that read their own files, or ranges of their bytes, so that no text is sent to a worker.

The files of one task in a sweep's runs are scored together. Each reference is then prepared once, and a reply that
several runs gave is scored once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.errors import InputError
from lbmetrics.reading.chunking import gathered
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader, ReadOptions
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.runs.scoring.scheduler import SECONDS_A_JOB, Job, scoring_seconds
from lbmetrics.scoring.grader import Grader
from lbmetrics.scoring.scored_table import score_chunk
from lbmetrics.suites.task import Task

_SECONDS_TO_READ_A_BYTE = 2.5e-8  # with scoring by a quick metric
_SMALLEST_RANGE = 2**17  # in bytes; opening a smaller one would be much of the work
_LARGEST_JOB = 2**23  # in bytes
_ENOUGH_RANGES = 48  # to keep many workers busy; more would only leave more small tables to hold
_MOST_FILES_TOGETHER = 20
_ROWS_TOGETHER_IF_SLOW, _ROWS_TOGETHER_IF_QUICK = 3072, 1024  # more rows share more work, and take more memory


class Piece(NamedTuple):
    """A file, or the lines that begin in one of several equal ranges of its bytes."""

    run: int
    file: int
    source: Input
    part: int = 0
    parts: int = 1


class _Read(NamedTuple):
    """What became of a piece."""

    run: int
    file: int
    part: int
    rows: int
    lines: int
    findings: Findings | None
    """`None` after anything unusual. The run is then read again as a whole, which gives the error or the warning."""

    @property
    def place(self) -> tuple[int, int, int]:
        return self.run, self.file, self.part


class Scored(NamedTuple):
    """A job's pieces, and all their rows in that order."""

    pieces: list[_Read]
    tables: list[Table]

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def size(self) -> int:
        return sum(piece.findings.bytes_read for piece in self.pieces if piece.findings)


def jobs_for(runs: Mapping[int, Sequence[FoundFile]], options: ReadOptions, grader: Grader) -> Iterator[Job[Scored]]:
    """For some runs of one benchmark, by their numbers."""
    alike: dict[tuple[str | None, bool], list[Piece]] = {}
    for run, files in runs.items():
        for number, file in enumerate(files):
            is_divisible = bool(file.first_row and file.first_row.is_divisible)
            alike.setdefault((file.dataset, is_divisible), []).append(Piece(run, number, file.source))
    for (dataset, is_divisible), pieces in alike.items():
        tasks = [task for task in grader.benchmark.tasks if dataset in (None, task.name)]
        is_slow = any(task.metric.seconds_per_character() for task in tasks)
        most_rows = _ROWS_TOGETHER_IF_SLOW if is_slow else _ROWS_TOGETHER_IF_QUICK
        for together, parts in _shared_out(pieces, tasks, is_divisible):
            for part in range(parts):
                ranges = [piece._replace(part=part, parts=parts) for piece in together]
                yield Job(partial(_score_pieces, ranges, options, grader, most_rows), _seconds(together, tasks) / parts)


def _shared_out(files: list[Piece], tasks: Sequence[Task], are_divisible: bool) -> Iterator[tuple[list[Piece], int]]:
    """Groups of files that are scored together, each with the number of ranges that its files are cut into."""
    if not are_divisible:
        groups = min(math.ceil(_seconds(files, tasks) / SECONDS_A_JOB), len(files))
        yield from ((files[start::groups], 1) for start in range(groups))
        return
    # The same range of each run's file holds much the same questions, so a job gets one range of them all.
    groups = math.ceil(len(files) / _MOST_FILES_TOGETHER)
    for together in (files[start::groups] for start in range(groups)):
        sizes = [file.source.size for file in together]
        by_time = min(math.ceil(_seconds(together, tasks) / SECONDS_A_JOB), _ENOUGH_RANGES)
        by_memory = math.ceil(sum(sizes) / _LARGEST_JOB)
        yield together, min(max(by_time, by_memory), math.ceil(max(sizes) / _SMALLEST_RANGE))


def _seconds(files: Iterable[Piece], tasks: Sequence[Task]) -> float:
    size = sum(file.source.size for file in files)
    return size * _SECONDS_TO_READ_A_BYTE + scoring_seconds(tasks, size)


def _score_pieces(pieces: Sequence[Piece], options: ReadOptions, grader: Grader, most_rows: int) -> Scored:
    read: list[_Read] = []
    chunks = (chunk for piece in pieces for chunk in _chunks_of(piece, options, grader.benchmark.name, read.append))
    return Scored(read, [score_chunk(grader, chunk) for chunk in gathered(chunks, most_rows)])


def _chunks_of(piece: Piece, options: ReadOptions, benchmark: str, done: Callable[[_Read], None]) -> Iterator[Chunk]:
    reader, source = Reader(options), piece.source
    rows, lines, is_usual = 0, 0, True
    try:
        if piece.parts > 1:
            source, lines = source.part(*(source.size * end // piece.parts for end in (piece.part, piece.part + 1)))
        for chunk in reader.chunks(source):
            if not (is_usual := chunk.benchmark[0] == benchmark):
                break
            rows += len(chunk)
            yield chunk
    except (InputError, OSError):
        is_usual = False
    is_usual &= piece.parts == 1 or not reader.has_doubts
    done(_Read(piece.run, piece.file, piece.part, rows, lines, reader.findings if is_usual else None))


def by_run(results: Sequence[Scored], conditions: Sequence[str]) -> Iterator[tuple[int, Table, Findings]]:
    """The rows of each run whose pieces were all usual, in the order of its files."""
    results = sorted(results, key=lambda scored: scored.pieces[0].place)  # a lone run's rows then need no reordering
    if not (tables := [table for scored in results for table in scored.tables]):
        return
    everything = concatenate(tables)
    pieces = [piece for scored in results for piece in scored.pieces]
    spans = pairwise(accumulate((piece.rows for piece in pieces), initial=0))
    span_at = {piece.place: span for piece, span in zip(pieces, spans, strict=True)}
    for run, group in groupby(sorted(pieces, key=lambda piece: piece.place), lambda piece: piece.run):
        of_run = list(group)
        if not all(piece.findings for piece in of_run) or not any(piece.rows for piece in of_run):
            continue
        findings = Findings(conditions)
        for of_piece in filter(None, (piece.findings for piece in of_run)):
            findings.absorb(of_piece)
        is_in_order = of_run == pieces
        table = everything if is_in_order else everything.take(_rows_in(span_at[piece.place] for piece in of_run))
        shifts = np.fromiter(_lines_before(of_run), np.uint32).repeat([piece.rows for piece in of_run])
        yield run, replace(table, line=table.line + shifts), findings


def _rows_in(spans: Iterable[tuple[int, int]]) -> Positions:
    return np.concatenate([np.arange(start, end) for start, end in spans])


def _lines_before(pieces: Iterable[_Read]) -> Iterator[int]:
    """For each range of a run's files, since its reader counted from its own first line."""
    lines = 0
    for piece in pieces:
        lines = lines if piece.part else 0
        yield lines
        lines += piece.lines
