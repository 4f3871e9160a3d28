"""jieba's dictionary, and its model of the words that the dictionary lacks."""

from __future__ import annotations

import functools
import itertools
import math
import re
import zlib
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.files import load_plain_pickle
from lbmetrics.base.threads import ProcessLock
from lbmetrics.errors import InputError

# jieba's dictionary and HMM, read from its installed data files.
# The jieba module itself is never imported. So it cannot log, warn or trust its cache in the temp folder, and a host
# program's `add_word` and `del_word` cannot reach our tokens.

JIEBA_VERSION = "0.42.1"
CHARACTER_BITS = 21
_CHECKSUMS = {
    "dict.txt": 0x1394096D,
    "finalseg/prob_start.p": 0x847C2550,
    "finalseg/prob_trans.p": 0xBCEE1659,
    "finalseg/prob_emit.p": 0xCE729CC4,
}
_LOG_TOTAL = math.log(60_101_967)  # of the counts in dict.txt
_LOADING = ProcessLock()
_LONGEST_SHORT_TEXT, _MOST_SHORT_TEXTS = 1000, 2  # two, for one batch's references and its replies
_short_texts_seen = itertools.count()

_LogProbabilities = dict[str, float]
_Path = tuple[int, "_Path"] | None


@dataclass(frozen=True)
class TrieLevel:
    """All word prefixes of one length. A key is `index of the shorter prefix << CHARACTER_BITS | last character`."""

    keys: NDArray[np.int64]  # sorted
    weights: NDArray[np.float64]  # the log probability of the prefix as a word; NaN when it is only a prefix


@dataclass(frozen=True)
class JiebaModel:
    levels: tuple[TrieLevel, ...]
    unknown_weight: float
    # The HMM's log probabilities. Its states are a word's Beginning, Middle and End, and a Single-character word.
    start: _LogProbabilities
    transition: dict[str, _LogProbabilities]
    emission: dict[str, _LogProbabilities]


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


def jieba_model(text: str) -> JiebaModel:
    """A model that knows every word of this text.

    The whole dictionary takes a tenth of a second to load, so a process's first few short texts get only their words.
    """
    with _LOADING:
        is_loaded = _whole_model.cache_info().currsize
        if is_loaded or len(text) > _LONGEST_SHORT_TEXT or next(_short_texts_seen) >= _MOST_SHORT_TEXTS:
            return _whole_model()
        return JiebaModel(_trie_of(_entries_for(text)), -_LOG_TOTAL, *_hmm())


@functools.cache
def _whole_model() -> JiebaModel:
    levels = _trie_of(_read("dict.txt"))  # first, so that its working arrays are freed before the rest comes
    return JiebaModel(levels, -_LOG_TOTAL, *_hmm())


@functools.cache
def _hmm() -> tuple[_LogProbabilities, dict[str, _LogProbabilities], dict[str, _LogProbabilities]]:
    return tuple(load_plain_pickle(_read(f"finalseg/prob_{part}.p")) for part in ("start", "trans", "emit"))


def _entries_for(text: str) -> bytes:
    """The dictionary, without the lines whose first or second Han character is not in the text."""
    data = _read("dict.txt")
    codes = np.frombuffer(data, np.uint8)
    in_text = np.zeros(1 << 16, bool)
    in_text[code_points(text).astype(np.uint16)] = True
    ends = np.flatnonzero(codes == ord("\n")) + 1
    starts = np.insert(ends[:-1], 0, 0)
    for offset in (0, 3):  # a Han character has three bytes in UTF-8, the first of them 0xE0 or more
        first, second, third = (codes[offset + place :][starts].astype(np.uint16) for place in range(3))
        may_occur = (first < 0xE0) | in_text[first << 12 | (second & 0x3F) << 6 | third & 0x3F]
        starts, ends = starts[may_occur], ends[may_occur]
    return b"".join(data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True))


def _trie_of(entries: bytes) -> tuple[TrieLevel, ...]:
    characters, starts, lengths, counts = _parse_dictionary(entries)
    # math.log, as in jieba: NumPy's log may differ in the last bit, and that can break a tie the other way.
    distinct = np.flatnonzero(np.bincount(counts))
    log_of = np.empty(distinct[-1] + 1)
    log_of[distinct] = [math.log(count) for count in distinct.tolist()]
    return _build_trie(characters, starts, lengths, log_of[counts] - _LOG_TOTAL)


def _read(name: str) -> bytes:
    cure = f"Run: pip install --force-reinstall jieba=={JIEBA_VERSION}"
    spec = PathFinder.find_spec("jieba")
    if spec is None or spec.origin is None:
        raise InputError(f"Chinese text needs jieba's dictionary, and jieba is not installed. {cure}")
    path = Path(spec.origin).parent / name
    data = path.read_bytes() if path.is_file() else b""
    if zlib.crc32(data) != _CHECKSUMS[name]:
        raise InputError(f"{path} is not the file that jieba {JIEBA_VERSION} ships, so scores would change. {cure}")
    return data


