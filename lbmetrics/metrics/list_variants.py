"""The unofficial forms of Pro's list formulas: `robust`'s corrections, and other scorers' slips."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lbmetrics.metrics.formulas import discounted, pairs_in_order, ranking
from lbmetrics.metrics.list_arrays import Floats, Lists, share_of_pairs, sides


class Formula(NamedTuple):
    of_row: Callable[[Sequence[str], Sequence[str]], float]
    of_arrays: Callable[[Lists], Floats] | None = None
    """A slip is there only for `audit` to name, and has no batch form."""


def _subem_of_larger(gold: Sequence[str], predicted: Sequence[str]) -> float:
    given = set(predicted)
    return sum(item in given for item in gold) / max(len(gold), len(predicted))


def _subems_of_larger(lists: Lists) -> Floats:
    gold, predicted = sides(lists)
    scores: Floats = gold.found_in(predicted) / np.maximum(gold.sizes, predicted.sizes)
    return scores


def _subem_of_substrings(gold: Sequence[str], predicted: Sequence[str]) -> float:
    given = " ".join(predicted)
    return sum(item in given for item in gold) / len(gold)


def _pairwise_of_larger(gold: Sequence[str], predicted: Sequence[str]) -> float:
    if len(gold) == 1:
        return float(list(gold) == list(predicted))
    return pairs_in_order(gold, predicted) / math.comb(max(len(gold), len(predicted)), 2) if len(predicted) > 1 else 0.0


def _pairwises_of_larger(lists: Lists) -> Floats:
    gold, predicted = sides(lists)
    size = np.maximum(gold.sizes, predicted.sizes)
    return np.where(size == 1, gold.found_in(predicted), share_of_pairs(gold, predicted, size))


def _binary_ndcg(gold: Sequence[str], predicted: Sequence[str]) -> float:
    wanted = set(gold)
    return discounted(item in wanted for item in ranking(predicted)[: len(gold)]) / discounted([1] * len(wanted))


def _ndcg_with_repeats(gold: Sequence[str], predicted: Sequence[str]) -> float:
    gain = {item: len(gold) - index for index, item in enumerate(gold)}
    gained = discounted(gain.get(item, 0) for item in predicted[: len(gold)])
    return gained / discounted(sorted(gain.values(), reverse=True))


VARIANTS = {
    ("subem", "larger"): Formula(_subem_of_larger, _subems_of_larger),
    ("subem", "substring"): Formula(_subem_of_substrings),
    ("pairwise", "larger"): Formula(_pairwise_of_larger, _pairwises_of_larger),
    ("ndcg", "binary"): Formula(_binary_ndcg),
    ("ndcg", "repeats"): Formula(_ndcg_with_repeats),
}
"""By the switch, which has its metric's name, and that switch's value."""
