"""The one routine that scores a chunk, for files, columns and every adapter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lbmetrics.embedding.embedder import Embedder
from lbmetrics.metrics.base import Result, Results
from lbmetrics.metrics.choice import LETTERS, gold_letters
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.rouge import RougeL
from lbmetrics.metrics.statuses import EMPTY, NO_ANSWER, OK
from lbmetrics.metrics.summary import Summary, summary_text
from lbmetrics.profiles import Profile
from lbmetrics.scoring import pipeline
from lbmetrics.scoring.chunk import Chunk
from lbmetrics.statistics.labels import Labels, Positions
from lbmetrics.suites.catalogue import BENCHMARKS, get_task
from lbmetrics.suites.task import Task


@dataclass(frozen=True)
class Grader:
    profile: Profile
    embedder: Embedder | None = None
    adapts_profile: bool = False
    """Whether the profile is still to be adapted to each row's benchmark. A run's already is."""

    def score(self, chunk: Chunk) -> Results:
        """Group the rows by task, score each group at once, and put the results back in the rows' order."""
        scores, statuses = np.empty(len(chunk)), np.empty(len(chunk), dtype=object)
        columns: tuple[list[Any], ...] = (chunk.reply, chunk.answers, chunk.language, chunk.classes)
        for (name, benchmark, basis), own in _groups(chunk).items():
            rows = own.tolist()
            if basis == "reply":
                replies, answers, languages, classes = (list(map(column.__getitem__, rows)) for column in columns)
                found = pipeline.results(*self._rules(name, benchmark), replies, answers, languages, classes)
                scores[own], statuses[own] = found
            else:
                for row in rows:
                    scores[row], statuses[row] = _stored_result(chunk, row)
        return scores, statuses

    def explain(self, chunk: Chunk, row: int) -> Explanation:
        reply = chunk.reply[row]
        if chunk.basis[row] != "reply":
            letter = (reply,) if chunk.basis[row] == "pred" and reply else ()
            return Explanation(*_stored_result(chunk, row), extracted=letter)
        task, profile = self._rules(chunk.task[row], chunk.benchmark[row])
        return pipeline.explanation(task, profile, reply, chunk.answers[row], chunk.language[row], chunk.classes[row])

    def seen(self, chunk: Chunk, row: int) -> str:
        """The part of the reply that reaches the metric."""
        rules = self._rules(chunk.task[row], chunk.benchmark[row])
        text = pipeline.prepare(*rules, chunk.reply[row], chunk.answers[row])
        return text if isinstance(text, str) else ""

    def extracted(self, chunk: Chunk, row: int) -> list[str]:
        """What `explain` gives under that name, without the work of comparing a summary."""
        task, profile = self._rules(chunk.task[row], chunk.benchmark[row])
        if isinstance(task.metric, Summary):
            return [summary_text(self.seen(chunk, row), profile)]
        return [self.seen(chunk, row)] if isinstance(task.metric, RougeL) else list(self.explain(chunk, row).extracted)

    def _rules(self, name: str, benchmark: str) -> tuple[Task, Profile]:
        profile = BENCHMARKS[benchmark].profile(self.profile) if self.adapts_profile else self.profile
        return pipeline.with_embedder(get_task(name), self.embedder), profile


def _groups(chunk: Chunk) -> dict[tuple[str, str, str], Positions]:
    """Tasks that are scored by the same rules form one group, under the first one's name, so that arrays are long."""
    firsts: dict[object, str] = {}
    if len(Labels.of(chunk.benchmark).values) == len(Labels.of(chunk.basis).values) == 1:
        keys = Labels.of(chunk.task).map(lambda name: (name, chunk.benchmark[0], chunk.basis[0]))
    else:
        keys = Labels.of(zip(chunk.task, chunk.benchmark, chunk.basis, strict=True))
    return keys.map(lambda key: (firsts.setdefault(get_task(key[0]).rules, key[0]), key[1], key[2])).members()


def _stored_result(chunk: Chunk, row: int) -> Result:
    """The result of a row that is not scored from its reply."""
    if chunk.basis[row] == "judge":
        return chunk.stored[row] or 0.0, OK
    if chunk.basis[row] == "stored":
        return chunk.stored[row] or 0.0, pipeline.status_of(chunk.reply[row], OK)
    if chunk.basis[row] == "error":
        return 0.0, EMPTY
    letter = chunk.reply[row]
    return float(letter in gold_letters(chunk.answers[row])), OK if letter in LETTERS else NO_ANSWER