def _parse_dictionary(
    data: bytes,
) -> tuple[NDArray[np.uint16], NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """The file's characters, and each word's start, length and count. A line is `word count tag`."""
    characters = np.frombuffer(data.decode().encode("utf-16-le"), "<u2")  # none of them is above U+FFFF
    separators = np.flatnonzero(characters <= ord(" ")).astype(np.int32)
    word_ends, count_ends = separators[0::3].copy(), separators[1::3].copy()
    starts = np.insert(separators[2::3] + 1, 0, 0)[: len(word_ends)]
    counts = characters[word_ends + 1].astype(np.int32) - ord("0")
    digits, offset = count_ends - word_ends - 1, 1
    unfinished = np.flatnonzero(digits > offset)
    while len(unfinished):
        offset += 1
        counts[unfinished] = counts[unfinished] * 10 + characters[word_ends[unfinished] + offset] - ord("0")
        unfinished = unfinished[digits[unfinished] > offset]
    return characters, starts, word_ends - starts, counts


def _build_trie(
    characters: NDArray[np.uint16], starts: NDArray[np.int32], lengths: NDArray[np.int32], weights: NDArray[np.float64]
) -> tuple[TrieLevel, ...]:
    levels: list[TrieLevel] = []
    words = np.arange(len(starts), dtype=np.int32)
    prefixes = np.zeros(len(starts), dtype=np.int64)
    while len(words):
        depth = len(levels)
        keys = prefixes << CHARACTER_BITS | characters[starts[words] + depth]
        order = np.argsort(keys, kind="stable")  # the file is nearly sorted, which a stable sort exploits
        keys, words = keys[order], words[order]
        is_new = np.concatenate(([True], keys[1:] != keys[:-1]))
        prefixes = np.cumsum(is_new, dtype=np.int64) - 1
        ends_here = lengths[words] == depth + 1
        level_weights = np.full(prefixes[-1] + 1, np.nan)
        level_weights[prefixes[ends_here]] = weights[words[ends_here]]
        levels.append(TrieLevel(keys[is_new], level_weights))
        words, prefixes = words[~ends_here], prefixes[~ends_here]
    return tuple(levels)


# jieba's way with runs of characters that its dictionary leaves single: a hidden Markov model guesses the words.

_IMPOSSIBLE = -3.14e100  # jieba's stand-in for log(0); finite, so it takes part in ties
_PIECE = re.compile(r"([\u4e00-\u9fd5]+)|[a-zA-Z0-9]+(?:\.[0-9]+)?%?|[+#&._%\-]+")


def word_ends(run: str, model: JiebaModel) -> list[int]:
    """The offsets in `run` at which a word ends."""
    ends = []
    for piece in _PIECE.finditer(run):
        ends.append(piece.end())
        if (han := piece[1]) and len(han) > 1:
            ends += _inner_ends(han, piece.start(), model)
    return ends


def _inner_ends(han: str, offset: int, model: JiebaModel) -> list[int]:
    """Viterbi decoding, in linear time. On a tie jieba takes the state whose letter sorts last."""
    emit_b, emit_m, emit_e, emit_s = (model.emission[state].get for state in "BMES")
    from_b, from_m, from_e, from_s = (model.transition[state] for state in "BMES")
    b_m, b_e, m_m, m_e = from_b["M"], from_b["E"], from_m["M"], from_m["E"]
    e_b, e_s, s_b, s_s = from_e["B"], from_e["S"], from_s["B"], from_s["S"]
    b, m, e, s = (model.start[state] + model.emission[state].get(han[0], _IMPOSSIBLE) for state in "BMES")
    # The word ends on the best path into each state, as linked lists that share their tails.
    path_b: _Path = None
    path_m: _Path = None
    path_e: _Path = None
    path_s: _Path = None
    for position, character in enumerate(han[1:], offset + 1):
        after_e, after_s = (position, path_e), (position, path_s)
        emitted = emit_b(character, _IMPOSSIBLE)
        low, high = e + e_b + emitted, s + s_b + emitted
        next_b, into_b = (low, after_e) if low > high else (high, after_s)
        emitted = emit_s(character, _IMPOSSIBLE)
        low, high = e + e_s + emitted, s + s_s + emitted
        s, path_s = (low, after_e) if low > high else (high, after_s)
        emitted = emit_e(character, _IMPOSSIBLE)
        low, high = b + b_e + emitted, m + m_e + emitted
        e, path_e = (low, path_b) if low > high else (high, path_m)
        emitted = emit_m(character, _IMPOSSIBLE)
        low, high = b + b_m + emitted, m + m_m + emitted
        m, path_m = (low, path_b) if low > high else (high, path_m)
        b, path_b = next_b, into_b
    ends = []
    path = path_e if e > s else path_s
    while path:
        end, path = path
        ends.append(end)
    return ends
