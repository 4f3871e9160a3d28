"""Records as CSV and JSON, for other programs."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Mapping

from lbmetrics.formats.escaping import csv_text

Record = Mapping[str, object]


def as_csv(records: Iterable[Record]) -> str:
    rows = [
        {csv_text(name): csv_text(value) if isinstance(value, str) else value for name, value in record.items()}
        for record in records
    ]
    output = io.StringIO()
    writer = csv.DictWriter(output, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def as_json(record: Record) -> str:
    """Indented, but with each list of plain values on one line, since a report holds a column for each row field."""

    def written(value: object, indent: str) -> str:
        inner = indent + "  "
        if isinstance(value, Mapping) and value:
            entries = (f"{inner}{json.dumps(str(key))}: {written(item, inner)}" for key, item in value.items())
            return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            return "[\n" + ",\n".join(inner + json.dumps(item, allow_nan=False) for item in value) + f"\n{indent}]"
        return json.dumps(value, allow_nan=False, separators=(",", ":"))

    return written(record, "") + "\n"
