"""Explaining rows of a run, which a report holds no text for."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import islice
from typing import Any

from lbmetrics.errors import InputError
from lbmetrics.evaluation import open_rows
from lbmetrics.metrics.base import Explanation
from lbmetrics.profiles import Profile
from lbmetrics.reading.rows import Row
from lbmetrics.registry import get_task, make_scorer
from lbmetrics.reports.report import Report
from lbmetrics.reports.scoring import checksum, gold_checksum, stored_result
from lbmetrics.scorer import Scorer


def _explained(row: Row, scorer_of: Callable[[str], Scorer]) -> Explanation:
    if row.basis != "reply":
        return Explanation(*stored_result(row), extracted=(row.reply,) if row.basis == "pred" and row.reply else ())
    return scorer_of(row.task.name).explain(row.reply, row.answers, row.language, row.classes)


def find_and_explain(
    rows_or_paths: Any, row: int, profile: str | Profile | None = None, **options: Any
) -> tuple[Row, Explanation]:
    run = open_rows(rows_or_paths, profile, **options)
    if row < 1 or (found := next(islice(run.rows, row - 1, None), None)) is None:
        raise InputError(f"There is no row {row}. Rows are counted from 1, among those that are selected.")
    return found, _explained(found, run.scorer)


def explain_row(rows_or_paths: Any, row: int = 1, profile: str | Profile | None = None, **options: Any) -> Explanation:
    """Explain a run's nth row, counted from 1 among those that `where` selects. `options` are `evaluate`'s."""
    return find_and_explain(rows_or_paths, row, profile, **options)[1]


def reread(report: Report, wanted: Collection[int]) -> dict[int, tuple[Row, Explanation]]:
    """Some rows of a report, read again and explained. Rows that are gone or have changed are left out."""
    table, source = report._table, report._source
    if source is None or not source.can_reread:
        return {}
    at = {(table.file[row], table.line[row], table.reply[row], table.gold[row]): row for row in wanted}
    places, found = {key[:2] for key in at}, {}
    try:
        for row in source:
            if (row.file, row.line) in places:
                index = at.get((row.file, row.line, checksum(row.reply), gold_checksum(row.answers)))
                if index is not None:
                    found[index] = row
    except InputError:
        return {}
    return {
        index: (row, _explained(row, lambda name: make_scorer(get_task(name), report.profile, report._embedder)))
        for index, row in found.items()
    }
