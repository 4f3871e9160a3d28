"""Row scores and Pro summaries as claims."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from lbmetrics.auditing.number_formats import cell_value
from lbmetrics.auditing.search import T4_UNCHECKED, Claim, Claims, Difference, Scores, decimals_of, noise
from lbmetrics.base import values
from lbmetrics.base.notices import counted
from lbmetrics.errors import InputError
from lbmetrics.reading import fields
from lbmetrics.reading.records import Record
from lbmetrics.results.pairing import question_numbers
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import mean
from lbmetrics.runs.checks import EMBEDDED_TOLERANCE, RowReading, both_means, rounding_error, row_readings
from lbmetrics.runs.run import Run
from lbmetrics.suites.pro import SUMMARY_GROUP, SUMMARY_TASKS

# Someone's score for each row, as claims.

_ROWS_A_CLAIM = 25  # so that a wrong guess is found out after a few rows
Key = TypeVar("Key", bound=Hashable)


class RowScores(NamedTuple):
    scores: Sequence[float | None] | Scores
    """For each of the run's rows."""
    of_other_rows: int = 0
    """How many more they have, for rows that the run lacks."""


def row_claims(run: Run, theirs: RowScores) -> Iterator[Claims]:
    """Each way to read them."""
    table, stored = run.table, np.array(theirs.scores, np.float64)
    checked = np.flatnonzero(~np.isnan(stored))
    if not len(checked):
        return
    notes = []
    if len(checked) < len(table):
        notes.append(f"They have no score for {counted(len(table) - len(checked), 'row')}.")
    if theirs.of_other_rows:
        notes.append(f"Not checked, since the run has no such rows: {counted(theirs.of_other_rows, 'score')}.")
    if taken := table.basis.take(checked).count("judge", "stored"):
        notes.append(f"In {counted(taken, 'row')} our score is the file's own, since it could not be computed here.")
    parts = [
        checked[members[start : start + _ROWS_A_CLAIM]]
        for members in table.task.take(checked).members().values()
        for start in range(0, len(members), _ROWS_A_CLAIM)
    ]
    for reading in row_readings(run.sheet, stored):
        caveats = [T4_UNCHECKED] if reading.is_open.any() else []
        yield Claims(
            [_claim(run, rows, stored, reading) for rows in parts],
            [both_means(run.sheet, reading), *notes, *caveats],
            not_compared=theirs.of_other_rows,
        )


def _claim(run: Run, rows: Positions, stored: Scores, reading: RowReading) -> Claim:
    table = run.table

    def misses(scores: Scores) -> list[Difference]:
        ours = np.nan_to_num(scores)
        differs = reading.differs(rows, ours)
        return [
            Difference(
                f"{table.task[row]}: {run.relative(table.place(row))}", float(stored[row]), reading.scale * score
            )
            for row, score in zip(rows[differs].tolist(), ours[differs].tolist(), strict=True)
        ]

    return Claim(rows, misses, numbers=len(rows), scale=reading.scale)


def _paired(scores: Mapping[Key, float | None], keys: Sequence[Key]) -> RowScores:
    others = scores.keys() - set(keys)
    return RowScores(list(map(scores.get, keys)), sum(scores[key] is not None for key in others))


def from_report(run: Run, theirs: Run) -> RowScores:
    """A report's rows are paired by their questions, since v1 files come in any order."""
    runs = {"the run": run, "the report": theirs}
    error = InputError("The report shares no question with the run. Give a report of the same predictions.")
    if theirs.benchmark.family != run.benchmark.family:
        raise error
    our_keys, their_keys = (
        list(zip(numbers.tolist(), runs[name].table.questions.repeats.tolist(), strict=True))
        for name, numbers in question_numbers(runs).items()
    )
    if set(our_keys).isdisjoint(their_keys):
        raise error
    return _paired(dict(zip(their_keys, theirs.table.score.tolist(), strict=True)), our_keys)


def from_lists(run: Run, by_task: Mapping[str, Sequence[object]]) -> RowScores:
    """Each dataset's scores, in the order of its rows."""
    found: list[float | None] = [None] * len(run.table)
    for name, rows in run.table.task.members().items():
        if len(scores := by_task.get(name, [None] * len(rows))) != len(rows):
            raise InputError(f"it has {len(scores)} scores for {name}, and the run {len(rows)} rows. Check the run.")
        for row, score in zip(rows, scores, strict=True):
            found[row] = values.stored_score(score)
    lacking = (name for name in by_task if name in run.benchmark.tasks_by_name and name not in run.table.task)
    return RowScores(found, sum(len(by_task[name]) for name in lacking))


