"""Exact, fast scoring for LongBench Pro, v1, E, v2 and MiniLongBench.

The names in `__all__`, here and in `lbmetrics.analysis`, `.integrations`, `.mini` and `.testing`, are public and stay.
Every other module is internal.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from lbmetrics.errors import InputError, ServiceError
from lbmetrics.version import __version__

if TYPE_CHECKING:
    from lbmetrics import analysis as analysis
    from lbmetrics import integrations as integrations
    from lbmetrics import mini as mini
    from lbmetrics.auditing.audit import audit
    from lbmetrics.columns import score_columns
    from lbmetrics.embedding.embedder import Embedder
    from lbmetrics.evaluation import evaluate, evaluate_runs
    from lbmetrics.explaining import explain_row
    from lbmetrics.metrics.base import Explanation
    from lbmetrics.profiles import Profile, get_profile
    from lbmetrics.registry import get_scorer, list_scorers, register_scorer, score
    from lbmetrics.reports.report import Report
    from lbmetrics.scorer import Scorer
    from lbmetrics.statistics.comparison import Comparison, compare
    from lbmetrics.text.segmentation import segment
    from lbmetrics.text.tokens import BilingualTokenizer, tokenize

__all__ = [
    "BilingualTokenizer",
    "Comparison",
    "Embedder",
    "Explanation",
    "InputError",
    "Profile",
    "Report",
    "Scorer",
    "ServiceError",
    "__version__",
    "audit",
    "compare",
    "evaluate",
    "evaluate_runs",
    "explain_row",
    "get_profile",
    "get_scorer",
    "list_scorers",
    "register_scorer",
    "score",
    "score_columns",
    "segment",
    "tokenize",
]

# Imported on first use, so that a trainer that wants one scorer does not load readers and statistics.
_HOMES = {
    "auditing.audit": ("audit",),
    "columns": ("score_columns",),
    "embedding.embedder": ("Embedder",),
    "evaluation": ("evaluate", "evaluate_runs"),
    "explaining": ("explain_row",),
    "metrics.base": ("Explanation",),
    "profiles": ("Profile", "get_profile"),
    "registry": ("get_scorer", "list_scorers", "register_scorer", "score"),
    "reports.report": ("Report",),
    "scorer": ("Scorer",),
    "statistics.comparison": ("Comparison", "compare"),
    "text.segmentation": ("segment",),
    "text.tokens": ("BilingualTokenizer", "tokenize"),
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> Any:
        if name in ("analysis", "integrations", "mini", "testing"):
            return importlib.import_module(f"{__name__}.{name}")
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
