"""Runs that a caller lists, each as PATH or NAME=PATH."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lbmetrics.base.relative_paths import RelativePaths
from lbmetrics.discovery.finding import FoundRun, find_runs
from lbmetrics.discovery.run_names import distinct
from lbmetrics.reading.reader import ReadOptions
from lbmetrics.rows.labels import members


def named_path(text: str) -> tuple[str, str]:
    """NAME=PATH as its two parts. A path that exists is never split, since folders such as lr=0.1 are common."""
    name, equals, path = text.partition("=")
    is_named = equals and not os.path.exists(text) and not glob.glob(text) and (os.path.exists(path) or glob.glob(path))
    return (name, path) if is_named else ("", text)


def find_each(given: Sequence[str], options: ReadOptions, *, summaries: bool = False) -> list[FoundRun]:
    """Each path is one run, or a sweep. A run is named after its file or folder, or its path where those are alike."""
    found = []
    for name, path in map(named_path, given):
        runs = find_runs(path, options, expects_one=bool(name) or len(given) > 1, summaries=summaries)
        if len(runs) == 1:
            found.append((name or runs[0].name or path, path, runs[0]))
        else:
            found += [(f"{name}/{run.name}" if name else run.name, f"{path}/{run.name}", run) for run in runs]
    uses = Counter(name for name, *_ in found)
    relative = RelativePaths.to([Path(path).parent for _, path, _ in found if os.path.isabs(path)])
    names = distinct([name if uses[name] == 1 else relative(path) for name, path, _ in found])
    return [replace(run, name=name) for name, (*_, run) in zip(names, found, strict=True)]


def find_all(given: Sequence[str], options: ReadOptions) -> list[FoundRun]:
    """The paths are one tree, whose runs may each have files under several. Those with a NAME are taken apart."""
    is_named = [bool(named_path(text)[0]) for text in given]
    plain = [text for text, named in zip(given, is_named, strict=True) if not named]
    found = find_runs(plain, options, summaries=True, every_benchmark=True) if plain else []
    named_runs = find_each([text for text in given if text not in plain], options, summaries=True)
    found = [*named_runs, *found] if is_named[0] else [*found, *named_runs]
    names: dict[int, str] = {}
    for positions in members(run.benchmark for run in found).values():
        names.update(
            zip(positions.tolist(), distinct([found[position].name or "run" for position in positions]), strict=True)
        )
    return [replace(run, name=names[position]) for position, run in enumerate(found)]
