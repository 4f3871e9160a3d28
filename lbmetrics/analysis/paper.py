"""The analyses of LongBench Pro's paper, and how they are shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from lbmetrics.analysis.leaderboard import Entry, Standing, entry_of, rank_among, standing, thinking_gains
from lbmetrics.base.arguments import language_name
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, Grid, interval, p_text, percent
from lbmetrics.formats.result import Views
from lbmetrics.results.overview import curve, effective_length, effective_length_sentence
from lbmetrics.results.pairing import pair_up
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import SIGNIFICANT, Bootstrap, Figure, Stratum, figures, p_values, scores_by
from lbmetrics.rows.table import mean
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary, without_summaries


@dataclass(frozen=True)
class Gap:
    difference: float
    low: float
    high: float
    p_value: float


def length_curve(report: Report, language: str | None = None) -> list[Figure]:
    """A run's score against the length of the context.

    Args:
        report: The run.
        language: English or Chinese, for that language's questions alone.

    Returns:
        A `Figure` with its interval for each length, the shortest first.
    """
    return curve(report._run, report.seed, language_name(language))


def effective_context_length(report: Report, threshold: float = 0.9, language: str | None = None) -> str | None:
    """How long a context may be before a run's score falls off.

    Args:
        report: The run.
        threshold: The share of the score at the shortest length that must be kept.
        language: English or Chinese, for that language's questions alone.

    Returns:
        The longest length up to which every score keeps that share, such as `"64k"`. It is `None` if the run has no
        lengths, or scores 0 at the shortest.
    """
    return effective_length(length_curve(report, language), threshold)


def _language_strata(run: Run) -> list[Stratum]:
    """English counted for and Chinese against. There are two only if each language has questions of its own."""
    found = {average.name: average for average in run.averages if average.breakdown == "language"}
    signs = {name: sign for name, sign in (("English", 1), ("Chinese", -1)) if name in run.table.language}
    return [replace(found[name].strata[0], name=name, weight=sign) for name, sign in signs.items() if name in found]


def language_gap(report: Report) -> Gap:
    """By how much a Pro run scores higher in English than in Chinese.

    Args:
        report: A run with questions in both languages.

    Returns:
        The `difference`, its interval from `low` to `high`, and the `p_value` of Welch's test.
    """
    if len(strata := _language_strata(report._run)) < 2:
        raise InputError("The language gap needs a LongBench Pro run with English and Chinese questions.")
    difference = mean(strata[0].values) - mean(strata[1].values)
    p = p_values(strata, np.array([difference])).item()
    return Gap(difference, *Bootstrap(report.seed).interval(strata, difference), p)


def difficulty_labels(top: Sequence[Report], middle: Sequence[Report], bottom: Sequence[Report]) -> dict[str, str]:
    """Label Pro's questions as the paper does, from three tiers of runs. A run passes if its first repeat does.

    Args:
        top: The strongest runs; the paper has five in each tier. A question that at most one passes is Extreme.
        middle: Any other question that at most one of these passes is Hard.
        bottom: Any other question that at most one of these passes is Moderate. The rest are Easy.

    Returns:
        Each question's label, by its id.
    """
    tiers = {"Extreme": top, "Hard": middle, "Moderate": bottom}
    names = {label: [f"{label} tier, run {n + 1}" for n in range(len(tier))] for label, tier in tiers.items()}
    runs = {name: report._run for label, tier in tiers.items() for name, report in zip(names[label], tier, strict=True)}
    are_pro = all(run.benchmark.questions.has_repeats and not run.table.id.missing for run in runs.values())
    if min(map(len, tiers.values())) < 2 or not are_pro:
        raise InputError("Difficulty labels need at least two LongBench Pro runs, with ids, in each tier.")
    paired = pair_up(runs)
    ids = [str(top[0]._run.table.id[rows[0]]) for rows in next(iter(paired.rows.values()))]
    labels = np.full(len(ids), "Easy", dtype=object)
    for label in reversed(tiers):
        passing = np.zeros(len(ids))
        for name in names[label]:
            table = runs[name].table
            firsts = [min(rows, key=table.questions.repeats.__getitem__) for rows in paired.rows[name]]
            passing += runs[name].sheet.passes()[firsts]
        labels[passing <= 1] = label
    return dict(zip(ids, labels.tolist(), strict=True))


# The paper's analyses of some runs, as `lbmetrics analyze` shows them.


class _Findings(NamedTuple):
    """The parts of an analysis that are found in one way from rows, and in another from a summary."""

    signature: str
    curves: Mapping[str, Sequence[Figure]]
    record: Mapping[str, object]
    notes: Sequence[str]
    standing: Standing | None


def analysis_views(runs: Mapping[str, RunOrSummary], threshold: float, leaderboard: Sequence[Entry]) -> Views:
    """CSV is one table, so it holds the curves alone."""
    documents, records, lines = [], {}, []
    for name, run in runs.items():
        findings = _of_run(run, leaderboard) if isinstance(run, Run) else _of_summary(name, run, leaderboard)
        curves, signature = findings.curves, findings.signature
        reach = {language: effective_length(points, threshold) for language, points in curves.items()}
        points = [{"language": language, **asdict(point)} for language in curves for point in curves[language]]
        lines += [{"run": name, **point} for point in points]
        record = records[name] = {
            "signature": signature,
            "threshold": threshold,
            "effective_context_length": reach,
            "length_curves": points,
            **findings.record,
        }
        rows = [
            (language, point.name, percent(point.score), interval(point.low, point.high), str(point.questions or ""))
            for language in curves
            for point in curves[language]
        ]
        grids = [Grid(("Language", "Length", "Score", "95% interval", "Questions"), rows, 2)]
        reached = ", ".join(f"{language} {length}" for language, length in reach.items() if length) or "none"
        notes = [f"Effective context length, at {threshold:.0%} of the score at the shortest length: {reached}."]
        notes += findings.notes
        if findings.standing:
            standing_record, grid, standing_notes = _shown(findings.standing, leaderboard)
            record.update(standing_record)
            grids.append(grid)
            notes += standing_notes
        documents.append(Document(f"Analysis: {name}", grids, [*notes, f"Signature: {signature}"]))
    whole: Mapping[str, object] = next(iter(records.values())) if len(records) == 1 else {"runs": records}
    warnings = list(map(asdict, warnings_of(without_summaries(runs))))
    return Views(lambda: documents, lambda: {**whole, "warnings": warnings}, lambda: lines)


def _of_run(run: Run, leaderboard: Sequence[Entry]) -> _Findings:
    curves = {language or "All": curve(run, run.seed, language) for language in (None, "English", "Chinese")}
    report, record, notes = Report(run), dict[str, object](), []
    if sentence := effective_length_sentence(run):
        record["effective_length"] = run.sheet.effective_length
        notes.append(sentence)
    if len(_language_strata(run)) == 2:
        gap = language_gap(report)
        record["language_gap"] = asdict(gap)
        verdict = "is significant" if gap.p_value < SIGNIFICANT else "is within noise"
        evidence = f"p {p_text(gap.p_value)}, 95% interval {interval(gap.low, gap.high, signed=True)}"
        notes.append(f"{_gap_words(gap.difference)}, which {verdict} ({evidence}).")
    return _Findings(run.signature, curves, record, notes, standing(report, leaderboard) if leaderboard else None)


def _of_summary(name: str, summary: PublishedSummary, leaderboard: Sequence[Entry]) -> _Findings:
    by_length = (average for average in summary.averages if average.breakdown == "token_length")
    points = [replace(figure, breakdown="length") for figure in figures(by_length, Bootstrap(0))]
    signature, record, notes, place = "none, since this is an official summary", {}, [], None
    if len(languages := scores_by(summary.averages, "language")) == 2:
        difference = languages["English"] - languages["Chinese"]
        record["language_gap"] = {"difference": difference}
        notes.append(f"{_gap_words(difference)}. A summary has no rows to test that on.")
    if summary.disclaimer:
        if leaderboard:
            raise InputError(f"{name} cannot be ranked. {summary.disclaimer.sentence} Give its predictions instead.")
        signature = summary.disclaimer.signature
        notes.append(summary.disclaimer.sentence)
    if leaderboard:
        place = replace(rank_among(entry_of(summary, name), leaderboard), partial=summary.is_partial)
    return _Findings(signature, {"All": points}, record, notes, place)


def _gap_words(difference: float) -> str:
    return f"English scores {percent(abs(difference))} points {'higher' if difference >= 0 else 'lower'} than Chinese"


def _shown(found: Standing, leaderboard: Sequence[Entry]) -> tuple[dict[str, object], Grid, list[str]]:
    """A standing as JSON, as a table, and in notes."""
    gains, ranks, rows = thinking_gains(leaderboard), [], []
    for n, (entry, score) in enumerate(found.rows, 1):
        gain = percent(gains[entry.model], signed=True) if entry.mode == "thinking" and entry.model in gains else ""
        rows.append((f"{n} (yours)" if n == found.rank else str(n), entry.model, entry.mode, percent(score), gain))
        ranks.append({"rank": n, "model": entry.model, "mode": entry.mode, "score": score})
    tasks = ", ".join(name.partition(".")[0] for name in found.tasks)
    notes = [f"The run ranks {found.rank} of {len(found.rows)}, on the tasks that are comparable: {tasks}."]
    if found.partial:
        notes.append("That rank is not a fair one: the run lacks questions that the others answered.")
    if gains:
        notes.append("Thinking gain is over the same model without thinking, on all tasks.")
    if left_out := [entry.model for entry in leaderboard if not entry.comparable]:
        notes.append(f"Left out, since their summaries are not comparable: {some(left_out)}.")
    record = {"rank": found.rank, "tasks": found.tasks, "partial": found.partial, "leaderboard": ranks}
    grid = Grid(("Rank", "Model", "Mode", "Score", "Thinking gain"), rows, 3)
    return {**record, "thinking_gains": gains}, grid, notes
