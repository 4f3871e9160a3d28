"""Metrics that search the reply for each gold item, ignoring case. No other text in the reply costs anything."""

from __future__ import annotations

import re
from abc import abstractmethod
from dataclasses import dataclass, field

from lbmetrics.metrics import losses, stated, stated_texts
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result, Samples
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import Profile

_CONTROL_CHARACTER = re.compile("[\0-\x1f]")


class _Substrings(Metric):
    causes = losses.LACKING_ANSWER
    samples = Samples(
        ("AB", "cd", "123", "12\t3", "a\0b", "x\ny", "x", "y", " ", "\n", "İ"),
        (("ab",), ("123",), ("x y", "CD"), ("xy", "x\ny"), ("ab", "cd", "12", "ab"), ("i̇",)),
    )

    @abstractmethod
    def _found(self, case: Case, profile: Profile) -> list[bool]:
        """Whether each gold item is in the reply."""

    def _one_item_is_enough(self, profile: Profile) -> bool:
        return True

    def score(self, case: Case, profile: Profile) -> Result:
        found = self._found(case, profile)
        return float(any(found)) if self._one_item_is_enough(profile) else sum(found) / len(found), OK

    def explain(self, case: Case, profile: Profile) -> Explanation:
        score, status = self.score(case, profile)
        verdicts = list(zip(case.answers, self._found(case, profile), strict=True))
        return Explanation(
            score,
            status,
            extracted=(case.reply,),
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
        return stated_texts.StatedMention(first_line_only=first_line_only)

    def _found(self, case: Case, profile: Profile) -> list[bool]:
        reply = case.reply.lower()
        return [bool(item.strip()) and item.strip().lower() in reply for item in case.answers]


@dataclass(frozen=True)
class StringMatchAll(_Substrings):
    """RULER's share of the gold items that are in the reply."""

    name = "string_match_all"
    kind = AnswerKind.ITEMS
    switches: tuple[str, ...] = field(default=("control_characters", *stated.SWITCHES), init=False)

    def _stated(self, first_line_only: bool) -> Metric:
        return stated.StatedTokens()

    def _found(self, case: Case, profile: Profile) -> list[bool]:
        # Official quirk: a control character becomes a line break, so a gold item that holds a tab is never found.
        replacement = "\n" if profile.control_characters == "break" else ""
        reply = _CONTROL_CHARACTER.sub(replacement, case.reply.strip()).strip().lower()
        return [item.lower() in reply for item in case.answers]

    def _one_item_is_enough(self, profile: Profile) -> bool:
        return False


@dataclass(frozen=True)
class StringMatchPart(StringMatchAll):
    """RULER's score for a question with several right answers: 1 if any of them is in the reply."""

    name = "string_match_part"
    kind = AnswerKind.TEXT
    switches: tuple[str, ...] = field(default=("control_characters", "alternatives", *stated.SWITCHES), init=False)

    def _stated(self, first_line_only: bool) -> Metric:
        return stated_texts.StatedMention(first_line_only=first_line_only, may_share=True)

    def _one_item_is_enough(self, profile: Profile) -> bool:
        return profile.alternatives == "any"
