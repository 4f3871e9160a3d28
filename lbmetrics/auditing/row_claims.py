"""Someone's score for each row, as claims."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lbmetrics.auditing.claims import T4_UNCHECKED, Claim, Claims, Difference, Scores
from lbmetrics.base import values
from lbmetrics.base.notices import counted
from lbmetrics.errors import InputError
from lbmetrics.reading import fields
from lbmetrics.reading.records import Record
from lbmetrics.results.pairing import question_numbers
from lbmetrics.rows.labels import Positions
from lbmetrics.runs.checks.stored_scores import RowReading, both_means, row_readings
from lbmetrics.runs.run import Run

_ROWS_A_CLAIM = 25  # so that a wrong guess is found out after a few rows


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


def _paired(scores: Mapping[Any, float | None], keys: Sequence[Hashable]) -> RowScores:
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
