"""A stated answer as the letter of an option."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from lbmetrics.metrics.answers.statements import Statement
from lbmetrics.metrics.answers.values import hedge_in, lines_of, sentences_of, without_list_mark, without_markup

_DRESS = r"[\s:_*$\"'(\[{【]"
_FILLER = (
    r"(?i:therefore|thus|then|clearly|indeed|definitely|actually|most|likely|probably|either|option|choice|letter|the)\b"
    r"|选项|应该?|[是为,]"
)
_JOINER = r"[\s,;/|、&+()\[\]\"'.-]|或者?|[和与及]|(?i:or|and|maybe|possibly|perhaps|probably|but|also|else|option)\b"
_CHOOSING = (
    r"\b(?i:choose|chose|pick|select|go with|it is|it's|it must be|(?:option|choice) is|so|thus|therefore|hence)\b"
    r"|\bis:|选项[是为]|选择?|所以|因此"
)
_CALLED_RIGHT = (
    r"\)? (?i:is (?:the )?(?:correct|right|best|answer|one)|best [a-z]+s\b|(?:matches|fits) best)"
    r"|\)? ?(?:项|选项)?(?:是)?正确"
)
_ALL_CALLED_RIGHT = r"\)? (?i:are (?:both |all |the )?(?:correct|right|best))|\)?[都均]正确"
_DISCUSSED = r" (?:says?|states?|claims?|suggests?|mentions?|talks|seems?|is|are|was|does|would|could|might)\b"
_ALSO_RIGHT = (
    r"\)? (?:is|seems) (?:also|equally|(?:possible|plausible|correct) too)\b(?! (?:wrong|incorrect|not|false))"
    r"|也[对正可]"
)
_NEVER_AFTER_AN_ARTICLE = (
    "or|and|but|so|is|was|seems|as|because|since|given|based|according|per|for|from|in|on|of|to|by|with"
    "|which|that|where|here|then|though|although|while"
)
_MOST_LINES = 200


class _Patterns(NamedTuple):
    """Each has the letter as its one group."""

    opening: re.Pattern[str]
    joined: re.Pattern[str]
    alone: re.Pattern[str]
    labelling: re.Pattern[str]
    next_label: re.Pattern[str]
    chosen: re.Pattern[str]
    also_right: re.Pattern[str]
    anywhere: re.Pattern[str]


@functools.cache
def _patterns(last: str) -> _Patterns:
    # A capital before a lower-case word may be the article, and a small letter counts only where it stands by itself.
    letter_a = rf"(?:(?<=[Oo]ption )|(?<=[Cc]hoice ))A|A(?! (?!(?:{_NEVER_AFTER_AN_ARTICLE})\b)[a-z])"
    capital = rf"(?:{letter_a}|[B-{last}])(?![A-Za-z0-9]|['-][a-z])"
    letter = rf"(?<![A-Za-z0-9])({capital}|[a-{last.lower()}](?=[)\]}}]|[.\"'*]*[ \t]*(?:\n|\Z)))"
    start = rf"(?:{_DRESS}|{_FILLER}){{0,16}}"
    another = rf"(?:{_JOINER}){{1,16}}[A-{last}](?![A-Za-z0-9])"
    return _Patterns(
        opening=re.compile(start + letter),
        # In "(B), and (C) is wrong", C is no candidate.
        joined=re.compile(rf"((?:{_JOINER}){{1,16}}){letter}(?:(?={_ALL_CALLED_RIGHT})|(?!\)? (?!or |and )[a-z]))"),
        alone=re.compile(rf"{start}{letter}(?:{another}){{0,26}}(?:选?项)?[\s.。!*\"')\]}}】]*"),
        labelling=re.compile(rf"{start}{letter}(?:[)\]】.:、](?!{_DISCUSSED})| [-–—(]|,? (?:because|since|as)\b)"),
        next_label=re.compile(rf"(?:[,;、]|\band) ?\(?([A-{last}])[.)] ?(?=[A-Z\u4e00-\u9fff])"),
        chosen=re.compile(
            rf"(?:{_CHOOSING}){start}{letter}(?=\)|[^\w ]|\Z| (?:or|and|because|since|as)\b|[\u4e00-\u9fff])"
            rf"(?!\)? (?:is|are|was)\b|项?[不错])|{letter}(?={_CALLED_RIGHT})"
            rf"|{letter}(?:{another}){{1,7}}(?:{_ALL_CALLED_RIGHT})"
        ),
        also_right=re.compile(rf"(?<![A-Za-z0-9])({capital})(?={_ALSO_RIGHT})"),
        anywhere=re.compile(rf"(?<![A-Za-z0-9])({capital})"),
    )


def letters_stated(statements: Iterable[Statement], last: str = "D") -> list[str]:
    """The letter, of those from A to `last`, and then any that the reply offers beside it."""
    patterns = _patterns(last)
    for statement in statements:
        text = "\n".join(lines_of(without_markup(statement.text)))
        opening = patterns.opening.match(text) if statement.is_announced else None
        if letters := _with_rivals(text, opening, patterns) if opening else _unannounced(text, patterns):
            return letters
    return []


def _unannounced(text: str, patterns: _Patterns) -> list[str]:
    """A letter by itself outranks one that is chosen in a sentence, and that one which only labels an option's text."""
    lines = map(without_list_mark, text.split("\n")[-_MOST_LINES:])
    pieces = [piece for line in lines for piece in sentences_of(line)]
    text = "\n".join(pieces)
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    alone = [position for position, piece in enumerate(pieces) if patterns.alone.fullmatch(piece)]
    labelled = [found for start in starts if (found := patterns.labelling.match(text, start))]
    if alone:
        first = alone[0] if alone[0] == 0 else max(set(alone).difference(start + 1 for start in alone))
        return _with_rivals(text, patterns.opening.match(text, starts[first]), patterns)
    is_answer_first = len(labelled) == 1 and labelled[0].start() == 0
    if not is_answer_first and (chosen := list(patterns.chosen.finditer(text))):
        return _with_rivals(text, chosen[-1], patterns)
    if len(labelled) > 1 and labelled[0].start():  # after other words, they are the options being gone through
        return []
    letters = [letter for found in labelled for letter in _with_rivals(text, found, patterns)]
    return list(dict.fromkeys(letters))


