"""One finding about a run. Warnings, the rows that a page links to and `comparable` are all made from these."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import Notice


@dataclass(frozen=True)
class Check:
    code: str
    """A stable name for the kind of finding."""
    finding: str
    cure: str = ""
    cost: float | None = None
    """The most that it can move the overall score, as a fraction, where that is known."""
    rows: NDArray[np.bool_] | None = field(default=None, compare=False)
    """The rows that it counts."""
    objection: str = ""
    """Why it keeps the run from being comparable with published numbers, in words that follow "because"."""
    is_minor: bool = False
    """Whether its cost is too small to change the overall score as it is printed."""
    has_passed: bool = False
    """A check that passed is mentioned only beside another run that failed it."""

    def without_cost(self) -> Check:
        """For a finding that is carried over to a run whose rows weigh differently."""
        return replace(self, cost=None)

    @classmethod
    def of(cls, notice: Notice) -> Check:
        return cls(notice.code, notice.message)
