"""`lbmetrics table`."""

from __future__ import annotations

import argparse

import lbmetrics
from lbmetrics.cli import options, output
from lbmetrics.formats.plot import picture_kind
from lbmetrics.suites import catalogue


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("table", help="set the runs of a folder of experiments side by side")
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="folders or files of runs, reports or Pro summaries; or NAME=PATH")
    add("--by", metavar="BREAKDOWN", help="the columns' kind, such as category, task or length; for Pro, also paper")
    add("--columns", metavar="NAME,...", help="english, chinese, or the columns to show")
    means = dict.fromkeys(mean for benchmark in catalogue.benchmarks().values() for mean in benchmark.means)
    add("--mean", choices=means, help="which of the benchmark's averages to show (default: its own)")
    add("--baseline", metavar="RUN", help="add each run's differences from this one, and mark the significant ones")
    add("--label", metavar="PATTERN", help="read fields from the runs' names, as in '{method}_{budget}'")
    add("--plot", metavar="FILE", help="also draw score against budget or length, as .pdf, .png or .svg")
    add("--html", metavar="FILE", help="also write a self-contained page")
    add("--cache", metavar="FOLDER", help="keep scored runs here, and score only those that are new or changed")
    options.add_format(parser)
    options.add_work(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        picture_kind(arguments.plot)
    output.check_files(arguments, arguments.paths)
    layout = {name: getattr(arguments, name) for name in ("by", "columns", "mean", "baseline", "label", "cache")}
    with output.progress_bar() as progress:
        keywords = {**options.keywords_of(arguments), **layout}
        table = lbmetrics.table(arguments.paths, progress=progress, keep_text=bool(arguments.html), **keywords)
    views = table._views()
    output.check_files(arguments, views.protected)
    if arguments.plot:
        table.plot(arguments.plot)
    output.present(views, arguments, table.warnings)
