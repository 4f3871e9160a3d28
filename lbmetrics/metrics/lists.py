"""The list metrics: from a reply to its answer lines, and from those to a score, a status and an explanation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import eq, not_

import numpy as np

from lbmetrics.metrics import list_arrays, list_formulas, losses
from lbmetrics.metrics.base import AnswerKind, Case, Cases, Metric, Result, Results, precision_and_recall
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.lcs import trace
from lbmetrics.metrics.statuses import NO_ANSWER, NO_MARKER, OK, OUT_OF_RANGE
from lbmetrics.profiles import Profile
from lbmetrics.text.answer_lines import CHINESE_MARKER, MARKER, all_items, answer_area, counted_once, items
from lbmetrics.text.plain_rows import gold_may_change, may_be_formatted

_FEWEST_ROWS_FOR_ARRAYS = 32  # below this, NumPy's overhead costs more than a loop

_CAUSES = Metric.causes | {losses.FAR_LONGER, losses.MARKER_MISSING}
_RANKING_CAUSES = _CAUSES | {losses.WRONG_ORDER, losses.COUNTED_TWICE}
_STATUS_BY_CODE = np.array([OK, NO_MARKER, NO_ANSWER, OUT_OF_RANGE], dtype=object)


@dataclass(frozen=True)
class ListMetric(Metric):
    name: str
    formula: Callable[[Sequence[str], Sequence[str], Profile], float]
    array_formula: Callable[[Sequence[Sequence[str]], Sequence[str], Profile], list_arrays.Floats]
    switches: tuple[str, ...] = ("marker", "dress", "repeated_items", "extra_items", "answer_area", "blank_lines")
    ignores_extra_items: bool = False
    causes: frozenset[str] = _CAUSES
    kind = AnswerKind.ITEMS
    reads_answer_lines = True

    def score(self, case: Case, profile: Profile) -> Result:
        area, marked = answer_area(case.reply, profile)
        gold, predicted = all_items(area, case.answers, profile)
        score = self.formula(*counted_once(gold, predicted, profile), profile)
        if score > 1 and profile.ndcg != "repeats":
            return 0.0, OUT_OF_RANGE
        if profile.extra_items == "cost" and len(predicted) > len(gold):
            share = len(gold) / len(predicted)
            score = score * share if self.ignores_extra_items else min(score, share)
        return score, NO_ANSWER if not area else OK if marked else NO_MARKER

    def score_many(self, cases: Cases, profile: Profile) -> Results:
        replies = cases.replies
        if len(replies) < _FEWEST_ROWS_FOR_ARRAYS or _copies_a_port(profile):
            return super().score_many(cases, profile)
        # `answer_area` without a call for each row. With no marker, the tail is the whole reply.
        tails = [reply.rpartition(MARKER if MARKER in reply else CHINESE_MARKER)[2] for reply in replies]
        areas = list(map(str.strip, tails))
        scores = self.array_formula(cases.answers, areas, profile)
        codes = np.fromiter(map(eq, tails, replies), np.intp, len(replies))
        if not all(areas):
            codes[np.fromiter(map(not_, areas), bool, len(areas))] = 2
        codes[scores > 1] = 3
        scores[scores > 1] = 0.0
        statuses = _STATUS_BY_CODE[codes]
        if profile.extra_items == "cost":
            given = np.array([area.count("\n") + 1 for area in areas])
            shares = np.minimum(np.array(list(map(len, cases.answers))) / given, 1.0)
            scores = scores * shares if self.ignores_extra_items else np.minimum(scores, shares)
        if (profile.marker, profile.dress) != ("exact", "keep"):
            formatted = may_be_formatted(areas) | gold_may_change(cases.answers)
            if len(rows := np.flatnonzero(formatted)):
                scores[rows], statuses[rows] = super().score_many(cases.take(rows.tolist()), profile)
        return scores, statuses

    def explain(self, case: Case, profile: Profile) -> Explanation:
        score, status = self.score(case, profile)
        gold, predicted = items(answer_area(case.reply, profile)[0], case.answers, profile)
        wanted, given = list_formulas.ranking(gold), list_formulas.ranking(predicted)
        counted = set(given)
        if self == ACCURACY:
            wanted, counted = gold[:1], {predicted[0]}
        elif self == NDCG:
            counted = set(given[: len(gold)])
        counted.intersection_update(wanted)
        matched = [item for item in wanted if item in counted]
        in_place = set(trace(matched, given)[0]) if losses.WRONG_ORDER in self.causes else counted
        return Explanation(
            score,
            status,
            extracted=tuple(predicted),
            matched=tuple(matched),
            missed=tuple(item for item in wanted if item not in counted),
            extra=tuple(item for item in given if item not in counted),
            misordered=tuple(item for item in matched if item not in in_place),
            details=precision_and_recall(len(matched), len(given), len(wanted)) if self == F1 else {},
        )


def _copies_a_port(profile: Profile) -> bool:
    """Other scorers' slips are there for `audit` to name, and have only the scalar form."""
    usual = (profile.answer_area, profile.blank_lines, profile.ndcg) == ("stripped", "keep", "graded")
    return not usual or profile.subem == "substring"


ACCURACY = ListMetric("accuracy", list_formulas.accuracy, list_arrays.accuracy, ignores_extra_items=True)
F1 = ListMetric("f1", list_formulas.f1, list_arrays.f1)
SUBEM = ListMetric("subem", list_formulas.subem, list_arrays.subem, (*F1.switches, "subem"))
PAIRWISE = ListMetric(
    "pairwise", list_formulas.pairwise, list_arrays.pairwise, (*F1.switches, "pairwise"), causes=_RANKING_CAUSES
)
NDCG = ListMetric(
    "ndcg",
    list_formulas.ndcg,
    list_arrays.ndcg,
    (*F1.switches, "ndcg"),
    ignores_extra_items=True,
    causes=_RANKING_CAUSES,
)
