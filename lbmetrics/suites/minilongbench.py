"""MiniLongBench: 237 of v1's items, with a scorer of its own."""

from __future__ import annotations

from dataclasses import replace

from lbmetrics.rows.index import Index
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import Tools
from lbmetrics.suites.v1 import V1

_SIZES_IN_V1_ORDER = (6, 9, 7, 15, 13, 13, 7, 6, 12, 6, 11, 6, 8, 12, 15, 8, 4, 15, 15, 26, 23)

MINILONGBENCH = Benchmark(
    "mini",
    V1.tasks,
    title="MiniLongBench",
    sizes=dict(zip(V1.task_names, _SIZES_IN_V1_ORDER, strict=True)),
    fields=V1.fields,
    breakdowns=V1.breakdowns,
    mean=tuple(V1.means.values()),
    lengths=V1.lengths,
    files=replace(V1.files, marks=("minilongbench*",), prefixes=("minilongbench",)),
    questions=replace(V1.questions, index=Index("mini", "length")),
    tools=Tools(default_profile="minilongbench"),
    reporting=V1.reporting,
    variant_of=V1,
)
