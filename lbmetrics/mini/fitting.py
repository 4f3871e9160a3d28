"""Choosing a subset, and measuring its error on models that the choice did not see."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy as np

from lbmetrics.base.arguments import Array, EmbeddingModel
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief
from lbmetrics.mini.gaussian import Linear, fit_linear
from lbmetrics.mini.items import TWIN_MARK, apportion, target_weights
from lbmetrics.mini.logistic import Logistic, fit_logistic, principal_components
from lbmetrics.mini.score_table import Scores, ScoreTable, as_table, read_numbers
from lbmetrics.mini.subset import Accuracy, Subset, scoring_of
from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.intervals import checked_seed, t_quantile
from lbmetrics.rows.labels import members
from lbmetrics.rows.table import Floats
from lbmetrics.text.embedder import Embedder, as_embedder

# How far a subset can be trusted: cross-validation over models, and the random baseline.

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
    half_widths = {
        name: float(t_quantile(models)) * math.sqrt(float((target_errors**2).mean()))
        for name, target_errors in errors.items()
    }
    return accuracy(estimates[OVERALL], targets[OVERALL] @ scores), half_widths


def stratified_random(scores: Floats, datasets: Sequence[str], weights: Floats, size: int, seed: int) -> Accuracy:
    """Random items in proportion to each dataset's weight, scored directly: the mean over many draws."""
    random, groups = np.random.default_rng(seed), list(members(datasets).values())
    shares = np.array([weights[group].sum() for group in groups])
    counts = np.array(apportion(size, shares.tolist(), list(map(len, groups))))
    estimates = np.zeros((_DRAWS, scores.shape[1]))
    for group_items, share, count in zip(groups, shares / shares[counts > 0].sum(), counts, strict=True):
        if count:
            drawn = random.permuted(np.tile(group_items, (_DRAWS, 1)), axis=1)[:, :count]
            estimates += share * scores[drawn].mean(axis=1)
    return accuracy(estimates, weights @ scores)


# Choosing a subset.

T = TypeVar("T")
Embeddings = PathLike | Sequence[Sequence[float]] | Array
_FOLDS = {"gaussian": 20, "paper": 5}
METHODS = tuple(_FOLDS)
_FEWEST_MODELS = 3


def fit(
    scores: Scores,
    size: int,
    *,
    method: str = "gaussian",
    seed: int = 0,
    embeddings: Embeddings | None = None,
    texts: Mapping[str, str] | None = None,
    embedder: Embedder | EmbeddingModel | None = None,
) -> Subset:
    """Choose `size` items from which a benchmark's average can be estimated.

    Args:
        scores: A `ScoreTable`, its path, or a dict of reports by model.
        size: The number of items to choose.
        method: `"gaussian"`, or `"paper"` for MiniLongBench's.
        seed: The seed of the cross-validation, and of the paper's method.
        embeddings: For the paper's method: item vectors in the table's order, or a table file with an `item` column.
        texts: In place of `embeddings`: each item's text, by its id.
        embedder: What embeds those texts.

    Returns:
        The `Subset`, which can be saved.
    """
    table = as_table(scores)
    eligible = np.array([TWIN_MARK not in item for item in table.items])
    _check(table, size, int(eligible.sum()), method)
    size, seed = int(size), checked_seed(seed)
    components = _components(table, embeddings, texts, embedder)
    if components is not None and method != "paper":
        raise InputError("Only the paper's method uses item embeddings. Pass --method paper, or leave them out.")
    targets = target_weights(table.datasets)

    def fitter(training: Floats) -> tuple[list[int], Linear | Logistic]:
        if method == "paper":
            return fit_logistic(training, table.datasets, size, eligible, components, seed)
        return fit_linear(training, table.datasets, targets, size, eligible)

    with _one_thread():
        chosen, estimator = fitter(table.scores)
        held_out, half_widths = cross_validate(fitter, table.scores, targets, _FOLDS[method], seed)
        truth = targets[OVERALL] @ table.scores
        at_random = stratified_random(table.scores, table.datasets, targets[OVERALL], size, seed)
    return Subset(
        method,
        [table.items[index] for index in chosen],
        [table.datasets[index] for index in chosen],
        dict(Counter(table.datasets)),
        list(table.models),
        seed,
        held_out,
        at_random,
        (float(truth.min()), float(truth.max())),
        scoring_of(next(iter(scores.values()))) if isinstance(scores, Mapping) else None,
        half_widths,
        estimator if isinstance(estimator, Linear) else None,
        estimator if isinstance(estimator, Logistic) else None,
    )


def _one_thread() -> AbstractContextManager[object]:
    """These matrices are small: more threads only slow a fit, and make its result depend on the number of cores."""
    import scipy.linalg  # noqa: F401 (SciPy's own BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


def _check(table: ScoreTable, size: int, eligible: int, method: str) -> None:
    if method not in METHODS:
        raise InputError(f"The method is {brief(method)}. Use {' or '.join(METHODS)}.")
    if len(table.models) < _FEWEST_MODELS:
        raise InputError(f"{table.origin}: a fit needs at least {_FEWEST_MODELS} models, and 20 or so to be good.")
    if not (isinstance(size, int | float | np.number) and 1 <= size <= eligible and size == int(size)):
        raise InputError(f"The size is {size}. Give a whole number from 1 to {eligible}, the items to choose from.")
    if "" in table.datasets or OVERALL in table.datasets:
        raise InputError(f"{table.origin}: an item has no dataset, or one named {OVERALL}. Fill in the column dataset.")
    if len(missing := np.argwhere(np.isnan(table.scores))):
        cells = some(f"{table.models[model]} on {table.items[item]}" for item, model in missing)
        raise InputError(
            f"{table.origin}: scores are missing ({cells}). Fill them in, or remove those models or items."
        )


def _components(
    table: ScoreTable,
    embeddings: Embeddings | None,
    texts: Mapping[str, str] | None,
    embedder: Embedder | EmbeddingModel | None,
) -> Floats | None:
    if (texts is None) != (embedder is None) or (texts is not None and embeddings is not None):
        raise InputError("Give either item embeddings, or the items' texts together with an embedder.")
    if texts is not None:
        groups = [(text,) for text in _for_each_item(table, texts, "text")]
        vectors = as_embedder(embedder).unit_vectors(groups)
        embeddings = np.concatenate([vectors[group] for group in groups])
    elif isinstance(embeddings, str | os.PathLike):
        items, _, _, numbers = read_numbers(embeddings)
        embeddings = _for_each_item(table, dict(zip(items, numbers.tolist(), strict=True)), f"row in {embeddings}")
    if embeddings is None:
        return None
    matrix = np.array(embeddings, dtype=np.float64)
    if matrix.ndim != 2 or len(matrix) != len(table.items) or not np.isfinite(matrix).all():
        raise InputError(f"The embeddings have the shape {matrix.shape}, or gaps. Give one whole vector for each item.")
    return principal_components(matrix)


def _for_each_item(table: ScoreTable, values: Mapping[str, T], what: str) -> list[T]:
    if missing := [item for item in table.items if item not in values]:
        raise InputError(f"There is no {what} for the items {some(missing)}. Give one for each item.")
    return [values[item] for item in table.items]
