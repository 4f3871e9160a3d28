"""The analyses of the LongBench Pro paper, and a run's place on its leaderboard."""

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
