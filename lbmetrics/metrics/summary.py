"""LongBench Pro's summary metric: half ROUGE-L, half the cosine of embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import TYPE_CHECKING

from lbmetrics.metrics.answers.position import summary_under
from lbmetrics.metrics.base import AnswerKind, Case, Cases, Metric, Result, Results, as_columns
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

    def extracted(self, case: Case, profile: Profile) -> tuple[str, ...]:
        return (_summary_text(case, profile),)

    def seconds_per_character(self) -> float:
        return _ROUGE.seconds_per_character() / 2  # half of the questions are English

    def score(self, case: Case, profile: Profile) -> Result:
        case = _cleaned(case, profile)
        return _blend(case, _ROUGE.score(case, profile), self._cosines([case], profile)[0], profile)

    def score_many(self, cases: Cases, profile: Profile) -> Results:
        cleaned = [_cleaned(case, profile) for case in cases]
        scores, statuses = _ROUGE.score_many(Cases(*zip(*cleaned, strict=True)), profile)
        rouge = zip(scores.tolist(), statuses.tolist(), strict=True)
        return as_columns(list(map(_blend, cleaned, rouge, self._cosines(cleaned, profile), repeat(profile))))

    def explain(self, case: Case, profile: Profile) -> Explanation:
        case = _cleaned(case, profile)
        rouge, cosine = _ROUGE.explain(case, profile), self._cosines([case], profile)[0]
        score, status = _blend(case, (rouge.score, rouge.status), cosine, profile)
        details = {**rouge.details, "rouge_l": rouge.score, **({} if cosine is None else {"cosine": cosine})}
        return replace(rouge, score=score, status=status, details=details)

    def _cosines(self, cases: Sequence[Case], profile: Profile) -> list[float | None]:
        """Each reply's best cosine with a reference; `None` with no embedder or nothing to embed."""
        if self.embedder is None:
            return [None] * len(cases)
        skip_empty = profile.rouge_failure == "repair"
        rows = [((case.reply,), tuple(answer for answer in case.answers if answer or not skip_empty)) for case in cases]
        wanted = {row: None for row in rows if row[0][0] and row[1]}
        unit = self.embedder.unit_vectors(group for row in wanted for group in row)
        # Rounding can put the cosine of equal texts just above 1, which the official scorer counts as a failure.
        cosines = {row: min(float((unit[row[1]] @ unit[row[0]][0]).max()), 1.0) for row in wanted}
        return list(map(cosines.get, rows))


def _summary_text(case: Case, profile: Profile) -> str:
    # Official quirk: the marker and whatever precedes it are part of the summary.
    if profile.summary_text == "whole":
        return clean(case.reply)
    return clean(summary_under(profile, case.reply, case.answers))


def _cleaned(case: Case, profile: Profile) -> Case:
    language = case.language or ("Chinese" if is_chinese(case.answers) else "English")
    return Case(_summary_text(case, profile), [clean(answer) for answer in case.answers], language)


def _blend(case: Case, rouge: Result, cosine: float | None, profile: Profile) -> Result:
    if not case.reply:
        return 0.0, NO_ANSWER
    if profile.summaries != "scored":
        return 0.0, OK
    if cosine is None:
        return rouge
    if profile.cosine == "scales":  # any text on the same subject has a high cosine, so it must earn nothing alone
        return rouge[0] * (0.5 + 0.5 * max(cosine, 0.0)), rouge[1]
    score = summary(rouge[0], cosine)
    return (score, rouge[1]) if score >= 0 else (0.0, OUT_OF_RANGE)
