"""Someone's figures for a run, by dataset, label or average, as claims."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbmetrics.auditing.number_formats import UNNAMED_LINE, Keys, Lines, Number, NumberReader, simplified
from lbmetrics.auditing.search import Claim, Claims, Difference, Scores, decimals_of, noise
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.path_patterns import data_suffix
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Marks, Table
from lbmetrics.runs.checks import rounding_error
from lbmetrics.runs.run import Run
from lbmetrics.suites.scoresheet import OVER_QUESTIONS, Mean, equal_weights

NO_NUMBERS = "no_numbers"
_FEW_NUMBERS = 2  # one round number does not show that it was rounded
_NAMES_SHOWN = 21
# The titles of the columns in LongBench's paper and OpenCompass, where ours differ.
_PAPER_LABELS = {
    "en": "english",
    "zh": "chinese",
    "singledocqa": "singledocumentqa",
    "multidocqa": "multidocumentqa",
    "fewshotlearning": "fewshot",
    "synthetictasks": "synthetic",
    "codecompletion": "code",
}


class RunNames:
    """The names that stand for a run or some of its rows in someone's file, in `simplified` form."""

    def __init__(self, run: Run, reader: NumberReader) -> None:
        self.run, self._reader = run, reader
        self.everything: Marks = np.ones(len(run.table), bool)
        self._paths = {origin: Path(origin.file).absolute() for origin in run.table.origin.values if origin.file}
        self._origins_by_name = {
            simplified(name): set(run.table.origin.values) for name in (run.name, *run.name.split("/"))
        }
        for origin, path in self._paths.items():
            for part in path.parts[-3:]:
                self._origins_by_name.setdefault(self._without_task(part), set()).add(origin)
        self._origins_by_name.pop("", None)

    def line_rows(self, line: Keys) -> Marks | None:
        """A line is the run's if it has the run's name, or that of one of its files or the two folders above."""
        whole = simplified("".join(line))
        names = [whole] if whole in self._origins_by_name else [simplified(part) for part in "/".join(line).split("/")]
        if not all(name in self._origins_by_name for name in names):
            return None
        return self.run.table.origin.among(*set.intersection(*(self._origins_by_name[name] for name in names)))

    def is_other_run(self, line: Keys) -> bool:
        """Whether a line names a run whose files lie beside this one's."""
        return any(simplified(name) in self._sibling_names for name in ("".join(line), *line))

    def figure_rows(self, number: Number) -> Marks | None:
        """`None` if one of its labels is unknown."""
        rows = self.run.table.task.among(number.task) if number.task else self.everything
        for label in number.labels:
            if (labelled := self._rows_by_label.get(_PAPER_LABELS.get(label, label))) is None:
                return None
            rows = rows & labelled
        return rows

    def rows_beside(self, path: Path) -> Marks:
        """The rows that a file of results lies with: those in its folder, of the task and length in its name."""
        task, rest = self._reader.split_task(path.name)
        order, lengths = self.run.sheet.length_labels
        in_folder = (origin for origin, file in self._paths.items() if file.parent == path.absolute().parent)
        rows = _narrowed(self.everything, self.run.table.task.among(task))
        rows = _narrowed(rows, lengths.among(*(name for name in order if simplified(name) == simplified(rest))))
        return _narrowed(rows, self.run.table.origin.among(*in_folder))

    def _without_task(self, name: str) -> str:
        return simplified(self._reader.split_task(name)[1])

    @functools.cached_property
    def _sibling_names(self) -> set[str]:
        names: set[str] = set()
        for folder, file_name in {path.parent: path.name for path in self._paths.values()}.items():
            with suppress(OSError):
                names.update(file.name for file in folder.iterdir() if data_suffix(file))
                names.update(other.name for other in folder.parent.iterdir() if os.path.isfile(other / file_name))
        return set(map(self._without_task, names)) - {"", *self._origins_by_name}

    @functools.cached_property
    def _rows_by_label(self) -> dict[str, Marks]:
        """The rows of each length, language, category and so on."""
        order, lengths = self.run.sheet.length_labels
        found = {simplified(length): lengths.among(length) for length in order}
        for average in self.run.averages[1:]:
            if self.run.benchmark.column_of(average.breakdown):
                found.setdefault(simplified(average.name), average.row_weights(self.run.table.questions) > 0)
        return found


