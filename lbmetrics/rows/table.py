"""Rows as columns: a `Chunk` before they are scored, and a `Table`, without their text, after."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError, place
from lbmetrics.rows.labels import Ids, Labels, Positions, T

Floats = NDArray[np.float64]
Marks = NDArray[np.bool_]
NO_REASONING, FINISHED_REASONING, CUT_OFF_REASONING = range(3)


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


@dataclass
class Chunk:
    """Some thousand checked rows. Readers yield chunks and scorers take them, so no row becomes an object."""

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
    custom: dict[str, list[str | None]] = field(default_factory=dict)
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
        def taken(column: list[T]) -> list[T]:
            return [column[row] for row in rows]

        custom = {name: taken(column) for name, column in self.custom.items()}
        return Chunk(**{name: taken(getattr(self, name)) for name in CHUNK_COLUMNS}, custom=custom)

    def place(self, row: int) -> str:
        return self.origin[row].place(self.line[row])


CHUNK_COLUMNS = tuple(entry.name for entry in fields(Chunk) if entry.name != "custom")


def join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    columns = {name: list(chain.from_iterable(getattr(chunk, name) for chunk in chunks)) for name in CHUNK_COLUMNS}
    custom = {
        name: list(chain.from_iterable(chunk.custom.get(name) or [None] * len(chunk) for chunk in chunks))
        for name in dict.fromkeys(chain.from_iterable(chunk.custom for chunk in chunks))
    }
    return Chunk(**columns, custom=custom)


_Count = Annotated[int, msgspec.Meta(ge=0, lt=10**15)]
_Reasoning = Annotated[int, msgspec.Meta(ge=NO_REASONING, le=CUT_OFF_REASONING)]
_Basis = Literal["reply", "pred", "judge", "stored", "error"]
_Flaw = Literal["ran_on", "earlier_marker", "leaked_tokens", None]
_Checksum = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
_Score = Annotated[float, msgspec.Meta(ge=0, le=1000)]  # OpenCompass adds over references, and so passes 1


def _column(
    saved_as: object = None, *, dtype: object = None, optional: bool = False, of_question: bool = False
) -> dict[str, object]:
    """Declares a column.

    Args:
        saved_as: The type of its values in a saved report. Without one, it is not saved.
        dtype: Its NumPy type, if it is an array and not `Labels`.
        optional: Whether a saved report leaves it out when no row has a value.
        of_question: Whether it describes the question, and so is the same in every run.
    """
    return {"saved_as": saved_as, "dtype": dtype, "optional": optional, "of_question": of_question}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The columns that are saved, with their names and types, are part of the stored format of reports."""

    task: Labels[str] = field(metadata=_column(str))
    group: Labels[str] = field(metadata=_column(str, of_question=True))
    score: Floats = field(metadata=_column(_Score, dtype=np.float64))
    status: Labels[str] = field(metadata=_column(str))
    id: Ids = field(metadata=_column(str | None))
    repeat: Labels[int | None] = field(metadata=_column(_Count | None))
    language: Labels[str | None] = field(metadata=_column(str | None, of_question=True))
    length: Labels[str | int | None] = field(metadata=_column(str | _Count | None, of_question=True))
    difficulty: Labels[str | None] = field(metadata=_column(str | None, of_question=True))
    context: Labels[str | None] = field(metadata=_column(str | None, of_question=True))
    domain: Labels[str | None] = field(metadata=_column(str | None, of_question=True))
    tokens: Labels[int | None] = field(metadata=_column(_Count | None, optional=True))
    """The size of the context, where `length` is only the length that the row is reported by."""
    basis: Labels[str] = field(metadata=_column(_Basis))
    reasoning: Labels[int] = field(metadata=_column(_Reasoning))
    flaw: Labels[str | None] = field(metadata=_column(_Flaw, optional=True))
    gold: NDArray[np.uint32] = field(metadata=_column(_Checksum, dtype=np.uint32))
    """A checksum, as is `reply`: enough to pair rows that have no id."""
    reply: NDArray[np.uint32] = field(metadata=_column(_Checksum, dtype=np.uint32))
    stored: Floats = field(metadata=_column(float | None, dtype=np.float64, optional=True))
    """The score that the file itself holds, or NaN."""
    # Where the rows came from is not saved, so that shards and the whole give one report.
    origin: Labels[Origin] = field(metadata=_column())
    line: NDArray[np.uint32] = field(metadata=_column(dtype=np.uint32))
    custom: Mapping[str, Labels[str | None]] = field(default_factory=dict)
    """The columns that a user's benchmark has breakdowns by."""
    id_within: tuple[str, ...] = ()
    """The columns, apart from the task, in which two rows with one id may differ and so be two questions."""

    def __post_init__(self) -> None:
        self.score.flags.writeable = False

    @classmethod
    def of(cls, id_within: tuple[str, ...], **columns: Any) -> Table:
        """From plain lists. An optional column may be missing."""
        custom = {name: Labels.of(values) for name, values in (columns.pop("own", None) or {}).items()}
        built: dict[str, Any] = {"id": Ids.of(columns["id"]), "custom": custom, "id_within": id_within}
        for name in COLUMNS.keys() - built.keys():
            values = columns.get(name) or [None] * len(columns["id"])
            built[name] = numbers_of(values, dtype) if (dtype := COLUMNS[name]["dtype"]) else Labels.of(values)
        return cls(**built)

    def __len__(self) -> int:
        return len(self.score)

    def __eq__(self, other: object) -> bool:
        """The scores that a file holds are no part of ours."""
        return isinstance(other, Table) and self.as_lists() | {"stored": None} == other.as_lists() | {"stored": None}

    def __hash__(self) -> int:
        return hash(self.score.tobytes())

    def as_lists(self) -> dict[str, object]:
        """The columns that are saved."""
        lists: dict[str, object] = {}
        for name in SAVED_COLUMNS:
            column = getattr(self, name)
            if COLUMNS[name]["dtype"]:
                values = [None if math.isnan(number) else number for number in column.tolist()]
            else:
                values = list(column)
            if not COLUMNS[name]["optional"] or values.count(None) < len(values):
                lists[name] = values
        if self.custom:
            lists["own"] = {name: list(column) for name, column in self.custom.items()}
        return lists

    def column(self, name: str) -> Labels[Any]:
        return self.custom[name] if name in self.custom else getattr(self, name)

    def take(self, rows: Positions) -> Table:
        custom = {name: column.take(rows) for name, column in self.custom.items()}
        return replace(self, **{name: getattr(self, name).take(rows) for name in COLUMNS}, custom=custom)

    def place(self, row: int) -> str:
        return self.origin[row].place(int(self.line[row]) or row + 1)

    @functools.cached_property
    def questions(self) -> Questions:
        """Rows with one id are one question. Rows without ids are one question only across numbered repeats."""
        if self.id.missing == len(self) and len(self.repeat.values) == 1:
            return Questions(self, np.arange(len(self)))
        # Distinct hashes mean distinct ids, which spares a large run a dict of them all.
        may_be_distinct = not self.id.missing and len(self.repeat.values) == 1
        if may_be_distinct and np.diff(np.sort(np.fromiter(map(hash, self.id), np.int64, len(self)))).all():
            return Questions(self, np.arange(len(self)))
        ids = Labels.of(self.id)
        by_id = (self.task.codes, ids.codes, *map(self._codes, self.id_within))
        if not self.id.missing:
            first_rows = Questions(self, ids.codes).first_row[ids.codes]
            ids_suffice = all(np.array_equal(column[first_rows], column) for column in by_id)  # which spares a sort
            return Questions(self, ids.codes if ids_suffice else numbers_for(*by_id))
        has_no_id, content = ids.among(None), (self.gold, self.language.codes, self.length.codes)
        # Rows of equal content are told apart in an order that does not depend on the file's.
        turns = rank_within(*by_id, *content, self.repeat.codes, order=(self.score, self.reply))
        return Questions(self, numbers_for(*by_id, *(column * has_no_id for column in (*content, turns))))

    @functools.cached_property
    def matches(self) -> dict[object, Any]:
        """What each `Index` found in these rows. The copies of a run share its table, and so this work."""
        return {}

    def _codes(self, name: str) -> NDArray[np.integer]:
        return self.gold if name == "gold" else self.column(name).codes


