"""A stated answer as one letter or one number, with any alternatives that the reply offers beside it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lbmetrics.metrics.answers.statements import Statement
from lbmetrics.metrics.answers.values import (
    HEDGE,
    LIST_MARK,
    NUMBER,
    SCALE,
    is_sentence,
    lines_of,
    number_value,
    offers_another,
    sentences_of,
    without_list_mark,
    without_markup,
)

# The letter of an option.

_FORMATTING = r"[\s:_*$\"'(\[{【]"
_FILLER = (
    r"(?i:therefore|thus|then|clearly|indeed|definitely|actually|most|likely|probably|either|option|choice|letter|the)\b"
    r"|选项|应该?|[是为,]"
)
_BETWEEN_LETTERS = (
    r"[\s,;/|、&+()\[\]\"'.-]|或者?|[和与及]|(?i:or|and|maybe|possibly|perhaps|probably|but|also|else|option)\b"
)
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


class _LetterPatterns:
    """For the letters from A to `last`. Each pattern has the letter as its last group."""

    def __init__(self, last: str) -> None:
        # An A before a lower-case word may be the article. A small letter counts only where it stands by itself.
        letter_a = rf"(?:(?<=[Oo]ption )|(?<=[Cc]hoice ))A|A(?! (?!(?:{_NEVER_AFTER_AN_ARTICLE})\b)[a-z])"
        capital = rf"(?:{letter_a}|[B-{last}])(?![A-Za-z0-9]|['-][a-z])"
        letter = rf"(?<![A-Za-z0-9])({capital}|[a-{last.lower()}](?=[)\]}}]|[.\"'*]*[ \t]*(?:\n|\Z)))"
        start = rf"(?:{_FORMATTING}|{_FILLER}){{0,16}}"
        another = rf"(?:{_BETWEEN_LETTERS}){{1,16}}[A-{last}](?![A-Za-z0-9])"
        self.opening = re.compile(start + letter)
        # In "(B), and (C) is wrong", C is no candidate.
        self.joined = re.compile(
            rf"((?:{_BETWEEN_LETTERS}){{1,16}}){letter}(?:(?={_ALL_CALLED_RIGHT})|(?!\)? (?!or |and )[a-z]))"
        )
        self.alone = re.compile(rf"{start}{letter}(?:{another}){{0,26}}(?:选?项)?[\s.。!*\"')\]}}】]*")
        self.labelling = re.compile(
            rf"{start}{letter}(?:[)\]】.:、](?!{_DISCUSSED})| [-–—(]|,? (?:because|since|as)\b)"
        )
        self.next_label = re.compile(rf"(?:[,;、]|\band) ?\(?([A-{last}])[.)] ?(?=[A-Z\u4e00-\u9fff])")
        self.chosen = re.compile(
            rf"(?:{_CHOOSING}){start}{letter}(?=\)|[^\w ]|\Z| (?:or|and|because|since|as)\b|[\u4e00-\u9fff])"
            rf"(?!\)? (?:is|are|was)\b|项?[不错])|{letter}(?={_CALLED_RIGHT})"
            rf"|{letter}(?:{another}){{1,7}}(?:{_ALL_CALLED_RIGHT})"
        )
        self.also_right = re.compile(rf"(?<![A-Za-z0-9])({capital})(?={_ALSO_RIGHT})")
        self.anywhere = re.compile(rf"(?<![A-Za-z0-9])({capital})")


_letter_patterns = functools.cache(_LetterPatterns)


def letters_stated(statements: Iterable[Statement], last: str = "D") -> list[str]:
    """The letter, of those from A to `last`, and then any that the reply offers beside it."""
    patterns = _letter_patterns(last)
    for statement in statements:
        text = "\n".join(lines_of(without_markup(statement.text)))
        opening = patterns.opening.match(text) if statement.is_announced else None
        letters = _letter_and_alternatives(text, opening, patterns) if opening else _unannounced_letters(text, patterns)
        if letters:
            return letters
    return []


def _unannounced_letters(text: str, patterns: _LetterPatterns) -> list[str]:
    """A letter by itself outranks one that is chosen in a sentence, and that one which only labels an option's text."""
    lines = map(without_list_mark, text.split("\n")[-_MOST_LINES:])
    pieces = [piece for line in lines for piece in sentences_of(line)]
    text = "\n".join(pieces)
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    alone = [position for position, piece in enumerate(pieces) if patterns.alone.fullmatch(piece)]
    labelled = [found for start in starts if (found := patterns.labelling.match(text, start))]
    if alone:
        first = alone[0] if alone[0] == 0 else max(set(alone).difference(start + 1 for start in alone))
        return _letter_and_alternatives(text, patterns.opening.match(text, starts[first]), patterns)
    is_answer_first = len(labelled) == 1 and labelled[0].start() == 0
    if not is_answer_first and (chosen := list(patterns.chosen.finditer(text))):
        return _letter_and_alternatives(text, chosen[-1], patterns)
    if len(labelled) > 1 and labelled[0].start():  # after other words, they are the options being gone through
        return []
    letters = [letter for found in labelled for letter in _letter_and_alternatives(text, found, patterns)]
    return list(dict.fromkeys(letters))


