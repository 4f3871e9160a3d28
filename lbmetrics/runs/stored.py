"""Saved reports. The names and types here are the stored format, and stay."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from lbmetrics.base.decoding import read_json
from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.table import Origin, Table
from lbmetrics.suites import catalogue
from lbmetrics.suites.as_scored import benchmark_as_scored
from lbmetrics.suites.built_in import HOST_OF_OWN_TASKS
from lbmetrics.suites.settings import Settings

REPORT_FORMAT, SEVERAL_FORMAT = "lbmetrics-report", "lbmetrics-reports"
FORMAT_VERSION = ROWS_VERSION = 1

_Count = Annotated[int, msgspec.Meta(ge=0, lt=10**15)]
_Checksum = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class _Rows(msgspec.Struct):
    task: list[str]
    group: list[str]
    score: list[Annotated[float, msgspec.Meta(ge=0, le=1000)]]  # OpenCompass adds over references, and so passes 1
    status: list[str]
    id: list[str | None]
    repeat: list[_Count | None]
    language: list[str | None]
    length: list[str | _Count | None]
    difficulty: list[str | None]
    context: list[str | None]
    domain: list[str | None]
    basis: list[str]
    reasoning: list[int]
    gold: list[_Checksum]
    reply: list[_Checksum]
    flaw: list[str | None] | None = None
    own: dict[str, list[str | None]] | None = None


class _Report(msgspec.Struct):
    """The figures are stored too, for other programs. On loading they are computed anew from the rows."""

    settings: Settings
    rows: _Rows
    read_warnings: tuple[Notice, ...]
    skipped_rows: _Count
    seed: Annotated[int, msgspec.Meta(ge=0)]


class Contents(NamedTuple):
    run: ScoredRun
    seed: int
    name: str


def essentials(run: ScoredRun, seed: int) -> dict[str, object]:
    """All that a saved report needs in order to open."""
    return {
        "format": REPORT_FORMAT,
        "format_version": FORMAT_VERSION,
        "skipped_rows": run.skipped_rows,
        "seed": seed,
        "settings": asdict(run.settings),
        "read_warnings": list(map(asdict, run.read_notices)),
        "rows": run.table.stored_columns(),
    }


def checked_record(record: object, origin: str, formats: tuple[str, ...], newest: int) -> dict[str, Any]:
    if not isinstance(record, dict) or record.get("format") not in formats:
        raise InputError(f"it is not in the format {formats[0]}. Give a file that lbmetrics wrote.").at(origin)
    if record.get("format_version") not in range(1, newest + 1):
        message = f"it has format version {record.get('format_version')!r}. Upgrade lbmetrics to read it."
        raise InputError(message, code="newer_format").at(origin)
    return record


def load(path: PathLike) -> list[Contents]:
    return parse(read_json(path), str(path), Path(path).stem)


def parse(document: object, origin: str, name: str = "") -> list[Contents]:
    record = checked_record(document, origin, (REPORT_FORMAT, SEVERAL_FORMAT), FORMAT_VERSION)
    try:
        records = record.get("reports") if record["format"] == SEVERAL_FORMAT else {name: record}
        if not (reports := msgspec.convert(records, dict[str, _Report])):
            raise ValueError("it holds no report")
        return [Contents(_run(report), report.seed, own) for own, report in reports.items()]
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"it is damaged ({error}). Score the run again.", code="damaged").at(origin) from None


def _run(report: _Report) -> ScoredRun:
    columns, size = msgspec.structs.asdict(report.rows), len(report.rows.task)
    own = columns.pop("own") or {}
    if not size or {len(column) for column in (*columns.values(), *own.values()) if column is not None} != {size}:
        raise ValueError("its columns are empty or differ in length")
    if not (report.settings.benchmark in catalogue.BUILT_IN or report.settings.declared):
        raise ValueError("its benchmark is unknown")
    if not report.settings.length_edges:
        raise ValueError("it has no length edges")
    tasks = set(report.rows.task)
    settings = _with_own_tasks(report.settings, tasks)
    benchmark = benchmark_as_scored(settings, tasks)
    if not tasks.issubset(benchmark.tasks_by_name):
        raise ValueError("a task is unknown")
    if set(own) != set(benchmark.own_columns):
        raise ValueError("it lacks the column of a breakdown")
    table = Table.of(benchmark.files.id_within, **columns, own=own, origin=[Origin()] * size, line=[0] * size)
    return ScoredRun(settings, table, report.read_warnings, report.skipped_rows)


def _with_own_tasks(settings: Settings, tasks: set[str]) -> Settings:
    """Reports up to 0.2.0 do not record the tasks from `register_scorer`. They are taken to be the registered ones."""
    if settings.benchmark != HOST_OF_OWN_TASKS.name or settings.own_tasks:
        return settings
    labels = {task.name: task.metric.label for task, _ in catalogue.longbench().guests}
    names = sorted(tasks.difference(HOST_OF_OWN_TASKS.tasks_by_name))
    return replace(settings, own_tasks=tuple((name, labels.get(name, "custom()")) for name in names))
