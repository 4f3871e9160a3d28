"""What an item is called, and how much it weighs in its benchmark's averages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import Floats, Table, turns_within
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
    """The item that each of the table's questions is."""
    questions = table.take(table.questions.first_row)
    if by_id and not table.id.missing:
        return list(map(str, questions.id))
    ids = list(map(content_id, questions.task, questions.gold.tolist(), questions.length))
    uses = Counter(ids)
    # Twins are numbered by their replies' checksums, so that the order of the rows does not matter.
    order = [table.questions.means(column.astype(np.float64)) for column in (table.score, table.reply)]
    turns = turns_within(Labels.of(ids).codes, order=order).tolist()
    return [name if uses[name] == 1 else f"{name}{TWIN_MARK}{turn + 1}" for name, turn in zip(ids, turns, strict=True)]


def item_scores(table: Table, *, by_id: bool) -> dict[str, float]:
    """Each item's mean over its repeats. An id that several questions have names no item."""
    ids, means = item_ids(table, by_id=by_id), table.questions.means(table.score).tolist()
    uses = Counter(ids)
    return {item: score for item, score in zip(ids, means, strict=True) if uses[item] == 1}


def categories_of(datasets: Sequence[str]) -> list[str]:
    """v1's categories or Pro's primary tasks. Any other dataset is a category by itself."""
    groups = {name: listed.task.group if (listed := find_certain(name)) else name for name in set(datasets)}
    return [groups[name] for name in datasets]


def datasets_outside_v1(datasets: Iterable[str]) -> list[str]:
    """In a table that has some of v1's datasets, the others. They keep it from being averaged as v1 is."""
    is_v1 = {name: bool((listed := find_certain(name)) and listed.task in V1.tasks) for name in datasets}
    return [name for name in is_v1 if not is_v1[name]] if any(is_v1.values()) else []


def target_weights(datasets: Sequence[str]) -> dict[str, Floats]:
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
