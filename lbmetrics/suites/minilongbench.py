"""MiniLongBench: 237 of v1's items, with a scorer of its own."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import ClassVar

from lbmetrics.suites.task import Task
from lbmetrics.suites.v1 import CATEGORY_OF, LongBenchV1

_SIZES_IN_V1_ORDER = (6, 9, 7, 15, 13, 13, 7, 6, 12, 6, 11, 6, 8, 12, 15, 8, 4, 15, 15, 26, 23)


class MiniLongBench(LongBenchV1):
    name, title = "mini", "MiniLongBench"
    sizes: ClassVar[Mapping[str, int]] = dict(zip(CATEGORY_OF, _SIZES_IN_V1_ORDER, strict=True))
    default_profile = "minilongbench"

    def aliases(self) -> Mapping[str, Task]:
        return {}

    def is_named_by(self, stem: str, folders: Collection[str]) -> bool:
        return stem.startswith("minilongbench")


MINILONGBENCH = MiniLongBench()
