"""LongBench v1's similarity of a predicted line of code with the true one."""

from __future__ import annotations

from dataclasses import dataclass

from lbmetrics.metrics import stated
from lbmetrics.metrics.base import AnswerKind, Attempt, Metric, Result
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.stated import StatedCode
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile

_SHORTEST_WITH_JUNK = 200  # from this length of gold on, difflib ignores the gold's commonest characters


@dataclass(frozen=True)
class CodeSimilarity(Metric):
    name = "code_similarity"
    kind = AnswerKind.CODE
    switches = ("code_line", "code_similarity", *stated.SWITCHES)

    def under(self, profile: Profile, *, first_line_only: bool = False) -> Metric:
        is_forgiving = profile.dress == "strip" and profile.code_line == "nonblank"
        return StatedCode(_similarity).costing(profile) if is_forgiving else self

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {"code_similarity": profile.code_similarity}

    def seconds_per_character(self) -> float:
        return 1e-7

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        line = _line_of_code(attempt.reply, profile)
        return max(_similarity(line, answer, profile) for answer in attempt.answers), OK if line.strip() else NO_ANSWER

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (_line_of_code(attempt.reply, profile),)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        line = _line_of_code(attempt.reply, profile)
        reference = max(attempt.answers, key=lambda answer: _similarity(line, answer, profile))
        return Explanation(*self.score(attempt, profile), extracted=(line,), reference=reference)


def _line_of_code(reply: str, profile: Profile) -> str:
    for line in reply.lstrip("\n").split("\n"):
        # Official quirk: a line with a trailing comment is passed over, and a blank line is not.
        if "`" not in line and "#" not in line and "//" not in line and (profile.code_line == "first" or line.strip()):
            return line
    return ""


def _similarity(line: str, gold: str, profile: Profile) -> float:
    if line == gold:
        return 1.0
    total = len(line) + len(gold)
    if profile.code_similarity == "rapidfuzz":
        from rapidfuzz import fuzz

        return fuzz.ratio(line, gold) / 100
    if 400 * min(len(line), len(gold)) < total:  # even a full match would round to 0
        return 0.0
    # Official quirk: the back end is whichever fuzzywuzzy finds installed. Here it is chosen by name.
    if profile.code_similarity == "levenshtein":
        from rapidfuzz.distance import Indel

        ratio = Indel.normalized_similarity(line, gold)
    elif len(gold) < _SHORTEST_WITH_JUNK:
        ratio = 2.0 * _matching_characters(line, gold) / total
    else:
        from difflib import SequenceMatcher

        ratio = SequenceMatcher(None, line, gold).ratio()
    return round(100 * ratio) / 100


def _matching_characters(line: str, gold: str) -> int:
    """The total size of difflib's matching blocks, found by substring search, which is several times faster.

    Take the longest common substring, earliest in the line and then in the gold; repeat on each side of it.
    """
    matching, pending = 0, [(line, gold)]
    while pending:
        line, gold = pending.pop()
        best = size = 0
        for end in range(1, len(line) + 1):  # is a substring that ends here longer than the longest so far?
            if line[end - size - 1 : end] in gold:
                size += 1
                best = end - size
        if size:
            matching += size
            before, _, after = gold.partition(line[best : best + size])
            if best and before:
                pending.append((line[:best], before))
            if after:
                pending.append((line[best + size :], after))
    return matching
