"""Regular expressions for the words of names and replies."""

from __future__ import annotations

import re
from typing import Any, cast

# Regular expressions that cost nothing until they are used.


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)  # so that this is not called again
        return value


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. The official rules use none of the answer readers, whose patterns would slow every start."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))


# Finding and cutting out the words of names such as `snapkv_128-rank0`.

_SEPARATORS = "-_. "


def whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", re.IGNORECASE)


def cut(text: str, start: int, end: int) -> str:
    """The text without a stretch of it, and without the separator that this leaves over."""
    before = text[:start].rstrip(_SEPARATORS)
    return before + text[end:] if before and not before.endswith("/") else before + text[end:].lstrip(_SEPARATORS)


def without(pattern: re.Pattern[str], text: str) -> str:
    for found in reversed(list(pattern.finditer(text))):
        text = cut(text, *found.span())
    return text
