"""The parts of a file's name: its suffix, its shard mark, and the rest."""

from __future__ import annotations

import re
from pathlib import Path

DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".eval", ".parquet", ".csv", ".tsv")
_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, DATA_SUFFIXES))})(?:[._](\d+))?(?:\.gz|\.txt)?$", re.IGNORECASE)
_SHARD = re.compile(r"[._-](?:\d+[-_]of[-_]\d+|(?:part|shard|rank|chunk)[-_]?\d+)$", re.IGNORECASE)


def data_suffix(path: Path) -> str:
    """`.jsonl` for run.jsonl, run.jsonl.gz, run.jsonl_0 and Notepad's run.jsonl.txt. For other kinds it is empty."""
    return found[1].lower() if (found := _SUFFIX.search(path.name)) else ""


def stem(path: Path) -> str:
    """The name without its suffix. A shard's number that follows the suffix is kept, as in run_part0."""
    name = _SUFFIX.sub(lambda found: f"_part{found[2]}" if found[2] else "", path.name)
    return name.removesuffix(".gz").removesuffix(".txt")


def run_name(path: Path) -> str:
    """The stem without a shard number."""
    return _SHARD.sub("", stem(path))
