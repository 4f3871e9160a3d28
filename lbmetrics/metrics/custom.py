"""A user's own function as a metric."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import Case, Metric, Result
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import Profile


@dataclass(frozen=True)
class CustomMetric(Metric):
    function: Callable[[str, list[str]], float]
    name = "custom"

    def score(self, case: Case, profile: Profile) -> Result:
        value = self.function(case.reply, list(case.answers))
        if not hasattr(value, "__float__") or not 0 <= value <= 1:
            name = getattr(self.function, "__name__", "The registered function")
            raise InputError(f"{name} returned {brief(value)}. Make it return a number from 0 to 1.")
        return float(value), OK

    def explain(self, case: Case, profile: Profile) -> Explanation:
        return Explanation(*self.score(case, profile), extracted=(case.reply,))
