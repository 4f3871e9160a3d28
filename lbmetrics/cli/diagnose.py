"""`lbmetrics diagnose`."""

from __future__ import annotations

import argparse

import lbmetrics
from lbmetrics.cli import options, output


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("diagnose", help="show where a run's points went, and the cures")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions")
    options.add_format(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    found = lbmetrics.diagnose(arguments.paths, jobs=None, **options.keywords_of(arguments))
    output.present(found._views(), arguments, found.warnings)
