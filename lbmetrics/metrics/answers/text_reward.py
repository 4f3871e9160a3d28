"""The reward for a short text, which earns partial credit and pays for every sentence after it."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from lbmetrics.metrics.answers.candidates import amount, lines_in, sentences_in
from lbmetrics.metrics.answers.position import answer_in
from lbmetrics.metrics.answers.short_texts import candidates_in, holds_phrase
from lbmetrics.metrics.answers.values import number_value, value_of, without_list_mark, without_markup
from lbmetrics.metrics.base import Attempt, f_measure
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile
from lbmetrics.text.tokens import STOP_WORDS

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
