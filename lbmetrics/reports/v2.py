"""LongBench v2's averaging, warnings and line of result.txt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.metrics.base import NO_ANSWER, OK
from lbmetrics.notices import Notice, counted
from lbmetrics.reports.figures import OVERALL, Average, plain_average
from lbmetrics.reports.settings import Settings
from lbmetrics.reports.table import Table
from lbmetrics.tasks import v2

RESULT_COLUMNS = ("Overall", "Easy", "Hard", "Short", "Medium", "Long")
_CHANCE = 0.25


def _average(
    table: Table, breakdown: str, name: str, values: NDArray[np.float64], members: NDArray[np.intp]
) -> Average:
    questions = table.questions
    average = plain_average(breakdown, name, questions.means(values), questions.sizes, members)
    chosen = values[np.isin(questions.of_row, members)]
    return replace(average, official_percent=round(100 * float(chosen.sum()) / len(chosen), 1) if len(chosen) else None)


def averages(table: Table, settings: Settings) -> Iterator[Average]:
    questions, scores = table.questions, table.scores
    everyone, partial = np.arange(len(questions)), len(questions) < v2.QUESTIONS
    yield replace(_average(table, OVERALL, OVERALL, scores, everyone), partial=partial)
    for column, order in (("difficulty", v2.DIFFICULTIES), ("length", v2.LENGTHS), ("domain", ())):
        buckets = questions.buckets(questions.labels(column), order)
        for name in dict.fromkeys((*order, *buckets)):
            yield _average(table, column, name, scores, buckets.get(name, everyone[:0]))
    # A verdict alone does not tell a wrong letter from none.
    known = everyone[:0] if "judge" in table.basis else everyone
    no_letter = np.array([status != OK for status in table.status], dtype=np.float64)
    for name, values in (("compensated", scores + _CHANCE * no_letter), ("no_letter", no_letter)):
        yield replace(_average(table, "letters", name, values, known), partial=partial)


def notices(table: Table, settings: Settings) -> Iterator[Notice]:
    if len(table.questions) < v2.QUESTIONS:
        text = f"This is a partial run: {len(table.questions)} of LongBench v2's {v2.QUESTIONS} questions."
        yield Notice("partial", f"{text} The official script writes no row for a failed call.")
    bases = Counter(table.basis)
    for basis, outcome in (
        ("pred", "the stored `pred` was compared with `answer`"),
        ("judge", "the stored `judge` was taken as it is"),
        ("error", "only an error is recorded, which counts as wrong"),
    ):
        if bases[basis]:
            yield Notice(
                f"from_{basis}", f"In {counted(bases[basis], 'row')} there is no response to rescore: {outcome}."
            )
    for column, known in (("difficulty", v2.DIFFICULTIES), ("length", v2.LENGTHS)):
        if unlabelled := sum(label not in known for label in getattr(table, column)):
            yield Notice("unlabelled", f"In {counted(unlabelled, 'row')} the {column} is none of {', '.join(known)}.")
    if (no_letter := table.status.count(NO_ANSWER)) * 10 > len(table) and settings.profile.choice != "last":
        text = f"No letter was found in {no_letter:,} of {counted(len(table), 'row')}."
        yield Notice("no_letter", f"{text} --set choice=last also reads forms such as a bare B and \\boxed{{B}}.")


def official(table: Table, settings: Settings) -> dict[str, Any]:
    percents = {a.name.capitalize(): a.percent for a in averages(table, settings) if a.breakdown != "domain"}
    return {column: percents[column] for column in RESULT_COLUMNS}
