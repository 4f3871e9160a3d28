"""The forgiving forms of the metrics, which compare the answer that a reply states."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics import rewarded
from lbmetrics.metrics.answers.code_lines import line_stated
from lbmetrics.metrics.answers.gold import gold_of
from lbmetrics.metrics.answers.items import items_stated
from lbmetrics.metrics.answers.letters import gold_letters, letters_stated
from lbmetrics.metrics.answers.numbers import gold_numbers, number_list_stated, numbers_stated
from lbmetrics.metrics.answers.short_texts import are_tokens, candidates_in, holds_phrase, text_stated, tokens_stated
from lbmetrics.metrics.answers.statements import statements
from lbmetrics.metrics.answers.values import folded, number_value, value_of
from lbmetrics.metrics.base import AnswerKind, Attempt, Attempts, Metric, Result, Results, Stated
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.rewarded import (
    LineOfCode,
    RewardedCode,
    RewardedText,
    Words,
    WordsOf,
    first_of,
    share_found,
    share_in_sequence,
)
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile
from lbmetrics.text.tokens import tokenize_many

# Comparing a reply's stated answer with the gold, by value. Under `dress=strip` these stand in for the metrics.

SWITCHES = ("marker", "dress", "extra_items")
"""Those that decide whether, and how, a metric reads the stated answer."""


@dataclass(frozen=True)
class StatedLetter(Stated):
    has_option_text: bool = False
    """Whether the gold is the option's text and then its letter."""
    kind = AnswerKind.LETTER

    def _rewarded(self) -> Metric:
        return rewarded.RewardedLetter(self.has_option_text)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        *texts, letter = attempt.answers
        wanted = (letter,) if self.has_option_text else gold_letters(attempt.answers)
        if (
            self.has_option_text
            and texts
            and value_of(text_stated(attempt.reply, texts, "any")) in map(value_of, texts)
        ):
            return Explanation(1.0, OK, extracted=tuple(texts), matched=tuple(texts))
        return first_of(letters_stated(statements(attempt.reply, "any"))[:1], wanted)


@dataclass(frozen=True)
class StatedNumber(Stated):
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    kind = AnswerKind.NUMBER

    def _rewarded(self) -> Metric:
        return rewarded.RewardedNumber(self.prefix)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        numbers = numbers_stated(statements(attempt.reply, profile.marker), names_a_paragraph=bool(self.prefix))
        return first_of(numbers, gold_numbers(attempt.answers, self.prefix))


@dataclass(frozen=True)
class StatedTokens(Stated):
    kind = AnswerKind.ITEMS

    def _rewarded(self) -> Metric:
        return rewarded.RewardedItems()

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        statement = next(statements(attempt.reply, profile.marker))
        if are_tokens(attempt.answers):
            return share_found(tokens_stated(statement, attempt.answers), list(map(value_of, attempt.answers)))
        gold = gold_of(tuple(attempt.answers))
        return share_found(list(dict.fromkeys(filter(None, items_stated(statement, gold)))), gold.items)


@dataclass(frozen=True)
class StatedSequence(Stated):
    kind = AnswerKind.ITEMS

    def _rewarded(self) -> Metric:
        return rewarded.RewardedSequence()

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        wanted = list(map(value_of, attempt.answers))
        given = number_list_stated(next(statements(attempt.reply, profile.marker)), is_several=len(wanted) > 1)
        return share_in_sequence(given, wanted)


# Comparing a stated short text or line of code with the gold.

_LONGEST_WORDLESS, _LONGEST_NUMBER = 8, 40
_WORD = lazy_pattern(r"\b(?!(?i:an?|the)\b)[A-Za-z]")


@dataclass(frozen=True, kw_only=True)
class _StatedText(Stated):
    first_line_only: bool = False
    """For few-shot tasks, where a model goes on after its answer."""
    kind = AnswerKind.TEXT

    def read(self, attempt: Attempt, profile: Profile) -> Attempt:
        """The attempt with the stated answer as its reply, and its gold folded as that is."""
        text = text_stated(attempt.reply, attempt.answers, profile.marker)
        if self.first_line_only and text not in attempt.answers:
            text = text.partition("\n")[0]
        is_ascii = "".join(attempt.answers).isascii()
        return Attempt(
            text, attempt.answers if is_ascii else list(map(folded, attempt.answers)), attempt.language, attempt.classes
        )


