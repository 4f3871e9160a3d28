"""Someone's score for each row, as claims."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from lbmetrics.auditing.claims import (
    EMBEDDED_TOLERANCE,
    T4_UNCHECKED,
    Claim,
    Claims,
    Difference,
    Scores,
    decimals_of,
    rounding,
)
from lbmetrics.base import values
from lbmetrics.errors import InputError
from lbmetrics.reading import fields
from lbmetrics.reading.records import Record
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.table import Table

RowScores = Sequence[float | None]
_ROWS_A_CLAIM = 25  # so that a wrong guess is found out after a few rows


def row_claims(run: ScoredRun, stored: RowScores) -> Iterator[Claims]:
    """With no embedder, T4 has two readings: ROUGE-L alone, or the leaderboard's."""
    table, known = run.table, {row: value for row, value in enumerate(stored) if value is not None}
    notes = [f"{len(stored) - len(known):,} rows have no stored score."] if len(known) < len(stored) else []
    summary_tasks = run.benchmark.tasks_with_embedder()
    decimals = decimals_of(known.values(), (2, 3, 4, 6), 7)  # stored scores are often rounded, or were 32-bit floats

    def claim(rows: Positions, t4_unknown: bool) -> Claim:
        is_t4 = table.task[rows[0]] in summary_tasks
        tolerance = max(rounding(decimals), EMBEDDED_TOLERANCE if is_t4 and run.embedder else 0)

        def misses(scores: Scores) -> list[Difference]:
            return [
                Difference(f"{table.task[row]}: {table.place(row)}", known[row], ours)
                for row, ours in zip(rows.tolist(), np.nan_to_num(scores).tolist(), strict=True)
                if (known[row] - (0.5 + 0.5 * ours) if is_t4 and t4_unknown else abs(known[row] - ours)) > tolerance
            ]

        return Claim(rows, misses)

    checked = np.array(list(known), dtype=np.intp)
    parts = [
        checked[own[start : start + _ROWS_A_CLAIM]]
        for own in table.task.take(checked).members().values()
        for start in range(0, len(own), _ROWS_A_CLAIM)
    ]
    yield Claims([claim(rows, False) for rows in parts], notes)
    if run.leaderboard_range and any(value for row, value in known.items() if table.task[row] in summary_tasks):
        yield Claims([claim(rows, True) for rows in parts], [*notes, T4_UNCHECKED])


def from_table(run: ScoredRun, theirs: Table) -> RowScores:
    """A report's rows are paired by content where they have no ids, since v1 files come in any order."""
    scores, ours = dict(zip(_row_keys(theirs), theirs.score.tolist(), strict=True)), _row_keys(run.table)
    if scores.keys().isdisjoint(ours):
        raise InputError("The report shares no question with the run. Give a report of the same predictions.")
    return list(map(scores.get, ours))


def _row_keys(table: Table) -> list[Hashable]:
    """Rows of one question and repeat number are told apart by their order."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return [(key, next(turns[key])) for key in zip(table.question_keys(), table.repeat, strict=True)]


def from_lists(run: ScoredRun, by_task: Mapping[str, Sequence[object]]) -> RowScores:
    """Each dataset's scores, in the order of its rows."""
    found: list[float | None] = [None] * len(run.table)
    for name, rows in run.table.task.members().items():
        if len(scores := by_task.get(name, [None] * len(rows))) != len(rows):
            raise InputError(f"it has {len(scores)} scores for {name}, and the run {len(rows)} rows. Check the run.")
        for row, score in zip(rows, scores, strict=True):
            found[row] = values.stored_score(score)
    return found


def from_records(run: ScoredRun, records: Sequence[Record]) -> RowScores:
    """Paired by id and repeat where those tell rows apart, or else by position."""

    def read(record: Record, *names: str) -> object:
        found = fields.plan(tuple(record))
        return next((record[key] for name in names for key in found[name]), None)

    scores = [
        values.stored_score(
            record["rouge_l"] if run.leaderboard_range and "rouge_l" in record else read(record, "score", "judge")
        )
        for record in records
    ]
    keys = [(values.label(read(record, "id")), values.whole_number(read(record, "bon_idx"))) for record in records]
    if len(by_key := dict(zip(keys, scores, strict=True))) == len(keys) and all(name for name, _ in keys):
        return list(map(by_key.get, zip(run.table.id, run.table.repeat, strict=True)))
    if len(scores) != len(run.table):
        raise InputError(f"its {len(scores)} rows have no distinct ids, and the run has {len(run.table)}. Add ids.")
    return scores
