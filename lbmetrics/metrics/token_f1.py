"""Token F1 and exact match, on normalised words."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import losses
from lbmetrics.metrics.base import (
    STATED_SWITCHES,
    AnswerKind,
    Attempt,
    Attempts,
    Metric,
    Result,
    Results,
    f_measures,
    precision_and_recall,
)
from lbmetrics.metrics.explanation import Explanation, right_or_wrong
from lbmetrics.metrics.other_formulas import chinese_words, english_words, multiset_f1
from lbmetrics.metrics.statuses import OK
from lbmetrics.metrics.variants import under
from lbmetrics.profiles import Profile
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.text.segmentation import segment_many

_FEWEST_ROWS_FOR_ARRAYS = 16


class WordMetric(Metric):
    """It compares the words of a short text, normalised as LongBench v1 does."""

    kind = AnswerKind.TEXT
    switches = ("title_mark", *STATED_SWITCHES)
    causes = Metric.causes | {losses.FAR_LONGER}

    @abstractmethod
    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        """The words of each distinct text."""


@dataclass(frozen=True)
class TokenF1(WordMetric):
    """The F1 of two multisets of words."""

    chinese: bool | None = False
    """Whether to segment with jieba; `None` leaves it to each row's language."""
    name = "token_f1"
    stated_as = "words"

    @property
    def label(self) -> str:
        return f"{self.name}_zh" if self.chinese else self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {} if self.chinese is False else {"tokenizer": f"jieba-{JIEBA_VERSION}"}

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        words = self.words([attempt.reply, *attempt.answers], attempt.language, profile)
        return max(multiset_f1(words[attempt.reply], words[answer]) for answer in attempt.answers), OK

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        mixes_languages = self.chinese is None and len(set(attempts.languages)) > 1
        if len(attempts.replies) < _FEWEST_ROWS_FOR_ARRAYS or mixes_languages:
            return super().score_many(attempts, profile)
        references = list(chain.from_iterable(attempts.answers))
        words = self.words(chain(attempts.replies, references), attempts.languages[0], profile)
        per_row = np.fromiter(map(len, attempts.answers), np.intp, len(attempts.answers))
        rows = np.repeat(np.arange(len(per_row)), per_row)
        scores = _f1_arrays([words[text] for text in attempts.replies], [words[text] for text in references], rows)
        return np.maximum.reduceat(scores, np.cumsum(per_row) - per_row), np.array([OK] * len(per_row), dtype=object)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        words = self.words([attempt.reply, *attempt.answers], attempt.language, profile)
        reference = max(attempt.answers, key=lambda answer: multiset_f1(words[attempt.reply], words[answer]))
        given, wanted = Counter(words[attempt.reply]), Counter(words[reference])
        common = wanted & given
        return Explanation(
            *self.score(attempt, profile),
            extracted=(attempt.reply,),
            matched=tuple(common.elements()),
            missed=tuple((wanted - given).elements()),
            extra=tuple((given - wanted).elements()),
            reference=reference,
            details=precision_and_recall(common.total(), given.total(), wanted.total()),
        )

    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        if not (language == "Chinese" if self.chinese is None else self.chinese):
            return {text: english_words(text) for text in set(texts)}
        split = under(profile, chinese_words)
        # White space is always a token of its own, so splitting at it drops it and keeps the other tokens whole.
        return {text: split(" ".join(tokens)) for text, tokens in segment_many(texts).items()}


@dataclass(frozen=True)
class CharacterF1(TokenF1):
    """The same F1, with each character as a word."""

    name = "character_f1"

    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        split = under(profile, chinese_words)
        return {text: list("".join(split(text))) for text in set(texts)}


def _f1_arrays(
    replies: Sequence[Sequence[str]], references: Sequence[Sequence[str]], rows: NDArray[np.intp]
) -> NDArray[np.float64]:
    """The F1 of each reference with the reply of its row."""
    texts = [*replies, *references]
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    base = int(sizes.sum()) + 1
    first: dict[str, int] = {}
    ids = np.fromiter(map(first.setdefault, chain.from_iterable(texts), count()), np.intp, base - 1)
    keys, counts = np.unique(np.repeat(np.arange(len(texts)), sizes) * base + ids, return_counts=True)
    split = np.searchsorted(keys, len(replies) * base)
    reference, word = np.divmod(keys[split:] - len(replies) * base, base)
    wanted = rows[reference] * base + word
    found = np.searchsorted(keys, wanted)
    shared = np.where(keys[found] == wanted, np.minimum(counts[found], counts[split:]), 0)
    common = np.bincount(reference, shared, len(references))
    return f_measures(common, sizes[rows], sizes[len(replies) :])


@dataclass(frozen=True)
class ExactMatch(WordMetric):
    """1 if the reply equals a reference."""

    name = "exact_match"
    stated_as = "exact"

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        given = _normalised(attempt.reply, attempt.language, profile)
        is_equal = any(given == _normalised(answer, attempt.language, profile) for answer in attempt.answers)
        return float(is_equal), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        given, *wanted = (_normalised(text, attempt.language, profile) for text in (attempt.reply, *attempt.answers))
        return right_or_wrong(float(given in wanted), OK, (given,), wanted)

    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        return {text: _normalised(text, language, profile).split() for text in texts}


def _normalised(text: str, language: str | None, profile: Profile) -> str:
    is_chinese = language == "Chinese"
    normalised = "".join(under(profile, chinese_words)(text)) if is_chinese else " ".join(english_words(text))
    return normalised or text.strip().lower()  # or else "A" would equal "the", and "}" a blank reply
