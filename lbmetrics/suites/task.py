"""The declaration of one task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lbmetrics.errors import InputError
from lbmetrics.metrics.base import Metric
from lbmetrics.metrics.token_f1 import TokenF1


@dataclass(frozen=True)
class Task:
    name: str
    metric: Metric
    group: str
    """Pro's primary task, or v1's category."""
    title: str
    """The name as the dataset writes it."""
    context_requirement: str | None = None
    languages: tuple[str, ...] = ()
    """The languages that every row of the task counts for. With none, each row states its own."""
    scores_empty_replies: bool = False
    """Whether an empty reply goes through the metric like any other."""
    text_switches: tuple[str, ...] = ()
    """The switches that trim a reply before the metric sees it."""
    first_line_only: bool = False

    @property
    def switches(self) -> tuple[str, ...]:
        """The switches that can change this task's scores."""
        return ("reasoning", "chat_tokens", *self.text_switches, *self.metric.switches)

    @property
    def rules(self) -> tuple[object, ...]:
        """Two tasks with equal rules give any reply the same score."""
        return (self.name,) if self.text_switches else (id(self.metric), self.scores_empty_replies)

    @property
    def is_code(self) -> bool:
        return self.metric.name == "code_similarity"

    @property
    def is_short_answer(self) -> bool:
        return isinstance(self.metric, TokenF1)

    def check_gold(self, answers: Sequence[str], classes: Sequence[str] | None) -> None:
        if problem := self.metric.gold_problem(answers, classes):
            raise InputError(problem, code="bad_gold")
