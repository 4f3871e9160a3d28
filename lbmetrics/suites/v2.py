"""LongBench v2: one multiple-choice task, its warnings and its result.txt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from lbmetrics.base import values
from lbmetrics.base.notices import counted
from lbmetrics.formats.document import MISSING, visible
from lbmetrics.metrics.outcomes import NO_ANSWER, NOT_OK, OK
from lbmetrics.metrics.short_answers import CHOICE
from lbmetrics.rows.averages import Average
from lbmetrics.rows.index import Index
from lbmetrics.rows.table import Floats
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import (
    ANY_NAME_WITH_THE_TASK,
    OVER_QUESTIONS,
    Breakdown,
    Files,
    Label,
    QuestionSet,
    Reporting,
    Tools,
)
from lbmetrics.suites.scoresheet import Check, Official, Scoresheet
from lbmetrics.suites.task import Task

_TASK = Task(
    "longbench_v2",
    CHOICE,
    "Multiple choice",
    "longbench_v2",
    aliases=("longbench-v2", "longbenchv2", "longbench2"),
    answer_sentence=r"(?:The|(?:(?<=, )|(?<=So )|(?<=Therefore ))the) correct answer is(?: therefore)?",
)
_CHANCE = 0.25
_DIFFICULTY = Breakdown("difficulty", "difficulty", ("easy", "hard"), shows_empty=True)
_LENGTH = Breakdown("length", "length", ("short", "medium", "long"), shows_empty=True)
_RESULT_COLUMNS = ("Overall", "Easy", "Hard", "Short", "Medium", "Long")
_WITHOUT_RESPONSE = {
    "pred": "the stored `pred` was compared with `answer`",
    "judge": "the stored `judge` was taken as it is",
    "error": "only an error is recorded, which counts as wrong",
}


def _percent(scores: Floats) -> float:
    return round(100 * float(scores.sum()) / len(scores), 1)


class V2Sheet(Scoresheet):
    def averages(self) -> Iterator[Average]:
        yield from super().averages()
        if _TASK not in self.benchmark.tasks:  # another metric reads no letter
            return
        table = self.table
        # A verdict alone does not tell a wrong letter from none.
        known = np.arange(0 if "judge" in table.basis else len(table.questions))
        no_letter = np.where(table.status.among(OK), 0.0, 1.0)
        for name, scores in (("compensated", table.score + _CHANCE * no_letter), ("no_letter", no_letter)):
            average = self.plain_average("letters", name, table.questions.means(scores), known)
            yield self.rounded(average, scores)

    def checks(self) -> Iterator[Check]:
        table = self.table
        for basis, outcome in _WITHOUT_RESPONSE.items():
            rows = table.basis.among(basis)
            finding = f"In {counted(rows.sum(), 'row')} there is no response to rescore: {outcome}."
            if rows.any() and basis == "error":
                yield self.loss("from_error", rows, finding)
            elif rows.any():
                cure = "Give the file that holds the responses."
                objection = "some letters or verdicts were taken from the file, unchecked"
                yield Check(f"from_{basis}", finding, cure, rows=rows, objection=objection)
        rows = table.status.among(NO_ANSWER)
        if rows.sum() * 10 > len(table) and _TASK in self.benchmark.tasks:
            cure = "Use the benchmark's own prompt, and allow more new tokens if the replies are cut off."
            other_rule = ""
            if self.settings.profile.choice != "last" and "reply" in table.basis:
                other_rule = "--set choice=last also reads a bare B, \\boxed{B}, or a reply that starts (B)."
            finding = f"No letter was found in {rows.sum():,} of {counted(len(table), 'row')}."
            summary = f"{finding} {other_rule or cure}"
            yield self.loss("no_letter", rows, finding, f"{cure} {other_rule}".strip(), summary)

    def official(self) -> Official:
        averages = (self.overall(), *self.breakdown(_DIFFICULTY), *self.breakdown(_LENGTH))
        percents = {average.name.capitalize(): average.percent for average in averages}
        return {column: percents[column] for column in _RESULT_COLUMNS}

    def official_text(self, results: Mapping[str, Official]) -> str:
        rows = [
            [visible(name), *(MISSING if value is None else str(value) for value in result.values())]
            for name, result in results.items()
        ]
        return "".join("\t".join(row) + "\n" for row in (["Model", *_RESULT_COLUMNS], *rows))


V2 = Benchmark(
    "v2",
    (_TASK,),
    title="LongBench v2",
    sizes={_TASK.name: 503},
    fields={"prediction": "response", "answer": "answer"},
    breakdowns=(_DIFFICULTY, _LENGTH, Breakdown("domain", "domain")),
    mean=(OVER_QUESTIONS,),
    files=Files(
        paths=ANY_NAME_WITH_THE_TASK,
        telling_fields=(
            ("sub_domain",),
            *(("_id", name) for name in ("domain", "difficulty", "choice_A")),
            *(("judge", name) for name in ("difficulty", "answer")),
            ("instance_id", "category", "budget", "ground_truth"),  # a public study of context budgets renames them
        ),
        parts=(*_LENGTH.order, *_DIFFICULTY.order),
        labels=(
            Label("length", values.lower_case),
            Label("difficulty", values.lower_case),
            Label("domain", values.label),
        ),
        fallbacks=("pred", "judge"),
        file_is_run=True,
    ),
    questions=QuestionSet(Index("v2", "id")),
    tools=Tools(
        refusals={
            "lm-eval": "lm-eval scores LongBench v2 by log-likelihood, so it has no rule for text",
            "opencompass": "OpenCompass reads the letter with a long list of patterns that lbmetrics does not copy",
        }
    ),
    reporting=Reporting(
        decimals=1,
        rounding=_percent,
        topic_column="domain",
        column_sets={"default": ("difficulty", "length")},
        titles={"compensated": "Compensated score", "no_letter": "Replies with no letter"},
        shares={"no_letter": {"status": NOT_OK}},
        why_partial="The official script writes no row for a failed call.",
    ),
)
