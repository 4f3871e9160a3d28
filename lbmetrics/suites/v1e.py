"""LongBench-E: 13 of v1's datasets, sampled evenly over lengths and reported in buckets of length."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar

import numpy as np

from lbmetrics.base.notices import Notice
from lbmetrics.statistics.averages import OVERALL, Average
from lbmetrics.statistics.table import Floats, Table
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task
from lbmetrics.suites.v1 import TASKS, LongBenchV1, categories, combined

_DATASETS = [task.name for task in TASKS if "English" in task.languages]
_SIZES = {name: 300 for name in _DATASETS if name not in ("narrativeqa", "musique", "qmsum")}


class LongBenchE(LongBenchV1):
    name, title = "v1e", "LongBench-E"
    sizes: ClassVar[Mapping[str, int]] = {**_SIZES, "qasper": 224, "multifieldqa_en": 150, "multi_news": 294}
    profile_changes: ClassVar[Mapping[str, Mapping[str, str]]] = {"kvpress": {"strip": "none"}}
    takes_length_edges = plots_lengths = True

    def aliases(self) -> Mapping[str, Task]:
        return {f"{name}_e": task for name, task in super().aliases().items() if task.name in self.sizes}

    def is_named_by(self, stem: str, folders: Collection[str]) -> bool:
        return "pred_e" in folders

    def averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        datasets, buckets = self.datasets(table, settings), self._buckets(table, settings)
        yield combined(OVERALL, OVERALL, datasets)
        yield from (combined("length", name, found) for name, found in buckets.items())
        yield from categories("category", datasets)
        yield from datasets.values()
        for name, found in buckets.items():
            yield from categories(f"category {name}", found)
            yield from found.values()

    def notices(self, table: Table, settings: Settings) -> Iterator[Notice]:
        yield from super().notices(table, settings)
        if unknown := table.length.count(None):
            yield Notice("unlabelled", f"The length buckets leave out {unknown:,} rows that have no length.")

    def official(self, table: Table, settings: Settings) -> dict[str, object]:
        """An empty bucket is null, where the official scorer writes NaN."""
        buckets = self._buckets(table, settings)
        return {
            name: {bucket: found[name].percent for bucket, found in buckets.items()}
            for name in super().official(table, settings)
        }

    def _buckets(self, table: Table, settings: Settings) -> dict[str, dict[str, Average]]:
        names, labels = self.length_labels(table, settings)
        return {name: self.datasets(table, settings, f"dataset {name}", labels.among(name), _percent) for name in names}


V1E = LongBenchE()


def _percent(scores: Floats) -> float:
    """Official quirk: LongBench-E adds and rounds with NumPy, and so differs from v1."""
    return float(round(100 * np.mean(scores), 2))
