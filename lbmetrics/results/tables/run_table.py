"""The table of runs, as callers see it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from lbmetrics.base.files import PathLike, write_bytes
from lbmetrics.base.notices import Notice, counted
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Document, p_text, percent
from lbmetrics.formats.plot import as_file, drawn, file_kind
from lbmetrics.formats.result import Result, Views, data_frame
from lbmetrics.results.page import page_of
from lbmetrics.results.tables.cells import AVERAGE, best_first
from lbmetrics.results.tables.charts import picture_of
from lbmetrics.results.tables.contents import TableContents, with_differences
from lbmetrics.results.tables.views import document_of, lines_of, record_of, scores_of, section_of, section_without_rows
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.runs.storage import without_summaries

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


class RunTable(Result):
    """A row for each run, and a column for each dataset, task or length. Get one from `table`. Scores are fractions.

    With runs of several benchmarks it prints a table for each. `benchmarks` then has them all, and the other members
    are those of the first, which is LongBench's if there is one.
    """

    def __init__(self, tables: Sequence[TableContents], notices: Sequence[Notice] = ()) -> None:
        self._tables = tables
        self._first = tables[0]
        self._notices = [*(notice for contents in tables for notice in contents.notices), *notices]

    def __repr__(self) -> str:
        return f"<RunTable of {counted(len(self._first.rows), 'run')} by {counted(len(self.columns), 'column')}>"

    @property
    def benchmarks(self) -> dict[str, RunTable]:
        """The table of each benchmark by itself, by the benchmark's name."""
        return {contents.plan.benchmark.name: RunTable([contents]) for contents in self._tables}

    @property
    def columns(self) -> list[str]:
        return list(map(self._first.name_of, self._first.columns))

    @property
    def scores(self) -> dict[str, dict[str, float | None]]:
        """Each run's score in each column, or `None` where it has no rows."""
        return {row.name: scores_of(self._first, row) for row in self._first.rows}

    @property
    def averages(self) -> dict[str, float | None]:
        """Each run's average, or `None` where it lacks one of the datasets."""
        return {row.name: row.score(AVERAGE) for row in self._first.rows}

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """One for each kind, across all the runs. Partial runs get a note instead, unless the table is bare."""
        runs = self._runs_of(self._tables)
        return warnings_of(runs, self._notices, without=() if self._first.choices.bare else ("partial",))

    def to_pandas(self) -> DataFrame:
        """A frame with a row for each run, indexed by its name."""
        return data_frame(lines_of(self._first)).set_index("run")

    def plot(self, path: PathLike | None = None, ax: Axes | None = None, *, kind: str | None = None) -> Figure:
        """Draw the table's columns. It needs matplotlib.

        Args:
            path: A file to write, as PDF, PNG or SVG by its suffix.
            ax: The matplotlib axes to draw in. By default a new figure is made.
            kind: `"curve"`, `"bars"`, `"heatmap"` or `"radar"`. By default lengths and budgets give curves.

        Returns:
            The matplotlib figure.
        """
        suffix = None if path is None else file_kind(path)
        figure = drawn(picture_of(self._first, kind), ax)
        if path is not None and suffix:
            write_bytes(path, [as_file(figure, suffix)], self._protected)
        return figure

    @property
    def _protected(self) -> set[Path]:
        rows = (row for table in self._tables for row in (*table.rows, *table.hidden_rows))
        return {path for row in rows for path in row.run.protected}

    def _name_among_all(self, contents: TableContents, name: str) -> str:
        """The later benchmarks' runs are named as benchmark/run, so that no two have one name."""
        return name if contents is self._first else f"{contents.plan.benchmark.name}/{name}"

    def _runs_of(self, tables: Sequence[TableContents]) -> dict[str, Run]:
        return {self._name_among_all(table, name): run for table in tables for name, run in table.scored_runs.items()}

    def _views(self) -> Views:
        return Views(self._documents, self._record, self._lines, {"html": self._page}, self._protected)

    def _documents(self) -> list[Document]:
        if len(self._tables) == 1:
            return [document_of(self._first, self.warnings)]
        return [document for table in self.benchmarks.values() for document in table._documents()]

    def _record(self) -> dict[str, object]:
        if self._first.choices.bare:
            raise InputError("JSON has no bare form, since programs pick what they need. Leave --bare out.")
        record = {**record_of(self._first), "warnings": list(map(asdict, self.warnings))}
        if len(self._tables) > 1:
            record["benchmarks"] = {name: table._record() for name, table in self.benchmarks.items()}
        return record

    def _lines(self) -> Iterator[dict[str, object]]:
        for contents in self._tables:
            benchmark = {"benchmark": contents.plan.benchmark.name} if len(self._tables) > 1 else {}
            for line in lines_of(contents):
                yield {**line, "run": self._name_among_all(contents, str(line["run"])), **benchmark}

    def _page(self) -> str:
        """The page has the rows of the first benchmark's runs, in the table's tasks."""
        first, *others = self._tables
        scored = without_summaries({row.name: row.run for row in best_first(first.rows)})  # the best get heat maps
        if not scored:
            raise InputError("A page shows rows, and official summaries have none. Add a run, or leave --html out.")
        runs = {name: shown for name, run in scored.items() if (shown := first.plan.as_shown(run))}
        if not runs:
            raise InputError("No run has rows in these columns, so a page has nothing to show. Choose other columns.")
        return page_of(
            runs,
            warnings_of({**runs, **self._runs_of(others)}, self._notices, without=("partial",)),
            first.choices.seed,
            lead=list(_lead(first)),
            best=next(iter(runs)),
            has_summaries=len(scored) < len(first.rows),
            first=[section_of(first), *map(section_without_rows, others)],
        )


def _lead(contents: TableContents) -> Iterator[str]:
    """The page's opening sentences: the best run, and how far the next one is behind."""
    ranked = [row for row in best_first([*contents.rows, *contents.hidden_rows]) if row.is_ranked]
    if not ranked:
        yield "No run has every column, so none is ranked."
        return
    best = ranked[0]
    score = f"{best.cells[AVERAGE].points:.{contents.plan.benchmark.reporting.decimals}f}"
    others = with_differences(ranked[1:], dict.fromkeys(ranked[1:], best), contents.plan, [AVERAGE])
    yield f"{best.name} {'is the best run, with' if others else 'scores'} {score}."
    if others and (gap := others[0].differences.get(AVERAGE)):
        evidence = "which cannot be tested without both runs' rows for the same questions"
        if gap.p_value is not None:
            evidence = f"which is {'' if gap.is_significant else 'not '}significant (p {p_text(gap.p_value)})"
        yield f"The next, {others[0].name}, is {percent(abs(gap.value))} points behind, {evidence}."
