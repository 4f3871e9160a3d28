"""Finding the result files beside a run's predictions."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.reading.path_patterns import stem
from lbmetrics.runs.run import Run


class ResultFile(NamedTuple):
    path: Path
    pattern: str
    """The files that one pattern finds were written by one scorer."""
    is_shared: bool
    """Whether other runs have it too. Only the numbers under a run's name then count for that run."""


def result_files(runs: Sequence[Run], patterns: Sequence[str] = ()) -> list[list[ResultFile]]:
    """For each run, the files that these patterns find or, without any, those of its benchmark."""
    files_by_run = [
        [Path(origin.file) for origin in run.table.origin.values if os.path.isfile(origin.file)] for run in runs
    ]
    runs_in_folder = Counter(folder for files in files_by_run for folder in {file.parent for file in files})
    found = []
    for run, files in zip(runs, files_by_run, strict=True):
        by_path: dict[Path, ResultFile] = {}
        for pattern in patterns or run.benchmark.files.results:
            # Unless a pattern holds the file's name, it finds the same for all the files of a folder.
            for file in files if "{name}" in pattern else {file.parent: file for file in files}.values():
                is_shared = pattern.startswith("..") or runs_in_folder[file.parent] > 1
                path = _path_beside(file, pattern)
                by_path.setdefault(path, ResultFile(path, pattern, is_shared and "{name}" not in pattern))
        found.append([result for path, result in by_path.items() if path not in files and os.path.isfile(path)])
    return found


def _path_beside(file: Path, pattern: str) -> Path:
    name = stem(file).partition("_inference")[0].removesuffix("_evaluation")
    relative = pattern.replace("{name}", name).replace("{folder}", file.absolute().parent.name)
    return Path(os.path.normpath(file.parent / relative))
