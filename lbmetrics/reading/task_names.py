"""Which task each row belongs to: by its own fields, the caller's word, its file's path, or its look."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base import values
from lbmetrics.base.notices import Notice
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import cures
from lbmetrics.reading.fields import field_named, missing_field, plan
from lbmetrics.reading.file_names import run_name
from lbmetrics.reading.path_patterns import PathMeaning, marked_benchmark, meaning_in
from lbmetrics.reading.records import NOT_PREDICTIONS, Batch, Pinned, Record, not_predictions
from lbmetrics.reading.verdicts import STORED_LETTER
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.namespace import Listed, Namespace


class _Evidence(NamedTuple):
    """Why a row may be of a task. Where benchmarks disagree, the earlier fields decide."""

    was_asked_for: bool
    is_stated: bool
    """By a field of the row, or by a declared path pattern."""
    has_reply_and_gold: bool
    is_named_exactly: bool
    """By a path that gives its length too, by a LongBench file that is named just so, or by a user's own scorer."""
    is_longbench: bool
    has_own_fields: bool


class TaskNames:
    """Reads the tasks of one file. A name means the same throughout it, however the rows are batched."""

    def __init__(
        self, path: Path | None, task: str | None, benchmark: str | None, task_in_path: str | None = None
    ) -> None:
        """`task_in_path` says which task is meant, where the path names several."""
        self._path, self._task_in_path = path, task_in_path
        self._asked = catalogue.get_benchmark(benchmark) if benchmark else None
        self._marked = marked_benchmark(path, task_in_path) if path else None
        self._namespaces = catalogue.namespaces()
        self._meanings: dict[Namespace, PathMeaning] = {}
        self._default = catalogue.look_up(task, self._asked) if task else None
        if self._asked and len(self._asked.tasks) == 1:
            self._default = self._default or Listed(self._asked.tasks[0], self._asked)
        self._known: dict[tuple[object, ...], dict[object, Listed]] = {}
        self._naming_fields: set[object] = set()
        self.passed_over: dict[object, object] = {}  # the fields that held something else, with the first such value
        self._chosen_by: PathMeaning | None = None
        self.is_sure = True
        """It is not where the rows only look like a benchmark's, as those of any multiple-choice exam do."""

    @property
    def are_in_rows(self) -> bool:
        return bool(self._naming_fields)

    def read(self, batch: Batch) -> tuple[list[str], list[Listed]]:
        """Each row's task, and the distinct tasks with their benchmarks."""
        fields = tuple(batch.columns)
        plans = (plan(fields, namespace.benchmarks[0]) for namespace in self._namespaces)
        keys = tuple(dict.fromkeys(key for found in plans for key in found["task"]))
        columns = [_hashable(batch.columns[key]) for key in keys] or [[None] * len(batch.numbers)]
        rows = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        known, distinct = self._known.setdefault(keys, {}), dict.fromkeys(rows)
        for given in (given for given in distinct if given not in known):
            row = rows.index(given)
            known[given] = self._placed(self._task(next(batch.part(slice(row, row + 1)).records()), keys))
        names = {given: known[given].task.name for given in distinct}
        return list(map(names.__getitem__, rows)), [known[given] for given in distinct]

    def length_in_path(self, benchmark: Benchmark) -> str | None:
        return self._meaning(catalogue.namespace_of(benchmark)).length if self._path else None

    def notices(self, file: str) -> Iterator[Notice]:
        for key, name in self.passed_over.items():
            if key in self._naming_fields and self._default:
                yield Notice(
                    "unknown_task",
                    f"{file}: field {key} names tasks, but the first rows have {brief(name)}, which is none. "
                    f"They were scored as {self._default.task.name}. Correct the name if that is wrong.",
                )

        if (meaning := self._chosen_by) and meaning.listed and meaning.rivals and meaning.pattern != "{task}":
            names = " and ".join((meaning.listed.task.name, *meaning.rivals))
            cure = f"If it holds {meaning.rivals[0]}, score it by itself with --task {meaning.rivals[0]}."
            yield Notice("two_tasks_in_path", f"{file}: the path names {names}, and was taken as the first. {cure}")

    def _task(self, record: Record, keys: Sequence[object]) -> Listed:
        if named := self._named_by_row(record):
            return named
        unknown = next((key for key in keys if not values.is_null(record[key])), None)
        # `task` and `dataset` often hold a suite's name, but these fields can only mean the task.
        must_be_a_task = (
            unknown in self._naming_fields or isinstance(unknown, Pinned) or folded(unknown) == "secondarytask"
        )
        if not must_be_a_task and (default := self._default or self._named_by_path(record) or self._by_look(record)):
            if unknown is not None:
                self.passed_over.setdefault(unknown, record[unknown])
            self._default = default
            return default
        raise self._no_task(record, keys, unknown)

    def _no_task(self, record: Record, keys: Sequence[object], unknown: object) -> InputError:
        path = cures.task_field(record)
        flag = cures.field_flag("task", path) if path else ""
        if not any(plan(tuple(record), own)["prediction"] for own in catalogue.benchmarks().values()):
            return missing_field("prediction", record, flag or "--task NAME")
        cure = f" If {path} holds the task, pass {flag}." if path else ""
        if unknown is not None:
            try:
                catalogue.look_up(record[unknown])
            except InputError as error:
                return InputError(f"field {unknown}: {error}{cure}", code=error.code)
        cure = (
            cure or " Pass --task NAME, or --field task=FIELD, or join the rows to their dataset with --dataset FILE."
        )
        unnamed = ", and the file is not named after a dataset (as hotpotqa.jsonl is)" if self._path else ""
        return InputError(
            f"field {keys[0] if keys else 'secondary_task'} is missing or empty{unnamed}.{cure}"
            f"{self._benchmark_hint()}{catalogue.entry_point_faults()}",
            code="missing_field" if keys or _benchmarks_told_by(record) else NOT_PREDICTIONS,
        )

    def _by_look(self, record: Record) -> Listed | None:
        listed = _by_look(record)
        self.is_sure = not listed or _has_usual_fields(record, listed.benchmark)
        return listed

    def _named_by_row(self, record: Record) -> Listed | None:
        candidates, fields = {}, {}
        for namespace in self._namespaces:
            keys = plan(tuple(record), namespace.benchmarks[0])["task"]
            named = {
                key: found for key in keys if isinstance(name := record[key], str) and (found := namespace.find(name))
            }
            if named:
                key, first = next(iter(named.items()))
                # One field may say hotpotqa where another says hotpotqa_e, which tells the benchmark too.
                listed = next((own for own in named.values() if own.task is first.task and _is_variant(own)), first)
                candidates[listed], fields[listed] = self._evidence(namespace, listed, record, is_stated=True), key
        # A column that a benchmark declares as a breakdown of its own names no other benchmark's task.
        own_columns = {folded(column) for listed in candidates for column in listed.benchmark.own_columns}
        candidates = {
            listed: evidence
            for listed, evidence in candidates.items()
            if folded(fields[listed]) not in own_columns or listed.benchmark.own_columns
        }
        if not (best := _best_of(candidates)):
            return None
        # Another benchmark may have a task named like the label that someone gave their LongBench rows.
        if not candidates[best].is_longbench and not candidates[best].was_asked_for:
            default = self._default or self._longbench_task_of_file(record)
            if default and catalogue.is_longbench(default.benchmark) and _has_reply_and_gold(record, default.benchmark):
                return None
        self._naming_fields.add(fields[best])
        return best

    def _longbench_task_of_file(self, record: Record) -> Listed | None:
        """It takes a file that is named just so, or a row with that benchmark's own fields."""
        if not self._path or not (listed := self._meaning(catalogue.longbench()).listed):
            return None
        has_its_fields = set(listed.benchmark.fields.values()).issubset(record)
        is_in_name = catalogue.longbench().longest_in(name := run_name(self._path))
        return listed if catalogue.longbench().find(name) or (is_in_name and has_its_fields) else None

    def _named_by_path(self, record: Record) -> Listed | None:
        candidates = {}
        for namespace in self._namespaces if self._path else ():
            if listed := (meaning := self._meaning(namespace)).listed:
                evidence = self._evidence(namespace, listed, record, is_stated=meaning.is_declared)
                # A word such as "vt" may stand in any name, so outside a declared pattern it needs more to go on.
                if evidence.is_stated or evidence.is_longbench or evidence.was_asked_for or evidence.has_own_fields:
                    candidates[listed] = evidence
        if not (best := _best_of(candidates)):
            return None
        # A benchmark with one task names its files after models, and a model's name may hold another's task.
        is_weak = not (candidates[best].is_longbench or candidates[best].was_asked_for) and "_id" in record
        is_told = any(_has_usual_fields(record, own) for own in _benchmarks_told_by(record))
        if (is_weak or (is_told and _is_multiple_choice(record))) and (listed := self._by_look(record)):
            return listed
        self._chosen_by = self._meaning(catalogue.namespace_of(best.benchmark))
        for name, title in best.benchmark.files.foreign_fields.items():
            if name in record and self._chosen_by.is_loose:
                cure = f"If it is {best.benchmark.title}'s {best.task.name}, pass --task {best.task.name}."
                raise not_predictions(f"field {name} marks a row of {title}, which is not scored here. {cure}")
        return best

    def _evidence(self, namespace: Namespace, listed: Listed, record: Record, *, is_stated: bool) -> _Evidence:
        benchmark = listed.benchmark
        own_names = {
            folded(name) for field, name in benchmark.fields.items() if field != "id" and not field_named(name)
        }
        meaning = self._meaning(namespace) if self._path else None
        is_just_so = bool(meaning and meaning.pattern == "{task}") and catalogue.is_longbench(benchmark)
        return _Evidence(
            was_asked_for=self._asked in namespace.benchmarks,
            is_stated=is_stated,
            has_reply_and_gold=_has_reply_and_gold(record, benchmark),
            is_named_exactly=is_just_so or listed in namespace.guests or bool(meaning and meaning.length),
            is_longbench=catalogue.is_longbench(benchmark),
            has_own_fields=bool(own_names) and own_names.issubset(map(folded, record)),
        )

    def _meaning(self, namespace: Namespace) -> PathMeaning:
        assert self._path is not None
        if namespace not in self._meanings:
            self._meanings[namespace] = meaning_in(namespace, self._path, self._task_in_path)
        return self._meanings[namespace]

    def _benchmark_hint(self) -> str:
        named = (self._meaning(namespace).listed for namespace in self._namespaces if self._path)
        hints = (f" If it holds {own.full_name}, pass --benchmark {own.benchmark.name}." for own in named if own)
        return "".join(hints)

    def _placed(self, listed: Listed) -> Listed:
        """Rows of one family look alike, so the caller's word or the file's name may choose among its benchmarks."""
        task, own = listed
        if self._asked and self._asked.family == own.family:
            return Listed(task, self._asked)
        if self._marked and self._marked.family == own.family and not _is_variant(listed):
            return Listed(task, self._marked)
        return listed


