"""A run held in memory, to be scored under many profiles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError
from lbmetrics.metrics.base import Cases
from lbmetrics.profiles import Profile, get_profile
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats, Table
from lbmetrics.runs.run import Run
from lbmetrics.scoring.pipeline import prepare, replies_of
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task

Step = Mapping[str, str | Sequence[str]]
"""New values for some switches."""


def left_out(benchmark: Benchmark, table: Table, profile: Profile) -> NDArray[np.bool_]:
    """The rows that a scorer with these switches does not count at all."""
    summaries = table.task.among(*benchmark.tasks_with_embedder() if profile.summaries == "omitted" else ())
    return summaries | table.basis.among("error") if profile.errors == "omitted" else summaries


class Rescorer:
    """Scores a row again only when a switch changes what its metric sees or does."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._tasks = {name: run.grader.task(name) for name in run.table.task.values}
        self._known: dict[tuple[str, tuple[object, ...]], dict[tuple[int, object], float]] = {}
        self._remembered: set[int] = set()  # the rows whose own scores are among those known

    @property
    def text(self) -> Chunk:
        if self.run.text is None:
            raise InputError("A saved report has no text to score again. Give the predictions.", code="saved_report")
        return self.run.text

    def switches(self, rows: Positions) -> frozenset[str]:
        """The switches that can change these rows' scores."""
        table = self.run.table
        of_tasks = frozenset(switch for name in table.task.take(rows).values for switch in self._tasks[name].switches)
        return of_tasks | {"errors"} if "error" in table.basis.take(rows) else of_tasks

    def cost(self, rows: Positions) -> float:
        """For trying cheap rows first. Only the order matters."""
        counts = self.run.table.task.take(rows).counts()
        return sum(count * (self._tasks[name].metric.seconds_per_character() + 1e-9) for name, count in counts.items())

    def scores(self, rows: Positions, profile: Profile) -> Floats:
        table, own_profile = self.run.table, self.run.settings.profile
        scores = table.score[rows]
        if profile == own_profile:
            return scores
        replied = np.flatnonzero(table.basis.among("reply")[rows])
        for name, own in table.task.take(rows[replied]).members().items():
            task, chosen = self._tasks[name], rows[replied[own]].tolist()
            if any(getattr(profile, option) != getattr(own_profile, option) for option in (*task.switches, "stop")):
                if new := [row for row in chosen if row not in self._remembered]:
                    as_scored = zip(self._keys(task, new, own_profile), table.score[new].tolist(), strict=True)
                    self._known_under(task, own_profile).update(as_scored)
                    self._remembered.update(new)
                scores[replied[own]] = self._rescored(task, chosen, profile)
        return np.where(left_out(self.run.benchmark, table, profile)[rows], np.nan, scores)

    def step_by_step(self, rows: Positions, steps: Iterable[Step]) -> Iterator[Floats]:
        """The rows' scores after each step, which is taken on top of those before it."""
        profile = self.run.settings.profile
        for step in steps:
            profile = get_profile(profile, **step)
            yield self.scores(rows, profile)

    def _rescored(self, task: Task, rows: Sequence[int], profile: Profile) -> list[float]:
        text, known, keys = self.text, self._known_under(task, profile), self._keys(task, rows, profile)
        known.update((key, key[1][0]) for key in keys if isinstance(key[1], tuple))
        if new := [key for key in keys if key not in known]:
            cases = (
                (seen, text.answers[row], task.language or text.language[row], text.classes[row]) for row, seen in new
            )
            scores = task.metric_under(profile).score_all(Cases(*zip(*cases, strict=True)), profile)[0]
            known.update(zip(new, scores.tolist(), strict=True))
        return [known[key] for key in keys]

    def _keys(self, task: Task, rows: Sequence[int], profile: Profile) -> list[tuple[int, object]]:
        text = self.text
        metric = task.metric_under(profile)
        replies = zip(rows, replies_of(text, rows, profile), strict=True)
        return [(row, prepare(task, profile, reply, text.answers[row], metric)) for row, reply in replies]

    def _known_under(self, task: Task, profile: Profile) -> dict[tuple[int, object], float]:
        rules = (task.metric_under(profile), *(getattr(profile, name) for name in task.metric.switches))
        return self._known.setdefault((task.name, rules), {})
