"""The unofficial rules: other scorers' slips, which `audit` names, and the corrections of `robust` and `reward`.

Each takes the place of one official rule when a switch has a certain value. The table at the end lists them.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace
from typing import TypeVar, cast

from lbmetrics.metrics import formulas, other_formulas
from lbmetrics.metrics.base import Result, f_measure
from lbmetrics.metrics.formulas import Rouge, Words, discounted, pairs_in_order, ranking, smoothed_f, words_of
from lbmetrics.metrics.lcs import lcs_length, trace
from lbmetrics.metrics.other_formulas import CONTROL_CHARACTER, STATEMENT, Pick
from lbmetrics.metrics.outcomes import OK, ROUGE_NO_SENTENCE
from lbmetrics.profiles import JUNE_2024, Profile
from lbmetrics.text.segmentation import tokenize_many

Rule = TypeVar("Rule")


def rule_for(profile: Profile, official: Rule) -> Rule:
    """The rule that a profile has in place of an official one, or else that one itself."""
    for switch, value, variant in _VARIANTS.get(official, ()):
        if getattr(profile, switch) == value:
            return cast("Rule", variant)
    return official


# LongBench Pro's lists.


def _raw_answer_area(reply: str) -> tuple[str, bool]:
    marker = formulas.MARKER if formulas.MARKER in reply else formulas.CHINESE_MARKER
    return reply.rpartition(marker)[2], marker in reply


def _nonblank_lines(area: str) -> list[str]:
    return list(filter(None, formulas.cleaned_lines(area))) or [""]


def subem_of_larger(gold: Sequence[str], predicted: Sequence[str]) -> float:
    given = set(predicted)
    return sum(item in given for item in gold) / max(len(gold), len(predicted))


def _subem_of_substrings(gold: Sequence[str], predicted: Sequence[str]) -> float:
    given = " ".join(predicted)
    return sum(item in given for item in gold) / len(gold)


def pairwise_of_larger(gold: Sequence[str], predicted: Sequence[str]) -> float:
    if len(gold) == 1:
        return float(list(gold) == list(predicted))
    return pairs_in_order(gold, predicted) / math.comb(max(len(gold), len(predicted)), 2) if len(predicted) > 1 else 0.0


def _binary_ndcg(gold: Sequence[str], predicted: Sequence[str]) -> float:
    wanted = set(gold)
    return discounted(item in wanted for item in ranking(predicted)[: len(gold)]) / discounted([1] * len(wanted))


def _ndcg_with_repeats(gold: Sequence[str], predicted: Sequence[str]) -> float:
    gain = {item: len(gold) - index for index, item in enumerate(gold)}
    gained = discounted(gain.get(item, 0) for item in predicted[: len(gold)])
    return gained / discounted(sorted(gain.values(), reverse=True))


def _never(score: float) -> bool:
    return False


# Summaries.


def _no_summary_score(rouge_l: Result, cosine: float | None) -> Result:
    return 0.0, OK


def _scaled_by_cosine(rouge_l: Result, cosine: float | None) -> Result:
    """Any text on the same subject has a high cosine, so the cosine must earn nothing alone."""
    return rouge_l if cosine is None else (rouge_l[0] * (0.5 + 0.5 * max(cosine, 0.0)), rouge_l[1])


# The other kinds of ROUGE: a plain LCS, `rouge-chinese`'s, `rouge-score`'s, and the reward's.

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
        return {text: Words([words := text.split()], words) for text in texts}

    def prepared(self, reference: Words, replies: Iterable[Words]) -> Words:
        return reference

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        common = lcs_length(reference.sentences[0], predicted.sentences[0])
        return f_measure(common, len(predicted.counted), len(reference.counted)), OK

    def common(self, predicted: Words, reference: Words) -> Collection[str]:
        return trace(reference.sentences[0], predicted.sentences[0])[0]


class _ChineseRouge(PlainRouge):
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


class TextbookRouge(PlainRouge):
    """`rouge-score`'s rougeL F-measure, on our bilingual tokens."""

    version = "rouge-score"
    wants_spaced_chinese = False

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        return {text: Words([words], words) for text, words in tokenize_many(texts).items()}

    def score_by_library(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        """The scalar form, to which the batch form is held."""
        if (len(predicted.counted) + 1) * (len(reference.counted) + 1) > _LARGEST_ROUGE_SCORE_TABLE:
            return self.score(predicted, reference, step_limit)
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=list))  # it is given words
        return float(scorer.score(reference.counted, predicted.counted)["rougeL"].fmeasure), OK


