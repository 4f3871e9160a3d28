"""A stated answer as a few words or tokens."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import Literal, NamedTuple

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers.position import amount, answer_in, lines_in, sentences_in
from lbmetrics.metrics.answers.statements import Statement, statements
from lbmetrics.metrics.answers.values import (
    LIST_MARK,
    could_be_sentence,
    folded,
    has_digit,
    hedge_in,
    is_greeting_or_heading,
    is_remark,
    is_sentence,
    lines_of,
    number_value,
    offers_another,
    sentences_of,
    value_of,
    without_list_mark,
    without_markup,
)
from lbmetrics.metrics.base import Attempt, f_measure
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation
from lbmetrics.metrics.variants import STOP_WORDS
from lbmetrics.profiles import Profile

# A stated answer as codes or single words, which is what RULER asks for. Its replies set them in sentences.

_SPACED_WORD = r"[^\W\u4e00-\u9fff]+"  # Chinese sets no space around a code
_TOKEN = lazy_pattern(rf"\d{{1,3}}(?:,\d{{3}})+(?!\d)|{_SPACED_WORD}(?:[-.'/]{_SPACED_WORD})*|[\u4e00-\u9fff]+")
_NUMBERING = lazy_pattern(r"(?:^| )\d{1,2}[.)] (?=\w)")
_REMARK = lazy_pattern(
    r"\((?!or\b)(?=[^()]{0,200}(?:[a-z] \w|\w [a-z]))[^()]{1,400}\)|(?<=[a-z])(?::| -) \d{1,3}(?: \w+)?$"
)
_BETWEEN_TOKENS = ("and", "or", "和", "或", "VAR")  # RULER writes VAR before each variable
_REASON_AFTER_A_TOKEN = lazy_pattern(r" because |(?:,(?: and)?| is| are) not |n't |不是")
_INTRODUCTION = lazy_pattern(r"(?:\b(?:is|are|were|was)\b|:)[\s:\"'(\[]*")
_LIST_AS_SUBJECT = lazy_pattern(r"([^,]{1,40}(?:,[^,]{1,40}?){1,40}) (?:are|were) the\b[^:]*")
_SHORTEST_CODE = 8
_MOST_LINES = 500


def are_tokens(answers: Sequence[str]) -> bool:
    return all(_TOKEN.fullmatch(answer.strip()) for answer in answers)


def are_codes(answers: Sequence[str]) -> bool:
    """As a UUID is. No sentence holds one by chance."""
    return all(len(answer) >= _SHORTEST_CODE and has_digit(answer) for answer in answers) and are_tokens(answers)


def tokens_stated(statement: Statement, answers: Sequence[str]) -> list[str]:
    """The values of the distinct tokens that have the gold's form."""
    lines = lines_of(without_markup(statement.text))[:_MOST_LINES]
    lines = [_NUMBERING.sub(" ", without_list_mark(line)) for line in lines]
    pieces = (piece for line in lines for piece in sentences_of(_REMARK.sub(" ", line).strip()))
    sentences = [_REASON_AFTER_A_TOKEN.split(piece, maxsplit=1)[0] for piece in pieces if not piece.endswith(":")]
    for has_the_form in _forms(answers):
        found = [
            (sentence, sentence_tokens)
            for sentence in sentences
            if (sentence_tokens := _tokens(sentence, has_the_form))
        ]
        bare = [tokens for sentence, tokens in found if not _is_prose(sentence, has_the_form)]
        hedges = [tokens for sentence, tokens in found if hedge_in(sentence)]
        # Without a bare list, the answer is in one sentence or, for several items, in as many as it takes.
        chosen = [*(bare or [tokens for _, tokens in found[: len(answers)]]), *hedges]
        if chosen:
            return list(dict.fromkeys(value_of(token) for tokens in chosen for token in tokens))
    return []


def _is_prose(sentence: str, has_the_form: Callable[[str], bool]) -> bool:
    others = [token for token in _TOKEN.findall(sentence) if not has_the_form(token) and token not in _BETWEEN_TOKENS]
    return could_be_sentence(sentence) if len(others) > 1 else is_sentence(sentence)


def _forms(answers: Sequence[str]) -> list[Callable[[str], bool]]:
    """Tests of whether a token is of the gold's kind, the narrowest first."""
    shortest = min(map(len, answers))
    if all(map(has_digit, answers)):
        return [lambda token: has_digit(token) and 2 * len(token) >= shortest]
    if all(answer.isupper() and len(answer) > 1 for answer in answers):
        return [lambda token: token.isupper() and len(token) > 1, bool]
    return [bool]


