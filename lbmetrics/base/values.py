"""The small fields of a row, and lists written as text, from the ways people write them to one form."""

from __future__ import annotations

import functools
import json
import math
import re
import sys
from collections.abc import Sequence

from lbmetrics.base.arguments import class_names, column, each, is_list, is_missing, language_name, plain
from lbmetrics.errors import InputError, brief

_NULL_WORDS = frozenset(("", "none", "null", "nan", "<na>", "n/a", "na", "#n/a", "\\n"))
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_TOKEN_LENGTHS = {str(size * unit): f"{size}k" for size in (8, 16, 32, 64, 128, 256) for unit in (1000, 1024)}


@functools.lru_cache(maxsize=4096, typed=True)
def folded(name: object) -> str:
    """A field's name without its case, spaces and underscores: `Bon Idx`, `bonIdx` and `bon_idx` are one name."""
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def is_null(value: object) -> bool:
    """Whether a field other than the reply and the gold holds nothing. In those two, `NA` and `None` are answers."""
    return is_missing(value) or (isinstance(value, str) and value.strip().lower() in _NULL_WORDS)


def label(value: object) -> str | None:
    if type(value) is not str:
        value = plain(value)
        if not is_missing(value) and not isinstance(value, str | int | float):
            raise InputError(f"{brief(value)} is not text or a number. Correct it, or map another field with --field.")
        if isinstance(value, float) and value.is_integer():  # a column of integers with a gap in it
            value = int(value)
    return None if is_null(value) else str(value).strip()


def whole_number(value: object) -> int | None:
    if type(value) is int and 0 <= value < 10**15:
        return value
    if (text := label(value)) is None:
        return None
    # "8,616" has a thousands separator. "8.616" may have one too, so it is refused.
    if found := re.fullmatch(r"\+?([0-9]{1,15}|[0-9]{1,3}(?:[, \xa0\u202f'][0-9]{3}){1,4})(?:[.,]00?)?", text):
        return int(re.sub(r"\D", "", found[1]))
    if re.fullmatch(r"[0-9](?:\.[0-9]{1,14})?[eE]\+?0?[0-9]", text) and float(text).is_integer():
        return int(float(text))
    raise InputError(f"{brief(value)} is not a whole number from 0 up. Write it as plain digits.")


def token_length(value: object) -> str | None:
    text = label(value)
    return text and _TOKEN_LENGTHS.get(text, text.lower().replace(" ", ""))


def language(value: object) -> str | None:
    return None if is_null(value) else language_name(value)


def known_language(value: object) -> str | None:
    """For rows that may be in any language. Only English and Chinese change how a metric splits text."""
    try:
        return language(value)
    except InputError:
        return None


def title_case(value: object) -> str | None:
    text = label(value)
    return text and text.capitalize()


def lower_case(value: object) -> str | None:
    text = label(value)
    return text and text.lower()


def stored_score(value: object) -> float | None:
    """A score or a verdict that the file holds, in whatever unit. Text, such as a metric's name, is passed over."""
    value = plain(value)
    try:
        number = _TRUTH.get(value.strip().lower(), value) if isinstance(value, str) else value
        return float(number) if math.isfinite(float(number)) else None
    except (TypeError, ValueError, OverflowError):
        return None


# Lists that were written as text: JSON, or the repr of a Python list or a NumPy array. Nothing is evaluated.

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
