"""The files of results that lie beside a run's predictions, and the numbers that they hold for it."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.auditing.claims import Claims
from lbmetrics.auditing.figure_claims import Ownership
from lbmetrics.auditing.their_numbers import readings
from lbmetrics.base.decoding import read_text
from lbmetrics.errors import InputError
from lbmetrics.reading.file_names import stem
from lbmetrics.runs.run import Run

_LARGEST_FILE = 2**23
_OUR_OWN_OUTPUT = re.compile(r'lbmetrics:\d|"lbmetrics-|format_version|p_value|\Arun,.*,average,mean\b')
# Whoever named these as results, they are another run's predictions.
_PREDICTIONS = re.compile(r"""\A(?:\s*\[\s*\{[^{}]*"|[^\n{]*)\b(?:pred|prediction|predicted_answer|response)\b""")


class ResultFile(NamedTuple):
    path: Path
    pattern: str
    """The files that one pattern finds were written by one scorer."""
    ownership: Ownership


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
                ownership = Ownership.NAMED if is_shared and "{name}" not in pattern else Ownership.ANY
                path = _path_beside(file, pattern)
                by_path.setdefault(path, ResultFile(path, pattern, ownership))
        found.append([result for path, result in by_path.items() if path not in files and os.path.isfile(path)])
    return found


def _path_beside(file: Path, pattern: str) -> Path:
    name = stem(file).partition("_inference")[0].removesuffix("_evaluation")
    relative = pattern.replace("{name}", name).replace("{folder}", file.absolute().parent.name)
    return Path(os.path.normpath(file.parent / relative))


def numbers_in(run: Run, files: Sequence[ResultFile]) -> Iterator[tuple[ResultFile, list[Claims]]]:
    """The ways to read each file that has numbers for the run. A file of such a name may also hold something else."""
    for file in files:
        try:
            if file.path.stat().st_size <= _LARGEST_FILE and _holds_someones_results(read_text(file.path)):
                yield file, readings(run, file.path, file.ownership)
        except InputError:
            continue


def _holds_someones_results(text: str) -> bool:
    return not _OUR_OWN_OUTPUT.search(text) and not _PREDICTIONS.match(text)
