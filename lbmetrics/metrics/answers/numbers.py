"""A stated answer as a number."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers.statements import Statement
from lbmetrics.metrics.answers.values import (
    LIST_MARK,
    NUMBER,
    SCALE,
    hedge_in,
    is_sentence,
    lines_of,
    number_value,
    offers_another,
    sentences_of,
    value_of,
    without_markup,
)

# Not a part of a name, such as func_12 or S2. A dash after a number is no sign.
_NUMBER = lazy_pattern(rf"(?<![A-Za-z_\d.])(?:(?<![\d)])|(?![-+]))({NUMBER}(?:{SCALE})?)(?![\d_]|\.\d|[A-Za-z]+\d)")
_JOINER = lazy_pattern(
    r"(?:[\s,;/、~:.()-]|或者?|[和与到至]|段落|or|and|to|maybe|possibly|perhaps|probably|but|also|else|paragraphs?){1,16}",
    re.IGNORECASE,
)
_PARAGRAPH = lazy_pattern(r"(?:(?<![a-z])(?:paragraph|passage|para)s?\.? ?#?|段落 ?|第 ?)\Z", re.IGNORECASE)
_COUNTED = lazy_pattern(
    r" ?(?:[a-z]+ ){0,3}(?:unique|different|distinct|non-repeating|remain)\b|个?不重复", re.IGNORECASE
)
_ASKED_FOR = lazy_pattern(
    r"(?:\b(?:from|matches|corresponds to|summari[sz]es) paragraph|(?:来自于?|对应的?是?)段落"
    r"|\bleaves|\bleaving|\b(?:unique|distinct)(?: paragraphs)?(?::| is)|剩[下余]?) ?\Z",
    re.IGNORECASE,
)
_DENIED = lazy_pattern(
    r"(?:(?:\bnot|n't)(?: from| match| be)?|不是|而非|不来自) ?(?:paragraph |段落)?\Z", re.IGNORECASE
)
_DUPLICATES = lazy_pattern(r" (?:paragraphs |of them )?(?:are |were |is a )?(?:duplicate|repeat)", re.IGNORECASE)
_RESULT = lazy_pattern(r"(?:=|\breturns?|\bequals|\b(?:result|value|output) is)[\s:$\"'(]{0,4}\Z", re.IGNORECASE)
_PREDICATE = lazy_pattern(r"(?:\b(?:is|are|was|be|total of)|[:是为有共])[\s:$\"'(]{0,4}\Z", re.IGNORECASE)
_CONCLUSION = lazy_pattern(r"\b(?:therefore|thus|hence|so(?=,| the\b)|finally|return value)\b|因此|所以", re.I)
_REASON = lazy_pattern(r"(?<=\d)(?::| \(| [-–—] |,? because |,因为)")
_BARE = lazy_pattern(r"(?:[\s$€£¥\"'(\[{*:>-]|(?i:paragraph|passage|about|approximately|around)\b|段落|第|约){0,12}")
_ONLY_A_NUMBER = lazy_pattern(r"(-?[0-9]+(?:\.[0-9]+)?%?)\.?")
_ONLY_A_PARAGRAPH = lazy_pattern(r"(?:Paragraph |段落)([0-9]+)\.?")
_BRACKETED = lazy_pattern(r"\[([-\d\s.]*,[-\d\s.,]*)")
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_VALUE_OF_WORD = {word: str(value) for value, word in enumerate(f"{_WORDS} seventeen eighteen nineteen twenty".split())}
_COUNT_IN_WORDS = lazy_pattern(rf"\b({'|'.join(_VALUE_OF_WORD)})(?= (?:unique|different|distinct) paragraph)", re.I)
_MOST_SENTENCES, _LONGEST_SENTENCE, _CONTEXT = 400, 2000, 28


class _Run(NamedTuple):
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
        runs = [_runs(sentence, names_a_paragraph) for sentence in sentences]
        if any(runs):
            first = _stating_sentence(sentences, runs, statement.is_announced)
            return _with_rivals(sentences[first:], runs[first:])
        if sentences and (word := _VALUE_OF_WORD.get(sentences[0].lower().strip(" .\"'"))):
            return [word]
    return []


def gold_numbers(answers: Sequence[str], prefix: str = "") -> list[str]:
    """`prefix` is what stands before each number in the gold."""
    numbered = (re.search(rf"{prefix}(\d+)", answer) if prefix else None for answer in answers)
    return [value_of(found[1] if found else gold) for found, gold in zip(numbered, answers, strict=True)]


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


def _runs(sentence: str, names_a_paragraph: bool) -> list[_Run]:
    runs: list[_Run] = []
    for found in _NUMBER.finditer(sentence):
        value = number_value(found[1]) or found[1]
        if (
            runs
            and _JOINER.fullmatch(sentence, runs[-1].end, found.start())
            and not _opens_a_remark(sentence, runs[-1], found)
        ):
            runs[-1].values.append(value)
            runs[-1] = runs[-1]._replace(end=found.end())
        else:
            runs.append(_Run([value], sentence[max(found.start() - _CONTEXT, 0) : found.start()], found.end()))
    runs = [run for run in runs if not _DENIED.search(run.before) and not _DUPLICATES.match(sentence, run.end)]
    of_paragraphs = [run for run in runs if _PARAGRAPH.search(run.before)]
    if names_a_paragraph:
        return of_paragraphs or (
            [] if is_sentence(sentence) and not _PREDICATE.search(runs[0].before if runs else "") else runs
        )
    return [run for run in runs if run not in of_paragraphs]


def _opens_a_remark(sentence: str, run: _Run, found: re.Match[str]) -> bool:
    """As in "5 (paragraphs 1 and 4 repeat)", "5 (30 - 25)" and "of 10 paragraphs, 7"."""
    between = sentence[run.end : found.start()]
    is_of_paragraphs = ("paragraph" in between.lower() or "段落" in between) and not _PARAGRAPH.search(run.before)
    return not hedge_in(between) and bool(is_of_paragraphs or ("(" in between and ")" not in between))


def _is_bare(sentence: str) -> bool:
    return starts_with_number(sentence) and not is_sentence(_REASON.split(sentence, maxsplit=1)[0])


def _stating_sentence(sentences: Sequence[str], runs: Sequence[list[_Run]], is_announced: bool) -> int:
    """The one that follows an announcement, or a bare number at either end, or a conclusion, or a count."""
    held = [position for position, run in enumerate(runs) if run]
    bare = [position for position in held if _is_bare(sentences[position])]
    if (is_announced and held[0] == 0) or 0 in bare:
        return 0
    if len(sentences) - 1 in bare:
        return next(position for position in reversed(bare) if position - 1 not in bare)
    concluding = (position for position in reversed(held) if _CONCLUSION.search(sentences[position]))
    asked_for = (position for position in held if _asked_for(sentences[position], runs[position]))
    totals = (position for position in reversed(held) if "in total" in sentences[position].lower())
    return held[0] if held[0] in bare else [*concluding, *asked_for, *totals, *held][0]


def _asked_for(sentence: str, runs: Sequence[_Run]) -> list[_Run]:
    """Those that the sentence calls the count or the source."""
    return [run for run in runs if _COUNTED.match(sentence, run.end) or _ASKED_FOR.search(run.before)]


def _with_rivals(sentences: Sequence[str], runs: Sequence[list[_Run]]) -> list[str]:
    sentence, first_run = sentences[0], runs[0]
    if (conclusion := _CONCLUSION.search(sentence)) and not starts_with_number(sentence):
        first_run = [run for run in first_run if run.end > conclusion.end()] or first_run
    asked_for = _asked_for(sentence, first_run)
    results = [run for run in reversed(first_run) if _RESULT.search(run.before)]
    predicates = [run for run in first_run if _PREDICATE.search(run.before)]
    leading = first_run[:1] if starts_with_number(sentence) and "=" not in sentence.partition("(")[0] else []
    run = [*leading, *asked_for, *results, *predicates, *first_run][0]
    values = list(run.values)
    if hedge := hedge_in(sentence[run.end :]):
        values += [value for other in first_run if other.end > run.end + hedge.end() for value in other.values]
    for later, others in zip(sentences[1:], runs[1:], strict=True):
        if not others or not (_is_bare(later) or offers_another(later)):
            break
        values += [value for other in others for value in other.values]
    return list(dict.fromkeys(values))
