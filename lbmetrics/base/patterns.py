"""Finding and cutting out the words of names such as `snapkv_128-rank0`."""

import re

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
