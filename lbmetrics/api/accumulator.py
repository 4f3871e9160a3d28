"""`Accumulator`: a run that is scored while its rows arrive."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.arguments import Row, Rows
from lbmetrics.base.threads import ProcessLock
from lbmetrics.errors import InputError, brief
from lbmetrics.profiles import Profile
from lbmetrics.reading.building import as_letters
from lbmetrics.reading.fields import plan
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.options import (
    FILE_OPTIONS,
    WORKER_OPTIONS,
    WOULD_DROP_ROWS,
    Keywords,
    options_for,
    takes_options,
)
from lbmetrics.reading.reader import read_chunks
from lbmetrics.results.report import Report
from lbmetrics.rows.table import Chunk, Table, concatenate, join_chunks
from lbmetrics.runs.finishing import finished_run, selected
from lbmetrics.suites import catalogue

if TYPE_CHECKING:
    from typing_extensions import Unpack

_TABLES_JOINED_AT_ONCE = 256  # a table of one row takes a hundred times the memory of a row in a long one


class Accumulator:
    """Scores rows as they arrive, and gives at any time the report that `evaluate` would give for them all.

    The arguments are those of `evaluate`. Accumulators can be pickled and shared between threads, and `a + b` or
    `sum` joins those of several processes.

    >>> running = Accumulator()
    >>> running.add([{"task": "hotpotqa", "pred": "Paris", "answers": ["Paris"]}])
    array([1.])
    >>> (running + running).report().overall
    1.0
    """

    @takes_options(without=(*WOULD_DROP_ROWS, *FILE_OPTIONS, *WORKER_OPTIONS))
    def __init__(
        self,
        profile: str | Profile | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        self._options = options_for(Accumulator.__init__, profile, options)
        self._start_empty()

    def _start_empty(self) -> None:
        self._lock = ProcessLock()
        self._benchmark: str | None = None
        self._findings = Findings()
        self._long_tables: list[Table] = []
        self._short_tables: list[Table] = []
        self._text: list[Chunk] = []

    def __len__(self) -> int:
        return self._findings.rows_read

    def __repr__(self) -> str:
        return f"<Accumulator of {len(self):,} rows>"

    def add(self, rows: Row | Rows) -> NDArray[np.float64]:
        """Score one row, an iterable of rows, a dict of columns or a data frame. After an error, nothing was added.

        Returns:
            The rows' scores, in their order.
        """
        if rows is None or isinstance(rows, str | os.PathLike):
            raise InputError(f"Cannot add {brief(rows)}. Give rows, as mappings or a data frame. evaluate takes files.")
        source, findings = Input("", held=[rows] if _is_one_row(rows) else rows, is_part=True), Findings()
        try:
            chunks = list(read_chunks([source], self._options, findings))
        except InputError as error:
            raise next(iter(findings.skipped), error) from None  # without the offer to skip it
        if not chunks:
            return np.empty(0)
        chunk = join_chunks(chunks)
        table = self._scored(chunk)
        with self._lock:
            self._take(chunk.benchmark[0], findings, [table], [chunk])
            are_letters = not self._findings.batches_with_text
        return np.array((self._scored(as_letters(chunk)) if are_letters else table).score)

    def report(self) -> Report:
        """The report of all the rows so far."""
        with self._lock:
            if self._benchmark is None:
                raise InputError("There are no rows to report on yet. Add some first.", code="no_rows")
            tables, text = [*self._long_tables, *self._short_tables], list(self._text)
            findings, benchmark = copy.deepcopy(self._findings), catalogue.get_benchmark(self._benchmark)
            are_letters = not self._findings.batches_with_text
        if are_letters:
            text = [as_letters(join_chunks(text))]
            tables = [self._scored(text[0])]
        table = concatenate(tables)
        numbered = replace(table, line=np.arange(1, len(table) + 1, dtype=np.uint32))
        get_text = partial(join_chunks, text) if self._options.keep_text else None
        run = finished_run(numbered, get_text, benchmark, self._options, findings)
        return Report(selected(replace(run, seed=self._options.seed or 0), ()))

    def __add__(self, other: object) -> Accumulator:
        return self._joined(self, other) if isinstance(other, Accumulator) else NotImplemented

    def __radd__(self, other: object) -> Accumulator:
        """`sum` starts from 0."""
        return self._joined(self) if other == 0 else NotImplemented

    def _joined(self, *parts: Accumulator) -> Accumulator:
        total = copy.copy(self)
        total._start_empty()
        for part in parts:
            with part._lock:
                if part._benchmark is not None:
                    self._check_alike(part, part._benchmark)
                    tables = [*part._long_tables, *part._short_tables]
                    total._take(part._benchmark, part._findings, tables, part._text)
        return total

    def _scored(self, chunk: Chunk) -> Table:
        benchmark = catalogue.get_benchmark(chunk.benchmark[0])
        if self._benchmark is None:
            self._options.settings(benchmark)  # refuses what cannot apply, before any long work
        return self._options.grader(benchmark).table(chunk)

    def _take(self, benchmark: str, findings: Findings, tables: Sequence[Table], text: Sequence[Chunk]) -> None:
        if self._benchmark not in (None, benchmark):
            ours, theirs = (catalogue.get_benchmark(str(name)).title for name in (self._benchmark, benchmark))
            raise InputError(f"These rows are of {theirs}, and the others of {ours}. Keep an Accumulator for each.")
        self._benchmark = benchmark
        self._findings.absorb(findings)
        self._short_tables += tables
        if len(self._short_tables) >= _TABLES_JOINED_AT_ONCE:
            self._long_tables.append(concatenate(self._short_tables))
            self._short_tables = []
        # One later reply may show that bare letters were not extracted ones, so their text is kept until then.
        if self._options.keep_text or not self._findings.batches_with_text:
            self._text += text
        else:
            self._text = []

    def _check_alike(self, other: Accumulator, benchmark_name: str) -> None:
        benchmark = catalogue.get_benchmark(benchmark_name)
        ours, theirs = (part._options.settings(benchmark) for part in (self, other))
        if ours.scoring_rules != theirs.scoring_rules or self._options.keep_text != other._options.keep_text:
            raise InputError("These accumulators were made with different options. Make them all with the same ones.")


def _is_one_row(given: object) -> bool:
    """As opposed to a dict of columns, a row has text in some field, or else a reply that is null."""
    if not isinstance(given, Mapping):
        return False
    has_null_reply = any(given[key] is None for key in plan(tuple(given))["prediction"])
    return has_null_reply or any(isinstance(value, str) for value in given.values())
