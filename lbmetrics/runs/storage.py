"""Runs on disk: saved reports and their shards, published summaries, and the cache."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from lbmetrics.base.files import PathLike, RelativePaths, read_json, write_text
from lbmetrics.base.notices import Notice
from lbmetrics.base.version import __version__
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.errors import InputError
from lbmetrics.profiles import PROFILES
from lbmetrics.reading.options import FILE_OPTIONS, Options
from lbmetrics.reading.saved_reports import FORMAT_VERSION, REPORT_FORMAT, SavedReport, checked_record, saved_reports
from lbmetrics.rows.averages import OVERALL, WITHOUT_T4, Average, scores_by
from lbmetrics.rows.table import Origin, Table, concatenate
from lbmetrics.runs.checks import OWN_RESULT
from lbmetrics.runs.jobs import read_again, score_found
from lbmetrics.runs.run import Run
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import recorded
from lbmetrics.suites.pro import GROUPS_WITHOUT_T4, PRO, QUESTIONS, mean_of_groups
from lbmetrics.suites.scoresheet import Check, Settings
from lbmetrics.text.embedder import OFFICIAL_MODEL

# A run as a saved report, and back.


def stored_fields(run: Run) -> dict[str, object]:
    """All that a saved report needs in order to open."""
    differing = [
        {name: getattr(check, name) for name in ("finding", "cure", "cost", "summary", "rule")}
        for check in run.result_checks
        if not check.has_passed
    ]
    settings = asdict(run.settings)
    del settings["corrected_since"], settings["unknown_switches"]
    return {
        "format": REPORT_FORMAT,
        "format_version": FORMAT_VERSION,
        "skipped_rows": run.skipped_rows,
        "seed": run.seed,
        **({"has_dataset": True} if run.has_dataset else {}),
        "settings": settings,
        "read_warnings": [
            {"code": notice.code, "message": notice.message, **({"summary": notice.summary} if notice.summary else {})}
            for notice in run.read_notices
        ],
        **({"differing_results": differing} if differing else {}),
        "rows": run.table.as_lists(),
    }


def reopened(saved: SavedReport, name: str) -> Run:
    return Run(
        saved.settings,
        saved.table,
        read_notices=saved.read_warnings,
        skipped_rows=saved.skipped_rows,
        seed=saved.seed,
        name=name,
        has_dataset=saved.has_dataset,
        result_checks=tuple(Check(OWN_RESULT, **msgspec.structs.asdict(old)) for old in saved.differing_results),
    )


def runs_in(document: object, origin: str, name: str = "") -> list[Run]:
    return [reopened(saved, saved_name) for saved_name, saved in saved_reports(document, origin, name).items()]


def merged(shards: Sequence[Run]) -> Run:
    first, *others = shards
    if not others:
        return first
    own_tasks = dict(task for shard in shards for task in shard.settings.own_tasks)
    for shard in shards:
        has_same_tasks = own_tasks.items() >= set(shard.settings.own_tasks)
        if shard.settings.scoring_rules != first.settings.scoring_rules or not has_same_tasks:
            cure = "Score them with the same options, and pass --benchmark if that is what differs."
            raise InputError(f"These shards were scored differently: {first.signature} and {shard.signature}. {cure}")
    settings = replace(first.settings, unescape_newlines=any(shard.settings.unescape_newlines for shard in shards))
    # What was found of a shard's results holds for the whole only if no other shard has rows of its tasks.
    shards_with = Counter(task for shard in shards for task in shard.table.task.values)
    whole = (shard for shard in shards if all(shards_with[task] == 1 for task in shard.table.task.values))
    checks = (replace(check, cost=None) for shard in whole for check in shard.result_checks if not check.has_passed)
    run = Run(
        settings if settings.declared else replace(settings, own_tasks=tuple(sorted(own_tasks.items()))),
        concatenate([shard.table for shard in shards]),
        read_notices=tuple(dict.fromkeys(notice for shard in shards for notice in shard.lasting_notices)),
        skipped_rows=sum(shard.skipped_rows for shard in shards),
        seed=first.seed,
        has_dataset=all(shard.has_dataset for shard in shards),
        name=first.name,
        result_checks=tuple(checks),
    )
    return run.counting_duplicates() if any(shard.settings.profile.duplicates == "all" for shard in shards) else run


# LongBench Pro's official summary files, which have a run's figures without its rows.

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

    @property
    def without_t4(self) -> Average | None:
        """It follows from the primary tasks only if the run was whole."""
        scores = scores_by(self.averages, "primary_task")
        if self.is_partial or not scores.keys() >= set(GROUPS_WITHOUT_T4):
            return None
        return Average(WITHOUT_T4, WITHOUT_T4, (), 0, published_score=mean_of_groups(scores, GROUPS_WITHOUT_T4))


RunOrSummary = Run | PublishedSummary


def without_summaries(runs: Mapping[str, RunOrSummary]) -> dict[str, Run]:
    return {name: run for name, run in runs.items() if isinstance(run, Run)}


def mode_of(path: PathLike) -> str:
    """The official scripts start a file's name with its mode."""
    return next((mode for mode in MODES if Path(path).name.startswith(f"{mode}_")), "")


