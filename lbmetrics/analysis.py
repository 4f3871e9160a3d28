"""The analyses of the LongBench Pro paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.arguments import language_name
from lbmetrics.errors import InputError
from lbmetrics.reports.figures import Figure
from lbmetrics.reports.pro import passes
from lbmetrics.reports.report import Report
from lbmetrics.statistics.intervals import Bootstrap
from lbmetrics.statistics.leaderboard import load_leaderboard, standing, thinking_gains
from lbmetrics.statistics.lengths import curve, effective_length
from lbmetrics.statistics.pairing import pair_up
from lbmetrics.statistics.significance import p_value

__all__ = [
    "difficulty_labels",
    "effective_context_length",
    "language_gap",
    "length_curve",
    "load_leaderboard",
    "standing",
    "thinking_gains",
]


@dataclass(frozen=True)
class Gap:
    difference: float
    low: float
    high: float
    p_value: float


def length_curve(report: Report, language: str | None = None) -> list[Figure]:
    """The score at each length, shortest first, with intervals."""
    return curve(report._table, report._settings, report.seed, language_name(language))


def effective_context_length(report: Report, threshold: float = 0.9, language: str | None = None) -> str | None:
    """The longest length up to which every score is at least `threshold` times the score at the shortest length.

    `None` if the run has no lengths, or scores 0 at the shortest.
    """
    return effective_length(length_curve(report, language), threshold)


def language_gap(report: Report) -> Gap:
    """A Pro run's English score less its Chinese one. The questions differ, so the test is Welch's."""
    found = {average.name: average for average in report._averages if average.breakdown == "language"}
    if report.benchmark != "pro" or len(found) < 2:
        raise InputError("The language gap needs a LongBench Pro run with English and Chinese questions.")
    strata = [
        replace(found[name].strata[0], name=name, weight=sign) for name, sign in (("English", 1), ("Chinese", -1))
    ]
    difference = (found["English"].score or 0.0) - (found["Chinese"].score or 0.0)
    return Gap(difference, *Bootstrap(report.seed).interval(strata, difference), p_value(strata, difference))


def difficulty_labels(top: Sequence[Report], middle: Sequence[Report], bottom: Sequence[Report]) -> dict[str, str]:
    """Each Pro question's difficulty by its id, from three tiers of runs (the paper has five in each).

    Extreme if at most one top run passes; else Hard if at most one middle run does; else Moderate if at most one
    bottom run does; else Easy. A run passes if its first repeat does.
    """
    tiers = {"Extreme": top, "Hard": middle, "Moderate": bottom}
    runs = {f"{label} tier, run {n}": run for label, tier in tiers.items() for n, run in enumerate(tier, 1)}
    if min(map(len, tiers.values())) < 2 or any(r.benchmark != "pro" or None in r._table.id for r in runs.values()):
        raise InputError("Difficulty labels need at least two LongBench Pro runs, with ids, in each tier.")
    paired = pair_up(runs)
    ids = [str(top[0]._table.id[rows[0]]) for rows in next(iter(paired.rows.values()))]
    labels = np.full(len(ids), "Easy", dtype=object)
    for label in reversed(tiers):
        passing = np.zeros(len(ids))
        for name in (name for name in runs if name.startswith(label)):
            table = runs[name]._table
            firsts = [min(rows, key=table.questions.repeats.__getitem__) for rows in paired.rows[name]]
            passing += passes(table, runs[name]._settings)[firsts]
        labels[passing <= 1] = label
    return dict(zip(ids, labels.tolist(), strict=True))