def _letter_and_alternatives(text: str, first: re.Match[str] | None, patterns: _LetterPatterns) -> list[str]:
    if first is None or first.lastindex is None:
        return []
    letters, end = [first[first.lastindex].upper()], first.end(first.lastindex)
    while (joined := patterns.joined.match(text, end)) and _is_alternative(joined, patterns):
        letters.append(joined[2].upper())
        end = joined.end()
    letters += patterns.next_label.findall(text[end : end + 1000].partition("\n")[0])
    # What is left of its sentence, and the next one, may offer more.
    for sentence in [piece for line in text[end : end + 1000].split("\n")[:2] for piece in sentences_of(line)][:3]:
        letters += patterns.also_right.findall(sentence)
        hedge = HEDGE.search(sentence)
        if hedge and not patterns.anywhere.search(sentence, 0, hedge.start()):
            letters += patterns.anywhere.findall(sentence, hedge.end())
    return list(dict.fromkeys(letters))


def _is_alternative(joined: re.Match[str], patterns: _LetterPatterns) -> bool:
    """In "(B) A and C" the A starts the option's text, and in "(B). A. The text says" it starts a discussion."""
    if re.fullmatch(r"[).] +", joined[1]):
        return False
    if HEDGE.search(joined[1]) or not re.search(r"\n|\. ", joined[1]):
        return True
    line = joined.string[joined.start(2) : joined.start(2) + 1000].partition("\n")[0]
    return bool(patterns.alone.fullmatch(sentences_of(line)[0]))


# A number, or a list of them.

# Not a part of a name, such as func_12 or S2. A dash after a number is no sign.
_NUMBER = re.compile(rf"(?<![A-Za-z_\d.])(?:(?<![\d)])|(?![-+]))({NUMBER}(?:{SCALE})?)(?![\d_]|\.\d|[A-Za-z]+\d)")
_BETWEEN_NUMBERS = re.compile(
    r"(?:[\s,;/、~:.()-]|或者?|[和与到至]|段落|or|and|to|maybe|possibly|perhaps|probably|but|also|else|paragraphs?){1,16}",
    re.IGNORECASE,
)
_PARAGRAPH = re.compile(r"(?:(?<![a-z])(?:paragraph|passage|para)s?\.? ?#?|段落 ?|第 ?)\Z", re.IGNORECASE)
_COUNTED = re.compile(
    r" ?(?:[a-z]+ ){0,3}(?:unique|different|distinct|non-repeating|remain)\b|个?不重复", re.IGNORECASE
)
_ASKED_FOR = re.compile(
    r"(?:\b(?:from|matches|corresponds to|summari[sz]es) paragraph|(?:来自于?|对应的?是?)段落"
    r"|\bleaves|\bleaving|\b(?:unique|distinct)(?: paragraphs)?(?::| is)|剩[下余]?) ?\Z",
    re.IGNORECASE,
)
_DENIED = re.compile(r"(?:(?:\bnot|n't)(?: from| match| be)?|不是|而非|不来自) ?(?:paragraph |段落)?\Z", re.IGNORECASE)
_DUPLICATES = re.compile(r" (?:paragraphs |of them )?(?:are |were |is a )?(?:duplicate|repeat)", re.IGNORECASE)
_RESULT = re.compile(r"(?:=|\breturns?|\bequals|\b(?:result|value|output) is)[\s:$\"'(]{0,4}\Z", re.IGNORECASE)
_PREDICATE = re.compile(r"(?:\b(?:is|are|was|be|total of)|[:是为有共])[\s:$\"'(]{0,4}\Z", re.IGNORECASE)
_CONCLUSION = re.compile(r"\b(?:therefore|thus|hence|so(?=,| the\b)|finally|return value)\b|因此|所以", re.I)
_REASON = re.compile(r"(?<=\d)(?::| \(| [-–—] |,? because |,因为)")
_BARE = re.compile(r"(?:[\s$€£¥\"'(\[{*:>-]|(?i:paragraph|passage|about|approximately|around)\b|段落|第|约){0,12}")
_ONLY_A_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?%?)\.?")
_ONLY_A_PARAGRAPH = re.compile(r"(?:Paragraph |段落)([0-9]+)\.?")
_BRACKETED = re.compile(r"\[([-\d\s.]*,[-\d\s.,]*)")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_VALUE_OF_WORD = {
    word: str(value) for value, word in enumerate(f"{_NUMBER_WORDS} seventeen eighteen nineteen twenty".split())
}
_COUNT_IN_WORDS = re.compile(rf"\b({'|'.join(_VALUE_OF_WORD)})(?= (?:unique|different|distinct) paragraph)", re.I)
_MOST_SENTENCES, _LONGEST_SENTENCE, _CONTEXT = 400, 2000, 28


