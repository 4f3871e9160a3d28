"""`lbmetrics compare` and `lbmetrics analyze`."""

from __future__ import annotations

import argparse

import lbmetrics
from lbmetrics.analysis.leaderboard import load_leaderboard
from lbmetrics.analysis.paper import analysis_views
from lbmetrics.api.loading import load
from lbmetrics.cli import options, output
from lbmetrics.discovery.finding import find_each
from lbmetrics.runs.run import warnings_of
from lbmetrics.runs.storage import without_summaries


def add_to(commands: options.Commands) -> None:
    comparing = commands.add_parser("compare", help="compare runs, question by question")
    comparing.add_argument(
        "runs", nargs="+", metavar="RUN", help="a run, a saved report or a sweep's folder; or NAME=GLOB"
    )
    comparing.add_argument("--shared", action="store_true", help="compare unlike runs on what they share")
    comparing.add_argument(
        "--fail-if-worse",
        type=float,
        metavar="POINTS",
        help="for BASE NEW: exit 1 if the whole interval shows that NEW lost more than these points, out of 100",
    )
    options.add_choice_of_runs(comparing)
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


def run_compare(arguments: argparse.Namespace) -> int:
    output.check_files(arguments, arguments.runs)
    keywords = {**options.choice_of_runs(arguments), "seed": arguments.seed or 0, "shared": arguments.shared}
    with output.progress_bar() as progress:
        comparison = lbmetrics.compare(
            arguments.runs, fail_if_worse=arguments.fail_if_worse, progress=progress, **keywords
        )
    if comparison.passed is None:
        output.present(comparison._views(), arguments, comparison.warnings)
        return 0
    output.warn(arguments, comparison.warnings)  # first, so that the verdict ends the log
    output.present(comparison._views(), arguments)
    if arguments.format in ("json", "csv"):
        output.say(comparison.verdict)
    return 0 if comparison.passed else 1


def run_analyze(arguments: argparse.Namespace) -> None:
    entries = load_leaderboard(arguments.leaderboard) if arguments.leaderboard else []
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        runs = {run.name: run for run in load(find_each([arguments.run_path], chosen, summaries=True), chosen)}
    views = analysis_views(runs, arguments.threshold, entries)
    output.present(views, arguments, warnings_of(without_summaries(runs)))
