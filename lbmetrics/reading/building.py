"""From a batch of unchecked columns to a chunk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lbmetrics.base import arguments, values
from lbmetrics.base.values import folded, is_null
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.fields import STORED_LETTER, Plan, missing_field, plan
from lbmetrics.reading.options import Options
from lbmetrics.reading.records import Batch, Pinned
from lbmetrics.reading.task_names import TaskNames
from lbmetrics.rows.table import CHUNK_COLUMNS, Chunk, Origin
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import Label
from lbmetrics.suites.task import Task, needs_no_reading, read_gold
from lbmetrics.text.reasoning import OPENING

_FIELD_OF_COLUMN = {"context": "contextual_requirement", "classes": "all_classes"}


def build_chunk(batch: Batch, origin: Origin, task_names: TaskNames, options: Options) -> Chunk:
    """Any fault raises for the whole batch. The caller finds the row by building smaller ones."""
    names, listed = task_names.read(batch)
    benchmark = listed[0].benchmark
    if any(other is not benchmark for _, other in listed):
        raise InputError("the rows are of several benchmarks, each of which is read in its own way.")
    metric = catalogue.get_metric(options.metric) if options.metric else None
    tasks = {task.name: task.scored_by(metric) if metric else task for task, _ in listed}
    size, keys = len(batch.numbers), plan(tuple(batch.columns), benchmark)
    built: dict[str, Any] = {
        **{name: [None] * size for name in CHUNK_COLUMNS},
        "task": names,
        "benchmark": [benchmark.name] * size,
        "basis": ["reply"] * size,
        "stored": _stored_scores(batch, keys["score"]),
        "origin": [origin] * size,
        "line": list(batch.numbers),
    }
    wrapped_classes: list[Sequence[str] | None] = []
    if benchmark.files.fallbacks:
        rows = (_v2_row(batch.part(slice(row, row + 1)), benchmark, built["stored"][row]) for row in range(size))
        built["basis"], built["reply"], built["answers"], built["stored"] = map(list, zip(*rows, strict=True))
    else:
        gold_key = _chosen_key(batch, keys["answer"], "answer", benchmark)
        built["reply"] = _replies(batch, _chosen_key(batch, keys["prediction"], "prediction", benchmark))
        built["answers"], wrapped_classes = _gold(batch, gold_key, map(tasks.__getitem__, names))
        if keys["error"]:
            outcomes = zip(_failed_calls(batch), built["reply"], strict=True)
            built["basis"] = ["error" if has_failed and not reply else "reply" for has_failed, reply in outcomes]
    built["prompt_end"] = list(batch.columns.get(Pinned("prompt_end"), built["prompt_end"]))
    for row in _cut_off_while_thinking(batch, keys["thinking"], built["reply"], built["basis"]):
        built["prompt_end"][row] = OPENING  # like a reply whose prompt opened reasoning that never ends
    built["id"] = _ids(batch, keys["id"])
    built["repeat"] = _converted(batch, keys["bon_idx"], values.whole_number)
    usual = [label for label in benchmark.files.labels if not label.is_own]
    user_labels = [label for label in benchmark.files.labels if label.is_own]
    built.update(_labels(batch, keys, usual, task_names.length_in_path(benchmark)))
    chunk = Chunk(**built, custom=_labels(batch, keys, user_labels, None))
    if any(task.own_metric for task in tasks.values()) and not {"reply", "error"}.issuperset(chunk.basis):
        raise InputError("the row has no reply to score by another metric. Leave --metric out.", code="missing_field")
    if any(wrapped_classes):
        chunk.classes = [ours or theirs for ours, theirs in zip(wrapped_classes, chunk.classes, strict=True)]
    if None in chunk.context:
        given = zip(chunk.context, names, strict=True)
        chunk.context = [context or tasks[name].context_requirement for context, name in given]
    if any(task.metric.checks_gold for task in tasks.values()):
        for name, answers, classes in zip(names, chunk.answers, chunk.classes, strict=True):
            if answers:
                tasks[name].check_gold(answers, classes)
    for row in summary_rows(chunk, tasks) if options.takes_stored_scores else ():
        if (score := chunk.stored[row]) is None or not 0 <= score <= 1:
            raise InputError(
                "field metric holds no score from 0 to 1, which --embedder stored needs. Give the official scorer's "
                "_evaluation file, or name the field with --field score=NAME.",
                code="missing_field",
            )
        chunk.basis[row] = "stored"
    return chunk


def summary_rows(chunk: Chunk, tasks: Mapping[str, Task]) -> list[int]:
    """The rows whose official score takes an embedder."""
    summaries = {name for name in set(chunk.task) if tasks[name].metric.takes_embedder}
    return [row for row, name in enumerate(chunk.task) if name in summaries] if summaries else []


def _stored_scores(batch: Batch, keys: Sequence[object]) -> list[float | None]:
    """Each row's first field that holds a number. Beside a `score`, a `metric` may be a name."""
    scores = _converted(batch, keys, values.stored_score)
    for key in keys[1:]:
        others = _converted(batch, [key], values.stored_score)
        scores = [other if score is None else score for score, other in zip(scores, others, strict=True)]
    return scores


