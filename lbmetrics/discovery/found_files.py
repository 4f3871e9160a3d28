"""A look at each file before any scoring: what kind it is, and whether it holds the same questions as another."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lbmetrics.base.decoding import read_json
from lbmetrics.errors import InputError
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.layouts import layout_of
from lbmetrics.reading.path_patterns import PathMeaning, meaning_in
from lbmetrics.reading.reader import Reader, ReadOptions
from lbmetrics.reading.saved_reports import SavedReport, saved_reports
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.scoring.scored_table import scored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.namespace import Namespace
from lbmetrics.suites.pro import PRO

PREDICTIONS, REPORT, SUMMARY, OWN_OUTPUT = "predictions", "report", "summary", "own output"
_SIGNS = {
    REPORT: re.compile(rb'^[^"]*\{\s*"format":\s*"lbmetrics-reports?"'),
    SUMMARY: re.compile(rb'^[^"]*\{[^{\[]*"average_overall_metric":'),
    OWN_OUTPUT: re.compile(rb'^\{\s*"format":\s*"lbmetrics-|^\{[^\n]*"status": [^\n]*"format_version": \d'),
}
_REPORT_START = re.compile(rb'[^"\[]*\{\s*"[a-z_]+":')
_REPORT_MARK = re.compile(rb'"format":\s*"lbmetrics-reports?"')
_HEAD_BYTES, _LARGEST_SEARCHED = 2048, 2**24
_ROWS_TO_RECOGNISE = 100
_SAMPLE_ROWS, _SAMPLE_BYTES = 5000, 2**28  # a full run of any benchmark, unless it carries its contexts


class FirstRow(NamedTuple):
    """What a file's first row shows."""

    benchmark: Benchmark
    task: str
    fields: frozenset[str]
    file_is_run: bool
    is_divisible: bool = False


@dataclass(frozen=True, eq=False)
class FoundFile:
    """One input. Each fact about it is found only if it is asked for, since a lone file needs none."""

    source: Input
    options: ReadOptions = field(repr=False)

    @cached_property
    def kind(self) -> str:
        if not self.source.size or self.source.path is None:
            return PREDICTIONS
        try:
            with self.source.path.open("rb") as file:
                head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # PowerShell's ">" writes UTF-16
                kind = next((kind for kind, sign in _SIGNS.items() if sign.search(head)), PREDICTIONS)
                # A tool that sorts keys, such as `jq -S`, moves a report's mark from its start.
                may_be_report = self.source.path.suffix == ".json" and self.source.size <= _LARGEST_SEARCHED
                if kind == PREDICTIONS and may_be_report and _REPORT_START.match(head):
                    return REPORT if _REPORT_MARK.search(head + file.read()) else kind
        except OSError:
            return PREDICTIONS  # reading it will name the fault
        return kind

    @cached_property
    def saved(self) -> dict[str, SavedReport]:
        return saved_reports(read_json(self.source.name), self.source.name, Path(self.source.name).stem)

    @cached_property
    def first_row(self) -> FirstRow | None:
        """`None` for a file with no rows. Raises for one whose first rows are not predictions."""
        if self.kind == REPORT:
            benchmark = next(iter(self.saved.values())).benchmark
            return FirstRow(benchmark, "", frozenset(), benchmark.files.file_is_run)
        reader = self._reader(_ROWS_TO_RECOGNISE)
        with closing(reader.chunks(self.source)) as chunks:
            first = next(chunks, None)
        if first is None:
            if reader.skipped:
                raise reader.skipped[0]
            return None
        benchmark, layout = catalogue.get_benchmark(first.benchmark[0]), layout_of(reader.first_record)
        file_is_run = (
            benchmark.files.file_is_run if layout is None or layout.file_is_run is None else layout.file_is_run
        )
        return FirstRow(
            benchmark, first.task[0], frozenset(map(str, reader.first_record)), file_is_run, reader.is_divisible
        )

    @property
    def benchmark(self) -> Benchmark | None:
        return PRO if self.kind == SUMMARY else self.first_row and self.first_row.benchmark

    @property
    def namespace(self) -> Namespace:
        """The task names that mean something in its path."""
        return catalogue.namespace_of(self.benchmark) if self.benchmark else catalogue.longbench()

    @cached_property
    def meaning(self) -> PathMeaning:
        return meaning_in(self.namespace, Path(self.source.name))

    @property
    def dataset(self) -> str | None:
        """The one task that it holds, if its name and its first row agree on that."""
        listed = self.meaning.listed
        return listed.task.name if listed and self.first_row and self.first_row.task == listed.task.name else None

    @cached_property
    def sample(self) -> tuple[Table, bool]:
        """Its first rows without scores, and whether those are all that it has."""
        if self.kind == REPORT:
            return concatenate([report.table for report in self.saved.values()]), True
        reader, tables = self._reader(np.inf), []
        with closing(reader.chunks(self.source)) as chunks:
            try:
                for chunk in chunks:
                    benchmark = catalogue.with_guests(catalogue.get_benchmark(chunk.benchmark[0]))
                    tables.append(scored_table(chunk, benchmark, np.zeros(len(chunk)), [""] * len(chunk)))
                    if reader.rows_read >= _SAMPLE_ROWS or reader.bytes_read >= _SAMPLE_BYTES:
                        return concatenate(tables), False
            except InputError:  # scoring will come to it, and name it
                return concatenate(tables), False
        return concatenate(tables), True

    def _reader(self, most_skipped: float) -> Reader:
        return Reader(replace(self.options, where=(), most_skipped=most_skipped, takes_stored_scores=False))


