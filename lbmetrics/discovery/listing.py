"""The files that the given paths stand for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lbmetrics.base.notices import some
from lbmetrics.discovery.found_files import PREDICTIONS, FoundFile
from lbmetrics.discovery.groups import Group
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import limits
from lbmetrics.reading.inputs import file_input, files_under, folder_contents
from lbmetrics.reading.options import Options
from lbmetrics.reading.path_patterns import PatternMatch, data_suffix, declared_by
from lbmetrics.suites import catalogue


@dataclass
class Listing:
    files: list[FoundFile] = field(default_factory=list)
    by_argument: dict[Path, list[Path]] = field(default_factory=dict)
    passed_over: dict[Path, str] = field(default_factory=dict)
    """The folders that were not listed, with the reasons."""

    def hidden_by(self, runs: Sequence[Group]) -> list[Path]:
        """The folders of data inside a given folder that has a run of its own, unless they were given too."""
        given = {path for path in self.by_argument if path.is_dir()}
        shown = [run for run in runs if any(file.source.is_named or file.path.parent in given for file in run.files)]
        in_use = {folder for run in shown for file in run.files for folder in file.path.parents}
        owners = {file.path.parent for run in shown for file in run.files if _is_wanted(file)} & given
        below = (
            folder / path.relative_to(folder).parts[0]
            for folder in owners
            for path in self.by_argument[folder]
            if data_suffix(path) and path.parent != folder
        )
        return [folder for folder in dict.fromkeys(below) if folder not in in_use]


def listing_of(paths: Sequence[Path], options: Options, *, expects_one: bool) -> Listing:
    listing, seen = Listing(), set[str]()
    folders = set(filter(Path.is_dir, paths))
    for argument in dict.fromkeys(paths):
        is_named = argument not in folders
        found = [argument] if is_named else _files_in(argument, listing, options, expects_one)
        inner = [other for other in folders if other != argument and other.is_relative_to(argument)]
        listing.by_argument[argument] = [path for path in found if not any(map(path.is_relative_to, inner))]
        for path in found:
            if os.path.abspath(path) not in seen:
                seen.add(os.path.abspath(path))
                is_alone = is_named and len(paths) == 1
                root, declared = _by_pattern(path, None if is_named else argument, options.pattern)
                source = replace(file_input(path, is_named=is_named), is_alone=is_alone, declared=declared)
                # Among several inputs each is looked at before it is read, which a pipe does not allow.
                listing.files.append(
                    FoundFile(source.rereadable() if is_named and not is_alone else source, options, root)
                )
    _check_count([file.path for file in listing.files], paths)
    if options.pattern and not any(file.source.declared for file in listing.files):
        raise InputError(
            f"{some(paths)}: no file fits the pattern {brief(options.pattern, 200)}. Write a file's whole path below "
            "that folder, with its suffix, and with {run}, {task}, {length} or * for the parts that vary."
        )
    return listing


def _by_pattern(path: Path, folder: Path | None, pattern: str | None) -> tuple[Path, PatternMatch | None]:
    """The pattern starts at the folder that was given. For a file that was given, it is the end of the path."""
    if not pattern:
        return Path(), None
    path = Path(os.path.abspath(path))
    root = Path(os.path.abspath(folder or path.joinpath(*[".."] * len(Path(pattern).parts))))
    return root, declared_by(pattern, path.relative_to(root).as_posix())


def _files_in(folder: Path, listing: Listing, options: Options, expects_one: bool) -> list[Path]:
    def pass_over(error: InputError) -> None:
        listing.passed_over[Path(error.path or folder)] = "a folder that cannot be read"

    try:
        found = files_under(folder, pass_over)
        _check_count(found, [folder])
        return found
    except InputError as error:
        # If the folder has a run of its own, its subfolders are left out anyway, so their size does not matter.
        top_files, folders = folder_contents(folder) if expects_one and error.code == "too_large" else ([], [])
        _check_count(top_files, [folder])
        if not any(_is_wanted(FoundFile(file_input(path), options)) for path in top_files if data_suffix(path)):
            raise
        listing.passed_over.update(dict.fromkeys(folders, "a folder inside the run's"))
        return top_files


def _check_count(files: Sequence[Path], given: Sequence[Path]) -> None:
    if len(files) > limits.DATA_FILES and sum(map(bool, map(data_suffix, files))) > limits.DATA_FILES:
        message = f"{some(given)}: there are over {limits.DATA_FILES:,} data files. Name fewer runs at once."
        raise limits.too_large(message)


def _is_wanted(file: FoundFile) -> bool:
    """Whether it holds predictions of the benchmark that was asked for or, if none was, of LongBench."""
    if file.kind != PREDICTIONS or not file.benchmark:
        return False
    asked = file.options.benchmark
    return file.benchmark.name == asked if asked else file.namespace is catalogue.longbench()
