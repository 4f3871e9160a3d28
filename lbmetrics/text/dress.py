"""Taking Markdown and full-width dress off an answer line, for the `dress=strip` switch."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container

_MOST_LAYERS = 32  # each layer copies the line, so a line of nothing but bullets must not be peeled to the end
_NORMALISED_AT_ONCE = 256  # NFKC takes quadratic time on a long run of combining marks
_FENCE = re.compile(r"(?:`{3,}|~{3,}) ?[\w+#.-]*")
# A dash needs a space after it, and a number's stop no digit, so "-2.2%" and "1.5" keep their meaning.
_BULLET_OR_NUMBER = re.compile(r"[-*+] |[•·] ?|\(?\d{1,4}\)(?: |(?=.))|\d{1,4}[.、](?: |(?=\D))|\*\*\d{1,4}[.)]\*\* ")
_WRAPPERS = ("**", "*", "`")  # not underscores: "__init__" is a name


def fold(line: str) -> str:
    """A cleaned line with full-width and other compatibility forms made plain (NFKC)."""
    if line.isascii():
        return line
    step = _NORMALISED_AT_ONCE
    plain = "".join(unicodedata.normalize("NFKC", line[start : start + step]) for start in range(0, len(line), step))
    return " ".join(plain.lower().split())


def undress(line: str, gold: Container[str]) -> str:
    """Take layers off a folded line until it is a gold item or bare. A code fence becomes the empty line."""
    for _ in range(_MOST_LAYERS):
        if line in gold:
            break
        if _FENCE.fullmatch(line):
            return ""
        inner = _without_outer_layer(line)
        if inner == line:
            break
        line = inner
    return line


def _without_outer_layer(line: str) -> str:
    if prefix := _BULLET_OR_NUMBER.match(line):
        return line[prefix.end() :]
    for wrapper in _WRAPPERS:
        if len(line) > 2 * len(wrapper) and line.startswith(wrapper) and line.endswith(wrapper):
            return line[len(wrapper) : -len(wrapper)].strip()
    return line
