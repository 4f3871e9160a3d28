"""The list metrics over ragged arrays of integer ids: the batch twins of `list_formulas`, equal to the last bit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat
from operator import eq

import numpy as np
from numpy.typing import NDArray

from lbmetrics.profiles import Profile
from lbmetrics.text.answer_lines import clean_many

Integers = NDArray[np.intp]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class _Side:
    """The gold's or the predictions' items, row after row."""

    sizes: Integers  # for each row
    rows: Integers  # for each item, as are the next three
    positions: Integers
    groups: Integers  # equal items of one row share a group, on both sides
    is_last: NDArray[np.bool_]  # whether no equal item follows on this side
    last_position: Integers  # for each group; -1 where this side lacks it

    def count(self, which: NDArray[np.bool_]) -> Integers:
        return np.bincount(self.rows[which], minlength=len(self.sizes))

    def ranks(self) -> Integers:
        """Each item's rank among the distinct items of its row. It has a meaning where `is_last`."""
        before: Integers = np.cumsum(self.is_last) - self.is_last
        return before - before[np.arange(len(before)) - self.positions]


def _ids(items: Sequence[str]) -> tuple[Integers, dict[str, int]]:
    """For each item the index of its first occurrence, and that index for each distinct item."""
    first: dict[str, int] = {}
    return np.fromiter(map(first.setdefault, items, count()), np.intp, len(items)), first


def _sides(answers: Sequence[Sequence[str]], areas: Sequence[str]) -> tuple[_Side, _Side]:
    size = len(areas)
    sizes = np.fromiter(chain(map(len, answers), map(str.count, areas, repeat("\n"))), np.intp, 2 * size)
    sizes[size:] += 1
    raw_ids, distinct = _ids([*chain.from_iterable(answers), *"\n".join(areas).split("\n")])
    total = len(raw_ids)
    cleaned_id = np.empty(total, np.intp)
    cleaned_id[raw_ids == np.arange(total)] = _ids(clean_many(list(distinct)))[0]

    rows = np.repeat(np.tile(np.arange(size), 2), sizes)
    positions = np.arange(total) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # One sort brings equal items of a row together, and the low bits remember where each came from.
    bits = total.bit_length()
    keys = rows * len(distinct) + cleaned_id[raw_ids]
    if (size * len(distinct)).bit_length() + bits < 63:
        order = np.sort(keys << bits | np.arange(total)) & ((1 << bits) - 1)
    else:
        order = np.argsort(keys)
    keys = keys[order]
    groups = np.zeros(total, np.intp)
    groups[order[1:]] = np.cumsum(keys[1:] != keys[:-1])

    def side(row_span: slice, span: slice) -> _Side:
        last = np.full(total, -1)
        np.maximum.at(last, groups[span], positions[span])
        is_last = last[groups[span]] == positions[span]
        return _Side(sizes[row_span], rows[span], positions[span], groups[span], is_last, last)

    split = int(sizes[:size].sum())
    return side(slice(size), slice(split)), side(slice(size, None), slice(split, None))


def accuracy(answers: Sequence[Sequence[str]], areas: Sequence[str], profile: Profile) -> Floats:
    gold = clean_many([items[0] for items in answers])
    predicted = clean_many([area.partition("\n")[0] for area in areas])
    return np.fromiter(map(eq, gold, predicted), bool, len(areas)).astype(np.float64)


def f1(answers: Sequence[Sequence[str]], areas: Sequence[str], profile: Profile) -> Floats:
    gold, predicted = _sides(answers, areas)
    common = gold.count(gold.is_last & (predicted.last_position[gold.groups] >= 0))
    precision, recall = common / predicted.count(predicted.is_last), common / gold.count(gold.is_last)
    return (2 * precision * recall) / np.where(common > 0, precision + recall, 1.0)


def subem(answers: Sequence[Sequence[str]], areas: Sequence[str], profile: Profile) -> Floats:
    gold, predicted = _sides(answers, areas)
    total = np.maximum(gold.sizes, predicted.sizes) if profile.subem == "larger" else gold.sizes
    return gold.count(predicted.last_position[gold.groups] >= 0) / total


def pairwise(answers: Sequence[Sequence[str]], areas: Sequence[str], profile: Profile) -> Floats:
    gold, predicted = _sides(answers, areas)
    positions = predicted.last_position[gold.groups]
    found = gold.count(positions >= 0)
    rows, positions = gold.rows[positions >= 0], positions[positions >= 0]
    # Compare each found item with the one 1, 2, ... places after it, for as long as its row lasts.
    following = np.cumsum(found)[rows] - np.arange(len(rows)) - 1
    in_order = np.zeros(len(rows))
    firsts, distance = np.flatnonzero(following), 1
    while len(firsts):
        in_order[firsts] += positions[firsts] < positions[firsts + distance]
        firsts = firsts[following[firsts] > distance]
        distance += 1
    size = np.maximum(gold.sizes, predicted.sizes) if profile.pairwise == "larger" else predicted.sizes
    scores: Floats = np.bincount(rows, in_order, len(areas)) / np.maximum(size * (size - 1) // 2, 1)
    if profile.pairwise == "larger":
        scores[(size == 1) & (found == 1)] = 1.0
    return scores


def ndcg(answers: Sequence[Sequence[str]], areas: Sequence[str], profile: Profile) -> Floats:
    gold, predicted = _sides(answers, areas)
    discounts = np.array([math.log2(rank + 2) for rank in range(gold.sizes.max())])  # np.log2 may differ by a bit

    def discounted(side: _Side) -> Floats:
        ranks, cutoffs, gold_positions = side.ranks(), gold.sizes[side.rows], gold.last_position[side.groups]
        counted = side.is_last & (ranks < cutoffs) & (gold_positions >= 0)
        terms = (cutoffs - gold_positions)[counted] / discounts[ranks[counted]]
        return np.bincount(side.rows[counted], terms, len(areas)).astype(np.float64)  # bincount adds left to right

    return discounted(predicted) / discounted(gold)
