"""The averaging, warnings and result.json of LongBench v1, LongBench-E and MiniLongBench."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from lbmetrics.notices import Notice, some
from lbmetrics.reports.figures import OVERALL, Average, Stratum
from lbmetrics.reports.settings import BENCHMARKS, Settings
from lbmetrics.reports.table import Table
from lbmetrics.tasks import v1

CATEGORY_OF = {task.name: task.group for task in v1.TASKS}


def dataset_weights(datasets: Collection[str]) -> dict[str, float]:
    """Each dataset's weight in the paper's average: the mean of the category means."""
    sizes = Counter(CATEGORY_OF[name] for name in datasets)
    return {name: 1 / (len(sizes) * sizes[CATEGORY_OF[name]]) for name in datasets}


def bucket_names(edges: Sequence[int]) -> list[str]:
    def short(edge: int) -> str:
        return f"{edge // 1000}k" if edge % 1000 == 0 else str(edge)

    def span(low: int, high: int) -> str:
        return f"{low // 1000 if low % 1000 == high % 1000 == 0 else low}-{short(high)}"

    return [*(span(low, high) for low, high in pairwise((0, *edges))), f"{short(edges[-1])}+"]


def length_buckets(table: Table, settings: Settings) -> list[str | None]:
    """Each row's bucket."""
    edges, names = settings.length_edges, bucket_names(settings.length_edges)
    return [names[bisect_right(edges, length)] if isinstance(length, int) else None for length in table.length]


def _percent(scores: Sequence[float], *, bucketed: bool) -> float:
    # Official quirk: v1 adds left to right and rounds with Python; LongBench-E does both with NumPy. They differ.
    if bucketed:
        return float(round(100 * np.mean(scores), 2))
    total = 0.0
    for score in scores:
        total += score
    return round(100 * total / len(scores), 2)


def _datasets(table: Table, settings: Settings, bucket: str | None = None) -> dict[str, Average]:
    """An average for every dataset of the benchmark, in the paper's order, with no strata where it has no rows."""
    expected, questions = v1.ROWS[settings.benchmark], table.questions
    means, sizes = questions.means(table.scores), Counter(table.task)
    rows: dict[str, list[int]] = {task.name: [] for task in v1.TASKS if task.name in expected or task.name in sizes}
    labels = length_buckets(table, settings) if bucket else [None] * len(table)
    for row, (name, label) in enumerate(zip(table.task, labels, strict=True)):
        if label == bucket:
            rows[name].append(row)
    found = {}
    for name, chosen in rows.items():
        members = np.flatnonzero(np.bincount(questions.of_row[chosen])) if chosen else np.arange(0)
        found[name] = Average(
            f"dataset {bucket}" if bucket else "dataset",
            name,
            [Stratum(name, 1.0, members, means[members])] if chosen else [],
            len(chosen),
            partial=sizes[name] < expected.get(name, 0),
            official_percent=_percent(table.scores[chosen].tolist(), bucketed=bool(bucket)) if chosen else None,
        )
    return found


def _combined(breakdown: str, name: str, datasets: Mapping[str, Average]) -> Average:
    weights = dataset_weights([dataset for dataset, average in datasets.items() if average.strata])
    strata = [replace(datasets[dataset].strata[0], weight=weight) for dataset, weight in weights.items()]
    partial = any(average.partial or not average.strata for average in datasets.values())
    return Average(breakdown, name, strata, sum(average.rows for average in datasets.values()), partial)


def _categories(breakdown: str, datasets: Mapping[str, Average]) -> Iterator[Average]:
    for category in v1.CATEGORIES:
        yield _combined(breakdown, category, {name: d for name, d in datasets.items() if CATEGORY_OF[name] == category})


def averages(table: Table, settings: Settings) -> Iterator[Average]:
    datasets = _datasets(table, settings)
    yield _combined(OVERALL, OVERALL, datasets)
    buckets = {}
    if settings.benchmark == "v1e":
        buckets = {name: _datasets(table, settings, name) for name in bucket_names(settings.length_edges)}
        yield from (_combined("length", name, found) for name, found in buckets.items())
    else:
        for language in ("English", "Chinese"):
            names = [task.name for task in v1.TASKS if language in task.languages]
            yield _combined("language", language, {name: datasets[name] for name in names})
    yield from _categories("category", datasets)
    yield from datasets.values()
    for name, found in buckets.items():
        yield from _categories(f"category {name}", found)
        yield from found.values()


def notices(table: Table, settings: Settings) -> Iterator[Notice]:
    expected, sizes, title = v1.ROWS[settings.benchmark], Counter(table.task), BENCHMARKS[settings.benchmark]
    if missing := [name for name in expected if name not in sizes]:
        text = f"{len(missing)} of {title}'s {len(expected)} datasets are missing: {some(missing, 21)}."
        yield Notice("partial", f"The averages are partial. {text}")
    if short := [f"{name} ({sizes[name]} of {size})" for name, size in expected.items() if 0 < sizes[name] < size]:
        yield Notice("partial", f"The averages are partial. Rows are missing from {some(short, 21)}.")
    if excess := [
        f"{name} ({n}, not {expected.get(name, 0)})" for name, n in sizes.items() if n > expected.get(name, 0)
    ]:
        text = f"There are more rows than {title} has in {some(sorted(excess), 21)}. All were averaged"
        yield Notice("excess_rows", f"{text}; a run that was restarted may have appended to its old files.")
    if settings.benchmark == "v1":
        for other in ("v1e", "mini"):
            telling = [name for name, size in sizes.items() if size == v1.ROWS[other].get(name) != expected[name]]
            if len(telling) * 2 >= len(sizes):
                yield Notice(
                    "benchmark_hint", f"The row counts are {BENCHMARKS[other]}'s. If so, pass --benchmark {other}."
                )
    if settings.benchmark == "v1e" and (unknown := table.length.count(None)):
        yield Notice("unlabelled", f"The length buckets leave out {unknown:,} rows that have no length.")


def official(table: Table, settings: Settings) -> dict[str, Any]:
    """result.json. An empty bucket is null, where the official scorer writes NaN."""
    datasets = {name: average for name, average in _datasets(table, settings).items() if average.strata}
    if settings.benchmark != "v1e":
        return {name: average.percent for name, average in datasets.items()}
    buckets = {bucket: _datasets(table, settings, bucket) for bucket in bucket_names(settings.length_edges)}
    return {name: {bucket: found[name].percent for bucket, found in buckets.items()} for name in datasets}
