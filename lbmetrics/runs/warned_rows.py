"""The rows that each of a run's warnings counts, so that a page can link to them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics import statuses
from lbmetrics.runs.reply_notices import rows_with_reasoning
from lbmetrics.runs.scored import ScoredRun


def warned_rows(run: ScoredRun) -> dict[str, NDArray[np.bool_]]:
    """By the warning's code. A warning about the run as a whole has no entry."""
    table = run.table
    is_blank = table.status.among(statuses.EMPTY, statuses.BLANK)
    in_blank_task = ~table.task.among(*table.task.take(np.flatnonzero(~is_blank)).values)
    rows = {
        "blank_task": in_blank_task,
        "blank_replies": is_blank & ~in_blank_task,
        "no_letter": table.status.among(statuses.NO_ANSWER),
        "reasoning": rows_with_reasoning(table, run.settings, run.benchmark),
        "rouge_too_long": table.status.among(statuses.ROUGE_TOO_LONG),
        **{flaw: table.flaw.among(flaw) for flaw in table.flaw.values if flaw},
        **{f"from_{basis}": table.basis.among(basis) for basis in table.basis.values},
    }
    return {notice.code: rows[notice.code] for notice in run.warnings if notice.code in rows}
