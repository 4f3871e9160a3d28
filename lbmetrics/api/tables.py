"""`table`: from paths and reports to the table of their runs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING

from lbmetrics.api.loading import Source, load
from lbmetrics.api.run_sets import Exclusion, named_sources
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import Notice
from lbmetrics.base.types import Predictions
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.discovery.named_paths import find_all
from lbmetrics.errors import InputError, brief
from lbmetrics.profiles import Profile
from lbmetrics.results.renaming import Renames, renaming_for
from lbmetrics.results.report import Report
from lbmetrics.results.tables.contents import Choices, contents_of
from lbmetrics.results.tables.plan import column_names
from lbmetrics.results.tables.run_table import RunTable
from lbmetrics.runs.options import Keywords, Options, options_for, takes_options
from lbmetrics.runs.storage.published import PublishedSummary, RunOrSummary, mode_of, without_summaries
from lbmetrics.suites import catalogue

if TYPE_CHECKING:
    from typing_extensions import Unpack


_OF_OPTIONS = ("bad_input", "no_rows")  # with no path, these codes mean that an option does not fit the runs


@takes_options()
def table(
    paths: PathLike | Sequence[PathLike | Report] | Mapping[str, Predictions | Report],
    profile: str | Profile | None = None,
    *,
    by: str | None = None,
    columns: str | Sequence[str] | None = None,
    mean: str | None = None,
    baseline: str | None = None,
    label: str | None = None,
    exclude: str | Sequence[str] | None = None,
    rename: Renames = None,
    top: int | None = None,
    bare: bool = False,
    cache: PathLike | None = None,
    **options: Unpack[Keywords],
) -> RunTable:
    """Find the runs in a folder of experiments, and set them side by side.

    Args:
        paths: Folders, files or patterns, which may hold predictions, saved reports and Pro's official summaries. Or a
            dict from each run's name to its report, or to what `evaluate` takes.
        profile: As for `evaluate`, like the options.
        by: The breakdown that gives the columns, such as `"category"`, `"length"` or, for Pro, `"paper"`.
        columns: `"english"`, `"chinese"`, or the names of the columns to show, in their order.
        mean: One of the benchmark's averages. v1 has `"categories"`, and `"datasets"` for their plain mean.
        baseline: The run that the others are tested against. With a label, `"method=full"` tests each run against the
            one that has this value and shares its other labels.
        label: A pattern such as `"{method}_{budget}"`, which reads fields from the runs' names and groups the rows.
        exclude: Globs for the names of runs to leave out.
        rename: New names by the old. An old one may be a run's whole name or words in names, such as a method.
        top: How many of the best runs to show. Their baselines stay too, as do predictions beside official summaries.
        bare: Whether to print the table alone, with marks of significance in place of rows of differences.
        cache: A folder that keeps scored runs, so that only new or changed ones are scored.

    Returns:
        A `RunTable`, with `scores`, `averages`, `render(format)`, `to_pandas()` and `plot(path, ax)`.

    >>> row = {"task": "hotpotqa", "answers": ["Paris"]}
    >>> table({"a": [{**row, "pred": "Paris"}], "b": [{**row, "pred": "Rome"}]}).averages
    {'a': 1.0, 'b': 0.0}
    """
    checked = options_for(table, profile, options, cache)
    if top is not None and (isinstance(top, bool) or not isinstance(top, Integral) or top < 1):
        raise InputError(f"top is {brief(top)}. Give a whole number from 1 up.")
    exclusion = Exclusion(exclude)
    sources = named_sources(paths, checked, partial(find_all, options=checked.reading), summaries=True)
    runs_by_benchmark, refusals = _loaded(exclusion.kept(sources), checked, exclusion)
    exclusion.check(has_runs=bool(runs_by_benchmark or refusals))
    names = [name for runs in runs_by_benchmark.values() for name in runs]
    choices = Choices(
        by=by,
        columns=column_names(columns),
        mean=mean,
        baseline=baseline,
        label=label,
        renaming=renaming_for(rename if names else None, names),
        top=top,
        bare=bare,
        seed=checked.seed or 0,
    )
    tables = []
    for name in sorted(runs_by_benchmark, key=catalogue.position):
        try:
            tables.append(contents_of(runs_by_benchmark[name], choices))
        except InputError as error:
            refusals[name] = error
    # A benchmark that an option does not fit is left out with a warning, unless all are.
    if not tables:
        raise refusals[min(refusals, key=catalogue.position)]
    left_out = (f"The runs of {name} have no table here. {error}" for name, error in refusals.items())
    return RunTable(tables, [Notice("benchmark_left_out", message) for message in left_out])


def _loaded(
    sources: Sequence[Source], options: Options, exclusion: Exclusion
) -> tuple[dict[str, dict[str, RunOrSummary]], dict[str, InputError]]:
    """The runs of each benchmark by their names, and the reason for each benchmark that the options do not fit."""
    sources_by_benchmark: dict[str | None, list[Source]] = {}
    for source in sources:
        benchmark = source.benchmark if isinstance(source, FoundRun) else source.settings.benchmark
        sources_by_benchmark.setdefault(benchmark, []).append(source)
    if None in sources_by_benchmark:  # a lone file has not been looked at yet, and may be of any
        sources_by_benchmark = {None: list(sources)}
    runs: dict[str, dict[str, RunOrSummary]] = {}
    refusals: dict[str, InputError] = {}
    for benchmark, alike in sources_by_benchmark.items():
        try:
            for run in exclusion.kept(load(alike, options, finds_rules=True)):
                runs.setdefault(run.settings.benchmark, {})[run.name] = run
        except InputError as error:
            if benchmark is None or error.path or error.code not in _OF_OPTIONS:
                raise
            refusals[benchmark] = error
    found = {source.name for source in sources if isinstance(source, FoundRun) and not source.inputs[0].is_named}
    return {name: _without_summaries_of_runs(by_name, found) for name, by_name in runs.items()}, refusals


def _without_summaries_of_runs(
    runs: Mapping[str, RunOrSummary], found_in_folders: Collection[str]
) -> dict[str, RunOrSummary]:
    """Leave out a summary that `--format official` wrote for one of the runs. It is recognized by its score."""
    scored, kept = without_summaries(runs), dict(runs)
    for name, summary in runs.items():
        if not isinstance(summary, PublishedSummary) or name not in found_in_folders or mode_of(summary.first_file):
            continue
        if owners := [owner for owner, run in scored.items() if run.overall == summary.overall]:
            owner = owners[-1]
            notice = Notice(
                "files_left_out", f"Not scored: {summary.relative(summary.first_file)} (a summary of {owner})."
            )
            kept[owner] = scored[owner] = replace(scored[owner], read_notices=(*scored[owner].read_notices, notice))
            del kept[name]
    return kept
