"""The forms that stand in for the metrics under `robust` and `reward`, and compare the answer that a reply states.

The two profiles share each form's gold and formula, and differ in how they read a reply. `robust` searches for the
stated answer. `reward` takes what stands at the answer's position, where k candidates earn 1/k.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers.code_lines import credit_for_names, line_at_position, line_stated
from lbmetrics.metrics.answers.items import items_stated
from lbmetrics.metrics.answers.letters_and_numbers import (
    gold_numbers,
    letters_stated,
    number_list_stated,
    numbers_stated,
)
from lbmetrics.metrics.answers.position import answer_in, candidates, summary_under
from lbmetrics.metrics.answers.short_texts import (
    Match,
    WordsOf,
    are_tokens,
    candidates_in,
    holds_phrase,
    text_rewards,
    text_stated,
    tokens_stated,
)
from lbmetrics.metrics.answers.stated_lists import StatedList
from lbmetrics.metrics.answers.statements import statements
from lbmetrics.metrics.answers.values import folded, gold_of, number_value, value_of
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Metric, Result, Results, as_columns
from lbmetrics.metrics.formulas import clean
from lbmetrics.metrics.lists import ListMetric
from lbmetrics.metrics.other_formulas import code_similarity, gold_letters
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation, right_up_to
from lbmetrics.metrics.short_answers import Retrieval, WordMetric
from lbmetrics.metrics.summaries import RougeL, RougeLsum, Summary
from lbmetrics.metrics.variants import under
from lbmetrics.profiles import Profile
from lbmetrics.text.segmentation import tokenize_many

_PARAGRAPH = lazy_pattern(r"(?:(?<![A-Za-z])(?i:paragraph) ?#?|段落 ?|第)(?=[*`]{0,2}\d)")
_LONGEST_WORDLESS, _LONGEST_NUMBER = 8, 40
_WORD = lazy_pattern(r"\b(?!(?i:an?|the)\b)[A-Za-z]")


def stated_form(metric: Metric, profile: Profile, first_line_only: bool) -> Metric:
    """The form of a metric for which `is_stated_under` holds."""
    match metric:
        case ListMetric():
            return StatedList(metric.name, metric.formula, metric.switches, metric.causes)
        case Summary():
            return _StatedSummary(metric.embedder)
        case RougeLsum():  # common words earn much of its score, so it gets the same ROUGE as other summaries
            return RougeL(step_limit=0, chinese=False)
        case WordMetric() if profile.is_reward:
            return _RewardedText(metric.words, "exact" if metric.stated_as == "exact" else "overlap")
        case WordMetric():
            return _Words(metric, first_line_only)
        case Retrieval():
            return _Number(metric.prefix)
    match metric.stated_as:
        case "letter" | "option":
            return _Letter(has_option_text=metric.stated_as == "option")
        case "number":
            return _Number()
        case "tokens":
            return _Tokens()
        case "sequence":
            return _Sequence()
        case "class":
            return _Class(first_line_only)
        case "code":
            return _Code()
        case "phrase" if profile.is_reward:
            return _RewardedText(_content_words, "phrase")
    return _Phrase(first_line_only, is_shared="alternatives" in metric.switches and profile.alternatives == "share")


class _StatedSummary(Summary):
    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (clean(summary_under(profile, attempt.reply, attempt.answers)),)


@dataclass(frozen=True)
class _Stated(Metric):
    """It finds the reply's answer by itself, and takes its score from its explanation."""

    name = "stated"
    kind = AnswerKind.TEXT
    reads_statements = True

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        found = self.explain(attempt, profile)
        return found.score, found.status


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


def _share_found(given: Sequence[str], gold: Sequence[str]) -> Explanation:
    """The share of the gold's distinct items that were given."""
    wanted, stated = dict.fromkeys(gold), set(given)
    matched = tuple(item for item in wanted if item in stated)
    missed = tuple(item for item in wanted if item not in stated)
    extra = tuple(item for item in given if item not in wanted)
    return Explanation(len(matched) / len(wanted), OK if given else NO_ANSWER, tuple(given), matched, missed, extra)


