"""Pro's list metrics under `robust` and `reward`: the same formulas, on the items that a reply states."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics import formulas
from lbmetrics.metrics.answers.items import items_stated
from lbmetrics.metrics.answers.position import answer_in, candidates
from lbmetrics.metrics.answers.statements import Statement, statements
from lbmetrics.metrics.answers.values import gold_of
from lbmetrics.metrics.base import Attempt, Result
from lbmetrics.metrics.formulas import cleaned_lines, exact_answer_area
from lbmetrics.metrics.list_arrays import BatchForm, Floats, Integers, Lists
from lbmetrics.metrics.lists import ListMetric, ReadItems, counted_items, items_as_written, status_of_area
from lbmetrics.metrics.variants import under
from lbmetrics.profiles import Profile
from lbmetrics.text.reasoning import drop_reasoning, rows_holding, without_chat_tokens

_NO_ITEM = "…"  # no gold item equals it, since gold is folded
_IGNORING_EXTRA_ITEMS = (formulas.accuracy, formulas.ndcg)
# Reading a reply would take apart any gold that holds a line break, a marker or a tag.
_MARKUP_IN_GOLD = (*"\n>[]】］{|*", "nswer", "NSWER", "答案", "assistant")
_ANY_MARKUP_IN_GOLD = lazy_pattern("|".join(map(re.escape, _MARKUP_IN_GOLD)))


class StatedList(ListMetric):
    def quotes_gold(self, reply: str, answers: Sequence[str], profile: Profile) -> bool:
        gold = "\n".join(answers).strip()
        if profile.dress == "keep" or not gold or gold not in reply or not _ANY_MARKUP_IN_GOLD.search("".join(answers)):
            return False
        before, _, behind = reply.rpartition(gold)
        lead_in = drop_reasoning(before, profile.reasoning_tags)
        if lead_in is None or without_chat_tokens(behind).strip():
            return False
        return not next(statements(lead_in, profile.marker)).text

    def rows_that_may_quote_gold(self, answers: Sequence[Sequence[str]], profile: Profile) -> set[int]:
        return rows_holding(list(map("".join, answers)), _MARKUP_IN_GOLD) if profile.dress == "strip" else set()

    def _read(self, attempt: Attempt, profile: Profile) -> ReadItems:
        if profile.is_reward and profile.dress == "strip":
            gold, answer = gold_of(tuple(attempt.answers)), answer_in(attempt.reply, attempt.answers, profile.marker)
            given, is_marked = candidates(answer, gold, is_single=len(gold.items) == 1)
            return gold.items, given or [_NO_ITEM], status_of_area(answer.text, is_marked)
        if profile.marker == "exact":
            statement = Statement(*under(profile, exact_answer_area)(attempt.reply))
        else:
            statement = next(statements(attempt.reply, profile.marker))
        if profile.dress == "keep":
            return *items_as_written(attempt.answers, statement.text, profile), status_of_area(*statement)
        gold = gold_of(tuple(attempt.answers))
        return gold.items, items_stated(statement, gold), status_of_area(*statement)

    def _result(self, gold: list[str], predicted: list[str], status: str, profile: Profile) -> Result:
        if profile.is_reward and self._needs_penalty(gold, predicted):
            return self._penalised(gold, predicted, profile), status
        return super()._result(gold, predicted, status, profile)

    def _needs_penalty(self, gold: Sequence[str], predicted: Sequence[str]) -> bool:
        """In any other list, the formula itself penalises the wrong items."""
        return len(predicted) > len(gold) or _has_repeats(predicted) or (self.is_ranking and _has_repeats(gold))

    def _penalised(self, gold: list[str], predicted: list[str], profile: Profile) -> float:
        """Only wrong items cost, so that a further right one never lowers the score. A repeat is a wrong item."""
        missing, is_wrong = Counter(gold), []
        for item in predicted:
            missing[item] -= 1
            is_wrong.append(missing[item] < 0)
        size, surplus = len(gold), sum(is_wrong[len(gold) :])
        wanted, given = counted_items(gold, predicted, profile)
        formula = under(profile, self.formula)
        if self.formula in _IGNORING_EXTRA_ITEMS:
            return min(formula(wanted, given), 1.0) * (size / (size + surplus))
        if self.is_ranking and len(wanted) == 1:
            score = float(wanted[0] == given[0])
        elif self.is_ranking:
            score = formulas.pairs_in_order(wanted, given) / math.comb(len(wanted) + surplus, 2)
        else:
            score = formula(wanted, given)
        return min(score, size / (size + sum(is_wrong)))

    def _score_areas(
        self,
        batch_form: BatchForm,
        answers: Sequence[Sequence[str]],
        areas: Sequence[str],
        is_unmarked: Integers,
        profile: Profile,
    ) -> tuple[Floats, list[int]]:
        """Only the rows whose lines are their items go to the batch form. Any other needs reading."""
        forgives, penalises = (profile.marker, profile.dress) == ("any", "strip"), profile.is_reward
        gold_earns_1 = forgives and (profile.repeated_items, profile.pairwise) == ("first", "larger")
        scores, to_read, plain_areas = np.ones(len(areas)), list[int](), dict[int, str]()
        rows = zip(areas, is_unmarked.tolist(), answers, map("\n".join, answers), strict=True)
        for row, (area, lacks_marker, items, gold) in enumerate(rows):
            if gold_earns_1 and area and area == gold:
                continue
            plain = _plain_area(area, items, may_tidy=forgives and not lacks_marker)
            if plain is None:
                to_read.append(row)
                continue
            lines = plain.lower().split("\n") if penalises and plain else []
            if lines and lacks_marker and plain.partition("\n")[0] not in items:
                to_read.append(row)  # it may be reasoning
            elif not lines or not self._needs_penalty(gold.lower().split("\n") if self.is_ranking else items, lines):
                plain_areas[row] = plain
            elif len(items) == 1 and _has_repeats(lines):
                to_read.append(row)  # a single answer may be stated twice
            else:
                scores[row] = self._penalised(cleaned_lines(gold), cleaned_lines(plain), profile)
        if plain_areas:
            golds, drops_repeats = [answers[row] for row in plain_areas], profile.repeated_items == "first"
            scores[list(plain_areas)] = batch_form(Lists(golds, list(plain_areas.values()), drops_repeats))
        return scores, to_read


def _has_repeats(items: Sequence[str]) -> bool:
    return len(set(items)) < len(items)


# Finding the list answers whose lines are their items, so that they can be scored as arrays and need no reading.
# Whatever the readers learn to forgive must not fit these patterns. The tests compare both ways of scoring.

_MEANINGFUL_HAN = sorted(map(ord, "和及与或答是为选不错未"))  # they join, announce or dismiss items
_HAN = "".join(
    f"{chr(low + 1)}-{chr(high - 1)}" for low, high in pairwise([0x4DFF, *_MEANINGFUL_HAN, 0xA000]) if high - low > 1
)
_WORD = rf"(?:[A-Za-z][A-Za-z0-9]+(?:[_./-][A-Za-z0-9]+)*|[{_HAN}][0-9{_HAN}]*)"
_FRACTION = r"(?:\.[0-9]+)?%?"
# As in "Part 3" and "Cluster 2 13.25%". A line must fit in only one way, or a failing match takes exponential time.
_NAME = rf"{_WORD}(?: [A-Za-z0-9]+{_FRACTION}(?: [0-9]+{_FRACTION})?)?"
_NUMBER = r"-?[0-9]+(?:\.[0-9]*[1-9])?%?"  # in its shortest spelling
_LINES_OF_ONE_FORM = lazy_pattern("|".join(rf"{form}(?:\n{form})*" for form in (_NAME, "[A-Za-z]", _NUMBER)))
_ORDINARY_ITEM = rf"-?[A-Za-z0-9{_HAN}][A-Za-z0-9{_HAN}_ .,()%/+-]*"
_ORDINARY_ITEMS = lazy_pattern(rf"{_ORDINARY_ITEM}(?:\n{_ORDINARY_ITEM})*")
_SIGN_OF_AN_ANNOUNCEMENT = lazy_pattern("option|choice|box|i (?:choose|pick|select)")
_END_OF_THE_MARKER = lazy_pattern(r"\A(?::|\*\*\n)")


def _plain_area(area: str, answers: Sequence[str], *, may_tidy: bool) -> str | None:
    """The area with one item a line, or `None` if it needs reading.

    `may_tidy` allows for what reading would drop: the end of the marker, bullets, blank lines and white space.
    """
    if not area:
        return area if all(map(str.strip, answers)) else None
    gold = "\n".join(answers)
    both = f"{gold}\n{area}"
    if "answer" in both.lower() or gold.count("\n") >= len(answers):
        return None
    if _LINES_OF_ONE_FORM.fullmatch(both) and (" " in gold or " " not in area):
        return area
    if not may_tidy:
        return None
    stripped = (line.strip(" \r") for line in _END_OF_THE_MARKER.sub("", area).split("\n"))
    lines = [line.removeprefix("- ") for line in stripped if line]
    if wrong := "\n".join(set(lines).difference(answers)):
        is_plain = _plain_area(wrong, answers, may_tidy=False) is not None
    else:
        is_plain = bool(_ORDINARY_ITEMS.fullmatch(gold)) and not _SIGN_OF_AN_ANNOUNCEMENT.search(gold.lower())
    return "\n".join(lines) if is_plain and lines else None
