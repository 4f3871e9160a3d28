"""Several runs on one command line."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from lbmetrics.api.loading import runs_with_rows
from lbmetrics.cli import options, output
from lbmetrics.discovery.named_paths import find_each
from lbmetrics.results.report import Report, report_of


def load_runs(given: Sequence[str], arguments: argparse.Namespace) -> dict[str, Report]:
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        found = find_each(given, chosen.reading)
        output.check_files(arguments, {path for run in found for path in run.protected})
        return {run.name: report_of(run) for run in runs_with_rows(found, chosen)}
