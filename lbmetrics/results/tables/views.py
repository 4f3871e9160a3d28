"""A table for people and for programs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lbmetrics.base.notices import Notice, counted, some, warning_lines
from lbmetrics.formats.document import IN_BOLD, MISSING, Cell, Document, Grid, is_bold
from lbmetrics.formats.page import Section
from lbmetrics.results.overview import names_by_value, rows_behind
from lbmetrics.results.tables.cells import AVERAGE, Key, Plan, TableRow
from lbmetrics.results.tables.contents import TableContents
from lbmetrics.results.tables.names import group_fields, groups_of, models_of
from lbmetrics.runs.storage import MODES, PublishedSummary, RunOrSummary
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.pro_sheet import estimate_sentence

# A table's rows laid out as cells, with their marks.

_MARKS = {
    "*": "* rests on fewer rows than the benchmark has. A figure with fewer than another run's is not ranked.",
    "(": "A figure in parentheses lacks some datasets, and is not ranked.",
    "‡": "‡ was scored by other rules or against other gold than the rest, and is not ranked.",
    "†": "† is a significant difference (p < 0.05, paired, with Holm's correction over the table). "
    "The averages are corrected together, and so are all the other figures.",
}


def _cells(
    row: TableRow | None,
    competitors: Sequence[TableRow],
    keys: Sequence[Key],
    benchmark: Benchmark,
    *,
    marks_differences: bool = False,
) -> Iterator[Cell]:
    for key in keys:
        if row is None or (cell := row.cells.get(key)) is None:
            yield Cell(MISSING)
            continue
        ranked = [other.cells[key].points for other in competitors if key in other.cells and other.cells[key].is_ranked]
        is_share = benchmark.is_share(*key)
        text = f"{cell.points:.{benchmark.reporting.decimals}f}{'%' if is_share else ''}"
        text = f"({text})" if cell.lacks_tasks else f"{text}*" if cell.is_partial else text
        if cell.is_unlike:
            text += "‡"
        if marks_differences and cell.difference and cell.difference.is_significant:
            text += "†"
        yield Cell(
            text,
            bold=cell.is_ranked and not is_share and len(competitors) > 1 and cell.points == max(ranked),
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
    shows_length = plan.shows_other_means and benchmark.reporting.effective_above is not None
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
            length = [plan.effective_length(row.run) or "none"] if shows_length else []
            lines.append([*start, *_cells(row, group, keys, benchmark, marks_differences=is_bare), *length])
            if row.baseline and not is_bare:
                attached.append(len(lines))
                differences = _differences(row, row.baseline, keys, benchmark)
                lines.append([*padding, "  difference", *differences, *[""] * shows_length])
    first = [name.capitalize() for name in fields] or ["Run"]
    titles = [benchmark.column_titles(*key) for key in contents.columns]
    last = [plan.average_title, *(benchmark.figure_title(*key) for key in plan.closing_keys[1:])]
    last += ["Effective length"] if shows_length else []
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
    competitors = {mode: [row for row in rows if row.mode == mode] for mode in (*MODES, "")}
    modes = [mode for mode in competitors if competitors[mode]]
    lines = []
    for model, by_mode in sorted(
        by_model.items(), key=lambda item: -max(row.score(AVERAGE) or 0 for row in item[1].values())
    ):
        cells = [_cells(by_mode.get(mode), competitors[mode], keys, plan.benchmark) for mode in modes]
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


def _key_to_marks(grid: Grid) -> list[str]:
    cells = "".join(cell for row in grid.rows for cell in row[grid.text_columns :])
    return [meaning for mark, meaning in _MARKS.items() if mark in cells]


# A table as people read it: its grid, with the notes that explain it.


def document_of(contents: TableContents, warnings: Sequence[Notice]) -> Document:
    grid = grid_of(contents, is_bare=contents.choices.bare)
    if contents.choices.bare:
        return Document("", [grid], is_bare=True)
    notes = [*_notes(contents, grid), *_signatures(contents)]
    return Document(contents.plan.benchmark.title, [grid], notes, warning_lines(warnings))


def section_of(contents: TableContents) -> Section:
    """For a page, which has the signatures at its foot."""
    grid = grid_of(contents)
    return Section("Runs", [grid], list(_notes(contents, grid)), can_be_copied=True)


def section_without_rows(contents: TableContents) -> Section:
    """For the page of another benchmark, which does not hold this one's rows."""
    grid, benchmark = grid_of(contents), contents.plan.benchmark
    unlinked = replace(grid, rows=[[Cell(cell, bold=is_bold(cell)) for cell in row] for row in grid.rows])
    advice = f"For a page with these runs' rows, pass --benchmark {benchmark.name}."
    notes = [*_notes(contents, grid), *_signatures(contents), advice]
    return Section(benchmark.title, [unlinked], notes, can_be_copied=True)


def average_sentence(plan: Plan, title: str) -> str:
    over = f" It is over {counted(len(plan.tasks), plan.benchmark.reporting.task_noun)}." if plan.tasks else ""
    return f"{title} is {plan.mean.description}.{over}"


