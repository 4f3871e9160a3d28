"""The table of runs, as callers and programs see it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lbmetrics.base.files import PathLike
from lbmetrics.base.notices import Notice, counted, warning_lines
from lbmetrics.errors import InputError
from lbmetrics.formats.document import Cell, Document, p_text, percent
from lbmetrics.formats.plot import plotted
from lbmetrics.formats.result import Renderable, Views, data_frame
from lbmetrics.results.page import page_of
from lbmetrics.results.tables.charts import picture_of
from lbmetrics.results.tables.contents import AVERAGE, MEAN_WITHOUT_T4, BaselineDifference, Key, TableContents
from lbmetrics.results.tables.names import TableRow
from lbmetrics.results.tables.views import direction_mark, document_of, opening, signature_notes
from lbmetrics.runs.run import Run, warnings_of
from lbmetrics.runs.storage import RunOrSummary, without_summaries
from lbmetrics.suites.benchmark import OTHER_MEAN

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


class RunTable(Renderable):
    """A row for each run, and a column for each dataset, task or length. Get one from `table`. Scores are fractions.

    With runs of several benchmarks it prints a table for each. `benchmarks` then has them all, and the other members
    are those of the first, which is LongBench's if there is one.
    """

    def __init__(self, tables: Sequence[TableContents], notices: Sequence[Notice] = ()) -> None:
        self._tables = tables
        self._first = tables[0]
        self._notices = [*(notice for table in tables for notice in table.notices), *notices]

    def __repr__(self) -> str:
        return f"<RunTable of {counted(len(self._first.rows), 'run')} by {counted(len(self.columns), 'column')}>"

    @property
    def benchmarks(self) -> dict[str, RunTable]:
        """The table of each benchmark by itself, by the benchmark's name."""
        return {table.benchmark.name: RunTable([table]) for table in self._tables}

    @property
    def columns(self) -> list[str]:
        return [_name_of(self._first, key) for key in self._first.columns]

    @property
    def scores(self) -> dict[str, dict[str, float | None]]:
        """Each run's score in each column, or `None` where it has no rows."""
        return {row.name: _scores(self._first, row) for row in self._first.rows}

    @property
    def averages(self) -> dict[str, float | None]:
        """Each run's average, or `None` where it lacks one of the datasets."""
        return {row.name: self._first.cells[row, AVERAGE].score for row in self._first.rows}

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """One for each kind, across all the runs. Partial runs get a note instead, unless the table is bare."""
        runs = self._runs_of(self._tables)
        return warnings_of(runs, self._notices, without=() if self._first.choices.bare else ("partial",))

    def to_pandas(self) -> DataFrame:
        """A frame with a row for each run, indexed by its name."""
        return data_frame(_line(self._first, row) for row in self._first.rows).set_index("run")

    def plot(self, path: PathLike | None = None, ax: Axes | None = None, *, kind: str | None = None) -> Figure:
        """Draw the table's columns. It needs matplotlib.

        Args:
            path: A file to write, as PDF, PNG or SVG by its suffix.
            ax: The matplotlib axes to draw in. By default a new figure is made.
            kind: `"curve"`, `"bars"`, `"heatmap"` or `"radar"`. By default lengths and budgets give curves.

        Returns:
            The matplotlib figure.
        """
        return plotted(picture_of(self._first, kind), path, ax, self._protected)

    @property
    def _protected(self) -> set[Path]:
        return {path for table in self._tables for row in table.all_rows for path in row.run.protected}

    def _name_among_all(self, table: TableContents, name: str) -> str:
        """The later benchmarks' runs are named as benchmark/run, so that no two have one name."""
        return name if table is self._first else f"{table.benchmark.name}/{name}"

    def _runs_of(self, tables: Sequence[TableContents]) -> dict[str, Run]:
        return {self._name_among_all(table, name): run for table in tables for name, run in table.scored_runs.items()}

    def _views(self) -> Views:
        return Views(self._documents, self._record, self._lines, {"html": self._page}, self._protected)

    def _documents(self) -> Iterator[Document]:
        for table in self._tables:
            document = document_of(table, table.benchmark.title, is_bare=table.choices.bare)
            if not document.is_bare:
                warnings = warning_lines((self if len(self._tables) == 1 else RunTable([table])).warnings)
                lead, notes = (
                    list(filter(None, [opening(table)])),
                    [*document.notes, *signature_notes(table.scored_runs)],
                )
                document = document._replace(lead=lead, notes=notes, warnings=warnings)
            yield document

    def _record(self) -> dict[str, object]:
        first = self._first
        if first.choices.bare:
            raise InputError("JSON has no bare form, since programs pick what they need. Leave --bare out.")
        record: dict[str, object] = {
            "benchmark": first.benchmark.name,
            "mean": first.plan.mean.name,
            "baseline": first.baseline,
            "columns": self.columns,
            "runs": {row.name: _run_record(first, row) for row in first.rows},
            "warnings": list(map(asdict, self.warnings)),
        }
        if len(self._tables) > 1:
            record["benchmarks"] = {name: table._record() for name, table in self.benchmarks.items()}
        return record

    def _lines(self) -> Iterator[dict[str, object]]:
        for table in self._tables:
            benchmark = {"benchmark": table.benchmark.name} if len(self._tables) > 1 else {}
            for row in table.rows:
                yield {**_line(table, row), "run": self._name_among_all(table, row.name), **benchmark}

    def _page(self) -> str:
        """The page has the rows of the first benchmark's runs, in the table's tasks."""
        first, *others = self._tables
        scored = without_summaries({row.name: row.run for row in first.best_first(first.rows)})  # these get heat maps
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
            has_summaries=first.has_summaries,
            first=[document_of(first, "Runs"), *map(_without_links, others)],
        )


