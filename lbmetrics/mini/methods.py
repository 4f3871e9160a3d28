"""The two ways to choose items and estimate from them.

By default, a model's item scores are one Gaussian vector, the choice is greedy, and the estimate is the best linear
one. MiniLongBench fits a logistic model of items and abilities, and chooses items by k-means.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lbmetrics.mini.items import apportion, categories_of, target_weights
from lbmetrics.rows.labels import Positions, members
from lbmetrics.rows.table import Floats, Marks

# The default method.
#
# Twenty models cannot give the covariance of thousands of items, so it is built from parts that they can support:
# - one factor a dataset, correlated across datasets, on which each item loads;
# - within a dataset, items on which the training models did alike move together;
# - a little of the raw sample covariance;
# - noise, with each item's variance shrunk toward its dataset's.
# The constants were set by cross-validation among the 20 training models of MiniLongBench's split. The error is flat
# around them.

# The share of an item's own estimate that is kept, against its dataset's.
_ITEM_VARIANCE, _ITEM_LOADING, _ITEM_NOISE = 0.2, 0.3, 0.3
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
        weights = {name: np.array(self.weights[name]) for name in self.intercepts}
        return {name: np.clip(value + weights[name] @ scores, 0, 1) for name, value in self.intercepts.items()}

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
        self._blocks: list[tuple[Positions, Floats]] = []
        self.block_rows: dict[int, tuple[Positions, Floats]] = {}  # an item's block, and its likeness to each
        for group_items, factor, root_row in zip(groups.values(), factors, root, strict=True):
            loading, noise = _loadings_and_noise(deviations[group_items], factor)
            loadings[group_items] = np.outer(loading, root_row)
            for part in np.array_split(np.arange(len(group_items)), math.ceil(len(group_items) / LARGEST_BLOCK)):
                items, block = group_items[part], _likeness(scores[group_items[part]], noise[part])
                self._blocks.append((items, block))
                self.block_rows.update((item, (items, row)) for item, row in zip(items.tolist(), block, strict=True))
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


class _Chosen:
    """The chosen items' columns of the covariance, kept in their sparse parts.

    Whole columns of a large benchmark would not fit the processor's cache, and every step reads them all.
    """

    def __init__(self, covariance: _Covariance, size: int) -> None:
        self._covariance, self.items, self._ends = covariance, list[int](), [0]
        self._places, self._likeness = np.empty(size * LARGEST_BLOCK, np.intp), np.empty(size * LARGEST_BLOCK)

    def add(self, item: int) -> Floats:
        """Returns its covariance with each item that was chosen before it."""
        block_items, likeness = self._covariance.block_rows[item]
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
    scale = np.sqrt(_ITEM_VARIANCE * variance + (1 - _ITEM_VARIANCE) * variance.mean() + prior)
    scale /= scale.mean()
    slope = 1 + (deviations - factor) @ factor / (factor @ factor + _PRIOR_FACTOR_VARIANCE / len(factor))
    loading = _ITEM_LOADING * slope + (1 - _ITEM_LOADING) * scale
    residual = ((deviations - np.outer(loading, factor)) ** 2).sum(axis=1)
    return loading, _ITEM_NOISE * residual + (1 - _ITEM_NOISE) * residual.mean() * scale**2 + prior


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
    scores: Floats, datasets: Sequence[str], targets: Mapping[str, Floats], size: int, eligible: Marks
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


# MiniLongBench's method.

DIMENSIONS = 10
_CLIP = 30
_FITTING_STEPS = 200
# Precisions of the Gaussian priors, set by cross-validation among the 20 training models of MiniLongBench's split.
# The abilities' grows with the items, or abilities swell until no item needs a bias, and estimates run high.
_VECTOR_PRECISION, _BIAS_PRECISION, _ABILITY_PRECISION_PER_ITEM = 1.0, 0.2, 1 / 16


@dataclass(frozen=True)
class Logistic:
    """Parameters for every item of the benchmark, in the form that the authors publish."""

    datasets: list[str]
    discrimination: list[list[float]]
    difficulty: list[float]
    anchors: list[int]
    """The subset's items, by position."""

    def predict(self, scores: Floats) -> dict[str, Floats]:
        """Keep the observed scores, and fill in the other items' probabilities at each model's ability."""
        from scipy.special import expit

        slopes, offsets = np.array(self.discrimination), np.array(self.difficulty)[:, None]
        abilities = (_ability(slopes[self.anchors], offsets[self.anchors], model_scores) for model_scores in scores.T)
        filled = np.array([expit(_logits(slopes, offsets, ability)) for ability in abilities]).T
        filled[self.anchors] = scores
        return {name: weights @ filled for name, weights in target_weights(self.datasets).items()}

    def unusualness(self, scores: Floats) -> Floats:
        return np.ones(scores.shape[1])