def _notes(contents: TableContents, grid: Grid) -> Iterator[str]:
    plan, rows = contents.plan, contents.rows
    yield average_sentence(plan, plan.average_title)
    for _, name in plan.closing_keys[1:]:
        yield f"{plan.benchmark.means[name].title} is {plan.benchmark.means[name].description}."
    if plan.shows_other_means and (mark := plan.benchmark.reporting.effective_above):
        yield f"The effective length is the longest that scores above {100 * mark:g}."
    if contents.hidden_rows:
        yield f"Left out, as not among the best {contents.choices.top}: {counted(len(contents.hidden_rows), 'run')}."
    yield from _shared_parts(contents)
    if len(rows) > 1:
        among = " and ".join(group_fields(contents.fields)) if grid.rules else "column"
        yield f"The best of each {among} {IN_BOLD}"
    if contents.baseline:
        yield f"Differences are from {_baseline_in_words(contents)}, on the questions that both runs have."
    yield from _key_to_marks(grid)
    for name, run in contents.scored_runs.items():
        if run.leaderboard_estimate:
            yield f"{name}: {estimate_sentence(run.leaderboard_estimate)}"


def _shared_parts(contents: TableContents) -> Iterator[str]:
    """What the grid leaves out, because every run has it."""
    for field, value in contents.shared_labels.items():
        yield f"Every run's {field} is {value}."
    shown_by_name = (row.name for row in contents.rows if row.is_shown_by_name and not contents.is_by_mode)
    if example := next((name for name in shown_by_name if contents.short_names[name] != name), None):
        yield f"The part that all names share is left out, so {contents.short_names[example]} stands for {example}."


def _baseline_in_words(contents: TableContents) -> str:
    is_a_run = any(row.name == contents.baseline for row in (*contents.rows, *contents.hidden_rows))
    return str(contents.baseline) if is_a_run else f"the run with {contents.baseline} and the same other labels"


def _signatures(contents: TableContents) -> Iterator[str]:
    names_by_signature = names_by_value({name: run.signature for name, run in contents.scored_runs.items()})
    for signature, names in names_by_signature.items():
        yield f"Signature{f' of {some(names)}' if len(names_by_signature) > 1 else ''}: {signature}"


# A table as programs read it: one record for JSON, and a line for each run in CSV and data frames.


def scores_of(contents: TableContents, row: TableRow) -> dict[str, float | None]:
    return {contents.name_of(key): row.score(key) for key in contents.columns}


def lines_of(contents: TableContents) -> Iterator[dict[str, object]]:
    for row in contents.rows:
        line: dict[str, object] = {
            "run": row.name,
            **row.labels,
            **scores_of(contents, row),
            "average": row.score(AVERAGE),
            "mean": contents.plan.mean.name,
            **_beside_average(contents, row),
        }
        for key, difference in row.differences.items():
            if contents.choices.bare:
                line[f"{contents.name_of(key)} significant"] = difference.is_significant
            else:
                line[f"{contents.name_of(key)} difference"] = difference.value
                line[f"{contents.name_of(key)} p_value"] = difference.p_value
        if row.baseline:
            line["baseline"] = row.baseline.name
        yield line


def record_of(contents: TableContents) -> dict[str, object]:
    return {
        "benchmark": contents.plan.benchmark.name,
        "mean": contents.plan.mean.name,
        "baseline": contents.baseline,
        "columns": list(map(contents.name_of, contents.columns)),
        "runs": {row.name: _run_record(contents, row) for row in contents.rows},
    }


def _run_record(contents: TableContents, row: TableRow) -> dict[str, object]:
    run = row.run
    differences = {
        contents.name_of(key): {
            "difference": found.value,
            "p_value": found.p_value,
            "significant": found.is_significant,
        }
        for key, found in row.differences.items()
    }
    return {
        "scores": scores_of(contents, row),
        "average": row.score(AVERAGE),
        **_beside_average(contents, row),
        "partial": [contents.name_of(key) for key, cell in row.cells.items() if cell.is_partial],
        "unranked": [contents.name_of(key) for key, cell in row.cells.items() if not cell.is_ranked],
        "labels": row.labels,
        **({"baseline": row.baseline.name} if row.baseline else {}),
        "differences": differences,
        **_provenance(run),
    }


def _provenance(run: RunOrSummary) -> dict[str, object]:
    """A published summary says how it was made only if it is not comparable."""
    if isinstance(run, PublishedSummary):
        if not run.disclaimer:
            return dict.fromkeys(("signature", "comparable", "comparability"))
        return {"signature": run.disclaimer.signature, "comparable": False, "comparability": run.disclaimer.sentence}
    is_comparable, sentence = run.comparability
    return {
        "signature": run.signature,
        "comparable": is_comparable,
        "comparability": sentence,
        "questions_checked": run.questions_checked,
    }


def _beside_average(contents: TableContents, row: TableRow) -> dict[str, object]:
    found: dict[str, object] = {key[1]: row.score(key) for key in contents.plan.closing_keys[1:]}
    if contents.plan.benchmark.reporting.effective_above is not None:
        found["effective_length"] = contents.plan.effective_length(row.run)
    return found
