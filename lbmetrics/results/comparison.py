"""Paired comparisons of runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations, groupby
from typing import TYPE_CHECKING

import numpy as np

from lbmetrics.base.notices import Notice, counted, some, warning_lines
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, Grid, interval, p_text, percent
from lbmetrics.formats.result import Renderable, Views, data_frame
from lbmetrics.results.page import difference_map, grid_of_pairs, page_of
from lbmetrics.results.pairing import (
    T4_LEFT_OUT,
    TIE,
    Pair,
    Paired,
    check_one_family,
    corrected,
    pair_up,
    pairs_between,
    turned_round,
)
from lbmetrics.results.report import Report
from lbmetrics.results.tables.contents import AVERAGE, Choices, TableContents, TablePlan
from lbmetrics.results.tables.views import average_sentence, document_of, signature_notes
from lbmetrics.rows.averages import OVERALL, Average
from lbmetrics.runs.run import Run, protected_files, warnings_of

if TYPE_CHECKING:
    from pandas import DataFrame

# The verdict: which run is better or, for continuous integration, whether a new run is worse than its base.


def _which_is_better(pair: Pair) -> str:
    if not pair.difference:
        return f"{pair.a} and {pair.b} score the same, {percent(pair.score_a)}."
    (worse, low), (better, high) = sorted(((pair.a, pair.score_a), (pair.b, pair.score_b)), key=lambda run: run[1])
    evidence = "is significant" if pair.significant else "is not significant"
    correction = "" if pair.p_value == pair.p_uncorrected else ", with Holm's correction"
    return (
        f"{better} ({percent(high)}) is better than {worse} ({percent(low)}) by {percent(high - low)} points, "
        f"which {evidence} (p {p_text(pair.p_value)}{correction})."
    )


def _gate(base_against_new: Pair, points: float) -> tuple[bool, str]:
    """Whether the new run passes, and why. It fails only if the whole interval shows a loss of more than `points`."""
    change = turned_round(base_against_new)
    new, base = change.a, change.b
    questions = counted(change.wins + change.ties + change.losses, "question")
    if not change.wins and not change.losses:
        return True, f"Passed: {new} and {base} have the same score on every question, of {questions} in all."
    size = f"{percent(abs(change.difference))} points {'below' if change.difference < 0 else 'above'}"
    finding = f"{new} scores {size if change.difference else 'the same as'} {base} on {questions}"
    if change.low is None or change.high is None:
        return True, f"Passed: {finding}, which is too few for a test."
    finding += f" (95% interval {interval(change.low, change.high, signed=True)})"
    limit = f"a loss of more than {points:g} point{'' if points == 1 else 's'}"
    if 100 * change.high < -points:
        return False, f"Failed: {finding}, and the whole interval shows {limit}."
    share = "only a part" if 100 * change.low < -points else "no part"
    return True, f"Passed: {finding}, and {share} of the interval shows {limit}."


def _best_against_others(runs: Mapping[str, Run], pairs: Sequence[Pair]) -> tuple[str, list[Pair]]:
    """The best run's name, and its pair with each other run, the next best first."""
    best, *others = sorted(runs, key=lambda name: -runs[name].overall)
    by_names = {frozenset((pair.a, pair.b)): pair for pair in pairs}
    return best, [by_names[frozenset((best, other))] for other in others]


# The questions that changed most.

_CHANGES_KEPT = 200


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


