"""Reading the file that a run is audited against."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import count
from typing import Any

from lbmetrics.auditing import claims
from lbmetrics.auditing.claims import Claims
from lbmetrics.auditing.rescoring import Rescorer
from lbmetrics.base import values
from lbmetrics.base.decoding import read_text
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.records import Record
from lbmetrics.runs import stored
from lbmetrics.runs.report import Report, run_of
from lbmetrics.statistics.table import Table

OWN_ROWS = "rows"
_KINDS = "a result.json, a result.txt, a Pro summary, or rows with a `score` or `metric`"


def readings(rescorer: Rescorer, run_name: str, against: object) -> list[Claims]:
    """The ways to read their numbers, the strictest first."""
    if not isinstance(against, Mapping | Report | str | os.PathLike):
        raise InputError(f"against cannot be {brief(against)}. Give a report, or the path of {_KINDS}.")
    if isinstance(against, Report):
        return _from_report(rescorer, against)
    name = "The numbers to check" if isinstance(against, Mapping) else os.fspath(against)
    try:
        found = (
            _from_record(rescorer, against) if isinstance(against, Mapping) else _from_path(rescorer, run_name, name)
        )
    except InputError as error:
        raise (error if error.path else error.at(name)) from None
    if not found or not found[0].claims:
        origin = "The run's own files" if name == OWN_ROWS else name
        raise InputError(f"{origin}: there is no number for this run's rows. Give {_KINDS}.")
    return found


def _from_path(rescorer: Rescorer, run_name: str, path: str) -> list[Claims]:
    own = {os.path.realpath(origin.file) for origin in rescorer.run.table.origin.values}
    if path == OWN_ROWS or {os.path.realpath(source.name) for source in dataset_inputs(path)} == own:
        return claims.row_claims(rescorer, rescorer.text.stored)
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text = read_text(path)
        if text.startswith("Model\t"):
            return [claims.result_txt_claims(rescorer, run_name, text)]
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict) and record.get("format") == stored.REPORT_FORMAT:
            return _from_report(rescorer, Report.load(path))
        if isinstance(record, dict) and not fields.plan(tuple(record))["score"]:
            return _from_record(rescorer, record)
    rows = [row for source in dataset_inputs(path) for *_, record in raw_records(source) for row in flatten(record)]
    return claims.row_claims(rescorer, _aligned(rescorer, rows))


def _from_report(rescorer: Rescorer, report: Report) -> list[Claims]:
    """A report's rows are paired by content where they have no ids, since v1 files come in any order."""
    theirs, ours = _row_keys(run_of(report).table), _row_keys(rescorer.run.table)
    scores = dict(zip(theirs, report.scores.tolist(), strict=True))
    if scores.keys().isdisjoint(ours):
        raise InputError("The report shares no question with the run. Give a report of the same predictions.")
    return claims.row_claims(rescorer, [scores.get(key) for key in ours])


def _row_keys(table: Table) -> list[Hashable]:
    """A key for each row. Rows of one question and repeat number are told apart by their order."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return [(key, next(turns[key])) for key in zip(table.question_keys(), table.repeat, strict=True)]


def _from_record(rescorer: Rescorer, record: Mapping[str, Any]) -> list[Claims]:
    if "average_overall_metric" in record:
        return [claims.summary_claims(rescorer, record)]
    if record and all(isinstance(scores, list) for scores in record.values()):  # each dataset's row scores, in order
        by_row: list[float | None] = [None] * len(rescorer.text)
        for name, rows in rescorer.run.table.task.members().items():
            if len(scores := record.get(name, rows)) != len(rows):
                raise InputError(
                    f"it has {len(scores)} scores for {name}, and the run {len(rows)} rows. Check the run."
                )
            for row, score in zip(rows, record.get(name, ()), strict=False):
                by_row[row] = values.stored_score(score)
        return claims.row_claims(rescorer, by_row)
    return [claims.result_claims(rescorer, record)]


def _aligned(rescorer: Rescorer, records: list[Record]) -> list[float | None]:
    """Their score for each of our rows: by id and repeat where those tell rows apart, or else by position."""

    def read(record: Record, *names: str) -> object:
        found = fields.plan(tuple(record))
        return next((record[key] for name in names for key in found[name]), None)

    rouge_only = rescorer.run.leaderboard_range is not None
    scores = [
        values.stored_score(record["rouge_l"] if rouge_only and "rouge_l" in record else read(record, "score", "judge"))
        for record in records
    ]
    keys = [(values.label(read(record, "id")), values.whole_number(read(record, "bon_idx"))) for record in records]
    if len(by_key := dict(zip(keys, scores, strict=True))) == len(keys) and all(name for name, _ in keys):
        return list(map(by_key.get, zip(rescorer.text.id, rescorer.text.repeat, strict=True)))
    if len(scores) != len(rescorer.text):
        raise InputError(f"its {len(scores)} rows have no distinct ids, and the run has {len(rescorer.text)}. Add ids.")
    return scores
