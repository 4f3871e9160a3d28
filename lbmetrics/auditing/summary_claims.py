"""A LongBench Pro summary as claims: each primary task by itself, which is quick to refute, and then all the rest."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lbmetrics.auditing.claims import (
    T4_UNCHECKED,
    Claim,
    Claims,
    Difference,
    Scores,
    decimals_of,
    noise,
)
from lbmetrics.auditing.numbers import json_numbers
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import mean
from lbmetrics.runs.checks.stored_scores import EMBEDDED_TOLERANCE, rounding_error
from lbmetrics.runs.run import Run
from lbmetrics.suites.pro import SUMMARY_GROUP, SUMMARY_TASKS

_OVERALL, _OF_TASK = "average_overall_metric", "average_primary_task_metric/{}"


def _numbers(record: Mapping[str, object]) -> dict[str, float]:
    return {"/".join(path): value for path, value, _ in json_numbers(record) if value is not None}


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
            return (
                _numbers(
                    run.benchmark.reporting.official(
                        replace(run.sheet, table=replace(table, score=whole.copy()).take(kept))
                    )
                )
                if len(kept)
                else {}
            )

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
