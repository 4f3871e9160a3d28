"""InfiniteBench's metrics that pick one answer out of a reply: a number, a word, or the letter of an option."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.errors import brief
from lbmetrics.metrics import losses, stated
from lbmetrics.metrics.base import AnswerKind, Attempt, Metric, Result, Samples
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.mentions import LETTERS
from lbmetrics.metrics.stated import StatedMention
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import JUNE_2024, Profile

_ASCII_DIGITS = lazy_pattern("[0-9]+")
_UNSIGNED_NUMBER = lazy_pattern(r"\d+\.\d+|\d+")
_FUNCTION_ANNOUNCEMENTS = ("answer is:", "is:", "answer:")
_NUMBER_PIECES = ("7", "0", "3", "７", ".", "-", "_", " ", ", ", "\n", "`", "key is ")
_OPTION_PIECES = ("A", "B", "AB", "mill", " ", ".", ":", "*", "\n", "answer is", "answer:", "is:", "option ", "Option ")


class _Pick(NamedTuple):
    answer: str
    is_right: bool


class _PickedAnswer(Metric):
    """A reply is right or wrong by the one answer that the rule picks out of it."""

    switches: tuple[str, ...] = stated.SWITCHES

    @abstractmethod
    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None: ...

    def _pick_under(self, attempt: Attempt, profile: Profile) -> _Pick | None:
        return self._pick(attempt.reply, attempt.answers)

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        pick = self._pick_under(attempt, profile)
        return (float(pick.is_right), OK) if pick else (0.0, NO_ANSWER)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        pick = self._pick_under(attempt, profile)
        given = (pick.answer,) if pick else ()
        if score:
            return Explanation(score, status, extracted=given, matched=given)
        return Explanation(score, status, extracted=given, missed=tuple(attempt.answers), extra=given)


class _Mended(_PickedAnswer):
    """The authors changed this rule in August 2024. `_pick` is June's."""

    switches = ("infinitebench", *stated.SWITCHES)

    @abstractmethod
    def _pick_since_august(self, reply: str, gold: Sequence[str]) -> _Pick | None: ...

    def _pick_under(self, attempt: Attempt, profile: Profile) -> _Pick | None:
        pick = self._pick if profile.infinitebench == JUNE_2024 else self._pick_since_august
        return pick(attempt.reply, attempt.answers)

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {"infinitebench": profile.infinitebench} if self.under(profile) is self else {}


def _lone_letter(reply: str, last: str) -> str | None:
    """The last letter between word boundaries, on the first line that has any."""
    lines = (re.findall(rf"\b[A-{last}]\b", line) for line in reply.split("\n"))
    return next((letters[-1] for letters in lines if letters), None)


def _blanked(text: str, unwanted: Sequence[str]) -> str:
    for piece in unwanted:
        text = text.replace(piece, " ")
    return text


def _value(text: str) -> Decimal | None:
    try:
        value = Decimal(text)
    except InvalidOperation:
        return None
    return value if value.is_finite() else None


def _number_problem(items: Sequence[str]) -> str | None:
    wrong = next((item for item in items if _value(item) is None), None)
    return None if wrong is None else f"the gold {brief(wrong)} is not a number. Give the dataset's own answer."


@dataclass(frozen=True)
class FirstDigits(_PickedAnswer):
    """The first run of ASCII digits must equal the gold, as text."""

    name = "first_digits"
    kind = AnswerKind.NUMBER
    causes = Metric.causes | {losses.FAR_LONGER}
    samples = Samples(_NUMBER_PIECES, (("7",), ("07",), ("73", "7")))

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedNumber()

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        digits = _ASCII_DIGITS.search(reply)
        return _Pick(digits[0], digits[0] == gold[0]) if digits else None


@dataclass(frozen=True)
class FirstNumber(_PickedAnswer):
    """The first number, without its sign, must equal the gold in value."""

    name = "first_number"
    kind = AnswerKind.NUMBER
    causes = Metric.causes | {losses.FAR_LONGER}
    samples = Samples(_NUMBER_PIECES, (("7",), ("7.3",), ("70",)))

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedNumber()

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return _number_problem(answers[:1])

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        number = _UNSIGNED_NUMBER.search(reply)
        return _Pick(number[0], _value(number[0]) == _value(gold[0])) if number else None


@dataclass(frozen=True)
class LastInteger(FirstNumber):
    """The last word must be a whole number that equals the gold."""

    name = "last_integer"
    samples = Samples(_NUMBER_PIECES, (("7",), ("-3",), ("70",)))

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        try:
            word = _blanked(reply, "`.'\":").rsplit(maxsplit=1)[-1]
            return _Pick(word, int(word) == _value(gold[0]))
        except (IndexError, ValueError):
            return None


