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
    from lbmetrics.analysis.comparison import Comparison, compare
    from lbmetrics.analysis.pairs import Pair
    from lbmetrics.analysis.tables.making import table
    from lbmetrics.analysis.tables.run_table import RunTable
    from lbmetrics.auditing.audit import Audit, audit
    from lbmetrics.base.notices import Notice
    from lbmetrics.embedding.embedder import Embedder
    from lbmetrics.metrics.explanation import Explanation
    from lbmetrics.profiles import Profile, get_profile
    from lbmetrics.runs.columns import score_columns
    from lbmetrics.runs.diagnosis import Diagnosis, diagnose
    from lbmetrics.runs.evaluation import evaluate, evaluate_runs
    from lbmetrics.runs.explaining import explain_row
    from lbmetrics.runs.report import Report
    from lbmetrics.scoring.registry import get_scorer, list_scorers, register_benchmark, register_scorer, score
    from lbmetrics.scoring.scorer import Scorer
    from lbmetrics.statistics.averages import Figure
    from lbmetrics.suites.benchmark import Benchmark
    from lbmetrics.text.segmentation import segment
    from lbmetrics.text.tokens import BilingualTokenizer, tokenize

__all__ = [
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
    "analysis.comparison": ("Comparison", "compare"),
    "analysis.pairs": ("Pair",),
    "analysis.tables.making": ("table",),
    "analysis.tables.run_table": ("RunTable",),
    "auditing.audit": ("Audit", "audit"),
    "base.notices": ("Notice",),
    "embedding.embedder": ("Embedder",),
    "metrics.explanation": ("Explanation",),
    "profiles": ("Profile", "get_profile"),
    "runs.columns": ("score_columns",),
    "runs.diagnosis": ("Diagnosis", "diagnose"),
    "runs.evaluation": ("evaluate", "evaluate_runs"),
    "runs.explaining": ("explain_row",),
    "runs.report": ("Report",),
    "scoring.registry": ("get_scorer", "list_scorers", "register_benchmark", "register_scorer", "score"),
    "scoring.scorer": ("Scorer",),
    "statistics.averages": ("Figure",),
    "suites.benchmark": ("Benchmark",),
    "text.segmentation": ("segment",),
    "text.tokens": ("BilingualTokenizer", "tokenize"),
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
