"""The rows that each of a run's warnings counts, so that a page can link to them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import statuses
from lbmetrics.metrics.lists import ListMetric
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.table import FINISHED_REASONING, UNFINISHED_REASONING
from lbmetrics.suites.catalogue import find_task


def warned_rows(run: ScoredRun) -> dict[str, NDArray[np.bool_]]:
    """By the warning's code. A warning about the run as a whole has no entry."""
    table = run.table
    is_blank = table.status.among(statuses.EMPTY, statuses.BLANK)
    in_blank_task = ~table.task.among(*table.task.take(np.flatnonzero(~is_blank)).values)
    rows = {
        "blank_task": in_blank_task,
        "blank_replies": is_blank & ~in_blank_task,
        "no_letter": table.status.among(statuses.NO_ANSWER),
        "reasoning": _with_reasoning(run),
        "rouge_too_long": table.status.among(statuses.ROUGE_TOO_LONG),
        **{flaw: table.flaw.among(flaw) for flaw in table.flaw.values if flaw},
        **{f"from_{basis}": table.basis.among(basis) for basis in table.basis.values},
    }
    return {notice.code: rows[notice.code] for notice in run.warnings if notice.code in rows}


def _with_reasoning(run: ScoredRun) -> NDArray[np.bool_]:
    table = run.table
    if run.settings.profile.reasoning == "drop":
        return table.status.among(statuses.UNFINISHED_REASONING)
    # A marker keeps finished reasoning out of a list answer.
    is_list = table.task.where(lambda name: (task := find_task(name)) and isinstance(task.metric, ListMetric))
    is_kept_out = is_list & table.status.among(statuses.OK)
    return table.reasoning.among(UNFINISHED_REASONING) | (table.reasoning.among(FINISHED_REASONING) & ~is_kept_out)
