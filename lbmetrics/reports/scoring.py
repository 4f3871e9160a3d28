"""Scoring a stream of rows a chunk at a time, here or on an executor, and keeping all but their text."""

from __future__ import annotations

import os
import signal
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from lbmetrics.metrics.base import EMPTY, NO_ANSWER, OK, Results, as_columns
from lbmetrics.metrics.choice import LETTERS, gold_letters
from lbmetrics.reading.rows import Row
from lbmetrics.reports.table import COLUMNS, FINISHED_REASONING, NO_REASONING, UNFINISHED_REASONING, Table
from lbmetrics.scorer import Scorer, results
from lbmetrics.text.reasoning import drop_reasoning, holds_reasoning

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_CHUNK_ROWS, _CHUNK_CHARACTERS = 8192, 8_000_000
_SECONDS_A_JOB = 0.25
_SECONDS_THAT_REPAY_A_POOL = 1.5  # each process loads jieba's dictionary, and may have to start Python
_MOST_AUTOMATIC_JOBS = 16  # one process reads, and cannot feed more
_MOST_JOBS_IN_FLIGHT = 64
_SLOW_ROWS_A_STEP = 64
_COPIED = ("repeat", "language", "difficulty", "context", "domain", "basis", "file", "line")

_Columns = tuple[list[Any], list[Any], list[Any], list[Any]]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def checksum(text: str | None) -> int:
    return zlib.crc32((text or "").encode(errors="surrogatepass"))


def gold_checksum(answers: Sequence[str]) -> int:
    return checksum("\0".join(answers))


def _reasoning(reply: str | None) -> int:
    if not reply or not holds_reasoning(reply):
        return NO_REASONING
    return UNFINISHED_REASONING if drop_reasoning(reply) is None else FINISHED_REASONING


def _size(row: Row) -> int:
    return len(row.reply or "") + sum(map(len, row.answers))


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += _size(row)
        if size >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_ROWS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def stored_result(row: Row) -> tuple[float, str]:
    """The result of a v2 row that has no response."""
    if row.basis == "judge":
        return row.stored or 0.0, OK
    if row.basis == "error":
        return 0.0, EMPTY
    has_letter = row.reply in LETTERS
    return float(row.reply in gold_letters(row.answers)), OK if has_letter else NO_ANSWER


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops the pool


