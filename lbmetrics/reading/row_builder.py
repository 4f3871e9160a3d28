"""From one flat record to a checked row."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from lbmetrics import arguments
from lbmetrics.errors import InputError, brief
from lbmetrics.notices import Notice
from lbmetrics.reading import values
from lbmetrics.reading.fields import Plan, field_list, folded, plan
from lbmetrics.reading.file_names import NameHints
from lbmetrics.reading.layouts import Record
from lbmetrics.reading.list_text import parse_gold, parse_list
from lbmetrics.reading.rows import Catalogue, KnownTask, NotPredictions, Row

T = TypeVar("T")

_V2 = "longbench_v2"
_OFFICIAL_NAMES = {
    "pro": {"prediction": "prediction", "answer": "answer"},
    "custom": {"prediction": "prediction", "answer": "answer"},
    "v1": {"prediction": "pred", "answer": "answers"},
    "v2": {"prediction": "response", "answer": "answer"},
}
_STORED_LETTER = re.compile(r"\s*\(?([A-Za-z])\)?\.?\s*")


class RowBuilder:
    """Builds the rows of one file. It remembers the values of fields that repeat, which is most of them."""

    def __init__(self, catalogue: Catalogue, hints: NameHints, default_task: str | None) -> None:
        self._catalogue, self._hints = catalogue, hints
        self._default = default_task or hints.task
        self._known: dict[tuple[Any, Any], Any] = {}
        self._is_v2 = False
        self._task_keys: set[Any] = set()  # the fields that have named a task
        self._passed_over: dict[Any, Any] = {}  # the fields that have named something else, with the first such name

    def notices(self, file: str) -> Iterator[Notice]:
        for key, name in self._passed_over.items():
            if key in self._task_keys:
                yield Notice(
                    "unknown_task",
                    f"{file or 'The input'}: field {key} names tasks, but the first rows have {brief(name)}, which is "
                    f"none. They were scored as {self._default or _V2}. Correct the name if that is wrong.",
                )

    def build(self, record: Record) -> Row:
        keys = plan(tuple(record))
        task, benchmark = self._task(record, keys)
        gold_key = _choose(record, keys, "answer", task.benchmark)
        gold = None if gold_key is None else record[gold_key]
        if isinstance(gold, str) and not gold.strip():
            gold = None
        if task.benchmark == "v2":
            row = self._v2_row(task, record, keys, gold_key, gold)
        else:
            row = Row(task, benchmark, _reply(record, keys, task), _gold(record, gold_key, gold))
            row.gold_is_bare = isinstance(gold, str) and row.answers[0] == gold
        row.id = _read(record, keys["id"], values.label)
        row.repeat = self._small(record, keys["bon_idx"], values.whole_number)
        if keys["score"] and row.stored is None:
            row.stored = values.stored_score(record[keys["score"][0]])
        if task.benchmark == "v1":  # its `language` may be a programming language, and the dataset decides anyway
            row.length = _read(record, keys["length"], values.whole_number)
            row.classes = self._small(record, keys["all_classes"], _classes)
        elif task.benchmark != "v2":
            row.language = self._small(record, keys["language"], _language)
            row.length = self._small(record, keys["length"], values.token_length)
            row.difficulty = self._small(record, keys["difficulty"], values.title_case)
            context = self._small(record, keys["contextual_requirement"], values.title_case)
            row.context = context or task.context_requirement
        if row.answers:
            task.check_gold(row.answers, row.classes)
        return row

    def _small(self, record: Record, names: Sequence[Any], convert: Callable[[Any], T]) -> T | None:
        if not names:
            return None
        value = record[names[0]]
        if type(value) is not str:
            return _read(record, names, convert)
        try:
            converted: T | None = self._known[convert, value]
        except KeyError:
            converted = self._known[convert, value] = _read(record, names, convert)
        return converted

    def _task(self, record: Record, keys: Plan) -> tuple[KnownTask, str]:
        unknown = None
        for key in keys["task"]:
            name = record[key]
            if isinstance(name, str) and (found := self._named(name)):
                self._task_keys.add(key)
                return found
            if unknown is None and not values.is_null(name):
                unknown = key
        # `task` and `dataset` often hold a suite's name, but `secondary_task` can only mean the task,
        # and so can a field that has named one before.
        if unknown is None or not (unknown in self._task_keys or folded(unknown) in ("secondarytask", "=task")):
            if unknown is not None:
                self._passed_over.setdefault(unknown, record[unknown])
            if self._default and (found := self._named(self._default)):
                return found
            if (self._is_v2 or _looks_like_v2(record, keys)) and (found := self._named(_V2)):
                self._is_v2 = True
                return found
        if unknown is not None:
            _read(record, [unknown], self._catalogue.get_task)
        if not keys["prediction"] and not keys["answer"]:
            raise NotPredictions(_missing("prediction", record))
        field = str(keys["task"][0]).lstrip("=") if keys["task"] else "secondary_task"
        raise (InputError if keys["pro"] or keys["task"] else NotPredictions)(
            f"field {field} is missing or empty, and the file is not named after a dataset (as hotpotqa.jsonl "
            "is). Pass --task NAME, or --field task=FIELD, or join the rows to their dataset with --dataset FILE."
        )

    def _named(self, name: str) -> tuple[KnownTask, str] | None:
        if (None, name) not in self._known:
            task = self._catalogue.find_task(name)
            if task is None:
                return None
            benchmark = "pro" if task.benchmark == "custom" else task.benchmark
            if benchmark == "v1":
                benchmark = "v1e" if self._catalogue.names_longbench_e(name) else self._hints.benchmark or "v1"
            self._known[None, name] = task, benchmark
        found: tuple[KnownTask, str] = self._known[None, name]
        return found

    def _v2_row(self, task: KnownTask, record: Record, keys: Plan, gold_key: Any, gold: Any) -> Row:
        """Rescore from the response if there is one; else from `pred` and `answer`; else from `judge`."""
        row = Row(task, "v2", None, () if arguments.is_missing(gold) else _gold(record, gold_key, gold))
        row.length = self._small(record, keys["length"], values.lower_case)
        row.difficulty = self._small(record, keys["difficulty"], values.lower_case)
        row.domain = self._small(record, keys["domain"], values.label)
        row.stored = _read(record, keys["judge"], _verdict)
        letter_keys = [key for key in keys["prediction"] if folded(key) == "pred"]
        reply_keys = tuple(key for key in keys["prediction"] if key not in letter_keys)
        if reply_keys:
            row.reply = _reply(record, {**keys, "prediction": reply_keys}, task)
        stored = _read(record, letter_keys, arguments.reply_text)
        if row.answers and not row.reply and letter_keys and not (reply_keys and values.is_null(stored)):
            letter = _STORED_LETTER.fullmatch(stored or "")
            row.basis = "pred" if letter or values.is_null(stored) else "reply"
            row.reply = letter[1].upper() if letter else stored if row.basis == "reply" else None
        # In a table every row has every field, so a blank reply beside an error or a true verdict stands for none.
        elif not row.answers or not reply_keys or (not row.reply and (row.stored or _failed(record, keys))):
            timed_out = not keys["prediction"] and any(record[key] == "" for key in keys["error"])  # it has no message
            if row.stored is None and not (timed_out or _failed(record, keys)):
                _refuse_missing("answer" if not row.answers else "prediction", record, keys)
            row.basis = "error" if row.stored is None else "judge"
        return row


def _looks_like_v2(record: Record, keys: Plan) -> bool:
    if keys["v2"]:
        return True
    if keys["pro"]:
        return False
    gold = record[keys["answer"][0]] if keys["answer"] else None
    is_letter = isinstance(gold, str) and gold.strip().upper() in ("A", "B", "C", "D")
    has_v2_names = keys["domain"] or "_id" in record or {"pred", "response"} & set(map(folded, keys["prediction"]))
    return bool((is_letter and has_v2_names) or ("_id" in record and keys["error"]))


def _read(record: Record, names: Sequence[Any], convert: Callable[[Any], T]) -> T | None:
    if not names:
        return None
    try:
        return convert(record[names[0]])
    except InputError as error:
        raise InputError(f"field {str(names[0]).lstrip('=')}: {error}") from None


def _choose(record: Record, keys: Plan, field: str, benchmark: str) -> Any:
    """The key that holds a field. Among several, the benchmark's own name for it wins; otherwise they must agree."""
    names = keys[field]
    if len(names) < 2:
        return names[0] if names else None
    official = [name for name in names if folded(name) == _OFFICIAL_NAMES[benchmark][field]]
    rivals = official or [name for name in names if folded(name) not in ("messages", "label", "target")] or list(names)
    if any(arguments.plain(record[name]) != arguments.plain(record[rivals[0]]) for name in rivals[1:]):
        listed = " and ".join(map(brief, rivals))
        raise InputError(f"fields {listed} differ, and each could be the {field}. Choose with --field {field}=NAME.")
    return rivals[0]


