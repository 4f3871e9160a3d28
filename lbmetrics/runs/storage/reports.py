"""A run as a saved report, and back."""

from __future__ import annotations

from dataclasses import asdict

from lbmetrics.reading.saved_reports import FORMAT_VERSION, REPORT_FORMAT, SavedReport, saved_reports
from lbmetrics.rows.check import Check
from lbmetrics.runs.checks.stored_scores import OWN_RESULT
from lbmetrics.runs.run import Run


def essentials(run: Run) -> dict[str, object]:
    """All that a saved report needs in order to open."""
    differing = [
        {"finding": check.finding, "cure": check.cure, "cost": check.cost}
        for check in run.result_checks
        if not check.has_passed
    ]
    settings = asdict(run.settings)
    del settings["corrected_since"], settings["unknown_switches"]
    return {
        "format": REPORT_FORMAT,
        "format_version": FORMAT_VERSION,
        "skipped_rows": run.skipped_rows,
        "seed": run.seed,
        **({"has_dataset": True} if run.has_dataset else {}),
        "settings": settings,
        "read_warnings": [{"code": notice.code, "message": notice.message} for notice in run.read_notices],
        **({"differing_results": differing} if differing else {}),
        "rows": run.table.as_lists(),
    }


def reopened(saved: SavedReport, name: str) -> Run:
    return Run(
        saved.settings,
        saved.table,
        read_notices=saved.read_warnings,
        skipped_rows=saved.skipped_rows,
        seed=saved.seed,
        name=name,
        has_dataset=saved.has_dataset,
        result_checks=tuple(Check(OWN_RESULT, old.finding, old.cure, old.cost) for old in saved.differing_results),
    )


def runs_in(document: object, origin: str, name: str = "") -> list[Run]:
    return [reopened(saved, saved_name) for saved_name, saved in saved_reports(document, origin, name).items()]
