"""A run's rows as records, which are also the stored format of row files."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.runs.scored import ScoredRun
from lbmetrics.runs.stored import ROWS_VERSION


def row_records(run: ScoredRun) -> Iterator[dict[str, object]]:
    table = run.table
    names = ("task", "score", "status", "id", "bon_idx", "language", run.benchmark.length_field, "difficulty", "domain")
    labels = (table.id, table.repeat, table.language, table.length, table.difficulty, table.domain)
    rows = zip(table.task, table.score.data, table.status, *labels, strict=True)
    for row, origin, line in zip(rows, table.origin, table.line.data, strict=True):
        record: dict[str, object] = {name: value for name, value in zip(names, row, strict=True) if value is not None}
        if origin.file:
            record.update({"file": origin.file, origin.unit: line})
        yield {**record, "format_version": ROWS_VERSION}
