"""Runs side by side: `table` and `compare`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

from lbmetrics.api.loading import Source, load, runs_with_rows, sources_of
from lbmetrics.base.arguments import Predictions
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import FILES_LEFT_OUT, Notice, counted, some
from lbmetrics.discovery.finding import FoundRun, find_all, find_each
from lbmetrics.discovery.found_files import REPORT
from lbmetrics.discovery.run_names import distinct, shown_names
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.profiles import PROFILES, Profile
from lbmetrics.reading.options import Keywords, Options, options_for, takes_options
from lbmetrics.results.comparison import Comparison, comparison_of
from lbmetrics.results.report import Report
from lbmetrics.results.tables.contents import Choices, TableContents
from lbmetrics.results.tables.names import Renames, renaming_for
from lbmetrics.results.tables.run_table import RunTable
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary, mode_of, without_summaries
from lbmetrics.suites import catalogue

if TYPE_CHECKING:
    from typing_extensions import Unpack

Runs = Predictions | Report | Iterable[Predictions | Report] | Mapping[str, Predictions | Report]

# From what a caller gives to `table` or `compare` to the runs that they set side by side.


def _named_sources(given: object, options: Options, *, for_table: bool) -> list[Source]:
    """Each under the name that it is to be shown by. Only a table takes summaries, and several benchmarks."""
    sources: list[Source] = []
    if isinstance(given, Mapping) and given:
        for name, entry in given.items():
            found = sources_of(entry, options, summaries=for_table)
            sources += [replace(run, name=str(name) if len(found) == 1 else f"{name}/{run.name}") for run in found]
        return sources
    listed = list(given) if _is_list_of_runs(given) else [given]
    if not listed or not all(_is_path(entry) or _is_in_memory(entry) for entry in listed):
        raise InputError(
            f"Cannot find runs in {brief(given)}. Give a list of paths, reports or frames, or a dict of runs by name."
        )
    paths = [os.fspath(entry) for entry in listed if _is_path(entry)]
    found = (find_all if for_table else find_each)(paths, options) if paths else []
    in_memory = [
        replace(run, name=run.name or f"run {position}")
        for position, entry in enumerate(listed, 1)
        if not _is_path(entry)
        for run in sources_of(entry, options)
    ]
    names = list(distinct([run.name for run in (*found, *in_memory)]))[len(found) :]
    ready = [replace(run, name=name) for run, name in zip(in_memory, names, strict=True)]
    # The paths are searched together, so all their runs go at the position of the first path.
    leading = len(list(takewhile(_is_in_memory, listed)))
    return [*ready[:leading], *found, *ready[leading:]]


def _is_path(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike)


def _is_frame(given: object) -> bool:
    """A table of pandas, Polars, Arrow or Hugging Face."""
    return hasattr(given, "columns") or hasattr(given, "column_names")


def _is_in_memory(given: object) -> bool:
    """Whether it is one run: a report, a frame, or a list of rows."""
    has_rows = isinstance(given, list | tuple) and bool(given) and isinstance(given[0], Mapping)
    return isinstance(given, Report) or _is_frame(given) or has_rows


def _is_list_of_runs(given: object) -> TypeGuard[Iterable[object]]:
    return isinstance(given, Iterable) and not (isinstance(given, Mapping) or _is_path(given) or _is_in_memory(given))


def _without_excluded(given: Sequence[Source], globs: str | Sequence[str] | None) -> list[Source]:
    """Runs are left out before any is scored. A file of several reports is opened first, since each has its name."""
    sources: list[Source] = []
    for source in given:
        reports = source.files if isinstance(source, FoundRun) and source.kind == REPORT else ()
        has_several = any(len(file.saved) > 1 for file in reports)
        sources += runs_with_rows([source], Options()) if has_several else [source]
    names = shown_names(list(dict.fromkeys(source.name for source in sources)))
    kept = sources
    for glob in map(str, [globs] if isinstance(globs, str | os.PathLike) else globs or ()):
        if not any(_fits(glob, source, names[source.name]) for source in sources):
            hint = f"{suggest(glob, names)} The runs are {some(names, 12)}."
            raise InputError(f"There is no run {brief(glob)} to exclude.{hint}")
        kept = [source for source in kept if not _fits(glob, source, names[source.name])]
    if not kept:
        raise InputError(f"Every run is excluded: {some(names, 12)}. Exclude fewer.")
    # A run that is left out is still an input, which no output may replace.
    protected = tuple(dict.fromkeys(path for source in sources for path in source.protected))
    return [replace(kept[0], protected=protected), *kept[1:]] if globs else kept


def _fits(glob: str, source: Source, short_name: str) -> bool:
    """A glob may match a run's name, its short form, some of its parts between slashes, or its folder's path."""
    parts, pattern = source.name.split("/"), glob.rstrip("/")
    spans = [short_name, *("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))]
    if any(span == pattern or fnmatchcase(span, pattern) for span in spans):
        return True
    files = [file.name for file in source.inputs] if isinstance(source, FoundRun) else [source.first_file]
    paths, absolute = [Path(os.path.abspath(file)) for file in files if file], os.path.abspath(glob)
    is_under = [any(fnmatchcase(str(place), absolute) for place in (path, *path.parents)) for path in paths]
    return bool(os.path.dirname(pattern) and paths) and all(is_under)


# `table`: from paths and reports to the table of their runs.

_OPTION_ERRORS = ("bad_input", "no_rows")  # with no path, these codes mean that an option does not fit the runs


@takes_options()
def table(
    paths: Runs,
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
        paths: Folders, files or patterns, which may hold predictions, saved reports and Pro's official summaries. A
            list may hold reports and frames too. A dict gives each run's name with its report or its predictions.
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
    if _is_in_memory(profile):
        raise InputError("The second argument is the profile. Give the runs in one list, as in table([a, b]).")
    checked = options_for(table, profile, options, cache)
    if top is not None and (isinstance(top, bool) or not isinstance(top, Integral) or top < 1):
        raise InputError(f"top is {brief(top)}. Give a whole number from 1 up.")
    sources = _without_excluded(_named_sources(paths, checked, for_table=True), exclude)
    renaming = renaming_for(rename, [source.name for source in sources])
    choices = Choices(by, columns, mean, baseline, label, renaming, top, bare, checked.seed or 0)
    runs_by_benchmark, refusals = _loaded(sources, checked)
    tables = []
    for name in sorted(runs_by_benchmark, key=catalogue.position):
        try:
            tables.append(TableContents(runs_by_benchmark[name], choices))
        except InputError as error:
            refusals[name] = error
    # A benchmark that an option does not fit is left out with a warning, unless all are.
    if not tables:
        raise refusals[min(refusals, key=catalogue.position)]
    left_out = (f"The runs of {name} have no table here. {error}" for name, error in refusals.items())
    return RunTable(tables, [Notice("benchmark_left_out", message) for message in left_out])


def _loaded(
    sources: Sequence[Source], options: Options
) -> tuple[dict[str, dict[str, RunOrSummary]], dict[str, InputError]]:
    """The runs of each benchmark by their names, and the reason for each benchmark that the options do not fit."""
    sources_by_benchmark: dict[str | None, list[Source]] = {}
    for source in sources:
        benchmark = source.benchmark if isinstance(source, FoundRun) else source.settings.benchmark
        sources_by_benchmark.setdefault(benchmark, []).append(source)
    if None in sources_by_benchmark:  # a single file has not been read yet, so its benchmark is unknown
        sources_by_benchmark = {None: list(sources)}
    runs: dict[str, dict[str, RunOrSummary]] = {}
    refusals: dict[str, InputError] = {}
    for benchmark, alike in sources_by_benchmark.items():
        try:
            for run in load(alike, options, finds_rules=True):
                runs.setdefault(run.settings.benchmark, {})[run.name] = run
        except InputError as error:
            if benchmark is None or error.path or error.code not in _OPTION_ERRORS:
                raise
            refusals[benchmark] = error
    found = {source.name for source in sources if isinstance(source, FoundRun) and not source.files[0].is_named}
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
                FILES_LEFT_OUT, f"Not scored: {summary.relative(summary.first_file)} (a summary of {owner})."
            )
            kept[owner] = scored[owner] = replace(scored[owner], read_notices=(*scored[owner].read_notices, notice))
            del kept[name]
    return kept


# `compare`: from paths and reports to the paired comparison of their runs.


def _is_profile(last: object, *, after: object) -> TypeGuard[str | Profile | None]:
    """After a list or a dict of runs, any text is meant as a profile. After one run, only a profile's name is."""
    if isinstance(last, str):
        return last in PROFILES or not (_is_path(after) or _is_in_memory(after))
    return last is None or isinstance(last, Profile)


