"""LongBench-E: 13 of v1's datasets, sampled evenly over lengths and reported in buckets of length."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lbmetrics.rows.index import Index
from lbmetrics.rows.table import Floats
from lbmetrics.suites.averaging import Breakdown, Lengths
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import Official, Tools
from lbmetrics.suites.scoresheet import Scoresheet
from lbmetrics.suites.v1 import CATEGORY, DATASET, V1

_DATASETS = [name for name in V1.reporting.task_sets["english"] if name not in ("narrativeqa", "musique", "qmsum")]


def _percent(scores: Floats) -> float:
    """Official quirk: LongBench-E adds and rounds with NumPy, and so differs from v1."""
    return float(round(100 * np.mean(scores), 2))


_LENGTH = Breakdown("length", "length", rounding=_percent)
_CATEGORY_AT_LENGTH = replace(CATEGORY, is_within_length=True, rounding=_percent)
_DATASET_AT_LENGTH = replace(DATASET, is_within_length=True, rounding=_percent)


def _result_file(sheet: Scoresheet) -> Official:
    """An empty bucket is null, where the official scorer writes NaN."""
    result: dict[str, dict[str, float | None]] = {name: {} for name in V1.reporting.official(sheet)}
    for length in sheet.length_labels[0]:
        for average in sheet.breakdown(_DATASET_AT_LENGTH, length):
            if average.name in result:
                result[average.name][length] = average.percent
    return result


V1E = Benchmark(
    "v1e",
    V1.tasks,
    title="LongBench-E",
    sizes={**dict.fromkeys(_DATASETS, 300), "qasper": 224, "multifieldqa_en": 150, "multi_news": 294},
    fields=V1.fields,
    breakdowns=(_LENGTH, CATEGORY, DATASET, _CATEGORY_AT_LENGTH, _DATASET_AT_LENGTH),
    mean=tuple(V1.means.values()),
    lengths=Lengths(are_word_counts=True, take_edges=True),
    files=replace(V1.files, marks=("pred_e/*", "pred_e/*/*", "pred_e/*/*/*"), suffix="_e"),
    questions=replace(V1.questions, index=Index("v1e", "length")),
    tools=Tools(changes={"kvpress": {"strip": "none", "first_line": "newlines"}}),
    reporting=replace(V1.reporting, official=_result_file),
    variant_of=V1,
)
