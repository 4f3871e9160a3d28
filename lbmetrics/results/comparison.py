"""Paired comparisons of two or more runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import combinations, groupby
from typing import Any

from lbmetrics.base.notices import Notice, warning_lines
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import Cell, Document, Grid, interval, p_text, percent
from lbmetrics.formats.result import Result, Views, data_frame
from lbmetrics.results.page.building import page_of
from lbmetrics.results.page.overview import heat_map, rows_behind
from lbmetrics.results.pairing import Paired, pair_up
from lbmetrics.results.pairs import Change, Pair, changes_between, corrected, pairs_between, verdict
from lbmetrics.results.report import Report
from lbmetrics.results.tables.run_table import RunTable
from lbmetrics.runs.run import protected_files, warnings_of
from lbmetrics.statistics.averages import OVERALL

FORMAT_VERSION = 1
_CHANGES_SHOWN, _PAIRS_MAPPED = 10, 3
_KEY = "p has Holm's correction within each table. W/T/L counts the questions on which A wins, ties and loses."


@dataclass(frozen=True)
class Comparison(Result):
    pairs: tuple[Pair, ...]
    """The overall score, for each two runs."""
    breakdowns: tuple[Pair, ...] = field(repr=False)
    changes: tuple[Change, ...] = field(repr=False)
    """The questions that changed most, the largest change first."""
    warnings: tuple[Notice, ...]
    reports: Mapping[str, Report] = field(repr=False)
    _paired: Paired = field(repr=False, compare=False)

    def to_pandas(self) -> Any:
        return data_frame((*self.pairs, *self.breakdowns))

    def _views(self) -> Views:
        lists = ("pairs", "breakdowns", "changes", "warnings")
        return Views(
            lambda: [self._document()],
            lambda: {
                "format": "lbmetrics-comparison",
                "format_version": FORMAT_VERSION,
                "signatures": {name: report.signature for name, report in self.reports.items()},
                **{name: list(map(asdict, getattr(self, name))) for name in lists},
            },
            lambda: map(asdict, (*self.pairs, *self.breakdowns)),
            {"html": self._page},
            protected_files(report._run for report in self.reports.values()),
        )

    def _grids(self) -> list[Grid]:
        benchmark, grids = next(iter(self._paired.runs.values())).benchmark, []
        for breakdown, pairs in groupby((*self.pairs, *self.breakdowns), lambda pair: pair.breakdown):
            runs = ("Run A", "Run B") if breakdown == OVERALL or len(self.pairs) > 1 else ()
            rows = [
                (
                    Cell(
                        benchmark.figure_title(breakdown, pair.name),
                        rows={"run": pair.a, "against": pair.b, **rows_behind(benchmark, breakdown, pair.name)},
                    ),
                    *((pair.a, pair.b) if runs else ()),
                    *map(percent, (pair.score_a, pair.score_b)),
                    percent(pair.difference, signed=True),
                    interval(pair.low, pair.high, signed=True),
                    p_text(pair.p_value),
                    f"{pair.wins}/{pair.ties}/{pair.losses}",
                )
                for pair in pairs
            ]
            headers = (benchmark.heading(breakdown), *runs, "A", "B", "A - B", "95% interval", "p", "W/T/L")
            grids.append(Grid(headers, rows, 1 + len(runs)))
        return grids

    def _document(self) -> Document:
        grids, runs = self._grids(), ("Run A", "Run B") if len(self.pairs) > 1 else ()
        notes = [_KEY]
        if runs:  # every figure of every pair would fill many screens
            grids = [RunTable(self._paired.runs).grid(), grids[0]]
            notes.append("The JSON and CSV formats, and the page, also have each pair's difference in every figure.")
        changes = [
            (
                c.task,
                c.id or f"row {c.row_a + 1} of A",
                *((c.a, c.b) if runs else ()),
                percent(c.score_a),
                percent(c.score_b),
            )
            for c in self.changes[:_CHANGES_SHOWN]
        ]
        if changes:
            grids.append(Grid(("Task", "Question", *runs, "A", "B"), changes, 2 + len(runs), "Changed most"))
        notes += [f"Signature of {name}: {report.signature}" for name, report in self.reports.items()]
        return Document(" against ".join(self.reports), grids, notes, warning_lines(self.warnings))

    def _page(self) -> str:
        runs, maps = {name: report._run for name, report in self.reports.items()}, []
        best, *others = sorted(runs, key=lambda name: -self._paired.runs[name].overall)
        by_names = {frozenset((pair.a, pair.b)): pair for pair in self.pairs}
        leading = [by_names[frozenset((best, other))] for other in others[:_PAIRS_MAPPED]]
        for pair in leading:
            ours, theirs = (self._paired.runs[name].table for name in (pair.a, pair.b))
            differences = ours.questions.means(ours.score) - theirs.questions.means(theirs.score)
            title, link = f"{pair.a} minus {pair.b}", {"run": pair.a, "against": pair.b}
            maps.append(heat_map(title, self._paired.runs[pair.a], link, differences))
        return page_of(
            runs,
            self.warnings,
            next(iter(self.reports.values())).seed,
            lead=list(map(verdict, leading)),
            best=best,
            first=[RunTable(self._paired.runs).section()],
            last=[Document("Each pair of runs", self._grids(), notes=[_KEY])],
            difference_maps=maps,
            pair=(leading[0].a, leading[0].b),
        )


def compare(reports: Mapping[str, Report], seed: int = 0, *, shared: bool = False) -> Comparison:
    """Compare each two of some runs, question by question.

    Args:
        reports: Two or more reports, by name.
        seed: The seed of the intervals.
        shared: Whether to compare unlike runs on the questions that all have and that were scored alike. Otherwise runs
            that were scored differently, or on different questions, are refused.

    Returns:
        A `Comparison`, with a `Pair` for each two runs and each figure.

    >>> from lbmetrics import evaluate  # doctest: +SKIP
    >>> compare({"base": evaluate("runs/base"), "tuned": evaluate("runs/tuned")}).pairs[0].p_value  # doctest: +SKIP
    """
    if not isinstance(reports, Mapping) or len(reports) < 2 or not all(isinstance(r, Report) for r in reports.values()):
        raise InputError(f"Cannot compare {brief(reports)}. Give a dict of two or more reports from evaluate, by name.")
    reports = {str(name): report for name, report in reports.items()}
    runs = {name: report._run for name, report in reports.items()}
    paired = pair_up(runs, shared=shared)
    names = {pair: number for number, pair in enumerate(combinations(runs, 2))}
    families: dict[str, list[Pair]] = {}
    found = pairs_between({name: run.averages for name, run in paired.runs.items()}, list(names), seed)
    for pair in sorted(found, key=lambda pair: names[pair.a, pair.b]):
        families.setdefault(pair.breakdown, []).append(pair)
    overall = corrected(families.pop(OVERALL))
    return Comparison(
        tuple(overall),
        tuple(pair for family in families.values() for pair in corrected(family)),
        tuple(changes_between(runs, paired)),
        warnings_of(runs, paired.notices),
        reports,
        paired,
    )
