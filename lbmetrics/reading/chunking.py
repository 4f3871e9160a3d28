"""A run's rows in chunks of a good size, all of one benchmark."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from lbmetrics.errors import InputError
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.suites import catalogue

_CHUNK_ROWS, _CHUNK_CHARACTERS = 2048, 4_000_000
_ROWS_A_GOLD_MEASURED = 16


def read_chunks(inputs: Sequence[Input], reader: Reader) -> Iterator[Chunk]:
    return gathered(_of_one_benchmark(inputs, reader), _CHUNK_ROWS)


def gathered(chunks: Iterable[Chunk], most_rows: int) -> Iterator[Chunk]:
    """Small chunks joined into larger ones."""
    pending, rows, size = list[Chunk](), 0, 0
    for chunk in chunks:
        pending.append(chunk)
        rows += len(chunk)
        size += characters_in(chunk)
        if rows >= most_rows or size >= _CHUNK_CHARACTERS:
            yield join_chunks(pending)
            pending, rows, size = [], 0, 0
    if pending:
        yield join_chunks(pending)


def _of_one_benchmark(inputs: Sequence[Input], reader: Reader) -> Iterator[Chunk]:
    first = None
    for chunk in chain.from_iterable(map(reader.chunks, inputs)):
        first = first or _first_row(chunk, reader.options.benchmark)
        if chunk.benchmark[0] != first.benchmark[0]:
            ours, theirs = (catalogue.get_benchmark(own.benchmark[0]).title for own in (chunk, first))
            with chunk.origin[0].naming(chunk.line[0]):
                raise InputError(
                    f"this row is of {ours}, and {first.place(0)} is of {theirs}. Score each benchmark by itself, "
                    "or pass --benchmark if both have a task of that name."
                )
        yield chunk


def _first_row(chunk: Chunk, asked_benchmark: str | None) -> Chunk:
    if asked_benchmark not in (None, chunk.benchmark[0]):
        found, asked = (catalogue.get_benchmark(str(name)).title for name in (chunk.benchmark[0], asked_benchmark))
        with chunk.origin[0].naming(chunk.line[0]):
            raise InputError(f"this is a row of {found}, not of {asked}. Leave --benchmark out.")
    return chunk.take([0])


def characters_in(chunk: Chunk) -> int:
    """The gold is sampled, since measuring it all would slow a large run."""
    sample = chunk.answers[::_ROWS_A_GOLD_MEASURED]
    gold = sum(map(len, chain.from_iterable(sample))) * len(chunk) // len(sample)
    return gold + sum(map(len, filter(None, chunk.reply)))
