"""Comparing a stated short text or line of code with the gold. `extra_items=cost` makes these safe to train on."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lbmetrics.answers.code_lines import line_stated
from lbmetrics.answers.short_texts import candidates_in, text_stated
from lbmetrics.answers.values import folded, number_value, value_of
from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.base import AnswerKind, Case, Cases, Metric, Result, Results, f_measure
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.stated import Stated
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile
from lbmetrics.text.stop_words import CODE_WORDS, STOP_WORDS
from lbmetrics.text.tokens import tokenize

_LONGEST_WORDLESS, _LONGEST_NUMBER = 8, 40
_WORD = lazy_pattern(r"\b(?!(?i:an?|the)\b)[A-Za-z]")
_NAME_IN_CODE = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\da-zA-Z_]+")
_ENOUGH_NAMES = 0.5  # the F1 of their names from which two lines of code earn their whole similarity


@dataclass(frozen=True, kw_only=True)
class _StatedText(Stated):
    first_line_only: bool = False
    """For few-shot tasks, where a model goes on after its answer."""
    kind = AnswerKind.TEXT

    def read(self, case: Case, profile: Profile) -> Case:
        """The case with the stated answer as its reply, and its gold folded as that is."""
        text = text_stated(case.reply, case.answers, profile.marker)
        if self.first_line_only and profile.extra_items == "free" and text not in case.answers:
            text = text.partition("\n")[0]
        is_ascii = "".join(case.answers).isascii()
        return Case(text, case.answers if is_ascii else list(map(folded, case.answers)), case.language, case.classes)


def _share_of_candidates(text: str, reference: str, words_of: Callable[[str], Sequence[str]]) -> float:
    """The most that an answer may earn which names other things beside the reference."""
    candidates = candidates_in(text)
    if len(candidates) < 2:
        return 1.0
    wanted, parts = set(words_of(reference)), max(len(candidates_in(reference)), 1)
    others = sum(wanted.isdisjoint(words) for words in map(words_of, candidates) if words)
    return parts / (parts + others)


@dataclass(frozen=True, kw_only=True)
class StatedWords(_StatedText):
    """A metric of words, such as F1, on the stated answer."""

    metric: Metric
    words: Callable[[Iterable[str], str | None, Profile], Mapping[str, Sequence[str]]] | None = None
    """That metric's words of each of some texts in a language, if it gives partial credit."""

    def score(self, case: Case, profile: Profile) -> Result:
        case = self.read(case, profile)
        return self._corrected([case], [self.metric.score(case, profile)[0]], profile)[0], OK

    def score_many(self, cases: Cases, profile: Profile) -> Results:
        read = [self.read(case, profile) for case in cases]
        scores, statuses = self.metric.score_many(Cases(*zip(*read, strict=True)), profile)
        scores[:] = self._corrected(read, scores.tolist(), profile)
        return scores, statuses

    def explain(self, case: Case, profile: Profile) -> Explanation:
        case = self.read(case, profile)
        found = self.metric.explain(case, profile)
        (score,) = self._corrected([case], [found.score], profile)
        return replace(found, score=score, missed=(), extra=()) if score == 1 else replace(found, score=score)

    def _corrected(self, cases: Sequence[Case], scores: Sequence[float], profile: Profile) -> list[float]:
        judged = [self._by_value(case, score, profile) for case, score in zip(cases, scores, strict=True)]
        if profile.extra_items == "free" or self.words is None:
            return [score for _, score in judged]
        # Chinese is segmented many times faster in bulk.
        texts: dict[str | None, list[str]] = defaultdict(list)
        for case in (case for case, score in judged if 0 < score < 1):
            texts[case.language] += (case.reply, *case.answers, *candidates_in(case.reply))
        words = {language: self.words(own, language, profile) for language, own in texts.items()}
        return [_partial_credit(case, words[case.language]) if 0 < score < 1 else score for case, score in judged]

    def _by_value(self, case: Case, score: float, profile: Profile) -> tuple[Case, float]:
        """The metric deletes punctuation and articles, so it takes 1.5 for 15, and has no words for "A" or "%".

        The case comes back without the references that are other numbers.
        """
        text = case.reply
        is_number = len(text) <= _LONGEST_NUMBER and not text[:1].isalpha() and number_value(value_of(text))
        if is_number or (score < 1 and 0 < len(text) <= _LONGEST_WORDLESS and not _WORD.search(text)):
            values = list(map(value_of, case.answers))
            if value_of(text) in values:
                return case, 1.0
            if is_number and score:
                others = [answer for answer, value in zip(case.answers, values, strict=True) if not number_value(value)]
                case = case._replace(answers=others)
                score = self.metric.score(case, profile)[0] if others else 0.0
        return case, score


