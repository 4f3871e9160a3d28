"""Reading a file of results into claims."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lbmetrics.auditing import row_claims
from lbmetrics.auditing.meanings import RUN_TITLE, Interpreter, Meaning, Number, json_numbers, table_numbers, table_rows
from lbmetrics.auditing.result_files import Ownership
from lbmetrics.auditing.row_claims import summary_claims
from lbmetrics.auditing.search import Claim, Claims, Difference, Scores, decimals_of, noise
from lbmetrics.base.files import read_text
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.path_patterns import meaning_in
from lbmetrics.reading.saved_reports import REPORT_FORMAT
from lbmetrics.results.report import Report
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Table
from lbmetrics.runs.checks import rounding_error
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import runs_in
from lbmetrics.suites import catalogue
from lbmetrics.suites.scoresheet import OVER_QUESTIONS, Mean, equal_weights

# Someone's figures for a run, by dataset, label or average, as claims.

_MOST_OWNERS_TRIED = 20
_FEW_NUMBERS = 2  # one round number does not show that it was rounded


_SCORE_WORD = re.compile("score|acc|f1|rouge|overall|result", re.IGNORECASE)
_SETTING = re.compile(
    r"budget|ratio|capacity|window|limit|batch|temperature|max|min|top|len\b|bits|step", re.IGNORECASE
)


def figure_claims(
    run: Run, numbers: Iterable[Number], beside: NDArray[np.bool_] | None, ownership: Ownership
) -> Iterator[Claims]:
    """Each way to read the numbers. `beside` is the rows that their file lies with, which a bare number is about."""
    interpreter, by_owner = Interpreter(run), dict[str, list[Meaning]]()
    numbers = interpreter.near_own_name(numbers) if ownership == Ownership.NAMED else numbers
    for meaning in interpreter.meanings(numbers):
        if meaning.names_the_run or ownership > Ownership.NAMED:
            by_owner.setdefault(meaning.owner, []).append(meaning)
    is_shared = any(map(interpreter.is_a_neighbour, by_owner))  # then a line with no name may be any run's
    by_owner = {owner: found for owner, found in by_owner.items() if not interpreter.is_a_neighbour(owner)}
    named = [meaning for found in by_owner.values() for meaning in found if meaning.names_the_run]
    unnamed = [] if is_shared else by_owner.get("", [])
    if len(by_owner) > 1 and not any(not meaning.is_whole or _SCORE_WORD.search(meaning.name) for meaning in unnamed):
        unnamed = []  # a bare mean beside unknown numbers may be of anything, such as latencies
    if ours := named or unnamed:
        # Beside datasets' numbers, one under an unknown name may be a dataset's too, and is not the run's average.
        candidates = named or [meaning for found in by_owner.values() for meaning in found]
        unknown = [m for m in candidates if m.is_whole and not interpreter.is_only_own(m.owner)]
        unknown = unknown if any(meaning.task for meaning in ours) else []
        checked = [meaning for meaning in ours if not any(meaning is other for other in unknown)]
        covered = {meaning.task for meaning in ours}
        unknown += [meaning for meaning in candidates if meaning.task and meaning.task not in covered]
        readings = _readings(run, checked, beside, [], list(filter(_may_be_a_score, unknown)))
        yield from (replace(claims, other_lines=_other_lines(by_owner, named)) for claims in readings)
        return
    # A lone number under unknown words is more likely a setting than a score.
    others = {owner: found for owner, found in by_owner.items() if owner and not all(m.is_whole for m in found)}
    others = {owner: found for owner, found in others.items() if not interpreter.is_another_budget(owner)}
    alike = {owner: found for owner, found in others.items() if interpreter.is_like_own(owner)}
    others = alike or (others if ownership == Ownership.ANY else {})
    if len(others) > _MOST_OWNERS_TRIED:
        raise InputError(f"it has no line for {run.name}, only {some(others)}. Rename the run, or keep only its line.")
    for owner, found in others.items():
        readings = _readings(
            run, found, beside, [f"No numbers are named after the run, so those of {owner} were taken."]
        )
        yield from (replace(claims, other_lines=_other_lines(by_owner, found)) for claims in readings)


def _other_lines(by_owner: Mapping[str, Sequence[Meaning]], ours: Sequence[Meaning]) -> frozenset[str]:
    """The other names that have a number in one of the columns of ours."""

    def column(meaning: Meaning) -> str:
        return meaning.task or meaning.name.rpartition("/")[2]

    columns, own_names = set(map(column, ours)), {meaning.owner for meaning in ours}
    others = (meaning for owner, found in by_owner.items() if owner not in own_names for meaning in found)
    return frozenset(
        meaning.owner or "a line with no run's name"
        for meaning in others
        if column(meaning) in columns and (meaning.value is not None or meaning.unread)
    )


def _may_be_a_score(meaning: Meaning) -> bool:
    return meaning.value is not None and meaning.value <= 100 and not _SETTING.search(meaning.name)


def _readings(
    run: Run,
    meanings: Sequence[Meaning],
    beside: NDArray[np.bool_] | None,
    notes: list[str],
    unknown: Sequence[Meaning] = (),
) -> Iterator[Claims]:
    given = [meaning for meaning in meanings if meaning.value is not None]
    lacking = [meaning for meaning in given if not meaning.rows.any()]
    unread = [meaning for meaning in meanings if meaning.unread and (meaning.rows.any() or not run.settings.scope)]
    blank = [
        meaning
        for meaning in meanings
        if meaning.value is None and not meaning.unread and meaning.task and meaning.rows.any()
    ]
    averages = [meaning for meaning in given if meaning.is_whole and any(other.task for other in lacking)]
    # Numbers for the tasks that the caller's own selection leaves out were not asked about.
    wanted = [meaning for meaning in lacking if not run.settings.scope or meaning.task in run.settings.scope]
    not_compared = len(unknown) + len(unread) + (len(wanted) + len(averages) if wanted else 0)
    reasons = {
        "no dataset has that name": [meaning for meaning in unknown if not meaning.task],
        "it may be of another metric or run": [meaning for meaning in unknown if meaning.task],
        "the selection has no such rows" if run.settings.scope else "the run has no such rows": lacking,
        "it averages datasets that the run lacks": averages,
        "there is no number": blank,
        "the cell is not a plain number": [
            replace(meaning, name=f"{meaning.name} ({brief(meaning.unread)})") for meaning in unread
        ],
    }
    notes = [
        *notes,
        *(
            f"Not checked, since {why}: {some((m.name for m in skipped), 21)}."
            for why, skipped in reasons.items()
            if skipped
        ),
    ]
    checked = [meaning for meaning in given if meaning.rows.any() and not (meaning.is_whole and averages)]
    values = [meaning.value or 0.0 for meaning in checked]
    listed = run.table.task.among(*(meaning.task for meaning in checked))
    scope = listed if listed.any() else beside
    # Where each length has a folder, a file of numbers is about the length that it lies with.
    lengths = run.table.length.take(np.flatnonzero(beside)).values if beside is not None else ()
    at_length = run.table.length.among(*lengths) if lengths and bool(run.sheet.part_lengths) else True

    def claims(scale: int, decimals: int) -> list[Claim]:
        return [
            _claim(
                run,
                meaning,
                at_length & (meaning.rows if scope is None or meaning.task else meaning.rows & scope),
                scale,
                decimals,
            )
            for meaning in checked
        ]

    decimals = decimals_of(values, range(1, 7), 7)
    usual = run.benchmark.reporting.decimals if len(values) < _FEW_NUMBERS else 0
    is_average = len(checked) == 1 and checked[0].is_whole and len(run.table.task.values) > 1
    yield Claims(claims(100, max(decimals, usual)), notes, is_average and decimals <= 2, not_compared, bool(unread))
    if not any(values) or max(values) > 1:
        return
    for places in dict.fromkeys((max(decimals, usual + 2), max(decimals, 2))):
        yield Claims(
            claims(1, places),
            [*notes, "Their numbers are fractions, not percentages."],
            is_average and places <= 4,
            not_compared,
            bool(unread),
        )


def _row_weights(run: Run, table: Table, mean: Mean) -> Scores:
    return run.benchmark.scoresheet(table, run.settings, mean).row_weights


def _weightings(run: Run, rows: Positions) -> Mapping[str, Scores]:
    """Each row's weight in each kind of average that people take of these rows, by its description."""
    table, benchmark = run.table.take(rows), run.benchmark
    by_row = _row_weights(run, table, OVER_QUESTIONS)
    if len(table.task.values) == 1 or not any(mean.weights for mean in benchmark.means.values()):
        return {"": by_row}
    # The plain mean comes first, since it is the likelier where several fit.
    means = sorted(benchmark.means.values(), key=lambda mean: mean.weights is not equal_weights)
    found = {mean.description: _row_weights(run, table, mean) for mean in means}
    for name, tasks in benchmark.reporting.task_sets.items():
        if 0 < table.task.count(*tasks) < len(table):
            set_rows = np.flatnonzero(table.task.among(*tasks))
            for mean in benchmark.means.values():
                weights = found[f"{mean.description}, over the {name.capitalize()} datasets"] = np.zeros(len(rows))
                weights[set_rows] = _row_weights(run, table.take(set_rows), mean)
    return {**found, "the mean over all rows, so that large datasets weigh more": by_row}


