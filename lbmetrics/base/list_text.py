"""Lists that were written as text: JSON, or the repr of a Python list or a NumPy array. Nothing is evaluated."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence

from lbmetrics.base.arguments import class_names, column, each, is_list, plain
from lbmetrics.base.values import is_null
from lbmetrics.errors import InputError, brief

_QUOTED = r"""u?'[^'\\]*(?:\\.[^'\\]*)*'|u?"[^"\\]*(?:\\.[^"\\]*)*\""""
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_ITEM = re.compile(
    rf"\s*(?:(?:np|numpy)\.\w+\(({_QUOTED}|{_NUMBER})\)|({_QUOTED}|{_NUMBER}))(?:\s*,|(?=\s)|\Z)", re.DOTALL
)
_ARRAY = re.compile(r"(?:np\.)?array\((\[.*\])(?:,\s*dtype=[^()]*)?\)", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}


def parse_list(value: object) -> object:
    """The items of a list written as text, with numbers kept as written. Anything else is handed back."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text.startswith(("array(", "np.array(")) and (array := _ARRAY.fullmatch(text)):
        text = array[1]
    is_tuple = text.startswith(("('", '("')) and text.endswith(")")
    if not text.startswith("[") and not is_tuple:
        return value
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        pass
    if (is_tuple or text.endswith("]")) and (items := _repr_items(text[1:-1].strip())) is not None:
        return items
    if re.match(r"""\[\s*['"‘“]""", text):
        raise InputError(
            f"{brief(value)} starts like a list but cannot be read as one; it may be cut off, shortened with '...', "
            "or typed with curly quotes. Write it as a JSON list."
        )
    return value


def parse_classes(value: object) -> Sequence[str] | None:
    return None if is_null(value) else class_names(parse_list(value))


def class_column(all_classes: object, size: int) -> list[Sequence[str] | None]:
    """From one list of class names for all rows, or one for each."""
    given = parse_list(plain(all_classes))
    entries = list(given) if is_list(given) else None
    if entries is None or all(isinstance(entry, str) and not entry.startswith(("['", '["')) for entry in entries):
        return [parse_classes(given if entries is None else entries)] * size
    return each(parse_classes, column(entries, "class lists", size))


def _repr_items(body: str) -> list[str] | None:
    items, position = [], 0
    while position < len(body):
        if not (found := _ITEM.match(body, position)):
            return None
        item = (found[1] or found[2]).removeprefix("u")
        items.append(_ESCAPE.sub(_unescaped, item[1:-1]) if item[0] in "'\"" else item)
        position = found.end()
    return items


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[1]) > 1 and (code := int(escape[1][1:], 16)) <= sys.maxunicode:
        return chr(code)
    return _ESCAPED.get(escape[1], escape[0])
