"""How reports describe themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, groupby

from lbmetrics.formats.document import MISSING, Cell, Document, Grid, interval, percent
from lbmetrics.formats.page import Section
from lbmetrics.formats.result import Views
from lbmetrics.runs import stored
from lbmetrics.runs.lengths import effective_length_sentence
from lbmetrics.runs.overview import rows_behind
from lbmetrics.runs.page import page_of
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.averages import Figure
from lbmetrics.statistics.intervals import figures
from lbmetrics.suites.pro_estimate import LeaderboardEstimate, range_text


@dataclass(frozen=True)
class Shown:
    """A run with its name and its figures, which take a bootstrap to make."""

    run: ScoredRun
    seed: int
    name: str

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        benchmark, sheet = self.run.benchmark, self.run.sheet
        # One at a time, since each average holds a copy of its questions' scores.
        return tuple(figures(chain(benchmark.averages(sheet), benchmark.repeat_averages(sheet)), self.seed))

    @cached_property
    def other_means(self) -> tuple[Figure, ...]:
        return tuple(figures(self.run.benchmark.other_means(self.run.sheet), self.seed))

    @property
    def status_counts(self) -> dict[str, int]:
        return dict(sorted(self.run.table.status.counts().items(), key=lambda entry: (-entry[1], entry[0])))

    def score_text(self, figure: Figure) -> str:
        if figure.percent is None:
            return MISSING
        return f"{figure.percent:.{self.run.benchmark.reporting.decimals}f}{'*' if figure.partial else ''}"

    def grids(self) -> Iterator[Grid]:
        benchmark, shown = self.run.benchmark, (*self.figures, *self.other_means)
        if benchmark.lengths.are_parts and len(self.run.sheet.length_labels[0]) < 2:
            # With one length, the figures within it and the other means only repeat these.
            shown = tuple(own for own in self.figures if own is self.figures[0] or benchmark.column_of(own.breakdown))
        for heading, part in groupby(shown, lambda figure: benchmark.heading(figure.breakdown)):
            rows = []
            for figure in part:
                behind = {"run": self.name or "Run", **rows_behind(benchmark, figure.breakdown, figure.name)}
                title = Cell(benchmark.figure_title(figure.breakdown, figure.name), rows=behind)
                score = Cell(self.score_text(figure), rows=behind)
                rows.append((title, score, interval(figure.low, figure.high), f"{figure.questions:,}"))
            yield Grid((heading, "Score", "95% interval", "Questions"), rows)

    def headline(self) -> str:
        overall = self.figures[0]
        bounds = "" if overall.low is None else f" (95% interval {interval(overall.low, overall.high)})"
        return f"{self.name or 'The run'} scores {self.score_text(overall).rstrip('*')}{bounds}."

    def document(self) -> Document:
        run, benchmark = self.run, self.run.benchmark
        notes = []
        if any(figure.partial for figure in self.figures):
            notes.append("* Partial: fewer datasets or rows than the benchmark has.")
        if run.leaderboard_range:
            bounds = range_text(run.leaderboard_range)
            notes.append(f"T4 is ROUGE-L alone. With an embedder the overall score lies {bounds}.")
        if run.leaderboard_estimate:
            notes.append(estimate_sentence(run.leaderboard_estimate))
        if len(benchmark.means) > 1:
            notes.append(f"Overall is {benchmark.mean.description}.")
        if sentence := effective_length_sentence(run):
            notes.append(sentence)
        statuses = ", ".join(f"{status} {count:,}" for status, count in self.status_counts.items())
        notes += [f"Rows: {len(run.table):,} ({statuses})", f"Signature: {run.signature}"]
        title = ": ".join(filter(None, (benchmark.title, self.name)))
        return Document(title, list(self.grids()), notes, list(map(str, run.warnings)))

    def record(self) -> dict[str, object]:
        run = self.run
        return {
            "format": stored.REPORT_FORMAT,
            "format_version": stored.FORMAT_VERSION,
            "signature": run.signature,
            "benchmark": run.settings.benchmark,
            "overall": run.overall,
            "leaderboard_range": run.leaderboard_range,
            "leaderboard_estimate": run.leaderboard_estimate and asdict(run.leaderboard_estimate),
            **({"effective_length": run.sheet.effective_length} if run.benchmark.lengths.effective_above else {}),
            "warnings": list(map(asdict, run.warnings)),
            "status_counts": self.status_counts,
            "skipped_rows": run.skipped_rows,
            "figures": list(map(asdict, self.figures)),
            "other_means": list(map(asdict, self.other_means)),
            **stored.essentials(run, self.seed),
        }


def estimate_sentence(found: LeaderboardEstimate) -> str:
    return (
        f"Estimate of the leaderboard's number, which is not a score: {percent(found.score)} (95% interval "
        f"{interval(found.low, found.high)}). It takes T4 from how the published models do at this level."
    )


def official(run: ScoredRun) -> dict[str, object]:
    result = dict(run.benchmark.reporting.official(run.sheet))
    return {**result, "signature": run.signature} if run.leaderboard_range else result


def views(reports: Sequence[Shown]) -> Views:
    def record() -> dict[str, object]:
        if len(reports) == 1:
            return reports[0].record()
        records = {report.name: report.record() for report in reports}
        return {"format": stored.SEVERAL_FORMAT, "format_version": stored.FORMAT_VERSION, "reports": records}

    def lines() -> Iterator[dict[str, object]]:
        for report in reports:
            model = {"model": report.name} if len(reports) > 1 else {}
            yield from ({**model, **asdict(figure), "signature": report.run.signature} for figure in report.figures)

    def official_text() -> str:
        return reports[0].run.benchmark.reporting.official_text(
            {report.name: official(report.run) for report in reports}
        )

    others = {"official": official_text, "html": lambda: _page(reports)}
    return Views(lambda: [report.document() for report in reports], record, lines, others)


def _runs_grid(reports: Sequence[Shown]) -> Grid:
    """A row for each run, with the columns that `table` has by default."""
    cells: list[dict[str, str]] = [{} for _ in reports]
    for own, report in zip(cells, reports, strict=True):
        benchmark = report.run.benchmark
        parts = [figure for figure in report.figures if figure.breakdown in benchmark.breakdowns_for("default")]
        for figure in (report.figures[0], *parts):
            behind = {"run": report.name, **rows_behind(benchmark, figure.breakdown, figure.name)}
            own[benchmark.figure_title(figure.breakdown, figure.name)] = Cell(report.score_text(figure), rows=behind)
    titles = list(dict.fromkeys(chain.from_iterable(cells)))
    rows = [[r.name, *(own.get(title, MISSING) for title in titles)] for r, own in zip(reports, cells, strict=True)]
    return Grid(["Run", *titles], rows)


def _page(reports: Sequence[Shown]) -> str:
    runs = {report.name or "Run": report.run for report in reports}
    ranked = sorted(reports, key=lambda report: -report.run.overall)
    lead, first = [ranked[0].headline()], []
    if len(reports) > 1:
        lead.append(f"That is the highest of {len(reports)} runs. `lbmetrics compare` tests whether they differ.")
        first.append(Section("Runs", [_runs_grid(reports)], can_be_copied=True))
    is_partial = any(figure.partial for report in reports for figure in report.figures)
    notes = ["* rests on fewer datasets or rows than the benchmark has."] if is_partial else []
    return page_of(
        runs,
        {name: run.table.question_keys() for name, run in runs.items()},
        reports[0].seed,
        lead=lead,
        best=ranked[0].name or "Run",
        first=first,
        last=[Section(f"Every figure of {r.name or 'the run'}", list(r.grids()), notes=notes) for r in reports],
    )
