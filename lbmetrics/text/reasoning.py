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
OPENING = _TAGS[0][0]
PROMPT_END = 96
"""How many of a prompt's last characters are enough to hold an opening tag."""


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


def opened_by(prompt: str, tags: Sequence[str] = ()) -> bool:
    """Whether a prompt ends with an opening tag, as many chat templates make it."""
    end = prompt[-PROMPT_END:].rstrip().removesuffix("<|message|>")
    return any(end.endswith(opening) for opening, _ in _pairs(tags))


def was_opened_before(reply: str, tags: Sequence[str] = ()) -> bool:
    """Whether a reply closes reasoning that it did not open, which shows that its prompt did."""
    return any(closing in reply and opening not in reply for opening, closing in _pairs(tags))


def as_continued(reply: str | None, prompt: str | None, tags: Sequence[str] = ()) -> str | None:
    """The reply with an opening tag, if its prompt opened reasoning that it never closes."""
    if prompt and opened_by(prompt, tags) and not holds_reasoning(reply or "", tags):
        return opened(reply or "")
    return reply


def opened(reply: str) -> str:
    """A reply that is known to end inside its reasoning, with the opening tag that its prompt or a parser kept."""
    return reply if drop_reasoning(reply) is None else f"{OPENING}{reply}"
