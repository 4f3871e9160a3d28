"""Whether a run's score can stand beside published numbers. Nothing else decides that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lbmetrics.base.notices import some
from lbmetrics.embedding.sentence_model import OFFICIAL_MODEL
from lbmetrics.profiles import EDITIONS, SWITCHES, differences, text_options
from lbmetrics.rows.check import Check
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import Scoresheet
from lbmetrics.suites.settings import LENGTH_EDGES, STORED


class Comparability(NamedTuple):
    is_comparable: bool
    sentence: str
    """It starts with "It", and gives the reasons or names the set of tasks."""


def comparability(
    benchmark: Benchmark, sheet: Scoresheet, checks: Sequence[Check], questions_checked: bool
) -> Comparability:
    is_comparable, sentence = _verdict(benchmark, sheet, checks)
    if not questions_checked and not sheet.overall().partial:
        sentence += " Only its shape was checked; --dataset checks its questions."
    return Comparability(is_comparable, sentence)


def _verdict(benchmark: Benchmark, sheet: Scoresheet, checks: Sequence[Check]) -> Comparability:
    editions = benchmark.editions(sheet.settings).items()
    edition = " and ".join(f"{SWITCHES[name][value]} ({name}={value})" for name, value in editions)
    objections = [*_to_the_rules(benchmark, sheet), *(check.objection for check in checks if check.objection)]
    if not objections and not sheet.task_set and not set(sheet.table.task.values).issuperset(benchmark.sizes):
        objections.append(f"it is over selected {benchmark.reporting.task_noun}s, although each of those is whole")
    if objections:
        reasons = ", and ".join(dict.fromkeys(objections))
        sentence = f"It is not comparable with published numbers, because {reasons}."
        return Comparability(False, f"{sentence} It follows {edition}." if edition else sentence)
    what, where = "a whole run", "published numbers"
    if sheet.task_set:
        size = len(sheet.task_sets[sheet.task_set])
        what = f"a whole run of the {size} {sheet.task_set.capitalize()} {benchmark.reporting.task_noun}s"
        where = f"papers that report those {size}"
    elif benchmark.lengths.are_parts:
        lengths = sheet.length_labels[0]
        what = f"a whole run at {some(lengths, len(lengths))}"
        where = f"published numbers for {'that length' if len(lengths) == 1 else 'those lengths'}"
    if edition:
        return Comparability(True, f"It is {what} under {edition}, so it is comparable with {where} of those rules.")
    return Comparability(True, f"It is {what} under the official rules, so it is comparable with {where}.")


def official_embedder(name: str | None) -> str | None:
    """The official model goes by its folder's name too, and stored scores are taken to be the official scorer's."""
    return OFFICIAL_MODEL if name and name.rpartition("/")[2] in (STORED, OFFICIAL_MODEL.rpartition("/")[2]) else name


def _to_the_rules(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[str]:
    settings = sheet.settings
    official = benchmark.profile(benchmark.tools.default_profile)
    # Duplicates make their own objection, where there are any.
    switches = [name for name in differences(settings.profile, official) if name not in (*EDITIONS, "duplicates")]
    if changed := [*switches, *text_options(settings.profile)]:
        yield f"it was not scored by the official rules ({some(changed, 3)})"
    if settings.own_tasks:
        yield "it has tasks of your own"
    if settings.metric:
        yield f"it was scored by the metric {settings.metric}"
    if settings.length_edges != LENGTH_EDGES:
        yield "its buckets of length are not the benchmark's"
    if official_embedder(settings.embedder) not in (None, OFFICIAL_MODEL):
        yield "its summaries were scored with another embedder than the benchmark's"
