"""Finding, in bulk, the answers that hold no formatting, so that the forgiving profiles can score them as arrays."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lbmetrics.text.jieba_model import code_points

_WORD, _DIGIT, _JOINER, _POINT, _SPACE, _BREAK, _MINUS, _OTHER = range(8)
_LAST_HAN = 0x9FFF
_ANNOUNCING_WORDS = ("answer", "答案", "option", "choice", "故选", "选项")


@functools.cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Each character's kind, and for each two kinds whether the second may not follow the first in plain text."""
    kinds = np.full(_LAST_HAN + 2, _OTHER, np.uint8)
    kinds[0x4E00 : _LAST_HAN + 1] = _WORD
    kinds[[code for code in range(128) if chr(code).isalpha() or chr(code) == "%"]] = _WORD
    for characters, kind in (("0123456789", _DIGIT), ("_/", _JOINER), (".", _POINT), (" ", _SPACE), ("\n", _BREAK)):
        kinds[list(map(ord, characters))] = kind
    kinds[ord("-")] = _MINUS
    is_unusual = np.ones((8, 8), bool)
    is_unusual[_WORD : _DIGIT + 1, :_OTHER] = False
    is_unusual[[_JOINER, _MINUS, _SPACE, _BREAK], _WORD : _DIGIT + 1] = False
    is_unusual[_POINT, _DIGIT] = is_unusual[_BREAK, _MINUS] = False
    return kinds, is_unusual.ravel()


def gold_may_change(answers: Sequence[Sequence[str]]) -> NDArray[np.bool_]:
    """The forgiving switches change gold only by folding it and dropping blank items, which is rare."""
    items = list(chain.from_iterable(answers))
    if all(map(str.strip, items)) and unicodedata.is_normalized("NFKC", "\n".join(items).lower()):
        return np.zeros(len(answers), bool)
    return may_be_formatted(list(map("\n".join, answers)))


def may_be_formatted(texts: Sequence[str]) -> NDArray[np.bool_]:
    """False for a text of words and numbers alone, such as `Part 2.1\\nB`, with no blank line and no announcement.

    No forgiving switch changes such a text. Whatever they learn to forgive must make this true.
    """
    joined, (kinds, is_unusual) = "\n".join(("", *texts, "")), _tables()
    own = kinds.take(code_points(joined), mode="clip")
    unusual = np.flatnonzero(is_unusual.take(own[:-1] << 3 | own[1:]))
    found = np.zeros(len(texts), bool)
    if len(unusual):
        found[np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1).searchsorted(unusual, "right")] = True
    lowered = joined.encode(errors="surrogatepass").lower()  # many times quicker on bytes
    if any(word.encode() in lowered for word in _ANNOUNCING_WORDS):
        found |= [any(word in text.lower() for word in _ANNOUNCING_WORDS) for text in texts]
    return found
