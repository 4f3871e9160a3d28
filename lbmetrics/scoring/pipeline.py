"""From checked replies to one task's results: what happens to a reply before its metric, and to its status after."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Result, Results
from lbmetrics.metrics.formulas import MARKER, clean, exact_answer_area
from lbmetrics.metrics.lists import with_standard_marker
from lbmetrics.metrics.named import metric_under
from lbmetrics.metrics.outcomes import BLANK, EMPTY, OK, UNFINISHED_REASONING, Explanation
from lbmetrics.profiles import Profile, text_options
from lbmetrics.suites.task import Task
from lbmetrics.text.embedder import Embedder, as_embedder
from lbmetrics.text.reasoning import (
    cut_at,
    drop_reasoning,
    holds_reasoning,
    may_hold_chat_token,
    rows_with_chat_tokens,
    rows_with_tags,
    without_chat_tokens,
)

_DUOATTENTION_STOPS = (".assistant", "\n\nQuestion", "</s>", "(Document", "\n\nAnswer", "(Passage")


def status_of(reply: str | None, metric_status: str) -> str:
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
            statuses[row] = status_of(replies[row], statuses[row])
        return scores, statuses

    def explanation(
        self, reply: str | None, answers: Sequence[str], language: str | None, classes: Sequence[str] | None
    ) -> Explanation:
        if isinstance(text := self.prepare(reply, answers), str):
            found = self.metric.explain(Attempt(text, answers, self.task.language or language, classes), self.profile)
        else:
            items = tuple(map(clean, answers))
            found = Explanation(*text, items, matched=items) if text[0] else Explanation(*text, missed=items)
        return replace(found, status=status_of(reply, found.status))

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
