"""Exact, fast scoring for LongBench Pro and other long-context benchmarks.

The names in `__all__`, here and in `lbmetrics.analysis`, `.compat`, `.integrations`, `.mini` and `.testing`, are
public and stay. Every other module is internal.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from lbmetrics.base.version import __version__
from lbmetrics.errors import InputError, ServiceError

if TYPE_CHECKING:
    from lbmetrics import analysis as analysis
    from lbmetrics import compat as compat
    from lbmetrics import integrations as integrations
    from lbmetrics import mini as mini
    from lbmetrics.api.accumulator import Accumulator
    from lbmetrics.api.evaluation import evaluate, evaluate_runs, explain_row, score_columns
    from lbmetrics.api.examining import audit, diagnose
    from lbmetrics.api.tables import compare, table
    from lbmetrics.auditing.audit import Audit
    from lbmetrics.base.notices import Notice
    from lbmetrics.metrics.outcomes import Explanation
    from lbmetrics.profiles import Profile, get_profile
    from lbmetrics.results.comparison import Comparison
    from lbmetrics.results.diagnosis import Diagnosis
    from lbmetrics.results.pairing import Pair
    from lbmetrics.results.report import Report
    from lbmetrics.results.tables.run_table import RunTable
    from lbmetrics.rows.averages import Figure
    from lbmetrics.scoring.scorer import Scorer, get_scorer, list_scorers, register_benchmark, register_scorer, score
    from lbmetrics.suites.benchmark import Benchmark
    from lbmetrics.text.embedder import Embedder
    from lbmetrics.text.segmentation import BilingualTokenizer, segment, tokenize

__all__ = [
    "Accumulator",
    "Audit",
    "Benchmark",
    "BilingualTokenizer",
    "Comparison",
    "Diagnosis",
    "Embedder",
    "Explanation",
    "Figure",
    "InputError",
    "Notice",
    "Pair",
    "Profile",
    "Report",
    "RunTable",
    "Scorer",
    "ServiceError",
    "__version__",
    "audit",
    "compare",
    "diagnose",
    "evaluate",
    "evaluate_runs",
    "explain_row",
    "get_profile",
    "get_scorer",
    "list_scorers",
    "register_benchmark",
    "register_scorer",
    "score",
    "score_columns",
    "segment",
    "table",
    "tokenize",
]

# Imported on first use, so that a trainer that wants one scorer does not load readers and statistics.
_HOMES = {
    "api.accumulator": ("Accumulator",),
    "api.evaluation": ("evaluate", "evaluate_runs", "explain_row", "score_columns"),
    "api.examining": ("audit", "diagnose"),
    "api.tables": ("compare", "table"),
    "auditing.audit": ("Audit",),
    "base.notices": ("Notice",),
    "text.embedder": ("Embedder",),
    "metrics.outcomes": ("Explanation",),
    "profiles": ("Profile", "get_profile"),
    "results.comparison": ("Comparison",),
    "results.diagnosis": ("Diagnosis",),
    "results.pairing": ("Pair",),
    "results.report": ("Report",),
    "results.tables.run_table": ("RunTable",),
    "scoring.scorer": ("Scorer", "get_scorer", "list_scorers", "register_benchmark", "register_scorer", "score"),
    "rows.averages": ("Figure",),
    "suites.benchmark": ("Benchmark",),
    "text.segmentation": ("BilingualTokenizer", "segment", "tokenize"),
}
_PACKAGES = ("analysis", "compat", "integrations", "mini", "testing")

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return importlib.import_module(f"{__name__}.{name}")
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
