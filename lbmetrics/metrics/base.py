"""What every metric takes and gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain, repeat
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics.outcomes import Explanation
from lbmetrics.profiles import Profile

if TYPE_CHECKING:
    from lbmetrics.text.embedder import Embedder

# These also keep the arrays in the processor's cache.
_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE = 2048, 1_000_000
_CHARACTERS_A_GOLD_ITEM = 10  # a guess, since measuring them would slow every batch

T = TypeVar("T")
Result = tuple[float, str]
Results = tuple[NDArray[np.float64], NDArray[np.object_]]


class Attempt(NamedTuple):
    """One checked reply to a question, with that question's gold."""

    reply: str
    answers: Sequence[str]
    language: str | None = None
    classes: Sequence[str] | None = None


@dataclass(frozen=True)
class Attempts:
    """Many attempts, as columns of equal length."""

    replies: Sequence[str]
    answers: Sequence[Sequence[str]]
    languages: Sequence[str | None]
    classes: Sequence[Sequence[str] | None]

    def take(self, rows: Sequence[int]) -> Attempts:
        def taken(column: Sequence[T]) -> list[T]:
            return list(map(column.__getitem__, rows))

        return Attempts(taken(self.replies), taken(self.answers), taken(self.languages), taken(self.classes))

    def part(self, rows: slice) -> Attempts:
        return Attempts(self.replies[rows], self.answers[rows], self.languages[rows], self.classes[rows])

    def __iter__(self) -> Iterator[Attempt]:
        rows = zip(self.replies, self.answers, self.languages, self.classes, strict=True)
        return map(tuple.__new__, repeat(Attempt), rows)  # several times faster than calling Attempt


class AnswerKind(Enum):
    """What a reply is expected to give."""

    LETTER = "a letter"
    NUMBER = "a number"
    ITEMS = "a list of items"
    TEXT = "a short text"
    CODE = "a line of code"
    SUMMARY = "a summary"


StatedAs = Literal["letter", "option", "number", "class", "phrase", "words", "exact", "code", "tokens", "sequence"]
"""How `robust` and `reward` read and compare a short answer. `answers/stated.py` has a form for each."""
STATED_SWITCHES = ("marker", "dress", "extra_items")
"""The switches that decide whether, and how, a metric reads the stated answer."""


class Samples(NamedTuple):
    """What the parity kit builds a metric's test cases from."""

    pieces: tuple[str, ...]
    """A reply is some of these, joined."""
    golds: tuple[tuple[str, ...], ...]
    classes: tuple[str, ...] = ()


class Metric(ABC):
    """A formula, in a scalar form that is the reference and a batch form that must equal it.

    The attributes declare all that other code may know of a metric. None of that code tests its name or its class.
    """

    name: str
    kind: AnswerKind
    stated_as: StatedAs | None = None
    prefix: str = ""
    """What stands before the number in the gold, where that names a paragraph."""
    switches: tuple[str, ...] = ()
    """The switches that can change this metric's value."""
    causes: frozenset[str]
    """The causes for which a row can lose points."""
    chance_score = 0.0
    """Up to this score, what an answer shares with the gold may be chance, so the answer counts as wrong."""
    samples: Samples | None = None
    """Without these, test cases are made of ordinary text of the metric's kind."""
    reads_answer_lines = False
    """Whether it finds the answer marker by itself, and takes each line after it as an item."""
    asks_for_marker = False
    """Whether the prompts of its tasks ask for an answer marker."""
    reads_statements = False
    """Whether it finds the reply's stated answer by itself, wherever that is."""
    takes_embedder = False
    takes_nested_gold = False
    """Whether its list of gold items may stand inside a list of one."""
    is_built_in = True
    """A user's own function may exist only in the process that registered it."""

    @property
    def label(self) -> str:
        """What a signature and a saved report call it."""
        return self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        """The libraries and models that decide its value, as parts of a run's signature."""
        return {}

    def is_stated_under(self, profile: Profile) -> bool:
        """Whether a form from `answers/` scores in its place, by comparing the answer that the reply states."""
        return profile.dress == "strip" and self.stated_as is not None

    def quotes_gold(self, reply: str, answers: Sequence[str], profile: Profile) -> bool:
        """Whether a reply earns 1 as it stands, since its answer is gold that cleaning the reply would take apart."""
        return False

    def rows_that_may_quote_gold(self, answers: Sequence[Sequence[str]], profile: Profile) -> set[int]:
        """The only rows for which `quotes_gold` can hold."""
        return set()

    def with_embedder(self, embedder: Embedder) -> Metric:
        return self

    def seconds_per_character(self) -> float:
        """A rough cost, for deciding whether other processes would repay their start. It is 0 for a quick metric."""
        return 0.0

    @property
    def checks_gold(self) -> bool:
        return type(self).gold_problem is not Metric.gold_problem

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        """Why this gold cannot be scored, and the cure. Most metrics take any text."""
        return None

    @abstractmethod
    def explain(self, attempt: Attempt, profile: Profile) -> Explanation: ...

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        """A metric overrides this where explaining would take much of its time."""
        found = self.explain(attempt, profile)
        return found.score, found.status

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        """What `explain` gives under that name. A slow metric gives it without comparing anything."""
        return self.explain(attempt, profile).extracted

    def score_all(self, attempts: Attempts, profile: Profile) -> Results:
        """The batch form, a span of rows at a time, so that its memory is bounded by text as well as by rows.

        A slow metric gets each distinct attempt once, and those with the same gold one after another.
        """
        if len(attempts.replies) == 1:
            return self.score_many(attempts, profile)
        if self.seconds_per_character():
            return each_distinct_once(self._score_spans, attempts, profile)
        return self._score_spans(attempts, profile)

    def _score_spans(self, attempts: Attempts, profile: Profile) -> Results:
        parts = [self.score_many(attempts.part(span), profile) for span in _spans(attempts)]
        return np.concatenate([scores for scores, _ in parts]), np.concatenate([statuses for _, statuses in parts])

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        return as_columns([self.score(attempt, profile) for attempt in attempts])


