"""From the paths that a user gives to the files of one run, naming whatever is left out."""

from __future__ import annotations

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lbmetrics.errors import InputError
from lbmetrics.notices import some
from lbmetrics.reading.file_names import DATA_SUFFIXES, NameHints, name_hints, run_name, stem
from lbmetrics.reading.rows import Catalogue

_SUMMARY = re.compile(
    r"(?:result|metrics|summary|metadata|config|args)\.(?:json|txt)|.*_summary\.json|results_\d.*\.json"
)
_BACKUP = re.compile(
    r"(?:^|[\s._-]+)(?:copy(?: of | \d+)?|backup|bak|old|orig)(?![a-z0-9])|[\s-]*副本|\s*\(\d+\)|~$", re.I
)
_EVALUATION = re.compile(r"_evaluation(?![a-z])")
_PRO_SHARD = re.compile(r"((?:non)?thinking_context-\w+_bon-\d+)_inference")


@dataclass(frozen=True)
class DataFile:
    path: Path
    hints: NameHints
    named: bool
    """Whether the user named it, as opposed to its folder."""


def find_files(paths: Sequence[str], catalogue: Catalogue) -> tuple[list[DataFile], list[tuple[Path, str]]]:
    """The files to read, in order, and those that are left out, each with its reason."""
    files: list[DataFile] = []
    left_out: list[tuple[Path, str]] = []
    for path in (path for given in paths for path in _existing(given)):
        if not path.is_dir():
            files.append(DataFile(path, name_hints(path, catalogue), named=True))
            continue
        for child in _folder_files(path):
            if child.is_dir():
                left_out.append((child, "a folder inside the run's"))
            elif _is_data(child):
                files.append(DataFile(child, name_hints(child, catalogue), named=False))
            elif not _SUMMARY.fullmatch(child.name):
                left_out.append((child, "not named as a data file"))
    given_too = {folder.resolve() for file in files for folder in file.path.parents} if left_out else set()
    left_out = [(path, reason) for path, reason in left_out if path.resolve() not in given_too]
    kept: dict[Path, DataFile] = {}
    neighbours = _Neighbours(files, catalogue)
    for file in files:
        reason = "given twice" if file.path.resolve() in kept else neighbours.reason_to_leave_out(file)
        if reason is None:
            kept[file.path.resolve()] = file
        elif reason:
            left_out.append((file.path, reason))
    _refuse_several_runs(list(kept.values()))
    return list(kept.values()), left_out


def _natural(path: Path) -> list[str]:
    """A sort key that puts shard 2 before shard 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", str(path))]


def _existing(given: str) -> list[Path]:
    if given and "\0" not in given:
        path = Path(given).expanduser() if given.startswith("~/") else Path(given)
        # Windows shells, and Python callers, pass patterns on unexpanded.
        if matches := [path] if given == "-" or path.exists() else sorted(map(Path, glob.glob(given)), key=_natural):
            return matches
    raise InputError(f"{given}: there is no such file or folder. Check the path.")


def _is_data(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(DATA_SUFFIXES)


def _folder_files(folder: Path, depth: int = 0) -> list[Path]:
    """A folder's files and its folders of data; or, with no data of its own, those of the one folder that has."""
    children = sorted((child for child in folder.iterdir() if not child.name.startswith((".", "~$"))), key=_natural)
    files = [child for child in children if not child.is_dir()]
    if depth == 3 or any(_is_data(file) and not _SUMMARY.fullmatch(file.name) for file in files):
        return [child for child in children if not child.is_dir() or any(map(_is_data, child.glob("*")))]
    inner = {child.name: _folder_files(child, depth + 1) for child in children if child.is_dir()}
    runs = {name: found for name, found in inner.items() if any(map(_is_data, found))}
    if len(runs) > 1:
        raise InputError(
            f"{folder} holds several folders of data ({some(runs)}). Name the one to score, or its shards."
        )
    return next(iter(runs.values()), files)


class _Neighbours:
    """Judges each file by the others beside it."""

    def __init__(self, files: Sequence[DataFile], catalogue: Catalogue) -> None:
        self._catalogue, self._alone = catalogue, len(files) == 1 and files[0].named
        usual = [
            file for file in files if not _BACKUP.search(file.path.name) and not _SUMMARY.fullmatch(file.path.name)
        ]
        self._originals = {(file.path.parent, file.path.name) for file in usual}
        self._folders = {file.path.parent for file in usual if not _EVALUATION.search(file.path.name)}
        self._datasets = {self._dataset(file) for file in usual if file.hints.is_plain}
        by_preference = sorted(usual, key=lambda file: (*DATA_SUFFIXES, file.path.suffix).index(file.path.suffix))
        filled = [file.path for file in reversed(by_preference) if file.path.is_file() and file.path.stat().st_size]
        self._twins = {(path.parent, stem(path)): path for path in filled}

    def _dataset(self, file: DataFile) -> tuple[Path, str, str | None] | None:
        task = self._catalogue.find_task(file.hints.task or "")
        return (file.path.parent, task.name, file.hints.benchmark) if task and task.benchmark == "v1" else None

    def reason_to_leave_out(self, file: DataFile) -> str | None:
        """`None` to read the file. An empty reason leaves it out in silence."""
        folder, name = file.path.parent, file.path.name
        if _SUMMARY.fullmatch(name) and not self._alone and self._folders:
            return ""  # the official scorers put these beside their inputs
        if _BACKUP.search(name) and (
            (folder, _BACKUP.sub("", name)) in self._originals or (not file.named and folder in self._folders)
        ):
            return "a copy or backup"
        if _EVALUATION.search(name) and folder in self._folders:
            return "the official scorer's copy of the rows"
        if not file.hints.is_plain and (dataset := self._dataset(file)) and dataset in self._datasets:
            return f"a second file for {dataset[1]}"
        twin = self._twins.get((folder, stem(file.path)), file.path)
        return f"another form of {twin.name}" if twin != file.path and not file.named else None


def _refuse_several_runs(files: Sequence[DataFile]) -> None:
    runs = {found[1] for file in files if not file.named and (found := _PRO_SHARD.match(run_name(file.path)))}
    if len(runs) > 1:
        raise InputError(
            f"{files[0].path.parent} holds several runs ({some(sorted(runs))}). Name the files of one, "
            f"as in '{files[0].path.parent / min(runs)}_inference*'."
        )
