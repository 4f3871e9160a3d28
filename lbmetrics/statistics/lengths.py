"""A run's scores against context length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from lbmetrics.errors import InputError
from lbmetrics.reports import v1
from lbmetrics.reports.figures import Figure
from lbmetrics.reports.report import averages
from lbmetrics.reports.settings import Settings
from lbmetrics.reports.table import Table
from lbmetrics.statistics.intervals import figures
from lbmetrics.tasks import pro, v2
from lbmetrics.tasks.v1 import TASKS as V1_TASKS


def length_labels(table: Table, settings: Settings) -> tuple[Sequence[str], Sequence[object]]:
    """The benchmark's lengths that the run has, shortest first, and each row's length."""
    labels: Sequence[object] = table.length
    order: Sequence[str] = pro.LENGTHS if settings.family == "pro" else v2.LENGTHS
    if settings.family == "v1":
        order, labels = v1.bucket_names(settings.length_edges), v1.length_buckets(table, settings)
    present = set(labels)
    return [length for length in order if length in present], labels


def curve(table: Table, settings: Settings, seed: int, language: str | None = None) -> list[Figure]:
    """The benchmark's own average at each length, for one language or for all."""
    order, labels = length_labels(table, settings)
    v1_tasks = {task.name for task in V1_TASKS if language in task.languages}
    # v1's code datasets count for both languages, but do not make a curve for one that the run lacks.
    own_tasks = {task.name for task in V1_TASKS if task.languages == (language,)}
    if language and settings.family == "v1" and own_tasks.isdisjoint(table.task):
        return []
    rows: dict[object, list[int]] = {}
    for row, label in enumerate(labels):
        if language in (None, table.language[row]) or table.task[row] in v1_tasks:
            rows.setdefault(label, []).append(row)
    points = (
        replace(next(averages(table.take(rows[length]), settings)), breakdown="length", name=length, partial=False)
        for length in order
        if length in rows
    )
    return list(figures(points, seed))


def effective_length(points: Sequence[Figure], threshold: float) -> str | None:
    """The last length up to which a curve keeps `threshold` of its first score."""
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a share of the shortest length's score, such as 0.9.")
    if not points or not (first := points[0].score):
        return None
    return list(takewhile(lambda point: (point.score or 0) >= threshold * first, points))[-1].name
