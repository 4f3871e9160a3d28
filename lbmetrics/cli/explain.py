"""`lbmetrics explain`."""

from __future__ import annotations

import argparse

from lbmetrics.api.evaluation import find_and_explain
from lbmetrics.cli import options, output
from lbmetrics.errors import InputError
from lbmetrics.metrics.explanation import explanation_views


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("explain", help="show why one row got its score")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders of predictions")
    parser.add_argument("--row", type=int, default=1, metavar="N", help="the nth of the selected rows (default: 1)")
    parser.add_argument("--id", help="short for --where id=ID")
    parser.add_argument("--prediction", metavar="TEXT", help="with --task and --answer, in place of a file")
    parser.add_argument("--answer", action="append", metavar="ITEM", help="a gold item; repeat it for more")
    options.add_format(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:

    if bool(arguments.paths) == (arguments.prediction is not None) or (arguments.paths and arguments.answer):
        raise InputError("Give either a file of predictions, or --task, --prediction and --answer.")
    arguments.where += [f"id={arguments.id}"] if arguments.id else []
    given = arguments.paths or [{"prediction": arguments.prediction, "answer": arguments.answer}]
    row, explanation = find_and_explain(given, arguments.row, options.options_of(arguments))
    title = f"{row.task[0]}: {row.place(0)}" if row.origin[0].file else row.task[0]
    output.present(explanation_views(explanation, title), arguments)
