"""Writes the digests of the official questions to lbmetrics/rows/indexes, from whole public runs.

    python tools/make_indexes.py ../shared/data

docs/parity.md names the runs' sources. Only checksums are written, and none of the questions' text.
"""

from __future__ import annotations

import csv
import json
import sys
from pathlib import Path

import numpy as np

from lbmetrics.base.files import load_plain_pickle
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import file_input
from lbmetrics.reading.options import Options
from lbmetrics.reading.reader import read_chunks
from lbmetrics.rows.index import FOLDER
from lbmetrics.rows.table import Table, join_chunks
from lbmetrics.scoring.grader import unscored_table
from lbmetrics.suites import catalogue

RUNS = {
    "v1": "v1/llama3-8b-instruct/*.jsonl",  # in the dataset's order, which MiniLongBench's positions refer to
    "v1e": "v1e/llama2-7b-chat-4k/*.jsonl",
    "v2": "v2/results/gpt-4o-mini_no_context.jsonl",
}


def rows_of(name: str, data: Path) -> Table:
    files = list(map(file_input, sorted(data.glob(RUNS[name]))))
    chunk = join_chunks(list(read_chunks(files, Options(benchmark=name), Findings())))
    return unscored_table(chunk, catalogue.BUILT_IN[name])


def mini_rows(v1: Table, data: Path) -> Table:
    """Its authors publish its questions as positions in a list of v1's."""
    with (data / "mini" / "scores.csv").open(encoding="utf-8") as file:
        items = [row["item"].split("/") for row in csv.DictReader(file)]
    anchors = load_plain_pickle((data / "mini" / "published" / "anchor.pkl").read_bytes())["longbench"]
    rows_by_task = v1.task.members()
    return v1.take(np.array([rows_by_task[task][int(row)] for task, row in map(items.__getitem__, anchors)]))


def index_texts(data: Path) -> dict[str, str]:
    tables = {name: rows_of(name, data) for name in RUNS}
    tables["mini"] = mini_rows(tables["v1"], data)
    texts = {}
    for name, table in tables.items():
        benchmark = catalogue.BUILT_IN[name]
        if table.task.counts() != benchmark.sizes:
            sys.exit(f"The run for {name} is not whole: {table.task.counts()}")
        digests, rows_by_task = benchmark.questions.index.digests(table), table.task.members()
        by_task = {
            task: " ".join(f"{digest:016x}" for digest in sorted(digests[rows_by_task[task]].tolist()))
            for task in benchmark.task_names
        }
        texts[name] = json.dumps(by_task, indent=1) + "\n"
    return texts


if __name__ == "__main__":
    for name, text in index_texts(Path(sys.argv[1])).items():
        (FOLDER / f"{name}.json").write_text(text, encoding="ascii")
