"""A run's scores against context length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from lbmetrics.errors import InputError
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.averages import Average, Figure
from lbmetrics.statistics.intervals import figures


def curve(run: ScoredRun, seed: int, language: str | None = None) -> list[Figure]:
    return list(figures(length_averages(run, language), seed))


def length_averages(run: ScoredRun, language: str | None = None) -> list[Average]:
    """The benchmark's own average at each length, for one language or for all."""
    table, benchmark = run.table, run.benchmark
    order, labels = benchmark.length_labels(table, run.settings)
    chosen = np.ones(len(table), bool)
    if language:
        languages = {task.name: task.languages for task in benchmark.tasks}
        chosen = table.language.among(language) | table.task.where(lambda name: languages.get(name) == (language,))
        if chosen.any():  # v1's code counts for both languages, but makes no curve for one that the run lacks
            chosen |= table.task.where(lambda name: language in languages.get(name, ()))
    parts = {length: np.flatnonzero(chosen & labels.among(length)) for length in order}
    return [
        replace(
            next(benchmark.averages(table.take(rows), run.settings)), breakdown="length", name=length, partial=False
        )
        for length, rows in parts.items()
        if len(rows)
    ]


def effective_length(points: Sequence[Figure], threshold: float) -> str | None:
    """The last length up to which a curve keeps `threshold` of its first score."""
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a share of the shortest length's score, such as 0.9.")
    if not points or not (first := points[0].score):
        return None
    return list(takewhile(lambda point: (point.score or 0) >= threshold * first, points))[-1].name
