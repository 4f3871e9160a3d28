"""What a path tells of its rows, by the patterns that the benchmarks declare: their task, length and benchmark."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lbmetrics.reading.file_names import run_name
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.namespace import Listed, Namespace

_UNDECLARED = ("*{task}*", "*{task}*/*")
_TASK = "\0"  # stands in for the task's name in a part of a path, which cannot hold it
_PLACEHOLDERS = {
    "*": "(.*)",
    "{task}": _TASK,
    "{length}": "(?P<length>[0-9]{4,12}|[0-9]{1,4}[km])",
    "{number}": "[0-9]+",
}


class _Match(NamedTuple):
    listed: Listed | None
    length: str | None
    run_path: Path


@dataclass(frozen=True)
class PathMeaning:
    """What a path means in one benchmark, or one family of them."""

    listed: Listed | None
    is_declared: bool
    """Whether a declared pattern gave the task. Otherwise its name only stands somewhere in the path."""
    length: str | None
    run_path: Path
    """The path without the parts that say the length, so that the lengths of one run meet in it."""


def meaning_in(namespace: Namespace, path: Path) -> PathMeaning:
    path = Path(os.path.abspath(path))
    patterns = dict.fromkeys(pattern for benchmark in namespace.benchmarks for pattern in benchmark.files.paths)
    declared = list(_matches(patterns, path, namespace))
    listed = next((match.listed for match in declared if match.listed), None)
    with_length = next((match for match in declared if match.length), _Match(None, None, path))
    is_declared = listed is not None
    listed = listed or next((match.listed for match in _matches(_UNDECLARED, path, namespace)), None)
    return PathMeaning(listed, is_declared, with_length.length, with_length.run_path)


def marked_benchmark(path: Path) -> Benchmark | None:
    """The benchmark that the path picks out of a family, whose files look alike."""
    path, namespace = Path(os.path.abspath(path)), catalogue.longbench()
    listed = meaning_in(namespace, path).listed
    if listed and listed.benchmark.family != listed.benchmark.name:
        return listed.benchmark
    return next((own for own in namespace.benchmarks if any(_matches(own.files.marks, path, namespace))), None)


def is_declared_no_run(path: Path) -> bool:
    path = Path(os.path.abspath(path))
    return any(
        any(_matches(benchmark.files.not_runs, path, catalogue.namespace_of(benchmark)))
        for benchmark in catalogue.benchmarks().values()
    )


def task_in(path: Path) -> Listed | None:
    """The task that a path names, where there is no row to go by."""
    meanings = (meaning_in(namespace, path) for namespace in catalogue.namespaces())
    longbench = next(meanings)
    return longbench.listed or next((meaning.listed for meaning in meanings if meaning.is_declared), None)


def _matches(patterns: Iterable[str], path: Path, namespace: Namespace) -> Iterator[_Match]:
    parts = [*path.parent.parts[1:], run_name(path)]
    for pattern in patterns:
        wanted = pattern.split("/")
        if len(wanted) <= len(parts) and (match := _match(wanted, parts[-len(wanted) :], path, namespace)):
            yield match


def _match(wanted: Sequence[str], parts: Sequence[str], path: Path, namespace: Namespace) -> _Match | None:
    listed, length, free_text = None, None, []
    for pattern, part in zip(wanted, parts, strict=True):
        if "{task}" in pattern:
            if not (word := namespace.longest_in(part)):
                return None
            listed, part = namespace.find(word[1]), part[: word.start()] + _TASK + part[word.end() :]
        if not (found := _compiled(pattern).fullmatch(part)):
            return None
        length = found.groupdict().get("length", length)
        counted = (text for number, text in enumerate(found.groups(), 1) if number != found.re.groupindex.get("length"))
        free_text.append("".join(counted))
    return _Match(listed, length, path.parents[len(wanted) - 1].joinpath(*free_text[:-1], path.name))


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\*|\{\w+\})", pattern)
    return re.compile("".join(_PLACEHOLDERS.get(piece) or re.escape(piece) for piece in pieces), re.I | re.DOTALL)
