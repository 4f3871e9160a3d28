"""What became of a row, besides its score."""

from collections.abc import Mapping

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
