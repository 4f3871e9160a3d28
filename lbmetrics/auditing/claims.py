"""Someone's figures, row scores or Pro summary, as claims about a run's scores."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbmetrics.auditing.number_formats import UNNAMED_LINE, Keys, Lines, Number, cell_value, reader_for, simplified
from lbmetrics.auditing.search import T4_UNCHECKED, Claim, Claims, Difference
from lbmetrics.base.notices import counted, some
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.path_patterns import data_suffix
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats, Marks, Table, mean
from lbmetrics.runs.checks import EMBEDDED_TOLERANCE, RowReading, both_means, rounding_error, row_readings
from lbmetrics.runs.run import Run
from lbmetrics.suites.conventions import OVER_QUESTIONS, Mean, equal_weights
from lbmetrics.suites.pro import SUMMARY_GROUP, SUMMARY_TASKS

NO_NUMBERS = "no_numbers"
KINDS_OF_FILE = "a result.json, a result.txt, a table of scores, a Pro summary, or rows with a `score` or `metric`"
_NAMES_SHOWN = 21
_ROWS_A_CLAIM = 25  # so that a wrong guess is found out after a few rows
_Z = 1.96
_OVERALL, _OF_TASK = "average_overall_metric", "average_primary_task_metric/{}"


def no_numbers(run: Run) -> InputError:
    return InputError(f"there is no number for {run.name or 'this run'}'s rows. Give {KINDS_OF_FILE}.", code=NO_NUMBERS)


def _decimals(numbers: Collection[float], usual: Iterable[int], otherwise: int) -> int:
    """The decimal places to which someone's numbers seem rounded."""
    return next((n for n in usual if all(round(value, n) == value for value in numbers)), otherwise)


def _noise(table: Table, rows: Positions, weights: Floats) -> float:
    """The 95% margin of the gap between this weighted mean and another run's that is as uncertain."""
    part, variance = table.take(rows), 0.0
    means, shares = part.questions.means(part.score), np.bincount(part.questions.of_row, weights / weights.sum())
    for task_questions in part.questions.labels(part.task).members().values():
        spread = means[task_questions].var(ddof=1) if len(task_questions) > 1 else means.var()
        variance += float(spread * (shares[task_questions] ** 2).sum())
    return _Z * math.sqrt(2 * variance)


# Figures: a number for each dataset, label or average.


class _RunNames:
    """The names that stand for a run or some of its rows in someone's file, in `simplified` form."""

    def __init__(self, run: Run) -> None:
        self._run, self._reader = run, reader_for(run)
        self.everything: Marks = np.ones(len(run.table), bool)
        self._paths = {origin: Path(origin.file).absolute() for origin in run.table.origin.values if origin.file}
        self._origins = {simplified(name): set(run.table.origin.values) for name in (run.name, *run.name.split("/"))}
        for origin, path in self._paths.items():
            for part in path.parts[-3:]:
                self._origins.setdefault(self._without_task(part), set()).add(origin)
        self._origins.pop("", None)

    def line_rows(self, line: Keys) -> Marks | None:
        """A line is the run's if it has the run's name, or that of one of its files or the two folders above."""
        whole = simplified("".join(line))
        names = [whole] if whole in self._origins else list(map(simplified, "/".join(line).split("/")))
        if not all(name in self._origins for name in names):
            return None
        return self._run.table.origin.among(*set.intersection(*(self._origins[name] for name in names)))

    def is_other_run(self, line: Keys) -> bool:
        """Whether a line names a run whose files lie beside this one's."""
        return any(simplified(name) in self._sibling_names for name in ("".join(line), *line))

    def figure_rows(self, number: Number) -> Marks | None:
        """`None` if one of its labels is unknown."""
        if not all(label in self._rows_by_label for label in number.labels):
            return None
        rows = self._run.table.task.among(number.task) if number.task else self.everything
        return functools.reduce(np.logical_and, (self._rows_by_label[label] for label in number.labels), rows)

    def rows_beside(self, path: Path) -> Marks:
        """The rows that a file of results lies with: those in its folder, of the task and length in its name."""
        table, (task, rest) = self._run.table, self._reader.split_task(path.name)
        order, lengths = self._run.sheet.length_labels
        in_folder = (origin for origin, file in self._paths.items() if file.parent == path.absolute().parent)
        of_length = lengths.among(*(name for name in order if simplified(name) == simplified(rest)))
        return _narrowed(self.everything, table.task.among(task), of_length, table.origin.among(*in_folder))

    def _without_task(self, name: str) -> str:
        return simplified(self._reader.split_task(name)[1])

    @functools.cached_property
    def _sibling_names(self) -> set[str]:
        names: set[str] = set()
        for folder, file_name in {path.parent: path.name for path in self._paths.values()}.items():
            with suppress(OSError):
                names.update(file.name for file in folder.iterdir() if data_suffix(file))
                names.update(other.name for other in folder.parent.iterdir() if os.path.isfile(other / file_name))
        return set(map(self._without_task, names)) - {"", *self._origins}

    @functools.cached_property
    def _rows_by_label(self) -> dict[str, Marks]:
        """The rows of each length, language, category and so on."""
        order, lengths = self._run.sheet.length_labels
        found = {simplified(length): lengths.among(length) for length in order}
        for average in self._run.averages[1:]:
            if self._run.benchmark.column_of(average.breakdown):
                found.setdefault(simplified(average.name), average.row_weights(self._run.table.questions) > 0)
        return found