def _tokens(sentence: str, has_the_form: Callable[[str], bool]) -> list[str]:
    """In "the value for KEY is VALUE", only what follows the verb is stated."""
    if (subject := _LIST_AS_SUBJECT.fullmatch(sentence)) and not is_sentence(subject[1]):
        sentence = subject[1]
    tokens = [
        found for found in _TOKEN.finditer(sentence) if has_the_form(found[0]) and found[0] not in _BETWEEN_TOKENS
    ]
    starts = {found.start() for found in tokens}
    start = next((found.end() for found in _INTRODUCTION.finditer(sentence) if found.end() in starts), 0)
    return [found[0] for found in tokens if found.start() >= start]


# A stated answer as a short text, such as a name, a date, a phrase, or yes or no.

_YES_OR_NO = ("yes", "no")
_VERDICT = lazy_pattern(
    r"(?:\W|so\b|thus\b|therefore\b|or\b|and\b|maybe\b|perhaps\b|possibly\b|but\b){0,12}"
    r"(yes\b|no(?=[^\w -]|\Z| [-–—(]| (?:yes|no|or|and|it|he|she|they|the|both|neither|because)\b))",
    re.IGNORECASE,
)
_CLOSING_VERDICT = lazy_pattern(r"[,;] (?:so|thus|therefore|hence),? (yes|no)\W?\Z", re.IGNORECASE)
_REASON = lazy_pattern(
    r",? (?:because|since|as (?:it|the|stated|mentioned|described|noted|shown)|which|according to|based on)\b|, not\b"
    r"| [-–—|] (?=[a-z\u4e00-\u9fff]|\S+ [a-z]+ )| \((?=[a-z][^()]*\)\W?$)|,?因为"
)
_WORD = lazy_pattern(r"(?<![\\\w])\w+")
_SMALL_WORD = lazy_pattern(r" [a-z]|[\u4e00-\u9fff]{2}")
_LABEL = lazy_pattern(r"(?:type|category|class|类别) ?: ?", re.IGNORECASE)
_MAY_HOLD_MORE = lazy_pattern(
    r"[\n*`\\$<\[{(|:]|[.!?] |nswer|NSWER| [-–—] |, not|because|since|which|as |ording|based|^\W"
)
_CANDIDATE_BREAK = lazy_pattern(r"[\n,;/、]|\b(?:or|and)\b|或者?|[.?] ")


def text_stated(reply: str, answers: Sequence[str], marker: str) -> str:
    """Without markup, and without the sentences around it. A reply that is all sentences is its own answer."""
    reply = reply.strip()
    is_yes_or_no = [len(answer) < 6 and answer.strip(" .").lower() in _YES_OR_NO for answer in answers]
    if reply.isascii() and not _MAY_HOLD_MORE.search(reply) and not any(is_yes_or_no) and not are_codes(answers):
        return reply
    if reply in answers:
        return folded(reply)
    statement = next(statements(reply, marker))
    if are_codes(answers) and (codes := tokens_stated(statement, answers[:1])):
        return "\n".join(codes)
    lines = lines_of(without_markup(statement.text))
    lines = [_without_mark(line, answers) for line in list(filterfalse(is_greeting_or_heading, lines)) or lines]
    sentences = [sentence for line in lines for sentence in sentences_of(line)]
    if any(is_yes_or_no) and ((verdicts := _verdicts(sentences)) or all(is_yes_or_no)):
        return "\n".join(verdicts)
    if len(sentences) == 1 and not _REASON.search(sentences[0]):
        return sentences[0]
    if quoted := _quoted_reference(sentences, answers):
        return quoted
    phrases = [answer for answer in answers if not is_sentence(folded(answer).strip())]
    if len(phrases) < len(answers) and value_of("".join(sentences[:1])) not in map(value_of, phrases):
        return "\n".join(line for line in lines if not line.endswith(":") and not is_remark(line)) or "\n".join(lines)
    if _ends_with_answer(lines):
        sentences = lines[-1:]
    return "\n".join(_without_explanation(sentences, answers))


def _ends_with_answer(lines: Sequence[str]) -> bool:
    """Whether lines of explanation are followed by one that is bare."""
    if len(lines) < 2 or len(sentences_of(last := lines[-1])) > 1:
        return False
    is_bare = not (is_sentence(last) or _may_explain(last) or offers_another(last) or _is_cut_off(last))
    return is_bare and all(_may_explain(sentences_of(line)[0]) and line.endswith((".", "。")) for line in lines[:-1])


def _is_cut_off(text: str) -> bool:
    """The last words of a reply that was cut off are no answer."""
    return STOP_WORDS.issuperset(text.lower().split()[:2])


