"""Files that hold predictions but are no run of their own: second forms, copies, strays and links."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from lbmetrics.base.files import seen_from
from lbmetrics.base.words import whole_words
from lbmetrics.discovery.found_files import FoundFile, LeftOut
from lbmetrics.discovery.groups import Group
from lbmetrics.discovery.path_labels import TIME, without_marks
from lbmetrics.discovery.questions import (
    WITHOUT_DECLARATION,
    Files,
    first_clash,
    hold_same_questions,
    is_within,
    repeats_questions,
)
from lbmetrics.errors import InputError
from lbmetrics.reading.file_names import DATA_SUFFIXES, data_suffix, stem

_VERSION_WORD = re.compile(r"(?:v\d+|new|old|orig|final|fixed|test|tmp|temp|rerun|retry)\d*", re.IGNORECASE)
_BACKUP = whole_words("backup")


def lesser_form(files: Files, others: Files) -> LeftOut:
    """Of two sets of files that hold the same questions under one label. Nothing, if they may be two runs."""
    if all(file.source.is_named for file in (*files, *others)):
        return {}
    lesser, better = sorted((others, files), key=lambda own: (sum(len(file.sample.rows) for file in own), _merit(own)))
    are_twins = {stem(file.path) for file in files} == {stem(file.path) for file in others}
    is_lesser = (are_twins and lesser[0].path.parent == better[0].path.parent) or is_within(lesser, better)
    return dict.fromkeys(lesser, f"another form of {better[0].path.name}") if is_lesser else {}


def _merit(files: Files) -> tuple[bool | int, ...]:
    """Of two forms of the same rows, the fuller is kept."""
    first = files[0]
    has_replies = bool(first.first_row and first.first_row.basis in ("reply", "error"))
    container = (*DATA_SUFFIXES, "").index(data_suffix(first.path))
    return -first.links, has_replies, -container, len(first.fields), -len(str(first.path))


def scored_copies(groups: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    """A benchmark's own scorer may write the rows again. That copy is kept only if its scores are wanted."""
    benchmark = groups[0].first.benchmark
    if not benchmark or not benchmark.files.scored_copy:
        return
    is_copy = whole_words(benchmark.files.scored_copy).search
    alike: dict[Hashable, list[Group]] = {}
    for group in groups:
        alike.setdefault((group.label.folders, *without_marks(group.label).words), []).append(group)
    for own in alike.values():
        copy = next((group for group in own if is_copy(group.label.name)), None)
        original = next((group for group in own if not is_copy(group.label.name)), None)
        if copy and original and hold_same_questions(copy.files, original.files):
            if copy.first.options.takes_stored_scores:
                if not is_within(original.files, copy.files):  # the harness reran rows, and left the old scores
                    raise InputError(
                        f"its stored scores are of other replies than those in {original.first.path.name}. "
                        "Run the official scorer again, or leave --embedder stored out.",
                        code="stale_scores",
                    ).at(str(copy.first.path))
                yield original, "the same rows without their scores"
            else:
                yield copy, "the official scorer's copy of the rows, from which --embedder stored takes T4"


