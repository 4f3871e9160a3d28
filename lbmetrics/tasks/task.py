"""The declaration of one task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lbmetrics.errors import InputError
from lbmetrics.metrics.base import Metric


@dataclass(frozen=True)
class Task:
    name: str
    benchmark: str
    metric: Metric
    group: str
    """Pro's primary task, or v1's category."""
    title: str
    """The name as the dataset writes it."""
    context_requirement: str | None = None
    languages: tuple[str, ...] = ("English", "Chinese")
    first_line_only: bool = False

    @property
    def switches(self) -> tuple[str, ...]:
        """The switches that can change this task's scores."""
        before_metric = ["reasoning"]
        if self.benchmark == "v1":
            before_metric.append("strip")
        if self.first_line_only:
            before_metric.append("first_line")
        return (*before_metric, *self.metric.switches)

    @property
    def is_code(self) -> bool:
        return self.metric.name == "code_similarity"

    def check_gold(self, answers: Sequence[str], classes: Sequence[str] | None) -> None:
        if problem := self.metric.gold_problem(answers, classes):
            raise InputError(problem)
