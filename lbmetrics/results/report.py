"""The report of one run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.decoding import parse_json, read_json
from lbmetrics.base.files import PathLike, write_text
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.formats.result import Result, Views, data_frame
from lbmetrics.profiles import Profile
from lbmetrics.results.report_views import official_result, views
from lbmetrics.results.row_records import row_records
from lbmetrics.runs.causes import causes_of
from lbmetrics.runs.merging import merged
from lbmetrics.runs.run import Run
from lbmetrics.runs.selecting import selected
from lbmetrics.runs.storage.reports import runs_in
from lbmetrics.statistics.averages import Figure
from lbmetrics.suites.pro_estimate import LeaderboardEstimate


@dataclass(frozen=True, repr=False)
class Report(Result):
    """Per-row scores, and every figure that follows from them. It is immutable, and its scores are fractions."""

    _run: Run
    seed: int = 0
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if (self.seed, self.name) != (self._run.seed, self._run.name):  # as after `dataclasses.replace`
            object.__setattr__(self, "_run", replace(self._run, seed=self.seed, name=self.name))

    def __len__(self) -> int:
        return len(self._run.table)

    def __repr__(self) -> str:
        return f"<Report {self.overall:.4f} {self.signature}>"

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

    def to_pandas(self, *, rows: bool = False) -> Any:
        """A frame of the figures or, with `rows`, of the rows with their text."""
        return data_frame(self.rows(text=True) if rows else self.figures)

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
        return report_of(selected(merged([shard._run for shard in shards]), ()))

    @classmethod
    def _only(cls, runs: Sequence[Run], origin: str) -> Report:
        if len(runs) != 1:
            raise InputError(f"{origin} holds {len(runs)} reports. Open it with lbmetrics.evaluate_runs.")
        return cls(runs[0], runs[0].seed, runs[0].name)

    def _views(self) -> Views:
        return views([self._run])


def report_of(run: Run) -> Report:
    return Report(run, run.seed, run.name)
