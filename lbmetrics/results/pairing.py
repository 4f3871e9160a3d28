"""Lining several runs up, question by question."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.profiles import differences, text_options
from lbmetrics.rows.ids import Ids
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.rows.table import QUESTION_COLUMNS, Table
from lbmetrics.runs.checks.comparability import official_embedder
from lbmetrics.runs.run import Run
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task


@dataclass(frozen=True)
class Paired:
    runs: Mapping[str, Run]
    """Each run cut down to the shared questions, which have the same numbers and labels in all."""
    rows: Mapping[str, Sequence[Sequence[int]]]
    """For each run and question, its rows in the whole run."""
    notices: Sequence[Notice]


def check_one_family(runs: Mapping[str, Run]) -> None:
    first_name, first = next(iter(runs.items()))
    for name, run in runs.items():
        if run.benchmark.family != first.benchmark.family:
            kinds = f"{first_name} is {first.benchmark.title} and {name} is {run.benchmark.title}"
            raise InputError(f"{kinds}, so they share no questions. Give runs of one benchmark.")


def pair_up(runs: Mapping[str, Run], *, shared: bool | None = None) -> Paired:
    """Unless `shared`, runs that differ in scoring or questions are refused. With `None`, the caller never shares."""
    check_one_family(runs)
    (first_name, first), notices = next(iter(runs.items())), []

    def note(problem: str, code: str) -> None:
        if not shared:
            otherwise = "" if shared is None else ", or pass --shared (shared=True) to use what they share"
            raise InputError(f"{problem} Make them alike{otherwise}.", code=code)
        notices.append(Notice(code, f"{problem} Only what they share is used."))

    unlike_tasks: set[str] = set()
    for name, run in runs.items():
        if tasks := scored_differently(first, run, {*first.table.task.values, *run.table.task.values}):
            unlike_tasks |= tasks
            signatures = f"in {some(sorted(tasks))}: {first.signature} against {run.signature}"
            note(f"{first_name} and {name} have different signatures, {signatures}.", "signatures")
    by_key = {name: _rows_by_key(keys, runs[name].table, unlike_tasks) for name, keys in question_keys(runs).items()}
    everywhere = set(by_key[first_name]).intersection(*by_key.values())
    if not (common := [key for key in by_key[first_name] if key in everywhere]):
        message = "The runs share no question that was scored alike. Check their signatures, ids and gold."
        raise InputError(message, code="nothing_shared")
    extra = [f"{name} has {len(own) - len(common):,} more" for name, own in by_key.items() if len(own) > len(common)]
    if extra:
        note(
            f"The runs have different questions: they share {counted(len(common), 'question')}; {some(extra)}.",
            "questions",
        )
    rows = {name: [own[key] for key in common] for name, own in by_key.items()}
    labelled = first.table.take(np.array([own[0] for own in rows[first_name]]))
    aligned = {
        name: Run(first.settings, _aligned(runs[name].table, rows[name], labelled), mean=first.mean) for name in runs
    }
    return Paired(aligned, rows, notices)


def on_shared_questions(runs: Mapping[str, Run]) -> dict[str, Run]:
    """Each run narrowed to the questions that all of them share. It is empty if they share none."""
    try:
        return dict(pair_up(runs, shared=True).runs)
    except InputError as error:
        if error.code != "nothing_shared":
            raise
        return {}


def scored_differently(first: Run, other: Run, tasks: Iterable[str]) -> set[str]:
    """Those of the tasks that the two runs could score differently."""
    ours, theirs = first.settings, other.settings
    if text_options(ours.profile) != text_options(theirs.profile):
        return set(tasks)
    switches = set(differences(ours.profile, theirs.profile)) | (ours.corrected_since ^ theirs.corrected_since)
    embeds_alike = official_embedder(ours.embedder) == official_embedder(theirs.embedder)
    unlike = set()
    for name in tasks:
        declared = [(run.benchmark.tasks_by_name.get(name), run.settings) for run in (first, other)]
        known = [task for task, _ in declared if task]
        metrics = {_metric_of(task, settings) for task, settings in declared if task}
        is_embedded = any(task.metric.takes_embedder for task in known)
        has_other_switch = any(switches.intersection(task.switches) for task in known)
        if len(metrics) > 1 or has_other_switch or (is_embedded and not embeds_alike):
            unlike.add(name)
    return unlike


def question_keys(runs: Mapping[str, Run]) -> dict[str, list[Hashable]]:
    """For each run, a key for each row that is the same for that question in the other runs."""
    tables, benchmark = {name: run.table for name, run in runs.items()}, next(iter(runs.values())).benchmark
    if not any(table.id.missing for table in tables.values()):
        # One id with two golds is two questions, except where a row may hold a verdict and no gold.
        keys: dict[str, list[Hashable]] = {
            name: table.question_keys()
            if benchmark.files.stores_verdicts
            else list(zip(table.question_keys(), table.gold.data, strict=True))
            for name, table in tables.items()
        }
        if benchmark.files.has_ids or len({frozenset(own) for own in keys.values()}) == 1:
            return keys
    with_length = not any(None in table.length for table in tables.values())
    return {name: table.question_keys(by_id=False, with_length=with_length) for name, table in tables.items()}


def question_numbers(runs: Mapping[str, Run]) -> dict[str, Positions]:
    """For each run, a number for each row that is the same for that question in the other runs."""
    keys = question_keys(runs)
    numbers = Labels.of(key for name in runs for key in keys[name]).codes.astype(np.intp)
    return dict(zip(runs, np.split(numbers, np.cumsum([len(run.table) for run in runs.values()])[:-1]), strict=True))


def _rows_by_key(keys: Sequence[Hashable], table: Table, left_out: set[str]) -> dict[Hashable, list[int]]:
    rows: dict[Hashable, list[int]] = {}
    for row in np.flatnonzero(~table.task.among(*left_out)).tolist():
        rows.setdefault(keys[row], []).append(row)
    return rows


def _aligned(table: Table, rows: Sequence[Sequence[int]], labelled: Table) -> Table:
    questions = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    labels = {name: getattr(labelled, name).take(questions) for name in QUESTION_COLUMNS}
    own_labels = {name: column.take(questions) for name, column in labelled.own.items()}
    own = table.take(np.array([row for question in rows for row in question]))
    return replace(own, id=Ids.of(map(str, questions.tolist())), **labels, own=own_labels, id_within=())


def _metric_of(task: Task, settings: Settings) -> object:
    if not task.own_metric:
        return task.metric.label
    return settings.metric, settings.metric_function, task.gives_answer_to_metric and settings.metric_takes_answer
