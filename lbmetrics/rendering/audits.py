"""Audits in every format."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from lbmetrics.auditing.audit import Audit
from lbmetrics.rendering.tables import MISSING, Document, Grid, percent, render

_MOST_DIFFERENCES = 20
_SHOWN = 100  # characters of a reply or of its gold


def _grids(audit: Audit) -> list[Grid]:
    causes = [
        (c.description, c.switch, percent(c.lost), f"{c.rows_lost:,}", percent(c.gained), f"{c.rows_gained:,}")
        for c in audit.causes
    ]
    examples = [
        Grid(
            (f"{cause.switch}: {row.before:.2f} to {row.after:.2f}", row.task),
            [("row", row.place), ("reply ends", row.reply_end[-_SHOWN:]), ("gold", " | ".join(row.answers)[:_SHOWN])],
            text_columns=2,
        )
        for cause in audit.causes
        for row in cause.examples
    ]
    differences = [
        (miss.name, f"{miss.theirs:.8g}", MISSING if miss.ours is None else f"{miss.ours:.8g}")
        for miss in audit.differences[:_MOST_DIFFERENCES]
    ]
    grids = [
        Grid(("Cause", "Cure", "Lost", "Rows", "Gained", "Rows"), causes, 2),
        *examples,
        Grid(("Number", "Theirs", "Ours"), differences, 1, "The largest differences"),
    ]
    return [grid for grid in grids if grid.rows]


def render_audit(audit: Audit, format: str) -> str:
    summary: dict[str, Any] = {"explained": audit.explained, "verdict": audit.verdict}
    causes, differences = list(map(asdict, audit.causes)), list(map(asdict, audit.differences))
    record = {
        **summary,
        "switches": audit.switches,
        "signature": audit.report.signature,
        "overall": audit.report.overall,
        **({"lost": audit.lost, "gained": audit.gained} if causes else {}),
        "causes": causes,
        "differences": differences,
        "notes": audit.notes,
    }
    flat = [{name: value for name, value in cause.items() if name != "examples"} for cause in causes]
    document = Document(audit.verdict, _grids(audit), [*audit.notes, f"Signature: {audit.report.signature}"])
    return render(
        format, lambda: [document], lambda: record, lambda: flat or differences or [{**summary, **audit.switches}]
    )