def candidates_in(text: str) -> list[str]:
    """The parts of an answer that could each be an answer by itself."""
    return [part for part in _CANDIDATE_BREAK.split(text) if any(map(str.isalnum, part))]


def holds_phrase(text: str, phrase: str) -> bool:
    """As whole words. Both are in lower case."""
    return phrase in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])", text))


def _without_mark(line: str, answers: Sequence[str]) -> str:
    """In "12. It says so", the number is the answer."""
    mark = LIST_MARK.match(line) or _LABEL.match(line)
    is_answer = mark and mark[0].strip(" .").isdigit() and is_sentence(line[mark.end() :])
    return line[mark.end() :] if mark and not is_answer and not any(map(LIST_MARK.match, answers)) else line


def _verdicts(sentences: Sequence[str]) -> list[str]:
    verdicts = []
    for sentence in sentences:
        end = 0
        while found := _VERDICT.match(sentence, end):
            verdicts.append(found[1].lower())
            end = found.end()
        if verdicts and (hedge := hedge_in(sentence[end:])):
            verdicts += re.findall(r"\b(?:yes|no)(?=[^\w ]|\Z)", sentence[end + hedge.end() :].lower())
    if not verdicts and sentences and (closing := _CLOSING_VERDICT.search(sentences[-1])):
        return [closing[1].lower()]
    return list(dict.fromkeys(verdicts))


def _quoted_reference(sentences: Sequence[str], answers: Sequence[str]) -> str:
    """A reference that reads as prose is told from an explanation only by being quoted whole."""
    words = set(_WORD.findall(" ".join(sentences).lower()))
    for answer in (answer for answer in answers if words.issuperset(_WORD.findall(folded(answer).lower()))):
        pieces = [piece for line in lines_of(without_markup(answer)) for piece in sentences_of(line)]
        if len(pieces) > 1 or any(map(is_sentence, pieces)):
            size, wanted = len(pieces), value_of(" ".join(pieces))
            for part, rest in ((sentences[:size], sentences[size:]), (sentences[-size:], sentences[:-size])):
                is_explained = len(rest) <= 1 and all(is_sentence(piece) and not hedge_in(piece) for piece in rest)
                if is_explained and value_of(" ".join(part)) == wanted:
                    return folded(answer)
    return ""


def _without_explanation(sentences: Sequence[str], answers: Sequence[str]) -> list[str]:
    heads = [_without_reason(sentence, answers) for sentence in sentences]
    is_bare = [not is_sentence(head) and not _is_cut_off(head) for head in heads]
    if heads and not is_sentence(heads[0]):
        is_bare[0] = True
    if not any(is_bare):
        return list(sentences)
    # The answer is the first bare stretch, with whatever is offered in its place right after it.
    start = is_bare.index(True)
    end = start + 1
    while end < len(heads) and ((is_bare[end] and not _may_explain(heads[end])) or offers_another(sentences[end])):
        end += 1
    return heads[start:end]


def _may_explain(text: str) -> bool:
    """Beside an answer, several small words and a full stop are enough to make a sentence."""
    return text.endswith((".", "。")) and len(_SMALL_WORD.findall(text)) > 2 and len(candidates_in(text)) < 3


def _without_reason(sentence: str, answers: Sequence[str]) -> str:
    reason = _REASON.search(sentence)
    if not reason or not reason.start() or any(reason[0].strip(", ") in folded(answer) for answer in answers):
        return sentence
    head = sentence[: reason.start()]
    return sentence if is_sentence(head) or offers_another(sentence[reason.end() :]) else head


# The reward for a short text, which earns partial credit and pays for every sentence after it.

_WordsByText = Mapping[str, Sequence[str]]
WordsOf = Callable[[Iterable[str], str | None, Profile], _WordsByText]
"""A metric's words of each of some texts in a language."""
Match = Literal["overlap", "phrase", "exact"]
"""Whether it is enough to share words with the reference, or the answer must hold it, or must equal it."""


def text_rewards(attempts: Sequence[Attempt], profile: Profile, words_of: WordsOf, match: Match) -> list[Explanation]:
    """Each answer's credit against its best reference, divided by one more than the number of further sentences."""
    rows = [(attempt, _readings(attempt, profile)) for attempt in attempts]
    texts: dict[str | None, set[str]] = defaultdict(set)  # Chinese is segmented many times faster in bulk
    for attempt, readings in rows:
        for text in {reading.text for reading in readings}:
            texts[attempt.language].update((text, *candidates_in(text)))
        texts[attempt.language].update(reading.reference for reading in readings)
    words = {language: words_of(texts[language], language, profile) for language in texts}
    return [_best(readings, words[attempt.language], attempt, match) for attempt, readings in rows]


