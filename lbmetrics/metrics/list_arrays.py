"""The list formulas over arrays of integer ids: the batch forms of `formulas`, equal to the last bit."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import formulas, variants
from lbmetrics.metrics.base import f_measures

# Cleaned lines as integers, made from their bytes in bulk so that no line becomes a Python object.

_SPACE, _NEWLINE = b" \n"
_WORD = 8  # bytes
_MOST_WORDS = 4  # a longer line is numbered through a dict
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], dtype=np.uint64)
_CLEAN_ASCII = bytes(
    _SPACE if code < 128 and code != _NEWLINE and chr(code).isspace() else code for code in range(256)
).lower()
_WIDE_SPACE = re.compile(r"[^\S\0-\x7f]")


def line_keys(text: str) -> list[NDArray[np.uint64]]:
    """Columns with an entry for each line. Two lines agree in every column exactly when `clean` makes them equal."""
    data = _cleaned(text)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
    starts, sizes = ends[:-1] + 1, np.diff(ends)  # with its newline, so that a line and its prefix differ
    words, longest = _words_at(data), int(sizes.max())
    columns = [
        words[starts + offset] & _FIRST_BYTES.take(sizes - offset, mode="clip")
        for offset in range(0, min(longest, _MOST_WORDS * _WORD), _WORD)
    ]
    if len(long := np.flatnonzero(sizes > _MOST_WORDS * _WORD)):
        numbers: dict[bytes, int] = {}
        spans = zip(starts[long].tolist(), ends[long + 1].tolist(), strict=True)
        columns.append(np.zeros(len(starts), np.uint64))
        columns[-1][long] = [numbers.setdefault(data[start:end], len(numbers)) for start, end in spans]
    return columns


def _words_at(data: bytes) -> NDArray[np.uint64]:
    """The eight bytes that start at each offset."""
    return np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))


def _cleaned(text: str) -> bytes:
    """The cleaned lines in UTF-8, with a newline before and after each, and then padding to read words from."""
    data = _encoded(text)
    codes = np.frombuffer(data, np.uint8)
    if not text.isascii():
        # Han characters (first bytes E4 to E9) have no case. Python's slow lower() is needed only if another has.
        others = np.flatnonzero((codes >= 0xC0) & ((codes < 0xE4) | (codes > 0xE9)))
        sample = _words_at(data)[others].astype("<u4").tobytes().decode(errors="ignore")
        if sample.lower() != sample or _WIDE_SPACE.search(sample):
            data = _encoded(_WIDE_SPACE.sub(" ", text.lower()))
            codes = np.frombuffer(data, np.uint8)
    space = codes == _SPACE
    gap = space | (codes == _NEWLINE)
    if not (gap[1:] & gap[:-1]).any():
        return data
    space[1:] &= gap[:-1]
    codes = codes[~space]
    trailing = np.flatnonzero((codes[:-1] == _SPACE) & (codes[1:] == _NEWLINE))
    return np.delete(codes, trailing).tobytes()


def _encoded(text: str) -> bytes:
    return b"".join(
        (b"\n", text.encode(errors="surrogatepass").translate(_CLEAN_ASCII), b"\n", bytes(_MOST_WORDS * _WORD))
    )


# The formulas, over ragged arrays of those integers.

Integers = NDArray[np.intp]
Floats = NDArray[np.float64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Lists:
    """Each row's gold items and answer area."""

    answers: Sequence[Sequence[str]]
    areas: Sequence[str]
    drops_repeats: bool = False


@dataclass(frozen=True)
class Side:
    """The gold's or the predictions' items, row after row."""

    sizes: Integers  # for each row
    rows: Integers  # for each item, as are the next three
    positions: Integers
    groups: Integers  # equal items of one row share a group, on both sides
    is_last: NDArray[np.bool_]  # whether no equal item follows on this side
    last_position: Integers  # for each group; -1 where this side lacks it

    def count(self, which: NDArray[np.bool_]) -> Integers:
        return np.bincount(self.rows[which], minlength=len(self.sizes))

    def found_in(self, other: Side) -> Integers:
        """How many of each row's items the other side has."""
        return self.count(other.last_position[self.groups] >= 0)

    def ranks(self) -> Integers:
        """Each item's rank among the distinct items of its row. It has a meaning where `is_last`."""
        before: Integers = np.cumsum(self.is_last) - self.is_last
        row_starts: Integers = np.arange(len(before)) - self.positions
        return before - before[row_starts]


def _keys(gold_items: Callable[[], Iterable[str]], areas: Sequence[str], lines: int) -> list[NDArray[np.uint64]]:
    """The keys of the gold items and then of the areas' lines, which are `lines` in all."""
    keys = line_keys("\n".join(chain(gold_items(), areas)))
    if len(keys[0]) != lines:  # a gold item holds a line break, which cleaning makes a space
        keys = line_keys("\n".join(chain((item.replace("\n", " ") for item in gold_items()), areas)))
    return keys


