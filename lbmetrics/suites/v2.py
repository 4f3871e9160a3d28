"""LongBench v2: one multiple-choice task, its warnings and its result.txt."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from lbmetrics.base import values
from lbmetrics.base.notices import Notice, counted
from lbmetrics.formats.document import MISSING
from lbmetrics.formats.escaping import visible
from lbmetrics.metrics.choice import Choice
from lbmetrics.metrics.statuses import NO_ANSWER, OK
from lbmetrics.statistics.averages import OVERALL, Average, plain_average
from lbmetrics.statistics.labels import Positions
from lbmetrics.statistics.table import Floats, Table
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task

TASK = Task("longbench_v2", Choice(), "Multiple choice", "longbench_v2")
_QUESTIONS, _CHANCE = 503, 0.25
_LABELS = {"difficulty": ("easy", "hard"), "length": ("short", "medium", "long")}
_RESULT_COLUMNS = ("Overall", "Easy", "Hard", "Short", "Medium", "Long")
_LETTER_FIGURES = {"compensated": "Compensated score", "no_letter": "Replies with no letter"}
_WITHOUT_RESPONSE = {
    "pred": "the stored `pred` was compared with `answer`",
    "judge": "the stored `judge` was taken as it is",
    "error": "only an error is recorded, which counts as wrong",
}


class LongBenchV2(Benchmark):
    name, title, tasks = "v2", "LongBench v2", (TASK,)
    official_fields: ClassVar[Mapping[str, str]] = {"prediction": "response", "answer": "answer"}
    telling_fields = ("judge", "sub_domain", "choice_A")
    labels: ClassVar[Mapping[str, Callable[[object], object]]] = {
        "length": values.lower_case,
        "difficulty": values.lower_case,
        "domain": values.label,
    }
    stores_verdicts = file_is_run = True
    profile_refusals: ClassVar[Mapping[str, str]] = {
        "lm-eval": "lm-eval scores LongBench v2 by log-likelihood, so it has no rule for text",
        "opencompass": "OpenCompass reads the letter with a long list of patterns that lbmetrics does not copy",
    }
    breakdown_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {"default": tuple(_LABELS)}
    decimals, lengths, topic_column = 1, _LABELS["length"], "domain"

    def aliases(self) -> Mapping[str, Task]:
        return dict.fromkeys((TASK.name, "longbench-v2", "longbenchv2", "longbench2"), TASK)

    def averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        questions = table.questions
        everyone, nobody, partial = np.arange(len(questions)), np.arange(0), len(questions) < _QUESTIONS
        yield replace(_average(table, OVERALL, OVERALL, table.score, everyone), partial=partial)
        for column, order in {**_LABELS, "domain": ()}.items():
            buckets = questions.labels(getattr(table, column)).members(order)
            for name in dict.fromkeys((*order, *buckets)):
                yield _average(table, column, name, table.score, buckets.get(name, nobody))
        known = nobody if "judge" in table.basis else everyone  # a verdict alone does not tell a wrong letter from none
        no_letter = np.where(table.status.among(OK), 0.0, 1.0)
        for name, scores in (("compensated", table.score + _CHANCE * no_letter), ("no_letter", no_letter)):
            yield replace(_average(table, "letters", name, scores, known), partial=partial)

    def notices(self, table: Table, settings: Settings) -> Iterator[Notice]:
        if len(table.questions) < _QUESTIONS:
            text = f"This is a partial run: {len(table.questions)} of LongBench v2's {_QUESTIONS} questions."
            yield Notice("partial", f"{text} The official script writes no row for a failed call.")
        for basis, outcome in _WITHOUT_RESPONSE.items():
            if rows := table.basis.count(basis):
                yield Notice(f"from_{basis}", f"In {counted(rows, 'row')} there is no response to rescore: {outcome}.")
        for column, known in _LABELS.items():
            if rows := len(table) - getattr(table, column).count(*known):
                yield Notice("unlabelled", f"In {counted(rows, 'row')} the {column} is none of {', '.join(known)}.")
        if (rows := table.status.count(NO_ANSWER)) * 10 > len(table) and settings.profile.choice != "last":
            text = f"No letter was found in {rows:,} of {counted(len(table), 'row')}."
            yield Notice("no_letter", f"{text} --set choice=last also reads forms such as a bare B and \\boxed{{B}}.")

    def signature_parts(self, table: Table, settings: Settings) -> dict[str, str]:
        return {"from": "+".join(sorted(set(table.basis.values) - {"error"})).replace("reply", "response")}

    def figure_title(self, breakdown: str, name: str) -> str:
        return _LETTER_FIGURES[name] if breakdown == "letters" else super().figure_title(breakdown, name)

    def official(self, table: Table, settings: Settings) -> dict[str, object]:
        percents = {a.name.capitalize(): a.percent for a in self.averages(table, settings) if a.breakdown != "domain"}
        return {column: percents[column] for column in _RESULT_COLUMNS}

    def official_text(self, results: Mapping[str, Mapping[str, object]]) -> str:
        rows = [
            [visible(name), *(MISSING if value is None else str(value) for value in result.values())]
            for name, result in results.items()
        ]
        return "".join("\t".join(row) + "\n" for row in (["Model", *_RESULT_COLUMNS], *rows))


V2 = LongBenchV2()


def _average(table: Table, breakdown: str, name: str, scores: Floats, members: Positions) -> Average:
    questions = table.questions
    average = plain_average(breakdown, name, questions.means(scores), questions.sizes, members)
    chosen = scores[np.isin(questions.of_row, members)]
    return replace(average, official_percent=round(100 * float(chosen.sum()) / len(chosen), 1) if len(chosen) else None)