def _changes(whole_runs: Mapping[str, Run], paired: Paired, tasks: Sequence[str]) -> Iterator[Change]:
    """The largest changes over all pairs of runs, the largest first."""
    means = {name: run.table.questions.means(run.table.score) for name, run in paired.runs.items()}
    found = []
    for a, b in combinations(means, 2):
        sizes = abs(means[a] - means[b])
        largest = np.argsort(-sizes, kind="stable")[:_CHANGES_KEPT].tolist()
        found += [(float(sizes[question]), a, b, question) for question in largest if sizes[question] > TIE]
    # `paired` counts only the rows of the chosen tasks, and a change gives its rows in the whole runs.
    compared = {
        name: np.flatnonzero(run.table.task.among(*tasks or run.table.task.values)) for name, run in whole_runs.items()
    }
    for _, a, b, question in sorted(found, key=lambda change: -change[0])[:_CHANGES_KEPT]:
        score_a, score_b, table = float(means[a][question]), float(means[b][question]), whole_runs[a].table
        choose_a, choose_b = (max, min) if score_a > score_b else (min, max)
        row_a = choose_a(compared[a][paired.rows[a][question]].tolist(), key=table.score.item)
        row_b = choose_b(compared[b][paired.rows[b][question]].tolist(), key=whole_runs[b].table.score.item)
        yield Change(a, b, table.task[row_a], table.id[row_a], score_a, score_b, row_a, row_b)


# The comparison.

FORMAT_VERSION = 1
_CHANGES_SHOWN, _PAIRS_MAPPED = 10, 3
_KEY = "p has Holm's correction within each table. W/T/L counts the questions on which A wins, ties and loses."


@dataclass(frozen=True)
class Comparison(Renderable):
    """Paired tests of each two runs. Get one from `compare`. Scores are fractions."""

    pairs: tuple[Pair, ...]
    """The overall score, for each two runs."""
    breakdowns: tuple[Pair, ...] = field(repr=False)
    changes: tuple[Change, ...] = field(repr=False)
    """The questions that changed most, the largest change first."""
    warnings: tuple[Notice, ...]
    reports: Mapping[str, Report] = field(repr=False)
    passed: bool | None = field(repr=False)
    """Whether the second run met `fail_if_worse`. It is `None` if that was not given."""
    verdict: str = field(repr=False)
    """The finding in one sentence: the outcome of `fail_if_worse`, or else how the two best runs differ."""
    _runs: Mapping[str, Run] = field(repr=False, compare=False)
    """On the chosen tasks' shared questions, with their text, and by the chosen mean."""
    _shared: Mapping[str, Run] = field(repr=False, compare=False)
    """The same rows, with the questions in one order."""
    _plan: TablePlan = field(repr=False, compare=False)
    _choices: Choices = field(repr=False, compare=False)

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

    def _shared_notes(self) -> list[str]:
        codes = {warning.code for warning in self.warnings}
        if codes.isdisjoint(("questions", "signatures", T4_LEFT_OUT.code)):
            return []
        shared = counted(len(next(iter(self._shared.values())).table.questions), "question")
        without = ", and so without T4" if T4_LEFT_OUT.code in codes else ""
        return [f"Every figure is over the {shared} that the runs share{without}."]

    def _table(self) -> Document:
        return document_of(TableContents(self._shared, self._choices), "Runs")

    def _grids(self) -> list[Grid]:
        names, is_sweep = shown_names(list(self.reports)), len(self.pairs) > 1
        return [
            grid_of_pairs(list(pairs), self._plan.benchmark, names if breakdown == OVERALL or is_sweep else None)
            for breakdown, pairs in groupby((*self.pairs, *self.breakdowns), lambda pair: pair.breakdown)
        ]

    def _document(self) -> Document:
        grids, runs = self._grids(), ("Run A", "Run B") if len(self.pairs) > 1 else ()
        is_mean_chosen = self._choices.mean or self._plan.chosen_tasks
        notes = [average_sentence(self._plan, "Overall"), _KEY] if is_mean_chosen else [_KEY]
        if runs:  # every figure of every pair would fill many screens
            grids = [*self._table().grids, grids[0]]
            notes.append("The JSON and CSV formats, and the page, also have each pair's difference in every figure.")
        changes, short_names = [], shown_names(list(self.reports))
        for change in self.changes[:_CHANGES_SHOWN]:
            question = change.id or f"row {change.row_a + 1} of A"
            names = (short_names[change.a], short_names[change.b]) if runs else ()
            changes.append((change.task, question, *names, percent(change.score_a), percent(change.score_b)))
        if changes:
            grids.append(Grid(("Task", "Question", *runs, "A", "B"), changes, 2 + len(runs), "Changed most"))
        notes += signature_notes({name: report._run for name, report in self.reports.items()})
        notes += [] if self.passed is None else [self.verdict]  # a build's log should end with it too
        title = f"{len(self.reports)} runs, each against each" if runs else " against ".join(self.reports)
        return Document(title, grids, notes, warning_lines(self.warnings), lead=[self.verdict, *self._shared_notes()])

    def _page(self) -> str:
        best, pairs = _best_against_others(self._shared, self.pairs)
        pairs = pairs[:_PAIRS_MAPPED]
        lead = [*([] if self.passed is None else [self.verdict]), *map(_which_is_better, pairs)]
        return page_of(
            self._runs,
            self.warnings,
            self._choices.seed,
            lead=[*lead, *self._shared_notes()],
            best=best,
            first=[self._table()],
            last=[Document("Each pair of runs", self._grids(), [_KEY])],
            difference_maps=[difference_map(self._shared, pair.a, pair.b) for pair in pairs],
            pair=(pairs[0].a, pairs[0].b),
        )


