"""`lbmetrics table`."""

from __future__ import annotations

import argparse

import lbmetrics
from lbmetrics.cli import options, output
from lbmetrics.errors import InputError
from lbmetrics.formats.document import PLOT_KINDS
from lbmetrics.formats.plot import file_kind


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("table", help="set the runs of a folder of experiments side by side")
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="folders or files of runs, reports or Pro summaries; or NAME=PATH")
    add("--by", metavar="BREAKDOWN", help="the columns' kind, such as category, task or length; for Pro, also paper")
    add("--label", metavar="PATTERN", help="read fields from the runs' names, as in '{method}_{budget}'")
    add(
        "--baseline",
        metavar="RUN|FIELD=VALUE",
        help="test each run against this one or, with --label, against the one with this value and its other labels",
    )
    add("--top", type=int, metavar="N", help="show only the best N runs, and your own beside published summaries")
    add("--bare", action="store_true", help="print the table alone, for a paper; its LaTeX needs booktabs")
    add("--plot", metavar="FILE", help="also draw the table's columns, as .pdf, .png or .svg")
    add("--plot-kind", choices=PLOT_KINDS, help="default: a curve for lengths and budgets, and otherwise bars")
    options.add_choice_of_runs(parser)
    options.add_format(parser)
    options.add_work(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        file_kind(arguments.plot)
    elif arguments.plot_kind:
        raise InputError("--plot-kind needs a file to draw in. Pass --plot FILE too.")
    output.check_files(arguments, arguments.paths)
    layout = {name: getattr(arguments, name) for name in ("by", "baseline", "label", "top", "bare")}
    with output.progress_bar() as progress:
        table = lbmetrics.table(arguments.paths, progress=progress, **layout, **options.choice_of_runs(arguments))
    views = table._views()
    output.check_files(arguments, views.protected)
    if arguments.plot:
        table.plot(arguments.plot, kind=arguments.plot_kind)
    output.present(views, arguments, table.warnings)
