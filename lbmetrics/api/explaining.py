"""Explaining one row of a run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lbmetrics.api.loading import only_run, several_runs, sources_of
from lbmetrics.base.types import Predictions
from lbmetrics.discovery.finding import FoundRun, is_a_file_each
from lbmetrics.discovery.found_files import PREDICTIONS
from lbmetrics.errors import InputError
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.profiles import Profile
from lbmetrics.reading.chunking import read_chunks
from lbmetrics.reading.reader import Reader
from lbmetrics.results.report import Report
from lbmetrics.rows.chunk import Chunk
from lbmetrics.runs.options import OF_WORK, Keywords, Options, options_for, takes_options
from lbmetrics.suites import catalogue

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options(without=(*OF_WORK, "seed", "keep_text"))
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
    if len(found) > 1 and not is_a_file_each(found):
        raise several_runs(given, [run.name for run in found], found)
    for chunk in (chunk for run in found for chunk in read_chunks(run.inputs, Reader(options.reading))):
        if 0 < number - rows_before <= len(chunk):
            row, benchmark = chunk.take([number - rows_before - 1]), catalogue.get_benchmark(chunk.benchmark[0])
            options.settings(benchmark)  # refuses what cannot apply
            return row, options.grader(benchmark).explain(row, 0)
        rows_before += len(chunk)
    raise _no_such_row(number)


def _no_such_row(number: int) -> InputError:
    return InputError(f"There is no row {number}. Rows are counted from 1, among those that are selected.")
