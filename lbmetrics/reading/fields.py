"""Which of a record's fields holds what."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Any

from lbmetrics.arguments import plain
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.notices import some
from lbmetrics.reading.layouts import Record, pinned

# For each field, the names that it goes by, the likeliest first.
ALIASES: Mapping[str, tuple[str, ...]] = {
    "prediction": (
        *("prediction", "pred", "response", "predicted_answer", "completion", "output", "model_output"),
        *("model_answer", "model_response", "generation", "generated_text", "reply", "messages"),
    ),
    "answer": ("answer", "answers", "gold", "ground_truth", "gts", "references", "reference", "target", "label"),
    "task": ("secondary_task", "task", "dataset", "data_source", "task_name"),
    "id": ("id", "question_id", "example_id", "sample_id"),
    "bon_idx": ("bon_idx", "repeat"),
    "language": ("language", "lang"),
    "length": ("token_length", "length"),
    "difficulty": ("difficulty",),
    "contextual_requirement": ("contextual_requirement", "context_requirement"),
    "domain": ("domain",),
    "all_classes": ("all_classes",),
    "judge": ("judge",),
    "score": ("metric", "score"),
}
_SIGNS = {"v2": ("judge", "sub_domain", "choice_A"), "pro": ("bon_idx", "token_length", "primary_task")}

Plan = Mapping[str, tuple[Any, ...]]


def folded(name: object) -> str:
    """A field's name without its case, spaces and underscores: `Bon Idx`, `bonIdx` and `bon_idx` are one name."""
    return re.sub(r"[\s_\-\ufeff]+", "", str(name)).casefold()


_FIELD_OF = {folded(alias): field for field, aliases in ALIASES.items() for alias in aliases}


def field_named(name: str) -> str | None:
    return _FIELD_OF.get(folded(name))


@functools.lru_cache(maxsize=256)
def plan(keys: tuple[Any, ...]) -> Plan:
    """For each field, the keys that may hold it, the likeliest first."""
    by_name: dict[str, list[Any]] = {}
    for key in keys:
        by_name.setdefault(folded(key), []).append(key)
    found = {}
    for field, aliases in {**ALIASES, **_SIGNS, "error": ("error",)}.items():
        named = tuple(key for alias in aliases for key in by_name.get(folded(alias), ()))
        found[field] = (f"={field}",) if f"={field}" in keys else named
    return found


def header_score(names: list[str], mapping: Mapping[str, str]) -> int:
    """How many of a line's cells are field names, or 0 if too few are for it to be a header."""
    mapped = set(map(folded, mapping.values()))
    known = sum(folded(name) in _FIELD_OF or folded(name) in mapped for name in names)
    return known if known >= 2 or "judge" in map(folded, names) else 0


def checked_mapping(fields: Mapping[str, str] | None) -> dict[str, str]:
    mapping = {}
    for name, path in (fields or {}).items():
        if not (field := field_named(name)):
            raise InputError(f"No field {brief(name)} can be mapped.{suggest(name, ALIASES)} Use {', '.join(ALIASES)}.")
        mapping[field] = path
    return mapping


def mapped(row: Record, original: Record, mapping: Mapping[str, str], *, required: bool) -> Record:
    """The row, with each mapped field taken from its column or dotted path."""
    values, taken = {}, set()
    for field, path in mapping.items():
        for source in (original, row):
            try:
                values[field] = dig(source, path)
                taken.add(folded(path))
                break
            except LookupError:
                continue
        if required and field not in values:
            raise InputError(
                f"field {brief(path)} is missing; the row has {field_list(row)}. Correct --field {field}=."
            )
    # A column that was mapped no longer means what its own name says.
    return {**{key: value for key, value in row.items() if folded(key) not in taken}, **pinned(**values)}


def dig(record: Any, path: str) -> Any:
    """The value under a name or a dotted path, such as `choices.0.text`."""
    if isinstance(record, Mapping):
        if path in record:
            return record[path]
        for key in record:
            if folded(key) == folded(path):
                return record[key]
    elif isinstance(record := plain(record), list) and re.fullmatch(r"-?[0-9]{1,9}", path):
        return record[int(path)]
    first, dot, rest = path.partition(".")
    if not dot:
        raise KeyError(path)
    return dig(dig(record, first), rest)


def field_list(record: Record) -> str:
    return some((brief(str(key).lstrip("="), 30) for key in record), 15) or "no fields"
