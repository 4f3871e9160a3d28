"""What is said of a run: its signature, whether it is comparable, and its warnings."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from lbmetrics.base.notices import Notice, some
from lbmetrics.profiles import EDITIONS, PROFILES, SWITCHES, differences, text_options
from lbmetrics.suites import catalogue
from lbmetrics.suites.scoresheet import Check, Scoresheet
from lbmetrics.suites.settings import LENGTH_EDGES, STORED
from lbmetrics.text.embedder import OFFICIAL_MODEL

# The one line that names all that decides a run's numbers, and nothing else.

_PLAIN_IN_SIGNATURE = "\"#'()*,/:<=>?[\\]{}"


def signature_of(sheet: Scoresheet, skipped_rows: int) -> str:
    benchmark, settings, profile = sheet.benchmark, sheet.settings, sheet.settings.profile
    base = benchmark.profile(profile.name) if profile.name in PROFILES else PROFILES["official"]
    bases = "+".join(sorted(set(sheet.table.basis.values) - {"error"})).replace("reply", "response")
    parts = {
        "benchmark": catalogue.CUSTOM if settings.own_tasks and not settings.declared else settings.benchmark,
        "own_tasks": ",".join(f"{name}={metric}" for name, metric in settings.own_tasks) or None,
        "mean": settings.declared and settings.declared.mean,
        "metric": settings.metric,
        "function": settings.metric_function,
        "metric_on": "answer" if settings.metric_takes_answer else None,
        "profile": profile.name,
        **{name: value for name, value in differences(profile, base).items() if name not in settings.unknown_switches},
        "rules": settings.rules if settings.rules > 1 else None,
        # The user's own text is escaped, so that two texts never look alike on one line.
        **{name: quote(text, safe=_PLAIN_IN_SIGNATURE) for name, text in text_options(profile).items()},
        **benchmark.signature_parts(settings),
        "from": bases if benchmark.files.fallbacks else None,
        "edges": ",".join(map(str, settings.length_edges)) if settings.length_edges != LENGTH_EDGES else None,
        "newlines": "unescaped" if settings.unescape_newlines else None,
        "where": ",".join(settings.where) or None,
        "rows": len(sheet.table),
        "skipped": skipped_rows or None,
        "lbmetrics": settings.version,
    }
    texts = {name: str(value).replace("|", "/") for name, value in parts.items() if value is not None}
    return "|".join(f"{name}:{' '.join(text.split())}" for name, text in texts.items())


# Whether a run's score can stand beside published numbers. Nothing else decides that.


class Comparability(NamedTuple):
    is_comparable: bool
    sentence: str
    """It starts with "It", and gives the reasons or names the set of tasks."""


def comparability(sheet: Scoresheet, checks: Sequence[Check], questions_checked: bool) -> Comparability:
    editions = sheet.benchmark.editions(sheet.settings).items()
    edition = " and ".join(f"{SWITCHES[name][value]} ({name}={value})" for name, value in editions)
    noun = sheet.benchmark.reporting.task_noun
    objections = [*_objections_to_rules(sheet), *(check.objection for check in checks if check.objection)]
    if not objections and not sheet.task_set and sheet.lacks_tasks:
        objections.append(f"it is over selected {noun}s, although each of those is whole")
    what, where = "a whole run", "published numbers"
    if sheet.task_set:
        size = len(sheet.table.task.values)
        what += f" of the {size} {sheet.task_set.capitalize()} {noun}s"
        where = f"papers that report those {size}"
    elif lengths := sheet.part_lengths:
        what += f" at {', '.join(lengths)}"
        where += " for that length" if len(lengths) == 1 else " for those lengths"
    if objections:
        sentence = f"It is not comparable with published numbers, because {', and '.join(dict.fromkeys(objections))}."
        sentence += f" It follows {edition}." if edition else ""
    elif edition:
        sentence = f"It is {what} under {edition}, so it is comparable with {where} of those rules."
    else:
        sentence = f"It is {what} under the official rules, so it is comparable with {where}."
    if not questions_checked and not sheet.overall().partial:
        sentence += " Only its shape was checked; --dataset checks its questions."
    return Comparability(not objections, sentence)


def official_embedder(name: str | None) -> str | None:
    """The official model goes by its folder's name too, and stored scores are taken to be the official scorer's."""
    return OFFICIAL_MODEL if name and name.rpartition("/")[2] in (STORED, OFFICIAL_MODEL.rpartition("/")[2]) else name


def _objections_to_rules(sheet: Scoresheet) -> Iterator[str]:
    benchmark, settings = sheet.benchmark, sheet.settings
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


# From the checks of one or more runs to the one list of warnings that the terminal, the JSON and the page share.

_MOST_NAMES, _MOST_FINDINGS = 12, 20
_FEW_RUNS = 5


class _Entry(NamedTuple):
    run: str
    check: Check


def warning_list(checks_by_run: Mapping[str, Sequence[Check]], of_result: Sequence[Notice] = ()) -> tuple[Notice, ...]:
    """One warning for each code: the costliest first, then those of unknown cost, and the minor ones last.

    Before them all stand those `of_result`, which say what a table or comparison is over.
    """
    by_code: dict[str, list[_Entry]] = {}
    for run, checks in checks_by_run.items():
        for check in checks:
            by_code.setdefault(check.code, []).append(_Entry(run, check))
    failed = (entries for entries in by_code.values() if not all(entry.check.has_passed for entry in entries))
    warnings = [_warning(entries, len(checks_by_run)) for entries in failed]
    warnings.sort(key=lambda warning: (warning.minor, warning.cost is None, -(warning.cost or 0), warning.code))

    messages: dict[str, list[str]] = {}
    for notice in dict.fromkeys(of_result):
        messages.setdefault(notice.code, []).append(notice.message)
    return (*(Notice(code, " ".join(texts)) for code, texts in messages.items()), *warnings)


def _warning(entries: Sequence[_Entry], run_count: int) -> Notice:
    failed = sorted(
        (entry for entry in entries if not entry.check.has_passed), key=lambda entry: -(entry.check.cost or 0)
    )
    cost = None if any(entry.check.cost is None for entry in failed) else failed[0].check.cost
    by_cure: dict[str, list[_Entry]] = {}
    for entry in failed:
        by_cure.setdefault(entry.check.cure, []).append(entry)

    sentences: list[str] = []
    for cure, alike in by_cure.items():
        is_costliest = not sentences
        sentences += _findings(alike, run_count)
        if cost and is_costliest:
            sentences.append(f"At most {math.ceil(round(1e4 * cost, 6)) / 100:.2f} points are at stake.")
        sentences.append(cure)
    failing_runs = {entry.run for entry in failed}
    sentences += _findings([entry for entry in entries if entry.run not in failing_runs], run_count)
    is_minor = all(entry.check.is_minor for entry in failed)
    return Notice(failed[0].check.code, " ".join(filter(None, sentences)), cost, is_minor)


def _findings(entries: Sequence[_Entry], run_count: int) -> Iterator[str]:
    """If the runs' findings differ and all have costs, only the costliest is spelt out."""
    runs_by_finding: dict[str, list[str]] = {}
    for run, check in entries:
        runs_by_finding.setdefault(check.finding, []).append(run)
    runs = [entry.run for entry in entries]
    if len(runs_by_finding) > 1 and len(set(runs)) > 1 and all(entry.check.cost for entry in entries):
        yield f"{_names(runs, run_count)} (worst in {runs[0]}): {entries[0].check.finding}"
        return
    findings = list(runs_by_finding.items())
    for finding, runs in findings[:_MOST_FINDINGS]:
        yield f"{_names(runs, run_count)}: {finding}" if run_count > 1 else finding
    if len(findings) > _MOST_FINDINGS:
        yield f"There are {len(findings) - _MOST_FINDINGS:,} more like these."


def _names(runs: Sequence[str], run_count: int) -> str:
    names = list(dict.fromkeys(runs))
    return f"In all {run_count} runs" if len(names) == run_count > _FEW_RUNS else f"In {some(names, _MOST_NAMES)}"
