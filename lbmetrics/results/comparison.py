"""Paired comparisons of runs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations, groupby
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lbmetrics.base.notices import Notice, counted, some, warning_lines
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import Document, Grid, interval, percent
from lbmetrics.formats.page import Section
from lbmetrics.formats.result import Result, Views, data_frame
from lbmetrics.results.overview import heat_map
from lbmetrics.results.page import figure_cell, page_of
from lbmetrics.results.pairing import Paired, check_one_family, pair_up
from lbmetrics.results.pairs import (
    PAIR_HEADERS,
    Change,
    Pair,
    changes_between,
    corrected,
    pair_cells,
    pairs_between,
    turned_round,
    which_is_better,
)
from lbmetrics.results.report import Report, report_of
from lbmetrics.results.tables.cells import AVERAGE, Plan, columns_of, plan_for
from lbmetrics.results.tables.contents import Choices, contents_of
from lbmetrics.results.tables.views import average_sentence, grid_of, section_of
from lbmetrics.rows.averages import OVERALL, Average
from lbmetrics.runs.run import Run, protected_files, warnings_of

if TYPE_CHECKING:
    from pandas import DataFrame

# The check that a new run is not worse than its base, for continuous integration.


class Gate(NamedTuple):
    passed: bool
    verdict: str


def checked_points(points: object) -> float:
    if isinstance(points, bool) or not isinstance(points, Real) or not 0 <= float(points) < 100:
        raise InputError(f"The loss to allow is {brief(points)}. Give points from 0 to below 100, such as 0.5.")
    return math.fabs(points)


def gate_of(base_against_new: Pair, points: float) -> Gate:
    """It fails only where the whole interval shows a greater loss, so noise alone seldom fails it."""
    change = turned_round(base_against_new)
    new, base = change.a, change.b
    questions = counted(change.wins + change.ties + change.losses, "question")
    if not change.wins and not change.losses:
        return Gate(True, f"Passed: {new} and {base} have the same score on every question, of {questions} in all.")
    size = f"{percent(abs(change.difference))} points {'below' if change.difference < 0 else 'above'}"
    finding = f"{new} scores {size if change.difference else 'the same as'} {base} on {questions}"
    if change.low is None or change.high is None:
        return Gate(True, f"Passed: {finding}, which is too few for a test.")
    finding += f" (95% interval {interval(change.low, change.high, signed=True)})"
    limit = f"a loss of more than {points:g} point{'' if points == 1 else 's'}"
    if 100 * change.high < -points:
        return Gate(False, f"Failed: {finding}, and the whole interval shows {limit}.")
    share = "only a part" if 100 * change.low < -points else "no part"
    return Gate(True, f"Passed: {finding}, and {share} of the interval shows {limit}.")


# Paired comparisons of two or more runs.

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
    _runs: Mapping[str, Run] = field(repr=False, compare=False)
    """Over the chosen tasks, and by the chosen mean."""
    _paired: Paired = field(repr=False, compare=False)
    _plan: Plan = field(repr=False, compare=False)
    _choices: Choices = field(repr=False, compare=False)
    _gate: Gate | None = field(repr=False)

    @property
    def passed(self) -> bool | None:
        """Whether the second run met `fail_if_worse`. It is `None` if that was not given."""
        return self._gate.passed if self._gate else None

    @property
    def verdict(self) -> str:
        """The finding in one sentence: the outcome of `fail_if_worse`, or else how the two best runs differ."""
        return self._gate.verdict if self._gate else which_is_better(self._pairs_of_the_best()[0])

    def to_pandas(self) -> DataFrame:
        return data_frame((*self.pairs, *self.breakdowns))

    def _views(self) -> Views:
        lists = ("pairs", "breakdowns", "changes", "warnings")
        return Views(
            lambda: [self._document()],
            lambda: {
                "format": "lbmetrics-comparison",
                "format_version": FORMAT_VERSION,
                "signatures": {name: report.signature for name, report in self.reports.items()},
                "mean": self._plan.mean.name,
                **{name: list(map(asdict, getattr(self, name))) for name in lists},
                "passed": self.passed,
                "verdict": self.verdict,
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
                (figure_cell(pair, benchmark), *((pair.a, pair.b) if runs else ()), *pair_cells(pair, benchmark))
                for pair in pairs
            ]
            headers = (benchmark.heading(breakdown), *runs, *PAIR_HEADERS)
            grids.append(Grid(headers, rows, 1 + len(runs)))
        return grids

    def _document(self) -> Document:
        grids, runs = self._grids(), ("Run A", "Run B") if len(self.pairs) > 1 else ()
        notes = [*self._mean_notes(), _KEY]
        if runs:  # every figure of every pair would fill many screens
            grids = [grid_of(contents_of(self._paired.runs, self._choices)), grids[0]]
            notes.append("The JSON and CSV formats, and the page, also have each pair's difference in every figure.")
        changes = [
            (
                change.task,
                change.id or f"row {change.row_a + 1} of A",
                *((change.a, change.b) if runs else ()),
                percent(change.score_a),
                percent(change.score_b),
            )
            for change in self.changes[:_CHANGES_SHOWN]
        ]
        if changes:
            grids.append(Grid(("Task", "Question", *runs, "A", "B"), changes, 2 + len(runs), "Changed most"))
        notes += [f"Signature of {name}: {report.signature}" for name, report in self.reports.items()]
        notes += [self.verdict] if self._gate else []
        return Document(" against ".join(self.reports), grids, notes, warning_lines(self.warnings))

    def _mean_notes(self) -> list[str]:
        is_chosen = self._choices.mean or self._plan.has_chosen_tasks
        return [average_sentence(self._plan, "Overall")] if is_chosen else []

    def _best_first(self) -> list[str]:
        return sorted(self._runs, key=lambda name: -self._paired.runs[name].overall)

    def _pairs_of_the_best(self) -> list[Pair]:
        best, *others = self._best_first()
        by_names = {frozenset((pair.a, pair.b)): pair for pair in self.pairs}
        return [by_names[frozenset((best, other))] for other in others]

    def _page(self) -> str:
        leading, maps = self._pairs_of_the_best()[:_PAIRS_MAPPED], []
        for pair in leading:
            ours, theirs = (self._paired.runs[name].table for name in (pair.a, pair.b))
            differences = ours.questions.means(ours.score) - theirs.questions.means(theirs.score)
            title, link = f"{pair.a} minus {pair.b}", {"run": pair.a, "against": pair.b}
            maps.append(heat_map(title, self._paired.runs[pair.a], link, differences))
        return page_of(
            self._runs,
            self.warnings,
            self._choices.seed,
            lead=[*([self.verdict] if self._gate else ()), *map(which_is_better, leading)],
            best=self._best_first()[0],
            first=[section_of(contents_of(self._paired.runs, self._choices))],
            last=[Section("Each pair of runs", self._grids(), [_KEY])],
            difference_maps=maps,
            pair=(leading[0].a, leading[0].b),
        )


def comparison_of(
    whole_runs: Mapping[str, Run], choices: Choices, *, shared: bool, allowed_loss: float | None
) -> Comparison:
    check_one_family(whole_runs)
    benchmark = next(iter(whole_runs.values())).benchmark
    plan, column_names = plan_for(benchmark, list(whole_runs.values()), None, choices.columns, choices.mean)
    if column_names and allowed_loss is not None:
        raise InputError(
            f"--fail-if-worse tests the overall score, which the columns {some(column_names)} do not change. "
            "To test only some rows, choose them with --where, as in --where primary_task=T9."
        )
    runs = dict(_as_shown(whole_runs, plan))
    paired = pair_up(runs, shared=shared)
    positions = {names: position for position, names in enumerate(combinations(runs, 2))}
    averages = {name: _averages(run, plan, column_names) for name, run in paired.runs.items()}
    families: dict[str, list[Pair]] = {}
    pairs = pairs_between(averages, list(positions), choices.seed)
    for pair in sorted(pairs, key=lambda pair: positions[pair.a, pair.b]):
        families.setdefault(pair.breakdown, []).append(pair)
    overall = corrected(families.pop(OVERALL))
    return Comparison(
        pairs=tuple(overall),
        breakdowns=tuple(pair for family in families.values() for pair in corrected(family)),
        changes=tuple(_in_whole_runs(change, whole_runs, plan) for change in changes_between(runs, paired)),
        warnings=warnings_of(runs, paired.notices),
        reports={name: report_of(run) for name, run in whole_runs.items()},
        _runs=runs,
        _paired=paired,
        _plan=plan,
        _choices=choices,
        _gate=None if allowed_loss is None else gate_of(overall[0], allowed_loss),
    )


def _as_shown(runs: Mapping[str, Run], plan: Plan) -> Iterator[tuple[str, Run]]:
    """As in a table, an average over chosen tasks needs every one of them."""
    for name, run in runs.items():
        lacking = [task for task in plan.tasks if task not in run.table.task] if plan.has_chosen_tasks else []
        if lacking or (shown := plan.as_shown(run)) is None:
            raise InputError(f"{name} has no rows of {some(lacking)}. Choose only columns that every run has.")
        yield name, shown


def _averages(run: Run, plan: Plan, column_names: Sequence[str]) -> Sequence[Average]:
    """The overall one first. `column_names` are those that name no tasks, and so choose among the figures."""
    if not column_names:
        return run.averages
    by_key = plan.averages(run)
    return [by_key[key] for key in (AVERAGE, *columns_of(plan, [by_key], column_names, also=()))]


def _in_whole_runs(change: Change, runs: Mapping[str, Run], plan: Plan) -> Change:
    """The same change, with its rows counted in the whole runs and not in their chosen tasks."""
    if not plan.has_chosen_tasks:
        return change
    rows_a, rows_b = (np.flatnonzero(runs[name].table.task.among(*plan.tasks)) for name in (change.a, change.b))
    return replace(change, row_a=int(rows_a[change.row_a]), row_b=int(rows_b[change.row_b]))
