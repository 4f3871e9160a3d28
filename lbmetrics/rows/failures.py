"""Failed requests that were sent again, and so no longer count."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from lbmetrics.rows.table import Table


class Retries(Enum):
    """Which other rows of a failed request's question are further tries at it."""

    LATER = auto()
    """Those further down its file, and those in other files."""
    ANYWHERE = auto()
    """All, since the log's order means nothing."""
    NONE = auto()
    """None, since the rows of a question are its rollouts."""


def replaced_failures(table: Table, retries: Retries | None) -> NDArray[np.bool_]:
    """The failures that another try stands in for: a success or, where every try failed, the last of them.

    Where the tool that wrote the rows is unknown, so are its `retries`, and they are taken to come later.
    """
    has_failed, is_replaced = table.basis.among("error"), np.zeros(len(table), bool)
    if retries is Retries.NONE or not has_failed.any():
        return is_replaced
    questions = _question_names(table)
    tries: dict[Hashable, list[int]] = {questions[row]: [] for row in np.flatnonzero(has_failed).tolist()}
    for row, question in enumerate(questions):
        if question is not None and question in tries:
            tries[question].append(row)
    for rows in tries.values():
        for failure in (row for row in rows if has_failed[row]):
            others = (row for row in reversed(rows) if _is_one_request(table, row, failure))
            is_replaced[failure] = any(
                row > failure
                or (not has_failed[row] and (retries is Retries.ANYWHERE or table.origin[row] != table.origin[failure]))
                for row in others
            )
    return is_replaced


def _question_names(table: Table) -> list[Hashable]:
    """Each row's id or, failing that, its gold and count of words. `None` for a row with neither."""
    within = (table.column(name) for name in table.id_within)
    ids = zip(table.task, table.id, *within, strict=True)
    contents = zip(table.task, table.gold.tolist(), table.length, strict=True)
    return [
        by_id if by_id[1] is not None else by_content if type(by_content[2]) is int else None
        for by_id, by_content in zip(ids, contents, strict=True)
    ]


def _is_one_request(table: Table, row: int, other: int) -> bool:
    """A request for several samples has no repeat's number when it fails, and a failure may have no gold."""
    repeats, golds = {table.repeat[row], table.repeat[other]}, {int(table.gold[row]), int(table.gold[other])}
    return len(repeats - {None}) < 2 and len(golds - {0}) < 2
