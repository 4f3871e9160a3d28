"""Rows that are already in memory: data frames, tables, dicts of columns, and iterables of mappings."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from lbmetrics.base.arguments import column, is_missing, plain
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.records import Batch, Contents, Entries, LazyColumns, Record, numbered

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_ROWS_A_BATCH = 4096


def memory_contents(rows: Any) -> Contents:
    if hasattr(rows, "collect_schema") and hasattr(rows, "collect"):  # a lazy Polars frame
        rows = rows.collect()
    if hasattr(rows, "iter_rows"):  # Polars
        return Contents(_batches(rows.columns, lambda name, span: rows[name][span].to_list(), len(rows)), "row")
    if hasattr(rows, "itertuples"):
        return Contents(_pandas_batches(rows), "row")
    if hasattr(rows, "to_batches"):
        return Contents(arrow_batches(rows.to_batches(_ROWS_A_BATCH)), "row")
    if hasattr(rows, "with_format") and not isinstance(rows, Mapping):  # Hugging Face
        return _dataset_contents(rows)
    if isinstance(rows, Mapping):
        if not (all(type(row) is dict for row in rows.values()) and all(str(key).isdigit() for key in rows)):
            return Contents(_batches_of_lists(rows), "row", document=rows)
        rows = rows.values()
    if not isinstance(rows, Iterable) or isinstance(rows, bytes):
        raise InputError(f"Cannot score {brief(rows)}. Give paths, a data frame, or an iterable of mappings.")
    return numbered(rows)


def _dataset_contents(dataset: Any) -> Contents:
    """A stream may have no Arrow types yet, and Arrow holds a feature such as `Json` only as encoded text."""
    from datasets.features.features import require_decoding

    if not hasattr(dataset, "__len__") or require_decoding(dataset.features):
        return numbered(dataset.with_format(None))
    return Contents(arrow_batches(dataset.with_format("arrow").iter(_ROWS_A_BATCH)), "row")


def _batches(names: Iterable[object], read: Callable[[Any, slice], list[object]], size: int) -> Entries:
    whole = Batch(range(1, size + 1), LazyColumns(dict.fromkeys(names), read, range(size)))
    return ((start + 1, whole.part(slice(start, start + _ROWS_A_BATCH))) for start in range(0, size, _ROWS_A_BATCH))


def _check_distinct(names: Iterable[object]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"Two columns are named {brief(name)}. Rename or remove one.", code="repeated_column")


def _pandas_batches(frame: pd.DataFrame) -> Entries:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    _check_distinct(frame.columns)
    series = dict(frame.items())

    @functools.cache
    def was_widened(name: object) -> bool:
        """One gap turns a column of integers into floats, and the reply 3.0 is not the reply 3."""
        values = series[name]
        return bool(values.dtype.kind == "f" and values.hasnans and (values.dropna().to_numpy(float) % 1 == 0).all())

    def read(name: object, span: slice) -> list[object]:
        cells: list[Any] = series[name].array[span].astype(object).tolist()
        if was_widened(name):
            return [cell if is_missing(cell) else int(cell) for cell in cells]
        return list(map(plain, cells)) if isinstance(cells[0], np.ndarray) else cells  # as `read_parquet` gives lists

    return _batches(series, read, len(frame))


def arrow_batches(tables: Iterable[pa.Table | pa.RecordBatch]) -> Entries:
    first = 1
    for table in filter(len, tables):
        _check_distinct(table.schema.names)
        columns = LazyColumns(table.schema.names, functools.partial(_arrow_column, table), range(len(table)))
        yield first, Batch(range(first, first + len(table)), columns)
        first += len(table)


def _arrow_column(table: pa.Table | pa.RecordBatch, name: object, span: slice) -> list[object]:
    values = table.column(name)[span]
    return _arrow_values(values.combine_chunks() if hasattr(values, "chunks") else values)


def _arrow_values(values: pa.Array) -> list[object]:
    """`to_pylist` makes an Arrow scalar of each value, which takes several times as long as going through NumPy."""
    from pyarrow import types

    kind = values.type
    cells: list[object]
    if types.is_string(kind) or types.is_large_string(kind) or (types.is_integer(kind) and not values.null_count):
        cells = values.to_numpy(zero_copy_only=False).tolist()
    elif (types.is_list(kind) or types.is_large_list(kind)) and not values.null_count:
        items, offsets = _arrow_values(values.flatten()), values.offsets.to_numpy()
        cells = [items[start:end] for start, end in pairwise((offsets - offsets[0]).tolist())]
    else:
        cells = values.to_pylist()
    return cells


def _batches_of_lists(columns: Record) -> Entries:
    if any(hasattr(values, "column_names") for values in columns.values()):
        raise InputError(f"This holds several splits ({', '.join(map(str, columns))}). Pass one of them.")
    lists = {name: column(values, f"The column {name}") for name, values in columns.items()}
    if len(sizes := set(map(len, lists.values()))) > 1:
        raise InputError("The columns differ in length. Give one entry a row in each, or a list of rows.")
    yield from _batches(lists, lambda name, span: lists[name][span], max(sizes))
