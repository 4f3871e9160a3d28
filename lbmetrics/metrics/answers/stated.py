"""The forms that stand in for the metrics under `robust` and `reward`, and compare the answer that a reply states.

The two profiles share each form's gold and formula, and differ in how they read a reply. `robust` searches for the
stated answer. `reward` takes what stands at the answer's position, where k candidates earn 1/k.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lbmetrics.metrics import formulas, losses
from lbmetrics.metrics.answers.items import are_tokens, items_stated, tokens_stated
from lbmetrics.metrics.answers.letters_and_numbers import letters_stated, number_list_stated, numbers_stated
from lbmetrics.metrics.answers.position import answer_in, candidates, summary_under
from lbmetrics.metrics.answers.statements import Statement, statements
from lbmetrics.metrics.answers.texts import (
    classes_named,
    credit_for_names,
    holds_phrase,
    line_at_position,
    line_stated,
    text_rewards,
    text_stated,
)
from lbmetrics.metrics.answers.values import folded, gold_of, number_value, value_of
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Metric, Result, Results, as_columns
from lbmetrics.metrics.formulas import clean, cleaned_lines, exact_answer_area
from lbmetrics.metrics.list_arrays import BatchForm, Floats, Integers, Lists
from lbmetrics.metrics.lists import ListMetric, ReadItems, counted_items, items_as_written, status_of_area
from lbmetrics.metrics.other_formulas import code_similarity, gold_letters, paragraph_number
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation, matched_missed_extra, right_up_to
from lbmetrics.metrics.short_answers import WordMetric
from lbmetrics.metrics.summaries import RougeL, RougeLsum, Summary
from lbmetrics.metrics.variants import rule_for
from lbmetrics.profiles import Profile
from lbmetrics.text.reasoning import drop_reasoning, rows_holding, without_chat_tokens

_PARAGRAPH = re.compile(r"(?:(?<![A-Za-z])(?i:paragraph) ?#?|段落 ?|第)(?=[*`]{0,2}\d)")
_LONGEST_WORDLESS, _LONGEST_NUMBER = 8, 40
_WORD_BUT_AN_ARTICLE = re.compile(r"\b(?!(?i:an?|the)\b)[A-Za-z]")


def stated_form(metric: Metric, profile: Profile, first_line_only: bool) -> Metric:
    """The form of a metric for which `is_stated_under` holds."""
    match metric:
        case ListMetric():
            return _StatedList(metric.name, metric.formula, metric.switches, metric.causes)
        case Summary():
            return _StatedSummary(metric.embedder)
        case RougeLsum():  # common words earn much of its score, so it gets the same ROUGE as other summaries
            return RougeL(step_limit=0, chinese=False)
        case _ if metric.stated_as == "code":
            return _StatedCode(metric)
        case _ if profile.is_reward and metric.stated_as in ("words", "exact", "phrase"):
            return _RewardedText(metric)
        case WordMetric():
            return _StatedWords(metric, first_line_only)
    return _Stated(metric, first_line_only)


class _StatedSummary(Summary):
    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (clean(summary_under(profile, attempt.reply, attempt.answers)),)


@dataclass(frozen=True)
class _Stated(Metric):
    """It finds the reply's answer by itself, and compares that in the way that the official metric declares."""

    official: Metric
    first_line_only: bool = False
    """For few-shot tasks, where a model goes on after its answer."""
    name = "stated"
    kind = AnswerKind.TEXT
    causes = losses.USUAL
    reads_statements = True

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        match self.official.stated_as:
            case "letter" | "option":
                return _letter(attempt, profile, has_option_text=self.official.stated_as == "option")
            case "number":
                return _number(attempt, profile, self.official.prefix)
            case "tokens":
                return _tokens(attempt, profile)
            case "sequence":
                return _sequence(attempt, profile)
            case "class" if profile.is_reward:
                return _class_at_position(attempt, profile)
            case "class":
                return _class_named(self._with_stated_text(attempt, profile))
        is_shared = "alternatives" in self.official.switches and profile.alternatives == "share"
        return _phrase(self._with_stated_text(attempt, profile), is_shared=is_shared)

    def _with_stated_text(self, attempt: Attempt, profile: Profile) -> Attempt:
        """The attempt with the stated answer as its reply, and its gold folded as that is."""
        reply, answers, language, classes = attempt
        text = text_stated(reply, answers, profile.marker)
        if self.first_line_only and text not in answers:
            text = text.partition("\n")[0]
        return Attempt(text, answers if "".join(answers).isascii() else list(map(folded, answers)), language, classes)