def _narrowed(rows: Marks, *choices: Marks) -> Marks:
    """Applies each filter in turn, and skips one that would leave no rows."""
    for chosen in choices:
        if (rows & chosen).any():
            rows = rows & chosen
    return rows


def figure_claims(run: Run, lines: Lines, path: Path | None, *, is_shared: bool) -> Iterator[Claims]:
    """The run's numbers as percentages and, if they can be, as fractions.

    In a file that `is_shared` by several runs, only the numbers under this run's name count.
    """
    names = _RunNames(run)
    ours = {line: rows for line in lines if (rows := names.line_rows(line)) is not None}
    if not run.name and len(lines) == 1:  # rows in memory have no name to look for
        ours = dict.fromkeys(lines, names.everything)
    others = [line for line in lines if not is_shared and line not in ours and any(n.is_filled for n in lines[line])]
    strays, unknown = [line for line in others if not names.is_other_run(line)], list[Number]()
    if () in lines and not is_shared and strays == others:
        strays = [line for line in strays if line]
        if not ours:  # the file is this run's alone, so what stands under another name may be its number too
            unknown, strays = [number for line in strays for number in lines[line]], []
        ours[()] = names.everything
    if not ours and others:
        message = f"there is no number for {run.name or 'this run'}, only for {some(map(_line_name, others))}."
        raise InputError(f"{message} Give the run's numbers its name, or no name.", code=NO_NUMBERS)

    figures = []
    for line, line_rows in ours.items():
        for number in lines[line]:
            if (rows := names.figure_rows(number)) is None:
                unknown.append(number)
            else:
                figures.append((number, rows & line_rows))
    figures, notes, not_compared = _comparable(run, figures, unknown)
    figures = _in_scope(run, figures, names.rows_beside(path) if path else names.everything)

    values = [number.value or 0.0 for number, _ in figures]
    decimals = _decimals(values, range(1, 7), 7)
    is_average = len(figures) == 1 and figures[0][0].is_overall and len(run.table.task.values) > 1
    # One round number does not show that it was rounded, so it is held to the benchmark's usual places.
    units = {100: max(decimals, run.benchmark.reporting.decimals if len(values) == 1 else 0)}
    if any(values) and max(values) <= 1:
        units[1] = max(decimals, 2)
    for scale, places in units.items():
        yield Claims(
            [_figure_claim(run, number, np.flatnonzero(rows), scale, places) for number, rows in figures],
            notes if scale == 100 else [*notes, "Their numbers are fractions, not percentages."],
            is_one_average=is_average and decimals <= (2 if scale == 100 else 4),
            not_compared=not_compared,
            other_lines=frozenset(map(_line_name, strays)),
        )


def _line_name(line: Keys) -> str:
    return "/".join(line) or UNNAMED_LINE


def _comparable(
    run: Run, figures: Sequence[tuple[Number, Marks]], unknown: Sequence[Number]
) -> tuple[list[tuple[Number, Marks]], list[str], int]:
    """The figures that can be compared, notes that name all the others, and how many of those should have been."""
    extras = [number for number in unknown if number.is_extra and not number.unread]
    unknown = [number for number in unknown if not number.is_extra and number.is_filled]
    if unknown and all(number.is_overall for number, _ in figures):
        # An average among unknown names may be of anything, such as latencies.
        message = f"no dataset has the name {some(number.name for number in unknown)}."
        raise InputError(f"{message} `lbmetrics tasks` lists the names to use.", code=NO_NUMBERS)
    given, selection = [(number, rows) for number, rows in figures if number.value is not None], run.settings.scope
    lacking = [number for number, rows in given if not rows.any()]
    unread = [number for number, rows in figures if number.unread and (rows.any() or not selection)]
    averages = [number for number, _ in given if number.is_overall and any(other.task for other in lacking)]
    comparable = [(number, rows) for number, rows in given if rows.any() and number not in averages]
    if not comparable and not unread:
        raise no_numbers(run)
    reasons = {
        "no dataset has that name": unknown,
        f"the {'selection' if selection else 'run'} has no such rows": lacking,
        "it averages datasets that the run lacks": averages,
        "there is no number": [n for n, rows in figures if n.task and rows.any() and not n.is_filled],
        "the cell is not a plain number": [n._replace(name=f"{n.name} ({brief(n.unread)})") for n in unread],
    }
    notes = [
        f"Not checked, since {why}: {some((number.name for number in numbers), _NAMES_SHOWN)}."
        for why, numbers in reasons.items()
        if numbers
    ]
    if unknown:
        notes.append("Give those numbers a name that `lbmetrics tasks` lists, or remove them.")
    if extras:
        notes.append(f"Not taken for scores: {some(dict.fromkeys(n.name.rpartition('/')[2] for n in extras))}.")
    # Numbers for the tasks that the caller's own selection leaves out were not asked about.
    wanted = [number for number in lacking if not selection or number.task in selection]
    not_compared = len(unknown) + len(unread) + (len(wanted) + len(averages) if wanted else 0)
    return comparable, notes, not_compared


