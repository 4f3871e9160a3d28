"""`lbmetrics compare` and `lbmetrics analyze`."""

from __future__ import annotations

import argparse

import lbmetrics
from lbmetrics.analysis.leaderboard import load_leaderboard
from lbmetrics.analysis.paper_views import analysis_views
from lbmetrics.api.loading import load
from lbmetrics.cli import options, output
from lbmetrics.cli.named_runs import load_runs
from lbmetrics.discovery.named_paths import find_each
from lbmetrics.errors import InputError
from lbmetrics.runs.run import warnings_of


def add_to(commands: options.Commands) -> None:
    comparing = commands.add_parser("compare", help="compare runs, question by question")
    comparing.add_argument(
        "runs", nargs="+", metavar="RUN", help="a run, a saved report or a sweep's folder; or NAME=GLOB"
    )
    comparing.add_argument("--shared", action="store_true", help="compare unlike runs on what they share")
    comparing.add_argument("--html", metavar="FILE", help="also write a self-contained page")
    comparing.set_defaults(run=run_compare)

    analyze = commands.add_parser("analyze", help="score by length, the language gap, and a place on the leaderboard")
    analyze.add_argument("run_path", metavar="RUN", help="a file, a folder, a saved report or an official summary")
    analyze.add_argument("--threshold", type=float, default=0.9, help="for the effective context length (default: 0.9)")
    analyze.add_argument("--leaderboard", metavar="FOLDER", help="official Pro summary files")
    analyze.set_defaults(run=run_analyze)
    for parser in (comparing, analyze):
        options.add_format(parser)
        options.add_work(parser)
        options.add_scoring(parser)


def run_compare(arguments: argparse.Namespace) -> None:
    reports = load_runs(arguments.runs, arguments)
    if len(reports) < 2:
        raise InputError("There is only one run. Give two or more to compare.")
    comparison = lbmetrics.compare(reports, arguments.seed or 0, shared=arguments.shared)
    output.present(comparison._views(), arguments, comparison.warnings)


def run_analyze(arguments: argparse.Namespace) -> None:
    entries = load_leaderboard(arguments.leaderboard) if arguments.leaderboard else []
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        runs = {run.name: run for run in load(find_each([arguments.run_path], chosen.reading, summaries=True), chosen)}
    output.present(analysis_views(runs, arguments.threshold, entries), arguments, warnings_of(runs))
