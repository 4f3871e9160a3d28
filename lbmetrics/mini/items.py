"""A benchmark's items: their names, their weights in its averages, and the table of models' scores on them."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import SupportsFloat, TypeGuard

import numpy as np

from lbmetrics.base.files import PathLike
from lbmetrics.base.values import folded, is_null, label
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.reading.datasets import as_record
from lbmetrics.reading.inputs import file_input
from lbmetrics.reading.records import NOT_PREDICTIONS
from lbmetrics.results.pairing import pair_up
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import Floats, Origin, Table, rank_within
from lbmetrics.suites.catalogue import find_certain

TWIN_MARK = "#twin"
"""In the id of an item whose content another shares. It counts in averages, but could not be found again."""


def content_id(dataset: str, gold: int, length: object) -> str:
    """For a row with no id, as v1's are: a name made of its gold's checksum and its length."""
    return f"{dataset}@{gold:08x}-{length}"


def position_id(dataset: str, index: int) -> str:
    return f"{dataset}/{index}"


def item_ids(table: Table, *, by_id: bool) -> list[str]:
    """The item that each of the table's questions is."""
    questions = table.take(table.questions.first_row)
    if by_id and not table.id.missing:
        return list(map(str, questions.id))
    ids = list(map(content_id, questions.task, questions.gold.tolist(), questions.length))
    uses = Counter(ids)
    # Twins are numbered by their replies' checksums, so that the order of the rows does not matter.
    order = [table.questions.means(column.astype(np.float64)) for column in (table.score, table.reply)]
    turns = rank_within(Labels.of(ids).codes, order=order).tolist()
    return [name if uses[name] == 1 else f"{name}{TWIN_MARK}{turn + 1}" for name, turn in zip(ids, turns, strict=True)]


def item_scores(table: Table, *, by_id: bool) -> dict[str, float]:
    """Each item's mean over its repeats. An id that several questions have names no item."""
    ids, means = item_ids(table, by_id=by_id), table.questions.means(table.score).tolist()
    uses = Counter(ids)
    return {item: score for item, score in zip(ids, means, strict=True) if uses[item] == 1}


def categories_of(datasets: Sequence[str]) -> list[str]:
    """v1's categories or Pro's primary tasks. Any other dataset is a category by itself."""
    groups = {name: listed.task.group if (listed := find_certain(name)) else name for name in set(datasets)}
    return [groups[name] for name in datasets]


def target_weights(datasets: Sequence[str]) -> dict[str, Floats]:
    """Each item's weight in the overall score, and then in each category's.

    v1's datasets are averaged as its paper does. In any other benchmark, all items weigh the same.
    """
    listed = {name: find_certain(name) for name in set(datasets)}
    benchmarks, weights = {entry and entry.benchmark for entry in listed.values()}, np.ones(len(datasets))
    if len(benchmarks) == 1 and (benchmark := benchmarks.pop()):
        tasks = [entry.task.name for entry in map(listed.get, datasets) if entry]
        weights = np.array(list(map(benchmark.item_weights(Counter(tasks)).get, tasks)))
    categories = Labels.of(categories_of(datasets))
    parts = {OVERALL: weights, **{name: weights * categories.among(name) for name in categories.values}}
    return {name: part / part.sum() for name, part in parts.items()}


def apportion(size: int, shares: Sequence[float], limits: Sequence[int]) -> list[int]:
    """`size` whole items in proportion to `shares`, with none over its limit (Sainte-Laguë)."""
    counts = [0] * len(shares)
    for _ in range(size):
        open_groups = (group for group, limit in enumerate(limits) if counts[group] < limit)
        counts[max(open_groups, key=lambda group: shares[group] / (counts[group] + 0.5))] += 1
    return counts


_LAYOUT = "A score table has the columns item and dataset, and then one for each model."
_REMARKS = re.compile(r"(?:notes?|remarks?|comments?|description|备注|说明|注释)\d*")
_SUMMARIES = ("average", "avg", "mean", "total", "sum", "overall", "平均", "平均值", "总计", "合计")


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """`scores` has a row for each item and a column for each model: fractions, and NaN where one is missing."""

    items: Sequence[str]
    datasets: Sequence[str]
    models: Sequence[str]
    scores: Floats
    origin: str = "The score table"

    def __post_init__(self) -> None:
        object.__setattr__(self, "scores", np.array(self.scores, dtype=np.float64))
        for name in ("items", "datasets", "models"):
            object.__setattr__(self, name, list(map(str, getattr(self, name))))
        if self.scores.shape != (len(self.items), len(self.models)) or len(self.datasets) != len(self.items):
            raise InputError(f"{self.origin}: the scores must have a row for each item and a column for each model.")
        for kind, names in (("item", self.items), ("model", self.models)):
            for name, count in Counter(names).items():
                if count > 1:
                    raise InputError(f"{self.origin}: the {kind} {brief(name)} stands twice. Give each its own name.")
        if len(wrong := np.argwhere((self.scores < 0) | (self.scores > 1))):
            item, model = wrong[0]
            found = f"{self.models[model]} has {self.scores[item, model]} on {self.items[item]}"
            raise InputError(f"{self.origin}: {found}. Give fractions from 0 to 1, not percentages.")

    @classmethod
    def read(cls, path: PathLike) -> ScoreTable:
        """A CSV, or any other container that predictions come in, with `item`, `dataset` and a column a model."""
        table = cls(*read_numbers(path), origin=str(path))
        for name in (*table.models, *table.items):
            if name.strip().lower() in _SUMMARIES:
                raise InputError(f"{path}: {brief(name)} looks like a summary, not a model or an item. Remove it.")
        return table

    @classmethod
    def from_reports(cls, reports: Mapping[str, Report]) -> ScoreTable:
        """Runs that were scored alike on the same questions. An item's score is its mean over repeats."""
        runs = {name: report._run for name, report in reports.items()}
        if len(runs) > 1:
            pair_up(runs)  # refuses unlike runs
        by_id = not any(run.table.id.missing for run in runs.values())
        columns = [item_scores(run.table, by_id=by_id) for run in runs.values()]
        table = next(iter(runs.values())).table
        names = (table.domain[row] or table.task[row] for row in table.questions.first_row.tolist())
        datasets = dict(zip(item_ids(table, by_id=by_id), names, strict=True))
        if len(datasets) < len(table.questions):
            raise InputError("The runs use one id in several tasks. Give each question an id of its own.")
        items = sorted(datasets, key=lambda item: (datasets[item], item))  # so that the order of rows does not matter
        scores = np.array([[column.get(item, math.nan) for column in columns] for item in items])
        return cls(items, [datasets[item] for item in items], list(reports), scores, "The runs")

    def select(self, models: Sequence[str]) -> ScoreTable:
        for model in set(models).difference(self.models):
            raise InputError(f"{self.origin} has no model {brief(model)}.{suggest(model, self.models)}")
        columns = [list(self.models).index(model) for model in models]
        return replace(self, models=list(models), scores=self.scores[:, columns])


