"""The list metrics: from a reply to its answer lines, and from those to a score, a status and an explanation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import eq, not_

import numpy as np

from lbmetrics.metrics import formulas, losses
from lbmetrics.metrics.base import (
    AnswerKind,
    Attempt,
    Attempts,
    Metric,
    Result,
    Results,
    each_distinct_once,
    precision_and_recall,
)
from lbmetrics.metrics.formulas import CHINESE_MARKER, MARKER, cleaned_lines, exact_answer_area
from lbmetrics.metrics.lcs import trace
from lbmetrics.metrics.list_arrays import BATCH_FORMS, BatchForm, Floats, Integers, Lists
from lbmetrics.metrics.outcomes import NO_ANSWER, NO_MARKER, OK, OUT_OF_RANGE, Explanation, matched_missed_extra
from lbmetrics.metrics.variants import rule_for
from lbmetrics.profiles import Profile

_FEWEST_ROWS_FOR_ARRAYS = 32  # below this, NumPy's overhead costs more than a loop

_SWITCHES = ("marker", "dress", "repeated_items", "extra_items", "answer_area", "blank_lines")
_CAUSES = losses.USUAL | {losses.FAR_LONGER, losses.MARKER_MISSING}
_RANKING_CAUSES = _CAUSES | {losses.WRONG_ORDER, losses.REPEATED_ITEM, losses.COUNTED_TWICE}
_STATUS_BY_CODE = np.array([OK, NO_MARKER, NO_ANSWER, OUT_OF_RANGE], dtype=object)

ReadItems = tuple[list[str], list[str], str]
"""The gold's items and the reply's, with their repeats, and the status. Neither list is empty."""


@dataclass(frozen=True)
class ListMetric(Metric):
    name: str
    formula: Callable[[Sequence[str], Sequence[str]], float]
    switches: tuple[str, ...] = _SWITCHES
    causes: frozenset[str] = _CAUSES
    kind = AnswerKind.ITEMS
    reads_answer_lines = reads_statements = asks_for_marker = True

    @property
    def is_ranking(self) -> bool:
        return losses.WRONG_ORDER in self.causes

    def is_stated_under(self, profile: Profile) -> bool:
        return profile.marker == "any" or profile.dress == "strip" or profile.is_reward

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        return self._result(*self._read(attempt, profile), profile)

    def _read(self, attempt: Attempt, profile: Profile) -> ReadItems:
        area, is_marked = rule_for(profile, exact_answer_area)(attempt.reply)
        return *items_as_written(attempt.answers, area, profile), status_of_area(area, is_marked)

    def _result(self, gold: list[str], predicted: list[str], status: str, profile: Profile) -> Result:
        score = rule_for(profile, self.formula)(*counted_items(gold, predicted, profile))
        return (0.0, OUT_OF_RANGE) if rule_for(profile, formulas.is_out_of_range)(score) else (score, status)

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        replies, batch_form = attempts.replies, BATCH_FORMS.get(rule_for(profile, self.formula))
        has_usual_lines = all(rule_for(profile, rule) is rule for rule in (exact_answer_area, cleaned_lines))
        if len(replies) < _FEWEST_ROWS_FOR_ARRAYS or not (batch_form and has_usual_lines):
            return super().score_many(attempts, profile)
        # `exact_answer_area` without a call for each row. With no marker, the tail is the whole reply.
        tails = [reply.rpartition(MARKER if MARKER in reply else CHINESE_MARKER)[2] for reply in replies]
        areas = list(map(str.strip, tails))
        codes = np.fromiter(map(eq, tails, replies), np.intp, len(replies))
        scores, to_read = self._score_areas(batch_form, attempts.answers, areas, codes, profile)
        if not all(areas):
            codes[np.fromiter(map(not_, areas), bool, len(areas))] = 2
        codes[scores > 1] = 3
        scores[scores > 1] = 0.0
        statuses = _STATUS_BY_CODE[codes]
        if to_read:
            scores[to_read], statuses[to_read] = each_distinct_once(super().score_many, attempts.take(to_read), profile)
        return scores, statuses

    def _score_areas(
        self,
        batch_form: BatchForm,
        answers: Sequence[Sequence[str]],
        areas: Sequence[str],
        is_unmarked: Integers,
        profile: Profile,
    ) -> tuple[Floats, list[int]]:
        """The scores, and the rows that must be scored one by one instead."""
        return batch_form(Lists(answers, areas, profile.repeated_items == "first")), []

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        gold, predicted, status = self._read(attempt, profile)
        score, status = self._result(gold, predicted, status, profile)
        gold, predicted = counted_items(gold, predicted, profile)
        wanted, given = formulas.ranking(gold), formulas.ranking(predicted)
        counted = set(given)
        if self.formula is formulas.accuracy:
            wanted, counted = gold[:1], {predicted[0]}
        elif self.formula is formulas.ndcg:
            counted = set(given[: len(gold)])
        counted.intersection_update(wanted)
        matched = [item for item in wanted if item in counted]
        in_place = set(trace(matched, given)[0]) if self.is_ranking else counted
        return Explanation(
            score,
            status,
            tuple(predicted),
            *matched_missed_extra(counted, given, wanted),
            misordered=tuple(item for item in matched if item not in in_place),
            repeated=tuple(item for item, uses in Counter(predicted).items() if uses > 1 and self.is_ranking),
            details=precision_and_recall(len(matched), len(given), len(wanted)) if self.formula is formulas.f1 else {},
        )


def items_as_written(answers: Sequence[str], area: str, profile: Profile) -> tuple[list[str], list[str]]:
    gold = [" ".join(answer.lower().split()) for answer in answers]  # `clean`, without its calls
    return gold, rule_for(profile, cleaned_lines)(area)


def status_of_area(area: str, is_marked: bool) -> str:
    return NO_ANSWER if not area else OK if is_marked else NO_MARKER


def counted_items(gold: list[str], predicted: list[str], profile: Profile) -> tuple[list[str], list[str]]:
    if profile.repeated_items == "first":
        return list(dict.fromkeys(gold)), list(dict.fromkeys(predicted))
    return gold, predicted


def rows_with_a_later_chinese_marker(replies: Sequence[str]) -> list[int]:
    """The replies in which the official rule takes an earlier [Answer], such as one in the reasoning."""
    both = (row for row, reply in enumerate(replies) if CHINESE_MARKER in reply and MARKER in reply)
    return [row for row in both if CHINESE_MARKER in replies[row].rpartition(MARKER)[2]]


def with_standard_marker(reply: str, marker: str) -> str:
    """The reply with the last of the user's own markers rewritten, and any marker before it disarmed."""
    before, found, after = reply.rpartition(marker)
    return before.replace(MARKER, "") + MARKER + after if found else reply


ACCURACY = ListMetric("accuracy", formulas.accuracy)
F1 = ListMetric("f1", formulas.f1)
SUBEM = ListMetric("subem", formulas.subem, (*_SWITCHES, "subem"))
PAIRWISE = ListMetric("pairwise", formulas.pairwise, (*_SWITCHES, "pairwise"), _RANKING_CAUSES)
NDCG = ListMetric("ndcg", formulas.ndcg, (*_SWITCHES, "ndcg"), _RANKING_CAUSES)
