"""Paired comparisons of two or more runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.notices import Notice
from lbmetrics.reports.figures import OVERALL, Average
from lbmetrics.reports.report import Report, averages
from lbmetrics.statistics.intervals import Bootstrap, unseen_share
from lbmetrics.statistics.pairing import Paired, pair_up
from lbmetrics.statistics.significance import holm, p_value

_CHANGES_KEPT = 200
_TIE = 1e-12  # means of equal scores over different numbers of repeats may differ in the last bit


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


@dataclass(frozen=True)
class Change:
    """A question on which two runs differ. `row_a` and `row_b` index their reports' rows, at repeats that show it."""

    a: str
    b: str
    task: str
    id: str | None
    score_a: float
    score_b: float
    row_a: int
    row_b: int


@dataclass(frozen=True)
class Comparison:
    pairs: tuple[Pair, ...]
    """The overall score, for each two runs."""
    breakdowns: tuple[Pair, ...] = field(repr=False)
    changes: tuple[Change, ...] = field(repr=False)
    """The questions that changed most, the largest change first."""
    warnings: tuple[Notice, ...]
    reports: Mapping[str, Report] = field(repr=False)
    _paired: Paired = field(repr=False, compare=False)

    def render(self, format: str = "table") -> str:
        """The comparison as `table`, `json`, `csv`, `markdown`, `latex` or `html`."""
        from lbmetrics.rendering.comparisons import render_comparison

        return render_comparison(self, format)

    def to_pandas(self) -> Any:
        return import_extra("pandas", "pandas", "A data frame").DataFrame([*self.pairs, *self.breakdowns])

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from lbmetrics.rendering.comparisons import comparison_document
        from lbmetrics.rendering.tables import as_html

        return as_html(comparison_document(self))


def compare(reports: Mapping[str, Report], seed: int = 0, *, shared: bool = False) -> Comparison:
    """Compare each two of these runs, question by question.

    Runs that were scored differently, or on different questions, are refused; with `shared`, they are compared on the
    questions that all have and that were scored alike.
    """
    if not isinstance(reports, Mapping) or len(reports) < 2 or not all(isinstance(r, Report) for r in reports.values()):
        raise InputError(f"Cannot compare {brief(reports)}. Give a dict of two or more reports from evaluate, by name.")
    reports = {str(name): report for name, report in reports.items()}
    paired, bootstrap = pair_up(reports, shared=shared), Bootstrap(seed)
    settings = next(iter(reports.values()))._settings
    figures = {name: list(averages(table, settings)) for name, table in paired.tables.items()}
    families: dict[str, list[Pair]] = {}
    for a, b in combinations(reports, 2):
        for of_a, of_b in zip(figures[a], figures[b], strict=True):
            if of_a.strata and of_b.strata:
                families.setdefault(of_a.breakdown, []).append(_pair(a, b, of_a, of_b, bootstrap))
    corrected = {
        breakdown: [replace(pair, p_value=p) for pair, p in zip(pairs, holm([x.p_value for x in pairs]), strict=True)]
        for breakdown, pairs in families.items()
    }
    overall = tuple(corrected.pop(OVERALL))
    changes = [change for a, b in combinations(reports, 2) for change in _changes(a, b, reports, paired)]
    changes.sort(key=lambda change: -abs(change.score_a - change.score_b))
    own_warnings = (Notice(w.code, f"{name}: {w}") for name, report in reports.items() for w in report.warnings)
    return Comparison(
        overall,
        tuple(pair for pairs in corrected.values() for pair in pairs),
        tuple(changes[:_CHANGES_KEPT]),
        (*paired.notices, *own_warnings),
        reports,
        paired,
    )


def _pair(a: str, b: str, of_a: Average, of_b: Average, bootstrap: Bootstrap) -> Pair:
    strata = [
        replace(ours, values=np.where(abs(ours.values - theirs.values) > _TIE, ours.values - theirs.values, 0.0))
        for ours, theirs in zip(of_a.strata, of_b.strata, strict=True)
    ]
    difference, signs = replace(of_a, strata=strata).score or 0.0, np.sign(np.concatenate([s.values for s in strata]))
    low = high = None
    if len(signs) > 1:
        low, high = (max(-1.0, min(bound, 1.0)) for bound in bootstrap.interval(strata, difference))
        if low == high != 0:
            low, high = (difference + unseen_share(len(signs)) * (bound - difference) for bound in (-1, 1))
    p = p_value(strata, difference)
    wins, ties, losses = (int((signs == sign).sum()) for sign in (1, 0, -1))
    scores = (of_a.score or 0.0, of_b.score or 0.0)
    return Pair(a, b, of_a.breakdown, of_a.name, *scores, difference, low, high, p, p, wins, ties, losses)


def _changes(a: str, b: str, reports: Mapping[str, Report], paired: Paired) -> Iterator[Change]:
    of_a, of_b = (paired.tables[name].questions.means(paired.tables[name].scores).tolist() for name in (a, b))

    def telling_row(name: str, question: int, *, best: bool) -> int:
        rows: Sequence[int] = paired.rows[name][question]
        return (max if best else min)(rows, key=reports[name]._table.score.__getitem__)

    for question in np.argsort(-abs(np.subtract(of_a, of_b)), kind="stable")[:_CHANGES_KEPT].tolist():
        if abs(gap := of_a[question] - of_b[question]) > _TIE:
            row_a, row_b = telling_row(a, question, best=gap > 0), telling_row(b, question, best=gap < 0)
            table = reports[a]._table
            yield Change(a, b, table.task[row_a], table.id[row_a], of_a[question], of_b[question], row_a, row_b)
