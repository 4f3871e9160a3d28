"""The report of one run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.files import PathLike, parse_json, read_json, write_text
from lbmetrics.base.notices import Notice, warning_lines
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.formats.document import MISSING, Cell, Document, Grid, interval, percent
from lbmetrics.formats.result import Renderable, Views, data_frame
from lbmetrics.profiles import Profile
from lbmetrics.reading.saved_reports import FORMAT_VERSION, REPORT_FORMAT, ROWS_VERSION, SEVERAL_FORMAT
from lbmetrics.results.overview import effective_length_sentence, rows_behind
from lbmetrics.rows.averages import Figure
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.runs.causes import causes_of
from lbmetrics.runs.finishing import selected
from lbmetrics.runs.run import Run, protected_files, warnings_of
from lbmetrics.runs.storage import merged, runs_in, stored_fields
from lbmetrics.suites.pro_sheet import LeaderboardEstimate, leaderboard_sentences

if TYPE_CHECKING:
    from pandas import DataFrame

# A run's rows as records, which are also the stored format of row files.


def row_records(
    run: Run, causes: Labels[str | None] | None = None, rows: Positions | None = None
) -> Iterator[dict[str, object]]:
    """With `causes`, a record also has its cause, its reply, the answer extracted from that, and the gold."""
    table, grader = run.table if rows is None else run.table.take(rows), run.grader
    length = run.benchmark.breakdowns_for("length")[0]
    names = ("task", "score", "status", "id", "bon_idx", "language", length, "difficulty", "domain")
    labels = (table.id, table.repeat, table.language, table.length, table.difficulty, table.domain)
    values = zip(table.task, table.score.data, table.status, *labels, strict=True)
    numbers = range(len(table)) if rows is None else rows.tolist()
    for row, row_values, origin, line in zip(numbers, values, table.origin, table.line.data, strict=True):
        record = {name: value for name, value in zip(names, row_values, strict=True) if value is not None}
        record.update((name, column[row]) for name, column in run.table.custom.items())
        if origin.file:
            record.update({"file": origin.file, origin.unit: line})
        record["format_version"] = ROWS_VERSION  # before the text, since a file of ours is known by how it starts
        if causes is not None:
            record.update(cause=causes[row], extracted=None, answer=None, reply=None)
            if text := run.text:
                record.update(
                    extracted=grader.extracted(text, row), answer=list(text.answers[row]), reply=text.reply[row]
                )
        yield record


def _breakdown_columns(run: Run) -> dict[str, Iterable[object]]:
    """Each row's label in each of the run's breakdowns."""
    table, tasks = run.table, run.benchmark.tasks_by_name
    columns: dict[str, Iterable[object]] = {}
    for breakdown in (entry for entry in run.benchmark.breakdowns if not entry.is_within_length):
        if breakdown.column == "languages":  # v1's code counts for both
            columns[breakdown.name] = table.task.map(lambda name: " and ".join(tasks[name].languages))
        else:
            columns[breakdown.name] = table.column(breakdown.column)
    if list(buckets := run.sheet.length_labels[1]) != list(table.length):  # v1's `length` is a count of words
        columns["length_bucket"] = buckets
    if run.benchmark.questions.has_repeats:
        columns["repeat"] = table.questions.repeats
    return columns


# A run as a report: for people, for programs, and as the benchmark's own scorer writes it.


def views(runs: Sequence[Run]) -> Views:
    """Of one run or, where a benchmark's own scorer lists a file for each model, of several."""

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
        return runs[0].sheet.official_text({run.name: official_result(run) for run in runs})

    others = {"official": official_text, "html": lambda: _page(runs)}
    return Views(lambda: map(_document, runs), record, lines, others, protected_files(runs))


def official_result(run: Run) -> dict[str, object]:
    result = dict(run.sheet.official())
    if run.benchmark.reporting.has_published_summaries and not run.comparability.is_comparable:
        result.update(signature=run.signature, comparable=False, comparability=run.comparability.sentence)
    return result


