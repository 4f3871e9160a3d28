"""Which of a record's fields holds what."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from lbmetrics.base.arguments import plain
from lbmetrics.base.notices import some
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.reading import layouts
from lbmetrics.reading.records import NOT_PREDICTIONS, Batch, LazyColumns, Pinned, Record, pinned
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

# For each field, the names that it goes by in any benchmark's files, the likeliest first.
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
    "judge": ("judge", "is_correct"),
    "score": ("metric", "score"),
}
ROWS = "rows"
"""What `--field` calls the place of the rows in a JSON object."""

STORED_LETTER = re.compile(r"\s*\(?([A-Za-z])\)?\.?\s*")
"""A letter of LongBench v2 that was already taken from a reply."""

Plan = Mapping[str, tuple[object, ...]]


_FIELD_OF = {folded(alias): field for field, aliases in ALIASES.items() for alias in aliases}


def field_named(name: str) -> str | None:
    return _FIELD_OF.get(folded(name))


def plan(keys: tuple[object, ...], benchmark: Benchmark | None = None) -> Plan:
    """For each field, the keys that may hold it, the likeliest first. A benchmark's own names count for it alone."""
    return _plan(keys, tuple(benchmark.fields.items()) if benchmark else ())


@functools.lru_cache(maxsize=1024)
def _plan(keys: tuple[object, ...], own_names: tuple[tuple[str, str], ...]) -> Plan:
    by_name: dict[str, list[object]] = {}
    for key in (key for key in keys if not isinstance(key, Pinned)):
        by_name.setdefault(folded(key), []).append(key)
    own_keys = {field: by_name.pop(folded(name), []) for field, name in own_names}
    found = {}
    for field, aliases in {**ALIASES, "error": ("error",), "thinking": ("thinking", "reasoning_content")}.items():
        named = (*own_keys.get(field, ()), *(key for alias in aliases for key in by_name.get(folded(alias), ())))
        found[field] = (Pinned(field),) if Pinned(field) in keys else named
    return found


def id_keys(record: Record) -> tuple[object, ...]:
    """The keys that may hold a row's id before its benchmark is known: the usual ones, or a user's own."""
    declared = (benchmark for name, benchmark in catalogue.benchmarks().items() if name not in catalogue.BUILT_IN)
    return next(filter(None, (plan(tuple(record), benchmark)["id"] for benchmark in chain([None], declared))), ())


def header_score(names: list[str], mapping: Mapping[str, str]) -> int:
    """How many of a line's cells are field names, or 0 if too few are for it to be a header."""
    cells, usual = list(map(folded, names)), {*_FIELD_OF, *map(folded, mapping.values())}
    known = sum(cell in usual for cell in cells)
    for benchmark in catalogue.benchmarks().values():
        if (declared_names := set(map(folded, benchmark.fields.values()))).intersection(cells) - usual:
            known = max(known, sum(cell in usual or cell in declared_names for cell in cells))
    return known if known >= 2 or "judge" in cells else 0


def checked_mapping(fields: Mapping[str, str] | None) -> dict[str, str]:
    mapping = {}
    for name, path in (fields or {}).items():
        if not (field := ROWS if name == ROWS else field_named(name)):
            known = (*ALIASES, ROWS)
            raise InputError(f"No field {brief(name)} can be mapped.{suggest(name, known)} Use {', '.join(known)}.")
        mapping[field] = path
    return mapping


def mapped(row: Record, original: Record, mapping: Mapping[str, str], *, required: Collection[str]) -> Record:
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
        if field in required and field not in values:
            message = f"field {brief(path)} is missing; the row has {field_list(row)}. Correct --field {field}=."
            raise InputError(message, code=NOT_PREDICTIONS if field == "prediction" else "missing_field")
    # A column that was mapped no longer means what its own name says.
    kept = {key: value for key, value in row.items() if isinstance(key, Pinned) or folded(key) not in taken}
    return {**kept, **pinned(**values)}


