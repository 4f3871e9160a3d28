"""Reading one run's inputs as chunks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

from lbmetrics.base.notices import Notice, counted
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import cures, fields, layouts
from lbmetrics.reading.building import build_chunk, summary_rows
from lbmetrics.reading.datasets import Join, as_record
from lbmetrics.reading.findings import CellText, Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.logs import NOTE
from lbmetrics.reading.records import Batch, Contents, Entries, Pinned, Record, not_predictions, numbered
from lbmetrics.reading.task_names import TaskNames
from lbmetrics.reading.where import Selection
from lbmetrics.reading.whole_file import (
    SelectedRows,
    are_bare_letters,
    as_letters,
    mended_if_all_agree,
    with_line_breaks,
)
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.table import Origin
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

_ROWS_A_BATCH, _CHARACTERS_A_BATCH = 1024, 1_000_000
_GOLD = ("answer", "judge")
_ROWS_TO_RECOGNISE = 100
NEVER_SKIPPED = ("too_large", "missing_package")


@dataclass(frozen=True)
class ReadOptions:
    benchmark: str | None = None
    task: str | None = None
    pattern: str | None = None
    where: tuple[str, ...] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    rows_field: str | None = None
    """Where the rows are in a file that is one JSON object."""
    questions: Mapping[str, Record] | None = None
    """The dataset that rows are joined to, by id."""
    dataset_files: tuple[Path, ...] = ()
    encoding: str | None = None
    most_skipped: float = 0
    """How many broken rows may be left out."""
    unescape_newlines: bool | None = None
    takes_stored_scores: bool = False
    metric: str | None = None
    leaves_bare_letters: bool = False
    """For an input that is only a part of its run, and so cannot show that all its replies are bare letters."""


class Reader:
    """As it reads, it gathers its `findings`."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.findings = Findings(options.where)
        self._join = None if options.questions is None else Join(options.questions)
        self._required: Collection[str] = set(options.mapping)
        self.first_record: Record = {}
        # The rest is of the rows that were read last.
        self.task_names = TaskNames(None, None, None)
        self.fields: Collection[object] = ()
        self.layout: layouts.Layout | None = None
        self.is_divisible = False
        self.has_doubts = False
        """Whether anything was read that a reader of another part of the same file would need to know."""

    def chunks(self, source: Input) -> Generator[Chunk, None, None]:
        """Where a file cannot be read to its end, the rest of it counts as one broken row."""
        try:
            yield from self._sound_rows(source)
        except InputError as error:
            if error.code in NEVER_SKIPPED or source.is_alone:
                raise
            self.findings.skipped.append(error)
            self.has_doubts = True
        if len(self.findings.skipped) > self.options.most_skipped:
            raise (
                with_skipping_offered(self.findings.skipped[0]) if self.findings.rows_read else self.findings.skipped[0]
            )

    def _sound_rows(self, source: Input) -> Iterator[Chunk]:
        options, findings, name = self.options, self.findings, source.name or "The input"
        self.task_names = TaskNames(source.named_path, options.task, options.benchmark, source.declared)
        # In a sweep, the rows of one run may need a field for their task that those of the others lack.
        self._required = options.mapping.keys() - (() if source.is_alone else {"task"})
        rows_before, skipped_before = findings.rows_read, len(findings.skipped)
        unescaped, lettered = list[int](), list[int]()
        with source.open(options.encoding, partial(fields.header_score, mapping=options.mapping)) as (
            contents,
            position,
        ):
            contents = self._within(contents)
            self.is_divisible = contents.is_divisible
            findings.has_read_csv |= contents.is_csv
            cell_text = CellText(name, is_csv=contents.is_csv)
            built = self._built(contents, Origin(source.name, contents.unit))
            pieces = self._pieces(built, cell_text, position, is_csv=contents.is_csv)
            pieces = mended_if_all_agree(pieces, attrgetter("may_be_escaped"), with_line_breaks, unescaped)
            if not options.leaves_bare_letters:
                pieces = mended_if_all_agree(pieces, attrgetter("may_be_letters"), as_letters, lettered)
            yield from (piece.chunk for piece in pieces if piece.chunk)
        if findings.rows_read == rows_before and contents.document and (path := cures.rows_field(contents.document)):
            findings.skipped[skipped_before:] = [self._rows_elsewhere(contents.document, path).at(name)]
        notices = [*self.task_names.notices(name), *cell_text.notices()]
        findings.has_unescaped |= any(unescaped)
        if any(unescaped) and not options.unescape_newlines:
            text = (
                f"{name}: no prediction holds a real line break, so backslash-n (\\n) was read as one in "
                f"{counted(sum(unescaped), 'prediction')}. --no-unescape-newlines scores them as they are written."
            )
            notices.append(Notice("escaped_newlines", text))
        findings.file_notices |= dict.fromkeys(notices)
        self.has_doubts = bool(findings.file_notices or findings.skipped or self.task_names.passed_over or lettered)

    def _pieces(
        self, built: Iterable[tuple[Batch, Chunk]], cell_text: CellText, position: Callable[[], int], *, is_csv: bool
    ) -> Iterator[SelectedRows]:
        options, findings = self.options, self.findings
        bytes_before = findings.bytes_read
        for batch, chunk in built:
            if chunk.own and not findings.rows_read:
                findings.selection = Selection(options.where, chunk.own)
            findings.rows_read += len(chunk)
            findings.bytes_read = bytes_before + position()
            if len(findings.skipped) > options.most_skipped:
                return
            benchmark = catalogue.get_benchmark(chunk.benchmark[0])
            cell_text.watch(chunk, batch, benchmark)
            may_be_letters = are_bare_letters(chunk, batch, benchmark, options.mapping)
            findings.may_be_letters &= may_be_letters
            may_be_escaped = is_csv and options.unescape_newlines
            if may_be_escaped is None:
                may_be_escaped = not any("\n" in reply for reply in chunk.reply if reply)
            yield SelectedRows(self._noted_and_selected(chunk, batch, benchmark), may_be_escaped, may_be_letters)

    def _noted_and_selected(self, chunk: Chunk, batch: Batch, benchmark: Benchmark) -> Chunk:
        findings = self.findings
        self.fields = tuple(batch.columns)
        findings.has_mapped_task |= Pinned("task") in batch.columns
        if any(chunk.stored) and not findings.has_stored_summaries and not self.options.metric:
            summaries = summary_rows(chunk, benchmark.tasks_by_name)
            findings.has_stored_summaries = any(map(chunk.stored.__getitem__, summaries))
        findings.wrong_field.watch(chunk, batch, benchmark)
        rows = findings.selection.kept(chunk, benchmark, batch.columns) if findings.selection else None
        if NOTE in batch.columns:
            notes = batch.columns[NOTE]
            findings.row_notices.update(notes if rows is None else map(notes.__getitem__, rows))
        return chunk if rows is None else chunk.take(rows)

    def _within(self, contents: Contents) -> Contents:
        """A file that has nothing under the rows' field is read as usual, since a sweep may hold both kinds."""
        path, document = self.options.rows_field, contents.document
        if path is None or document is None or not (rows := cures.rows_under(document, path)):
            return contents
        self.findings.has_used_rows_field = True
        return numbered(rows)

    def _rows_elsewhere(self, document: Record, path: str) -> InputError:
        """The flag is tried on the first row, so that the message can say what else it takes."""
        message = f"its rows seem to be under {brief(path)}. Pass {cures.field_flag(fields.ROWS, path)}."
        trial = Reader(replace(self.options, most_skipped=0))
        trial.task_names = self.task_names
        if not list(trial._built(numbered(cures.rows_under(document, path)[:1]), Origin())) and trial.findings.skipped:
            message += f" Then, in {trial.findings.skipped[0]}"
        return not_predictions(message)

    def _built(self, contents: Contents, origin: Origin) -> Iterator[tuple[Batch, Chunk]]:
        """A broken row ends it only once a sound one has been seen, which shows that skipping would be a cure."""
        options = self.options
        metric = catalogue.get_metric(options.metric) if options.metric else None
        build = partial(
            build_chunk, task_names=self.task_names, takes_stored=options.takes_stored_scores, metric=metric
        )
        for entry in self._batches(contents.entries):
            yield from _built(entry, origin, build, self.findings.skipped.append)
            if len(self.findings.skipped) > max(
                options.most_skipped, 0 if self.findings.rows_read else _ROWS_TO_RECOGNISE
            ):
                return

    def join_notices(self) -> list[Notice]:
        """Call it once all is read."""
        return self._join.notices() if self._join else []

    def _batches(self, entries: Entries) -> Iterator[Batch | InputError]:
        """Neighbouring rows with the same fields, as columns. The first row comes alone, for those who only look."""
        numbers, rows, size, most = list[int](), list[Record](), 0, 1
        try:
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
        except (InputError, EOFError):  # the rows before the place where a file is cut off are sound
            yield from [_as_batch(numbers, rows)] if rows else ()
            raise
        if rows:
            yield _as_batch(numbers, rows)

    def _rows(self, entries: Entries) -> Iterator[tuple[int, Record | Batch | InputError]]:
        """Flat rows, with mapped fields and their dataset's. A batch that needs none of that is passed on whole."""
        mapping, join = self.options.mapping, self._join
        for number, entry in entries:
            if isinstance(entry, Batch):
                self.first_record = self.first_record or entry.record(0)
                if (
                    join
                    or layouts.candidates(tuple(entry.columns))
                    or not all(map(entry.columns.__contains__, mapping.values()))
                ):
                    yield from self._rows(zip(entry.numbers, entry.records(), strict=True))
                else:
                    yield number, fields.mapped_columns(entry, mapping) if mapping else entry
                continue
            try:
                record = as_record(entry)
                self.first_record = self.first_record or record
                layout = layouts.layout_of(record)
                rows = self._flat(layout, record) if layout else (join and join.replies_by_id(record)) or [record]
                if mapping:
                    rows = [
                        fields.mapped(row, record, mapping, required=() if join else self._required) for row in rows
                    ]
                if join:
                    rows = [whole for whole in map(join.complete, rows) if whole]
                elif (
                    rows
                    and layout
                    and layout.without_gold
                    and not any(fields.plan(tuple(rows[0]))[field] for field in _GOLD)
                ):
                    raise not_predictions(f"this is {layout.name} output, which holds no gold. {layout.without_gold}")
            except InputError as error:
                error.line = number
                yield number, error
            else:
                yield from ((number, row) for row in rows)

    def _flat(self, layout: layouts.Layout, record: Record) -> list[Record]:
        self.layout, self.findings.has_rollouts = layout, layout.has_rollouts
        rows = []
        for row in layout.rows(record):
            if isinstance(row, Notice):
                self.findings.row_notices[row] += 1
            else:
                rows.append(row)
        return rows