def _labels(batch: Batch, keys: Plan, labels: Sequence[Label], length_in_path: str | None) -> dict[str, list[Any]]:
    """Each column comes from a mapped field, or else from the path, or else from the first field that the rows have."""
    found: dict[str, list[Any]] = {}
    for label in labels:
        usual = keys.get(_FIELD_OF_COLUMN.get(label.column, label.column), ())
        named = [key for key in batch.columns if folded(key) in map(folded, label.fields)] if label.fields else usual
        mapped = [key for key in usual if isinstance(key, Pinned)]
        if label.column == "length" and length_in_path and not mapped:
            found.setdefault("length", [label.read(length_in_path)] * len(batch.numbers))
        elif label.column not in found and (mapped or named):
            found[label.column] = _converted(batch, mapped or named, label.read)
    return {label.column: found.get(label.column, [None] * len(batch.numbers)) for label in labels}


# Checking one column at a time. A column of plain values is passed as it is, without a loop in Python.

T = TypeVar("T")
_SCALARS = frozenset((str, int, type(None)))
_LONGEST_NULL_WORD = 4


def _converted(batch: Batch, keys: Sequence[object], convert: Callable[[object], T]) -> list[T | None]:
    """The first of these columns, with each distinct value converted once. All `None` if there is no such column."""
    if not keys:
        return [None] * len(batch.numbers)
    column = batch.columns[keys[0]]
    try:
        if set(map(type, column)) <= _SCALARS:
            return list(map({value: convert(value) for value in set(column)}.__getitem__, column))
        return list(map(convert, column))
    except InputError as error:
        raise error.about(f"field {keys[0]}") from None


def _ids(batch: Batch, keys: Sequence[object]) -> list[str | None]:
    if keys and set(map(type, batch.columns[keys[0]])) == {str}:
        stripped = list(map(str.strip, batch.columns[keys[0]]))
        if min(map(len, stripped)) > _LONGEST_NULL_WORD:
            return list(stripped)
    return _converted(batch, keys, values.label)


def _chosen_key(batch: Batch, keys: Sequence[object], field: str, benchmark: Benchmark) -> object:
    """The key that holds a field. Among several, the benchmark's own name for it wins; otherwise they must agree."""
    if len(keys) < 2:
        return keys[0] if keys else None
    official = [key for key in keys if folded(key) == folded(benchmark.fields.get(field))]
    first, *rivals = official or [key for key in keys if folded(key) not in ("messages", "label", "target")] or keys
    for rival in rivals:
        if list(map(arguments.plain, batch.columns[rival])) != list(map(arguments.plain, batch.columns[first])):
            listed = " and ".join(map(brief, (first, *rivals)))
            message = f"fields {listed} differ, and each could be the {field}. Choose with --field {field}=NAME."
            raise InputError(message, code="ambiguous_field")
    return first


def _failed_calls(batch: Batch) -> list[bool]:
    """Whether each row records an error."""
    errors = _converted(batch, plan(tuple(batch.columns))["error"], arguments.plain)
    return [not values.is_null(error) and bool(error) and values.stored_score(error) != 0 for error in errors]


def _cut_off_while_thinking(
    batch: Batch, keys: Sequence[object], replies: Sequence[str | None], bases: Sequence[str]
) -> Iterator[int]:
    """The rows with no reply, whose reasoning the harness kept in a field of its own."""
    for row in (row for row, reply in enumerate(replies) if not (reply or "").strip()) if keys else ():
        thinking = arguments.plain(batch.columns[keys[0]][row])
        if bases[row] == "reply" and isinstance(thinking, str) and thinking.strip() and not is_null(thinking):
            yield row


def _replies(batch: Batch, key: object) -> list[str | None]:
    if key is None:
        if not all(_failed_calls(batch)):
            raise missing_field("prediction", batch.columns)
        return [None] * len(batch.numbers)
    column = batch.columns[key]
    return list(column) if set(map(type, column)) <= {str, type(None)} else _converted(batch, [key], _one_reply)


