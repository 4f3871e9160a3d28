"""Opening a file by what it holds, whatever its name says."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any

from lbmetrics.arguments import column, is_missing
from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.reading import limits
from lbmetrics.reading.csv_records import csv_records
from lbmetrics.reading.decoding import GZIP_MAGIC, Text, gunzipped
from lbmetrics.reading.json_records import json_records
from lbmetrics.reading.rows import NotPredictions, Records

_OTHER_COMPRESSION = (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf", GZIP_MAGIC)
_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[\[{\]]|\Z))")


def file_records(
    chunks: Iterator[bytes], path: Path | None, encoding: str | None, header_score: Callable[[list[str]], int]
) -> Records:
    head = next(chunks, b"")
    if head.startswith(GZIP_MAGIC):
        chunks, path = filter(None, gunzipped(chain([head], chunks))), None
        head = next(chunks, b"")
    chunks = chain([head], chunks)
    if head.startswith(b"PAR1"):
        return _parquet_records(path if path and path.is_file() else io.BytesIO(b"".join(chunks)))
    if head.startswith(b"PK\x03\x04") and path and _is_inspect_log(path):
        return _inspect_records(path)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise NotPredictions("it is a workbook or a ZIP archive. Save the sheet as CSV, or unpack the archive.")
    if head.startswith(_OTHER_COMPRESSION):
        raise NotPredictions("it is compressed, and only one layer of gzip is read. Decompress it first.")
    if head.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the data. Run `git lfs pull`.")
    text = Text(chunks, encoding)
    decoded, blank_lines, blanks = iter(text), 0, 0
    for start in decoded:
        if start.strip():
            break
        blank_lines += start.count("\n")
        if (blanks := blanks + len(start)) > limits.ROW_CHARACTERS:
            raise limits.too_long(blank_lines + 1)
    else:
        return iter(())
    if path and path.suffix == ".jsonl" and not _JSON_START.match(start) and re.match(r"[^\n]*\n\s*\{", start):
        return json_records(start, decoded, text)  # only its first line is broken
    records = (
        json_records(start, decoded, text)
        if _JSON_START.match(start)
        else csv_records(chain([start], decoded), text, header_score)
    )
    return ((line + blank_lines * (line > 0), record) for line, record in records) if blank_lines else records


def _parquet_records(source: Path | IO[bytes]) -> Records:
    parquet = import_extra("pyarrow.parquet", "pyarrow", "Reading Parquet")
    arrow = import_extra("pyarrow", "pyarrow", "Reading Parquet")
    try:
        with parquet.ParquetFile(source) as file:
            for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
                if group.total_byte_size > limits.PARQUET_GROUP_BYTES:
                    raise limits.TooLarge("a row group is larger than 8 GiB. Write the file with smaller row groups.")
                stored = sum(group.column(index).total_compressed_size for index in range(group.num_columns))
                limits.check_expansion(group.total_byte_size, stored)
            yield from _numbered(row for batch in file.iter_batches(batch_size=128) for row in batch.to_pylist())
    except InputError:
        raise
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"it is not a sound Parquet file ({error}). Write it again.") from None


def _is_inspect_log(path: Path) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False
    for entry in entries:
        limits.check_expansion(entry.file_size, entry.compress_size)
    return any(entry.filename in ("header.json", "_journal/start.json") for entry in entries)


def _inspect_records(path: Path) -> Records:
    log = import_extra("inspect_ai.log", "inspect-ai", "Reading an .eval log")
    wanted = {"id", "epoch", "target", "output", "metadata", "scores", "error"}
    try:
        samples = log.read_eval_log_samples(str(path), all_samples_required=False, format="eval")
        yield from _numbered(sample.model_dump(mode="json", include=wanted) for sample in samples)
    except Exception as error:  # Inspect lets through whatever its ZIP, zstd and schema libraries raise
        raise InputError(
            f"Inspect could not read it ({brief(error, 200)}). Check it with `inspect log dump`."
        ) from None


def memory_records(rows: Any) -> Records:
    """The rows of a pandas or Polars frame, an Arrow table, a dict of columns, or any iterable of mappings."""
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
        is_keyed = all(type(row) is dict for row in rows.values()) and all(str(key).isdigit() for key in rows)
        rows = rows.values() if is_keyed else rows_of_columns(rows)
    if not isinstance(rows, Iterable) or isinstance(rows, bytes):
        raise InputError(f"Cannot score {brief(rows)}. Give paths, a data frame, or an iterable of mappings.")
    return _numbered(rows)


def _pandas_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {brief(twice)}. Rename or remove one.")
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


def rows_of_columns(columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    if any(hasattr(values, "column_names") for values in columns.values()):
        raise InputError(f"This holds several splits ({', '.join(map(str, columns))}). Pass one of them.")
    lists = [column(values, f"The column {name}") for name, values in columns.items()]
    if len(set(map(len, lists))) > 1:
        raise InputError("The columns differ in length. Give one entry a row in each, or a list of rows.")
    return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


def _numbered(rows: Iterable[Any]) -> Records:
    return ((-number, row) for number, row in enumerate(rows, 1))
