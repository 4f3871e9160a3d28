"""A user's own function as a metric."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import Profile


@dataclass(frozen=True, eq=False)
class CustomMetric(Metric):
    function: Callable[[str, list[str]], float] | None
    """`None` in a saved report, which holds only its label."""
    function_name: str
    fingerprint: str = ""
    """Reports up to 0.3.0 have none."""
    name = "custom"
    kind = AnswerKind.TEXT
    is_built_in = False

    @property
    def label(self) -> str:
        return f"{self.function_name}({self.fingerprint})"

    def score(self, case: Case, profile: Profile) -> Result:
        if self.function is None:
            raise InputError(f"The function {self.function_name} is not registered in this process. Register it first.")
        value = self.function(case.reply, list(case.answers))
        if not hasattr(value, "__float__") or not 0 <= value <= 1:
            raise InputError(f"{self.function_name} returned {brief(value)}. Make it return a number from 0 to 1.")
        return float(value), OK

    def explain(self, case: Case, profile: Profile) -> Explanation:
        return Explanation(*self.score(case, profile), extracted=(case.reply,))
