"""Comparing our scores with the numbers stored in a run's rows and in the files beside it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np

from lbmetrics.auditing.figure_claims import NO_NUMBERS
from lbmetrics.auditing.result_files import ResultFile
from lbmetrics.auditing.row_claims import RowScores, row_claims
from lbmetrics.auditing.search import Claims, Difference, Search, Switches, distance, joined
from lbmetrics.auditing.their_numbers import KINDS_OF_FILE, readings
from lbmetrics.base.files import read_text
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.profiles import describe, flags
from lbmetrics.rows.check import Check
from lbmetrics.runs.causes import Rescorer
from lbmetrics.runs.checks import AGREES, FIND_THE_RULE, OWN_RESULT
from lbmetrics.runs.run import Run

_MOST_READINGS, _NUMBERS_SHOWN = 16, 3
_ALL_FIT = "They fit this rule"
_NO_RULE = "No switch explains them, so they may be of other predictions."
_LARGEST_FILE = 2**23
_OUR_OWN_OUTPUT = re.compile(r'lbmetrics:\d|"lbmetrics-|format_version|p_value|\Arun,.*,average,mean\b')
# A file named results.json or results.csv may hold another run's predictions.
_PREDICTIONS = re.compile(r"""\A(?:\s*\[\s*\{[^{}]*"|[^\n{]*)\b(?:pred|prediction|predicted_answer|response)\b""")


def numbers_in(run: Run, files: Sequence[ResultFile]) -> Iterator[tuple[ResultFile, list[Claims]]]:
    """The ways to read each file that has numbers for the run. A file of such a name may also hold something else."""
    for file in files:
        try:
            if file.path.stat().st_size <= _LARGEST_FILE and _holds_someones_results(read_text(file.path)):
                yield file, readings(run, file.path, is_shared=file.is_shared)
        except InputError:
            continue


def _holds_someones_results(text: str) -> bool:
    return not _OUR_OWN_OUTPUT.search(text) and not _PREDICTIONS.match(text)


def own_readings(run: Run, files: Sequence[ResultFile], *, with_rows: bool, looked_for: Sequence[str]) -> list[Claims]:
    """The ways to read all of a run's own numbers together."""
    by_pattern: dict[str, list[list[Claims]]] = {}
    paths = []
    for file, ways in numbers_in(run, files):
        by_pattern.setdefault(file.pattern, []).append(ways)
        paths.append(run.relative(str(file.path)))
    sources = [_read_alike(of_each_file) for of_each_file in by_pattern.values()]
    places = [some(paths, 3)] if paths else []
    if with_rows and (ways := list(row_claims(run, RowScores(run.table.stored)))):
        sources.append(ways)
        places.append("the run's rows")
    if not sources:
        rows = "a field score, metric or judge in its rows, and for " if with_rows else ""
        names = ", ".join(looked_for).replace("{name}", "NAME").replace("{folder}", "FOLDER")
        raise InputError(
            f"There is no number for {run.name or 'this run'}. We looked for {rows}these files beside each "
            f"FOLDER/NAME.jsonl: {names}. A line of a table must have the run's name. "
            f"Give --against {KINDS_OF_FILE}.",
            code=NO_NUMBERS,
        )
    source_note = Claims((), [f"Their numbers are from {' and '.join(places)}."], is_one_average=True)
    return [joined([*parts, source_note]) for parts in islice(product(*sources), _MOST_READINGS)]


def _read_alike(of_each_file: Sequence[Sequence[Claims]]) -> list[Claims]:
    """Join the files that one scorer wrote, such as one for each dataset, reading all of them in the same way."""
    return [
        joined([ways[min(way, len(ways) - 1)] for ways in of_each_file]) for way in range(max(map(len, of_each_file)))
    ]


def compare_result_files(run: Run, files: Sequence[ResultFile], rules_found: list[Switches] | None) -> Check | None:
    """`None` if the files hold no number for the run. With `rules_found`, a gap's rule is looked for and added."""
    found = list(numbers_in(run, files))
    if not found:
        return None
    check = _check(run, found, rules_found)
    whole = None if check.has_passed else run.with_duplicates
    if whole and _check(whole, list(numbers_in(whole, files)), None).has_passed:
        return replace(check, cure=_all_fit({"duplicates": "all"}))
    return check


def _check(run: Run, found: Sequence[tuple[ResultFile, list[Claims]]], rules_found: list[Switches] | None) -> Check:
    gaps = np.zeros(len(run.table))
    differing: list[tuple[float, ResultFile, Difference]] = []
    unexplained: list[list[Claims]] = []
    for file, ways in found:
        likeliest = min(ways, key=lambda claims: distance(_misses(run, claims)))
        for claim in likeliest.claims:
            for miss in claim.misses(run.table.score[claim.rows]):
                is_a_count = miss.theirs > claim.scale
                gap = 0.0 if is_a_count else min(abs(miss.theirs - (miss.ours or 0)) / claim.scale, 1.0)
                gaps[claim.rows] = np.maximum(gaps[claim.rows], gap)
                differing.append((gap, file, miss))
        if differing and differing[-1][1] is file:
            unexplained.append(ways)
    if not differing:
        return AGREES
    differing.sort(key=lambda entry: -entry[0])
    paths = some(dict.fromkeys(file.path for _, file, _ in differing), 2)
    numbers = dict.fromkeys(f"{miss.name} (theirs {miss.theirs:g}, ours {miss.ours or 0:g})" for *_, miss in differing)
    cure = FIND_THE_RULE if rules_found is None else _rule_behind(run, _read_alike(unexplained), rules_found)
    differing_tasks = run.table.task.take(np.flatnonzero(gaps))
    if not cure.startswith(_ALL_FIT) and any(
        run.sheet.is_short(part) for part in run.sheet.parts if part.task.name in differing_tasks
    ):
        cure = f"These files hold only some of the rows, and those results may be of all. {cure}"
    finding = f"The run's own results in {paths} differ from ours on {some(numbers, _NUMBERS_SHOWN)}."
    return Check(OWN_RESULT, finding, cure, cost=min(float(run.sheet.row_weights @ gaps), 1.0))


def _all_fit(switches: Switches) -> str:
    return f"{_ALL_FIT}: {describe(switches)}. {flags(switches)} reproduces them."


def _misses(run: Run, claims: Claims) -> list[Difference]:
    return [miss for claim in claims.claims for miss in claim.misses(run.table.score[claim.rows])]


def _rule_behind(run: Run, ways: Sequence[Claims], rules_found: list[Switches]) -> str:
    """A sweep's runs were mostly scored alike, so the rules that were found for the others are tried first."""
    rescorer = Rescorer(replace(run))  # a copy, so that the text that it reads is not kept
    if rescorer.run.text is None:
        return FIND_THE_RULE
    for claims in ways:
        if switches := Search(rescorer, claims).smallest(rules_found):
            rules_found += [] if switches in rules_found else [switches]
            return _all_fit(switches)
    # One dataset that fits no rule, such as one that was cut off, must not hide the rule that explains the others.
    closest, misses = min(
        (Search(rescorer, claims).closest() for claims in ways), key=lambda result: distance(result[1])
    )
    if not closest:
        return _NO_RULE
    rest = some((miss.name for miss in misses), _NUMBERS_SHOWN)
    return f"Apart from {rest}, they fit this rule: {describe(closest)}. {flags(closest)} reproduces those."
