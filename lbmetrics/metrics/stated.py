"""Comparing a reply's stated answer with the gold, by value. Under `dress=strip` these stand in for the metrics."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lbmetrics.answers.items import gold_of, items_stated
from lbmetrics.answers.letters import gold_letters, letters_stated
from lbmetrics.answers.numbers import number_list_stated, numbers_stated
from lbmetrics.answers.short_texts import text_stated
from lbmetrics.answers.statements import statements
from lbmetrics.answers.tokens import are_tokens, tokens_stated
from lbmetrics.answers.values import value_of
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile

SWITCHES = ("marker", "dress", "extra_items")
"""Those that decide whether, and how, a metric reads the stated answer."""


class Stated(Metric):
    name = "stated"
    reads_statements = True

    def score(self, case: Case, profile: Profile) -> Result:
        found = self.explain(case, profile)
        return found.score, found.status


def _first_of(candidates: Sequence[str], wanted: Sequence[str], *, hedging_costs: bool) -> Explanation:
    """Only the first candidate can be right, so a list of all that could be earns less than a guess."""
    given = tuple(candidates if hedging_costs else candidates[:1])
    if not given or given[0] not in wanted:
        return Explanation(0.0, OK if given else NO_ANSWER, extracted=given, missed=tuple(wanted), extra=given)
    return Explanation(1 / len(given), OK, extracted=given, matched=given[:1], extra=given[1:])


@dataclass(frozen=True)
class StatedLetter(Stated):
    has_option_text: bool = False
    """Whether the gold is the option's text and then its letter."""
    kind = AnswerKind.LETTER

    def explain(self, case: Case, profile: Profile) -> Explanation:
        *texts, letter = case.answers
        wanted = (letter,) if self.has_option_text else gold_letters(case.answers)
        if self.has_option_text and texts and value_of(text_stated(case.reply, texts, "any")) in map(value_of, texts):
            return Explanation(1.0, OK, extracted=tuple(texts), matched=tuple(texts))
        letters = letters_stated(statements(case.reply, "any"))
        return _first_of(letters, wanted, hedging_costs=profile.extra_items == "cost")


@dataclass(frozen=True)
class StatedNumber(Stated):
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    kind = AnswerKind.NUMBER

    def explain(self, case: Case, profile: Profile) -> Explanation:
        numbered = (re.search(rf"{self.prefix}(\d+)", answer) if self.prefix else None for answer in case.answers)
        wanted = [value_of(found[1] if found else gold) for found, gold in zip(numbered, case.answers, strict=True)]
        numbers = numbers_stated(statements(case.reply, profile.marker), names_a_paragraph=bool(self.prefix))
        return _first_of(numbers, wanted, hedging_costs=True)


@dataclass(frozen=True)
class StatedTokens(Stated):
    """The share of the gold's items that were stated."""

    kind = AnswerKind.ITEMS

    def explain(self, case: Case, profile: Profile) -> Explanation:
        statement = next(statements(case.reply, profile.marker))
        if are_tokens(case.answers):
            wanted, given = list(map(value_of, case.answers)), tokens_stated(statement, case.answers)
        else:
            gold = gold_of(tuple(case.answers))
            wanted, given = gold.items, list(dict.fromkeys(filter(None, items_stated(statement, gold))))
        wanted = list(dict.fromkeys(wanted))
        matched, extra = [item for item in wanted if item in given], [item for item in given if item not in wanted]
        score = len(matched) / len(wanted)
        if profile.extra_items == "cost":
            score = min(score, len(wanted) / (len(wanted) + len(extra)))
        missed = tuple(item for item in wanted if item not in matched)
        return Explanation(score, OK if given else NO_ANSWER, tuple(given), tuple(matched), missed, tuple(extra))


@dataclass(frozen=True)
class StatedSequence(Stated):
    """The share of the gold's numbers that were stated before the first mistake."""

    kind = AnswerKind.ITEMS

    def explain(self, case: Case, profile: Profile) -> Explanation:
        wanted = tuple(map(value_of, case.answers))
        given = tuple(number_list_stated(next(statements(case.reply, profile.marker)), is_several=len(wanted) > 1))
        mistakes = (place for place, (ours, theirs) in enumerate(zip(given, wanted, strict=False)) if ours != theirs)
        right = next(mistakes, min(len(given), len(wanted)))
        found = Explanation(right / len(wanted), OK, given, wanted[:right], wanted[right:], given[right:])
        if profile.extra_items == "cost" and right == len(wanted):
            return replace(found, score=len(wanted) / len(given))
        return found if given else replace(found, status=NO_ANSWER)
