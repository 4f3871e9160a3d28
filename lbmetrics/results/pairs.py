"""The paired test of two runs on one figure, which comparisons, tables and pages share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lbmetrics.formats.document import Cell, Grid, interval, p_text, percent
from lbmetrics.results.overview import rows_behind
from lbmetrics.rows.averages import Average
from lbmetrics.rows.intervals import SIGNIFICANT, Bootstrap, holm, interval_of_equal_values, p_values
from lbmetrics.rows.table import Floats, mean
from lbmetrics.suites.benchmark import Benchmark

TIE = 1e-12  # means of equal scores over different numbers of repeats may differ in the last bit


@dataclass(frozen=True)
class Pair:
    """Run `a` against run `b` on one figure. `difference` is a - b, and wins are a's."""

    a: str
    b: str
    breakdown: str
    name: str
    score_a: float
    score_b: float
    difference: float
    low: float | None
    high: float | None
    p_value: float
    """With Holm's correction over all pairs of runs and all figures of this breakdown."""
    p_uncorrected: float
    wins: int
    ties: int
    losses: int
    significant: bool = field(init=False)
    """Whether `p_value` is below 0.05."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "significant", self.p_value < SIGNIFICANT)


def pairs_between(
    averages: Mapping[str, Sequence[Average]], names: Sequence[tuple[str, str]], seed: int | None
) -> Iterator[Pair]:
    """Each figure for each two runs that are named, over the same questions. Without a seed there are no intervals."""
    bootstrap = None if seed is None else Bootstrap(seed)
    for of_each_run in zip(*averages.values(), strict=True):
        if of_each_run[0].strata:
            yield from _pairs(dict(zip(averages, of_each_run, strict=True)), names, bootstrap)


def _pairs(
    averages: Mapping[str, Average], names: Sequence[tuple[str, str]], bootstrap: Bootstrap | None
) -> Iterator[Pair]:
    """One figure for all pairs at once, as strata that have a row of differences for each pair."""
    figure, strata, raw_gaps = averages[names[0][0]], [], []
    for index, stratum in enumerate(figure.strata):
        sides = [(averages[a].strata[index], averages[b].strata[index]) for a, b in names]
        raw_gaps.append(_without_ties([a.values - b.values for a, b in sides]))
        gaps = _without_ties([a.equally_weighted - b.equally_weighted for a, b in sides])
        strata.append(replace(stratum, values=gaps, copies=None))
    weighted = [[stratum.weight * mean(row) for row in stratum.values] for stratum in strata]
    differences = np.array(list(map(math.fsum, zip(*weighted, strict=True))))
    margins = bootstrap.margins(strata) if bootstrap else (0.0, 0.0)
    lows, highs = (np.clip(differences + margin, -1.0, 1.0).tolist() for margin in margins)
    signs = np.sign(np.hstack(raw_gaps))
    wins, ties, losses = (np.count_nonzero(signs == sign, axis=1).tolist() for sign in (1, 0, -1))
    ps = p_values(strata, differences).tolist()
    for (a, b), difference, low, high, p, *counts in zip(
        names, differences.tolist(), lows, highs, ps, wins, ties, losses, strict=True
    ):
        if figure.questions == 1 or not bootstrap:
            low = high = None
        elif low == high != 0:
            low, high = interval_of_equal_values(difference, figure.questions, lowest=-1.0)
        scores = (averages[a].score or 0.0, averages[b].score or 0.0)
        yield Pair(a, b, figure.breakdown, figure.name, *scores, difference, low, high, p, p, *counts)


def _without_ties(gaps: Sequence[Floats]) -> Floats:
    return np.where(np.abs(gaps) > TIE, gaps, 0.0)


def corrected(family: Sequence[Pair]) -> list[Pair]:
    """With Holm's correction over these pairs."""
    adjusted = holm([pair.p_uncorrected for pair in family])
    return [replace(pair, p_value=p) for pair, p in zip(family, adjusted, strict=True)]


def turned_round(pair: Pair) -> Pair:
    """The same finding, with b as the first run."""
    low, high = (None if bound is None else 0.0 - bound for bound in (pair.high, pair.low))
    return replace(
        pair,
        a=pair.b,
        b=pair.a,
        score_a=pair.score_b,
        score_b=pair.score_a,
        difference=0.0 - pair.difference,  # so that 0 does not become -0
        low=low,
        high=high,
        wins=pair.losses,
        losses=pair.wins,
    )


def grid_of_pairs(pairs: Sequence[Pair], benchmark: Benchmark, *, names_runs: bool = False) -> Grid:
    """A line for each pair. On a page, its figure's title links to the questions that changed."""

    def line(pair: Pair) -> tuple[str, ...]:
        behind = {"run": pair.a, "against": pair.b, **rows_behind(benchmark, pair.breakdown, pair.name)}
        is_share = benchmark.is_share(pair.breakdown, pair.name)  # a share of the rows is no score, so no run wins
        return (
            Cell(benchmark.figure_title(pair.breakdown, pair.name), rows=behind),
            *((pair.a, pair.b) if names_runs else ()),
            *(f"{percent(score)}{'%' if is_share else ''}" for score in (pair.score_a, pair.score_b)),
            percent(pair.difference, signed=True),
            interval(pair.low, pair.high, signed=True),
            p_text(pair.p_value),
            "" if is_share else f"{pair.wins}/{pair.ties}/{pair.losses}",
        )

    first = (benchmark.heading(pairs[-1].breakdown), *(("Run A", "Run B") if names_runs else ()))
    return Grid((*first, "A", "B", "A - B", "95% interval", "p", "W/T/L"), list(map(line, pairs)), len(first))
