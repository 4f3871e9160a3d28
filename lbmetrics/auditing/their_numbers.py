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
from lbmetrics.errors import InputError, brief
from lbmetrics.evaluation import open_source
from lbmetrics.reading import fields, values
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.rows import place
from lbmetrics.reports import stored
from lbmetrics.reports.report import Report

OWN_ROWS = "rows"
_KINDS = "a result.json, a result.txt, a Pro summary, or rows with a `score` or `metric`"


def readings(rescorer: Rescorer, against: Any) -> list[Claims]:
    """The ways to read their numbers, the strictest first."""
    if not isinstance(against, Mapping | Report | str | os.PathLike):
        raise InputError(f"against cannot be {brief(against)}. Give a report, or the path of {_KINDS}.")
    if isinstance(against, Report):
        return _from_report(rescorer, against)
    name = "The numbers to check" if isinstance(against, Mapping) else os.fspath(against)
    try:
        found = _from_record(rescorer, against) if isinstance(against, Mapping) else _from_path(rescorer, name)
    except InputError as error:
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from None
    if not found or not found[0].claims:
        origin = "The run's own files" if name == OWN_ROWS else name
        raise InputError(f"{origin}: there is no number for this run's rows. Give {_KINDS}.")
    return found


def _from_path(rescorer: Rescorer, path: str) -> list[Claims]:
    source = rescorer.report._source
    own = {file.path.resolve() for file in source.files} if source else set()
    if path == OWN_ROWS or (os.path.exists(path) and {f.path.resolve() for f in open_source(path).files} == own):
        return claims.row_claims(rescorer, [row.stored for row in rescorer.rows])
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text = stored.read_text(path)
        if text.startswith("Model\t") and rescorer.report.benchmark == "v2":
            return [claims.result_txt_claims(rescorer, text)]
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict) and record.get("format") == stored.REPORT_FORMAT:
            return _from_report(rescorer, Report.load(path))
        if isinstance(record, dict) and not fields.plan(tuple(record))["score"]:
            return _from_record(rescorer, record)
    rows = []
    for file, line, record in open_source(path).records():
        if not isinstance(record, Mapping):
            raise InputError(f"{place(str(file and file.path), line)}: this is not a row with a score. Give {_KINDS}.")
        rows += flatten(record)
    return claims.row_claims(rescorer, _aligned(rescorer, rows))


def _from_report(rescorer: Rescorer, report: Report) -> list[Claims]:
    """A report's rows are paired by content where they have no ids, since v1 files come in any order."""
    theirs, ours = _row_keys(report), _row_keys(rescorer.report)
    scores = dict(zip(theirs, report._table.score, strict=True))
    if scores.keys().isdisjoint(ours):
        raise InputError("The report shares no question with the run. Give a report of the same predictions.")
    return claims.row_claims(rescorer, [scores.get(key) for key in ours])


def _row_keys(report: Report) -> list[Hashable]:
    """A key for each row. Rows of one question and repeat number are told apart by their order."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return [(key, next(turns[key])) for key in zip(report._table.question_keys(), report._table.repeat, strict=True)]


def _from_record(rescorer: Rescorer, record: Mapping[str, Any]) -> list[Claims]:
    family = rescorer.report._settings.family
    if family == "pro":
        return [claims.summary_claims(rescorer, record)] if "average_overall_metric" in record else []
    if record and all(isinstance(scores, list) for scores in record.values()):  # each dataset's row scores, in order
        by_row: list[float | None] = [None] * len(rescorer.rows)
        for name, rows in rescorer.by_task(range(len(by_row))).items():
            if len(scores := record.get(name, rows)) != len(rows):
                raise InputError(
                    f"it has {len(scores)} scores for {name}, and the run {len(rows)} rows. Check the run."
                )
            for row, score in zip(rows, record.get(name, ()), strict=False):
                by_row[row] = values.stored_score(score)
        return claims.row_claims(rescorer, by_row)
    return [claims.result_claims(rescorer, record)] if family == "v1" else []


def _aligned(rescorer: Rescorer, records: list[Any]) -> list[float | None]:
    """Their score for each of our rows: by id and repeat where those tell rows apart, or else by position."""

    def read(record: Any, *names: str) -> Any:
        found = fields.plan(tuple(record))
        return next((record[key] for name in names for key in found[name]), None)

    rouge_only = rescorer.report.leaderboard_range is not None
    scores = [
        values.stored_score(record["rouge_l"] if rouge_only and "rouge_l" in record else read(record, "score", "judge"))
        for record in records
    ]
    keys = [(values.label(read(record, "id")), values.whole_number(read(record, "bon_idx"))) for record in records]
    if len(by_key := dict(zip(keys, scores, strict=True))) == len(keys) and all(name for name, _ in keys):
        return [by_key.get((row.id, row.repeat)) for row in rescorer.rows]
    if len(scores) != len(rescorer.rows):
        raise InputError(f"its {len(scores)} rows have no distinct ids, and the run has {len(rescorer.rows)}. Add ids.")
    return scores