def each_distinct_once(
    score_many: Callable[[Attempts, Profile], Results], attempts: Attempts, profile: Profile
) -> Results:
    """All rows' results, scoring each distinct attempt once. A sweep's runs and a model's repeats often agree."""
    rows_by_gold: dict[tuple[str, ...], dict[object, list[int]]] = {}
    for row, (reply, answers, language, classes) in enumerate(attempts):
        rows_by_attempt = rows_by_gold.setdefault(tuple(answers), {})
        rows_by_attempt.setdefault((reply, language, tuple(classes or ())), []).append(row)
    groups = [rows for rows_by_attempt in rows_by_gold.values() for rows in rows_by_attempt.values()]
    places = np.empty(len(attempts.replies), np.intp)
    places[list(chain.from_iterable(groups))] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    scores, statuses = score_many(attempts.take([rows[0] for rows in groups]), profile)
    return scores[places], statuses[places]


def _spans(attempts: Attempts) -> Iterator[slice]:
    sizes = np.fromiter(map(len, attempts.replies), np.intp, len(attempts.replies))
    sizes += _CHARACTERS_A_GOLD_ITEM * np.fromiter(map(len, attempts.answers), np.intp, len(sizes))
    ends, start = np.cumsum(sizes), 0
    while start < len(sizes):
        end = max(int(ends.searchsorted(ends[start] - sizes[start] + _CHARACTERS_AT_ONCE)), start + 1)
        yield slice(start, end := min(end, start + _ROWS_AT_ONCE))
        start = end


def as_columns(results: Sequence[Result]) -> Results:
    scores = np.array([score for score, _ in results], dtype=np.float64)
    return scores, np.array([status for _, status in results], dtype=object)


def f_measure(common: int, predicted: int, gold: int) -> float:
    """F1 from counts, in the official order of operations; other orders differ in the last bit."""
    if not common:
        return 0.0
    precision, recall = common / predicted, common / gold
    return (2 * precision * recall) / (precision + recall)


def f_measures(common: NDArray[np.number], predicted: NDArray[np.intp], gold: NDArray[np.intp]) -> NDArray[np.float64]:
    """`f_measure` for each row."""
    precision, recall = common / np.maximum(predicted, 1), common / np.maximum(gold, 1)
    scores: NDArray[np.float64] = (2 * precision * recall) / np.where(common > 0, precision + recall, 1.0)
    return scores


def precision_and_recall(common: int, predicted: int, gold: int) -> dict[str, float]:
    return {"precision": common / predicted if common else 0.0, "recall": common / gold if common else 0.0}
