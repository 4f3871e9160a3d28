"""Reports in every format."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

from lbmetrics.rendering.escaping import visible
from lbmetrics.rendering.tables import MISSING, Document, Grid, interval, render
from lbmetrics.reports import stored
from lbmetrics.reports.figures import OVERALL, Figure
from lbmetrics.reports.pro import range_text
from lbmetrics.reports.report import Report
from lbmetrics.reports.settings import BENCHMARKS
from lbmetrics.reports.v2 import RESULT_COLUMNS
from lbmetrics.tasks import pro

_TITLES = {task.name: task.title for task in pro.TASKS}
_PER_REPEAT = {"repeat": "Repeat {}", "best_of_n": "Best of {}", "pass_at_n": "pass@{}"}
_PER_REPEAT["unbiased_pass_at_k"] = "pass@{}, unbiased"
_NAMES = {OVERALL: "Overall", "compensated": "Compensated score", "no_letter": "Replies with no letter"}


def heading(breakdown: str) -> str:
    return (
        "Repeats"
        if breakdown in _PER_REPEAT
        else ""
        if breakdown == OVERALL
        else breakdown.replace("_", " ").capitalize()
    )


def label(breakdown: str, name: str) -> str:
    if breakdown in _PER_REPEAT:
        return _PER_REPEAT[breakdown].format(name)
    return (_NAMES if breakdown in (OVERALL, "letters") else _TITLES).get(name, name)


def shown_score(report: Report, figure: Figure) -> str:
    if figure.percent is None:
        return MISSING
    return f"{figure.percent:.{1 if report.benchmark == 'v2' else 2}f}{'*' * figure.partial}"


def report_document(report: Report) -> Document:
    grids = [
        Grid(
            (title, "Score", "95% interval", "Questions"),
            [
                (label(f.breakdown, f.name), shown_score(report, f), interval(f.low, f.high), f"{f.questions:,}")
                for f in part
            ],
        )
        for title, part in groupby(report.figures, lambda figure: heading(figure.breakdown))
    ]
    notes = ["* Partial: fewer datasets or rows than the benchmark has."] * any(f.partial for f in report.figures)
    if report.leaderboard_range:
        bounds = range_text(report.leaderboard_range)
        notes.append(f"T4 is ROUGE-L alone. With an embedder the overall score lies {bounds}.")
    statuses = ", ".join(f"{status} {count:,}" for status, count in report.status_counts.items())
    notes += [f"Rows: {len(report):,} ({statuses})", f"Signature: {report.signature}"]
    title = ": ".join(filter(None, (BENCHMARKS[report.benchmark], report.name)))
    return Document(title, grids, notes, list(map(str, report.warnings)))


def _official(reports: Sequence[Report]) -> str:
    if reports[0].benchmark != "v2":
        return json.dumps(reports[0].official(), indent=4) + "\n"
    rows = [[visible(r.name), *(MISSING if v is None else str(v) for v in r.official().values())] for r in reports]
    return "".join("\t".join(row) + "\n" for row in (["Model", *RESULT_COLUMNS], *rows))


def row_lines(reports: Sequence[Report]) -> Iterator[str]:
    for report in reports:
        model = {"model": report.name} if len(reports) > 1 else {}
        yield from (json.dumps({**model, **row}, ensure_ascii=False) + "\n" for row in report.rows())


def render_reports(reports: Sequence[Report], format: str) -> str:
    def page() -> str:
        from lbmetrics.rendering.page import report_page

        return report_page(reports)

    return render(
        format,
        documents=lambda: map(report_document, reports),
        record=lambda: stored.report_record(reports[0]) if len(reports) == 1 else stored.several_record(list(reports)),
        records=lambda: (
            {**({"model": report.name} if len(reports) > 1 else {}), **asdict(figure), "signature": report.signature}
            for report in reports
            for figure in report.figures
        ),
        official=lambda: _official(reports),
        html=page,
    )
