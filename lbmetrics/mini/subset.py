"""A subset of a benchmark's items: its stored form, fitting one, and the one that MiniLongBench published."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from lbmetrics.base.arguments import Array, EmbeddingModel
from lbmetrics.base.files import PathLike, load_plain_pickle, read_json, write_text
from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import MISSING, Document, Grid, percent
from lbmetrics.formats.result import Views
from lbmetrics.mini.items import (
    TWIN_MARK,
    Scores,
    ScoreTable,
    apportion,
    as_table,
    position_id,
    read_numbers,
    target_weights,
)
from lbmetrics.mini.methods import Linear, Logistic, fit_linear, fit_logistic, principal_components
from lbmetrics.profiles import EDITIONS, JUNE_2024, PROFILES
from lbmetrics.reading.saved_reports import checked_record, upgraded_switches
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import OVERALL, checked_seed, t_quantile
from lbmetrics.rows.labels import members
from lbmetrics.rows.table import Floats
from lbmetrics.suites.catalogue import find_certain
from lbmetrics.suites.v1 import V1
from lbmetrics.text.embedder import Embedder, as_embedder

FORMAT, FORMAT_VERSION = "lbmetrics-subset", 1


@dataclass(frozen=True)
class Accuracy:
    """On the overall score. `spearman` is `None` where all models tie."""

    mean_absolute_error: float
    spearman: float | None


@dataclass(frozen=True)
class Subset:
    method: str
    items: list[str] = field(repr=False)
    datasets: list[str] = field(repr=False)
    """Each item's dataset."""
    dataset_sizes: dict[str, int] = field(repr=False)
    """The number of items that each dataset has in the whole benchmark."""
    models: list[str] = field(default_factory=list, repr=False)
    """The models that it was fitted on."""
    seed: int = 0
    held_out: Accuracy | None = None
    """From cross-validation, in which the items too are chosen without the held-out models."""
    stratified_random: Accuracy | None = None
    """Of as many random items, in proportion to each dataset's weight."""
    score_range: tuple[float, float] | None = None
    """The lowest and highest overall score of the models that it was fitted on."""
    scoring: dict[str, object] | None = field(default=None, repr=False)
    """If it was fitted on runs: their switches and embedder."""
    half_widths: dict[str, float] = field(default_factory=dict, repr=False)
    linear: Linear | None = field(default=None, repr=False)
    logistic: Logistic | None = field(default=None, repr=False)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """What to know about any estimate from this subset."""
        found = []
        others = [name for name in self.dataset_sizes if not ((known := find_certain(name)) and known.task in V1.tasks)]
        if 0 < len(others) < len(self.dataset_sizes):
            text = f"LongBench v1 has no dataset {some(others)}, so all items weigh the same and the target is not"
            found.append(Notice("not_v1s_average", f"{text} v1's average. For that, use v1's names and fit again."))
        if self.method == "published":
            text = "The authors' parameters were fitted to scores cut to 0 or 1, so their estimates by category"
            found.append(Notice("published_categories", f"{text} can be over 10 points off. Use the overall one."))
        if self.score_range and self.score_range[0] == self.score_range[1]:
            text = "The subset was fitted on models that all score the same, so its intervals mean nothing."
            found.append(Notice("no_spread", f"{text} Fit it on models of different strength."))
        return tuple(found)

    @property
    def _estimator(self) -> Linear | Logistic:
        if not (estimator := self.linear or self.logistic):
            raise InputError("The subset has no estimator. Make one with fit.")
        return estimator

    def to_json(self) -> str:
        record = {"format": FORMAT, "format_version": FORMAT_VERSION, **msgspec.to_builtins(self)}
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        return f"{{\n{lines}\n}}\n"

    def save(self, path: PathLike) -> None:
        write_text(path, [self.to_json()])

    @classmethod
    def load(cls, path: PathLike) -> Subset:
        record = checked_record(read_json(path), str(path), (FORMAT,), FORMAT_VERSION)
        try:
            subset = upgrade(msgspec.convert(record, cls))
            # Its parts must fit together, which is easiest to see by using it.
            scores = np.full((len(subset.items), 1), 0.5)
            trial = subset._estimator.predict(scores)[OVERALL] * subset._estimator.unusualness(scores)
            if not np.isfinite(trial).all() or len(subset.datasets) != len(subset.items):
                raise ValueError("its numbers do not fit its items")
        except (ValueError, LookupError, msgspec.MsgspecError) as error:
            raise InputError(f"{path} is damaged ({error}). Fit the subset again.") from None
        return subset


def scoring_of(report: Report) -> dict[str, object]:
    """The rules that a run was scored by, as a subset records them."""
    settings = report._run.settings
    metric = {"metric": settings.metric} if settings.metric else {}
    rules = {"rules": settings.rules} if settings.rules > 2 else {}  # subsets have never recorded the first two
    editions = {name: value for name, value in report._run.sheet.editions.items() if value != JUNE_2024}
    switches = {name: value for name, value in report.profile.switches.items() if name not in EDITIONS}
    if _is_robust_without_chat_tokens(switches):  # so that `upgrade` leaves it alone
        switches["chat_tokens"] = report.profile.chat_tokens
    return {"switches": switches, "embedder": settings.embedder, **metric, **rules, **editions}