def _narrowed(rows: Marks, chosen: Marks) -> Marks:
    """The chosen ones among the rows, or all the rows if none is chosen."""
    return both if (both := rows & chosen).any() else rows


def figure_claims(names: RunNames, lines: Lines, path: Path | None, *, is_shared: bool) -> Iterator[Claims]:
    """Each way to read the run's numbers. In a file that `is_shared` by runs, only those under its name count."""
    named = {line: rows for line in lines if line and (rows := names.line_rows(line)) is not None}
    if not names.run.name and len(lines) == 1 and () not in lines:  # rows in memory have no name to look for
        named = dict.fromkeys(lines, names.everything)
    own = dict(named)
    others = [] if is_shared else [line for line in lines if line not in own and any(map(_is_filled, lines[line]))]
    strays = [line for line in others if not names.is_other_run(line)]
    if () in lines and not is_shared and strays == others:
        own[()] = names.everything
        strays = [line for line in strays if line]
    if not own and others:
        only = some("/".join(line) or UNNAMED_LINE for line in others)
        message = f"there is no number for {names.run.name or 'this run'}, only for {only}."
        raise InputError(f"{message} Give the run's numbers its name, or no name.", code=NO_NUMBERS)

    figures, unknown = [], []
    for line, line_rows in own.items():
        for number in lines[line]:
            if (rows := names.figure_rows(number)) is None:
                unknown.append(number)
            else:
                figures.append((number, rows & line_rows))
    if not named:  # the file is this run's alone, so what stands under another name may be its number too
        unknown += [number for line in strays for number in lines[line]]
        strays = []
    other_lines = frozenset("/".join(line) or UNNAMED_LINE for line in strays)
    beside = names.rows_beside(path) if path else names.everything
    for claims in _readings(names.run, figures, unknown, beside):
        yield replace(claims, other_lines=other_lines)


def _is_filled(number: Number) -> bool:
    return number.value is not None or bool(number.unread and number.task)


