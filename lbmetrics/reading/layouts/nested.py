"""What the layouts share: tolerant access to nested fields, and the ways for a layout to say more than a row."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from lbmetrics.base.arguments import plain
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.records import Pinned, Record, pinned

Rows = Iterator[Record | Notice]
"""A record's rows. A warning stands in the place of one that is left out."""
NOTE = Pinned("note")
"""Under this key a row may carry a warning. Each is given once, with the number of its rows in place of {rows}."""
FAILED = pinned(prediction=None, error=True)
"""The fields of a request that got no reply."""


def as_mapping(value: object) -> Record:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(f"{brief(value)} is not valid JSON. Mend or remove the row.") from None
    return value if isinstance(value, Mapping) else {}


def as_list(value: object) -> list[object]:
    value = plain(value)
    return value if isinstance(value, list) else []


def own_id(fields: Record, fallback: object) -> object:
    return next((fields[name] for name in ("id", "_id") if fields.get(name) is not None), fallback)
