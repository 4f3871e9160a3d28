"""A look at each file before any scoring: what kind it is, and what its first row shows."""

from __future__ import annotations

import math
import os
import re
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.decoding import read_json, start_of
from lbmetrics.errors import InputError
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.layouts import Layout
from lbmetrics.reading.path_patterns import PathMeaning, meaning_in
from lbmetrics.reading.reader import Reader, ReadOptions
from lbmetrics.reading.saved_reports import SavedReport, saved_reports
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.scoring.scored_table import unscored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.namespace import Namespace
from lbmetrics.suites.pro import PRO

PREDICTIONS, REPORT, SUMMARY, OWN_OUTPUT = "predictions", "report", "summary", "own output"
_SIGNS = {
    REPORT: re.compile(r'^[^"]*\{\s*"format":\s*"lbmetrics-reports?"'),
    SUMMARY: re.compile(r'^[^"]*\{[^{\[]*"average_overall_metric":'),
    OWN_OUTPUT: re.compile(r'^\{\s*"format":\s*"lbmetrics-|^\{[^\n]*"status": [^\n]*"format_version": \d'),
}
_REPORT_START = re.compile(r'[^"\[]*\{\s*"[a-z_]+":')
_REPORT_MARK = re.compile(r'"format":\s*"lbmetrics-reports?"')
_HEAD_BYTES, _LARGEST_SEARCHED = 2**14, 2**24
_ROWS_TO_RECOGNISE = 100
_SAMPLE_ROWS, _SAMPLE_BYTES = 5000, 2**28  # a full run of any benchmark, unless it carries its contexts


class FirstRow(NamedTuple):
    """What a file's first sound row shows."""

    benchmark: Benchmark
    task: str
    basis: str = "reply"
    layout: Layout | None = None
    names_its_task: bool = True
    is_sure: bool = True
    """Whether more than its look says that it is of that benchmark."""
    is_divisible: bool = False

    @property
    def file_is_run(self) -> bool:
        declared = self.layout.file_is_run if self.layout else None
        return self.benchmark.files.file_is_run if declared is None else declared


class _Look(NamedTuple):
    first_row: FirstRow | None
    fault: InputError | None
    fields: tuple[str, ...]


class Sample(NamedTuple):
    rows: Table
    is_whole: bool


