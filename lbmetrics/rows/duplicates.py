"""Rows that another row of the same question replaces: duplicates after a restart, and failed requests."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lbmetrics.rows.index import Match
from lbmetrics.rows.table import Marks, Table, turns_within


def duplicate_rows(table: Table, match: Match | None, *, unnumbered_are_repeats: bool = False) -> Marks:
    """All but the last row of each question and repeat. A failed request comes before any answered one."""
    if table.questions.copies is None and not (match and match.is_identified.any()):
        return np.zeros(len(table), bool)
    questions, room = _questions(table, match)
    repeats = table.questions.repeats if unnumbered_are_repeats else table.repeat.codes
    last_first = (-np.arange(len(table)), table.basis.among("error"))
    return turns_within(table.task.codes, questions, repeats, order=last_first) >= room


def retried_failures(table: Table, match: Match | None) -> Marks:
    """The failed requests that were sent again. If every try failed, the last one stays."""
    has_failed = table.basis.among("error")
    # A request for several samples has no repeat number when it fails.
    questions, room = _questions(table, match)
    answered_first = turns_within(table.task.codes, questions, order=(-np.arange(len(table)), has_failed))
    return np.asarray(
        has_failed & np.where(table.repeat.among(None), answered_first >= room, duplicate_rows(table, match))
    )


def _questions(table: Table, match: Match | None) -> tuple[NDArray[np.uint64], NDArray[np.intp] | int]:
    """Each row's question, and how many rows of one repeat it may have."""
    numbers = table.questions.of_row.astype(np.uint64)
    if match is None:
        return numbers, 1
    # The numbers count down from the top, since the digests of gold alone are small.
    return np.where(match.is_identified, match.digest, ~numbers), np.where(match.is_identified, match.official, 1)