# Words that any text holds, whatever it is about. Negations are not among them.

_ENGLISH_STOP_WORDS = """
a about above after again against all also although am among an and another any are as at be because been before being
below between both but by can could did do does doing down during each either few for from further had has have having
he her here hers him his how however i if in including into is it its just may me might more most much must my
now of off on once one only or other our out over own per s said same says she should since so some such
than that the their them then there these they this those through to too under until up upon us very was we were what
when where whether which while who whom whose why will with within would yet you your
"""
_CHINESE_STOP_WORDS = """
的 地 得 了 着 过 是 在 有 和 与 及 或 并 而 也 都 就 还 又 才 更 很 最 这 那 此 其 之 所 者 个 些 一 一个
一些 一种 这个 这些 这种 那个 那些 我 你 他 她 它 我们 你们 他们 它们 自己 对 从 向 到 把 被 让 给 为 以 于 由 将 会 能
要 可 可以 可能 需要 应该 等 等等 中 上 下 里 后 前 时 来 去 说 做 吗 呢 吧 啊 但 但是 因为 所以 因此 如果 虽然 而且
并且 以及 或者 同时 此外 另外 其中 然后 最后 首先 其次 通过 对于 关于 进行 如何 什么 怎么 非常 已经 还是 就是
会议 讨论 认为 表示 提到 指出 分享 介绍 主要 方面 问题 重要 嘉宾 包括 一定 更加 很多 比较 现在 目前 当中 比如 例如
不同 一下 一点 这样 那么 其实 大家
"""

STOP_WORDS = frozenset((_ENGLISH_STOP_WORDS + _CHINESE_STOP_WORDS).split())


@dataclass(frozen=True, kw_only=True)
class _ContentWords(Words):
    pairs: Counter[tuple[str, str]]  # of neighbouring words
    size: int  # with the stop words


class _ContentRouge(PlainRouge):
    """ROUGE-L on content words, with ROUGE-2 on the pairs of neighbours that hold one, for text that reads as prose."""

    version = "content-1"
    wants_spaced_chinese = False

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        found: dict[str, Words] = {}
        for text, words in tokenize_many(texts).items():
            content = [word for word in words if word not in STOP_WORDS] or words
            pairs = Counter(pair for pair in pairwise(words) if not STOP_WORDS.issuperset(pair))
            pairs.update([*pairwise(content)] * 2)  # a pair with a stop word is easier to guess, so it counts for less
            found[text] = _ContentWords([content], content, pairs=pairs, size=len(words))
        return found

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        score, _ = super().score(predicted, reference, step_limit)
        predicted, reference = cast("_ContentWords", predicted), cast("_ContentWords", reference)
        if reference.pairs:
            shared = (predicted.pairs & reference.pairs).total()
            pairs = f_measure(shared, predicted.pairs.total(), reference.pairs.total())
            score = (1 - _WEIGHT_OF_PAIRS) * score + _WEIGHT_OF_PAIRS * pairs
        return score and score * _likeness_to_prose(predicted, reference), OK


def _likeness_to_prose(predicted: _ContentWords, reference: _ContentWords) -> float:
    """1 for an honest summary. Less for one that repeats itself, is padded with stop words, or lists keywords."""

    def shares(words: _ContentWords) -> tuple[float, float, float]:
        content = len(words.counted) / words.size
        return len(set(words.counted)) / len(words.counted), content, 1.05 - content

    return math.prod(
        min(1.0, ours / theirs / _LEEWAY) for ours, theirs in zip(shares(predicted), shares(reference), strict=True)
    )


