"""The analyses of the LongBench Pro paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.base.arguments import language_name
from lbmetrics.errors import InputError
from lbmetrics.results.length_curves import curve, effective_length
from lbmetrics.results.pairing import pair_up
from lbmetrics.results.report import Report
from lbmetrics.rows.table import mean
from lbmetrics.statistics.averages import Figure, Stratum
from lbmetrics.statistics.intervals import Bootstrap
from lbmetrics.statistics.significance import p_values


@dataclass(frozen=True)
class Gap:
    difference: float
    low: float
    high: float
    p_value: float


def length_curve(report: Report, language: str | None = None) -> list[Figure]:
    """A run's score against the length of the context.

    Args:
        report: The run.
        language: English or Chinese, for that language's questions alone.

    Returns:
        A `Figure` with its interval for each length, the shortest first.
    """
    return curve(report._run, report.seed, language_name(language))


def effective_context_length(report: Report, threshold: float = 0.9, language: str | None = None) -> str | None:
    """How long a context may be before a run's score falls off.

    Args:
        report: The run.
        threshold: The share of the score at the shortest length that must be kept.
        language: English or Chinese, for that language's questions alone.

    Returns:
        The longest length up to which every score keeps that share, such as `"64k"`. It is `None` if the run has no
        lengths, or scores 0 at the shortest.
    """
    return effective_length(length_curve(report, language), threshold)


def language_strata(report: Report) -> list[Stratum]:
    """English counted for and Chinese against, where the two have questions of their own. Otherwise nothing."""
    run = report._run
    if "English" not in run.table.language or "Chinese" not in run.table.language:
        return []
    found = {average.name: average.strata[0] for average in run.averages if average.breakdown == "language"}
    return [
        replace(found[name], name=name, weight=sign)
        for name, sign in (("English", 1), ("Chinese", -1))
        if name in found
    ]


def language_gap(report: Report) -> Gap:
    """By how much a Pro run scores higher in English than in Chinese.

    Args:
        report: A run with questions in both languages.

    Returns:
        The `difference`, its interval from `low` to `high`, and the `p_value` of Welch's test.
    """
    if len(strata := language_strata(report)) < 2:
        raise InputError("The language gap needs a LongBench Pro run with English and Chinese questions.")
    difference = mean(strata[0].values) - mean(strata[1].values)
    p = p_values(strata, np.array([difference])).item()
    return Gap(difference, *Bootstrap(report.seed).interval(strata, difference), p)


def difficulty_labels(top: Sequence[Report], middle: Sequence[Report], bottom: Sequence[Report]) -> dict[str, str]:
    """Label Pro's questions as the paper does, from three tiers of runs. A run passes if its first repeat does.

    Args:
        top: The strongest runs; the paper has five in each tier. A question that at most one passes is Extreme.
        middle: Any other question that at most one of these passes is Hard.
        bottom: Any other question that at most one of these passes is Moderate. The rest are Easy.

    Returns:
        Each question's label, by its id.
    """
    tiers = {"Extreme": top, "Hard": middle, "Moderate": bottom}
    names = {label: [f"{label} tier, run {n + 1}" for n in range(len(tier))] for label, tier in tiers.items()}
    runs = {name: report._run for label, tier in tiers.items() for name, report in zip(names[label], tier, strict=True)}
    if min(map(len, tiers.values())) < 2 or any(
        not r.benchmark.has_repeats or r.table.id.missing for r in runs.values()
    ):
        raise InputError("Difficulty labels need at least two LongBench Pro runs, with ids, in each tier.")
    paired = pair_up(runs)
    ids = [str(top[0]._run.table.id[rows[0]]) for rows in next(iter(paired.rows.values()))]
    labels = np.full(len(ids), "Easy", dtype=object)
    for label in reversed(tiers):
        passing = np.zeros(len(ids))
        for name in names[label]:
            table = runs[name].table
            firsts = [min(rows, key=table.questions.repeats.__getitem__) for rows in paired.rows[name]]
            passes = runs[name].benchmark.reporting.passes
            passing += passes(runs[name].sheet)[firsts] if passes else 0
        labels[passing <= 1] = label
    return dict(zip(ids, labels.tolist(), strict=True))
