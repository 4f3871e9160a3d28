"""The paper's analyses of some runs, as `lbmetrics analyze` shows them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from lbmetrics.analysis.leaderboard import Entry, Standing, entry_of, rank_among, standing, thinking_gains
from lbmetrics.analysis.paper import Gap, language_gap, language_strata
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, Grid, interval, p_text, percent
from lbmetrics.formats.result import Views
from lbmetrics.results.length_curves import curve, effective_length, effective_length_sentence
from lbmetrics.results.report import report_of
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.statistics.averages import Figure
from lbmetrics.statistics.significance import SIGNIFICANT


def analysis_views(runs: Mapping[str, Run], threshold: float, leaderboard: Sequence[Entry]) -> Views:
    """CSV is one table, so it holds the curves alone."""
    documents, records, lines = [], {}, []
    for name, run in runs.items():
        curves = _curves(run)
        signature = "none, since this is an official summary" if run.is_summary else run.signature
        signature = run.disclaimer.signature if run.disclaimer else signature
        reach = {language: effective_length(own, threshold) for language, own in curves.items()}
        points = [{"language": language, **asdict(point)} for language, own in curves.items() for point in own]
        lines += [{"run": name, **point} for point in points]
        record = records[name] = {
            "signature": signature,
            "threshold": threshold,
            "effective_context_length": reach,
            "length_curves": points,
        }
        rows = [
            (language, point.name, percent(point.score), interval(point.low, point.high), str(point.questions or ""))
            for language, own in curves.items()
            for point in own
        ]
        grids = [Grid(("Language", "Length", "Score", "95% interval", "Questions"), rows, 2)]
        reached = ", ".join(f"{language} {length}" for language, length in reach.items() if length) or "none"
        notes = [f"Effective context length, at {threshold:.0%} of the score at the shortest length: {reached}."]
        if sentence := effective_length_sentence(run):
            record["effective_length"] = run.sheet.effective_length
            notes.append(sentence)
        if run.is_summary:
            if len(languages := run.scores_by("language")) == 2:
                record["language_gap"] = {"difference": (difference := languages["English"] - languages["Chinese"])}
                notes.append(f"{_gap_words(difference)}. A summary has no rows to test that on.")
        elif len(language_strata(report_of(run))) == 2:
            record["language_gap"] = asdict(gap := language_gap(report_of(run)))
            notes.append(_gap_sentence(gap))
        if run.disclaimer:
            notes.append(run.disclaimer.sentence)
        if leaderboard and run.disclaimer:
            raise InputError(f"{name} cannot be ranked. {run.disclaimer.sentence} Give its predictions instead.")
        if leaderboard:
            gains = thinking_gains(leaderboard)
            if run.is_summary:
                found = replace(rank_among(entry_of(run, name), leaderboard), partial=run.averages[0].partial)
            else:
                found = standing(report_of(run), leaderboard)
            record.update(_standing_record(found), thinking_gains=gains)
            grids.append(_standing_grid(found, gains))
            notes += _standing_notes(found, gains)
            if left_out := [entry.model for entry in leaderboard if not entry.comparable]:
                notes.append(f"Left out, since their summaries are not comparable: {some(left_out)}.")
        documents.append(Document(f"Analysis: {name}", grids, [*notes, f"Signature: {signature}"]))
    whole: Mapping[str, object] = next(iter(records.values())) if len(records) == 1 else {"runs": records}
    return Views(lambda: documents, lambda: {**whole, "warnings": list(map(asdict, warnings_of(runs)))}, lambda: lines)


def _curves(run: Run) -> dict[str, list[Figure]]:
    if run.is_summary:
        return {
            "All": [replace(figure, breakdown="length") for figure in run.figures if figure.breakdown == "token_length"]
        }
    return {language or "All": curve(run, run.seed, language) for language in (None, "English", "Chinese")}


def _gap_words(difference: float) -> str:
    return f"English scores {percent(abs(difference))} points {'higher' if difference >= 0 else 'lower'} than Chinese"


def _gap_sentence(gap: Gap) -> str:
    verdict = "is significant" if gap.p_value < SIGNIFICANT else "is within noise"
    evidence = f"p {p_text(gap.p_value)}, 95% interval {interval(gap.low, gap.high, signed=True)}"
    return f"{_gap_words(gap.difference)}, which {verdict} ({evidence})."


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
