"""The causes for which a row can lose points, with their cures. Each metric declares those that can apply to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lbmetrics.metrics.base import AnswerKind

BLANK = "blank"
REASONING_CUT_OFF = "reasoning_cut_off"
REASONING_SCORED = "reasoning_scored"
LEAKED_TOKENS = "leaked_tokens"
MARKER_MISSING = "marker_missing"
FORMATTING = "formatting"
ROUGE_LIMIT = "rouge_limit"
RAN_ON = "ran_on"
STUCK_REPEATING = "stuck_repeating"
NO_ANSWER = "no_answer"
FAR_LONGER = "far_longer"
REPEATED_ITEM = "repeated_item"
WRONG_ORDER = "wrong_order"
PARTLY_RIGHT = "partly_right"
WRONG = "wrong"
COUNTED_TWICE = "counted_twice"
UNKNOWN = "unknown"

LACKING_ANSWER = frozenset((BLANK, REASONING_CUT_OFF, STUCK_REPEATING, NO_ANSWER, PARTLY_RIGHT, WRONG, UNKNOWN))
"""The right answer is not in the reply, which costs points under any metric."""

SURPLUS_TEXT = frozenset((REASONING_SCORED, LEAKED_TOKENS, FORMATTING, RAN_ON))
"""Other text stands around the answer, which costs nothing under a metric that only searches for the gold."""

USUAL = LACKING_ANSWER | SURPLUS_TEXT


FULL_SCORE_TOLERANCE = 1e-6
"""A perfect summary falls short of 1 by the rounding of ROUGE-L and of a cosine, and has lost nothing."""

MODELS_OWN = (WRONG_ORDER, PARTLY_RIGHT, WRONG)
"""No change to the prompt, the generation step or the scorer would cure these."""


class CauseText(NamedTuple):
    description: str
    cure: str
    cure_by_kind: Mapping[AnswerKind, str] = {}

    def cure_for(self, kind: AnswerKind) -> str:
        return self.cure_by_kind.get(kind, self.cure)


_OWN_MISTAKE = "This is the model's own mistake."

CAUSES: Mapping[str, CauseText] = {
    BLANK: CauseText("The reply is blank, or the call failed.", "Check the generation step, and run these rows again."),
    REASONING_CUT_OFF: CauseText(
        "The reasoning was cut off before any answer.", "Allow more new tokens, or turn thinking off."
    ),
    REASONING_SCORED: CauseText(
        "Reasoning was scored as if it were the answer.", "Save the reply without its reasoning."
    ),
    LEAKED_TOKENS: CauseText(
        "Chat tokens leaked into the reply.",
        "Stop at the model's end-of-turn token, and decode without special tokens.",
    ),
    MARKER_MISSING: CauseText(
        "The answer marker is missing or misspelt.",
        "Use the benchmark's own prompt, which says how to mark the answer.",
    ),
    FORMATTING: CauseText(
        "Formatting, or text around the answer, cost points.",
        "Ask for the bare answer, in plain text.",
        {
            AnswerKind.ITEMS: "Ask for plain text, with only the answer after the marker, one item to a line.",
            AnswerKind.LETTER: "Use the benchmark's own prompt, which says how to state the letter.",
            AnswerKind.CODE: "Ask for the line of code alone, with no blank line before it.",
            AnswerKind.SUMMARY: "Ask for the summary alone, since all that stands before it is scored as part of it.",
        },
    ),
    ROUGE_LIMIT: CauseText(
        "The official ROUGE-L gave up on a very long sentence.",
        "Ask for a shorter summary, since only '.' ends a sentence.",
    ),
    RAN_ON: CauseText(
        "The reply ran on into a next question.", "Give the generator a stop string, or use the chat template."
    ),
    STUCK_REPEATING: CauseText(
        "The reply is stuck repeating itself.", "Check the chat template, the context limit and the sampling settings."
    ),
    NO_ANSWER: CauseText(
        "The reply gives no answer of the kind that was asked for.", "Check the prompt, or allow more new tokens."
    ),
    FAR_LONGER: CauseText(
        "The reply holds the gold, but is far longer.", "Ask for the answer alone, and check the chat template."
    ),
    REPEATED_ITEM: CauseText("An item of the ranking is repeated, which costs points.", "Ask for each item once."),
    WRONG_ORDER: CauseText("The right items are in the wrong order.", _OWN_MISTAKE),
    PARTLY_RIGHT: CauseText(
        "The answer is partly right.", "This is the model's own doing, or it uses other words than the gold."
    ),
    WRONG: CauseText("The answer is wrong.", _OWN_MISTAKE),
    COUNTED_TWICE: CauseText(
        "Something was counted twice, which took the formula over 1.",
        "Use the official profile, which does not add over references.",
        {AnswerKind.ITEMS: "Ask for each item once, or score with --set repeated_items=first."},
    ),
    UNKNOWN: CauseText(
        "The cause is unknown, since the reply is not there to look at.", "Give the file that holds the replies."
    ),
}
