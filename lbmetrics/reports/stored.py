"""The stored forms of a report: its JSON, and its file of rows."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import msgspec

from lbmetrics.errors import InputError
from lbmetrics.files import PathLike
from lbmetrics.notices import Notice
from lbmetrics.reading.decoding import Text
from lbmetrics.reports.settings import BENCHMARKS, Settings
from lbmetrics.reports.table import STORED_COLUMNS, Table
from lbmetrics.tasks import v1

if TYPE_CHECKING:
    from lbmetrics.reports.report import Report

REPORT_FORMAT, SEVERAL_FORMAT = "lbmetrics-report", "lbmetrics-reports"
FORMAT_VERSION = ROWS_VERSION = 1


class Contents(NamedTuple):
    settings: Settings
    table: Table
    read_notices: tuple[Notice, ...]
    skipped_rows: int
    seed: int
    name: str


def report_record(report: Report) -> dict[str, Any]:
    """The figures are there for other programs. On loading they are computed anew from the rows."""
    return {
        "format": REPORT_FORMAT,
        "format_version": FORMAT_VERSION,
        "signature": report.signature,
        "benchmark": report.benchmark,
        "overall": report.overall,
        "leaderboard_range": report.leaderboard_range,
        "warnings": list(map(asdict, report.warnings)),
        "status_counts": report.status_counts,
        "skipped_rows": report.skipped_rows,
        "figures": list(map(asdict, report.figures)),
        "seed": report.seed,
        "settings": asdict(report._settings),
        "read_warnings": list(map(asdict, report._read_notices)),
        "rows": {name: getattr(report._table, name) for name in STORED_COLUMNS},
    }


def several_record(reports: list[Report]) -> dict[str, Any]:
    records = {report.name: report_record(report) for report in reports}
    return {"format": SEVERAL_FORMAT, "format_version": FORMAT_VERSION, "reports": records}


def row_records(table: Table, settings: Settings) -> Iterator[dict[str, Any]]:
    labels = {
        "id": table.id,
        "bon_idx": table.repeat,
        "language": table.language,
        "token_length" if settings.family == "pro" else "length": table.length,
        "difficulty": table.difficulty,
        "domain": table.domain,
    }
    for row in range(len(table)):
        record: dict[str, Any] = {"task": table.task[row], "score": table.score[row], "status": table.status[row]}
        record.update((name, column[row]) for name, column in labels.items() if column[row] is not None)
        if table.file[row]:
            record.update({"file": table.file[row], "line" if table.line[row] > 0 else "row": abs(table.line[row])})
        yield {**record, "format_version": ROWS_VERSION}


def is_saved_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(200).replace(b"\0", b"")  # PowerShell's ">" writes UTF-16
    return re.search(rb'^[^"]*\{\s*"format":\s*"lbmetrics-reports?"', head) is not None


def read_text(path: PathLike) -> str:
    try:
        return "".join(Text([Path(path).read_bytes()], None))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_json(text: str | bytes, origin: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON ({error}). Write it again.") from None


def check_format(record: Any, origin: str, formats: tuple[str, ...], newest: int) -> None:
    if not isinstance(record, dict) or record.get("format") not in formats:
        raise InputError(f"{origin} is not in the format {formats[0]}. Give a file that lbmetrics wrote.")
    if record.get("format_version") not in range(1, newest + 1):
        raise InputError(f"{origin} has format version {record.get('format_version')!r}. Upgrade lbmetrics to read it.")


def load(path: PathLike) -> list[Contents]:
    return parse(read_text(path), str(path), Path(path).stem)


def parse(text: str | bytes, origin: str, name: str = "") -> list[Contents]:
    record = parse_json(text, origin)
    check_format(record, origin, (REPORT_FORMAT, SEVERAL_FORMAT), FORMAT_VERSION)
    try:
        records = record["reports"] if record["format"] == SEVERAL_FORMAT else {name: record}
        return [_contents(entry, name) for name, entry in records.items()]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{origin} is damaged ({type(error).__name__}: {error}). Score the run again.") from None


def _contents(record: dict[str, Any], name: str) -> Contents:
    settings, types = msgspec.convert(record["settings"], Settings), get_type_hints(Table)
    columns = {column: msgspec.convert(record["rows"][column], types[column]) for column in STORED_COLUMNS}
    size = len(columns["task"])
    if not size or {len(column) for column in columns.values()} != {size}:
        raise ValueError("its columns are empty or differ in length")
    if settings.benchmark not in BENCHMARKS or not all(map(math.isfinite, columns["score"])):
        raise ValueError("its benchmark is unknown, or a score is not a number")
    if settings.family == "v1" and not (settings.length_edges and set(columns["task"]) <= set(v1.ROWS["v1"])):
        raise ValueError("a dataset is unknown, or it has no length edges")
    notices = msgspec.convert(record["read_warnings"], tuple[Notice, ...])
    table = Table(**columns, file=("",) * size, line=(0,) * size)
    return Contents(settings, table, notices, int(record["skipped_rows"]), int(record["seed"]), name)
