"""`lbmetrics explain`."""

from __future__ import annotations

import argparse
from typing import Any

from lbmetrics.cli import options, output
from lbmetrics.errors import InputError
from lbmetrics.reading.rows import place


def add_to(commands: Any) -> None:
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
    from lbmetrics.explaining import find_and_explain
    from lbmetrics.rendering.explanations import render_explanation

    if bool(arguments.paths) == (arguments.prediction is not None):
        raise InputError("Give either a file of predictions, or --task, --prediction and --answer.")
    arguments.where += [f"id={arguments.id}"] if arguments.id else []
    given = arguments.paths or [{"prediction": arguments.prediction, "answer": arguments.answer}]
    row, explanation = find_and_explain(given, arguments.row, **options.scoring_keywords(arguments))
    title = f"{row.task.name}: {place(row.file, row.line)}" if row.file else row.task.name
    output.show(render_explanation(explanation, arguments.format, title))