class _NumberGroup(NamedTuple):
    """Numbers that stand together, as in "4, 5 or 6"."""

    values: list[str]
    before: str
    end: int


def numbers_stated(statements: Iterable[Statement], *, names_a_paragraph: bool = False) -> list[str]:
    """The number, and then any that the reply offers beside it. In a count, a paragraph's number is not one."""
    for statement in statements:
        if bare := (_ONLY_A_PARAGRAPH if names_a_paragraph else _ONLY_A_NUMBER).fullmatch(statement.text):
            return [number_value(bare[1]) or bare[1]]
        sentences = [sentence[:_LONGEST_SENTENCE] for sentence in _sentences(statement.text)]
        if len(sentences) > 2 * _MOST_SENTENCES:
            del sentences[_MOST_SENTENCES:-_MOST_SENTENCES]
        groups = [_number_groups(sentence, names_a_paragraph) for sentence in sentences]
        if any(groups):
            first = _stating_sentence(sentences, groups, statement.is_announced)
            return _number_and_alternatives(sentences[first:], groups[first:])
        if sentences and (word := _VALUE_OF_WORD.get(sentences[0].lower().strip(" .\"'"))):
            return [word]
    return []


def starts_with_number(text: str) -> bool:
    found = _NUMBER.search(text, 0, 200)
    return bool(found and _BARE.fullmatch(text, 0, found.start()))


def number_list_stated(statement: Statement, *, is_several: bool) -> list[str]:
    """The numbers of the first list in brackets, or else of what is not a sentence."""
    sentences = _sentences(statement.text)
    text = "\n".join(
        [sentence for sentence in sentences if _NUMBER.search(sentence) and not is_sentence(sentence)] or sentences
    )
    listed = _BRACKETED.search(text)
    text = listed[1] if listed else text
    if is_several and ", " not in text:  # then 10,100 is two numbers
        text = text.replace(",", ", ")
    return [number_value(found) or found for found in _NUMBER.findall(text)]


def _sentences(text: str) -> list[str]:
    lines = lines_of(
        _COUNT_IN_WORDS.sub(lambda word: _VALUE_OF_WORD.get(word[1].lower(), word[1]), without_markup(text))
    )
    marks = [LIST_MARK.match(line) for line in lines]
    # One line that starts "5. " may be the answer with its reason. Several are a list.
    if sum(map(bool, marks)) > 1 or (marks and marks[0] and starts_with_number(lines[0][marks[0].end() :])):
        lines = [line[mark.end() :] if mark else line for line, mark in zip(lines, marks, strict=True)]
    return [sentence for line in lines for sentence in sentences_of(line)]


