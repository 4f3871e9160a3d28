"""Handing each worker a file or a range of its bytes, which it reads and scores itself, so that no text is sent."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.errors import InputError
from lbmetrics.reading.chunking import read_chunks
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader, ReadOptions
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.scoring.grader import Grader
from lbmetrics.scoring.scored_table import score_chunk

_SECONDS_A_BYTE = 2.5e-8  # to read a row, and to score it by a quick metric
_SLOW_SHARE_OF_A_MIXED_FILE = 0.25
_LARGEST_PIECE, _PIECES_A_WORKER = 2**23, 3


class Piece(NamedTuple):
    source: Input
    seconds: float
    span: tuple[int, int] | None = None


class Done(NamedTuple):
    table: Table | None
    findings: Findings
    lines: int


def seconds_for(file: FoundFile) -> float:
    """A rough cost."""
    declared = file.first_row.benchmark.tasks if file.first_row else ()
    tasks = [task for task in declared if file.dataset in (None, task.name)]
    rate = max((task.metric.seconds_per_character() for task in tasks), default=0.0)
    return file.source.size * (_SECONDS_A_BYTE + (rate if file.dataset else _SLOW_SHARE_OF_A_MIXED_FILE * rate))


def pieces_of(file: FoundFile, seconds_a_worker: float) -> list[Piece]:
    size, seconds = file.source.size, seconds_for(file)
    count = max(math.ceil(size / _LARGEST_PIECE), round(_PIECES_A_WORKER * seconds / seconds_a_worker))
    if count < 2 or not (file.first_row and file.first_row.is_divisible):
        return [Piece(file.source, seconds)]
    return [Piece(file.source, seconds / count, span) for span in pairwise(size * n // count for n in range(count + 1))]


def score_piece(piece: Piece, options: ReadOptions, grader: Grader) -> Done | None:
    """`None` for anything unusual. The run is then read again in one process, which gives the error or the warning."""
    reader, tables = Reader(options), []
    try:
        source, lines = piece.source.part(*piece.span) if piece.span else (piece.source, 0)
        for chunk in read_chunks([source], reader):
            if chunk.benchmark[0] != grader.benchmark.name:
                return None
            tables.append(score_chunk(grader, chunk))
    except (InputError, OSError):
        return None
    return (
        None
        if piece.span and reader.has_doubts
        else Done(concatenate(tables) if tables else None, reader.findings, lines)
    )


def renumbered(pieces: Sequence[Piece], results: Sequence[Done]) -> Iterator[Table]:
    """The pieces' tables, with each range's lines counted from the start of its file."""
    before = 0
    for piece, done in zip(pieces, results, strict=True):
        before = before if piece.span and piece.span[0] else 0
        if done.table is not None:
            yield replace(done.table, line=done.table.line + before) if before else done.table
        before += done.lines
