"""The rows of runs, as the cards that a page's script shows. All have their score, and as many as fit their text."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import PurePath

import numpy as np

from lbmetrics.errors import place
from lbmetrics.formats.document import shortened, visible_lines
from lbmetrics.metrics.losses import CAUSES, MODELS_OWN
from lbmetrics.metrics.outcomes import NOT_OK, OK, ROUGE_TOO_LONG, STATUSES, explanation_fields
from lbmetrics.rows.averages import OVERALL_TITLES, WITHOUT_T4
from lbmetrics.rows.labels import Labels, Positions, members
from lbmetrics.runs.causes import causes_of
from lbmetrics.runs.run import Run
from lbmetrics.suites.pro_sheet import TASKS_WITHOUT_T4

BUDGET_BYTES = 8_000_000
"""Once the packed rows take this much of the file, the rest come without their text."""
MOST_ROWS = 200_000
_MOST_UNPACKED_BYTES = 100_000_000  # text that repeats itself packs into nothing, but the browser must hold it whole
_GZIP = 31  # as zlib's `wbits`
_LONGEST_REPLY, _LONGEST_GOLD, _LONGEST_LIST, _LONGEST_TITLE = 6000, 12_000, 400, 80
_MOST_ROWS_EXPLAINED, _MOST_ITEMS = 10_000, 25
_DIFFERING_FOR_EACH_LOWEST = 2
_NO_TEXT = "Not available: a saved report holds no text, and neither do files that have changed since they were scored."
_FILTERS = ("task", "group", "length", "language", "difficulty", "context", "domain", "status")


def packed_cards(runs: Mapping[str, Run], questions: Mapping[str, Positions], /, **more: object) -> tuple[str, str]:
    """A JSON object with the `cards` and any `more`, in gzip and base64, and a note that says what was left out.

    `questions` give each row the number that its question has in every run.
    """
    compressor, packed, unpacked_bytes = zlib.compressobj(wbits=_GZIP), bytearray(), 0

    def write(text: str) -> None:
        nonlocal unpacked_bytes
        data = text.encode(errors="backslashreplace")
        unpacked_bytes += len(data)
        packed.extend(compressor.compress(data))

    write(_json({**more, "cards": []}).removesuffix("]}"))  # the cards follow one by one, to see how they fill the file
    makers = [(_CardMaker(name, run), members(questions[name].tolist())) for name, run in runs.items()]
    held = with_text = 0
    for question in _by_interest(runs, questions).tolist():
        if held >= MOST_ROWS:
            break
        # All the rows of a question get their text, or none, so that they can be compared. Base64 adds a third.
        has_text = len(packed) * 4 / 3 < BUDGET_BYTES and unpacked_bytes < _MOST_UNPACKED_BYTES
        is_explained = held < _MOST_ROWS_EXPLAINED
        for maker, rows in makers:
            for row in rows[question].tolist() if question in rows else ():
                card = maker.card(row, question, has_text=has_text, is_explained=is_explained)
                write(f"{',' if held else ''}{_json(card)}")
                held += 1
                with_text += has_text
    write("]}")
    return base64.b64encode(packed + compressor.flush()).decode(), _note(runs, held, with_text)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _note(runs: Mapping[str, Run], held: int, with_text: int) -> str:
    reason = "differ most between runs or lost most" if len(runs) > 1 else "lost most"
    chosen = f"those that {reason} in each task"
    note = f"All {held:,} rows are here."
    if held < (total := sum(len(run.table) for run in runs.values())):
        note = f"Only {held:,} of the {total:,} rows are here, {chosen}, so counts are lower than the figures'."
    if with_text < held:
        budget = f"{BUDGET_BYTES / 1e6:g} MB"
        note += f" Within the page's budget of {budget}, {with_text:,} have their text, and can be searched: {chosen}."
    return f"{note} Scores are out of 100, and a very long text keeps only its two ends."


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
        self._name, self._run, self._grader, self._causes = name, run, run.grader, causes_of(run)
        self._warned = {check.code: check.rows for check in run.checks if check.rows is not None}
        columns = {"cause": self._causes, **{label: getattr(table, label) for label in _FILTERS}, **table.custom}
        columns["length"] = run.sheet.length_labels[1]
        if run.benchmark.questions.has_repeats or len(table.questions) < len(table):
            columns["repeat"] = Labels.of(table.questions.repeats.tolist())
        self._labels = {label: list(column) for label, column in columns.items() if list(column.values) != [None]}

    def card(self, row: int, question: int, *, has_text: bool, is_explained: bool) -> dict[str, object]:
        """Its `labels` are what the row can be filtered by, and its `fields` are its text."""
        table = self._run.table
        labels = {label: [str(column[row])] for label, column in self._labels.items() if column[row] is not None}
        if languages := self._run.benchmark.tasks_by_name[table.task[row]].languages:
            labels["language"] = list(languages)
        if table.status[row] != OK:
            labels["status"].append(NOT_OK)
        if self._run.without_t4 and table.task[row] in TASKS_WITHOUT_T4:
            labels["group"].append(OVERALL_TITLES[WITHOUT_T4])
        if codes := [code for code, is_counted in self._warned.items() if is_counted[row]]:
            labels["warning"] = codes
        name = table.id[row] or f"{table.origin[row].unit} {self._line(row)}"
        fields = self._fields(row, is_explained)
        return {
            "run": self._name,
            "question": question,
            "title": visible_lines(f"{table.task[row]}, {shortened(name, _LONGEST_TITLE)}"),
            "points": 100 * float(table.score[row]),
            "labels": labels,
            "fields": {field: visible_lines(text) for field, text in fields} if has_text else None,
        }

    def _line(self, row: int) -> int:
        return int(self._run.table.line[row]) or row + 1

    def _fields(self, row: int, is_explained: bool) -> Iterator[tuple[str, str]]:
        table, text = self._run.table, self._run.text
        origin, status, cause = table.origin[row], table.status[row], self._causes[row]
        where = place(PurePath(origin.file).name, self._line(row), origin.unit)
        yield "row", ", ".join(filter(None, (where, table.id[row])))
        if cause:
            yield "cause", CAUSES[cause].description
        if status != OK:
            yield "status", f"{status}: {STATUSES[status]}."
        if cause and cause not in MODELS_OWN:
            yield "cure", CAUSES[cause].cure_for(self._run.benchmark.tasks_by_name[table.task[row]].kind)
        if text is None:
            yield "text", _NO_TEXT
            return
        reply, answers = text.reply[row] or "", text.answers[row]
        yield "reply", shortened(reply, _LONGEST_REPLY)
        yield "gold", shortened("\n".join(answers), _LONGEST_GOLD)
        # The words of a reply that was too long for ROUGE were never compared, so none is missing or extra.
        if not cause or status == ROUGE_TOO_LONG or not (is_explained or len(answers) > 1):
            return
        explanation = self._grader.explain(text, row)
        if len(answers) > 1 and explanation.reference is not None:
            yield "reference", shortened(explanation.reference, _LONGEST_GOLD)
        shown_already = ("status", "reference", *(["extracted"] if explanation.extracted == (reply,) else ()))
        for name, value in explanation_fields(explanation, _MOST_ITEMS) if is_explained else ():
            if name in explanation.details:
                yield name, f"{100 * explanation.details[name]:.1f}%"
            elif name not in shown_already:
                yield name, shortened(value, _LONGEST_LIST)
