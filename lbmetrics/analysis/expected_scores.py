"""What a Pro run is unusually good or bad at: each task's score beside what published runs of its level get."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lbmetrics.analysis.leaderboard import Entry, entries_in, entry_of_report
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import counted
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Chart, Document, Grid, Picture, Point, percent
from lbmetrics.formats.plot import plotted
from lbmetrics.formats.result import Renderable, Views
from lbmetrics.results.report import Report
from lbmetrics.rows.table import Floats
from lbmetrics.suites.pro import GROUPS_WITHOUT_T4, mean_of_groups

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FEWEST_MODELS = 8  # fewer leave too few errors to measure a spread by
_USUAL_SPREADS = 2  # about 95% of the published runs lie within this many spreads of their expected score


@dataclass(frozen=True)
class TaskExpectation:
    """One primary task of a run, in fractions."""

    score: float
    expected: float
    """What a straight line through the published runs predicts from this run's mean on the other tasks."""
    spread: float
    """The root mean square error of that prediction, for published models that were left out of the fit."""
    beyond_range: bool
    """Whether the run's mean on the other tasks is above or below every published run's, so the line is extended."""

    @property
    def unusual(self) -> bool:
        return abs(self.score - self.expected) > _USUAL_SPREADS * self.spread


class TaskProfile(Renderable, Mapping[str, TaskExpectation]):
    """Each primary task but T4, by its name. Get one from `task_profile`."""

    def __init__(self, name: str, tasks: Mapping[str, TaskExpectation], protected: Collection[Path] = ()) -> None:
        self._name, self._tasks, self._protected = name, tasks, protected

    def __getitem__(self, task: str) -> TaskExpectation:
        return self._tasks[task]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def __repr__(self) -> str:
        return f"<TaskProfile: {self.verdict}>"

    @property
    def verdict(self) -> str:
        """A sentence that names the tasks that lie well outside the usual spread, or says that none does."""
        gaps = {name: task.score - task.expected for name, task in self.items() if task.unusual}
        weak = [f"{name} ({percent(gap, signed=True)})" for name, gap in gaps.items() if gap < 0]
        strong = [f"{name} ({percent(gap, signed=True)})" for name, gap in gaps.items() if gap > 0]
        findings = [f"{word} at {', '.join(tasks)}" for word, tasks in (("weak", weak), ("strong", strong)) if tasks]
        if not findings:
            return f"No task of {self._name} lies well outside the usual spread for a run of its level."
        return f"For a run of its level, {self._name} is unusually {', and unusually '.join(findings)}."

    def plot(self, path: PathLike | None = None, ax: Axes | None = None) -> Figure:
        """Draw each task's score beside the expected one, as `RunTable.plot` draws a table. It needs matplotlib."""
        return plotted(picture_of([self]), path, ax, self._protected)

    def _range_notes(self) -> list[str]:
        if not (beyond := [_short(name) for name, task in self.items() if task.beyond_range]):
            return []
        where = "every task" if len(beyond) == len(self) else ", ".join(beyond)
        return [
            f"{self._name} lies beyond the range of the published runs, so for {where} the expected score is an "
            "extrapolation, and less certain than the spread suggests."
        ]

    def _document(self) -> Document:
        rows = [
            (
                name,
                *map(percent, (task.score, task.expected)),
                percent(task.score - task.expected, signed=True),
                percent(task.spread),
                ("strong" if task.score > task.expected else "weak") if task.unusual else "",
            )
            for name, task in self.items()
        ]
        grid = Grid(("Primary task", "Score", "Expected", "Difference", "Usual spread", "Unusual"), rows)
        method = (
            "Expected is predicted from the run's other tasks, by a straight line through the published runs. "
            "The usual spread is that line's typical error. "
            f"A task is unusual if it is more than {_USUAL_SPREADS} spreads away."
        )
        return Document(f"Task profile: {self._name}", [grid], [method], lead=[self.verdict, *self._range_notes()])

    def _record(self) -> dict[str, dict[str, object]]:
        return {name: {**asdict(task), "unusual": task.unusual} for name, task in self.items()}

    def _views(self) -> Views:
        lines = [{"primary_task": name, **task} for name, task in self._record().items()]
        return Views(lambda: [self._document()], self._record, lambda: lines)


