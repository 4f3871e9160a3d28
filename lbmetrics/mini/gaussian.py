"""The default method: a model's item scores as one Gaussian vector, a greedy choice, and the best linear estimate.

Twenty models cannot give the covariance of thousands of items, so it is built from parts that they can support:

- one factor a dataset, correlated across datasets, on which each item loads;
- within a dataset, items on which the training models did alike move together;
- a little of the raw sample covariance;
- noise, with each item's variance shrunk toward its dataset's.

The constants below were set by cross-validation among the 20 training models of MiniLongBench's split. The error is
flat around them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lbmetrics.mini.items import categories_of
from lbmetrics.rows.labels import members
from lbmetrics.rows.table import Floats

# The share of an item's own estimate that is kept, against its dataset's.
_OWN_VARIANCE, _OWN_LOADING, _OWN_NOISE = 0.2, 0.3, 0.3
# The weight of each part.
_FACTORS, _SAMPLE, _LIKENESS, _NOISE = 2.0, 0.2, 1.0, 0.3
_LIKENESS_REACH = 1.5
# Dataset factors are shrunk toward a correlation of 0.4, or 0.6 within a category.
_FACTOR_SHRINKAGE, _ANY_CORRELATION, _CATEGORY_CORRELATION = 0.3, 0.4, 0.6
# Worth one model: a dataset that every training model failed may still vary for the next.
_PRIOR_ITEM_VARIANCE, _PRIOR_FACTOR_VARIANCE = 0.02, 0.002
LARGEST_BLOCK = 500  # likeness takes time and memory in the square of a block's size; v1's largest dataset is one block


@dataclass(frozen=True)
class Linear:
    """For each target, `intercepts[target] + weights[target] . scores`."""

    intercepts: dict[str, float]
    weights: dict[str, list[float]]
    item_means: list[float]
    usual_spread: float

    def predict(self, scores: Floats) -> dict[str, Floats]:
        """`scores` has a row for each item of the subset and a column for each model."""
        return {
            name: np.clip(value + np.array(self.weights[name]) @ scores, 0, 1)
            for name, value in self.intercepts.items()
        }

    def unusualness(self, scores: Floats) -> Floats:
        """At least 1: how much further than the training models each model lies from the items' means."""
        spread = _spread(np.array(next(iter(self.weights.values()))), scores - np.array(self.item_means)[:, None])
        return np.sqrt(np.maximum(spread / self.usual_spread, 1.0))


def _spread(weights: Floats, deviations: Floats) -> Floats:
    return weights**2 @ deviations**2


class _Covariance:
    """`shared @ shared.T`, plus a dense block for each dataset."""

    def __init__(self, scores: Floats, datasets: Sequence[str]) -> None:
        models, groups = scores.shape[1], members(datasets)
        deviations = (scores - scores.mean(axis=1, keepdims=True)) / np.sqrt(models - 1)
        factors = np.array([deviations[group_items].mean(axis=0) for group_items in groups.values()])
        root = np.linalg.cholesky(_factor_covariance(factors, categories_of(list(groups))))
        loadings = np.zeros((len(scores), len(groups)))
        self._blocks: list[tuple[NDArray[np.intp], Floats]] = []
        self._place: dict[int, tuple[int, int]] = {}
        for group_items, factor, root_row in zip(groups.values(), factors, root, strict=True):
            loading, noise = _loadings_and_noise(deviations[group_items], factor)
            loadings[group_items] = np.outer(loading, root_row)
            for part in np.array_split(np.arange(len(group_items)), math.ceil(len(group_items) / LARGEST_BLOCK)):
                self._place.update(
                    (item, (len(self._blocks), at)) for at, item in enumerate(group_items[part].tolist())
                )
                self._blocks.append((group_items[part], _likeness(scores[group_items[part]], noise[part])))
        self.shared = np.hstack([np.sqrt(_FACTORS) * loadings, np.sqrt(_SAMPLE) * deviations])

    def times(self, vectors: Floats) -> Floats:
        product: Floats = self.shared @ (self.shared.T @ vectors)
        for block_items, block in self._blocks:
            product[block_items] += block @ vectors[block_items]
        return product

    def diagonal(self) -> Floats:
        diagonal: Floats = (self.shared**2).sum(axis=1)
        for block_items, block in self._blocks:
            diagonal[block_items] += block.diagonal()
        return diagonal

    def block_row(self, item: int) -> tuple[NDArray[np.intp], Floats]:
        """The items of this one's block, and its likeness to each."""
        number, at = self._place[item]
        block_items, block = self._blocks[number]
        return block_items, block[at]


