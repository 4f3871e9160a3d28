"""Telling what kind of file a run is audited against, and turning it into claims."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.auditing import row_claims
from lbmetrics.auditing.claims import Claims
from lbmetrics.auditing.figure_claims import figure_claims
from lbmetrics.auditing.numbers import json_numbers, table_numbers, table_rows
from lbmetrics.auditing.summary_claims import summary_claims
from lbmetrics.base.decoding import read_text
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.path_patterns import meaning_in
from lbmetrics.runs import stored
from lbmetrics.runs.report import Report, run_of
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.suites import catalogue

OWN_ROWS = "rows"
_KINDS = "a result.json, a result.txt, a table of scores, a Pro summary, or rows with a `score` or `metric`"


class Together(NamedTuple):
    """Files that each hold the numbers for a part of the run, such as one length."""

    paths: Sequence[Path]


def _together(of_each_file: Sequence[Sequence[Claims]]) -> list[Claims]:
    """The files were written by one scorer, so they are read in the same way."""
    joined = []
    for way in range(max(map(len, of_each_file))):
        parts = [ways[min(way, len(ways) - 1)] for ways in of_each_file]
        notes = dict.fromkeys(note for part in parts for note in part.notes)
        is_one_average = len(parts) == 1 and parts[0].is_one_average
        joined.append(Claims([claim for part in parts for claim in part.claims], list(notes), is_one_average))
    return joined


def readings(run: ScoredRun, run_name: str, against: object) -> list[Claims]:
    """The ways to read their numbers, the strictest first."""
    if isinstance(against, Together):
        return _together([readings(run, run_name, path) for path in against.paths])
    if isinstance(against, Report):
        return list(row_claims.row_claims(run, row_claims.from_table(run, run_of(against).table)))
    if isinstance(against, bool) or not isinstance(against, Mapping | str | os.PathLike | int | float):
        raise InputError(f"against cannot be {brief(against)}. Give a report, a number, or the path of {_KINDS}.")
    is_path = isinstance(against, os.PathLike) or (
        isinstance(against, str) and (os.path.exists(against) or not any(json_numbers(against)))
    )
    name = os.fspath(against) if isinstance(against, str | os.PathLike) and is_path else "The numbers to check"
    try:
        found = [
            own
            for own in (_from_path(run, run_name, name) if is_path else _from_json(run, run_name, against))
            if own.claims
        ]
    except InputError as error:
        raise (error if error.path else error.at(name)) from None
    if not found:
        origin = "The run's own files" if name == OWN_ROWS else name
        raise InputError(
            f"there is no number for {run_name or 'this run'}'s rows. Give {_KINDS}.", code="no_numbers"
        ).about(origin)
    return found


def _from_path(run: ScoredRun, run_name: str, path: str) -> Iterator[Claims]:
    own = {os.path.realpath(origin.file) for origin in run.table.origin.values}
    if path == OWN_ROWS or {os.path.realpath(source.name) for source in dataset_inputs(path)} == own:
        return row_claims.row_claims(run, run.text.stored if run.text else ())
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text, beside = read_text(path), _rows_beside(run, Path(path))
        task_names = catalogue.namespace_of(run.benchmark).pattern
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            rows = [] if text.lstrip().startswith(("{", "[")) else table_rows(text, task_names)
            if rows and not _are_rows(run, rows[0], len(rows) - 1):
                return figure_claims(run, run_name, table_numbers(rows, task_names), beside)
        else:
            if isinstance(document, dict) and document.get("format") == stored.REPORT_FORMAT:
                return row_claims.row_claims(run, row_claims.from_table(run, stored.parse(document, path)[0].run.table))
            records = document if isinstance(document, list) else [document]
            if not (records and isinstance(records[0], dict) and _are_rows(run, list(records[0]), len(records))):
                return _from_json(run, run_name, document, beside)
    flat = [row for source in dataset_inputs(path) for *_, record in raw_records(source) for row in flatten(record)]
    return row_claims.row_claims(run, row_claims.from_records(run, flat))


def _are_rows(run: ScoredRun, names: list[str], count: int) -> bool:
    """Whether records with these fields are the scores of rows, as opposed to those of datasets or runs."""
    keys = fields.plan(tuple(names))
    is_one_each = count == len(run.table) > len(run.table.task.values)
    return bool(
        (keys["score"] or keys["judge"]) and (keys["id"] or keys["prediction"] or keys["answer"] or is_one_each)
    )


def _rows_beside(run: ScoredRun, path: Path) -> NDArray[np.bool_] | None:
    """The rows of the dataset that a file is named after, or else those in its folder."""
    in_folder = run.table.origin.where(
        lambda origin: origin.file and Path(origin.file).absolute().parent == path.absolute().parent
    )
    named = meaning_in(catalogue.namespace_of(run.benchmark), path).listed
    return next((rows for rows in (run.table.task.among(named and named.task.name), in_folder) if rows.any()), None)


def _from_json(
    run: ScoredRun, run_name: str, document: object, beside: NDArray[np.bool_] | None = None
) -> Iterator[Claims]:
    if isinstance(document, Mapping) and "average_overall_metric" in document:
        return iter([summary_claims(run, document)])
    if isinstance(document, Mapping) and any(isinstance(document.get(name), list) for name in run.table.task.values):
        return row_claims.row_claims(
            run, row_claims.from_lists(run, {k: v for k, v in document.items() if isinstance(v, list)})
        )
    return figure_claims(run, run_name, json_numbers(document), beside)
