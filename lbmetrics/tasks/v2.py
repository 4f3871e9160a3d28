"""LongBench v2's one task."""

from __future__ import annotations

from lbmetrics.metrics.choice import Choice
from lbmetrics.tasks.task import Task

QUESTIONS = 503
DIFFICULTIES = ("easy", "hard")
LENGTHS = ("short", "medium", "long")
TASK = Task("longbench_v2", "v2", Choice(), "Multiple choice", "longbench_v2", languages=("English",))
