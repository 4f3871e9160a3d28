"""What is built on scored runs: comparisons, and the analyses of the LongBench Pro paper."""

from lbmetrics.analysis.leaderboard import load_leaderboard, standing, thinking_gains
from lbmetrics.analysis.paper import difficulty_labels, effective_context_length, language_gap, length_curve

__all__ = [
    "difficulty_labels",
    "effective_context_length",
    "language_gap",
    "length_curve",
    "load_leaderboard",
    "standing",
    "thinking_gains",
]
