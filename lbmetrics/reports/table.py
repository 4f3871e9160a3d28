"""Scored rows, as columns without their text."""

from __future__ import annotations

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_REASONING, FINISHED_REASONING, UNFINISHED_REASONING = range(3)


@dataclass(frozen=True)
class Table:
    task: tuple[str, ...]
    group: tuple[str, ...]
    score: tuple[float, ...]
    status: tuple[str, ...]
    id: tuple[str | None, ...]
    repeat: tuple[int | None, ...]
    language: tuple[str | None, ...]
    length: tuple[str | int | None, ...]
    difficulty: tuple[str | None, ...]
    context: tuple[str | None, ...]
    domain: tuple[str | None, ...]
    basis: tuple[str, ...]
    reasoning: tuple[int, ...]
    gold: tuple[int, ...]
    """A checksum, as is `reply`: enough to pair rows that have no id."""
    reply: tuple[int, ...]
    # Where the rows came from is not stored, so that shards and the whole give one report.
    file: tuple[str, ...] = field(compare=False)
    line: tuple[int, ...] = field(compare=False)

    def __len__(self) -> int:
        return len(self.task)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows>"

    def take(self, rows: Sequence[int]) -> Table:
        return Table(**{name: tuple(map(getattr(self, name).__getitem__, rows)) for name in COLUMNS})

    @functools.cached_property
    def scores(self) -> NDArray[np.float64]:
        scores = np.array(self.score, dtype=np.float64)
        scores.flags.writeable = False
        return scores

    def question_keys(self, *, by_id: bool = True, with_length: bool = True) -> list[Hashable]:
        """What makes rows the same question: the id or, failing that, the content.

        Rows of equal content are told apart by their rank in an order that does not depend on the file's.
        """
        keys: list[Hashable] = list(zip(self.task, self.id, strict=True))
        nameless = [row for row, name in enumerate(self.id) if name is None or not by_id]
        ranks: Counter[Hashable] = Counter()
        for row in sorted(nameless, key=lambda row: (self.reply[row], self.score[row])):
            content = (self.task[row], self.gold[row], self.language[row], self.length[row] if with_length else None)
            ranks[content, self.repeat[row]] += 1
            keys[row] = (*content, ranks[content, self.repeat[row]])
        return keys

    @functools.cached_property
    def questions(self) -> Questions:
        # Distinct ids need no task beside them, which spares a large run a tuple for each row.
        distinct = None not in self.id and len(set(self.id)) == len(self)
        return Questions(self, None if distinct else self.question_keys())


COLUMNS = tuple(entry.name for entry in fields(Table))
STORED_COLUMNS = tuple(entry.name for entry in fields(Table) if entry.compare)


def concatenate(tables: Sequence[Table]) -> Table:
    return Table(**{name: tuple(chain.from_iterable(getattr(table, name) for table in tables)) for name in COLUMNS})


def _numbered(keys: Iterable[Hashable]) -> tuple[NDArray[np.intp], list[Any]]:
    """A number for each key, in the order of first appearance, and the distinct keys."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.intp), list(numbers)


def members(labels: Iterable[Hashable]) -> dict[Any, NDArray[np.intp]]:
    """The positions of each label, in the order of first appearance."""
    codes, distinct = _numbered(labels)
    parts = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    return dict(zip(distinct, parts[:-1], strict=True))


class Questions:
    """A table's rows grouped by question, numbered in the order in which they first appear."""

    def __init__(self, table: Table, keys: Iterable[Hashable] | None) -> None:
        """With no `keys`, each row is a question of its own."""
        self._table = table
        self.of_row = np.arange(len(table)) if keys is None else _numbered(keys)[0]
        self.first_row = np.unique(self.of_row, return_index=True)[1]
        self.sizes = np.bincount(self.of_row)

    def __len__(self) -> int:
        return len(self.sizes)

    def means(self, values: NDArray[np.float64], rows: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        """Each question's mean over (some of) its rows, whatever their order; NaN where it has none."""
        order = np.argsort(values)
        order = order if rows is None else order[rows[order]]
        sizes = np.bincount(self.of_row[order], minlength=len(self))
        return np.bincount(self.of_row[order], values[order], len(self)) / np.where(sizes, sizes, np.nan)

    def labels(self, column: str) -> Sequence[Any]:
        by_row: Sequence[Any] = getattr(self._table, column)
        return by_row if len(by_row) == len(self) else list(map(by_row.__getitem__, self.first_row.data))

    def buckets(self, labels: Iterable[Any], order: Sequence[Any] = ()) -> dict[Any, NDArray[np.intp]]:
        """The questions of each label: those of `order` first, then any others. `None` is no label."""
        found = members(labels)
        others = sorted(found.keys() - {None, *order}, key=lambda label: (len(str(label)), str(label)))
        return {label: found[label] for label in (*order, *others) if label in found}

    @functools.cached_property
    def repeats(self) -> NDArray[np.int64]:
        """Each row's repeat, from 1. Rows that carry no number are counted in order within their question."""
        given = self._table.repeat
        shift = 1 if 0 in given else 0
        if None not in given:
            return np.array(given, dtype=np.int64) + shift
        seen = [0] * len(self)
        numbers = []
        for question, repeat in zip(self.of_row.tolist(), given, strict=True):
            seen[question] += 1
            numbers.append(seen[question] if repeat is None else repeat + shift)
        return np.array(numbers, dtype=np.int64)


def mean(values: NDArray[np.float64]) -> float:
    """A mean that the order of the values cannot change."""
    return math.fsum(values.data) / len(values)
