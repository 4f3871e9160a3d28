"""Rows that stand in a run twice."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lbmetrics.base.notices import some
from lbmetrics.rows.check import Check
from lbmetrics.rows.duplicates import duplicates_by_id
from lbmetrics.suites.scoresheet import Scoresheet


def duplicate_checks(sheet: Scoresheet) -> Iterator[Check]:
    table, kinds = sheet.table, []
    by_id, by_content = duplicates_by_id(table, unnumbered_are_repeats=sheet.has_repeats), sheet.copied_rows
    if by_id.any():
        ids = sorted(map(str, set(table.id.take(np.flatnonzero(by_id).tolist()))))
        kinds.append(f"{by_id.sum():,} with the id and repeat of an earlier one ({some(ids, 3)})")
    if by_content.any():
        tasks = sorted(table.task.take(np.flatnonzero(by_content)).values)
        kinds.append(
            f"{by_content.sum():,} that repeat an earlier question, to judge by the gold and length (in {some(tasks)})"
        )
    if kinds:
        rows = by_id | by_content
        yield Check(
            "duplicates",
            f"There are duplicate rows: {', and '.join(kinds)}. All were averaged, as the official scorer does.",
            "Remove them if a file was given twice, or if a restarted run appended to it.",
            cost=math.fsum(sheet.row_weights[rows]),
            rows=rows,
            objection="some rows are in it twice",
        )