def _missing(field: str, record: Record) -> str:
    join = ", or join the rows to their dataset with --dataset FILE" if field == "answer" else ""
    return (
        f"field {field} is missing or empty; the row has {field_list(record)}. Name it with --field {field}=NAME{join}."
    )


def _refuse_missing(field: str, record: Record, keys: Plan) -> NoReturn:
    # A table of scores names tasks too, but has neither replies nor gold.
    raise (InputError if keys["prediction"] or keys["answer"] else NotPredictions)(_missing(field, record))


def _failed(record: Record, keys: Plan) -> bool:
    errors = (arguments.plain(record[name]) for name in keys["error"])
    return any(error and not values.is_null(error) for error in errors if not arguments.is_missing(error))


def _reply(record: Record, keys: Plan, task: KnownTask) -> str | None:
    key = _choose(record, keys, "prediction", task.benchmark)
    if key is None:
        if _failed(record, keys):
            return None
        _refuse_missing("prediction", record, keys)
    reply = record[key]
    return reply if type(reply) is str else _read(record, [key], _one_reply)


def _one_reply(value: Any) -> str | None:
    value = arguments.plain(value)
    is_wrapped = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
    return arguments.reply_text(value[0] if is_wrapped else value)


def _gold(record: Record, key: Any, gold: Any) -> Sequence[str]:
    if key is None or gold is None:
        raise InputError(_missing("answer", record))
    return _read(record, [key], parse_gold) or ()


def _classes(value: Any) -> Sequence[str] | None:
    return None if values.is_null(value) else arguments.class_names(parse_list(value))


def _language(value: Any) -> str | None:
    return None if values.is_null(value) else arguments.language_name(value)


def _verdict(value: Any) -> float | None:
    verdict = values.stored_score(value)
    if verdict not in (0.0, 1.0) and not values.is_null(value):
        raise InputError(f"{brief(value)} is not a verdict. Write true or false.")
    return verdict
