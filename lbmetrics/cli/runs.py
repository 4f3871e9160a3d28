"""Several runs on one command line, each with a name of its own."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lbmetrics.cli import options, output
from lbmetrics.evaluation import evaluate_runs, open_source
from lbmetrics.reports.report import Report


def load_runs(given: Sequence[str], arguments: argparse.Namespace) -> dict[str, Report]:
    """A run is named by NAME=PATH, or else after its file or folder, or by its whole path where those are alike."""
    keywords = {**options.scoring_keywords(arguments), "jobs": arguments.jobs, "seed": arguments.seed}
    found = []
    for name, path in map(options.named_path, given):
        with output.progress_bar() as progress:
            runs = evaluate_runs(options.rereadable([path]), progress=progress, **keywords)
        found += [((name if len(runs) == 1 else "") or own or path, path, report) for own, report in runs.items()]
    uses, reports = Counter(name for name, *_ in found), {}
    for number, (name, path, report) in enumerate(found, 1):
        name = name if uses[name] == 1 else path
        reports[f"{name} ({number})" if name in reports else name] = report
    return reports


def input_paths(given: Sequence[str], arguments: argparse.Namespace) -> list[Path]:
    """Every file of these runs, none of which may be overwritten."""
    sources = (open_source(path, dataset=arguments.dataset) for _, path in map(options.named_path, given))
    return [path for source in sources for path in source.paths]
