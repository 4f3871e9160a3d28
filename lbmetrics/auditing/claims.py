"""Numbers that someone else computed for a run, as claims that a set of scores either meets or misses."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbmetrics.auditing.rescoring import Rescorer
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.reading.records import Record
from lbmetrics.runs.report_views import official
from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.table import Floats as Scores
from lbmetrics.statistics.table import mean
from lbmetrics.suites.catalogue import find_task
from lbmetrics.suites.pro import SUMMARY_GROUP, SUMMARY_TASKS

_EXACT, _EMBEDDED = 1e-9, 1e-5
_ROWS_A_CLAIM = 25  # so that a wrong guess is found out after a few rows
T4_UNCHECKED = (
    "With no embedder, T4 was only checked to lie in its possible range. Pass --embedder to check it exactly."
)


@dataclass(frozen=True)
class Difference:
    name: str
    theirs: float
    ours: float | None


@dataclass(frozen=True)
class Claim:
    rows: Positions
    misses: Callable[[Scores], list[Difference]]
    """From the scores of `rows`, the numbers that they do not reproduce."""


@dataclass(frozen=True)
class Claims:
    claims: Sequence[Claim]
    notes: Sequence[str] = ()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15


def _leaves(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}/")
        else:
            is_numeral = isinstance(value, str) and value.replace(".", "", 1).isdecimal()
            yield f"{prefix}{key}", float(value) if is_numeral else value


def _numbers(record: Record) -> dict[str, float]:
    return {name: value for name, value in _leaves(record) if _is_number(value)}


def _digits(numbers: Collection[float], usual: Sequence[int], otherwise: int) -> int:
    """The decimal places to which someone's numbers seem rounded."""
    return next((n for n in usual if all(round(value, n) == value for value in numbers)), otherwise)


def _rounding(digits: int) -> float:
    return 0.5 / 10.0**digits + _EXACT


def result_claims(rescorer: Rescorer, result: Record) -> Claims:
    """A result.json of v1 or LongBench-E: a percentage for each dataset, or for each of its length buckets."""
    result = result.get("task_scores", result)
    run, numbers = rescorer.run, _numbers(result)
    by_task, buckets = run.table.task.members(), run.benchmark.length_labels(run.table, run.settings)[1]
    digits = _digits(numbers.values(), range(1, 7), 7)
    digits = 2 if digits == 1 and len(numbers) < 5 else digits  # a few round numbers do not show a paper's rounding
    claims, unchecked = [], []
    for name, theirs in numbers.items():
        dataset, _, bucket = name.partition("/")
        rows = by_task.get(task.name if (task := find_task(dataset)) else "", np.arange(0))
        if not len(rows := rows if bucket in ("", "score") else rows[buckets.among(bucket)[rows]]):
            unchecked.append(name)
            continue

        def misses(scores: Scores, name: str = name, theirs: float = theirs) -> list[Difference]:
            ours = 100 * mean(scores)
            return [Difference(name, theirs, round(ours, digits))] if abs(ours - theirs) > _rounding(digits) else []

        claims.append(Claim(rows, misses))
    unread = [name for name, _ in _leaves(result) if name not in numbers and find_task(name.partition("/")[0])]
    reasons = {"the run has no such rows": unchecked, "there is no number": unread}
    return Claims(claims, [f"Not checked, since {why}: {some(names, 21)}." for why, names in reasons.items() if names])


def result_txt_claims(rescorer: Rescorer, name: str, text: str) -> Claims:
    """v2's result.txt, of which the run's own line counts."""
    run = rescorer.run
    header, *lines = (line.split("\t") for line in text.strip().splitlines())
    own = [line for line in lines if line[0] == name or len(lines) == 1]
    if not own:
        raise InputError(f"it has no line for {name}, only {some(line[0] for line in lines)}. Rename the run.")
    cells = dict(zip(header[1:], own[0][1:], strict=False))
    theirs = {name: float(cell) for name, cell in cells.items() if cell.replace(".", "", 1).isdecimal()}

    def misses(scores: Scores) -> list[Difference]:
        ours = _numbers(run.benchmark.official(rescorer.table(scores), run.settings))
        return [Difference(name, value, ours.get(name)) for name, value in theirs.items() if ours.get(name) != value]

    return Claims([Claim(np.arange(len(run.table)), misses)] if theirs else [])


