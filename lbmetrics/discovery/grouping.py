"""From any tree of paths to named runs, before any scoring.

Each file starts as a run of its own, labelled by its path. Labels are then made coarser step by step, and files whose
labels meet are joined, but only if they hold different questions. So names suggest shards, and rows decide.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery import path_labels
from lbmetrics.discovery.found_files import (
    OWN_OUTPUT,
    PREDICTIONS,
    SUMMARY,
    FoundFile,
    hold_same_questions,
    share_a_task,
)
from lbmetrics.discovery.left_out import (
    LeftOut,
    by_contents,
    by_name,
    has_rows,
    of_other_benchmarks,
    other_forms,
    path_of,
)
from lbmetrics.discovery.path_labels import Label
from lbmetrics.errors import InputError
from lbmetrics.reading import limits
from lbmetrics.reading.file_names import data_suffix, run_name
from lbmetrics.reading.inputs import Input, file_input, files_under, folder_contents, given_paths, natural_order
from lbmetrics.reading.reader import ReadOptions
from lbmetrics.suites import catalogue
from lbmetrics.suites.namespace import Namespace

_VERSION_WORD = re.compile(r"(?:v\d+|new|old|orig|final|fixed|test|tmp|temp|rerun|retry)[-_]?\d*", re.IGNORECASE)


@dataclass(frozen=True)
class FoundRun:
    name: str
    files: tuple[FoundFile, ...]
    notices: tuple[Notice, ...] = ()
    protected: tuple[Path, ...] = ()
    """The data files that were given or found with it, scored or not. No output may replace one."""
    benchmark: str | None = None
    """Its benchmark's name, where finding it took a look at its rows."""

    @property
    def kind(self) -> str:
        return self.files[0].kind

    @property
    def inputs(self) -> list[Input]:
        return [file.source for file in self.files]


@dataclass(frozen=True)
class _Group:
    label: Label
    files: tuple[FoundFile, ...]
    notices: tuple[Notice, ...] = ()

    @property
    def file_is_run(self) -> bool:
        return self.files[0].kind == SUMMARY or bool((first_row := self.files[0].first_row) and first_row.file_is_run)

    @property
    def sort(self) -> object:
        """Only groups of one sort can be one run."""
        first = self.files[0]
        return first if first.kind == SUMMARY else (first.kind, first.first_row and first.first_row.benchmark.name)

    @property
    def namespace(self) -> Namespace:
        return self.files[0].namespace


