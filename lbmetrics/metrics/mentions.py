"""The metrics that look for the gold in a reply: counts, paragraphs, classes, substrings and letters."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from lbmetrics.errors import brief
from lbmetrics.metrics import losses, stated
from lbmetrics.metrics.answers.letters import gold_letters
from lbmetrics.metrics.base import AnswerKind, Attempt, Metric, Result, Samples
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.stated import StatedClass, StatedLetter, StatedMention
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile

# LongBench v1's metrics that ask what share of the numbers or classes that a reply mentions is the gold.

_DIGITS = re.compile(r"\d+")
_SAMPLE_NUMBERS = Samples(("7", "3", " ", "７"), (("7",), ("3",), ("7", "3"), ("7", "7")))
_SAMPLE_CLASSES = ("a", "b", "ab", "abc", "City", "Other city")


class _Mentions(Metric):
    switches = ("references", *stated.SWITCHES)
    causes = Metric.causes | {losses.FAR_LONGER, losses.COUNTED_TWICE}

    @abstractmethod
    def _mentions(self, attempt: Attempt) -> list[str]:
        """The candidates that the reply names."""

    @abstractmethod
    def _share(self, mentions: list[str], answer: str) -> float: ...

    def _wanted(self, answer: str) -> str:
        return answer

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        mentions = self._mentions(attempt)
        if not mentions:
            return 0.0, NO_ANSWER
        score = 0.0
        for answer in attempt.answers:
            share = self._share(mentions, answer)
            score = score + share if profile.references == "sum" else max(score, share)
        return score, OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        mentions = self._mentions(attempt)
        reference = max(attempt.answers, key=lambda answer: self._share(mentions, answer))
        wanted = self._wanted(reference)
        return Explanation(
            *self.score(attempt, profile),
            extracted=tuple(mentions),
            matched=(wanted,) if wanted in mentions else (),
            missed=() if wanted in mentions else (wanted,),
            extra=tuple(mention for mention in mentions if mention != wanted),
            reference=reference,
        )


@dataclass(frozen=True)
class Count(_Mentions):
    """The share of the reply's digit runs that equal the gold, as text."""

    name = "count"
    kind = AnswerKind.NUMBER
    samples = _SAMPLE_NUMBERS

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedNumber()

    def _mentions(self, attempt: Attempt) -> list[str]:
        return _DIGITS.findall(attempt.reply)

    def _share(self, mentions: list[str], answer: str) -> float:
        return mentions.count(self._wanted(answer)) / max(len(mentions), 1)


@dataclass(frozen=True)
class Retrieval(Count):
    """The share of the reply's digit runs that equal the number of the gold's paragraph."""

    prefix: str
    """What stands before the number in the gold."""
    name = "retrieval"

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedNumber(self.prefix)

    def __post_init__(self) -> None:
        golds = tuple(tuple(self.prefix + number for number in gold) for gold in _SAMPLE_NUMBERS.golds)
        object.__setattr__(self, "samples", Samples((*_SAMPLE_NUMBERS.pieces, self.prefix), golds))

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        for answer in answers:
            if not self._wanted(answer):
                return f"the gold {brief(answer)} names no paragraph. Write it as '{self.prefix}7'."
        return None

    def _wanted(self, answer: str) -> str:
        found = re.search(rf"{self.prefix}(\d+)", answer)
        return found[1] if found else ""


@dataclass(frozen=True)
class Classification(_Mentions):
    """1 over the number of classes that the reply names, if the gold is among them."""

    name = "class"
    kind = AnswerKind.TEXT
    samples = Samples(
        (*_SAMPLE_CLASSES, " ", "\n"), (*((name,) for name in _SAMPLE_CLASSES), ("ab", "City")), _SAMPLE_CLASSES
    )

    def _stated(self, first_line_only: bool) -> Metric:
        return StatedClass(first_line_only=first_line_only)

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return None if classes else "all_classes is missing. Give the list of class names from the dataset's row."

    def _mentions(self, attempt: Attempt) -> list[str]:
        return [name for name in attempt.classes or () if name in attempt.reply]

    def _share(self, mentions: list[str], answer: str) -> float:
        kept, index = list(mentions), 0
        # Official quirk: parts of the gold are removed from the list while it is walked, so the next entry is skipped.
        while index < len(kept):
            if kept[index] != answer and kept[index] in answer:
                kept.remove(kept[index])
            index += 1
        return 1 / len(kept) if answer in kept else 0.0


# Metrics that search the reply for each gold item, ignoring case. No other text in the reply costs anything.

_CONTROL_CHARACTER = re.compile("[\0-\x1f]")


