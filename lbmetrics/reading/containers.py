"""Opening a stream of bytes by what it holds, whatever its name says, and reading CSV."""

from __future__ import annotations

import functools
import gzip
import importlib.util
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from types import ModuleType
from typing import IO, Any, TextIO

from lbmetrics.base.files import damage, open_text, undecodable
from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.reading.frames import arrow_batches
from lbmetrics.reading.json_records import json_contents
from lbmetrics.reading.path_patterns import data_suffix
from lbmetrics.reading.records import (
    MAX_PARQUET_GROUP_BYTES,
    MAX_ROW_CHARACTERS,
    Contents,
    Entries,
    check_expansion,
    not_predictions,
    numbered,
    too_large,
    too_long,
)

HeaderScore = Callable[[list[str]], int]
"""How many of a CSV line's cells are field names, or 0 if the line cannot be the header."""
NeededFields = Callable[[list[str]], list[str]]
"""From the names of a Parquet file's columns to those that will be read."""

# CSV and TSV as spreadsheets and scripts write them. Every cell stays text.

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 30
_KEPT_RETURN = "\udbff\ufffe"  # hides a carriage return from the csv module; no valid text holds it


@functools.cache
def _csv() -> ModuleType:
    """A private copy of the csv module's core, since the limit on a cell's size is otherwise shared with the host."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_ROW_CHARACTERS)
    return module


def csv_entries(text: TextIO, header_score: HeaderScore) -> Entries:
    line, row_size = 1, 0

    def measured_lines() -> Iterator[str]:
        nonlocal row_size
        while part := text.readline(MAX_ROW_CHARACTERS + 1):
            if (row_size := row_size + len(part)) > MAX_ROW_CHARACTERS:
                raise too_long(line)
            yield part

    lines = measured_lines()
    header_line, header, delimiter, names = _find_header(lines, header_score)
    # pandas leaves a lone carriage return unquoted. It ends a row only in a file whose header ends in one.
    body = lines if header.endswith("\r") else _with_returns_hidden(lines)
    reader = _csv().reader(body, delimiter=delimiter, strict=True)
    while True:
        line, row_size = header_line + reader.line_num + 1, 0
        try:
            cells = next(reader, None)
        except _csv().Error as error:
            cure = (
                "A quote may be unclosed or the file cut off. Put such cells in quotes, and double the quotes in them."
            )
            yield line, InputError(f"this is not valid CSV ({error}). {cure}", code="bad_csv")
            continue
        if cells is None:
            return
        if _KEPT_RETURN in (joined := "".join(cells)):
            cells = [cell.replace(_KEPT_RETURN, "\r") for cell in cells]
            joined = "".join(cells)
        if not joined.strip() or _is_header(cells, names):
            continue  # an empty row, or the header again where files were joined
        if len(cells) < len(names) or any(cell.strip() for cell in cells[len(names) :]):
            problem = f"the row has {len(cells)} cells and the header has {len(names)}"
            cure = f"Quote cells that hold {delimiter!r} or a line break, or remove the row."
            yield line, InputError(f"{problem}. {cure}", code="bad_csv")
        else:
            yield line, damage(joined, text.encoding) or dict(zip(names, cells, strict=False))


def _with_returns_hidden(parts: Iterable[str]) -> Iterator[str]:
    """Lines that only a line feed ends."""
    held: list[str] = []
    for part in parts:
        held.append(part.removesuffix("\r"))
        if not part.endswith("\r"):
            yield _KEPT_RETURN.join(held)
            held = []
    if held:
        yield _KEPT_RETURN.join(held)


def _find_header(lines: Iterator[str], header_score: HeaderScore) -> tuple[int, str, str, list[str]]:
    """Reads up to the header, and gives its number, its text, its delimiter and its names."""
    numbered_lines = enumerate(lines, 1)
    first_line, first = next(((number, line) for number, line in numbered_lines if line.strip()), (1, ""))
    for number, line in chain([(first_line, first)], islice(numbered_lines, _LINES_ABOVE_HEADER - 1)):
        candidates = [(delimiter, _split_header(line[:100_000], delimiter)) for delimiter in _DELIMITERS]
        delimiter, names = max(candidates, key=lambda candidate: header_score(candidate[1]))
        if header_score(names):
            while not names[-1]:
                names.pop()
            if twice := next((name for name, uses in Counter(names).items() if name and uses > 1), None):
                message = f"two columns are named {brief(twice)}. Rename or remove one."
                raise InputError(message, code="repeated_column", line=number)
            return number, line, delimiter, names
    if re.search("[\0-\x08]", first.strip()[:1000]):
        raise not_predictions("it is not text. Give JSON Lines, JSON, CSV, TSV, Parquet or gzip.")
    raise not_predictions(
        f"it is neither JSON nor a table with a header that is known; it starts {brief(first.strip(), 100)}. "
        "Add a header, or name the columns with --field prediction=COLUMN --field answer=COLUMN.",
        first_line,
    )


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Where files were joined, the first name may have something before it, such as the next file's mark."""
    return cells[0].strip(' "').endswith(names[0]) and [cell.strip() for cell in cells[1 : len(names)]] == names[1:]


