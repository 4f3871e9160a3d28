"""Explaining one row of a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lbmetrics.errors import InputError
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.profiles import Profile
from lbmetrics.reading.reader import Reader
from lbmetrics.runs.chunking import read_chunks
from lbmetrics.runs.evaluation import one_report, several_runs
from lbmetrics.runs.finding import find_runs, is_a_file_each
from lbmetrics.runs.options import Options, Where
from lbmetrics.runs.report import run_of
from lbmetrics.scoring.chunk import Chunk
from lbmetrics.suites import catalogue


def explain_row(
    rows_or_paths: object,
    row: int = 1,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    where: Where = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    dataset: object = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool = False,
    **switches: str | None,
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
    return find_and_explain(rows_or_paths, row, Options.of(locals()))[1]


def find_and_explain(given: object, number: int, options: Options) -> tuple[Chunk, Explanation]:
    """The row, as a chunk of one, and its explanation."""
    if options.result_conditions:
        run = run_of(one_report(given, options, keep_text=True))
        if run.text and 0 < number <= len(run.text):
            return run.text.take([number - 1]), run.grader.explain(run.text, number - 1)
        raise _no_such_row(number)
    found, rows_before = find_runs(given, options, expects_one=True), 0
    if len(found) > 1 and not is_a_file_each(found):
        raise several_runs(given, [run.name for run in found])
    for chunk in (chunk for run in found for chunk in read_chunks(run.inputs, Reader(options.reading))):
        if 0 < number - rows_before <= len(chunk):
            row, benchmark = chunk.take([number - rows_before - 1]), catalogue.get_benchmark(chunk.benchmark[0])
            return row, options.grader(benchmark).explain(row, 0)
        rows_before += len(chunk)
    raise _no_such_row(number)


def _no_such_row(number: int) -> InputError:
    return InputError(f"There is no row {number}. Rows are counted from 1, among those that are selected.")
