"""What the adapters share: a harness's own record is read just as its log would be, so the two score alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from lbmetrics import arguments, registry
from lbmetrics.embedding.embedder import as_embedder
from lbmetrics.metrics.base import Explanation
from lbmetrics.profiles import Profile, get_profile, profile_for
from lbmetrics.reading.file_names import NameHints
from lbmetrics.reading.layouts import pinned
from lbmetrics.reading.row_builder import RowBuilder
from lbmetrics.reading.rows import Row
from lbmetrics.reports.scoring import row_columns
from lbmetrics.scorer import Scorer, results


class Scored(NamedTuple):
    row: Row
    score: float
    status: str


def record(question: Mapping[str, Any] | None, reply: Any, gold: Any = None) -> dict[str, Any]:
    """A question's fields with a reply, and with the gold if the harness hands that over apart."""
    fields = {**(question or {}), **pinned(prediction=reply)}
    if isinstance(gold, Mapping):  # for trec and lsht
        return {**fields, **pinned(answer=gold.get("answers"), all_classes=gold.get("all_classes"))}
    return fields if gold is None else {**fields, **pinned(answer=gold)}


class Scoring:
    """Picklable, and safe in threads. `task` is for records that name none."""

    def __init__(self, profile: str | Profile, embedder: Any = None, task: str | None = None) -> None:
        self._profile, self._task = get_profile(profile), task
        self._embedder = None if embedder is None else as_embedder(embedder)
        if task is not None:
            registry.get_task(task)

    def row(self, fields: Mapping[str, Any]) -> Row:
        return RowBuilder(registry, NameHints(), self._task).build(fields)

    def batch(self, records: Iterable[Mapping[str, Any]]) -> list[Scored]:
        rows = arguments.each(self.row, records)
        by_scorer: dict[tuple[str, str], list[int]] = {}
        for index, row in enumerate(rows):
            by_scorer.setdefault((row.task.name, row.benchmark), []).append(index)
        scored: dict[int, Scored] = {}
        for indices in by_scorer.values():
            own = [rows[index] for index in indices]
            scores, statuses = results(self._scorer(own[0]), *row_columns(own))
            scored.update(zip(indices, map(Scored, own, scores.tolist(), statuses.tolist()), strict=True))
        return [scored[index] for index in range(len(rows))]

    def score(self, fields: Mapping[str, Any]) -> float:
        return self.batch([fields])[0].score

    def explain(self, row: Row) -> Explanation:
        return self._scorer(row).explain(row.reply, row.answers, row.language, row.classes)

    def _scorer(self, row: Row) -> Scorer:
        profile = profile_for(row.benchmark, self._profile, {})
        return registry.make_scorer(registry.get_task(row.task.name), profile, self._embedder)