def copies(groups: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    """The groups whose every row stands in another, where one of the two lies in the other's own folder."""
    relatives = _relatives(groups)
    gathers_runs = {group for group, own in relatives.items() if len(own) > 1 and _gathers_runs(group)}
    dropped = set()
    for group in sorted(relatives, key=lambda own: (own not in gathers_runs, _standing(own), _merit(own.files))):
        originals = [other for other in relatives[group] if other not in dropped and _may_replace(other, group)]
        sources = [[file for other in originals for file in other.files]] if group in gathers_runs else []
        for files in (*(other.files for other in originals), *filter(None, sources)):
            if is_within(group.files, files):
                dropped.add(group)
                original = next((file for file in files if file.dataset == group.first.dataset), files[0])
                yield group, f"a copy of rows of {seen_from(group.first.path.parent, original.path)}"
                break


def _gathers_runs(group: Group) -> bool:
    return not group.is_plain and repeats_questions(group.files)


def _standing(group: Group) -> int:
    """How well its path says that it is a run."""
    if _BACKUP.search("/".join((*group.label.folders[-1:], group.label.name))):
        return 0
    return 3 if group.is_plain else 2 if group.first.dataset or group.mode else 1


def _may_replace(original: Group, copy: Group) -> bool:
    if copy.is_named and original.is_named:
        return False
    is_deeper = len(original.label.folders) > len(copy.label.folders)
    return _standing(original) >= _standing(copy) and not (copy.is_plain and _standing(copy) and is_deeper)


def _relatives(groups: Sequence[Group]) -> dict[Group, list[Group]]:
    relatives: dict[Group, dict[Group, None]] = {}
    for group, other in (*_in_one_home(groups), *_inside_folders(groups)):
        relatives.setdefault(group, {})[other] = None
        relatives.setdefault(other, {})[group] = None
    return {group: list(own) for group, own in relatives.items()}


def _in_one_home(groups: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """Files with names of their own in one folder are a sweep's runs, even if two gave the same replies."""
    sweeps: dict[Hashable, list[Group]] = {}
    for group in groups:
        naming = (group.label.folders, bool(group.first.dataset), bool(group.mode))
        sweeps.setdefault(naming if group.label.words else group, []).append(group)
    by_folder: dict[tuple[str, ...], list[list[Group]]] = {}
    by_home: dict[tuple[str, ...], list[list[Group]]] = {}
    for sweep in sweeps.values():
        by_folder.setdefault(sweep[0].label.folders, []).append(sweep)
        by_home.setdefault(sweep[0].label.home, []).append(sweep)
    for sweep in sweeps.values():
        folders, home = sweep[0].label.folders, sweep[0].label.home
        above = (own for depth in range(len(folders)) for own in by_folder.get(folders[:depth], ()))
        around = (own for own in (*above, *by_home[home]) if own is not sweep)
        yield from ((group, other) for own in around for other in own for group in sweep)
        yield from _forms_in_a_sweep(sweep)


def _inside_folders(groups: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """The folders of a run's shards are not in its label."""
    owners = {file.path.parent: group for group in groups for file in group.files}
    for group in groups:
        around = (owners.get(folder) for folder in group.first.path.parent.parents)
        yield from ((group, owner) for owner in around if owner and owner is not group)


def _forms_in_a_sweep(sweep: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """A file that is named after another, and a log with failures that a later log went on from."""
    by_words = {tuple(group.label.words): group for group in reversed(sweep)}
    is_one_runs_folder = len(sweep) == 2 and not sweep[0].first.dataset and not sweep[0].file_is_run
    for group in sweep:
        words = tuple(group.label.words)
        for other in filter(None, (by_words.get(words[:size]) for size in range(1, len(words) + 1))):
            if other is not group and (is_one_runs_folder or other.form != group.form):
                yield group, other
    if is_one_runs_folder and sweep[0].form != sweep[1].form:
        yield sweep[0], sweep[1]
    earlier: dict[Hashable, Group] = {}
    for group in sweep:
        timeless = without_marks(group.label, [TIME])
        if timeless in earlier and _has_failures(earlier[timeless].files):
            yield earlier[timeless], group
        earlier[timeless] = group


def strays(groups: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    """A further file for a dataset, which is neither a run nor a part of the run beside it."""
    by_folder: dict[Path, dict[Group, None]] = {}
    for group in (group for group in groups if group.first.dataset and not group.file_is_run):
        for file in group.files:
            by_folder.setdefault(file.path.parent, {})[group] = None
    for neighbours in by_folder.values():
        uses = Counter(group.form for group in neighbours)
        run = max(neighbours, key=lambda own: (own.is_plain, len(own.files), uses[own.form], own.first.source.size))
        others = [group for group in neighbours if group is not run]
        reasons = {group: _why_stray(group, run, is_lone=len(others) == 1) for group in others}
        datasets = {file.dataset for file in run.files}
        further = [group for group in others if datasets.isdisjoint(file.dataset for file in group.files)]
        if run.is_plain and all(reasons[group] or group in further for group in others):  # the folder is the run's
            unlike = (group for group in further if len(group.files) < len(run.files) and _is_named_unlike(group))
            reasons.update(
                dict.fromkeys(unlike, "named unlike the run's files; if it is one, give them by their names")
            )
        yield from ((group, reason) for group, reason in reasons.items() if reason)


def _is_named_unlike(group: Group) -> bool:
    """As scrolls_gov_report.jsonl is beside qasper.jsonl, and gov_report_fixed.jsonl is not."""
    words = without_marks(group.label).words
    return not group.is_named and not all(word.isdigit() or _VERSION_WORD.fullmatch(word) for word in words)


def _why_stray(group: Group, run: Group, *, is_lone: bool) -> str:
    repeated, datasets = ({file.dataset for file in own.files} for own in (group, run))
    is_written_alike = set(group.first.fields) in [set(file.fields) for file in run.files]
    if not repeated <= datasets or (is_written_alike and not run.is_plain):
        return ""
    ours = [file for file in run.files if file.dataset in repeated]
    if not first_clash([ours, group.files], WITHOUT_DECLARATION):
        may_be_a_part = _has_failures((*ours, *group.files)) or (is_written_alike and not all(map(_is_whole, ours)))
        return "" if may_be_a_part else f"of other questions than the {group.first.dataset} beside it"
    is_a_version = _VERSION_WORD.fullmatch("".join(group.label.words)) and len(repeated) <= max(len(datasets) // 2, 1)
    is_second_try = is_a_version or (is_lone and len(repeated) == 1 and len(datasets) > 2)
    return f"a second file for {group.first.dataset}" if run.is_plain and is_second_try else ""


def _is_whole(file: FoundFile) -> bool:
    size = file.benchmark and file.benchmark.sizes.get(file.dataset or "")
    return bool(size and len(file.sample.rows) >= size)


def _has_failures(files: Files) -> bool:
    return any("error" in file.sample.rows.basis for file in files)


def links(groups: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    """A run that only links to another is that run again. A run that has files of its own keeps its links too."""
    real = {group: {os.path.realpath(file.path) for file in group.files} for group in groups}
    if sum(map(len, real.values())) == len(set().union(*real.values())):
        return
    owners: dict[str, Group] = {}
    for group in sorted(groups, key=lambda own: (min(file.links for file in own.files), -len(own.files))):
        owner = owners.get(min(real[group]))
        if owner and real[group] <= real[owner]:
            target = next(file for file in owner.files if os.path.samefile(file.path, group.first.path))
            yield group, f"a link to {target.path.parent if len(group.files) > 1 else target.path}"
        else:
            owners = dict.fromkeys(real[group], group) | owners


def reports_of(runs: Sequence[Group], reports: Sequence[FoundFile]) -> LeftOut:
    """The saved reports whose predictions are here too."""
    left_out = {}
    for report in (report for report in reports if not report.source.is_named):
        nearest_first = sorted(runs, key=lambda run: run.first.path.parent != report.path.parent)
        everything = [[file for run in runs for file in run.files]] if len(report.saved) > 1 else []
        if any(is_within([report], files) for files in (*(run.files for run in nearest_first), *everything)):
            left_out[report] = "a report of predictions that are here"
    return left_out
