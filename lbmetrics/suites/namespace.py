"""The names by which files and callers know the tasks of one benchmark, or of one family of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from lbmetrics.base.words import without
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task


class Listed(NamedTuple):
    """A task, with the benchmark that its name stands for."""

    task: Task
    benchmark: Benchmark

    @property
    def full_name(self) -> str:
        return f"{self.benchmark.name}/{self.task.name}"


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


class Namespace:
    def __init__(self, benchmarks: Sequence[Benchmark], own_tasks: Sequence[Listed] = ()) -> None:
        """`own_tasks` are those from `register_scorer`."""
        self.benchmarks, self.own_tasks = tuple(benchmarks), tuple(own_tasks)
        self.by_name = {benchmark.name: benchmark for benchmark in benchmarks}
        self._listed = {
            _folded(spelling): Listed(task, benchmark)
            for benchmark in benchmarks
            for spelling, task in benchmark.spellings().items()
        }
        self._listed.update((_folded(listed.task.name), listed) for listed in own_tasks)

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(self._listed)

    @property
    def listed(self) -> list[Listed]:
        """Each task once."""
        return [listed for spelling, listed in self._listed.items() if spelling == _folded(listed.task.name)]

    def find(self, name: str) -> Listed | None:
        """The task with this name or full title, in any case, and with or without its benchmark's name before it."""
        if listed := self._listed.get(_folded(name)):
            return listed
        prefix, _, rest = name.partition("/")
        benchmark = next((own for own in self.benchmarks if own.name.casefold() == _folded(prefix)), None)
        listed = self._listed.get(_folded(rest))
        if benchmark and listed and listed.benchmark.family == benchmark.family:
            return Listed(listed.task, benchmark)
        return None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds a task's name as a whole word, with the benchmark's name that harnesses put before it."""
        names = "|".join(map(re.escape, sorted(self._listed, key=len, reverse=True)))
        prefixes = [prefix for own in self.benchmarks for prefix in own.files.prefixes]
        prefix = f"(?:(?:{'|'.join(map(re.escape, prefixes))})[-_])?" if prefixes else ""
        return re.compile(rf"(?<![a-z0-9]){prefix}({names})(?![a-z0-9])", re.IGNORECASE | re.ASCII)

    def without_tasks(self, text: str) -> str:
        return without(self.pattern, text)

    def longest_in(self, text: str) -> re.Match[str] | None:
        return max(self.pattern.finditer(text), key=lambda found: len(found[1]), default=None)