def headline(run: Run) -> str:
    overall = run.figures[0]
    bounds = "" if overall.low is None else f" (95% interval {interval(overall.low, overall.high)})"
    return f"{run.name or 'The run'} scores {run.overall_text}{bounds}."


def _shown_without_t4(run: Run) -> list[Figure]:
    """The figure is needed if T4 lacks official scores, and either has other scores or is all that the run lacks."""
    if run.has_official_t4 or not (figure := run.without_t4):
        return []
    return [figure] if run.sheet.is_summary.any() or not figure.partial else []


def without_t4_sentences(run: Run) -> Iterator[str]:
    """Nothing, if that figure is not comparable with published ones either."""
    for figure in () if run.objections_without_t4 else _shown_without_t4(run):
        yield (
            f"Without T4, {run.name or 'the run'} scores {percent(figure.score)}. "
            "You may quote that as the mean of the 23 other tasks, beside published runs."
        )


def _grids(run: Run) -> Iterator[Grid]:
    benchmark = run.benchmark
    shown = (run.figures[0], *_shown_without_t4(run), *run.figures[1:], *run.other_means)
    if any(entry.is_within_length for entry in benchmark.breakdowns) and len(run.sheet.length_labels[0]) < 2:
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
            decimals, mark = (1, "%") if is_share else (benchmark.reporting.decimals, "*" if figure.partial else "")
            value = Cell(MISSING if figure.percent is None else f"{figure.percent:.{decimals}f}{mark}", rows=behind)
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
    return Document(title, list(_grids(run)), notes, warning_lines(run.warnings), lead=[*without_t4_sentences(run)])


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
        **({"without_t4": run.without_t4.score} if run.without_t4 else {}),
        "leaderboard_range": run.leaderboard_range,
        "leaderboard_estimate": run.leaderboard_estimate and asdict(run.leaderboard_estimate),
        **({"effective_length": run.sheet.effective_length} if run.benchmark.reporting.effective_above else {}),
        "warnings": list(map(asdict, run.warnings)),
        "status_counts": run.status_counts,
        "skipped_rows": run.skipped_rows,
        "figures": list(map(asdict, run.figures)),
        "other_means": list(map(asdict, run.other_means)),
        **stored_fields(run),
    }


def _page(runs: Sequence[Run]) -> str:
    # Most reports never become a page, and loading all that it takes would slow every start.
    from lbmetrics.results.page import page_of
    from lbmetrics.results.tables.contents import Choices, TableContents
    from lbmetrics.results.tables.views import document_of

    by_name, best = {run.name or "Run": run for run in runs}, max(runs, key=lambda run: run.overall)
    lead, first = [headline(best), *without_t4_sentences(best)], []
    if len(runs) > 1:
        lead.append(f"That is the highest of {len(runs)} runs. `lbmetrics compare` tests whether they differ.")
        first.append(document_of(TableContents(by_name, Choices()), "Runs"))
    last = [Document(f"Every figure of {run.name or 'the run'}", [*_grids(run)], _partial_notes(run)) for run in runs]
    warnings = warnings_of(by_name)
    return page_of(by_name, warnings, runs[0].seed, lead=lead, best=best.name or "Run", first=first, last=last)


