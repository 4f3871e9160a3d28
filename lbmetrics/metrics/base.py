"""What every metric takes and gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.profiles import Profile

OK = "ok"
EMPTY = "empty"
BLANK = "blank"
NO_MARKER = "no_marker"
NO_ANSWER = "no_answer"
UNFINISHED_REASONING = "unfinished_reasoning"
OUT_OF_RANGE = "out_of_range"
ROUGE_TOO_LONG = "rouge_too_long"
ROUGE_NO_SENTENCE = "rouge_no_sentence"

STATUSES: Mapping[str, str] = {
    OK: "scored as usual",
    EMPTY: "the reply is null or has no characters",
    BLANK: "the reply is white space alone",
    NO_MARKER: "the reply has no answer marker, so all of it was taken as the answer",
    NO_ANSWER: "no answer was found: nothing after the marker, or no letter, number or class",
    UNFINISHED_REASONING: "the reply ends inside <think>, so it has no answer",
    OUT_OF_RANGE: "the formula left [0, 1], which the official scorer counts as a failure and 0",
    ROUGE_TOO_LONG: "a sentence is too long for the official ROUGE-L, which gives 0",
    ROUGE_NO_SENTENCE: "the reply or a reference has no sentence, so the official ROUGE-L gives 0",
}

Result = tuple[float, str]
Results = tuple[NDArray[np.float64], NDArray[np.object_]]


class Case(NamedTuple):
    """One checked reply with its references."""

    reply: str
    answers: Sequence[str]
    language: str | None = None
    classes: Sequence[str] | None = None


@dataclass(frozen=True)
class Cases:
    """Many cases, as columns of equal length."""

    replies: Sequence[str]
    answers: Sequence[Sequence[str]]
    languages: Sequence[str | None]
    classes: Sequence[Sequence[str] | None]

    def __iter__(self) -> Iterator[Case]:
        return map(Case, self.replies, self.answers, self.languages, self.classes)


@dataclass(frozen=True)
class Explanation:
    """Why a reply got its score. Items and words are shown as the metric saw them, after cleaning."""

    score: float
    status: str
    extracted: tuple[str, ...] = ()
    """What was taken from the reply as its answer."""
    matched: tuple[str, ...] = ()
    """The gold items or words that counted."""
    missed: tuple[str, ...] = ()
    """The gold items or words that did not."""
    extra: tuple[str, ...] = ()
    """The predicted items or words that earned nothing."""
    misordered: tuple[str, ...] = ()
    """The fewest matched items that would have to move to give the gold's order."""
    reference: str | None = None
    """The reference that gave the score, for metrics that take the best of several."""
    details: Mapping[str, float] = field(default_factory=dict)
    """The parts of the formula, such as precision and recall."""

    def __str__(self) -> str:
        from lbmetrics.rendering.explanations import explanation_text

        return explanation_text(self)


class Metric(ABC):
    """A formula, in a scalar form that is the reference and a batch form that must equal it."""

    name: str
    switches: tuple[str, ...] = ()
    """The switches that can change this metric's value."""

    def seconds_per_character(self) -> float:
        """A rough cost, for deciding whether other processes would repay their start. 0 means that they never do."""
        return 0.0

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        """Why this gold cannot be scored, and the cure. Most metrics take any text."""
        return None

    @abstractmethod
    def score(self, case: Case, profile: Profile) -> Result: ...

    @abstractmethod
    def explain(self, case: Case, profile: Profile) -> Explanation: ...

    def score_many(self, cases: Cases, profile: Profile) -> Results:
        return as_columns([self.score(case, profile) for case in cases])


def as_columns(results: Sequence[Result]) -> Results:
    scores = np.array([score for score, _ in results], dtype=np.float64)
    return scores, np.array([status for _, status in results], dtype=object)


def f_measure(common: int, predicted: int, gold: int) -> float:
    """F1 from counts, in the official order of operations; other orders differ in the last bit."""
    if not common:
        return 0.0
    precision, recall = common / predicted, common / gold
    return (2 * precision * recall) / (precision + recall)


def f_measures(common: NDArray[Any], predicted: NDArray[np.intp], gold: NDArray[np.intp]) -> NDArray[np.float64]:
    """`f_measure` for each row."""
    precision, recall = common / np.maximum(predicted, 1), common / np.maximum(gold, 1)
    scores: NDArray[np.float64] = (2 * precision * recall) / np.where(common > 0, precision + recall, 1.0)
    return scores


def precision_and_recall(common: int, predicted: int, gold: int) -> dict[str, float]:
    return {"precision": common / predicted if common else 0.0, "recall": common / gold if common else 0.0}
