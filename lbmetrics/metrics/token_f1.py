"""Token F1 and exact match, on normalised words."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import losses, stated
from lbmetrics.metrics.base import (
    AnswerKind,
    Attempt,
    Attempts,
    Metric,
    Result,
    Results,
    f_measure,
    f_measures,
    precision_and_recall,
)
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.stated import StatedWords
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import Profile
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.text.segmentation import segment_many

# LongBench v1's F1 on multisets of words, for English and for Chinese, and its normalising of text.

_FEWEST_ROWS_FOR_ARRAYS = 16
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ASCII_PUNCTUATION = string.punctuation.encode()
# Official quirk: the list has 》 but not 《, which so counts as a word.
_CHINESE_PUNCTUATION = (
    "！？｡。＂＃＄％＆＇（）＊＋，－／：；＜＝＞＠［＼］＾＿｀"
    "｛｜｝～｟｠｢｣､、〃》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟〰〾〿–—‘’‛“”„‟…‧﹏"
)
_DELETED = {
    "keep": str.maketrans("", "", string.punctuation + _CHINESE_PUNCTUATION),
    "delete": str.maketrans("", "", string.punctuation + _CHINESE_PUNCTUATION + "《"),
}


def english_words(text: str) -> list[str]:
    # Deleting ASCII bytes from UTF-8 is safe, and several times faster than str.translate.
    data = text.lower().encode("utf-8", "surrogatepass").translate(None, _ASCII_PUNCTUATION)
    return _ARTICLE.sub(" ", data.decode("utf-8", "surrogatepass")).split()


def chinese_characters(text: str, title_mark: str = "keep") -> str:
    """The text in lower case, without white space and punctuation."""
    return "".join(text.lower().translate(_DELETED[title_mark]).split())


@dataclass(frozen=True)
class TokenF1(Metric):
    chinese: bool | None = False
    """Whether to segment with jieba; `None` leaves it to each row's language."""
    name = "token_f1"
    kind = AnswerKind.TEXT
    switches = ("title_mark", *stated.SWITCHES)
    causes = Metric.causes | {losses.FAR_LONGER}

    def _stated(self, first_line_only: bool) -> Metric:
        return StatedWords(metric=self, words=self._words, first_line_only=first_line_only)

    @property
    def label(self) -> str:
        return f"{self.name}_zh" if self.chinese else self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {} if self.chinese is False else {"tokenizer": f"jieba-{JIEBA_VERSION}"}

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        words = self._words([attempt.reply, *attempt.answers], attempt.language, profile)
        return max(multiset_f1(words[attempt.reply], words[answer]) for answer in attempt.answers), OK

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        mixes_languages = self.chinese is None and len(set(attempts.languages)) > 1
        if len(attempts.replies) < _FEWEST_ROWS_FOR_ARRAYS or mixes_languages:
            return super().score_many(attempts, profile)
        references = list(chain.from_iterable(attempts.answers))
        words = self._words(chain(attempts.replies, references), attempts.languages[0], profile)
        per_row = np.fromiter(map(len, attempts.answers), np.intp, len(attempts.answers))
        rows = np.repeat(np.arange(len(per_row)), per_row)
        scores = _f1_arrays([words[text] for text in attempts.replies], [words[text] for text in references], rows)
        return np.maximum.reduceat(scores, np.cumsum(per_row) - per_row), np.array([OK] * len(per_row), dtype=object)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        words = self._words([attempt.reply, *attempt.answers], attempt.language, profile)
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

    def _words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        """The words of each distinct text."""
        if not (language == "Chinese" if self.chinese is None else self.chinese):
            return {text: english_words(text) for text in set(texts)}
        deleted = _DELETED[profile.title_mark]
        # White space is always a token of its own, so splitting at it drops it and keeps the other tokens whole.
        return {
            text: " ".join(tokens).lower().translate(deleted).split() for text, tokens in segment_many(texts).items()
        }


@dataclass(frozen=True)
class CharacterF1(TokenF1):
    """The same F1, with each character as a word."""

    name = "character_f1"

    def _words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        return {text: list(chinese_characters(text, profile.title_mark)) for text in set(texts)}


def multiset_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    return f_measure((Counter(predicted) & Counter(gold)).total(), len(predicted), len(gold))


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


# Whether a reply equals a reference, after LongBench v1's normalising.


@dataclass(frozen=True)
class ExactMatch(Metric):
    name = "exact_match"
    kind = AnswerKind.TEXT
    switches = ("title_mark", *stated.SWITCHES)
    causes = Metric.causes | {losses.FAR_LONGER}

    def _stated(self, first_line_only: bool) -> Metric:
        return StatedWords(metric=self, words=_words, gives_partial_credit=False, first_line_only=first_line_only)

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        given = _normalised(attempt.reply, attempt.language, profile)
        is_equal = any(given == _normalised(answer, attempt.language, profile) for answer in attempt.answers)
        return float(is_equal), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        given = (_normalised(attempt.reply, attempt.language, profile),)
        if score:
            return Explanation(score, status, extracted=given, matched=given)
        wanted = tuple(_normalised(answer, attempt.language, profile) for answer in attempt.answers)
        return Explanation(score, status, extracted=given, missed=wanted, extra=given)


def _words(texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
    return {text: _normalised(text, language, profile).split() for text in texts}


def _normalised(text: str, language: str | None, profile: Profile) -> str:
    is_chinese = language == "Chinese"
    normalised = chinese_characters(text, profile.title_mark) if is_chinese else " ".join(english_words(text))
    return normalised or text.strip().lower()  # or else "A" would equal "the", and "}" a blank reply
