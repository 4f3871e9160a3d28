"""From any tree of paths to named runs, before any scoring."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lbmetrics.base.files import RelativePaths
from lbmetrics.base.notices import FILES_LEFT_OUT, Notice, some
from lbmetrics.discovery.found_files import (
    OWN_OUTPUT,
    PREDICTIONS,
    REPORT,
    SUMMARY,
    FoundFile,
    LeftOut,
    listed_files,
    summarises,
    why_no_rows,
    why_no_run,
)
from lbmetrics.discovery.grouping import (
    Group,
    RunPath,
    by_key,
    grouped,
    is_copy_of,
    overlap,
    paths_without_tasks,
    run_labels,
)
from lbmetrics.discovery.run_names import distinct, names_of
from lbmetrics.errors import InputError
from lbmetrics.reading.inputs import Input, given_paths, natural_order
from lbmetrics.reading.options import Options
from lbmetrics.reading.path_patterns import data_suffix, run_name
from lbmetrics.reading.reader import FATAL_FILE_ERRORS, with_skipping_offered
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

_MOST_NAMED = 20


@dataclass(frozen=True)
class FoundRun:
    name: str
    files: tuple[FoundFile, ...]
    notices: tuple[Notice, ...] = ()
    protected: tuple[Path, ...] = ()
    """The data files that were given or found with it, scored or not. No output may replace one."""
    benchmark: str | None = None
    """Its benchmark's name, where finding it took a look at its rows."""
    relative: RelativePaths = field(default_factory=RelativePaths)
    takes_stored_t4: bool = False
    """Whether it is a finished official run, which gets the official scorer's T4 although nobody asked for that."""

    @property
    def kind(self) -> str:
        return self.files[0].kind

    @property
    def inputs(self) -> list[Input]:
        return [file.source for file in self.files]


def find_runs(
    given: object,
    options: Options,
    *,
    expects_one: bool = False,
    summaries: bool = False,
    every_benchmark: bool = False,
) -> list[FoundRun]:
    """With `expects_one`, a folder's own run hides those below it, and paths that can be one run's parts are joined.

    With `every_benchmark`, the runs of each are named apart. Otherwise LongBench's runs hide those of the others.
    """
    paths, held = given_paths(given)
    if held and options.pattern:
        raise InputError("A pattern is for files, and these rows are in memory or in a stream. Leave it out.")
    if held:
        paths = [Path(held.name)] if held.named_path else []
        found = [FoundRun("", (FoundFile(held, options),), protected=options.dataset_files)]
    else:
        found = _runs_under(paths, options, expects_one, summaries, every_benchmark)
    relative = RelativePaths.to(paths, options.dataset_files)
    return [
        replace(run, relative=relative, takes_stored_t4=all(file.has_official_t4 for file in run.files))
        for run in found
    ]


def _runs_under(
    paths: Sequence[Path], options: Options, expects_one: bool, summaries: bool, every_benchmark: bool
) -> list[FoundRun]:
    everything, unreadable_folders = listed_files(paths, options)
    protected = (*(file.path for file in everything if _is_protected(file)), *options.dataset_files)
    if len(everything) == 1 and everything[0].is_named:
        return [FoundRun(run_name(paths[0]), tuple(everything), protected=protected)]

    reasons: LeftOut = {}
    files, rowless = _with_and_without_rows(everything, reasons, options, summaries, every_benchmark)
    if expects_one and any(file.kind == PREDICTIONS for file in files):
        reasons.update((file, "a saved report") for file in files if file.kind == REPORT and not file.is_named)
        files = [file for file in files if file not in reasons]
    marked = paths_without_tasks([*files, *rowless])
    labels = run_labels(marked)
    groups = _runs_among(files, labels, marked, reasons)
    hidden = _folders_below_a_run(groups, everything) if expects_one and not options.pattern else []
    groups = [group for group in groups if not _is_below(group.first.path, hidden)]
    if not groups:
        unscored = _paths_not_scored(reasons, unreadable_folders, hidden)
        notes = "".join(f" {notice}" for notice in _left_out_notices(unscored))
        message = f"{some(paths)}: there are no rows to score.{notes} Give a file or folder of predictions."
        # Name the fault of the file that most likely holds the predictions. A .json file often holds only settings.
        likeliest = max(rowless, key=lambda file: (file.has_replies, file.path.suffix != ".json"), default=None)
        raise (likeliest and likeliest.fault) or InputError(message, code="no_rows")
    faulty = [file for file in rowless if file.fault and not _is_below(file.path, hidden)]
    groups = _with_damaged_files(groups, faulty, labels, reasons)
    if expects_one and len(groups) > 1 and _are_listed_parts(groups):
        groups = [Group(RunPath((), ""), tuple(file for group in groups for file in group.files))]
    unscored = _paths_not_scored(reasons, unreadable_folders, hidden)
    unscored |= dict.fromkeys(_folders_without([*unscored, *(file.path for file in files)], paths), "no run is in it")
    return _named(groups, paths, unscored, protected, every_benchmark)


