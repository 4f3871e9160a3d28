"""From a batch of unchecked columns to a chunk."""

from __future__ import annotations

from typing import Any

from lbmetrics.base import values
from lbmetrics.errors import InputError
from lbmetrics.metrics.summary import Summary
from lbmetrics.reading import columns
from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Batch
from lbmetrics.reading.task_names import TaskNames
from lbmetrics.reading.verdicts import read_evidence
from lbmetrics.scoring.chunk import COLUMNS, Chunk
from lbmetrics.statistics.table import Origin
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import get_task

_FIELD_OF_COLUMN = {"context": "contextual_requirement", "classes": "all_classes"}


def build_chunk(batch: Batch, origin: Origin, task_names: TaskNames, takes_stored: bool = False) -> Chunk:
    """Any fault raises for the whole batch. The caller finds the row by building smaller ones."""
    size, keys = len(batch.numbers), plan(tuple(batch.columns))
    names, listed = task_names.read(batch)
    benchmark, tasks = listed[0].benchmark, {task.name: task for task, _ in listed}
    if any(other is not benchmark for _, other in listed):
        raise InputError("the rows are of several benchmarks, each of which is read in its own way.")
    built: dict[str, Any] = {
        **{name: [None] * size for name in COLUMNS},
        "task": names,
        "benchmark": [benchmark.name] * size,
        "basis": ["reply"] * size,
        "stored": columns.converted(batch, keys["score"], values.stored_score),
        "origin": [origin] * size,
        "line": list(batch.numbers),
    }
    if benchmark.stores_verdicts:
        built.update(_evidence(batch, benchmark, built["stored"]))
    else:
        gold_key = columns.chosen_key(batch, keys["answer"], "answer", benchmark)
        built["reply"] = columns.replies(batch, columns.chosen_key(batch, keys["prediction"], "prediction", benchmark))
        built["answers"] = columns.gold(batch, gold_key)
    built["id"] = columns.ids(batch, keys["id"])
    built["repeat"] = columns.converted(batch, keys["bon_idx"], values.whole_number)
    for name, convert in benchmark.labels.items():
        built[name] = columns.converted(batch, keys[_FIELD_OF_COLUMN.get(name, name)], convert)
    chunk = Chunk(**built)
    if None in chunk.context:
        given = zip(chunk.context, names, strict=True)
        chunk.context = [context or tasks[name].context_requirement for context, name in given]
    if any(task.metric.checks_gold for task in tasks.values()):
        for name, answers, classes in zip(names, chunk.answers, chunk.classes, strict=True):
            if answers:
                tasks[name].check_gold(answers, classes)
    for row in summary_rows(chunk) if takes_stored else ():
        if (score := chunk.stored[row]) is None or score > 1:
            raise InputError(
                "field metric holds no score from 0 to 1, which --embedder stored needs. Give the official scorer's "
                "_evaluation file, or name the field with --field score=NAME.",
                code="missing_field",
            )
        chunk.basis[row] = "stored"
    return chunk


def summary_rows(chunk: Chunk) -> list[int]:
    summaries = {name for name in set(chunk.task) if isinstance(get_task(name).metric, Summary)}
    return [row for row, name in enumerate(chunk.task) if name in summaries] if summaries else []


def _evidence(batch: Batch, benchmark: Benchmark, scores: list[float | None]) -> dict[str, object]:
    rows = [read_evidence(batch.part(slice(row, row + 1)), benchmark) for row in range(len(scores))]
    return {
        "basis": [row.basis for row in rows],
        "reply": [row.reply for row in rows],
        "answers": [row.answers for row in rows],
        "stored": [score if row.verdict is None else row.verdict for row, score in zip(rows, scores, strict=True)],
    }
