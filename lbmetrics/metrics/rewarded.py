"""The reward's forms of the metrics, which read the answer by its position."""

from __future__ import annotations

import functools
import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers.candidates import amount, candidates, lines_in, sentences_in
from lbmetrics.metrics.answers.code_lines import line_at_position
from lbmetrics.metrics.answers.gold import gold_of
from lbmetrics.metrics.answers.letters import gold_letters
from lbmetrics.metrics.answers.numbers import gold_numbers
from lbmetrics.metrics.answers.position import answer_in
from lbmetrics.metrics.answers.short_texts import candidates_in, holds_phrase
from lbmetrics.metrics.answers.values import number_value, value_of, without_list_mark, without_markup
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Results, Stated, as_columns, f_measure
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile
from lbmetrics.text.tokens import CODE_WORDS, STOP_WORDS

# The formulas that `robust` and `reward` both apply, once each has read a reply's values in its own way.


def first_of(candidates: Sequence[str], wanted: Sequence[str]) -> Explanation:
    """Only the first candidate can be right, so a list of all that could be earns less than a guess."""
    given = tuple(candidates)
    if not given or given[0] not in wanted:
        return Explanation(0.0, OK if given else NO_ANSWER, extracted=given, missed=tuple(wanted), extra=given)
    return Explanation(1 / len(given), OK, extracted=given, matched=given[:1], extra=given[1:])


def share_found(given: Sequence[str], gold: Sequence[str]) -> Explanation:
    """The share of the gold's distinct items that were given."""
    wanted, stated = dict.fromkeys(gold), set(given)
    matched = tuple(item for item in wanted if item in stated)
    missed = tuple(item for item in wanted if item not in stated)
    extra = tuple(item for item in given if item not in wanted)
    return Explanation(len(matched) / len(wanted), OK if given else NO_ANSWER, tuple(given), matched, missed, extra)


def share_in_sequence(items: Sequence[str], gold: Sequence[str]) -> Explanation:
    """The share of the gold's items that were given before the first mistake."""
    given, wanted = tuple(items), tuple(gold)
    mistakes = (place for place, (ours, theirs) in enumerate(zip(given, wanted, strict=False)) if ours != theirs)
    right = next(mistakes, min(len(given), len(wanted)))
    status = OK if given else NO_ANSWER
    return Explanation(right / len(wanted), status, given, wanted[:right], wanted[right:], given[right:])


@dataclass(frozen=True)
class LineOfCode(Stated):
    """The one line that `extracted` gives, scored against its best reference."""

    similarity: Callable[[str, str, Profile], float]
    kind = AnswerKind.CODE

    @abstractmethod
    def _score(self, line: str, gold: str, profile: Profile) -> float: ...

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        (line,) = self.extracted(attempt, profile)
        score, reference = max((self._score(line, answer, profile), answer) for answer in attempt.answers)
        return Explanation(score, OK if line.strip() else NO_ANSWER, extracted=(line,), reference=reference)


# The reward for letters, numbers, classes and lists: the answer is read by position, and k candidates earn 1/k.

_PARAGRAPH = lazy_pattern(r"(?:(?<![A-Za-z])(?i:paragraph) ?#?|段落 ?|第)(?=[*`]{0,2}\d)")


def _candidates(attempt: Attempt, profile: Profile, items: Sequence[str], *, is_single: bool) -> list[str]:
    """`items` show what form the answer has."""
    answer = answer_in(attempt.reply, attempt.answers, profile.marker)
    return candidates(answer, gold_of(tuple(items)), is_single=is_single)[0]


@dataclass(frozen=True)
class RewardedLetter(Stated):
    has_option_text: bool = False
    """Whether the gold is the option's text and then its letter."""
    kind = AnswerKind.LETTER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = gold_letters(attempt.answers[-1:] if self.has_option_text else attempt.answers)
        texts = [value_of(text) for text in attempt.answers[:-1] if self.has_option_text and text.strip()]
        answer = answer_in(attempt.reply, attempt.answers, "any")
        given, _ = candidates(answer, gold_of(wanted), is_single=True, option_texts=texts)
        return first_of([letter.upper() if len(letter) == 1 else letter for letter in given], wanted)


@dataclass(frozen=True)
class RewardedNumber(Stated):
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    kind = AnswerKind.NUMBER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = gold_numbers(attempt.answers, self.prefix)
        if self.prefix:
            attempt = attempt._replace(reply=_PARAGRAPH.sub("", attempt.reply))
        return first_of(_candidates(attempt, profile, wanted, is_single=True), wanted)


@dataclass(frozen=True)
class RewardedClass(Stated):
    kind = AnswerKind.TEXT

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        classes = tuple(attempt.classes or ())
        given = _candidates(attempt, profile, classes, is_single=True)
        return first_of(given, list(filter(None, map(gold_of(classes).item, attempt.answers))))


