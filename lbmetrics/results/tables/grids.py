"""A table's rows laid out as cells, with their marks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lbmetrics.formats.document import MISSING, Cell, Grid
from lbmetrics.results.page.overview import rows_behind
from lbmetrics.results.tables.contents import TableContents
from lbmetrics.results.tables.labels import group_fields, groups_of, models_of
from lbmetrics.results.tables.plan import AVERAGE, Key
from lbmetrics.results.tables.rows import TableRow
from lbmetrics.runs.storage.published import MODES
from lbmetrics.suites.benchmark import Benchmark

_MARKS = {
    "*": "* rests on fewer rows than the benchmark has. A figure with fewer than another run's is not ranked.",
    "(": "A figure in parentheses lacks some datasets, and is not ranked.",
    "‡": "‡ was scored by other rules or against other gold than the rest, and is not ranked.",
    "†": "† is a significant difference (p < 0.05, paired, with Holm's correction over the table). "
    "The averages are corrected together, and so are all the other figures.",
}


def _cells(
    row: TableRow | None,
    rivals: Sequence[TableRow],
    keys: Sequence[Key],
    benchmark: Benchmark,
    *,
    marks_differences: bool = False,
) -> Iterator[Cell]:
    for key in keys:
        if row is None or (cell := row.cells.get(key)) is None:
            yield Cell(MISSING)
            continue
        ranked = [other.cells[key].points for other in rivals if key in other.cells and other.cells[key].is_ranked]
        is_share = benchmark.is_share(*key)
        text = f"{cell.points:.{benchmark.reporting.decimals}f}{'%' if is_share else ''}"
        text = f"({text})" if cell.lacks_tasks else f"{text}*" if cell.is_partial else text
        if cell.is_unlike:
            text += "‡"
        if marks_differences and cell.difference and cell.difference.is_significant:
            text += "†"
        yield Cell(
            text,
            bold=cell.is_ranked and not is_share and len(rivals) > 1 and cell.points == max(ranked),
            rows={"run": row.name, **rows_behind(benchmark, *key)} if row.has_rows else None,
        )


def _differences(row: TableRow, baseline: TableRow, keys: Sequence[Key], benchmark: Benchmark) -> Iterator[Cell]:
    decimals, differences = benchmark.reporting.decimals, row.differences
    for key in keys:
        if found := differences.get(key):
            behind = {"run": row.name, "against": baseline.name, **rows_behind(benchmark, *key)}
            text = f"{100 * found.value:+.{decimals}f}{'†' if found.is_significant else ''}"
            yield Cell(text, rows=None if found.p_value is None else behind)
        else:
            yield Cell("")


def grid_of(contents: TableContents, *, is_bare: bool = False) -> Grid:
    """A bare grid has no rows of differences, so the scores themselves carry the marks of significance."""
    return _modes_grid(contents) if contents.is_by_mode else _runs_grid(contents, is_bare)


def _runs_grid(contents: TableContents, is_bare: bool) -> Grid:
    """With labels, runs are grouped by model and budget, and each group has its own best."""
    plan, keys, benchmark = contents.plan, contents.keys, contents.plan.benchmark
    has_reach = plan.shows_other_means and benchmark.lengths.effective_above is not None
    fields = list(dict.fromkeys([*group_fields(contents.fields), *contents.fields])) if contents.fields else []
    fields = [name for name in fields if name not in contents.shared_labels]
    padding = [""] * (len(fields) - 1)
    lines: list[list[str]] = []
    rules, attached = [], []
    for group in groups_of(contents.rows, contents.fields):
        rules.append(len(lines))
        for row in group:
            start = [row.labels.get(name, "") for name in fields] or [""]
            if row.is_shown_by_name:
                start[-1] = contents.short_names[row.name]
            reach = [row.effective_length or "none"] if has_reach else []
            lines.append([*start, *_cells(row, group, keys, benchmark, marks_differences=is_bare), *reach])
            if row.baseline and not is_bare:
                attached.append(len(lines))
                differences = _differences(row, row.baseline, keys, benchmark)
                lines.append([*padding, "  difference", *differences, *[""] * has_reach])
    first = [name.capitalize() for name in fields] or ["Run"]
    titles = [benchmark.column_titles(*key) for key in contents.columns]
    last = [plan.average_title, *(benchmark.figure_title(*key) for key in plan.closing_keys[1:])]
    last += ["Effective length"] if has_reach else []
    return Grid(
        [*first, *(column.title for column in titles), *last],
        lines,
        len(first),
        headings=[*[""] * len(first), *(column.heading for column in titles), *[""] * len(last)],
        short_headers=[*first, *(column.short for column in titles), *last],
        rules=rules[1:],
        attached=attached,
        closing_columns=len(last),
    )


def _modes_grid(contents: TableContents) -> Grid:
    """A row for each model, with non-thinking beside thinking in every column. The best model comes first."""
    rows, plan, columns = contents.rows, contents.plan, contents.columns
    models = models_of(rows)
    keys, by_model = [AVERAGE, *columns], dict[str, dict[str, TableRow]]()
    for row in rows:
        by_mode = by_model.setdefault(models[row.name], {})
        (by_model.setdefault(row.name, {}) if row.mode in by_mode else by_mode)[row.mode] = row
    rivals = {mode: [row for row in rows if row.mode == mode] for mode in (*MODES, "")}
    modes = [mode for mode in rivals if rivals[mode]]
    lines = []
    for model, by_mode in sorted(
        by_model.items(), key=lambda item: -max(row.score(AVERAGE) or 0 for row in item[1].values())
    ):
        cells = [_cells(by_mode.get(mode), rivals[mode], keys, plan.benchmark) for mode in modes]
        beside = [
            cell if mode in by_mode else "-"
            for column in zip(*cells, strict=True)
            for mode, cell in zip(modes, column, strict=True)
        ]
        lines.append([model, *beside])
    headers = [{"nonthinking": "Non-thinking", "thinking": "Thinking"}.get(mode, "Other") for mode in modes] * len(keys)
    headings = [name for _, name in [("", "Overall"), *columns] for _ in modes]
    return Grid(
        ["Model", *headers], lines, headings=["", *headings], short_headers=["Model", *(h[:5] + "." for h in headers)]
    )


def key_to_marks(grid: Grid) -> list[str]:
    cells = "".join(cell for row in grid.rows for cell in row[grid.text_columns :])
    return [meaning for mark, meaning in _MARKS.items() if mark in cells]
