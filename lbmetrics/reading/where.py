"""Choosing rows by `FIELD=VALUE` and `FIELD!=VALUE`, and by comparing numbers, as in `score<0.5`."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from lbmetrics.base.arguments import language_name, plain
from lbmetrics.base.notices import Notice, some
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.reading.fields import dig, field_named
from lbmetrics.reading.records import Record
from lbmetrics.rows.table import Chunk, Table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task

RESULT_FIELDS = frozenset(("score", "status", "cause"))
_COLUMNS = {
    **{name: name for name in ("id", "length", "difficulty", "domain", "language")},
    "bon_idx": "repeat",
    "contextual_requirement": "context",
}
_MOST_VALUES_REMEMBERED = 100
_CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(!=|==?|[<>]=?)(.*)", re.DOTALL)
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_Spellings = tuple[str, ...]
"""The ways to name one row's value. There are none if the row has no such field."""


def _text(value: object) -> str:
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "null" if value is None else str(value).strip().casefold()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def is_about_results(condition: str, own_fields: Container[str] = ()) -> bool:
    """Whether it can be judged only after scoring. A field that the rows have themselves comes first."""
    parts = _CONDITION.fullmatch(condition) if isinstance(condition, str) else None
    name = folded(parts[1]) if parts else ""
    return name in RESULT_FIELDS and name not in own_fields


@dataclass
class _Condition:
    """All that is asked of one field: it equals any of `wanted`, if there are some, and none of `unwanted`."""

    name: str
    meaning: str
    wanted: set[str] = field(default_factory=set)
    unwanted: set[str] = field(default_factory=set)
    bounds: list[tuple[str, float]] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)

    def spellings(self, rows: Chunk | Table, benchmark: Benchmark, others: Record) -> Iterator[_Spellings]:
        of_task = {name: self.of_task(benchmark.tasks_by_name[name]) for name in set(rows.task)}
        labels = getattr(rows, _COLUMNS[self.meaning]) if self.meaning in _COLUMNS else [None] * len(rows)
        starts = (folded(self.name), folded(self.name.partition(".")[0]))
        columns = {key: column for key, column in {**others, **rows.custom}.items() if folded(key) in starts}
        for row, (task, label) in enumerate(zip(rows.task, labels, strict=True)):
            if of_task[task] or label is not None:
                yield of_task[task] or (_text(label),)
                continue
            try:
                yield (self.spelt(dig({key: column[row] for key, column in columns.items()}, self.name)),)
            except LookupError:
                yield ()

    def spelt(self, value: object) -> str:
        """A language may be written as its code. Any other language is taken as it is written."""
        if self.meaning == "language":
            with suppress(InputError):
                value = language_name(value) or value
        return _text(value)

    def of_task(self, task: Task) -> _Spellings:
        group = task.group.casefold()
        number = group.partition(". ")[0]  # T4, of "T4. Summarization & Synthesis"
        if self.meaning == "task":
            return task.name.casefold(), number
        if self.meaning in ("primarytask", "category") and task.group != task.name:
            return group, number
        return tuple(map(_text, task.languages)) if self.meaning == "language" else ()

    def holds(self, spellings: _Spellings) -> bool:
        for spelling in spellings:
            if len(self.seen) < _MOST_VALUES_REMEMBERED or spelling in self.wanted | self.unwanted:
                self.seen.add(spelling[:200])
        # v1's code counts as both languages, so it goes only when all its spellings are unwanted.
        is_banned = all if self.meaning == "language" and spellings else any
        if is_banned(spelling in self.unwanted for spelling in spellings):
            return False
        if not all(spellings and _COMPARISONS[sign](_number(spellings[0]), bound) for sign, bound in self.bounds):
            return False
        return not self.wanted or not self.wanted.isdisjoint(spellings)


