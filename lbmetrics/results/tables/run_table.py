"""The table of runs, and how it describes itself."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lbmetrics.base.files import PathLike, write_bytes
from lbmetrics.base.notices import Notice, counted, some, warning_lines
from lbmetrics.errors import InputError
from lbmetrics.formats.document import IN_BOLD, Cell, Document, Grid, is_bold, p_text, percent
from lbmetrics.formats.plot import as_picture, picture_kind
from lbmetrics.formats.result import Result, Views, data_frame
from lbmetrics.results.page.building import page_of
from lbmetrics.results.tables.charts import chart_of
from lbmetrics.results.tables.grids import key_to_marks, modes_grid, runs_grid
from lbmetrics.results.tables.labels import group_fields, models_of, read_labels
from lbmetrics.results.tables.plan import AVERAGE, Key, columns_of, plan_for
from lbmetrics.results.tables.rows import Row, fill_differences, fill_entries, find_row
from lbmetrics.runs.run import Run, protected_files, warnings_of
from lbmetrics.suites.pro_estimate import estimate_sentence


class RunTable(Result):
    """A row for each run, and a column for each dataset, task or length. Get one from `table`. Scores are fractions.

    With runs of several benchmarks it prints a table for each. `benchmarks` then has them all, and the other members
    are those of the first, which is LongBench's if there is one.
    """

    def __init__(
        self,
        runs: Mapping[str, Run],
        *,
        by: str | None = None,
        columns: Sequence[str] = (),
        mean: str | None = None,
        baseline: str | None = None,
        label: str | None = None,
        seed: int = 0,
    ) -> None:
        self._others: Sequence[RunTable] = ()
        self._scored = {name: run for name, run in runs.items() if not run.is_summary}
        self._plan, names = plan_for(
            next(iter(runs.values())).benchmark, list(self._scored.values()), by, columns, mean
        )
        self._rows = [Row(name, run, self._plan.averages(run)) for name, run in runs.items()]
        for row in self._rows:
            if not row.run.is_summary and (sheet := self._plan.sheet(row.run)):
                row.effective_length = sheet.effective_length
        figures = [row.averages for row in self._rows]
        self._columns = columns_of(self._plan, figures, names, also=self._plan.tasks if columns else ())
        unlike = list(fill_entries(self._rows, self._plan, [*self._columns, *self._plan.closing_keys]))
        self._baseline = None if baseline is None else find_row(self._rows, baseline)
        if self._baseline:
            fill_differences(self._rows, self._baseline, self._plan, [*self._columns, *self._plan.closing_keys])
        self._fields = read_labels(self._rows, label) if label else []
        self._seed, self._notices = seed, tuple(unlike)
        self._is_by_mode = by == "paper" and not (baseline or label) and any(row.mode for row in self._rows)

    def __repr__(self) -> str:
        return f"<RunTable of {counted(len(self._rows), 'run')} by {counted(len(self._columns), 'column')}>"

    @property
    def benchmarks(self) -> dict[str, RunTable]:
        """The table of each benchmark by itself, by the benchmark's name."""
        return {table._plan.benchmark.name: table for table in (joined([self], ()), *self._others)}

    @property
    def columns(self) -> list[str]:
        return list(map(self._name, self._columns))

    @property
    def scores(self) -> dict[str, dict[str, float | None]]:
        """Each run's score in each column, or `None` where it has no rows."""
        return {row.name: {self._name(key): row.score(key) for key in self._columns} for row in self._rows}

    @property
    def averages(self) -> dict[str, float | None]:
        """Each run's average, or `None` where it lacks one of the datasets."""
        return {row.name: row.score(AVERAGE) for row in self._rows}

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """One for each kind, across all the runs. That a run is partial is shown by its cells."""
        runs, notices = dict(self._scored), list(self._notices)
        for table in self._others:
            runs.update((f"{table._plan.benchmark.name}/{name}", run) for name, run in table._scored.items())
            notices += table._notices
        return warnings_of(runs, notices, without=("partial",))

    def to_pandas(self) -> Any:
        """A frame with a row for each run, indexed by its name."""
        return data_frame(self._lines()).set_index("run")

    def plot(self, path: PathLike) -> None:
        """Draw the scores against budget or length, as PDF, PNG or SVG by the path's suffix. It needs matplotlib."""
        chart = chart_of(self._rows, self._plan, self._columns, self._fields, self._seed)
        write_bytes(path, [as_picture(chart, picture_kind(path))], self._protected)

    @property
    def _protected(self) -> set[Path]:
        return protected_files(row.run for table in (self, *self._others) for row in table._rows)

    def grid(self) -> Grid:
        if not self._is_by_mode:
            return runs_grid(self._rows, self._plan, self._columns, self._fields, self._baseline)
        return modes_grid(self._rows, self._plan, self._columns, models_of(self._rows))

    def _name(self, key: Key) -> str:
        is_shared = sum(name == key[1] for _, name in self._columns) > 1
        return f"{key[0]} {key[1]}" if is_shared else key[1]

    def _notes(self, grid: Grid) -> list[str]:
        plan = self._plan
        notes = [f"{'Average' if plan.tasks else 'Overall'} is {plan.mean.description}."]
        if plan.tasks:
            notes[0] += f" It is over {counted(len(plan.tasks), plan.benchmark.reporting.task_noun)}."
        notes += [
            f"{plan.benchmark.means[name].title} is {plan.benchmark.means[name].description}."
            for _, name in plan.closing_keys[1:]
        ]
        if plan.shows_other_means and (mark := plan.benchmark.lengths.effective_above):
            notes.append(f"The effective length is the longest that scores above {100 * mark:g}.")
        if len(self._rows) > 1:
            among = " and ".join(group_fields(self._fields)) if grid.rules else "column"
            notes.append(f"The best of each {among} {IN_BOLD}")
        if self._baseline:
            notes.append(f"Differences are from {self._baseline.name}, on the questions that both runs have.")
        notes += key_to_marks(grid)
        estimates = {name: run.leaderboard_estimate for name, run in self._scored.items()}
        notes += [f"{name}: {estimate_sentence(found)}" for name, found in estimates.items() if found]
        signatures: dict[str, list[str]] = {}
        for name, run in self._scored.items():
            signatures.setdefault(run.signature, []).append(name)
        return notes + [
            f"Signature{f' of {some(own)}' if len(signatures) > 1 else ''}: {text}" for text, own in signatures.items()
        ]

    def _lines(self) -> Iterator[dict[str, object]]:
        for row, scores in zip(self._rows, self.scores.values(), strict=True):
            line: dict[str, object] = {
                "run": row.name,
                **row.labels,
                **scores,
                "average": row.score(AVERAGE),
                "mean": self._plan.mean.name,
                **self._beside_average(row),
            }
            for key, found in row.differences.items():
                name = "average" if key == AVERAGE else self._name(key)
                line.update({f"{name} difference": found.value, f"{name} p_value": found.p_value})
            yield line

    def _beside_average(self, row: Row) -> dict[str, object]:
        found: dict[str, object] = {key[1]: row.score(key) for key in self._plan.closing_keys[1:]}
        if self._plan.benchmark.lengths.effective_above is not None:
            found["effective_length"] = row.effective_length
        return found

    def _record(self) -> dict[str, object]:
        names, runs = (
            {**{key: self._name(key) for key in (*self._columns, *self._plan.closing_keys)}, AVERAGE: "average"},
            {},
        )
        for row, scores in zip(self._rows, self.scores.values(), strict=True):
            runs[row.name] = {
                "scores": scores,
                "average": row.score(AVERAGE),
                **self._beside_average(row),
                "partial": [names[key] for key, entry in row.entries.items() if entry.is_partial],
                "unranked": [names[key] for key, entry in row.entries.items() if not entry.is_ranked],
                "labels": row.labels,
                "differences": {
                    names[key]: {"difference": own.value, "p_value": own.p_value, "significant": own.is_significant}
                    for key, own in row.differences.items()
                },
                "signature": None if row.run.is_summary else row.run.signature,
                "comparable": None if row.run.is_summary else row.run.comparability.is_comparable,
                "comparability": None if row.run.is_summary else row.run.comparability.sentence,
            }
        return {
            "benchmark": self._plan.benchmark.name,
            "mean": self._plan.mean.name,
            "baseline": self._baseline and self._baseline.name,
            "columns": self.columns,
            "runs": runs,
            "warnings": list(map(asdict, self.warnings)),
        }

    def _document(self) -> Document:
        grid = self.grid()
        return Document(self._plan.benchmark.title, [grid], self._notes(grid), warning_lines(self.warnings))

    def _views(self) -> Views:
        if not self._others:
            return Views(lambda: [self._document()], self._record, self._lines, {"html": self._page}, self._protected)
        tables = self.benchmarks
        return Views(
            lambda: [table._document() for table in tables.values()],
            lambda: {**self._record(), "benchmarks": {name: table._record() for name, table in tables.items()}},
            self._lines_of_all,
            {"html": self._page},
            self._protected,
        )

    def _lines_of_all(self) -> Iterator[dict[str, object]]:
        """The later benchmarks' runs are named as benchmark/run, so that no two lines have one name."""
        for position, (benchmark, table) in enumerate(self.benchmarks.items()):
            for line in table._lines():
                yield {**line, "run": f"{benchmark}/{line['run']}" if position else line["run"], "benchmark": benchmark}

    def _section_without_rows(self) -> Document:
        """For the page of another benchmark, which does not hold this one's rows."""
        grid, benchmark = self.grid(), self._plan.benchmark
        rows = [[Cell(cell, bold=is_bold(cell)) for cell in row] for row in grid.rows]
        notes = [*self._notes(grid), f"For a page with these runs' rows, pass --benchmark {benchmark.name}."]
        return Document(benchmark.title, [replace(grid, rows=rows)], notes=notes, can_be_copied=True)

    def section(self) -> Document:
        grid = self.grid()
        notes = [note for note in self._notes(grid) if not note.startswith("Signature")]
        return Document("Runs", [grid], notes=notes, can_be_copied=True)

    def _page(self) -> str:
        if not self._scored:
            raise InputError("A page shows rows, and official summaries have none. Add a run, or leave --html out.")
        ranked = [row for row in self._rows if AVERAGE in row.entries and row.entries[AVERAGE].is_ranked]
        ranked.sort(key=lambda row: -row.entries[AVERAGE].score)
        names = dict.fromkeys(row.name for row in (*ranked, *self._rows) if row.name in self._scored)
        return page_of(
            {name: self._scored[name] for name in names},  # only the first few get heat maps, so the best come first
            self.warnings,
            self._seed,
            lead=list(self._lead(ranked)),
            best=next(iter(names)),
            first=[self.section(), *(table._section_without_rows() for table in self._others)],
        )

    def _lead(self, ranked: Sequence[Row]) -> Iterator[str]:
        if not ranked:
            yield "No run has every column, so none is ranked."
            return
        best, *others = (replace(row, differences={}) for row in ranked)  # the table's own are from its baseline
        score = f"{best.entries[AVERAGE].points:.{self._plan.benchmark.reporting.decimals}f}"
        yield f"{best.name} {'is the best run, with' if others else 'scores'} {score}."
        fill_differences(others, best, self._plan, [AVERAGE])
        if others and (gap := others[0].differences.get(AVERAGE)):
            evidence = "which cannot be tested without both runs' rows for the same questions"
            if gap.p_value is not None:
                evidence = f"which is {'' if gap.is_significant else 'not '}significant (p {p_text(gap.p_value)})"
            yield f"The next, {others[0].name}, is {percent(abs(gap.value))} points behind, {evidence}."


def joined(tables: Sequence[RunTable], notices: Sequence[Notice]) -> RunTable:
    """The first table, which from now on also shows those of the other benchmarks."""
    first = copy.copy(tables[0])
    first._notices = (*first._notices, *notices)
    first._others = tables[1:]
    return first
