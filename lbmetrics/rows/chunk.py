"""Some thousand checked rows, as columns. Readers yield chunks and scorers take them, so no row becomes an object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import chain

from lbmetrics.rows.table import Origin


@dataclass
class Chunk:
    task: list[str]
    benchmark: list[str]
    reply: list[str | None]
    prompt_end: list[str | None]
    """The last characters of the rendered prompt, where a trainer's dump holds it. They may open the reasoning."""
    answers: list[Sequence[str]]
    classes: list[Sequence[str] | None]
    id: list[str | None]
    repeat: list[int | None]
    language: list[str | None]
    length: list[str | int | None]
    difficulty: list[str | None]
    context: list[str | None]
    domain: list[str | None]
    tokens: list[int | None]
    stored: list[float | None]
    """The score that the file itself holds."""
    basis: list[str]
    """What the row is scored from: its `reply`, the letter in `pred`, its `judge`, its `stored` score or an `error`."""
    origin: list[Origin]
    line: list[int]
    own: dict[str, list[str | None]] = field(default_factory=dict)
    """The columns that a user's benchmark has breakdowns by."""

    def __len__(self) -> int:
        return len(self.task)

    @property
    def characters(self) -> int:
        """About how much text it holds. The gold is sampled, since measuring it all would slow a large run."""
        sample = self.answers[::16]
        gold = sum(map(len, chain.from_iterable(sample))) * len(self) // len(sample)
        return gold + sum(map(len, filter(None, self.reply)))

    def take(self, rows: Sequence[int]) -> Chunk:
        columns = {name: list(map(getattr(self, name).__getitem__, rows)) for name in COLUMNS}
        return Chunk(**columns, own={name: list(map(column.__getitem__, rows)) for name, column in self.own.items()})

    def place(self, row: int) -> str:
        return self.origin[row].place(self.line[row])


COLUMNS = tuple(entry.name for entry in fields(Chunk) if entry.name != "own")


def join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    columns = {name: list(chain.from_iterable(getattr(chunk, name) for chunk in chunks)) for name in COLUMNS}
    own_columns = {
        name: list(chain.from_iterable(chunk.own.get(name) or [None] * len(chunk) for chunk in chunks))
        for name in dict.fromkeys(chain.from_iterable(chunk.own for chunk in chunks))
    }
    return Chunk(**columns, own=own_columns)
