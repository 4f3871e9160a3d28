"""`diagnose` and `audit`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lbmetrics.api.loading import one_run, runs_with_rows, sources_of
from lbmetrics.auditing.audit import Audit, audit_runs
from lbmetrics.profiles import Profile
from lbmetrics.results.diagnosis import Diagnosis
from lbmetrics.runs.options import Options, Where, switches_for
from lbmetrics.runs.rescoring import Rescorer


def diagnose(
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
    **switches: str | None,
) -> Diagnosis:
    """Give each row that lost points one cause, and add up what each cause cost.

    Args:
        rows_or_paths: What `evaluate` takes, or a `Report`. The other arguments are also those of `evaluate`. A
            condition in `where` on the score, status or cause chooses among the rows, whose points stay as they are.

    Returns:
        A `Diagnosis`, with `causes`, `rows`, `render(format)` and `to_pandas()`.

    >>> diagnose([{"task": "hotpotqa", "pred": "Paris<|im_end|>", "answers": ["Paris"]}]).causes["leaked_tokens"].points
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
        keep_text=True,
        switches=switches_for(diagnose, switches),
    )
    whole_run = one_run(rows_or_paths, replace(options, where=options.reading_conditions))
    return Diagnosis(Rescorer(whole_run), options.result_conditions)


def audit(
    rows_or_paths: object,
    against: object = None,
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
    **switches: str | None,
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
        switches=switches_for(audit, switches),
    )
    sources = sources_of(rows_or_paths, options)
    # A sweep's text is read again for one run at a time.
    return audit_runs(runs_with_rows(sources, options.keeping_text() if len(sources) == 1 else options), against)
