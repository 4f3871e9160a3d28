"""Scored rows, as columns without their text."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError, place
from lbmetrics.statistics.ids import Ids
from lbmetrics.statistics.labels import Labels, Positions

Floats = NDArray[np.float64]
NO_REASONING, FINISHED_REASONING, UNFINISHED_REASONING = range(3)


class Origin(NamedTuple):
    """Where rows came from. They are counted in lines, or in rows where the container has no lines."""

    file: str = ""
    unit: str = "row"

    def place(self, number: int) -> str:
        return place(self.file, number, self.unit)

    @contextmanager
    def naming(self, number: int) -> Iterator[None]:
        """Gives this place to any `InputError` that is raised within."""
        try:
            yield
        except InputError as error:
            raise error.at(self.file, number, self.unit) from None


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    task: Labels[str]
    group: Labels[str]
    score: Floats
    status: Labels[str]
    id: Ids
    repeat: Labels[int | None]
    language: Labels[str | None]
    length: Labels[str | int | None]
    difficulty: Labels[str | None]
    context: Labels[str | None]
    domain: Labels[str | None]
    basis: Labels[str]
    reasoning: Labels[int]
    flaw: Labels[str | None]
    gold: NDArray[np.uint32]
    """A checksum, as is `reply`: enough to pair rows that have no id."""
    reply: NDArray[np.uint32]
    origin: Labels[Origin]
    line: NDArray[np.uint32]
    own: Mapping[str, Labels[str | None]] = field(default_factory=dict)
    """The columns that a user's benchmark has breakdowns by."""
    id_within: tuple[str, ...] = ()
    """The columns, apart from the task, in which two rows with one id may differ and so be two questions."""

    def __post_init__(self) -> None:
        self.score.flags.writeable = False

    @classmethod
    def of(cls, id_within: tuple[str, ...], **columns: Any) -> Table:
        """From plain lists."""
        ids = list(columns.pop("id"))
        own = {name: Labels.of(values) for name, values in (columns.pop("own", None) or {}).items()}
        built: dict[str, Any] = {"id": Ids.of(ids), "own": own, "id_within": id_within}
        columns["flaw"] = columns.get("flaw") or [None] * len(ids)
        for name, values in columns.items():
            built[name] = np.fromiter(values, _NUMBER_TYPES[name]) if name in _NUMBER_TYPES else Labels.of(values)
        return cls(**built)

    def __len__(self) -> int:
        return len(self.score)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.stored_columns() == other.stored_columns()

    def __hash__(self) -> int:
        return hash(self.score.tobytes())

    def stored_columns(self) -> dict[str, object]:
        """Where the rows came from is not stored, so that shards and the whole give one report."""
        columns = {name: getattr(self, name) for name in COLUMNS if name not in ("origin", "line")}
        if self.flaw.count(None) == len(self):  # the column is optional, and the first reports lack it
            del columns["flaw"]
        own = {"own": {name: list(column) for name, column in self.own.items()}} if self.own else {}
        lists = {name: column.tolist() if name in _NUMBER_TYPES else list(column) for name, column in columns.items()}
        return {**lists, **own}

    def column(self, name: str) -> Labels[Any]:
        return self.own[name] if name in self.own else getattr(self, name)

    def take(self, rows: Positions) -> Table:
        own = {name: column.take(rows) for name, column in self.own.items()}
        return replace(self, **{name: getattr(self, name).take(rows) for name in COLUMNS}, own=own)

    def place(self, row: int) -> str:
        return self.origin[row].place(int(self.line[row]) or row + 1)

    def question_keys(self, *, by_id: bool = True, with_length: bool = True) -> list[Hashable]:
        """What makes rows the same question: the id or, failing that, the content.

        Rows of equal content are told apart by their rank in an order that does not depend on the file's.
        """
        keys: list[Hashable] = list(zip(self.task, self.id, *map(self.column, self.id_within), strict=True))
        if by_id and not self.id.missing:
            return keys
        lengths = self.length if with_length else [None] * len(self)
        contents = list(zip(self.task, self.gold.tolist(), self.language, lengths, strict=True))
        ids, repeats, ranks = list(self.id), list(self.repeat), Counter[Hashable]()
        for row in np.lexsort((self.score, self.reply)).tolist():
            if ids[row] is None or not by_id:
                ranks[contents[row], repeats[row]] += 1
                keys[row] = (*contents[row], ranks[contents[row], repeats[row]])
        return keys

    @functools.cached_property
    def questions(self) -> Questions:
        if self.id.missing or self.id_within:
            return Questions(self, Labels.of(self.question_keys()).codes)
        # Distinct hashes mean distinct ids, which spares a large run a dict of them all.
        hashes = np.sort(np.fromiter(map(hash, self.id), np.int64, len(self)))
        if np.diff(hashes).all():
            return Questions(self, np.arange(len(self)))
        ids = Labels.of(self.id).codes
        task_of_id = np.zeros(len(self), self.task.codes.dtype)
        task_of_id[ids] = self.task.codes
        is_one_task_an_id = np.array_equal(task_of_id[ids], self.task.codes)
        return Questions(self, ids if is_one_task_an_id else Labels.of(self.question_keys()).codes)


