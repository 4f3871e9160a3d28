"""A table's rows laid out as cells, with their marks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from lbmetrics.discovery.run_names import without_common_part
from lbmetrics.formats.document import MISSING, Cell, Grid
from lbmetrics.results.page.overview import rows_behind
from lbmetrics.results.tables.labels import group_fields, groups_of
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan
from lbmetrics.results.tables.rows import Row
from lbmetrics.runs.storage.published import MODES
from lbmetrics.suites.benchmark import Benchmark

_MARKS = {
    "*": "* rests on fewer rows than the benchmark has. A figure with fewer than another run's is not ranked.",
    "(": "A figure in parentheses lacks some datasets, and is not ranked.",
    "‡": "‡ was scored by other rules than the rest, and is not ranked.",
    "†": "† is a significant difference (p < 0.05, paired, with Holm's correction over the table).",
}


def _cells(row: Row | None, rivals: Sequence[Row], keys: Sequence[Key], benchmark: Benchmark) -> Iterator[Cell]:
    decimals = benchmark.reporting.decimals
    for key in keys:
        if row is None or (entry := row.entries.get(key)) is None:
            yield Cell(MISSING)
            continue
        ranked = [
            other.entries[key].points for other in rivals if key in other.entries and other.entries[key].is_ranked
        ]
        text = f"{entry.points:.{decimals}f}"
        text = f"({text})" if entry.lacks_tasks else f"{text}*" if entry.is_partial else text
        yield Cell(
            f"{text}‡" if entry.is_unlike else text,
            bold=entry.is_ranked and len(rivals) > 1 and entry.points == max(ranked),
            rows=None if row.run.is_summary else {"run": row.name, **rows_behind(benchmark, *key)},
        )


def _differences(row: Row, baseline: Row, keys: Sequence[Key], benchmark: Benchmark) -> Iterator[Cell]:
    decimals = benchmark.reporting.decimals
    for key in keys:
        if found := row.differences.get(key):
            behind = (
                None
                if found.p_value is None
                else {"run": row.name, "against": baseline.name, **rows_behind(benchmark, *key)}
            )
            yield Cell(f"{100 * found.value:+.{decimals}f}{'†' if found.is_significant else ''}", rows=behind)
        else:
            yield Cell("")


def _average_title(plan: Plan) -> str:
    return "Average" if plan.tasks else "Overall"


def runs_grid(
    rows: Sequence[Row], plan: Plan, columns: Sequence[Key], fields: Sequence[str], baseline: Row | None
) -> Grid:
    """With `fields`, runs are grouped by model and budget, and each group has its own best."""
    keys, benchmark = [*columns, *plan.closing_keys], plan.benchmark
    has_reach = plan.shows_other_means and benchmark.lengths.effective_above is not None
    names = dict(zip((row.name for row in rows), without_common_part([row.name for row in rows]), strict=True))
    groups = groups_of(rows, fields)
    fields = list(dict.fromkeys([*group_fields(fields), *fields])) if fields else []
    lines, rules = list[list[str]](), []
    for group in groups:
        rules.append(len(lines))
        for row in group:
            padding = [""] * (len(fields) - 1)
            start = [row.labels.get(name, "") for name in fields] if row.labels else [*padding, names[row.name]]
            lines.append(
                [*start, *_cells(row, group, keys, benchmark), *([row.effective_length or "none"] if has_reach else ())]
            )
            if baseline and row is not baseline:
                lines.append(
                    [*padding, "  difference", *_differences(row, baseline, keys, benchmark), *[""] * has_reach]
                )
    first = [name.capitalize() for name in fields] or ["Run"]
    titles = [plan.benchmark.column_titles(*key) for key in columns]
    last = [_average_title(plan), *(benchmark.figure_title(*key) for key in plan.closing_keys[1:])]
    last += ["Effective length"] if has_reach else []
    return Grid(
        [*first, *(own.title for own in titles), *last],
        lines,
        len(first),
        headings=[*[""] * len(first), *(own.heading for own in titles), *[""] * len(last)],
        short_headers=[*first, *(own.short for own in titles), *last],
        rules=rules[1:],
    )


def modes_grid(rows: Sequence[Row], plan: Plan, columns: Sequence[Key], models: Mapping[str, str]) -> Grid:
    """A row for each model, with non-thinking beside thinking in every column. The best model comes first."""
    keys, by_model = [AVERAGE, *columns], dict[str, dict[str, Row]]()
    for row in rows:
        own = by_model.setdefault(models[row.name], {})
        (by_model.setdefault(row.name, {}) if row.mode in own else own)[row.mode] = row
    rivals = {mode: [row for row in rows if row.mode == mode] for mode in (*MODES, "")}
    modes = [mode for mode, own in rivals.items() if own]
    lines = []
    for model, own in sorted(
        by_model.items(), key=lambda item: -max(row.score(AVERAGE) or 0 for row in item[1].values())
    ):
        cells = [_cells(own.get(mode), rivals[mode], keys, plan.benchmark) for mode in modes]
        beside = [
            cell if mode in own else "-"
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
