"""The check of each run against the result files beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lbmetrics.auditing.result_files import result_files
from lbmetrics.reading.where import Selection
from lbmetrics.runs.run import Run


def with_result_checks(runs: Sequence[Run], *, finds_rules: bool) -> list[Run]:
    """The runs, each with how the files beside it compare. Finding the rule behind a gap means scoring again."""
    checked = []
    rules_found: list[Mapping[str, str]] | None = [] if finds_rules else None
    for run, files in zip(runs, result_files(runs), strict=True):
        check = None
        if files and not run.settings.metric and Selection(run.settings.where).keeps_whole_tasks(run.benchmark):
            # Imported here, so that a run with no result files does not load the readers and the search.
            from lbmetrics.auditing.stored_results import compare_result_files

            check = compare_result_files(run, files, rules_found)
        checked.append(replace(run, result_checks=(check,)) if check else run)
    return checked
