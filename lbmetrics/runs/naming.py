"""Runs that a caller lists one by one, each as PATH or NAME=PATH."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lbmetrics.runs.finding import FoundRun, find_runs
from lbmetrics.runs.labelling import distinct
from lbmetrics.runs.options import Options


def named_path(text: str) -> tuple[str, str]:
    """NAME=PATH as its two parts. A path that exists is never split, since folders such as lr=0.1 are common."""
    name, equals, path = text.partition("=")
    is_named = equals and not os.path.exists(text) and not glob.glob(text) and (os.path.exists(path) or glob.glob(path))
    return (name, path) if is_named else ("", text)


def find_each(given: Sequence[str], options: Options, *, summaries: bool = False) -> list[FoundRun]:
    """A run without a NAME is named after its file or folder, or by its whole path where those are alike."""
    found = []
    for name, path in map(named_path, given):
        runs = find_runs(path, options, expects_one=True, summaries=summaries)
        if len(runs) == 1:
            found.append((name or runs[0].name or path, path, runs[0]))
        else:
            found += [(f"{name}/{run.name}" if name else run.name, f"{path}/{run.name}", run) for run in runs]
    uses = Counter(name for name, *_ in found)
    names = distinct([name if uses[name] == 1 else path for name, path, _ in found])
    return [replace(run, name=name) for name, (*_, run) in zip(names, found, strict=True)]
