"""The page of a table of runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.formats.document import p_text, percent
from lbmetrics.results.page.building import page_of
from lbmetrics.results.tables.baselines import with_differences
from lbmetrics.results.tables.contents import TableContents
from lbmetrics.results.tables.documents import section_of, section_without_rows
from lbmetrics.results.tables.plan import AVERAGE
from lbmetrics.results.tables.rows import best_first
from lbmetrics.runs.run import warnings_of
from lbmetrics.runs.storage.published import without_summaries


def table_page(contents: TableContents, others: Sequence[TableContents], notices: Sequence[Notice]) -> str:
    """All of it is about the table's tasks. `others` are the tables of further benchmarks."""
    scored = without_summaries({row.name: row.run for row in best_first(contents.rows)})  # the first few get heat maps
    if not scored:
        raise InputError("A page shows rows, and official summaries have none. Add a run, or leave --html out.")
    runs = {name: shown for name, run in scored.items() if (shown := contents.plan.as_shown(run))}
    if not runs:
        raise InputError("No run has rows in these columns, so a page has nothing to show. Choose other columns.")
    of_others = {
        f"{other.plan.benchmark.name}/{name}": run for other in others for name, run in other.scored_runs.items()
    }
    return page_of(
        runs,
        warnings_of({**runs, **of_others}, notices, without=("partial",)),
        contents.choices.seed,
        lead=list(_lead(contents)),
        best=next(iter(runs)),
        has_summaries=len(scored) < len(contents.rows),
        first=[section_of(contents), *map(section_without_rows, others)],
    )


def _lead(contents: TableContents) -> Iterator[str]:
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
