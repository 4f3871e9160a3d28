"""`diagnose`: where a run's points went."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import counted
from lbmetrics.formats.document import Document, Grid, percent, shortened
from lbmetrics.formats.result import Result, Views, data_frame
from lbmetrics.profiles import Profile, get_profile
from lbmetrics.runs.causes import CAUSES, MODELS_OWN, NO_TEXT, Trial, examine
from lbmetrics.runs.evaluation import one_report
from lbmetrics.runs.options import Options, Where
from lbmetrics.runs.report import Report, run_of
from lbmetrics.runs.rescoring import Rescorer
from lbmetrics.runs.row_records import row_records
from lbmetrics.runs.selecting import chosen_rows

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


class Diagnosis(Result):
    """Where a run's points went. Get one from `diagnose`."""

    def __init__(self, report: Report, rescorer: Rescorer, conditions: Sequence[str] = ()) -> None:
        self.report, self._run = report, run_of(report)
        self._rescorer, self._is_part = rescorer, bool(conditions)
        self._of_row, self._trials = examine(self._rescorer)
        chosen, notices = chosen_rows(self._run, conditions, self._of_row)
        self._rows = chosen[self._run.table.score[chosen] != 1]
        self._weights = self._run.averages[0].row_weights(self._run.table.questions)
        self.warnings = (*report.warnings, *dict.fromkeys((*notices, *(() if self._run.text else (NO_TEXT,)))))

    def __repr__(self) -> str:
        return f"<Diagnosis: {self._headline()}>"

    @cached_property
    def causes(self) -> dict[str, Loss]:
        """Each cause's `rows`, `points`, `description` and `cure`, by its name, the largest first."""
        found = {}
        for name, rows in self._members.items():
            loss = Loss(len(rows), math.fsum(self._weights[rows] * (1 - self._run.table.score[rows])), *CAUSES[name])
            trial = self._trials.get(name)
            is_curable = trial and trial.regained[rows].any()
            found[name] = (
                replace(loss, flags=_flags(trial), regained=self._gain(trial)) if trial and is_curable else loss
            )
        return dict(sorted(found.items(), key=lambda entry: -entry[1].points))

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Every row that lost points, with its cause, its reply, the answer extracted from that, and the gold."""
        return list(row_records(self._run, self._of_row, self._rows))

    def to_pandas(self) -> Any:
        """A frame of `rows`."""
        return data_frame(self.rows)

    @cached_property
    def _members(self) -> dict[str, NDArray[np.intp]]:
        return {str(name): self._rows[own] for name, own in self._of_row.take(self._rows).members().items()}

    def _gain(self, trial: Trial) -> float:
        scores, profile = self._run.table.score, get_profile(self._run.settings.profile, **trial.options)
        return math.fsum(self._weights * (self._rescorer.scores(np.arange(len(scores)), profile) - scores))

    def _headline(self) -> str:
        lost = math.fsum(loss.points for loss in self.causes.values())
        score = f"{self.report.name or 'The run'} scores {percent(self.report.overall)}."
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
        # Slips can be cured, so they are worth seeing even when the model's own mistakes are larger.
        slips = [name for name in self.causes if name not in MODELS_OWN][:_LEADING_CAUSES]
        examples = [grid for name in dict.fromkeys((*leading, *slips)) for grid in self._examples(name)]
        more = f"For one cause's rows, add --where cause={(slips or leading)[0]}. --format csv lists every row."
        notes = [more, f"Signature: {self.report.signature}"]
        yield Document("", [grid_of(self.causes), *examples], notes, list(map(str, self.warnings)))

    def _examples(self, name: str) -> Iterator[Grid]:
        table, text, rows = self._run.table, self._run.text, self._members[name]
        if text is None:
            return
        count = _EXAMPLES_EACH * (5 if len(self.causes) == 1 else 1)
        for row in rows[np.unique(np.linspace(0, len(rows), count, endpoint=False).astype(int))].tolist():
            texts = {"reply": text.reply[row] or "", "gold": " | ".join(text.answers[row])}
            lines = [
                ("row", table.place(row)),
                *((key, shortened(own, _CHARACTERS_SHOWN)) for key, own in texts.items()),
            ]
            yield Grid((name, f"{table.task[row]}, scored {percent(float(table.score[row]))}"), lines, 2)

    def _views(self) -> Views:
        def record() -> dict[str, object]:
            causes = {name: asdict(loss) for name, loss in self.causes.items()}
            return {
                "overall": self.report.overall,
                "signature": self.report.signature,
                "causes": causes,
                "rows": self.rows,
            }

        def lines() -> Iterator[dict[str, object]]:
            for row in self.rows:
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


def _flags(trial: Trial) -> str:
    stops = [stop.replace("\n", "\\n") for stop in trial.options.get("stop", ())]
    switches = [f"--set {name}={value}" for name, value in trial.options.items() if name != "stop"]
    return " ".join((*switches, *(f"--stop {shlex.quote(stop)}" for stop in stops)))


def diagnose(
    rows_or_paths: object,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    where: Where = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    dataset: object = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool = False,
    **switches: str | None,
) -> Diagnosis:
    """Give each row that lost points one cause, and add up what each cause cost.

    Args:
        rows_or_paths: What `evaluate` takes, or a `Report`. The other arguments are also those of `evaluate`. A
            condition in `where` on the score, status or cause chooses among the rows, whose points stay as they are.

    Returns:
        A `Diagnosis`, with `causes`, `rows`, `render(format)` and `to_pandas()`.

    >>> diagnose([{"task": "hotpotqa", "pred": "Paris<|im_end|>", "answers": ["Paris"]}]).causes["leaked_tokens"].points
    1.0
    """
    return diagnosis_of(rows_or_paths, Options.of(locals()))


def diagnosis_of(given: object, options: Options) -> Diagnosis:
    whole = replace(options, where=options.reading_conditions)
    report = one_report(given, whole, keep_text=True)
    return Diagnosis(report, Rescorer(run_of(report)), options.result_conditions)