def _in_scope(run: Run, figures: Sequence[tuple[Number, Marks]], beside: Marks) -> list[tuple[Number, Marks]]:
    """A figure is of the rows that its file lies with. An average is of the datasets that the file lists, if any."""
    listed = [_narrowed(run.table.task.among(number.task), beside) for number, _ in figures if number.task]
    scope = np.logical_or.reduce(listed) if listed else beside
    # Where each length has its own file, the length tells their numbers apart.
    lengths = run.table.length.take(np.flatnonzero(beside)).values
    is_one_length = len(lengths) == 1 < len(run.table.length.values) and isinstance(lengths[0], str)
    suffix = f" at {lengths[0]}" if is_one_length else ""
    return [(number._replace(name=number.name + suffix), _narrowed(rows, scope)) for number, rows in figures]


def _weightings(run: Run, rows: Positions) -> Mapping[str, Floats]:
    """Each row's weight in each kind of average that people take of these rows, by its description."""
    table, benchmark = run.table.take(rows), run.benchmark

    def weights(kind: Mean, part: Table = table) -> Floats:
        return replace(run.sheet, table=part, mean=kind).row_weights

    if len(table.task.values) == 1 or not any(kind.weights for kind in benchmark.means.values()):
        return {"": weights(OVER_QUESTIONS)}
    # The plain mean comes first, since it is the likelier where several fit.
    kinds = sorted(benchmark.means.values(), key=lambda kind: kind.weights is not equal_weights)
    found = {kind.description: weights(kind) for kind in kinds}
    for name, tasks in benchmark.reporting.task_sets.items():
        if 0 < len(set_rows := np.flatnonzero(table.task.among(*tasks))) < len(table):
            for kind in benchmark.means.values():
                in_set = np.bincount(set_rows, weights(kind, table.take(set_rows)), len(rows))
                found[f"{kind.description}, over the {name.capitalize()} datasets"] = in_set.astype(np.float64)
    return {**found, "the mean over all rows, so that large datasets weigh more": weights(OVER_QUESTIONS)}


def _figure_claim(run: Run, number: Number, rows: Positions, scale: int, decimals: int) -> Claim:
    name, theirs, weightings = number.name, number.value or 0.0, _weightings(run, rows)
    # An average may be of numbers that were rounded already.
    tolerance = rounding_error(decimals) if "" in weightings else 2 * rounding_error(decimals)
    margin = functools.cache(lambda kind: scale * _noise(run.table, rows, weightings[kind]))

    def nearest(scores: Floats) -> tuple[str, float]:
        known = ~np.isnan(scores)
        ours = {
            kind: scale * float(weights[known] @ scores[known] / (weights[known].sum() or 1))
            for kind, weights in weightings.items()
        }
        return min(ours.items(), key=lambda entry: max(abs(entry[1] - theirs), tolerance))

    def misses(scores: Floats) -> list[Difference]:
        kind, ours = nearest(scores)
        return [Difference(name, theirs, round(ours, decimals), margin(kind))] if abs(ours - theirs) > tolerance else []

    def remark(scores: Floats) -> str:
        return f"Their {name}, {theirs:g}, is {kind}." if (kind := nearest(scores)[0]) else ""

    return Claim(rows, misses, remark, scale=scale)


# A score for each row.


