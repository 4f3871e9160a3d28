"""The functions that score or explain one run, or a batch of its columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lbmetrics.api.loading import one_run, only_run, options_of_run, runs_with_rows, several_runs, sources_of
from lbmetrics.base.arguments import Array, Column, Predictions
from lbmetrics.discovery.finding import FoundRun, each_file_is_a_run
from lbmetrics.discovery.found_files import PREDICTIONS
from lbmetrics.errors import InputError
from lbmetrics.metrics.outcomes import Explanation
from lbmetrics.profiles import Profile
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.options import (
    FILE_OPTIONS,
    WORKER_OPTIONS,
    WOULD_DROP_ROWS,
    Keywords,
    Options,
    options_for,
    takes_options,
)
from lbmetrics.reading.reader import read_chunks
from lbmetrics.results.report import Report
from lbmetrics.rows.table import Chunk
from lbmetrics.suites import catalogue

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
    return Report(one_run(rows_or_paths, checked))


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
    return {run.name: Report(run) for run in runs_with_rows(sources_of(rows_or_paths, checked), checked)}


@takes_options(without=(*WORKER_OPTIONS, "seed", "keep_text"))
def explain_row(
    rows_or_paths: Predictions | Report,
    row: int = 1,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> Explanation:
    """Explain one row of a run.

    Args:
        rows_or_paths: What `evaluate` takes. The other arguments, but for `row`, are also those of `evaluate`.
        row: The row's number, counted from 1 among those that `where` selects.

    Returns:
        Its `Explanation`.

    >>> explain_row([{"secondary_task": "T5.1", "prediction": "a", "answer": ["a", "b"]}]).missed
    ('b',)
    """
    checked = options_for(explain_row, profile, options)
    return find_and_explain(rows_or_paths, row, checked)[1]


def find_and_explain(given: object, number: int, options: Options) -> tuple[Chunk, Explanation]:
    """The row, as a chunk of one, and its explanation."""
    sources = sources_of(given, options)
    found = [source for source in sources if isinstance(source, FoundRun) and source.kind == PREDICTIONS]
    if options.result_conditions or len(found) < len(sources):
        run = only_run(given, sources, options)
        if run.text is None:
            raise InputError("A saved report holds no replies to explain. Give the predictions.", code="saved_report")
        if not 0 < number <= len(run.text):
            raise _no_such_row(number)
        return run.text.take([number - 1]), run.grader.explain(run.text, number - 1)
    # Otherwise no row need be scored, nor any read past the one that is wanted.
    rows_before = 0
    if len(found) > 1 and not each_file_is_a_run(found):
        raise several_runs(given, [run.name for run in found], found)
    chunks_of_runs = (read_chunks(run.inputs, options_of_run(run, options), Findings()) for run in found)
    for chunk in (chunk for chunks in chunks_of_runs for chunk in chunks):
        if 0 < number - rows_before <= len(chunk):
            row, benchmark = chunk.take([number - rows_before - 1]), catalogue.get_benchmark(chunk.benchmark[0])
            options.settings(benchmark)  # refuses what cannot apply
            return row, options.grader(benchmark).explain(row, 0)
        rows_before += len(chunk)
    raise _no_such_row(number)


def _no_such_row(number: int) -> InputError:
    return InputError(f"There is no row {number}. Rows are counted from 1, among those that are selected.")


@takes_options(without=(*WOULD_DROP_ROWS, *FILE_OPTIONS, *WORKER_OPTIONS, "length_edges", "seed", "keep_text"))
def score_columns(
    batch: Mapping[str, Column[object]] | Array,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> dict[str, NDArray[np.generic]]:
    """Score each row of a batch of columns, as Ray Data and Hugging Face datasets hand them to a function.

    Args:
        batch: A dict of columns, a data frame or an Arrow table. The other arguments are those of `evaluate`.

    Returns:
        The columns `score` and `status`.

    >>> score_columns({"task": ["T3.2"], "prediction": ["[Answer]\\nB"], "answer": [["B"]]})["score"]
    array([1.])
    """
    checked = options_for(score_columns, profile, options)
    results = []
    for chunk in read_chunks([Input("", held=batch)], checked, Findings()):
        results.append(checked.grader(catalogue.get_benchmark(chunk.benchmark[0])).score(chunk))
    scores, statuses = map(np.concatenate, zip(*results or [(np.empty(0), np.empty(0, dtype=object))], strict=True))
    return {"score": scores, "status": statuses}
