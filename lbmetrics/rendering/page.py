"""One self-contained HTML page, for reports or for a comparison."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from lbmetrics.explaining import reread
from lbmetrics.metrics.base import Explanation
from lbmetrics.reading.rows import Row, place
from lbmetrics.rendering.charts import HeatMap, heat_map, length_charts
from lbmetrics.rendering.escaping import visible
from lbmetrics.rendering.explanations import explanation_fields, shortened
from lbmetrics.rendering.reports import report_document, shown_score
from lbmetrics.rendering.tables import Document, interval, p_text, percent
from lbmetrics.reports.report import Report
from lbmetrics.reports.settings import BENCHMARKS
from lbmetrics.reports.table import Table
from lbmetrics.text.tokens import is_chinese

if TYPE_CHECKING:
    from lbmetrics.statistics.comparison import Comparison

# With these the page stays under 5 MB, whatever the run.
_MOST_ROWS, _MOST_RUNS, _MOST_TABLE_ROWS = 200, 12, 1500
_BYTES_FOR_ROWS = 2_500_000
_LONGEST_REPLY, _LONGEST_FIELD, _LONGEST_LABEL = 1500, 700, 2000

_Explained = Mapping[int, tuple[Row, Explanation]]


@dataclass(frozen=True)
class _Side:
    """One run's row, as a card shows it."""

    run: str
    score: float
    status: str
    fields: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class _Card:
    task: str
    question: str
    summary: str
    sides: Sequence[_Side]


def _side(run: str, table: Table, index: int, explained: _Explained) -> _Side:
    fields = [("row", place(table.file[index], table.line[index]) if table.line[index] else str(index + 1))]
    if index in explained:
        row, explanation = explained[index]
        fields += [("reply", shortened(row.reply or "", _LONGEST_REPLY))]
        fields += [("gold", shortened("\n".join(row.answers), _LONGEST_FIELD))]
        repeated = ("reference", "extracted") if explanation.reference and len(explanation.extracted) == 1 else ()
        shown = explanation_fields(explanation, most=80)
        fields += [
            (name, shortened(text, _LONGEST_FIELD)) for name, text in shown if name not in repeated or len(text) < 80
        ]
    else:
        fields += [("reply", "Not available: a report holds no text, and its rows could not be read again.")]
    return _Side(run, table.score[index], table.status[index], fields)


def _worst_rows(table: Table, most: int) -> list[int]:
    """The lowest scores. Among equals, tasks take turns, so that one task's zeros do not fill the list."""
    turns: Counter[tuple[str, float]] = Counter()
    ranked = []
    for row, key in enumerate(zip(table.task, table.score, strict=True)):
        if key[1] < 1 and turns[key] < most:
            turns[key] += 1
            ranked.append((key[1], turns[key], row))
    return [row for *_, row in sorted(ranked)[:most]]


def report_page(reports: Sequence[Report]) -> str:
    runs = {report.name or "Run": report for report in reports[:_MOST_RUNS]}
    cards = []
    for name, report in runs.items():
        table, rows = report._table, _worst_rows(report._table, _MOST_ROWS // len(runs))
        explained = reread(report, rows)
        for row in rows:
            side = _side(name, table, row, explained)
            cards.append(_Card(table.task[row], table.id[row] or f"row {row + 1}", f"{side.score:.2f}", [side]))
    return _page(
        runs,
        {name: report._table for name, report in runs.items()},
        [
            (
                name,
                shown_score(r, r.figures[0]),
                f"95% interval {interval(r.figures[0].low, r.figures[0].high) or 'unknown'}",
            )
            for name, r in runs.items()
        ],
        [report_document(report) for report in runs.values()],
        "The worst rows",
        cards,
        left_out=len(reports) - len(runs),
    )


def comparison_page(comparison: Comparison) -> str:
    from lbmetrics.rendering.comparisons import comparison_document

    reports, tables, changes = comparison.reports, comparison._paired.tables, comparison.changes
    explained = {
        name: reread(report, [row for c in changes for run, row in ((c.a, c.row_a), (c.b, c.row_b)) if run == name])
        for name, report in reports.items()
    }
    cards = [
        _Card(
            c.task,
            c.id or f"row {c.row_a + 1}",
            f"{c.score_a:.2f} against {c.score_b:.2f}",
            [_side(run, reports[run]._table, row, explained[run]) for run, row in ((c.a, c.row_a), (c.b, c.row_b))],
        )
        for c in changes
    ]
    pairs, maps = comparison.pairs[:_MOST_RUNS], []
    for pair in pairs[:3]:
        of_a, of_b = (tables[name].questions.means(tables[name].scores) for name in (pair.a, pair.b))
        maps.append(heat_map(f"{pair.a} less {pair.b}", tables[pair.a], reports[pair.a]._settings, of_a - of_b))
    headlines = [
        (
            f"{pair.a} ({percent(pair.score_a)}) less {pair.b} ({percent(pair.score_b)})",
            percent(pair.difference, signed=True),
            f"95% interval {interval(pair.low, pair.high, signed=True) or 'unknown'}, p {p_text(pair.p_value)}",
        )
        for pair in pairs
    ]
    runs = dict(list(reports.items())[:_MOST_RUNS])
    documents, own_tables = [comparison_document(comparison)], {name: tables[name] for name in runs}
    return _page(runs, own_tables, headlines, documents, "The most changed rows", cards, maps, len(reports) - len(runs))


def _text(value: Any) -> Any:
    """Whatever the template prints: control characters made visible, except line breaks and tabs."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    lines = shortened(value, _LONGEST_LABEL).split("\n")
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in lines)


def _within_budget(parts: Iterable[Markup]) -> Iterator[Markup]:
    size = 0
    for part in parts:
        if (size := size + len(part.encode())) > _BYTES_FOR_ROWS:
            return
        yield part


def _page(
    runs: Mapping[str, Report],
    tables: dict[str, Table],
    headlines: Sequence[tuple[str, str, str]],
    documents: Sequence[Document],
    rows_title: str,
    cards: Sequence[_Card],
    difference_maps: Sequence[HeatMap] = (),
    left_out: int = 0,
) -> str:
    first, folder = next(iter(runs.values())), resources.files("lbmetrics.rendering") / "templates"
    loader = jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, finalize=_text, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.tests["chinese"] = lambda text: is_chinese([text])  # so that a browser picks Chinese glyph forms
    style, script = ((folder / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    card, most = environment.get_template("row.html"), _MOST_TABLE_ROWS // sum(len(d.grids) for d in documents)
    warnings = [f"{d.title}: {text}" if len(documents) > 1 else text for d in documents for text in d.warnings][:60]
    return environment.get_template("page.html").render(
        benchmark=BENCHMARKS[first.benchmark],
        runs=runs,
        headlines=headlines,
        warnings=warnings + [f"The charts leave out the last {left_out} runs."] * bool(left_out),
        maps=[*difference_maps, *(heat_map(name, table, first._settings) for name, table in tables.items())],
        charts=length_charts(tables, first._settings, first.seed),
        documents=[(d, [(replace(g, rows=g.rows[:most]), len(g.rows) - most) for g in d.grids]) for d in documents],
        rows_title=rows_title,
        rows=list(_within_budget(Markup(card.render(card=entry)) for entry in cards)),
        tasks=dict.fromkeys(entry.task for entry in cards),
        statuses=sorted({side.status for entry in cards for side in entry.sides}),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
