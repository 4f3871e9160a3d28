"""The rows of runs, as the cards of a page."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import PurePath

import numpy as np

from lbmetrics.errors import place
from lbmetrics.formats.document import Card, shortened
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.cures import CAUSES
from lbmetrics.metrics.explanation import explanation_fields
from lbmetrics.metrics.losses import MODELS_OWN
from lbmetrics.metrics.statuses import NOT_OK, OK, ROUGE_TOO_LONG, STATUSES
from lbmetrics.rows.labels import Labels
from lbmetrics.runs.causes import causes_of
from lbmetrics.runs.run import Run

# With these the page stays at a few megabytes, whatever the runs.
_MOST_CARDS, _CHARACTERS_FOR_REPLIES = 30_000, 6_000_000
_SHORTEST_REPLY, _LONGEST_REPLY, _LONGEST_TITLE = 300, 1500, 80
_MOST_CARDS_EXPLAINED, _MOST_ITEMS = 10_000, 25
_NO_TEXT = "Not available: a saved report holds no text, and neither do files that have changed since they were scored."


def cards_of(runs: Mapping[str, Run], keys: Mapping[str, Sequence[Hashable]]) -> tuple[list[Card], str]:
    """The cards, and a sentence that says whether they are all. `keys` tell each row's question, across the runs."""
    questions, total = (
        Labels.of(key for name in runs for key in keys[name]),
        sum(len(run.table) for run in runs.values()),
    )
    numbers = np.split(questions.codes, np.cumsum([len(run.table) for run in runs.values()])[:-1])
    is_shown = np.random.default_rng(0).random(len(questions.values)) < _MOST_CARDS / total
    longest = min(max(_CHARACTERS_FOR_REPLIES // total, _SHORTEST_REPLY), _LONGEST_REPLY)
    cards = [
        card
        for (name, run), own in zip(runs.items(), numbers, strict=True)
        for card in _cards(
            name, run, {row: int(own[row]) for row in np.flatnonzero(is_shown[own]).tolist()}, longest, total
        )
    ]
    cards.sort(key=lambda card: card.question)  # a question's gold then stands together, and is compressed once
    held = (
        f"This is a random sample of {len(cards):,} of the {total:,} rows, so its counts are lower than the figures'."
    )
    if len(cards) == total:
        held = f"All {total:,} rows are here."
    return cards, f"{held} Scores are out of 100, and long text is shortened."


def _cards(name: str, run: Run, questions: Mapping[int, int], longest: int, total: int) -> Iterator[Card]:
    table, text, ids = run.table, run.text, list(run.table.id)
    lengths = run.sheet.length_labels[1]
    names = ("task", "group", "length", "language", "difficulty", "context", "domain", "status")
    causes = causes_of(run)
    warned = {check.code: check.rows for check in run.checks if check.rows is not None}
    columns = {"cause": causes, **{label: getattr(table, label) for label in names}, "length": lengths, **table.own}
    if len(table.questions) < len(table):
        columns["repeat"] = Labels.of(table.questions.repeats.tolist())
    for row, question in questions.items():
        labels = {label: [str(column[row])] for label, column in columns.items() if column[row] is not None}
        if (task := run.benchmark.tasks_by_name[table.task[row]]).languages:
            labels["language"] = list(task.languages)
        if table.status[row] != OK:
            labels["status"].append(NOT_OK)
        if codes := [code for code, is_counted in warned.items() if is_counted[row]]:
            labels["warning"] = codes
        origin, number = table.origin[row], int(table.line[row]) or row + 1
        fields = [("row", ", ".join(filter(None, (place(PurePath(origin.file).name, number, origin.unit), ids[row]))))]
        fields += _reasons(causes[row], table.status[row], task.kind)
        if text is None:
            fields.append(("reply", _NO_TEXT))
        else:
            fields.append(("reply", shortened(text.reply[row] or "", longest)))
            fields.append(("gold", shortened("\n".join(text.answers[row]), longest // 2)))
            if table.score[row] < 1 and total <= _MOST_CARDS_EXPLAINED:
                fields += _explained(run, row, longest // 4)
        title = f"{table.task[row]}, {shortened(ids[row] or f'{origin.unit} {number}', _LONGEST_TITLE)}"
        yield Card(name, question, title, 100 * float(table.score[row]), labels, fields)


def _reasons(cause: str | None, status: str, kind: AnswerKind) -> Iterator[tuple[str, str]]:
    if cause:
        yield "cause", CAUSES[cause].description
    if status != OK:
        yield "status", f"{status}: {STATUSES[status]}."
    if cause and cause not in MODELS_OWN:
        yield "cure", CAUSES[cause].cure_for(kind)


def _explained(run: Run, row: int, longest: int) -> Iterator[tuple[str, str]]:
    assert run.text is not None
    if run.table.status[row] == ROUGE_TOO_LONG:  # its words were never compared, so none is missing or extra
        return
    explanation = run.grader.explain(run.text, row)
    for name, text in explanation_fields(explanation, _MOST_ITEMS):
        is_shown_above = name == "reference" or (
            name == "extracted" and explanation.extracted == (run.text.reply[row],)
        )
        if name in explanation.details:
            yield name, f"{100 * explanation.details[name]:.1f}"
        elif name != "status" and not is_shown_above:
            yield name, shortened(text, longest)
