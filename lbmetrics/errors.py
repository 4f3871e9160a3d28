"""The errors that the library raises on purpose."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """The caller's input is wrong. The message says where, and what to do."""


class ServiceError(RuntimeError):
    """An embedding server or a judge failed, or its reply cannot be read. It never stands for a wrong answer."""


def brief(value: object, width: int = 60) -> str:
    """A value as an error message quotes it: short, and with control characters escaped."""
    try:
        text = repr(value[: width + 1] if isinstance(value, str) else value)
    except (RecursionError, ValueError):  # nested too deeply, or an integer too long to print
        text = f"a {type(value).__name__}"
    return text if len(text) <= width else text[: width - 3] + "..."


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to `name`, or nothing when none is near."""
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name)[:100].casefold(), by_folded, n=3, cutoff=0.5)
    return f" Did you mean {', '.join(by_folded[match] for match in nearest)}?" if nearest else ""


def import_extra(module: str, package: str, purpose: str) -> Any:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {package}, which did not load ({error}). Run: pip install {package}"
        ) from error
