"""Comparisons in every format."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby

from lbmetrics.rendering.reports import heading, label
from lbmetrics.rendering.tables import Document, Grid, interval, p_text, percent, render
from lbmetrics.statistics.comparison import Comparison, Pair

FORMAT_VERSION = 1
_CHANGES_SHOWN = 10


def _grid(first_header: str, pairs: Iterable[Pair], *, name_runs: bool) -> Grid:
    rows = [
        (
            label(pair.breakdown, pair.name),
            *((pair.a, pair.b) if name_runs else ()),
            percent(pair.score_a),
            percent(pair.score_b),
            percent(pair.difference, signed=True),
            interval(pair.low, pair.high, signed=True),
            p_text(pair.p_value),
            f"{pair.wins}/{pair.ties}/{pair.losses}",
        )
        for pair in pairs
    ]
    runs = ("Run A", "Run B") if name_runs else ()
    return Grid((first_header, *runs, "A", "B", "A - B", "95% interval", "p", "W/T/L"), rows, 1 + len(runs))


def comparison_document(comparison: Comparison) -> Document:
    many = len(comparison.pairs) > 1
    grids = [_grid("", comparison.pairs, name_runs=True)]
    for breakdown, pairs in groupby(comparison.breakdowns, lambda pair: pair.breakdown):
        grids.append(_grid(heading(breakdown), pairs, name_runs=many))
    changes = [
        (
            c.task,
            c.id or f"row {c.row_a + 1} of A",
            *((c.a, c.b) if many else ()),
            percent(c.score_a),
            percent(c.score_b),
        )
        for c in comparison.changes[:_CHANGES_SHOWN]
    ]
    if changes:
        headers = ("Task", "Question", *(("Run A", "Run B") if many else ()), "A", "B")
        grids.append(Grid(headers, changes, len(headers) - 2, "Changed most"))
    notes = [
        "p has Holm's correction within each table. W/T/L counts the questions on which A wins, ties and loses.",
        *(f"Signature of {name}: {report.signature}" for name, report in comparison.reports.items()),
    ]
    return Document(" against ".join(comparison.reports), grids, notes, list(map(str, comparison.warnings)))


def render_comparison(comparison: Comparison, format: str) -> str:
    def page() -> str:
        from lbmetrics.rendering.page import comparison_page

        return comparison_page(comparison)

    lists = ("pairs", "breakdowns", "changes", "warnings")
    return render(
        format,
        documents=lambda: [comparison_document(comparison)],
        record=lambda: {
            "format": "lbmetrics-comparison",
            "format_version": FORMAT_VERSION,
            "signatures": {name: report.signature for name, report in comparison.reports.items()},
            **{name: list(map(asdict, getattr(comparison, name))) for name in lists},
        },
        records=lambda: map(asdict, (*comparison.pairs, *comparison.breakdowns)),
        html=page,
    )
