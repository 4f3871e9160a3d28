"""Each command's own flags, and the calls that it makes.

What only one command needs is imported when that command runs, so that the others start sooner.
"""

from __future__ import annotations

import json
import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import lbmetrics
from lbmetrics.api.evaluation import find_and_explain
from lbmetrics.api.loading import SeveralRunsError, load, runs_with_rows
from lbmetrics.base.files import write_text
from lbmetrics.cli import options, output
from lbmetrics.discovery.finding import find_each
from lbmetrics.errors import InputError
from lbmetrics.formats.document import PLOT_KINDS, Document, Grid
from lbmetrics.formats.result import Views
from lbmetrics.formats.terminal import as_terminal
from lbmetrics.metrics.outcomes import explanation_views
from lbmetrics.profiles import PROFILES, SWITCHES
from lbmetrics.reading.datasets import dataset_inputs
from lbmetrics.reading.records import NOT_PREDICTIONS
from lbmetrics.results.report import Report, headline, views, without_t4_sentences
from lbmetrics.rows.averages import load_distributions
from lbmetrics.runs.run import protected_files, warnings_of
from lbmetrics.runs.storage import without_summaries
from lbmetrics.suites import catalogue

_Result = TypeVar("_Result")
_PREDICTIONS = "files or folders of predictions"


def _call(function: Callable[..., _Result], arguments: Namespace) -> _Result:
    """Call a public function on the command's paths, with its flags as keywords."""
    output.check_files(arguments, arguments.paths)
    with output.progress_bar() as progress:
        return function(arguments.paths, progress=progress, **options.keywords_of(arguments, function))


# score


def _add_score(parser: ArgumentParser) -> None:
    parser.description = "Score a run, or merge saved reports."
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help=f"{_PREDICTIONS}; - is standard input")
    add("--rows", metavar="FILE", help="also write each row's score, cause and text, as JSON Lines")
    add("--html", metavar="FILE", help="also write a self-contained page")
    options.add_shared(parser, _score, more_formats=["official"])


def _score(arguments: Namespace) -> None:
    output.check_files(arguments, arguments.paths)
    reports = _reports(arguments)
    runs = [report._run for report in reports]
    output.check_files(arguments, protected_files(runs))
    if arguments.rows:
        write_text(arguments.rows, _row_lines(reports))
    output.present(views(runs), arguments, warnings_of({run.name: run for run in runs}))
    if arguments.format == "table":
        output.show(as_terminal(Document("", [], list(_closing_lines(reports, arguments)))))


def _reports(arguments: Namespace) -> list[Report]:
    """One run's report or, as LongBench v2's own scorer gives, one for each file."""
    keywords = options.keywords_of(arguments)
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


def _closing_lines(reports: Sequence[Report], arguments: Namespace) -> Iterator[str]:
    """After the warnings, since the end is what stays on the screen."""
    yield ""
    for report in reports:
        yield f"{headline(report._run)} {report.comparability}"
        yield from without_t4_sentences(report._run)
    paths = shlex.join(arguments.paths) if len(arguments.paths) < 4 else "PATH..."
    if len(reports) > 1:
        yield f"To see them side by side, run: lbmetrics table {paths}"
    else:
        yield f"To see where the points went, run with the same options: lbmetrics diagnose {paths}"


def _row_lines(reports: Sequence[Report]) -> Iterator[str]:
    for report in reports:
        model = {"model": report.name} if len(reports) > 1 else {}
        yield from (json.dumps({**model, **row}, ensure_ascii=False) + "\n" for row in report.rows(text=True))


# table, compare and analyze


def _add_table(parser: ArgumentParser) -> None:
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
    options.add_shared(parser, _table)


def _table(arguments: Namespace) -> None:
    from lbmetrics.formats.plot import file_kind

    if arguments.plot:
        file_kind(arguments.plot)
    elif arguments.plot_kind:
        raise InputError("--plot-kind needs a file to draw in. Pass --plot FILE too.")
    table = _call(lbmetrics.table, arguments)
    output.check_files(arguments, table._views().protected)
    if arguments.plot:
        table.plot(arguments.plot, kind=arguments.plot_kind)
    output.present(table._views(), arguments, table.warnings)


def _add_compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="RUN", help="a run, a saved report or a sweep's folder; or NAME=GLOB")
    add("--shared", action="store_true", help="compare unlike runs on what they share")
    add(
        "--fail-if-worse",
        type=float,
        metavar="POINTS",
        help="for BASE NEW: exit 1 if the whole interval shows that NEW lost more than these points, out of 100",
    )
    options.add_choice_of_runs(parser)
    options.add_shared(parser, _compare)


def _compare(arguments: Namespace) -> int:
    comparison = _call(lbmetrics.compare, arguments)
    if comparison.passed is None:
        output.present(comparison._views(), arguments, comparison.warnings)
        return 0
    output.warn(arguments, comparison.warnings)  # first, so that the verdict ends the log
    output.present(comparison._views(), arguments)
    if arguments.format in ("json", "csv"):
        output.say(comparison.verdict)
    return 0 if comparison.passed else 1