class _Chosen:
    """The chosen items' columns of the covariance, kept in their sparse parts.

    Whole columns of a large benchmark would not fit the processor's cache, and every step reads them all.
    """

    def __init__(self, covariance: _Covariance, size: int) -> None:
        self._covariance, self.items, self._ends = covariance, list[int](), [0]
        self._places, self._likeness = np.empty(size * LARGEST_BLOCK, np.intp), np.empty(size * LARGEST_BLOCK)

    def add(self, item: int) -> Floats:
        """Returns its covariance with each item that was chosen before it."""
        block_items, likeness = self._covariance.block_row(item)
        shared, within = self._covariance.shared, np.zeros(len(self._covariance.shared))
        within[block_items] = likeness
        with_earlier: Floats = shared[self.items] @ shared[item] + within[self.items]
        span = slice(self._ends[-1], self._ends[-1] + len(block_items))
        self._places[span], self._likeness[span] = block_items, likeness
        self.items.append(item)
        self._ends.append(span.stop)
        return with_earlier

    def times(self, weights: Floats) -> Floats:
        shared, used = self._covariance.shared, slice(self._ends[-1])
        terms = self._likeness[used] * np.repeat(weights, np.diff(self._ends))
        return np.asarray(shared @ (weights @ shared[self.items]) + np.bincount(self._places[used], terms, len(shared)))


def _factor_covariance(factors: Floats, categories: Sequence[str]) -> Floats:
    sample, labels = factors @ factors.T, np.array(categories, dtype=object)
    sample += np.eye(len(sample)) * _PRIOR_FACTOR_VARIANCE / factors.shape[1]
    correlation = np.where(labels[:, None] == labels, _CATEGORY_CORRELATION, _ANY_CORRELATION)
    np.fill_diagonal(correlation, 1.0)
    scale = np.sqrt(sample.diagonal())
    return np.asarray((1 - _FACTOR_SHRINKAGE) * sample + _FACTOR_SHRINKAGE * np.outer(scale, scale) * correlation)


def _loadings_and_noise(deviations: Floats, factor: Floats) -> tuple[Floats, Floats]:
    prior, variance = _PRIOR_ITEM_VARIANCE / len(factor), (deviations**2).sum(axis=1)
    scale = np.sqrt(_OWN_VARIANCE * variance + (1 - _OWN_VARIANCE) * variance.mean() + prior)
    scale /= scale.mean()
    slope = 1 + (deviations - factor) @ factor / (factor @ factor + _PRIOR_FACTOR_VARIANCE / len(factor))
    loading = _OWN_LOADING * slope + (1 - _OWN_LOADING) * scale
    residual = ((deviations - np.outer(loading, factor)) ** 2).sum(axis=1)
    return loading, _OWN_NOISE * residual + (1 - _OWN_NOISE) * residual.mean() * scale**2 + prior


def _likeness(scores: Floats, noise: Floats) -> Floats:
    lengths = (scores**2).sum(axis=1)
    squared = np.maximum(lengths[:, None] + lengths - 2 * scores @ scores.T, 0)
    usual = squared.mean()
    # Where all items look alike, that is for want of evidence, and does not make them move as one.
    kernel = np.exp(np.sqrt(squared) / (-_LIKENESS_REACH * np.sqrt(usual))) if usual > 1e-9 else np.eye(len(noise))
    kernel *= np.outer(_LIKENESS * np.sqrt(noise), np.sqrt(noise))
    kernel.flat[:: len(noise) + 1] += _NOISE * noise
    return np.asarray(kernel)


def fit_linear(
    scores: Floats, datasets: Sequence[str], targets: Mapping[str, Floats], size: int, eligible: NDArray[np.bool_]
) -> tuple[list[int], Linear]:
    """Take, one by one, the item that most reduces the variance of the first target. This is a pivoted Cholesky."""

    covariance, means, weights = _Covariance(scores, datasets), scores.mean(axis=1), np.array(list(targets.values()))
    with_targets, variances, eligible = covariance.times(weights.T), covariance.diagonal(), eligible.copy()
    unexplained, columns = with_targets[:, 0].copy(), _Chosen(covariance, size)
    inverse = np.zeros((size, size))  # of the Cholesky factor among the chosen items
    for step in range(size):
        gains = np.where(eligible, unexplained**2 / np.maximum(variances, 1e-12), -1.0)
        item = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # the first of equals, whatever the last bits
        root, earlier = np.sqrt(variances[item]), inverse[:step, :step]
        inverse[step, : step + 1] = np.append(-(earlier @ columns.add(item)) @ earlier, 1.0) / root
        factor = columns.times(inverse[step, : step + 1])
        unexplained -= factor * (unexplained[item] / root)
        variances -= factor**2
        eligible[item] = False
    slopes = (inverse.T @ (inverse @ with_targets[columns.items])).T[:, np.argsort(columns.items)]
    chosen = sorted(columns.items)
    spread = float(_spread(slopes[0], scores[chosen] - means[chosen, None]).mean())
    return chosen, Linear(
        dict(zip(targets, (weights @ means - slopes @ means[chosen]).tolist(), strict=True)),
        dict(zip(targets, slopes.tolist(), strict=True)),
        means[chosen].tolist(),
        max(spread, 1e-12),
    )