def _one_reply(value: object) -> str | None:
    value = arguments.plain(value)
    is_wrapped = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
    return arguments.reply_text(value[0] if isinstance(value, list) and is_wrapped else value)


def _is_absent(gold: object) -> bool:
    return gold is None or (isinstance(gold, str) and not gold.strip())


def _gold(batch: Batch, key: object, tasks: Iterable[Task]) -> tuple[list[Sequence[str]], list[Sequence[str] | None]]:
    """Each row's gold, and any class names that came with it. `tasks` are those of the rows."""
    if key is not None and needs_no_reading(batch.columns[key]):
        return list(batch.columns[key]), []
    if key is None or any(map(_is_absent, batch.columns[key])):
        raise missing_field("answer", batch.columns)
    try:
        found = list(map(read_gold, batch.columns[key], tasks))
    except InputError as error:
        raise error.about(f"field {key}") from None
    return [gold_read.items for gold_read in found], [gold_read.classes for gold_read in found]


# LongBench v2's rows often hold less than a reply and its gold: a letter, a verdict, or only an error.


def _v2_row(
    row: Batch, benchmark: Benchmark, score: float | None
) -> tuple[str, str | None, Sequence[str], float | None]:
    """A row's basis, reply, gold and stored score. A response comes first, then the letter in `pred`, then `judge`."""
    keys = plan(tuple(row.columns))
    gold_key = _chosen_key(row, keys["answer"], "answer", benchmark)
    given = None if gold_key is None else row.columns[gold_key][0]
    has_gold = not (_is_absent(given) or arguments.is_missing(given))
    answers = _gold(row, gold_key, benchmark.tasks[:1])[0][0] if has_gold else ()
    (verdict,), (has_failed,) = _converted(row, keys["judge"], _verdict), _failed_calls(row)
    stored = score if verdict is None else verdict
    letter_keys = [key for key in keys["prediction"] if folded(key) == "pred"]
    reply_keys = [key for key in keys["prediction"] if key not in letter_keys]
    reply = _replies(row, _chosen_key(row, reply_keys, "prediction", benchmark))[0] if reply_keys else None
    (pred,) = _converted(row, letter_keys, arguments.reply_text)
    if answers and not reply and letter_keys and not (reply_keys and is_null(pred)):
        letter = _letter(pred)
        return ("pred", letter, answers, stored) if letter or is_null(pred) else ("reply", pred, answers, stored)
    # In a table every row has every field, so a blank reply is absent if the row has an error or a true verdict.
    if answers and reply_keys and (reply or not (verdict or has_failed)):
        return "reply", reply, answers, stored
    timed_out = not keys["prediction"] and any(row.columns[key][0] == "" for key in keys["error"])  # it has no message
    if verdict is None and not (timed_out or has_failed):
        raise missing_field("answer" if keys["prediction"] and not answers else "prediction", row.columns)
    return "error" if verdict is None else "judge", reply, answers, stored


def _letter(text: str | None) -> str | None:
    return found[1].upper() if (found := STORED_LETTER.fullmatch(text or "")) else None


def _verdict(value: object) -> float | None:
    verdict = values.stored_score(value)
    if verdict not in (0.0, 1.0) and not values.is_null(value):
        raise InputError(f"{brief(value)} is not a verdict. Write true or false.")
    return verdict


def are_bare_letters(chunk: Chunk, batch: Batch, mapping: Mapping[str, str]) -> bool:
    """Whether the replies may be letters that were already extracted. They are if that holds for a whole file."""
    benchmark = catalogue.get_benchmark(chunk.benchmark[0])
    if "pred" not in benchmark.files.fallbacks:
        return False
    # The official fields and a harness's log hold what the model wrote, and there a bare letter is no answer.
    raw_fields = {"pred", benchmark.fields.get("prediction"), folded("predicted_answer")}
    names = [mapping["prediction"]] if "prediction" in mapping else plan(tuple(batch.columns))["prediction"]
    is_raw = any(isinstance(name, Pinned) or folded(name) in raw_fields for name in names)
    return not is_raw and all(is_null(reply) or _letter(reply) for reply in chunk.reply)


def as_letters(chunk: Chunk) -> Chunk:
    """The rows, to be scored by their letters as they stand."""
    rows = zip(chunk.basis, chunk.reply, strict=True)
    replies = [_letter(reply) if basis == "reply" else reply for basis, reply in rows]
    return replace(chunk, basis=["pred" if basis == "reply" else basis for basis in chunk.basis], reply=replies)
