"""Cleaned lines as integers, made from their bytes in bulk so that no line becomes a Python object."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

_SPACE, _NEWLINE = b" \n"
_WORD = 8  # bytes
_MOST_WORDS = 4  # a longer line is numbered through a dict
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], dtype=np.uint64)
_CLEAN_ASCII = bytes(
    _SPACE if code < 128 and code != _NEWLINE and chr(code).isspace() else code for code in range(256)
).lower()
_WIDE_SPACE = re.compile(r"[^\S\0-\x7f]")


def line_keys(text: str) -> list[NDArray[np.uint64]]:
    """Columns with an entry for each line. Two lines agree in every column exactly when `clean` makes them equal."""
    data = _cleaned(text)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
    starts, sizes = ends[:-1] + 1, np.diff(ends)  # with its newline, so that a line and its prefix differ
    words, longest = _words_at(data), int(sizes.max())
    columns = [
        words[starts + offset] & _FIRST_BYTES.take(sizes - offset, mode="clip")
        for offset in range(0, min(longest, _MOST_WORDS * _WORD), _WORD)
    ]
    if len(long := np.flatnonzero(sizes > _MOST_WORDS * _WORD)):
        numbers: dict[bytes, int] = {}
        spans = zip(starts[long].tolist(), ends[long + 1].tolist(), strict=True)
        columns.append(np.zeros(len(starts), np.uint64))
        columns[-1][long] = [numbers.setdefault(data[start:end], len(numbers)) for start, end in spans]
    return columns


def _words_at(data: bytes) -> NDArray[np.uint64]:
    """The eight bytes that start at each offset."""
    return np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))


def _cleaned(text: str) -> bytes:
    """The cleaned lines in UTF-8, with a newline before and after each, and then padding to read words from."""
    data = _encoded(text)
    codes = np.frombuffer(data, np.uint8)
    if not text.isascii():
        # Han characters (first bytes E4 to E9) have no case. Python's slow lower() is needed only if another has.
        others = np.flatnonzero((codes >= 0xC0) & ((codes < 0xE4) | (codes > 0xE9)))
        sample = _words_at(data)[others].astype("<u4").tobytes().decode(errors="ignore")
        if sample.lower() != sample or _WIDE_SPACE.search(sample):
            data = _encoded(_WIDE_SPACE.sub(" ", text.lower()))
            codes = np.frombuffer(data, np.uint8)
    space = codes == _SPACE
    gap = space | (codes == _NEWLINE)
    if not (gap[1:] & gap[:-1]).any():
        return data
    space[1:] &= gap[:-1]
    codes = codes[~space]
    trailing = np.flatnonzero((codes[:-1] == _SPACE) & (codes[1:] == _NEWLINE))
    return np.delete(codes, trailing).tobytes()


def _encoded(text: str) -> bytes:
    return b"".join(
        (b"\n", text.encode(errors="surrogatepass").translate(_CLEAN_ASCII), b"\n", bytes(_MOST_WORDS * _WORD))
    )
