"""`lbmetrics diagnose`."""

from __future__ import annotations

import argparse

from lbmetrics.cli import options, output
from lbmetrics.runs.diagnosis import diagnosis_of


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("diagnose", help="show where a run's points went, and the cures")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions")
    options.add_format(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    found = diagnosis_of(arguments.paths, options.options_of(arguments))
    output.present(found.render, arguments, found.warnings)