Scores = ScoreTable | PathLike | Mapping[str, Report]
"""A score table, its path, or reports by model."""


def is_reports(scores: object) -> TypeGuard[Mapping[str, Report]]:
    return isinstance(scores, Mapping) and bool(scores) and all(isinstance(one, Report) for one in scores.values())


def as_table(scores: Scores) -> ScoreTable:
    if isinstance(scores, ScoreTable):
        return scores
    if isinstance(scores, str | os.PathLike):
        return ScoreTable.read(scores)
    if is_reports(scores):
        return ScoreTable.from_reports(scores)
    raise InputError(f"The scores are {brief(scores)}. Give a score table or its path, or a dict of reports by model.")


def _entries(path: PathLike) -> Iterator[tuple[Origin, int, object]]:
    def header_score(names: list[str]) -> int:
        return len(names) if len(names) > 1 and "item" in map(folded, names) else 0

    try:
        with file_input(Path(path)).open(None, header_score) as contents:
            origin = Origin(str(path), contents.unit)
            yield from ((origin, number, entry) for number, entry in contents.single_entries())
    except InputError as error:
        raise (InputError(_LAYOUT, code=error.code).at(str(path)) if error.code == NOT_PREDICTIONS else error) from None


def is_score_table(path: PathLike) -> bool:
    """A fault of CSV shows that a header with `item` was found."""
    try:
        return any("item" in map(folded, as_record(entry)) for *_, entry in islice(_entries(path), 1))
    except InputError as error:
        return error.code in ("repeated_column", "bad_csv")


def read_numbers(path: PathLike) -> tuple[list[str], list[str], list[str], Floats]:
    """The items, their datasets (blank if there is no such column), the other columns' names, and their numbers."""
    items, datasets, columns, rows = list[str](), [], list[str](), []
    first_texts: dict[str, tuple[object, Origin, int]] = {}  # each column's first cell that is no number
    for origin, number, entry in _entries(path):
        with origin.naming(number):
            record = as_record(entry)
            if not items:
                keys = {folded(name): name for name in record}
                columns = [name for name in record if folded(name) not in ("item", "dataset", "")]
            if not columns or (item := label(record.get(keys.get("item")))) is None:
                raise InputError(f"the row has no item, or no scores. {_LAYOUT}")
            # pandas writes its index under no name, and that holds no fractions.
            if 0 < _number_or_nan(record.get("")) < 1:
                raise InputError("a column of scores has no name. Put the model's name in the header.")
            items.append(item)
            datasets.append(label(record.get(keys.get("dataset"))) or "")
        rows.append([_number_or_nan(record.get(name)) for name in columns])
        for name, value in zip(columns, rows[-1], strict=True):
            if not math.isfinite(value) and not is_null(record.get(name)):
                first_texts.setdefault(name, (record[name], origin, number))
    if not items:
        raise InputError(f"{path} has no rows. {_LAYOUT}")
    numbers, kept = np.array(rows), []
    for index, name in enumerate(columns):
        text, origin, number = first_texts.get(name, (None, origin, 0))
        if _is_remarks(name, text, has_numbers=bool(np.isfinite(numbers[:, index]).any())):
            continue
        if text is not None:
            message = f"field {brief(name)}: {brief(text)} is not a number. Write a fraction, or leave it blank."
            raise InputError(message).at(origin.file, number, origin.unit)
        kept.append(index)
    if not kept:
        raise InputError(f"{path} has no scores. {_LAYOUT}")
    return items, datasets, [columns[index] for index in kept], numbers[:, kept]


def _is_remarks(name: str, first_text: object, *, has_numbers: bool) -> bool:
    """A model's column with one bad cell, or with a word such as "wrong" in each, must not pass for remarks."""
    if _REMARKS.fullmatch(folded(name)):
        return first_text is not None or not has_numbers
    return not has_numbers and len(str(first_text).split()) > 1


def _number_or_nan(cell: object) -> float:
    try:
        if not isinstance(cell, str):
            return float(cell) if isinstance(cell, SupportsFloat) else math.nan
        text = cell.strip().lower().replace(",", ".")  # no value here reaches a thousand
        if text in ("true", "false"):
            return float(text == "true")
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except (TypeError, ValueError, OverflowError):
        return math.nan