def _best_of(candidates: dict[Listed, _Evidence]) -> Listed | None:
    best = [listed for listed, evidence in candidates.items() if evidence == max(candidates.values())]
    if len(best) > 1:
        tasks = " or ".join(listed.full_name for listed in best)
        flags = " or ".join(f"--benchmark {listed.benchmark.name}" for listed in best)
        raise InputError(f"the row could be of {tasks}. Pass {flags}.", code="ambiguous_task")
    return best[0] if best else None


def _has_reply_and_gold(record: Record, benchmark: Benchmark) -> bool:
    keys = plan(tuple(record), benchmark)
    return bool(keys["prediction"] and keys["answer"])


def _has_usual_fields(record: Record, benchmark: Benchmark) -> bool:
    return sum(name in record for name in benchmark.files.usual_fields) >= 2


def _hashable(column: Sequence[object]) -> Sequence[object]:
    if set(map(type, column)) <= {str, type(None)}:
        return column
    return [value if isinstance(value, str) else (brief(value),) for value in column]


def _is_variant(listed: Listed) -> bool:
    return listed.benchmark.family != listed.benchmark.name


def _benchmarks_told_by(record: Record) -> list[Benchmark]:
    names = set(map(folded, record))
    return [own for own in catalogue.benchmarks().values() if names.intersection(map(folded, own.files.telling_fields))]


def _by_look(record: Record) -> Listed | None:
    """A row that names no task may be of a benchmark that has only one."""
    told = _benchmarks_told_by(record)
    if not told and _is_multiple_choice(record):
        told = [own for own in catalogue.benchmarks().values() if own.files.stores_verdicts]
    return next((Listed(own.tasks[0], own) for own in told if len(own.tasks) == 1), None)


def _is_multiple_choice(record: Record) -> bool:
    keys = plan(tuple(record))
    gold = record[keys["answer"][0]] if keys["answer"] else None
    is_letter = isinstance(gold, str) and gold.strip().upper() in ("A", "B", "C", "D")
    has_usual_names = keys["domain"] or "_id" in record or {"pred", "response"} & set(map(folded, keys["prediction"]))
    reply = record[keys["prediction"][0]] if keys["prediction"] else "no reply"
    is_extracted = values.is_null(reply) or (isinstance(reply, str) and STORED_LETTER.fullmatch(reply))
    return bool((is_letter and (has_usual_names or is_extracted)) or ("_id" in record and keys["error"]))