def _add_analyze(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="RUN", help="a file, a folder, a saved report or an official summary")
    add("--threshold", type=float, default=0.9, help="for the effective context length (default: 0.9)")
    add("--leaderboard", metavar="FOLDER", help="Pro's published summaries, for the run's place and weak tasks")
    add("--plot", metavar="FILE", help="with --leaderboard, also draw the task profile, as .pdf, .png or .svg")
    options.add_shared(parser, _analyze)


def _analyze(arguments: Namespace) -> None:
    from lbmetrics.analysis.expected_scores import picture_of
    from lbmetrics.analysis.leaderboard import load_leaderboard
    from lbmetrics.analysis.paper import analysis_views, profiles_of
    from lbmetrics.formats.plot import file_kind, plotted

    if arguments.plot:
        file_kind(arguments.plot)
        if not arguments.leaderboard:
            raise InputError("--plot draws the task profile, which needs the published summaries. Pass --leaderboard.")
    entries = load_leaderboard(arguments.leaderboard) if arguments.leaderboard else []
    with output.progress_bar() as progress:
        chosen = options.options_of(arguments, progress)
        runs = {run.name: run for run in load(find_each([arguments.path], chosen, summaries=True), chosen)}
    if arguments.plot:
        protected = {path for run in runs.values() for path in run.protected}
        plotted(picture_of(profiles_of(runs, entries)), arguments.plot, None, protected)
    output.present(analysis_views(runs, arguments.threshold, entries), arguments, warnings_of(without_summaries(runs)))


# diagnose, audit and explain


def _add_diagnose(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=_PREDICTIONS)
    options.add_shared(parser, _diagnose, with_jobs_and_seed=False)


def _diagnose(arguments: Namespace) -> None:
    diagnosis = _call(lbmetrics.diagnose, arguments)
    output.present(diagnosis._views(), arguments, diagnosis.warnings)


def _add_audit(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=_PREDICTIONS)
    parser.add_argument(
        "--against",
        nargs="?",
        const="rows",
        metavar="FILE",
        help="a number, or a file of scores; alone, the scores in each run's own rows and beside them",
    )
    options.add_shared(parser, _audit, with_jobs_and_seed=False)


def _audit(arguments: Namespace) -> int:
    audit = _call(lbmetrics.audit, arguments)
    output.present(audit._views(), arguments, audit.warnings)
    return 0 if audit.explained else 1


def _add_explain(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help=_PREDICTIONS)
    add("--row", type=int, default=1, metavar="N", help="the nth of the selected rows (default: 1)")
    add("--id", help="short for --where id=ID")
    add("--prediction", metavar="TEXT", help="with --task and --answer, in place of a file")
    add("--answer", action="append", metavar="ITEM", help="a gold item; repeat it for more")
    options.add_shared(parser, _explain, with_jobs_and_seed=False)


def _explain(arguments: Namespace) -> None:
    if bool(arguments.paths) == (arguments.prediction is not None) or (arguments.paths and arguments.answer):
        raise InputError("Give either a file of predictions, or --task, --prediction and --answer.")
    arguments.where += [f"id={arguments.id}"] if arguments.id else []
    given = arguments.paths or [{"prediction": arguments.prediction, "answer": arguments.answer}]
    row, explanation = find_and_explain(given, arguments.row, options.options_of(arguments))
    title = f"{row.task[0]}: {row.place(0)}" if row.origin[0].file else row.task[0]
    output.present(explanation_views(explanation, title), arguments)


# mini fit, mini estimate and mini filter

_SCORES = "a score table (item, dataset, then a column a model), or runs, each a model"
_SUBSET = "a subset file, or the folder of MiniLongBench's published files"


def _add_mini(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True)
    fit = actions.add_parser("fit", help="choose a subset")
    fit.add_argument("scores", nargs="+", metavar="SCORES", help=_SCORES)
    fit.add_argument("--size", type=int, required=True, metavar="N", help="how many items to choose")
    fit.add_argument("--out", required=True, metavar="SUBSET.json")
    fit.add_argument("--method", choices=("gaussian", "paper"), default="gaussian", help="paper is MiniLongBench's")
    fit.add_argument("--item-embeddings", metavar="FILE", help="for the paper's method: a table of item and numbers")
    fit.add_argument("--item-texts", metavar="DATASET", help="for the paper's method: embed these with --item-embedder")
    fit.add_argument("--item-embedder", metavar="NAME", help="a sentence-transformers model or folder")
    options.add_shared(fit, _mini_fit)

    estimate = actions.add_parser("estimate", help="estimate the whole benchmark's score")
    estimate.add_argument("subset", metavar="SUBSET", help=_SUBSET)
    estimate.add_argument("scores", nargs="+", metavar="SCORES", help=_SCORES)
    options.add_shared(estimate, _mini_estimate)

    keep = actions.add_parser("filter", help="cut a dataset down to a subset's items")
    keep.add_argument("subset", metavar="SUBSET", help=_SUBSET)
    keep.add_argument("dataset", nargs="+", metavar="DATASET", help="the benchmark's files or folder")
    keep.add_argument("--out", required=True, metavar="FILE", help="JSON Lines")
    options.add_quiet(keep)
    keep.set_defaults(run=_mini_filter)


