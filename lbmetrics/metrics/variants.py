"""The unofficial rules: other scorers' slips, which `audit` names, and the corrections of `robust` and `reward`.

Each takes the place of one official rule when a switch has a certain value. The table at the end lists them all.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar, cast

from lbmetrics.metrics import formulas, other_formulas, rouge, rouge_variants
from lbmetrics.metrics.base import Result
from lbmetrics.metrics.formulas import discounted, pairs_in_order, ranking
from lbmetrics.metrics.other_formulas import CONTROL_CHARACTER, STATEMENT, Pick
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import JUNE_2024, Profile
from lbmetrics.text import answer_lines
from lbmetrics.text.segmentation import segment

Rule = TypeVar("Rule")


def under(profile: Profile, official: Rule) -> Rule:
    """The rule that a profile has in place of an official one, or else that one itself."""
    for switch, value, variant in _VARIANTS.get(official, ()):
        if getattr(profile, switch) == value:
            return cast("Rule", variant)
    return official


# LongBench Pro's lists.


def _raw_answer_area(reply: str) -> tuple[str, bool]:
    marker = answer_lines.MARKER if answer_lines.MARKER in reply else answer_lines.CHINESE_MARKER
    return reply.rpartition(marker)[2], marker in reply


def _nonblank_lines(area: str) -> list[str]:
    return list(filter(None, answer_lines.cleaned_lines(area))) or [""]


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


def _never(_: object) -> bool:
    return False


# Summaries.


def _no_summary_score(rouge_l: Result, cosine: float | None) -> Result:
    return 0.0, OK


def _scaled_by_cosine(rouge_l: Result, cosine: float | None) -> Result:
    """Any text on the same subject has a high cosine, so the cosine must earn nothing alone."""
    return rouge_l if cosine is None else (rouge_l[0] * (0.5 + 0.5 * max(cosine, 0.0)), rouge_l[1])


def _nonempty_references(references: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, references))


def _best_without_failures(
    score: rouge.PairScorer, pairs: rouge.Pairs, step_limit: float, fails_whole: bool
) -> tuple[Result, int]:
    results = [score(*pair, math.inf) for pair in pairs]
    best = rouge.index_of_best(results)
    return results[best], best


def _segmented_again(segmented_replies: list[str]) -> list[str]:
    return [" ".join(segment(reply)) for reply in segmented_replies]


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
    answer_lines.exact_answer_area: [("answer_area", "raw", _raw_answer_area)],
    answer_lines.cleaned_lines: [("blank_lines", "drop", _nonblank_lines)],
    formulas.subem: [("subem", "larger", subem_of_larger), ("subem", "substring", _subem_of_substrings)],
    formulas.pairwise: [("pairwise", "larger", pairwise_of_larger)],
    formulas.ndcg: [("ndcg", "binary", _binary_ndcg), ("ndcg", "repeats", _ndcg_with_repeats)],
    formulas.is_out_of_range: [("ndcg", "repeats", _never)],
    formulas.summary: [
        ("summaries", "zero", _no_summary_score),
        ("summaries", "omitted", _no_summary_score),
        ("cosine", "scales", _scaled_by_cosine),
    ],
    formulas.references_to_embed: [("rouge_failure", "repair", _nonempty_references)],
    rouge.ROUGE: [
        ("rouge", "plain", rouge_variants.PlainRouge()),
        ("rouge", "rouge-chinese", rouge_variants.ChineseRouge()),
        ("rouge", "rouge-score", rouge_variants.TextbookRouge()),
        ("rouge", "content", rouge_variants.ContentRouge()),
    ],
    rouge.best_reference: [("rouge_failure", "repair", _best_without_failures)],
    rouge.is_segmented: [("segment", "off", _never)],
    rouge.for_next_reference: [("segment", "again", _segmented_again)],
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