def with_skipping_offered(error: InputError) -> InputError:
    message = f"{error} (--skip-bad-rows leaves out what is broken.)"
    return InputError(message, code=error.code, path=error.path, line=error.line)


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


# A run's rows in chunks of a good size, all of one benchmark.

_CHUNK_ROWS, _CHUNK_CHARACTERS = 2048, 4_000_000
_ROWS_A_GOLD_MEASURED = 16


def read_chunks(inputs: Sequence[Input], reader: Reader) -> Iterator[Chunk]:
    return gathered(_of_one_benchmark(inputs, reader), _CHUNK_ROWS)


def gathered(chunks: Iterable[Chunk], most_rows: int) -> Iterator[Chunk]:
    """Small chunks joined into larger ones."""
    pending, rows, size = list[Chunk](), 0, 0
    for chunk in chunks:
        pending.append(chunk)
        rows += len(chunk)
        size += characters_in(chunk)
        if rows >= most_rows or size >= _CHUNK_CHARACTERS:
            yield join_chunks(pending)
            pending, rows, size = [], 0, 0
    if pending:
        yield join_chunks(pending)


def _of_one_benchmark(inputs: Sequence[Input], reader: Reader) -> Iterator[Chunk]:
    first = None
    for chunk in chain.from_iterable(map(reader.chunks, inputs)):
        first = first or _first_row(chunk, reader.options.benchmark)
        if chunk.benchmark[0] != first.benchmark[0]:
            ours, theirs = (catalogue.get_benchmark(rows.benchmark[0]).title for rows in (chunk, first))
            with chunk.origin[0].naming(chunk.line[0]):
                raise InputError(
                    f"this row is of {ours}, and {first.place(0)} is of {theirs}. Score each benchmark by itself, "
                    "or pass --benchmark if both have a task of that name."
                )
        yield chunk


def _first_row(chunk: Chunk, asked_benchmark: str | None) -> Chunk:
    if asked_benchmark not in (None, chunk.benchmark[0]):
        found, asked = (catalogue.get_benchmark(str(name)).title for name in (chunk.benchmark[0], asked_benchmark))
        with chunk.origin[0].naming(chunk.line[0]):
            raise InputError(f"this is a row of {found}, not of {asked}. Leave --benchmark out.")
    return chunk.take([0])


def characters_in(chunk: Chunk) -> int:
    """The gold is sampled, since measuring it all would slow a large run."""
    sample = chunk.answers[::_ROWS_A_GOLD_MEASURED]
    gold = sum(map(len, chain.from_iterable(sample))) * len(chunk) // len(sample)
    return gold + sum(map(len, filter(None, chunk.reply)))