def _claim(run: Run, meaning: Meaning, chosen: NDArray[np.bool_], scale: int, decimals: int) -> Claim:
    rows, theirs = np.flatnonzero(chosen if chosen.any() else meaning.rows), meaning.value or 0.0
    weightings = _weightings(run, rows)
    lengths = run.table.length.take(rows).values
    is_of_one_length = bool(run.sheet.part_lengths) and len(lengths) == 1 < len(run.table.length.values)
    name = f"{meaning.name} at {lengths[0]}" if is_of_one_length else meaning.name
    # An average may be of numbers that were rounded already.
    tolerance = rounding_error(decimals) if "" in weightings else 2 * rounding_error(decimals)

    @functools.cache
    def margin(kind: str) -> float:
        return noise(run.table, rows, weightings[kind])

    def nearest(scores: Scores) -> tuple[str, float]:
        known = ~np.isnan(scores)
        ours = {
            kind: scale * float(weights[known] @ scores[known] / (weights[known].sum() or 1))
            for kind, weights in weightings.items()
        }
        return min(ours.items(), key=lambda entry: max(abs(entry[1] - theirs), tolerance))

    def misses(scores: Scores) -> list[Difference]:
        kind, ours = nearest(scores)
        if abs(ours - theirs) <= tolerance:
            return []
        return [Difference(name, theirs, round(ours, decimals), scale * margin(kind))]

    def remark(scores: Scores) -> str:
        return f"Their {meaning.name}, {theirs:g}, is {kind}." if (kind := nearest(scores)[0]) else ""

    return Claim(rows, misses, remark, scale=scale)


