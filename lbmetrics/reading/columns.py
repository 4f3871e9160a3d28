"""Checking a batch one column at a time. A column of plain values is passed as it is, without a loop in Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from lbmetrics.base import arguments, values
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.fields import missing_field, plan
from lbmetrics.reading.records import Batch
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task, needs_no_reading, read_gold

STORED_LETTER = re.compile(r"\s*\(?([A-Za-z])\)?\.?\s*")
T = TypeVar("T")
_SCALARS = frozenset((str, int, type(None)))
_LONGEST_NULL_WORD = 4


def converted(batch: Batch, keys: Sequence[object], convert: Callable[[object], T]) -> list[T | None]:
    """The first of these columns, with each distinct value converted once. All `None` if there is no such column."""
    if not keys:
        return [None] * len(batch.numbers)
    column = batch.columns[keys[0]]
    try:
        if set(map(type, column)) <= _SCALARS:
            return list(map({value: convert(value) for value in set(column)}.__getitem__, column))
        return list(map(convert, column))
    except InputError as error:
        raise error.about(f"field {keys[0]}") from None


def ids(batch: Batch, keys: Sequence[object]) -> list[str | None]:
    if keys and set(map(type, batch.columns[keys[0]])) == {str}:
        stripped = list(map(str.strip, batch.columns[keys[0]]))
        if min(map(len, stripped)) > _LONGEST_NULL_WORD:
            return list(stripped)
    return converted(batch, keys, values.label)


def chosen_key(batch: Batch, keys: Sequence[object], field: str, benchmark: Benchmark) -> object:
    """The key that holds a field. Among several, the benchmark's own name for it wins; otherwise they must agree."""
    if len(keys) < 2:
        return keys[0] if keys else None
    official = [key for key in keys if folded(key) == folded(benchmark.fields.get(field))]
    first, *rivals = official or [key for key in keys if folded(key) not in ("messages", "label", "target")] or keys
    for rival in rivals:
        if list(map(arguments.plain, batch.columns[rival])) != list(map(arguments.plain, batch.columns[first])):
            listed = " and ".join(map(brief, (first, *rivals)))
            message = f"fields {listed} differ, and each could be the {field}. Choose with --field {field}=NAME."
            raise InputError(message, code="ambiguous_field")
    return first


def failed_calls(batch: Batch) -> list[bool]:
    """Whether each row records an error."""
    errors = converted(batch, plan(tuple(batch.columns))["error"], arguments.plain)
    return [not values.is_null(error) and bool(error) and values.stored_score(error) != 0 for error in errors]


def replies(batch: Batch, key: object) -> list[str | None]:
    if key is None:
        if not all(failed_calls(batch)):
            raise missing_field("prediction", batch.columns)
        return [None] * len(batch.numbers)
    column = batch.columns[key]
    return list(column) if set(map(type, column)) <= {str, type(None)} else converted(batch, [key], _one_reply)


def _one_reply(value: object) -> str | None:
    value = arguments.plain(value)
    is_wrapped = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
    return arguments.reply_text(value[0] if isinstance(value, list) and is_wrapped else value)


def is_absent(gold: object) -> bool:
    return gold is None or (isinstance(gold, str) and not gold.strip())


def gold(batch: Batch, key: object, tasks: Iterable[Task]) -> tuple[list[Sequence[str]], list[Sequence[str] | None]]:
    """Each row's gold, and any class names that came with it. `tasks` are those of the rows."""
    if key is not None and needs_no_reading(batch.columns[key]):
        return list(batch.columns[key]), []
    if key is None or any(map(is_absent, batch.columns[key])):
        raise missing_field("answer", batch.columns)
    try:
        found = list(map(read_gold, batch.columns[key], tasks))
    except InputError as error:
        raise error.about(f"field {key}") from None
    return [gold_read.items for gold_read in found], [gold_read.classes for gold_read in found]