def upgrade(subset: Subset) -> Subset:
    """A subset of any release, with its rules as this one would record them."""
    if not isinstance(stored := (subset.scoring or {}).get("switches"), dict):
        return subset
    switches = upgraded_switches(stored)
    if _is_robust_without_chat_tokens(switches):  # as 0.1.0 recorded it, before there was that switch
        switches["chat_tokens"] = PROFILES["robust"].chat_tokens
    return replace(subset, scoring={**(subset.scoring or {}), "switches": switches})


def _is_robust_without_chat_tokens(switches: Mapping[str, object]) -> bool:
    return PROFILES["robust"].switches.keys() - switches.keys() == {"chat_tokens"}


def subset_views(subset: Subset) -> Views:
    found = {f"{subset.method}, held out": subset.held_out, "stratified random": subset.stratified_random}
    known = {name: accuracy for name, accuracy in found.items() if accuracy}
    rows = [
        (name, percent(entry.mean_absolute_error), MISSING if entry.spearman is None else f"{entry.spearman:.4f}")
        for name, entry in known.items()
    ]
    size = f"{len(subset.items):,} of {sum(subset.dataset_sizes.values()):,} items"
    grid = Grid(("Method", "Mean absolute error, points", "Spearman"), rows)
    records = [{"method": name, **asdict(entry)} for name, entry in known.items()]
    document = Document(f"{size}, fitted on {len(subset.models)} models", [grid])
    return Views(lambda: [document], lambda: {"items": subset.items, "accuracy": records}, lambda: records)


# The subset and item parameters that MiniLongBench's authors publish.

# The authors number the items dataset by dataset, in alphabetical order with underscores ignored.
_SIZES = {name: V1.sizes[name] or 0 for name in sorted(V1.sizes, key=lambda name: name.replace("_", ""))}


def load_published(folder: PathLike) -> Subset:
    """Read the subset that MiniLongBench's authors publish. Their pickle is read as plain data, and never run.

    Args:
        folder: The folder that holds anchor.pkl and irt_model/best_parameters.json.

    Returns:
        Their `Subset`, with their estimator.
    """
    items = [(dataset, index) for dataset, size in _SIZES.items() for index in range(size)]
    anchors = _anchors(_find(folder, "anchor.pkl"), len(items))
    path = _find(folder, "best_parameters.json")
    document = read_json(path)
    try:
        parameters = msgspec.convert(document, dict)
        slopes = np.array(parameters["disc"], dtype=np.float64).reshape(len(items), -1)
        offsets = np.array(parameters["diff"], dtype=np.float64).reshape(len(items))
        if not (slopes.size and np.isfinite(slopes).all() and np.isfinite(offsets).all()):
            raise ValueError("some are not numbers")
    except (KeyError, TypeError, ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"{path} lacks disc and diff for LongBench's 4,750 items ({error}). Get it again.") from None
    return Subset(
        "published",
        [position_id(*items[anchor]) for anchor in anchors],
        [items[anchor][0] for anchor in anchors],
        dict(_SIZES),
        logistic=Logistic([dataset for dataset, _ in items], slopes.tolist(), offsets.tolist(), anchors),
    )


def _find(folder: PathLike, name: str) -> Path:
    for pattern in (name, f"*/{name}", f"*/*/{name}"):
        if found := sorted(Path(folder).glob(pattern)):
            return found[0]
    raise InputError(f"{folder} holds no {name}. Name the folder of MiniLongBench's published files.")


def _anchors(path: Path, size: int) -> list[int]:
    try:
        anchors = load_plain_pickle(path.read_bytes())["longbench"]
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path} is refused: {brief(str(error), 120)}. Use the authors' own file.") from None
    if not (isinstance(anchors, list) and anchors and all(type(at) is int and 0 <= at < size for at in anchors)):
        raise InputError(f"{path} is not a list of item numbers below {size}. Use the authors' own file.")
    return sorted(set(anchors))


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
    quantile = float(t_quantile(models))
    half_widths = {name: quantile * math.sqrt(float((errors[name] ** 2).mean())) for name in targets}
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
    import scipy.linalg  # noqa: F401 (SciPy's own BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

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

    # These matrices are small: more threads only slow a fit, and make its result depend on the number of cores.
    with threadpool_limits(1, "blas"):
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


def _check(table: ScoreTable, size: int, eligible: int, method: str) -> None:
    if method not in _FOLDS:
        raise InputError(f"The method is {brief(method)}. Use {' or '.join(_FOLDS)}.")
    if len(table.models) < _FEWEST_MODELS:
        raise InputError(f"{table.origin}: a fit needs at least {_FEWEST_MODELS} models, and 20 or so to be good.")
    if not (isinstance(size, int | float | np.number) and 1 <= size <= eligible and size == int(size)):
        raise InputError(f"The size is {size}. Give a whole number from 1 to {eligible}, the items to choose from.")
    if "" in table.datasets or OVERALL in table.datasets:
        raise InputError(f"{table.origin}: an item has no dataset, or one named {OVERALL}. Fill in the column dataset.")
    if len(missing := np.argwhere(np.isnan(table.scores))):
        cells = some(f"{table.models[model]} on {table.items[item]}" for item, model in missing)
        cure = "Fill them in, or remove those models or items."
        raise InputError(f"{table.origin}: scores are missing ({cells}). {cure}")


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
