"""Telling what kind of thing a run is audited against, and turning it into claims."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lbmetrics.auditing import row_claims
from lbmetrics.auditing.figure_claims import NO_NUMBERS, RunNames, figure_claims
from lbmetrics.auditing.number_formats import RUN_TITLES, Lines, NumberReader, by_run, cell_value
from lbmetrics.auditing.search import Claims
from lbmetrics.base.files import read_text
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.saved_reports import REPORT_FORMAT
from lbmetrics.results.report import Report
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import runs_in
from lbmetrics.suites.benchmark import Benchmark

KINDS_OF_FILE = "a result.json, a result.txt, a table of scores, a Pro summary, or rows with a `score` or `metric`"


def readings(run: Run, against: object, *, is_shared: bool = False) -> list[Claims]:
    """The ways to read their numbers, the strictest first. A file that `is_shared` must name the run."""
    if isinstance(against, Report):
        return list(row_claims.row_claims(run, row_claims.from_report(run, against._run)))
    if isinstance(against, bool) or not isinstance(against, Mapping | str | os.PathLike | int | float):
        raise InputError(
            f"against cannot be {brief(against)}. Give a report, a number, or the path of {KINDS_OF_FILE}."
        )
    is_path = isinstance(against, os.PathLike) or (
        isinstance(against, str) and (os.path.exists(against) or cell_value(against) is None)
    )
    name = os.fspath(against) if isinstance(against, str | os.PathLike) and is_path else "The numbers to check"
    try:
        found = list(_from_path(run, name, is_shared) if is_path else _from_json(run, against, None, is_shared))
        if not found:
            message = f"there is no number for {run.name or 'this run'}'s rows. Give {KINDS_OF_FILE}."
            raise InputError(message, code=NO_NUMBERS)
    except RecursionError:
        raise InputError(f"it is nested too deeply. Give {KINDS_OF_FILE}.").at(name) from None
    except InputError as error:
        raise (error if error.path else error.at(name) if is_path else error.about(name)) from None
    return found


def _from_path(run: Run, path: str, is_shared: bool) -> Iterator[Claims]:
    run_files = {os.path.realpath(origin.file) for origin in run.table.origin.values}
    if {os.path.realpath(source.name) for source in dataset_inputs(path)} == run_files:
        return row_claims.row_claims(run, row_claims.RowScores(run.table.stored))
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text = read_text(path)
        try:
            document = json.loads(text)
        except ValueError:
            reader = _reader_for(run)
            rows = [] if text.lstrip().startswith(("{", "[")) else _table_rows(reader, text)
            if rows and not _are_rows(run, rows[0], len(rows) - 1):
                return figure_claims(RunNames(run, reader), _table_lines(reader, text), Path(path), is_shared=is_shared)
        else:
            if isinstance(document, dict) and document.get("format") == REPORT_FORMAT:
                return row_claims.row_claims(run, row_claims.from_report(run, runs_in(document, path)[0]))
            records = document if isinstance(document, list) else [document]
            if not (records and isinstance(records[0], dict) and _are_rows(run, list(records[0]), len(records))):
                return _from_json(run, document, Path(path), is_shared)
    if is_shared:  # the scores of rows name no run
        return iter([])
    flat = [row for source in dataset_inputs(path) for *_, record in raw_records(source) for row in flatten(record)]
    return row_claims.row_claims(run, row_claims.from_records(run, flat))


def _from_json(run: Run, document: object, path: Path | None, is_shared: bool) -> Iterator[Claims]:
    if isinstance(document, Mapping) and "average_overall_metric" in document:
        return iter([] if is_shared else [row_claims.summary_claims(run, document)])
    if isinstance(document, Mapping) and any(isinstance(document.get(name), list) for name in run.table.task.values):
        lists = {task: scores for task, scores in document.items() if isinstance(scores, list)}
        return iter([]) if is_shared else row_claims.row_claims(run, row_claims.from_lists(run, lists))
    reader = _reader_for(run)
    return figure_claims(RunNames(run, reader), by_run(reader.in_json(document)), path, is_shared=is_shared)


def _are_rows(run: Run, names: Sequence[str], count: int) -> bool:
    """Whether records with these fields are the scores of rows, as opposed to those of datasets or runs."""
    keys = fields.plan(tuple(names))
    names_runs = any(name.lower() in RUN_TITLES for name in names)
    is_one_each = count == len(run.table) > len(run.table.task.values) and not names_runs
    return bool(
        (keys["score"] or keys["judge"]) and (keys["id"] or keys["prediction"] or keys["answer"] or is_one_each)
    )


# Each run of a sweep looks into the same table, which is therefore read once.


def _reader_for(run: Run) -> NumberReader:
    return _reader(run.benchmark, tuple(run.sheet.length_labels[0]))


@functools.lru_cache(maxsize=1)
def _reader(benchmark: Benchmark, lengths: tuple[str, ...]) -> NumberReader:
    return NumberReader(benchmark, lengths)


@functools.lru_cache(maxsize=1)
def _table_rows(reader: NumberReader, text: str) -> list[list[str]]:
    return reader.table_rows(text)


@functools.lru_cache(maxsize=1)
def _table_lines(reader: NumberReader, text: str) -> Lines:
    return by_run(reader.in_table(_table_rows(reader, text)))
