"""Lining several runs up, question by question."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.profiles import differences, text_options
from lbmetrics.rows.labels import Ids, Labels, Positions
from lbmetrics.rows.table import QUESTION_COLUMNS, Marks, Table, concatenate, numbers_for, turns_within
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import RunOrSummary
from lbmetrics.runs.verdicts import official_embedder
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
    """Unless `shared`, runs that differ in scoring or questions are refused. `None` omits the hint at --shared."""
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
    by_key = {
        name: _rows_by_question(numbers, runs[name].table, unlike_tasks)
        for name, numbers in question_numbers(runs).items()
    }
    everywhere = set(by_key[first_name]).intersection(*by_key.values())
    if not (common := [key for key in by_key[first_name] if key in everywhere]):
        message = "The runs share no question that was scored alike. Check their signatures, ids and gold."
        raise InputError(message, code="nothing_shared")
    extra = [f"{name} has {len(keys) - len(common):,} more" for name, keys in by_key.items() if len(keys) > len(common)]
    if extra:
        note(
            f"The runs have different questions: they share {counted(len(common), 'question')}; {some(extra)}.",
            "questions",
        )
    rows = {name: [rows_of[key] for key in common] for name, rows_of in by_key.items()}
    labelled = first.table.take(np.array([question[0] for question in rows[first_name]]))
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


def scored_differently(first: RunOrSummary, other: RunOrSummary, tasks: Iterable[str]) -> set[str]:
    """Those of the tasks that the two runs could score differently."""
    ours, theirs = first.settings, other.settings
    if text_options(ours.profile) != text_options(theirs.profile):
        return set(tasks)
    switches = set(differences(ours.profile, theirs.profile)) | (ours.corrected_since ^ theirs.corrected_since)
    embeds_alike = official_embedder(ours.embedder) == official_embedder(theirs.embedder)
    unlike = set()
    if ours.profile.duplicates != theirs.profile.duplicates:
        sheets = (run.sheet for run in (first, other) if isinstance(run, Run))
        unlike = {task for sheet in sheets for task in sheet.table.task.take(np.flatnonzero(sheet.duplicates)).values}
    for name in tasks:
        declared = [(run.benchmark.tasks_by_name.get(name), run.settings) for run in (first, other)]
        known = [task for task, _ in declared if task]
        metrics = {_metric_of(task, settings) for task, settings in declared if task}
        is_embedded = any(task.metric.takes_embedder for task in known)
        has_other_switch = any(switches.intersection(task.switches) for task in known)
        if len(metrics) > 1 or has_other_switch or (is_embedded and not embeds_alike):
            unlike.add(name)
    return unlike


def question_numbers(runs: Mapping[str, Run]) -> dict[str, Positions]:
    """For each run, a number for each row that is the same for that question in the other runs."""
    tables, benchmark = [run.table for run in runs.values()], next(iter(runs.values())).benchmark
    questions = concatenate([table.take(table.questions.first_row) for table in tables])
    sizes = [len(table.questions) for table in tables]
    # A row that holds only a verdict has no gold.
    gold = questions.gold * ("judge" not in benchmark.files.fallbacks or bool(questions.id.missing))
    ids = Labels.of(
        zip(questions.id, *(questions.column(name) for name in questions.id_within if name != "gold"), strict=True)
    )
    run_of = np.repeat(np.arange(len(tables)), sizes)
    by_id = np.full(len(questions), not questions.id.missing)
    if not benchmark.questions.has_ids:
        by_id &= _ids_agree(questions, ids.codes)
    content = (
        questions.task.codes,
        gold,
        questions.language.codes * ~by_id,
        questions.length.codes * ~by_id * (None not in questions.length),
    )
    # Questions of equal content are paired in the order of their ids, or else so that equal replies meet.
    order = (questions.score, questions.reply) if questions.id.missing else (_natural_ranks(questions.id),)
    turns = turns_within(run_of, *content, ids.codes * by_id, order=order)
    numbers = np.split(numbers_for(*content, ids.codes * by_id, turns), np.cumsum(sizes)[:-1])
    return {name: of_run[table.questions.of_row] for name, of_run, table in zip(runs, numbers, tables, strict=True)}


def _ids_agree(questions: Table, ids: NDArray[np.integer]) -> Marks:
    """Whether the runs share some ids of each question's task, and none of those has two golds."""
    task = questions.task.codes
    is_shared = turns_within(task, ids) > 0
    conflicts = is_shared & (turns_within(task, ids, questions.gold) == 0)
    return np.isin(task, task[is_shared]) & ~np.isin(task, task[conflicts])


