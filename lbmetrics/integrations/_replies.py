"""A rollout's text, and what is wrong with its form, whatever it answers."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from lbmetrics.base.arguments import plain, reply_text
from lbmetrics.profiles import Profile
from lbmetrics.suites.task import Task
from lbmetrics.text.answer_lines import answer_area, with_standard_marker
from lbmetrics.text.endings import cut_at, without_chat_tokens
from lbmetrics.text.reasoning import drop_reasoning, holds_reasoning

FAULTS = UNFINISHED, UNMARKED, BLANK = "unfinished", "unmarked", "blank"
_OPEN = "<think>"
_LONGEST_TAG = 48


def rollout_text(completion: object, profile: Profile, starts_in_reasoning: bool) -> str | None:
    """Reasoning that never ended gets an opening tag if the prompt or a parser kept its own."""
    text = reply_text(completion)
    if (reasoning := _parsed_reasoning(completion)) is not None:
        return _OPEN if reasoning and not text else text
    if starts_in_reasoning and not holds_reasoning(text or "", profile.reasoning_tags):
        return _OPEN + (text or "")
    return text


def _parsed_reasoning(completion: object) -> str | None:
    messages = plain(completion)
    for message in reversed(messages if isinstance(messages, list | tuple) else [messages]):
        fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
        if fields.get("role") in ("assistant", "model", None):
            found = (fields.get(name) for name in ("reasoning_content", "reasoning", "thinking"))
            return next((reasoning for reasoning in found if isinstance(reasoning, str)), None)
    return None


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
    needs_marker = task is None or bool(profile.answer_marker) or "marker" in task.metric.switches
    answer, is_marked = answer_area(text, profile) if needs_marker else (text, True)
    if not answer.strip():
        return BLANK
    return None if is_marked else UNMARKED
