"""MiniLongBench's method: a logistic model of items and abilities, with items chosen by k-means."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lbmetrics.mini.items import apportion, categories_of, target_weights
from lbmetrics.rows.labels import members
from lbmetrics.rows.table import Floats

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


def binarised(scores: Floats) -> Floats:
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
        centres = kmeans2(points, count, iter=30, minit=start, rng=random)[0]
    chosen: list[int] = []
    for centre in centres:
        distances = ((points - centre) ** 2).sum(axis=1)
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return chosen


def fit_logistic(
    scores: Floats,
    datasets: Sequence[str],
    size: int,
    eligible: NDArray[np.bool_],
    components: Floats | None,
    seed: int,
) -> tuple[list[int], Logistic]:
    random = np.random.default_rng(seed)
    items = _joint_fit(
        binarised(scores), np.zeros((len(scores), DIMENSIONS)) if components is None else components, random
    )
    categories = list(members(categories_of(datasets)).values())
    candidates = [category[eligible[category]] for category in categories]
    counts = apportion(size, list(map(len, categories)), list(map(len, candidates)))
    chosen = sorted(
        int(category_items[index])
        for category_items, count in zip(candidates, counts, strict=True)
        if count
        for index in _nearest_to_centres(items[category_items], count, random)
    )
    return chosen, Logistic(
        list(datasets), items[:, :-1].round(6).tolist(), (items[:, -1] / DIMENSIONS).round(7).tolist(), chosen
    )
