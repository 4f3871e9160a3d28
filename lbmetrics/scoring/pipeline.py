"""From checked replies to one task's results: what happens to a reply before its metric, and to its status after."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Metric, Result, Results
from lbmetrics.metrics.formulas import MARKER, clean, exact_answer_area
from lbmetrics.metrics.lists import with_standard_marker
from lbmetrics.metrics.named import metric_under
from lbmetrics.metrics.outcomes import BLANK, EMPTY, OK, UNFINISHED_REASONING, Explanation
from lbmetrics.profiles import Profile, text_options
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites.task import Task
from lbmetrics.text.embedder import as_embedder
from lbmetrics.text.reasoning import (
    as_continued,
    cut_at,
    drop_reasoning,
    holds_reasoning,
    may_hold_chat_token,
    rows_with_chat_tokens,
    rows_with_tags,
    without_chat_tokens,
)

_DUOATTENTION_STOPS = (".assistant", "\n\nQuestion", "</s>", "(Document", "\n\nAnswer", "(Passage")


def trimmed(task: Task, profile: Profile, reply: str, *, keeps_all_lines: bool) -> str:
    """As LongBench v1's scorer, and the copies that people have changed, trim a reply before its metric sees it."""
    if profile.stop_strings == "duoattention":
        reply = cut_at(reply, _DUOATTENTION_STOPS).strip()
    if profile.strip == "left":
        reply = reply.lstrip()
    elif profile.strip == "text" and not task.is_code:
        reply = reply.strip()
    if task.cuts_to_first_line(profile) and not keeps_all_lines:
        reply = reply.lstrip("\n" if profile.first_line == "newlines" else None).partition("\n")[0]
    if profile.stop_strings == "duoattention" and task.trimming.later_stops:
        reply = cut_at(reply, task.trimming.later_stops).strip()
    return reply


def with_embedder(task: Task, embedder: object) -> Task:
    if embedder is None or not task.metric.takes_embedder:
        return task
    return replace(task, metric=task.metric.with_embedder(as_embedder(embedder)))


def replies_of(chunk: Chunk, rows: Sequence[int], profile: Profile) -> list[str | None]:
    """Where reasoning is dropped, reasoning that a prompt opened counts too. The official rules never see a prompt."""
    replies, prompts = (list(map(column.__getitem__, rows)) for column in (chunk.reply, chunk.prompt_end))
    if profile.reasoning == "keep" or not any(prompts):
        return replies
    return [as_continued(reply, prompt, profile.reasoning_tags) for reply, prompt in zip(replies, prompts, strict=True)]


def prepare(
    task: Task, profile: Profile, reply: str | None, answers: Sequence[str], metric: Metric | None = None
) -> str | Result:
    """The text that the metric sees, or the result itself where the metric has nothing to do.

    `metric` is the task's under the profile, for a caller that has it at hand.
    """
    metric = metric or task.metric_under(profile)
    if reply is None or not (reply or task.scores_empty_replies):
        return 0.0, EMPTY
    if profile.stop:
        reply = cut_at(reply, profile.stop)
    if metric.quotes_gold(reply, answers, profile):
        return 1.0, OK
    drops_reasoning = profile.reasoning == "drop" and not (task.is_code and any(map(holds_reasoning, answers)))
    if drops_reasoning and (reply := drop_reasoning(reply, profile.reasoning_tags)) is None:
        return 0.0, UNFINISHED_REASONING
    if profile.chat_tokens == "cut" and may_hold_chat_token(reply):
        reply = without_chat_tokens(reply, answers)
    has_own_marker = bool(profile.answer_marker) and profile.answer_marker in reply
    if has_own_marker:
        reply = with_standard_marker(reply, profile.answer_marker)
        if not metric.reads_answer_lines:
            reply = exact_answer_area(reply)[0]
    if _takes_sentence(task, metric, profile):
        reply = re.sub(task.answer_sentence, MARKER, reply)
    if task.gives_answer_to_metric and not has_own_marker:
        reply = _answer_for_another_metric(task, metric, profile, reply, answers)
    elif _needs_stated_text(task, metric, profile) and reply not in answers:
        reply = _stated_text(metric, profile, reply, answers)
    keeps_all_lines = metric.reads_statements and metric.name != task.metric.name
    return trimmed(task, profile, reply, keeps_all_lines=keeps_all_lines) if task.trimming.switches else reply


