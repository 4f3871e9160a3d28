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

from lbmetrics.base.files import read_json, start_of
from lbmetrics.errors import InputError
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.layouts import Layout
from lbmetrics.reading.path_patterns import TASK, PathMeaning, meaning_in
from lbmetrics.reading.reader import Reader, ReadOptions
from lbmetrics.reading.saved_reports import SavedReport, saved_reports
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.scoring.grader import unscored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import Namespace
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
    question: object = None
    """Its id and repeat, if it has an id and its request did not fail."""
    reply: str | None = None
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
    root: Path = Path()
    """The folder that the caller's pattern starts from."""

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
            question=first.id[0] and first.basis[0] != "error" and (first.task[0], first.id[0], first.repeat[0]),
            reply=first.reply[0] or "",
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

    @property
    def task(self) -> str | None:
        """That of its first row or, failing that, the one that its path names."""
        if self.first_row:
            return self.first_row.task
        return self.source.named_task.task.name if self.source.named_task and self.kind != SUMMARY else None

    @cached_property
    def meaning(self) -> PathMeaning:
        """Only the task that it holds is looked for. Any other task's name in its path is a part of its run's name."""
        return meaning_in(self.namespace, self.path, self.task or "", anywhere=True)

    @property
    def length(self) -> str | None:
        return (self.source.declared and self.source.declared.length) or self.meaning.length

    @cached_property
    def dataset(self) -> str | None:
        """Its task, if its path names that."""
        if self.kind != PREDICTIONS:
            return None
        is_declared = self.source.declared and self.source.declared.task
        return (
            self.task if is_declared or self.meaning.listed or any(map(self.is_its_task, self.meaning.parts)) else None
        )

    def is_its_task(self, name: str) -> bool:
        return self.with_task_marked(name) == TASK

    def with_task_marked(self, name: str) -> str:
        """With `TASK` in place of its task's name, or of any task's if it has no rows to show which is its own."""

        def marked(word: re.Match[str]) -> str:
            listed = self.namespace.find(word[1])
            return TASK if listed and self.kind != SUMMARY and self.task in (None, listed.task.name) else word[0]

        return self.namespace.pattern.sub(marked, name)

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
                tables.append(unscored_table(chunk, catalogue.get_benchmark(chunk.benchmark[0])))
                if reader.findings.rows_read >= most_rows or reader.findings.bytes_read >= most_bytes:
                    return Sample(concatenate(tables), False)
        return Sample(concatenate(tables), True)

    def _reader(self, most_skipped: float, unescape_newlines: bool | None) -> Reader:
        options = replace(self.options, where=(), most_skipped=most_skipped, takes_stored_scores=False)
        return Reader(replace(options, unescape_newlines=unescape_newlines))


LeftOut = dict[FoundFile, str]
"""Files that are not scored, with their reasons. An empty reason leaves a file out in silence."""