def find_runs(
    given: object,
    options: ReadOptions,
    *,
    expects_one: bool = False,
    summaries: bool = False,
    every_benchmark: bool = False,
) -> list[FoundRun]:
    """With `expects_one`, a folder's own run hides those below it, and paths that can be one run's parts are joined.

    With `every_benchmark`, the runs of each are named apart. Otherwise LongBench's runs hide those of the others.
    """
    paths, held = given_paths(given)
    dataset = options.dataset_files
    if held:
        return [FoundRun("", (FoundFile(held, options),), protected=dataset)]
    listed = {path: _listed(path, options, expects_one) for path in dict.fromkeys(paths)}
    files = [file for own, _ in listed.values() for file in own]
    if len(files) > limits.DATA_FILES and sum(bool(data_suffix(path_of(f))) for f in files) > limits.DATA_FILES:
        raise limits.too_large(
            f"{some(paths)}: there are over {limits.DATA_FILES:,} data files. Name fewer runs at once."
        )
    protected = (*(path_of(f) for f in files if _is_protected(f)), *dataset)
    if len(files) == 1 and files[0].source.is_named:
        return [FoundRun(run_name(paths[0]), (files[0],), protected=protected)]
    files = [replace(file, source=file.source.rereadable()) if file.source.is_named else file for file in files]
    left_out = by_name(files, keeps_summaries=summaries)
    left_out |= by_contents([file for file in files if file not in left_out])
    left_out |= of_other_benchmarks([file for file in files if file not in left_out], every_benchmark)
    by_benchmark: dict[object, list[FoundFile]] = {}
    for file in (file for file in files if file not in left_out and file.benchmark):
        is_apart = every_benchmark or file.namespace is not catalogue.longbench()
        by_benchmark.setdefault(is_apart and file.benchmark and file.benchmark.name, []).append(file)
    sweeps = []
    for own_files in by_benchmark.values():
        lesser_forms, groups = _groups(own_files, options, expects_one)
        left_out |= lesser_forms
        if expects_one and len(groups) > 1 and len(paths) > 1:
            groups = _joined_arguments(groups, [{path_of(file) for file in own} for own, _ in listed.values()])
        sweeps += [groups] if groups else []
    groups = [group for sweep in sweeps for group in sweep]
    reasons = {path_of(file): reason for file, reason in left_out.items()}
    scored = {path_of(file).parent for group in groups for file in group.files}
    reasons.update((f, "a folder inside the run's") for _, hidden in listed.values() for f in hidden if f not in scored)
    if not groups:
        notes = "".join(f" {notice}" for notice in _left_out_notice(reasons))
        raise InputError(
            f"{some(paths)}: there are no rows to score.{notes} Give a file or folder of predictions.", code="no_rows"
        )
    names = [name for sweep in sweeps for name in _names_in_sweep(sweep, paths)]
    benchmarks = [benchmark.name if (benchmark := group.files[0].benchmark) else None for group in groups]
    if len(set(names)) < len(names) and not every_benchmark:
        names = [f"{benchmark}/{name}" for benchmark, name in zip(benchmarks, names, strict=True)]
    return [
        FoundRun(name, group.files, (*group.notices, *_left_out_notice(reasons, group, groups)), protected, benchmark)
        for name, group, benchmark in zip(names, groups, benchmarks, strict=True)
    ]


def _names_in_sweep(groups: Sequence[_Group], paths: Sequence[Path]) -> list[str]:
    places = [path_labels.common_folder([file.meaning.run_path for file in group.files]) for group in groups]
    return path_labels.from_arguments(_names(groups, places), places, paths, groups[0].namespace)


def is_a_file_each(found: Sequence[FoundRun]) -> bool:
    """Whether these are runs of a benchmark whose own scorer lists several, one for each file."""
    benchmarks = {run.files[0].first_row and run.files[0].first_row.benchmark for run in found}
    return len(benchmarks) == 1 and all(benchmark and benchmark.files.file_is_run for benchmark in benchmarks)


def _is_protected(file: FoundFile) -> bool:
    return file.source.is_named or (bool(data_suffix(path_of(file))) and file.kind != OWN_OUTPUT)


def _is_wanted_run(file: FoundFile) -> bool:
    """A run that hides the folders beside it. Those may hold the benchmark that was asked for, or LongBench's."""
    if file.kind != PREDICTIONS or not has_rows(file) or not file.benchmark:
        return False
    asked = file.options.benchmark
    return file.benchmark.name == asked if asked else catalogue.is_longbench(file.benchmark)


def _listed(path: Path, options: ReadOptions, expects_one: bool) -> tuple[list[FoundFile], list[Path]]:
    """The files that a path stands for, and the folders of data that its own run hides."""
    if not path.is_dir():
        return [FoundFile(file_input(path), options)], []

    def sighted(paths: Sequence[Path]) -> list[FoundFile]:
        return [FoundFile(file_input(own, is_named=False), options) for own in paths]

    own, folders = folder_contents(path)
    if expects_one and folders and len(own) <= limits.DATA_FILES:
        files = sighted(own)
        if any(data_suffix(path_of(file)) and _is_wanted_run(file) for file in files):
            return files, [folder for folder in folders if any(map(data_suffix, folder_contents(folder)[0]))]
    return sighted(files_under(path)), []