@dataclass(frozen=True, eq=False)
class FoundFile:
    """One input. Each fact about it is found only if it is asked for, since a lone file needs none."""

    source: Input
    options: ReadOptions = field(repr=False)

    @property
    def path(self) -> Path:
        return self.source.path or Path(self.source.name)

    @property
    def head(self) -> str:
        """The start of its text. It is read anew each time, since a sweep has many files."""
        if self.source.size:
            with suppress(OSError), self.path.open("rb") as file:  # reading its rows will name any fault
                return start_of(file.read(_HEAD_BYTES))
        return ""

    @cached_property
    def kind(self) -> str:
        head = self.head
        kind = next((kind for kind, sign in _SIGNS.items() if sign.search(head[:2048])), PREDICTIONS)
        # A tool that sorts keys, such as `jq -S`, moves a report's mark from its start.
        may_be_report = self.path.suffix == ".json" and self.source.size <= _LARGEST_SEARCHED
        if kind == PREDICTIONS and may_be_report and _REPORT_START.match(head):
            return REPORT if _REPORT_MARK.search(start_of(self.path.read_bytes())) else kind
        return kind

    @cached_property
    def saved(self) -> dict[str, SavedReport]:
        return saved_reports(read_json(self.source.name), self.source.name, self.path.stem)

    @property
    def first_row(self) -> FirstRow | None:
        return self._look.first_row

    @property
    def fault(self) -> InputError | None:
        """Why it has no first row, unless that is because it is empty."""
        return self._look.fault

    @property
    def fields(self) -> tuple[str, ...]:
        """Those of its first sound row or, failing that, of its first record."""
        return self._look.fields

    @cached_property
    def _look(self) -> _Look:
        reader = self._reader(_ROWS_TO_RECOGNISE, unescape_newlines=False)  # deciding that may take the whole file
        try:
            first_row = self._first_saved_row() if self.kind == REPORT else self._first_row(reader)
            fault = None if first_row else next(iter(reader.findings.skipped), None)
        except InputError as error:
            first_row, fault = None, error
        return _Look(
            first_row, fault, tuple(name for name in reader.fields or reader.first_record if type(name) is str)
        )

    def _first_saved_row(self) -> FirstRow:
        report = next(iter(self.saved.values()))
        return FirstRow(report.benchmark, report.table.task[0])

    def _first_row(self, reader: Reader) -> FirstRow | None:
        with closing(reader.chunks(self.source)) as chunks:
            if (first := next(chunks, None)) is None:
                return None
        return FirstRow(
            benchmark=catalogue.get_benchmark(first.benchmark[0]),
            task=first.task[0],
            basis=first.basis[0],
            layout=reader.layout,
            names_its_task=reader.task_names.are_in_rows,
            is_sure=reader.task_names.is_sure,
            is_divisible=reader.is_divisible,
        )

    @property
    def benchmark(self) -> Benchmark | None:
        return PRO if self.kind == SUMMARY else self.first_row and self.first_row.benchmark

    @property
    def namespace(self) -> Namespace:
        """The task names that mean something in its path."""
        benchmark = self.benchmark or (self.source.named_task and self.source.named_task.benchmark)
        return catalogue.namespace_of(benchmark) if benchmark else catalogue.longbench()

    @cached_property
    def meaning(self) -> PathMeaning:
        """Only the task that it holds is looked for. Any other task's name in its path is a part of its run's name."""
        return meaning_in(self.namespace, self.path, self.first_row and self.first_row.task)

    @cached_property
    def dataset(self) -> str | None:
        """The one task that it holds, if its path names that."""
        if self.kind == SUMMARY or not self.first_row:
            return self.meaning.listed.task.name if self.meaning.listed and self.kind != SUMMARY else None
        task = self.first_row.task
        if self.meaning.listed:
            may_hold_more = self.meaning.is_loose and self.first_row.names_its_task
            return None if may_hold_more and len(self.sample.rows.task.values) > 1 else task
        return task if any(self.is_its_task(folder) for folder in self.meaning.parts[:-1]) else None

    def is_its_task(self, name: str) -> bool:
        word = self.namespace.pattern.fullmatch(name)
        listed = word and self.namespace.find(word[1])
        return bool(listed and self.first_row and listed.task.name == self.first_row.task)

    @property
    def tasks(self) -> list[str]:
        if self.first_row and (self.dataset or not self.first_row.names_its_task):
            return [self.first_row.task]
        return list(self.sample.rows.task.values)

    @cached_property
    def links(self) -> int:
        """How many links its path leads through."""
        path = Path(os.path.abspath(self.path))
        return sum(map(os.path.islink, (path, *path.parents)))

    @cached_property
    def sample(self) -> Sample:
        """Its first rows, without scores."""
        return self._rows(_SAMPLE_ROWS, _SAMPLE_BYTES)

    @cached_property
    def rows(self) -> Table:
        return (self.sample if self.sample.is_whole else self._rows(math.inf, math.inf)).rows

    def _rows(self, most_rows: float, most_bytes: float) -> Sample:
        if self.kind == REPORT:
            return Sample(concatenate([report.table for report in self.saved.values()]), True)
        reader, tables = self._reader(math.inf, self.options.unescape_newlines), []
        with closing(reader.chunks(self.source)) as chunks, suppress(InputError):  # scoring will name the fault
            for chunk in chunks:
                tables.append(unscored_table(chunk, catalogue.with_guests(catalogue.get_benchmark(chunk.benchmark[0]))))
                if reader.findings.rows_read >= most_rows or reader.findings.bytes_read >= most_bytes:
                    return Sample(concatenate(tables), False)
        return Sample(concatenate(tables), True)

    def _reader(self, most_skipped: float, unescape_newlines: bool | None) -> Reader:
        options = replace(self.options, where=(), most_skipped=most_skipped, takes_stored_scores=False)
        return Reader(replace(options, unescape_newlines=unescape_newlines))


LeftOut = dict[FoundFile, str]
"""Files that are not scored, with their reasons. An empty reason leaves a file out in silence."""
