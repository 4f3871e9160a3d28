"""`lbmetrics score`."""

from __future__ import annotations

import argparse
import json
import shlex
from collections.abc import Iterator, Sequence

import lbmetrics
from lbmetrics.api.loading import SeveralRunsError
from lbmetrics.base.files import write_text
from lbmetrics.cli import options, output
from lbmetrics.formats.document import Document
from lbmetrics.formats.terminal import as_terminal
from lbmetrics.results.report import Report, headline, views
from lbmetrics.rows.intervals import load_distributions
from lbmetrics.runs.run import protected_files, warnings_of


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
    output.check_files(arguments, arguments.paths)
    reports = _reports(arguments)
    runs = [report._run for report in reports]
    output.check_files(arguments, protected_files(runs))
    if arguments.rows:
        write_text(arguments.rows, _row_lines(reports))
    output.present(views(runs), arguments, warnings_of({run.name: run for run in runs}))
    if arguments.format == "table":
        output.show(as_terminal(Document("", [], list(_closing_lines(reports, arguments)))))


def _reports(arguments: argparse.Namespace) -> list[Report]:
    """One run's report or, as LongBench v2's own scorer gives, one for each file."""
    keywords = {**options.keywords_of(arguments), "keep_text": bool(arguments.html or arguments.rows)}
    with output.progress_bar() as bar:

        def progress(rows: int, share: float | None) -> None:
            bar(rows, share)
            if arguments.format != "official":
                load_distributions()  # for the intervals, while any workers are still scoring

        try:
            return [lbmetrics.evaluate(arguments.paths, progress=progress, **keywords)]
        except SeveralRunsError as error:
            if not error.listed_together:
                raise
            return list(lbmetrics.evaluate_runs(error.listed_together, progress=progress, **keywords).values())


def _closing_lines(reports: Sequence[Report], arguments: argparse.Namespace) -> Iterator[str]:
    """After the warnings, since the end is what stays on the screen."""
    yield ""
    yield from (f"{headline(report._run)} {report.comparability}" for report in reports)
    paths = shlex.join(arguments.paths) if len(arguments.paths) < 4 else "PATH..."
    if len(reports) > 1:
        yield f"To see them side by side, run: lbmetrics table {paths}"
    else:
        yield f"To see where the points went, run with the same options: lbmetrics diagnose {paths}"


def _row_lines(reports: Sequence[Report]) -> Iterator[str]:
    for report in reports:
        model = {"model": report.name} if len(reports) > 1 else {}
        yield from (json.dumps({**model, **row}, ensure_ascii=False) + "\n" for row in report.rows(text=True))
