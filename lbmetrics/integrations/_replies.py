"""A rollout's text, and what is wrong with its form, whatever it answers."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from lbmetrics.answers.letters import letters_stated
from lbmetrics.answers.statements import is_only_an_answer, statements
from lbmetrics.base.arguments import plain, reply_text
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.profiles import Profile
from lbmetrics.suites.task import Task
from lbmetrics.text.answer_lines import MARKER, with_standard_marker
from lbmetrics.text.endings import cut_at, without_chat_tokens
from lbmetrics.text.reasoning import drop_reasoning, holds_reasoning, opened

FAULTS = UNFINISHED, UNMARKED, BLANK = "unfinished", "unmarked", "blank"
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_LONGEST_TAG = 48


def rollout_text(completion: object, profile: Profile, starts_in_reasoning: bool) -> str | None:
    """Reasoning that never ended gets an opening tag if the prompt or a parser kept its own."""
    text, message = reply_text(completion), _last_message(completion)
    if parsed := [own for name in _REASONING_FIELDS if isinstance(own := message.get(name), str)]:
        return opened("") if any(parsed) and not text else text
    # A parser leaves no trace of reasoning that was empty, and reasoning that was cut off is never a bare answer.
    if message and text and is_only_an_answer(with_standard_marker(text, profile.answer_marker or MARKER)):
        return text
    if starts_in_reasoning and not holds_reasoning(text or "", profile.reasoning_tags):
        return opened(text or "")
    return text


def _last_message(completion: object) -> Mapping[str, object]:
    messages = plain(completion)
    for message in reversed(messages if isinstance(messages, list | tuple) else [messages]):
        fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
        if fields.get("role") in ("assistant", "model", None):
            return fields
    return {}


def opens_reasoning(prompt: object, profile: Profile) -> bool:
    return isinstance(prompt, str) and _ends_in_tag(prompt[-2 * _LONGEST_TAG :].rstrip(), profile)


@functools.lru_cache(maxsize=256)
def _ends_in_tag(text: str, profile: Profile) -> bool:
    """Whether some ending opens reasoning, and would not without its last character."""
    tags, endings = profile.reasoning_tags, (text[-size:] for size in range(1, _LONGEST_TAG + 1))
    return any(drop_reasoning(end, tags) is None and drop_reasoning(end[:-1], tags) is not None for end in endings)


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
    answer, is_marked = next(statements(text, profile.marker)) if needs_marker else (text, True)
    if not answer.strip():
        return BLANK
    if task and task.kind is AnswerKind.LETTER:
        is_marked = is_marked and bool(letters_stated(statements(text, "any")))
    return None if is_marked else UNMARKED
