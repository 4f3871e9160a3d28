"""A rollout's text, and the faults of its form, for the trainers' rewards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lbmetrics.base.arguments import plain, reply_text
from lbmetrics.metrics.answers.letters_and_numbers import letters_stated
from lbmetrics.metrics.answers.position import answer_in
from lbmetrics.metrics.answers.statements import is_only_an_answer, statements
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.formulas import MARKER
from lbmetrics.metrics.lists import with_standard_marker
from lbmetrics.profiles import Profile
from lbmetrics.scoring.pipeline import Pipeline
from lbmetrics.scoring.scorer import Scorer
from lbmetrics.suites.task import Task
from lbmetrics.text.reasoning import (
    OPENING,
    as_continued,
    cut_at,
    drop_reasoning,
    opened,
    was_opened_before,
    without_chat_tokens,
)

FAULTS = UNFINISHED, UNMARKED, BLANK = "unfinished", "unmarked", "blank"
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")


def rollout_text(completion: object, profile: Profile, *, is_shown_open: bool, starts_in_reasoning: bool) -> str | None:
    """Reasoning that never ended gets an opening tag if the prompt or a parser kept its own.

    `is_shown_open` is what the trainer's data shows, and `starts_in_reasoning` is the user's option.
    """
    text, message = reply_text(completion), _last_message(completion)
    if parsed := [parsed_text for name in _REASONING_FIELDS if isinstance(parsed_text := message.get(name), str)]:
        return opened("") if any(parsed) and not text else text
    # A parser leaves no trace of reasoning that was empty, and reasoning that was cut off is never a bare answer.
    if starts_in_reasoning and message and text:
        starts_in_reasoning = not is_only_an_answer(with_standard_marker(text, profile.answer_marker or MARKER))
    return as_continued(text, OPENING, profile.reasoning_tags) if is_shown_open or starts_in_reasoning else text


def _last_message(completion: object) -> Mapping[str, object]:
    messages = plain(completion)
    for message in reversed(messages if isinstance(messages, list | tuple) else [messages]):
        fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
        if fields.get("role") in ("assistant", "model", None):
            return fields
    return {}


def opened_for_their_group(completions: Sequence[object], groups: Sequence[object], profile: Profile) -> list[bool]:
    """For each completion, whether one of its group closes reasoning that it did not open.

    The chat template then opened it, for the whole group.
    """
    if profile.reasoning == "keep":
        return [False] * len(completions)
    shown: list[object] = []  # a prompt may be a list of messages, which a set cannot hold
    for completion, group in zip(completions, groups, strict=True):
        if was_opened_before(reply_text(completion) or "", profile.reasoning_tags) and group not in shown:
            shown.append(group)
    return [group in shown for group in groups]


def fault_of(reply: str | None, task: Task | None, profile: Profile) -> str | None:
    """One of `FAULTS`, or `None`. A row of no known task is taken to need the answer marker."""
    text = drop_reasoning(cut_at(reply or "", profile.stop), profile.reasoning_tags)
    if text is None:
        return UNFINISHED
    if profile.chat_tokens == "cut":
        text = without_chat_tokens(text, ())
    if profile.answer_marker and profile.answer_marker in text:
        text = with_standard_marker(text, profile.answer_marker)
    needs_marker = task is None or bool(profile.answer_marker) or task.metric.asks_for_marker
    answer, is_marked = text, True
    if needs_marker and profile.is_reward:
        answer, is_marked, _ = answer_in(text, (), profile.marker)
    elif needs_marker:
        answer, is_marked = next(statements(text, profile.marker))
    if not answer.strip():
        return BLANK
    if task and task.kind is AnswerKind.LETTER:
        is_marked = is_marked and _has_letter(text, task, profile)
    return None if is_marked else UNMARKED


def _has_letter(text: str, task: Task, profile: Profile) -> bool:
    if not profile.is_reward:
        return bool(letters_stated(statements(text, "any")))
    given = Scorer(Pipeline(task, profile)).explain(text, "A").extracted  # the gold shows only that a letter is wanted
    return bool(given) and len(given[0]) == 1
