"""From a batch of unchecked columns to a chunk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lbmetrics.base import values
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError
from lbmetrics.reading import columns
from lbmetrics.reading.fields import Plan, plan
from lbmetrics.reading.letters import read_evidence
from lbmetrics.reading.options import Options
from lbmetrics.reading.records import Batch, Contents, Pinned
from lbmetrics.reading.task_names import TaskNames
from lbmetrics.rows.chunk import COLUMNS, Chunk
from lbmetrics.rows.table import Origin
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import Label
from lbmetrics.suites.task import Task

_FIELD_OF_COLUMN = {"context": "contextual_requirement", "classes": "all_classes"}


class BuiltRows(NamedTuple):
    """A chunk, with the batch that it was built from and the container that held that."""

    chunk: Chunk
    batch: Batch
    contents: Contents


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
        **{name: [None] * size for name in COLUMNS},
        "task": names,
        "benchmark": [benchmark.name] * size,
        "basis": ["reply"] * size,
        "stored": _stored_scores(batch, keys["score"]),
        "origin": [origin] * size,
        "line": list(batch.numbers),
    }
    wrapped_classes: list[Sequence[str] | None] = []
    if benchmark.files.fallbacks:
        built.update(_evidence(batch, benchmark, built["stored"]))
    else:
        gold_key = columns.chosen_key(batch, keys["answer"], "answer", benchmark)
        built["reply"] = columns.replies(batch, columns.chosen_key(batch, keys["prediction"], "prediction", benchmark))
        built["answers"], wrapped_classes = columns.gold(batch, gold_key, map(tasks.__getitem__, names))
        if keys["error"]:
            outcomes = zip(columns.failed_calls(batch), built["reply"], strict=True)
            built["basis"] = ["error" if has_failed and not reply else "reply" for has_failed, reply in outcomes]
    built["prompt_end"] = list(batch.columns.get(Pinned("prompt_end"), built["prompt_end"]))
    built["id"] = columns.ids(batch, keys["id"])
    built["repeat"] = columns.converted(batch, keys["bon_idx"], values.whole_number)
    usual = [label for label in benchmark.files.labels if not label.is_own]
    user_labels = [label for label in benchmark.files.labels if label.is_own]
    built.update(_labels(batch, keys, usual, task_names.length_in_path(benchmark)))
    chunk = Chunk(**built, own=_labels(batch, keys, user_labels, None))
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
    scores = columns.converted(batch, keys, values.stored_score)
    for key in keys[1:]:
        others = columns.converted(batch, [key], values.stored_score)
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
            found[label.column] = columns.converted(batch, mapped or named, label.read)
    return {label.column: found.get(label.column, [None] * len(batch.numbers)) for label in labels}


def _evidence(batch: Batch, benchmark: Benchmark, scores: list[float | None]) -> dict[str, object]:
    rows = [read_evidence(batch.part(slice(row, row + 1)), benchmark) for row in range(len(scores))]
    return {
        "basis": [row.basis for row in rows],
        "reply": [row.reply for row in rows],
        "answers": [row.answers for row in rows],
        "stored": [score if row.verdict is None else row.verdict for row, score in zip(rows, scores, strict=True)],
    }
