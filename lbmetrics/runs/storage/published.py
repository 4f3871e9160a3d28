"""LongBench Pro's official summary files, which have a run's figures without its rows."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from lbmetrics.base.decoding import read_json
from lbmetrics.base.files import PathLike
from lbmetrics.base.relative_paths import RelativePaths
from lbmetrics.embedding.sentence_model import OFFICIAL_MODEL
from lbmetrics.errors import InputError
from lbmetrics.profiles import PROFILES
from lbmetrics.runs.run import Run
from lbmetrics.statistics.averages import OVERALL, Average
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.pro import PRO, QUESTIONS
from lbmetrics.suites.settings import Settings

MODES = ("nonthinking", "thinking")
_WITHOUT_EMBEDDER = (
    "It is not comparable with published numbers, because its summaries were scored without the embedder."
)
_BREAKDOWN_OF_KEY = {
    r"inference_iteration_(\d+)_overall_metric": "repeat",
    r"BoN-(\d+)": "best_of_n",
    r"pass@(\d+)": "pass_at_n",
}


class Disclaimer(NamedTuple):
    """What a summary says of itself when it is not comparable with published ones."""

    signature: str
    sentence: str


@dataclass(frozen=True)
class PublishedSummary:
    """The figures in one summary file. Only `table` and `analyze` take it, since everything else needs rows."""

    settings: Settings
    averages: tuple[Average, ...]
    """The overall average first, then the breakdowns."""
    disclaimer: Disclaimer | None
    first_file: str
    name: str = ""
    protected: tuple[Path, ...] = ()
    """The files that were given or found with it. No output may replace one."""
    relative: RelativePaths = field(default_factory=RelativePaths)

    @property
    def benchmark(self) -> Benchmark:
        return PRO

    @property
    def overall(self) -> float:
        return self.averages[0].score or 0.0

    @property
    def is_partial(self) -> bool:
        return self.averages[0].partial

    def scores_by(self, breakdown: str) -> dict[str, float]:
        chosen = (average for average in self.averages if average.breakdown == breakdown)
        return {average.name: average.score for average in chosen if average.score is not None}


RunOrSummary = Run | PublishedSummary


def without_summaries(runs: Mapping[str, RunOrSummary]) -> dict[str, Run]:
    return {name: run for name, run in runs.items() if isinstance(run, Run)}


def mode_of(path: PathLike) -> str:
    """The official scripts start a file's name with its mode."""
    return next((mode for mode in MODES if Path(path).name.startswith(f"{mode}_")), "")


def load_published(path: PathLike) -> PublishedSummary:
    summary: Any = read_json(path)
    try:
        scores = {(OVERALL, OVERALL): float(summary["average_overall_metric"])}
        for key, value in summary.items():
            if (found := re.fullmatch(r"average_(\w+)_metric", key)) and found[1] != OVERALL:
                scores.update(((found[1], name), float(score)) for name, score in value.items() if score is not None)
            for pattern, breakdown in _BREAKDOWN_OF_KEY.items():
                if found := re.fullmatch(pattern, key):
                    scores[breakdown, found[1]] = float(value["overall_metric"] if isinstance(value, dict) else value)
        if not all(0 <= score <= 1 for score in scores.values()):
            raise ValueError("a score is not from 0 to 1")
        questions = int(summary.get("total_questions_num", QUESTIONS))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        message = f"it is not an official Pro summary ({error!r}). Remove it, or write it again."
        raise InputError(message, code="damaged").at(str(path)) from None
    embedder = None if "rouge-only" in str(summary.get("signature")) else OFFICIAL_MODEL
    averages = tuple(
        Average(breakdown, name, strata=(), rows=0, partial=questions < QUESTIONS, published_score=score)
        for (breakdown, name), score in scores.items()
    )
    settings = Settings(PRO.name, PROFILES["official"], embedder)
    return PublishedSummary(settings, averages, _disclaimer(summary), str(path))


def _disclaimer(summary: Mapping[str, object]) -> Disclaimer | None:
    """Only a summary that is not comparable has a signature. Up to 0.3.0, that was one without an embedder."""
    if "signature" not in summary:
        return None
    return Disclaimer(str(summary["signature"]), str(summary.get("comparability", _WITHOUT_EMBEDDER)))
