"""Reading a run's inputs as chunks, by a chain of generators.

A container's entries become flat rows, those become batches of columns, and each batch is checked and built into a
chunk. Broken rows are then set aside, damaged text is mended, and the selected rows are gathered into larger chunks.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import ne
from typing import NamedTuple

from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import damaged_text, fields, layouts
from lbmetrics.reading.building import are_bare_letters, as_letters, build_chunk, summary_rows
from lbmetrics.reading.damaged_text import with_line_breaks
from lbmetrics.reading.datasets import as_record
from lbmetrics.reading.findings import Findings, count_other_fields
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.options import Options
from lbmetrics.reading.records import NOTE, Batch, Contents, Entries, Pinned, Record, not_predictions, numbered
from lbmetrics.reading.task_names import TaskNames
from lbmetrics.reading.where import Selection
from lbmetrics.rows.table import Chunk, Origin, join_chunks
from lbmetrics.suites import catalogue

FATAL_FILE_ERRORS = ("too_large", "missing_package")
ROWS_TO_RECOGNISE = 100
"""An input that starts with more broken rows than this is taken to hold no predictions."""
_ROWS_A_BATCH, _CHARACTERS_A_BATCH = 1024, 1_000_000
_ROWS_A_CHUNK, _CHARACTERS_A_CHUNK = 2048, 4_000_000


class RunStart(NamedTuple):
    """The benchmark of a run's first row, which all its rows must have, and that row's place."""

    benchmark: str
    place: str


class BuiltRows(NamedTuple):
    """A chunk, with the batch that it was built from and the container that held that."""

    chunk: Chunk
    batch: Batch
    contents: Contents


def read_chunks(
    inputs: Iterable[Input], options: Options, findings: Findings, start: RunStart | None = None
) -> Iterator[Chunk]:
    """One run's rows. `start` is for inputs that are not the run's first."""
    chunks = (chunk for source in inputs for chunk in input_chunks(source, options, findings))
    return gathered(_of_one_benchmark(chunks, options.benchmark, start), _ROWS_A_CHUNK)


def read_records(records: Iterable[Record], task: str | None) -> Chunk:
    """Flat records that a harness hands over, which may be of several benchmarks, as one chunk."""
    chunks, options = [], Options(task=task)
    task_names = TaskNames(Input(""), options, Findings())
    for _, group in groupby(enumerate(records, 1), lambda entry: entry[1].keys()):
        for built in _built(_as_batch(*zip(*group, strict=True)), Origin(), task_names, options):
            if isinstance(built, InputError):
                raise built from None
            chunks.append(built[0])
    return join_chunks(chunks)


def gathered(chunks: Iterable[Chunk], most_rows: int) -> Iterator[Chunk]:
    """Small chunks joined into larger ones."""
    pending, rows, size = list[Chunk](), 0, 0
    for chunk in chunks:
        pending.append(chunk)
        rows += len(chunk)
        size += chunk.characters
        if rows >= most_rows or size >= _CHARACTERS_A_CHUNK:
            yield join_chunks(pending)
            pending, rows, size = [], 0, 0
    if pending:
        yield join_chunks(pending)


def _of_one_benchmark(chunks: Iterable[Chunk], asked: str | None, start: RunStart | None) -> Iterator[Chunk]:
    for chunk in chunks:
        wanted = start.benchmark if start else asked
        if wanted not in (None, chunk.benchmark[0]):
            title, wanted_title = (catalogue.get_benchmark(name).title for name in (chunk.benchmark[0], wanted))
            with chunk.origin[0].naming(chunk.line[0]):
                if start is None:
                    raise InputError(f"this is a row of {title}, not of {wanted_title}. Leave --benchmark out.")
                raise InputError(
                    f"this row is of {title}, and {start.place} is of {wanted_title}. Score each benchmark by itself, "
                    "or pass --benchmark if both have a task of that name."
                )
        start = start or RunStart(chunk.benchmark[0], chunk.place(0))
        yield chunk


def input_chunks(source: Input, options: Options, findings: Findings) -> Generator[Chunk, None, None]:
    """The selected rows of one input.

    Backslash-n is read as a line break, and bare letters as extracted ones, only if all of its replies agree. So rows
    that either would change are held back until a reply disagrees or the input ends.
    """
    mends = {with_line_breaks} if source.is_part else {with_line_breaks, as_letters}
    held, signs = deque[Chunk](), Counter[str]()
    for chunk, batch, contents in sound_rows(source, options, findings, math.inf if options.skip_bad_rows else 0):
        signs.update(damaged_text.signs_of_damage(chunk, batch, is_csv=contents.is_csv))
        if not (contents.is_csv and damaged_text.may_be_escaped(chunk, options.unescape_newlines)):
            mends.discard(with_line_breaks)
        if not are_bare_letters(chunk, batch, options.mapping):
            mends.discard(as_letters)
            findings.batches_with_text += 1
        held.extend(filter(None, [_selected(chunk, batch, options, findings)]))
        while held and all(mend(held[0]) == held[0] for mend in mends):
            yield held.popleft()
    for chunk in held:
        mended = with_line_breaks(chunk) if with_line_breaks in mends else chunk
        changed = sum(map(ne, chunk.reply, mended.reply))
        findings.unescaped_replies += changed
        signs["escaped_newlines"] += 0 if options.unescape_newlines else changed
        yield as_letters(mended) if as_letters in mends else mended
    findings.notices.update(damaged_text.warnings_of(signs, source.title))


def _selected(chunk: Chunk, batch: Batch, options: Options, findings: Findings) -> Chunk:
    """Counts what all the rows show, and keeps those that meet the conditions."""
    benchmark = catalogue.get_benchmark(chunk.benchmark[0])
    findings.used_options.update(["task"] if Pinned("task") in batch.columns else [])
    if any(chunk.stored) and not findings.stored_summaries and not options.metric:
        findings.stored_summaries = sum(bool(chunk.stored[row]) for row in summary_rows(chunk, benchmark.tasks_by_name))
    count_other_fields(chunk, batch, findings)

    kept: Sequence[int] = range(len(chunk))
    if options.reading_conditions:
        findings.selection = findings.selection or Selection(options.reading_conditions, chunk.custom)
        kept = findings.selection.kept(chunk, benchmark, batch.columns)
    if NOTE in batch.columns:
        findings.notices.update(batch.columns[NOTE][row] for row in kept)
    return chunk if len(kept) == len(chunk) else chunk.take(kept)


def sound_rows(
    source: Input, options: Options, findings: Findings, most_skipped: float
) -> Generator[BuiltRows, None, None]:
    """Broken rows go into the findings, and more than `most_skipped` of them raise.

    Where one of several files cannot be read to its end, the rest of it counts as one broken row.
    """
    try:
        yield from _rows_until_too_broken(source, options, findings, most_skipped)
    except InputError as error:
        if error.code in FATAL_FILE_ERRORS or source.is_alone:
            raise
        findings.skipped.append(error)
    if len(findings.skipped) > most_skipped:
        has_sound_rows = findings.rows_read or source.is_range
        raise with_skipping_offered(findings.skipped[0]) if has_sound_rows else findings.skipped[0]


def with_skipping_offered(error: InputError) -> InputError:
    return error.followed_by("(--skip-bad-rows leaves out what is broken.)")


def _rows_until_too_broken(
    source: Input, options: Options, findings: Findings, most_skipped: float
) -> Iterator[BuiltRows]:
    task_names = TaskNames(source, options, findings)
    header_score = partial(fields.header_score, mapping=options.mapping)
    if source.is_range:  # the file's first line shows which of its fields name the task
        with source.part(0, 1)[0].open(None, header_score) as first_line:
            list(_built_rows(first_line, source, task_names, options, Findings()))
    rows_before, bytes_before, skipped_before = findings.rows_read, findings.bytes_read, len(findings.skipped)
    with source.open(options.encoding, header_score, options.needed_fields) as contents:
        document = contents.document
        # A file that has nothing under the rows' field is read as usual, since a sweep may hold both kinds.
        if options.rows_field and document and (rows := fields.rows_under(document, options.rows_field)):
            contents, document = numbered(rows)._replace(position=contents.position), None
            findings.used_options[fields.ROWS] += 1
        findings.used_options.update(["unescape_newlines"] if contents.is_csv else [])
        for built in _built_rows(contents, source, task_names, options, findings):
            if isinstance(built, InputError):
                findings.skipped.append(built)
            else:
                findings.rows_read += len(built.chunk)
                findings.bytes_read = bytes_before + contents.position()
            # Read on to the first sound row, to know whether to suggest --skip-bad-rows.
            if len(findings.skipped) > max(most_skipped, 0 if findings.rows_read else ROWS_TO_RECOGNISE):
                break
            if isinstance(built, BuiltRows):
                yield built
    if findings.rows_read == rows_before and document and (path := fields.rows_field(document)):
        # The flag is tried on the first row, so that the message can say what else it takes.
        trial = _built_rows(numbered(fields.rows_under(document, path)[:1]), Input(""), task_names, options, Findings())
        message = f"its rows seem to be under {brief(path)}. Pass {fields.field_flag(fields.ROWS, path)}."
        if isinstance(fault := next(trial, None), InputError):
            message += f" Then, in {fault}"
        findings.skipped[skipped_before:] = [not_predictions(message).at(source.title)]


def _built_rows(
    contents: Contents, source: Input, task_names: TaskNames, options: Options, findings: Findings
) -> Iterator[BuiltRows | InputError]:
    origin = Origin(source.name, contents.unit)
    # In a sweep, the rows of one run may need a field for their task that those of the others lack.
    required = options.mapping.keys() - (() if source.is_alone else {"task"})
    for batch in _batches(_flat_rows(contents.entries, options, required, findings)):
        if isinstance(batch, InputError):
            yield batch.at(origin.file, unit=origin.unit)
            continue
        for built in _built(batch, origin, task_names, options):
            if contents.is_csv and not isinstance(built, InputError):
                built[0].reply = [reply and damaged_text.cell_text(reply) for reply in built[0].reply]
            yield built if isinstance(built, InputError) else BuiltRows(*built, contents)


def _built(
    batch: Batch, origin: Origin, task_names: TaskNames, options: Options
) -> Iterator[tuple[Chunk, Batch] | InputError]:
    """A batch that fails is halved until the bad row is alone, so no checks of single rows are needed."""
    try:
        chunk = build_chunk(batch, origin, task_names, options)
    except InputError as error:
        if (middle := len(batch.numbers) // 2) == 0:
            yield error.at(origin.file, batch.numbers[0], origin.unit)
            return
        for rows in (slice(middle), slice(middle, None)):
            yield from _built(batch.part(rows), origin, task_names, options)
    else:
        yield chunk, batch


def _batches(flat_rows: Iterable[tuple[int, Record | Batch | InputError]]) -> Iterator[Batch | InputError]:
    """Neighbouring rows with the same fields, as columns. The first row comes alone, for a quick look at a file."""
    numbers, rows, size, most = list[int](), list[Record](), 0, 1
    try:
        for number, row in flat_rows:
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


def _as_batch(numbers: Sequence[int], rows: Sequence[Record]) -> Batch:
    return Batch(numbers, {key: [row[key] for row in rows] for key in rows[0]})


def _flat_rows(
    entries: Entries, options: Options, required: set[str], findings: Findings
) -> Iterator[tuple[int, Record | Batch | InputError]]:
    """Flat rows, with mapped fields and their dataset's. A batch that needs none of that is passed on whole."""
    mapping = options.mapping
    for number, entry in entries:
        if not isinstance(entry, Batch):
            try:
                rows = _rows_in(as_record(entry), options, required, findings)
            except InputError as error:
                error.line = number
                yield number, error
            else:
                yield from ((number, row) for row in rows)
        elif options.dataset or layouts.candidates(tuple(entry.columns)) or set(mapping.values()) - set(entry.columns):
            yield from _flat_rows(zip(entry.numbers, entry.records(), strict=True), options, required, findings)
        else:
            yield number, fields.mapped_columns(entry, mapping) if mapping else entry


def _rows_in(record: Record, options: Options, required: set[str], findings: Findings) -> list[Record]:
    dataset, layout = options.dataset, layouts.layout_of(record)
    if layout:
        found = list(layout.rows(record))
        findings.layouts[layout.name] += 1
        findings.notices.update(row for row in found if isinstance(row, Notice))
        rows = [row for row in found if not isinstance(row, Notice)]
    else:
        rows = (dataset and dataset.replies_by_id(record)) or [record]
    if options.mapping:
        rows = [fields.mapped(row, record, options.mapping, required=() if dataset else required) for row in rows]
    if dataset:
        return [whole for row in rows if (whole := dataset.complete(row, findings))]
    if rows and layout and layout.without_gold:
        keys = fields.plan(tuple(rows[0]))
        if not keys["answer"] and not keys["judge"]:
            raise not_predictions(f"this is {layout.name} output, which holds no gold. {layout.without_gold}")
    return rows
