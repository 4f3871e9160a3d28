"""The options that several commands share, and the keywords that they become."""

from __future__ import annotations

import argparse
import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from lbmetrics.api.evaluation import evaluate
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.result import FORMATS
from lbmetrics.profiles import PROFILES, SWITCHES, check_switch_names
from lbmetrics.reading.options import Options, Progress, options_for
from lbmetrics.suites import catalogue
from lbmetrics.suites.scoresheet import STORED
from lbmetrics.text.embedder import OFFICIAL_MODEL, Embedder


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()


def _edges(text: str) -> list[int]:
    try:
        return [int(edge.strip().lower().replace("k", "000")) for edge in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 4000,8000") from None


def add_shared(
    parser: argparse.ArgumentParser,
    run: Callable[[argparse.Namespace], int | None],
    *,
    more_formats: Sequence[str] = (),
    with_jobs_and_seed: bool = True,
) -> None:
    """The flags of every command that scores. `run` carries the command out."""
    parser.set_defaults(run=run, jobs=None)
    add_format(parser, *more_formats)
    if with_jobs_and_seed:
        add = parser.add_argument
        add("--jobs", type=int, metavar="N", help="processes (default: the cores, when the work repays it)")
        add("--seed", type=int, help="for the intervals (default: 0)")
    _add_scoring(parser)


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("--format", choices=(*FORMATS, *more), default="table", help="what to print (default: table)")
    add_quiet(parser)


def add_quiet(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--quiet", action="store_true", help="print no warnings")
    either.add_argument("--verbose", action="store_true", help="print every warning in full")


def _add_scoring(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scoring").add_argument
    add("--benchmark", metavar="NAME", help=f"{', '.join(catalogue.benchmarks())} (default: recognised from the rows)")
    add("--metric", metavar="NAME", help="score every row by this metric, such as contains or exact_match")
    add("--profile", metavar="NAME", help=f"{', '.join(PROFILES)} (default: the benchmark's official scorer)")
    add("--set", type=_assignment, action="append", default=[], metavar="SWITCH=VALUE", help="see `lbmetrics profiles`")
    add("--stop", action="append", metavar="TEXT", help="cut each reply where this text begins; \\n is a line break")
    add("--code-similarity", choices=SWITCHES["code_similarity"], help="short for --set code_similarity=...")
    add("--length-edges", type=_edges, metavar="N,N", help="LongBench-E's buckets (default: 4000,8000)")
    add(
        "--embedder",
        metavar="NAME",
        help="a sentence-transformers model or folder for T4; `official` is Qwen/Qwen3-Embedding-8B, and "
        "`stored` takes T4 from the rows' own scores",
    )
    add("--embedder-url", metavar="URL", help="get that model from this /v1 server; its key goes in LBMETRICS_API_KEY")
    add("--embedding-cache", metavar="FOLDER", help="keep embeddings here between runs")
    add = parser.add_argument_group("reading").add_argument
    add("--where", action="append", default=[], metavar="FIELD=VALUE", help="keep only these rows; != works too")
    add(
        "--field",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="as in prediction=output.text",
    )
    add("--task", metavar="NAME", help="the task of rows that name none")
    add("--pattern", help="how the files lie below the path, as in {length}/{run}/{task}.jsonl; * is any text")
    add("--dataset", metavar="PATH", help="join rows by id to this file or folder, which holds the gold")
    add("--encoding", help="of predictions that are not UTF-8 or UTF-16, such as gb18030 or cp1252")
    add("--skip-bad-rows", action="store_true", help="count broken rows and go on")
    add(
        "--unescape-newlines",
        action=argparse.BooleanOptionalAction,
        help="read backslash-n in CSV predictions as a line break (default: if the file has no real one)",
    )


def add_choice_of_runs(parser: argparse.ArgumentParser) -> None:
    """For the commands that set runs side by side."""
    add = parser.add_argument
    add(
        "--columns",
        metavar="NAME,...",
        help="the columns to show, or english or chinese; datasets named here are the ones averaged",
    )
    means = dict.fromkeys(mean for benchmark in catalogue.benchmarks().values() for mean in benchmark.means)
    add("--mean", choices=means, help="which of the benchmark's averages to show (default: its own)")
    add("--exclude", action="append", metavar="GLOB", help="leave out the runs with such a name")
    add("--rename", action="append", metavar="OLD=NEW", help="show a run, or a word in the runs' names, as NEW")
    add("--html", metavar="FILE", help="also write a self-contained page")
    add("--cache", metavar="FOLDER", help="keep scored runs here, and score only those that are new or changed")


def _embedder(arguments: argparse.Namespace) -> Embedder | str | None:
    if (model := arguments.embedder) in (None, STORED):
        if arguments.embedding_cache or arguments.embedder_url:
            raise InputError("--embedding-cache and --embedder-url need a model. Pass --embedder NAME too.")
        return STORED if model else None
    if arguments.embedder_url:
        from lbmetrics.integrations.embedding_server import ServerEmbedder

        name = OFFICIAL_MODEL if model == "official" else model
        model = ServerEmbedder(arguments.embedder_url, name, api_key=os.environ.get("LBMETRICS_API_KEY"))
    return Embedder(model, cache=arguments.embedding_cache)


def keywords_of(arguments: argparse.Namespace, function: Callable[..., object] = evaluate) -> dict[str, Any]:
    """The flags, as the keywords of a public function. Most have the same name as their keyword."""
    _, *names = inspect.signature(function).parameters
    keywords = {name: getattr(arguments, name) for name in names if name in arguments}
    if getattr(arguments, "html", None) or getattr(arguments, "rows", None):
        keywords["keep_text"] = True
    fields = _without_conflicts("--field", arguments.field)
    return {**keywords, "fields": fields, "embedder": _embedder(arguments), **_switches(arguments)}


def scoring_flags(arguments: argparse.Namespace) -> Iterator[str]:
    """The flags for reading and scoring that were given, as words that could be typed again."""
    parser = argparse.ArgumentParser()
    _add_scoring(parser)
    for name in vars(parser.parse_args([])):
        flag, given = f"--{name.replace('_', '-')}", getattr(arguments, name, None)
        if given is True:
            yield flag
        elif given is False and name == "unescape_newlines":
            yield "--no-unescape-newlines"
        elif name == "length_edges" and given:
            yield from (flag, ",".join(map(str, given)))
        elif given:
            for value in given if isinstance(given, list) else [given]:
                yield from (flag, "=".join(value) if isinstance(value, tuple) else value)


def options_of(arguments: argparse.Namespace, progress: Progress | None = None) -> Options:
    """The same keywords, checked, for the commands that have no public function to call."""
    keywords: Any = {**keywords_of(arguments), "progress": progress}
    return options_for(evaluate, keywords.pop("profile"), keywords)


def _switches(arguments: argparse.Namespace) -> dict[str, str]:
    given = [(name.replace("-", "_"), value) for name, value in arguments.set]
    check_switch_names(name for name, _ in given)
    if arguments.code_similarity:
        given.append(("code_similarity", arguments.code_similarity))
    if arguments.stop:
        given.append(("stop", json.dumps([stop.replace("\\n", "\n") for stop in arguments.stop])))
    return _without_conflicts("The switch", given)


def _without_conflicts(what: str, assignments: Iterable[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in assignments:
        if values.setdefault(name, value) != value:
            raise InputError(f"{what} {name} is given as both {brief(values[name])} and {brief(value)}. Keep one.")
    return values
