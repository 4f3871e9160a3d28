"""One run's analyses in every format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lbmetrics import analysis
from lbmetrics.rendering.tables import Document, Grid, interval, p_text, percent, render
from lbmetrics.reports.report import Report
from lbmetrics.statistics.leaderboard import Entry


def render_analysis(report: Report, threshold: float, leaderboard: Sequence[Entry], format: str) -> str:
    curves = {language or "All": analysis.length_curve(report, language) for language in (None, "English", "Chinese")}
    reach = {
        name: analysis.effective_context_length(report, threshold, None if name == "All" else name) for name in curves
    }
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
        record.update(rank=found.rank, tasks=found.tasks, leaderboard=ranks, thinking_gains=gains)
        lines = [
            (f"{n}{' (yours)' * (n == found.rank)}", entry.model, entry.mode, percent(score))
            for n, (entry, score) in enumerate(found.rows, 1)
        ]
        grids.append(Grid(("Rank", "Model", "Mode", "Score"), lines, 3))
        tasks = ", ".join(name.partition(".")[0] for name in found.tasks)
        notes.append(f"The run ranks {found.rank} of {len(found.rows)}, on the tasks that are comparable: {tasks}.")
    document = Document(f"Analysis: {report.name}", grids, [*notes, f"Signature: {report.signature}"])
    return render(format, lambda: [document], lambda: record, lambda: points)