COLUMNS = tuple(entry.name for entry in fields(Table) if entry.name not in ("own", "id_within"))
_NUMBER_TYPES = {"score": np.float64, "gold": np.uint32, "reply": np.uint32, "line": np.uint32}


def concatenate(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    joined: dict[str, Any] = {"id": Ids.concatenate([table.id for table in tables])}
    for name in set(COLUMNS) - {"id"}:
        parts = [getattr(table, name) for table in tables]
        joined[name] = np.concatenate(parts) if name in _NUMBER_TYPES else Labels.concatenate(parts)
    own = {name: Labels.concatenate([table.own[name] for table in tables]) for name in tables[0].own}
    return Table(**joined, own=own, id_within=tables[0].id_within)


class Questions:
    """A table's rows grouped by question. `numbers` count the questions in the order in which they first appear."""

    def __init__(self, table: Table, numbers: NDArray[np.integer]) -> None:
        self._repeat = table.repeat
        self.of_row: Positions = numbers.astype(np.intp, copy=False)
        self.first_row = np.flatnonzero(np.diff(np.maximum.accumulate(self.of_row), prepend=-1))
        self.sizes = np.bincount(self.of_row)

    def __len__(self) -> int:
        return len(self.sizes)

    def means(self, values: Floats, rows: NDArray[np.bool_] | None = None) -> Floats:
        """Each question's mean over (some of) its rows, whatever their order; NaN where it has none."""
        if len(self) == len(values):
            return values if rows is None else np.where(rows, values, np.nan)
        order = np.argsort(values)
        order = order if rows is None else order[rows[order]]
        sizes = np.bincount(self.of_row[order], minlength=len(self))
        return np.bincount(self.of_row[order], values[order], len(self)) / np.where(sizes, sizes, np.nan)

    def labels(self, column: Labels[Any]) -> Labels[Any]:
        """A column of the rows, as a column of the questions."""
        return column if len(column) == len(self) else column.take(self.first_row)

    @functools.cached_property
    def repeats(self) -> NDArray[np.int64]:
        """Each row's repeat, from 1. Rows that carry no number are counted in order within their question."""
        shift = 1 if 0 in self._repeat else 0
        given = np.array([0 if number is None else number + shift for number in self._repeat.values], dtype=np.int64)
        numbers = given.take(self._repeat.codes)
        if None in self._repeat:
            order = np.argsort(self.of_row, kind="stable")
            turns = np.empty_like(numbers)
            turns[order] = np.arange(1, len(order) + 1) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
            return np.where(numbers, numbers, turns)
        return numbers


def mean(values: Floats) -> float:
    """A mean that the order of the values cannot change."""
    return math.fsum(values.data) / len(values)
