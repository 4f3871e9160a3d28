"""What reports, tables and analyses all derive from a run: its scores by length, and the rows behind a figure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError
from lbmetrics.formats.document import percent
from lbmetrics.rows.averages import OVERALL_TITLES, WITHOUT_T4, Average, Bootstrap, Figure, figures
from lbmetrics.runs.run import Run
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import Scoresheet

# A run's scores against context length.

_ENOUGH_ROWS = 5
_LAST_BITS = 1e-12


def curve(run: Run, seed: int, language: str | None = None) -> list[Figure]:
    """Where a benchmark's lengths hold unlike tasks, the curve is over those that every length has."""
    chosen = _in_language(run, language)
    if not run.benchmark.questions.are_lengths_alike:
        chosen &= run.table.task.among(*alike_tasks(run, language))
    return list(figures(_averages(run.sheet, chosen), Bootstrap(seed)))


def alike_tasks(run: Run, language: str | None = None) -> list[str]:
    """The tasks with several rows at every length or, failing those, with any."""
    order, labels = run.sheet.length_labels
    chosen = _in_language(run, language)
    parts = [np.flatnonzero(chosen & labels.among(length)) for length in order]
    sizes = [run.table.task.take(rows).counts() for rows in parts if len(rows)]
    fewest = {task: min((counts.get(task, 0) for counts in sizes), default=0) for task in sorted(run.table.task.values)}
    # A task weighs the same however few its rows, so one stray row would swing the curve.
    enough = _ENOUGH_ROWS if max(fewest.values()) >= _ENOUGH_ROWS else 1
    return [task for task, rows in fewest.items() if rows >= enough]


def length_averages(sheet: Scoresheet) -> list[Average]:
    """The benchmark's own average at each length, over all the rows there."""
    return _averages(sheet, np.ones(len(sheet.table), bool))


def _in_language(run: Run, language: str | None) -> NDArray[np.bool_]:
    table, benchmark = run.table, run.benchmark
    chosen = np.ones(len(table), bool)
    if language:
        languages = {task.name: task.languages for task in benchmark.tasks}
        chosen = table.language.among(language) | table.task.where(lambda name: languages.get(name) == (language,))
        if chosen.any():  # v1's code counts for both languages, but makes no curve for one that the run lacks
            chosen |= table.task.where(lambda name: language in languages.get(name, ()))
    return chosen


def _averages(sheet: Scoresheet, chosen: NDArray[np.bool_]) -> list[Average]:
    table = sheet.table
    order, labels = sheet.length_labels
    parts = {length: np.flatnonzero(chosen & labels.among(length)) for length in order}
    return [
        replace(replace(sheet, table=table.take(rows)).overall(), breakdown="length", name=length, partial=False)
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


def effective_length_sentence(run: Run) -> str:
    """For a benchmark that has a mark of its own for that."""
    mark = run.benchmark.reporting.effective_above
    if mark is None or not run.sheet.length_labels[0]:
        return ""
    reached = run.sheet.effective_length or "none"
    return f"The effective length, which is the longest that scores above {100 * mark:g}, is {reached}."


# A run's place among others.


def rank_of(score: float, scores: Iterable[float]) -> int:
    """A summary's figure is added up in another order than its rows', so the last bits decide no place."""
    return 1 + sum(other > score + _LAST_BITS for other in scores)


def place_sentence(
    name: str, score: float, others: Sequence[tuple[str, float]], basis: str, doubts: Sequence[str]
) -> str:
    """A run's place among others, which come best first. The `doubts` are reasons, in words that follow "because"."""
    rank = rank_of(score, (theirs for _, theirs in others))
    sentence = f"{name} ranks {rank} of {len(others) + 1} {basis}, with {percent(score)}"
    if others:
        best, best_score = others[0]
        sentence += f"; {'the next' if rank == 1 else 'the first'} is {best}, with {percent(best_score)}"
    if doubts:
        sentence += f"; but that place is not a fair one, because {', and '.join(doubts)}"
    return f"{sentence}."


# Links and notes.


def rows_behind(benchmark: Benchmark, breakdown: str, name: str) -> dict[str, str]:
    """The labels of the cards that a figure is made of. A breakdown may be within a length, as `dataset 0-4k` is."""
    if breakdown == WITHOUT_T4:
        return {"group": OVERALL_TITLES[WITHOUT_T4]}
    whole, _, length = breakdown.rpartition(" ")
    if not benchmark.column_of(breakdown) and benchmark.column_of(whole):
        return {**rows_behind(benchmark, whole, name), "length": length}
    if column := benchmark.column_of(breakdown) or (breakdown if breakdown in ("length", "repeat") else None):
        return {"language" if column == "languages" else column: name}
    if name.lower() in benchmark.reporting.task_sets:
        return {"language": name}
    return dict(benchmark.reporting.shares.get(name, {}))


def names_by_value(values: Mapping[str, str]) -> dict[str, list[str]]:
    """The names that have each value, so that a note can speak of such runs together."""
    names: dict[str, list[str]] = {}
    for name, value in values.items():
        names.setdefault(value, []).append(name)
    return names