def _with_rivals(text: str, first: re.Match[str] | None, patterns: _Patterns) -> list[str]:
    if first is None or first.lastindex is None:
        return []
    letters, end = [first[first.lastindex].upper()], first.end(first.lastindex)
    while (joined := patterns.joined.match(text, end)) and _is_a_rival(joined, patterns):
        letters.append(joined[2].upper())
        end = joined.end()
    letters += patterns.next_label.findall(text[end : end + 1000].partition("\n")[0])
    # What is left of its sentence, and the next one, may offer more.
    for sentence in [piece for line in text[end : end + 1000].split("\n")[:2] for piece in sentences_of(line)][:3]:
        letters += patterns.also_right.findall(sentence)
        hedge = hedge_in(sentence)
        if hedge and not patterns.anywhere.search(sentence, 0, hedge.start()):
            letters += patterns.anywhere.findall(sentence, hedge.end())
    return list(dict.fromkeys(letters))


def _is_a_rival(joined: re.Match[str], patterns: _Patterns) -> bool:
    """In "(B) A and C" the A starts the option's text, and in "(B). A. The text says" it starts a discussion."""
    if re.fullmatch(r"[).] +", joined[1]):
        return False
    if hedge_in(joined[1]) or not re.search(r"\n|\. ", joined[1]):
        return True
    line = joined.string[joined.start(2) : joined.start(2) + 1000].partition("\n")[0]
    return bool(patterns.alone.fullmatch(sentences_of(line)[0]))
