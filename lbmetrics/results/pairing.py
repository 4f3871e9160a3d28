"""Lining several runs up question by question, and the paired test that comparisons, tables and pages share."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.profiles import differences, text_options
from lbmetrics.rows.averages import SIGNIFICANT, Average, Bootstrap, holm, interval_of_equal_values, p_values
from lbmetrics.rows.labels import Ids, Labels, Positions
from lbmetrics.rows.table import QUESTION_COLUMNS, Floats, Table, concatenate, mean, rank_within
from lbmetrics.runs.run import Run, official_embedder
from lbmetrics.runs.storage import RunOrSummary
from lbmetrics.suites.scoresheet import STORED, Settings
from lbmetrics.suites.task import Task

# Which questions the runs share.

_WHY_NO_T4 = "Only some of the runs have the official scorer's T4 scores, so T4 is left out."
T4_LEFT_OUT = Notice("t4_left_out", _WHY_NO_T4, summary=_WHY_NO_T4)


class Paired(NamedTuple):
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
    paired = shared_part(runs)
    unlike = [notice for notice in paired.notices if notice != T4_LEFT_OUT]
    if unlike and not shared:
        otherwise = "" if shared is None else ", or pass --shared (shared=True) to use what they share"
        raise InputError(f"{unlike[0]} Make them alike{otherwise}.", code=unlike[0].code)
    if not paired.runs:
        message = "The runs share no question that was scored alike. Check their signatures, ids and gold."
        raise InputError(message, code="nothing_shared")
    used = "Only what they share is used."
    notices = [Notice(found.code, f"{found} {used}", summary=f"{found.summary} {used}") for found in paired.notices]
    return paired._replace(notices=notices)


def shared_part(runs: Mapping[str, Run]) -> Paired:
    """The questions that all the runs have and scored alike. If there are none, the result has no runs."""
    first_name, first = next(iter(runs.items()))
    notices, unlike_tasks = [], set[str]()
    for name, run in runs.items():
        if tasks := scored_differently(first, run, {*first.table.task.values, *run.table.task.values}):
            unlike_tasks |= tasks
            if _differ_only_in_stored_t4(first, run):
                notices.append(T4_LEFT_OUT)
                continue
            finding = f"{first_name} and {name} have different signatures, in"
            message = f"{finding} {some(sorted(tasks))}: {first.signature} against {run.signature}."
            notices.append(Notice("signatures", message, summary=f"{finding} {some(sorted(tasks), 2)}."))
    by_question: dict[str, dict[int, list[int]]] = {name: {} for name in runs}
    for name, numbers in question_numbers(runs).items():
        for row in np.flatnonzero(~runs[name].table.task.among(*unlike_tasks)).tolist():
            by_question[name].setdefault(int(numbers[row]), []).append(row)
    if not (common := sorted(set(by_question[first_name]).intersection(*by_question.values()))):
        return Paired({}, {}, notices)
    extra = {name: len(questions) - len(common) for name, questions in by_question.items()}
    if more := some(f"{name} has {count:,} more" for name, count in extra.items() if count):
        finding = f"The runs have different questions: they share {counted(len(common), 'question')}"
        notices.append(Notice("questions", f"{finding}; {more}.", summary=f"{finding}."))
    rows = {name: [rows_of[question] for question in common] for name, rows_of in by_question.items()}
    labelled = first.table.take(np.array([question[0] for question in rows[first_name]]))
    tables = {name: _aligned(run.table, rows[name], labelled) for name, run in runs.items()}
    return Paired({name: Run(first.settings, table, mean=first.mean) for name, table in tables.items()}, rows, notices)


def _differ_only_in_stored_t4(first: Run, other: Run) -> bool:
    """A finished official folder has its T4 scores although nobody chose that, so it is no reason to refuse."""
    if {first.settings.embedder, other.settings.embedder} != {STORED, None}:
        return False
    alike = replace(other, settings=replace(other.settings, embedder=first.settings.embedder))
    return not scored_differently(first, alike, first.benchmark.task_names)


def _aligned(table: Table, rows: Sequence[Sequence[int]], labelled: Table) -> Table:
    """The rows of each question in turn, with the labels that the question has in `labelled`."""
    questions = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    labels = {name: getattr(labelled, name).take(questions) for name in QUESTION_COLUMNS}
    custom_labels = {name: column.take(questions) for name, column in labelled.custom.items()}
    in_order = table.take(np.array([row for question in rows for row in question]))
    return replace(in_order, id=Ids.of(map(str, questions.tolist())), **labels, custom=custom_labels, id_within=())


def question_numbers(runs: Mapping[str, Run]) -> dict[str, Positions]:
    """For each run, a number for each row that is the same for that question in the other runs.

    `Table.questions` decides that, as if each run were one repeat of a single run. Ids, gold and lengths are used
    only if every run has them.
    """
    tables, benchmark = [run.table for run in runs.values()], next(iter(runs.values())).benchmark
    sizes = [len(table.questions) for table in tables]
    joined = concatenate([table.take(table.questions.first_row) for table in tables])
    joined = replace(joined, repeat=Labels.of(np.repeat(np.arange(len(tables)), sizes).tolist()))
    ids = _shared_ids(joined, may_be_positions=not benchmark.questions.has_ids)
    if None in joined.length:
        joined = replace(joined, length=joined.length.map(lambda _: None))
    if not joined.id.missing and "judge" in benchmark.files.fallbacks:  # a row that holds only a verdict has no gold
        joined = replace(joined, gold=np.zeros_like(joined.gold))
    if not joined.id.missing and ids.missing:  # questions of equal content go in the order of their ids, not replies
        keys = [(len(name or ""), name) for name in joined.id]
        joined = replace(joined, reply=np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.uint32))
    numbers = np.split(replace(joined, id=ids, id_within=("gold",)).questions.of_row, np.cumsum(sizes)[:-1])
    return {name: of_run[table.questions.of_row] for name, of_run, table in zip(runs, numbers, tables, strict=True)}


def _whole_ids(table: Table) -> list[Hashable]:
    """Each row's id, with the labels within which it is unique."""
    return list(zip(table.id, *(table.column(name) for name in table.id_within if name != "gold"), strict=True))


