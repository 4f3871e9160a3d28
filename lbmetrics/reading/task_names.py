"""Which task each row belongs to.

There is one order of evidence: the row's own fields, the caller's `task`, a declared path, and the index of the
official questions. A row that none of those settles is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from lbmetrics.base import values
from lbmetrics.base.notices import Notice
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.fields import missing_field, plan
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.options import Options
from lbmetrics.reading.path_patterns import TASK, PatternMatch, marked_benchmark, meaning_in
from lbmetrics.reading.records import NOT_PREDICTIONS, Batch, Pinned, Record, not_predictions
from lbmetrics.scoring.grader import gold_checksums
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import Listed
from lbmetrics.suites.task import read_gold


class TaskNames:
    """Reads the tasks of one file. A name means the same throughout it, however the rows are batched."""

    def __init__(self, source: Input, options: Options, findings: Findings) -> None:
        self._file, self._path, self._findings = source.title, source.named_path, findings
        self._declared = source.declared or PatternMatch()
        self._asked_benchmark = catalogue.get_benchmark(options.benchmark) if options.benchmark else None
        self._benchmark_in_path = marked_benchmark(self._path) if self._path else None
        self._namespaces = catalogue.namespaces()
        name = options.task or self._declared.task
        self._default = catalogue.look_up(name, self._asked_benchmark) if name else None
        if self._asked_benchmark and len(self._asked_benchmark.tasks) == 1:
            self._default = self._default or Listed(self._asked_benchmark.tasks[0], self._asked_benchmark)
        self._known: dict[tuple[object, ...], dict[object, Listed | None]] = {}

    def read(self, batch: Batch) -> tuple[list[str], list[Listed]]:
        """Each row's task, and the distinct tasks with their benchmarks."""
        plans = (plan(tuple(batch.columns), namespace.benchmarks[0]) for namespace in self._namespaces)
        keys = tuple(dict.fromkeys(key for found in plans for key in found["task"]))
        columns = [_hashable(batch.columns[key]) for key in keys] or [[None] * len(batch.numbers)]
        rows = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        known, distinct = self._known.setdefault(keys, {}), dict.fromkeys(rows)
        for given in (given for given in distinct if given not in known):
            known[given] = self._task(batch.record(rows.index(given)), keys)
        if len(listed := list(filter(None, map(known.get, distinct)))) == len(distinct):
            names = {given: found.task.name for given, found in zip(distinct, listed, strict=True)}
            return list(map(names.__getitem__, rows)), listed
        listed = [
            known[given] or self._by_official_question(row, keys)
            for given, row in zip(rows, batch.records(), strict=True)
        ]
        return [found.task.name for found in listed], list({found.full_name: found for found in listed}.values())

    def length_in_path(self, benchmark: Benchmark) -> str | None:
        if self._declared.length and benchmark.questions.has_word_counts:
            raise InputError(
                f"the rows of {benchmark.title} have their own lengths. Put {{run}} in place of {{length}}."
            )
        if self._declared.length or not self._path:
            return self._declared.length
        return meaning_in(catalogue.namespace_of(benchmark), self._path).length

    def _task(self, record: Record, keys: Sequence[object]) -> Listed | None:
        """`None` if only the index can tell, which is then asked about each row."""
        if named := self._named_by_row(record, keys):
            return self._with_chosen_variant(named)
        unknown = next((key for key in keys if not values.is_null(record[key])), None)
        # `task` and `dataset` often hold a suite's name, but these fields can only mean the task.
        names_tasks = (self._file, unknown) in self._findings.task_fields
        if names_tasks or isinstance(unknown, Pinned) or folded(unknown) == "secondarytask":
            raise self._no_task_error(record, keys)
        self._default = self._default or _by_telling_fields(record) or self._named_by_path(record)
        if self._default and unknown is not None:
            warning = Notice(
                "unknown_task",
                f"{self._file}: field {unknown} names tasks, but the first rows have {brief(record[unknown])}, which "
                f"is none. They were scored as {self._default.task.name}. Correct the name if that is wrong.",
            )
            self._findings.unknown_tasks[self._file, unknown, warning] += 1
        return self._default and self._with_chosen_variant(self._default)

    def _named_by_row(self, record: Record, keys: Sequence[object]) -> Listed | None:
        named = {
            key: [
                listed
                for namespace in self._namespaces
                if key in plan(tuple(record), namespace.benchmarks[0])["task"] and (listed := namespace.find(name))
            ]
            for key in keys
            if isinstance(name := record[key], str)
        }
        # A column that a benchmark declares as a breakdown of its own names no other benchmark's task.
        candidates = [listed for found in named.values() for listed in found]
        breakdowns = {folded(column) for listed in candidates for column in listed.benchmark.own_columns}
        key = next((key for key, found in named.items() if found and folded(key) not in breakdowns), None)
        if key is None or not (first := self._best_candidate(named[key], record)):
            return None
        self._findings.task_fields[self._file, key] += 1
        # One field may say hotpotqa where another says hotpotqa_e, which tells the benchmark too.
        return next((listed for listed in candidates if listed.task is first.task and _is_variant(listed)), first)

    def _named_by_path(self, record: Record) -> Listed | None:
        if not self._path:
            return None
        meanings = [
            meaning_in(namespace, self._path, anywhere=self._asked_benchmark in namespace.benchmarks)
            for namespace in self._namespaces
        ]
        by_task = {meaning.listed: meaning for meaning in meanings if meaning.listed}

        def is_named_exactly(listed: Listed) -> bool:
            return not by_task[listed].is_loose or listed in catalogue.own_tasks()

        if not (listed := self._best_candidate(list(by_task), record, is_named_exactly)):
            return None
        for name, title in listed.benchmark.files.foreign_fields.items():
            if name in record and by_task[listed].is_loose:
                cure = f"If it is {listed.benchmark.title}'s {listed.task.name}, pass --task {listed.task.name}."
                raise not_predictions(f"field {name} marks a row of {title}, which is not scored here. {cure}")
        # Where the words around the task's name hold another task, the question itself tells which is meant.
        namespace = catalogue.namespace_of(listed.benchmark)
        words = (word for part in by_task[listed].parts if TASK in part for word in namespace.pattern.findall(part))
        names_another = any(other and other.task is not listed.task for other in map(namespace.find, words))
        return (names_another and by_task[listed].is_loose and _by_index(record)) or listed

    def _by_official_question(self, record: Record, keys: Sequence[object]) -> Listed:
        if not (listed := _by_index(record)):
            raise self._no_task_error(record, keys)
        return self._with_chosen_variant(listed)

    def _best_candidate(
        self, candidates: list[Listed], record: Record, *more: Callable[[Listed], bool]
    ) -> Listed | None:
        """Chooses among benchmarks that have a task of one name, or raises if the row fits several."""
        for fits in (
            lambda listed: (
                self._asked_benchmark is not None and listed.benchmark.family == self._asked_benchmark.family
            ),
            lambda listed: all(plan(tuple(record), listed.benchmark)[field] for field in ("prediction", "answer")),
            *more,
            lambda listed: listed.benchmark in self._namespaces[0].benchmarks,
        ):
            candidates = list(filter(fits, candidates)) or candidates
        if len(candidates) > 1:
            tasks = " or ".join(listed.full_name for listed in candidates)
            flags = " or ".join(f"--benchmark {listed.benchmark.name}" for listed in candidates)
            raise InputError(f"the row could be of {tasks}. Pass {flags}.", code="ambiguous_task")
        return next(iter(candidates), None)

    def _with_chosen_variant(self, listed: Listed) -> Listed:
        """Rows of one family look alike, so `benchmark=` or the file's name chooses among its benchmarks."""
        task, benchmark = listed
        if self._asked_benchmark and self._asked_benchmark.family == benchmark.family:
            return Listed(task, self._asked_benchmark)
        if self._benchmark_in_path and self._benchmark_in_path.family == benchmark.family and not _is_variant(listed):
            return Listed(task, self._benchmark_in_path)
        return listed

    def _no_task_error(self, record: Record, keys: Sequence[object]) -> InputError:
        path = fields.task_field(record)
        flag = fields.field_flag("task", path) if path else ""
        if not any(plan(tuple(record), benchmark)["prediction"] for benchmark in catalogue.benchmarks().values()):
            return missing_field("prediction", record, flag or "--task NAME")
        cure = f" If {path} holds the task, pass {flag}." if path else ""
        for key in (key for key in keys if not values.is_null(record[key])):
            try:
                catalogue.look_up(record[key])
            except InputError as error:
                return InputError(f"field {key}: {error}{cure}", code=error.code)
        cure = cure or " Pass --task NAME, or --field task=FIELD, or --pattern, or the questions with --dataset FILE."
        fault = f"field {keys[0]} is missing or empty, and no" if keys else "no"
        return InputError(
            f"{fault} known task was found in the row{' or in its path' if self._path else ''}.{cure} "
            f"The benchmarks are {', '.join(catalogue.benchmarks())}.{catalogue.entry_point_faults()}",
            code="missing_field" if keys else NOT_PREDICTIONS,
        )