@dataclass(frozen=True)
class RewardedItems(Stated):
    """With g gold items and w wrong or repeated ones, a list earns at most g/(g + w)."""

    kind = AnswerKind.ITEMS

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = gold_of(tuple(attempt.answers)).items
        given = _candidates(attempt, profile, attempt.answers, is_single=len(wanted) == 1)
        found, wrong = share_found(given, wanted), (Counter(given) - Counter(wanted)).total()
        return replace(found, score=min(found.score, len(wanted) / (len(wanted) + wrong)))


@dataclass(frozen=True)
class RewardedSequence(Stated):
    kind = AnswerKind.ITEMS

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = gold_numbers(attempt.answers)
        given = _candidates(attempt, profile, wanted, is_single=len(wanted) == 1)
        found = share_in_sequence(given, wanted)
        return replace(found, score=len(wanted) / len(given)) if found.score == 1 else found


# The reward for a short text and for a line of code, which earn partial credit.

Words = Mapping[str, Sequence[str]]
WordsOf = Callable[[Iterable[str], str | None, Profile], Words]
"""A metric's words of each of some texts in a language."""

_NAME_IN_CODE = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\da-zA-Z_]+")
_ENOUGH_NAMES = 0.5  # the F1 of their names from which two lines of code earn their whole similarity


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


@dataclass(frozen=True)
class RewardedText(Stated):
    """The answer's credit against its best reference, divided by one more than the number of further sentences."""

    words_of: WordsOf
    match: Literal["overlap", "phrase", "exact"]
    """Whether it is enough to share words with the reference, or the answer must hold it, or must equal it."""
    kind = AnswerKind.TEXT

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        return self._explanations([attempt], profile)[0]

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        return as_columns([(found.score, found.status) for found in self._explanations(list(attempts), profile)])

    def _explanations(self, attempts: Sequence[Attempt], profile: Profile) -> list[Explanation]:
        readings = [_readings(attempt, profile) for attempt in attempts]
        texts: dict[str | None, set[str]] = defaultdict(set)  # Chinese is segmented many times faster in bulk
        for attempt, own in zip(attempts, readings, strict=True):
            for text in {reading.text for reading in own}:
                texts[attempt.language].update((text, *candidates_in(text)))
            texts[attempt.language].update(reading.reference for reading in own)
        words = {
            language: self.words_of(language_texts, language, profile) for language, language_texts in texts.items()
        }
        return [
            self._best(reading, words[attempt.language], attempt)
            for attempt, reading in zip(attempts, readings, strict=True)
        ]

    def _best(self, readings: Sequence[_Reading], words: Words, attempt: Attempt) -> Explanation:
        if not readings:
            return Explanation(0.0, NO_ANSWER, missed=tuple(attempt.answers))
        scores = [self._credit(reading, words) / (1 + len(reading.further)) for reading in readings]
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

    def _credit(self, reading: _Reading, words: Words) -> float:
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
        if self.match == "exact" and given != wanted:
            return 0.0
        if self.match == "phrase" and not holds_phrase(reading.text.lower(), value):
            return 0.0
        common = (Counter(given) & Counter(wanted)).total()
        precision = common / len(given)
        if precision < reading.least_precision or (reading.is_announced and given[-1] not in shared):
            return 0.0
        goes_on = len(given) > len(wanted) and given[: len(wanted)] == wanted
        most = 0.5 if goes_on else 1.0
        return min(f_measure(common, len(given), len(wanted)), precision, most, _share_of_candidates(reading, words))


def _share_of_candidates(reading: _Reading, words: Words) -> float:
    """The most that an answer may earn which lists other things beside the reference."""
    wanted, parts = set(words[reading.reference]), max(len(candidates_in(reading.reference)), 1)
    others = sum(wanted.isdisjoint(words[candidate]) for candidate in candidates_in(reading.text) if words[candidate])
    return parts / (parts + others)


@dataclass(frozen=True)
class RewardedCode(LineOfCode):
    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (line_at_position(attempt.reply, attempt.answers, profile.marker),)

    def _score(self, line: str, gold: str, profile: Profile) -> float:
        if line and line.split() == gold.split():
            return 1.0
        # Any two lines share indentation, letters and brackets. Only the names in them show that the code was read.
        given, wanted = _names(line), _names(gold)
        if content := wanted - CODE_WORDS:
            given, wanted = given - CODE_WORDS, content
        shared = f_measure(len(given & wanted), len(given), len(wanted))
        if not shared:
            return 0.0
        return self.similarity(" ".join(line.split()), " ".join(gold.split()), profile) * min(shared / _ENOUGH_NAMES, 1)


def _names(line: str) -> set[str]:
    return {name.lower() for name in _NAME_IN_CODE.findall(line)}