def _logits(slopes: Floats, offsets: Floats, ability: Floats) -> Floats:
    # Official quirk: the difficulty is subtracted in each dimension, so ten times in all.
    return np.asarray(np.clip(slopes * ability - offsets, -_CLIP, _CLIP).sum(axis=1))


def _cross_entropy(logits: Floats, outcomes: Floats) -> tuple[float, Floats]:
    """The loss, and its gradient with respect to the logits."""
    from scipy.special import expit

    return float((np.logaddexp(0, logits) - outcomes * logits).sum()), expit(logits) - outcomes


def _ability(slopes: Floats, offsets: Floats, scores: Floats) -> Floats:
    """By maximum likelihood on the raw scores, from zero."""
    from scipy.optimize import minimize

    def loss(ability: Floats) -> tuple[float, Floats]:
        value, errors = _cross_entropy(_logits(slopes, offsets, ability), scores)
        return value, errors @ (slopes * (abs(slopes * ability - offsets) < _CLIP))

    return np.asarray(minimize(loss, np.zeros(slopes.shape[1]), jac=True, method="BFGS").x)


def _binarised(scores: Floats) -> Floats:
    """Scores above the threshold that best keeps each model's mean."""
    thresholds = np.linspace(0.01, 0.99, 99)
    gaps = [abs((scores > threshold).mean(axis=0) - scores.mean(axis=0)).mean() for threshold in thresholds]
    return np.asarray(scores > thresholds[int(np.argmin(gaps))], dtype=np.float64)


def principal_components(embeddings: Floats) -> Floats:
    centred = embeddings - embeddings.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:DIMENSIONS]
    return np.pad(centred @ axes.T, ((0, 0), (0, DIMENSIONS - len(axes))))


def _joint_fit(outcomes: Floats, start: Floats, random: np.random.Generator) -> Floats:
    """Each item's vector and bias, under sigmoid(vector . ability - bias).

    An item has about as many parameters as outcomes, so Gaussian priors keep the fit finite.
    """
    from scipy.optimize import minimize

    centre = np.hstack([start, np.zeros((len(start), 1))])
    models = outcomes.shape[1]
    item_precision = np.array([*[_VECTOR_PRECISION] * DIMENSIONS, _BIAS_PRECISION])
    ability_precision = _ABILITY_PRECISION_PER_ITEM * len(start)

    def loss(flat: Floats) -> tuple[float, Floats]:
        items, abilities = flat[: centre.size].reshape(centre.shape), flat[centre.size :].reshape(DIMENSIONS, models)
        with_bias = np.vstack([abilities, -np.ones(models)])
        value, errors = _cross_entropy(items @ with_bias, outcomes)
        item_pull, ability_pull = item_precision * (items - centre), ability_precision * abilities
        gradients = (errors @ with_bias.T + item_pull, items[:, :-1].T @ errors + ability_pull)
        prior = ((item_pull * (items - centre)).sum() + (ability_pull * abilities).sum()) / 2
        return value + float(prior), np.concatenate([gradient.ravel() for gradient in gradients])

    first = np.concatenate([centre.ravel(), random.standard_normal(DIMENSIONS * models)])
    found = minimize(loss, first, jac=True, method="L-BFGS-B", options={"maxiter": _FITTING_STEPS})
    return np.asarray(found.x[: centre.size].reshape(centre.shape))


def _nearest_to_centres(points: Floats, count: int, random: np.random.Generator) -> list[int]:
    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings():  # an empty cluster keeps its centre, which is all that is needed
        warnings.simplefilter("ignore")
        start: Literal["++", "points"] = "++" if len(np.unique(points, axis=0)) > count else "points"
        centres = kmeans2(points, count, iter=30, minit=start, seed=random)[0]
    chosen: list[int] = []
    for centre in centres:
        distances = ((points - centre) ** 2).sum(axis=1)
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return chosen


def fit_logistic(
    scores: Floats, datasets: Sequence[str], size: int, eligible: Marks, components: Floats | None, seed: int
) -> tuple[list[int], Logistic]:
    random = np.random.default_rng(seed)
    start = np.zeros((len(scores), DIMENSIONS)) if components is None else components
    items = _joint_fit(_binarised(scores), start, random)
    categories = list(members(categories_of(datasets)).values())
    candidates = [category[eligible[category]] for category in categories]
    counts = apportion(size, list(map(len, categories)), list(map(len, candidates)))
    chosen = sorted(
        int(category_items[index])
        for category_items, count in zip(candidates, counts, strict=True)
        if count
        for index in _nearest_to_centres(items[category_items], count, random)
    )
    slopes, offsets = items[:, :-1].round(6), (items[:, -1] / DIMENSIONS).round(7)
    return chosen, Logistic(list(datasets), slopes.tolist(), offsets.tolist(), chosen)
