"""Scoring checked rows: a `Pipeline` for one task's replies, and a `Grader` for a chunk of any tasks."""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.metrics import losses
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Result, Results
from lbmetrics.metrics.formulas import MARKER, clean, exact_answer_area
from lbmetrics.metrics.lists import rows_with_a_later_chinese_marker, with_standard_marker
from lbmetrics.metrics.named import metric_under
from lbmetrics.metrics.other_formulas import LETTERS, gold_letters
from lbmetrics.metrics.outcomes import BLANK, EMPTY, NO_ANSWER, OK, UNFINISHED_REASONING, Explanation
from lbmetrics.profiles import Profile, text_options
from lbmetrics.rows.labels import Ids, Labels
from lbmetrics.rows.table import (
    CUT_OFF_REASONING,
    FINISHED_REASONING,
    NO_REASONING,
    Chunk,
    Floats,
    Table,
    numbers_of,
)
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task
from lbmetrics.text.embedder import Embedder, as_embedder
from lbmetrics.text.reasoning import (
    as_continued,
    cut_at,
    drop_reasoning,
    holds_reasoning,
    may_hold_chat_token,
    next_question,
    rows_that_may_run_on,
    rows_with_chat_tokens,
    rows_with_tags,
    without_chat_tokens,
)

_DUOATTENTION_STOPS = (".assistant", "\n\nQuestion", "</s>", "(Document", "\n\nAnswer", "(Passage")


def _status_of(reply: str | None, metric_status: str) -> str:
    if not reply:
        return EMPTY
    return BLANK if reply.isspace() else metric_status


def with_embedder(task: Task, embedder: Embedder | EmbeddingModel | None) -> Task:
    if embedder is None or not task.metric.takes_embedder:
        return task
    return replace(task, metric=task.metric.with_embedder(as_embedder(embedder)))


