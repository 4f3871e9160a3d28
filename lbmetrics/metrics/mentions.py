"""LongBench v1's metrics that ask what share of the numbers or classes that a reply mentions is the gold."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from lbmetrics.errors import brief
from lbmetrics.metrics import losses, stated, stated_texts
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result, Samples
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile

_DIGITS = re.compile(r"\d+")
_SAMPLE_NUMBERS = Samples(("7", "3", " ", "７"), (("7",), ("3",), ("7", "3"), ("7", "7")))
_SAMPLE_CLASSES = ("a", "b", "ab", "abc", "City", "Other city")


class _Mentions(Metric):
    switches = ("references", *stated.SWITCHES)
    causes = Metric.causes | {losses.FAR_LONGER, losses.COUNTED_TWICE}

    @abstractmethod
    def _mentions(self, case: Case) -> list[str]:
        """The candidates that the reply names."""

    @abstractmethod
    def _share(self, mentions: list[str], answer: str) -> float: ...

    def _wanted(self, answer: str) -> str:
        return answer

    def score(self, case: Case, profile: Profile) -> Result:
        mentions = self._mentions(case)
        if not mentions:
            return 0.0, NO_ANSWER
        score = 0.0
        for answer in case.answers:
            share = self._share(mentions, answer)
            score = score + share if profile.references == "sum" else max(score, share)
        return score, OK

    def explain(self, case: Case, profile: Profile) -> Explanation:
        mentions = self._mentions(case)
        reference = max(case.answers, key=lambda answer: self._share(mentions, answer))
        wanted = self._wanted(reference)
        return Explanation(
            *self.score(case, profile),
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

    def _mentions(self, case: Case) -> list[str]:
        return _DIGITS.findall(case.reply)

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
        return stated_texts.StatedClass(first_line_only=first_line_only)

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return None if classes else "all_classes is missing. Give the list of class names from the dataset's row."

    def _mentions(self, case: Case) -> list[str]:
        return [name for name in case.classes or () if name in case.reply]

    def _share(self, mentions: list[str], answer: str) -> float:
        kept, index = list(mentions), 0
        # Official quirk: parts of the gold are removed from the list while it is walked, so the next entry is skipped.
        while index < len(kept):
            if kept[index] != answer and kept[index] in answer:
                kept.remove(kept[index])
            index += 1
        return 1 / len(kept) if answer in kept else 0.0
