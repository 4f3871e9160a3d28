"""Cutting a dataset down to a subset's items."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from lbmetrics.base import values
from lbmetrics.base.files import PathLike, write_text
from lbmetrics.base.notices import counted, some
from lbmetrics.errors import InputError
from lbmetrics.mini.estimation import as_subset
from lbmetrics.mini.items import content_id, position_id
from lbmetrics.mini.subset import Subset
from lbmetrics.reading import fields
from lbmetrics.reading.datasets import dataset_inputs, raw_records
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.path_patterns import marked_benchmark
from lbmetrics.reading.records import Record
from lbmetrics.scoring.scored_table import gold_checksums
from lbmetrics.suites.catalogue import find_certain
from lbmetrics.suites.gold import read_gold
from lbmetrics.suites.v1 import V1

_TEXT_FIELDS = ("input", "question", "question_nonthinking", "context")


def _named_rows(sources: Sequence[Input]) -> Iterator[tuple[Record, str, list[str]]]:
    """Each row of a dataset, with its task and the ids that it could go by: its own, its content's, its position's."""
    positions: Counter[str] = Counter()
    # The official data folder holds LongBench-E beside v1.
    for source in [
        source for source in sources if not (source.named_path and marked_benchmark(source.named_path))
    ] or sources:
        for origin, number, record in raw_records(source):
            with origin.naming(number):
                found = {name: record[keys[0]] for name, keys in fields.plan(tuple(record)).items() if keys}
                listed = find_certain(str(found["task"])) if found.get("task") else source.named_task
                task = listed.task.name if listed else ""
                if listed:  # its own names for the fields count too
                    own_keys = fields.plan(tuple(record), listed.benchmark)
                    found.update((name, record[keys[0]]) for name, keys in own_keys.items() if keys)
                ids = list(filter(None, [values.label(found.get("id")), values.label(record.get("item"))]))
                if listed and found.get("answer") is not None:
                    readers = (label.read for label in listed.benchmark.files.labels if label.column == "length")
                    length = next(readers, values.label)(found.get("length"))
                    ids.append(content_id(task, int(gold_checksums([read_gold(found["answer"]).items])[0]), length))
                if task:
                    ids.append(position_id(task, positions[task]))
                    positions[task] += 1
            yield record, task, ids


def filter_dataset(subset: Subset | PathLike, dataset: object, out: PathLike) -> int:
    """Cut a dataset down to a subset's items. A missing item is an error, but a v1 dataset may be given alone.

    Args:
        subset: A `Subset`, its path, or the folder of MiniLongBench's published files.
        dataset: The benchmark's questions: files, a folder or rows.
        out: The JSON Lines file to write.

    Returns:
        The number of items written.
    """
    subset, sources = as_subset(subset), dataset_inputs(dataset)
    wanted, found, tasks = set(subset.items), set[str](), Counter[str]()
    by_position: set[str] = set()

    def lines() -> Iterator[str]:
        for record, task, ids in _named_rows(sources):
            tasks[task] += 1
            if own := wanted.intersection(ids):
                found.update(own)
                by_position.update([task] if task and wanted.isdisjoint(ids[:-1]) else [])
                # Rows of several v1 files share one file now, so each must name its dataset.
                named = {"dataset": task} if task and not fields.plan(tuple(record))["task"] else {}
                yield json.dumps({**record, **named}, ensure_ascii=False, default=str) + "\n"
        for task in sorted(by_position):
            if tasks[task] != (size := subset.dataset_sizes.get(task, tasks[task])):
                raise InputError(
                    f"The subset names {task}'s items by their position among {size:,} rows, and the dataset has "
                    f"{tasks[task]:,}. Give the whole dataset that the subset was fitted on, in its own order."
                )
        items = zip(subset.items, subset.datasets, strict=True)
        missing = [item for item, name in items if item not in found and (name in tasks or name not in V1.sizes)]
        if missing or not found:
            lacking = f"{counted(len(missing or wanted), 'item')} of the subset: {some(missing or subset.items)}"
            raise InputError(f"The dataset lacks {lacking}. Give the whole dataset that the subset was fitted on.")

    write_text(out, lines(), [source.path for source in sources if source.path])
    return len(found)


def item_texts(dataset: object, items: Collection[str]) -> dict[str, str]:
    """Each item's question and then its context, to embed."""
    wanted = set(items)
    return {
        item: "\n".join(str(record[name]) for name in _TEXT_FIELDS if record.get(name))
        for record, _, ids in _named_rows(dataset_inputs(dataset))
        for item in wanted.intersection(ids)
    }
