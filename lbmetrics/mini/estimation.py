"""Estimating a benchmark's averages from a subset's items."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, Grid, interval, percent
from lbmetrics.formats.result import Result, Views
from lbmetrics.mini.fitting import as_table, scoring_of
from lbmetrics.mini.items import item_ids, position_id, target_weights
from lbmetrics.mini.published import load_published
from lbmetrics.mini.score_table import item_scores
from lbmetrics.mini.subset import Subset, estimator_of
from lbmetrics.results.report import Report
from lbmetrics.rows.labels import members
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.statistics.averages import OVERALL


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. The authors' published parameters come with no error to make one from."""

    estimate: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Estimate(Interval):
    direct: float
    """The benchmark's average over the subset alone. Chosen items are no random sample, so it is biased."""
    categories: Mapping[str, Interval]


@dataclass(frozen=True)
class Estimates(Result):
    models: Mapping[str, Estimate]
    warnings: tuple[Notice, ...]

    def _views(self) -> Views:
        models = self.models.items()
        parts = [(name, category, part) for name, found in models for category, part in found.categories.items()]
        overall = [(name, percent(e.estimate), interval(e.low, e.high), percent(e.direct)) for name, e in models]
        by_category = [(name, category, percent(p.estimate), interval(p.low, p.high)) for name, category, p in parts]
        grids = [
            Grid(("Model", "Estimate", "95% interval", "Direct"), overall),
            Grid(("Model", "Category", "Estimate", "95% interval"), by_category, 2),
        ]
        return Views(
            lambda: [Document("Estimates for the whole benchmark", grids, ["Direct is the subset's own average."])],
            lambda: asdict(self),
            lambda: (
                {"model": name, "category": category, "estimate": part.estimate, "low": part.low, "high": part.high}
                for name, category, part in (*((name, OVERALL, found) for name, found in models), *parts)
            ),
        )


def as_subset(subset: Subset | PathLike) -> Subset:
    if isinstance(subset, Subset):
        return subset
    return load_published(subset) if os.path.isdir(subset) else Subset.load(subset)


def estimate(subset: Subset | PathLike, scores: object) -> Estimates:
    """Estimate each model's score on the whole benchmark. A missing item is an error.

    Args:
        subset: A `Subset`, its path, or the folder of MiniLongBench's published files.
        scores: A `ScoreTable`, its path, a report, or a dict of reports by model.

    Returns:
        The estimates: `models` has each one's `estimate` with its interval, and the same by category.
    """
    subset = as_subset(subset)
    notices, runs = list(subset.warnings), dict[str, Run]()
    scores = {scores.name or "run": scores} if isinstance(scores, Report) else scores
    if isinstance(scores, Mapping) and scores and all(isinstance(report, Report) for report in scores.values()):
        by_model = {name: _run_scores(subset, name, report, notices) for name, report in scores.items()}
        runs = {name: report._run for name, report in scores.items()}
    else:
        table = as_table(scores)
        by_model = {
            m: dict(zip(table.items, own, strict=True)) for m, own in zip(table.models, table.scores.T, strict=True)
        }
    for name, own in by_model.items():
        if missing := [item for item in subset.items if math.isnan(own.get(item, math.nan))]:
            raise InputError(
                f"{name} has no score for {counted(len(missing), 'item')} of the subset's {len(subset.items)}: "
                f"{some(missing)}. Run the model on all of them; `lbmetrics mini filter` writes them out."
            )
    seen = np.array([[own[item] for own in by_model.values()] for item in subset.items])
    predicted, unusualness = estimator_of(subset).predict(seen), estimator_of(subset).unusualness(seen)
    direct = target_weights(subset.datasets)[OVERALL] @ seen

    def bounded(target: str, model: int) -> Interval:
        value = float(predicted[target][model])
        if target not in subset.half_widths:
            return Interval(value, None, None)
        half = subset.half_widths[target] * float(unusualness[model])
        return Interval(value, max(value - half, 0.0), min(value + half, 1.0))

    models = {
        name: Estimate(
            **asdict(bounded(OVERALL, model)),
            direct=float(direct[model]),
            categories={target: bounded(target, model) for target in predicted if target != OVERALL},
        )
        for model, name in enumerate(by_model)
    }
    low, high = subset.score_range or (0.0, 1.0)
    unseen = {name: found.estimate for name, found in models.items() if name not in subset.models}
    if outside := [name for name, value in unseen.items() if not low <= value <= high]:
        text = f"Outside the range that the subset was fitted on ({100 * low:.1f} to {100 * high:.1f})"
        notices.append(
            Notice("out_of_range", f"{text}: {some(outside, 20)}. The error may be larger than the interval.")
        )
    return Estimates(models, warnings_of(runs, notices, without=("partial",)))


def _as_first_recorded(report: Report) -> dict[str, object]:
    """Subsets from 0.1.0 recorded `robust` without a switch that it has gained since, and must stay usable."""
    switches = {name: value for name, value in report.profile.switches.items() if name != "chat_tokens"}
    return {**scoring_of(report), "switches": switches} if report.profile.name == "robust" else scoring_of(report)


def _run_scores(subset: Subset, name: str, report: Report, notices: list[Notice]) -> dict[str, float]:
    """A run's scores under each name that the subset could know its rows by."""
    table = report._run.table
    if subset.scoring not in (None, scoring_of(report), _as_first_recorded(report)):
        raise InputError(
            f"{name} was scored with {scoring_of(report)}, the subset's runs with {subset.scoring}. Match them."
        )
    scores = item_scores(report, item_ids(table, by_id=False)) | item_scores(report, item_ids(table, by_id=True))
    if report._run.benchmark.questions.has_ids or not scores.keys().isdisjoint(subset.items):
        return scores
    # Ids such as qasper/17 are positions, and a v1 run has nothing else to go by.
    wanted = members(subset.datasets)
    for dataset, rows in table.task.members().items():
        positions = [position_id(dataset, index) for index in range(subset.dataset_sizes.get(dataset, 0))]
        chosen = {subset.items[index] for index in wanted.get(dataset, ())}
        ids = positions if len(rows) == len(positions) else [item for item in positions if item in chosen]
        if len(ids) == len(rows):
            scores.update(zip(ids, report.scores[rows].tolist(), strict=True))
    text = "its rows were matched by position. That is right only if each file keeps the dataset's order"
    notices.append(Notice("matched_by_position", f"{name} has none of the subset's ids, so {text}."))
    return scores
