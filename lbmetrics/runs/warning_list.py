"""From the checks of one or more runs to the one list of warnings that the terminal, the JSON and the page share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from lbmetrics.base.notices import FILES_LEFT_OUT, Notice, counted, first_that_fits, some
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.runs.checks import OWN_RESULT
from lbmetrics.suites.scoresheet import Check

_MOST_NAMES, _MOST_FINDINGS = 12, 20
_FEW_RUNS = 5


class _Entry(NamedTuple):
    run: str
    check: Check


def check_of(notice: Notice) -> Check:
    return Check(notice.code, notice.message, summary=notice.summary)


def warning_list(
    checks_by_run: Mapping[str, Sequence[Check]], of_result: Sequence[Notice] = (), own_rules: Mapping[str, str] = {}
) -> tuple[Notice, ...]:
    """One warning for each code: the costliest first, then those of unknown cost, and the minor ones last.

    Before them all stand those `of_result`, which say what a table or comparison is over. `own_rules` tell apart the
    rules by which the runs' own results were made.
    """
    mixed = list(_mixed_rules(own_rules, shown_names(list(checks_by_run))))
    of_runs = [
        replace(warning, message=f"{mixed[0]} {warning}", minor=False, summary=first_that_fits(mixed))
        if mixed and warning.code == OWN_RESULT
        else warning
        for warning in _warnings(checks_by_run)
    ]
    of_runs.sort(key=lambda warning: (warning.minor, warning.cost is None, -(warning.cost or 0), warning.code))
    return (*_warnings({"": list(map(check_of, dict.fromkeys(of_result)))}), *of_runs)


def _warnings(checks_by_run: Mapping[str, Sequence[Check]]) -> list[Notice]:
    by_code: dict[str, list[_Entry]] = {}
    for run, checks in checks_by_run.items():
        for check in checks:
            by_code.setdefault(check.code, []).append(_Entry(run, check))
    names = shown_names(list(checks_by_run))
    return [_warning(entries, names) for entries in by_code.values() if not all(e.check.has_passed for e in entries)]


def _warning(entries: Sequence[_Entry], names: Mapping[str, str]) -> Notice:
    """`names` are the short names of all the runs."""
    if entries[0].check.code == FILES_LEFT_OUT:
        entries, names = [_Entry("", entry.check) for entry in entries], {"": ""}
    failed = [entry for entry in entries if not entry.check.has_passed]
    failed.sort(key=lambda entry: -(entry.check.cost or 0))
    code, cost = failed[0].check.code, None if any(e.check.cost is None for e in failed) else failed[0].check.cost
    stake = f"At most {math.ceil(round(1e4 * cost, 6)) / 100:.2f} points are at stake." if cost else ""
    message = " ".join(filter(None, _sentences(entries, failed, stake, len(names))))
    is_minor = all(entry.check.is_minor for entry in failed)
    return Notice(code, message, cost, is_minor, first_that_fits(_summaries(failed, stake, names)))


# The whole message, with every run's finding and every cure.


def _sentences(entries: Sequence[_Entry], failed: Sequence[_Entry], stake: str, run_count: int) -> Iterator[str]:
    for number, cure in enumerate(dict.fromkeys(entry.check.cure for entry in failed)):
        yield from _findings([entry for entry in failed if entry.check.cure == cure], run_count)
        yield "" if number else stake
        yield cure
    failing_runs = {entry.run for entry in failed}
    yield from _findings([entry for entry in entries if entry.run not in failing_runs], run_count)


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


# The summary: one run's finding and its cure. It counts the other runs, and names at most two.


def _summaries(failed: Sequence[_Entry], stake: str, names: Mapping[str, str]) -> Iterator[str]:
    """The fullest first. The cure is the last thing that is given up."""
    texts: dict[str, list[str]] = {}
    for run, check in failed:
        texts.setdefault(names[run], []).append(check.summary or f"{check.finding} {check.cure}".strip())
    (first, (text, *more)), count = next(iter(texts.items())), len(texts)
    is_alike = all(of_run[0] == text for of_run in texts.values())
    if len(names) == 1:
        subjects = [""]
    elif is_alike and count <= 2:
        subjects = [f"In {' and '.join(texts)}: ", f"In {counted(count, 'run')}: "]
    elif is_alike and count == len(names):
        subjects = [f"In all {count} runs: "]
    else:
        example = f"worst in {first}" if stake else f"such as {first}"
        subjects = [f"In {count} runs, {example}: ", f"In {count} runs, as in one of them: "]
    others = list(dict.fromkeys(other for other in more if other != text))
    count_of_others = f"This warning has {counted(len(others), 'more finding')}." if others else ""
    rests = [*others, count_of_others] if len(others) == 1 else [count_of_others]
    for subject, ending, rest in product(subjects, (stake, ""), rests):
        yield subject + " ".join(filter(None, (text, rest, ending)))


def _mixed_rules(own_rules: Mapping[str, str], names: Mapping[str, str]) -> Iterator[str]:
    """Nothing, unless the runs' own results were made by different rules. The fullest wording comes first."""
    runs_by_rule: dict[str, list[str]] = {}
    for run, rule in own_rules.items():
        if rule:
            runs_by_rule.setdefault(rule, []).append(names[run])
    if len(runs_by_rule) < 2:
        return
    groups = sorted(runs_by_rule.items(), key=lambda group: -len(group[1]))
    finding = f"The runs' own results were scored by {len(groups)} different rules"
    cure = "Compare the scores here, and not those results."
    named = (f"{rule} in {runs[0] if len(runs) == 1 else counted(len(runs), 'run')}" for rule, runs in groups)
    counts = (f"{rule} in {counted(len(runs), 'run')}" for rule, runs in groups)
    for rules in (named, counts):
        yield f"{finding}: {some(rules, 2)}. {cure}"
    yield f"{finding}. {cure}"
