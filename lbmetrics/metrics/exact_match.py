"""Whether a reply equals a reference, after LongBench v1's normalising."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from lbmetrics.metrics import losses, stated, stated_texts
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import OK
from lbmetrics.metrics.token_f1 import chinese_characters, english_words
from lbmetrics.profiles import Profile


@dataclass(frozen=True)
class ExactMatch(Metric):
    name = "exact_match"
    kind = AnswerKind.TEXT
    switches = ("title_mark", *stated.SWITCHES)
    causes = Metric.causes | {losses.FAR_LONGER}

    def _stated(self, first_line_only: bool) -> Metric:
        return stated_texts.StatedWords(
            metric=self, words=_words, gives_partial_credit=False, first_line_only=first_line_only
        )

    def score(self, case: Case, profile: Profile) -> Result:
        given = _normalised(case.reply, case.language, profile)
        is_equal = any(given == _normalised(answer, case.language, profile) for answer in case.answers)
        return float(is_equal), OK

    def explain(self, case: Case, profile: Profile) -> Explanation:
        score, status = self.score(case, profile)
        given = (_normalised(case.reply, case.language, profile),)
        if score:
            return Explanation(score, status, extracted=given, matched=given)
        wanted = tuple(_normalised(answer, case.language, profile) for answer in case.answers)
        return Explanation(score, status, extracted=given, missed=wanted, extra=given)


def _words(texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
    return {text: _normalised(text, language, profile).split() for text in texts}


def _normalised(text: str, language: str | None, profile: Profile) -> str:
    is_chinese = language == "Chinese"
    normalised = chinese_characters(text, profile.title_mark) if is_chinese else " ".join(english_words(text))
    return normalised or text.strip().lower()  # or else "A" would equal "the", and "}" a blank reply
