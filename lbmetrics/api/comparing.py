"""`compare`: from paths and reports to the paired comparison of their runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lbmetrics.api.loading import runs_with_rows
from lbmetrics.api.run_sets import Exclusion, named_sources
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import counted, some
from lbmetrics.base.types import Predictions
from lbmetrics.discovery.named_paths import find_each
from lbmetrics.errors import InputError
from lbmetrics.profiles import Profile
from lbmetrics.results.comparison import Comparison, comparison_of
from lbmetrics.results.gate import checked_points
from lbmetrics.results.renaming import Renames, renaming_for
from lbmetrics.results.report import Report
from lbmetrics.results.tables.contents import Choices
from lbmetrics.results.tables.plan import column_names
from lbmetrics.runs.options import Keywords, options_for, takes_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options()
def compare(
    reports: PathLike | Sequence[PathLike | Report] | Mapping[str, Predictions | Report],
    profile: str | Profile | None = None,
    *,
    shared: bool = False,
    fail_if_worse: float | None = None,
    columns: str | Sequence[str] | None = None,
    mean: str | None = None,
    exclude: str | Sequence[str] | None = None,
    rename: Renames = None,
    cache: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Comparison:
    """Compare each two of some runs, question by question.

    Args:
        reports: Two or more runs, as `table` takes them: paths, reports, or a dict of runs by name.
        profile: As for `evaluate`, like the options.
        shared: Whether to compare unlike runs on the questions that all have and that were scored alike. Otherwise runs
            that were scored differently, or on different questions, are refused.
        fail_if_worse: For a base run and then a new one: the points, out of 100, that the new one may lose. The
            result's `passed` is false if the whole interval shows a greater loss.
        columns: As for `table`, like every argument that follows.

    Returns:
        A `Comparison`, with a `Pair` for each two runs and each figure.

    >>> row = {"task": "hotpotqa", "answers": ["Paris"]}
    >>> compare({"a": [{**row, "pred": "Paris"}], "b": [{**row, "pred": "Rome"}]}).pairs[0].difference
    1.0
    """
    checked = options_for(compare, profile, options, cache)
    choices = Choices(columns=column_names(columns), mean=mean, seed=checked.seed or 0)
    points = None if fail_if_worse is None else checked_points(fail_if_worse)
    given = list(reports) if isinstance(reports, Iterable) and not isinstance(reports, str | Mapping) else reports
    exclusion = Exclusion(exclude)
    sources = exclusion.kept(
        named_sources(given, checked, partial(find_each, options=checked.reading), summaries=False)
    )
    if points is not None:
        _check_base_and_new(given, [source.name for source in sources])
    runs = {run.name: run for run in exclusion.kept(runs_with_rows(sources, checked))}
    exclusion.check(has_runs=bool(runs))
    if len(runs) < 2:
        raise InputError("There is only one run. Give two or more to compare.")
    if points is not None:
        _check_base_and_new(given, list(runs))
    new_names = renaming_for(rename, runs).of_all(runs)
    renamed = {new_names[name]: replace(run, name=new_names[name]) for name, run in runs.items()}
    return comparison_of(renamed, choices, shared=shared, allowed_loss=points)


def _check_base_and_new(given: object, names: Sequence[str]) -> None:
    """The order of the runs in a folder does not tell which is the base."""
    if not isinstance(given, list | Mapping) or len(given) != 2 or len(names) != 2:
        raise InputError(
            f"--fail-if-worse (fail_if_worse=) takes two runs, each named by itself: the base, and then the new one. "
            f"These hold {counted(len(names), 'run')}: {some(names, 12)}."
        )