@dataclass(unsafe_hash=True)
class Pipeline:
    """Scores one task under one profile. Its arguments are checked already."""

    task: Task
    profile: Profile

    def __post_init__(self) -> None:
        task, profile = self.task, self.profile
        self._first_line_only = profile.first_line != "off" and profile.first_line_on in task.first_line_on
        self.metric = metric = metric_under(task.metric, profile, first_line_only=self._first_line_only)
        self._is_stated_form = metric.name != task.metric.name
        # To the reward, the sentence that the task's prompt asks for is a marker.
        self._takes_sentence = bool(task.answer_sentence) and profile.is_reward and self._is_stated_form
        # `marker=any` applies, but the metric takes whatever text it is given.
        self._needs_stated_text = (
            profile.marker == "any" and not metric.reads_statements and "marker" in task.switches and not task.is_code
        )

    def results(
        self,
        replies: Sequence[str | None],
        answers: Sequence[Sequence[str]],
        languages: Sequence[str | None],
        classes: Sequence[Sequence[str] | None],
    ) -> Results:
        texts = [reply or "" for reply in replies]
        has_no_blanks = all(texts) and not any(map(str.isspace, texts))
        blank_rows = [] if has_no_blanks else [row for row, text in enumerate(texts) if not text or text.isspace()]
        settled: dict[int, Result] = {}
        for row in self._rows_to_prepare(texts, answers, blank_rows):
            if isinstance(prepared := self.prepare(replies[row], answers[row]), str):
                texts[row] = prepared
            else:
                settled[row], texts[row] = prepared, ""
        languages = [self.task.language] * len(texts) if self.task.language else languages
        cases = Attempts(texts, answers, languages, classes)
        scores, statuses = np.empty(len(texts)), np.empty(len(texts), dtype=object)
        # List metrics are cheap, so scoring the settled rows too is faster than copying the others out.
        if texts and (not settled or self.task.metric.reads_answer_lines):
            scores, statuses = self.metric.score_all(cases, self.profile)
        elif open_rows := [row for row in range(len(texts)) if row not in settled]:
            scores[open_rows], statuses[open_rows] = self.metric.score_all(cases.take(open_rows), self.profile)
        for row, result in settled.items():
            scores[row], statuses[row] = result
        for row in blank_rows:
            statuses[row] = _status_of(replies[row], statuses[row])
        return scores, statuses

    def explanation(
        self, reply: str | None, answers: Sequence[str], language: str | None, classes: Sequence[str] | None
    ) -> Explanation:
        if isinstance(text := self.prepare(reply, answers), str):
            found = self.metric.explain(Attempt(text, answers, self.task.language or language, classes), self.profile)
        else:
            items = tuple(map(clean, answers))
            found = Explanation(*text, items, matched=items) if text[0] else Explanation(*text, missed=items)
        return replace(found, status=_status_of(reply, found.status))

    def prepare(self, reply: str | None, answers: Sequence[str]) -> str | Result:
        """The text that the metric sees, or the result itself where the metric has nothing to do."""
        task, profile = self.task, self.profile
        if reply is None or not (reply or task.scores_empty_replies):
            return 0.0, EMPTY
        if profile.stop:
            reply = cut_at(reply, profile.stop)
        if self.metric.quotes_gold(reply, answers, profile):
            return 1.0, OK
        drops_reasoning = profile.reasoning == "drop" and not (task.is_code and any(map(holds_reasoning, answers)))
        if drops_reasoning and (reply := drop_reasoning(reply, profile.reasoning_tags)) is None:
            return 0.0, UNFINISHED_REASONING
        if profile.chat_tokens == "cut" and may_hold_chat_token(reply):
            reply = without_chat_tokens(reply, answers)
        has_users_marker = bool(profile.answer_marker) and profile.answer_marker in reply
        if has_users_marker:
            reply = with_standard_marker(reply, profile.answer_marker)
            if not self.metric.reads_answer_lines:
                reply = exact_answer_area(reply)[0]
        if self._takes_sentence:
            reply = re.sub(task.answer_sentence, MARKER, reply)
        if task.gives_answer_to_metric and not has_users_marker:
            reply = self._answer_for_another_metric(reply, answers)
        elif self._needs_stated_text and reply not in answers:
            reply = self._stated_text(reply, answers)
        return self._trimmed(reply) if task.first_line_on else reply

    def _rows_to_prepare(
        self, texts: Sequence[str], answers: Sequence[Sequence[str]], blank_rows: Sequence[int]
    ) -> Iterable[int]:
        """`prepare` would hand back any other row as it is."""
        task, profile = self.task, self.profile
        finds_answer = self._takes_sentence or self._needs_stated_text or task.gives_answer_to_metric
        if finds_answer or task.first_line_on or text_options(profile):
            return range(len(texts))
        tagged = rows_with_tags(texts) if profile.reasoning == "drop" else []
        if profile.chat_tokens == "cut":
            tagged += rows_with_chat_tokens(texts)
        return {*blank_rows, *tagged, *self.metric.rows_that_may_quote_gold(answers, profile)}

    def _answer_for_another_metric(self, reply: str, answers: Sequence[str]) -> str:
        """The letter that the task's own metric reads, or else what follows the marker."""
        if self.task.own_metric and self.task.kind is AnswerKind.LETTER:
            letter_metric = metric_under(self.task.own_metric, self.profile)
            return "\n".join(letter_metric.extracted(Attempt(reply, answers), self.profile))
        if self.profile.marker == "exact":
            return exact_answer_area(reply)[0]
        return reply if self.metric.reads_statements else self._stated_text(reply, answers)

    def _stated_text(self, reply: str, answers: Sequence[str]) -> str:
        # Imported here, since the official rules never load the readers.
        from lbmetrics.metrics.answers.position import answer_in, summary_under
        from lbmetrics.metrics.answers.statements import statements

        if self.metric.kind is AnswerKind.SUMMARY:
            return summary_under(self.profile, reply, answers)
        return answer_in(reply, answers, "any").text if self.profile.is_reward else next(statements(reply, "any")).text

    def _trimmed(self, reply: str) -> str:
        """As LongBench v1's scorer, and the copies that people have changed, trim a reply."""
        task, profile = self.task, self.profile
        if profile.stop_strings == "duoattention":
            reply = cut_at(reply, _DUOATTENTION_STOPS).strip()
        if profile.strip == "left":
            reply = reply.lstrip()
        elif profile.strip == "text" and not task.is_code:
            reply = reply.strip()
        if self._first_line_only and not (self._is_stated_form and self.metric.reads_statements):
            reply = reply.lstrip("\n" if profile.first_line == "newlines" else None).partition("\n")[0]
        if profile.stop_strings == "duoattention" and task.later_stops:
            reply = cut_at(reply, task.later_stops).strip()
        return reply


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
        return replace(self, benchmark=self.benchmark.changed(tasks=tuple(needed)))


def _stored_result(chunk: Chunk, row: int) -> Result:
    """The result of a row that is not scored from its reply."""
    if chunk.basis[row] == "judge":
        return chunk.stored[row] or 0.0, OK
    if chunk.basis[row] == "stored":
        return chunk.stored[row] or 0.0, _status_of(chunk.reply[row], OK)
    if chunk.basis[row] == "error":
        return 0.0, EMPTY
    letter = chunk.reply[row]
    return float(letter in gold_letters(chunk.answers[row])), OK if letter in LETTERS else NO_ANSWER


# What is kept of a scored chunk: all but its text.

_COPIED = ("repeat", "language", "length", "difficulty", "context", "domain", "tokens", "basis", "origin")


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
    return CUT_OFF_REASONING if drop_reasoning(reply) is None else FINISHED_REASONING


def _is_spoilt_by_running_on(task: Task) -> bool:
    """Only a short answer in free text is sure to be spoilt by what follows it."""
    return task.metric.kind is AnswerKind.TEXT and losses.FAR_LONGER in task.metric.causes and not task.first_line_only


def _flaws(chunk: Chunk, tasks: Mapping[str, Task], replies: Sequence[str], scores: Floats) -> list[str | None]:
    """Signs of a fault in generation, in the rows that lost points."""
    flaws: list[str | None] = [None] * len(replies)
    losing = np.flatnonzero(scores < 1).tolist()
    texts = [replies[row] for row in losing]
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
        custom={name: Labels.of(column) for name, column in chunk.custom.items()},
        id_within=benchmark.questions.id_within,
    )


def unscored_table(chunk: Chunk, benchmark: Benchmark) -> Table:
    """For telling which questions and replies the rows hold."""
    return scored_table(chunk, benchmark, np.ones(len(chunk)), [""] * len(chunk))