class TableBuilder:
    """`jobs=None` starts processes once the work has proved long enough to repay them.

    `progress` is given the rows scored and the rows read.
    """

    def __init__(
        self,
        scorer_of: Callable[[str], Scorer],
        jobs: int | None = 1,
        executor: Executor | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._progress, self._scored, self._read = progress, 0, 0
        self._scorer_of, self._jobs, self._executor = scorer_of, jobs, executor
        self._own_pool = ExitStack()
        self._shares_everything = executor is not None
        self._seconds_seen = 0.0
        # A tuple a chunk: the garbage collector would walk one long list again and again, in quadratic time.
        self._columns: dict[str, list[Iterable[Any]]] = {name: [] for name in COLUMNS}
        self._pending: deque[tuple[Results, list[int], Future[Results]]] = deque()

    def build(self, rows: Iterable[Row]) -> Table:
        with self._own_pool:
            try:
                for chunk in _chunks(rows):
                    self._add(chunk)
                self._collect(0)
            finally:
                for *_, future in self._pending:
                    future.cancel()
        self._columns["score"] = [map(float, scores) for scores in self._columns["score"]]
        return Table(**{name: tuple(chain.from_iterable(self._columns.pop(name))) for name in COLUMNS})

    def _add(self, chunk: list[Row]) -> None:
        into = self._describe(chunk)
        by_task: dict[str, list[int]] = {}
        for index, row in enumerate(chunk):
            if row.basis == "reply":
                by_task.setdefault(row.task.name, []).append(index)
            else:
                self._store(into, [index], as_columns([stored_result(row)]))
        costs = {name: self._seconds(name, [chunk[index] for index in rows]) for name, rows in by_task.items()}
        self._consider_pool(sum(costs.values()))
        for name in sorted(by_task, key=costs.__getitem__, reverse=True):
            self._score(self._scorer_of(name), costs[name], chunk, by_task[name], into)
        # Text waits in the executor's queue, so at most the last chunk's may stay there.
        self._collect(sum(entry[0] is into for entry in self._pending))

    def _score(self, scorer: Scorer, seconds: float, chunk: list[Row], indices: list[int], into: Results) -> None:
        executor, parts = None, 1
        if not _can_travel(scorer):  # slow work, in steps that a progress bar can show
            parts = len(indices) // _SLOW_ROWS_A_STEP + 1
        elif self._executor and (seconds or self._shares_everything):
            executor, parts = self._executor, min(int(seconds / _SECONDS_A_JOB) + 1, len(indices))
        for part in (indices[offset::parts] for offset in range(parts)):
            columns = row_columns([chunk[index] for index in part])
            if executor:
                self._pending.append((into, part, executor.submit(results, scorer, *columns)))
                self._collect(_MOST_JOBS_IN_FLIGHT)
            else:
                self._store(into, part, results(scorer, *columns))

    def _seconds(self, name: str, rows: Sequence[Row]) -> float:
        scorer = self._scorer_of(name)
        rate = scorer._task.metric.seconds_per_character()
        return rate * sum(map(_size, rows)) if rate and _can_travel(scorer) else 0.0

    def _consider_pool(self, seconds: float) -> None:
        self._seconds_seen += seconds
        jobs = self._jobs or (available_cores() if self._seconds_seen > _SECONDS_THAT_REPAY_A_POOL else 1)
        if self._executor is None and jobs > 1 and seconds:
            from concurrent.futures import ProcessPoolExecutor

            jobs = self._jobs or min(jobs, _MOST_AUTOMATIC_JOBS)
            self._executor = self._own_pool.enter_context(ProcessPoolExecutor(jobs, initializer=_ignore_interrupts))

    def _describe(self, chunk: list[Row]) -> Results:
        """Keep all but the rows' text, and give the arrays that their results are to go into."""
        scores, statuses = np.empty(len(chunk)), np.empty(len(chunk), dtype=object)
        replies, shared = [row.reply for row in chunk], dict[Any, Any]().setdefault
        described: dict[str, Iterable[Any]] = {
            **{name: map(attrgetter(name), chunk) for name in _COPIED},
            # Repeats share one object, which saves memory.
            **{name: [shared(value, value) for value in map(attrgetter(name), chunk)] for name in ("id", "length")},
            "task": map(attrgetter("task.name"), chunk),
            "group": map(attrgetter("task.group"), chunk),
            "reasoning": map(_reasoning, replies),
            "gold": (gold_checksum(row.answers) for row in chunk),
            "reply": map(checksum, replies),
        }
        for name, values in described.items():
            self._columns[name].append(tuple(values))
        self._columns["score"].append(scores)
        self._columns["status"].append(statuses)
        self._read += len(chunk)
        return scores, statuses

    def _collect(self, keep: int) -> None:
        while len(self._pending) > keep:
            into, indices, future = self._pending.popleft()
            self._store(into, indices, future.result())

    def _store(self, into: Results, indices: list[int], found: Results) -> None:
        into[0][indices], into[1][indices] = found
        self._scored += len(indices)
        if self._progress:
            self._progress(self._scored, self._read)


def row_columns(rows: Sequence[Row]) -> _Columns:
    return [r.reply for r in rows], [r.answers for r in rows], [r.language for r in rows], [r.classes for r in rows]


def _can_travel(scorer: Scorer) -> bool:
    """An embedder stays with its model and its cache, and a user's function may not pickle."""
    return scorer.metric != "custom" and getattr(scorer._task.metric, "embedder", None) is None
