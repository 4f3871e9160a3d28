"""What a file's name tells: its dataset, its benchmark, and the run that it is a shard of."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from lbmetrics.reading.rows import Catalogue

DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".eval", ".parquet", ".csv", ".tsv")
_SHARD = re.compile(r"[._-](?:\d+[-_]of[-_]\d+|(?:part|shard|rank|chunk)[-_]?\d+)$", re.IGNORECASE)
_ORDINARY_WORD = re.compile(r"(?:mini)?longbench|samples|pred(?:iction)?s?|of|(?:part|shard|rank|chunk)?[\dt]*")


@dataclass(frozen=True)
class NameHints:
    task: str | None = None
    benchmark: str | None = None
    is_plain: bool = True
    """Whether the name has nothing beside the dataset but a harness's prefix, a shard number or a time."""


def stem(path: Path) -> str:
    name = path.name.removesuffix(".gz")
    return name.rpartition(".")[0] if name.lower().endswith((*DATA_SUFFIXES, ".txt")) else name


def run_name(path: Path) -> str:
    """The stem without a shard number."""
    return _SHARD.sub("", stem(path))


def name_hints(path: Path, catalogue: Catalogue) -> NameHints:
    name, folders = stem(path).lower(), [folder.name.lower() for folder in path.absolute().parents][:2]
    benchmark = "mini" if name.startswith("minilongbench") else "v1e" if "pred_e" in folders else None
    words = list(re.finditer(r"[a-z0-9]+", name))
    for size in (4, 3, 2, 1):
        for first in range(len(words) - size + 1):
            candidate = name[words[first].start() : words[first + size - 1].end()]
            if catalogue.find_task(candidate):
                others = (word[0] for word in words[:first] + words[first + size :])
                benchmark = "v1e" if catalogue.names_longbench_e(candidate) else benchmark
                return NameHints(candidate, benchmark, all(map(_ORDINARY_WORD.fullmatch, others)))
    return NameHints(None, benchmark)