def row_claims(run: Run, scores: Sequence[float | None] | Floats, of_other_rows: int = 0) -> Iterator[Claims]:
    """Each way to read their score for each of the run's rows. They have `of_other_rows` more, which the run lacks."""
    table, stored = run.table, np.array(scores, np.float64)
    checked = np.flatnonzero(~np.isnan(stored))
    if not len(checked):
        return
    notes = []
    if len(checked) < len(table):
        notes.append(f"They have no score for {counted(len(table) - len(checked), 'row')}.")
    if of_other_rows:
        notes.append(f"Not checked, since the run has no such rows: {counted(of_other_rows, 'score')}.")
    if taken := table.basis.take(checked).count("judge", "stored"):
        notes.append(f"In {counted(taken, 'row')} our score is the file's own, since it could not be computed here.")
    parts = [
        checked[members[start : start + _ROWS_A_CLAIM]]
        for members in table.task.take(checked).members().values()
        for start in range(0, len(members), _ROWS_A_CLAIM)
    ]

    def misses(reading: RowReading, rows: Positions, our_scores: Floats) -> list[Difference]:
        ours = np.nan_to_num(our_scores)
        differs = reading.differs(rows, ours)
        return [
            Difference(f"{table.task[row]}: {run.relative(table.place(row))}", float(stored[row]), score)
            for row, score in zip(rows[differs].tolist(), (reading.scale * ours[differs]).tolist(), strict=True)
        ]

    for reading in row_readings(run.sheet, stored):
        yield Claims(
            [Claim(rows, functools.partial(misses, reading, rows), None, len(rows), reading.scale) for rows in parts],
            [both_means(run.sheet, reading), *notes, *([T4_UNCHECKED] if reading.is_open.any() else [])],
            not_compared=of_other_rows,
        )


# A LongBench Pro summary.


def _flattened(summary: Mapping[str, object], prefix: str = "") -> dict[str, float]:
    found = {}
    for key, value in summary.items():
        if isinstance(value, Mapping):
            found.update(_flattened(value, f"{prefix}{key}/"))
        elif key != "fail_samples_num" and (number := cell_value(value)) is not None:
            found[f"{prefix}{key}"] = number
    return found


def summary_claims(run: Run, summary: Mapping[str, object]) -> Claims:
    """Each primary task by itself, which is quick to refute, and then all the numbers together."""
    table, theirs = run.table, _flattened(summary)
    their_t4 = theirs.get(_OF_TASK.format(SUMMARY_GROUP))
    # A T4 of 0, or none, is a port that does not score it, and no embedder's doing.
    lacks_t4 = their_t4 == 0 or (their_t4 is None and any(name.startswith(_OF_TASK.format("")) for name in theirs))
    t4_unknown = bool(run.leaderboard_range) and "rouge-only" not in str(summary.get("signature")) and not lacks_t4
    tolerance = rounding_error(_decimals(theirs.values(), (3, 4, 6), 15))
    tolerance = max(tolerance, EMBEDDED_TOLERANCE) if run.embedder else tolerance

    def margin_of(rows: Positions) -> float:
        return _noise(table, rows, 1 / table.questions.sizes[table.questions.of_row[rows]])

    def task_claim(name: str, rows: Positions) -> Claim:
        means, margin = table.take(rows).questions.means, margin_of(rows)

        def misses(scores: Floats) -> list[Difference]:
            ours = mean(means(scores))
            return [] if abs(ours - theirs[name]) <= tolerance else [Difference(name, theirs[name], ours, margin)]

        return Claim(rows, misses, numbers=0)  # the claim about all the numbers counts this one too

    def summarised(scores: Floats, t4: float | None = None) -> dict[str, float]:
        whole = scores.copy() if t4 is None else np.where(table.task.among(*SUMMARY_TASKS), t4, scores)
        kept = replace(table, score=whole).take(np.flatnonzero(~np.isnan(scores)))
        return _flattened(replace(run.sheet, table=kept).official()) if len(kept) else {}

    def all_misses(scores: Floats) -> list[Difference]:
        ours = summarised(scores)
        low, high = (summarised(scores, 0.0), summarised(scores, 1.0)) if t4_unknown else (ours, ours)
        if their_t4 is not None and t4_unknown and low:  # their own T4 figure fixes the overall one
            low[_OVERALL] = high[_OVERALL] = summarised(scores, their_t4)[_OVERALL]
        slack = 2 * tolerance if t4_unknown else tolerance  # their T4 figure is rounded too
        return [
            Difference(name, value, (low if low.get(name) == high.get(name) else ours).get(name), margins.get(name))
            for name, value in theirs.items()
            if not low.get(name, math.inf) - slack <= value <= high.get(name, 0) + slack
        ]

    everything = np.arange(len(table))
    margins = {_OVERALL: margin_of(everything)}
    claims = [
        task_claim(_OF_TASK.format(group), rows)
        for group, rows in table.group.members().items()
        if _OF_TASK.format(group) in theirs and not (t4_unknown and group == SUMMARY_GROUP)
    ]
    return Claims([*claims, Claim(everything, all_misses, numbers=len(theirs))], [T4_UNCHECKED] if t4_unknown else [])
