"""LongBench v2's multiple choice: find the letter in a reply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lbmetrics.answers.letters import gold_letters
from lbmetrics.errors import brief
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result, Samples
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.stated import StatedLetter
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile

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

    def score(self, case: Case, profile: Profile) -> Result:
        letter = _letter(case, profile)
        return float(letter in gold_letters(case.answers)), OK if letter else NO_ANSWER

    def explain(self, case: Case, profile: Profile) -> Explanation:
        score, status = self.score(case, profile)
        given = tuple(filter(None, [_letter(case, profile)]))
        if score:
            return Explanation(score, status, extracted=given, matched=given)
        return Explanation(score, status, extracted=given, missed=gold_letters(case.answers), extra=given)


def _letter(case: Case, profile: Profile) -> str | None:
    reply = case.reply.replace("*", "")
    if profile.choice == "anywhere":
        for letter in gold_letters(case.answers):
            if f"{STATEMENT} ({letter})" in reply or f"{STATEMENT} {letter}" in reply:
                return letter
    for form in _OFFICIAL_FORMS:
        if found := form.search(reply):
            return found[1]
    return None
