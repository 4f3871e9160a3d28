"""`lbmetrics audit`."""

from __future__ import annotations

import argparse

from lbmetrics.auditing.audit import audit_paths
from lbmetrics.cli import options, output


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("audit", help="find points lost to format, or how other numbers were made")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions")
    parser.add_argument(
        "--against",
        nargs="?",
        const="rows",
        metavar="FILE",
        help="a number, or a file of scores; alone, the scores in each run's own rows or folder",
    )
    options.add_format(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    found = audit_paths(arguments.paths, arguments.against, options.options_of(arguments))
    reports = {name: own.report for name, own in found.runs.items()} or {"": found.report}
    output.present(found.render, arguments, output.warnings_of(reports))
    return 0 if found.explained else 1
