"""LongBench Pro's six formulas, as its official scorer has them. The five for lists take cleaned items."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import combinations

from lbmetrics.metrics.base import Result, f_measure
from lbmetrics.metrics.statuses import OUT_OF_RANGE


def accuracy(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """1 if the first predicted item is the first gold item."""
    return float(gold[0] == predicted[0])


def f1(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The F1 of the two sets of items."""
    wanted, given = set(gold), set(predicted)
    return f_measure(len(wanted & given), len(given), len(wanted))


def subem(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The share of gold items that were given. Official quirk: whole lines must match, despite the name."""
    given = set(predicted)
    # Official quirk: extra lines cost nothing, so listing every candidate scores 1.
    return sum(item in given for item in gold) / len(gold)


def pairwise(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The share of pairs that were given in the gold's order. It can exceed 1 when gold repeats an item."""
    if len(gold) == 1 or len(predicted) == 1:
        return 0.0
    # Official quirk: the pairs counted are the prediction's, so any two items in order score 1.
    return pairs_in_order(gold, predicted) / math.comb(len(predicted), 2)


def pairs_in_order(gold: Sequence[str], predicted: Sequence[str]) -> int:
    position = last_positions(predicted)
    found = [position[item] for item in gold if item in position]
    return sum(first < second for first, second in combinations(found, 2))


def ndcg(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """NDCG at k = `len(gold)`, where the gold item at index i has gain k - i."""
    gain = {item: len(gold) - index for index, item in enumerate(gold)}
    gained = discounted(gain.get(item, 0) for item in ranking(predicted)[: len(gold)])
    return gained / discounted(sorted(gain.values(), reverse=True))


def summary(rouge_l: Result, cosine: float | None) -> Result:
    """Each half is the best over the references, taken by itself. Without an embedder, it is ROUGE-L alone."""
    if cosine is None:
        return rouge_l
    score = 0.5 * cosine + 0.5 * rouge_l[0]
    return (score, rouge_l[1]) if score >= 0 else (0.0, OUT_OF_RANGE)


def references_to_embed(references: Sequence[str]) -> tuple[str, ...]:
    """Official quirk: an empty reference is embedded like any other."""
    return tuple(references)


def is_out_of_range(score: float) -> bool:
    """The official scorer counts such a list score as a failure, and gives 0."""
    return score > 1


def last_positions(items: Sequence[str]) -> dict[str, int]:
    """Official quirk: a repeated item takes its last position."""
    return {item: index for index, item in enumerate(items)}


def ranking(items: Sequence[str]) -> list[str]:
    position = last_positions(items)
    return sorted(position, key=position.__getitem__)


def discounted(gains: Iterable[int]) -> float:
    total = 0.0
    for rank, gain in enumerate(gains):
        total += gain / math.log2(rank + 2)  # left to right: sum() and fsum() round differently
    return total