def _number_groups(sentence: str, names_a_paragraph: bool) -> list[_NumberGroup]:
    groups: list[_NumberGroup] = []
    for found in _NUMBER.finditer(sentence):
        value = number_value(found[1]) or found[1]
        if (
            groups
            and _BETWEEN_NUMBERS.fullmatch(sentence, groups[-1].end, found.start())
            and not _opens_a_remark(sentence, groups[-1], found)
        ):
            groups[-1].values.append(value)
            groups[-1] = groups[-1]._replace(end=found.end())
        else:
            before = sentence[max(found.start() - _CONTEXT, 0) : found.start()]
            groups.append(_NumberGroup([value], before, found.end()))
    groups = [
        group for group in groups if not _DENIED.search(group.before) and not _DUPLICATES.match(sentence, group.end)
    ]
    of_paragraphs = [group for group in groups if _PARAGRAPH.search(group.before)]
    if names_a_paragraph:
        return of_paragraphs or (
            [] if is_sentence(sentence) and not _PREDICATE.search(groups[0].before if groups else "") else groups
        )
    return [group for group in groups if group not in of_paragraphs]


def _opens_a_remark(sentence: str, group: _NumberGroup, found: re.Match[str]) -> bool:
    """As in "5 (paragraphs 1 and 4 repeat)", "5 (30 - 25)" and "of 10 paragraphs, 7"."""
    between = sentence[group.end : found.start()]
    is_of_paragraphs = ("paragraph" in between.lower() or "段落" in between) and not _PARAGRAPH.search(group.before)
    return not HEDGE.search(between) and bool(is_of_paragraphs or ("(" in between and ")" not in between))


def _is_bare(sentence: str) -> bool:
    return starts_with_number(sentence) and not is_sentence(_REASON.split(sentence, maxsplit=1)[0])


def _stating_sentence(sentences: Sequence[str], groups: Sequence[list[_NumberGroup]], is_announced: bool) -> int:
    """The one that follows an announcement, or a bare number at either end, or a conclusion, or a count."""
    with_numbers = [position for position, group in enumerate(groups) if group]
    bare = [position for position in with_numbers if _is_bare(sentences[position])]
    if (is_announced and with_numbers[0] == 0) or 0 in bare:
        return 0
    if len(sentences) - 1 in bare:
        return next(position for position in reversed(bare) if position - 1 not in bare)
    concluding = (position for position in reversed(with_numbers) if _CONCLUSION.search(sentences[position]))
    asked_for = (position for position in with_numbers if _asked_for(sentences[position], groups[position]))
    totals = (position for position in reversed(with_numbers) if "in total" in sentences[position].lower())
    return with_numbers[0] if with_numbers[0] in bare else [*concluding, *asked_for, *totals, *with_numbers][0]


def _asked_for(sentence: str, groups: Sequence[_NumberGroup]) -> list[_NumberGroup]:
    """Those that the sentence calls the count or the source."""
    return [group for group in groups if _COUNTED.match(sentence, group.end) or _ASKED_FOR.search(group.before)]


def _number_and_alternatives(sentences: Sequence[str], groups: Sequence[list[_NumberGroup]]) -> list[str]:
    sentence, first_groups = sentences[0], groups[0]
    if (conclusion := _CONCLUSION.search(sentence)) and not starts_with_number(sentence):
        first_groups = [group for group in first_groups if group.end > conclusion.end()] or first_groups
    asked_for = _asked_for(sentence, first_groups)
    results = [group for group in reversed(first_groups) if _RESULT.search(group.before)]
    predicates = [group for group in first_groups if _PREDICATE.search(group.before)]
    leading = first_groups[:1] if starts_with_number(sentence) and "=" not in sentence.partition("(")[0] else []
    group = [*leading, *asked_for, *results, *predicates, *first_groups][0]
    values = list(group.values)
    if hedge := HEDGE.search(sentence[group.end :]):
        values += [value for other in first_groups if other.end > group.end + hedge.end() for value in other.values]
    for later, others in zip(sentences[1:], groups[1:], strict=True):
        if not others or not (_is_bare(later) or offers_another(later)):
            break
        values += [value for other in others for value in other.values]
    return list(dict.fromkeys(values))
