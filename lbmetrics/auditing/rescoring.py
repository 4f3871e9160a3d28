"""A run held in memory, to be scored under many profiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lbmetrics.metrics.base import Cases
from lbmetrics.profiles import Profile
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.scoring.pipeline import prepare, with_embedder
from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.table import Floats, Table
from lbmetrics.suites.catalogue import get_task
from lbmetrics.suites.task import Task


class Rescorer:
    """Scores a row again only when a switch changes what its metric sees or does."""

    def __init__(self, run: ScoredRun) -> None:
        assert run.text is not None
        self.run, self.text = run, run.text
        self._tasks = {name: with_embedder(get_task(name), run.embedder) for name in run.table.task.values}
        self._known: dict[tuple[str, tuple[str, ...]], dict[tuple[int, object], float]] = {}
        for name, rows in run.table.task.members().items():
            keys = self._keys(self._tasks[name], rows.tolist(), run.settings.profile)
            known = self._known_under(self._tasks[name], run.settings.profile)
            known.update(zip(keys, run.table.score[rows].tolist(), strict=True))

    def switches(self, rows: Positions) -> frozenset[str]:
        """The switches that can change these rows' scores."""
        return frozenset(
            switch for name in self.run.table.task.take(rows).values for switch in self._tasks[name].switches
        )

    def scores(self, rows: Positions, profile: Profile) -> Floats:
        text, scores = self.text, self.run.table.score.copy()
        replied = rows[self.run.table.basis.among("reply")[rows]]
        for name, own in self.run.table.task.take(replied).members().items():
            task = self._tasks[name]
            known, keys = self._known_under(task, profile), self._keys(task, replied[own].tolist(), profile)
            known.update((key, key[1][0]) for key in keys if isinstance(key[1], tuple))
            if new := [key for key in keys if key not in known]:
                cases = ((seen, text.answers[row], text.language[row], text.classes[row]) for row, seen in new)
                found = task.metric.score_all(Cases(*zip(*cases, strict=True)), profile)[0]
                known.update(zip(new, found.tolist(), strict=True))
            scores[replied[own]] = [known[key] for key in keys]
        return scores[rows]

    def table(self, scores: Floats) -> Table:
        return replace(self.run.table, score=np.array(scores))

    def _keys(self, task: Task, rows: Sequence[int], profile: Profile) -> list[tuple[int, object]]:
        return [(row, prepare(task, profile, self.text.reply[row], self.text.answers[row])) for row in rows]

    def _known_under(self, task: Task, profile: Profile) -> dict[tuple[int, object], float]:
        return self._known.setdefault((task.name, tuple(getattr(profile, name) for name in task.metric.switches)), {})
