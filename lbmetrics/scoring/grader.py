"""The one routine that scores a chunk, for files, columns and every adapter."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbmetrics.answers.letters import gold_letters
from lbmetrics.embedding.embedder import Embedder
from lbmetrics.metrics.base import AnswerKind, Case, Result, Results
from lbmetrics.metrics.choice import LETTERS
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import EMPTY, NO_ANSWER, OK
from lbmetrics.profiles import Profile
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.scoring import pipeline
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task


@dataclass(frozen=True)
class Grader:
    """Scores chunks of one benchmark."""

    benchmark: Benchmark
    profile: Profile
    embedder: Embedder | None = None

    def score(self, chunk: Chunk) -> Results:
        """Group the rows by task, score each group at once, and put the results back in the rows' order."""
        scores, statuses = np.empty(len(chunk)), np.empty(len(chunk), dtype=object)
        columns: tuple[list[Any], ...] = (chunk.answers, chunk.language, chunk.classes)
        for (name, basis), own in self._groups(chunk).items():
            rows = own.tolist()
            if basis == "reply":
                replies = pipeline.replies_of(chunk, rows, self.profile)
                answers, languages, classes = (list(map(column.__getitem__, rows)) for column in columns)
                found = pipeline.results(self.task(name), self.profile, replies, answers, languages, classes)
                scores[own], statuses[own] = found
            else:
                for row in rows:
                    scores[row], statuses[row] = _stored_result(chunk, row)
        return scores, statuses

    def explain(self, chunk: Chunk, row: int) -> Explanation:
        (reply,) = pipeline.replies_of(chunk, [row], self.profile)
        if chunk.basis[row] != "reply":
            letter = (reply,) if chunk.basis[row] == "pred" and reply else ()
            return Explanation(*_stored_result(chunk, row), extracted=letter)
        task, answers = self.task(chunk.task[row]), chunk.answers[row]
        return pipeline.explanation(task, self.profile, reply, answers, chunk.language[row], chunk.classes[row])

    def seen(self, chunk: Chunk, row: int) -> str:
        """The part of the reply that reaches the metric."""
        (reply,) = pipeline.replies_of(chunk, [row], self.profile)
        text = pipeline.prepare(self.task(chunk.task[row]), self.profile, reply, chunk.answers[row])
        return text if isinstance(text, str) else ""

    def extracted(self, chunk: Chunk, row: int) -> list[str]:
        """What `explain` gives under that name, without the work of comparing a summary or a line of code."""
        task = self.task(chunk.task[row])
        if task.metric.kind not in (AnswerKind.SUMMARY, AnswerKind.CODE):
            return list(self.explain(chunk, row).extracted)
        case = Case(self.seen(chunk, row), chunk.answers[row])
        return list(task.metric_under(self.profile).extracted(case, self.profile))

    def task(self, name: str) -> Task:
        return pipeline.with_embedder(self.benchmark.tasks_by_name[name], self.embedder)

    def for_another_process(self, tasks: Collection[str]) -> Grader | None:
        """A grader of these tasks alone, unless they need an embedder or a user's function, which stay here."""
        needed = [task for task in self.benchmark.tasks if task.name in tasks]
        if self.embedder or not all(task.metric.is_built_in for task in needed):
            return None
        return replace(self, benchmark=self.benchmark.with_tasks(needed))

    def _groups(self, chunk: Chunk) -> dict[tuple[str, str], Positions]:
        """Tasks with equal rules form one group, under the first one's name, so that arrays are long."""
        tasks, firsts = self.benchmark.tasks_by_name, dict[object, str]()
        if len(Labels.of(chunk.basis).values) == 1:
            keys = Labels.of(chunk.task).map(lambda name: (name, chunk.basis[0]))
        else:
            keys = Labels.of(zip(chunk.task, chunk.basis, strict=True))
        return keys.map(lambda key: (firsts.setdefault(tasks[key[0]].rules, key[0]), key[1])).members()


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
