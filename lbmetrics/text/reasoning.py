"""The `<think>` blocks that reasoning models write before their answer."""

from __future__ import annotations

from collections.abc import Sequence

_OPEN, _CLOSE = "<think>", "</think>"


def rows_with_tags(replies: Sequence[str]) -> list[int]:
    """The replies that may hold reasoning. A search for one character is many times quicker than one for a tag."""
    return [row for row, reply in enumerate(replies) if "<" in reply]


def holds_reasoning(reply: str) -> bool:
    return _OPEN in reply or _CLOSE in reply


def drop_reasoning(reply: str) -> str | None:
    """What follows the reasoning, or `None` when the reasoning never ends."""
    answer = reply.rpartition(_CLOSE)[2]
    return None if _OPEN in answer else answer