def _groups(rows: Integers, keys: Sequence[NDArray[np.uint64]]) -> Integers:
    """A number for each item, shared by the equal items of one row."""
    total, hashes = len(rows), np.zeros(len(rows), np.uint64)
    for column in keys:
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ column) * _MIXER
    # One sort brings equal hashes together, and the low bits remember where each came from.
    low_bits = np.uint64((1 << total.bit_length()) - 1)
    row_bits = int(rows[-1]).bit_length() + 1
    hashes = rows.astype(np.uint64) << np.uint64(64 - row_bits) | hashes >> np.uint64(row_bits)
    packed = np.sort(hashes & ~low_bits | np.arange(total, dtype=np.uint64), kind="stable")  # nearly in order already
    order = (packed & low_bits).astype(np.intp)
    is_new = (packed[1:] ^ packed[:-1]) > low_bits
    pairs = np.flatnonzero(~is_new)
    firsts, seconds = order[pairs], order[pairs + 1]
    if not all(np.array_equal(column[firsts], column[seconds]) for column in keys):  # two hashes collided
        return np.unique(np.stack((rows.astype(np.uint64), *keys), axis=1), axis=0, return_inverse=True)[1].ravel()
    groups = np.zeros(total, np.intp)
    groups[order[1:]] = np.cumsum(is_new)
    return groups


def _sides(lists: Lists) -> tuple[Side, Side]:
    answers, areas = lists.answers, lists.areas
    size = len(areas)
    sizes = np.fromiter(chain(map(len, answers), map(str.count, areas, repeat("\n"))), np.intp, 2 * size)
    sizes[size:] += 1
    total = int(sizes.sum())
    rows = np.repeat(np.tile(np.arange(size), 2), sizes)
    positions = np.arange(total) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    groups = _groups(rows, _keys(lambda: chain.from_iterable(answers), areas, total))

    def side(row_span: slice, span: slice) -> Side:
        found = _side(sizes[row_span], rows[span], positions[span], groups[span], total)
        return _without_repeats(found) if lists.drops_repeats and not found.is_last.all() else found

    split = int(sizes[:size].sum())
    return side(slice(size), slice(split)), side(slice(size, None), slice(split, None))


def _side(sizes: Integers, rows: Integers, positions: Integers, groups: Integers, group_count: int) -> Side:
    last = np.full(group_count, -1)
    np.maximum.at(last, groups, positions)
    return Side(sizes, rows, positions, groups, last[groups] == positions, last)


def _without_repeats(side: Side) -> Side:
    first = side.last_position.copy()
    np.minimum.at(first, side.groups, side.positions)
    is_first = first[side.groups] == side.positions
    sizes, rows = side.count(is_first), side.rows[is_first]
    positions = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]
    return _side(sizes, rows, positions, side.groups[is_first], len(first))


def accuracy(lists: Lists) -> Floats:
    answers, areas = lists.answers, lists.areas
    size = len(areas)
    keys = _keys(lambda: map(itemgetter(0), answers), [area.partition("\n")[0] for area in areas], 2 * size)
    scores: Floats = np.logical_and.reduce([column[:size] == column[size:] for column in keys]).astype(np.float64)
    return scores


def f1(lists: Lists) -> Floats:
    gold, predicted = _sides(lists)
    common = gold.count(gold.is_last & (predicted.last_position[gold.groups] >= 0))
    return f_measures(common, predicted.count(predicted.is_last), gold.count(gold.is_last))


def subem(lists: Lists) -> Floats:
    gold, predicted = _sides(lists)
    return gold.found_in(predicted) / gold.sizes


def subem_of_larger(lists: Lists) -> Floats:
    gold, predicted = _sides(lists)
    scores: Floats = gold.found_in(predicted) / np.maximum(gold.sizes, predicted.sizes)
    return scores


def pairwise(lists: Lists) -> Floats:
    gold, predicted = _sides(lists)
    return _share_of_pairs(gold, predicted, predicted.sizes)


def pairwise_of_larger(lists: Lists) -> Floats:
    gold, predicted = _sides(lists)
    size = np.maximum(gold.sizes, predicted.sizes)
    return np.where(size == 1, gold.found_in(predicted), _share_of_pairs(gold, predicted, size))


def _share_of_pairs(gold: Side, predicted: Side, size: Integers) -> Floats:
    """The pairs that are in the gold's order, as a share of those that a list of this size has."""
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
    scores: Floats = np.bincount(rows, in_order, len(gold.sizes)) / np.maximum(size * (size - 1) // 2, 1)
    return scores


def ndcg(lists: Lists) -> Floats:
    gold, predicted = _sides(lists)
    discounts = np.array([math.log2(rank + 2) for rank in range(gold.sizes.max())])  # np.log2 may differ by a bit

    def discounted(side: Side) -> Floats:
        ranks, cutoffs, gold_positions = side.ranks(), gold.sizes[side.rows], gold.last_position[side.groups]
        counted = side.is_last & (ranks < cutoffs) & (gold_positions >= 0)
        terms = (cutoffs - gold_positions)[counted] / discounts[ranks[counted]]
        return np.bincount(side.rows[counted], terms, len(gold.sizes)).astype(np.float64)  # bincount adds left to right

    return discounted(predicted) / discounted(gold)


BatchForm = Callable[[Lists], Floats]
BATCH_FORMS: dict[object, BatchForm] = {
    formulas.accuracy: accuracy,
    formulas.f1: f1,
    formulas.subem: subem,
    formulas.pairwise: pairwise,
    formulas.ndcg: ndcg,
    variants.subem_of_larger: subem_of_larger,
    variants.pairwise_of_larger: pairwise_of_larger,
}
"""By their scalar forms. A slip is there only for `audit` to name, and has none."""
