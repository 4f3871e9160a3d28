"""The rows of runs, as the cards of a page."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import PurePath

import numpy as np

from lbmetrics.errors import place
from lbmetrics.formats.document import Card, shortened
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.cures import CAUSES
from lbmetrics.metrics.explanation import Explanation, explanation_fields
from lbmetrics.metrics.losses import MODELS_OWN
from lbmetrics.metrics.statuses import NOT_OK, OK, ROUGE_TOO_LONG, STATUSES
from lbmetrics.rows.labels import Labels, Positions, members
from lbmetrics.runs.causes import causes_of
from lbmetrics.runs.run import Run

_LONGEST_REPLY, _LONGEST_GOLD, _LONGEST_LIST, _LONGEST_TITLE = 6000, 12_000, 400, 80
_MOST_ROWS_EXPLAINED, _MOST_ITEMS = 10_000, 25
_DIFFERING_FOR_EACH_LOWEST = 2
_NO_TEXT = "Not available: a saved report holds no text, and neither do files that have changed since they were scored."
_FILTERS = ("task", "group", "length", "language", "difficulty", "context", "domain", "status")


def cards_of(runs: Mapping[str, Run], questions: Mapping[str, Positions]) -> Iterator[Card]:
    """Question by question, in the order in which they should get text. `questions` number the rows' questions."""
    makers = [_CardMaker(name, run) for name, run in runs.items()]
    rows_by_question = [members(questions[name].tolist()) for name in runs]
    made = 0
    for question in _by_interest(runs, questions).tolist():
        is_explained = made < _MOST_ROWS_EXPLAINED
        for maker, rows in zip(makers, rows_by_question, strict=True):
            for row in rows[question].tolist() if question in rows else ():
                made += 1
                yield maker.card(row, question, is_explained=is_explained)


def _by_interest(runs: Mapping[str, Run], questions: Mapping[str, Positions]) -> Positions:
    """Within each task, those on which the runs differ most come first, taking turns with those that lost most.

    The tasks take turns by the size of their text. Otherwise summaries, whose scores differ little, would get none.
    """
    count = max(int(numbers.max()) for numbers in questions.values()) + 1
    means, sizes = np.full((len(runs), count), np.nan), np.zeros(count)
    tasks = np.empty(count, object)
    for of_run, (name, run) in zip(means, runs.items(), strict=True):
        numbers = questions[name]
        rows = np.bincount(numbers, minlength=count)
        np.divide(np.bincount(numbers, run.table.score, count), rows, out=of_run, where=rows > 0)
        replies = run.text.reply if run.text else [""] * len(numbers)
        sizes += np.bincount(
            numbers, [min(len(reply or ""), _LONGEST_REPLY) + _LONGEST_LIST for reply in replies], count
        )
        tasks[numbers] = list(run.table.task)
    spreads, scores = np.nanstd(means, axis=0).round(9), np.nanmean(means, axis=0)
    ranks = np.zeros(count)
    for of_task in members(tasks.tolist()).values():
        by_spread = np.lexsort((scores[of_task], -spreads[of_task])).argsort()
        by_loss = scores[of_task].argsort(kind="stable").argsort()
        ranks[of_task] = np.minimum(by_spread, _DIFFERING_FOR_EACH_LOWEST * by_loss + 0.5)
    ranked = np.argsort(ranks, kind="stable")
    spent_before = np.zeros(count)
    for places in members(tasks[ranked].tolist()).values():
        spent_before[places] = np.cumsum(sizes[ranked[places]]) - sizes[ranked[places]]
    return ranked[np.argsort(spent_before, kind="stable")]


class _CardMaker:
    def __init__(self, name: str, run: Run) -> None:
        table = run.table
        self._name, self._run, self._grader = name, run, run.grader
        self._causes = causes_of(run)
        self._warned = {check.code: check.rows for check in run.checks if check.rows is not None}
        columns = {"cause": self._causes, **{label: getattr(table, label) for label in _FILTERS}, **table.own}
        columns["length"] = run.sheet.length_labels[1]
        if len(table.questions) < len(table):
            columns["repeat"] = Labels.of(table.questions.repeats.tolist())
        self._labels = {label: list(column) for label, column in columns.items() if list(column.values) != [None]}

    def card(self, row: int, question: int, *, is_explained: bool) -> Card:
        table = self._run.table
        labels = {label: [str(column[row])] for label, column in self._labels.items() if column[row] is not None}
        if languages := self._run.benchmark.tasks_by_name[table.task[row]].languages:
            labels["language"] = list(languages)
        if table.status[row] != OK:
            labels["status"].append(NOT_OK)
        if codes := [code for code, is_counted in self._warned.items() if is_counted[row]]:
            labels["warning"] = codes
        name = table.id[row] or f"{table.origin[row].unit} {self._line(row)}"
        title = f"{table.task[row]}, {shortened(name, _LONGEST_TITLE)}"
        fields = partial(self._fields, row, is_explained)
        return Card(self._name, question, title, 100 * float(table.score[row]), labels, fields)

    def _line(self, row: int) -> int:
        return int(self._run.table.line[row]) or row + 1

    def _fields(self, row: int, is_explained: bool) -> Iterator[tuple[str, str]]:
        table, text = self._run.table, self._run.text
        origin, status = table.origin[row], table.status[row]
        where = place(PurePath(origin.file).name, self._line(row), origin.unit)
        yield "row", ", ".join(filter(None, (where, table.id[row])))
        yield from _reasons(self._causes[row], status, self._run.benchmark.tasks_by_name[table.task[row]].kind)
        if text is None:
            yield "text", _NO_TEXT
            return
        reply, answers = text.reply[row] or "", text.answers[row]
        yield "reply", shortened(reply, _LONGEST_REPLY)
        yield "gold", shortened("\n".join(answers), _LONGEST_GOLD)
        # The words of a reply that was too long for ROUGE were never compared, so none is missing or extra.
        if table.score[row] < 1 and status != ROUGE_TOO_LONG and (is_explained or len(answers) > 1):
            explanation = self._grader.explain(text, row)
            if len(answers) > 1 and explanation.reference is not None:
                yield "reference", shortened(explanation.reference, _LONGEST_GOLD)
            yield from _lists_and_details(explanation, reply) if is_explained else ()


def _reasons(cause: str | None, status: str, kind: AnswerKind) -> Iterator[tuple[str, str]]:
    if cause:
        yield "cause", CAUSES[cause].description
    if status != OK:
        yield "status", f"{status}: {STATUSES[status]}."
    if cause and cause not in MODELS_OWN:
        yield "cure", CAUSES[cause].cure_for(kind)


def _lists_and_details(explanation: Explanation, reply: str) -> Iterator[tuple[str, str]]:
    shown_already = ("status", "reference", *(["extracted"] if explanation.extracted == (reply,) else ()))
    for name, text in explanation_fields(explanation, _MOST_ITEMS):
        if name in explanation.details:
            yield name, f"{100 * explanation.details[name]:.1f}%"
        elif name not in shown_already:
            yield name, shortened(text, _LONGEST_LIST)