def task_profile(report: Report, leaderboard: Iterable[Entry] | PathLike) -> TaskProfile:
    """Which tasks a Pro run is unusually weak or strong at. Some tasks are hard for all, so a raw score cannot tell.

    Args:
        report: A whole run under the official profile. It needs no embedder.
        leaderboard: The folder of published summaries, or what `load_leaderboard` gave for it.

    Returns:
        For each primary task but T4, its `score`, the `expected` score, the usual `spread` around that, and whether it
        is `unusual`. The profile also has a `verdict`, `render(format)` and `plot(path, ax)`.
    """
    return profile_among(entry_of_report(report), entries_in(leaderboard), report._run.protected)


def profile_among(run: Entry, leaderboard: Sequence[Entry], protected: Collection[Path] = ()) -> TaskProfile:
    published = [entry for entry in leaderboard if entry.comparable]
    models = np.array([entry.model for entry in published])
    if len(set(models)) < _FEWEST_MODELS:
        raise InputError(
            f"The leaderboard has comparable summaries of {counted(len(set(models)), 'model')}, and a task profile "
            f"needs at least {_FEWEST_MODELS}. Name the whole published folder, which has a subfolder for each model. "
            "To set a run beside a few summaries, use `lbmetrics table`."
        )
    if run.without_t4 is None:
        raise InputError(f"{run.model} lacks questions, and a task profile needs all but T4's. Finish the run first.")
    tasks = {name: _expectation(name, run, published, models) for name in GROUPS_WITHOUT_T4}
    return TaskProfile(run.model, tasks, protected)


def _expectation(task: str, run: Entry, published: Sequence[Entry], models: np.ndarray) -> TaskExpectation:
    others = [name for name in GROUPS_WITHOUT_T4 if name != task]
    levels = np.array([mean_of_groups(entry.primary_tasks, others) for entry in published])
    scores = np.array([entry.primary_tasks[task] for entry in published])
    errors = np.empty(len(published))
    for model in set(models):  # a model's two modes are alike, so they are left out together
        left_out = models == model
        errors[left_out] = scores[left_out] - _predicted(levels[~left_out], scores[~left_out], levels[left_out])
    level = mean_of_groups(run.primary_tasks, others)
    return TaskExpectation(
        score=run.primary_tasks[task],
        expected=_predicted(levels, scores, np.array([level])).item(),
        spread=float(np.sqrt(np.mean(errors**2))),
        beyond_range=not levels.min() <= level <= levels.max(),
    )


def _predicted(levels: Floats, scores: Floats, at: Floats) -> Floats:
    """By the least-squares line, kept within the range of a score."""
    if not np.ptp(levels):
        raise InputError("The leaderboard's summaries have equal scores, so no line fits. Name the published folder.")
    return np.clip(np.polyval(np.polyfit(levels, scores, 1), at), 0, 1)


def _short(task: str) -> str:
    return task.partition(".")[0]


def picture_of(profiles: Sequence[TaskProfile]) -> Picture:
    """A panel for each run."""
    panels = []
    for profile in profiles:
        scores, expected = {}, {}
        for name, task in profile.items():
            label = _short(name) + (("↑" if task.score > task.expected else "↓") if task.unusual else "")
            reach = _USUAL_SPREADS * task.spread
            scores[label] = Point(task.score)
            expected[label] = Point(task.expected, max(task.expected - reach, 0), min(task.expected + reach, 1))
        series = {"Score": scores, "Expected from its other tasks": expected}
        panels.append(Chart(profile._name, list(scores), series, ("Primary task", "Score")))
    key = f"Error bars are {_USUAL_SPREADS} usual spreads. An arrow marks a task that lies above or below them."
    return Picture("bars", panels, " ".join([key, *(note for profile in profiles for note in profile._range_notes())]))
