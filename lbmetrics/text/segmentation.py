"""Cutting text into words. Chinese gets exactly the tokens of `jieba.cut` (accurate mode, with the HMM)."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from lbmetrics.text.jieba_model import CHARACTER_BITS, JiebaModel, code_points, jieba_model, word_ends

_CHARACTERS_AT_ONCE = 32_768  # enough to repay NumPy's overhead, and few enough to stay in the processor's cache
_FEWEST_IN_STEP = 24  # with fewer blocks than this, a plain loop beats NumPy
_LAST_HAN = 0x9FD5

_Words = tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]  # start, end and log probability


def segment(text: str) -> list[str]:
    """The tokens that `jieba.cut` gives with its own dictionary, white space and punctuation included.

    Args:
        text: Any text.

    Returns:
        The tokens, which join to give the text again.

    >>> segment("长文本评测 GPT-4")
    ['长', '文本', '评测', ' ', 'GPT', '-', '4']
    """
    return segment_many([text])[text]


def segment_many(texts: Iterable[str]) -> dict[str, list[str]]:
    """The tokens of each distinct text."""
    tokens = {}
    for group in _groups(dict.fromkeys(texts)):
        joined = "\0".join(("", *group, ""))  # NUL is a token of its own, so no word spans two texts
        bounds = _token_bounds(joined, jieba_model(joined))
        words = [joined[start:end] for start, end in pairwise(bounds.data)]
        firsts = np.searchsorted(bounds, list(accumulate((len(text) + 1 for text in group), initial=1))).tolist()
        for text, (first, after) in zip(group, pairwise(firsts), strict=True):
            tokens[text] = words[first : after - 1]
    return tokens


def _groups(texts: Iterable[str]) -> Iterator[list[str]]:
    group, size = [], 0
    for text in texts:
        group.append(text)
        size += len(text) + 1
        if size >= _CHARACTERS_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


@functools.cache
def _block_characters() -> NDArray[np.bool_]:
    """Which characters jieba gathers into blocks and looks up. Any other is a token by itself."""
    table = np.zeros(_LAST_HAN + 2, dtype=bool)
    table[0x4E00 : _LAST_HAN + 1] = True
    table[[code for code in range(128) if chr(code).isalnum() or chr(code) in "+#&._%-"]] = True
    return table


def _token_bounds(text: str, model: JiebaModel) -> NDArray[np.intp]:
    """The offsets between tokens, from 0 to `len(text)`. The text starts and ends outside a block."""
    characters = code_points(text)
    in_block = _block_characters()[np.minimum(characters, _LAST_HAN + 1)]
    starts, ends, weights = _candidate_words(np.where(in_block, characters, 0), model)
    is_bound = _likeliest_route(in_block, (starts, ends, weights))

    # A run of one-character words goes to the HMM, unless the run is itself a word that the route turned down.
    single = np.concatenate(([False], in_block & is_bound[:-1] & is_bound[1:]))
    run_starts, run_ends = np.flatnonzero(single[1:] != single[:-1]).reshape(-1, 2).T
    word_keys, run_keys = starts * len(text) + ends, run_starts * len(text) + run_ends
    word_keys.sort()
    nearest_word = np.minimum(np.searchsorted(word_keys, run_keys), len(word_keys) - 1)
    unknown = (run_ends - run_starts > 1) & (word_keys[nearest_word] != run_keys)
    guessed: dict[str, list[int]] = {}
    inside: list[int] = []
    cuts: list[int] = []
    for start, end in zip(run_starts[unknown].tolist(), run_ends[unknown].tolist(), strict=True):
        run = text[start:end]
        if run not in guessed:
            guessed[run] = word_ends(run, model)
        inside += range(start + 1, end)
        cuts += [start + offset for offset in guessed[run]]
    is_bound[inside] = False
    is_bound[cuts] = True

    is_bound[1:-1] &= (characters[:-1] != ord("\r")) | (characters[1:] != ord("\n"))
    return np.flatnonzero(is_bound)


def _candidate_words(characters: NDArray[np.uint32], model: JiebaModel) -> _Words:
    """Every dictionary word in the text. Characters outside blocks are given as 0."""
    found: list[_Words] = []
    starts_no_word = characters != 0
    starts = np.flatnonzero(starts_no_word)
    # With the first two characters in order, the binary searches below stay in the cache and predict well.
    starts = starts[characters[starts + 1].astype(np.uint16).argsort(kind="stable")]
    starts = starts[characters[starts].astype(np.uint16).argsort(kind="stable")]
    prefixes = np.zeros(len(starts), dtype=np.intp)
    for length, level in enumerate(model.levels, 1):
        keys = prefixes.astype(np.int64) << CHARACTER_BITS | characters[starts + (length - 1)]
        prefixes = np.minimum(level.keys.searchsorted(keys), len(level.keys) - 1)
        alive = level.keys[prefixes] == keys
        starts, prefixes = starts[alive], prefixes[alive]
        if not len(starts):
            break
        weights = level.weights[prefixes]
        is_word = ~np.isnan(weights)
        word_starts = starts[is_word]
        starts_no_word[word_starts] = False
        found.append((word_starts, word_starts + length, weights[is_word]))
    lone = np.flatnonzero(starts_no_word)
    found.append((lone, lone + 1, np.full(len(lone), model.unknown_weight)))
    starts, ends, weights = (np.concatenate(column) for column in zip(*found, strict=True))
    return starts, ends, weights


def _likeliest_route(in_block: NDArray[np.bool_], words: _Words) -> NDArray[np.bool_]:
    """For each offset from 0 to the text's length, whether the likeliest sequence of words has a boundary there."""
    starts, ends, weights = words
    best = _best_to_block_end(in_block, words)
    on_best = weights + best[ends] == best[starts]
    following = np.zeros(len(in_block), np.intp)
    np.maximum.at(following, starts[on_best], ends[on_best])  # the longer word wins a tie

    is_bound = np.append(~in_block, True)
    reached = np.flatnonzero(in_block[1:] & ~in_block[:-1]) + 1
    while len(reached) >= _FEWEST_IN_STEP:
        is_bound[reached] = True
        reached = following[reached]
        reached = reached[in_block[reached]]
    walked, step = [], following.item
    for offset in reached.tolist():
        while offset:  # outside a block, nothing follows
            walked.append(offset)
            offset = step(offset)
    is_bound[walked] = True
    return is_bound


