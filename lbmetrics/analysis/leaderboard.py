"""Official Pro summaries as leaderboard rows, and where a run would stand among them."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import scores_by
from lbmetrics.runs.run import official_embedder
from lbmetrics.runs.storage import PublishedSummary, load_pro_summary, mode_of
from lbmetrics.suites import pro
from lbmetrics.text.embedder import OFFICIAL_MODEL

_SHARES = Counter(task.group for task in pro.TASKS)  # every secondary task has as many questions


@dataclass(frozen=True)
class Entry:
    model: str
    mode: str
    """`thinking`, `nonthinking`, or empty."""
    overall: float
    primary_tasks: Mapping[str, float]
    rouge_only: bool = False
    comparable: bool = True
    """False for a summary that says that it is not. It is never ranked."""


@dataclass(frozen=True)
class Standing:
    rank: int
    tasks: tuple[str, ...]
    """The primary tasks that every score here is taken over."""
    rows: tuple[tuple[Entry, float], ...]
    """Each entry with its score on those tasks, the best first. The run is at `rank`."""
    partial: bool
    """Whether the run lacks some questions of those tasks, which the other entries all answered."""


def load_leaderboard(path: PathLike) -> list[Entry]:
    """Read official Pro summaries.

    Args:
        path: One summary file, or a folder laid out as MODEL/MODE_..._summary.json.

    Returns:
        An entry for each, with its `model`, `mode`, `overall` score and `primary_tasks`.
    """
    files = sorted(Path(path).rglob("*summary.json")) if Path(path).is_dir() else [Path(path)]
    if not files:
        raise InputError(f"{path} holds no file named *summary.json. Name a folder of official summaries.")
    return list(map(_entry, files))


def _entry(path: Path) -> Entry:
    mode = mode_of(path)
    model = "" if mode else path.name.removesuffix(".json").removesuffix("summary").rstrip("._")
    return entry_of(load_pro_summary(path), model or path.absolute().parent.name, mode)


def entry_of(summary: PublishedSummary, model: str, mode: str = "") -> Entry:
    tasks, is_rouge_only = scores_by(summary.averages, "primary_task"), summary.settings.embedder is None
    return Entry(model, mode, summary.overall, tasks, is_rouge_only, comparable=summary.disclaimer is None)


def standing(report: Report, entries: Iterable[Entry] | PathLike) -> Standing:
    """Where a Pro run would stand on the leaderboard. T4 counts only if it was scored with the official embedder.

    Args:
        report: A run under the official profile.
        entries: What `load_leaderboard` gave, or the path to give it.

    Returns:
        The run's `rank`, the `tasks` that counted, and every entry's score on those in `rows`.
    """
    scored_run = report._run
    if not scored_run.benchmark.reporting.has_leaderboard or report.profile.switches:
        raise InputError("The leaderboard holds LongBench Pro under the official profile. Score the run that way.")
    ours = scores_by(scored_run.averages, "primary_task")
    has_official_t4 = official_embedder(scored_run.settings.embedder) == OFFICIAL_MODEL
    unanswered = {task.group for task in pro.TASKS if task.name not in scored_run.table.task}
    whole = {name: score for name, score in ours.items() if name not in unanswered}
    run = Entry(report.name or "this run", "", report.overall, whole, rouge_only=not has_official_t4)
    found = rank_among(run, load_leaderboard(entries) if isinstance(entries, str | os.PathLike) else entries)
    asked = scored_run.table.questions.labels(scored_run.table.group).count(*found.tasks)
    return replace(found, partial=asked < sum(_SHARES[name] for name in found.tasks) * pro.QUESTIONS // len(pro.TASKS))


def rank_among(run: Entry, entries: Iterable[Entry]) -> Standing:
    everyone = [run, *(entry for entry in entries if entry.comparable)]
    same_t4 = not any(entry.rouge_only for entry in everyone)
    tasks = tuple(
        name
        for name in pro.PRIMARY_TASKS
        if (same_t4 or name != pro.SUMMARY_GROUP) and all(name in entry.primary_tasks for entry in everyone)
    )
    if not tasks:
        raise InputError("The run has no whole primary task that is comparable with the leaderboard. Score more tasks.")
    total = sum(_SHARES[name] for name in tasks)
    scored = [(e, math.fsum(_SHARES[name] * e.primary_tasks[name] for name in tasks) / total) for e in everyone]
    rows = tuple(sorted(scored, key=lambda row: -row[1]))
    rank = next(rank for rank, (entry, _) in enumerate(rows, 1) if entry is run)
    return Standing(rank, tasks, rows, partial=False)


def thinking_gains(entries: Iterable[Entry]) -> dict[str, float]:
    """What thinking adds to each model of the leaderboard. For two runs of your own, use `compare`.

    Args:
        entries: What `load_leaderboard` gave.

    Returns:
        For each model that has both modes, its thinking score minus its non-thinking one.
    """
    scores = {(entry.model, entry.mode): entry.overall for entry in entries if entry.comparable}
    return {
        model: score - scores[model, "nonthinking"]
        for (model, mode), score in scores.items()
        if mode == "thinking" and (model, "nonthinking") in scores
    }
