"""`lbmetrics compare` and `lbmetrics analyze`."""

from __future__ import annotations

import argparse
from typing import Any

import lbmetrics
from lbmetrics.cli import options, output
from lbmetrics.cli.runs import input_paths, load_runs
from lbmetrics.errors import InputError
from lbmetrics.files import check_output, write_text


def add_to(commands: Any) -> None:
    compare = commands.add_parser("compare", help="compare runs, question by question")
    compare.add_argument("runs", nargs="+", metavar="RUN", help="a file, a folder or a saved report; or NAME=PATH")
    compare.add_argument("--shared", action="store_true", help="compare unlike runs on what they share")
    compare.add_argument("--html", metavar="FILE", help="also write a self-contained page")
    compare.set_defaults(run=run_compare)

    analyze = commands.add_parser("analyze", help="score by length, the language gap, and a place on the leaderboard")
    analyze.add_argument("run_path", metavar="RUN", help="a file, a folder or a saved report")
    analyze.add_argument("--threshold", type=float, default=0.9, help="for the effective context length (default: 0.9)")
    analyze.add_argument("--leaderboard", metavar="FOLDER", help="official Pro summary files")
    analyze.set_defaults(run=run_analyze)
    for parser in (compare, analyze):
        options.add_format(parser)
        options.add_work(parser)
        options.add_scoring(parser)


def run_compare(arguments: argparse.Namespace) -> None:
    if arguments.html:
        check_output(arguments.html, input_paths(arguments.runs, arguments))
    reports = load_runs(arguments.runs, arguments)
    if len(reports) < 2:
        raise InputError("There is only one run. Give two or more to compare.")
    comparison = lbmetrics.compare(reports, arguments.seed, shared=arguments.shared)
    if arguments.html:
        write_text(arguments.html, [comparison.render("html")])
    output.show(comparison.render(arguments.format))
    output.warn(comparison.warnings)


def run_analyze(arguments: argparse.Namespace) -> None:
    from lbmetrics.rendering.analyses import render_analyses

    entries = lbmetrics.analysis.load_leaderboard(arguments.leaderboard) if arguments.leaderboard else []
    reports = load_runs([arguments.run_path], arguments)
    output.show(render_analyses(reports, arguments.threshold, entries, arguments.format))
    for name, report in reports.items():
        output.warn(report.warnings, name if len(reports) > 1 else "")
