"""Using a subset: cutting a dataset down to it, and estimating the whole benchmark from its scores."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from lbmetrics.base import values
from lbmetrics.base.arguments import Predictions
from lbmetrics.base.files import PathLike, write_text
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, Grid, interval, percent
from lbmetrics.formats.result import Renderable, Views
from lbmetrics.mini.items import Scores, as_table, content_id, is_reports, item_scores, position_id, target_weights
from lbmetrics.mini.subset import Subset, load_published, scoring_of
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.path_patterns import marked_benchmark
from lbmetrics.reading.records import Record
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.labels import members
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.scoring.grader import gold_checksums
from lbmetrics.suites.catalogue import find_certain
from lbmetrics.suites.task import read_gold
from lbmetrics.suites.v1 import V1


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
class Estimates(Renderable):
    models: Mapping[str, Estimate]
    warnings: tuple[Notice, ...]

    def _views(self) -> Views:
        models, short = self.models.items(), shown_names(list(self.models))
        parts = [(name, category, part) for name, found in models for category, part in found.categories.items()]
        overall = [(short[name], percent(e.estimate), interval(e.low, e.high), percent(e.direct)) for name, e in models]
        by_category = [
            (short[name], category, percent(p.estimate), interval(p.low, p.high)) for name, category, p in parts
        ]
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


def _as_subset(subset: Subset | PathLike) -> Subset:
    if isinstance(subset, Subset):
        return subset
    return load_published(subset) if os.path.isdir(subset) else Subset.load(subset)


def estimate(subset: Subset | PathLike, scores: Scores | Report) -> Estimates:
    """Estimate each model's score on the whole benchmark. A missing item is an error.

    Args:
        subset: A `Subset`, its path, or the folder of MiniLongBench's published files.
        scores: A `ScoreTable`, its path, a report, or a dict of reports by model.

    Returns:
        The estimates: `models` has each one's `estimate` with its interval, and the same by category.
    """
    subset = _as_subset(subset)
    notices, runs = list(subset.warnings), dict[str, Run]()
    scores = {scores.name or "run": scores} if isinstance(scores, Report) else scores
    if is_reports(scores):
        by_model = {name: _run_scores(subset, name, report, notices) for name, report in scores.items()}
        runs = {name: report._run for name, report in scores.items()}
    else:
        table = as_table(scores)
        columns = zip(table.models, table.scores.T, strict=True)
        by_model = {name: dict(zip(table.items, column, strict=True)) for name, column in columns}
    for name, model_scores in by_model.items():
        if missing := [item for item in subset.items if math.isnan(model_scores.get(item, math.nan))]:
            raise InputError(
                f"{name} has no score for {counted(len(missing), 'item')} of the subset's {len(subset.items)}: "
                f"{some(missing)}. Run the model on all of them; `lbmetrics mini filter` writes them out."
            )
    seen = np.array([[model_scores[item] for model_scores in by_model.values()] for item in subset.items])
    predicted, unusualness = subset._estimator.predict(seen), subset._estimator.unusualness(seen)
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
        text += f": {some(outside, 20)}. The error may be larger than the interval."
        notices.append(Notice("out_of_range", text))
    return Estimates(models, warnings_of(runs, notices, without=("partial",)))


def _run_scores(subset: Subset, name: str, report: Report, notices: list[Notice]) -> dict[str, float]:
    """A run's scores under each name that the subset could know its rows by."""
    table = report._run.table
    if subset.scoring not in (None, scoring_of(report)):
        finding = f"{name} was scored with {scoring_of(report)}, the subset's runs with {subset.scoring}."
        raise InputError(f"{finding} Match them.")
    scores = item_scores(table, by_id=False) | item_scores(table, by_id=True)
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


# Cutting a dataset down to a subset's items.

_TEXT_FIELDS = ("input", "question", "question_nonthinking", "context")


def _named_rows(sources: Sequence[Input]) -> Iterator[tuple[Record, str, list[str]]]:
    """Each row of a dataset, with its task and the ids that it could go by: its own, its content's, its position's."""
    positions: Counter[str] = Counter()
    # The official data folder holds LongBench-E beside v1.
    unmarked = [source for source in sources if not (source.named_path and marked_benchmark(source.named_path))]
    for source in unmarked or sources:
        for origin, number, record in raw_records(source):
            with origin.naming(number):
                found = {name: record[keys[0]] for name, keys in fields.plan(tuple(record)).items() if keys}
                listed = find_certain(str(found["task"])) if found.get("task") else source.named_task
                task = listed.task.name if listed else ""
                if listed:  # its own names for the fields count too
                    declared = fields.plan(tuple(record), listed.benchmark)
                    found.update((name, record[keys[0]]) for name, keys in declared.items() if keys)
                ids = list(filter(None, [values.label(found.get("id")), values.label(record.get("item"))]))
                if listed and found.get("answer") is not None:
                    readers = (label.read for label in listed.benchmark.files.labels if label.column == "length")
                    length = next(readers, values.label)(found.get("length"))
                    ids.append(content_id(task, int(gold_checksums([read_gold(found["answer"]).items])[0]), length))
                if task:
                    ids.append(position_id(task, positions[task]))
                    positions[task] += 1
            yield record, task, ids


def filter_dataset(subset: Subset | PathLike, dataset: Predictions, out: PathLike) -> int:
    """Cut a dataset down to a subset's items. A missing item is an error, but a v1 dataset may be given alone.

    Args:
        subset: A `Subset`, its path, or the folder of MiniLongBench's published files.
        dataset: The benchmark's questions: files, a folder or rows.
        out: The JSON Lines file to write.

    Returns:
        The number of items written.
    """
    subset, sources = _as_subset(subset), dataset_inputs(dataset)
    wanted, found, tasks = set(subset.items), set[str](), Counter[str]()
    by_position: set[str] = set()

    def lines() -> Iterator[str]:
        for record, task, ids in _named_rows(sources):
            tasks[task] += 1
            if matching := wanted.intersection(ids):
                found.update(matching)
                by_position.update([task] if task and wanted.isdisjoint(ids[:-1]) else [])
                # Rows of several v1 files share one file now, so each must name its dataset.
                named = {"dataset": task} if task and not fields.plan(tuple(record))["task"] else {}
                yield json.dumps({**record, **named}, ensure_ascii=False, default=str) + "\n"
        for task in sorted(by_position):
            if tasks[task] != (size := subset.dataset_sizes.get(task, tasks[task])):
                raise InputError(
                    f"The subset names {task}'s items by their position among {size:,} rows, and the dataset has "
                    f"{tasks[task]:,}. Give the whole dataset that the subset was fitted on, in its own order."
                )
        items = zip(subset.items, subset.datasets, strict=True)
        missing = [item for item, name in items if item not in found and (name in tasks or name not in V1.sizes)]
        if missing or not found:
            lacking = f"{counted(len(missing or wanted), 'item')} of the subset: {some(missing or subset.items)}"
            raise InputError(f"The dataset lacks {lacking}. Give the whole dataset that the subset was fitted on.")

    write_text(out, lines(), [source.path for source in sources if source.path])
    return len(found)


def item_texts(dataset: Predictions, items: Collection[str]) -> dict[str, str]:
    """Each item's question and then its context, to embed."""
    wanted = set(items)
    return {
        item: "\n".join(str(record[name]) for name in _TEXT_FIELDS if record.get(name))
        for record, _, ids in _named_rows(dataset_inputs(dataset))
        for item in wanted.intersection(ids)
    }
