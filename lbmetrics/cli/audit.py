"""`lbmetrics audit`."""

from __future__ import annotations

import argparse
from typing import Any

import lbmetrics
from lbmetrics.cli import options, output


def add_to(commands: Any) -> None:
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
    found = lbmetrics.audit(arguments.paths, arguments.against, **options.scoring_keywords(arguments))
    output.show(found.render(arguments.format))
    output.warn(found.report.warnings)
    return 0 if found.explained else 1
