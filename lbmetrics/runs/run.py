"""A run, as the rest of the package sees it. `Report` is its public face."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from lbmetrics.base.files import RelativePaths
from lbmetrics.base.notices import Notice, counted
from lbmetrics.rows.averages import Average, Figure
from lbmetrics.rows.chunk import Chunk
from lbmetrics.rows.intervals import Bootstrap, figures
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Table
from lbmetrics.runs.checks import row_checks
from lbmetrics.runs.verdicts import Comparability, comparability, signature_of, warning_list
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import benchmark_as_scored, scoresheet
from lbmetrics.suites.conventions import Mean
from lbmetrics.suites.pro_sheet import LeaderboardEstimate, leaderboard_estimate, leaderboard_range
from lbmetrics.suites.scoresheet import Check, Scoresheet
from lbmetrics.suites.settings import Settings
from lbmetrics.text.embedder import Embedder

BOTH_FIGURES = "The official script averages every row,"
UNCERTAIN_DUPLICATES = Notice(
    "uncertain_duplicates",
    "The rows have no official lengths, so of those that share a gold, the last were kept. That is right only if the "
    "run started again from its first question. Save each row's length to be sure.",
)


@dataclass(frozen=True, repr=False)
class Run:
    """Settings and rows, from which all else follows."""

    settings: Settings
    table: Table
    read_notices: tuple[Notice, ...] = ()
    skipped_rows: int = 0
    seed: int = 0
    name: str = field(default="", compare=False)
    result_checks: tuple[Check, ...] = field(default=(), compare=False)
    """How the results that lay beside its files compare with ours."""
    has_dataset: bool = False
    """Whether its rows were joined to the questions that the caller gave."""
    # The rest is neither saved nor pickled.
    mean: Mean | None = field(default=None, compare=False)
    """The average that a table or a comparison asked for, in place of the benchmark's own."""
    with_duplicates: Run | None = field(default=None, compare=False)
    """The same run under `duplicates=all`, if any of its rows were replaced."""
    embedder: Embedder | None = field(default=None, compare=False)
    get_text: Callable[[], Chunk | None] | None = field(default=None, compare=False)
    first_file: str = field(default="", compare=False)
    protected: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were given or found with it. No output may replace one."""
    relative: RelativePaths = field(default_factory=RelativePaths, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        kept = (self.read_notices, self.skipped_rows, self.seed, self.name, self.result_checks, self.has_dataset)
        return Run, (self.settings, self.table, *kept)

    def with_relative_paths(self) -> Run:
        """The run with relative paths in its warnings, so that they can be published."""
        notices = tuple(replace(notice, message=self.relative(notice.message)) for notice in self.read_notices)
        checks = tuple(replace(check, finding=self.relative(check.finding)) for check in self.result_checks)
        return replace(self, read_notices=notices, result_checks=checks)

    @property
    def lasting_notices(self) -> tuple[Notice, ...]:
        """The notices that stay true when rows are added or selected, which changes any figure."""
        return tuple(notice for notice in self.read_notices if not notice.message.startswith(BOTH_FIGURES))

    def take(self, rows: Positions) -> Run:
        """Some of its rows, with their text."""
        get_text = self.get_text and (lambda: self.text and self.text.take(rows.tolist()))
        return replace(self, table=self.table.take(rows), get_text=get_text, with_duplicates=None)

    def counting_duplicates(self) -> Run:
        return replace(self, settings=replace(self.settings, profile=replace(self.settings.profile, duplicates="all")))

    @cached_property
    def text(self) -> Chunk | None:
        """The table's rows with their replies and gold, where those are still to be had."""
        return self.get_text() if self.get_text else None

    @cached_property
    def benchmark(self) -> Benchmark:
        return benchmark_as_scored(self.settings, self.table.task.values)

    @property
    def grader(self) -> Grader:
        return Grader(self.benchmark, self.settings.profile, self.embedder)

    @cached_property
    def sheet(self) -> Scoresheet:
        return scoresheet(self.benchmark, self.table, self.settings, self.mean)

    @cached_property
    def signature(self) -> str:
        return signature_of(self.sheet, self.skipped_rows)

    @cached_property
    def averages(self) -> tuple[Average, ...]:
        """The overall average first, then the breakdowns."""
        return tuple(self.sheet.averages())

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        averages = chain(self.sheet.averages(), self.sheet.repeat_averages())  # not those that are kept, to save memory
        return tuple(figures(averages, self._bootstrap))

    @cached_property
    def other_means(self) -> tuple[Figure, ...]:
        return tuple(figures(self.sheet.other_means(), self._bootstrap))

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.seed)

    @property
    def overall(self) -> float:
        return self._overall[0]

    @property
    def overall_text(self) -> str:
        """In percent, rounded as the benchmark's own scorer rounds it."""
        return f"{self._overall[1]:.{self.benchmark.reporting.decimals}f}"

    @cached_property
    def _overall(self) -> tuple[float, float]:
        average = self.sheet.overall()
        return average.score or 0.0, average.percent or 0.0

    def scores_by(self, breakdown: str) -> dict[str, float]:
        chosen = (average for average in self.averages if average.breakdown == breakdown)
        return {average.name: average.score for average in chosen if average.score is not None}

    @property
    def status_counts(self) -> dict[str, int]:
        return dict(sorted(self.table.status.counts().items(), key=lambda entry: (-entry[1], entry[0])))

    @cached_property
    def leaderboard_range(self) -> tuple[float, float] | None:
        return leaderboard_range(self.sheet)

    @cached_property
    def leaderboard_estimate(self) -> LeaderboardEstimate | None:
        return leaderboard_estimate(self.sheet)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """All that was found about the run. Its warnings and its comparability come from here alone."""
        found = [Check(notice.code, notice.message) for notice in self.read_notices]
        if self.skipped_rows:
            finding = f"Skipped {counted(self.skipped_rows, 'broken row')}."
            found.append(Check("skipped_rows", finding, objection="broken rows were left out"))
        if (notice := UNCERTAIN_DUPLICATES) in self.read_notices:
            found.append(Check(notice.code, notice.message, objection="it is not certain which rows were duplicates"))
        found += (*row_checks(self.sheet), *self.result_checks)
        return tuple(replace(check, is_minor=self._is_minor(check.cost)) for check in found)

    @cached_property
    def warnings(self) -> tuple[Notice, ...]:
        return warnings_of({self.name: self})

    @property
    def questions_checked(self) -> bool:
        index = self.benchmark.questions.index
        # Without ids, v2's gold is only a count of each letter.
        return self.has_dataset or bool(index and (index.label != "id" or self.table.id.missing < len(self.table)))

    @cached_property
    def comparability(self) -> Comparability:
        return comparability(self.sheet, self.checks, self.questions_checked)

    def _is_minor(self, cost: float | None) -> bool:
        if cost is None:
            return False
        lowest, highest = 100 * (self.overall - cost), 100 * (self.overall + cost)
        return round(lowest, self.benchmark.reporting.decimals) == round(highest, self.benchmark.reporting.decimals)


def warnings_of(
    runs: Mapping[str, Run], of_result: Sequence[Notice] = (), *, without: Sequence[str] = ()
) -> tuple[Notice, ...]:
    """One warning for each kind, across the runs. `without` are the codes of what the result shows in another way."""
    checks = {name: [check for check in run.checks if check.code not in without] for name, run in runs.items()}
    return warning_list(checks, of_result)


def protected_files(runs: Iterable[Run]) -> set[Path]:
    return {path for run in runs for path in run.protected}
