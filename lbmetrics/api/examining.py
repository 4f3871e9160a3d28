"""`diagnose` and `audit`. They stand apart so that scoring does not load what they need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from lbmetrics.api.loading import one_run, runs_with_rows, sources_of
from lbmetrics.auditing.audit import Audit, audit_runs
from lbmetrics.base.arguments import Predictions
from lbmetrics.base.files import PathLike
from lbmetrics.profiles import Profile
from lbmetrics.reading.options import Keywords, options_for, takes_options
from lbmetrics.results.diagnosis import Diagnosis
from lbmetrics.results.report import Report
from lbmetrics.runs.causes import Rescorer

if TYPE_CHECKING:
    from typing_extensions import Unpack


Numbers = float | PathLike | Report | Mapping[str, object]
"""Someone's scores for a run, or the file that holds them."""


@takes_options(without=("seed", "keep_text"))
def diagnose(
    rows_or_paths: Predictions | Report,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> Diagnosis:
    """Give each row that lost points one cause, and add up what each cause cost.

    Args:
        rows_or_paths: What `evaluate` takes, or a `Report`. The other arguments are also those of `evaluate`. A
            condition in `where` on the score, status or cause chooses among the rows, whose points stay as they are.

    Returns:
        A `Diagnosis`, with `causes`, `by_task`, `rows`, `render(format)` and `to_pandas()`.

    >>> diagnose([{"task": "hotpotqa", "pred": "Paris<|im_end|>", "answers": ["Paris"]}]).causes["leaked_tokens"].points
    1.0
    """
    checked = options_for(diagnose, profile, options)
    whole_run = one_run(rows_or_paths, replace(checked, where=checked.reading_conditions, keep_text=True))
    return Diagnosis(Rescorer(whole_run), checked.result_conditions)


@takes_options(without=("seed", "keep_text"))
def audit(
    rows_or_paths: Predictions | Report,
    against: Numbers | None = None,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> Audit:
    """Find what a run loses to format and gains from loopholes or, with `against`, how other numbers for it were made.

    Args:
        rows_or_paths: What `evaluate` takes, or a sweep. The arguments after `against` are those of `evaluate`.
        against: A number, or the path or contents of a result.json, a table of scores, a Pro summary, a report or a
            file of row scores. `"rows"` stands for the run's own scores, in its rows and in the files beside it.

    Returns:
        An `Audit`, whose `verdict` is the finding in words.

    >>> audit([{"task": "trec", "pred": "a\\nb", "answers": ["a"], "all_classes": ["a", "b"]}], {"trec": 50}).switches
    {'first_line': 'off'}
    """
    checked = options_for(audit, profile, options)
    sources = sources_of(rows_or_paths, checked)
    # A sweep's text is read again for one run at a time.
    return audit_runs(runs_with_rows(sources, replace(checked, keep_text=len(sources) == 1)), against)