# Telling what kind of file a run is audited against, and turning it into claims.

NO_NUMBERS = "no_numbers"
KINDS_OF_FILE = "a result.json, a result.txt, a table of scores, a Pro summary, or rows with a `score` or `metric`"


def readings(run: Run, against: object, ownership: Ownership = Ownership.ANY) -> list[Claims]:
    """The ways to read their numbers, the strictest first."""
    if isinstance(against, Report):
        return list(row_claims.row_claims(run, row_claims.from_report(run, against._run)))
    if isinstance(against, bool) or not isinstance(against, Mapping | str | os.PathLike | int | float):
        raise InputError(
            f"against cannot be {brief(against)}. Give a report, a number, or the path of {KINDS_OF_FILE}."
        )
    is_path = isinstance(against, os.PathLike) or (
        isinstance(against, str) and (os.path.exists(against) or all(number.unread for number in json_numbers(against)))
    )
    name = os.fspath(against) if isinstance(against, str | os.PathLike) and is_path else "The numbers to check"
    try:
        found = [
            claims
            for claims in (_from_path(run, name, ownership) if is_path else _from_json(run, against, None, ownership))
            if claims.claims or claims.has_unread_cells
        ]
    except InputError as error:
        raise (error if error.path else error.at(name)) from None
    if not found:
        message = f"there is no number for {run.name or 'this run'}'s rows. Give {KINDS_OF_FILE}."
        raise InputError(message, code=NO_NUMBERS).about(name)
    return found


