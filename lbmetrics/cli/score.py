"""`lbmetrics score`."""

from __future__ import annotations

import argparse
import json
import shlex
from collections.abc import Iterator, Sequence

from lbmetrics.base.files import write_text
from lbmetrics.cli import options, output
from lbmetrics.formats.document import Document
from lbmetrics.formats.terminal import as_terminal
from lbmetrics.runs.comparability import comparability
from lbmetrics.runs.evaluation import reports_of, several_runs
from lbmetrics.runs.finding import find_runs, is_a_file_each
from lbmetrics.runs.report import Report, headline_of, run_of, views_of


def add_to(commands: options.Commands) -> None:
    parser = commands.add_parser("score", help="score a run", description="Score a run, or merge saved reports.")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders of predictions; - is standard input")
    options.add_format(parser, "official")
    parser.add_argument("--rows", metavar="FILE", help="also write each row's score, cause and text, as JSON Lines")
    parser.add_argument("--html", metavar="FILE", help="also write a self-contained page")
    options.add_work(parser)
    options.add_scoring(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        found = find_runs(arguments.paths, chosen, expects_one=True)
        if len(found) > 1 and not is_a_file_each(found):
            raise several_runs(arguments.paths, [run.name for run in found])
        output.check_files(arguments, found)
        reports = list(reports_of(found, chosen, keep_text=bool(arguments.html or arguments.rows)))
    if arguments.rows:
        write_text(arguments.rows, _row_lines(reports))
    output.present(views_of(reports).render, arguments, output.warnings_of({r.name: r for r in reports}))
    if arguments.format == "table":
        output.show(as_terminal(Document("", [], list(_closing_lines(reports, arguments)))))


def _closing_lines(reports: Sequence[Report], arguments: argparse.Namespace) -> Iterator[str]:
    """After the warnings, since the end is what stays on the screen."""
    yield ""
    yield from (f"{headline_of(report)} {comparability(run_of(report))}" for report in reports)
    paths = shlex.join(arguments.paths) if len(arguments.paths) < 4 else "PATH..."
    if len(reports) > 1:
        yield f"To see them side by side, run: lbmetrics table {paths}"
    else:
        yield f"To see where the points went, run with the same options: lbmetrics diagnose {paths}"


def _row_lines(reports: Sequence[Report]) -> Iterator[str]:
    for report in reports:
        model = {"model": report.name} if len(reports) > 1 else {}
        yield from (json.dumps({**model, **row}, ensure_ascii=False) + "\n" for row in report.rows(text=True))
