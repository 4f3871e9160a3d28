"""Reading what a run is audited against, and comparing a run with the result files beside it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbmetrics.auditing.claims import KINDS_OF_FILE, NO_NUMBERS, figure_claims, no_numbers, row_claims, summary_claims
from lbmetrics.auditing.number_formats import RUN_TITLES, by_run, cell_value, reader_for, table_lines
from lbmetrics.auditing.search import Claims, Difference, SwitchValues, best_fit, distance, joined
from lbmetrics.base import values
from lbmetrics.base.files import read_text
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief
from lbmetrics.profiles import describe, flags
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.records import Record
from lbmetrics.reading.saved_reports import REPORT_FORMAT
from lbmetrics.results.pairing import question_numbers
from lbmetrics.results.report import Report
from lbmetrics.rows.table import Floats
from lbmetrics.runs.causes import Rescorer
from lbmetrics.runs.checks import AGREES, FIND_THE_RULE, OWN_RESULT
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import runs_in
from lbmetrics.suites.scoresheet import Check


def readings(run: Run, against: object, *, is_shared: bool = False) -> list[Claims]:
    """The ways to read their numbers, the strictest first. A file that `is_shared` must name the run."""
    if isinstance(against, Report):
        return list(_from_report(run, against._run))
    if isinstance(against, bool) or not isinstance(against, Mapping | str | os.PathLike | int | float):
        cure = f"Give a report, a number, or the path of {KINDS_OF_FILE}."
        raise InputError(f"against cannot be {brief(against)}. {cure}")
    is_path = isinstance(against, str | os.PathLike) and (os.path.exists(against) or cell_value(against) is None)
    name = str(against) if is_path else "The numbers to check"
    try:
        found = list(_from_path(run, name, is_shared) if is_path else _from_json(run, against, None, is_shared))
        if not found:
            raise no_numbers(run)
    except RecursionError:
        raise InputError(f"it is nested too deeply. Give {KINDS_OF_FILE}.").at(name) from None
    except InputError as error:
        raise (error if error.path else error.at(name) if is_path else error.about(name)) from None
    return found


def _from_path(run: Run, path: str, is_shared: bool) -> Iterable[Claims]:
    run_files = {os.path.realpath(origin.file) for origin in run.table.origin.values}
    if {os.path.realpath(source.name) for source in dataset_inputs(path)} == run_files:
        return row_claims(run, run.table.stored)
    if os.path.isfile(path) and not path.endswith((".gz", ".parquet", ".eval")):
        text = read_text(path)
        try:
            document = json.loads(text)
        except ValueError:
            rows = [] if text.lstrip().startswith(("{", "[")) else reader_for(run).table_rows(text)
            if rows and not _are_rows(run, rows[0], len(rows) - 1):
                return figure_claims(run, table_lines(reader_for(run), text), Path(path), is_shared=is_shared)
        else:
            if isinstance(document, dict) and document.get("format") == REPORT_FORMAT:
                return _from_report(run, runs_in(document, path)[0])
            records = document if isinstance(document, list) else [document]
            if not (records and isinstance(records[0], dict) and _are_rows(run, list(records[0]), len(records))):
                return _from_json(run, document, Path(path), is_shared)
    flat = (row for source in dataset_inputs(path) for *_, record in raw_records(source) for row in flatten(record))
    return () if is_shared else _from_records(run, list(flat))  # the scores of rows name no run


def _from_json(run: Run, document: object, path: Path | None, is_shared: bool) -> Iterable[Claims]:
    if isinstance(document, Mapping) and "average_overall_metric" in document:
        return () if is_shared else [summary_claims(run, document)]
    if isinstance(document, Mapping) and any(isinstance(document.get(name), list) for name in run.table.task.values):
        lists = {task: scores for task, scores in document.items() if isinstance(scores, list)}
        return () if is_shared else _from_lists(run, lists)
    return figure_claims(run, by_run(reader_for(run).in_json(document)), path, is_shared=is_shared)


def _are_rows(run: Run, names: Sequence[str], count: int) -> bool:
    """Whether records with these fields are the scores of rows, as opposed to those of datasets or runs."""
    keys = fields.plan(tuple(names))
    names_runs = any(name.lower() in RUN_TITLES for name in names)
    is_one_each = count == len(run.table) > len(run.table.task.values) and not names_runs
    return bool(keys["score"] or keys["judge"]) and any((keys["id"], keys["prediction"], keys["answer"], is_one_each))


def _paired(run: Run, scores: Mapping[Hashable, float | None], our_keys: Sequence[Hashable]) -> Iterator[Claims]:
    of_other_rows = sum(scores[key] is not None for key in scores.keys() - set(our_keys))
    return row_claims(run, list(map(scores.get, our_keys)), of_other_rows)


def _from_report(run: Run, theirs: Run) -> Iterator[Claims]:
    """A report's rows are paired by their questions, since v1 files come in any order."""
    if theirs.benchmark.family == run.benchmark.family:
        runs = {"the run": run, "the report": theirs}
        our_keys, their_keys = (
            list(zip(numbers.tolist(), runs[name].table.questions.repeats.tolist(), strict=True))
            for name, numbers in question_numbers(runs).items()
        )
        if not set(our_keys).isdisjoint(their_keys):
            return _paired(run, dict(zip(their_keys, theirs.table.score.tolist(), strict=True)), our_keys)
    raise InputError("The report shares no question with the run. Give a report of the same predictions.")


