"""A table as people read it: its grid, with the notes that explain it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lbmetrics.base.notices import Notice, counted, some, warning_lines
from lbmetrics.formats.document import IN_BOLD, Cell, Document, Grid, is_bold
from lbmetrics.results.tables.contents import TableContents
from lbmetrics.results.tables.grids import grid_of, key_to_marks
from lbmetrics.results.tables.labels import group_fields
from lbmetrics.results.tables.plan import Plan
from lbmetrics.suites.pro_estimate import estimate_sentence


def document_of(contents: TableContents, warnings: Sequence[Notice]) -> Document:
    grid = grid_of(contents, is_bare=contents.choices.bare)
    if contents.choices.bare:
        return Document("", [grid], is_bare=True)
    notes = [*_notes(contents, grid), *_signatures(contents)]
    return Document(contents.plan.benchmark.title, [grid], notes, warning_lines(warnings))


def section_of(contents: TableContents) -> Document:
    """For a page, which has the signatures at its foot."""
    grid = grid_of(contents)
    return Document("Runs", [grid], notes=list(_notes(contents, grid)), can_be_copied=True)


def section_without_rows(contents: TableContents) -> Document:
    """For the page of another benchmark, which does not hold this one's rows."""
    grid, benchmark = grid_of(contents), contents.plan.benchmark
    unlinked = replace(grid, rows=[[Cell(cell, bold=is_bold(cell)) for cell in row] for row in grid.rows])
    advice = f"For a page with these runs' rows, pass --benchmark {benchmark.name}."
    notes = [*_notes(contents, grid), *_signatures(contents), advice]
    return Document(benchmark.title, [unlinked], notes=notes, can_be_copied=True)


def average_sentence(plan: Plan, title: str) -> str:
    over = f" It is over {counted(len(plan.tasks), plan.benchmark.reporting.task_noun)}." if plan.tasks else ""
    return f"{title} is {plan.mean.description}.{over}"


def _notes(contents: TableContents, grid: Grid) -> Iterator[str]:
    plan, rows = contents.plan, contents.rows
    yield average_sentence(plan, plan.average_title)
    for _, name in plan.closing_keys[1:]:
        yield f"{plan.benchmark.means[name].title} is {plan.benchmark.means[name].description}."
    if plan.shows_other_means and (mark := plan.benchmark.lengths.effective_above):
        yield f"The effective length is the longest that scores above {100 * mark:g}."
    if contents.hidden_rows:
        yield f"Left out, as not among the best {contents.choices.top}: {counted(len(contents.hidden_rows), 'run')}."
    yield from _shared_parts(contents)
    if len(rows) > 1:
        among = " and ".join(group_fields(contents.fields)) if grid.rules else "column"
        yield f"The best of each {among} {IN_BOLD}"
    if contents.baseline:
        yield f"Differences are from {_baseline_in_words(contents)}, on the questions that both runs have."
    yield from key_to_marks(grid)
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
    names_by_signature: dict[str, list[str]] = {}
    for name, run in contents.scored_runs.items():
        names_by_signature.setdefault(run.signature, []).append(name)
    for signature, names in names_by_signature.items():
        yield f"Signature{f' of {some(names)}' if len(names_by_signature) > 1 else ''}: {signature}"