def _from_path(run: Run, path: str, ownership: Ownership) -> Iterator[Claims]:
    run_files = {os.path.realpath(origin.file) for origin in run.table.origin.values}
    if {os.path.realpath(source.name) for source in dataset_inputs(path)} == run_files:
        return row_claims.row_claims(run, row_claims.RowScores(run.table.stored))
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text, beside = read_text(path), _rows_beside(run, Path(path))
        task_names = catalogue.namespace_of(run.benchmark).pattern
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            rows, numbers = _table_in(text, task_names)
            if rows and not _are_rows(run, rows[0], len(rows) - 1):
                return figure_claims(run, numbers, beside, ownership)
        else:
            if isinstance(document, dict) and document.get("format") == REPORT_FORMAT:
                return row_claims.row_claims(run, row_claims.from_report(run, runs_in(document, path)[0]))
            records = document if isinstance(document, list) else [document]
            if not (records and isinstance(records[0], dict) and _are_rows(run, list(records[0]), len(records))):
                return _from_json(run, document, beside, ownership)
    if ownership == Ownership.NAMED:  # the scores of rows name no run
        return iter([])
    flat = [row for source in dataset_inputs(path) for *_, record in raw_records(source) for row in flatten(record)]
    return row_claims.row_claims(run, row_claims.from_records(run, flat))


@functools.lru_cache(maxsize=1)  # each run of a sweep looks into the same table
def _table_in(text: str, task_names: re.Pattern[str]) -> tuple[list[list[str]], list[Number]]:
    rows = [] if text.lstrip().startswith(("{", "[")) else table_rows(text, task_names)
    return rows, list(table_numbers(rows, task_names))


def _are_rows(run: Run, names: list[str], count: int) -> bool:
    """Whether records with these fields are the scores of rows, as opposed to those of datasets or runs."""
    keys = fields.plan(tuple(names))
    is_one_each = count == len(run.table) > len(run.table.task.values) and not any(map(RUN_TITLE.fullmatch, names))
    return bool(
        (keys["score"] or keys["judge"]) and (keys["id"] or keys["prediction"] or keys["answer"] or is_one_each)
    )


def _rows_beside(run: Run, path: Path) -> NDArray[np.bool_] | None:
    """The rows of the dataset that a file is named after, or else those in its folder."""
    in_folder = run.table.origin.where(
        lambda origin: origin.file and Path(origin.file).absolute().parent == path.absolute().parent
    )
    named = meaning_in(catalogue.namespace_of(run.benchmark), path).listed
    return next((rows for rows in (run.table.task.among(named and named.task.name), in_folder) if rows.any()), None)


def _from_json(run: Run, document: object, beside: NDArray[np.bool_] | None, ownership: Ownership) -> Iterator[Claims]:
    if isinstance(document, Mapping) and "average_overall_metric" in document:
        return iter([summary_claims(run, document)] if ownership > Ownership.NAMED else [])
    if isinstance(document, Mapping) and any(isinstance(document.get(name), list) for name in run.table.task.values):
        if ownership == Ownership.NAMED:
            return iter([])
        return row_claims.row_claims(
            run, row_claims.from_lists(run, {k: v for k, v in document.items() if isinstance(v, list)})
        )
    return figure_claims(run, json_numbers(document), beside, ownership)
