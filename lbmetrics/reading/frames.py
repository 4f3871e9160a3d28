"""Rows that are already in memory: data frames, tables, dicts of columns, and iterables of mappings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lbmetrics.base.arguments import column, is_missing
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.records import Batch, Contents, Entries, Record, numbered

_ROWS_A_BATCH = 4096


def memory_contents(rows: Any) -> Contents:
    if hasattr(rows, "collect_schema") and hasattr(rows, "collect"):  # a lazy Polars frame
        rows = rows.collect()
    if hasattr(rows, "iter_rows"):
        rows = rows.iter_rows(named=True)
    elif hasattr(rows, "itertuples"):
        rows = _pandas_rows(rows)
    elif hasattr(rows, "to_batches"):
        rows = (row for batch in rows.to_batches(1024) for row in batch.to_pylist())
    elif hasattr(rows, "with_format") and not isinstance(rows, Mapping):
        rows = rows.with_format(None)
    elif isinstance(rows, Mapping):
        if not (all(type(row) is dict for row in rows.values()) and all(str(key).isdigit() for key in rows)):
            return Contents(_batches(rows), "row", document=rows)
        rows = rows.values()
    if not isinstance(rows, Iterable) or isinstance(rows, bytes):
        raise InputError(f"Cannot score {brief(rows)}. Give paths, a data frame, or an iterable of mappings.")
    return numbered(rows)


def _pandas_rows(frame: Any) -> Iterator[Record]:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {brief(twice)}. Rename or remove one.", code="repeated_column")
    # One gap turns a column of integers into floats, and the reply 3.0 is not the reply 3.
    widened = [
        name
        for name, values in frame.select_dtypes("floating").items()
        if values.hasnans and values.dropna().map(lambda value: float(value).is_integer()).all()
    ]
    for cells in frame.itertuples(index=False, name=None):
        row = dict(zip(frame.columns, cells, strict=True))
        row.update({name: int(row[name]) for name in widened if not is_missing(row[name])})
        yield row


def _batches(columns: Record) -> Entries:
    if any(hasattr(values, "column_names") for values in columns.values()):
        raise InputError(f"This holds several splits ({', '.join(map(str, columns))}). Pass one of them.")
    lists = {name: column(values, f"The column {name}") for name, values in columns.items()}
    if len(sizes := set(map(len, lists.values()))) > 1:
        raise InputError("The columns differ in length. Give one entry a row in each, or a list of rows.")
    whole = Batch(range(1, max(sizes) + 1), lists)
    for start in range(0, len(whole.numbers), _ROWS_A_BATCH):
        yield start + 1, whole.part(slice(start, start + _ROWS_A_BATCH))