def _natural_ranks(ids: Ids) -> Positions:
    keys = [(len(name or ""), name) for name in ids]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def other_gold(runs: Mapping[str, Run]) -> dict[str, set[str]]:
    """For each run, the tasks in which it cannot be ranked, because its gold differs from another run's.

    Those with the official gold are still ranked or, where none is known to have it, a majority that agrees.
    """
    found: dict[str, set[str]] = {name: set() for name in runs}
    if len(runs) < 2 or not next(iter(runs.values())).benchmark.questions.is_fixed:
        return found
    gold_by_run = {name: _gold_by_task(run) for name, run in runs.items()}
    for task in {task for by_task in gold_by_run.values() for task in by_task}:
        golds = {name: by_task[task] for name, by_task in gold_by_run.items() if task in by_task}
        differs = functools.cache(_Gold.differs_from)
        rivals = {name: {other for other in golds if differs(gold, golds[other])} for name, gold in golds.items()}
        if any(gold.is_official for gold in golds.values()):
            outvoted = {name for name, gold in golds.items() if not gold.is_official}
        else:
            outvoted = {name for name in golds if 2 * len(rivals[name]) >= len(golds)}
        for name in golds:
            if name in outvoted or rivals[name] - outvoted:
                found[name].add(task)
    return found


class _Gold(NamedTuple):
    """The gold of one task in one run."""

    by_id: frozenset[tuple[Hashable, int]]
    """Empty where the ids do not name the questions."""
    numbered: frozenset[tuple[int, int]]
    """Each gold with the number of its occurrence, so that the set counts repeated golds."""
    is_official: bool

    def differs_from(self, other: _Gold) -> bool:
        """A run that only lacks some of the other's questions does not differ."""
        if self.is_official or other.is_official:
            return self.is_official != other.is_official
        if self.by_id and other.by_id:
            ours, theirs = (
                {name for name, _ in extra} for extra in (self.by_id - other.by_id, other.by_id - self.by_id)
            )
            if ours & theirs or self.by_id & other.by_id:
                return bool(ours & theirs)
        return bool(self.numbered - other.numbered and other.numbered - self.numbered)


def _gold_by_task(run: Run) -> dict[str, _Gold]:
    table, first_rows = run.table, run.table.questions.first_row
    has_ids = run.benchmark.questions.has_ids and not table.id.missing
    ids = list(zip(table.id, *(table.column(name) for name in table.id_within if name != "gold"), strict=True))
    found = {}
    for task, rows in table.task.members().items():
        rows = rows[np.isin(rows, first_rows) & (table.gold[rows] != 0)]
        gold = table.gold[rows]
        found[task] = _Gold(
            frozenset(zip(map(ids.__getitem__, rows), gold.tolist(), strict=True) if has_ids else ()),
            frozenset(zip(gold.tolist(), turns_within(gold).tolist(), strict=True)),
            is_official=bool(run.sheet.match and not run.sheet.match.is_other[rows].any()),
        )
    return found


def _rows_by_question(numbers: Positions, table: Table, left_out: set[str]) -> dict[int, list[int]]:
    rows: dict[int, list[int]] = {}
    for row in np.flatnonzero(~table.task.among(*left_out)).tolist():
        rows.setdefault(int(numbers[row]), []).append(row)
    return rows


def _aligned(table: Table, rows: Sequence[Sequence[int]], labelled: Table) -> Table:
    questions = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    labels = {name: getattr(labelled, name).take(questions) for name in QUESTION_COLUMNS}
    custom_labels = {name: column.take(questions) for name, column in labelled.own.items()}
    in_order = table.take(np.array([row for question in rows for row in question]))
    return replace(in_order, id=Ids.of(map(str, questions.tolist())), **labels, own=custom_labels, id_within=())


def _metric_of(task: Task, settings: Settings) -> object:
    if not task.own_metric:
        return task.metric.label
    return settings.metric, settings.metric_function, task.gives_answer_to_metric and settings.metric_takes_answer
