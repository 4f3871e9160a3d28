"""The paper's analyses of some runs, as `lbmetrics analyze` shows them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from lbmetrics.analysis.leaderboard import Entry, Standing, standing, thinking_gains
from lbmetrics.analysis.paper import Gap, language_gap, language_strata, length_curve
from lbmetrics.formats.document import Document, Grid, interval, p_text, percent
from lbmetrics.formats.result import Views
from lbmetrics.runs.lengths import effective_length
from lbmetrics.runs.report import Report
from lbmetrics.statistics.significance import SIGNIFICANT


def analysis_views(reports: Mapping[str, Report], threshold: float, leaderboard: Sequence[Entry]) -> Views:
    """CSV is one table, so it holds the curves alone."""
    documents, records, lines = [], {}, []
    for name, report in reports.items():
        curves = {language or "All": length_curve(report, language) for language in (None, "English", "Chinese")}
        reach = {language: effective_length(own, threshold) for language, own in curves.items()}
        points = [{"language": language, **asdict(point)} for language, own in curves.items() for point in own]
        lines += [{"run": name, **point} for point in points]
        record = records[name] = {
            "signature": report.signature,
            "threshold": threshold,
            "effective_context_length": reach,
            "length_curves": points,
        }
        rows = [
            (language, point.name, percent(point.score), interval(point.low, point.high), str(point.questions))
            for language, own in curves.items()
            for point in own
        ]
        grids = [Grid(("Language", "Length", "Score", "95% interval", "Questions"), rows, 2)]
        reached = ", ".join(f"{language} {length}" for language, length in reach.items() if length) or "none"
        notes = [f"Effective context length, at {threshold:.0%} of the score at the shortest length: {reached}."]
        if len(language_strata(report)) == 2:
            record["language_gap"] = asdict(gap := language_gap(report))
            notes.append(_gap_sentence(gap))
        if leaderboard:
            found, gains = standing(report, leaderboard), thinking_gains(leaderboard)
            record.update(_standing_record(found), thinking_gains=gains)
            grids.append(_standing_grid(found, gains))
            notes += _standing_notes(found, gains)
        documents.append(Document(f"Analysis: {name}", grids, [*notes, f"Signature: {report.signature}"]))
    whole: Mapping[str, object] = next(iter(records.values())) if len(records) == 1 else {"runs": records}
    return Views(lambda: documents, lambda: whole, lambda: lines)


def _gap_sentence(gap: Gap) -> str:
    side = "higher" if gap.difference >= 0 else "lower"
    verdict = "is significant" if gap.p_value < SIGNIFICANT else "is within noise"
    evidence = f"p {p_text(gap.p_value)}, 95% interval {interval(gap.low, gap.high, signed=True)}"
    return f"English scores {percent(abs(gap.difference))} points {side} than Chinese, which {verdict} ({evidence})."


def _standing_record(found: Standing) -> dict[str, object]:
    ranks = [
        {"rank": n, "model": e.model, "mode": e.mode, "score": score} for n, (e, score) in enumerate(found.rows, 1)
    ]
    return {"rank": found.rank, "tasks": found.tasks, "partial": found.partial, "leaderboard": ranks}


def _standing_grid(found: Standing, gains: Mapping[str, float]) -> Grid:
    rows = []
    for n, (entry, score) in enumerate(found.rows, 1):
        gain = percent(gains[entry.model], signed=True) if entry.mode == "thinking" and entry.model in gains else ""
        rows.append((f"{n} (yours)" if n == found.rank else str(n), entry.model, entry.mode, percent(score), gain))
    return Grid(("Rank", "Model", "Mode", "Score", "Thinking gain"), rows, 3)


def _standing_notes(found: Standing, gains: Mapping[str, float]) -> list[str]:
    tasks = ", ".join(name.partition(".")[0] for name in found.tasks)
    notes = [f"The run ranks {found.rank} of {len(found.rows)}, on the tasks that are comparable: {tasks}."]
    if found.partial:
        notes.append("That rank is not a fair one: the run lacks questions that the others answered.")
    if gains:
        notes.append("Thinking gain is over the same model without thinking, on all tasks.")
    return notes