class _Reading(NamedTuple):
    """A reply's answer, read for one reference. It has as many sentences as the reference, at most."""

    reference: str
    text: str
    further: Sequence[str]
    """The sentences after it."""
    least_precision: float
    """The share of its words that must be the reference's, for it to count as an answer and not as reasoning."""
    is_announced: bool


def _sentences(text: str) -> list[str]:
    lines = [without_markup(line).strip() for line in lines_in(text)]
    if not re.match(r"(?!1\D)\d", text):  # in "7. It says so", the number is the answer and no list mark
        lines = list(map(without_list_mark, lines))
    return [sentence for line in lines for sentence in sentences_in(line)] or text.split()[:1]


@functools.lru_cache(maxsize=4096)
def _reference(text: str) -> tuple[str, int]:
    """Read as a reply is, with its number of sentences."""
    sentences = _sentences(text)
    return " ".join(sentences), len(sentences)


def _readings(attempt: Attempt, profile: Profile) -> list[_Reading]:
    answer = answer_in(attempt.reply, attempt.answers, profile.marker)
    references = [reference for reference in dict.fromkeys(map(_reference, attempt.answers)) if reference[0]]
    announced = _sentences(answer.announced)
    is_announced = 0 < len(announced) <= max((size for _, size in references), default=0)
    sentences = announced if is_announced else _sentences(answer.text)
    readings = []
    for reference, size in references if sentences else ():
        text, further = " ".join(sentences[:size]), sentences[size:]
        if further and value_of(" ".join(further[:size])) == value_of(text):  # the same answer may be stated once more
            further = further[size:]
        if text.endswith("?") and not reference.endswith("?"):  # a question leaves the answer open
            further = [*further, "?"]
        if answer.is_marked and not is_announced:
            least_precision = 0.0
        elif further:
            least_precision = 1.0
        else:  # a reply that is one finished sentence cannot be reasoning that was cut off
            least_precision = 0.0 if not is_announced and re.search(r"(?<!\.)[.。!]\W{0,2}$", text) else 0.5
        readings.append(_Reading(reference, text, further, least_precision, is_announced))
    return readings


def _best(readings: Sequence[_Reading], words: _WordsByText, attempt: Attempt, match: Match) -> Explanation:
    if not readings:
        return Explanation(0.0, NO_ANSWER, missed=tuple(attempt.answers))
    scores = [_credit(reading, words, match) / (1 + len(reading.further)) for reading in readings]
    best = readings[scores.index(max(scores))]
    given, wanted = words[best.text], words[best.reference]
    return Explanation(
        max(scores),
        OK,
        extracted=(best.text, *best.further),
        matched=tuple(filter(set(given).__contains__, wanted)),
        missed=tuple((Counter(wanted) - Counter(given)).elements()),
        extra=(*(Counter(given) - Counter(wanted)).elements(), *best.further),
        reference=best.reference,
    )


def _credit(reading: _Reading, words: _WordsByText, match: Match) -> float:
    """F1, but no more than the precision, and nothing for common words alone."""
    value = value_of(reading.reference)
    if value_of(reading.text) == value:
        return 1.0
    if number_value(value) and (number := amount(reading.text)):  # words have no sign and no decimal point
        return float(number == value)
    given, wanted = words[reading.text], words[reading.reference]
    shared = set(wanted).intersection(given)
    if not shared or (STOP_WORDS.issuperset(shared) and not STOP_WORDS.issuperset(wanted)):
        return 0.0
    if match == "exact" and given != wanted:
        return 0.0
    if match == "phrase" and not holds_phrase(reading.text.lower(), value):
        return 0.0
    common = (Counter(given) & Counter(wanted)).total()
    precision = common / len(given)
    if precision < reading.least_precision or (reading.is_announced and given[-1] not in shared):
        return 0.0
    goes_on = len(given) > len(wanted) and given[: len(wanted)] == wanted
    most = 0.5 if goes_on else 1.0
    return min(f_measure(common, len(given), len(wanted)), precision, most, _share_of_candidates(reading, words))


def _share_of_candidates(reading: _Reading, words: _WordsByText) -> float:
    """The most that an answer may earn which lists other things beside the reference."""
    wanted, parts = set(words[reading.reference]), max(len(candidates_in(reading.reference)), 1)
    others = sum(wanted.isdisjoint(words[candidate]) for candidate in candidates_in(reading.text) if words[candidate])
    return parts / (parts + others)