def _answer_for_another_metric(task: Task, metric: Metric, profile: Profile, reply: str, answers: Sequence[str]) -> str:
    """The letter that the task's own metric reads, or else what follows the marker."""
    if task.own_metric and task.kind is AnswerKind.LETTER:
        return "\n".join(metric_under(task.own_metric, profile).extracted(Attempt(reply, answers), profile))
    if profile.marker == "exact":
        return exact_answer_area(reply)[0]
    return reply if metric.reads_statements else _stated_text(metric, profile, reply, answers)


def _stated_text(metric: Metric, profile: Profile, reply: str, answers: Sequence[str]) -> str:
    # Imported here, since the official rules never load the readers.
    from lbmetrics.metrics.answers.position import answer_in, summary_under
    from lbmetrics.metrics.answers.statements import statements

    if metric.kind is AnswerKind.SUMMARY:
        return summary_under(profile, reply, answers)
    return answer_in(reply, answers, "any").text if profile.is_reward else next(statements(reply, "any")).text


def _takes_sentence(task: Task, metric: Metric, profile: Profile) -> bool:
    """Whether the sentence that the task's prompt asks for is a marker, as it is to the reward."""
    return bool(task.answer_sentence) and profile.is_reward and metric.name != task.metric.name


def _needs_stated_text(task: Task, metric: Metric, profile: Profile) -> bool:
    """Whether `marker=any` applies, but the metric takes whatever text it is given."""
    return profile.marker == "any" and not metric.reads_statements and "marker" in task.switches and not task.is_code


def status_of(reply: str | None, metric_status: str) -> str:
    if not reply:
        return EMPTY
    return BLANK if reply.isspace() else metric_status


def explanation(
    task: Task,
    profile: Profile,
    reply: str | None,
    answers: Sequence[str],
    language: str | None,
    classes: Sequence[str] | None,
) -> Explanation:
    metric = task.metric_under(profile)
    text = prepare(task, profile, reply, answers, metric)
    if not isinstance(text, str):
        items = tuple(map(clean, answers))
        score, status = text[0], status_of(reply, text[1])
        return Explanation(score, status, items, matched=items) if score else Explanation(score, status, missed=items)
    found = metric.explain(Attempt(text, answers, task.language or language, classes), profile)
    return replace(found, status=status_of(reply, found.status))


def _rows_to_prepare(
    task: Task, profile: Profile, texts: Sequence[str], answers: Sequence[Sequence[str]], blank_rows: Sequence[int]
) -> Iterable[int]:
    """`prepare` would hand back any other row as it is."""
    metric = task.metric_under(profile)
    if _takes_sentence(task, metric, profile) or task.gives_answer_to_metric:
        return range(len(texts))
    if task.trimming.switches or text_options(profile) or _needs_stated_text(task, metric, profile):
        return range(len(texts))
    tagged = rows_with_tags(texts) if profile.reasoning == "drop" else []
    if profile.chat_tokens == "cut":
        tagged += rows_with_chat_tokens(texts)
    return {*blank_rows, *tagged, *metric.rows_that_may_quote_gold(answers, profile)}


def results(
    task: Task,
    profile: Profile,
    replies: Sequence[str | None],
    answers: Sequence[Sequence[str]],
    languages: Sequence[str | None],
    classes: Sequence[Sequence[str] | None],
) -> Results:
    texts = [reply or "" for reply in replies]
    has_no_blanks = all(texts) and not any(map(str.isspace, texts))
    blank_rows = [] if has_no_blanks else [row for row, text in enumerate(texts) if not text or text.isspace()]
    metric = task.metric_under(profile)
    settled: dict[int, Result] = {}
    for row in _rows_to_prepare(task, profile, texts, answers, blank_rows):
        prepared = prepare(task, profile, replies[row], answers[row], metric)
        if isinstance(prepared, str):
            texts[row] = prepared
        else:
            settled[row], texts[row] = prepared, ""
    cases = Attempts(texts, answers, [task.language] * len(texts) if task.language else languages, classes)
    scores, statuses = np.empty(len(texts)), np.empty(len(texts), dtype=object)
    # List metrics are cheap, so scoring the settled rows too is faster than copying the others out.
    if texts and (not settled or task.metric.reads_answer_lines):
        scores, statuses = metric.score_all(cases, profile)
    elif open_rows := [row for row in range(len(texts)) if row not in settled]:
        scores[open_rows], statuses[open_rows] = metric.score_all(cases.take(open_rows), profile)
    for row, result in settled.items():
        scores[row], statuses[row] = result
    for row in blank_rows:
        statuses[row] = status_of(replies[row], statuses[row])
    return scores, statuses
