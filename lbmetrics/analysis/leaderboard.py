"""Official Pro summaries as leaderboard rows, and where a run would stand among them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief
from lbmetrics.results.overview import rank_of
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import scores_by
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import PublishedSummary, load_pro_summary, mode_of
from lbmetrics.suites import pro

_NAME_THE_FOLDER = "Name the folder of LongBench Pro's published summaries, which has a subfolder for each model."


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
    partial_tasks: frozenset[str] = frozenset()
    """The primary tasks of which it lacks some questions."""
    folder: Path | None = field(default=None, compare=False, repr=False)
    """Where its summary or its predictions lie."""

    def is_same_run(self, other: Entry) -> bool:
        """Whether it is the other's own summary, as when a run is analysed beside the folder that holds it."""
        ours, theirs = self.without_t4, other.without_t4
        return bool(self.folder and self.folder == other.folder and ours and theirs and math.isclose(ours, theirs))

    @property
    def without_t4(self) -> float | None:
        """The mean of the 23 tasks that need no embedder, if it has all their questions."""
        whole = self.primary_tasks.keys() - self.partial_tasks
        is_known = whole >= set(pro.GROUPS_WITHOUT_T4)
        return pro.mean_of_groups(self.primary_tasks, pro.GROUPS_WITHOUT_T4) if is_known else None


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
    if not Path(path).exists():
        raise InputError(f"The leaderboard {path} does not exist. {_NAME_THE_FOLDER}", code="not_found")
    files = sorted(Path(path).rglob("*summary.json")) if Path(path).is_dir() else [Path(path)]
    if not files:
        raise InputError(f"{path} holds no file named *summary.json. {_NAME_THE_FOLDER}")
    return list(map(_entry, files))


def entries_in(leaderboard: Iterable[Entry] | PathLike) -> list[Entry]:
    if isinstance(leaderboard, str | os.PathLike):
        return load_leaderboard(leaderboard)
    entries = list(leaderboard) if isinstance(leaderboard, Iterable) else [leaderboard]
    if not all(isinstance(entry, Entry) for entry in entries):
        raise InputError(f"The leaderboard is {brief(leaderboard)}. {_NAME_THE_FOLDER}")
    return entries


def _entry(path: Path) -> Entry:
    mode = mode_of(path)
    model = "" if mode else path.name.removesuffix(".json").removesuffix("summary").rstrip("._")
    entry = entry_of_summary(load_pro_summary(path), model or path.absolute().parent.name, mode)
    if entry.comparable and (entry.partial_tasks or not entry.primary_tasks.keys() >= set(pro.PRIMARY_TASKS)):
        finding = f"it is not the summary of a whole run, with {pro.QUESTIONS:,} questions and every primary task"
        raise InputError(f"{finding}. Move it out of the leaderboard's folder.").at(str(path))
    return entry


def entry_of_summary(summary: PublishedSummary, model: str, mode: str = "") -> Entry:
    tasks, is_rouge_only = scores_by(summary.averages, "primary_task"), summary.settings.embedder is None
    partial_tasks = frozenset(tasks if summary.is_partial else ())  # it does not say which tasks lack questions
    is_comparable, folder = summary.disclaimer is None, _folder_of(summary.first_file)
    return Entry(model, mode, summary.overall, tasks, is_rouge_only, is_comparable, partial_tasks, folder)


def _folder_of(file: str) -> Path | None:
    return Path(file).resolve().parent if file else None


def entry_of_report(report: Report) -> Entry:
    if not isinstance(report, Report):
        raise InputError(f"The run is {brief(report)}. Give its report, which `evaluate` makes.")
    return entry_of_run(report._run)


def entry_of_run(run: Run) -> Entry:
    if not run.benchmark.reporting.has_leaderboard or run.settings.profile.switches:
        raise InputError("The leaderboard holds LongBench Pro under the official profile. Score the run that way.")
    unanswered = {task.group for task in pro.TASKS if task.name not in run.table.task}
    tasks = {name: score for name, score in scores_by(run.averages, "primary_task").items() if name not in unanswered}
    partial_tasks = frozenset(part.task.group for part in run.sheet.parts if run.sheet.is_short(part))
    name, folder = run.name or "this run", _folder_of(run.first_file)
    return Entry(name, "", run.overall, tasks, not run.has_official_t4, True, partial_tasks, folder)


def standing(report: Report, entries: Iterable[Entry] | PathLike) -> Standing:
    """Where a Pro run would stand on the leaderboard. T4 counts only if it was scored with the official embedder.

    Args:
        report: A run under the official profile.
        entries: What `load_leaderboard` gave, or the path to give it.

    Returns:
        The run's `rank`, the `tasks` that counted, and every entry's score on those in `rows`.
    """
    return rank_among(entry_of_report(report), entries_in(entries))


def rank_among(run: Entry, entries: Iterable[Entry]) -> Standing:
    everyone = [run, *(entry for entry in entries if entry.comparable and not entry.is_same_run(run))]
    same_t4 = not any(entry.rouge_only for entry in everyone)
    tasks = tuple(
        name
        for name in pro.PRIMARY_TASKS
        if (same_t4 or name != pro.SUMMARY_GROUP) and all(name in entry.primary_tasks for entry in everyone)
    )
    if not tasks:
        raise InputError("The run has no whole primary task that is comparable with the leaderboard. Score more tasks.")
    scored = [(entry, pro.mean_of_groups(entry.primary_tasks, tasks)) for entry in everyone]
    rank = rank_of(scored[0][1], (score for _, score in scored))
    rows = sorted(scored[1:], key=lambda row: -row[1])
    rows.insert(rank - 1, scored[0])
    return Standing(rank, tasks, tuple(rows), partial=not run.partial_tasks.isdisjoint(tasks))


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
