"""Reading pickles that hold plain data, without running any code."""

from __future__ import annotations

import io
import pickle
from typing import Any, NoReturn


class _NoGlobals(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks to load {module}.{name}, and only plain data is read")


def load_plain_pickle(data: bytes) -> Any:
    """The lists, dicts, strings and numbers in a pickle. Any class or function in it is refused."""
    # Given a stream that it can look ahead in, pickle reads its old text form several times faster.
    return _NoGlobals(io.BufferedReader(io.BytesIO(data))).load()
