"""`lbmetrics score`."""

from __future__ import annotations

import argparse
import os
from typing import Any

from lbmetrics.cli import options, output
from lbmetrics.errors import InputError
from lbmetrics.evaluation import evaluate_runs, open_source
from lbmetrics.files import check_output, write_text
from lbmetrics.rendering.reports import render_reports, row_lines


def add_to(commands: Any) -> None:
    parser = commands.add_parser("score", help="score a run", description="Score a run, or merge saved reports.")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions; - is standard input")
    options.add_format(parser, "official")
    parser.add_argument("--rows", metavar="FILE", help="also write each row's score, as JSON Lines")
    parser.add_argument("--html", metavar="FILE", help="also write a self-contained page")
    options.add_work(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if arguments.rows and arguments.html and os.path.realpath(arguments.rows) == os.path.realpath(arguments.html):
        raise InputError(f"--rows and --html both name {arguments.rows}. Give each a file of its own.")
    for path in filter(None, (arguments.rows, arguments.html)):
        check_output(path, open_source(arguments.paths, dataset=arguments.dataset).paths)
    given = options.rereadable(arguments.paths) if arguments.html else arguments.paths
    with output.progress_bar() as progress:
        keywords = options.scoring_keywords(arguments)
        runs = evaluate_runs(given, jobs=arguments.jobs, seed=arguments.seed, progress=progress, **keywords)
    reports = list(runs.values())
    if arguments.rows:
        write_text(arguments.rows, row_lines(reports))
    if arguments.html:
        write_text(arguments.html, [render_reports(reports, "html")])
    try:
        output.show(render_reports(reports, arguments.format))
    finally:  # last, so that a long table does not push them off the screen
        for report in reports:
            output.warn(report.warnings, report.name if len(reports) > 1 else "")
