"""A table as people read it: its grid, with the notes that explain it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from lbmetrics.base.notices import counted, some
from lbmetrics.formats.document import IN_BOLD, MISSING, Cell, Document, Grid
from lbmetrics.results.overview import names_by_value, place_sentence, rows_behind
from lbmetrics.results.tables.contents import (
    AVERAGE,
    MEAN_WITHOUT_T4,
    BaselineDifference,
    Key,
    TableContents,
    TablePlan,
)
from lbmetrics.results.tables.names import TableRow, group_fields, groups_of, models_of
from lbmetrics.runs.run import Run
from lbmetrics.suites.benchmark import ColumnTitles
from lbmetrics.suites.pro_sheet import estimate_sentence

_MODE_TITLES = {"nonthinking": "Non-thinking", "thinking": "Thinking", "": "Other"}
_MARKS = {
    "*": "* rests on fewer rows than the benchmark has. A figure with fewer than another run's is not ranked.",
    "(": "A figure in parentheses lacks some datasets, and is not ranked.",
    "‡": "‡ was scored by other rules or against other gold than the rest, and is not ranked.",
    "↑": "↑ is significantly higher than the baseline, and ↓ significantly lower (paired test, p < 0.05). "
    "Holm's correction treats all the averages as one family of tests, and all the other figures as another.",
}


def direction_mark(difference: BaselineDifference | None) -> str:
    if not (difference and difference.is_significant):
        return ""
    return "↑" if difference.value > 0 else "↓"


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
    if is_bare:
        text += direction_mark(table.differences.get((row, key)))
    is_best = cell.is_ranked and not is_share and cell.points == best
    behind = {"run": row.name, **rows_behind(table.benchmark, *key)}
    reason = "" if cell.is_ranked else "other rules or gold" if cell.is_unlike else "incomplete"
    return Cell(text, bold=is_best, rows=behind if isinstance(row.run, Run) else None, why_unranked=reason)


def _difference(table: TableContents, row: TableRow, key: Key) -> Cell:
    if not (found := table.differences.get((row, key))):
        return Cell("")
    behind = {"run": row.name, "against": table.baselines[row].name, **rows_behind(table.benchmark, *key)}
    text = f"{100 * found.value:+.{table.benchmark.reporting.decimals}f}{direction_mark(found)}"
    return Cell(text, rows=None if found.p_value is None else behind)


def _name(table: TableContents, name: str, rows: Iterable[TableRow], is_bare: bool) -> str:
    return f"{name} (yours)" if not is_bare and any(row in table.yours for row in rows) else name


def _around(lines: Iterable[int], count: int) -> set[int]:
    """The lines that start with a rule, if these are to be set apart."""
    return {place for line in lines for place in (line, line + 1) if 0 < place < count}


def _keys_in_order(table: TableContents) -> list[Key]:
    """A paper's own table has the overall score first. Whatever it lacks comes last, so that a pasted row fits."""
    return list(dict.fromkeys([AVERAGE, *table.keys])) if table.plan.paper_order else table.keys


def _runs_grid(table: TableContents, is_bare: bool) -> Grid:
    """With labels, runs are grouped by model and budget, and each group has its own best."""
    plan, benchmark, keys = table.plan, table.benchmark, _keys_in_order(table)
    remarks: dict[str, Callable[[TableRow], object]] = {}
    if plan.shows_other_means and benchmark.reporting.effective_above is not None:
        remarks["Effective length"] = lambda row: plan.effective_length(row.run) or "none"
    if table.yours:
        remarks["Rank"] = lambda row: table.ranks.get(row, "-")
    in_order = dict.fromkeys(group_fields(table.fields) + table.fields)
    fields = [name for name in in_order if name not in table.shared_labels]
    lines: list[list[str]] = []
    group_starts, attached, yours = [], [], []
    for group in groups_of(table.rows, table.fields):
        group_starts.append(len(lines))
        best = {key: _best(table, group, key) for key in keys}
        for row in group:
            start = [row.labels.get(name, "") for name in fields] or [""]
            if row.is_shown_by_name:
                start[-1] = table.short_names[row]
            start[-1] = _name(table, start[-1], [row], is_bare)
            yours += [len(lines)] if row in table.yours else []
            scores = (_score(table, row, key, best[key], is_bare=is_bare) for key in keys)
            lines.append([*start, *scores, *(str(remark(row)) for remark in remarks.values())])
            if row in table.baselines and not is_bare:
                attached.append(len(lines))
                differences = (_difference(table, row, key) for key in keys)
                lines.append([*[""] * (len(start) - 1), "  difference", *differences, *[""] * len(remarks)])
    first = [name.capitalize() for name in fields] or ["Run"]
    titles = [
        *(ColumnTitles("", name, name) for name in first),
        *(_titles(table, key) for key in keys),
        *(ColumnTitles("", name, name) for name in remarks),
    ]
    rules = {*group_starts[1:], *_around(yours, len(lines))}
    return Grid(
        [column.title for column in titles],
        lines,
        len(first),
        headings=[column.heading for column in titles],
        short_headers=[column.short for column in titles],
        rules=sorted({line + 1 if line in attached else line for line in rules} - {len(lines)}),
        attached=attached,
        yours=yours,
        closing_columns=0 if plan.paper_order else len(table.closing_keys) + len(remarks),
        can_be_copied=True,
    )


