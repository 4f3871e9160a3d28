"""`diagnose`: where a run's points went."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lbmetrics.base.notices import counted, warning_lines
from lbmetrics.formats.document import Document, Grid, percent, shortened
from lbmetrics.formats.result import Renderable, Views, data_frame
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.losses import CAUSES, MODELS_OWN, UNKNOWN
from lbmetrics.profiles import flags, get_profile
from lbmetrics.results.report import Report, row_records
from lbmetrics.rows.labels import Positions
from lbmetrics.runs.causes import NO_TEXT, Rescorer, examine, step_that_cures
from lbmetrics.runs.finishing import chosen_rows
from lbmetrics.runs.warning_list import check_of, warning_list

if TYPE_CHECKING:
    from pandas import DataFrame

_LEADING_CAUSES, _EXAMPLES_EACH, _CHARACTERS_SHOWN = 3, 2, 160


@dataclass(frozen=True)
class Loss:
    """All that one cause cost."""

    rows: int
    points: float
    """A fraction of the overall score."""
    description: str
    cure: str
    flags: str = ""
    """The flags that score the run as if it were cured, if there are some."""
    regained: float = 0.0
    """How far those flags raise the whole run's score. It is negative if other rows had gained from the fault."""


class Diagnosis(Renderable):
    """Where a run's points went. Get one from `diagnose`."""

    def __init__(self, rescorer: Rescorer, conditions: Sequence[str] = ()) -> None:
        self._rescorer, self._run, self._is_part = rescorer, rescorer.run, bool(conditions)
        self.report = Report(self._run)
        self._of_row, self._trials = examine(rescorer)
        chosen, notices = chosen_rows(self._run, conditions, self._of_row)
        self._rows = chosen[~self._of_row.among(None)[chosen]]
        self._members = {str(name): self._rows[at] for name, at in self._of_row.take(self._rows).members().items()}
        notices += [] if self._run.text else [NO_TEXT]
        checks = (*self._run.checks, *map(check_of, notices))
        self.warnings = warning_list({self._run.name: checks})

    def __repr__(self) -> str:
        return f"<Diagnosis: {self._headline()}>"

    @cached_property
    def causes(self) -> dict[str, Loss]:
        """Each cause's `rows`, `points`, `description` and `cure`, by its name, the largest first."""
        found = {name: self._loss(name, rows) for name, rows in self._members.items()}
        return dict(sorted(found.items(), key=lambda entry: -entry[1].points))

    @cached_property
    def by_task(self) -> dict[str, dict[str, float]]:
        """The points that each task lost to each cause, as fractions of the overall score."""
        table = self._run.table
        found: dict[str, dict[str, float]] = {}
        for cause in self.causes:
            rows = self._members[cause]
            for task, positions in table.task.take(rows).members().items():
                found.setdefault(task, {})[cause] = self._points(rows[positions])
        return {task: found[task] for task in self._run.benchmark.tasks_by_name if task in found}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Every row that lost points, with its cause, its reply, the answer extracted from that, and the gold."""
        return list(row_records(self._run, self._of_row, self._rows))

    def to_pandas(self) -> DataFrame:
        """A frame of `rows`."""
        return data_frame(self.rows)

    def _points(self, rows: Positions) -> float:
        return math.fsum(self._run.sheet.row_weights[rows] * (1 - self._run.table.score[rows]))

    def _loss(self, cause: str, rows: Positions) -> Loss:
        table, weights, tasks = self._run.table, self._run.sheet.row_weights, self._run.benchmark.tasks_by_name
        cure = _cure(cause, Counter(tasks[name].kind for name in table.task.take(rows)))
        loss = Loss(len(rows), self._points(rows), CAUSES[cause].description, cure)
        if not (step := step_that_cures(cause, rows, self._trials)):
            return loss
        cured = self._rescorer.scores(np.arange(len(table)), get_profile(self._run.settings.profile, **step))
        return replace(loss, flags=flags(step), regained=math.fsum(weights * (cured - table.score)))

    def _headline(self) -> str:
        lost = math.fsum(loss.points for loss in self.causes.values())
        score = f"{self.report.name or 'The run'} scores {self._run.overall_text}."
        if self._is_part:
            whole, part = percent(1 - self.report.overall), counted(len(self._rows), "chosen row")
            return f"{score} It lost {whole} points, and {percent(lost)} of them in {part}."
        return f"{score} It lost {percent(lost)} points in {counted(len(self._rows), 'row')}."

    def _documents(self) -> Iterator[Document]:
        leading = list(self.causes)[:_LEADING_CAUSES]
        advice = [f"{place}. {sentences(self.causes[name])}" for place, name in enumerate(leading, 1)]
        yield Document(self._headline(), [], advice)
        if not leading:
            return
        # Faults of the set-up can be cured, so they are shown even when the model's own mistakes are larger.
        curable = [name for name in self.causes if name not in (*MODELS_OWN, UNKNOWN)][:_LEADING_CAUSES]
        examples = [grid for name in dict.fromkeys((*leading, *curable)) for grid in self._examples(name)]
        more = f"For one cause's rows, add --where cause={(curable or leading)[0]}. --format csv lists every row."
        notes = [more, f"Signature: {self.report.signature}"]
        yield Document("", [grid_of(self.causes), self._task_grid(), *examples], notes, warning_lines(self.warnings))

    def _task_grid(self) -> Grid:
        totals = {task: math.fsum(points.values()) for task, points in self.by_task.items()}
        lines = [
            (task, percent(totals[task]), *(percent(points[name]) if name in points else "-" for name in self.causes))
            for task, points in sorted(self.by_task.items(), key=lambda entry: -totals[entry[0]])
        ]
        return Grid(("Task", "All", *self.causes), lines, title="Points lost, by task and cause")

    def _examples(self, name: str) -> Iterator[Grid]:
        table, text, rows = self._run.table, self._run.text, self._members[name]
        if text is None:
            return
        count = _EXAMPLES_EACH * (5 if len(self.causes) == 1 else 1)
        for row in rows[np.unique(np.linspace(0, len(rows), count, endpoint=False).astype(int))].tolist():
            texts = {"reply": text.reply[row] or "", "gold": " | ".join(text.answers[row])}
            lines = [("row", self._run.relative(table.place(row)))]
            lines += [(key, shortened(value, _CHARACTERS_SHOWN)) for key, value in texts.items()]
            yield Grid((name, f"{table.task[row]}, scored {percent(float(table.score[row]))}"), lines, 2)

    def _views(self) -> Views:
        def rows() -> Iterator[Mapping[str, object]]:
            relative = self._run.relative
            return ({**row, "file": relative(str(row["file"]))} if "file" in row else row for row in self.rows)

        def record() -> dict[str, object]:
            return {
                "overall": self.report.overall,
                "signature": self.report.signature,
                "warnings": list(map(asdict, self.warnings)),
                "causes": {name: asdict(loss) for name, loss in self.causes.items()},
                "by_task": self.by_task,
                "rows": list(rows()),
            }

        def lines() -> Iterator[dict[str, object]]:
            for row in rows():
                yield {key: "\n".join(value) if isinstance(value, list) else value for key, value in row.items()}

        return Views(self._documents, record, lines)


def sentences(loss: Loss) -> str:
    change = percent(loss.regained, signed=True)
    regained = f" Scoring with {loss.flags} changes the run's score by {change}." if loss.flags else ""
    cost = f"That costs {percent(loss.points)} points in {counted(loss.rows, 'row')}."
    return f"{loss.description} {cost} {loss.cure}{regained}"


def grid_of(causes: Mapping[str, Loss]) -> Grid:
    rows = [(name, loss.description, f"{loss.rows:,}", percent(loss.points)) for name, loss in causes.items()]
    return Grid(("Cause", "Meaning", "Rows", "Points"), rows, 2)


def _cure(cause: str, kinds: Counter[AnswerKind]) -> str:
    """Where the rows' answers are of kinds that have different cures, each cure says which kind it is for."""
    kinds_by_cure: dict[str, list[str]] = {}
    for kind, _ in kinds.most_common():
        kinds_by_cure.setdefault(CAUSES[cause].cure_for(kind), []).append(kind.value)
    if len(kinds_by_cure) == 1:
        return next(iter(kinds_by_cure))
    return " ".join(f"For {' or '.join(names)}: {cure}" for cure, names in kinds_by_cure.items())
