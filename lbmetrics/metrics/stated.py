"""Comparing a reply's stated answer with the gold, by value. Under `dress=strip` these stand in for the metrics."""

from __future__ import annotations

from dataclasses import dataclass

from lbmetrics.answers.gold import gold_of
from lbmetrics.answers.items import items_stated
from lbmetrics.answers.letters import gold_letters, letters_stated
from lbmetrics.answers.numbers import gold_numbers, number_list_stated, numbers_stated
from lbmetrics.answers.short_texts import text_stated
from lbmetrics.answers.statements import statements
from lbmetrics.answers.tokens import are_tokens, tokens_stated
from lbmetrics.answers.values import value_of
from lbmetrics.metrics import rewarded
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Stated
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.shares import first_of, share_found, share_in_sequence
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import Profile

SWITCHES = ("marker", "dress", "extra_items")
"""Those that decide whether, and how, a metric reads the stated answer."""


@dataclass(frozen=True)
class StatedLetter(Stated):
    has_option_text: bool = False
    """Whether the gold is the option's text and then its letter."""
    kind = AnswerKind.LETTER

    def _rewarded(self) -> Metric:
        return rewarded.RewardedLetter(self.has_option_text)

    def explain(self, case: Case, profile: Profile) -> Explanation:
        *texts, letter = case.answers
        wanted = (letter,) if self.has_option_text else gold_letters(case.answers)
        if self.has_option_text and texts and value_of(text_stated(case.reply, texts, "any")) in map(value_of, texts):
            return Explanation(1.0, OK, extracted=tuple(texts), matched=tuple(texts))
        return first_of(letters_stated(statements(case.reply, "any"))[:1], wanted)


@dataclass(frozen=True)
class StatedNumber(Stated):
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    kind = AnswerKind.NUMBER

    def _rewarded(self) -> Metric:
        return rewarded.RewardedNumber(self.prefix)

    def explain(self, case: Case, profile: Profile) -> Explanation:
        numbers = numbers_stated(statements(case.reply, profile.marker), names_a_paragraph=bool(self.prefix))
        return first_of(numbers, gold_numbers(case.answers, self.prefix))


@dataclass(frozen=True)
class StatedTokens(Stated):
    kind = AnswerKind.ITEMS

    def _rewarded(self) -> Metric:
        return rewarded.RewardedItems()

    def explain(self, case: Case, profile: Profile) -> Explanation:
        statement = next(statements(case.reply, profile.marker))
        if are_tokens(case.answers):
            return share_found(tokens_stated(statement, case.answers), list(map(value_of, case.answers)))
        gold = gold_of(tuple(case.answers))
        return share_found(list(dict.fromkeys(filter(None, items_stated(statement, gold)))), gold.items)


@dataclass(frozen=True)
class StatedSequence(Stated):
    kind = AnswerKind.ITEMS

    def _rewarded(self) -> Metric:
        return rewarded.RewardedSequence()

    def explain(self, case: Case, profile: Profile) -> Explanation:
        wanted = list(map(value_of, case.answers))
        given = number_list_stated(next(statements(case.reply, profile.marker)), is_several=len(wanted) > 1)
        return share_in_sequence(given, wanted)
