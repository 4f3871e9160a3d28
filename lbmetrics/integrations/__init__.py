"""Thin adapters for harnesses and trainers. Each imports its framework only when it needs it."""

from __future__ import annotations

import importlib
from types import ModuleType

__all__ = ["embedding_server", "inspect_ai", "judge", "lm_eval", "opencompass", "trl", "verifiers", "verl"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