def _best_to_block_end(in_block: NDArray[np.bool_], words: _Words) -> NDArray[np.float64]:
    """The best log probability from each offset to the end of its block, added up from the right as jieba does."""
    offsets = np.arange(len(in_block))
    block_ends = np.minimum.accumulate(np.where(in_block, len(in_block), offsets)[::-1])[::-1]
    distances = block_ends - offsets
    distances = distances.astype(np.min_scalar_type(distances.max(initial=0)))[words[0]]
    order = distances.argsort(kind="stable")
    for column in words:  # in place, since a reply of one repeated character has millions of words
        column[:] = column[order]
    starts, ends, weights = words
    best, done = np.where(in_block, -np.inf, 0.0), 0
    # All blocks step left together, for as long as enough of them last.
    for count in np.bincount(distances)[1:].tolist():
        if count < _FEWEST_IN_STEP:
            break
        step, done = slice(done, done + count), done + count
        np.maximum.at(best, starts[step], weights[step] + best[ends[step]])
    view = best.data.cast("B").cast("d")  # much quicker than NumPy for one number at a time
    for start, end, weight in zip(starts[done:].data, ends[done:].data, weights[done:].data, strict=True):
        if (total := weight + view[end]) > view[start]:
            view[start] = total
    return best


# Words of English, Chinese and mixed text.

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_ASCII_WORDS = bytes(ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256))


def tokenize(text: str) -> list[str]:
    """Lower-case words: runs of letters and digits, with Chinese cut by jieba. Punctuation is dropped.

    Args:
        text: English, Chinese or mixed text.

    Returns:
        The words. On ASCII text they are those of rouge-score's default tokenizer.

    >>> tokenize("GPT-4 阅读了长文本。It's good!")
    ['gpt', '4', '阅读', '了', '长', '文本', 'it', 's', 'good']
    """
    return tokenize_many([text])[text]


def tokenize_many(texts: Iterable[str]) -> dict[str, list[str]]:
    """The words of each distinct text."""
    words: dict[str, list[str]] = {}
    chinese = []
    for text in dict.fromkeys(texts):
        if text.isascii():
            words[text] = text.encode().translate(_ASCII_WORDS).decode().split()  # quicker than str.translate
        elif re.search(f"[{_HAN}]", text):
            chinese.append(text)
        else:
            words[text] = re.findall(r"[^\W_]+", text.lower())
    # Only the Han runs go to jieba, which would cut "café" in two.
    pieces = {text: re.findall(rf"([{_HAN}]+)|([^\W_{_HAN}]+)", text.lower()) for text in chinese}
    segments = segment_many(han for found in pieces.values() for han, _ in found if han)
    for text, found in pieces.items():
        words[text] = [word for han, other in found for word in (segments[han] if han else (other,))]
    return words


class BilingualTokenizer:
    """`tokenize` as an object, for `rouge_score.rouge_scorer.RougeScorer(..., tokenizer=BilingualTokenizer())`."""

    def tokenize(self, text: str) -> list[str]:
        return tokenize(text)


def is_chinese(references: Sequence[str]) -> bool:
    """Whether references are Chinese: they hold Han characters, and no fewer of them than Latin words."""
    text = " ".join(references)
    if text.isascii():
        return False
    han = sum(map(len, re.findall(f"[{_HAN}]+", text)))
    return han > 0 and han >= len(re.findall("[A-Za-z]+", text))
