"""ROUGE-L as the official scorers of LongBench and LongBench Pro have it, from the `rouge` package."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from lbmetrics.metrics.base import Result
from lbmetrics.metrics.lcs import SentenceBits, trace, traced_words
from lbmetrics.metrics.statuses import OK, ROUGE_NO_SENTENCE, ROUGE_TOO_LONG


@dataclass(frozen=True)
class Words:
    """A text as one kind of ROUGE reads it."""

    sentences: list[list[str]]
    counted: Collection[str]  # the words that precision or recall divides by
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)  # of neighbouring words, for the reward's ROUGE
    size: int = 0  # with the stop words, also for that
    bits: SentenceBits | None = None  # of a reference, from `Rouge.prepared`


def words_of(sentence: str) -> list[str]:
    return sentence.split() or [""]  # Official quirk: a blank sentence has the one word "".


def smoothed_f(common: int, predicted: Words, reference: Words) -> float:
    precision, recall = common / len(predicted.counted), common / len(reference.counted)
    # Official quirk: a perfect score is just under 1.
    return 2.0 * ((precision * recall) / (precision + recall + 1e-8))


class Rouge:
    """`rouge` 1.0.1: the set of words on one LCS of each pair of sentences, over the sets of words."""

    version = "rouge-1.0.1"
    wants_spaced_chinese = True

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        words = {}
        for text in dict.fromkeys(texts):
            # Official quirk: only "." ends a sentence. Repeated sentences add nothing to a set.
            sentences = [words_of(piece) for piece in dict.fromkeys(text.split(".")) if piece]
            words[text] = Words(sentences, set(chain.from_iterable(sentences)))
        return words

    def prepared(self, reference: Words, replies: Iterable[Words]) -> Words:
        """The reference, with the work done that these replies can share. It is too large to keep for long."""
        wanted = set[str]().union(*(reply.counted for reply in replies)).intersection(reference.counted)
        return replace(reference, bits=SentenceBits(reference.sentences, wanted))

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        if not predicted.sentences or not reference.sentences:
            return 0.0, ROUGE_NO_SENTENCE
        if self._overflows(predicted, reference, step_limit):
            return 0.0, ROUGE_TOO_LONG
        return smoothed_f(len(self.common(predicted, reference)), predicted, reference), OK

    def score_alone(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        """The scalar form. It differs from `score` only where a library serves as the reference."""
        return self.score(predicted, reference, step_limit)

    def common(self, predicted: Words, reference: Words) -> Collection[str]:
        """The words that count."""
        bits = reference.bits or SentenceBits(reference.sentences, set(predicted.counted) & set(reference.counted))
        return traced_words(bits, predicted.sentences, bits.masks.keys() & predicted.counted)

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


ROUGE = Rouge()

Pairs = Sequence[tuple[Words, Words]]
"""The prediction and the reference, for each reference."""
PairScorer = Callable[[Words, Words, float], Result]


def is_segmented(language: str | None) -> bool:
    """Whether jieba puts spaces between the words first."""
    return language == "Chinese"


def for_next_reference(segmented_replies: list[str]) -> list[str]:
    """Every reference is compared with the same words."""
    return segmented_replies


def best_reference(score: PairScorer, pairs: Pairs, step_limit: float, fails_whole: bool) -> tuple[Result, int]:
    """The row's result, and the index of the reference that decided it."""
    results = [score(*pair, step_limit) for pair in pairs]
    best = index_of_best(results)
    failures = [index for index, (_, status) in enumerate(results) if status != OK]
    if failures and fails_whole:
        return results[failures[0]], failures[0]
    # A reference that was too long might have been the best one, so the status reports it.
    is_too_long = any(results[index][1] == ROUGE_TOO_LONG for index in failures)
    return (results[best][0], ROUGE_TOO_LONG if is_too_long else results[best][1]), best


def index_of_best(results: Sequence[Result]) -> int:
    return max(range(len(results)), key=lambda index: (results[index][0], results[index][1] == OK))
