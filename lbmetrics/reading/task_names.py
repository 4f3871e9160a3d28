"""Which task each row belongs to: by its own fields, the caller's word, its file's name, or its look."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lbmetrics.base import values
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.fields import folded, missing_field, plan
from lbmetrics.reading.file_names import NameHints
from lbmetrics.reading.records import NOT_PREDICTIONS, Batch, Pinned, Record
from lbmetrics.reading.verdicts import STORED_LETTER
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import Listed


class TaskNames:
    """Reads the tasks of one file. A name means the same throughout it, however the rows are batched."""

    def __init__(self, hints: NameHints, task: str | None, benchmark: str | None) -> None:
        self._asked = catalogue.get_benchmark(benchmark) if benchmark else None
        self._hinted = catalogue.get_benchmark(hints.benchmark) if hints.benchmark else None
        only_task = self._asked.tasks[0].name if self._asked and len(self._asked.tasks) == 1 else None
        default = task or only_task or hints.task
        self._default = catalogue.look_up(default) if default else None
        self._known: dict[tuple[object, ...], dict[object, Listed]] = {}
        self._naming_fields: set[object] = set()
        self.passed_over: dict[object, object] = {}  # the fields that held something else, with the first such value

    def read(self, batch: Batch) -> tuple[list[str], list[Listed]]:
        """Each row's task, and the distinct tasks with their benchmarks."""
        keys = plan(tuple(batch.columns))["task"]
        columns = [_hashable(batch.columns[key]) for key in keys] or [[None] * len(batch.numbers)]
        rows = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        known, distinct = self._known.setdefault(keys, {}), dict.fromkeys(rows)
        for given in (given for given in distinct if given not in known):
            row = rows.index(given)
            known[given] = self._placed(self._task(next(batch.part(slice(row, row + 1)).records())))
        names = {given: known[given].task.name for given in distinct}
        return list(map(names.__getitem__, rows)), [known[given] for given in distinct]

    def notices(self, file: str) -> Iterator[Notice]:
        for key, name in self.passed_over.items():
            if key in self._naming_fields and self._default:
                yield Notice(
                    "unknown_task",
                    f"{file}: field {key} names tasks, but the first rows have {brief(name)}, which is none. "
                    f"They were scored as {self._default.task.name}. Correct the name if that is wrong.",
                )

    def _task(self, record: Record) -> Listed:
        keys = plan(tuple(record))
        named = {
            key: found for key in keys["task"] if type(name := record[key]) is str and (found := catalogue.find(name))
        }
        if named:
            key, first = next(iter(named.items()))
            self._naming_fields.add(key)
            # One field may say hotpotqa where another says hotpotqa_e, which tells the benchmark too.
            return next((other for other in named.values() if other.task is first.task and _is_variant(other)), first)
        unknown = next((key for key in keys["task"] if not values.is_null(record[key])), None)
        # `task` and `dataset` often hold a suite's name, but these fields can only mean the task.
        must_be_a_task = (
            unknown in self._naming_fields or isinstance(unknown, Pinned) or folded(unknown) == "secondarytask"
        )
        if not must_be_a_task and (default := self._default or _by_look(record)):
            if unknown is not None:
                self.passed_over.setdefault(unknown, record[unknown])
            self._default = default
            return default
        if not keys["prediction"]:
            raise missing_field("prediction", record)
        if unknown is not None:
            try:
                catalogue.look_up(record[unknown])
            except InputError as error:
                raise error.about(f"field {unknown}") from None
        raise InputError(
            f"field {keys['task'][0] if keys['task'] else 'secondary_task'} is missing or empty, and the file is not "
            "named after a dataset (as hotpotqa.jsonl is). Pass --task NAME, or --field task=FIELD, or join the rows "
            "to their dataset with --dataset FILE.",
            code="missing_field" if keys["task"] or _benchmarks_told_by(record) else NOT_PREDICTIONS,
        )

    def _placed(self, listed: Listed) -> Listed:
        """Rows of one family look alike, so the caller's word or the file's name may choose among its benchmarks."""
        task, own = listed
        if self._asked and self._asked.is_family_of(own):
            return Listed(task, self._asked)
        if self._hinted and self._hinted.is_family_of(own) and not _is_variant(listed):
            return Listed(task, self._hinted)
        return listed


def _hashable(column: Sequence[object]) -> Sequence[object]:
    if set(map(type, column)) <= {str, type(None)}:
        return column
    return [value if type(value) is str else (brief(value),) for value in column]


def _is_variant(listed: Listed) -> bool:
    return listed.benchmark is not catalogue.look_up(listed.task.name).benchmark


def _benchmarks_told_by(record: Record) -> list[Benchmark]:
    names = set(map(folded, record))
    return [own for own in catalogue.BENCHMARKS.values() if names.intersection(map(folded, own.telling_fields))]


def _by_look(record: Record) -> Listed | None:
    """A row that names no task may be of a benchmark that has only one."""
    told = _benchmarks_told_by(record)
    if not told and _is_multiple_choice(record):
        told = [own for own in catalogue.BENCHMARKS.values() if own.stores_verdicts]
    return next((Listed(own.tasks[0], own) for own in told if len(own.tasks) == 1), None)


def _is_multiple_choice(record: Record) -> bool:
    keys = plan(tuple(record))
    gold = record[keys["answer"][0]] if keys["answer"] else None
    is_letter = isinstance(gold, str) and gold.strip().upper() in ("A", "B", "C", "D")
    has_usual_names = keys["domain"] or "_id" in record or {"pred", "response"} & set(map(folded, keys["prediction"]))
    reply = record[keys["prediction"][0]] if keys["prediction"] else "no reply"
    is_extracted = values.is_null(reply) or (isinstance(reply, str) and STORED_LETTER.fullmatch(reply))
    return bool((is_letter and (has_usual_names or is_extracted)) or ("_id" in record and keys["error"]))
