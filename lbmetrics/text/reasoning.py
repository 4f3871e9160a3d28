"""The reasoning that models write before their answer."""

from __future__ import annotations

from collections.abc import Sequence

_TAGS = (
    ("<think>", "</think>"),  # Qwen, DeepSeek, GLM
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),  # Magistral
    ("<|channel|>analysis", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
)


def may_hold_tags(reply: str) -> bool:
    """A search for one character is many times quicker than one for each tag."""
    return "<" in reply or ("K" in reply and "THINK]" in reply)


def rows_with_tags(replies: Sequence[str]) -> list[int]:
    """`may_hold_tags`, without a call for each row."""
    return [row for row, reply in enumerate(replies) if "<" in reply or ("K" in reply and "THINK]" in reply)]


def _pairs(own: Sequence[str]) -> Sequence[Sequence[str]]:
    return (*_TAGS, own) if own else _TAGS


def holds_reasoning(reply: str, tags: Sequence[str] = ()) -> bool:
    """`tags` are the user's own opening and closing tag, if any."""
    return (bool(tags) or may_hold_tags(reply)) and any(tag in reply for pair in _pairs(tags) for tag in pair)


def drop_reasoning(reply: str, tags: Sequence[str] = ()) -> str | None:
    """What follows the reasoning, or `None` when the reasoning never ends."""
    if not tags and not may_hold_tags(reply):
        return reply
    for _, closing in _pairs(tags):
        reply = reply.rpartition(closing)[2]
    return None if any(opening in reply for opening, _ in _pairs(tags)) else reply


def opened(reply: str) -> str:
    """A reply that is known to end inside its reasoning, with the opening tag that its prompt or a parser kept."""
    return reply if drop_reasoning(reply) is None else f"{_TAGS[0][0]}{reply}"
