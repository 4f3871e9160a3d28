"""Scoring a harness's records. They are read just as its log would be, so the two score alike."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.errors import InputError
from lbmetrics.metrics.outcomes import Explanation
from lbmetrics.profiles import Profile, get_profile
from lbmetrics.reading.reader import read_records
from lbmetrics.reading.records import Record, pinned
from lbmetrics.rows.labels import members
from lbmetrics.rows.table import Chunk
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites import catalogue
from lbmetrics.suites.catalogue import look_up
from lbmetrics.text.embedder import Embedder, as_embedder


class Scored(NamedTuple):
    rows: Chunk
    scores: list[float]
    statuses: list[str]


def record(question: Record | None, reply: object, gold: object = None) -> Record:
    """A question's fields with a reply, and with the gold if the harness hands that over apart."""
    fields = {**(question or {}), **pinned(prediction=reply)}
    return fields if gold is None else {**fields, **pinned(answer=gold)}


def _for_a_harness(error: InputError) -> InputError:
    """The reader's cures are flags, which a harness does not have."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", str(error))
    kept = [sentence for sentence in sentences if not re.search(r"(?<!\S)--[a-z]", sentence)]
    if len(kept) < len(sentences):
        kept.append(
            "Give each row its gold in the one column answer, and its task in secondary_task or task (in verl, in "
            "data_source or extra_info), written as benchmark/task if two benchmarks have that name."
        )
    return InputError(" ".join(kept), code=error.code, path=error.path, line=error.line)


class Scoring:
    """Picklable, and safe in threads. `task` is for records that name none."""

    def __init__(
        self, profile: str | Profile, embedder: Embedder | EmbeddingModel | None = None, task: str | None = None
    ) -> None:
        self.profile, self.task = get_profile(profile), task
        self._embedder = None if embedder is None else as_embedder(embedder)
        if task is not None:
            look_up(task)

    def read(self, records: Iterable[Record]) -> Chunk:
        try:
            return read_records(records, self.task)
        except InputError as error:
            raise _for_a_harness(error) from None

    def batch(self, records: Iterable[Record]) -> Scored:
        rows = self.read(records)
        scores, statuses = np.empty(len(rows)), np.empty(len(rows), dtype=object)
        for benchmark, positions in members(rows.benchmark).items():
            part = rows if len(positions) == len(rows) else rows.take(positions.tolist())
            scores[positions], statuses[positions] = self._grader(benchmark).score(part)
        return Scored(rows, scores.tolist(), statuses.tolist())

    def score(self, fields: Record) -> float:
        return self.batch([fields]).scores[0]

    def explain(self, row: Chunk) -> Explanation:
        return self._grader(row.benchmark[0]).explain(row, 0)

    def _grader(self, name: str) -> Grader:
        benchmark = catalogue.get_benchmark(name)
        return Grader(benchmark, benchmark.profile(self.profile), self._embedder)
