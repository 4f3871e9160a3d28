"""One run from the runs of its shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lbmetrics.errors import InputError
from lbmetrics.rows.check import Check
from lbmetrics.rows.table import concatenate
from lbmetrics.runs.run import Run
from lbmetrics.suites.settings import Settings


def merged(shards: Sequence[Run]) -> Run:
    first = shards[0]
    own_tasks = dict(task for shard in shards for task in shard.settings.own_tasks)
    for shard in shards:
        if rules_in(shard.settings) != rules_in(first.settings) or not own_tasks.items() >= set(
            shard.settings.own_tasks
        ):
            signatures = f"{first.signature} and {shard.signature}"
            cure = "Score them with the same options, and pass --benchmark if that is what differs."
            raise InputError(f"These shards were scored differently: {signatures}. {cure}")
    settings = replace(first.settings, unescape_newlines=any(shard.settings.unescape_newlines for shard in shards))
    run = Run(
        settings if settings.declared else replace(settings, own_tasks=tuple(sorted(own_tasks.items()))),
        concatenate([shard.table for shard in shards]),
        read_notices=tuple(dict.fromkeys(notice for shard in shards for notice in shard.lasting_notices))
        if len(shards) > 1
        else first.read_notices,
        skipped_rows=sum(shard.skipped_rows for shard in shards),
        seed=first.seed,
        has_dataset=all(shard.has_dataset for shard in shards),
        name=first.name,
        result_checks=first.result_checks if len(shards) == 1 else _result_checks(shards),
    )
    return run.counting_duplicates() if any(shard.settings.profile.duplicates == "all" for shard in shards) else run


def _result_checks(shards: Sequence[Run]) -> tuple[Check, ...]:
    """What was found of a shard holds for the whole only if no other shard has rows of its tasks."""
    shards_with = Counter(task for shard in shards for task in shard.table.task.values)
    whole = (shard for shard in shards if all(shards_with[task] == 1 for task in shard.table.task.values))
    return tuple(check.without_cost() for shard in whole for check in shard.result_checks if not check.has_passed)


def rules_in(settings: Settings) -> object:
    """What decides the scores. The version and the profile's name do not, unless a rule has been corrected since."""
    unnamed = replace(settings.profile, name="", duplicates="last")
    return replace(
        settings, profile=unnamed, version="", own_tasks=(), unescape_newlines=False, unknown_switches=frozenset()
    )