def _groups(files: list[FoundFile], options: ReadOptions, expects_one: bool) -> tuple[LeftOut, list[_Group]]:
    root = path_labels.common_folder([file.meaning.run_path for file in files])
    left_out = other_forms(files, root, prefers_evaluation=options.takes_stored_scores)
    if expects_one and any(file.kind == PREDICTIONS for file in files):
        reports = (file for file in files if file.kind != PREDICTIONS and not file.source.is_named)
        left_out = dict.fromkeys(reports, "a saved report") | left_out
    groups = [
        _Group(path_labels.label_of(file.meaning.run_path, root), (file,)) for file in files if file not in left_out
    ]
    groups = [
        g if g.file_is_run else replace(g, label=path_labels.without_datasets(g.label, g.namespace)) for g in groups
    ]
    groups = _joined(groups, lambda label: label)
    groups = _joined(groups, path_labels.without_shard_marks, even_whole_runs=True)
    groups = _joined(groups, path_labels.without_last_shard_mark, even_whole_runs=True)
    groups = _joined(groups, path_labels.without_benchmark_parts, even_whole_runs=True)
    groups = _joined(groups, path_labels.without_times)
    for from_end in (1, 2):
        groups = _joined(groups, partial(path_labels.without_number, from_end=from_end), only_if=share_a_task)
    groups = _joined(groups, path_labels.without_numbers, only_if=share_a_task)
    strays = _strays(groups)
    left_out.update((file, f"a second file for {file.dataset}") for group in strays for file in group.files)
    groups = _joined([group for group in groups if group not in strays], path_labels.without_file_name, warns=True)
    return left_out, groups


def _joined(
    groups: Sequence[_Group],
    coarser: Callable[[Label], Label],
    *,
    even_whole_runs: bool = False,
    only_if: Callable[[list[tuple[FoundFile, ...]]], bool] = bool,
    warns: bool = False,
) -> list[_Group]:
    meeting: dict[tuple[object, Label], list[_Group]] = {}
    for group in groups:
        stays_apart = group.file_is_run and not even_whole_runs
        meeting.setdefault((group if stays_apart else group.sort, coarser(group.label)), []).append(group)
    joined = []
    for (_, label), own in meeting.items():
        parts = [group.files for group in own]
        if len(own) == 1 or not only_if(parts) or hold_same_questions(parts):
            joined += own
            continue
        names = {path_labels.without_roles(group.label, group.namespace)[-1] for group in own if group.files[0].dataset}
        unlike = sorted(filter(None, names)) if warns and len(names) > 1 else []
        # Folders named 2 and 4 may be two workers or two budgets, and only a task that they share shows which.
        numbered = {"/".join(group.label[:-1]) for group in own if any(map(str.isdigit, group.label[:-1]))}
        joined.append(_union(own, label, sorted(numbered) if len(numbered) > 1 and not share_a_task(parts) else unlike))
    return joined


def _union(groups: Sequence[_Group], label: Label, unlike_names: Sequence[object]) -> _Group:
    notices = [notice for group in groups for notice in group.notices]
    if unlike_names:
        text = f"Files with different names ({some(unlike_names)}) were taken as one run, since no question is in two."
        notices.append(Notice("joined", f"{text} If they are not one run, give each by itself."))
    return _Group(label, tuple(file for group in groups for file in group.files), tuple(notices))


