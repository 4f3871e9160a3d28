"""The names of runs: what tells each one's path from the others'."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from lbmetrics.base.patterns import whole_words, without
from lbmetrics.discovery.found_files import SUMMARY, FoundFile
from lbmetrics.discovery.grouping import Group, common_folder
from lbmetrics.reading.path_patterns import TASK, PatternMatch, run_name

_LONGEST_NAME, _SHORTEST_PART_LEFT_OUT = 24, 10
_TASK = re.compile(TASK)
# Words that say what a file or folder is, and not whose run it is.
_GENERIC_WORDS = whole_words(
    r"pred(?:iction)?s?|(?:raw[-_])?results?|reviews?|outputs?|samples|inference|eval(?:uation)?|summary"
)


def names_of(groups: Sequence[Group], paths: Sequence[Path]) -> list[str]:
    """`paths` are those that the caller gave."""
    if all(group.first.source.declared for group in groups):
        return _declared_names(groups)
    folders = [common_folder(list(map(_without_length, group.files))) for group in groups]
    names = [_name_of_only_run(groups[0], folders[0])] if len(groups) == 1 else _names_in_sweep(groups, folders)
    return _without_leading_folders(names, folders, paths)


def _declared_names(groups: Sequence[Group]) -> list[str]:
    """What the caller's pattern calls each run, after its folder's name where that is needed."""
    names = [(group.first.source.declared or PatternMatch()).run or group.first.root.name for group in groups]
    uses = Counter(names)
    pairs = zip(groups, names, strict=True)
    return list(
        distinct([name if uses[name] == 1 else f"{name} in {group.first.path.parent.name}" for group, name in pairs])
    )


def _without_length(file: FoundFile) -> Path:
    parts = (part.replace(TASK, file.meaning.task_text) for part in file.meaning.parts)
    return Path(file.absolute_path.anchor, *parts)


def _name_of_only_run(group: Group, folder: Path) -> str:
    stems = {run_name(file.path) for file in group.files}
    is_one_file = group.file_is_run and len(stems) == 1 and group.first.kind != SUMMARY
    return run_name(group.first.path) if group.first.is_named or is_one_file else folder.name


def _names_in_sweep(groups: Sequence[Group], folders: Sequence[Path]) -> list[str]:
    """A name is the parts of a run's path that not all runs have or, if there are none, its folder's name."""
    levels = zip(*(group.label.folders for group in groups), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    paths = [_parts_below(group, depth) for group in groups]
    runs_in_folder, runs_with_path = Counter(path[:-1] for path in paths), Counter(paths)
    runs_with_mode = Counter((group.label.folders, group.mode) for group in groups)
    methods = {
        path[-1]
        for group, path in zip(groups, paths, strict=True)
        if path[-1] and runs_in_folder[path[:-1]] > 1 and group.first.task_in_path and not group.file_is_run
    }
    labels, is_as_on_disk = [], True
    for group, path, folder in zip(groups, paths, folders, strict=True):
        above, file = path[:-1], path[-1]
        # A run that is alone in its folder is named after that, unless another folder has it among several methods.
        is_alone = bool(above) and runs_in_folder[above] == 1 and not group.first.is_named and file not in methods
        is_as_on_disk &= group.file_is_run or (is_alone and above[-1] == folder.name)
        if is_alone:
            file = ""
        elif runs_with_path[path] > 1:  # as for qasper and qasper_e
            file = group.benchmark_name if len(group.files) > 1 else run_name(group.first.path)
        elif above and group.mode and runs_with_mode[group.label.folders, group.mode] == 1:
            file = group.mode
        labels.append((*above, file))
    shared = {"", *set(labels[0]).intersection(*labels)}
    differing = ("/".join(part for part in dict.fromkeys(label) if part not in shared) for label in labels)
    names = [name or folder.name for name, folder in zip(differing, folders, strict=True)]
    uses = Counter(names)  # 1/2 and 2/1 have the same parts
    whole = ("/".join(filter(None, label)) for label in labels)
    names = [name if uses[name] == 1 else longer or name for name, longer in zip(names, whole, strict=True)]
    return list(distinct(names if is_as_on_disk else _without_common_part(names)))


def _parts_below(group: Group, depth: int) -> tuple[str, ...]:
    """Its folders from that depth down, and then its file's name. Only a file that is a whole run keeps its task."""
    parts = (*group.label.folders[depth:], group.label.name)
    if group.file_is_run:
        return tuple(part.replace(TASK, group.first.meaning.task_text) for part in parts)
    return tuple(without(_TASK, part) for part in parts)


def _without_leading_folders(names: Sequence[str], folders: Sequence[Path], paths: Sequence[Path]) -> list[str]:
    """Without the folders that only lead to the given paths. `folders` are those that hold the runs."""
    given = {Path(os.path.abspath(path if path.is_dir() else path.parent)) for path in paths}
    given_folders = [
        next((parent for parent in (folder, *folder.parents) if parent in given), None) for folder in folders
    ]
    sweeps = {
        given_folder for given_folder, folder in zip(given_folders, folders, strict=True) if given_folder != folder
    }
    is_long, shortened = max(map(len, names)) > _LONGEST_NAME, []
    for name, given_folder in zip(names, given_folders, strict=True):
        parts = name.split("/")
        start = parts.index(given_folder.name) if given_folder and given_folder.name in parts else None
        if start is not None and sweeps == {given_folder} and given_folders.count(given_folder) > 1:
            parts = parts[start + 1 :] or parts  # all runs are in this folder, so it tells none apart
        elif start is not None and is_long and without(_GENERIC_WORDS, parts[start])[:1].isalpha():
            parts = parts[start:]
        shortened.append("/".join(parts))
    return shortened if len(given) > 1 and len(set(shortened)) == len(names) else list(names)


def distinct(names: Sequence[str]) -> Iterator[str]:
    seen: set[str] = set()
    for number, name in enumerate(names, 1):
        yield f"{name} ({number})" if name in seen else name
        seen.add(name)


def _without_common_part(names: Sequence[str]) -> list[str]:
    """Long names, without the words that all of them start or end with."""
    return _without_shared_words(names) if max(map(len, names), default=0) > _LONGEST_NAME else list(names)


def shown_names(names: Sequence[str]) -> dict[str, str]:
    """What a table or a page calls each run. Short names keep a short common part, as model-a and model-b do."""
    stripped = _without_shared_words(names)
    saves_much = bool(names) and len(names[0]) - len(stripped[0]) >= _SHORTEST_PART_LEFT_OUT
    return dict(zip(names, stripped if saves_much else _without_common_part(names), strict=True))


def _without_shared_words(names: Sequence[str]) -> list[str]:
    if len(names) < 2:
        return list(names)
    # Every second entry is a separator. A hyphen between digits is none, so that a date stays whole.
    words = [re.split(r"(/|_+|(?<!\d)-+|-+(?!\d))", name) for name in names]
    while min(map(len, words)) > 1 and len({name_words[0] for name_words in words}) == 1:
        words = [name_words[2:] for name_words in words]
    while min(map(len, words)) > 1 and len({name_words[-1] for name_words in words}) == 1:
        words = [name_words[:-2] for name_words in words]
    shortened = list(map("".join, words))
    return shortened if all(shortened) and len(set(shortened)) == len(set(names)) else list(names)
