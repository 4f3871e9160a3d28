"""What readers hand on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from lbmetrics.errors import InputError

Records = Iterator[tuple[int, Any]]
"""A container's entries, each with its line, or with its row number negated where there are no lines.

A broken entry is an `InputError` in place of its value, so that reading can go on past it.
"""


def place(file: str, line: int) -> str:
    return ", ".join(filter(None, (file, f"line {line}" if line > 0 else f"row {-line}")))


class NotPredictions(InputError):
    """A file holds something else. That is an error if the user named the file, but not if it was in a folder."""


class KnownTask(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def benchmark(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def languages(self) -> tuple[str, ...]: ...
    @property
    def context_requirement(self) -> str | None: ...
    @property
    def is_code(self) -> bool: ...
    def check_gold(self, answers: Sequence[str], classes: Sequence[str] | None) -> None: ...


class Catalogue(Protocol):
    """The task names that a reader should recognise."""

    def find_task(self, name: str) -> KnownTask | None: ...
    def get_task(self, name: object) -> KnownTask: ...
    def names_longbench_e(self, name: str) -> bool: ...


@dataclass(slots=True)
class Row:
    task: KnownTask
    benchmark: str
    reply: str | None
    answers: Sequence[str]
    language: str | None = None
    classes: Sequence[str] | None = None
    id: str | None = None
    repeat: int | None = None
    length: str | int | None = None
    difficulty: str | None = None
    context: str | None = None
    domain: str | None = None
    stored: float | None = None
    """The score that the file itself holds."""
    basis: str = "reply"
    """For v2 rows with no reply: `pred` (then `reply` is the letter), `judge`, or `error`."""
    file: str = ""
    line: int = 0
    gold_is_bare: bool = False
    """Whether the gold came as one string, and not as a list."""


@dataclass(frozen=True)
class ReadOptions:
    where: Sequence[str] = ()
    fields: Mapping[str, str] | None = None
    task: str | None = None
    dataset: Any = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    unescape_newlines: bool = False
