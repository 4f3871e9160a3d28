"""From whatever a caller gives to runs. Every option is applied here or refused, for every kind of input."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from lbmetrics.auditing.own_results import with_result_checks
from lbmetrics.base.notices import Notice, some
from lbmetrics.base.values import folded
from lbmetrics.discovery.finding import FoundRun, each_file_is_a_run, find_runs, may_be_one_run
from lbmetrics.discovery.found_files import PREDICTIONS, SUMMARY
from lbmetrics.errors import InputError
from lbmetrics.reading.datasets import raw_records
from lbmetrics.reading.inputs import Input, given_paths
from lbmetrics.reading.layouts import flatten
from lbmetrics.reading.options import Options
from lbmetrics.reading.path_patterns import run_name
from lbmetrics.reading.where import RESULT_FIELDS
from lbmetrics.results.report import Report
from lbmetrics.runs.finishing import selected
from lbmetrics.runs.run import Run, official_embedder
from lbmetrics.runs.storage import RunOrSummary, load_pro_summary, merged, reopened, score_with_cache
from lbmetrics.suites import catalogue
from lbmetrics.suites.scoresheet import STORED

_MOST_FILES_LISTED = 100
_ROWS_LOOKED_AT = 20  # a failed request may lack the fields that the others have

Source = FoundRun | Run
"""Files that make a run, or a run that is in memory already."""


class SeveralRunsError(InputError):
    listed_together: Sequence[FoundRun] = ()
    """The runs, if their benchmark's own scorer would list them together."""

    def __reduce__(self) -> tuple[object, ...]:
        return InputError, self.args, {"code": self.code}  # the files stay in this process


def several_runs(given: object, names: Sequence[str], found: Sequence[FoundRun] = ()) -> SeveralRunsError:
    paths: Sequence[object] = [given] if isinstance(given, str) else given_paths(given)[0] or ["PATH"]
    command = shlex.join(map(str, paths))
    join, files = "", [source.name for run in found for source in run.inputs]
    if len(found) > 1 and may_be_one_run([run.files for run in found]):
        listed = shlex.join(files) if len(files) <= _MOST_FILES_LISTED else "FILE..."
        join = f"If they are the parts of one run, give --pattern or list its files: lbmetrics score {listed}\n"
    elif len(found) > 1 and not each_file_is_a_run(found):
        join = "If one file redoes some questions of another, append it to that file. "
    error = SeveralRunsError(
        f"These files hold several runs, as of several models or methods, which are never averaged: {some(names)}. "
        f"{join}Name the files of one run, or see all {len(names)} side by side "
        f"(in Python, with table or evaluate_runs): lbmetrics table {command}",
        code="several_runs",
    )
    if len(found) == 1 or each_file_is_a_run(found):
        error.listed_together = found
    return error


def sources_of(given: object, options: Options, *, summaries: bool = False) -> Sequence[Source]:
    """For what `evaluate` takes."""
    if isinstance(given, Report):
        return [given._run]
    if isinstance(given, list) and given and isinstance(given[0], FoundRun):
        return given
    return find_runs(given, options, expects_one=True, summaries=summaries)


def one_run(given: object, options: Options) -> Run:
    return only_run(given, sources_of(given, options), options)


def only_run(given: object, sources: Sequence[Source], options: Options) -> Run:
    runs = runs_with_rows(sources, options) if len(sources) == 1 else []
    if len(runs) != 1:
        found = [source for source in sources if isinstance(source, FoundRun)]
        raise several_runs(given, [run.name for run in runs or sources], found)
    return runs[0]


def runs_with_rows(sources: Sequence[Source], options: Options, *, finds_rules: bool = False) -> list[Run]:
    for source in sources:
        if isinstance(source, FoundRun) and source.kind == SUMMARY:
            message = "it is an official summary, which has no rows to score. `lbmetrics table` and `analyze` take it."
            raise InputError(message, code="no_rows").at(load_pro_summary(source.inputs[0].name).first_file)
    return [run for run in load(sources, options, finds_rules=finds_rules) if isinstance(run, Run)]


def load(sources: Sequence[Source], options: Options, *, finds_rules: bool = False) -> list[RunOrSummary]:
    """The runs, in the order of their sources. With `finds_rules`, gaps to the results beside them are explained."""
    to_score = [source for source in sources if isinstance(source, FoundRun) and source.kind == PREDICTIONS]
    # These come first, so that a refusal comes before any long work.
    opened = [_opened(source, options, is_beside_predictions=bool(to_score)) for source in sources]
    scored = map(Run.with_relative_paths, with_result_checks(_scored(to_score, options), finds_rules=finds_rules))
    return [run for runs in opened for run in runs or [next(scored)]]


def _placed(run: Run, found: FoundRun) -> Run:
    return replace(run, first_file=found.inputs[0].name, protected=found.protected, relative=found.relative)


