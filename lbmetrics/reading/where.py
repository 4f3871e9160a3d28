"""Choosing rows by `FIELD=VALUE` and `FIELD!=VALUE`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lbmetrics.arguments import language_name, plain
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.notices import some
from lbmetrics.reading.fields import dig, field_named, folded
from lbmetrics.reading.layouts import Record
from lbmetrics.reading.rows import Catalogue, Row

_ATTRIBUTES = {
    **{name: name for name in ("id", "length", "difficulty", "domain")},
    **{"bon_idx": "repeat", "contextual_requirement": "context"},
}


def _text(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "null" if value is None else str(value).strip().casefold()


@dataclass
class _Condition:
    """All that is asked of one field: it equals any of `wanted`, if there are some, and none of `unwanted`."""

    name: str
    meaning: str
    wanted: set[str] = field(default_factory=set)
    unwanted: set[str] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)

    def spellings(self, row: Row, record: Record) -> tuple[str, ...]:
        """The ways to name the row's value; none if it has no such field."""
        group = row.task.group.casefold()
        if self.meaning == "task":
            return row.task.name.casefold(), group.partition(". ")[0]
        if self.meaning in ("primarytask", "category"):
            return group, group.partition(". ")[0]
        if self.meaning == "language":
            return tuple(map(_text, row.task.languages if row.task.benchmark == "v1" else filter(None, [row.language])))
        if self.meaning in _ATTRIBUTES and (value := getattr(row, _ATTRIBUTES[self.meaning])) is not None:
            return (_text(value),)
        try:
            return (_text(dig(record, self.name)),)
        except LookupError:
            return ()


class Selection:
    def __init__(self, conditions: Sequence[str], catalogue: Catalogue) -> None:
        self._conditions: dict[str, _Condition] = {}
        self._fields: set[str] = set()
        for text in conditions:
            if not isinstance(text, str) or not (
                parts := re.fullmatch(r"\s*([^=!]+?)\s*(!=|==?)(.*)", text, re.DOTALL)
            ):
                raise InputError(f"Cannot select by {brief(text)}. Write FIELD=VALUE or FIELD!=VALUE.")
            name, operator, value = parts.groups()
            meaning = field_named(name) or folded(name)
            if meaning == "task" and (task := catalogue.find_task(value)):
                value = task.name
            elif meaning == "language":
                try:
                    value = language_name(value) or value
                except InputError as error:
                    raise InputError(f"Cannot select by {brief(text)}: {error}") from None
            condition = self._conditions.setdefault(meaning, _Condition(name, meaning))
            (condition.unwanted if operator == "!=" else condition.wanted).add(_text(value))

    def keeps(self, row: Row, record: Record) -> bool:
        keep = True
        for condition in self._conditions.values():
            spellings = condition.spellings(row, record)
            if not spellings:
                self._fields.update(map(str, record))
            for spelling in spellings:
                if len(condition.seen) < 100 or spelling in condition.wanted or spelling in condition.unwanted:
                    condition.seen.add(spelling[:200])
            # v1's code counts as both languages, so it goes only when all its spellings are unwanted.
            banned = all if condition.meaning == "language" and spellings else any
            if banned(spelling in condition.unwanted for spelling in spellings):
                keep = False
            if condition.wanted and condition.wanted.isdisjoint(spellings):
                keep = False
        return keep

    def problems(self) -> list[str]:
        """After all rows: the values that no row has. Raises for a field that no row has."""
        found = []
        for condition in self._conditions.values():
            if not condition.seen:
                hint = suggest(condition.name, (name.lstrip("=") for name in self._fields))
                raise InputError(f"No row has a field {brief(condition.name)} to select by.{hint}")
            for value in sorted((condition.wanted | condition.unwanted) - condition.seen):
                found.append(f"No row has {condition.name}={value}; there are {some(sorted(condition.seen), 12)}.")
        return found
