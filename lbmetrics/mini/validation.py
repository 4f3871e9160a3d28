"""How far a subset can be trusted: cross-validation over models, and the random baseline."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from lbmetrics.mini.gaussian import Floats, Linear
from lbmetrics.mini.items import apportion
from lbmetrics.mini.logistic import Logistic
from lbmetrics.mini.subset import Accuracy
from lbmetrics.rows.labels import members
from lbmetrics.statistics.averages import OVERALL
from lbmetrics.statistics.intervals import t_quantile

Fitter = Callable[[Floats], tuple[list[int], Linear | Logistic]]
_DRAWS = 200


def accuracy(estimates: Floats, truth: Floats) -> Accuracy:
    """Averaged over the rows of `estimates`, if it has several."""
    from scipy.stats import rankdata

    estimates = np.atleast_2d(estimates)
    ours, theirs = (rankdata(values, axis=-1) - (len(truth) + 1) / 2 for values in (estimates, truth))
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs)
    correlations = (ours @ theirs)[lengths > 0] / lengths[lengths > 0]
    return Accuracy(float(abs(estimates - truth).mean()), float(correlations.mean()) if len(correlations) else None)


def cross_validate(
    fitter: Fitter, scores: Floats, targets: Mapping[str, Floats], folds: int, seed: int
) -> tuple[Accuracy, dict[str, float]]:
    """The held-out accuracy, and for each target the half-width of a 95% interval, from the held-out errors."""
    models = scores.shape[1]
    estimates, unusualness = {name: np.empty(models) for name in targets}, np.empty(models)
    for held in np.array_split(np.random.default_rng(seed).permutation(models), min(folds, models)):
        chosen, estimator = fitter(np.delete(scores, held, axis=1))
        seen = scores[chosen][:, held]
        unusualness[held] = estimator.unusualness(seen)
        for name, values in estimator.predict(seen).items():
            estimates[name][held] = values
    errors = {name: (estimates[name] - weights @ scores) / unusualness for name, weights in targets.items()}
    half_widths = {name: float(t_quantile(models)) * math.sqrt(float((own**2).mean())) for name, own in errors.items()}
    return accuracy(estimates[OVERALL], targets[OVERALL] @ scores), half_widths


def stratified_random(scores: Floats, datasets: Sequence[str], weights: Floats, size: int, seed: int) -> Accuracy:
    """Random items in proportion to each dataset's weight, scored directly: the mean over many draws."""
    random, groups = np.random.default_rng(seed), list(members(datasets).values())
    shares = np.array([weights[own].sum() for own in groups])
    counts = np.array(apportion(size, shares.tolist(), list(map(len, groups))))
    estimates = np.zeros((_DRAWS, scores.shape[1]))
    for own, share, count in zip(groups, shares / shares[counts > 0].sum(), counts, strict=True):
        if count:
            estimates += share * scores[random.permuted(np.tile(own, (_DRAWS, 1)), axis=1)[:, :count]].mean(axis=1)
    return accuracy(estimates, weights @ scores)