def _titles(table: TableContents, key: Key) -> ColumnTitles:
    if key in table.closing_keys:
        return ColumnTitles("", table.title_of(key), table.title_of(key))
    return table.benchmark.column_titles(*key)


def _modes_grid(table: TableContents, is_bare: bool) -> Grid:
    """A row for each model, with non-thinking beside thinking in every column. The best model comes first."""
    competitors = {mode: [row for row in table.rows if row.mode == mode] for mode in _MODE_TITLES}
    modes = {row.mode for row in table.all_rows}  # so that `top` moves no column
    columns = [(key, mode) for key in _keys_in_order(table) for mode in competitors if mode in modes]
    by_model: dict[str, dict[str, TableRow]] = {}
    for row, model in models_of(table.best_first(table.rows)).items():
        by_model.setdefault(model, {})[row.mode] = row
    best = {(key, mode): _best(table, competitors[mode], key) for key, mode in columns}
    lines: list[list[str]] = []
    for model, rows in by_model.items():
        scores = (_score(table, rows[mode], key, best[key, mode]) if mode in rows else "-" for key, mode in columns)
        lines.append([_name(table, model, rows.values(), is_bare), *scores])
    yours = [line for line, rows in enumerate(by_model.values()) if not set(rows.values()).isdisjoint(table.yours)]
    return Grid(
        ["Model", *(_MODE_TITLES[mode] for _, mode in columns)],
        lines,
        headings=["", *(table.title_of(key) for key, _ in columns)],
        short_headers=["Model", *(f"{_MODE_TITLES[mode][:5]}." for _, mode in columns)],
        rules=sorted(_around(yours, len(lines))),
        yours=yours,
        can_be_copied=True,
    )


def document_of(table: TableContents, title: str, *, is_bare: bool = False) -> Document:
    """Without the opening and the signatures, which a page has at its head and foot."""
    grid = (_modes_grid if table.is_by_mode else _runs_grid)(table, is_bare)
    return Document("", [grid], is_bare=True) if is_bare else Document(title, [grid], list(_notes(table, grid)))


def opening(table: TableContents) -> str:
    """Beside published summaries, the place of the best of the user's runs. Otherwise nothing."""
    run = next((row.run for row in table.yours), None)
    if not isinstance(run, Run):
        return ""
    row, key = table.yours[0], table.ranking_key
    if row not in table.ranks:
        reasons = ", and ".join(run.objections_without_t4) or "it lacks questions that the others have"
        return f"{row.name} is not ranked beside the published runs, because {reasons}."
    scores = {ranked: table.cells[ranked, key].score or 0.0 for ranked in table.ranks}
    others = [(other.name, score) for other, score in scores.items() if other is not row]
    basis = "without T4" if key == MEAN_WITHOUT_T4 else "overall"
    return place_sentence(row.name, scores[row], others, basis, run.objections_without_t4)


def average_sentence(plan: TablePlan, title: str) -> str:
    over = f" It is over {counted(len(plan.tasks), plan.benchmark.reporting.task_noun)}." if plan.tasks else ""
    return f"{title} is {plan.mean.description}.{over}"


def _notes(table: TableContents, grid: Grid) -> Iterator[str]:
    plan, benchmark = table.plan, table.benchmark
    yield average_sentence(plan, plan.average_title)
    if table.ranking_key == MEAN_WITHOUT_T4:
        yield (
            "Without T4 is the mean of the 23 tasks that need no embedder. The runs are ranked by it, "
            "because their summaries (T4) were not all scored with the same embedder."
        )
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
        has_groups = len(groups_of(table.rows, table.fields)) > 1
        yield f"The best of each {' and '.join(group_fields(table.fields)) if has_groups else 'column'} {IN_BOLD}"
    if baseline := table.baseline:
        if all(row.name != baseline for row in table.all_rows):
            baseline = f"the run with {baseline} and the same other labels"
        yield f"Differences are from {baseline}, on the questions that both runs have."
    figures = "".join(cell for line in grid.rows for cell in line[grid.text_columns :]).replace("↓", "↑")
    yield from (meaning for mark, meaning in _MARKS.items() if mark in figures)
    for name, run in table.scored_runs.items():
        if run.leaderboard_estimate:
            yield f"{name}: {estimate_sentence(run.leaderboard_estimate)}"


def signature_notes(runs: Mapping[str, Run]) -> Iterator[str]:
    names_by_signature = names_by_value({name: run.signature for name, run in runs.items()})
    for signature, names in names_by_signature.items():
        yield f"Signature{f' of {some(names)}' if len(names_by_signature) > 1 else ''}: {signature}"
