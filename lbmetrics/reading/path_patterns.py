"""What a path says of its rows, by a pattern that a benchmark or the caller declares: their task, length and run."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
_LENGTH = "(?P<length>[0-9]{4,12}|[0-9]{1,4}[km])"
_PLACEHOLDERS = {"*": "(.*)", "{task}": f"({TASK})", "{length}": _LENGTH, "{number}": "[0-9]+"}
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
    is_ambiguous: bool = False
    """Whether those other words name another task."""


def meaning_in(namespace: Namespace, path: Path, task: str | None = None, *, anywhere: bool = False) -> PathMeaning:
    """By the first of the benchmarks' patterns that fits.

    With a `task`, only that one's name is looked for. With `anywhere`, a name counts outside the patterns too.
    """
    return _meaning_in(namespace, os.path.abspath(path), task, anywhere)


@functools.lru_cache(maxsize=_PATHS_REMEMBERED)
def _meaning_in(namespace: Namespace, absolute_path: str, task: str | None, anywhere: bool) -> PathMeaning:
    path = Path(absolute_path)
    declared = dict.fromkeys(pattern for benchmark in namespace.benchmarks for pattern in benchmark.files.paths)
    for meaning in _matches((*declared, *_ANYWHERE) if anywhere else declared, path, namespace):
        if not meaning.listed or task in (None, meaning.listed.task.name):
            return meaning
    return PathMeaning((*path.parent.parts[1:], stem(path)))


def marked_benchmark(path: Path, task: str | None = None) -> Benchmark | None:
    """The benchmark that the path picks out of a family, whose files look alike."""
    return _marked_benchmark(catalogue.longbench(), os.path.abspath(path), task)


@functools.lru_cache(maxsize=_PATHS_REMEMBERED)
def _marked_benchmark(namespace: Namespace, absolute_path: str, task: str | None) -> Benchmark | None:
    path = Path(absolute_path)
    listed = meaning_in(namespace, path, task).listed
    if listed and listed.benchmark.family != listed.benchmark.name:
        return listed.benchmark
    return next(
        (benchmark for benchmark in namespace.benchmarks if any(_matches(benchmark.files.marks, path, namespace))), None
    )


def is_declared_no_run(path: Path) -> bool:
    path = Path(os.path.abspath(path))
    return any(
        any(_matches(benchmark.files.not_runs, path, catalogue.namespace_of(benchmark)))
        for benchmark in catalogue.benchmarks().values()
    )


def task_in(path: Path) -> Listed | None:
    """The task that a path names, where there is no row to go by."""
    return next(filter(None, (meaning_in(namespace, path).listed for namespace in catalogue.namespaces())), None)


def _matches(patterns: Iterable[str], path: Path, namespace: Namespace) -> Iterator[PathMeaning]:
    parts = [*path.parent.parts[1:], run_name(path)]
    shard_mark = stem(path).removeprefix(parts[-1])
    for pattern in patterns:
        wanted = pattern.split("/")
        start, end = parts[: -len(wanted)], parts[-len(wanted) :]
        for filled in _with_a_task_replaced(end, wanted, namespace) if len(wanted) <= len(parts) else ():
            found = list(filter(None, map(re.Pattern.fullmatch, map(_compiled, wanted), filled.parts)))
            if len(found) == len(wanted):
                length = next((part["length"] for part in found if "length" in part.re.groupindex), None)
                *folders, name = map(_free_text, found) if length else filled.parts
                is_loose = "*{task}" in pattern or "{task}*" in pattern
                yield replace(
                    filled,
                    parts=(*start, *folders, name + shard_mark),
                    length=length,
                    is_loose=is_loose,
                    is_ambiguous=filled.is_ambiguous and is_loose,
                )


def _with_a_task_replaced(parts: Sequence[str], wanted: Sequence[str], namespace: Namespace) -> Iterator[PathMeaning]:
    """Once for each task's name in the part where the pattern wants one, the longest first."""
    place = next((place for place, piece in enumerate(wanted) if "{task}" in piece), None)
    if place is None:
        yield PathMeaning(tuple(parts))
        return
    text = parts[place]
    words = sorted(namespace.pattern.finditer(text), key=lambda word: -len(word[1]))
    tasks = {listed.task.name for word in words if (listed := namespace.find(word[1]))}
    for word in words:
        filled = (*parts[:place], text[: word.start()] + TASK + text[word.end() :], *parts[place + 1 :])
        yield PathMeaning(filled, None, namespace.find(word[1]), word[0], is_ambiguous=len(tasks) > 1)


def _free_text(found: re.Match[str]) -> str:
    length = found.re.groupindex.get("length")
    return "".join(text for number, text in enumerate(found.groups(), 1) if number != length)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = _PLACEHOLDER.split(pattern)
    return re.compile("".join(_PLACEHOLDERS.get(piece) or re.escape(piece) for piece in pieces), re.I | re.DOTALL)


@dataclass(frozen=True)
class PatternMatch:
    """What the caller's own pattern says of one file."""

    run: str = ""
    task: str | None = None
    length: str | None = None


def declared_by(pattern: str, relative_path: str) -> PatternMatch | None:
    """`None` if the path does not fit the caller's pattern."""
    spellings = tuple(spelling for namespace in catalogue.namespaces() for spelling in namespace.spellings)
    found = _compiled_for_caller(pattern, spellings).fullmatch(relative_path)
    return PatternMatch(**found.groupdict()) if found else None


@functools.lru_cache(maxsize=16)
def _compiled_for_caller(pattern: str, spellings: tuple[str, ...]) -> re.Pattern[str]:
    tasks = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    meanings = {
        "*": "[^/]*",
        "{run}": "(?P<run>[^/]+?)",
        "{task}": f"(?P<task>(?i:{tasks}))",
        "{length}": f"(?i:{_LENGTH})",
    }
    expression = ""
    for position, piece in enumerate(_PLACEHOLDER.split(pattern.removeprefix("./"))):
        if position % 2 and piece not in meanings:
            raise InputError(f"The pattern cannot have {brief(piece)}. Use {{run}}, {{task}}, {{length}} and *.")
        expression += meanings[piece] if position % 2 else re.escape(piece)
        if position % 2 and piece != "*":  # a second one must hold the same text
            meanings[piece] = f"(?P={piece[1:-1]})"
    return re.compile(expression)
