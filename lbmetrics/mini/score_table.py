"""Items by models: from a table file, or from scored runs."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.files import PathLike
from lbmetrics.base.values import folded, is_null, label
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.mini.items import item_ids
from lbmetrics.reading.datasets import as_record
from lbmetrics.reading.inputs import file_input
from lbmetrics.reading.records import NOT_PREDICTIONS, Batch
from lbmetrics.results.pairing import pair_up
from lbmetrics.results.report import Report
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import Origin, Questions

_LAYOUT = "A score table has the columns item and dataset, and then one for each model."
_SUMMARIES = ("average", "avg", "mean", "total", "sum", "overall", "平均", "平均值", "总计", "合计")
_REMARKS = re.compile(r"(?:notes?|remarks?|comments?|description|备注|说明|注释)\d*")


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """`scores` has a row for each item and a column for each model: fractions, and NaN where one is missing."""

    items: Sequence[str]
    datasets: Sequence[str]
    models: Sequence[str]
    scores: NDArray[np.float64]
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
        columns = [item_scores(report, item_ids(runs[name].table, by_id=by_id)) for name, report in reports.items()]
        table = next(iter(runs.values())).table
        names = (domain or task for task, domain in zip(table.task, table.domain, strict=True))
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


def item_scores(report: Report, ids: Sequence[str]) -> dict[str, float]:
    items = Labels.of(ids)
    return dict(zip(items.values, Questions(report._run.table, items.codes).means(report.scores).tolist(), strict=True))


def _entries(path: PathLike) -> Iterator[tuple[Origin, int, object]]:
    def header_score(names: list[str]) -> int:
        return len(names) if len(names) > 1 and "item" in map(folded, names) else 0

    try:
        with file_input(Path(path)).open(None, header_score) as contents:
            origin = Origin(str(path), contents.unit)
            for number, entry in contents.entries:
                rows = (
                    zip(entry.numbers, entry.records(), strict=True) if isinstance(entry, Batch) else [(number, entry)]
                )
                yield from ((origin, *row) for row in rows)
    except InputError as error:
        raise (InputError(_LAYOUT, code=error.code).at(str(path)) if error.code == NOT_PREDICTIONS else error) from None


def is_score_table(path: PathLike) -> bool:
    """A fault of CSV shows that a header with `item` was found."""
    try:
        return any("item" in map(folded, as_record(entry)) for *_, entry in islice(_entries(path), 1))
    except InputError as error:
        return error.code in ("repeated_column", "bad_csv")


def read_numbers(path: PathLike) -> tuple[list[str], list[str], list[str], NDArray[np.float64]]:
    """The items, their datasets (blank if there is no such column), the other columns' names, and their numbers."""
    items: list[str] = []
    datasets, rows = [], []
    columns: list[str] = []
    faults: dict[str, InputError] = {}  # each column's first cell that is no number
    has_prose: set[str] = set()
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
            if not math.isfinite(value) and not is_null(cell := record.get(name)):
                message = f"field {brief(name)}: {brief(cell)} is not a number. Write a fraction, or leave it blank."
                faults.setdefault(name, InputError(message).at(origin.file, number, origin.unit))
                if isinstance(cell, str) and re.search(r"[^\W\d]\W* +[^\W\d]", cell):
                    has_prose.add(name)

    if not items:
        raise InputError(f"{path} has no rows. {_LAYOUT}")
    numbers = np.array(rows)
    kept = [
        index
        for index, name in enumerate(columns)
        if not _is_remarks(name, numbers[:, index], has_text=name in faults, has_prose=name in has_prose)
    ]
    names = [columns[index] for index in kept]
    for name in (name for name in faults if name in names):
        raise faults[name]
    if not names:
        raise InputError(f"{path} has no scores. {_LAYOUT}")
    return items, datasets, names, numbers[:, kept]


def _is_remarks(name: str, numbers: NDArray[np.float64], *, has_text: bool, has_prose: bool) -> bool:
    """A model's column with a bad cell, or with a word such as "wrong" in each, must not pass for remarks."""
    has_numbers = bool(np.isfinite(numbers).any())
    return (has_text or not has_numbers) if _REMARKS.fullmatch(folded(name)) else has_prose and not has_numbers


def _number_or_nan(cell: Any) -> float:
    try:
        if not isinstance(cell, str):
            return float(cell)
        text = cell.strip().lower().replace(",", ".")  # no value here reaches a thousand
        if text in ("true", "false"):
            return float(text == "true")
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except (TypeError, ValueError, OverflowError):
        return math.nan