class Selection:
    def __init__(self, conditions: Iterable[str] = (), own_columns: Collection[str] = ()) -> None:
        """`own_columns` are a user's, which keep their meaning even under a name such as `dataset`."""
        self._conditions: dict[str, _Condition] = {}
        self._fields: set[str] = set()
        for text in conditions:
            parts = _CONDITION.fullmatch(text) if isinstance(text, str) else None
            if not parts:
                raise InputError(f"Cannot select by {brief(text)}. Write FIELD=VALUE, FIELD!=VALUE or FIELD<NUMBER.")
            name, sign, value = parts.groups()
            meaning = field_named(name) or folded(name)
            if folded(name) in map(folded, own_columns):
                meaning = f"own {folded(name)}"
            if meaning == "task" and (tasks := catalogue.find_all(value)):
                value = tasks[0].task.name
            condition = self._conditions.setdefault(meaning, _Condition(name, meaning))
            if sign in _COMPARISONS or (meaning == "score" and not math.isnan(_number(value))):
                if math.isnan(number := _number(value)):
                    raise InputError(f"Cannot select by {brief(text)}. Give a number, as in score<0.5.")
                value = _text(number)
            if sign in _COMPARISONS:
                condition.bounds.append((sign, float(value)))
            else:
                (condition.unwanted if sign == "!=" else condition.wanted).add(condition.spelt(value))

    def check_values(self, known: Mapping[str, Collection[str]], largest_score: float) -> None:
        """Refuse a result that no row could have, such as a mistyped cause or a score in percent."""
        for meaning, condition in self._conditions.items():
            given = condition.wanted | condition.unwanted
            for value in given.difference(known.get(meaning, given)):
                hint = f"{suggest(value, known[meaning])} Use one of: {', '.join(known[meaning])}."
                raise InputError(f"There is no {meaning} {brief(value)}.{hint}")
            numbers = (*map(_number, given), *(bound for _, bound in condition.bounds))
            if meaning == "score" and not all(number <= largest_score for number in numbers):
                raise InputError("Cannot select by that score. Give a number from 0 to 1, as in score<0.5.")

    def asks_for(self, meaning: str) -> bool:
        return meaning in self._conditions

    def __bool__(self) -> bool:
        return bool(self._conditions)

    def kept(self, rows: Chunk | Table, benchmark: Benchmark, others: Record) -> Sequence[int]:
        """The rows that meet every condition. `others` are further columns, such as the file's own."""
        self._fields.update(map(str, others))
        verdicts = []
        for condition in self._conditions.values():
            spellings = list(condition.spellings(rows, benchmark, others))
            verdicts.append(map({value: condition.holds(value) for value in dict.fromkeys(spellings)}.get, spellings))
        return [row for row, holds in enumerate(zip(*verdicts, strict=True)) if all(holds)]

    def scope(self, benchmark: Benchmark) -> tuple[str, ...]:
        """The tasks that the conditions on a task's name, group and language leave, unless they leave them all."""

        def is_left(name: str) -> bool:
            task = benchmark.tasks_by_name[name]
            spellings = ((condition, condition.of_task(task)) for condition in self._conditions.values())
            return all(condition.holds(names) for condition, names in spellings if names)

        left = tuple(filter(is_left, benchmark.task_names))
        return () if left == benchmark.task_names else left

    def keeps_whole_tasks(self, benchmark: Benchmark) -> bool:
        """Whether every condition is on a task's name, group or language, and none on single rows."""
        return all(condition.of_task(task) for condition in self._conditions.values() for task in benchmark.tasks)

    def __iadd__(self, other: Selection) -> Selection:
        """Takes in the fields and values that a selection by the same conditions has seen."""
        self._fields |= other._fields
        for meaning, condition in other._conditions.items():
            self._conditions.setdefault(meaning, condition).seen |= condition.seen
        return self

    @property
    def fields(self) -> list[str]:
        """The names or dotted paths that the conditions are on."""
        return [condition.name for condition in self._conditions.values()]

    def notices(self) -> Iterator[Notice]:
        """After all rows: the values that no row has. Raises for a field that no row has."""
        for condition in self._conditions.values():
            if not condition.seen:
                hint = suggest(condition.name, self._fields)
                raise InputError(f"No row has a field {brief(condition.name)} to select by.{hint}")
            for value in sorted((condition.wanted | condition.unwanted) - condition.seen):
                text = f"No row has {condition.name}={value}; there are {some(sorted(condition.seen), 12)}."
                yield Notice("unknown_value", text)