class _StatedWords(_Stated):
    """For `robust`: the official metric of words, such as F1, on the stated answer."""

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        attempt = self._with_stated_text(attempt, profile)
        return self._by_value(attempt, self.official.score(attempt, profile)[0], profile), OK

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        stated = [self._with_stated_text(attempt, profile) for attempt in attempts]
        scores, statuses = self.official.score_many(Attempts(*zip(*stated, strict=True)), profile)
        scores[:] = [self._by_value(*row, profile) for row in zip(stated, scores.tolist(), strict=True)]
        return scores, statuses

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = self._with_stated_text(attempt, profile)
        found = self.official.explain(attempt, profile)
        score = self._by_value(attempt, found.score, profile)
        return replace(found, score=score, missed=(), extra=()) if score == 1 else replace(found, score=score)

    def _by_value(self, attempt: Attempt, score: float, profile: Profile) -> float:
        """The metric deletes punctuation and articles, so it takes 1.5 for 15, and has no words for "A" or "%"."""
        text = attempt.reply
        is_number = len(text) <= _LONGEST_NUMBER and not text[:1].isalpha() and number_value(value_of(text))
        is_wordless = score < 1 and 0 < len(text) <= _LONGEST_WORDLESS and not _WORD_BUT_AN_ARTICLE.search(text)
        if (is_number or is_wordless) and value_of(text) in map(value_of, attempt.answers):
            return 1.0
        if is_number and score:
            others = [answer for answer in attempt.answers if not number_value(value_of(answer))]
            return self.official.score(attempt._replace(answers=others), profile)[0] if others else 0.0
        return score


class _RewardedText(_Stated):
    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        return text_rewards([attempt], profile, self.official)[0]

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        rewards = text_rewards(list(attempts), profile, self.official)
        return as_columns([(found.score, found.status) for found in rewards])


class _StatedCode(_Stated):
    """One line, scored against its best reference."""

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        read = line_at_position if profile.is_reward else line_stated
        return (read(attempt.reply, attempt.answers, profile.marker),)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        (line,) = self.extracted(attempt, profile)
        score, reference = max((self._similarity(line, answer, profile), answer) for answer in attempt.answers)
        return Explanation(score, OK if line.strip() else NO_ANSWER, extracted=(line,), reference=reference)

    @staticmethod
    def _similarity(line: str, gold: str, profile: Profile) -> float:
        similarity = rule_for(profile, code_similarity)
        if not profile.is_reward:
            return 1.0 if line.split() == gold.split() else similarity(line, gold)
        if line and line.split() == gold.split():
            return 1.0
        credit = credit_for_names(line, gold)
        return credit and credit * similarity(" ".join(line.split()), " ".join(gold.split()))


def _at_position(attempt: Attempt, profile: Profile, items: Sequence[str], *, is_single: bool) -> list[str]:
    """The reward's candidates. `items` show what form the answer has."""
    answer = answer_in(attempt.reply, attempt.answers, profile.marker)
    return candidates(answer, gold_of(tuple(items)), is_single=is_single)[0]


def _first_of(values: Sequence[str], wanted: Sequence[str]) -> Explanation:
    """Only the first candidate can be right, so a list of all that could be earns less than a guess."""
    given = tuple(values)
    if not given or given[0] not in wanted:
        return Explanation(0.0, OK if given else NO_ANSWER, extracted=given, missed=tuple(wanted), extra=given)
    return Explanation(1 / len(given), OK, extracted=given, matched=given[:1], extra=given[1:])


def _letter(attempt: Attempt, profile: Profile, *, has_option_text: bool) -> Explanation:
    """With `has_option_text`, the gold is the option's text and then its letter."""
    reply, answers = attempt.reply, attempt.answers
    texts = tuple(answers[:-1]) if has_option_text else ()
    wanted = gold_letters(answers[len(texts) :])
    if profile.is_reward:
        answer, values = answer_in(reply, answers, "any"), [value_of(text) for text in texts if text.strip()]
        given, _ = candidates(answer, gold_of(wanted), is_single=True, option_texts=values)
        return _first_of([letter.upper() if len(letter) == 1 else letter for letter in given], wanted)
    if texts and value_of(text_stated(reply, texts, "any")) in map(value_of, texts):
        return Explanation(1.0, OK, extracted=texts, matched=texts)
    return _first_of(letters_stated(statements(reply, "any"))[:1], wanted)


def _number(attempt: Attempt, profile: Profile, prefix: str) -> Explanation:
    wanted = [value_of(paragraph_number(answer, prefix)) for answer in attempt.answers]
    if profile.is_reward:
        attempt = attempt._replace(reply=_PARAGRAPH.sub("", attempt.reply)) if prefix else attempt
        given = _at_position(attempt, profile, wanted, is_single=True)
    else:
        given = numbers_stated(statements(attempt.reply, profile.marker), names_a_paragraph=bool(prefix))
    return _first_of(given, wanted)


def _tokens(attempt: Attempt, profile: Profile) -> Explanation:
    """The share of the g gold items that are stated. With w wrong or repeated ones, the reward stops at g/(g + w)."""
    answers, most = attempt.answers, 1.0
    if profile.is_reward:
        gold = gold_of(tuple(answers)).items
        given = _at_position(attempt, profile, answers, is_single=len(gold) == 1)
        most = len(gold) / (len(gold) + (Counter(given) - Counter(gold)).total())
    elif are_tokens(answers):
        gold = list(map(value_of, answers))
        given = tokens_stated(next(statements(attempt.reply, profile.marker)), answers)
    else:
        gold = gold_of(tuple(answers)).items
        items = items_stated(next(statements(attempt.reply, profile.marker)), gold_of(tuple(answers)))
        given = list(dict.fromkeys(filter(None, items)))
    wanted = dict.fromkeys(gold)
    matched, missed, extra = matched_missed_extra(wanted.keys() & given, given, wanted)
    score = min(len(matched) / len(wanted), most)
    return Explanation(score, OK if given else NO_ANSWER, tuple(given), matched, missed, extra)


