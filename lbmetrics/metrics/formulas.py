"""LongBench Pro's official rule: the answer area, its cleaning, the six formulas, and their ROUGE-L."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

from lbmetrics.metrics.base import Result, f_measure
from lbmetrics.metrics.lcs import SentenceBits, trace, traced_words
from lbmetrics.metrics.outcomes import OK, OUT_OF_RANGE, ROUGE_NO_SENTENCE, ROUGE_TOO_LONG
from lbmetrics.text.segmentation import segment_many

# The answer in a reply.

MARKER, CHINESE_MARKER = "[Answer]", "[答案]"


def clean(text: str) -> str:
    """Lower case, with white space collapsed. The official scorer does no Unicode normalisation."""
    return " ".join(text.lower().split())


def exact_answer_area(reply: str) -> tuple[str, bool]:
    """What follows the answer marker, and whether there was a marker. With none it is the whole reply."""
    # Official quirk: an [Answer] anywhere beats a later [答案].
    _, marker, area = reply.rpartition(MARKER)
    if not marker:
        _, marker, area = reply.rpartition(CHINESE_MARKER)
    return area.strip(), bool(marker)


def cleaned_lines(area: str) -> list[str]:
    # Official quirk: lines end at "\n" alone, and a blank line inside the area is the item "".
    return [" ".join(line.split()) for line in area.lower().split("\n")]


# The six formulas. The five for lists take cleaned items.


def accuracy(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """1 if the first predicted item is the first gold item."""
    return float(gold[0] == predicted[0])


def f1(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The F1 of the two sets of items."""
    wanted, given = set(gold), set(predicted)
    return f_measure(len(wanted & given), len(given), len(wanted))


def subem(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The share of gold items that were given. Official quirk: whole lines must match, despite the name."""
    given = set(predicted)
    # Official quirk: extra lines cost nothing, so listing every candidate scores 1.
    return sum(item in given for item in gold) / len(gold)


def pairwise(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The share of pairs that were given in the gold's order. It can exceed 1 when gold repeats an item."""
    if len(gold) == 1 or len(predicted) == 1:
        return 0.0
    # Official quirk: the pairs counted are the prediction's, so any two items in order score 1.
    return pairs_in_order(gold, predicted) / math.comb(len(predicted), 2)


def pairs_in_order(gold: Sequence[str], predicted: Sequence[str]) -> int:
    position = last_positions(predicted)
    found = [position[item] for item in gold if item in position]
    return sum(first < second for first, second in combinations(found, 2))


def ndcg(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """NDCG at k = `len(gold)`, where the gold item at index i has gain k - i."""
    gain = {item: len(gold) - index for index, item in enumerate(gold)}
    gained = discounted(gain.get(item, 0) for item in ranking(predicted)[: len(gold)])
    return gained / discounted(sorted(gain.values(), reverse=True))


def summary(rouge_l: Result, cosine: float | None) -> Result:
    """Each half is the best over the references, taken by itself. Without an embedder, it is ROUGE-L alone."""
    if cosine is None:
        return rouge_l
    score = 0.5 * cosine + 0.5 * rouge_l[0]
    return (score, rouge_l[1]) if score >= 0 else (0.0, OUT_OF_RANGE)


def is_out_of_range(score: float) -> bool:
    """The official scorer counts such a list score as a failure, and gives 0."""
    return score > 1


def last_positions(items: Sequence[str]) -> dict[str, int]:
    """Official quirk: a repeated item takes its last position."""
    return {item: index for index, item in enumerate(items)}


def ranking(items: Sequence[str]) -> list[str]:
    position = last_positions(items)
    return sorted(position, key=position.__getitem__)


def discounted(gains: Iterable[int]) -> float:
    total = 0.0
    for rank, gain in enumerate(gains):
        total += gain / math.log2(rank + 2)  # left to right: sum() and fsum() round differently
    return total


# ROUGE-L as the `rouge` package has it. LongBench v1 uses it too.


@dataclass(frozen=True)
class Words:
    """A text as one kind of ROUGE reads it."""

    sentences: list[list[str]]
    counted: Collection[str]  # the words that precision or recall divides by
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


def spaced(chinese_texts: Iterable[str]) -> dict[str, str]:
    """ROUGE-L splits at white space, so Chinese first gets a space between each two of jieba's tokens."""
    return {text: " ".join(tokens) for text, tokens in segment_many(chinese_texts).items()}


def best_reference(results: Sequence[Result], fails_whole: bool) -> tuple[Result, int]:
    """A row's result from those against each reference, and the index of the reference that decided it."""
    failures = [index for index, (_, status) in enumerate(results) if status != OK]
    if failures and fails_whole:
        return results[failures[0]], failures[0]
    best = max(range(len(results)), key=lambda index: (results[index][0], results[index][1] == OK))
    # A reference that was too long might have been the best one, so the status reports it.
    is_too_long = any(results[index][1] == ROUGE_TOO_LONG for index in failures)
    return (results[best][0], ROUGE_TOO_LONG if is_too_long else results[best][1]), best
