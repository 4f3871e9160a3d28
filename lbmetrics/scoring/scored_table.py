"""What is kept of a scored chunk: all but its text."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import losses
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.rows.chunk import COLUMNS as CHUNK_COLUMNS
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.ids import Ids
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import (
    COLUMNS,
    FINISHED_REASONING,
    NO_REASONING,
    UNFINISHED_REASONING,
    Floats,
    Table,
    numbers_of,
)
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task
from lbmetrics.text.answer_lines import rows_with_a_later_chinese_marker
from lbmetrics.text.endings import next_question, rows_that_may_run_on, rows_with_chat_tokens, without_chat_tokens
from lbmetrics.text.reasoning import as_continued, drop_reasoning, holds_reasoning, rows_with_tags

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


def score_chunk(grader: Grader, chunk: Chunk) -> Table:
    return scored_table(chunk, grader.benchmark, *grader.score(chunk))


def unscored_table(chunk: Chunk, benchmark: Benchmark) -> Table:
    """For telling which questions and replies the rows hold."""
    return scored_table(chunk, benchmark, np.ones(len(chunk)), [""] * len(chunk))
