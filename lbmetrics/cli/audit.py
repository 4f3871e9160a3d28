"""`lbmetrics audit`."""

from __future__ import annotations

import argparse

from lbmetrics.auditing.audit import audit_report
from lbmetrics.cli import options, output
from lbmetrics.runs.evaluation import one_report


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("audit", help="find points lost to format, or how other numbers were made")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions")
    parser.add_argument(
        "--against",
        nargs="?",
        const="rows",
        metavar="FILE",
        help="a result.json, result.txt, Pro summary or file of row scores; alone, the scores in the run's own files",
    )
    options.add_format(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    found = audit_report(one_report(arguments.paths, options.options_of(arguments), keep_text=True), arguments.against)
    output.present(found.render, arguments, found.report.warnings)
    return 0 if found.explained else 1
