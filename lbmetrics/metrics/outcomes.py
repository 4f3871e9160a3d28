"""What became of a reply: its status, and why it got its score."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from lbmetrics.formats.document import Document, Grid, shortened
from lbmetrics.formats.result import Views

OK = "ok"
EMPTY = "empty"
BLANK = "blank"
NO_MARKER = "no_marker"
NO_ANSWER = "no_answer"
UNFINISHED_REASONING = "unfinished_reasoning"
OUT_OF_RANGE = "out_of_range"
ROUGE_TOO_LONG = "rouge_too_long"
ROUGE_NO_SENTENCE = "rouge_no_sentence"

NOT_OK = "not ok"
"""On a page, the label that every row also has if its status is not `ok`."""

STATUSES: Mapping[str, str] = {
    OK: "scored as usual",
    EMPTY: "the reply is null or has no characters",
    BLANK: "the reply is white space alone",
    NO_MARKER: "the reply has no answer marker, so all of it was taken as the answer",
    NO_ANSWER: "no answer was found: nothing after the marker, or no letter, number or class",
    UNFINISHED_REASONING: "the reply ends inside its reasoning, so it has no answer",
    OUT_OF_RANGE: "the formula left [0, 1], which the official scorer counts as a failure and 0",
    ROUGE_TOO_LONG: (
        "the official ROUGE-L gave 0 for a reference, since one of its sentences and one of the reply's have about "
        "1,000 words or more between them (only '.' ends a sentence)"
    ),
    ROUGE_NO_SENTENCE: "the reply or a reference has no sentence, so the official ROUGE-L gives 0",
}


_MOST_ITEMS, _LONGEST_ITEM = 200, 600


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
    repeated: tuple[str, ...] = ()
    """The items that a ranking holds more than once."""

    def __str__(self) -> str:
        return explanation_views(self).render("table")


def matched_missed_extra(
    common: Container[str], given: Iterable[str], wanted: Collection[str]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The three fields of an explanation, from the items or words that counted."""
    return (
        tuple(item for item in wanted if item in common),
        tuple(item for item in wanted if item not in common),
        tuple(item for item in given if item not in common),
    )


def right_or_wrong(score: float, status: str, given: tuple[str, ...], gold: Sequence[str]) -> Explanation:
    """For an answer that earns all or nothing."""
    if score:
        return Explanation(score, status, extracted=given, matched=given)
    return Explanation(score, status, extracted=given, missed=tuple(gold), extra=given)


def right_up_to(right: int, items: Sequence[str], gold: Sequence[str]) -> Explanation:
    """For a sequence that earns the share of the gold that it gives before its first mistake."""
    given, wanted, status = tuple(items), tuple(gold), OK if items else NO_ANSWER
    return Explanation(right / len(wanted), status, given, wanted[:right], wanted[right:], given[right:])


def explanation_views(explanation: Explanation, title: str = "") -> Views:
    fields = explanation_fields(explanation)
    grids = [Grid(("score", repr(explanation.score)), fields, text_columns=2)]
    if explanation.reference is None and (len(explanation.extracted) > 1 or len(explanation.missed) > 1):
        grids.append(_item_grid(explanation))
    return Views(
        lambda: [Document(title, grids)],
        lambda: asdict(explanation),
        lambda: [{"score": explanation.score, **dict(fields)}],
    )


def _shown(item: str) -> str:
    return shortened(item, _LONGEST_ITEM) or '""'


def _listed(items: Sequence[str], separator: str, most: int) -> str:
    more = f" (and {len(items) - most:,} more)" if len(items) > most else ""
    return separator.join(map(_shown, items[:most])) + more


def explanation_fields(explanation: Explanation, most: int = _MOST_ITEMS) -> list[tuple[str, str]]:
    separator = ", " if explanation.reference is None else " "  # a metric with references compares words
    lists = {
        "extracted": explanation.extracted,
        "reference": () if explanation.reference is None else (explanation.reference,),
        "matched": explanation.matched,
        "missing": explanation.missed,
        "extra": explanation.extra,
        "misordered": explanation.misordered,
        "repeated": explanation.repeated,
    }
    return [
        ("status", f"{explanation.status}: {STATUSES[explanation.status]}"),
        *((name, _listed(items, separator, most)) for name, items in lists.items() if items),
        *((name, f"{value:.4f}") for name, value in explanation.details.items()),
    ]


def _item_grid(explanation: Explanation) -> Grid:
    """Each line of a list answer with its verdict, and then the gold that is missing."""
    verdicts = {**dict.fromkeys(explanation.matched, "matched"), **dict.fromkeys(explanation.misordered, "misordered")}
    last = {item: line for line, item in enumerate(explanation.extracted, 1)}
    rows = [
        (str(line), _shown(item), verdicts.get(item, "extra") if last[item] == line else "repeated")
        for line, item in enumerate(explanation.extracted[:_MOST_ITEMS], 1)
    ]
    rows += [("", _shown(item), "missing") for item in explanation.missed[:_MOST_ITEMS]]
    return Grid(("Line", "Item", "Verdict"), rows, text_columns=3)