def mapped_columns(batch: Batch, mapping: Mapping[str, str]) -> Batch:
    """As `mapped`, where each field is mapped to a whole column."""
    taken = set(map(folded, mapping.values()))
    sources: dict[object, object] = {name: name for name in batch.columns if folded(name) not in taken}
    sources.update((Pinned(field), name) for field, name in mapping.items())

    def read(name: object, span: slice) -> list[object]:
        return list(batch.part(span).columns[sources[name]])

    return Batch(batch.numbers, LazyColumns(sources, read, range(len(batch.numbers))))


def dig(record: object, path: str) -> object:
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


def field_list(names: Iterable[object]) -> str:
    return some((brief(str(name), 30) for name in names), 15) or "no fields"


def missing_field(field: str, names: Iterable[object], task_flag: str = "") -> InputError:
    """The message offers all the flags that the row needs. `task_flag` is for a row whose task is not known either."""
    names = tuple(names)
    flags = [f"--field {field}=NAME", task_flag]
    join = ", or join the rows to their dataset with --dataset FILE" if field == "answer" else ""
    if field == "prediction" and not any(
        plan(names, benchmark)["answer"] for benchmark in catalogue.benchmarks().values()
    ):
        flags.insert(1, "--field answer=NAME")
    if field == "prediction" and not any(map(field_named, map(str, names))):
        join = ", or, if these are ids with their replies, give the questions with --dataset FILE"
    lack = ", and so no gold" if field == "answer" else ""
    return InputError(
        f"field {field} is missing or empty; the row has {field_list(names)}{lack}. "
        f"Name it with {' '.join(filter(None, flags))}{join}.",
        code=NOT_PREDICTIONS if field == "prediction" else "missing_field",
    )


# Where a refused file seems to keep its rows or its task. That is only offered as a flag, and never acted on.

_DEPTH, _KEYS_TRIED = 3, 200


def field_flag(field: str, path: str) -> str:
    return f"--field {shlex.quote(f'{field}={path}')}"


def task_field(record: Record) -> str | None:
    """The dotted path of a field that holds the name of a task."""
    named = (path for path, value in _entries(record) if isinstance(value, str) and catalogue.find_all(value[:200]))
    return next(named, None)


def rows_field(document: Record) -> str | None:
    """The dotted path of the longest collection of rows that have a reply or a gold."""
    collections = {path: rows for path, value in _entries(document) if (rows := _as_rows(value)) and _is_a_row(rows[0])}
    longest = max(collections, key=lambda path: len(collections[path]), default=None)
    around, dot, key = (longest or "").rpartition(".")
    return f"{around}{dot}*" if catalogue.find_all(key) else longest


def rows_under(document: Record, path: str) -> list[object]:
    """A path that ends in `*` stands for each key there that names a task."""
    try:
        if not path.endswith("*"):
            return _as_rows(dig(document, path))
        by_task = dig(document, path[:-2]) if path != "*" else document
        lists = by_task.items() if isinstance(by_task, Mapping) else ()
        return [
            {"dataset": task, **row} if isinstance(row, Mapping) else row
            for task, rows in lists
            for row in (_as_rows(rows) if catalogue.find_all(str(task)) else ())
        ]
    except LookupError:
        return []


def _entries(record: Record, depth: int = _DEPTH) -> Iterator[tuple[str, object]]:
    for key in [key for key in record if isinstance(key, str)][:_KEYS_TRIED]:
        yield key, record[key]
        if isinstance(record[key], Mapping) and depth > 1:
            yield from ((f"{key}.{path}", value) for path, value in _entries(record[key], depth - 1))


def _as_rows(value: object) -> list[object]:
    """A list, or an object that has a row under each id."""
    if isinstance(value, Mapping) and all(isinstance(row, Mapping) for row in value.values()):
        return [{"id": key, **row} for key, row in value.items()]
    return value if isinstance(value, list) else []


def _is_a_row(row: object) -> bool:
    if not isinstance(row, Mapping):
        return False
    keys = plan(tuple(row))
    return bool(keys["prediction"] or keys["answer"] or layouts.layout_of(row))