@dataclass(frozen=True)
class AmongWords(_PickedAnswer):
    """The first gold item must be one of the reply's words."""

    name = "among_words"
    kind = AnswerKind.TEXT
    samples = Samples(("ace", "ACE", "a-1", "s", " ", ".", "'", "*", "\n", "{"), (("ACE", "ACE S"), ("a-1",), ("S A",)))

    def _stated(self, first_line_only: bool) -> Metric:
        return StatedMention(first_line_only=first_line_only)

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        words = _blanked(reply, ":\"'.,?!{}").split()
        if gold[0] in words:
            return _Pick(gold[0], True)
        return _Pick(" ".join(words), False) if words else None


@dataclass(frozen=True)
class CharacterName(AmongWords, _Mended):
    """En.Dia: any gold item must be in the reply, ignoring case."""

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        return super()._pick(reply.upper(), gold)  # Official quirk: the gold keeps its case.

    def _pick_since_august(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        text = reply.strip().upper()
        if found := [name for name in gold if name.upper() in text]:
            return _Pick(found[0], True)
        return _Pick(text, False) if text else None


class _Option(_Mended):
    """The gold is an option's text and its letter."""

    kind = AnswerKind.LETTER
    samples = Samples(_OPTION_PIECES, (("mill", "A"), ("A mill", "B")))

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedLetter(has_option_text=True)

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        if answers[-1] in LETTERS:
            return None
        return f"the gold {brief(answers)} has no letter. Give the option's text and its letter, as in ['Rome', 'B']."


def _squeezed(text: str) -> str:
    return re.sub("  +", " ", text)


def _announced(text: str, announcements: Sequence[str], gold: Sequence[str]) -> _Pick | None:
    """What follows the first of the announcements that the text holds."""
    for announcement in filter(text.__contains__, announcements):
        # Official quirk: one more character is skipped, whatever it is, and "Anna" counts as the letter A.
        rest = text.partition(announcement)[2][1:]
        return _Pick(rest, rest.startswith(tuple(gold)))
    return None


@dataclass(frozen=True)
class BookOption(_Option):
    name = "book_option"

    def _pick_since_august(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        letter = _lone_letter(reply, "D")
        return _Pick(letter, True) if letter and letter in gold else self._pick(reply, gold)

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        reply = reply.strip()
        if reply.startswith(LETTERS):  # Official quirk: "Based on the book" gives B.
            return _Pick(reply[0], reply[0] in gold)
        if reply and reply in gold:
            return _Pick(reply, True)
        text = _squeezed(_blanked(reply, "\n\"'.,?!{}"))
        if pick := _announced(text, ("answer is:", "answer:", "answer is", "option is"), gold):
            return pick
        # Official quirk: any part of "ABCD" is taken for a letter, "BC" too.
        return next((_Pick(word, word in gold) for word in text.split() if word in "ABCD"), None)


@dataclass(frozen=True)
class FunctionOption(_Option):
    name = "function_option"

    def _pick_since_august(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        letter, text = _lone_letter(reply, "J"), self._plain(reply)
        if letter == gold[-1]:
            return _Pick(gold[-1], True)
        if text.startswith(tuple(gold)):  # Official quirk: "Based on the code" gives B.
            return _Pick(next(filter(text.startswith, gold)), True)
        return _announced(text, _FUNCTION_ANNOUNCEMENTS, gold) or (_Pick(letter, False) if letter else None)

    def _pick(self, reply: str, gold: Sequence[str]) -> _Pick | None:
        reply = reply.strip()
        starts_with_letter = reply.startswith(LETTERS) and reply[1:2] in (".", ":")
        if starts_with_letter and reply[0] == gold[-1]:
            return _Pick(reply[0], True)
        pick = _announced(self._plain(reply), _FUNCTION_ANNOUNCEMENTS, gold)
        return pick or (_Pick(reply[0], False) if starts_with_letter else None)

    @staticmethod
    def _plain(reply: str) -> str:
        return _squeezed(_blanked(reply.strip(), (*"\n`'\"-*", "Option", "option")))


@dataclass(frozen=True)
class LeadingNumbers(Metric):
    """The share of the gold's numbers that the reply gives before its first mistake."""

    name = "leading_numbers"
    kind = AnswerKind.ITEMS
    samples = Samples(_NUMBER_PIECES, (("7", "3", "0"), ("7", "-3"), ("3",)))
    switches = stated.SWITCHES
    takes_nested_gold = True

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedSequence()

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return _number_problem(list(dict.fromkeys(answers)))

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        agreeing = 0
        # Official quirk: signs are not read, so a negative number in the gold can never be matched.
        for digits, wanted in zip(_ASCII_DIGITS.finditer(attempt.reply), attempt.answers, strict=False):
            if _value(digits[0]) != _value(wanted):
                break
            agreeing += 1
        return agreeing / len(attempt.answers), OK if _ASCII_DIGITS.search(attempt.reply) else NO_ANSWER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        given = tuple(_ASCII_DIGITS.findall(attempt.reply))
        agreeing = round(score * len(attempt.answers))
        return Explanation(
            score,
            status,
            extracted=given,
            matched=tuple(attempt.answers[:agreeing]),
            missed=tuple(attempt.answers[agreeing:]),
            extra=given[agreeing:],
        )