@dataclass(frozen=True, repr=False)
class Report(Renderable):
    """Per-row scores, and every figure that follows from them. It is immutable, and its scores are fractions."""

    _run: Run

    def __len__(self) -> int:
        return len(self._run.table)

    def __repr__(self) -> str:
        return f"<Report {self.overall:.4f} {self.signature}>"

    @property
    def name(self) -> str:
        return self._run.name

    @property
    def seed(self) -> int:
        return self._run.seed

    @property
    def benchmark(self) -> str:
        return self._run.settings.benchmark

    @property
    def profile(self) -> Profile:
        return self._run.settings.profile

    @property
    def signature(self) -> str:
        """One line that names all that decides the numbers."""
        return self._run.signature

    @property
    def overall(self) -> float:
        """The benchmark's own average."""
        return self._run.overall

    @property
    def scores(self) -> NDArray[np.float64]:
        """Each row's score, in input order."""
        return self._run.table.score

    @property
    def status_counts(self) -> dict[str, int]:
        return self._run.status_counts

    @property
    def skipped_rows(self) -> int:
        """The broken rows that `skip_bad_rows` left out."""
        return self._run.skipped_rows

    @property
    def without_t4(self) -> float | None:
        """On LongBench Pro, the mean of the 23 tasks that need no embedder."""
        return self._run.without_t4.score if self._run.without_t4 else None

    @property
    def leaderboard_range(self) -> tuple[float, float] | None:
        """When T4 was scored without an embedder, the range in which the leaderboard's overall score must lie."""
        return self._run.leaderboard_range

    @property
    def leaderboard_estimate(self) -> LeaderboardEstimate | None:
        """An estimate of that score, with `score`, `low` and `high`. It is `None` where it would be unfounded."""
        return self._run.leaderboard_estimate

    @property
    def comparable(self) -> bool:
        """Whether the score can stand beside published numbers: a whole named set of tasks, by the official rules."""
        return self._run.comparability.is_comparable

    @property
    def comparability(self) -> str:
        """A sentence that says with which numbers it is comparable, or why it is not."""
        return self._run.comparability.sentence

    @property
    def questions_checked(self) -> bool:
        """Whether its rows were held against the index of the official questions, or against a `dataset`."""
        return self._run.questions_checked

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """One for each kind, the costliest first."""
        return self._run.warnings

    @property
    def figures(self) -> tuple[Figure, ...]:
        """The overall score first, then every breakdown, each with its count and 95% interval."""
        return self._run.figures

    def breakdown(self, name: str) -> dict[str, Figure]:
        """The figures of one breakdown, such as `"language"`, by their names."""
        if found := {figure.name: figure for figure in self.figures if figure.breakdown == name}:
            return found
        known = dict.fromkeys(figure.breakdown for figure in self.figures)
        hint = f"{suggest(name, known)} This report has {', '.join(known)}."
        raise InputError(f"There is no breakdown {brief(name)}.{hint}")

    def rows(self, *, text: bool = False) -> Iterator[dict[str, Any]]:
        """Each row's task, score, status and labels, in input order.

        With `text`, also its `cause`, its `reply`, what was `extracted` from that, and the gold `answer`.
        """
        return row_records(self._run, causes_of(self._run) if text else None)

    def official(self) -> dict[str, Any]:
        """What the benchmark's own scorer writes: Pro's summary, v1's result.json, or v2's line of result.txt."""
        return official_result(self._run)

    def to_pandas(self, *, rows: bool = False) -> DataFrame:
        """A frame of the figures or, with `rows`, of the rows with their text and a column for each breakdown."""
        if not rows:
            return data_frame(self.figures)
        frame = data_frame(self.rows(text=True))
        return frame.assign(**{name: list(labels) for name, labels in _breakdown_columns(self._run).items()})

    def to_json(self) -> str:
        return self.render("json")

    def save(self, path: PathLike) -> None:
        """Write the report as JSON, whole or not at all."""
        write_text(path, [self.to_json()], self._run.protected)

    @classmethod
    def from_json(cls, text: str | bytes) -> Report:
        return cls._only(runs_in(parse_json(text, "The report"), "The report"), "The text")

    @classmethod
    def load(cls, path: PathLike) -> Report:
        return cls._only(runs_in(read_json(path), str(path), Path(path).stem), str(path))

    @classmethod
    def merge(cls, reports: Iterable[Report]) -> Report:
        """The report of the whole, from the reports of its shards."""
        if not (shards := list(reports)):
            raise InputError("There are no reports to merge. Give at least one.")
        return cls(selected(merged([shard._run for shard in shards]), ()))

    @classmethod
    def _only(cls, runs: Sequence[Run], origin: str) -> Report:
        if len(runs) != 1:
            raise InputError(f"{origin} holds {len(runs)} reports. Open it with lbmetrics.evaluate_runs.")
        return cls(runs[0])

    def _views(self) -> Views:
        return views([self._run])
