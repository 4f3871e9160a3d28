"""`table`: from paths to the table of their runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lbmetrics.analysis.tables.run_table import RunTable, joined
from lbmetrics.auditing.own_results import disagreements
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.profiles import Profile
from lbmetrics.runs.finding import FoundRun, find_runs
from lbmetrics.runs.labelling import distinct
from lbmetrics.runs.naming import contents_of, find_all
from lbmetrics.runs.options import Options, Progress, Where
from lbmetrics.runs.published import Published
from lbmetrics.runs.report import Report, run_of
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.suites import catalogue

if TYPE_CHECKING:
    from concurrent.futures import Executor

_OF_OPTIONS = ("bad_input", "no_rows")  # with no path, these codes mean that an option does not fit the runs


def table(
    paths: PathLike | Sequence[PathLike | Report] | Mapping[str, object],
    profile: str | Profile | None = None,
    *,
    by: str | None = None,
    columns: str | Sequence[str] | None = None,
    mean: str | None = None,
    baseline: str | None = None,
    label: str | None = None,
    cache: PathLike | None = None,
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
) -> RunTable:
    """Find the runs in a folder of experiments, and set them side by side.

    Args:
        paths: Folders, files or patterns, which may hold predictions, saved reports and Pro's official summaries. Or a
            dict from each run's name to its report, or to what `evaluate` takes.
        profile: As for `evaluate`, like every argument from `benchmark` on.
        by: The breakdown that gives the columns, such as `"category"`, `"length"` or, for Pro, `"paper"`.
        columns: `"english"`, `"chinese"`, or the names of the columns to show, in their order.
        mean: One of the benchmark's averages. v1 has `"categories"`, and `"datasets"` for their plain mean.
        baseline: The run that the others' differences are taken from.
        label: A pattern such as `"{method}_{budget}"`, which reads fields from the runs' names and groups the rows.
        cache: A folder that keeps scored runs, so that only new or changed ones are scored.

    Returns:
        A `RunTable`, with `scores`, `averages`, `render(format)`, `to_pandas()` and `plot(path)`.

    >>> row = {"task": "hotpotqa", "answers": ["Paris"]}
    >>> table({"a": [{**row, "pred": "Paris"}], "b": [{**row, "pred": "Rome"}]}).averages
    {'a': 1.0, 'b': 0.0}
    """
    options = Options.of(locals())
    found, reports = _given(paths, options)
    return table_of(found, options, reports, by=by, columns=columns, mean=mean, baseline=baseline, label=label)


def _given(paths: object, options: Options) -> tuple[list[FoundRun], dict[str, Report | None]]:
    """The runs to score, and the reports that are ready, among which `None` keeps the place of a run to score."""
    if isinstance(paths, Mapping) and paths:
        found, reports = [], dict[str, Report | None]()
        for name, given in paths.items():
            runs = [] if isinstance(given, Report) else find_runs(given, options, expects_one=True, summaries=True)
            found += (
                runs := [replace(run, name=str(name) if len(runs) == 1 else f"{name}/{run.name}") for run in runs]
            )
            reports.update({str(name): given} if isinstance(given, Report) else dict.fromkeys(run.name for run in runs))
        return found, reports
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    ready = [own for own in listed if isinstance(own, Report)]
    texts = [os.fspath(own) for own in listed if isinstance(own, str | os.PathLike)]
    if not listed or len(ready) + len(texts) < len(listed):
        raise InputError(f"Cannot make a table of {brief(paths)}. Give paths or reports, or a dict of runs by name.")
    found = find_all(texts, options) if texts else []
    names = list(distinct([*(run.name for run in found), *(report.name or "run" for report in ready)]))
    return found, dict(zip(names, [*[None] * len(found), *ready], strict=True))


def table_of(
    found: Sequence[FoundRun],
    options: Options,
    reports: Mapping[str, Report | None] | None = None,
    *,
    by: str | None,
    columns: str | Sequence[str] | None,
    mean: str | None,
    baseline: str | None,
    label: str | None,
    keep_text: bool = False,
) -> RunTable:
    """A table for each benchmark. One that an option does not fit is left out with a warning, unless all are."""
    reports = reports or {}
    names = [name.strip() for name in (columns.split(",") if isinstance(columns, str) else columns or ())]
    runs: dict[str, dict[str, ScoredRun | Published]] = {}
    refusals: dict[str, InputError] = {}
    for benchmark in dict.fromkeys(run.benchmark for run in found):
        try:
            contents = contents_of([run for run in found if run.benchmark == benchmark], options, keep_text=keep_text)
        except InputError as error:
            if benchmark is None or error.path or error.code not in _OF_OPTIONS:
                raise
            refusals[benchmark] = error
            continue
        _add(runs, contents)
    _add(runs, {name: report for name, report in reports.items() if report is not None})
    tables, order = [], list(reports)
    for benchmark in sorted(runs, key=catalogue.position):
        own = dict(
            sorted(runs[benchmark].items(), key=lambda run: order.index(run[0]) if run[0] in order else len(order))
        )
        scored = {name: run for name, run in own.items() if not isinstance(run, Published)}
        try:
            tables.append(
                RunTable(
                    own,
                    files={run.name: run.inputs[0].name for run in found if run.benchmark in (None, benchmark)},
                    by=by,
                    columns=names,
                    mean=mean,
                    baseline=baseline,
                    label=label,
                    seed=options.seed or 0,
                    notices=list(disagreements(scored)),
                )
            )
        except InputError as error:
            refusals[benchmark] = error
    if not tables:
        raise refusals[min(refusals, key=catalogue.position)]
    notices = [
        Notice("benchmark_left_out", f"The runs of {benchmark} have no table here. {error}")
        for benchmark, error in refusals.items()
    ]
    return joined(tables, notices)


def _add(runs: dict[str, dict[str, ScoredRun | Published]], contents: Mapping[str, Report | Published]) -> None:
    for name, own in contents.items():
        run = own if isinstance(own, Published) else run_of(own)
        runs.setdefault(run.settings.benchmark, {})[name] = run
