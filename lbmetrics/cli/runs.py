"""Several runs on one command line."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from lbmetrics.cli import options, output
from lbmetrics.runs.evaluation import reports_of
from lbmetrics.runs.naming import find_each
from lbmetrics.runs.report import Report


def load_runs(given: Sequence[str], arguments: argparse.Namespace) -> dict[str, Report]:
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        found = find_each(given, chosen)
        output.check_files(arguments, found)
        reports = reports_of(found, chosen, keep_text=bool(getattr(arguments, "html", None)))
        return {report.name: report for report in reports}