def _shared_ids(questions: Table, *, may_be_positions: bool) -> Ids:
    """Ids count if every question has one.

    Ids that may be only positions count in a task where the runs share some, and each names one question.
    """
    task, ids = questions.task.codes, Labels.of(questions.id if may_be_positions else _whole_ids(questions)).codes
    counts = np.full(len(questions), not questions.id.missing)
    if may_be_positions:
        is_shared = rank_within(task, ids) > 0
        has_other_gold = is_shared & (rank_within(task, ids, questions.gold) == 0)
        is_twice_in_a_run = rank_within(task, ids, questions.repeat.codes) > 0
        counts &= np.isin(task, task[is_shared]) & ~np.isin(task, task[has_other_gold | is_twice_in_a_run])
    return Ids.of(str(code) if is_kept else None for code, is_kept in zip(ids.tolist(), counts.tolist(), strict=True))


# Where the runs differ in their rules or their gold.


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
        unlike = {task for sheet in sheets for task in sheet.tasks_with_duplicates}
    for name in tasks:
        known = [(task, run.settings) for run in (first, other) if (task := run.benchmark.tasks_by_name.get(name))]
        if len({_metric_of(task, settings) for task, settings in known}) > 1 or any(
            switches.intersection(task.switches) or (task.metric.takes_embedder and not embeds_alike)
            for task, _ in known
        ):
            unlike.add(name)
    return unlike


def _metric_of(task: Task, settings: Settings) -> Hashable:
    if not task.own_metric:
        return task.metric.label
    return settings.metric, settings.metric_function, task.gives_answer_to_metric and settings.metric_takes_answer


class _Gold(NamedTuple):
    """The gold of one task in one run."""

    by_id: frozenset[tuple[Hashable, int]]
    """Empty where the ids do not name the questions."""
    numbered: frozenset[tuple[int, int]]
    """Each gold with the number of its occurrence, so that the set counts repeated golds."""
    is_official: bool

    def differs_from(self, other: _Gold) -> bool:
        """A run that only lacks some of the other's questions does not differ."""
        if {name for name, _ in self.by_id - other.by_id} & {name for name, _ in other.by_id - self.by_id}:
            return True
        shares_ids = self.by_id & other.by_id
        return not (shares_ids or self.numbered <= other.numbered or other.numbered <= self.numbered)


def other_gold(runs: Mapping[str, Run]) -> dict[str, set[str]]:
    """The tasks in which a run cannot be ranked, because its gold differs from another run's."""
    if len(runs) < 2 or not next(iter(runs.values())).benchmark.questions.is_fixed:
        return {}
    by_task: dict[str, dict[str, _Gold]] = {}
    for name, run in runs.items():
        for task, gold in _gold_by_task(run):
            by_task.setdefault(task, {})[name] = gold
    outvoted = {task: _outvoted(Counter(golds.values())) for task, golds in by_task.items()}
    found = {name: {task for task, golds in by_task.items() if golds.get(name) in outvoted[task]} for name in runs}
    return {name: tasks for name, tasks in found.items() if tasks}


def _gold_by_task(run: Run) -> Iterator[tuple[str, _Gold]]:
    table, match = run.table, run.sheet.match
    ids = _whole_ids(table) if run.benchmark.questions.has_ids and not table.id.missing else []
    for task, rows in table.task.members().items():
        rows = rows[np.isin(rows, table.questions.first_row) & (table.gold[rows] != 0)]
        gold = table.gold[rows]
        by_id = frozenset(zip(map(ids.__getitem__, rows), gold.tolist(), strict=True) if ids else ())
        numbered = frozenset(zip(gold.tolist(), rank_within(gold).tolist(), strict=True))
        yield task, _Gold(by_id, numbered, is_official=bool(match and not match.is_other[rows].any()))


