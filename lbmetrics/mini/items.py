"""What an item is called, and how much it weighs in its benchmark's averages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import Table, turns_within
from lbmetrics.suites.catalogue import find_certain
from lbmetrics.suites.v1 import V1

TWIN_MARK = "#twin"
"""In the id of an item whose content another shares. It counts in averages, but could not be found again."""


def content_id(dataset: str, gold: int, length: object) -> str:
    """For a row with no id, as v1's are: a name made of its gold's checksum and its length."""
    return f"{dataset}@{gold:08x}-{length}"


def position_id(dataset: str, index: int) -> str:
    return f"{dataset}/{index}"


def item_ids(table: Table, *, by_id: bool) -> list[str]:
    """Each row's item."""
    if by_id and not table.id.missing:
        return list(map(str, table.id))
    ids = list(map(content_id, table.task, table.gold.tolist(), table.length))
    uses = Counter(zip(ids, table.repeat, strict=True))
    turns = turns_within(Labels.of(ids).codes, table.repeat.codes, order=(table.score, table.reply)).tolist()
    return [
        name if uses[name, repeat] == 1 else f"{name}{TWIN_MARK}{turn + 1}"
        for name, repeat, turn in zip(ids, table.repeat, turns, strict=True)
    ]


def categories_of(datasets: Sequence[str]) -> list[str]:
    """v1's categories or Pro's primary tasks. Any other dataset is a category by itself."""
    groups = {name: listed.task.group if (listed := find_certain(name)) else name for name in set(datasets)}
    return [groups[name] for name in datasets]


def beside_v1(datasets: Iterable[str]) -> list[str]:
    """The datasets that keep a table which has some of v1's from being averaged as v1 is."""
    is_v1 = {name: bool((listed := find_certain(name)) and listed.task in V1.tasks) for name in datasets}
    return [name for name in is_v1 if not is_v1[name]] if any(is_v1.values()) else []


def target_weights(datasets: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    """Each item's weight in the overall score, and then in each category's.

    v1's datasets are averaged as its paper does. In any other benchmark, all items weigh the same.
    """
    names = {name: listed.task.name if (listed := find_certain(name)) else name for name in set(datasets)}
    canonical = [names[name] for name in datasets]
    sizes, weights = Counter(canonical), np.ones(len(canonical))
    benchmarks = {listed.benchmark if (listed := find_certain(name)) else None for name in sizes}
    if len(benchmarks) == 1 and (benchmark := benchmarks.pop()):
        weights = np.array(list(map(benchmark.item_weights(sizes).get, canonical)))
    categories = np.array(categories_of(datasets), dtype=object)
    parts = {
        OVERALL: weights,
        **{name: np.where(categories == name, weights, 0.0) for name in dict.fromkeys(categories.tolist())},
    }
    return {name: part / part.sum() for name, part in parts.items()}


def apportion(size: int, shares: Sequence[float], limits: Sequence[int]) -> list[int]:
    """`size` whole items in proportion to `shares`, with none over its limit (Sainte-Laguë)."""
    counts = [0] * len(shares)
    for _ in range(size):
        open_groups = (group for group, limit in enumerate(limits) if counts[group] < limit)
        counts[max(open_groups, key=lambda group: shares[group] / (counts[group] + 0.5))] += 1
    return counts
