"""The reward for letters, numbers, classes and lists: the answer is read by position, and k candidates earn 1/k."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lbmetrics.answers.candidates import candidates
from lbmetrics.answers.gold import gold_of
from lbmetrics.answers.letters import gold_letters
from lbmetrics.answers.numbers import gold_numbers
from lbmetrics.answers.position import answer_in
from lbmetrics.answers.values import value_of
from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.base import AnswerKind, Case, Stated
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.shares import first_of, share_found, share_in_sequence
from lbmetrics.profiles import Profile

_PARAGRAPH = lazy_pattern(r"(?:(?<![A-Za-z])(?i:paragraph) ?#?|段落 ?|第)(?=[*`]{0,2}\d)")


def _candidates(case: Case, profile: Profile, items: Sequence[str], *, is_single: bool) -> list[str]:
    """`items` show what form the answer has."""
    answer = answer_in(case.reply, case.answers, profile.marker)
    return candidates(answer, gold_of(tuple(items)), is_single=is_single)[0]


@dataclass(frozen=True)
class RewardedLetter(Stated):
    has_option_text: bool = False
    """Whether the gold is the option's text and then its letter."""
    kind = AnswerKind.LETTER

    def explain(self, case: Case, profile: Profile) -> Explanation:
        wanted = gold_letters(case.answers[-1:] if self.has_option_text else case.answers)
        texts = [value_of(text) for text in case.answers[:-1] if self.has_option_text and text.strip()]
        answer = answer_in(case.reply, case.answers, "any")
        given, _ = candidates(answer, gold_of(wanted), is_single=True, option_texts=texts)
        return first_of([own.upper() if len(own) == 1 else own for own in given], wanted)


@dataclass(frozen=True)
class RewardedNumber(Stated):
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    kind = AnswerKind.NUMBER

    def explain(self, case: Case, profile: Profile) -> Explanation:
        wanted = gold_numbers(case.answers, self.prefix)
        if self.prefix:
            case = case._replace(reply=_PARAGRAPH.sub("", case.reply))
        return first_of(_candidates(case, profile, wanted, is_single=True), wanted)


@dataclass(frozen=True)
class RewardedClass(Stated):
    kind = AnswerKind.TEXT

    def explain(self, case: Case, profile: Profile) -> Explanation:
        classes = tuple(case.classes or ())
        given = _candidates(case, profile, classes, is_single=True)
        return first_of(given, list(filter(None, map(gold_of(classes).item, case.answers))))


@dataclass(frozen=True)
class RewardedItems(Stated):
    """With g gold items and w wrong or repeated ones, a list earns at most g/(g + w)."""

    kind = AnswerKind.ITEMS

    def explain(self, case: Case, profile: Profile) -> Explanation:
        wanted = gold_of(tuple(case.answers)).items
        given = _candidates(case, profile, case.answers, is_single=len(wanted) == 1)
        found, wrong = share_found(given, wanted), (Counter(given) - Counter(wanted)).total()
        return replace(found, score=min(found.score, len(wanted) / (len(wanted) + wrong)))


@dataclass(frozen=True)
class RewardedSequence(Stated):
    kind = AnswerKind.ITEMS

    def explain(self, case: Case, profile: Profile) -> Explanation:
        wanted = gold_numbers(case.answers)
        given = _candidates(case, profile, wanted, is_single=len(wanted) == 1)
        found = share_in_sequence(given, wanted)
        return replace(found, score=len(wanted) / len(given)) if found.score == 1 else found