@takes_options()
def compare(
    reports: Runs,
    *others: Predictions | Report | Profile | None,
    profile: str | Profile | None = None,
    shared: bool = False,
    fail_if_worse: float | None = None,
    columns: str | Sequence[str] | None = None,
    mean: str | None = None,
    exclude: str | Sequence[str] | None = None,
    rename: Renames = None,
    cache: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Comparison:
    """Compare each two of some runs, question by question.

    Args:
        reports: Two or more runs, as `table` takes them: paths, reports, frames, or a dict of runs by name.
        *others: More runs, so that `compare(a, b)` is `compare([a, b])`. The last may be the profile.
        profile: As for `evaluate`, like the options.
        shared: Whether to compare unlike runs on the questions that all have and that were scored alike. Otherwise runs
            that were scored differently, or on different questions, are refused.
        fail_if_worse: For a base run and then a new one: the points, out of 100, that the new one may lose. The
            result's `passed` is false if the whole interval shows a greater loss.
        columns: As for `table`, like every argument that follows.

    Returns:
        A `Comparison`, with a `Pair` for each two runs and each figure.

    >>> row = {"task": "hotpotqa", "answers": ["Paris"]}
    >>> compare({"a": [{**row, "pred": "Paris"}], "b": [{**row, "pred": "Rome"}]}).pairs[0].difference
    1.0
    """
    if others and profile is None and _is_profile(last := others[-1], after=reports):
        others, profile = others[:-1], last
    checked = options_for(compare, profile, options, cache)
    points = fail_if_worse
    if points is not None and (isinstance(points, bool) or not isinstance(points, Real) or not 0 <= points < 100):
        raise InputError(f"The loss to allow is {brief(points)}. Give points from 0 to below 100, such as 0.5.")
    given = [reports, *others] if others else list(reports) if _is_list_of_runs(reports) else reports
    sources = _without_excluded(_named_sources(given, checked, for_table=False), exclude)
    names = [source.name for source in sources]
    # The order of the runs in a folder does not tell which is the base.
    if points is not None and not (isinstance(given, list | Mapping) and len(given) == len(names) == 2):
        raise InputError(
            f"--fail-if-worse (fail_if_worse=) takes two runs, each named by itself: the base, and then the new one. "
            f"These hold {counted(len(names), 'run')}: {some(names, 12)}."
        )
    new_names = renaming_for(rename, names).of_all(names)
    scored = runs_with_rows(sources, checked, finds_rules=True)
    runs = {new_names[run.name]: replace(run, name=new_names[run.name]) for run in scored}
    if len(runs) < 2:
        raise InputError("There is only one run. Give two or more to compare.")
    choices = Choices(columns=columns, mean=mean, seed=checked.seed or 0)
    return comparison_of(runs, choices, shared=shared, allowed_loss=None if points is None else abs(float(points)))
