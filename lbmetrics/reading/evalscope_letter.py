"""The letter that evalscope 1.14 reads in a reply. Its prompt asks for `ANSWER: X`, which the official rule misses."""

from __future__ import annotations

import re

from lbmetrics.metrics.choice import LETTERS

_MARKER = re.compile(r"(?i:ANSWER)\s*:\s*\**\s*(?:(?:\$+|\\\(|\\(?:boxed|fbox|text|textbf|mathbf|mathrm)\s*\{)\s*)*")
_BRACKETED = re.compile(r"[(\[（【]\s*([A-Za-z\d](?:\s*[,，/、]\s*[A-Za-z\d])*)\s*[)\]）】]")
_PLAIN = re.compile(r"([A-Za-z\d][A-Za-z\d ,，/、]*)")
_WORD = r"[A-D]+(?![A-Za-z\d])"
_LEADING_LETTERS = re.compile(rf"{_WORD}(?:[\s,，/、]+(?:(?i:and|or)[\s,，/、]+)?{_WORD})*")


def evalscope_letter(reply: str) -> str | None:
    """What follows the last marker that has letters after it, if that is one letter; else the reply's last capital."""
    for marker in reversed(list(_MARKER.finditer(reply))):
        label = _BRACKETED.match(reply, marker.end()) or _PLAIN.match(reply, marker.end())
        if letters := label and _LEADING_LETTERS.match(label[1]):
            return letters[0] if letters[0] in LETTERS else None
    last = next(filter(str.isupper, reversed(reply)), None)
    return last if last in LETTERS else None
