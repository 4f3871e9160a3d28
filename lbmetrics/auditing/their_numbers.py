"""Telling what kind of file a run is audited against, and turning it into claims."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lbmetrics.auditing import row_claims
from lbmetrics.auditing.claims import Claims
from lbmetrics.auditing.figure_claims import figure_claims
from lbmetrics.auditing.numbers import RUN_TITLE, Number, json_numbers, table_numbers, table_rows
from lbmetrics.auditing.result_files import Ownership
from lbmetrics.auditing.summary_claims import summary_claims
from lbmetrics.base.decoding import read_text
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.path_patterns import meaning_in
from lbmetrics.reading.saved_reports import REPORT_FORMAT
from lbmetrics.results.report import Report
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage.reports import runs_in
from lbmetrics.suites import catalogue

NO_NUMBERS = "no_numbers"
KINDS_OF_FILE = "a result.json, a result.txt, a table of scores, a Pro summary, or rows with a `score` or `metric`"


def readings(run: Run, against: object, ownership: Ownership = Ownership.ANY) -> list[Claims]:
    """The ways to read their numbers, the strictest first."""
    if isinstance(against, Report):
        return list(row_claims.row_claims(run, row_claims.from_report(run, against._run)))
    if isinstance(against, bool) or not isinstance(against, Mapping | str | os.PathLike | int | float):
        raise InputError(
            f"against cannot be {brief(against)}. Give a report, a number, or the path of {KINDS_OF_FILE}."
        )
    is_path = isinstance(against, os.PathLike) or (
        isinstance(against, str) and (os.path.exists(against) or all(number.unread for number in json_numbers(against)))
    )
    name = os.fspath(against) if isinstance(against, str | os.PathLike) and is_path else "The numbers to check"
    try:
        found = [
            own
            for own in (_from_path(run, name, ownership) if is_path else _from_json(run, against, None, ownership))
            if own.claims or own.has_unread_cells
        ]
    except InputError as error:
        raise (error if error.path else error.at(name)) from None
    if not found:
        message = f"there is no number for {run.name or 'this run'}'s rows. Give {KINDS_OF_FILE}."
        raise InputError(message, code=NO_NUMBERS).about(name)
    return found


def _from_path(run: Run, path: str, ownership: Ownership) -> Iterator[Claims]:
    own = {os.path.realpath(origin.file) for origin in run.table.origin.values}
    if {os.path.realpath(source.name) for source in dataset_inputs(path)} == own:
        return row_claims.row_claims(run, row_claims.RowScores(run.table.stored))
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text, beside = read_text(path), _rows_beside(run, Path(path))
        task_names = catalogue.namespace_of(run.benchmark).pattern
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            rows, numbers = _table_in(text, task_names)
            if rows and not _are_rows(run, rows[0], len(rows) - 1):
                return figure_claims(run, numbers, beside, ownership)
        else:
            if isinstance(document, dict) and document.get("format") == REPORT_FORMAT:
                return row_claims.row_claims(run, row_claims.from_report(run, runs_in(document, path)[0]))
            records = document if isinstance(document, list) else [document]
            if not (records and isinstance(records[0], dict) and _are_rows(run, list(records[0]), len(records))):
                return _from_json(run, document, beside, ownership)
    if ownership == Ownership.NAMED:  # the scores of rows name no run
        return iter([])
    flat = [row for source in dataset_inputs(path) for *_, record in raw_records(source) for row in flatten(record)]
    return row_claims.row_claims(run, row_claims.from_records(run, flat))


@functools.lru_cache(maxsize=1)  # each run of a sweep looks into the same table
def _table_in(text: str, task_names: re.Pattern[str]) -> tuple[list[list[str]], list[Number]]:
    rows = [] if text.lstrip().startswith(("{", "[")) else table_rows(text, task_names)
    return rows, list(table_numbers(rows, task_names))


def _are_rows(run: Run, names: list[str], count: int) -> bool:
    """Whether records with these fields are the scores of rows, as opposed to those of datasets or runs."""
    keys = fields.plan(tuple(names))
    is_one_each = count == len(run.table) > len(run.table.task.values) and not any(map(RUN_TITLE.fullmatch, names))
    return bool(
        (keys["score"] or keys["judge"]) and (keys["id"] or keys["prediction"] or keys["answer"] or is_one_each)
    )


def _rows_beside(run: Run, path: Path) -> NDArray[np.bool_] | None:
    """The rows of the dataset that a file is named after, or else those in its folder."""
    in_folder = run.table.origin.where(
        lambda origin: origin.file and Path(origin.file).absolute().parent == path.absolute().parent
    )
    named = meaning_in(catalogue.namespace_of(run.benchmark), path).listed
    return next((rows for rows in (run.table.task.among(named and named.task.name), in_folder) if rows.any()), None)


def _from_json(run: Run, document: object, beside: NDArray[np.bool_] | None, ownership: Ownership) -> Iterator[Claims]:
    if isinstance(document, Mapping) and "average_overall_metric" in document:
        return iter([summary_claims(run, document)] if ownership > Ownership.NAMED else [])
    if isinstance(document, Mapping) and any(isinstance(document.get(name), list) for name in run.table.task.values):
        if ownership == Ownership.NAMED:
            return iter([])
        return row_claims.row_claims(
            run, row_claims.from_lists(run, {k: v for k, v in document.items() if isinstance(v, list)})
        )
    return figure_claims(run, json_numbers(document), beside, ownership)