class _Substrings(Metric):
    causes = losses.LACKING_ANSWER
    samples = Samples(
        ("AB", "cd", "123", "12\t3", "a\0b", "x\ny", "x", "y", " ", "\n", "İ"),
        (("ab",), ("123",), ("x y", "CD"), ("xy", "x\ny"), ("ab", "cd", "12", "ab"), ("i̇",)),
    )

    @abstractmethod
    def _found(self, attempt: Attempt, profile: Profile) -> list[bool]:
        """Whether each gold item is in the reply."""

    def _one_item_is_enough(self, profile: Profile) -> bool:
        return True

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        found = self._found(attempt, profile)
        return float(any(found)) if self._one_item_is_enough(profile) else sum(found) / len(found), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        verdicts = list(zip(attempt.answers, self._found(attempt, profile), strict=True))
        return Explanation(
            score,
            status,
            extracted=(attempt.reply,),
            matched=tuple(item for item, is_found in verdicts if is_found),
            missed=tuple(item for item, is_found in verdicts if not is_found and score < 1),
        )


@dataclass(frozen=True)
class Contains(_Substrings):
    """1 if any gold item is in the reply. Retrieval papers call it accuracy."""

    name = "contains"
    switches = stated.SWITCHES
    kind = AnswerKind.TEXT

    def _stated(self, first_line_only: bool) -> Metric:
        return StatedMention(first_line_only=first_line_only)

    def _found(self, attempt: Attempt, profile: Profile) -> list[bool]:
        reply = attempt.reply.lower()
        return [bool(item.strip()) and item.strip().lower() in reply for item in attempt.answers]


@dataclass(frozen=True)
class StringMatchAll(_Substrings):
    """RULER's share of the gold items that are in the reply."""

    name = "string_match_all"
    kind = AnswerKind.ITEMS
    switches: tuple[str, ...] = field(default=("control_characters", *stated.SWITCHES), init=False)

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedTokens()

    def _found(self, attempt: Attempt, profile: Profile) -> list[bool]:
        # Official quirk: a control character becomes a line break, so a gold item that holds a tab is never found.
        replacement = "\n" if profile.control_characters == "break" else ""
        reply = _CONTROL_CHARACTER.sub(replacement, attempt.reply.strip()).strip().lower()
        return [item.lower() in reply for item in attempt.answers]

    def _one_item_is_enough(self, profile: Profile) -> bool:
        return False


@dataclass(frozen=True)
class StringMatchPart(StringMatchAll):
    """RULER's score for a question with several right answers: 1 if any of them is in the reply."""

    name = "string_match_part"
    kind = AnswerKind.TEXT
    switches: tuple[str, ...] = field(default=("control_characters", "alternatives", *stated.SWITCHES), init=False)

    def _stated(self, first_line_only: bool) -> Metric:
        return StatedMention(first_line_only=first_line_only, may_share=True)

    def _one_item_is_enough(self, profile: Profile) -> bool:
        return profile.alternatives == "any"


# LongBench v2's multiple choice: find the letter in a reply.

LETTERS = ("A", "B", "C", "D")
STATEMENT = "The correct answer is"

# Official quirk: no word boundary follows the letter, so "is Based on" gives B.
_OFFICIAL_FORMS = (re.compile(rf"{STATEMENT} \(([A-D])\)"), re.compile(rf"{STATEMENT} ([A-D])"))


@dataclass(frozen=True)
class Choice(Metric):
    name = "choice"
    kind = AnswerKind.LETTER
    switches = ("choice", "extra_items")
    samples = Samples(
        (f"{STATEMENT} ", "(A)", "(B)", "C", "D", "**", "Based on", ". ", "\n", "</think>"),
        tuple((letter,) for letter in LETTERS),
    )

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        if all(letter in LETTERS for letter in gold_letters(answers)):
            return None
        return f"the gold {brief(answers)} is not a choice. Give one of the letters A to D."

    def under(self, profile: Profile, *, first_line_only: bool = False) -> Metric:
        return StatedLetter().costing(profile) if profile.choice == "last" else self

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        letter = _letter(attempt, profile)
        return float(letter in gold_letters(attempt.answers)), OK if letter else NO_ANSWER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        given = tuple(filter(None, [_letter(attempt, profile)]))
        if score:
            return Explanation(score, status, extracted=given, matched=given)
        return Explanation(score, status, extracted=given, missed=gold_letters(attempt.answers), extra=given)


def _letter(attempt: Attempt, profile: Profile) -> str | None:
    reply = attempt.reply.replace("*", "")
    if profile.choice == "anywhere":
        for letter in gold_letters(attempt.answers):
            if f"{STATEMENT} ({letter})" in reply or f"{STATEMENT} {letter}" in reply:
                return letter
    for form in _OFFICIAL_FORMS:
        if found := form.search(reply):
            return found[1]
    return None
