"""`evaluate` and `evaluate_runs`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lbmetrics.api.loading import one_run, runs_with_rows, sources_of
from lbmetrics.base.types import Predictions
from lbmetrics.profiles import Profile
from lbmetrics.results.report import Report, report_of
from lbmetrics.runs.options import Keywords, options_for, takes_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options()
def evaluate(
    rows_or_paths: Predictions | Report,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> Report:
    """Score one run. Several runs are refused, and never averaged.

    Args:
        rows_or_paths: Files, folders or patterns; a data frame, a dataset or an iterable of mappings; or reports.
        profile: The rules to score by. By default they are those of the benchmark's own scorer.

    Returns:
        The run's `Report`.

    >>> evaluate([{"secondary_task": "T3.1", "prediction": "[Answer]\\nB", "answer": ["B"]}]).overall
    1.0
    """
    checked = options_for(evaluate, profile, options)
    return report_of(one_run(rows_or_paths, checked))


@takes_options()
def evaluate_runs(
    rows_or_paths: Predictions | Report,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> dict[str, Report]:
    """Score every run that the paths hold, such as the methods of a sweep, or LongBench v2's file for each model.

    Args:
        rows_or_paths: What `evaluate` takes. The other arguments are also those of `evaluate`.

    Returns:
        Each run's `Report`, by the run's name.

    >>> list(evaluate_runs([{"task": "hotpotqa", "pred": "Paris", "answers": ["Paris"]}]).values())
    [<Report 1.0000 benchmark:v1|...>]
    """
    checked = options_for(evaluate_runs, profile, options)
    return {run.name: report_of(run) for run in runs_with_rows(sources_of(rows_or_paths, checked), checked)}
