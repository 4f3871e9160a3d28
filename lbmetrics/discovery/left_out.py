"""Which files are not predictions of a known task, and why. A damaged file of predictions is not among them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from lbmetrics.discovery.found_files import OWN_OUTPUT, PREDICTIONS, REPORT, SUMMARY, FoundFile, LeftOut
from lbmetrics.errors import InputError
from lbmetrics.reading import layouts
from lbmetrics.reading.fields import plan
from lbmetrics.reading.path_patterns import data_suffix, is_declared_no_run, stem
from lbmetrics.reading.records import NOT_PREDICTIONS
from lbmetrics.suites import catalogue

# What scorers and harnesses put beside their predictions.
_SCORES_OR_SETTINGS = re.compile(
    r"(?:result|metrics|summary|metadata|config|args|model_info)\.(?:json|txt)|.*_summary\.json|results_\d.*\.json"
)
_NOT_DATA = (".html", ".md", ".txt", ".log", ".tex", ".pdf", ".png", ".svg", ".yaml", ".yml", ".toml", ".py", ".sh")
# These are written anew whenever a command is repeated, and would make it warn of its own last run.
_ROW_FILE_OR_CACHE = re.compile(r'\{\s*"(?:task|model|format":\s*"lbmetrics-cached)')


def by_name(files: Sequence[FoundFile]) -> LeftOut:
    left_out = {}
    for file in files:
        path, is_named = file.path, file.source.is_named
        if not is_named and not os.path.exists(path):
            left_out[file] = "a link that leads nowhere"
        elif not is_named and not os.path.isfile(path):
            left_out[file] = ""  # a pipe or a socket, which might never end
        elif not is_named and not data_suffix(path):
            is_plainly_other = path.suffix.lower() in _NOT_DATA and not (path.suffix == ".txt" and file.first_row)
            left_out[file] = "" if is_plainly_other else "not named as a data file"
        elif file.kind == OWN_OUTPUT:
            left_out[file] = "" if _ROW_FILE_OR_CACHE.match(file.head) else "written by lbmetrics"
        elif (not is_named and is_declared_no_run(path)) or (
            file.kind == PREDICTIONS and _SCORES_OR_SETTINGS.fullmatch(path.name) and not file.first_row
        ):
            left_out[file] = ""
        elif file.kind == PREDICTIONS and {"format_version", "status"} <= set(file.fields):
            left_out[file] = "written by lbmetrics"
        elif file.options.pattern and not file.source.declared:
            left_out[file] = "it does not fit the pattern" if file.first_row else ""
    return left_out


def why_no_rows(file: FoundFile) -> str:
    """If a flag would make the file readable, the reason names that flag."""
    if not file.fault:
        return "no rows to score in it" if file.head.strip() else "it is empty"
    names_a_flag = re.search(r"--field '?(?:rows|task)=(?!FIELD)|--task (?!NAME)", str(file.fault))
    is_invalid = file.fault.code not in (NOT_PREDICTIONS, "missing_field", "unknown_task")
    return without_place(file.fault) if names_a_flag or is_invalid else "no predictions of a known task in it"


def without_place(fault: InputError) -> str:
    return str(fault.without_place()).rstrip(".")


def may_be_predictions(file: FoundFile) -> bool:
    """For a file with no sound row: it has a field for replies, or no fields can be read in it at all."""
    return has_replies(file) or not file.fields


def has_replies(file: FoundFile) -> bool:
    return bool(plan(file.fields)["prediction"] or layouts.candidates(file.fields))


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
    """The summaries of these predictions: those in their folder. `X_summary` is only of files that start with `X`."""
    left_out = {}
    for summary in (file for file in summaries if file.kind == SUMMARY):
        run, is_named_for_one, _ = stem(summary.path).rpartition("_summary")
        beside = (file for file in predictions if file.path.parent == summary.path.parent)
        if any(
            (not file.benchmark or file.benchmark.reporting.is_read_back)
            and (not is_named_for_one or file.path.name.startswith(run))
            for file in beside
        ):
            left_out[summary] = ""
    return left_out


def saved_reports(files: Sequence[FoundFile]) -> LeftOut:
    """Where one run is wanted, predictions hide the reports that were found with them."""
    if not any(file.kind == PREDICTIONS for file in files):
        return {}
    return {file: "a saved report" for file in files if file.kind == REPORT and not file.source.is_named}