def load_pro_summary(path: PathLike) -> PublishedSummary:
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
    # Only a summary that is not comparable has a signature. Up to 0.3.0, that was one without an embedder.
    sentence = str(summary.get("comparability", _WITHOUT_EMBEDDER))
    disclaimer = Disclaimer(str(summary["signature"]), sentence) if "signature" in summary else None
    return PublishedSummary(settings, averages, disclaimer, str(path))


# Scored runs kept in a folder, each under a hash of all that decides its scores.

_CACHE_FORMAT, _CACHE_VERSION = "lbmetrics-cached-run", 1


def score_with_cache(found: Sequence[FoundRun], options: Options) -> list[Run]:
    if options.cache is None:
        return score_found(found, options)
    folder = Path(options.cache)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder} cannot be the cache, since it is a file. Name a folder.")
    paths = [folder / f"{key}.json" if (key := _key(run, options)) else None for run in found]
    cached = [_load(path, run, options) if path else None for run, path in zip(found, paths, strict=True)]
    # What was left out beside a run is no part of its scores, and is found anew each time.
    missing = [replace(run, notices=()) for run, known in zip(found, cached, strict=True) if known is None]
    fresh, scored = iter(score_found(missing, options)), []
    for run, path, known in zip(found, paths, cached, strict=True):
        result = known or next(fresh)
        # Without the failures that were replaced, its rows could not be set beside its files' text again.
        is_as_read = all(notice.code != "retried_requests" for notice in result.read_notices)
        faults = _save(path, result) if path and not known and is_as_read else ()
        scored.append(replace(result, read_notices=(*result.read_notices, *run.notices, *faults)))
    return scored


def _save(path: Path, run: Run) -> tuple[Notice, ...]:
    """The cache only saves time, so a failure to write it costs no score."""
    origins = {"values": run.table.origin.values, "codes": run.table.origin.codes.tolist()}
    places = {"origins": origins, "lines": run.table.line.tolist()}
    record = {"format": _CACHE_FORMAT, "format_version": _CACHE_VERSION, "report": stored_fields(run), **places}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, [json.dumps(record, separators=(",", ":"))])
    except (OSError, InputError):
        cure = "Free some space there, or name a folder that you may write to."
        return (Notice("cache_not_written", f"The scores could not be kept in the folder {path.parent.name}. {cure}"),)
    return ()


def _key(run: FoundRun, options: Options) -> str | None:
    """`None` where something that decides the scores has no lasting name: a pipe, a function or an unnamed embedder."""
    first_row = run.files[0].first_row if all(source.size and source.held is None for source in run.inputs) else None
    if not first_row or not all(file.first_row for file in run.files):
        return None
    grader = options.grader(first_row.benchmark)
    embedder, tasks = grader.embedder, grader.benchmark.tasks
    if (embedder and not embedder.cache_key) or not all(task.metric.is_built_in for task in tasks):
        return None
    settings = recorded(options.settings(first_row.benchmark), [task.name for task in tasks])
    questions = options.dataset and options.dataset.questions
    reading = [getattr(options, name) for name in ("benchmark", "task", "fields", "skip_bad_rows", *FILE_OPTIONS)]
    rules = (__version__, settings, first_row.benchmark.fields, reading, questions, embedder and embedder.cache_key)
    digest = hashlib.sha256(ascii(rules).encode())
    for source in run.inputs:
        digest.update(ascii((source.name, os.path.abspath(source.name), source.size, source.declared)).encode())
        with open(source.name, "rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                digest.update(block)
    return digest.hexdigest()


def _load(path: Path, found: FoundRun, options: Options) -> Run | None:
    """An entry that is missing or damaged is made again."""
    try:
        record = checked_record(read_json(path), str(path), (_CACHE_FORMAT,), _CACHE_VERSION)
        (run,) = runs_in(record["report"], str(path))
        origins = msgspec.convert(record["origins"]["values"], list[Origin])
        places = {"origin": map(origins.__getitem__, record["origins"]["codes"]), "line": record["lines"]}
        table = Table.of(run.table.id_within, **run.table.as_lists(), **places)
    except (ValueError, LookupError, TypeError, OverflowError, msgspec.MsgspecError):
        return None
    if not len(table) == len(table.origin) == len(table.line):
        return None
    embedder = options.grader(catalogue.get_benchmark(run.settings.benchmark)).embedder
    get_text = partial(read_again, found, options, table)
    return replace(run, table=table, embedder=embedder, get_text=get_text)
