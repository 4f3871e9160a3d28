"""What a path tells of its rows, by the patterns that the benchmarks declare: their task, length and benchmark."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lbmetrics.reading.file_names import run_name, stem
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.namespace import Listed, Namespace

_PATHS_REMEMBERED = 2048  # finding, naming and each piece of the scoring all ask about the same ones
_UNDECLARED = ("*{task}*", "*{task}*/*")
TASK = "\0"  # stands in for the task's name in a part of a path, which cannot hold it
_PLACEHOLDERS = {
    "*": "(.*)",
    "{task}": TASK,
    "{length}": "(?P<length>[0-9]{4,12}|[0-9]{1,4}[km])",
    "{number}": "[0-9]+",
}


class Slot(NamedTuple):
    """Where a task's name stands in a path."""

    part: int
    """-1 for the file's name, -2 for its folder's, and so on."""
    start: int
    end: int


class _Match(NamedTuple):
    pattern: str
    listed: Listed | None
    slot: Slot | None
    length: str | None
    free_text: tuple[str, ...]
    """What stands for `*` in each of the pattern's folders."""


@dataclass(frozen=True)
class PathMeaning:
    """What a path means in one benchmark, or one family of them."""

    parts: tuple[str, ...]
    """Its folders and its stem. What only says the length is blank, so that the lengths of one run meet."""
    length: str | None
    listed: Listed | None = None
    slots: tuple[Slot, ...] = ()
    """Where its name stands, the likeliest first."""
    pattern: str = ""
    """The one that gave the task."""
    is_declared: bool = False
    """Whether the benchmark declares that pattern. Otherwise the task's name only stands somewhere in the path."""
    rivals: tuple[str, ...] = ()
    """The other tasks that it could be taken to name."""

    @property
    def slot(self) -> Slot | None:
        return self.slots[0] if self.slots else None

    @property
    def is_loose(self) -> bool:
        """Whether the task's name is one word among others, and so may be a part of the run's name."""
        return "*{task}" in self.pattern or "{task}*" in self.pattern


def meaning_in(namespace: Namespace, path: Path, task: str | None = None) -> PathMeaning:
    """With a `task`, only that one's name is looked for."""
    return _meaning_in(namespace, os.path.abspath(path), task)


@functools.lru_cache(maxsize=_PATHS_REMEMBERED)
def _meaning_in(namespace: Namespace, absolute_path: str, task: str | None) -> PathMeaning:
    path = Path(absolute_path)
    patterns = dict.fromkeys(pattern for benchmark in namespace.benchmarks for pattern in benchmark.files.paths)
    declared = list(_matches(patterns, path, namespace))
    parts = [*path.parent.parts[1:], stem(path)]
    with_length = next((match for match in declared if match.length), None)
    if with_length:
        parts[-1 - len(with_length.free_text) : -1] = with_length.free_text
    length = with_length and with_length.length
    for matches in (declared, _matches(_UNDECLARED, path, namespace)):
        by_task: dict[str, list[_Match]] = {}
        for match in matches:
            if match.listed and task in (None, match.listed.task.name):
                by_task.setdefault(match.listed.task.name, []).append(match)
        if by_task:
            first, *_ = own = next(iter(by_task.values()))
            slots = (match.slot for match in own if match.slot and first.slot and match.slot.part == first.slot.part)
            return PathMeaning(
                parts=tuple(parts),
                length=length,
                listed=first.listed,
                slots=tuple(dict.fromkeys(slots)),
                pattern=first.pattern,
                is_declared=matches is declared,
                rivals=tuple(by_task)[1:],
            )
    return PathMeaning(tuple(parts), length)


def marked_benchmark(path: Path, task: str | None = None) -> Benchmark | None:
    """The benchmark that the path picks out of a family, whose files look alike."""
    return _marked_benchmark(catalogue.longbench(), os.path.abspath(path), task)


@functools.lru_cache(maxsize=_PATHS_REMEMBERED)
def _marked_benchmark(namespace: Namespace, absolute_path: str, task: str | None) -> Benchmark | None:
    path = Path(absolute_path)
    listed = meaning_in(namespace, path, task).listed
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
        if len(wanted) > len(parts):
            continue
        end = parts[-len(wanted) :]
        for listed, slot in _slots(wanted, end, namespace):
            filled = list(end)
            if slot:
                filled[slot.part] = end[slot.part][: slot.start] + TASK + end[slot.part][slot.end :]
            found = list(
                filter(None, (_compiled(own).fullmatch(part) for own, part in zip(wanted, filled, strict=True)))
            )
            if len(found) == len(wanted):
                length = next((own["length"] for own in found if "length" in own.re.groupindex), None)
                yield _Match(pattern, listed, slot, length, tuple(map(_free_text, found[:-1])))


def _slots(
    wanted: Sequence[str], parts: Sequence[str], namespace: Namespace
) -> list[tuple[Listed | None, Slot | None]]:
    """Each task's name in the part where the pattern wants one, the longest first."""
    part = next((index - len(wanted) for index, own in enumerate(wanted) if "{task}" in own), None)
    if part is None:
        return [(None, None)]
    return _slots_in(parts[part], part, namespace)


@functools.lru_cache(maxsize=_PATHS_REMEMBERED)
def _slots_in(text: str, part: int, namespace: Namespace) -> list[tuple[Listed | None, Slot | None]]:
    words = sorted(namespace.pattern.finditer(text), key=lambda word: -len(word[1]))
    return [(namespace.find(word[1]), Slot(part, *word.span())) for word in words]


def _free_text(found: re.Match[str]) -> str:
    length = found.re.groupindex.get("length")
    return "".join(text for number, text in enumerate(found.groups(), 1) if number != length)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\*|\{\w+\})", pattern)
    return re.compile("".join(_PLACEHOLDERS.get(piece) or re.escape(piece) for piece in pieces), re.I | re.DOTALL)
