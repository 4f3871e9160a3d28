"""The analyses of runs in every format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from lbmetrics import analysis
from lbmetrics.rendering.tables import Document, Grid, interval, p_text, percent, render
from lbmetrics.reports.report import Report
from lbmetrics.statistics.leaderboard import Entry
from lbmetrics.statistics.lengths import effective_length


def render_analyses(reports: Mapping[str, Report], threshold: float, leaderboard: Sequence[Entry], format: str) -> str:
    """CSV is one table, so it holds the curves alone."""
    documents, found = zip(*(_analyse(report, threshold, leaderboard) for report in reports.values()), strict=True)
    runs = dict(zip(reports, found, strict=True))
    return render(
        format,
        documents=lambda: documents,
        record=lambda: found[0] if len(found) == 1 else {"runs": runs},
        records=lambda: ({"run": name, **point} for name, own in runs.items() for point in own["length_curves"]),
    )


def _analyse(report: Report, threshold: float, leaderboard: Sequence[Entry]) -> tuple[Document, dict[str, Any]]:
    curves = {language or "All": analysis.length_curve(report, language) for language in (None, "English", "Chinese")}
    reach = {name: effective_length(own, threshold) for name, own in curves.items()}
    points = [{"language": name, **asdict(point)} for name, own in curves.items() for point in own]
    record: dict[str, Any] = {"signature": report.signature, "threshold": threshold, "effective_context_length": reach}
    record["length_curves"] = points
    rows = [
        (p["language"], p["name"], percent(p["score"]), interval(p["low"], p["high"]), str(p["questions"]))
        for p in points
    ]
    grids = [Grid(("Language", "Length", "Score", "95% interval", "Questions"), rows, 2)]
    reached = ", ".join(f"{name} {length}" for name, length in reach.items() if length) or "none"
    notes = [f"Effective context length, at {threshold:.0%} of the score at the shortest length: {reached}."]
    if report.benchmark == "pro" and curves["English"] and curves["Chinese"]:
        gap = analysis.language_gap(report)
        record["language_gap"] = asdict(gap)
        bounds = interval(gap.low, gap.high, signed=True)
        notes.append(
            f"English less Chinese: {percent(gap.difference, signed=True)} ({bounds}, p {p_text(gap.p_value)})."
        )
    if leaderboard:
        found, gains = analysis.standing(report, leaderboard), analysis.thinking_gains(leaderboard)
        ranks = [{"rank": n, "model": e.model, "mode": e.mode, "score": s} for n, (e, s) in enumerate(found.rows, 1)]
        record.update(
            rank=found.rank, tasks=found.tasks, partial=found.partial, leaderboard=ranks, thinking_gains=gains
        )
        lines = [
            (
                f"{n}{' (yours)' * (n == found.rank)}",
                entry.model,
                entry.mode,
                percent(score),
                percent(gains[entry.model], signed=True) if entry.mode == "thinking" and entry.model in gains else "",
            )
            for n, (entry, score) in enumerate(found.rows, 1)
        ]
        grids.append(Grid(("Rank", "Model", "Mode", "Score", "Thinking gain"), lines, 3))
        tasks = ", ".join(name.partition(".")[0] for name in found.tasks)
        notes.append(f"The run ranks {found.rank} of {len(found.rows)}, on the tasks that are comparable: {tasks}.")
        if found.partial:
            notes.append("That rank is no fair one: the run lacks questions that the others answered.")
        if gains:
            notes.append("Thinking gain is over the same model without thinking, on all tasks.")
    return Document(f"Analysis: {report.name}", grids, [*notes, f"Signature: {report.signature}"]), record
