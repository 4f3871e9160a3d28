"""The small fields of a row, from the ways people write them to one form."""

from __future__ import annotations

import functools
import math
import re

from lbmetrics.base.arguments import is_missing, language_name, plain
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