def comparison_of(
    whole_runs: Mapping[str, Run], choices: Choices, *, shared: bool, allowed_loss: float | None
) -> Comparison:
    check_one_family(whole_runs)
    plan = TablePlan(whole_runs.values(), choices)
    if plan.column_names and allowed_loss is not None:
        raise InputError(
            f"--fail-if-worse tests the overall score, which the columns {some(plan.column_names)} do not change. "
            "To test only some rows, choose them with --where, as in --where primary_task=T9."
        )
    runs = {}
    for name, run in whole_runs.items():
        lacking = [task for task in plan.tasks if task in plan.chosen_tasks and task not in run.table.task]
        if lacking or (shown := plan.as_shown(run)) is None:
            raise InputError(f"{name} has no rows of {some(lacking)}. Choose only columns that every run has.")
        runs[name] = shown
    paired = pair_up(runs, shared=shared)
    averages = {name: _averages(run, plan) for name, run in paired.runs.items()}
    names = list(combinations(runs, 2))
    positions = {two_runs: position for position, two_runs in enumerate(names)}
    families: dict[str, list[Pair]] = {}  # Holm's correction is within each breakdown
    for pair in sorted(pairs_between(averages, names, choices.seed), key=lambda pair: positions[pair.a, pair.b]):
        families.setdefault(pair.breakdown, []).append(pair)
    overall = corrected(families.pop(OVERALL))
    passed: bool | None = None
    if allowed_loss is None:
        basis = "Without T4, " if any(notice.code == T4_LEFT_OUT.code for notice in paired.notices) else ""
        verdict = basis + _which_is_better(_best_against_others(paired.runs, overall)[1][0])
    else:
        passed, verdict = _gate(overall[0], allowed_loss)
    return Comparison(
        pairs=tuple(overall),
        breakdowns=tuple(pair for family in families.values() for pair in corrected(family)),
        changes=tuple(_changes(whole_runs, paired, plan.chosen_tasks)),
        warnings=warnings_of(runs, paired.notices),
        reports={name: Report(run) for name, run in whole_runs.items()},
        passed=passed,
        verdict=verdict,
        _runs={name: _with_rows(run, paired.rows[name]) for name, run in runs.items()},
        _shared=paired.runs,
        _plan=plan,
        _choices=choices,
    )


def _with_rows(run: Run, rows_by_question: Sequence[Sequence[int]]) -> Run:
    rows = np.sort(np.concatenate(rows_by_question))
    return run if len(rows) == len(run.table) else run.take(rows)


def _averages(run: Run, plan: TablePlan) -> Sequence[Average]:
    """The overall one first."""
    if not plan.column_names:
        return run.averages
    by_key = plan.averages(run)
    return [by_key[key] for key in (AVERAGE, *plan.columns(by_key))]
