"""What a path says of its rows, by a pattern that a benchmark or the caller declares: their task, length and run."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lbmetrics.errors import InputError, brief
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import Listed, Namespace

# The parts of a file's name: its suffix, its shard mark, and the rest.

DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".eval", ".parquet", ".csv", ".tsv")
_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, DATA_SUFFIXES))})(?:[._](\d+))?(?:\.gz|\.txt)?$", re.IGNORECASE)
_SHARD = re.compile(r"[._-](?:\d+[-_]of[-_]\d+|(?:part|shard|rank|chunk)[-_]?\d+)$", re.IGNORECASE)


def data_suffix(path: Path) -> str:
    """`.jsonl` for run.jsonl, run.jsonl.gz, run.jsonl_0 and Notepad's run.jsonl.txt. For other kinds it is empty."""
    return found[1].lower() if (found := _SUFFIX.search(path.name)) else ""


def stem(path: Path) -> str:
    """The name without its suffix. A shard's number that follows the suffix is kept, as in run_part0."""
    name = _SUFFIX.sub(lambda found: f"_part{found[2]}" if found[2] else "", path.name)
    return name.removesuffix(".gz").removesuffix(".txt")


def run_name(path: Path) -> str:
    """The stem without a shard number."""
    return _SHARD.sub("", stem(path))


TASK = "\0"  # stands in for the task's name in a part of a path, which cannot hold it
_PATHS_REMEMBERED = 2048  # finding, naming and each piece of the scoring all ask about the same ones
_ANYWHERE = ("*{task}*", "*{task}*/*")
_PLACEHOLDER = re.compile(r"(\*|\{\w*\})")


@dataclass(frozen=True)
class PathMeaning:
    parts: tuple[str, ...]
    """The folders and the stem, without what only says the length, and with `TASK` in place of the task's name."""
    length: str | None = None
    listed: Listed | None = None
    task_text: str = ""
    """The task's name as the path has it."""
    is_loose: bool = False
    """Whether that name is one word among others, and so may be a part of the run's name."""


@functools.lru_cache(maxsize=_PATHS_REMEMBERED)
def meaning_in(namespace: Namespace, path: Path, task: str | None = None, *, anywhere: bool = False) -> PathMeaning:
    """By the first of the benchmarks' patterns that fits an absolute path.

    With a `task`, only that one's name is looked for. With `anywhere`, a name counts outside the patterns too.
    """
    declared = dict.fromkeys(pattern for benchmark in namespace.benchmarks for pattern in benchmark.files.paths)
    for meaning in _matches((*declared, *_ANYWHERE) if anywhere else declared, path, namespace):
        if not meaning.listed or task in (None, meaning.listed.task.name):
            return meaning
    return PathMeaning((*path.parent.parts[1:], stem(path)))


def marked_benchmark(path: Path) -> Benchmark | None:
    """The benchmark that the path picks out of a family, whose files look alike."""
    namespace = catalogue.longbench()
    listed = meaning_in(namespace, path).listed
    if listed and listed.benchmark.family != listed.benchmark.name:
        return listed.benchmark
    marked = (other for other in namespace.benchmarks if any(_matches(other.files.marks, path, namespace)))
    return next(marked, None)


def is_declared_no_run(path: Path) -> bool:
    return any(
        any(_matches(benchmark.files.not_runs, path, catalogue.namespace_of(benchmark)))
        for benchmark in catalogue.benchmarks().values()
    )


def task_in(path: Path) -> Listed | None:
    """The task that a path names, where there is no row to go by."""
    return next(filter(None, (meaning_in(namespace, path).listed for namespace in catalogue.namespaces())), None)


def _matches(patterns: Iterable[str], path: Path, namespace: Namespace) -> Iterator[PathMeaning]:
    """A pattern is tried on the end of the path once for each task's name there, the longest first."""
    parts = [*path.parent.parts[1:], run_name(path)]
    shard_mark = stem(path).removeprefix(parts[-1])
    for pattern in patterns:
        depth = pattern.count("/") + 1
        end = "/".join(parts[-depth:])
        words = sorted(namespace.pattern.finditer(end), key=lambda word: -len(word[1]))
        for word in words if "{task}" in pattern else [None]:
            marked = end[: word.start()] + TASK + end[word.end() :] if word else end
            if not (found := _compiled(pattern, TASK, re.IGNORECASE).fullmatch(marked)):
                continue
            if length := found.groupdict().get("length"):  # of such a path, only the wildcards' text tells runs apart
                length_group = found.re.groupindex["length"]
                marked = "".join(text for group, text in enumerate(found.groups(), 1) if group != length_group)
            yield PathMeaning(
                parts=(*parts[:-depth], *(marked + shard_mark).split("/")),
                length=length,
                listed=word and namespace.find(word[1]),
                task_text=word[0] if word else "",
                is_loose="*{task}" in pattern or "{task}*" in pattern,
            )


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str, tasks: str, flags: int = 0) -> re.Pattern[str]:
    """`tasks` is what `{task}` stands for. The groups hold the placeholders, but for `{number}`, and the slashes."""
    meanings = {
        "*": "([^/]*)",
        "{run}": "(?P<run>[^/]+?)",
        "{task}": f"(?P<task>(?i:{tasks}))",
        "{length}": "(?P<length>[0-9]{4,12}|[0-9]{1,4}[kmKM])",
        "{number}": "[0-9]+",
    }
    expression = ""
    for position, piece in enumerate(_PLACEHOLDER.split(pattern)):
        if position % 2 and piece not in meanings:
            raise InputError(f"The pattern cannot have {brief(piece)}. Use {{run}}, {{task}}, {{length}} and *.")
        expression += meanings[piece] if position % 2 else re.escape(piece).replace("/", "(/)")
        if piece in ("{run}", "{task}", "{length}"):  # a second one must hold the same text
            meanings[piece] = f"(?P={piece[1:-1]})"
    return re.compile(expression, flags)


@dataclass(frozen=True)
class PatternMatch:
    """What the caller's own pattern says of one file."""

    run: str = ""
    task: str | None = None
    length: str | None = None


def declared_by(pattern: str, relative_path: str) -> PatternMatch | None:
    """`None` if the path does not fit the caller's pattern."""
    found = _compiled(pattern.removeprefix("./"), _any_task(*catalogue.namespaces())).fullmatch(relative_path)
    return PatternMatch(**found.groupdict()) if found else None


@functools.lru_cache(maxsize=1)
def _any_task(*namespaces: Namespace) -> str:
    spellings = (spelling for namespace in namespaces for spelling in namespace.spellings)
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
