"""A scored run, as the rest of the package sees it. `Report` is its public face."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from lbmetrics.base.notices import Notice, counted
from lbmetrics.embedding.embedder import Embedder
from lbmetrics.errors import InputError
from lbmetrics.profiles import PROFILES, differences, text_options
from lbmetrics.runs.reply_notices import reply_notices
from lbmetrics.scoring.chunk import Chunk
from lbmetrics.scoring.grader import Grader
from lbmetrics.statistics.averages import Average
from lbmetrics.statistics.table import Table, concatenate
from lbmetrics.suites import catalogue
from lbmetrics.suites.as_scored import benchmark_as_scored
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.coverage import coverage_notices
from lbmetrics.suites.pro_estimate import LeaderboardEstimate
from lbmetrics.suites.scoresheet import Scoresheet
from lbmetrics.suites.settings import LENGTH_EDGES, Settings

_PLAIN_IN_SIGNATURE = "\"#'()*,/:<=>?[\\]{}"


@dataclass(frozen=True, repr=False)
class ScoredRun:
    settings: Settings
    table: Table
    read_notices: tuple[Notice, ...] = ()
    skipped_rows: int = 0
    # The rest is neither stored nor pickled.
    embedder: Embedder | None = field(default=None, compare=False)
    get_text: Callable[[], Chunk | None] | None = field(default=None, compare=False)
    protected: tuple[Path, ...] = field(default=(), compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        return ScoredRun, (self.settings, self.table, self.read_notices, self.skipped_rows)

    @cached_property
    def benchmark(self) -> Benchmark:
        return benchmark_as_scored(self.settings, self.table.task.values)

    @cached_property
    def sheet(self) -> Scoresheet:
        return self.benchmark.scoresheet(self.table, self.settings)

    @property
    def grader(self) -> Grader:
        return Grader(self.benchmark, self.settings.profile, self.embedder)

    @cached_property
    def text(self) -> Chunk | None:
        """The table's rows with their replies and gold, where those are still to be had."""
        return self.get_text() if self.get_text else None

    @cached_property
    def averages(self) -> tuple[Average, ...]:
        return tuple(self.benchmark.averages(self.sheet))

    @cached_property
    def overall(self) -> float:
        return self.sheet.overall().score or 0.0

    @cached_property
    def leaderboard_range(self) -> tuple[float, float] | None:
        leaderboard = self.benchmark.reporting.leaderboard
        return leaderboard.range(self.sheet) if leaderboard else None

    @cached_property
    def leaderboard_estimate(self) -> LeaderboardEstimate | None:
        leaderboard = self.benchmark.reporting.leaderboard
        return leaderboard.estimate(self.sheet) if leaderboard else None

    @cached_property
    def warnings(self) -> tuple[Notice, ...]:
        found = [*self.read_notices, *reply_notices(self.table, self.settings, self.benchmark)]
        if self.skipped_rows:
            found.append(Notice("skipped_rows", f"Skipped {counted(self.skipped_rows, 'broken row')}."))
        own = (notice for notices in self.benchmark.reporting.notices for notice in notices(self.sheet))
        return (*found, *own, *coverage_notices(self.benchmark, self.sheet))

    @cached_property
    def signature(self) -> str:
        settings, profile = self.settings, self.settings.profile
        base = self.benchmark.profile(profile.name) if profile.name in PROFILES else PROFILES["official"]
        if settings.version == "0.1.0":  # no profile cut chat tokens then
            base = replace(base, chat_tokens="keep")
        parts = {"benchmark": catalogue.CUSTOM if settings.own_tasks and not settings.declared else settings.benchmark}
        if settings.own_tasks:
            parts["own_tasks"] = ",".join(f"{name}={metric}" for name, metric in settings.own_tasks)
        if settings.declared:
            parts["mean"] = settings.declared.mean
        if settings.metric:
            parts["metric"] = settings.metric
        parts.update(profile=profile.name, **differences(profile, base))
        # The user's own text is escaped, so that two texts never look alike on one line.
        parts.update((name, quote(text, safe=_PLAIN_IN_SIGNATURE)) for name, text in text_options(profile).items())
        parts.update(self.benchmark.signature_parts(settings))
        if self.benchmark.files.stores_verdicts:
            parts["from"] = "+".join(sorted(set(self.table.basis.values) - {"error"})).replace("reply", "response")
        if settings.length_edges != LENGTH_EDGES:
            parts["edges"] = ",".join(map(str, settings.length_edges))
        if settings.unescape_newlines:
            parts["newlines"] = "unescaped"
        if settings.where:
            parts["where"] = ",".join(settings.where)
        parts["rows"] = str(len(self.table))
        if self.skipped_rows:
            parts["skipped"] = str(self.skipped_rows)
        parts["lbmetrics"] = settings.version
        return "|".join(f"{name}:{' '.join(value.replace('|', '/').split())}" for name, value in parts.items())


def merged(shards: Sequence[ScoredRun]) -> ScoredRun:
    first = shards[0].settings
    metric_of = dict(task for shard in shards for task in shard.settings.own_tasks)
    for shard in shards:
        own = shard.settings
        is_alike = replace(own, version=first.version, own_tasks=first.own_tasks) == first
        is_alike &= metric_of.items() >= set(own.own_tasks) and own.corrected_since == first.corrected_since
        if not is_alike:
            signatures = f"{shards[0].signature} and {shard.signature}"
            raise InputError(f"These shards were scored differently: {signatures}. Score them with the same options.")
    return ScoredRun(
        first if first.declared else replace(first, own_tasks=tuple(sorted(metric_of.items()))),
        concatenate([shard.table for shard in shards]),
        tuple(dict.fromkeys(notice for shard in shards for notice in shard.read_notices)),
        sum(shard.skipped_rows for shard in shards),
    )