def _from_lists(run: Run, by_task: Mapping[str, Sequence[object]]) -> Iterator[Claims]:
    """Each dataset's scores, in the order of its rows."""
    found = np.full(len(run.table), np.nan)
    for name, rows in run.table.task.members().items():
        if len(scores := by_task.get(name, [None] * len(rows))) != len(rows):
            raise InputError(f"it has {len(scores)} scores for {name}, and the run {len(rows)} rows. Check the run.")
        found[rows] = list(map(values.stored_score, scores))
    lacking = (name for name in by_task if name in run.benchmark.tasks_by_name and name not in run.table.task)
    return row_claims(run, found, sum(len(by_task[name]) for name in lacking))


def _from_records(run: Run, records: Sequence[Record]) -> Iterator[Claims]:
    """Paired by id and repeat where those tell rows apart, or else by position."""
    ids, repeats, scores = [], [], []
    for record in records:
        keys = fields.plan(tuple(record))
        ids.append(next((values.label(record[key]) for key in keys["id"]), None))
        repeats.append(next((values.whole_number(record[key]) for key in keys["bon_idx"]), None))
        names = ("rouge_l",) if run.leaderboard_range and "rouge_l" in record else (*keys["score"], *keys["judge"])
        scores.append(next((score for key in names if (score := values.stored_score(record[key])) is not None), None))
    by_key: dict[Hashable, float | None] = dict(zip(zip(ids, repeats, strict=True), scores, strict=True))
    if len(by_key) == len(records) and all(ids):
        return _paired(run, by_key, list(zip(run.table.id, run.table.repeat, strict=True)))
    if len(scores) != len(run.table):
        raise InputError(f"its {len(scores)} rows have no distinct ids, and the run has {len(run.table)}. Add ids.")
    return row_claims(run, scores)


# A run's own numbers: those in its rows, and in the files beside it.

_NUMBERS_SHOWN = 3
_LARGEST_FILE = 2**23
_OUR_OWN_OUTPUT = re.compile(r'lbmetrics:\d|"lbmetrics-|format_version|p_value|\Arun,.*,average,mean\b')
# A file named results.json or results.csv may hold another run's predictions.
_PREDICTIONS = re.compile(r"""\A(?:\s*\[\s*\{[^{}]*"|[^\n{]*)\b(?:pred|prediction|predicted_answer|response)\b""")


def _readings_by_file(run: Run, files: Mapping[Path, bool]) -> dict[Path, list[Claims]]:
    """`files` says of each whether runs share it. Those that have no number for this run are left out."""
    found = {}
    for path, is_shared in files.items():
        with suppress(InputError):
            text = read_text(path) if path.stat().st_size <= _LARGEST_FILE else ""
            if text and not _OUR_OWN_OUTPUT.search(text) and not _PREDICTIONS.match(text):
                found[path] = readings(run, path, is_shared=is_shared)
    return found


def _read_alike(of_each_file: Sequence[Sequence[Claims]]) -> list[Claims]:
    """Join several files, such as one for each dataset, reading all of them in the same way."""
    count = max(map(len, of_each_file), default=1)
    return [joined([ways[min(way, len(ways) - 1)] for ways in of_each_file]) for way in range(count)]


