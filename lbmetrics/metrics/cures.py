"""What each cause of lost points means, and how to cure it. A cure may depend on the kind of answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lbmetrics.metrics import losses
from lbmetrics.metrics.base import AnswerKind


class CauseText(NamedTuple):
    description: str
    cure: str
    cure_by_kind: Mapping[AnswerKind, str] = {}

    def cure_for(self, kind: AnswerKind) -> str:
        return self.cure_by_kind.get(kind, self.cure)


_OWN_MISTAKE = "This is the model's own mistake."

CAUSES: Mapping[str, CauseText] = {
    losses.BLANK: CauseText(
        "The reply is blank, or the call failed.", "Look for errors in the generation step, and run these rows again."
    ),
    losses.REASONING_CUT_OFF: CauseText(
        "The reasoning was cut off before any answer.", "Allow more new tokens, or turn thinking off."
    ),
    losses.REASONING_SCORED: CauseText(
        "Reasoning was scored as if it were the answer.", "Save the reply without its reasoning."
    ),
    losses.LEAKED_TOKENS: CauseText(
        "Chat tokens leaked into the reply.",
        "Use the model's own chat template, stop at its end-of-turn token, and decode without special tokens.",
    ),
    losses.MARKER_MISSING: CauseText(
        "The answer marker is missing or misspelt.",
        "Use the benchmark's own prompt, which says how to mark the answer.",
    ),
    losses.FORMATTING: CauseText(
        "Formatting, or text around the answer, cost points.",
        "Ask for the bare answer, in plain text.",
        {
            AnswerKind.ITEMS: "Ask for plain text, with only the answer after the marker, one item to a line.",
            AnswerKind.LETTER: "Use the benchmark's own prompt, which says how to state the letter.",
            AnswerKind.CODE: "Ask for the line of code alone, with no blank line before it.",
            AnswerKind.SUMMARY: "Ask for the summary alone, since all that stands before it is scored as part of it.",
        },
    ),
    losses.ROUGE_LIMIT: CauseText(
        "The official ROUGE-L gave up on a very long sentence.",
        "Ask for a shorter summary, since only '.' ends a sentence.",
    ),
    losses.RAN_ON: CauseText(
        "The reply ran on into a next question.", "Give the generator a stop string, or use the chat template."
    ),
    losses.STUCK_REPEATING: CauseText(
        "The reply is stuck repeating itself.", "Check the chat template, the context limit and the sampling settings."
    ),
    losses.NO_ANSWER: CauseText(
        "The reply gives no answer of the kind that was asked for.", "Check the prompt, or allow more new tokens."
    ),
    losses.FAR_LONGER: CauseText(
        "The reply holds the gold, but is far longer.", "Use the chat template, and ask for the answer alone."
    ),
    losses.WRONG_ORDER: CauseText("The right items are in the wrong order.", _OWN_MISTAKE),
    losses.PARTLY_RIGHT: CauseText(
        "The answer is partly right.", "This is the model's own doing, or it uses other words than the gold."
    ),
    losses.WRONG: CauseText("The answer is wrong.", _OWN_MISTAKE),
    losses.COUNTED_TWICE: CauseText(
        "Something was counted twice, which took the formula over 1.",
        "Use the official profile, which does not add over references.",
        {AnswerKind.ITEMS: "Ask for each item once, or score with --set repeated_items=first."},
    ),
    losses.UNKNOWN: CauseText(
        "The cause is unknown, since the reply is not there to look at.", "Give the file that holds the replies."
    ),
}
