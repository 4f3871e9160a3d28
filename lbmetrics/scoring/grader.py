"""The one routine that scores a chunk, for files, columns and every adapter, and the table that it gives."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import losses
from lbmetrics.metrics.base import AnswerKind, Attempt, Result, Results
from lbmetrics.metrics.lists import rows_with_a_later_chinese_marker
from lbmetrics.metrics.other_formulas import LETTERS, gold_letters
from lbmetrics.metrics.outcomes import EMPTY, NO_ANSWER, OK, Explanation
from lbmetrics.profiles import Profile
from lbmetrics.rows.chunk import COLUMNS as CHUNK_COLUMNS
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.labels import Ids, Labels
from lbmetrics.rows.table import (
    COLUMNS,
    FINISHED_REASONING,
    NO_REASONING,
    UNFINISHED_REASONING,
    Floats,
    Table,
    numbers_of,
)
from lbmetrics.scoring.pipeline import Pipeline, status_of, with_embedder
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task
from lbmetrics.text.embedder import Embedder
from lbmetrics.text.reasoning import (
    as_continued,
    drop_reasoning,
    holds_reasoning,
    next_question,
    rows_that_may_run_on,
    rows_with_chat_tokens,
    rows_with_tags,
    without_chat_tokens,
)


@dataclass(frozen=True)
class Grader:
    """Scores chunks of one benchmark."""

    benchmark: Benchmark
    profile: Profile
    embedder: Embedder | None = None

    def pipeline(self, task: str) -> Pipeline:
        return Pipeline(with_embedder(self.benchmark.tasks_by_name[task], self.embedder), self.profile)

    def score(self, chunk: Chunk) -> Results:
        """Tasks with equal rules are scored together, so that arrays are long."""
        scores, statuses = np.empty(len(chunk)), np.empty(len(chunk), dtype=object)
        is_reply = Labels.of(chunk.basis).among("reply")
        for row in np.flatnonzero(~is_reply).tolist():
            scores[row], statuses[row] = _stored_result(chunk, row)
        tasks, first_with_rules = self.benchmark.tasks_by_name, dict[object, str]()
        groups = Labels.of(chunk.task).map(lambda name: first_with_rules.setdefault(tasks[name].rules, name))
        for name, members in groups.members().items():
            rows = (positions := members[is_reply[members]]).tolist()
            columns: Iterable[list[Any]] = (chunk.answers, chunk.language, chunk.classes)
            cases = ([column[row] for row in rows] for column in columns)
            scores[positions], statuses[positions] = self.pipeline(name).results(self.replies(chunk, rows), *cases)
        return scores, statuses

    def table(self, chunk: Chunk) -> Table:
        scores, statuses = self.score(chunk)
        return scored_table(chunk, self.benchmark, scores, statuses.tolist())

    def replies(self, chunk: Chunk, rows: Sequence[int]) -> list[str | None]:
        """Reasoning that a prompt opened is dropped like any other. The official rules never see a prompt."""
        replies, tags = chunk.reply, self.profile.reasoning_tags
        if self.profile.reasoning == "keep" or not any(map(chunk.prompt_end.__getitem__, rows)):
            return [replies[row] for row in rows]
        return [as_continued(replies[row], chunk.prompt_end[row], tags) for row in rows]

    def explain(self, chunk: Chunk, row: int) -> Explanation:
        (reply,) = self.replies(chunk, [row])
        if chunk.basis[row] != "reply":
            letter = (reply,) if chunk.basis[row] == "pred" and reply else ()
            return Explanation(*_stored_result(chunk, row), extracted=letter)
        pipeline = self.pipeline(chunk.task[row])
        return pipeline.explanation(reply, chunk.answers[row], chunk.language[row], chunk.classes[row])

    def seen(self, chunk: Chunk, row: int) -> str:
        """The part of the reply that reaches the metric."""
        text = self.pipeline(chunk.task[row]).prepare(self.replies(chunk, [row])[0], chunk.answers[row])
        return text if isinstance(text, str) else ""

    def extracted(self, chunk: Chunk, row: int) -> list[str]:
        """What `explain` gives under that name, without the work of comparing a summary or a line of code."""
        if self.benchmark.tasks_by_name[chunk.task[row]].metric.kind not in (AnswerKind.SUMMARY, AnswerKind.CODE):
            return list(self.explain(chunk, row).extracted)
        attempt = Attempt(self.seen(chunk, row), chunk.answers[row])
        return list(self.pipeline(chunk.task[row]).metric.extracted(attempt, self.profile))

    def for_another_process(self, tasks: Collection[str]) -> Grader | None:
        """A grader of these tasks alone, unless they need an embedder or a user's function, which stay here."""
        needed = [task for task in self.benchmark.tasks if task.name in tasks]
        if self.embedder or not all(task.metric.is_built_in for task in needed):
            return None
        return replace(self, benchmark=self.benchmark.with_tasks(needed))