def own_readings(run: Run, files: Mapping[Path, bool], *, with_rows: bool, looked_for: Sequence[str]) -> list[Claims]:
    """The ways to read all of a run's own numbers together."""
    by_file = _readings_by_file(run, files)
    of_rows = list(row_claims(run, run.table.stored)) if with_rows else []
    if not by_file and not of_rows:
        rows = "a field score, metric or judge in its rows, and for " if with_rows else ""
        names = ", ".join(looked_for).replace("{name}", "NAME").replace("{folder}", "FOLDER")
        raise InputError(
            f"There is no number for {run.name or 'this run'}. We looked for {rows}these files beside each "
            f"FOLDER/NAME.jsonl: {names}. A line of a table must have the run's name. "
            f"Give --against {KINDS_OF_FILE}.",
            code=NO_NUMBERS,
        )
    paths = some((run.relative(str(path)) for path in by_file), 3)
    places = filter(None, (paths, "the run's rows" if of_rows else ""))
    note = Claims((), [f"Their numbers are from {' and '.join(places)}."], is_one_average=True)
    return [
        joined([in_files, in_rows, note])
        for in_files in _read_alike(list(by_file.values()))
        for in_rows in of_rows or [joined([])]
    ]


def compare_result_files(run: Run, files: Mapping[Path, bool], rules_found: list[SwitchValues] | None) -> Check | None:
    """`None` if the files hold no number for the run. With `rules_found`, a gap's rule is looked for and added."""
    if not (by_file := _readings_by_file(run, files)):
        return None
    gaps, differing = _gaps(run, by_file)
    if not differing:
        return AGREES
    whole, rule, cure = run.with_duplicates, dict[str, str](), FIND_THE_RULE
    switches: SwitchValues = {}
    if whole and not _gaps(whole, _readings_by_file(whole, files))[1]:
        rule = {"duplicates": "all"}
    elif rules_found is not None and (copy := replace(run)).text:  # a copy, so that the text that it reads is not kept
        paths = {path for path, _ in differing}
        unexplained = _read_alike([ways for path, ways in by_file.items() if path in paths])
        _, switches, misses = best_fit(Rescorer(copy), unexplained, rules_found)
        rule, cure = {} if misses else switches, _nearest_rule(switches, misses)
        if rule and rule not in rules_found:  # a sweep's runs were mostly scored alike, so the others try it first
            rules_found.append(rule)
    differing_tasks = run.table.task.take(np.flatnonzero(gaps))
    if rule:
        cure = f"They fit this rule: {describe(rule)}. {flags(rule)} reproduces them."
    elif any(run.sheet.is_short(part) for part in run.sheet.parts if part.task.name in differing_tasks):
        cure = f"These files hold only some of the rows, and those results may be of all. {cure}"
    places = some(dict.fromkeys(path for path, _ in differing), 2)
    numbers = dict.fromkeys(f"{miss.name} (theirs {miss.theirs:g}, ours {miss.ours or 0:g})" for _, miss in differing)
    finding = f"The run's own results in {places} differ from ours on {some(numbers, _NUMBERS_SHOWN)}."
    short_cure = f"{flags(rule or switches)} reproduces {'them' if rule else 'most of them'}."
    summary = f"The run's own results differ from ours on {some(numbers, 1)}. "
    summary += short_cure if rule or switches else FIND_THE_RULE
    cost = min(float(run.sheet.row_weights @ gaps), 1.0)
    return Check(OWN_RESULT, finding, cure, cost, summary=summary, rule=switches)


def _gaps(run: Run, by_file: Mapping[Path, Sequence[Claims]]) -> tuple[Floats, list[tuple[Path, Difference]]]:
    """The largest gap of any number that covers each row, and the numbers that differ, the furthest first."""
    gaps, differing = np.zeros(len(run.table)), []
    for path, ways in by_file.items():
        missed = [[(c, miss) for c in way.claims for miss in c.misses(run.table.score[c.rows])] for way in ways]
        for claim, miss in min(missed, key=lambda pairs: distance([miss for _, miss in pairs])):
            is_a_count = miss.theirs > claim.scale
            gap = 0.0 if is_a_count else min(abs(miss.theirs - (miss.ours or 0)) / claim.scale, 1.0)
            gaps[claim.rows] = np.maximum(gaps[claim.rows], gap)
            differing.append((gap, path, miss))
    return gaps, [(path, miss) for _, path, miss in sorted(differing, key=lambda entry: -entry[0])]


def _nearest_rule(switches: SwitchValues, misses: Sequence[Difference]) -> str:
    """One dataset that fits no rule, such as one that was cut off, must not hide the rule that explains the others."""
    if not switches:
        return "No switch explains them, so they may be of other predictions."
    rest = some((miss.name for miss in misses), _NUMBERS_SHOWN)
    return f"Apart from {rest}, they fit this rule: {describe(switches)}. {flags(switches)} reproduces those."
