"""Whether a run's score can stand beside published numbers."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.runs.scored import ScoredRun


def comparability(run: ScoredRun) -> str:
    if reasons := list(_reasons(run)):
        return f"It is not comparable with published numbers, because {', and '.join(reasons)}."
    if run.settings.where:
        return "It is comparable with published numbers for the same tasks."
    return "It is a whole run under the official rules, so it is comparable with published numbers."


def _reasons(run: ScoredRun) -> Iterator[str]:
    settings, codes = run.settings, {notice.code for notice in run.warnings}
    if settings.profile.switches != run.benchmark.profile(run.benchmark.tools.default_profile).switches:
        yield "it was not scored by the official rules"
    if settings.own_tasks:
        yield "it has tasks of your own"
    if settings.metric:
        yield f"it was scored by the metric {settings.metric}"
    averages = run.benchmark.averages(run.sheet)
    is_partial = run.skipped_rows or "partial" in codes or any(average.partial for average in averages)
    if settings.where and (is_partial or not settings.scope):
        yield "it is over selected rows"
    elif is_partial:
        yield "it is over a part of the benchmark"
    if "duplicates" in codes:
        yield "some rows are in it twice"
    if run.leaderboard_range:
        yield "its summaries were scored without the embedder"