def _outvoted(votes: Counter[_Gold]) -> set[_Gold]:
    """All but the official gold or, where no run is known to have it, all but a majority that agrees."""
    if any(gold.is_official for gold in votes):
        return {gold for gold in votes if not gold.is_official}
    rivals = {gold: set(filter(gold.differs_from, votes)) for gold in votes}
    minority = {gold for gold in votes if 2 * sum(votes[rival] for rival in rivals[gold]) >= votes.total()}
    return minority | {gold for gold in votes if rivals[gold] - minority}


# The paired test of two runs on one figure.

TIE = 1e-12  # means of equal scores over different numbers of repeats may differ in the last bit


@dataclass(frozen=True)
class Pair:
    """Run `a` against run `b` on one figure. `difference` is a - b, and wins are a's."""

    a: str
    b: str
    breakdown: str
    name: str
    score_a: float
    score_b: float
    difference: float
    low: float | None
    high: float | None
    p_value: float
    """With Holm's correction over all pairs of runs and all figures of this breakdown."""
    p_uncorrected: float
    wins: int
    ties: int
    losses: int
    significant: bool = field(init=False)
    """Whether `p_value` is below 0.05."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "significant", self.p_value < SIGNIFICANT)


def pairs_between(
    averages: Mapping[str, Iterable[Average]], names: Sequence[tuple[str, str]], seed: int | None
) -> Iterator[Pair]:
    """Each figure that all the paired runs have, for each two that are named. Without a seed there are no intervals."""
    bootstrap = None if seed is None else Bootstrap(seed)
    by_figure: dict[tuple[str, str], dict[str, Average]] = {}
    for name, of_run in averages.items():
        for average in (average for average in of_run if average.strata):
            by_figure.setdefault((average.breakdown, average.name), {})[name] = average
    for by_run in by_figure.values():
        if len(by_run) == len(averages):
            yield from _pairs(by_run, names, bootstrap)


def _pairs(
    averages: Mapping[str, Average], names: Sequence[tuple[str, str]], bootstrap: Bootstrap | None
) -> Iterator[Pair]:
    """One figure for all pairs at once, as strata that have a row of differences for each pair."""
    figure, strata, raw_gaps = averages[names[0][0]], [], []
    for index, stratum in enumerate(figure.strata):
        sides = [(averages[a].strata[index], averages[b].strata[index]) for a, b in names]
        raw_gaps.append(_without_ties([a.values - b.values for a, b in sides]))
        gaps = _without_ties([a.equally_weighted - b.equally_weighted for a, b in sides])
        strata.append(replace(stratum, values=gaps, copies=None))
    weighted = [[stratum.weight * mean(row) for row in stratum.values] for stratum in strata]
    differences = np.array(list(map(math.fsum, zip(*weighted, strict=True))))
    margins = bootstrap.margins(strata) if bootstrap else (0.0, 0.0)
    lows, highs = (np.clip(differences + margin, -1.0, 1.0).tolist() for margin in margins)
    signs = np.sign(np.hstack(raw_gaps))
    wins, ties, losses = (np.count_nonzero(signs == sign, axis=1).tolist() for sign in (1, 0, -1))
    ps = p_values(strata, differences).tolist()
    for (a, b), difference, low, high, p, *counts in zip(
        names, differences.tolist(), lows, highs, ps, wins, ties, losses, strict=True
    ):
        if figure.questions == 1 or not bootstrap:
            low = high = None
        elif low == high != 0:
            low, high = interval_of_equal_values(difference, figure.questions, lowest=-1.0)
        scores = (averages[a].score or 0.0, averages[b].score or 0.0)
        yield Pair(a, b, figure.breakdown, figure.name, *scores, difference, low, high, p, p, *counts)


def _without_ties(gaps: Sequence[Floats]) -> Floats:
    return np.where(np.abs(gaps) > TIE, gaps, 0.0)


def corrected(family: Sequence[Pair]) -> list[Pair]:
    """With Holm's correction over these pairs."""
    adjusted = holm([pair.p_uncorrected for pair in family])
    return [replace(pair, p_value=p) for pair, p in zip(family, adjusted, strict=True)]


def turned_round(pair: Pair) -> Pair:
    """The same finding, with b as the first run."""
    low, high = (None if bound is None else 0.0 - bound for bound in (pair.high, pair.low))
    difference = 0.0 - pair.difference  # so that 0 does not become -0
    swapped = replace(pair, a=pair.b, b=pair.a, score_a=pair.score_b, score_b=pair.score_a)
    return replace(swapped, difference=difference, low=low, high=high, wins=pair.losses, losses=pair.wins)
