"""LongBench v2's multiple choice: find the letter in a reply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lbmetrics.errors import brief
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result, Samples
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile

LETTERS = ("A", "B", "C", "D")
STATEMENT = "The correct answer is"
FORGIVING_CHOICES = ("last", "leading")

# Official quirk: no word boundary follows the letter, so "is Based on" gives B.
_OFFICIAL_FORMS = (re.compile(rf"{STATEMENT} \(([A-D])\)"), re.compile(rf"{STATEMENT} ([A-D])"))

_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_DRESS = r"(?:[\s:_`$\"'“‘(\[{【]|\\[(\[]|\\(?:boxed|text|textbf|mathbf|mathrm)\b|(?i:option|choice)\b){0,12}"
# In lower case only within brackets, since "a" is also a word.
_LETTER = r"([A-D]|(?<=[(\[{])[a-d](?=[)\]}]))(?![A-Za-z0-9])"
_STATED = rf"(?i:the\s{{1,4}}correct\s{{1,4}}answer\s{{1,4}}is){_DRESS}(?<![A-Za-z]){_LETTER}"
_OTHER_FORMS = (
    rf"(?:\\boxed|(?i:answer)(?:\s{{0,4}}:|[\]>]|\s{{1,4}}is\b)|答案(?:[:\]】]|是|为)){_DRESS}{_LETTER}"
    r"|(?m:^)[ \t_`$\"'“‘(\[【]{0,8}([A-D])[ \t\r_`$\"'”’)\]】.。!]{0,8}(?m:$)"
)
_LEADING = re.compile(r"\s*[(\[【]?([A-D])[)\]】.:、]")
_ALONE = r"(?<![A-Za-z0-9])[A-D](?![A-Za-z0-9])"
_RUN_OF_LETTERS = re.compile(rf"{_ALONE}(?:(?:[\s,;/、或和()*]|or|and|maybe){{1,8}}{_ALONE}(?!\)? (?!or |and )[a-z]))*")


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

    def score(self, case: Case, profile: Profile) -> Result:
        letter = _letter(case, profile)
        score = float(letter in gold_letters(case.answers))
        if score and profile.extra_items == "cost":
            score /= _letters_offered(case.reply, str(letter))
        return score, OK if letter else NO_ANSWER

    def explain(self, case: Case, profile: Profile) -> Explanation:
        score, status = self.score(case, profile)
        given = tuple(filter(None, [_letter(case, profile)]))
        if score:
            return Explanation(score, status, extracted=given, matched=given)
        return Explanation(score, status, extracted=given, missed=gold_letters(case.answers), extra=given)


def gold_letters(answers: Sequence[str]) -> tuple[str, ...]:
    return tuple(answer.strip().upper() for answer in answers)


def _letters_offered(reply: str, letter: str) -> int:
    """How many letters stand together where the answer is last named: 3 in "(A), (B) or (C)"."""
    runs = [run for run in _RUN_OF_LETTERS.findall(reply.translate(_HALF_WIDTH)) if letter in run]
    return len(set(runs[-1]).intersection(LETTERS)) if runs else 1


def _letter(case: Case, profile: Profile) -> str | None:
    reply = case.reply.replace("*", "")
    if profile.choice in FORGIVING_CHOICES:
        reply = reply.translate(_HALF_WIDTH)
        if stated := re.findall(_STATED, reply):
            return str(stated[-1]).upper()
        if others := re.findall(_OTHER_FORMS, reply):
            return "".join(others[-1]).upper()
        leading = _LEADING.match(reply) if profile.choice == "leading" else None
        return leading[1] if leading else None
    if profile.choice == "anywhere":
        for letter in gold_letters(case.answers):
            if f"{STATEMENT} ({letter})" in reply or f"{STATEMENT} {letter}" in reply:
                return letter
    for form in _OFFICIAL_FORMS:
        if found := form.search(reply):
            return found[1]
    return None