def summary_claims(rescorer: Rescorer, summary: Record) -> Claims:
    """A Pro summary: each primary task by itself, which is quick to refute, and then every other figure."""
    run, table = rescorer.run, rescorer.run.table
    theirs = {name: value for name, value in _numbers(summary).items() if name != "fail_samples_num"}
    t4_unknown = run.leaderboard_range is not None and "rouge-only" not in str(summary.get("signature"))
    # A T4 of 0 is a port that does not score it, and no embedder's doing.
    t4_unknown = t4_unknown and theirs.get(f"average_primary_task_metric/{SUMMARY_GROUP}") != 0
    tolerance = max(_rounding(_digits(theirs.values(), (3, 4, 6), 15)), _EMBEDDED if run.settings.embedder else 0)
    claims = []
    for group, rows in table.group.members().items():
        name = f"average_primary_task_metric/{group}"
        if name in theirs and not (t4_unknown and group == SUMMARY_GROUP):
            means = table.take(rows).questions.means

            def task_misses(
                scores: Scores, name: str = name, means: Callable[[Scores], Scores] = means
            ) -> list[Difference]:
                ours = mean(means(scores))
                return [Difference(name, theirs[name], ours)] if abs(ours - theirs[name]) > tolerance else []

            claims.append(Claim(rows, task_misses))
    is_open = table.task.among(*(SUMMARY_TASKS if t4_unknown else ()))
    checked, as_scored = np.flatnonzero(~is_open), _numbers(official(run))

    def other_misses(scores: Scores) -> list[Difference]:
        def summarised(t4: float) -> dict[str, float]:
            whole = np.full(len(table), t4)
            whole[checked] = scores
            return _numbers(run.benchmark.official(rescorer.table(whole), run.settings))

        low = summarised(0.0)
        high = summarised(1.0) if t4_unknown else low
        if (t4 := theirs.get(f"average_primary_task_metric/{SUMMARY_GROUP}")) is not None and t4_unknown:
            overall = "average_overall_metric"  # their own T4 figure fixes this one
            low[overall] = high[overall] = summarised(t4)[overall]
        slack = 2 * tolerance if t4_unknown else tolerance  # their T4 figure is rounded too
        return [
            Difference(name, value, low.get(name) if low.get(name) == high.get(name) else as_scored.get(name))
            for name, value in theirs.items()
            if not low.get(name, math.inf) - slack <= value <= high.get(name, 0) + slack
        ]

    return Claims([*claims, Claim(checked, other_misses)], [T4_UNCHECKED] if t4_unknown else [])


def row_claims(rescorer: Rescorer, stored: Sequence[float | None]) -> list[Claims]:
    """A score for each row. With no embedder, T4 has two readings: ROUGE-L alone, or the leaderboard's."""
    known = {row: value for row, value in enumerate(stored) if value is not None}
    notes = [f"{len(stored) - len(known):,} rows have no stored score."] if len(known) < len(stored) else []
    # Stored scores are often rounded, or were 32-bit floats.
    digits = _digits(known.values(), (2, 3, 4, 6), 7)

    text, table = rescorer.text, rescorer.run.table

    def claim(rows: Positions, t4_unknown: bool) -> Claim:
        is_t4 = text.task[rows[0]] in SUMMARY_TASKS
        tolerance = max(_rounding(digits), _EMBEDDED if is_t4 and rescorer.run.settings.embedder else 0)

        def misses(scores: Scores) -> list[Difference]:
            return [
                Difference(f"{text.task[row]}: {text.place(row)}", known[row], ours)
                for row, ours in zip(rows.tolist(), scores.tolist(), strict=True)
                if (known[row] - (0.5 + 0.5 * ours) if is_t4 and t4_unknown else abs(known[row] - ours)) > tolerance
            ]

        return Claim(rows, misses)

    checked = np.array(list(known), dtype=np.intp)
    parts = [
        checked[own[start : start + _ROWS_A_CLAIM]]
        for own in table.task.take(checked).members().values()
        for start in range(0, len(own), _ROWS_A_CLAIM)
    ]
    exact = Claims([claim(rows, False) for rows in parts], notes)
    t4_was_scored = any(value for row, value in known.items() if text.task[row] in SUMMARY_TASKS)
    if rescorer.run.leaderboard_range is None or not t4_was_scored:
        return [exact]
    return [exact, replace(exact, claims=[claim(rows, True) for rows in parts], notes=[*notes, T4_UNCHECKED])]
