"""Reading one run's inputs as chunks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from lbmetrics.base.notices import Notice, counted
from lbmetrics.errors import InputError
from lbmetrics.reading import fields, layouts
from lbmetrics.reading.bare_letters import BareLetters
from lbmetrics.reading.building import build_chunk, summary_rows
from lbmetrics.reading.cell_text import CellText
from lbmetrics.reading.datasets import as_record
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.join import Join
from lbmetrics.reading.records import Batch, Entries, Record, not_predictions
from lbmetrics.reading.task_names import TaskNames
from lbmetrics.reading.where import Selection
from lbmetrics.reading.wrong_field import WrongField
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.table import Origin
from lbmetrics.suites import catalogue

_ROWS_A_BATCH, _CHARACTERS_A_BATCH = 1024, 1_000_000
_GOLD = ("answer", "judge")


@dataclass(frozen=True)
class ReadOptions:
    benchmark: str | None = None
    task: str | None = None
    where: tuple[str, ...] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    questions: Mapping[str, Record] | None = None
    """The dataset that rows are joined to, by id."""
    dataset_files: tuple[Path, ...] = ()
    encoding: str | None = None
    most_skipped: float = 0
    """How many broken rows may be left out."""
    unescape_newlines: bool = False
    takes_stored_scores: bool = False
    metric: str | None = None


class Reader:
    """As it reads, it gathers the rows that it skipped and the warnings that it has to give."""

    def __init__(self, options: ReadOptions) -> None:
        self.options, self._selection = options, Selection(options.where)
        self._join = None if options.questions is None else Join(options.questions)
        self._notices: list[Notice] = []
        self._notes: Counter[Notice] = Counter()
        self._wrong_field = WrongField()
        self.skipped: list[InputError] = []
        self.rows_read = self.bytes_read = 0
        self.first_record: Record = {}
        self.is_divisible = False
        self.has_stored_summaries = self.has_read_csv = False
        self.has_doubts = False
        """Whether anything was read that a reader of another part of the same file would need to know."""

    def chunks(self, source: Input) -> Generator[Chunk, None, None]:
        options, bytes_before = self.options, self.bytes_read
        header_score = partial(fields.header_score, mapping=options.mapping)
        with source.open(options.encoding, header_score) as (contents, position):
            name, self.is_divisible = source.name or "The input", contents.is_divisible
            origin, task_names = (
                Origin(source.name, contents.unit),
                TaskNames(source.named_path, options.task, options.benchmark),
            )
            cell_text = CellText(name, is_csv=contents.is_csv, unescape=options.unescape_newlines)
            metric = catalogue.get_metric(options.metric) if options.metric else None
            build = partial(build_chunk, task_names=task_names, takes_stored=options.takes_stored_scores, metric=metric)
            self.has_read_csv |= contents.is_csv
            letters = BareLetters(options.mapping)
            for entry in self._batches(contents.entries):
                for batch, chunk in _built(entry, origin, build, self._skip):
                    benchmark = catalogue.with_guests(catalogue.get_benchmark(chunk.benchmark[0]))
                    if chunk.own and not self.rows_read:
                        self._selection = Selection(options.where, chunk.own)
                    if any(chunk.stored) and not self.has_stored_summaries and not metric:
                        summaries = summary_rows(chunk, benchmark.tasks_by_name)
                        self.has_stored_summaries = any(map(chunk.stored.__getitem__, summaries))
                    self.rows_read, self.bytes_read = self.rows_read + len(chunk), bytes_before + position()
                    cell_text.watch(chunk, batch, benchmark)
                    letters.watch(chunk, batch, benchmark)
                    self._wrong_field.watch(chunk, batch, benchmark)
                    rows = self._selection.kept(chunk, benchmark, batch.columns) if self._selection else None
                    if layouts.NOTE in batch.columns:
                        notes = batch.columns[layouts.NOTE]
                        self._notes.update(notes if rows is None else map(notes.__getitem__, rows))
                    yield from letters.passed(chunk if rows is None else chunk.take(rows))
            yield from letters.rest()
        self._notices += [*task_names.notices(name), *cell_text.notices()]
        self.has_doubts = bool(self._notices or self.skipped or task_names.passed_over or letters.were_found)

    def absorb(self, other: Reader) -> None:
        """Take over what the reader of a later part of the run has gathered."""
        self._notices += other._notices
        self._notes += other._notes
        self._wrong_field.absorb(other._wrong_field)
        self._selection.absorb(other._selection)
        self.skipped += other.skipped
        self.has_stored_summaries |= other.has_stored_summaries
        self.has_read_csv |= other.has_read_csv
        self.rows_read, self.bytes_read = self.rows_read + other.rows_read, self.bytes_read + other.bytes_read

    def notices(self) -> list[Notice]:
        """Call it once all is read."""
        notes = (Notice(note.code, note.message.format(rows=counted(n, "row"))) for note, n in self._notes.items())
        found = [*self._notices, *notes, *self._wrong_field.notices(), *(self._join.notices() if self._join else ())]
        return [*found, *(self._selection.notices() if self.rows_read else ())]

    def _batches(self, entries: Entries) -> Iterator[Batch | InputError]:
        """Neighbouring rows with the same fields, as columns. The first row comes alone, for those who only look."""
        numbers, rows, size, most = list[int](), list[Record](), 0, 1
        for number, row in self._rows(entries):
            is_full = len(rows) >= most or size >= _CHARACTERS_A_BATCH
            if rows and (is_full or not isinstance(row, Mapping) or row.keys() != rows[0].keys()):
                yield _as_batch(numbers, rows)
                numbers, rows, size, most = [], [], 0, _ROWS_A_BATCH
            if isinstance(row, Batch | InputError):
                yield row
            else:
                numbers.append(number)
                rows.append(row)
                size += sum(len(value) for value in row.values() if type(value) is str)
        if rows:
            yield _as_batch(numbers, rows)

    def _rows(self, entries: Entries) -> Iterator[tuple[int, Record | Batch | InputError]]:
        """Flat rows, with mapped fields and their dataset's. A batch that needs none of that is passed on whole."""
        mapping, join = self.options.mapping, self._join
        for number, entry in entries:
            if isinstance(entry, Batch):
                self.first_record = self.first_record or next(entry.records())
                if mapping or join or layouts.candidates(tuple(entry.columns)):
                    yield from self._rows(zip(entry.numbers, entry.records(), strict=True))
                else:
                    yield number, entry
                continue
            try:
                record = as_record(entry)
                self.first_record = self.first_record or record
                layout = layouts.layout_of(record)
                rows = list(layout.rows(record)) if layout else (join and join.replies_by_id(record)) or [record]
                if mapping:
                    rows = [fields.mapped(row, record, mapping, required=not join) for row in rows]
                if join:
                    rows = [whole for whole in map(join.complete, rows) if whole]
                elif layout and layout.without_gold and not any(fields.plan(tuple(rows[0]))[own] for own in _GOLD):
                    raise not_predictions(f"this is {layout.name} output, which holds no gold. {layout.without_gold}")
            except InputError as error:
                error.line = number
                yield number, error
            else:
                yield from ((number, row) for row in rows)

    def _skip(self, error: InputError) -> None:
        self.skipped.append(error)
        if len(self.skipped) > self.options.most_skipped:
            error = self.skipped[0]
            message = f"{error} (--skip-bad-rows leaves such rows out.)"
            raise InputError(message, code=error.code, path=error.path, line=error.line) from None


