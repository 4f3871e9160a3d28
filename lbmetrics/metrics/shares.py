"""The formulas that `robust` and `reward` both apply, once each has read a reply's values in its own way."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lbmetrics.metrics.base import AnswerKind, Case, Stated
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.profiles import Profile


def first_of(candidates: Sequence[str], wanted: Sequence[str]) -> Explanation:
    """Only the first candidate can be right, so a list of all that could be earns less than a guess."""
    given = tuple(candidates)
    if not given or given[0] not in wanted:
        return Explanation(0.0, OK if given else NO_ANSWER, extracted=given, missed=tuple(wanted), extra=given)
    return Explanation(1 / len(given), OK, extracted=given, matched=given[:1], extra=given[1:])


def share_found(given: Sequence[str], gold: Sequence[str]) -> Explanation:
    """The share of the gold's distinct items that were given."""
    wanted, stated = dict.fromkeys(gold), set(given)
    matched = tuple(item for item in wanted if item in stated)
    missed = tuple(item for item in wanted if item not in stated)
    extra = tuple(item for item in given if item not in wanted)
    return Explanation(len(matched) / len(wanted), OK if given else NO_ANSWER, tuple(given), matched, missed, extra)


def share_in_sequence(items: Sequence[str], gold: Sequence[str]) -> Explanation:
    """The share of the gold's items that were given before the first mistake."""
    given, wanted = tuple(items), tuple(gold)
    mistakes = (place for place, (ours, theirs) in enumerate(zip(given, wanted, strict=False)) if ours != theirs)
    right = next(mistakes, min(len(given), len(wanted)))
    status = OK if given else NO_ANSWER
    return Explanation(right / len(wanted), status, given, wanted[:right], wanted[right:], given[right:])


@dataclass(frozen=True)
class LineOfCode(Stated):
    """The one line that `extracted` gives, scored against its best reference."""

    similarity: Callable[[str, str, Profile], float]
    kind = AnswerKind.CODE

    @abstractmethod
    def _score(self, line: str, gold: str, profile: Profile) -> float: ...

    def explain(self, case: Case, profile: Profile) -> Explanation:
        (line,) = self.extracted(case, profile)
        score, reference = max((self._score(line, answer, profile), answer) for answer in case.answers)
        return Explanation(score, OK if line.strip() else NO_ANSWER, extracted=(line,), reference=reference)