# LongBench v1 and v2, and RULER.


def _words_without_title_mark(text: str) -> list[str]:
    return [word for piece in other_formulas.chinese_words(text) if (word := piece.replace("《", ""))]


def _sum_of_shares(shares: Iterable[float]) -> float:
    total = 0.0
    for share in shares:
        total += share  # left to right: sum() rounds differently from Python 3.12 on
    return total


def _nonblank_line_of_code(reply: str) -> str:
    return next(filter(str.strip, map(other_formulas.line_of_code, reply.split("\n"))), "")


def _levenshtein_similarity(line: str, gold: str) -> float:
    from rapidfuzz.distance import Indel

    return round(100 * Indel.normalized_similarity(line, gold)) / 100


def _rapidfuzz_similarity(line: str, gold: str) -> float:
    from rapidfuzz import fuzz

    return fuzz.ratio(line, gold) / 100


def _choice_anywhere(reply: str, gold: Sequence[str]) -> Pick | None:
    text = reply.replace("*", "")
    for letter in other_formulas.gold_letters(gold):
        if f"{STATEMENT} ({letter})" in text or f"{STATEMENT} {letter}" in text:
            return letter, True
    return other_formulas.choice(text, gold)


def _matches_without_control_characters(reply: str, gold: Sequence[str]) -> list[bool]:
    text = CONTROL_CHARACTER.sub("", reply.strip()).strip().lower()
    return [item.lower() in text for item in gold]


_VARIANTS: dict[object, list[tuple[str, str, object]]] = {
    formulas.exact_answer_area: [("answer_area", "raw", _raw_answer_area)],
    formulas.cleaned_lines: [("blank_lines", "drop", _nonblank_lines)],
    formulas.subem: [("subem", "larger", subem_of_larger), ("subem", "substring", _subem_of_substrings)],
    formulas.pairwise: [("pairwise", "larger", pairwise_of_larger)],
    formulas.ndcg: [("ndcg", "binary", _binary_ndcg), ("ndcg", "repeats", _ndcg_with_repeats)],
    formulas.is_out_of_range: [("ndcg", "repeats", _never)],
    formulas.summary: [
        ("summaries", "zero", _no_summary_score),
        ("summaries", "omitted", _no_summary_score),
        ("cosine", "scales", _scaled_by_cosine),
    ],
    formulas.ROUGE: [
        ("rouge", "plain", PlainRouge()),
        ("rouge", "rouge-chinese", _ChineseRouge()),
        ("rouge", "rouge-score", TextbookRouge()),
        ("rouge", "content", _ContentRouge()),
    ],
    other_formulas.chinese_words: [("title_mark", "delete", _words_without_title_mark)],
    other_formulas.best_share: [("references", "sum", _sum_of_shares)],
    other_formulas.line_of_code: [("code_line", "nonblank", _nonblank_line_of_code)],
    other_formulas.code_similarity: [
        ("code_similarity", "levenshtein", _levenshtein_similarity),
        ("code_similarity", "rapidfuzz", _rapidfuzz_similarity),
    ],
    other_formulas.choice: [("choice", "anywhere", _choice_anywhere)],
    other_formulas.string_matches: [("control_characters", "delete", _matches_without_control_characters)],
    other_formulas.string_match_part: [("alternatives", "share", other_formulas.string_match_all)],
    other_formulas.character_name: [("infinitebench", JUNE_2024, other_formulas.character_name_of_june)],
    other_formulas.book_option: [("infinitebench", JUNE_2024, other_formulas.book_option_of_june)],
    other_formulas.function_option: [("infinitebench", JUNE_2024, other_formulas.function_option_of_june)],
}
"""For each official rule: a switch, its value, and the rule that then applies. The first that fits counts."""
