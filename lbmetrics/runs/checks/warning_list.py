"""From the checks of one or more runs to the one list of warnings that the terminal, the JSON and the page share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lbmetrics.base.notices import Notice, some
from lbmetrics.rows.check import Check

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
    """Where findings have costs, the first and worst run speaks for the others."""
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
