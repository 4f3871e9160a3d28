"""Cutting a dataset down to a subset's items."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from lbmetrics.errors import InputError, brief
from lbmetrics.evaluation import open_source
from lbmetrics.files import PathLike, write_text
from lbmetrics.mini.estimation import as_subset
from lbmetrics.mini.items import content_id, position_id
from lbmetrics.notices import counted, some
from lbmetrics.reading import fields, values
from lbmetrics.reading.list_text import parse_gold
from lbmetrics.reading.rows import place
from lbmetrics.reading.source import Source
from lbmetrics.registry import find_task
from lbmetrics.reports.scoring import gold_checksum
from lbmetrics.tasks import v1

_TEXT_FIELDS = ("input", "question", "question_nonthinking", "context")


def _named_rows(source: Source) -> Iterator[tuple[Mapping[str, Any], str, list[str]]]:
    """Each row of a dataset, with its task and the ids that it could go by: its own, its content's, its position's."""
    positions: Counter[str] = Counter()
    has_both = len({file.hints.benchmark for file in source.files}) > 1
    for file, line, record in source.records():
        if has_both and file and file.hints.benchmark == "v1e":
            continue  # the official data folder holds LongBench-E beside v1
        try:
            if not isinstance(record, Mapping):
                raise record if isinstance(record, InputError) else InputError(f"{brief(record)} is no row. Remove it.")
            found = {name: record[keys[0]] for name, keys in fields.plan(tuple(record)).items() if keys}
            task = find_task(str(found.get("task") or (file and file.hints.task) or ""))
            ids = list(filter(None, [values.label(found.get("id")), values.label(record.get("item"))]))
            if task and found.get("answer") is not None:
                length = (values.whole_number if task.benchmark == "v1" else values.token_length)(found.get("length"))
                ids.append(content_id(task.name, gold_checksum(parse_gold(found["answer"])), length))
            if task:
                ids.append(position_id(task.name, positions[task.name]))
                positions[task.name] += 1
        except InputError as error:
            raise InputError(f"{place(str(file.path) if file else '', line)}: {error}") from None
        yield record, task.name if task else "", ids


def filter_dataset(subset: Any, dataset: Any, out: PathLike) -> int:
    """Write the rows of `dataset` (files, a folder or rows) that are in the subset as JSON Lines, and count them.

    One of v1's datasets may be filtered by itself. Otherwise an item that the dataset lacks is an error.
    """
    subset, source = as_subset(subset), open_source(dataset)
    wanted, found, tasks = set(subset.items), set[str](), Counter[str]()
    by_position: set[str] = set()

    def lines() -> Iterator[str]:
        for record, task, ids in _named_rows(source):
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
        missing = [item for item, name in items if item not in found and (name in tasks or name not in v1.ROWS["v1"])]
        if missing or not found:
            lacking = f"{counted(len(missing or wanted), 'item')} of the subset: {some(missing or subset.items)}"
            raise InputError(f"The dataset lacks {lacking}. Give the whole dataset that the subset was fitted on.")

    write_text(out, lines(), source.paths)
    return len(found)


def item_texts(dataset: Any, items: Collection[str]) -> dict[str, str]:
    """Each item's question and then its context, to embed."""
    wanted = set(items)
    return {
        item: "\n".join(str(record[name]) for name in _TEXT_FIELDS if record.get(name))
        for record, _, ids in _named_rows(open_source(dataset))
        for item in wanted.intersection(ids)
    }