def _partial_credit(case: Case, words: Mapping[str, Sequence[str]]) -> float:
    """F1, but no more than the precision, and nothing for common words alone."""
    given, best = words[case.reply], 0.0
    for reference in case.answers:
        wanted = words[reference]
        shared = set(wanted).intersection(given)
        if shared and (not STOP_WORDS.issuperset(shared) or STOP_WORDS.issuperset(wanted)):
            common = sum(min(given.count(word), wanted.count(word)) for word in shared)
            if (credit := min(f_measure(common, len(given), len(wanted)), common / len(given))) > best:
                best = max(best, min(credit, _share_of_candidates(case.reply, reference, words.__getitem__)))
    return best


class _StatedPhrase(_StatedText):
    """The gold must stand in the stated answer."""

    @abstractmethod
    def _share(self, case: Case, found: Sequence[str], profile: Profile) -> float: ...

    @abstractmethod
    def _found(self, case: Case) -> list[str]: ...

    def explain(self, case: Case, profile: Profile) -> Explanation:
        case = self.read(case, profile)
        found = self._found(case)
        score = self._share(case, found, profile) if found else 0.0
        matched = tuple(answer for answer in case.answers if answer in found)
        missed, extra = () if matched else tuple(case.answers), tuple(own for own in found if own not in matched)
        return Explanation(score, OK if case.reply else NO_ANSWER, (case.reply,), matched, missed, extra)


@dataclass(frozen=True, kw_only=True)
class StatedMention(_StatedPhrase):
    may_share: bool = False
    """Whether the switch `alternatives` applies."""

    def _found(self, case: Case) -> list[str]:
        text, value = " ".join(case.reply.lower().split()), value_of(case.reply)
        values = ((answer, value_of(answer)) for answer in case.answers if answer.strip())
        return [answer for answer, own in values if own == value or (not number_value(value) and _holds(text, own))]

    def _share(self, case: Case, found: Sequence[str], profile: Profile) -> float:
        share = len(found) / len(case.answers) if self.may_share and profile.alternatives == "share" else 1.0
        if profile.extra_items == "free" or value_of(case.reply) in map(value_of, found):
            return share
        longest = max(found, key=len)
        precision = len(_content_words(longest)) / max(len(_content_words(case.reply)), 1)
        return share * min(precision, _share_of_candidates(case.reply, longest, tokenize), 1.0)


def _holds(text: str, phrase: str) -> bool:
    return phrase in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])", text))


def _content_words(text: str) -> list[str]:
    return [word for word in tokenize(text) if word not in ("a", "an", "the")] or [text]


@dataclass(frozen=True, kw_only=True)
class StatedClass(_StatedPhrase):
    """1 over the number of classes that the stated answer names, if the gold is among them."""

    def _found(self, case: Case) -> list[str]:
        names, value = sorted(map(folded, case.classes or ()), key=len, reverse=True), value_of(case.reply)
        if exact := [name for name in names if name == case.reply] or [own for own in names if value_of(own) == value]:
            return exact[:1]
        found, text = [], case.reply
        for name in filter(None, names):  # the longest first, so that "Other city" does not name "city" too
            text = text.replace(f"not {name}", "\n").replace(f"not a {name}", "\n")
            if name in text or any(value_of(own) == value_of(name) for own in candidates_in(text[:400])):
                found.append(name)
                text = text.replace(name, "\n")
        return found

    def _share(self, case: Case, found: Sequence[str], profile: Profile) -> float:
        return any(answer in found for answer in case.answers) / len(found)


@dataclass(frozen=True)
class StatedCode(Stated):
    similarity: Callable[[str, str, Profile], float]
    kind = AnswerKind.CODE

    def extracted(self, case: Case, profile: Profile) -> tuple[str, ...]:
        return (line_stated(case.reply, case.answers, profile.marker),)

    def explain(self, case: Case, profile: Profile) -> Explanation:
        (line,) = self.extracted(case, profile)
        score, reference = max((self._score(line, answer, profile), answer) for answer in case.answers)
        return Explanation(score, OK if line.strip() else NO_ANSWER, extracted=(line,), reference=reference)

    def _score(self, line: str, gold: str, profile: Profile) -> float:
        if line.split() == gold.split():
            return 1.0
        if profile.extra_items == "free":
            return self.similarity(line, gold, profile)
        # Any two lines share indentation, letters and brackets. Only the names in them show that the code was read.
        given, wanted = _names(line), _names(gold)
        if content := wanted - CODE_WORDS:
            given, wanted = given - CODE_WORDS, content
        shared = f_measure(len(given & wanted), len(given), len(wanted))
        if not shared:
            return 0.0
        return self.similarity(" ".join(line.split()), " ".join(gold.split()), profile) * min(shared / _ENOUGH_NAMES, 1)


def _names(line: str) -> set[str]:
    return {name.lower() for name in _NAME_IN_CODE.findall(line)}