COLUMNS = {entry.name: entry.metadata for entry in fields(Table) if entry.metadata}
SAVED_COLUMNS = tuple(name for name, declared in COLUMNS.items() if declared["saved_as"] is not None)
QUESTION_COLUMNS = tuple(name for name, declared in COLUMNS.items() if declared["of_question"])


def numbers_of(values: list[Any], dtype: Any) -> NDArray[Any]:
    """`None` becomes NaN. A column of nothing else takes no memory."""
    if values and values[0] is None and values.count(None) == len(values):
        return np.broadcast_to(np.nan, len(values))
    return np.array(values, dtype)


def concatenate(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    joined: dict[str, Any] = {"id": Ids.concatenate([table.id for table in tables])}
    if all(np.isnan(table.stored).all() for table in tables):
        joined["stored"] = np.broadcast_to(np.nan, sum(map(len, tables)))
    for name in COLUMNS.keys() - joined.keys():
        parts = [getattr(table, name) for table in tables]
        joined[name] = np.concatenate(parts) if COLUMNS[name]["dtype"] else Labels.concatenate(parts)
    custom = {name: Labels.concatenate([table.custom[name] for table in tables]) for name in tables[0].custom}
    return Table(**joined, custom=custom, id_within=tables[0].id_within)


def distinct(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """For values from 0 up. `np.unique` hashes, which is slow on a million of them."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


def _sorted_groups(
    columns: Sequence[NDArray[np.generic]], order: Sequence[NDArray[np.generic]] = ()
) -> tuple[Positions, Marks]:
    """The rows sorted so that equal ones stand together, and which of them start a group."""
    rows = np.lexsort((*order, *columns))
    is_start = np.arange(len(rows)) == 0
    for column in (column[rows] for column in columns):
        is_start[1:] |= column[1:] != column[:-1]
    return rows, is_start


def numbers_for(*columns: NDArray[np.generic]) -> Positions:
    """Rows that are equal in all the columns get one number. The numbers go by first appearance."""
    rows, is_start = _sorted_groups(columns)
    numbers = np.empty_like(rows)
    numbers[rows] = np.argsort(np.argsort(rows[is_start]))[np.cumsum(is_start) - 1]
    return numbers


def rank_within(*columns: NDArray[np.generic], order: Sequence[NDArray[np.generic]] = ()) -> Positions:
    """Each row's place, from 0, among the rows that equal it in all the columns. `order` is as for `np.lexsort`."""
    rows, is_start = _sorted_groups(columns, order)
    turns, places = np.empty_like(rows), np.arange(len(rows))
    turns[rows] = places - np.maximum.accumulate(places * is_start)
    return turns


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

    def labels(self, column: Labels[T]) -> Labels[T]:
        """A column of the rows, as a column of the questions."""
        return column if len(column) == len(self) else column.take(self.first_row)

    @functools.cached_property
    def copies(self) -> Floats | None:
        """How often each question stands in the table, apart from numbered repeats. `None` if each stands once."""
        if len(self) == len(self.of_row):
            return None
        numbers = len(self._repeat.values)
        distinct_repeats = np.bincount(distinct(self.of_row * numbers + self._repeat.codes) // numbers)
        return None if np.array_equal(distinct_repeats, self.sizes) else self.sizes / distinct_repeats

    @functools.cached_property
    def repeats(self) -> NDArray[np.int64]:
        """Each row's repeat, from 1. Rows that carry no number are counted in order within their question."""
        shift = 1 if 0 in self._repeat else 0
        given = np.array([0 if number is None else number + shift for number in self._repeat.values], dtype=np.int64)
        numbers = given.take(self._repeat.codes)
        return np.where(numbers, numbers, rank_within(self.of_row) + 1) if None in self._repeat else numbers


def mean(values: Floats) -> float:
    """A mean that the order of the values cannot change."""
    return math.fsum(values.data) / len(values)
