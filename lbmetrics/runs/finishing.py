"""From a run's scored rows, and what reading them found, to the run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.reading import layouts
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.options import Options
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.index import retried_failures
from lbmetrics.rows.table import Table
from lbmetrics.runs.run import Run
from lbmetrics.runs.selecting import part_of
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import recorded


def finished_run(
    table: Table,
    get_text: Callable[[], Chunk | None] | None,
    benchmark: Benchmark,
    options: Options,
    findings: Findings,
    other_notices: Sequence[Notice] = (),
) -> Run:
    """`get_text` gives the table's rows as they were read."""
    benchmark = _recognised(benchmark, table, options)
    questions = benchmark.questions
    if options.length_edges is not None and not (questions.has_word_counts and questions.are_lengths_alike):
        raise InputError("Length edges are for LongBench-E. Pass --benchmark v1e too, or leave them out.")
    grader, settings = options.grader(benchmark), recorded(options.settings(benchmark), table.task.values)
    unmatched = options.dataset.notices(findings) if options.dataset else ()
    run = Run(
        replace(settings, unescape_newlines=True) if findings.unescaped_replies else settings,
        table,
        (*findings.warnings(), *unmatched, *other_notices, *_option_notices(options, findings, grader)),
        skipped_rows=len(findings.skipped),
        has_dataset=options.dataset is not None,
        embedder=grader.embedder,
        get_text=get_text,
    )
    if any(layouts.NAMED[name].has_rollouts for name in findings.layouts):
        keeps_all = not options.switches.get("duplicates") and run.sheet.duplicates.any()
        return run.counting_duplicates() if keeps_all else run
    if "error" in table.basis and (is_retried := retried_failures(table, run.sheet.match)).any():
        message = f"Another try of the same request replaced {counted(is_retried.sum(), 'failure')}."
        run = part_of(run, np.flatnonzero(~is_retried))
        return replace(run, read_notices=(*run.read_notices, Notice("retried_requests", message)))
    return run


def _recognised(benchmark: Benchmark, table: Table, options: Options) -> Benchmark:
    """The files of v1 and LongBench-E look alike, so the run is of the one that has more of its questions."""
    alike = [
        other
        for other in catalogue.BUILT_IN.values()
        if other.family == benchmark.family and other.tools.default_profile == benchmark.tools.default_profile
    ]
    if options.benchmark or len(alike) < 2:
        return benchmark

    def official_rows(candidate: Benchmark) -> int:
        index = candidate.questions.index
        return int(np.count_nonzero(~index.match(table).is_other)) if index else 0

    counts = {candidate: official_rows(candidate) for candidate in dict.fromkeys([benchmark, *alike])}
    best = max(counts, key=counts.__getitem__)
    if 2 * counts[best] <= len(table):  # a few short answers match by chance
        return benchmark
    if options.grader(best).profile != options.grader(benchmark).profile:
        raise InputError(
            f"The questions are {best.title}'s, which this profile scores differently. Pass --benchmark {best.name}."
        )
    return best


def _option_notices(options: Options, findings: Findings, grader: Grader) -> Iterator[Notice]:
    """What the options did to this run, or could have done, that its scores do not show."""
    if findings.stored_summaries and options.embedder is None:
        text = "The rows hold scores of their own. If those are the official scorer's, --embedder stored takes T4"
        yield Notice("stored_scores", f"{text} from them, which gives the leaderboard's number.")
    elif "score" in options.mapping and not options.takes_stored_scores:
        text = "The field mapped to score is only compared with our scores, unless --embedder stored is given."
        yield Notice("stored_scores", f"{text} Every score here was computed from the replies.")
    if findings.skipped:
        others = list(dict.fromkeys(error.path for error in findings.skipped))[1:]
        elsewhere = f" There are more in {some(others, 20)}." if others else ""
        yield Notice("first_skipped_row", f"The first broken row: {findings.skipped[0]}{elsewhere}")
    # These are not refused, since one set of options may serve runs of several kinds.
    if options.embedder is not None and not grader.benchmark.takes_embedder:
        yield Notice("unused_option", "The embedder was not used, since none of these tasks' metrics takes one.")
    if options.unescape_newlines and "unescape_newlines" not in findings.used_options:
        yield Notice("unused_option", "No newlines were unescaped, since that is done only in CSV files.")
    if "task" in options.mapping and "task" not in findings.used_options and options.dataset is None:
        yield Notice("unused_option", f"The rows have no field {options.mapping['task']} for their task.")
    if options.rows_field and "rows" not in findings.used_options:
        yield Notice("unused_option", f"No file has rows under {options.rows_field}, so all were read as usual.")
