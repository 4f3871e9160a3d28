"""Finding, in bulk, the list answers that reading would leave as they are, so that they can be scored as arrays."""

from __future__ import annotations

import functools
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.text.jieba_model import code_points

_WORD, _DIGIT, _JOINER, _POINT, _PERCENT, _SPACE, _BREAK, _OTHER = range(8)
_LAST_HAN = 0x9FFF
_CHARACTERS_TO_READ = "和及与或答是为选不错未"  # they join, announce or dismiss items
_WORDS_TO_READ = (b"answer", b" and ", b" or ", b" because ", b" since ", b" which ", b" as ")
_NEEDLESS_ZERO = lazy_pattern(r"\.\d*0(?!\d)")

Marks = NDArray[np.bool_]


class _Shapes(NamedTuple):
    """Of each text."""

    is_unusual: Marks
    lines: NDArray[np.intp]
    has_words: Marks
    has_spaces: Marks
    has_only_letters: Marks
    """Whether each line is one letter."""


def needs_reading(areas: Sequence[str], answers: Sequence[Sequence[str]], *, when_longer: bool) -> Marks:
    """False only where both sides are lines such as `B`, `-2.5%`, `Part 2` and `Ann Lee`, in the same form.

    Whatever the readers learn to forgive must make this true. `when_longer` makes it so for more lines than the gold's.
    """
    given, gold = _shapes(areas), _shapes(list(map("\n".join, answers)))
    found = given.is_unusual | gold.is_unusual | (given.has_spaces & ~gold.has_spaces)
    found |= (given.has_words & ~gold.has_words) | (gold.has_only_letters & ~given.has_only_letters)
    found |= gold.lines != np.fromiter(map(len, answers), np.intp, len(answers))  # an item holds a line break
    lowered = "\n".join(areas).encode(errors="surrogatepass").lower()  # many times quicker on bytes
    for word in (word.decode() for word in _WORDS_TO_READ if word in lowered):
        found |= [word in area.lower() for area in areas]
    if when_longer:
        found |= given.lines > gold.lines
    return np.asarray(found)


@functools.cache
def _tables() -> tuple[NDArray[np.uint8], Marks]:
    """Each character's kind, and for each two kinds whether the second may not follow the first in a plain line."""
    kinds = np.full(_LAST_HAN + 2, _OTHER, np.uint8)
    kinds[0x4E00 : _LAST_HAN + 1] = _WORD
    characters_by_kind = {
        _WORD: string.ascii_letters,
        _DIGIT: string.digits,
        _JOINER: "_/-",
        _POINT: ".",
        _PERCENT: "%",
        _SPACE: " \r",
        _BREAK: "\n",
        _OTHER: _CHARACTERS_TO_READ,
    }
    for kind, characters in characters_by_kind.items():
        kinds[list(map(ord, characters))] = kind
    is_unusual = np.ones((8, 8), bool)
    is_unusual[_WORD : _DIGIT + 1, :_OTHER] = False
    is_unusual[_JOINER : _BREAK + 1, _WORD : _DIGIT + 1] = False
    is_unusual[_PERCENT : _SPACE + 1, _SPACE : _BREAK + 1] = False
    is_unusual[_BREAK, _JOINER] = False
    return kinds, is_unusual.ravel()


def _shapes(texts: Sequence[str]) -> _Shapes:
    kinds, is_unusual = _tables()
    joined = "\n".join(("", *texts, ""))
    own = kinds.take(code_points(joined), mode="clip")
    pairs = own[:-1] << 3 | own[1:]
    # What a line holds is gathered as one bit for each kind, and one for a space between two things.
    bits = np.left_shift(np.uint8(1), own[1:])
    bits[(pairs >> 3 == _SPACE) & (own[1:] < _SPACE)] |= np.uint8(1 << _OTHER)
    starts = np.flatnonzero(own[:-1] == _BREAK)
    held = np.bitwise_or.reduceat(bits, starts)
    has_words, has_spaces = (held >> kind & 1 == 1 for kind in (_WORD, _OTHER))
    is_one_letter = (own[starts + 1] == _WORD) & (own.take(starts + 2, mode="clip") >= _SPACE) & ~has_spaces

    # A line that starts like a number is one, in its shortest spelling, or else it may have a unit or a list mark.
    starts_as_number = own[starts + 1] != _WORD
    is_odd_line = starts_as_number & (has_words | has_spaces)
    in_numbers = np.flatnonzero(pairs == _DIGIT << 3 | _JOINER).tolist() + [
        found.start() for found in _NEEDLESS_ZERO.finditer(joined)
    ]
    lines_of_those = starts.searchsorted(in_numbers, "right") - 1
    is_odd_line[lines_of_those] |= starts_as_number[lines_of_those]
    is_odd_line[starts.searchsorted(np.flatnonzero(is_unusual.take(pairs)), "right") - 1] = True
    later_words = starts.searchsorted(np.flatnonzero(pairs == _SPACE << 3 | _WORD), "right") - 1
    is_odd_line[later_words[1:][np.diff(later_words) == 0]] = True  # three words may be a sentence

    sizes = np.fromiter(map(len, texts), np.intp, len(texts)) + 1
    first_lines = starts.searchsorted(np.cumsum(sizes) - sizes)
    any_line = functools.partial(np.logical_or.reduceat, indices=first_lines)
    return _Shapes(
        is_unusual=any_line(is_odd_line),
        lines=np.diff(first_lines, append=len(starts)),
        has_words=any_line(has_words),
        has_spaces=any_line(has_spaces),
        has_only_letters=~any_line(~is_one_letter),
    )
