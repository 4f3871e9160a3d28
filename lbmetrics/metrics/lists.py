"""The list metrics: from a reply to its answer lines, and from those to a score, a status and an explanation."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import eq, not_

import numpy as np

from lbmetrics.metrics import formulas, list_arrays, losses
from lbmetrics.metrics.answers.candidates import candidates
from lbmetrics.metrics.answers.gold import gold_of, plain_area
from lbmetrics.metrics.answers.items import items_stated
from lbmetrics.metrics.answers.position import answer_in
from lbmetrics.metrics.answers.statements import Statement, statements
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
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.lcs import trace
from lbmetrics.metrics.list_arrays import Lists
from lbmetrics.metrics.list_variants import VARIANTS, Formula
from lbmetrics.metrics.statuses import NO_ANSWER, NO_MARKER, OK, OUT_OF_RANGE
from lbmetrics.profiles import Profile
from lbmetrics.text.answer_lines import CHINESE_MARKER, MARKER, cleaned_lines, exact_answer_area

_FEWEST_ROWS_FOR_ARRAYS = 32  # below this, NumPy's overhead costs more than a loop

_NO_ITEM = "…"  # no gold item equals it, since gold is folded

_CAUSES = Metric.causes | {losses.FAR_LONGER, losses.MARKER_MISSING}
_RANKING_CAUSES = _CAUSES | {losses.WRONG_ORDER, losses.COUNTED_TWICE}
_STATUS_BY_CODE = np.array([OK, NO_MARKER, NO_ANSWER, OUT_OF_RANGE], dtype=object)


@dataclass(frozen=True)
class ListMetric(Metric):
    name: str
    official: Formula
    switches: tuple[str, ...] = ("marker", "dress", "repeated_items", "extra_items", "answer_area", "blank_lines")
    ignores_extra_items: bool = False
    causes: frozenset[str] = _CAUSES
    kind = AnswerKind.ITEMS
    reads_answer_lines = reads_statements = asks_for_marker = True

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        gold, predicted, status = _read(attempt, profile)
        if profile.is_reward and self._needs_costing(gold, predicted):
            return self._with_wrong_items_costing(gold, predicted, profile), status
        score = self._formula(profile).of_row(*_counted_once(gold, predicted, profile))
        return (0.0, OUT_OF_RANGE) if score > 1 and profile.ndcg != "repeats" else (score, status)

    def _formula(self, profile: Profile) -> Formula:
        return VARIANTS.get((self.name, getattr(profile, self.name, "")), self.official)

    @property
    def _is_ranking(self) -> bool:
        return losses.WRONG_ORDER in self.causes

    def _needs_costing(self, gold: Sequence[str], predicted: Sequence[str]) -> bool:
        """In any other list, the formula itself makes the wrong items cost."""
        return len(predicted) > len(gold) or _has_repeats(predicted) or (self._is_ranking and _has_repeats(gold))

    def _with_wrong_items_costing(self, gold: list[str], predicted: list[str], profile: Profile) -> float:
        """Only wrong items cost, so that a further right one never lowers the score. A repeat is a wrong item."""
        missing, is_wrong = Counter(gold), []
        for item in predicted:
            missing[item] -= 1
            is_wrong.append(missing[item] < 0)
        size, surplus = len(gold), sum(is_wrong[len(gold) :])
        wanted, given = _counted_once(gold, predicted, profile)
        if self.ignores_extra_items:
            return min(self._formula(profile).of_row(wanted, given), 1.0) * (size / (size + surplus))
        if self._is_ranking and len(wanted) == 1:
            score = float(wanted[0] == given[0])
        elif self._is_ranking:
            score = formulas.pairs_in_order(wanted, given) / math.comb(len(wanted) + surplus, 2)
        else:
            score = self._formula(profile).of_row(wanted, given)
        return min(score, size / (size + sum(is_wrong)))

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        replies, of_arrays = attempts.replies, self._formula(profile).of_arrays
        has_usual_lines = (profile.answer_area, profile.blank_lines) == ("stripped", "keep")
        if len(replies) < _FEWEST_ROWS_FOR_ARRAYS or not (of_arrays and has_usual_lines):
            return super().score_many(attempts, profile)
        # `exact_answer_area` without a call for each row. With no marker, the tail is the whole reply.
        tails = [reply.rpartition(MARKER if MARKER in reply else CHINESE_MARKER)[2] for reply in replies]
        areas = list(map(str.strip, tails))
        codes = np.fromiter(map(eq, tails, replies), np.intp, len(replies))
        to_read: list[int] = []
        if (profile.marker, profile.dress, profile.extra_items) == ("exact", "keep", "free"):
            scores = of_arrays(Lists(attempts.answers, areas, profile.repeated_items == "first"))
        else:
            scores, to_read, plain = self._sorted_rows(areas, codes.tolist(), attempts.answers, profile)
            if rows := list(plain):
                answers = [attempts.answers[row] for row in rows]
                scores[rows] = of_arrays(Lists(answers, list(plain.values()), profile.repeated_items == "first"))
        if not all(areas):
            codes[np.fromiter(map(not_, areas), bool, len(areas))] = 2
        codes[scores > 1] = 3
        scores[scores > 1] = 0.0
        statuses = _STATUS_BY_CODE[codes]
        if to_read:
            scores[to_read], statuses[to_read] = each_distinct_once(super().score_many, attempts.take(to_read), profile)
        return scores, statuses

    def _sorted_rows(
        self, areas: Sequence[str], is_unmarked: Sequence[int], answers: Sequence[Sequence[str]], profile: Profile
    ) -> tuple[list_arrays.Floats, list[int], dict[int, str]]:
        """The scores that are known at once, the rows that need reading, and those whose lines are their items."""
        forgives, costs = (profile.marker, profile.dress) == ("any", "strip"), profile.is_reward
        gold_earns_1 = forgives and (profile.repeated_items, profile.pairwise) == ("first", "larger")
        scores, to_read, for_arrays = np.ones(len(areas)), list[int](), dict[int, str]()
        for row, (area, items, gold) in enumerate(zip(areas, answers, map("\n".join, answers), strict=True)):
            if gold_earns_1 and area and area == gold:
                continue
            plain = plain_area(area, items, may_tidy=forgives and not is_unmarked[row])
            if plain is None:
                to_read.append(row)
                continue
            lines = plain.lower().split("\n") if costs and plain else []
            if lines and is_unmarked[row] and plain.partition("\n")[0] not in items:
                to_read.append(row)  # it may be reasoning
            elif not lines or not self._needs_costing(gold.lower().split("\n") if self._is_ranking else items, lines):
                for_arrays[row] = plain
            elif len(items) == 1 and _has_repeats(lines):
                to_read.append(row)  # a single answer may be stated twice
            else:
                scores[row] = self._with_wrong_items_costing(cleaned_lines(gold), cleaned_lines(plain), profile)
        return scores, to_read, for_arrays

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        gold, predicted = _counted_once(*_read(attempt, profile)[:2], profile)
        wanted, given = formulas.ranking(gold), formulas.ranking(predicted)
        counted = set(given)
        if self == ACCURACY:
            wanted, counted = gold[:1], {predicted[0]}
        elif self == NDCG:
            counted = set(given[: len(gold)])
        counted.intersection_update(wanted)
        matched = [item for item in wanted if item in counted]
        in_place = set(trace(matched, given)[0]) if self._is_ranking else counted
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


def _read(attempt: Attempt, profile: Profile) -> tuple[list[str], list[str], str]:
    """The gold's items and the reply's, with their repeats, and the status. Neither list is empty."""
    if profile.is_reward and profile.dress == "strip":
        gold, answer = gold_of(tuple(attempt.answers)), answer_in(attempt.reply, attempt.answers, profile.marker)
        given, is_marked = candidates(answer, gold, is_single=len(gold.items) == 1)
        return gold.items, given or [_NO_ITEM], NO_ANSWER if not answer.text else OK if is_marked else NO_MARKER
    if profile.marker == "exact":
        statement = Statement(*exact_answer_area(attempt.reply, is_stripped=profile.answer_area != "raw"))
    else:
        statement = next(statements(attempt.reply, profile.marker))
    status = NO_ANSWER if not statement.text else OK if statement.is_announced else NO_MARKER
    if profile.dress == "strip":
        gold = gold_of(tuple(attempt.answers))
        return gold.items, items_stated(statement, gold), status
    lines = cleaned_lines(statement.text)
    if profile.blank_lines == "drop":
        lines = list(filter(None, lines)) or [""]
    return [" ".join(answer.lower().split()) for answer in attempt.answers], lines, status  # `clean`, without its calls


def _has_repeats(items: Sequence[str]) -> bool:
    return len(set(items)) < len(items)


def _counted_once(gold: list[str], predicted: list[str], profile: Profile) -> tuple[list[str], list[str]]:
    if profile.repeated_items == "first":
        return list(dict.fromkeys(gold)), list(dict.fromkeys(predicted))
    return gold, predicted


ACCURACY = ListMetric("accuracy", Formula(formulas.accuracy, list_arrays.accuracy), ignores_extra_items=True)
F1 = ListMetric("f1", Formula(formulas.f1, list_arrays.f1))
SUBEM = ListMetric("subem", Formula(formulas.subem, list_arrays.subem), (*F1.switches, "subem"))
PAIRWISE = ListMetric(
    "pairwise",
    Formula(formulas.pairwise, list_arrays.pairwise),
    (*F1.switches, "pairwise"),
    causes=_RANKING_CAUSES,
)
NDCG = ListMetric(
    "ndcg",
    Formula(formulas.ndcg, list_arrays.ndcg),
    (*F1.switches, "ndcg"),
    ignores_extra_items=True,
    causes=_RANKING_CAUSES,
)