def _readings(
    run: Run, figures: Sequence[tuple[Number, Marks]], unknown: Sequence[Number], beside: Marks
) -> Iterator[Claims]:
    """As percentages and, if they can be, as fractions. The notes name every number that is not compared."""
    extras = [number for number in unknown if number.is_extra and not number.unread]
    unknown = [number for number in unknown if not number.is_extra and _is_filled(number)]
    if unknown and all(number.is_overall for number, _ in figures):
        # An average among unknown names may be of anything, such as latencies.
        message = f"no dataset has the name {some(number.name for number in unknown)}."
        raise InputError(f"{message} `lbmetrics tasks` lists the names to use.", code=NO_NUMBERS)
    given = [(number, rows) for number, rows in figures if number.value is not None]
    lacking = [number for number, rows in given if not rows.any()]
    unread = [number for number, rows in figures if number.unread and (rows.any() or not run.settings.scope)]
    blank = [number for number, rows in figures if number.task and rows.any() and not _is_filled(number)]
    averages = [number for number, _ in given if number.is_overall and any(other.task for other in lacking)]
    # Numbers for the tasks that the caller's own selection leaves out were not asked about.
    wanted = [number for number in lacking if not run.settings.scope or number.task in run.settings.scope]
    not_compared = len(unknown) + len(unread) + (len(wanted) + len(averages) if wanted else 0)
    reasons = {
        "no dataset has that name": unknown,
        f"the {'selection' if run.settings.scope else 'run'} has no such rows": lacking,
        "it averages datasets that the run lacks": averages,
        "there is no number": blank,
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

    checked = _in_scope(run, [(n, rows) for n, rows in given if rows.any() and n not in averages], beside)
    values = [number.value or 0.0 for number, _ in checked]
    decimals = decimals_of(values, range(1, 7), 7)
    usual = run.benchmark.reporting.decimals if len(values) < _FEW_NUMBERS else 0
    is_average = len(checked) == 1 and checked[0][0].is_overall and len(run.table.task.values) > 1

    def claims(scale: int, places: int, is_rounded: bool, *more_notes: str) -> Claims:
        found = [_claim(run, number, np.flatnonzero(rows), scale, places) for number, rows in checked]
        return Claims(found, [*notes, *more_notes], is_average and is_rounded, not_compared)

    if not checked and not unread:
        return
    yield claims(100, max(decimals, usual), decimals <= 2)
    if any(values) and max(values) <= 1:
        for places in dict.fromkeys((max(decimals, usual + 2), max(decimals, 2))):
            yield claims(1, places, places <= 4, "Their numbers are fractions, not percentages.")


def _in_scope(run: Run, figures: Sequence[tuple[Number, Marks]], beside: Marks) -> list[tuple[Number, Marks]]:
    """A figure is of the rows that its file lies with. An average is of the datasets that the file lists, if any."""
    listed = [_narrowed(run.table.task.among(number.task), beside) for number, _ in figures if number.task]
    scope = np.logical_or.reduce(listed) if listed else beside
    # Where each length has its own file, the length tells their numbers apart.
    lengths = run.table.length.take(np.flatnonzero(beside)).values
    is_one_length = len(lengths) == 1 < len(run.table.length.values) and isinstance(lengths[0], str)
    suffix = f" at {lengths[0]}" if is_one_length else ""
    return [(number._replace(name=number.name + suffix), _narrowed(rows, scope)) for number, rows in figures]


def _row_weights(run: Run, table: Table, mean: Mean) -> Scores:
    return run.benchmark.scoresheet(table, run.settings, mean).row_weights


def _weightings(run: Run, rows: Positions) -> Mapping[str, Scores]:
    """Each row's weight in each kind of average that people take of these rows, by its description."""
    table, benchmark = run.table.take(rows), run.benchmark
    by_row = _row_weights(run, table, OVER_QUESTIONS)
    if len(table.task.values) == 1 or not any(mean.weights for mean in benchmark.means.values()):
        return {"": by_row}
    # The plain mean comes first, since it is the likelier where several fit.
    means = sorted(benchmark.means.values(), key=lambda mean: mean.weights is not equal_weights)
    found = {mean.description: _row_weights(run, table, mean) for mean in means}
    for name, tasks in benchmark.reporting.task_sets.items():
        if 0 < table.task.count(*tasks) < len(table):
            set_rows = np.flatnonzero(table.task.among(*tasks))
            for mean in benchmark.means.values():
                weights = found[f"{mean.description}, over the {name.capitalize()} datasets"] = np.zeros(len(rows))
                weights[set_rows] = _row_weights(run, table.take(set_rows), mean)
    return {**found, "the mean over all rows, so that large datasets weigh more": by_row}


def _claim(run: Run, number: Number, rows: Positions, scale: int, decimals: int) -> Claim:
    name, theirs, weightings = number.name, number.value or 0.0, _weightings(run, rows)
    # An average may be of numbers that were rounded already.
    tolerance = rounding_error(decimals) if "" in weightings else 2 * rounding_error(decimals)

    @functools.cache
    def margin(kind: str) -> float:
        return noise(run.table, rows, weightings[kind])

    def nearest(scores: Scores) -> tuple[str, float]:
        known = ~np.isnan(scores)
        ours = {
            kind: scale * float(weights[known] @ scores[known] / (weights[known].sum() or 1))
            for kind, weights in weightings.items()
        }
        return min(ours.items(), key=lambda entry: max(abs(entry[1] - theirs), tolerance))

    def misses(scores: Scores) -> list[Difference]:
        kind, ours = nearest(scores)
        if abs(ours - theirs) <= tolerance:
            return []
        return [Difference(name, theirs, round(ours, decimals), scale * margin(kind))]

    def remark(scores: Scores) -> str:
        return f"Their {name}, {theirs:g}, is {kind}." if (kind := nearest(scores)[0]) else ""

    return Claim(rows, misses, remark, scale=scale)
