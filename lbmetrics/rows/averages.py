"""A report's figures, and the values that each one averages."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import counted
from lbmetrics.rows.check import Check
from lbmetrics.rows.table import Floats, Questions, Table, mean

OVERALL = "overall"


@dataclass(frozen=True)
class Figure:
    """One number of a report, as a fraction, with its 95% interval. `score` is `None` where no rows fall."""

    breakdown: str
    name: str
    score: float | None
    low: float | None
    high: float | None
    questions: int
    rows: int
    partial: bool
    """Whether it rests on fewer datasets or rows than the benchmark has."""
    percent: float | None
    """The score as a percentage, rounded as the benchmark's own scorer rounds it."""


@dataclass(frozen=True)
class Stratum:
    """Questions that are averaged, and resampled, together."""

    name: str
    weight: float
    questions: NDArray[np.intp]
    values: NDArray[np.float64]
    copies: NDArray[np.float64] | None = None
    """How many times each question counts, if duplicate rows make some count more than once."""

    @functools.cached_property
    def mean(self) -> float:
        return mean(self.values) if self.copies is None else mean(self.values * self.copies) / mean(self.copies)

    @property
    def shares(self) -> NDArray[np.float64] | float:
        """Each question's part in the mean."""
        return 1 / len(self.questions) if self.copies is None else self.copies / self.copies.sum()

    @property
    def equally_weighted(self) -> NDArray[np.float64]:
        """Values whose plain mean is this one, and varies as it does. Intervals and tests need such values."""
        if self.copies is None:
            return self.values
        return self.mean + (self.values - self.mean) * self.copies / mean(self.copies)


@dataclass(frozen=True)
class Average:
    """A figure before it is reduced to a number: a weighted sum of the means of strata."""

    breakdown: str
    name: str
    strata: Sequence[Stratum]
    rows: int
    partial: bool = False
    official_percent: float | None = None
    published_score: float | None = None
    """The figure of a published summary, which has no questions to average."""

    @functools.cached_property
    def score(self) -> float | None:
        return math.fsum(part.weight * part.mean for part in self.strata) if self.strata else self.published_score

    @property
    def questions(self) -> int:
        return sum(len(part.values) for part in self.strata)

    @property
    def percent(self) -> float | None:
        if self.official_percent is not None or (score := self.score) is None:
            return self.official_percent
        return round(100 * score, 2)

    def row_weights(self, questions: Questions) -> NDArray[np.float64]:
        """Each row's share of this average."""
        weights = np.zeros(len(questions))
        for stratum in self.strata:
            weights[stratum.questions] = stratum.weight * stratum.shares
        return np.asarray((weights / questions.sizes)[questions.of_row])


def plain_average(
    breakdown: str,
    name: str,
    values: NDArray[np.float64],
    sizes: NDArray[np.intp],
    questions: NDArray[np.intp] | None = None,
    *,
    copies: NDArray[np.float64] | None = None,
    partial: bool = False,
) -> Average:
    """The mean of the chosen questions' values, leaving out those that are NaN."""
    if questions is None:
        questions = np.arange(len(values))
    else:
        values, sizes = values[questions], sizes[questions]
    if not (is_known := ~np.isnan(values)).all():
        questions, values, sizes = questions[is_known], values[is_known], sizes[is_known]
    strata = (
        [Stratum("", 1.0, questions, values, None if copies is None else copies[questions])] if len(questions) else []
    )
    return Average(breakdown, name, strata, int(sizes.sum()), partial)


# Questions that were answered several times: best-of-n, pass@n, and the warnings about irregular repeats.

REPEAT_TITLES = {
    "repeat": "Repeat {}",
    "best_of_n": "Best of {}",
    "pass_at_n": "pass@{}",
    "unbiased_pass_at_k": "pass@{}, unbiased",
}
_MOST_REPEATS_SHOWN = 128  # a repeat column that holds row numbers would give thousands of figures


def _distinct(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """For values from 0 up. `np.unique` hashes, which is slow on a million of them."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


def repeat_numbers(table: Table) -> list[int]:
    return list(_distinct(table.questions.repeats).tolist())


def best_of(table: Table, values: Floats, repeat: int) -> Floats:
    """Each question's best value among its first repeats; NaN where it has none."""
    questions = table.questions
    best, rows = np.full(len(questions), np.nan), questions.repeats <= repeat
    np.fmax.at(best, questions.of_row[rows], values[rows])
    return best


def repeat_averages(table: Table, passes: NDArray[np.bool_]) -> Iterator[Average]:
    questions, passed = table.questions, passes.astype(np.float64)
    numbers = repeat_numbers(table)[:_MOST_REPEATS_SHOWN]

    def sizes(rows: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.bincount(questions.of_row[rows], minlength=len(questions))

    for n in numbers:
        rows = questions.repeats == n
        yield plain_average("repeat", str(n), questions.means(table.score, rows), sizes(rows))
    for breakdown, values in (("best_of_n", table.score), ("pass_at_n", passed)):
        for n in numbers:
            yield plain_average(breakdown, str(n), best_of(table, values, n), sizes(questions.repeats <= n))
    # The chance that k of a question's rows, drawn without replacement, hold a pass.
    failed = questions.sizes - np.bincount(questions.of_row, passed)
    all_fail = np.ones(len(questions))
    for k in range(1, min(len(numbers), int(questions.sizes.max())) + 1):
        all_fail *= np.maximum(failed - k + 1, 0) / np.where(questions.sizes >= k, questions.sizes - k + 1, np.nan)
        yield plain_average("unbiased_pass_at_k", str(k), 1 - all_fail, questions.sizes)


def repeat_checks(table: Table) -> Iterator[Check]:
    questions, numbers = table.questions, repeat_numbers(table)
    if 0 in table.repeat:
        yield Check("repeats_from_zero", "Repeats (bon_idx) are numbered from 0, and were renumbered from 1.", cost=0)
    if None in table.repeat and len(numbers) > 1:
        yield Check("repeats_unnumbered", "Rows that share an id and have no bon_idx were taken as repeats, in order.")
    if table.id.missing:
        finding = f"There is no id in {counted(table.id.missing, 'row')}, so questions were told apart by content."
        yield Check("no_ids", finding, cost=0 if len(numbers) == 1 else None)
    if len(numbers) == 1:
        return
    pairs = _distinct(questions.of_row * len(numbers) + np.searchsorted(numbers, questions.repeats))
    is_lacking = np.bincount(pairs // len(numbers)) < len(numbers)
    if lacking := int(is_lacking.sum()):
        yield Check(
            "missing_repeats",
            f"Some of the run's {len(numbers)} repeats are missing for {counted(lacking, 'question')}. "
            "Each question is averaged over the rows that it has.",
            "Generate the missing ones.",
            cost=lacking / len(questions),
            rows=is_lacking[questions.of_row],
            objection="some questions were answered more often than others",
        )
