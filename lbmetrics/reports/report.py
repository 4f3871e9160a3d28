"""The report of one run."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError, brief, import_extra, suggest
from lbmetrics.files import PathLike, write_text
from lbmetrics.notices import Notice, counted
from lbmetrics.profiles import Profile
from lbmetrics.reading.source import Source
from lbmetrics.reports import pro, stored, v1, v2
from lbmetrics.reports.figures import Average, Figure
from lbmetrics.reports.reply_notices import reply_notices
from lbmetrics.reports.settings import Settings, is_rouge_only, signature
from lbmetrics.reports.table import Table, concatenate

_FAMILIES = {"pro": pro, "v1": v1, "v2": v2}


@dataclass(frozen=True, repr=False)
class Report:
    """Per-row scores, and every figure that follows from them. Immutable. Scores are fractions."""

    _settings: Settings
    _table: Table
    _read_notices: tuple[Notice, ...] = ()
    skipped_rows: int = 0
    """The broken rows that `skip_bad_rows` left out."""
    seed: int = 0
    name: str = field(default="", compare=False)
    _source: Source | None = field(default=None, compare=False)
    _embedder: Any = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<Report {self.overall:.4f} {self.signature}>"

    def __str__(self) -> str:
        return self.render()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_source": None, "_embedder": None}

    @property
    def benchmark(self) -> str:
        return self._settings.benchmark

    @property
    def profile(self) -> Profile:
        return self._settings.profile

    @property
    def signature(self) -> str:
        """One line that names all that decides the numbers."""
        return signature(self._settings, self._table, self.skipped_rows)

    @property
    def overall(self) -> float:
        """The benchmark's own average."""
        return self._averages[0].score or 0.0

    @property
    def scores(self) -> NDArray[np.float64]:
        """Each row's score, in input order."""
        return self._table.scores

    @property
    def status_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self._table.status).items(), key=lambda entry: (-entry[1], entry[0])))

    @functools.cached_property
    def leaderboard_range(self) -> tuple[float, float] | None:
        """When T4 was scored without an embedder, the range in which the leaderboard's overall score must lie."""
        return pro.leaderboard_range(self._table, self._settings)

    @functools.cached_property
    def warnings(self) -> tuple[Notice, ...]:
        found = [*self._read_notices, *reply_notices(self._table, self._settings)]
        if self.skipped_rows:
            found.append(Notice("skipped_rows", f"Skipped {counted(self.skipped_rows, 'broken row')}."))
        return (*found, *_FAMILIES[self._settings.family].notices(self._table, self._settings))

    @functools.cached_property
    def _averages(self) -> tuple[Average, ...]:
        return tuple(averages(self._table, self._settings))

    @functools.cached_property
    def figures(self) -> tuple[Figure, ...]:
        """The overall score first, then every breakdown, each with its count and 95% interval."""
        from lbmetrics.statistics.intervals import figures

        repeats = pro.repeat_averages(self._table, self._settings) if self.benchmark == "pro" else ()
        return tuple(figures((*self._averages, *repeats), self.seed))

    def breakdown(self, name: str) -> dict[str, Figure]:
        """The figures of one breakdown, such as `"language"`, by their names."""
        if found := {figure.name: figure for figure in self.figures if figure.breakdown == name}:
            return found
        known = dict.fromkeys(figure.breakdown for figure in self.figures)
        raise InputError(
            f"There is no breakdown {brief(name)}.{suggest(name, known)} This report has {', '.join(known)}."
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row's task, score, status and labels, in input order."""
        return stored.row_records(self._table, self._settings)

    def official(self) -> dict[str, Any]:
        """What the benchmark's own scorer writes: Pro's summary, v1's result.json, or v2's line of result.txt."""
        result: dict[str, Any] = _FAMILIES[self._settings.family].official(self._table, self._settings)
        return {**result, "signature": self.signature} if is_rouge_only(self._settings, self._table) else result

    def render(self, format: str = "table") -> str:
        """The report as `table`, `json`, `csv`, `markdown`, `latex`, `official` or `html`."""
        from lbmetrics.rendering.reports import render_reports

        return render_reports([self], format)

    def to_pandas(self) -> Any:
        """A frame of the figures. For a frame of the rows, use `pandas.DataFrame(report.rows())`."""
        return import_extra("pandas", "pandas", "A data frame").DataFrame(self.figures)

    def to_json(self) -> str:
        return self.render("json")

    def save(self, path: PathLike) -> None:
        """Write the report as JSON, whole or not at all."""
        write_text(path, [self.to_json()], self._source.paths if self._source else ())

    @classmethod
    def from_json(cls, text: str | bytes) -> Report:
        return cls._only(stored.parse(text, "The report"), "The text")

    @classmethod
    def load(cls, path: PathLike) -> Report:
        return cls._only(stored.load(path), str(path))

    @classmethod
    def _only(cls, contents: list[stored.Contents], origin: str) -> Report:
        if len(contents) != 1:
            raise InputError(f"{origin} holds {len(contents)} reports. Open it with lbmetrics.evaluate_runs.")
        return cls(*contents[0])

    @classmethod
    def merge(cls, reports: Iterable[Report]) -> Report:
        """The report of the whole, from the reports of its shards."""
        shards = list(reports)
        if not shards:
            raise InputError("There are no reports to merge. Give at least one.")
        for shard in shards:
            if replace(shard._settings, version="") != replace(shards[0]._settings, version=""):
                signatures = f"{shards[0].signature} and {shard.signature}"
                raise InputError(
                    f"These shards were scored differently: {signatures}. Score them with the same options."
                )
        return cls(
            shards[0]._settings,
            concatenate([shard._table for shard in shards]),
            tuple(dict.fromkeys(notice for shard in shards for notice in shard._read_notices)),
            sum(shard.skipped_rows for shard in shards),
            shards[0].seed,
            shards[0].name,
        )

    def _repr_html_(self) -> str:
        from lbmetrics.rendering.reports import report_document
        from lbmetrics.rendering.tables import as_html

        return as_html(report_document(self))


def averages(table: Table, settings: Settings) -> Iterator[Average]:
    """The overall average first, then the benchmark's breakdowns."""
    found: Iterator[Average] = _FAMILIES[settings.family].averages(table, settings)
    return found
