"""Finding the result files beside each run's predictions, and attaching the check against them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lbmetrics.reading.path_patterns import stem
from lbmetrics.reading.where import Selection
from lbmetrics.runs.run import Run


def result_files(runs: Sequence[Run], patterns: Sequence[str] = ()) -> list[dict[Path, bool]]:
    """For each run, the files that these patterns or its benchmark's find, each with whether other runs share it."""
    files_by_run = [
        [Path(origin.file) for origin in run.table.origin.values if os.path.isfile(origin.file)] for run in runs
    ]
    runs_in_folder = Counter(folder for files in files_by_run for folder in {file.parent for file in files})
    found = []
    for run, files in zip(runs, files_by_run, strict=True):
        by_path: dict[Path, bool] = {}
        for pattern in patterns or run.benchmark.files.results:
            # Unless a pattern holds the file's name, it finds the same for all the files of a folder.
            for file in files if "{name}" in pattern else {file.parent: file for file in files}.values():
                is_shared = pattern.startswith("..") or runs_in_folder[file.parent] > 1
                by_path.setdefault(_path_beside(file, pattern), is_shared and "{name}" not in pattern)
        found.append({path: by_path[path] for path in by_path if path not in files and os.path.isfile(path)})
    return found


def _path_beside(file: Path, pattern: str) -> Path:
    name = stem(file).partition("_inference")[0].removesuffix("_evaluation")
    relative = pattern.replace("{name}", name).replace("{folder}", file.absolute().parent.name)
    return Path(os.path.normpath(file.parent / relative))


def with_result_checks(runs: Sequence[Run], *, finds_rules: bool) -> list[Run]:
    """The runs, each with how the files beside it compare. Finding the rule behind a gap means scoring again."""
    checked = []
    rules_found: list[Mapping[str, str]] | None = [] if finds_rules else None
    for run, files in zip(runs, result_files(runs), strict=True):
        check = None
        if files and not run.settings.metric and Selection(run.settings.where).keeps_whole_tasks(run.benchmark):
            # Imported here, so that a run with no result files does not load the readers and the search.
            from lbmetrics.auditing.their_numbers import compare_result_files

            check = compare_result_files(run, files, rules_found)
        checked.append(replace(run, result_checks=(check,)) if check else run)
    return checked
