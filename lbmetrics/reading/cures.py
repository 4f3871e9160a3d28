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
    longest = max(collections, key=lambda path: len(collections[path]), default=None)
    around, dot, key = (longest or "").rpartition(".")
    return f"{around}{dot}*" if catalogue.find_all(key) else longest


def rows_under(document: Record, path: str) -> list[object]:
    """A path that ends in `*` stands for each key there that names a task."""
    try:
        if not path.endswith("*"):
            return _as_rows(dig(document, path))
        by_task = dig(document, path[:-2]) if path != "*" else document
        lists = by_task.items() if isinstance(by_task, Mapping) else ()
        return [
            {"dataset": task, **row} if isinstance(row, Mapping) else row
            for task, rows in lists
            for row in (_as_rows(rows) if catalogue.find_all(str(task)) else ())
        ]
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