def from_records(run: Run, records: Sequence[Record]) -> RowScores:
    """Paired by id and repeat where those tell rows apart, or else by position."""

    def read(record: Record, name: str) -> object:
        return next((record[key] for key in fields.plan(tuple(record))[name]), None)

    def score_in(record: Record) -> float | None:
        keys = fields.plan(tuple(record))
        names = ("rouge_l",) if run.leaderboard_range and "rouge_l" in record else (*keys["score"], *keys["judge"])
        return next((score for name in names if (score := values.stored_score(record[name])) is not None), None)

    scores = list(map(score_in, records))
    keys = [(values.label(read(record, "id")), values.whole_number(read(record, "bon_idx"))) for record in records]
    if len(by_key := dict(zip(keys, scores, strict=True))) == len(keys) and all(name for name, _ in keys):
        return _paired(by_key, list(zip(run.table.id, run.table.repeat, strict=True)))
    if len(scores) != len(run.table):
        raise InputError(f"its {len(scores)} rows have no distinct ids, and the run has {len(run.table)}. Add ids.")
    return RowScores(scores)


# A LongBench Pro summary as claims: each primary task by itself, which is quick to refute, and then all the rest.

_OVERALL, _OF_TASK = "average_overall_metric", "average_primary_task_metric/{}"


def _numbers(summary: Mapping[str, object], prefix: str = "") -> dict[str, float]:
    found = {}
    for key, value in summary.items():
        if isinstance(value, Mapping):
            found.update(_numbers(value, f"{prefix}{key}/"))
        elif (number := cell_value(value)) is not None:
            found[f"{prefix}{key}"] = number
    return found


def _margin(run: Run, rows: Positions) -> float:
    return noise(run.table, rows, 1 / run.table.questions.sizes[run.table.questions.of_row[rows]])


def summary_claims(run: Run, summary: Mapping[str, object]) -> Claims:
    table, theirs = run.table, {name: value for name, value in _numbers(summary).items() if name != "fail_samples_num"}
    their_t4 = theirs.get(_OF_TASK.format(SUMMARY_GROUP))
    # A T4 of 0, or none, is a port that does not score it, and no embedder's doing.
    lacks_t4 = their_t4 == 0 or (their_t4 is None and any(name.startswith(_OF_TASK.format("")) for name in theirs))
    t4_unknown = bool(run.leaderboard_range) and "rouge-only" not in str(summary.get("signature")) and not lacks_t4
    tolerance = max(
        rounding_error(decimals_of(theirs.values(), (3, 4, 6), 15)), EMBEDDED_TOLERANCE if run.embedder else 0
    )

    def task_claim(name: str, rows: Positions) -> Claim:
        means, margin = table.take(rows).questions.means, _margin(run, rows)

        def misses(scores: Scores) -> list[Difference]:
            ours = mean(means(scores))
            return [] if abs(ours - theirs[name]) <= tolerance else [Difference(name, theirs[name], ours, margin)]

        return Claim(rows, misses, numbers=0)  # the claim about all the numbers counts this one too

    def other_misses(scores: Scores) -> list[Difference]:
        def summarised(t4: float | None) -> dict[str, float]:
            whole = scores if t4 is None else np.where(table.task.among(*SUMMARY_TASKS) & ~np.isnan(scores), t4, scores)
            kept = np.flatnonzero(~np.isnan(whole))
            if not len(kept):
                return {}
            sheet = replace(run.sheet, table=replace(table, score=whole.copy()).take(kept))
            return _numbers(run.benchmark.reporting.official(sheet))

        ours = summarised(None)
        low, high = (summarised(0.0), summarised(1.0)) if t4_unknown else (ours, ours)
        if their_t4 is not None and t4_unknown and low:  # their own T4 figure fixes the overall one
            low[_OVERALL] = high[_OVERALL] = summarised(their_t4)[_OVERALL]
        slack = 2 * tolerance if t4_unknown else tolerance  # their T4 figure is rounded too
        return [
            Difference(name, value, (low if low.get(name) == high.get(name) else ours).get(name), margins.get(name))
            for name, value in theirs.items()
            if not low.get(name, math.inf) - slack <= value <= high.get(name, 0) + slack
        ]

    margins, groups = {_OVERALL: _margin(run, np.arange(len(table)))}, table.group.members()
    checked = [
        group for group in groups if _OF_TASK.format(group) in theirs and not (t4_unknown and group == SUMMARY_GROUP)
    ]
    claims = [task_claim(_OF_TASK.format(group), groups[group]) for group in checked]
    return Claims(
        [*claims, Claim(np.arange(len(table)), other_misses, numbers=len(theirs))], [T4_UNCHECKED] if t4_unknown else []
    )
