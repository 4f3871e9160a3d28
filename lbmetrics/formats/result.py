"""How any result reaches every format: it describes itself, and this module picks the writer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lbmetrics.errors import InputError, brief, import_extra
from lbmetrics.formats.data import Record, as_csv, as_json
from lbmetrics.formats.document import Document
from lbmetrics.formats.latex import as_latex
from lbmetrics.formats.markdown import as_markdown
from lbmetrics.formats.notebook import as_fragment
from lbmetrics.formats.terminal import as_terminal

FORMATS = ("table", "json", "csv", "markdown", "latex")
_DOCUMENT_WRITERS = {"table": as_terminal, "markdown": as_markdown, "latex": as_latex}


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
        if format in _DOCUMENT_WRITERS:
            return "\n".join(map(_DOCUMENT_WRITERS[format], self.documents()))
        writers = {"json": lambda: as_json(self.json()), "csv": lambda: as_csv(self.csv()), **self.others}
        if format not in writers:
            raise InputError(f"Unknown format {brief(format)}. Use one of {', '.join((*FORMATS, *self.others))}.")
        return writers[format]()


class Result(ABC):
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
        return "".join(map(as_fragment, self._views().documents()))


def data_frame(records: Iterable[object]) -> Any:
    return import_extra("pandas", "pandas", "A data frame").DataFrame(list(records))
