"""`lbmetrics mini`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from lbmetrics import mini
from lbmetrics.api.loading import runs_with_rows
from lbmetrics.base.files import check_output
from lbmetrics.cli import options, output
from lbmetrics.discovery.finding import find_each
from lbmetrics.errors import InputError
from lbmetrics.mini.estimation import item_texts
from lbmetrics.mini.score_table import as_table, is_score_table
from lbmetrics.mini.subset import subset_views
from lbmetrics.reading.datasets import dataset_inputs
from lbmetrics.reading.records import NOT_PREDICTIONS
from lbmetrics.results.report import Report, report_of
from lbmetrics.runs.run import warnings_of

# Several runs on one command line.


def load_runs(given: Sequence[str], arguments: argparse.Namespace) -> dict[str, Report]:
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        found = find_each(given, chosen)
        output.check_files(arguments, {path for run in found for path in run.protected})
        return {run.name: report_of(run) for run in runs_with_rows(found, chosen)}


# `lbmetrics mini fit`, `estimate` and `filter`.

_SCORES = "a score table (item, dataset, then a column a model), or runs, each a model"
_SUBSET = "a subset file, or the folder of MiniLongBench's published files"
_FOR_RUNS = (*options.READING, "profile", "set", "stop", "code_similarity", "field", "embedder", "length_edges")


def add_to(commands: options.Commands) -> None:
    actions = commands.add_parser("mini", help="estimate a benchmark from a small subset").add_subparsers(required=True)
    fit = actions.add_parser("fit", help="choose a subset")
    fit.add_argument("scores", nargs="+", metavar="SCORES", help=_SCORES)
    fit.add_argument("--size", type=int, required=True, metavar="N", help="how many items to choose")
    fit.add_argument("--out", required=True, metavar="SUBSET.json")
    fit.add_argument("--method", choices=("gaussian", "paper"), default="gaussian", help="paper is MiniLongBench's")
    fit.add_argument("--item-embeddings", metavar="FILE", help="for the paper's method: a table of item and numbers")
    fit.add_argument("--item-texts", metavar="DATASET", help="for the paper's method: embed these with --item-embedder")
    fit.add_argument("--item-embedder", metavar="NAME", help="a sentence-transformers model or folder")
    fit.set_defaults(run=run_fit)

    estimate = actions.add_parser("estimate", help="estimate the whole benchmark's score")
    estimate.add_argument("subset", metavar="SUBSET", help=_SUBSET)
    estimate.add_argument("scores", nargs="+", metavar="SCORES", help=_SCORES)
    estimate.set_defaults(run=run_estimate)
    for parser in (fit, estimate):
        options.add_format(parser)
        options.add_work(parser)
        options.add_scoring(parser)

    keep = actions.add_parser("filter", help="cut a dataset down to a subset's items")
    keep.add_argument("subset", metavar="SUBSET", help=_SUBSET)
    keep.add_argument("dataset", nargs="+", metavar="DATASET", help="the benchmark's files or folder")
    keep.add_argument("--out", required=True, metavar="FILE", help="JSON Lines")
    options.add_quiet(keep)
    keep.set_defaults(run=run_filter)


def _scores(arguments: argparse.Namespace) -> mini.ScoreTable | dict[str, Report]:
    if len(arguments.scores) == 1 and os.path.isfile(arguments.scores[0]) and is_score_table(arguments.scores[0]):
        if unused := [name.replace("_", "-") for name in _FOR_RUNS if getattr(arguments, name)]:
            raise InputError(f"--{unused[0]} is for runs, and {arguments.scores[0]} is a score table. Leave it out.")
        return mini.ScoreTable.read(arguments.scores[0])
    try:
        return load_runs(arguments.scores, arguments)
    except InputError as error:
        if error.code != NOT_PREDICTIONS:
            raise
        table = "If it is a score table, give it alone, with rows under the columns item, dataset and one a model."
        raise InputError(f"{error} {table}", code=error.code, path=error.path, line=error.line) from None


def run_fit(arguments: argparse.Namespace) -> None:
    given = [*arguments.scores, *filter(None, [arguments.item_embeddings])]
    texts = [source.name for source in dataset_inputs(arguments.item_texts)] if arguments.item_texts else []
    check_output(arguments.out, [*given, *texts])
    scores = _scores(arguments)
    subset = mini.fit(
        scores,
        arguments.size,
        method=arguments.method,
        seed=arguments.seed or 0,
        embeddings=arguments.item_embeddings,
        texts=item_texts(arguments.item_texts, as_table(scores).items) if arguments.item_texts else None,
        embedder=arguments.item_embedder,
    )
    subset.save(arguments.out)
    runs = {name: report._run for name, report in scores.items()} if isinstance(scores, dict) else {}
    output.present(subset_views(subset), arguments, warnings_of(runs, subset.warnings))


def run_estimate(arguments: argparse.Namespace) -> None:
    estimates = mini.estimate(arguments.subset, _scores(arguments))
    output.present(estimates._views(), arguments, estimates.warnings)


def run_filter(arguments: argparse.Namespace) -> None:
    check_output(arguments.out, [arguments.subset])
    count = mini.filter_dataset(arguments.subset, arguments.dataset, arguments.out)
    output.show(f"Wrote {count:,} items.\n")