def _sequence(attempt: Attempt, profile: Profile) -> Explanation:
    """The share of the gold that is given before the first mistake. The reward also pays for numbers past its end."""
    wanted = list(map(value_of, attempt.answers))
    if profile.is_reward:
        given = _at_position(attempt, profile, wanted, is_single=len(wanted) == 1)
    else:
        given = number_list_stated(next(statements(attempt.reply, profile.marker)), is_several=len(wanted) > 1)
    mistakes = (place for place, (ours, theirs) in enumerate(zip(given, wanted, strict=False)) if ours != theirs)
    found = right_up_to(next(mistakes, min(len(given), len(wanted))), given, wanted)
    return replace(found, score=len(wanted) / len(given)) if profile.is_reward and found.score == 1 else found


def _class_at_position(attempt: Attempt, profile: Profile) -> Explanation:
    classes = tuple(attempt.classes or ())
    given = _at_position(attempt, profile, classes, is_single=True)
    return _first_of(given, list(filter(None, map(gold_of(classes).item, attempt.answers))))


def _class_named(stated: Attempt) -> Explanation:
    """1 over the number of classes that the stated answer names, if the gold is among them."""
    found = classes_named(stated.reply, stated.classes or ())
    return _explained_by(found, 1 / len(found) if set(found) & set(stated.answers) else 0.0, stated)


def _phrase(stated: Attempt, *, is_shared: bool) -> Explanation:
    """One gold item must stand in the stated answer. With `is_shared`, it earns the share of the items that do."""
    text, value = clean(stated.reply), value_of(stated.reply)
    found = [
        answer
        for answer in filter(str.strip, stated.answers)
        if value_of(answer) == value or (not number_value(value) and holds_phrase(text, value_of(answer)))
    ]
    return _explained_by(found, len(found) / len(stated.answers) if is_shared else float(bool(found)), stated)


def _explained_by(found: Sequence[str], score: float, stated: Attempt) -> Explanation:
    """`found` are the phrases or classes that the stated answer holds."""
    matched, missed, extra = matched_missed_extra(set(found) & set(stated.answers), found, stated.answers)
    status = OK if stated.reply else NO_ANSWER
    return Explanation(score, status, (stated.reply,), matched, () if matched else missed, extra)


# Pro's list metrics: the same formulas, on the items that a reply states.

_NO_ITEM = "…"  # no gold item equals it, since gold is folded
_IGNORING_EXTRA_ITEMS = (formulas.accuracy, formulas.ndcg)
# Reading a reply would take apart any gold that holds a line break, a marker or a tag.
_MARKUP_IN_GOLD = (*"\n>[]】］{|*", "nswer", "NSWER", "答案", "assistant")
_ANY_MARKUP_IN_GOLD = re.compile("|".join(map(re.escape, _MARKUP_IN_GOLD)))


class _StatedList(ListMetric):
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
            statement = Statement(*rule_for(profile, exact_answer_area)(attempt.reply))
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
        formula = rule_for(profile, self.formula)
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
_PLAIN_HAN = "".join(
    f"{chr(low + 1)}-{chr(high - 1)}" for low, high in pairwise([0x4DFF, *_MEANINGFUL_HAN, 0xA000]) if high - low > 1
)
_PLAIN_WORD = rf"(?:[A-Za-z][A-Za-z0-9]+(?:[_./-][A-Za-z0-9]+)*|[{_PLAIN_HAN}][0-9{_PLAIN_HAN}]*)"
_FRACTION = r"(?:\.[0-9]+)?%?"
# As in "Part 3" and "Cluster 2 13.25%". A line must fit in only one way, or a failing match takes exponential time.
_PLAIN_NAME = rf"{_PLAIN_WORD}(?: [A-Za-z0-9]+{_FRACTION}(?: [0-9]+{_FRACTION})?)?"
_PLAIN_NUMBER = r"-?[0-9]+(?:\.[0-9]*[1-9])?%?"  # in its shortest spelling
_LINES_OF_ONE_FORM = re.compile("|".join(rf"{form}(?:\n{form})*" for form in (_PLAIN_NAME, "[A-Za-z]", _PLAIN_NUMBER)))
_ORDINARY_ITEM = rf"-?[A-Za-z0-9{_PLAIN_HAN}][A-Za-z0-9{_PLAIN_HAN}_ .,()%/+-]*"
_ORDINARY_ITEMS = re.compile(rf"{_ORDINARY_ITEM}(?:\n{_ORDINARY_ITEM})*")
_SIGN_OF_AN_ANNOUNCEMENT = re.compile("option|choice|box|i (?:choose|pick|select)")
_END_OF_THE_MARKER = re.compile(r"\A(?::|\*\*\n)")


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
