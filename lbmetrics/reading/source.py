"""One run's rows, from wherever they are, as a stream."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from lbmetrics.errors import InputError, brief
from lbmetrics.notices import Notice, some
from lbmetrics.reading import fields
from lbmetrics.reading.cell_text import CellText
from lbmetrics.reading.containers import file_records, memory_records
from lbmetrics.reading.csv_records import Cells
from lbmetrics.reading.decoding import CHUNK
from lbmetrics.reading.discovery import DataFile, find_files
from lbmetrics.reading.file_names import NameHints, name_hints
from lbmetrics.reading.join import Join
from lbmetrics.reading.layouts import Record, flatten
from lbmetrics.reading.row_builder import RowBuilder
from lbmetrics.reading.rows import Catalogue, NotPredictions, ReadOptions, Records, Row, place
from lbmetrics.reading.where import Selection

STDIN = "standard input"
_ROWS_TO_RECOGNISE = 100


class Source:
    """Paths, an open binary file, or rows in memory. After a pass, `notices` and `skipped` tell what was left out."""

    def __init__(self, given: Any, options: ReadOptions, catalogue: Catalogue) -> None:
        self.options, self._catalogue = options, catalogue
        self._mapping = fields.checked_mapping(options.fields)
        self._left_out: list[tuple[Path, str]] = []
        self._memory: Any = None
        self.files: list[DataFile] = []
        self.notices: list[Notice] = []
        self.skipped: list[str] = []
        self.bytes_done = 0
        if options.task is not None:
            catalogue.get_task(options.task)
        if isinstance(given, Iterator) and not hasattr(given, "read"):
            first = next(given, None)
            given = [first, *given] if _is_path(first) else chain(() if first is None else [first], given)
        if _is_path(given) or (isinstance(given, list | tuple) and given and all(map(_is_path, given))):
            paths = [os.fspath(path) for path in ([given] if _is_path(given) else given)]
            with _named_errors(some(paths)):
                self.files, self._left_out = find_files(paths, catalogue)
            self._described = some(paths)
        else:
            self._memory, self._described = given, "The input"

    @property
    def paths(self) -> list[Path]:
        """Every file that was given or found, whether it is scored or not."""
        dataset = self.options.dataset
        joined = Source(dataset, ReadOptions(), self._catalogue).paths if _is_path(dataset) else []
        return [*(file.path for file in self.files), *(path for path, _ in self._left_out), *joined]

    @property
    def total_bytes(self) -> int:
        return sum(file.path.stat().st_size for file in self.files if file.path.is_file())

    @property
    def can_reread(self) -> bool:
        if self._memory is not None:
            return isinstance(self._memory, io.BytesIO) or not isinstance(self._memory, Iterator)
        return all(file.path.is_file() for file in self.files)

    def __iter__(self) -> Iterator[Row]:
        self.notices, self.skipped, self.bytes_done = [], [], 0
        selection = Selection(self.options.where, self._catalogue) if self.options.where else None
        join, left_out, read, kept = self._join(), list(self._left_out), 0, 0
        for file in self.files if self._memory is None else [None]:
            before = read
            try:
                for row, record in self._rows(file, join):
                    read += 1
                    if selection is None or selection.keeps(row, record):
                        kept += 1
                        yield row
            except NotPredictions as error:
                if file is None or file.named or file.hints.task or read > before or len(self.files) == 1:
                    raise InputError(str(error)) from None
                left_out.append((file.path, "no predictions of a known task in it"))
            else:
                if file and read == before and not join:
                    left_out.append((file.path, "no rows in it"))
        if left_out:
            names = some((f"{path} ({reason})" for path, reason in left_out), 20)
            self.notices.append(Notice("files_left_out", f"Not scored: {names}."))
        self.notices += join.notices() if join else []
        self.notices += [Notice("unknown_value", text) for text in selection.problems()] if selection and read else []
        if not kept:
            reasons = " ".join([*map(str, self.notices), *self.skipped[:1]])
            cure = "No row meets every condition of the selection." if read else "Give a file or folder of predictions."
            raise InputError(f"{self._described}: there are no rows to score. {reasons} {cure}".replace("  ", " "))

    def records(self) -> Iterator[tuple[DataFile | None, int, Any]]:
        """The records as they stand, for reading a dataset."""
        for file in self.files if self._memory is None else [None]:
            with self._opened(file) as records:
                yield from ((file, line, record) for line, record in records)

    def _join(self) -> Join | None:
        if self.options.dataset is None:
            return None
        mapping = {field: path for field, path in self._mapping.items() if field != "prediction"}
        join, options = Join(), ReadOptions(fields=mapping, encoding=self.options.encoding)
        for file, line, record in Source(self.options.dataset, options, self._catalogue).records():
            try:
                question = fields.mapped(_as_record(record), record, mapping, required=False)
                join.add_question(question, file.hints.task if file else None)
            except InputError as error:
                raise InputError(f"{place(str(file.path) if file else 'The dataset', line)}: {error}") from None
        return join

    def _rows(self, file: DataFile | None, join: Join | None) -> Iterator[tuple[Row, Record]]:
        name, started = self._name(file), False
        hints = file.hints if file else name_hints(Path(name), self._catalogue) if name else NameHints()
        builder = RowBuilder(self._catalogue, hints, self.options.task)
        cell_text = CellText(name or "The input", self.options.unescape_newlines)
        foreign: list[str] = []  # rows at the start that are no predictions: broken if some follow, else another file
        with self._opened(file) as records:
            for line, original in records:
                try:
                    built = self._build(original, builder, join)
                except InputError as error:
                    message = f"{place(name, line)}: {error}"
                    if started or hints.task or not (foreign or isinstance(error, NotPredictions)):
                        self._skip(message)
                    else:
                        foreign.append(message)
                    if len(foreign) > _ROWS_TO_RECOGNISE and not self.options.skip_bad_rows:
                        break
                    continue
                for message in foreign:
                    self._skip(message)
                started, foreign = True, []
                for row, record in built:
                    row.file, row.line = name, line
                    cell_text.watch(row, from_csv=type(original) is Cells)
                    yield row, record
            if foreign and (not self.options.skip_bad_rows or (file and not file.named and len(self.files) > 1)):
                raise _Foreign(foreign[0])
        self.skipped += foreign
        self.notices += [*builder.notices(name), *cell_text.notices()]

    def _skip(self, message: str) -> None:
        if not self.options.skip_bad_rows:
            raise _Placed(f"{message} (--skip-bad-rows leaves such rows out.)") from None
        self.skipped.append(message)

    def _build(self, original: Any, builder: RowBuilder, join: Join | None) -> list[tuple[Row, Record]]:
        records: Sequence[Record] = flatten(original if type(original) is dict else _as_record(original))
        if self._mapping:
            records = [fields.mapped(record, original, self._mapping, required=not join) for record in records]
        if join:
            records = [whole for whole in map(join.complete, records) if whole]
        return [(builder.build(record), record) for record in records]

    def _name(self, file: DataFile | None) -> str:
        if file is None:
            return str(getattr(self._memory, "name", "")) if hasattr(self._memory, "read") else ""
        return STDIN if str(file.path) == "-" else str(file.path)

    @contextmanager
    def _opened(self, file: DataFile | None) -> Iterator[Records]:
        if file is None and not hasattr(self._memory, "read"):
            yield memory_records(self._memory)
            return
        name = self._name(file)
        with _named_errors(name or "The input"), self._stream(file) as stream:
            path = None if file is None or name == STDIN else file.path
            header_score = partial(fields.header_score, mapping=self._mapping)
            yield file_records(self._chunks(stream), path, self.options.encoding, header_score)

    @contextmanager
    def _stream(self, file: DataFile | None) -> Iterator[IO[bytes]]:
        if file is None:
            if isinstance(self._memory, io.BytesIO):
                self._memory.seek(0)
            if isinstance(stream := getattr(self._memory, "buffer", self._memory), io.TextIOBase):
                stream = io.BytesIO(stream.read().encode(errors="surrogatepass"))
            yield stream
        elif str(file.path) == "-":
            yield sys.stdin.buffer
        else:
            with file.path.open("rb") as stream:
                yield stream

    def _chunks(self, stream: IO[bytes]) -> Iterator[bytes]:
        while data := stream.read(CHUNK):
            self.bytes_done += len(data)
            yield data


class _Placed(InputError):
    """An error that already names its file and line."""


class _Foreign(_Placed, NotPredictions):
    pass


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except _Foreign as error:
        raise NotPredictions(str(error)) from None
    except _Placed as error:
        raise InputError(str(error)) from None
    except InputError as error:
        if str(error).startswith(name):
            raise
        kind = NotPredictions if isinstance(error, NotPredictions) else InputError
        raise kind(f"{name}{',' if str(error).startswith('line ') else ':'} {error}") from None
    except OSError as error:
        raise InputError(f"{error.filename or name}: cannot be read ({error.strerror}). Check the path.") from None
    except MemoryError:
        raise InputError(f"{name}: a row does not fit in the memory available. Remove its largest fields.") from None


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _as_record(record: Any) -> Record:
    if isinstance(record, InputError):
        raise record
    if not isinstance(record, Mapping):
        raise NotPredictions(f"a row must be an object with named fields, and this is {brief(record)}. Remove it.")
    return record
