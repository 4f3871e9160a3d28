"""A run's rows as records, which are also the stored format of row files."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.reading.saved_reports import ROWS_VERSION
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.runs.run import Run


def row_records(
    run: Run, causes: Labels[str | None] | None = None, rows: Positions | None = None
) -> Iterator[dict[str, object]]:
    """With `causes`, a record also has its cause, its reply, the answer extracted from that, and the gold."""
    table, grader = run.table if rows is None else run.table.take(rows), run.grader
    names = (
        "task",
        "score",
        "status",
        "id",
        "bon_idx",
        "language",
        run.benchmark.lengths.field,
        "difficulty",
        "domain",
    )
    labels = (table.id, table.repeat, table.language, table.length, table.difficulty, table.domain)
    values = zip(table.task, table.score.data, table.status, *labels, strict=True)
    numbers = range(len(table)) if rows is None else rows.tolist()
    for row, row_values, origin, line in zip(numbers, values, table.origin, table.line.data, strict=True):
        record: dict[str, object] = {
            name: value for name, value in zip(names, row_values, strict=True) if value is not None
        }
        record.update((name, column[row]) for name, column in run.table.own.items())
        if origin.file:
            record.update({"file": origin.file, origin.unit: line})
        record["format_version"] = ROWS_VERSION  # before the text, since a file of ours is known by how it starts
        if causes is not None:
            record.update(cause=causes[row], extracted=None, answer=None, reply=None)
            if text := run.text:
                record.update(
                    extracted=grader.extracted(text, row), answer=list(text.answers[row]), reply=text.reply[row]
                )
        yield record