def _scored(found: Sequence[FoundRun], options: Options) -> list[Run]:
    if options.result_conditions:
        found = [
            replace(run, files=tuple(replace(f, source=f.source.rereadable()) for f in run.files)) for run in found
        ]
    runs = []
    for chosen, neighbours in groupby(found, lambda run: options_of_run(run, options)):
        alike = list(neighbours)
        if chosen.result_conditions:  # a cause needs the text
            chosen = replace(chosen, keep_text=True)
        for run, scored in zip(alike, score_with_cache(alike, chosen), strict=True):
            named = replace(_placed(scored, run), name=run.name, seed=options.seed or 0)
            if run.takes_stored_t4:
                message = f"T4 was taken from {run.inputs[0].name}, where the official scorer has scored these replies."
                named = named.noting(Notice("stored_scores", message))
            runs.append(selected(named, chosen.result_conditions))
    return runs


def options_of_run(run: FoundRun, options: Options) -> Options:
    """A condition on `score` means a run's own field if it has one. A finished official run keeps its T4 scores."""
    embedder = STORED if run.takes_stored_t4 else options.embedder
    return replace(options, own_fields=_result_fields(run.inputs[0], options), embedder=embedder)


def _result_fields(source: Input, options: Options) -> frozenset[str]:
    """Which of our names for results the first rows have as their own fields."""
    try:
        records = islice(raw_records(source, options.encoding), _ROWS_LOOKED_AT) if options.result_conditions else ()
        rows = [row for *_, record in records for row in flatten(record)]
    except InputError:
        return frozenset()  # reading the run will say what is wrong
    return RESULT_FIELDS.intersection(folded(name) for row in rows for name in row if isinstance(name, str))


def _opened(source: Source, options: Options, *, is_beside_predictions: bool) -> Sequence[RunOrSummary]:
    """What a source holds that is scored already. Predictions give nothing."""
    if isinstance(source, FoundRun) and source.kind == PREDICTIONS:
        return []
    if isinstance(source, FoundRun) and source.kind == SUMMARY:
        summary = load_pro_summary(source.inputs[0].name)
        _refuse_changes(summary, options, is_beside_predictions)
        if options.conditions:
            cure = "Leave it out, or use --by and not --where."
            message = f"it is an official summary, which has no rows to select. {cure}"
            raise InputError(message, code="saved_report").at(summary.first_file)
        return [replace(summary, name=source.name, protected=source.protected, relative=source.relative)]
    runs = [source] if isinstance(source, Run) else _opened_reports(source)
    for run in runs:
        _refuse_changes(run, options, is_beside_predictions)
    seeded = (run if options.seed is None else replace(run, seed=options.seed) for run in runs)
    return [selected(run, options.conditions) for run in seeded]


def _opened_reports(found: FoundRun) -> list[Run]:
    """The shards of a saved report are merged. One file may also hold several reports."""
    shards_by_name: dict[str, list[Run]] = {}
    for file in found.files:
        for saved_name, saved in file.saved.items():
            name = found.name if len(file.saved) == 1 else run_name(Path(f"{saved_name}.json"))
            shards_by_name.setdefault(name, []).append(reopened(saved, name))
    return [_placed(merged(shards), found) for shards in shards_by_name.values()]


def _refuse_changes(run: RunOrSummary, options: Options, is_beside_predictions: bool) -> None:
    """An option may repeat what a scored run was made with, but cannot change that."""
    made_with, asked = run.settings, options.settings(run.benchmark)
    changes: dict[str, object] = {"benchmark": options.benchmark not in (None, made_with.benchmark)}
    # Beside predictions, the options are for those, and the table marks a summary that then differs.
    if isinstance(run, Run) or not is_beside_predictions:
        changes |= {
            "metric": options.metric not in (None, made_with.metric),
            "profile or stop string": (options.profile or any(options.switches.values()))
            and asked.profile != made_with.profile,
            "embedder": asked.embedder and official_embedder(asked.embedder) != official_embedder(made_with.embedder),
            "set of length edges": options.length_edges and asked.length_edges != made_with.length_edges,
        }
    if not is_beside_predictions:
        changes |= {
            "mapping of fields": options.fields,
            "pattern": options.pattern and not run.first_file,
            "dataset": options.dataset,
            "task": options.task and not (isinstance(run, Run) and _is_only_task(options.task, run)),
            "reading of newlines": options.unescape_newlines not in (None, made_with.unescape_newlines),
        }
    if refused := " or ".join(option for option, is_changed in changes.items() if is_changed):
        kind = "a saved report" if isinstance(run, Run) else "an official summary"
        message = f"it is {kind if run.first_file else 'scored already'}, and cannot take another {refused}."
        error = InputError(f"{message} Give the predictions, or leave that out.", code="saved_report")
        raise error.at(run.first_file) if run.first_file else error.about(run.name or "The report")


def _is_only_task(name: str, run: Run) -> bool:
    tasks = run.table.task
    return len(tasks.values) <= 1 and any(listed.task.name in tasks for listed in catalogue.find_all(name))
