"""`evaluate` and `evaluate_runs`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lbmetrics.api.loading import one_run, runs_with_rows, sources_of
from lbmetrics.profiles import Profile
from lbmetrics.results.report import Report, report_of
from lbmetrics.runs.options import Options, Progress, Where, switches_for

if TYPE_CHECKING:
    from concurrent.futures import Executor


def evaluate(
    rows_or_paths: object,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    where: Where = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    pattern: str | None = None,
    dataset: object = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool | None = None,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Progress | None = None,
    seed: int | None = None,
    keep_text: bool = False,
    **switches: str | None,
) -> Report:
    """Score one run. Several runs are refused, and never averaged.

    Args:
        rows_or_paths: Files, folders or patterns; a data frame, a dataset or an iterable of mappings; or reports.
        profile: The rules to score by. By default they are those of the benchmark's own scorer.
        benchmark: A benchmark's name, such as `"pro"` or `"v1e"`. By default it is recognised from the rows.
        metric: The name of a metric to score every row by, such as `"contains"`, in place of each task's own.
        embedder: What gives the semantic half of T4. See `Embedder`. `"stored"` takes T4 from the rows' own scores.
        where: Conditions that rows must meet, such as `"language=en"` or `"score<0.5"`, or a dict of fields and values.
        length_edges: The bounds of LongBench-E's buckets, in place of 4000 and 8000.
        task: The task of rows that name none.
        fields: Where to find a field, as in `{"prediction": "choices.0.text"}`.
        pattern: How the files lie below the given folder, as in `"{length}/{run}/{task}.jsonl"`. `*` is any text.
        dataset: The questions with their gold, to which rows are joined by id.
        encoding: The encoding of the predictions, if they are not Unicode, such as `gb18030` or `cp1252`.
        skip_bad_rows: Whether to count broken rows and go on, in place of raising.
        unescape_newlines: Whether backslash-n in a CSV file's predictions stands for a line break. By default it
            does if no prediction in the file has a real one.
        jobs: The number of processes. `None` uses the available cores when the work repays them.
        executor: A `concurrent.futures` executor of your own to score on.
        progress: Called now and then with the rows done and, for files, the share of the work.
        seed: The seed of the intervals. By default it is 0, or a saved report's own.
        keep_text: Whether to keep the replies in memory, for causes and pages. Otherwise they are read again when they
            are needed, which a stream does not allow.
        **switches: Values for any switches of the profile.

    Returns:
        The run's `Report`.

    >>> evaluate([{"secondary_task": "T3.1", "prediction": "[Answer]\\nB", "answer": ["B"]}]).overall
    1.0
    """
    options = Options(
        profile=profile,
        benchmark=benchmark,
        metric=metric,
        embedder=embedder,
        where=where,
        length_edges=length_edges,
        task=task,
        fields=fields,
        pattern=pattern,
        dataset=dataset,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        unescape_newlines=unescape_newlines,
        jobs=jobs,
        executor=executor,
        progress=progress,
        seed=seed,
        keep_text=keep_text,
        switches=switches_for(evaluate, switches),
    )
    return report_of(one_run(rows_or_paths, options))


def evaluate_runs(
    rows_or_paths: object,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    where: Where = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    pattern: str | None = None,
    dataset: object = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool | None = None,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Progress | None = None,
    seed: int | None = None,
    keep_text: bool = False,
    **switches: str | None,
) -> dict[str, Report]:
    """Score every run that the paths hold, such as the methods of a sweep, or LongBench v2's file for each model.

    Args:
        rows_or_paths: What `evaluate` takes. The other arguments are also those of `evaluate`.

    Returns:
        Each run's `Report`, by the run's name.

    >>> list(evaluate_runs([{"task": "hotpotqa", "pred": "Paris", "answers": ["Paris"]}]).values())
    [<Report 1.0000 benchmark:v1|...>]
    """
    options = Options(
        profile=profile,
        benchmark=benchmark,
        metric=metric,
        embedder=embedder,
        where=where,
        length_edges=length_edges,
        task=task,
        fields=fields,
        pattern=pattern,
        dataset=dataset,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        unescape_newlines=unescape_newlines,
        jobs=jobs,
        executor=executor,
        progress=progress,
        seed=seed,
        keep_text=keep_text,
        switches=switches_for(evaluate_runs, switches),
    )
    return {run.name: report_of(run) for run in runs_with_rows(sources_of(rows_or_paths, options), options)}
