"""What every result has: `render`, and its records as JSON, CSV or a data frame."""

from __future__ import annotations

import csv
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.document import Document, visible
from lbmetrics.formats.terminal import as_terminal

if TYPE_CHECKING:
    from pandas import DataFrame

# Records as CSV and JSON, for other programs.

Record = Mapping[str, object]


def _csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(records: Iterable[Record]) -> str:
    rows = [
        {_csv_text(name): _csv_text(value) if isinstance(value, str) else value for name, value in record.items()}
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


# A result describes itself once, as `Views`, and so has every format.

FORMATS = ("table", "json", "csv", "markdown", "latex")


@dataclass(frozen=True)
class Views:
    """A result as people read it, in percent, and as programs do, in fractions. Each is made when asked for."""

    documents: Callable[[], Iterable[Document]]
    json: Callable[[], Record]
    csv: Callable[[], Iterable[Record]]
    others: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    protected: Collection[Path] = ()
    """The files that it was made from, which none of these may be written over."""

    def render(self, format: str) -> str:
        if format == "table":
            return "\n".join(map(as_terminal, self.documents()))
        if format in ("markdown", "latex"):
            from lbmetrics.formats.markup import as_latex, as_markdown

            return "\n".join(map(as_latex if format == "latex" else as_markdown, self.documents()))
        writers = {"json": lambda: as_json(self.json()), "csv": lambda: as_csv(self.csv()), **self.others}
        if format not in writers:
            raise InputError(f"Unknown format {brief(format)}. Use one of {', '.join((*FORMATS, *self.others))}.")
        return writers[format]()


class Renderable(ABC):
    @abstractmethod
    def _views(self) -> Views: ...

    def render(self, format: str = "table") -> str:
        """The text that the command prints with this `--format`: `table`, `json`, `csv`, `markdown` or `latex`.

        A result that has a page also takes `html`, and a report takes `official`.
        """
        return self._views().render(format)

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from lbmetrics.formats.markup import as_fragment

        return "".join(map(as_fragment, self._views().documents()))


def data_frame(records: Iterable[object]) -> DataFrame:
    return import_extra("pandas", "pandas", "A data frame").DataFrame(list(records))
