"""Telling users' functions apart by what they do, since two may have one name, as all lambdas have."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType

_DIGITS, _MOST_ITEMS = 8, 1000


def fingerprint(function: object, *, with_collections: bool = True) -> str:
    """A digest of its code and of the values that it uses. It is the same in every process of one Python version.

    Leave out the lists, sets and dicts of a function that has been called before, since one of them may be its cache.
    """
    inner = function.func if isinstance(function, partial) else function
    walk = _Walk(getattr(inner, "__module__", None), with_collections)
    return hashlib.sha256(ascii(list(walk.parts(function))).encode()).hexdigest()[:_DIGITS]


class _Walk:
    """It looks into the helpers and classes of the function's own module. Any other is known by its name."""

    def __init__(self, module: str | None, with_collections: bool) -> None:
        self._module, self._with_collections = module, with_collections
        self._seen: dict[int, object] = {}  # the values are kept, so that no later one gets the same id

    def parts(self, value: object) -> Iterator[str]:
        if value is None or isinstance(value, str | bytes | int | float):
            yield repr(value)
        elif isinstance(value, list | set | dict) and not self._with_collections:
            return
        elif isinstance(value, set | frozenset):
            yield from sorted(map(_description, value))
        elif isinstance(value, tuple) or id(value) not in self._seen:
            self._seen[id(value)] = value
            yield type(value).__name__
            for inner in islice(self._contents(value), _MOST_ITEMS):
                yield from self.parts(inner)

    def _contents(self, value: object) -> Iterator[object]:
        if isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, FunctionType) and value.__module__ == self._module:
            yield from (value.__code__, value.__defaults__, *(value.__kwdefaults__ or {}).items())
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # it is not set yet
                    yield cell.cell_contents
            yield from (value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__)
        elif isinstance(value, partial):
            yield from (value.func, value.args, *value.keywords.items())
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, list | tuple | Mapping):
            yield from value.items() if isinstance(value, Mapping) else value
        elif isinstance(value, type) and value.__module__ == self._module:
            yield from (
                entry for entry in vars(value).items() if entry[0] == "__call__" or not entry[0].startswith("__")
            )
        elif type(value).__module__ == self._module:
            yield from (type(value), *getattr(value, "__dict__", {}).items())
        else:
            yield from (_description(value), getattr(value, "__dict__", {}).get("__wrapped__"))


def _description(value: object) -> str:
    """Without an address or a path."""
    return value.__name__ if isinstance(value, ModuleType) else re.sub(r" at 0x\w+", "", repr(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _names(constant) if isinstance(constant, CodeType) else ()
