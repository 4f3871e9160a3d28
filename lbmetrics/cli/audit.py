"""`lbmetrics audit`."""

from __future__ import annotations

import argparse

import lbmetrics
from lbmetrics.cli import options, output


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("audit", help="find points lost to format, or how other numbers were made")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions")
    parser.add_argument(
        "--against",
        nargs="?",
        const="rows",
        metavar="FILE",
        help="a number, or a file of scores; alone, the scores in each run's own rows and beside them",
    )
    options.add_format(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    found = lbmetrics.audit(arguments.paths, arguments.against, jobs=None, **options.keywords_of(arguments))
    output.present(found._views(), arguments, found.warnings)
    return 0 if found.explained else 1