@dataclass(frozen=True)
class _Letter(_Stated):
    has_option_text: bool
    """Whether the gold is the option's text and then its letter."""
    kind = AnswerKind.LETTER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        reply, answers = attempt.reply, attempt.answers
        texts = tuple(answers[:-1]) if self.has_option_text else ()
        wanted = gold_letters(answers[len(texts) :])
        if profile.is_reward:
            answer, values = answer_in(reply, answers, "any"), [value_of(text) for text in texts if text.strip()]
            given, _ = candidates(answer, gold_of(wanted), is_single=True, option_texts=values)
            return _first_of([letter.upper() if len(letter) == 1 else letter for letter in given], wanted)
        if texts and value_of(text_stated(reply, texts, "any")) in map(value_of, texts):
            return Explanation(1.0, OK, extracted=texts, matched=texts)
        return _first_of(letters_stated(statements(reply, "any"))[:1], wanted)


@dataclass(frozen=True)
class _Number(_Stated):
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    kind = AnswerKind.NUMBER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = gold_numbers(attempt.answers, self.prefix)
        if profile.is_reward:
            attempt = attempt._replace(reply=_PARAGRAPH.sub("", attempt.reply)) if self.prefix else attempt
            given = _at_position(attempt, profile, wanted, is_single=True)
        else:
            given = numbers_stated(statements(attempt.reply, profile.marker), names_a_paragraph=bool(self.prefix))
        return _first_of(given, wanted)


class _Tokens(_Stated):
    """The share of the g gold items that are stated. With w wrong or repeated ones, the reward stops at g/(g + w)."""

    kind = AnswerKind.ITEMS

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        answers = attempt.answers
        if profile.is_reward:
            wanted = gold_of(tuple(answers)).items
            given = _at_position(attempt, profile, answers, is_single=len(wanted) == 1)
            found, wrong = _share_found(given, wanted), (Counter(given) - Counter(wanted)).total()
            return replace(found, score=min(found.score, len(wanted) / (len(wanted) + wrong)))
        statement = next(statements(attempt.reply, profile.marker))
        if are_tokens(answers):
            return _share_found(tokens_stated(statement, answers), list(map(value_of, answers)))
        gold = gold_of(tuple(answers))
        return _share_found(list(dict.fromkeys(filter(None, items_stated(statement, gold)))), gold.items)


class _Sequence(_Stated):
    """The share of the gold that is given before the first mistake. The reward also pays for numbers past its end."""

    kind = AnswerKind.ITEMS

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = gold_numbers(attempt.answers)
        if profile.is_reward:
            given = _at_position(attempt, profile, wanted, is_single=len(wanted) == 1)
        else:
            given = number_list_stated(next(statements(attempt.reply, profile.marker)), is_several=len(wanted) > 1)
        mistakes = (place for place, (ours, theirs) in enumerate(zip(given, wanted, strict=False)) if ours != theirs)
        found = right_up_to(next(mistakes, min(len(given), len(wanted))), given, wanted)
        return replace(found, score=len(wanted) / len(given)) if profile.is_reward and found.score == 1 else found


class _Code(_Stated):
    """One line, scored against its best reference."""

    kind = AnswerKind.CODE

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        read = line_at_position if profile.is_reward else line_stated
        return (read(attempt.reply, attempt.answers, profile.marker),)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        (line,) = self.extracted(attempt, profile)
        score, reference = max((self._similarity(line, answer, profile), answer) for answer in attempt.answers)
        return Explanation(score, OK if line.strip() else NO_ANSWER, extracted=(line,), reference=reference)

    @staticmethod
    def _similarity(line: str, gold: str, profile: Profile) -> float:
        similarity = under(profile, code_similarity)
        if not profile.is_reward:
            return 1.0 if line.split() == gold.split() else similarity(line, gold)
        if line and line.split() == gold.split():
            return 1.0
        credit = credit_for_names(line, gold)
        return credit and credit * similarity(" ".join(line.split()), " ".join(gold.split()))


def _with_stated_text(attempt: Attempt, profile: Profile, first_line_only: bool) -> Attempt:
    """The attempt with the stated answer as its reply, and its gold folded as that is.

    `first_line_only` is for few-shot tasks, where a model goes on after its answer.
    """
    reply, answers, language, classes = attempt
    text = text_stated(reply, answers, profile.marker)
    if first_line_only and text not in answers:
        text = text.partition("\n")[0]
    return Attempt(text, answers if "".join(answers).isascii() else list(map(folded, answers)), language, classes)