def _lead(table: TableContents) -> Iterator[str]:
    """The page's opening sentences: the user's place, or else the best run and how far the next one is behind."""
    if table.yours:
        yield opening(table)
        return
    if not table.ranks:
        yield "No run has every column, so none is ranked."
        return
    (best, *others), key = table.ranks, table.ranking_key
    score = f"{table.cells[best, key].points:.{table.benchmark.reporting.decimals}f}"
    score += " without T4" if key == MEAN_WITHOUT_T4 else ""
    yield f"{best.name} {'is the best run, with' if others else 'scores'} {score}."
    if others:
        gap = table.differences_from(dict.fromkeys(others, best), [key])[others[0], key]
        evidence = "which cannot be tested without both runs' rows for the same questions"
        if gap.p_value is not None:
            evidence = f"which is {'' if gap.is_significant else 'not '}significant (p {p_text(gap.p_value)})"
        yield f"The next, {others[0].name}, is {percent(abs(gap.value))} points behind, {evidence}."


def _without_link(cell: str) -> str:
    return Cell(cell, bold=cell.bold, why_unranked=cell.why_unranked) if isinstance(cell, Cell) else cell


def _without_links(table: TableContents) -> Document:
    """For the page of another benchmark, which does not hold this one's rows."""
    title, (grid,), notes, *_ = document_of(table, table.benchmark.title)
    unlinked = replace(grid, rows=[list(map(_without_link, line)) for line in grid.rows])
    advice = f"For a page with these runs' rows, pass --benchmark {table.benchmark.name}."
    return Document(title, [unlinked], [*notes, *signature_notes(table.scored_runs), advice])


# A run as programs read it: a record for JSON, and a line for CSV and data frames.


def _name_of(table: TableContents, key: Key) -> str:
    if key == AVERAGE:
        return "average"
    is_shared = sum(name == key[1] for _, name in table.columns) > 1
    return f"{key[0]} {key[1]}" if is_shared else key[1]


def _scores(table: TableContents, row: TableRow) -> dict[str, float | None]:
    return {_name_of(table, key): table.cells[row, key].score for key in table.columns}


def _differences(table: TableContents, row: TableRow) -> dict[str, BaselineDifference]:
    return {_name_of(table, key): table.differences[row, key] for key in table.keys if (row, key) in table.differences}


def _beside_average(table: TableContents, row: TableRow) -> dict[str, object]:
    found: dict[str, object] = {name: table.cells[row, (OTHER_MEAN, name)].score for name in table.plan.other_means}
    if table.has_summaries or table.ranking_key == MEAN_WITHOUT_T4:
        found |= {"without_t4": table.cells[row, MEAN_WITHOUT_T4].score, "rank": table.ranks.get(row)}
    if table.benchmark.reporting.effective_above is not None:
        found["effective_length"] = table.plan.effective_length(row.run)
    return found


def _marks(table: TableContents, row: TableRow) -> dict[str, list[str]]:
    """The names of the figures that the printed table marks."""
    cells = [(_name_of(table, key), table.cells[row, key]) for key in table.keys]
    return {
        "partial": [name for name, cell in cells if cell.is_partial],
        "unranked": [name for name, cell in cells if cell.average and not cell.is_ranked],
    }


def _line(table: TableContents, row: TableRow) -> dict[str, object]:
    average, scores = {"average": table.cells[row, AVERAGE].score}, _scores(table, row)
    line: dict[str, object] = {"run": row.name, **row.labels}
    line |= average | scores if table.plan.paper_order else scores | average
    line |= {"mean": table.plan.mean.name, **_beside_average(table, row)}
    line |= {mark: "; ".join(names) for mark, names in _marks(table, row).items()}
    for name, difference in _differences(table, row).items():
        if not table.choices.bare:
            line |= {f"{name} difference": difference.value, f"{name} p_value": difference.p_value}
        line |= {f"{name} significant": difference.is_significant, f"{name} mark": direction_mark(difference)}
    if row in table.baselines:
        line["baseline"] = table.baselines[row].name
    return line


def _run_record(table: TableContents, row: TableRow) -> dict[str, object]:
    return {
        "scores": _scores(table, row),
        "average": table.cells[row, AVERAGE].score,
        **_beside_average(table, row),
        **_marks(table, row),
        "labels": row.labels,
        **({"baseline": table.baselines[row].name} if row in table.baselines else {}),
        "differences": {
            name: {"difference": found.value, "p_value": found.p_value, "significant": found.is_significant}
            for name, found in _differences(table, row).items()
        },
        **_provenance(row.run),
    }


def _provenance(run: RunOrSummary) -> dict[str, object]:
    """A published summary says how it was made only if it is not comparable."""
    names = ("signature", "comparable", "comparability")
    if isinstance(run, Run):
        found = dict(zip(names, (run.signature, *run.comparability), strict=True))
        return {**found, "questions_checked": run.questions_checked}
    if run.disclaimer:
        return dict(zip(names, (run.disclaimer.signature, False, run.disclaimer.sentence), strict=True))
    return dict.fromkeys(names)
