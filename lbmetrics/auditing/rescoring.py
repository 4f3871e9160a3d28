"""A run held in memory, to be scored under many profiles."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lbmetrics.evaluation import Run
from lbmetrics.metrics.base import Cases
from lbmetrics.profiles import Profile
from lbmetrics.reports.scoring import TableBuilder
from lbmetrics.reports.table import Table
from lbmetrics.scorer import prepare


class Rescorer:
    """Scores a row again only when a switch changes what its metric sees or does."""

    def __init__(self, run: Run) -> None:
        self.rows = list(run.rows)
        self._scorer = functools.cache(run.scorer)
        self.report = run.report(TableBuilder(self._scorer).build(self.rows))
        self._known: dict[tuple[str, tuple[str, ...]], dict[tuple[int, object], float]] = {}
        for name, rows in self.by_task(range(len(self.rows))).items():
            keys = self._keys(name, rows, self.report.profile)
            self._known_under(name, self.report.profile).update(
                zip(keys, self.report.scores[rows].tolist(), strict=True)
            )

    def by_task(self, rows: Sequence[int]) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for row in rows:
            found.setdefault(self.rows[row].task.name, []).append(row)
        return found

    def switches(self, rows: Sequence[int]) -> frozenset[str]:
        """The switches that can change these rows' scores."""
        return frozenset(switch for name in self.by_task(rows) for switch in self._scorer(name)._task.switches)

    def scores(self, rows: Sequence[int], profile: Profile) -> NDArray[np.float64]:
        scores = self.report.scores.copy()
        for name, own in self.by_task([row for row in rows if self.rows[row].basis == "reply"]).items():
            known, keys = self._known_under(name, profile), self._keys(name, own, profile)
            known.update((key, key[1][0]) for key in keys if isinstance(key[1], tuple))
            if new := [key for key in keys if key not in known]:
                cases = ((text, self.rows[r].answers, self.rows[r].language, self.rows[r].classes) for r, text in new)
                found = self._scorer(name)._task.metric.score_many(Cases(*zip(*cases, strict=True)), profile)[0]
                known.update(zip(new, found.tolist(), strict=True))
            scores[own] = [known[key] for key in keys]
        return scores[list(rows)]

    def table(self, scores: NDArray[np.float64]) -> Table:
        return replace(self.report._table, score=tuple(scores.tolist()))

    def _keys(self, name: str, rows: Sequence[int], profile: Profile) -> list[tuple[int, object]]:
        task = self._scorer(name)._task
        return [(row, prepare(task, profile, self.rows[row].reply, self.rows[row].answers)) for row in rows]

    def _known_under(self, name: str, profile: Profile) -> dict[tuple[int, object], float]:
        values = tuple(getattr(profile, switch) for switch in self._scorer(name)._task.metric.switches)
        return self._known.setdefault((name, values), {})
