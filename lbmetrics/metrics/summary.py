"""LongBench Pro's summary metric: half ROUGE-L, half the cosine of embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import TYPE_CHECKING

from lbmetrics.metrics.answers.position import summary_under
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Metric, Result, Results, as_columns
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.formulas import summary
from lbmetrics.metrics.rouge import RougeL
from lbmetrics.metrics.statuses import NO_ANSWER, OK, OUT_OF_RANGE
from lbmetrics.profiles import Profile
from lbmetrics.text.answer_lines import clean
from lbmetrics.text.tokens import is_chinese

if TYPE_CHECKING:
    from lbmetrics.text.embedder import Embedder

_ROUGE = RougeL(step_limit=987, chinese=None, fails_whole=True)


@dataclass(frozen=True)
class Summary(Metric):
    """Without an embedder, the score is ROUGE-L alone."""

    embedder: Embedder | None = None

    name = "summary"
    switches = ("marker", "summary_text", "cosine", "summaries", *_ROUGE.switches)
    kind = AnswerKind.SUMMARY
    causes = _ROUGE.causes
    takes_embedder = reads_statements = asks_for_marker = True

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {**_ROUGE.signature(profile, embedder), "embedder": embedder or "none(T4=rouge-only)"}

    def with_embedder(self, embedder: Embedder) -> Metric:
        return Summary(embedder)

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (_summary_text(attempt, profile),)

    def seconds_per_character(self) -> float:
        return _ROUGE.seconds_per_character() / 2  # half of the questions are English

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        attempt = _cleaned(attempt, profile)
        return _blend(attempt, _ROUGE.score(attempt, profile), self._cosines([attempt], profile)[0], profile)

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        cleaned = [_cleaned(attempt, profile) for attempt in attempts]
        scores, statuses = _ROUGE.score_many(Attempts(*zip(*cleaned, strict=True)), profile)
        rouge = zip(scores.tolist(), statuses.tolist(), strict=True)
        return as_columns(list(map(_blend, cleaned, rouge, self._cosines(cleaned, profile), repeat(profile))))

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = _cleaned(attempt, profile)
        rouge, cosine = _ROUGE.explain(attempt, profile), self._cosines([attempt], profile)[0]
        score, status = _blend(attempt, (rouge.score, rouge.status), cosine, profile)
        details = {**rouge.details, "rouge_l": rouge.score, **({} if cosine is None else {"cosine": cosine})}
        return replace(rouge, score=score, status=status, details=details)

    def _cosines(self, attempts: Sequence[Attempt], profile: Profile) -> list[float | None]:
        """Each reply's best cosine with a reference; `None` with no embedder or nothing to embed."""
        if self.embedder is None:
            return [None] * len(attempts)
        skip_empty = profile.rouge_failure == "repair"
        rows = [
            ((attempt.reply,), tuple(answer for answer in attempt.answers if answer or not skip_empty))
            for attempt in attempts
        ]
        wanted = {row: None for row in rows if row[0][0] and row[1]}
        unit = self.embedder.unit_vectors(group for row in wanted for group in row)
        # Rounding can put the cosine of equal texts just above 1, which the official scorer counts as a failure.
        cosines = {row: min(float((unit[row[1]] @ unit[row[0]][0]).max()), 1.0) for row in wanted}
        return list(map(cosines.get, rows))


def _summary_text(attempt: Attempt, profile: Profile) -> str:
    # Official quirk: the marker and whatever precedes it are part of the summary.
    if profile.summary_text == "whole":
        return clean(attempt.reply)
    return clean(summary_under(profile, attempt.reply, attempt.answers))


def _cleaned(attempt: Attempt, profile: Profile) -> Attempt:
    language = attempt.language or ("Chinese" if is_chinese(attempt.answers) else "English")
    return Attempt(_summary_text(attempt, profile), [clean(answer) for answer in attempt.answers], language)


def _blend(attempt: Attempt, rouge: Result, cosine: float | None, profile: Profile) -> Result:
    if not attempt.reply:
        return 0.0, NO_ANSWER
    if profile.summaries != "scored":
        return 0.0, OK
    if cosine is None:
        return rouge
    if profile.cosine == "scales":  # any text on the same subject has a high cosine, so it must earn nothing alone
        return rouge[0] * (0.5 + 0.5 * max(cosine, 0.0)), rouge[1]
    score = summary(rouge[0], cosine)
    return (score, rouge[1]) if score >= 0 else (0.0, OUT_OF_RANGE)
