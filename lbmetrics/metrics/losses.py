"""The names of the causes for which a row can lose points. Each metric declares those that can apply to it."""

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
WRONG_ORDER = "wrong_order"
PARTLY_RIGHT = "partly_right"
WRONG = "wrong"
COUNTED_TWICE = "counted_twice"
UNKNOWN = "unknown"

LACKING_ANSWER = frozenset((BLANK, REASONING_CUT_OFF, STUCK_REPEATING, NO_ANSWER, PARTLY_RIGHT, WRONG, UNKNOWN))
"""The right answer is not in the reply, which costs points under any metric."""

SURPLUS_TEXT = frozenset((REASONING_SCORED, LEAKED_TOKENS, FORMATTING, RAN_ON))
"""Other text stands around the answer, which costs nothing under a metric that only searches for the gold."""


MODELS_OWN = (WRONG_ORDER, PARTLY_RIGHT, WRONG)
"""No change to the prompt, the generation step or the scorer would cure these."""
