"""What a path tells of its rows: their dataset, their benchmark, and the run that they are a shard of."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from lbmetrics.suites import catalogue

DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".eval", ".parquet", ".csv", ".tsv")
_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, DATA_SUFFIXES))})(?:[._](\d+))?(?:\.gz)?$", re.IGNORECASE)
_SHARD = re.compile(r"[._-](?:\d+[-_]of[-_]\d+|(?:part|shard|rank|chunk)[-_]?\d+)$", re.IGNORECASE)


@dataclass(frozen=True)
class NameHints:
    task: str | None = None
    benchmark: str | None = None


def data_suffix(path: Path) -> str:
    """`.jsonl` for run.jsonl, run.jsonl.gz and run.jsonl_0. It is empty for a file that is not named as data."""
    return found[1].lower() if (found := _SUFFIX.search(path.name)) else ""


def stem(path: Path) -> str:
    """The name without its suffix. A shard's number that follows the suffix is kept, as in run_part0."""
    name = _SUFFIX.sub(lambda found: f"_part{found[2]}" if found[2] else "", path.name)
    return name.removesuffix(".gz").removesuffix(".txt")


def run_name(path: Path) -> str:
    """The stem without a shard number."""
    return _SHARD.sub("", stem(path))


def dataset_pattern() -> re.Pattern[str]:
    """Finds a task's name as a whole word, with the benchmark's name that harnesses put before it."""
    return _dataset_pattern(catalogue.spellings())


@functools.lru_cache(maxsize=1)
def _dataset_pattern(spellings: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    return re.compile(rf"(?<![a-z0-9])(?:(?:mini)?longbench[-_])?({names})(?![a-z0-9])", re.IGNORECASE | re.ASCII)


def name_hints(path: Path) -> NameHints:
    """The dataset may be in the file's name or, failing that, in its folder's."""
    name, folders = stem(path).lower(), [folder.name.lower() for folder in path.absolute().parents][:2]
    benchmark = next((key for key, own in catalogue.BENCHMARKS.items() if own.is_named_by(name, folders)), None)
    for part in (name, *folders[:1]):
        if spelling := max(dataset_pattern().findall(part), key=len, default=None):
            task, named = catalogue.look_up(spelling)
            is_variant = named is not catalogue.look_up(task.name).benchmark
            return NameHints(task.name, named.name if is_variant else benchmark)
    return NameHints(None, benchmark)
