"""The other kinds of ROUGE: a plain LCS, `rouge-chinese`'s, `rouge-score`'s, and the reward's."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise

from lbmetrics.metrics.base import Result, f_measure
from lbmetrics.metrics.lcs import lcs_length, trace
from lbmetrics.metrics.rouge import Rouge, Words, smoothed_f, words_of
from lbmetrics.metrics.statuses import OK, ROUGE_NO_SENTENCE
from lbmetrics.text.tokens import STOP_WORDS, tokenize_many

# rouge-score fills a whole table in Python. Past this size our own LCS gives the same number without the stall.
_LARGEST_ROUGE_SCORE_TABLE = 1_000_000
_WEIGHT_OF_PAIRS = 0.75  # single words are easy to guess without the document
_LEEWAY = 0.7  # a share may fall this far below the reference's before it costs
# rouge-chinese breaks a line between the two groups of each pattern, in this order.
_SENTENCE_BREAKS = (
    r"([。！？?])([^”’])",
    r"(\.{6})([^”’])",
    r"(……)([^”’])",
    r"([。！？?][”’])([^，。！？?])",
)


class PlainRouge(Rouge):
    """What people write by hand: one LCS over the words that white space separates."""

    version = "plain-lcs"

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        split = {text: text.split() for text in texts}
        return {text: Words([words], words) for text, words in split.items()}

    def prepared(self, reference: Words, replies: Iterable[Words]) -> Words:
        return reference

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        common = lcs_length(reference.sentences[0], predicted.sentences[0])
        return f_measure(common, len(predicted.counted), len(reference.counted)), OK

    def common(self, predicted: Words, reference: Words) -> Collection[str]:
        return trace(reference.sentences[0], predicted.sentences[0])[0]


class ChineseRouge(PlainRouge):
    """`rouge-chinese` 1.0.3: one plain LCS over all words. Its sentences only decide where words end."""

    version = "rouge-chinese-1.0.3"

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        words = {}
        for text in dict.fromkeys(texts):
            broken = text
            for pattern in _SENTENCE_BREAKS:
                broken = re.sub(pattern, "\\1\n\\2", broken)
            flat = [word for line in broken.rstrip().split("\n") if line for word in words_of(line)]
            words[text] = Words([flat], flat)
        return words

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        if not predicted.counted or not reference.counted:
            return 0.0, ROUGE_NO_SENTENCE
        return smoothed_f(lcs_length(reference.sentences[0], predicted.sentences[0]), predicted, reference), OK


class _AlreadyTokens:
    @staticmethod
    def tokenize(words: list[str]) -> list[str]:
        return words


class TextbookRouge(PlainRouge):
    """`rouge-score`'s rougeL F-measure, on our bilingual tokens."""

    version = "rouge-score"
    wants_spaced_chinese = False

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        return {text: Words([words], words) for text, words in tokenize_many(texts).items()}

    def score_alone(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        if (len(predicted.counted) + 1) * (len(reference.counted) + 1) > _LARGEST_ROUGE_SCORE_TABLE:
            return self.score(predicted, reference, step_limit)
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer(["rougeL"], tokenizer=_AlreadyTokens())
        return float(scorer.score(reference.counted, predicted.counted)["rougeL"].fmeasure), OK


class ContentRouge(PlainRouge):
    """ROUGE-L on content words, with ROUGE-2 on the pairs of neighbours that hold one, for text that reads as prose."""

    version = "content-1"
    wants_spaced_chinese = False

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        found = {}
        for text, words in tokenize_many(texts).items():
            content = [word for word in words if word not in STOP_WORDS] or words
            pairs = Counter(pair for pair in pairwise(words) if not STOP_WORDS.issuperset(pair))
            pairs.update([*pairwise(content)] * 2)  # a pair with a stop word is easier to guess, so it counts for less
            found[text] = Words([content], content, pairs, len(words))
        return found

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        in_order = lcs_length(reference.sentences[0], predicted.sentences[0])
        score = f_measure(in_order, len(predicted.counted), len(reference.counted))
        if reference.pairs:
            shared = (predicted.pairs & reference.pairs).total()
            pairs = f_measure(shared, predicted.pairs.total(), reference.pairs.total())
            score = (1 - _WEIGHT_OF_PAIRS) * score + _WEIGHT_OF_PAIRS * pairs
        return score and score * _likeness_to_prose(predicted, reference), OK


def _likeness_to_prose(predicted: Words, reference: Words) -> float:
    """1 for an honest summary. Less for one that repeats itself, is padded with stop words, or lists keywords."""

    def shares(words: Words) -> tuple[float, float, float]:
        content = len(words.counted) / words.size
        return len(set(words.counted)) / len(words.counted), content, 1.05 - content

    return math.prod(
        min(1.0, ours / theirs / _LEEWAY) for ours, theirs in zip(shares(predicted), shares(reference), strict=True)
    )