def share_a_task(groups: Sequence[Sequence[FoundFile]]) -> bool:
    tasks = [{task for file in group for task in _tasks(file)} for group in groups]
    return len(set().union(*tasks)) < sum(map(len, tasks))


class _Part(NamedTuple):
    """A task, at the length that the file's path gives. Other lengths hold other questions, whatever their ids."""

    task: str
    length: str | None


def _tasks(file: FoundFile) -> Sequence[_Part]:
    names = [file.dataset] if file.dataset else file.sample[0].task.values
    return [_Part(name, file.meaning.length) for name in names]


def hold_same_questions(groups: Sequence[Sequence[FoundFile]]) -> bool:
    """Whether some file repeats questions, with their repeat numbers, that an earlier group has."""
    earlier: dict[_Part, list[FoundFile]] = {}
    counted: dict[tuple[_Evidence, _Part], tuple[int, Counter[Hashable]]] = {}

    for group in groups:
        for file in group:
            if not (tasks := [task for task in _tasks(file) if task in earlier]):
                continue
            evidence = _Evidence.shared(file, earlier[tasks[0]][0])
            theirs = []
            for task in tasks:  # each earlier file is counted once, however many shards follow it
                done, keys = counted.get((evidence, task), (0, Counter()))
                for other in earlier[task][done:]:
                    keys.update(evidence.keys(other, task))
                counted[evidence, task] = len(earlier[task]), keys
                theirs.append(keys)
            if _repeats(file, tasks, theirs, evidence, earlier[tasks[0]][0]):
                return True
        for file in group:
            for task in _tasks(file):
                earlier.setdefault(task, []).append(file)
    return False


class _Evidence(NamedTuple):
    """Which of a question's marks two files both have."""

    ids: bool
    gold: bool
    lengths: bool

    @classmethod
    def shared(cls, *files: FoundFile) -> _Evidence:
        tables = [file.sample[0] for file in files]
        ids = not any(table.id.missing for table in tables)
        lengths = not ids and all(type(length) is int for table in tables for length in table.length.values)
        return cls(ids, not ids or not any("judge" in table.basis for table in tables), lengths)

    def keys(self, file: FoundFile, part: _Part) -> list[Hashable]:
        table = file.sample[0]
        marks = zip((table.id, table.gold.tolist(), table.length), self, strict=True)
        repeats = table.repeat.map(lambda repeat: 1 if repeat is None else repeat)
        shared = (column for column, is_shared in marks if is_shared)
        keys = zip(repeats, *shared, *map(table.column, table.id_within), strict=True)
        return list(compress(keys, table.task.among(part.task).tolist()))


def _repeats(
    file: FoundFile, tasks: Sequence[_Part], theirs: Sequence[Counter[Hashable]], evidence: _Evidence, first: FoundFile
) -> bool:
    ours = [evidence.keys(file, task) for task in tasks]
    counts = list(zip(map(Counter, ours), theirs, strict=True))
    smaller = sum(min(own.total(), other.total()) for own, other in counts)
    if evidence.ids or evidence.lengths:
        common = sum((own & other).total() for own, other in counts)
        # Samples of two large files in different orders meet in few rows, and true shards in none.
        is_sampled = evidence.ids and not (file.sample[1] and first.sample[1])
        return common > smaller / 200 if is_sampled else common >= smaller / 2
    # Gold alone says little, since shards of trec share their classes. So gold that stands twice is no evidence.
    common = sum(own[key] == other[key] == 1 for own, other in counts for key in own)
    in_same_order = all(a == b for a, b in zip(ours[0], evidence.keys(first, tasks[0]), strict=False))
    return common >= smaller / 2 or in_same_order or all(own == other for own, other in counts)


def hold_same_replies(file: FoundFile, others: Sequence[FoundFile]) -> bool:
    ours = Counter(file.sample[0].reply.tolist())
    theirs = Counter(reply for other in others for reply in other.sample[0].reply.tolist())
    return (ours & theirs).total() >= 0.9 * min(ours.total(), theirs.total())