@dataclass(frozen=True)
class _Words(_Stated):
    """A metric of words, such as F1, on the stated answer."""

    metric: Metric
    first_line_only: bool

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        attempt = _with_stated_text(attempt, profile, self.first_line_only)
        return self._by_value(attempt, self.metric.score(attempt, profile)[0], profile), OK

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        stated = [_with_stated_text(attempt, profile, self.first_line_only) for attempt in attempts]
        scores, statuses = self.metric.score_many(Attempts(*zip(*stated, strict=True)), profile)
        scores[:] = [self._by_value(*row, profile) for row in zip(stated, scores.tolist(), strict=True)]
        return scores, statuses

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = _with_stated_text(attempt, profile, self.first_line_only)
        found = self.metric.explain(attempt, profile)
        score = self._by_value(attempt, found.score, profile)
        return replace(found, score=score, missed=(), extra=()) if score == 1 else replace(found, score=score)

    def _by_value(self, attempt: Attempt, score: float, profile: Profile) -> float:
        """The metric deletes punctuation and articles, so it takes 1.5 for 15, and has no words for "A" or "%"."""
        text = attempt.reply
        is_number = len(text) <= _LONGEST_NUMBER and not text[:1].isalpha() and number_value(value_of(text))
        if is_number or (score < 1 and 0 < len(text) <= _LONGEST_WORDLESS and not _WORD.search(text)):
            values = list(map(value_of, attempt.answers))
            if value_of(text) in values:
                return 1.0
            if is_number and score:
                others = [
                    answer for answer, value in zip(attempt.answers, values, strict=True) if not number_value(value)
                ]
                return self.metric.score(attempt._replace(answers=others), profile)[0] if others else 0.0
        return score


def _explained_by(found: Sequence[str], score: float, attempt: Attempt) -> Explanation:
    """`found` are the phrases or classes that the stated answer holds."""
    matched = tuple(answer for answer in attempt.answers if answer in found)
    missed, extra = () if matched else tuple(attempt.answers), tuple(name for name in found if name not in matched)
    return Explanation(score, OK if attempt.reply else NO_ANSWER, (attempt.reply,), matched, missed, extra)


@dataclass(frozen=True)
class _Phrase(_Stated):
    """The gold must stand in the stated answer."""

    first_line_only: bool
    is_shared: bool
    """Whether it earns the share of the gold's items that it holds. Otherwise one is enough."""

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = _with_stated_text(attempt, profile, self.first_line_only)
        text, value = clean(attempt.reply), value_of(attempt.reply)
        values = ((answer, value_of(answer)) for answer in attempt.answers if answer.strip())
        found = [
            answer
            for answer, answer_value in values
            if answer_value == value or (not number_value(value) and holds_phrase(text, answer_value))
        ]
        score = len(found) / len(attempt.answers) if self.is_shared else float(bool(found))
        return _explained_by(found, score, attempt)


@dataclass(frozen=True)
class _Class(_Stated):
    """1 over the number of classes that the stated answer names, if the gold is among them."""

    first_line_only: bool

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        classes = tuple(attempt.classes or ())
        if profile.is_reward:
            given = _at_position(attempt, profile, classes, is_single=True)
            return _first_of(given, list(filter(None, map(gold_of(classes).item, attempt.answers))))
        attempt = _with_stated_text(attempt, profile, self.first_line_only)
        found = _classes_named(attempt.reply, classes)
        return _explained_by(found, 1 / len(found) if set(found) & set(attempt.answers) else 0.0, attempt)


def _classes_named(text: str, classes: Sequence[str]) -> list[str]:
    names, value = sorted(map(folded, classes), key=len, reverse=True), value_of(text)
    if exact := [name for name in names if name == text] or [name for name in names if value_of(name) == value]:
        return exact[:1]
    found = []
    for name in filter(None, names):  # the longest first, so that "Other city" does not name "city" too
        text = text.replace(f"not {name}", "\n").replace(f"not a {name}", "\n")
        if name in text or any(value_of(candidate) == value_of(name) for candidate in candidates_in(text[:400])):
            found.append(name)
            text = text.replace(name, "\n")
    return found


@dataclass(frozen=True)
class _RewardedText(_Stated):
    words_of: WordsOf
    match: Match

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        return text_rewards([attempt], profile, self.words_of, self.match)[0]

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        rewards = text_rewards(list(attempts), profile, self.words_of, self.match)
        return as_columns([(found.score, found.status) for found in rewards])


def _content_words(texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
    """A UUID is one word."""
    joined = {text: text.replace("-", "") for text in texts}
    words = tokenize_many(joined.values())
    return {
        text: [word for word in words[names_joined] if word not in ("a", "an", "the")]
        for text, names_joined in joined.items()
    }