def _stored_result(chunk: Chunk, row: int) -> Result:
    """The result of a row that is not scored from its reply."""
    if chunk.basis[row] == "judge":
        return chunk.stored[row] or 0.0, OK
    if chunk.basis[row] == "stored":
        return chunk.stored[row] or 0.0, status_of(chunk.reply[row], OK)
    if chunk.basis[row] == "error":
        return 0.0, EMPTY
    letter = chunk.reply[row]
    return float(letter in gold_letters(chunk.answers[row])), OK if letter in LETTERS else NO_ANSWER


# What is kept of a scored chunk: all but its text.

_COPIED = [name for name in CHUNK_COLUMNS if name in COLUMNS.keys() - {"task", "id"} and not COLUMNS[name]["dtype"]]


def checksums(texts: Sequence[str]) -> NDArray[np.uint32]:
    try:
        return np.fromiter(map(zlib.crc32, map(str.encode, texts)), np.uint32, len(texts))
    except UnicodeEncodeError:  # a lone surrogate
        return np.array([zlib.crc32(text.encode(errors="surrogatepass")) for text in texts], np.uint32)


def gold_checksums(answers: Iterable[Sequence[str]]) -> NDArray[np.uint32]:
    return checksums(list(map("\0".join, answers)))


def _reasoning(reply: str) -> int:
    if not holds_reasoning(reply):
        return NO_REASONING
    return UNFINISHED_REASONING if drop_reasoning(reply) is None else FINISHED_REASONING


def _is_spoilt_by_running_on(task: Task) -> bool:
    """Only a short answer in free text is sure to be spoilt by what follows it."""
    return task.metric.kind is AnswerKind.TEXT and losses.FAR_LONGER in task.metric.causes and not task.first_line_only


def _flaws(chunk: Chunk, tasks: Mapping[str, Task], replies: Sequence[str], scores: Floats) -> list[str | None]:
    """Signs of a fault in generation, in the rows that lost points."""
    flaws: list[str | None] = [None] * len(replies)
    losing = np.flatnonzero(scores < 1).tolist()
    texts = list(map(replies.__getitem__, losing))
    spoilt = {name for name in set(chunk.task) if _is_spoilt_by_running_on(tasks[name])}
    for index in rows_that_may_run_on(texts) if spoilt else ():
        if chunk.task[row := losing[index]] in spoilt and next_question(drop_reasoning(replies[row]) or ""):
            flaws[row] = "ran_on"
    for index in rows_with_a_later_chinese_marker(texts):
        if tasks[chunk.task[losing[index]]].metric.reads_answer_lines:
            flaws[losing[index]] = "earlier_marker"
    for row in map(losing.__getitem__, rows_with_chat_tokens(texts)):
        answer = drop_reasoning(replies[row]) or ""
        can_cost = losses.LEAKED_TOKENS in tasks[chunk.task[row]].metric.causes
        if can_cost and without_chat_tokens(answer, chunk.answers[row]) != answer:
            flaws[row] = "leaked_tokens"
    return flaws


def scored_table(chunk: Chunk, benchmark: Benchmark, scores: Floats, statuses: Iterable[str]) -> Table:
    tasks, replies = Labels.of(chunk.task), [reply or "" for reply in chunk.reply]
    reasoning = [NO_REASONING] * len(replies)
    for row in range(len(replies)) if any(chunk.prompt_end) else rows_with_tags(replies):
        reasoning[row] = _reasoning(as_continued(replies[row], chunk.prompt_end[row]) or "")
    return Table(
        **{name: Labels.of(getattr(chunk, name)) for name in _COPIED},
        task=tasks,
        group=tasks.map(lambda name: benchmark.tasks_by_name[name].group),
        score=scores,
        status=Labels.of(statuses),
        id=Ids.of(chunk.id),
        reasoning=Labels.of(reasoning),
        flaw=Labels.of(_flaws(chunk, benchmark.tasks_by_name, replies, scores)),
        gold=gold_checksums(chunk.answers),
        reply=checksums(replies),
        stored=numbers_of(chunk.stored, np.float64),
        line=np.array(chunk.line, np.uint32),
        own={name: Labels.of(column) for name, column in chunk.own.items()},
        id_within=benchmark.questions.id_within,
    )


def unscored_table(chunk: Chunk, benchmark: Benchmark) -> Table:
    """For telling which questions and replies the rows hold."""
    return scored_table(chunk, benchmark, np.ones(len(chunk)), [""] * len(chunk))
