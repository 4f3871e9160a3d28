"""Which rows stand in a run a second time: by their ids or, where those cannot tell, by what they hold."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lbmetrics.rows.table import Table

# This many rows in a row do not meet again by chance, unless few of them differ.
_STRETCH, _DISTINCT_IN_A_STRETCH = 8, 6
# Real counts of words are nearly all distinct. Where more rows than this share each, they are labels or stand-ins.
_MOST_ROWS_A_LENGTH = 3
# How many times likelier than chance it must be that one pair of rows shares gold and length, or that several do.
_ODDS_FOR_ONE, _ODDS_FOR_SEVERAL, _SEVERAL = 100, 10, 6
_SHARE_OF_GOLDS_IN_PAIRS = 2 / 3
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Marks = NDArray[np.bool_]
_Hashes = NDArray[np.uint64]


def duplicates_by_id(table: Table, *, unnumbered_are_repeats: bool) -> Marks:
    """The rows that have the id and the repeat number of an earlier one."""
    questions = table.questions
    if len(questions) == len(table):
        return np.zeros(len(table), bool)
    repeats = questions.repeats if unnumbered_are_repeats else table.repeat.codes
    return _is_seen_before(_hashed(questions.of_row, repeats))


def duplicates_by_content(table: Table, twin_golds: Mapping[str, Collection[int]]) -> Marks:
    """The rows that copy an earlier one, although no id says so.

    `twin_golds` are, for each task, the checksums of the gold of questions that are alike in the benchmark itself.
    """
    found = np.zeros(len(table), bool)
    labels = (table.column(name).codes for name in ("length", "language", "repeat", *table.own))
    contents = _hashed(table.gold, *labels)
    for task, rows in table.task.members().items():
        is_alike = _is_seen_before(contents[rows])
        if not is_alike.any():
            continue
        is_identical = _is_seen_before(_hashed(contents[rows], table.reply[rows]))
        counts = [length for length in table.length.take(rows).values if type(length) is int]
        if len(counts) > 1 and len(rows) <= _MOST_ROWS_A_LENGTH * len(counts):
            is_telling = _meet_beyond_chance(table.gold[rows], table.length.codes[rows])
            is_twin = np.isin(table.gold[rows], list(twin_golds.get(task, ())))
            found[rows] = (is_alike if is_telling else is_identical) & ~is_twin
        else:
            found[rows] = _is_one_of_many_pairs(contents[rows], is_identical)
        found[rows] |= _is_in_repeated_stretch(contents[rows])
    return found


def _meet_beyond_chance(gold: NDArray[Any], lengths: NDArray[Any]) -> bool:
    """Whether rows with one gold have one length far more often than rows with different gold do."""
    with_both, with_gold, with_length = (_pairs(column) for column in (_hashed(gold, lengths), gold, lengths))
    without_gold = len(gold) * (len(gold) - 1) // 2 - with_gold
    by_chance = with_gold * (with_length - with_both + 1) / (without_gold + 1)
    return with_both >= by_chance * (_ODDS_FOR_SEVERAL if with_both >= _SEVERAL else _ODDS_FOR_ONE)


def _pairs(values: NDArray[Any]) -> int:
    """How many pairs of rows have the same value."""
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _is_one_of_many_pairs(contents: _Hashes, is_identical: Marks) -> Marks:
    """Without lengths, two rows may well have one gold and one reply. But most gold is never there just twice."""
    _, numbers, counts = np.unique(contents, return_inverse=True, return_counts=True)
    is_second = is_identical & (counts[numbers] == 2)
    are_many = is_second.sum() >= max(_SEVERAL, _SHARE_OF_GOLDS_IN_PAIRS * len(counts))
    return np.asarray(is_second & are_many)


def _is_in_repeated_stretch(contents: _Hashes) -> Marks:
    """A restart writes a stretch of questions again, perhaps with other replies."""
    found = np.zeros(len(contents), bool)
    if len(contents) >= 2 * _STRETCH:
        stretches = sliding_window_view(contents, _STRETCH)
        starts = np.flatnonzero(_is_seen_before(_hashed(*stretches.T)))
        distinct = 1 + np.count_nonzero(np.diff(np.sort(stretches[starts])), axis=1)
        for offset in range(_STRETCH):
            found[starts[distinct >= _DISTINCT_IN_A_STRETCH] + offset] = True
    return found


def _hashed(*columns: NDArray[Any]) -> _Hashes:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = (hashes + column.astype(np.uint64)) * _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _is_seen_before(hashes: _Hashes) -> Marks:
    is_seen = np.ones(len(hashes), bool)
    is_seen[np.unique(hashes, return_index=True)[1]] = False
    return is_seen
