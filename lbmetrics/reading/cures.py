"""Where a refused file seems to keep its rows or its task. It is only ever offered as a flag, and never acted on."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping

from lbmetrics.reading import layouts
from lbmetrics.reading.fields import dig, plan
from lbmetrics.reading.records import Record
from lbmetrics.suites import catalogue

_DEPTH, _KEYS_TRIED = 3, 200


def field_flag(field: str, path: str) -> str:
    return f"--field {shlex.quote(f'{field}={path}')}"


def task_field(record: Record) -> str | None:
    """The dotted path of a field that holds the name of a task."""
    named = (path for path, value in _entries(record) if isinstance(value, str) and catalogue.find_all(value[:200]))
    return next(named, None)


def rows_field(document: Record) -> str | None:
    """The dotted path of the longest collection of rows that have a reply or a gold."""
    collections = {path: rows for path, value in _entries(document) if (rows := _as_rows(value)) and _is_a_row(rows[0])}
    return max(collections, key=lambda path: len(collections[path]), default=None)


def rows_under(document: Record, path: str) -> list[object]:
    try:
        return _as_rows(dig(document, path))
    except LookupError:
        return []


def _entries(record: Record, depth: int = _DEPTH) -> Iterator[tuple[str, object]]:
    for key in [key for key in record if isinstance(key, str)][:_KEYS_TRIED]:
        yield key, record[key]
        if isinstance(record[key], Mapping) and depth > 1:
            yield from ((f"{key}.{path}", value) for path, value in _entries(record[key], depth - 1))


def _as_rows(value: object) -> list[object]:
    """A list, or an object that has a row under each id."""
    if isinstance(value, Mapping) and all(isinstance(row, Mapping) for row in value.values()):
        return [{"id": key, **row} for key, row in value.items()]
    return value if isinstance(value, list) else []


def _is_a_row(row: object) -> bool:
    if not isinstance(row, Mapping):
        return False
    keys = plan(tuple(row))
    return bool(keys["prediction"] or keys["answer"] or layouts.layout_of(row))
