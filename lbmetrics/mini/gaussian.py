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

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lbmetrics.mini.items import categories_of
from lbmetrics.statistics.labels import members

Floats = NDArray[np.float64]

# The share of an item's own estimate that is kept, against its dataset's.
_OWN_VARIANCE, _OWN_LOADING, _OWN_NOISE = 0.2, 0.3, 0.3
# The weight of each part.
_FACTORS, _SAMPLE, _LIKENESS, _NOISE = 2.0, 0.2, 1.0, 0.3
_LIKENESS_REACH = 1.5
# Dataset factors are shrunk toward a correlation of 0.4, or 0.6 within a category.
_FACTOR_SHRINKAGE, _ANY_CORRELATION, _CATEGORY_CORRELATION = 0.3, 0.4, 0.6
# Worth one model: a dataset that every training model failed may still vary for the next.
_PRIOR_ITEM_VARIANCE, _PRIOR_FACTOR_VARIANCE = 0.02, 0.002
_LARGEST_BLOCK = 1000  # likeness takes memory in the square of a dataset's size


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
        factors = np.array([deviations[own].mean(axis=0) for own in groups.values()])
        root = np.linalg.cholesky(_factor_covariance(factors, categories_of(list(groups))))
        loadings = np.zeros((len(scores), len(groups)))
        self._blocks: list[tuple[NDArray[np.intp], Floats]] = []
        self._place: dict[int, tuple[int, int]] = {}
        for own, factor, root_row in zip(groups.values(), factors, root, strict=True):
            loading, noise = _loadings_and_noise(deviations[own], factor)
            loadings[own] = np.outer(loading, root_row)
            for part in np.array_split(np.arange(len(own)), len(own) // _LARGEST_BLOCK + 1):
                self._place.update((item, (len(self._blocks), at)) for at, item in enumerate(own[part].tolist()))
                self._blocks.append((own[part], _likeness(scores[own[part]], noise[part])))
        self._shared = np.hstack([np.sqrt(_FACTORS) * loadings, np.sqrt(_SAMPLE) * deviations])

    def times(self, vectors: Floats) -> Floats:
        product: Floats = self._shared @ (self._shared.T @ vectors)
        for own, block in self._blocks:
            product[own] += block @ vectors[own]
        return product

    def diagonal(self) -> Floats:
        diagonal: Floats = (self._shared**2).sum(axis=1)
        for own, block in self._blocks:
            diagonal[own] += block.diagonal()
        return diagonal

    def column(self, item: int) -> Floats:
        (number, at), column = self._place[item], self._shared @ self._shared[item]
        own, block = self._blocks[number]
        column[own] += block[at]
        return np.asarray(column)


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
    # Where all items look alike, that is for want of evidence, and does not make them move as one.
    kernel = (
        np.exp(-np.sqrt(squared / squared.mean()) / _LIKENESS_REACH) if squared.mean() > 1e-9 else np.eye(len(noise))
    )
    return np.asarray(_LIKENESS * np.sqrt(np.outer(noise, noise)) * kernel + _NOISE * np.diag(noise))


def fit_linear(
    scores: Floats, datasets: Sequence[str], targets: Mapping[str, Floats], size: int, eligible: NDArray[np.bool_]
) -> tuple[list[int], Linear]:
    """Take, one by one, the item that most reduces the variance of the first target. This is a pivoted Cholesky."""
    from scipy.linalg import solve_triangular

    covariance, means, weights = _Covariance(scores, datasets), scores.mean(axis=1), np.array(list(targets.values()))
    with_targets, variances, eligible = covariance.times(weights.T), covariance.diagonal(), eligible.copy()
    unexplained, factor = with_targets[:, 0].copy(), np.zeros((size, len(scores)))
    chosen: list[int] = []
    for step in range(size):
        gains = np.where(eligible, unexplained**2 / np.maximum(variances, 1e-12), -1.0)
        item = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # the first of equals, whatever the last bits
        root = np.sqrt(variances[item])
        factor[step] = (covariance.column(item) - factor[:step, item] @ factor[:step]) / root
        unexplained -= factor[step] * (unexplained[item] / root)
        variances -= factor[step] ** 2
        eligible[item] = False
        chosen.append(item)
    upper = factor[:, chosen]
    slopes = solve_triangular(upper, solve_triangular(upper, with_targets[chosen], trans="T")).T[:, np.argsort(chosen)]
    chosen.sort()
    spread = float(_spread(slopes[0], scores[chosen] - means[chosen, None]).mean())
    return chosen, Linear(
        dict(zip(targets, (weights @ means - slopes @ means[chosen]).tolist(), strict=True)),
        dict(zip(targets, slopes.tolist(), strict=True)),
        means[chosen].tolist(),
        max(spread, 1e-12),
    )
