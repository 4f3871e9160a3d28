"""A table as people read it: its grid, with the notes that explain it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lbmetrics.base.notices import counted, some
from lbmetrics.formats.document import IN_BOLD, MISSING, Cell, Document, Grid
from lbmetrics.results.overview import names_by_value, rows_behind
from lbmetrics.results.tables.contents import AVERAGE, Key, TableContents, TablePlan
from lbmetrics.results.tables.names import TableRow, group_fields, groups_of, models_of
from lbmetrics.runs.run import Run
from lbmetrics.suites.pro_sheet import estimate_sentence

_MODE_TITLES = {"nonthinking": "Non-thinking", "thinking": "Thinking", "": "Other"}
_MARKS = {
    "*": "* rests on fewer rows than the benchmark has. A figure with fewer than another run's is not ranked.",
    "(": "A figure in parentheses lacks some datasets, and is not ranked.",
    "‡": "‡ was scored by other rules or against other gold than the rest, and is not ranked.",
    "†": "† is a significant difference (p < 0.05, paired, with Holm's correction over the table). "
    "The averages are corrected together, and so are all the other figures.",
}


def _best(table: TableContents, competitors: Sequence[TableRow], key: Key) -> float | None:
    """The points that are shown in bold. A run that has no competitor wins nothing."""
    ranked = (table.cells[row, key].points or 0 for row in competitors if table.cells[row, key].is_ranked)
    return max(ranked, default=None) if len(competitors) > 1 else None


def _score(table: TableContents, row: TableRow, key: Key, best: float | None, *, is_bare: bool = False) -> Cell:
    """A bare grid has no rows of differences, so the scores themselves carry the marks of significance."""
    cell, is_share = table.cells[row, key], table.benchmark.is_share(*key)
    if cell.points is None:
        return Cell(MISSING)
    text = f"{cell.points:.{table.benchmark.reporting.decimals}f}{'%' if is_share else ''}"
    text = f"({text})" if cell.lacks_tasks else f"{text}*" if cell.is_partial else text
    if cell.is_unlike:
        text += "‡"
    if is_bare and (difference := table.differences.get((row, key))) and difference.is_significant:
        text += "†"
    is_best = cell.is_ranked and not is_share and cell.points == best
    behind = {"run": row.name, **rows_behind(table.benchmark, *key)}
    return Cell(text, bold=is_best, rows=behind if isinstance(row.run, Run) else None)


def _difference(table: TableContents, row: TableRow, key: Key) -> Cell:
    if not (found := table.differences.get((row, key))):
        return Cell("")
    behind = {"run": row.name, "against": table.baselines[row].name, **rows_behind(table.benchmark, *key)}
    text = f"{100 * found.value:+.{table.benchmark.reporting.decimals}f}{'†' if found.is_significant else ''}"
    return Cell(text, rows=None if found.p_value is None else behind)


def _runs_grid(table: TableContents, is_bare: bool) -> Grid:
    """With labels, runs are grouped by model and budget, and each group has its own best."""
    plan, benchmark = table.plan, table.benchmark
    shows_length = plan.shows_other_means and benchmark.reporting.effective_above is not None
    in_order = dict.fromkeys(group_fields(table.fields) + table.fields)
    fields = [name for name in in_order if name not in table.shared_labels]
    lines: list[list[str]] = []
    rules, attached = [], []
    for group in groups_of(table.rows, table.fields):
        rules.append(len(lines))
        best = {key: _best(table, group, key) for key in table.keys}
        for row in group:
            start = [row.labels.get(name, "") for name in fields] or [""]
            if row.is_shown_by_name:
                start[-1] = table.short_names[row]
            length = [plan.effective_length(row.run) or "none"] if shows_length else []
            scores = (_score(table, row, key, best[key], is_bare=is_bare) for key in table.keys)
            lines.append([*start, *scores, *length])
            if row in table.baselines and not is_bare:
                attached.append(len(lines))
                differences = (_difference(table, row, key) for key in table.keys)
                lines.append([*[""] * (len(start) - 1), "  difference", *differences, *[""] * len(length)])
    last = [plan.average_title, *(benchmark.means[name].title for name in plan.other_means)]
    last += ["Effective length"] if shows_length else []
    first = [name.capitalize() for name in fields] or ["Run"]
    titles = [benchmark.column_titles(*key) for key in table.columns]
    return Grid(
        [*first, *(column.title for column in titles), *last],
        lines,
        len(first),
        headings=[*[""] * len(first), *(column.heading for column in titles), *[""] * len(last)],
        short_headers=[*first, *(column.short for column in titles), *last],
        rules=rules[1:],
        attached=attached,
        closing_columns=len(last),
        can_be_copied=True,
    )


def _modes_grid(table: TableContents) -> Grid:
    """A row for each model, with non-thinking beside thinking in every column. The best model comes first."""
    competitors = {mode: [row for row in table.rows if row.mode == mode] for mode in _MODE_TITLES}
    columns = [(key, mode) for key in (AVERAGE, *table.columns) for mode in competitors if competitors[mode]]
    by_model: dict[str, dict[str, TableRow]] = {}
    for row, model in models_of(table.rows).items():
        by_model.setdefault(model, {})[row.mode] = row
    best = {(key, mode): _best(table, competitors[mode], key) for key, mode in columns}
    overall = {
        model: max(table.cells[row, AVERAGE].score or 0 for row in rows.values()) for model, rows in by_model.items()
    }
    lines = []
    for model in sorted(by_model, key=lambda model: -overall[model]):
        rows = by_model[model]
        scores = (_score(table, rows[mode], key, best[key, mode]) if mode in rows else "-" for key, mode in columns)
        lines.append([model, *scores])
    return Grid(
        ["Model", *(_MODE_TITLES[mode] for _, mode in columns)],
        lines,
        headings=["", *("Overall" if key == AVERAGE else key[1] for key, _ in columns)],
        short_headers=["Model", *(f"{_MODE_TITLES[mode][:5]}." for _, mode in columns)],
        can_be_copied=True,
    )


def document_of(table: TableContents, title: str, *, is_bare: bool = False) -> Document:
    """Without the signatures, which a page has at its foot."""
    grid = _modes_grid(table) if table.is_by_mode else _runs_grid(table, is_bare)
    return Document("", [grid], is_bare=True) if is_bare else Document(title, [grid], list(_notes(table, grid)))


def average_sentence(plan: TablePlan, title: str) -> str:
    over = f" It is over {counted(len(plan.tasks), plan.benchmark.reporting.task_noun)}." if plan.tasks else ""
    return f"{title} is {plan.mean.description}.{over}"


def _notes(table: TableContents, grid: Grid) -> Iterator[str]:
    plan, benchmark = table.plan, table.benchmark
    yield average_sentence(plan, plan.average_title)
    for name in plan.other_means:
        yield f"{benchmark.means[name].title} is {benchmark.means[name].description}."
    if plan.shows_other_means and (mark := benchmark.reporting.effective_above):
        yield f"The effective length is the longest that scores above {100 * mark:g}."
    if hidden := len(table.all_rows) - len(table.rows):
        yield f"Left out, as not among the best {table.choices.top}: {counted(hidden, 'run')}."
    for field, value in table.shared_labels.items():
        yield f"Every run's {field} is {value}."
    shortened = [row for row in table.rows if row.is_shown_by_name and table.short_names[row] != row.name]
    for row in () if table.is_by_mode else shortened[:1]:
        yield f"The part that all names share is left out, so {table.short_names[row]} stands for {row.name}."
    if len(table.rows) > 1:
        yield f"The best of each {' and '.join(group_fields(table.fields)) if grid.rules else 'column'} {IN_BOLD}"
    if baseline := table.baseline:
        if all(row.name != baseline for row in table.all_rows):
            baseline = f"the run with {baseline} and the same other labels"
        yield f"Differences are from {baseline}, on the questions that both runs have."
    figures = "".join(cell for line in grid.rows for cell in line[grid.text_columns :])
    yield from (meaning for mark, meaning in _MARKS.items() if mark in figures)
    for name, run in table.scored_runs.items():
        if run.leaderboard_estimate:
            yield f"{name}: {estimate_sentence(run.leaderboard_estimate)}"


def signature_notes(table: TableContents) -> Iterator[str]:
    names_by_signature = names_by_value({name: run.signature for name, run in table.scored_runs.items()})
    for signature, names in names_by_signature.items():
        yield f"Signature{f' of {some(names)}' if len(names_by_signature) > 1 else ''}: {signature}"
