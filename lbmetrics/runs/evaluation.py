"""Scoring whole runs: the public calls, and the steps that they share with the commands."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from lbmetrics.base.notices import some
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError
from lbmetrics.profiles import Profile
from lbmetrics.reading.datasets import raw_records
from lbmetrics.reading.file_names import run_name
from lbmetrics.reading.inputs import Input, given_paths
from lbmetrics.reading.layouts import flatten
from lbmetrics.runs.cache import score_with_cache
from lbmetrics.runs.finding import FoundRun, find_runs
from lbmetrics.runs.options import Options, Progress, Where
from lbmetrics.runs.report import Report, run_of
from lbmetrics.runs.selecting import selected
from lbmetrics.runs.survey import REPORT, SUMMARY

if TYPE_CHECKING:
    from concurrent.futures import Executor


def evaluate(
    rows_or_paths: object,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    where: Where = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    dataset: object = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool = False,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Progress | None = None,
    seed: int | None = None,
    **switches: str | None,
) -> Report:
    """Score one run. Several runs are refused, and never averaged.

    Args:
        rows_or_paths: Files, folders or patterns; a data frame, a dataset or an iterable of mappings; or saved reports.
        profile: The rules to score by. By default they are those of the benchmark's own scorer.
        benchmark: A benchmark's name, such as `"pro"` or `"v1e"`. By default it is recognised from the rows.
        metric: The name of a metric to score every row by, such as `"contains"`, in place of each task's own.
        embedder: What gives the semantic half of T4. See `Embedder`. `"stored"` takes T4 from the rows' own scores.
        where: Conditions that rows must meet, such as `"language=en"` or `"score<0.5"`, or a dict of fields and values.
        length_edges: The bounds of LongBench-E's buckets, in place of 4000 and 8000.
        task: The task of rows that name none.
        fields: Where to find a field, as in `{"prediction": "choices.0.text"}`.
        dataset: The questions with their gold, to which rows are joined by id.
        encoding: The files' encoding, if it is not UTF-8, UTF-16 or GB18030.
        skip_bad_rows: Whether to count broken rows and go on, in place of raising.
        unescape_newlines: Whether backslash-n in a CSV file's predictions stands for a line break.
        jobs: The number of processes. `None` uses the available cores when the work repays them.
        executor: A `concurrent.futures` executor of your own to score on.
        progress: Called now and then with the rows done and, for files, the share of the work.
        seed: The seed of the intervals. By default it is 0, or a saved report's own.
        **switches: Values for any switches of the profile.

    Returns:
        The run's `Report`.

    >>> evaluate([{"secondary_task": "T3.1", "prediction": "[Answer]\\nB", "answer": ["B"]}]).overall
    1.0
    """
    return one_report(rows_or_paths, Options.of(locals()))


def evaluate_runs(
    rows_or_paths: object,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    where: Where = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    dataset: object = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool = False,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Progress | None = None,
    seed: int | None = None,
    **switches: str | None,
) -> dict[str, Report]:
    """Score every run that the paths hold, such as the methods of a sweep, or LongBench v2's file for each model.

    Args:
        rows_or_paths: What `evaluate` takes. The other arguments are also those of `evaluate`.

    Returns:
        Each run's `Report`, by the run's name.

    >>> list(evaluate_runs([{"task": "hotpotqa", "pred": "Paris", "answers": ["Paris"]}]).values())
    [<Report 1.0000 benchmark:v1|...>]
    """
    options = Options.of(locals())
    return {report.name: report for report in reports_of(find_runs(rows_or_paths, options, expects_one=True), options)}


def one_report(given: object, options: Options, *, keep_text: bool = False) -> Report:
    if isinstance(given, Report):
        _refuse_rescoring(given, options, given.name or "The report")
        return Report(selected(run_of(given), options.conditions), given.seed, given.name)
    found = find_runs(given, options, expects_one=True)
    reports = list(reports_of(found, options, keep_text=keep_text)) if len(found) == 1 else []
    if len(reports) != 1:
        raise several_runs(given, [own.name for own in reports or found])
    return reports[0]


def several_runs(given: object, names: Sequence[str]) -> InputError:
    paths: Sequence[object] = [given] if isinstance(given, str) else given_paths(given)[0] or ["PATH"]
    command = shlex.join(map(str, paths)) if len(paths) < 6 else "PATH..."
    return InputError(
        f"These files hold several runs, as of several models or methods, which are never averaged: {some(names, 12)}. "
        "Name the files of one run, or "
        f"see all {len(names)} side by side (in Python, with table or evaluate_runs): lbmetrics table {command}",
        code="several_runs",
    )


def reports_of(found: Sequence[FoundRun], options: Options, *, keep_text: bool = False) -> Iterator[Report]:
    for run in (run for run in found if run.kind == SUMMARY):
        message = "it is an official summary, which has no rows to score. `lbmetrics table` and `analyze` take it."
        raise InputError(message, code="no_rows").at(run.inputs[0].name)
    if options.result_conditions and found and found[0].kind != REPORT:
        options = replace(options, own_fields=_own_fields(found[0].inputs[0], options.encoding))
    keep_text = keep_text or bool(options.result_conditions)
    scored = iter(score_with_cache([run for run in found if run.kind != REPORT], options, keep_text=keep_text))
    for run in found:
        if run.kind == REPORT:
            yield from _saved_reports(run, options)
        else:
            yield Report(selected(next(scored), options.result_conditions), options.seed or 0, run.name)


def _own_fields(source: Input, encoding: str | None) -> frozenset[str] | None:
    if not source.can_reread:
        return None
    try:
        first = [record for *_, record in islice(raw_records(source, encoding), 1)]
        return frozenset(
            folded(name) for record in first for row in flatten(record) for name in row if isinstance(name, str)
        )
    except InputError:
        return frozenset()  # reading the run will say what is wrong


def _saved_reports(found: FoundRun, options: Options) -> Iterator[Report]:
    """Shards are merged. One file may also hold several reports."""
    by_name: dict[str, list[Report]] = {}
    for file in found.files:
        for contents in file.saved:
            name = found.name if len(file.saved) == 1 else run_name(Path(f"{contents.name}.json"))
            by_name.setdefault(name, []).append(Report(*contents))
    for name, shards in by_name.items():
        report = Report.merge(shards)
        _refuse_rescoring(report, options, found.inputs[0].name)
        run = selected(replace(run_of(report), protected=found.protected), options.conditions)
        yield Report(run, report.seed if options.seed is None else options.seed, name)


def _refuse_rescoring(report: Report, options: Options, path: str) -> None:
    """An option may repeat what a saved report was made with, so that it can stand beside runs that are scored now."""
    saved = run_of(report).settings
    asked = options.settings(run_of(report).benchmark)
    differing = {
        "benchmark": options.benchmark not in (None, saved.benchmark),
        "metric": options.metric not in (None, saved.metric),
        "profile or stop string": (options.profile or any(options.switches.values()))
        and asked.profile != saved.profile,
        "embedder": asked.embedder not in (None, saved.embedder),
        "length edges": options.length_edges and asked.length_edges != saved.length_edges,
    }
    if names := [name for name, differs in differing.items() if differs]:
        other = " or ".join(names)
        message = f"it is a saved report, with no replies to score with another {other}. Give the predictions."
        raise InputError(message, code="saved_report").at(path)
