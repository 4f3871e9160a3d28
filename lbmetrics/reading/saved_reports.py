"""Reading saved reports. The names and types here, and the columns of `Table`, are the stored format, and stay."""

from __future__ import annotations

from dataclasses import replace
from types import GenericAlias
from typing import Annotated, Any

import msgspec

from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.outcomes import STATUSES
from lbmetrics.profiles import JUNE_2024
from lbmetrics.rows.table import COLUMNS, SAVED_COLUMNS, Origin, Table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import HOST_OF_OWN_TASKS, benchmark_as_scored, scoresheet
from lbmetrics.suites.scoresheet import FORGIVING_VALUES, Settings, rules_of

REPORT_FORMAT, SEVERAL_FORMAT = "lbmetrics-report", "lbmetrics-reports"
FORMAT_VERSION = ROWS_VERSION = 1


class SavedFinding(msgspec.Struct):
    finding: str
    cure: str
    cost: Annotated[float, msgspec.Meta(ge=0, le=1)] | None
    summary: str = ""
    rule: dict[str, str] = {}


class SavedReport(msgspec.Struct, dict=True, kw_only=True):
    """The figures are stored too, for other programs. On loading they are computed anew from the rows."""

    stored_settings: dict[str, object] = msgspec.field(name="settings")
    rows: dict[str, object]
    read_warnings: tuple[Notice, ...]
    skipped_rows: Annotated[int, msgspec.Meta(ge=0, lt=10**15)]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    has_dataset: bool = False
    differing_results: tuple[SavedFinding, ...] = ()
    """The files of results that lay beside the run, and did not agree with it."""

    def __post_init__(self) -> None:
        columns = _checked_columns(self.rows)
        size = len(columns["task"])
        table = Table.of((), **columns, origin=[Origin()] * size, line=[0] * size)
        self.settings: Settings = _upgraded(self.stored_settings, table)
        self.benchmark: Benchmark = benchmark_as_scored(self.settings, table.task.values)
        if not self.benchmark.tasks_by_name.keys() >= set(table.task.values):
            raise ValueError("a task is unknown")
        if set(table.custom) != set(self.benchmark.own_columns):
            raise ValueError("it lacks the column of a breakdown")
        self.table = replace(table, id_within=self.benchmark.questions.id_within)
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
        records = record.get("reports") if record["format"] == SEVERAL_FORMAT else {name: record}
        if not (reports := msgspec.convert(records, dict[str, SavedReport])):
            raise ValueError("it holds no report")
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"it is damaged ({error}). Score the run again.", code="damaged").at(origin) from None
    return reports


def _checked_columns(rows: dict[str, object]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in SAVED_COLUMNS:
        if rows.get(name) is not None or not COLUMNS[name]["optional"]:
            try:
                columns[name] = msgspec.convert(rows.get(name), GenericAlias(list, COLUMNS[name]["saved_as"]))
            except msgspec.ValidationError as error:
                raise ValueError(f"column {name}: {error}") from None
    own_columns = msgspec.convert(rows.get("own") or {}, dict[str, list[str | None]])
    if not columns["task"] or len({len(column) for column in (*columns.values(), *own_columns.values())}) > 1:
        raise ValueError("its columns are empty or differ in length")
    for status in set(columns["status"]).difference(STATUSES):
        raise ValueError(f"the status {brief(status)} is unknown")
    return {**columns, "own": own_columns}


def upgraded_switches(stored: object) -> dict[str, object]:
    """The switches of a stored report or subset, with their values under today's names."""
    switches = msgspec.convert(stored, dict[str, object])
    if switches.get("choice") == "leading":  # up to 0.3.0, a second name for "last"
        switches["choice"] = "last"
    return switches


def _upgraded(stored: dict[str, object], table: Table) -> Settings:
    """The settings of a report of any release, as this one would state them."""
    switches = upgraded_switches(stored.get("profile"))
    settings = msgspec.convert({**stored, "profile": switches}, Settings)
    if not (settings.benchmark in catalogue.BUILT_IN or settings.declared):
        raise ValueError("its benchmark is unknown")
    if not settings.length_edges:
        raise ValueError("it has no length edges")
    profile, tasks = settings.profile, set(table.task.values)

    # Up to 0.2.0, the tasks from `register_scorer` were not recorded. They are taken to be the registered ones.
    if settings.benchmark == HOST_OF_OWN_TASKS.name and not settings.own_tasks:
        labels = {task.name: task.metric.label for task, _ in catalogue.own_tasks()}
        names = sorted(tasks.difference(HOST_OF_OWN_TASKS.tasks_by_name))
        settings = replace(settings, own_tasks=tuple((name, labels.get(name, "custom()")) for name in names))
    benchmark = benchmark_as_scored(settings, tasks)
    sheet = scoresheet(benchmark, replace(table, id_within=benchmark.questions.id_within), settings)

    # Up to 0.3.0, InfiniteBench followed its rules of June 2024, and every row was averaged.
    if "infinitebench" not in switches and sheet.editions:
        profile = replace(profile, infinitebench=JUNE_2024)
    if "duplicates" not in switches and sheet.duplicates.any():
        profile = replace(profile, duplicates="all")

    corrected = {"extra_items"} if settings.rules < rules_of(profile) else set()
    if settings.rules == 1:
        corrected = {name for name, value in FORGIVING_VALUES.items() if getattr(profile, name) == value}
    is_first_release = settings.version == "0.1.0"
    if is_first_release and profile.reasoning == "drop":
        corrected.add("reasoning")
    unknown = frozenset(["chat_tokens"] if is_first_release else [])
    return replace(settings, profile=profile, corrected_since=frozenset(corrected), unknown_switches=unknown)
