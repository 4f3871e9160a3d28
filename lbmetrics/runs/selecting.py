"""Choosing among rows that are scored already, and merging shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.metrics.losses import CAUSES
from lbmetrics.metrics.outcomes import STATUSES
from lbmetrics.reading.where import Selection, is_about_results
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.rows.table import concatenate
from lbmetrics.runs.causes import NO_TEXT, causes_of, left_out
from lbmetrics.runs.checks import FAILED_REQUESTS
from lbmetrics.runs.run import BOTH_FIGURES, UNCERTAIN_DUPLICATES, Run
from lbmetrics.suites.scoresheet import Check
from lbmetrics.suites.settings import Settings

# One run from the runs of its shards.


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
    return tuple(replace(check, cost=None) for shard in whole for check in shard.result_checks if not check.has_passed)


def rules_in(settings: Settings) -> object:
    """What decides the scores. The version and the profile's name do not, unless a rule has been corrected since."""
    unnamed = replace(settings.profile, name="", duplicates="last")
    return replace(
        settings, profile=unnamed, version="", own_tasks=(), unescape_newlines=False, unknown_switches=frozenset()
    )


# Choosing among rows that are scored already: by score, status or cause, or those of a saved report.


def chosen_rows(
    run: Run, conditions: Sequence[str], causes: Labels[str | None] | None = None
) -> tuple[Positions, list[Notice]]:
    if not conditions:
        return np.arange(len(run.table)), []
    selection = Selection(conditions, run.table.own)
    selection.check_values({"status": STATUSES, "cause": CAUSES}, largest_score=max(run.table.score.max(), 1))
    results: dict[object, object] = {"score": run.table.score.tolist(), "status": run.table.status}
    if selection.asks_for("cause"):
        results["cause"] = causes_of(run) if causes is None else causes
    return np.array(selection.kept(run.table, run.benchmark, results), np.intp), [
        *selection.notices(),
        *([NO_TEXT] if "cause" in results and not run.text else []),
    ]


def selected(run: Run, conditions: Sequence[str]) -> Run:
    """The rows that count, by the run's switches and the conditions."""
    if run.settings.profile.duplicates == "all" or not run.sheet.duplicates.any():
        return _selected(run, conditions)
    counted_run = _selected(part_of(run, np.flatnonzero(~run.sheet.duplicates)), conditions)
    whole = _selected(run.counting_duplicates(), conditions)
    rows, match = run.sheet.duplicates, run.sheet.match
    tasks = sorted(run.table.task.take(np.flatnonzero(rows)).values)
    texts = [f"A later row of the same question and repeat replaced {counted(rows.sum(), 'row')} (in {some(tasks)})."]
    if all(notice.code != "duplicates" for notice in run.read_notices):  # otherwise a shard has lost some already
        texts.append(
            f"{BOTH_FIGURES} which gives {whole.overall_text}, in place of {counted_run.overall_text}. "
            "--set duplicates=all does that too."
        )
    notices = [Notice("duplicates", text) for text in texts]
    if match and (rows & match.is_by_shared_gold).any():
        notices.append(UNCERTAIN_DUPLICATES)
    return replace(counted_run, read_notices=(*counted_run.read_notices, *notices), with_duplicates=whole)


def _selected(run: Run, conditions: Sequence[str]) -> Run:
    # A run whose every request failed has no mean without them, and must not stop a table. It stays, at 0.
    has_only_failures = set(run.table.basis.values) == {"error"}
    if (is_left_out := left_out(run.sheet, run.settings.profile)).any() and not has_only_failures:
        if is_left_out.all():
            raise InputError("The switches leave out every row of this run. Score it without them.", code="no_rows")
        failures = run.table.basis.count("error") if run.settings.profile.errors == "omitted" else 0
        run = part_of(run, np.flatnonzero(~is_left_out))
        if failures:
            notice = Notice(FAILED_REQUESTS, f"The request failed in {counted(failures, 'row')}, and each is left out.")
            run = replace(run, read_notices=(*run.read_notices, notice))
    if not conditions or set(conditions) == set(run.settings.where):
        return run
    rows, notices = chosen_rows(run, conditions)
    if not len(rows):
        raise InputError(
            " ".join(("No row meets every condition of the selection.", *map(str, notices))), code="no_rows"
        )
    if any(map(is_about_results, conditions)):
        notices.append(
            Notice("chosen_by_result", "The rows were chosen by how they did, so their mean ranks no model.")
        )
    where = tuple(dict.fromkeys((*run.settings.where, *conditions)))
    selection = Selection(conditions, run.table.own)
    keeps_whole_tasks = selection.keeps_whole_tasks(run.benchmark)
    scope = selection.scope(run.benchmark) or run.settings.scope
    if run.settings.scope:
        scope = tuple(task for task in scope if task in run.settings.scope)
    return replace(
        part_of(run, rows),
        settings=replace(run.settings, where=where, scope=scope),
        read_notices=(*run.lasting_notices, *notices),
        result_checks=tuple(replace(check, cost=None) for check in run.result_checks if keeps_whole_tasks),
    )


def part_of(run: Run, rows: Positions) -> Run:
    """Some of a run's rows, with their text."""
    get_text = run.get_text and (lambda: run.text and run.text.take(rows.tolist()))
    return replace(run, table=run.table.take(rows), get_text=get_text, with_duplicates=None)
