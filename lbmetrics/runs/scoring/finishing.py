"""From a run's scored rows, and what reading them found, to the run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.reading.findings import Findings
from lbmetrics.rows.chunk import Chunk, join_chunks
from lbmetrics.rows.failures import replaced_failures
from lbmetrics.rows.table import Table
from lbmetrics.runs.options import Options
from lbmetrics.runs.run import Run
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites.as_scored import recorded
from lbmetrics.suites.benchmark import Benchmark


def finished_run(
    table: Table,
    text: Sequence[Chunk],
    benchmark: Benchmark,
    options: Options,
    findings: Findings,
    other_notices: Sequence[Notice] = (),
) -> Run:
    """`text` is the table's rows as they were read, or nothing if it was not kept."""
    grader = options.grader(benchmark)
    notices = [*findings.notices(), *other_notices, *_option_notices(options, findings, grader)]
    counted_rows = np.flatnonzero(~replaced_failures(table, findings.retries))
    if retried := len(table) - len(counted_rows):
        message = f"Another try of the same request replaced {counted(retried, 'failure')}."
        notices.append(Notice("retried_requests", message))
        table = table.take(counted_rows)
        text = text and [join_chunks(text).take(counted_rows.tolist())]
    settings = recorded(options.settings(benchmark), table.task.values)
    return Run(
        replace(settings, unescape_newlines=True) if findings.has_unescaped else settings,
        table,
        tuple(notices),
        skipped_rows=len(findings.skipped),
        embedder=grader.embedder,
        get_text=partial(join_chunks, text) if text else None,
    )


def _option_notices(options: Options, findings: Findings, grader: Grader) -> Iterator[Notice]:
    """What the options did to this run, or could have done, that its scores do not show."""
    if findings.has_stored_summaries and options.embedder is None:
        text = "The rows hold scores of their own. If those are the official scorer's, --embedder stored takes T4"
        yield Notice("stored_scores", f"{text} from them, which gives the leaderboard's number.")
    elif "score" in options.reading.mapping and not options.takes_stored_scores:
        text = "The field mapped to score is only compared with our scores, unless --embedder stored is given."
        yield Notice("stored_scores", f"{text} Every score here was computed from the replies.")
    if findings.skipped:
        others = list(dict.fromkeys(error.path for error in findings.skipped))[1:]
        elsewhere = f" There are more in {some(others, 20)}." if others else ""
        yield Notice("first_skipped_row", f"The first broken row: {findings.skipped[0]}{elsewhere}")
    # These are not refused, since one set of options may serve runs of several kinds.
    if options.embedder is not None and not grader.benchmark.takes_embedder:
        yield Notice("unused_option", "The embedder was not used, since none of these tasks' metrics takes one.")
    if options.unescape_newlines and not findings.has_read_csv:
        yield Notice("unused_option", "No newlines were unescaped, since that is done only in CSV files.")
    if "task" in options.reading.mapping and not findings.has_mapped_task and options.dataset is None:
        yield Notice("unused_option", f"The rows have no field {options.reading.mapping['task']} for their task.")
    if options.reading.rows_field and not findings.has_used_rows_field:
        yield Notice(
            "unused_option", f"No file has rows under {options.reading.rows_field}, so all were read as usual."
        )