def _scores(arguments: Namespace) -> lbmetrics.mini.ScoreTable | dict[str, Report]:
    from lbmetrics.mini.items import is_score_table

    first, *others = arguments.scores
    if not others and os.path.isfile(first) and is_score_table(first):
        if flag := next(options.scoring_flags(arguments), None):
            raise InputError(f"{flag} is for runs, and {first} is a score table. Leave it out.")
        return lbmetrics.mini.ScoreTable.read(first)
    try:
        with output.progress_bar() as progress:
            chosen = options.options_of(arguments, progress)
            found = find_each(arguments.scores, chosen)
            output.check_files(arguments, {path for run in found for path in run.protected})
            return {run.name: Report(run) for run in runs_with_rows(found, chosen)}
    except InputError as error:
        if error.code != NOT_PREDICTIONS:
            raise
        table = "If it is a score table, give it alone, with rows under the columns item, dataset and one a model."
        raise InputError(f"{error} {table}", code=error.code, path=error.path, line=error.line) from None


def _mini_fit(arguments: Namespace) -> None:
    from lbmetrics.mini.estimation import item_texts
    from lbmetrics.mini.items import as_table
    from lbmetrics.mini.subset import subset_views

    given = [*arguments.scores, *filter(None, [arguments.item_embeddings])]
    texts = [source.name for source in dataset_inputs(arguments.item_texts)] if arguments.item_texts else []
    output.check_files(arguments, [*given, *texts])
    scores = _scores(arguments)
    subset = lbmetrics.mini.fit(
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


def _mini_estimate(arguments: Namespace) -> None:
    estimates = lbmetrics.mini.estimate(arguments.subset, _scores(arguments))
    output.present(estimates._views(), arguments, estimates.warnings)


def _mini_filter(arguments: Namespace) -> None:
    output.check_files(arguments, [arguments.subset])
    count = lbmetrics.mini.filter_dataset(arguments.subset, arguments.dataset, arguments.out)
    output.show(f"Wrote {count:,} items.\n")


# tasks and profiles


def _add_tasks(parser: ArgumentParser) -> None:
    parser.add_argument("--benchmark", choices=catalogue.benchmarks())
    options.add_format(parser)
    parser.set_defaults(run=_tasks)


def _tasks(arguments: Namespace) -> None:
    from lbmetrics.scoring.scorer import listed_tasks

    names = ("title", "benchmark", "primary_task", "context_requirement", "metric")
    rows, records = [], []
    for task, declared in listed_tasks(arguments.benchmark):
        rows.append((task.title, declared.name, task.group, task.context_requirement or "", task.metric.name))
        values = (task.title, declared.family, task.group, task.context_requirement, task.metric.name)
        records.append({"name": task.name, **dict(zip(names, values, strict=True))})
    grid = Grid(("Task", "Benchmark", "Primary task or category", "Context", "Metric"), rows, 5)
    document = Document("Scorers", [grid], [faults] if (faults := catalogue.entry_point_faults().strip()) else [])
    output.present(Views(lambda: [document], lambda: {"tasks": records}, lambda: records), arguments)


def _add_profiles(parser: ArgumentParser) -> None:
    options.add_format(parser)
    parser.set_defaults(run=_profiles)


def _profiles(arguments: Namespace) -> None:
    headers, rows = ("Switch", "Meaning", "Profiles"), []
    for switch, values in SWITCHES.items():
        for value, meaning in values.items():
            names = [name for name, profile in PROFILES.items() if getattr(profile, switch) == value]
            names += [
                f"{name} (on {benchmark.name})"
                for benchmark in catalogue.BUILT_IN.values()
                for name, changes in benchmark.tools.changes.items()
                if changes.get(switch) == value
            ]
            rows.append((f"{switch}={value}", meaning, "official" if "official" in names else ", ".join(names)))
    document = Document("Switches", [Grid(headers, rows, 3)], ["A profile has the official value unless it is listed."])
    record = {"profiles": {name: profile.switches for name, profile in PROFILES.items()}, "switches": SWITCHES}
    lines = [dict(zip(map(str.lower, headers), row, strict=True)) for row in rows]
    output.present(Views(lambda: [document], lambda: record, lambda: lines), arguments)


COMMANDS = {
    "score": (_add_score, "score a run"),
    "table": (_add_table, "set the runs of a folder of experiments side by side"),
    "compare": (_add_compare, "compare runs, question by question"),
    "analyze": (_add_analyze, "score by length, the language gap, a place on the leaderboard, and weak tasks"),
    "diagnose": (_add_diagnose, "show where a run's points went, and the cures"),
    "audit": (_add_audit, "find points lost to format, or how other numbers were made"),
    "explain": (_add_explain, "show why one row got its score"),
    "mini": (_add_mini, "estimate a benchmark from a small subset"),
    "tasks": (_add_tasks, "list the scorers"),
    "profiles": (_add_profiles, "list the profiles and their switches"),
}
"""For each command, the function that adds its flags to a parser, and its line in the help."""
