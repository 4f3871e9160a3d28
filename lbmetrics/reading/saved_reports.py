"""Reading saved reports. The names and types here, and the columns of `Table`, are the stored format, and stay."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from types import GenericAlias
from typing import Annotated, Any

import msgspec

from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.statuses import STATUSES
from lbmetrics.profiles import JUNE_2024
from lbmetrics.rows.table import COLUMNS, SAVED_COLUMNS, Origin, Table
from lbmetrics.suites import catalogue
from lbmetrics.suites.as_scored import benchmark_as_scored
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.built_in import HOST_OF_OWN_TASKS
from lbmetrics.suites.settings import Settings

REPORT_FORMAT, SEVERAL_FORMAT = "lbmetrics-report", "lbmetrics-reports"
FORMAT_VERSION = ROWS_VERSION = 1


class SavedFinding(msgspec.Struct):
    finding: str
    cure: str
    cost: Annotated[float, msgspec.Meta(ge=0, le=1)] | None


class SavedReport(msgspec.Struct, dict=True):
    """The figures are stored too, for other programs. On loading they are computed anew from the rows."""

    settings: Settings
    rows: dict[str, Any]
    read_warnings: tuple[Notice, ...]
    skipped_rows: Annotated[int, msgspec.Meta(ge=0, lt=10**15)]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    has_dataset: bool = False
    differing_results: tuple[SavedFinding, ...] = ()
    """The files of results that lay beside the run, and did not agree with it."""

    def __post_init__(self) -> None:
        columns = _checked_columns(self.rows)
        tasks, size = set(columns["task"]), len(columns["task"])
        self.settings = _checked_settings(self.settings, tasks)
        self.benchmark: Benchmark = benchmark_as_scored(self.settings, tasks)
        if not tasks.issubset(self.benchmark.tasks_by_name):
            raise ValueError("a task is unknown")
        if set(columns["own"]) != set(self.benchmark.own_columns):
            raise ValueError("it lacks the column of a breakdown")
        self.table = Table.of(self.benchmark.questions.id_within, **columns, origin=[Origin()] * size, line=[0] * size)
        self.rows = {}  # the table holds them in far less memory


def checked_record(record: object, origin: str, formats: tuple[str, ...], newest: int) -> dict[str, Any]:
    if not isinstance(record, dict) or record.get("format") not in formats:
        raise InputError(f"it is not in the format {formats[0]}. Give a file that lbmetrics wrote.").at(origin)
    if record.get("format_version") not in range(1, newest + 1):
        message = f"it has format version {record.get('format_version')!r}. Upgrade lbmetrics to read it."
        raise InputError(message, code="newer_format").at(origin)
    return record


def saved_reports(document: object, origin: str, name: str = "") -> dict[str, SavedReport]:
    """The reports in a parsed file, by their names. `name` is for a file that holds just one."""
    record = checked_record(document, origin, (REPORT_FORMAT, SEVERAL_FORMAT), FORMAT_VERSION)
    try:
        records: Any = record.get("reports") if record["format"] == SEVERAL_FORMAT else {name: record}
        for saved in records.values() if isinstance(records, dict) else ():
            with suppress(LookupError, TypeError):
                if saved["settings"]["profile"]["choice"] == "leading":
                    saved["settings"]["profile"]["choice"] = "last"
        if not (reports := msgspec.convert(records, dict[str, SavedReport])):
            raise ValueError("it holds no report")
        for saved_name, report in reports.items():
            report.settings = _with_its_edition(report, records[saved_name]["settings"]["profile"])
            report.settings = _with_its_duplicates(report, records[saved_name]["settings"]["profile"])
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"it is damaged ({error}). Score the run again.", code="damaged").at(origin) from None
    return reports


def _with_its_edition(report: SavedReport, saved_profile: Mapping[str, object]) -> Settings:
    """Reports up to 0.3.0 do not name InfiniteBench's rules, and followed those of June 2024."""
    settings = report.settings
    if "infinitebench" in saved_profile or not report.benchmark.editions(settings):
        return settings
    return replace(settings, profile=replace(settings.profile, infinitebench=JUNE_2024))


def _with_its_duplicates(report: SavedReport, saved_profile: Mapping[str, object]) -> Settings:
    """Reports up to 0.3.0 averaged every row."""
    settings = report.settings
    if "duplicates" in saved_profile or not report.benchmark.scoresheet(report.table, settings).duplicates.any():
        return settings
    return replace(settings, profile=replace(settings.profile, duplicates="all"))


def _checked_columns(rows: dict[str, Any]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in SAVED_COLUMNS:
        if rows.get(name) is not None or not COLUMNS[name]["optional"]:
            try:
                columns[name] = msgspec.convert(rows.get(name), GenericAlias(list, COLUMNS[name]["saved_as"]))
            except msgspec.ValidationError as error:
                raise ValueError(f"column {name}: {error}") from None
    own = msgspec.convert(rows.get("own") or {}, dict[str, list[str | None]])
    if not columns["task"] or len({len(column) for column in (*columns.values(), *own.values())}) > 1:
        raise ValueError("its columns are empty or differ in length")
    for status in set(columns["status"]).difference(STATUSES):
        raise ValueError(f"the status {brief(status)} is unknown")
    return {**columns, "own": own}


def _checked_settings(settings: Settings, tasks: set[str]) -> Settings:
    if not (settings.benchmark in catalogue.BUILT_IN or settings.declared):
        raise ValueError("its benchmark is unknown")
    if not settings.length_edges:
        raise ValueError("it has no length edges")
    return _with_own_tasks(settings, tasks)


def _with_own_tasks(settings: Settings, tasks: set[str]) -> Settings:
    """Reports up to 0.2.0 do not record the tasks from `register_scorer`. They are taken to be the registered ones."""
    if settings.benchmark != HOST_OF_OWN_TASKS.name or settings.own_tasks:
        return settings
    labels = {task.name: task.metric.label for task, _ in catalogue.longbench().guests}
    names = sorted(tasks.difference(HOST_OF_OWN_TASKS.tasks_by_name))
    return replace(settings, own_tasks=tuple((name, labels.get(name, "custom()")) for name in names))
