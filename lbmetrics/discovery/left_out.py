"""Which files are not predictions of a known task, and why. A damaged file of predictions is not among them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

from lbmetrics.discovery.found_files import OWN_OUTPUT, PREDICTIONS, REPORT, SUMMARY, FoundFile, LeftOut
from lbmetrics.discovery.questions import hold_same_questions
from lbmetrics.reading.fields import plan
from lbmetrics.reading.file_names import data_suffix, stem
from lbmetrics.reading.path_patterns import is_declared_no_run
from lbmetrics.suites import catalogue

# What scorers and harnesses put beside their predictions.
_SCORES_OR_SETTINGS = re.compile(
    r"(?:result|metrics|summary|metadata|config|args|model_info)\.(?:json|txt)|.*_summary\.json|results_\d.*\.json"
)
_NOT_DATA = (".html", ".md", ".txt", ".log", ".tex", ".pdf", ".png", ".svg", ".yaml", ".yml", ".toml", ".py", ".sh")
_BACKUP_MARK = re.compile(
    r"(?:^|[\s._-]+)(?:copy(?: of | \d+)?|backup|bak|old|orig)(?![a-z0-9])|[\s-]*副本|\s*\(\d+\)|~$", re.IGNORECASE
)
# These are written anew whenever a command is repeated, and would make it warn of its own last run.
_ROW_FILE_OR_CACHE = re.compile(r'\{\s*"(?:task|model|format":\s*"lbmetrics-cached)')
_LARGEST_SETTINGS, _MOST_COMPARED = 2**16, 3


def by_name(files: Sequence[FoundFile]) -> LeftOut:
    paths, left_out = {file.path for file in files}, {}
    for file in files:
        path, is_named = file.path, file.source.is_named
        if not is_named and not os.path.exists(path):
            left_out[file] = "a link that leads nowhere"
        elif not is_named and not os.path.isfile(path):
            left_out[file] = ""  # a pipe or a socket, which might never end
        elif _BACKUP_MARK.search(path.name) and path.parent / _BACKUP_MARK.sub("", path.name) in paths:
            left_out[file] = "a copy or backup"
        elif not is_named and not data_suffix(path):
            is_plainly_other = path.suffix.lower() in _NOT_DATA and not (path.suffix == ".txt" and file.first_row)
            left_out[file] = "" if is_plainly_other else "not named as a data file"
        elif file.kind == OWN_OUTPUT:
            left_out[file] = "" if _ROW_FILE_OR_CACHE.match(file.head) else "written by lbmetrics"
        elif (not is_named and is_declared_no_run(path)) or (
            file.kind == PREDICTIONS and _SCORES_OR_SETTINGS.fullmatch(path.name) and not file.first_row
        ):
            left_out[file] = ""
    return left_out


def by_rows(files: Sequence[FoundFile]) -> LeftOut:
    """For files that have rows: our own, and those that are only like a benchmark's beside some that surely are."""
    left_out = {file: "written by lbmetrics" for file in files if {"format_version", "status"} <= set(file.fields)}
    tasks_by_folder: dict[Path, set[str | None]] = {}
    for file in (file for file in files if file not in left_out and file.kind == PREDICTIONS and file.dataset):
        tasks_by_folder.setdefault(file.path.parent, set()).add(file.first_row and file.first_row.task)
    others = [file for file in files if file not in left_out]
    doubtful = dict.fromkeys(file for file in others if _is_doubtful(file, tasks_by_folder.get(file.path.parent, ())))
    sure = [file for file in others if file not in doubtful]
    for file in doubtful if sure else ():
        alike = islice((other for other in sure if other.benchmark is file.benchmark), _MOST_COMPARED)
        if file.benchmark and not any(hold_same_questions([file], [other]) for other in alike):
            left_out[file] = f"nothing shows that it is of {file.benchmark.title}; if it is, give it by its name"
    return left_out


def _is_doubtful(file: FoundFile, tasks_beside: Collection[str | None]) -> bool:
    if file.source.is_named or file.kind != PREDICTIONS or not file.first_row:
        return False
    # A folder that holds several tasks is a run's, and a task in its name says nothing of a file.
    slot = file.meaning.slot
    is_by_folder = slot and slot.part != -1 and file.meaning.is_loose and not file.first_row.names_its_task
    if is_by_folder and len(tasks_beside) > 1:
        return not file.options.task
    # A file of settings may read as one row, if it has a `dataset`, an `output` and a `label`.
    is_named_as_task = slot and slot.part == -1 and not file.meaning.is_loose
    may_be_settings = file.path.suffix == ".json" and not file.first_row.layout and not is_named_as_task
    is_one_row = may_be_settings and not plan(file.fields)["id"] and file.source.size < _LARGEST_SETTINGS
    return not file.first_row.is_sure or (is_one_row and len(file.sample.rows) == 1)


def of_other_benchmarks(files: Sequence[FoundFile], keeps_every_benchmark: bool) -> LeftOut:
    """A folder stands for its files of the benchmark that was asked for or, failing that, for LongBench's."""
    wanted = [file for file in files if file.benchmark and file.benchmark.name == file.options.benchmark]
    if not wanted and not keeps_every_benchmark:
        wanted = [file for file in files if file.namespace is catalogue.longbench()]
    others = set(files).difference(wanted) if wanted else set()
    return {
        file: f"of {file.benchmark.title}, which --benchmark {file.benchmark.name} scores"
        for file in files
        if file in others and file.benchmark and not file.source.is_named
    }


def summaries_of(predictions: Sequence[FoundFile], summaries: Sequence[FoundFile]) -> LeftOut:
    """A summary stands for the predictions in its folder, unless it is named `X_summary` and none of those `X...`."""
    left_out = {}
    for summary in (file for file in summaries if file.kind == SUMMARY):
        run, is_named_for_one, _ = stem(summary.path).rpartition("_summary")
        beside = (file for file in predictions if file.path.parent == summary.path.parent)
        if any(
            file.benchmark in (summary.benchmark, None) and (not is_named_for_one or file.path.name.startswith(run))
            for file in beside
        ):
            left_out[summary] = ""
    return left_out


def saved_reports(files: Sequence[FoundFile]) -> LeftOut:
    """Where one run is wanted, predictions hide the reports that were found with them."""
    if not any(file.kind == PREDICTIONS for file in files):
        return {}
    return {file: "a saved report" for file in files if file.kind == REPORT and not file.source.is_named}
