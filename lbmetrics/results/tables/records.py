"""A table as programs read it: one record for JSON, and a line for each run in CSV and data frames."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.results.tables.contents import TableContents
from lbmetrics.results.tables.plan import AVERAGE
from lbmetrics.results.tables.rows import TableRow
from lbmetrics.runs.storage.published import PublishedSummary, RunOrSummary


def scores_of(contents: TableContents, row: TableRow) -> dict[str, float | None]:
    return {contents.name_of(key): row.score(key) for key in contents.columns}


def lines_of(contents: TableContents) -> Iterator[dict[str, object]]:
    for row in contents.rows:
        line: dict[str, object] = {
            "run": row.name,
            **row.labels,
            **scores_of(contents, row),
            "average": row.score(AVERAGE),
            "mean": contents.plan.mean.name,
            **_beside_average(contents, row),
        }
        for key, difference in row.differences.items():
            if contents.choices.bare:
                line[f"{contents.name_of(key)} significant"] = difference.is_significant
            else:
                line[f"{contents.name_of(key)} difference"] = difference.value
                line[f"{contents.name_of(key)} p_value"] = difference.p_value
        if row.baseline:
            line["baseline"] = row.baseline.name
        yield line


def record_of(contents: TableContents) -> dict[str, object]:
    return {
        "benchmark": contents.plan.benchmark.name,
        "mean": contents.plan.mean.name,
        "baseline": contents.baseline,
        "columns": list(map(contents.name_of, contents.columns)),
        "runs": {row.name: _run_record(contents, row) for row in contents.rows},
    }


def _run_record(contents: TableContents, row: TableRow) -> dict[str, object]:
    run = row.run
    differences = {
        contents.name_of(key): {
            "difference": found.value,
            "p_value": found.p_value,
            "significant": found.is_significant,
        }
        for key, found in row.differences.items()
    }
    return {
        "scores": scores_of(contents, row),
        "average": row.score(AVERAGE),
        **_beside_average(contents, row),
        "partial": [contents.name_of(key) for key, cell in row.cells.items() if cell.is_partial],
        "unranked": [contents.name_of(key) for key, cell in row.cells.items() if not cell.is_ranked],
        "labels": row.labels,
        **({"baseline": row.baseline.name} if row.baseline else {}),
        "differences": differences,
        **_provenance(run),
    }


def _provenance(run: RunOrSummary) -> dict[str, object]:
    """A published summary says how it was made only if it is not comparable."""
    if isinstance(run, PublishedSummary):
        if not run.disclaimer:
            return dict.fromkeys(("signature", "comparable", "comparability"))
        return {"signature": run.disclaimer.signature, "comparable": False, "comparability": run.disclaimer.sentence}
    is_comparable, sentence = run.comparability
    return {
        "signature": run.signature,
        "comparable": is_comparable,
        "comparability": sentence,
        "questions_checked": run.questions_checked,
    }


def _beside_average(contents: TableContents, row: TableRow) -> dict[str, object]:
    found: dict[str, object] = {key[1]: row.score(key) for key in contents.plan.closing_keys[1:]}
    if contents.plan.benchmark.lengths.effective_above is not None:
        found["effective_length"] = row.effective_length
    return found
