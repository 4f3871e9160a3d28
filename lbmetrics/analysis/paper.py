"""The analyses of LongBench Pro's paper, and how they are shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from lbmetrics.analysis.expected_scores import TaskProfile, profile_among
from lbmetrics.analysis.leaderboard import Entry, Standing, entry_of_run, entry_of_summary, rank_among, thinking_gains
from lbmetrics.base.arguments import language_name
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, Grid, interval, p_text, percent
from lbmetrics.formats.result import Views
from lbmetrics.results.overview import curve, effective_length, effective_length_sentence, place_sentence
from lbmetrics.results.pairing import pair_up
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import SIGNIFICANT, Bootstrap, Figure, Stratum, figures, p_values, scores_by
from lbmetrics.rows.table import mean
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.runs.storage import PublishedSummary, RunOrSummary, without_summaries
from lbmetrics.suites import pro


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


def analysis_views(runs: Mapping[str, RunOrSummary], threshold: float, leaderboard: Sequence[Entry]) -> Views:
    """CSV is one table, so it holds the curves alone."""
    documents, records, lines = [], {}, []
    for name, run in runs.items():
        findings = _of_run(run) if isinstance(run, Run) else _of_summary(run)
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
        document = Document(f"Analysis: {name}", grids, [*notes, f"Signature: {signature}"])
        if leaderboard:
            place, place_record = _on_the_leaderboard(name, run, leaderboard)
            record.update(place_record)
            document = document._replace(
                lead=place.lead, grids=[*place.grids, *grids], notes=[*place.notes, *document.notes]
            )
        documents.append(document)
    whole: Mapping[str, object] = next(iter(records.values())) if len(records) == 1 else {"runs": records}
    warnings = list(map(asdict, warnings_of(without_summaries(runs))))
    return Views(lambda: documents, lambda: {**whole, "warnings": warnings}, lambda: lines)


def _of_run(run: Run) -> _Findings:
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
    return _Findings(run.signature, curves, record, notes)


def _of_summary(summary: PublishedSummary) -> _Findings:
    by_length = (average for average in summary.averages if average.breakdown == "token_length")
    points = [replace(figure, breakdown="length") for figure in figures(by_length, Bootstrap(0))]
    signature, record, notes = "none, since this is an official summary", {}, []
    if len(languages := scores_by(summary.averages, "language")) == 2:
        difference = languages["English"] - languages["Chinese"]
        record["language_gap"] = {"difference": difference}
        notes.append(f"{_gap_words(difference)}. A summary has no rows to test that on.")
    if summary.disclaimer:
        signature = summary.disclaimer.signature
        notes.append(summary.disclaimer.sentence)
    return _Findings(signature, {"All": points}, record, notes)


def _gap_words(difference: float) -> str:
    return f"English scores {percent(abs(difference))} points {'higher' if difference >= 0 else 'lower'} than Chinese"


def _entry_of(name: str, run: RunOrSummary) -> Entry:
    if isinstance(run, Run):
        return entry_of_run(run)
    if run.disclaimer:
        raise InputError(f"{name} cannot be ranked. {run.disclaimer.sentence} Give its predictions instead.")
    return entry_of_summary(run, name)


def profiles_of(runs: Mapping[str, RunOrSummary], leaderboard: Sequence[Entry]) -> list[TaskProfile]:
    return [profile_among(_entry_of(name, run), leaderboard) for name, run in runs.items()]


def _on_the_leaderboard(
    name: str, run: RunOrSummary, leaderboard: Sequence[Entry]
) -> tuple[Document, dict[str, object]]:
    """A run's place and its task profile, for people and as JSON."""
    entry = _entry_of(name, run)
    doubts = run.objections_without_t4 if isinstance(run, Run) else []
    place, record = _place(rank_among(entry, leaderboard), leaderboard, doubts)
    if entry.without_t4 is None:
        note = "There is no task profile, because the run lacks some of the questions outside T4."
        return place._replace(notes=[*place.notes, note]), {**record, "task_profile": None}
    profile = profile_among(entry, leaderboard)
    tasks = profile._document()
    both = Document("", [*tasks.grids, *place.grids], [*tasks.notes, *place.notes], lead=[*place.lead, *tasks.lead])
    return both, {**record, "task_profile": profile._record()}


def _place(found: Standing, leaderboard: Sequence[Entry], doubts: Sequence[str]) -> tuple[Document, dict[str, object]]:
    gains, ranks, rows = thinking_gains(leaderboard), [], []
    for n, (entry, score) in enumerate(found.rows, 1):
        gain = percent(gains[entry.model], signed=True) if entry.mode == "thinking" and entry.model in gains else ""
        place, star = (f"{n} (yours)", "*" * found.partial) if n == found.rank else (str(n), "")
        rows.append((place, entry.model, entry.mode, percent(score) + star, gain))
        names = {"model": entry.model, "mode": entry.mode}
        ranks.append({"rank": n, **names, "score": score, "without_t4": entry.without_t4})
    title, basis = "Score", f"on {', '.join(name.partition('.')[0] for name in found.tasks)}"
    notes = []
    if found.tasks == pro.PRIMARY_TASKS:
        title, basis = "Overall", "overall"
    elif found.tasks == pro.GROUPS_WITHOUT_T4:
        title, basis = "Without T4", "without T4"
        notes.append("Without T4 is the mean of the 23 tasks that need no embedder.")
    if gains:
        notes.append("Thinking gain is over the same model without thinking, on all tasks.")
    if left_out := [entry.model for entry in leaderboard if not entry.comparable]:
        notes.append(f"Left out, since their summaries are not comparable: {some(left_out)}.")
    yours, score = found.rows[found.rank - 1]
    others = [(entry.model, points) for entry, points in found.rows if entry is not yours]
    doubts = doubts or (["it lacks questions that the others have"] if found.partial else [])
    around_yours = [line for line in (found.rank - 1, found.rank) if 0 < line < len(rows)]
    grid = Grid(("Rank", "Model", "Mode", title, "Thinking gain"), rows, 3, rules=around_yours)
    record = {"rank": found.rank, "without_t4": yours.without_t4, "tasks": found.tasks, "partial": found.partial}
    document = Document("", [grid], notes, lead=[place_sentence(yours.model, score, others, basis, doubts)])
    return document, {**record, "leaderboard": ranks, "thinking_gains": gains}
