"""Lining several runs up, question by question."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from lbmetrics.errors import InputError
from lbmetrics.notices import Notice, counted, some
from lbmetrics.profiles import differences
from lbmetrics.registry import find_task
from lbmetrics.reports.report import Report
from lbmetrics.reports.settings import BENCHMARKS
from lbmetrics.reports.table import Table
from lbmetrics.tasks.pro import SUMMARY_TASKS

_LABELS = ("group", "language", "length", "difficulty", "context", "domain")


@dataclass(frozen=True)
class Paired:
    tables: Mapping[str, Table]
    """Each run's rows for the shared questions, which have the same numbers and labels in all."""
    rows: Mapping[str, Sequence[Sequence[int]]]
    """For each run and question, its rows in the run's own report."""
    notices: Sequence[Notice]


def pair_up(reports: Mapping[str, Report], *, shared: bool | None = None) -> Paired:
    """Unless `shared`, runs that differ in scoring or questions are refused. With `None`, the caller never shares."""
    (first_name, first), notices = next(iter(reports.items())), []
    for name, report in reports.items():
        if report._settings.family != first._settings.family:
            kinds = f"{first_name} is {BENCHMARKS[first.benchmark]} and {name} is {BENCHMARKS[report.benchmark]}"
            raise InputError(f"{kinds}, so they share no questions. Give runs of one benchmark.")

    def note(problem: str, code: str) -> None:
        if not shared:
            otherwise = "" if shared is None else ", or pass --shared (shared=True) to use what they share"
            raise InputError(f"{problem} Make them alike{otherwise}.")
        notices.append(Notice(code, f"{problem} Only what they share is used."))

    unlike_tasks: set[str] = set()
    for name, report in reports.items():
        if tasks := _scored_differently(first, report):
            unlike_tasks |= tasks
            signatures = f"{first.signature} against {report.signature}"
            note(
                f"{first_name} and {name} have different signatures, in {some(sorted(tasks))}: {signatures}.",
                "signatures",
            )
    by_key = {name: _rows_by_key(keys, reports[name]._table, unlike_tasks) for name, keys in _keys(reports).items()}
    common = [key for key in by_key[first_name] if all(key in own for own in by_key.values())]
    if not common:
        raise InputError("The runs share no question that was scored alike. Check their signatures, ids and gold.")
    if extra := [
        f"{name} has {len(own) - len(common):,} more" for name, own in by_key.items() if len(own) > len(common)
    ]:
        note(
            f"The runs have different questions: they share {counted(len(common), 'question')}; {some(extra)}.",
            "questions",
        )
    rows = {name: [own[key] for key in common] for name, own in by_key.items()}
    labelled = first._table.take([own[0] for own in rows[first_name]])
    return Paired({name: _aligned(reports[name]._table, own, labelled) for name, own in rows.items()}, rows, notices)


def _scored_differently(first: Report, other: Report) -> set[str]:
    switches, tasks = set(differences(first.profile, other.profile)), {*first._table.task, *other._table.task}
    unlike = {name for name in tasks if switches.intersection(task.switches if (task := find_task(name)) else switches)}
    if first._settings.embedder != other._settings.embedder:
        unlike |= tasks.intersection(SUMMARY_TASKS)
    return unlike


def _keys(reports: Mapping[str, Report]) -> dict[str, list[Hashable]]:
    tables = {name: report._table for name, report in reports.items()}
    family = next(iter(reports.values()))._settings.family
    if not any(None in table.id for table in tables.values()):
        # One id with two golds is two questions. A v2 row may have no gold.
        keys: dict[str, list[Hashable]] = {
            name: list(zip(table.task, table.id, table.task if family == "v2" else table.gold, strict=True))
            for name, table in tables.items()
        }
        # v1 has no ids of its own in its results, and those of a harness may be positions.
        if family != "v1" or len({frozenset(own) for own in keys.values()}) == 1:
            return keys
    with_length = not any(None in table.length for table in tables.values())
    return {name: table.question_keys(by_id=False, with_length=with_length) for name, table in tables.items()}


def _rows_by_key(keys: Sequence[Hashable], table: Table, left_out: set[str]) -> dict[Hashable, list[int]]:
    rows: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        if table.task[row] not in left_out:
            rows.setdefault(key, []).append(row)
    return rows


def _aligned(table: Table, rows: Sequence[Sequence[int]], labelled: Table) -> Table:
    questions = [question for question, own in enumerate(rows) for _ in own]
    labels = {name: tuple(map(getattr(labelled, name).__getitem__, questions)) for name in _LABELS}
    return replace(table.take([row for own in rows for row in own]), id=tuple(map(str, questions)), **labels)
