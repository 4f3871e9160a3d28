"""From whatever a caller gives to runs. Every option is applied here or refused, for every kind of input."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from lbmetrics.auditing.own_results import with_result_checks
from lbmetrics.base.notices import some
from lbmetrics.base.values import folded
from lbmetrics.discovery.finding import FoundRun, find_runs, is_a_file_each, may_be_one_run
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
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary, load_published, merged, reopened, score_with_cache
from lbmetrics.suites import catalogue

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
    elif len(found) > 1 and not is_a_file_each(found):
        join = "If one file redoes some questions of another, append it to that file. "
    error = SeveralRunsError(
        f"These files hold several runs, as of several models or methods, which are never averaged: {some(names, 12)}. "
        f"{join}Name the files of one run, or see all {len(names)} side by side "
        f"(in Python, with table or evaluate_runs): lbmetrics table {command}",
        code="several_runs",
    )
    if len(found) == 1 or is_a_file_each(found):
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


def runs_with_rows(sources: Sequence[Source], options: Options) -> list[Run]:
    for source in sources:
        if isinstance(source, FoundRun) and source.kind == SUMMARY:
            message = "it is an official summary, which has no rows to score. `lbmetrics table` and `analyze` take it."
            raise InputError(message, code="no_rows").at(load_published(source.inputs[0].name).first_file)
    return [run for run in load(sources, options) if isinstance(run, Run)]


def load(sources: Sequence[Source], options: Options, *, finds_rules: bool = False) -> list[RunOrSummary]:
    """The runs, in the order of their sources. With `finds_rules`, gaps to the results beside them are explained."""
    to_score = [source for source in sources if isinstance(source, FoundRun) and source.kind == PREDICTIONS]
    # These come first, so that a refusal comes before any long work.
    ready: dict[int, Sequence[RunOrSummary]] = {}
    for source in sources:
        if isinstance(source, FoundRun) and source.kind == SUMMARY:
            ready[id(source)] = [_opened_summary(source, options, is_beside_predictions=bool(to_score))]
        elif isinstance(source, Run) or source.kind != PREDICTIONS:
            runs = [source] if isinstance(source, Run) else _opened_reports(source)
            ready[id(source)] = [_with_options(run, options, is_beside_predictions=bool(to_score)) for run in runs]
    scored = map(Run.with_relative_paths, with_result_checks(_scored(to_score, options), finds_rules=finds_rules))
    return [run for source in sources for run in ready.get(id(source)) or [next(scored)]]


def _placed(run: Run, found: FoundRun) -> Run:
    return replace(run, first_file=found.inputs[0].name, protected=found.protected, relative=found.relative)


def _scored(found: Sequence[FoundRun], options: Options) -> list[Run]:
    """A condition on `score` means a run's own field if it has one, so runs that differ in that are read apart."""
    if options.result_conditions:
        found = [
            replace(run, files=tuple(replace(f, source=f.source.rereadable()) for f in run.files)) for run in found
        ]
    positions_by_fields: dict[frozenset[str], list[int]] = {}
    for position, run in enumerate(found):
        fields = _result_fields(run.inputs[0], options.encoding) if options.result_conditions else options.own_fields
        positions_by_fields.setdefault(fields, []).append(position)
    runs: dict[int, Run] = {}
    for fields, positions in positions_by_fields.items():
        chosen = options.for_rows_with(fields)
        for position, scored in zip(positions, score_with_cache([found[p] for p in positions], chosen), strict=True):
            named = replace(_placed(scored, found[position]), name=found[position].name, seed=options.seed or 0)
            runs[position] = selected(named, chosen.result_conditions)
    return [runs[position] for position in range(len(found))]


def _result_fields(source: Input, encoding: str | None) -> frozenset[str]:
    """Which of our names for results the first rows have as their own fields."""
    try:
        rows = [row for *_, record in islice(raw_records(source, encoding), _ROWS_LOOKED_AT) for row in flatten(record)]
    except InputError:
        return frozenset()  # reading the run will say what is wrong
    return RESULT_FIELDS.intersection(folded(name) for row in rows for name in row if isinstance(name, str))


def _opened_summary(found: FoundRun, options: Options, *, is_beside_predictions: bool) -> PublishedSummary:
    summary = load_published(found.inputs[0].name)
    refused = list(_other_rules(summary, options))
    if is_beside_predictions:  # the options are for the predictions, and the table marks what then differs
        refused = [option for option in refused if option == "benchmark"]
    else:
        refused += _ways_to_read(summary, options)
    if refused:
        raise _refusal("an official summary", refused).at(summary.first_file)
    if options.conditions:
        message = "it is an official summary, which has no rows to select. Leave it out, or use --by and not --where."
        raise InputError(message, code="saved_report").at(summary.first_file)
    return replace(summary, name=found.name, protected=found.protected, relative=found.relative)


def _opened_reports(found: FoundRun) -> list[Run]:
    """The shards of a saved report are merged. One file may also hold several reports."""
    shards_by_name: dict[str, list[Run]] = {}
    for file in found.files:
        for saved_name, saved in file.saved.items():
            name = found.name if len(file.saved) == 1 else run_name(Path(f"{saved_name}.json"))
            shards_by_name.setdefault(name, []).append(reopened(saved, name))
    return [_placed(merged(shards), found) for shards in shards_by_name.values()]


def _with_options(run: Run, options: Options, *, is_beside_predictions: bool) -> Run:
    """For a run that is scored already. An option may repeat what it was made with, but cannot change that."""
    refused = list(_other_rules(run, options))
    if not is_beside_predictions:
        refused += _ways_to_read(run, options)
    if refused and run.first_file:
        raise _refusal("a saved report", refused).at(run.first_file)
    if refused:
        raise _refusal("scored already", refused).about(run.name or "The report")
    if options.seed is not None:
        run = replace(run, seed=options.seed)
    return selected(run, options.conditions)


def _refusal(kind: str, refused: Sequence[str]) -> InputError:
    message = f"it is {kind}, and cannot take another {' or '.join(refused)}."
    return InputError(f"{message} Give the predictions, or leave that out.", code="saved_report")


def _other_rules(run: RunOrSummary, options: Options) -> Iterator[str]:
    made_with, asked = run.settings, options.settings(run.benchmark)
    if options.benchmark not in (None, made_with.benchmark):
        yield "benchmark"
    if options.metric not in (None, made_with.metric):
        yield "metric"
    if (options.profile or any(options.switches.values())) and asked.profile != made_with.profile:
        yield "profile or stop string"
    if asked.embedder and official_embedder(asked.embedder) != official_embedder(made_with.embedder):
        yield "embedder"
    if options.length_edges and asked.length_edges != made_with.length_edges:
        yield "set of length edges"


def _ways_to_read(run: RunOrSummary, options: Options) -> Iterator[str]:
    if options.fields:
        yield "mapping of fields"
    if options.pattern and not run.first_file:
        yield "pattern"
    if options.dataset is not None:
        yield "dataset"
    if options.task and not (isinstance(run, Run) and _is_only_task(options.task, run)):
        yield "task"
    if options.unescape_newlines not in (None, run.settings.unescape_newlines):
        yield "reading of newlines"


def _is_only_task(name: str, run: Run) -> bool:
    tasks = run.table.task
    return len(tasks.values) <= 1 and any(listed.task.name in tasks for listed in catalogue.find_all(name))
