"""The three things called ROUGE-L: the `rouge` package's, `rouge-chinese`'s, and the textbook one of `rouge-score`."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain

from lbmetrics.metrics.base import Result, f_measure
from lbmetrics.metrics.lcs import lcs_length, trace, traced_words
from lbmetrics.metrics.statuses import OK, ROUGE_NO_SENTENCE, ROUGE_TOO_LONG
from lbmetrics.text.tokens import tokenize_many

# rouge-score fills a whole table in Python. Past this size our own LCS gives the same number without the stall.
_LARGEST_ROUGE_SCORE_TABLE = 1_000_000
# rouge-chinese breaks a line between the two groups of each pattern, in this order.
_SENTENCE_BREAKS = (
    r"([。！？?])([^”’])",
    r"(\.{6})([^”’])",
    r"(……)([^”’])",
    r"([。！？?][”’])([^，。！？?])",
)


@dataclass(frozen=True)
class Words:
    """A text as one variant reads it."""

    sentences: list[list[str]]
    counted: Collection[str]  # the words that precision or recall divides by


def _words_of(sentence: str) -> list[str]:
    return sentence.split() or [""]  # Official quirk: a blank sentence has the one word "".


def _smoothed_f(common: int, predicted: Words, reference: Words) -> float:
    precision, recall = common / len(predicted.counted), common / len(reference.counted)
    # Official quirk: a perfect score is just under 1.
    return 2.0 * ((precision * recall) / (precision + recall + 1e-8))


class OfficialRouge:
    """`rouge` 1.0.1: the set of words on one LCS of each pair of sentences, over the sets of words."""

    version = "rouge-1.0.1"
    wants_spaced_chinese = True

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        words = {}
        for text in dict.fromkeys(texts):
            # Official quirk: only "." ends a sentence. Repeated sentences add nothing to a set.
            sentences = [_words_of(piece) for piece in dict.fromkeys(text.split(".")) if piece]
            words[text] = Words(sentences, set(chain.from_iterable(sentences)))
        return words

    def score(self, predicted: Words, reference: Words, step_limit: float = math.inf) -> Result:
        if not predicted.sentences or not reference.sentences:
            return 0.0, ROUGE_NO_SENTENCE
        if self._overflows(predicted, reference, step_limit):
            return 0.0, ROUGE_TOO_LONG
        return _smoothed_f(len(self.common(predicted, reference)), predicted, reference), OK

    def score_alone(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        """The scalar form. It differs from `score` only where a library serves as the reference."""
        return self.score(predicted, reference, step_limit)

    def common(self, predicted: Words, reference: Words) -> Collection[str]:
        """The words that count."""
        shared = set(predicted.counted).intersection(reference.counted)
        return traced_words(reference.sentences, predicted.sentences, shared)

    @staticmethod
    def _overflows(predicted: Words, reference: Words, step_limit: float) -> bool:
        """Official quirk: the trace recurses once a step, and a RecursionError becomes the score 0."""
        longest = max(map(len, reference.sentences))
        return any(
            len(ours) + len(theirs) > step_limit and trace(theirs, ours)[1] >= step_limit
            for ours in predicted.sentences
            if len(ours) + longest > step_limit
            for theirs in reference.sentences
        )


class ChineseRouge(OfficialRouge):
    """`rouge-chinese` 1.0.3: one plain LCS over all words. Its sentences only decide where words end."""

    version = "rouge-chinese-1.0.3"

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        words = {}
        for text in dict.fromkeys(texts):
            broken = text
            for pattern in _SENTENCE_BREAKS:
                broken = re.sub(pattern, "\\1\n\\2", broken)
            flat = [word for line in broken.rstrip().split("\n") if line for word in _words_of(line)]
            words[text] = Words([flat], flat)
        return words

    def score(self, predicted: Words, reference: Words, step_limit: float = math.inf) -> Result:
        if not predicted.counted or not reference.counted:
            return 0.0, ROUGE_NO_SENTENCE
        return _smoothed_f(lcs_length(reference.sentences[0], predicted.sentences[0]), predicted, reference), OK

    def common(self, predicted: Words, reference: Words) -> Collection[str]:
        return trace(reference.sentences[0], predicted.sentences[0])[0]


class _AlreadyTokens:
    @staticmethod
    def tokenize(words: list[str]) -> list[str]:
        return words


class TextbookRouge(ChineseRouge):
    """`rouge-score`'s rougeL F-measure, on our bilingual tokens."""

    version = "rouge-score"
    wants_spaced_chinese = False

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        return {text: Words([words], words) for text, words in tokenize_many(texts).items()}

    def score(self, predicted: Words, reference: Words, step_limit: float = math.inf) -> Result:
        common = lcs_length(reference.sentences[0], predicted.sentences[0])
        return f_measure(common, len(predicted.counted), len(reference.counted)), OK

    def score_alone(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        if (len(predicted.counted) + 1) * (len(reference.counted) + 1) > _LARGEST_ROUGE_SCORE_TABLE:
            return self.score(predicted, reference)
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer(["rougeL"], tokenizer=_AlreadyTokens())
        return float(scorer.score(reference.counted, predicted.counted)["rougeL"].fmeasure), OK


VARIANTS = {"rouge": OfficialRouge(), "rouge-chinese": ChineseRouge(), "rouge-score": TextbookRouge()}
