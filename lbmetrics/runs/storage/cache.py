"""Scored runs kept in a folder, each under a hash of all that decides its scores."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from lbmetrics.base.decoding import read_json
from lbmetrics.base.files import write_text
from lbmetrics.base.notices import Notice
from lbmetrics.base.version import __version__
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError
from lbmetrics.reading.saved_reports import checked_record
from lbmetrics.rows.table import Origin, Table
from lbmetrics.runs.options import Options
from lbmetrics.runs.run import Run
from lbmetrics.runs.scoring.found_runs import read_again, score_found
from lbmetrics.runs.storage.reports import essentials, runs_in
from lbmetrics.suites import catalogue
from lbmetrics.suites.as_scored import recorded

FORMAT, FORMAT_VERSION = "lbmetrics-cached-run", 1


def score_with_cache(found: Sequence[FoundRun], options: Options) -> list[Run]:
    if options.cache is None:
        return score_found(found, options)
    folder = Path(options.cache)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder} cannot be the cache, since it is a file. Name a folder.")
    paths = [folder / f"{key}.json" if (key := _key(run, options)) else None for run in found]
    cached = [_load(path, run, options) if path else None for run, path in zip(found, paths, strict=True)]
    # What was left out beside a run is no part of its scores, and is found anew each time.
    missing = [replace(run, notices=()) for run, known in zip(found, cached, strict=True) if known is None]
    fresh, scored = iter(score_found(missing, options)), []
    for run, path, known in zip(found, paths, cached, strict=True):
        result = known or next(fresh)
        # Without the failures that were replaced, its rows could not be set beside its files' text again.
        is_as_read = all(notice.code != "retried_requests" for notice in result.read_notices)
        faults = _save(path, result) if path and not known and is_as_read else ()
        scored.append(replace(result, read_notices=(*result.read_notices, *run.notices, *faults)))
    return scored


def _save(path: Path, run: Run) -> tuple[Notice, ...]:
    """The cache only saves time, so a failure to write it costs no score."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, [json.dumps(_record(run), separators=(",", ":"))])
    except (OSError, InputError):
        cure = "Free some space there, or name a folder that you may write to."
        return (Notice("cache_not_written", f"The scores could not be kept in the folder {path.parent.name}. {cure}"),)
    return ()


def _key(run: FoundRun, options: Options) -> str | None:
    """`None` where something that decides the scores has no lasting name: a pipe, a function or an unnamed embedder."""
    first_row = run.files[0].first_row if all(source.size and source.held is None for source in run.inputs) else None
    if not first_row or not all(file.first_row for file in run.files):
        return None
    grader = options.grader(first_row.benchmark)
    embedder, tasks = grader.embedder, grader.benchmark.tasks
    if (embedder and not embedder.cache_key) or not all(task.metric.is_built_in for task in tasks):
        return None
    settings = recorded(options.settings(first_row.benchmark), [task.name for task in tasks])
    rules = (__version__, settings, first_row.benchmark.fields, options.reading, embedder and embedder.cache_key)
    digest = hashlib.sha256(ascii(rules).encode())
    for source in run.inputs:
        digest.update(ascii((source.name, os.path.abspath(source.name), source.size, source.declared)).encode())
        with open(source.name, "rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                digest.update(block)
    return digest.hexdigest()


def _record(run: Run) -> dict[str, object]:
    """A report without its figures, and with the places of its rows."""
    origins = {"values": run.table.origin.values, "codes": run.table.origin.codes.tolist()}
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "report": essentials(run),
        "origins": origins,
        "lines": run.table.line.tolist(),
    }


def _load(path: Path, found: FoundRun, options: Options) -> Run | None:
    """An entry that is missing or damaged is made again."""
    try:
        record = checked_record(read_json(path), str(path), (FORMAT,), FORMAT_VERSION)
        (run,) = runs_in(record["report"], str(path))
        origins = msgspec.convert(record["origins"]["values"], list[Origin])
        places = {"origin": map(origins.__getitem__, record["origins"]["codes"]), "line": record["lines"]}
        table = Table.of(run.table.id_within, **run.table.as_lists(), **places)
    except (ValueError, LookupError, TypeError, OverflowError, msgspec.MsgspecError):
        return None
    if not len(table) == len(table.origin) == len(table.line):
        return None
    embedder = options.grader(catalogue.get_benchmark(run.settings.benchmark)).embedder
    get_text = partial(read_again, found, options, table)
    return replace(run, rows=table, embedder=embedder, get_text=get_text)