@dataclass(frozen=True, kw_only=True)
class StatedWords(_StatedText):
    """A metric of words, such as F1, on the stated answer."""

    metric: Metric
    words: WordsOf
    """That metric's words, which the reward compares."""
    gives_partial_credit: bool = True

    def _rewarded(self) -> Metric:
        return RewardedText(self.words, "overlap" if self.gives_partial_credit else "exact")

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        attempt = self.read(attempt, profile)
        return self._by_value(attempt, self.metric.score(attempt, profile)[0], profile), OK

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        read = [self.read(attempt, profile) for attempt in attempts]
        scores, statuses = self.metric.score_many(Attempts(*zip(*read, strict=True)), profile)
        scores[:] = [
            self._by_value(attempt, score, profile) for attempt, score in zip(read, scores.tolist(), strict=True)
        ]
        return scores, statuses

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = self.read(attempt, profile)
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


class _StatedPhrase(_StatedText):
    """The gold must stand in the stated answer."""

    @abstractmethod
    def _share(self, attempt: Attempt, found: Sequence[str], profile: Profile) -> float: ...

    @abstractmethod
    def _found(self, attempt: Attempt) -> list[str]: ...

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = self.read(attempt, profile)
        found = self._found(attempt)
        score = self._share(attempt, found, profile) if found else 0.0
        matched = tuple(answer for answer in attempt.answers if answer in found)
        missed, extra = (
            () if matched else tuple(attempt.answers),
            tuple(token for token in found if token not in matched),
        )
        return Explanation(score, OK if attempt.reply else NO_ANSWER, (attempt.reply,), matched, missed, extra)


@dataclass(frozen=True, kw_only=True)
class StatedMention(_StatedPhrase):
    may_share: bool = False
    """Whether the switch `alternatives` applies."""

    def _rewarded(self) -> Metric:
        return RewardedText(_content_words, "phrase")

    def _found(self, attempt: Attempt) -> list[str]:
        text, value = " ".join(attempt.reply.lower().split()), value_of(attempt.reply)
        values = ((answer, value_of(answer)) for answer in attempt.answers if answer.strip())
        return [
            answer
            for answer, answer_value in values
            if answer_value == value or (not number_value(value) and holds_phrase(text, answer_value))
        ]

    def _share(self, attempt: Attempt, found: Sequence[str], profile: Profile) -> float:
        return len(found) / len(attempt.answers) if self.may_share and profile.alternatives == "share" else 1.0


def _content_words(texts: Iterable[str], language: str | None, profile: Profile) -> Words:
    """A UUID is one word."""
    joined = {text: text.replace("-", "") for text in texts}
    words = tokenize_many(joined.values())
    return {
        text: [word for word in words[names_joined] if word not in ("a", "an", "the")]
        for text, names_joined in joined.items()
    }


@dataclass(frozen=True, kw_only=True)
class StatedClass(_StatedPhrase):
    """1 over the number of classes that the stated answer names, if the gold is among them."""

    def _rewarded(self) -> Metric:
        return rewarded.RewardedClass()

    def _found(self, attempt: Attempt) -> list[str]:
        names, value = sorted(map(folded, attempt.classes or ()), key=len, reverse=True), value_of(attempt.reply)
        if exact := [name for name in names if name == attempt.reply] or [
            known for known in names if value_of(known) == value
        ]:
            return exact[:1]
        found, text = [], attempt.reply
        for name in filter(None, names):  # the longest first, so that "Other city" does not name "city" too
            text = text.replace(f"not {name}", "\n").replace(f"not a {name}", "\n")
            if name in text or any(value_of(candidate) == value_of(name) for candidate in candidates_in(text[:400])):
                found.append(name)
                text = text.replace(name, "\n")
        return found

    def _share(self, attempt: Attempt, found: Sequence[str], profile: Profile) -> float:
        return any(answer in found for answer in attempt.answers) / len(found)


@dataclass(frozen=True)
class StatedCode(LineOfCode):
    def _rewarded(self) -> Metric:
        return RewardedCode(self.similarity)

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (line_stated(attempt.reply, attempt.answers, profile.marker),)

    def _score(self, line: str, gold: str, profile: Profile) -> float:
        return 1.0 if line.split() == gold.split() else self.similarity(line, gold, profile)