def _split_header(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_csv().reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except _csv().Error:
        return []


# Recognising a container by its first bytes.

_GZIP, _ZIP, _OLD_WORKBOOK = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OTHER_COMPRESSION = (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf", _GZIP)
_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[\[{\]]|\Z))")
_BYTES_TO_RECOGNISE = 2**18
_PARQUET_BATCH_BYTES, _PARQUET_BATCH_ROWS = 2**22, 4096


class _Counted(io.RawIOBase):
    """Counts the bytes of a stream that someone else owns and, given its compressed form, limits its expansion."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, compressed: io.BufferedReader | None) -> None:
        self._stream, self._compressed, self._count = stream, compressed, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._count

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._count += len(data)
        if self._compressed:
            check_expansion(self._count, self._compressed.tell())
        return len(data)


def buffered(stream: IO[bytes] | gzip.GzipFile, compressed: io.BufferedReader | None = None) -> io.BufferedReader:
    return io.BufferedReader(_Counted(stream, compressed), _BYTES_TO_RECOGNISE)


@contextmanager
def open_contents(
    stream: io.BufferedReader,
    path: Path | None,
    encoding: str | None,
    header_score: HeaderScore,
    needed_fields: NeededFields,
) -> Iterator[Contents]:
    try:
        if stream.peek().startswith(_GZIP):
            stream, path = buffered(gzip.open(stream), compressed=stream), None  # noqa: SIM115 (the caller closes its source)
        if contents := _binary_contents(stream, path, needed_fields):
            yield contents
            return
        text = open_text(stream, encoding)
        try:
            start = stream.peek().decode(text.encoding, errors="replace").lstrip()
            has_broken_first_line = path and "json" in data_suffix(path) and re.match(r"[^\n]*\n\s*\{", start)
            if not start or _JSON_START.match(start) or has_broken_first_line:
                yield json_contents(start, text, is_plain_file=path is not None)
            else:
                yield Contents(csv_entries(text, header_score), is_csv=True)
        except UnicodeError:
            raise undecodable(text.encoding) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"its gzip data is damaged ({error}). Copy or compress the file again.") from None
    except EOFError:
        raise InputError(
            "its gzip data is cut off. Copy the file again, or rescue what is there with `zcat`."
        ) from None


def _binary_contents(stream: io.BufferedReader, path: Path | None, needed_fields: NeededFields) -> Contents | None:
    head = stream.peek()
    if head.startswith(b"PAR1"):
        source = path if path and path.is_file() else io.BytesIO(stream.read())
        return Contents(arrow_batches(_parquet_batches(source, needed_fields)), "row")
    if head.startswith(_ZIP) and path and _is_inspect_log(path):
        return numbered(_inspect_rows(path))
    if head.startswith((_ZIP, _OLD_WORKBOOK)):
        raise not_predictions("it is a workbook or a ZIP archive. Save the sheet as CSV, or unpack the archive.")
    if head.startswith(_OTHER_COMPRESSION):
        raise not_predictions("it is compressed, and only one layer of gzip is read. Decompress it first.")
    if head.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the data. Run `git lfs pull`.")
    return None


def _parquet_batches(source: Path | IO[bytes], needed_fields: NeededFields) -> Iterator[object]:
    """The first row has every column, for messages. In the others, a column that nothing reads is null."""
    parquet = import_extra("pyarrow.parquet", "pyarrow", "Reading Parquet")
    arrow = import_extra("pyarrow", "pyarrow", "Reading Parquet")
    try:
        with parquet.ParquetFile(source, buffer_size=2**20) as file:
            row_bytes = 1
            for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
                if group.total_byte_size > MAX_PARQUET_GROUP_BYTES:
                    raise too_large("a row group is larger than 8 GiB. Write the file with smaller row groups.")
                stored = sum(group.column(index).total_compressed_size for index in range(group.num_columns))
                check_expansion(group.total_byte_size, stored)
                row_bytes = max(row_bytes, group.total_byte_size // max(group.num_rows, 1))
            yield from islice(file.iter_batches(1, use_threads=False), 1)
            names, start = file.schema_arrow.names, 1
            needed = needed_fields(names) or names
            size = min(_PARQUET_BATCH_BYTES // row_bytes + 1, _PARQUET_BATCH_ROWS)
            for batch in file.iter_batches(size, columns=needed, use_threads=False):
                columns = [batch[name] if name in needed else arrow.nulls(len(batch)) for name in names]
                yield arrow.record_batch(columns, names=names)[start:]
                start = 0
    except InputError:
        raise
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"it is not a sound Parquet file ({error}). Write it again.") from None


def _is_inspect_log(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False
    for entry in entries:
        check_expansion(entry.file_size, entry.compress_size)
    return any(entry.filename in ("header.json", "_journal/start.json") for entry in entries)


def _inspect_rows(path: Path) -> Iterator[object]:
    log = import_extra("inspect_ai.log", "inspect-ai", "Reading an .eval log")
    wanted = {"id", "epoch", "target", "output", "metadata", "scores", "error"}
    try:
        for sample in log.read_eval_log_samples(str(path), all_samples_required=False, format="eval"):
            yield sample.model_dump(mode="json", include=wanted)
    except Exception as error:  # Inspect lets through whatever its ZIP, zstd and schema libraries raise
        message = f"Inspect could not read it ({brief(error, 200)}). Check it with `inspect log dump`."
        raise InputError(message) from None
