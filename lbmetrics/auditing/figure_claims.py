"""Someone's figures for a run, by dataset, label or average, as claims."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lbmetrics.auditing.claims import Claim, Claims, Difference, Scores, decimals_of, noise, rounding
from lbmetrics.auditing.meanings import Interpreter, Meaning
from lbmetrics.auditing.numbers import Number
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.statistics.labels import Positions

_MOST_OWNERS_TRIED = 20
_FEW_NUMBERS = 5  # so few round numbers do not show that they were rounded


def figure_claims(
    run: ScoredRun, name: str, numbers: Iterable[Number], beside: NDArray[np.bool_] | None
) -> Iterator[Claims]:
    """Each way to read the numbers. `beside` is the rows that their file lies with, which a bare number is about."""
    interpreter, by_owner = Interpreter(run, name), dict[str, list[Meaning]]()
    for meaning in interpreter.meanings(numbers):
        by_owner.setdefault(meaning.owner, []).append(meaning)
    own = [meaning for owner, meanings in by_owner.items() if interpreter.is_own(owner) for meaning in meanings]
    # A lone number under unknown words is more likely a setting than a score.
    others = {owner: found for owner, found in by_owner.items() if not all(meaning.is_whole for meaning in found)}
    others = {owner: found for owner, found in others.items() if not interpreter.is_another_budget(owner)}
    others = {owner: found for owner, found in others.items() if interpreter.is_like_own(owner)} or others
    if own or "" in by_owner:
        found = own or by_owner[""]
        # Beside datasets' numbers, one under an unknown name may be a dataset's too, and is not the run's average.
        beside_datasets = any(meaning.task for meaning in found)
        strangers = own or [meaning for meanings in by_owner.values() for meaning in meanings]
        unknown = [m for m in strangers if beside_datasets and m.is_whole and not interpreter.is_only_own(m.owner)]
        notes = [f"Not checked, since no dataset has that name: {some(m.name for m in unknown)}."] if unknown else []
        left_out = set(map(id, unknown))
        yield from _readings(run, [meaning for meaning in found if id(meaning) not in left_out], beside, notes)
        return
    if len(others) > _MOST_OWNERS_TRIED:
        raise InputError(f"it has no line for {name}, only {some(others)}. Rename the run, or keep only its line.")
    for owner, meanings in others.items():
        yield from _readings(
            run, meanings, beside, [f"No numbers are named after the run, so those of {owner} were taken."]
        )


def _readings(
    run: ScoredRun, meanings: Sequence[Meaning], beside: NDArray[np.bool_] | None, notes: list[str]
) -> Iterator[Claims]:
    given = [meaning for meaning in meanings if meaning.value is not None]
    lacking = [meaning for meaning in given if not meaning.rows.any()]
    blank = [meaning for meaning in meanings if meaning.value is None and meaning.task and meaning.rows.any()]
    averages = [meaning for meaning in given if meaning.is_whole and any(other.task for other in lacking)]
    reasons = {
        "the run has no such rows": lacking,
        "it averages datasets that the run lacks": averages,
        "there is no number": blank,
    }
    notes = [
        *notes,
        *(f"Not checked, since {why}: {some((m.name for m in own), 21)}." for why, own in reasons.items() if own),
    ]
    checked = [meaning for meaning in given if meaning.rows.any() and not (meaning.is_whole and averages)]
    values = [meaning.value or 0.0 for meaning in checked]
    listed = run.table.task.among(*(meaning.task for meaning in checked))
    scope = listed if listed.any() else beside

    def claims(scale: int, decimals: int) -> list[Claim]:
        return [
            _claim(run, own, own.rows if scope is None or own.task else own.rows & scope, scale, decimals)
            for own in checked
        ]

    decimals = decimals_of(values, range(1, 7), 7)
    usual = run.benchmark.decimals if len(values) < _FEW_NUMBERS else 0
    is_average = len(checked) == 1 and checked[0].is_whole and len(run.table.task.values) > 1
    yield Claims(claims(100, max(decimals, usual)), notes, is_average and decimals <= 2)
    if not any(values) or max(values) > 1:
        return
    for places in dict.fromkeys((max(decimals, usual + 2), max(decimals, 2))):
        yield Claims(
            claims(1, places), [*notes, "Their numbers are fractions, not percentages."], is_average and places <= 4
        )


def _weightings(run: ScoredRun, rows: Positions) -> Mapping[str, Scores]:
    """Each row's weight in each kind of average that people take of these rows, by its description."""
    table, benchmark = run.table.take(rows), run.benchmark
    by_row = 1 / table.questions.sizes[table.questions.of_row] if benchmark.has_repeats else np.ones(len(rows))
    if len(table.task.values) == 1 or len(benchmark.means) == 1:
        return {"": by_row}
    # The plain mean comes first, since it is the likelier where both fit.
    means = reversed(list(benchmark.means.items()))
    found = {text: benchmark.mean(table, run.settings, kind).row_weights(table.questions) for kind, text in means}
    for name, tasks in benchmark.task_sets.items():
        if 0 < table.task.count(*tasks) < len(table):
            own = np.flatnonzero(table.task.among(*tasks))
            for kind, text in benchmark.means.items():
                part = table.take(own)
                weights = found[f"{text}, over the {name.capitalize()} datasets"] = np.zeros(len(rows))
                weights[own] = benchmark.mean(part, run.settings, kind).row_weights(part.questions)
    return {**found, "the mean over all rows, so that large datasets weigh more": by_row}


def _claim(run: ScoredRun, meaning: Meaning, chosen: NDArray[np.bool_], scale: int, decimals: int) -> Claim:
    rows, theirs = np.flatnonzero(chosen if chosen.any() else meaning.rows), meaning.value or 0.0
    weightings = _weightings(run, rows)
    # An average may be of numbers that were rounded already.
    tolerance = rounding(decimals) if "" in weightings else 2 * rounding(decimals)

    @functools.cache
    def margin(kind: str) -> float:
        return noise(run.table, rows, weightings[kind])

    def nearest(scores: Scores) -> tuple[str, float]:
        known = ~np.isnan(scores)
        ours = {
            kind: scale * float(own[known] @ scores[known] / (own[known].sum() or 1))
            for kind, own in weightings.items()
        }
        return min(ours.items(), key=lambda entry: max(abs(entry[1] - theirs), tolerance))

    def misses(scores: Scores) -> list[Difference]:
        kind, ours = nearest(scores)
        if abs(ours - theirs) <= tolerance:
            return []
        return [Difference(meaning.name, theirs, round(ours, decimals), scale * margin(kind))]

    def remark(scores: Scores) -> str:
        return f"Their {meaning.name}, {theirs:g}, is {kind}." if (kind := nearest(scores)[0]) else ""

    return Claim(rows, misses, remark)
