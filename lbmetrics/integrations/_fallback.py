"""The user's own verl reward function, for the rows of other benchmarks."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from lbmetrics.errors import InputError, brief
from lbmetrics.integrations._event_loop import submit


class Fallback:
    def __init__(self, function: object) -> None:
        """A configuration file cannot hold a function, so it may be named as `package.module.function`."""
        try:
            found = pkgutil.resolve_name(function) if isinstance(function, str) else function
        except (ImportError, AttributeError, ValueError) as error:
            message = f"The fallback {brief(function)} did not load ({error}). Name it as package.module.function."
            raise InputError(message) from error
        if not callable(found):
            raise InputError(f"The fallback is {brief(function)}. Give a function, or package.module.function.")
        self._function: Callable[..., Any] = found

    def score(self, row: tuple[object, ...], keywords: Mapping[str, object]) -> float:
        """`row` is verl's four arguments. The function also gets those of the `keywords` that it takes."""
        parameters = inspect.signature(self._function).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        arguments = dict(zip(("data_source", "solution_str", "ground_truth", "extra_info"), row, strict=True))
        taken = {name: value for name, value in keywords.items() if takes_any or name in parameters}
        result = self._function(**arguments, **taken)
        if inspect.isawaitable(result):
            result = submit(result).result()
        try:
            return float(result["score"] if isinstance(result, Mapping) else result)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"The fallback gave {brief(result)}. Return a number, or a dict with score.") from None