def _strays(groups: Sequence[_Group]) -> list[_Group]:
    """A second try at a few datasets, such as qasper_v2.jsonl beside a run's plainly named files, is not a run."""
    by_folder: dict[object, list[_Group]] = {}
    for group in (group for group in groups if not group.file_is_run and group.files[0].dataset):
        by_folder.setdefault((group.sort, group.label[:-1]), []).append(group)
    strays = []
    for own in by_folder.values():
        plain = [group for group in own if not path_labels.without_roles(group.label, group.namespace)[-1]]
        datasets = {file.dataset for file in plain[0].files} if len(plain) == 1 else set()
        for group in (group for group in own if datasets and group is not plain[0]):
            repeated = {file.dataset for file in group.files}
            is_version = _VERSION_WORD.fullmatch(group.label[-1]) and len(repeated) <= max(len(datasets) // 2, 1)
            if repeated <= datasets and (is_version or (len(own) == 2 and len(repeated) == 1 and len(datasets) > 2)):
                strays.append(group)
    return strays


def _joined_arguments(groups: list[_Group], arguments: Sequence[set[Path]]) -> list[_Group]:
    """Paths that were given together are one run's parts, if each holds no more than a part."""
    paths = [set(map(path_of, group.files)) for group in groups]
    is_part = all(sum(not own.isdisjoint(argument) for own in paths) <= 1 for argument in arguments)
    is_alike = len({group.sort for group in groups}) == 1 and not groups[0].file_is_run
    if not (is_part and is_alike) or hold_same_questions([group.files for group in groups]):
        return groups
    folders = sorted({path_of(group.files[0]).parent for group in groups if group.files[0].kind == PREDICTIONS})
    return [_union(groups, ("",), folders if len(folders) > 1 else ())]


def _names(groups: Sequence[_Group], folders: Sequence[Path]) -> list[str]:
    fallbacks = [path_labels.without_datasets((*folder.parts, ""), groups[0].namespace)[-2:][0] for folder in folders]
    if len(groups) == 1:
        (group,), stems = groups, {run_name(path_of(file)) for file in groups[0].files}
        first = group.files[0]
        is_named_by_file = first.source.is_named or (group.file_is_run and len(stems) == 1 and first.kind != SUMMARY)
        return [run_name(path_of(first)) if is_named_by_file else folders[0].name]
    sharing = Counter(group.label[:-1] for group in groups)
    # A method keeps its name where it is alone in its folder, if it has rivals in another.
    methods = {
        g.label[-1] for g in groups if sharing[g.label[:-1]] > 1 and not g.file_is_run and g.files[0].dataset
    } - {""}
    is_folder = [
        sharing[g.label[:-1]] == 1 and bool(g.label[:-1]) and not (g.files[0].source.is_named or g.label[-1] in methods)
        for g in groups
    ]
    labels = [(*g.label[:-1], "") if alone else g.label for g, alone in zip(groups, is_folder, strict=True)]
    uses = Counter(labels)
    labels = [own if uses[own] == 1 else (*own[:-1], _twins_name(g)) for g, own in zip(groups, labels, strict=True)]
    names = path_labels.run_names(path_labels.by_mode(labels), fallbacks)
    is_as_on_disk = all(
        g.file_is_run or (alone and g.label[-2] == f.name)
        for g, alone, f in zip(groups, is_folder, folders, strict=True)
    )
    return list(path_labels.distinct(names if is_as_on_disk else path_labels.without_common_part(names)))


def _twins_name(group: _Group) -> str:
    """For runs whose labels are equal, as those of qasper and qasper_e are once the dataset is cut out."""
    first = group.files[0]
    return run_name(path_of(first)) if len(group.files) == 1 or not first.first_row else first.first_row.benchmark.name


def _left_out_notice(
    reasons: dict[Path, str], group: _Group | None = None, groups: Sequence[_Group] = ()
) -> tuple[Notice, ...]:
    """A run is told of what was left out beside its files. The first is also told of what lay beside no run's."""
    paths = [path for path, reason in reasons.items() if reason]
    if paths and group and len(groups) > 1:
        own, anyones = ({path_of(file).parent for g in chosen for file in g.files} for chosen in ([group], groups))
        paths = [path for path in paths if path.parent in own or (group is groups[0] and path.parent not in anyones)]
    names = some((f"{path} ({reasons[path]})" for path in sorted(paths, key=natural_order)), 20)
    return (Notice("files_left_out", f"Not scored: {names}."),) if paths else ()
