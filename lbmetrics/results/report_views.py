"""A run as a report: for people, for programs, and as the benchmark's own scorer writes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

from lbmetrics.base.notices import warning_lines
from lbmetrics.formats.document import MISSING, Cell, Document, Grid, interval
from lbmetrics.formats.result import Views
from lbmetrics.reading.saved_reports import FORMAT_VERSION, REPORT_FORMAT, SEVERAL_FORMAT
from lbmetrics.results.length_curves import effective_length_sentence
from lbmetrics.results.page.overview import rows_behind
from lbmetrics.runs.run import Run, protected_files, warnings_of
from lbmetrics.runs.storage.reports import essentials
from lbmetrics.statistics.averages import Figure
from lbmetrics.suites.pro_estimate import leaderboard_sentences


def views(runs: Sequence[Run]) -> Views:
    """There are several where a benchmark's own scorer lists a file for each model."""

    def record() -> dict[str, object]:
        if len(runs) == 1:
            return _record(runs[0])
        return {
            "format": SEVERAL_FORMAT,
            "format_version": FORMAT_VERSION,
            "warnings": list(map(asdict, warnings_of({run.name: run for run in runs}))),
            "reports": {run.name: _record(run) for run in runs},
        }

    def lines() -> Iterator[dict[str, object]]:
        for run in runs:
            model = {"model": run.name} if len(runs) > 1 else {}
            yield from ({**model, **asdict(figure), "signature": run.signature} for figure in run.figures)

    def official_text() -> str:
        return runs[0].benchmark.reporting.official_text({run.name: official_result(run) for run in runs})

    others = {"official": official_text, "html": lambda: _page(runs)}
    return Views(lambda: map(_document, runs), record, lines, others, protected_files(runs))


def official_result(run: Run) -> dict[str, object]:
    result = dict(run.benchmark.reporting.official(run.sheet))
    if run.benchmark.reporting.is_read_back and not run.comparability.is_comparable:
        result.update(signature=run.signature, comparable=False, comparability=run.comparability.sentence)
    return result


def headline(run: Run) -> str:
    overall = run.figures[0]
    bounds = "" if overall.low is None else f" (95% interval {interval(overall.low, overall.high)})"
    return f"{run.name or 'The run'} scores {run.overall_text}{bounds}."


def _score_text(run: Run, figure: Figure) -> str:
    if figure.percent is None:
        return MISSING
    return f"{figure.percent:.{run.benchmark.reporting.decimals}f}{'*' if figure.partial else ''}"


def _share_text(figure: Figure) -> str:
    return MISSING if figure.percent is None else f"{figure.percent:.1f}%"


def _grids(run: Run) -> Iterator[Grid]:
    benchmark, shown = run.benchmark, (*run.figures, *run.other_means)
    if benchmark.lengths.are_parts and len(run.sheet.length_labels[0]) < 2:
        # With one length, the figures within it and the other means only repeat these.
        overall, *others = run.figures
        shown = (overall, *(figure for figure in others if benchmark.column_of(figure.breakdown)))

    def kind_of(figure: Figure) -> tuple[str, bool]:
        return benchmark.heading(figure.breakdown), benchmark.is_share(figure.breakdown, figure.name)

    for (heading, is_share), part in groupby(shown, kind_of):
        rows = []
        for figure in part:
            behind = {"run": run.name or "Run", **rows_behind(benchmark, figure.breakdown, figure.name)}
            title = Cell(benchmark.figure_title(figure.breakdown, figure.name), rows=behind)
            value = Cell(_share_text(figure) if is_share else _score_text(run, figure), rows=behind)
            rows.append((title, value, interval(figure.low, figure.high), f"{figure.questions:,}"))
        yield Grid((heading, "Share" if is_share else "Score", "95% interval", "Questions"), rows)


def _partial_notes(run: Run) -> list[str]:
    is_partial = any(figure.partial for figure in run.figures)
    return ["* Partial: fewer datasets or rows than the benchmark has."] if is_partial else []


def _document(run: Run) -> Document:
    benchmark, notes = run.benchmark, _partial_notes(run)
    notes += leaderboard_sentences(run.leaderboard_range, run.leaderboard_estimate)
    if len(benchmark.means) > 1:
        notes.append(f"Overall is {benchmark.mean.description}.")
    if sentence := effective_length_sentence(run):
        notes.append(sentence)
    statuses = ", ".join(f"{status} {count:,}" for status, count in run.status_counts.items())
    notes += [f"Rows: {len(run.table):,} ({statuses})", f"Signature: {run.signature}"]
    title = ": ".join(filter(None, (benchmark.title, run.name)))
    return Document(title, list(_grids(run)), notes, warning_lines(run.warnings))


def _record(run: Run) -> dict[str, object]:
    return {
        "format": REPORT_FORMAT,
        "format_version": FORMAT_VERSION,
        "signature": run.signature,
        "benchmark": run.settings.benchmark,
        "overall": run.overall,
        "comparable": run.comparability.is_comparable,
        "comparability": run.comparability.sentence,
        "questions_checked": run.questions_checked,
        "leaderboard_range": run.leaderboard_range,
        "leaderboard_estimate": run.leaderboard_estimate and asdict(run.leaderboard_estimate),
        **({"effective_length": run.sheet.effective_length} if run.benchmark.lengths.effective_above else {}),
        "warnings": list(map(asdict, run.warnings)),
        "status_counts": run.status_counts,
        "skipped_rows": run.skipped_rows,
        "figures": list(map(asdict, run.figures)),
        "other_means": list(map(asdict, run.other_means)),
        **essentials(run),
    }


def _page(runs: Sequence[Run]) -> str:
    # Most reports never become a page, and loading all that it takes would slow every start.
    from lbmetrics.results.page.building import page_of
    from lbmetrics.results.tables.contents import Choices, contents_of
    from lbmetrics.results.tables.documents import section_of

    by_name, best = {run.name or "Run": run for run in runs}, max(runs, key=lambda run: run.overall)
    lead, first = [headline(best)], []
    if len(runs) > 1:
        lead.append(f"That is the highest of {len(runs)} runs. `lbmetrics compare` tests whether they differ.")
        first.append(section_of(contents_of(by_name, Choices())))
    return page_of(
        by_name,
        warnings_of(by_name),
        runs[0].seed,
        lead=lead,
        best=best.name or "Run",
        first=first,
        last=[
            Document(f"Every figure of {run.name or 'the run'}", list(_grids(run)), _partial_notes(run)) for run in runs
        ],
    )