def each_file_is_a_run(found: Sequence[FoundRun]) -> bool:
    """Whether these are runs of a benchmark whose own scorer lists several, one for each file."""
    benchmarks = {run.files[0].first_row and run.files[0].first_row.benchmark for run in found}
    return len(benchmarks) == 1 and all(benchmark and benchmark.files.file_is_run for benchmark in benchmarks)


def may_be_one_run(runs: Sequence[Sequence[FoundFile]]) -> bool:
    """Whether the caller can join these by listing their files."""
    files = [file for run in runs for file in run if file.first_row]
    is_alike = len({(file.kind, file.benchmark) for file in files}) == 1
    return is_alike and not any(file.first_row and file.first_row.file_is_run for file in files) and not overlap(files)


def _is_protected(file: FoundFile) -> bool:
    return file.is_named or (bool(data_suffix(file.path)) and file.kind != OWN_OUTPUT)


def _folders_without(found: Sequence[Path], given: Sequence[Path]) -> list[Path]:
    """The given folders that hold nothing of what was found. One folder may be given under two names."""
    holders = set(map(os.path.realpath, {folder for path in found for folder in path.parents}))
    return [path for path in given if path.is_dir() and os.path.realpath(path) not in holders]


def _is_below(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _with_and_without_rows(
    files: Sequence[FoundFile], reasons: LeftOut, options: Options, summaries: bool, every_benchmark: bool
) -> tuple[list[FoundFile], list[FoundFile]]:
    """The files that hold runs, and those in which no row can be read. All but the first are added to `reasons`."""
    sound, rowless = [], []
    for file in files:
        if (reason := why_no_run(file)) is not None:
            reasons[file] = reason
        elif file.kind != SUMMARY and not file.first_row:
            reasons[file] = why_no_rows(file)
            rowless.append(file)
        elif file.kind != SUMMARY or summaries:
            sound.append(file)

    # A folder stands for its files of the benchmark that was asked for or, failing that, for LongBench's.
    wanted = {file for file in sound if file.benchmark and file.benchmark.name == options.benchmark}
    if not wanted and not every_benchmark:
        wanted = {file for file in sound if file.namespace is catalogue.longbench()}
    for file in sound:
        if wanted and file not in wanted and file.benchmark and not file.is_named:
            reasons[file] = f"of {file.benchmark.title}, which --benchmark {file.benchmark.name} scores"

    # A summary never stands in for the predictions beside it, even if those cannot be scored.
    predictions = [file for file in sound if file.kind == PREDICTIONS and file not in reasons]
    broken = [file for file in rowless if file.has_replies or (not file.fields and data_suffix(file.path) == ".jsonl")]
    for summary in [file for file in sound if file.kind == SUMMARY and file not in reasons]:
        if file_beside := next((file for file in (*predictions, *broken) if summarises(summary, file)), None):
            reasons[summary] = ""
            if file_beside.fault and not options.skip_bad_rows:
                raise file_beside.fault
            if file_beside.fault:
                reasons[file_beside] = file_beside.fault.finding.rstrip(".")
    return [file for file in sound if file not in reasons], rowless


def _runs_among(
    files: Sequence[FoundFile],
    labels: Mapping[FoundFile, RunPath],
    marked: Mapping[FoundFile, RunPath],
    reasons: LeftOut,
) -> list[Group]:
    runs: list[Group] = []
    for benchmark in dict.fromkeys(file.benchmark for file in files):
        predictions, reports, summaries = (
            [file for file in files if file.benchmark is benchmark and file.kind == kind]
            for kind in (PREDICTIONS, REPORT, SUMMARY)
        )
        scored_here = grouped(predictions, labels, marked, reasons)
        for report in (report for report in reports if not report.is_named):
            everything = [predictions] if len(report.saved) > 1 else []
            if any(is_copy_of([report], run_files) for run_files in (*(run.files for run in scored_here), *everything)):
                reasons[report] = "a report of predictions that are here"
        runs += [*scored_here, *grouped([file for file in reports if file not in reasons], labels, marked, reasons)]
        runs += [Group(marked[file], (file,)) for file in summaries]
    positions = {file: position for position, file in enumerate(files)}
    return sorted(runs, key=lambda run: positions[run.first])


def _with_damaged_files(
    groups: list[Group], faulty: Sequence[FoundFile], labels: Mapping[FoundFile, RunPath], reasons: LeftOut
) -> list[Group]:
    """A file with no sound row counts as damaged if the caller named it, or if its name matches a run's files.

    That is an error. Where broken rows may be skipped, it is read with its run, which counts it.
    """
    runs = {labels[file]: group for group in groups for file in group.files}
    names = {(labels[file].name, data_suffix(file.path)) for group in groups for file in group.files}
    extra: dict[Group, list[FoundFile]] = {}
    for file in (file for file in faulty if file.has_replies or not file.fields):
        assert file.fault is not None
        is_given = file.is_named and (file.path.suffix != ".json" or file.has_replies)
        # Sound rows of another kind, such as timings, may have a run's file names in a folder of their own.
        is_named_alike = (labels[file].name, data_suffix(file.path)) in names and (
            not file.fields or labels[file] in runs
        )
        if not (is_given or is_named_alike or file.kind == REPORT):
            continue
        if not file.options.skip_bad_rows:
            raise with_skipping_offered(file.fault)
        run = runs.get(labels[file])
        if run and run.first.kind == file.kind == PREDICTIONS and file.fault.code not in FATAL_FILE_ERRORS:
            extra.setdefault(run, []).append(file)
            del reasons[file]
        else:
            reasons[file] = f"damaged: {file.fault.finding.rstrip('.')}"
    return [replace(group, files=(*group.files, *extra.get(group, ()))) for group in groups]


def _folders_below_a_run(groups: Sequence[Group], files: Sequence[FoundFile]) -> list[Path]:
    """The folders of data inside a given folder that has a run of its own, unless that run has files in them."""
    direct = [group for group in groups if any(file.given in (file.path, file.path.parent) for file in group.files)]
    their_files = [file for group in direct for file in group.files]
    in_use = {folder for file in their_files for folder in file.path.parents}
    run_folders = {file.path.parent for file in their_files if file.kind == PREDICTIONS}
    below = (
        file.given / file.path.relative_to(file.given).parts[0]
        for file in files
        if file.given in run_folders and file.path.parent != file.given and data_suffix(file.path)
    )
    return [folder for folder in dict.fromkeys(below) if folder not in in_use]


def _are_listed_parts(groups: Sequence[Group]) -> bool:
    """Paths that were given together are one run's parts, if each holds no more than one of the groups."""
    uses = Counter(given for group in groups for given in {file.given for file in group.files})
    return max(uses.values()) == 1 and may_be_one_run([group.files for group in groups])


def _paths_not_scored(reasons: LeftOut, unreadable_folders: Sequence[Path], hidden: Sequence[Path]) -> dict[Path, str]:
    """The paths that the warning lists, with their reasons. A file is listed once, however many links lead to it."""
    by_real_path: dict[tuple[str, str], Path] = {}
    for file in sorted((file for file, reason in reasons.items() if reason), key=lambda file: file.links):
        by_real_path.setdefault((os.path.realpath(file.path), reasons[file]), file.path)
    unscored = {path: reason for (_, reason), path in by_real_path.items()}
    unscored |= dict.fromkeys(unreadable_folders, "a folder that cannot be read")
    shown = {path: reason for path, reason in unscored.items() if not _is_below(path, hidden)}
    return shown | dict.fromkeys(hidden, "a folder inside the run's")


def _named(
    groups: Sequence[Group],
    paths: Sequence[Path],
    unscored: dict[Path, str],
    protected: tuple[Path, ...],
    every_benchmark: bool,
) -> list[FoundRun]:
    def sweep_of(group: Group) -> Benchmark | None:
        return group.first.benchmark if every_benchmark or group.first.namespace is not catalogue.longbench() else None

    names: dict[Group, str] = {}
    for sweep in by_key(groups, sweep_of).values():
        names.update(zip(sweep, names_of(sweep, paths), strict=True))
        # A summary with an unofficial name may be one that we wrote of another run, so it must not rename the others.
        certain = [group for group in sweep if group.first.kind != SUMMARY or group.mode or group.is_named]
        names.update(zip(certain, names_of(certain, paths), strict=True) if 0 < len(certain) < len(sweep) else ())
    need_benchmarks = len(set(names.values())) < len(names) and not every_benchmark
    # Attach each skipped-file warning to one run: the one that has a file in its folder, or else the first.
    neighbours = {file.path.parent: group for group in reversed(groups) for file in group.files}
    first = min(groups, key=lambda group: catalogue.position(group.benchmark_name))
    paths_by_run = by_key(unscored, lambda path: neighbours.get(path.parent, first))
    return [
        FoundRun(
            name=f"{group.benchmark_name}/{name}" if need_benchmarks else name,
            files=group.files,
            notices=_left_out_notices({path: unscored[path] for path in paths_by_run.get(group, ())}),
            protected=protected,
            benchmark=group.benchmark_name,
        )
        for group, name in names.items()
    ]


def _left_out_notices(reasons: dict[Path, str]) -> tuple[Notice, ...]:
    if not reasons:
        return ()
    by_reason = by_key(sorted(reasons, key=natural_order), reasons.__getitem__)
    entries = (f"{some(paths, _MOST_NAMED)} ({reason})" for reason, paths in by_reason.items())
    reason, (example, *_) = max(by_reason.items(), key=lambda entry: len(entry[1]))
    count = f"{len(reasons):,} files, such as " if len(reasons) > 1 else ""
    summary = f"Not scored: {count}{example} ({reason}). If that is a run, name its file."
    return (Notice(FILES_LEFT_OUT, f"Not scored: {some(entries, _MOST_NAMED)}.", summary=summary),)


def named_path(text: str) -> tuple[str, str]:
    """NAME=PATH as its two parts. A path that exists is never split, since folders such as lr=0.1 are common."""
    name, equals, path = text.partition("=")
    is_named = equals and not os.path.exists(text) and not glob.glob(text) and (os.path.exists(path) or glob.glob(path))
    return (name, path) if is_named else ("", text)


def find_each(given: Sequence[str], options: Options, *, summaries: bool = False) -> list[FoundRun]:
    """Each path is one run, or a sweep. A run is named after its file or folder, or its path where those are alike."""
    found = []
    for name, path in map(named_path, given):
        runs = find_runs(path, options, expects_one=bool(name) or len(given) > 1, summaries=summaries)
        if len(runs) == 1:
            found.append((name or runs[0].name or path, path, runs[0]))
        else:
            found += [(f"{name}/{run.name}" if name else run.name, f"{path}/{run.name}", run) for run in runs]
    uses = Counter(name for name, *_ in found)
    relative = RelativePaths.to([Path(path).parent for _, path, _ in found if os.path.isabs(path)])
    names = distinct([name if uses[name] == 1 else relative(path) for name, path, _ in found])
    return [replace(run, name=name) for name, (*_, run) in zip(names, found, strict=True)]


def find_all(given: Sequence[str], options: Options) -> list[FoundRun]:
    """The paths are one tree, whose runs may each have files under several. Those with a NAME are taken apart."""
    is_named = [bool(named_path(text)[0]) for text in given]
    plain = [text for text, named in zip(given, is_named, strict=True) if not named]
    found = find_runs(plain, options, summaries=True, every_benchmark=True) if plain else []
    named_runs = find_each([text for text in given if text not in plain], options, summaries=True)
    found = [*named_runs, *found] if is_named[0] else [*found, *named_runs]
    by_benchmark = by_key(found, lambda run: run.benchmark)
    names = {benchmark: distinct([run.name or "run" for run in runs]) for benchmark, runs in by_benchmark.items()}
    return [replace(run, name=next(names[run.benchmark])) for run in found]