def _by_telling_fields(record: Record) -> Listed | None:
    """The rows of a benchmark with one task name none."""
    names = set(map(folded, record))
    for benchmark in catalogue.BUILT_IN.values():
        if any(names.issuperset(map(folded, fields)) for fields in benchmark.files.telling_fields):
            return Listed(benchmark.tasks[0], benchmark)
    return None


def _by_index(record: Record) -> Listed | None:
    """The task of an official question. Whether it is v1's or LongBench-E's is decided later, for the whole run."""
    for benchmark in catalogue.BUILT_IN.values():
        fields, index = plan(tuple(record), benchmark), benchmark.questions.index
        if index and fields[index.label]:
            with suppress(InputError):
                gold = read_gold(record[fields["answer"][0]]).items if fields["answer"] else ()
                label = (values.label if index.label == "id" else values.whole_number)(record[fields[index.label][0]])
                if task := index.task_of(label, gold_checksums([gold])[0]):
                    return catalogue.look_up(task)
    return None


def _hashable(column: Sequence[object]) -> Sequence[object]:
    if set(map(type, column)) <= {str, type(None)}:
        return column
    return [value if isinstance(value, str) else (brief(value),) for value in column]


def _is_variant(listed: Listed) -> bool:
    return listed.benchmark.family != listed.benchmark.name