def read_records(records: Iterable[Record], task: str | None) -> Chunk:
    """Flat records that a harness hands over, which may be of several benchmarks, as one chunk."""
    chunks, build = [], partial(build_chunk, task_names=TaskNames(None, task, None))
    for _, group in groupby(enumerate(records, 1), lambda entry: entry[1].keys()):
        batch = _as_batch(*zip(*group, strict=True))
        chunks += [chunk for _, chunk in _built(batch, Origin(), build, _raise)]
    return join_chunks(chunks)


def _raise(error: InputError) -> None:
    raise error from None


def _built(
    batch: Batch | InputError,
    origin: Origin,
    build: Callable[[Batch, Origin], Chunk],
    on_error: Callable[[InputError], None],
) -> Iterator[tuple[Batch, Chunk]]:
    """A batch that fails is halved until the row at fault stands alone, so one set of checks serves both ways."""
    if isinstance(batch, InputError):
        on_error(batch.at(origin.file, unit=origin.unit))
        return
    try:
        chunk = build(batch, origin)
    except InputError as error:
        if (middle := len(batch.numbers) // 2) == 0:
            on_error(error.at(origin.file, batch.numbers[0], origin.unit))
            return
        for rows in (slice(middle), slice(middle, None)):
            yield from _built(batch.part(rows), origin, build, on_error)
    else:
        yield batch, chunk


def _as_batch(numbers: Sequence[int], rows: Sequence[Record]) -> Batch:
    return Batch(numbers, {key: [row[key] for row in rows] for key in rows[0]})
