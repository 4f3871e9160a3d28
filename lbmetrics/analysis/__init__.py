"""The analyses of the LongBench Pro paper, a run's place on its leaderboard, and its weak tasks."""

from lbmetrics.analysis.expected_scores import task_profile
from lbmetrics.analysis.leaderboard import load_leaderboard, standing, thinking_gains
from lbmetrics.analysis.paper import difficulty_labels, effective_context_length, language_gap, length_curve

__all__ = [
    "difficulty_labels",
    "effective_context_length",
    "language_gap",
    "length_curve",
    "load_leaderboard",
    "standing",
    "task_profile",
    "thinking_gains",
]
