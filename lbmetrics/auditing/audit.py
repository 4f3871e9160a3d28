"""`audit`, and what it finds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from lbmetrics.auditing.causes import Cause, causes
from lbmetrics.auditing.checking import check
from lbmetrics.auditing.claims import Difference
from lbmetrics.auditing.rescoring import Rescorer
from lbmetrics.auditing.their_numbers import readings
from lbmetrics.errors import InputError
from lbmetrics.formats.document import MISSING, Document, Grid, percent
from lbmetrics.formats.result import Result, Views
from lbmetrics.profiles import Profile
from lbmetrics.runs.evaluation import one_report
from lbmetrics.runs.options import Options, Where
from lbmetrics.runs.report import Report, run_of

_MOST_DIFFERENCES, _CHARACTERS_SHOWN = 20, 100


@dataclass(frozen=True)
class Audit(Result):
    report: Report
    verdict: str
    """The finding, in words."""
    explained: bool = True
    switches: Mapping[str, str] = field(default_factory=dict)
    """With `against`: the smallest set of switches that reproduces those numbers."""
    differences: tuple[Difference, ...] = ()
    """When none does: the numbers that still differ under the closest set, the furthest first."""
    causes: tuple[Cause, ...] = ()
    """Without `against`: what the run loses to format and gains from loopholes."""
    notes: tuple[str, ...] = ()

    @property
    def lost(self) -> float:
        return math.fsum(cause.lost for cause in self.causes)

    @property
    def gained(self) -> float:
        return math.fsum(cause.gained for cause in self.causes)

    def _views(self) -> Views:
        summary = {"explained": self.explained, "verdict": self.verdict}
        causes, differences = list(map(asdict, self.causes)), list(map(asdict, self.differences))
        record = {
            **summary,
            "switches": self.switches,
            "signature": self.report.signature,
            "overall": self.report.overall,
            **({"lost": self.lost, "gained": self.gained} if causes else {}),
            "causes": causes,
            "differences": differences,
            "notes": self.notes,
        }
        flat = [{name: value for name, value in cause.items() if name != "examples"} for cause in causes]
        document = Document(self.verdict, self._grids(), [*self.notes, f"Signature: {self.report.signature}"])
        return Views(lambda: [document], lambda: record, lambda: flat or differences or [{**summary, **self.switches}])

    def _grids(self) -> list[Grid]:
        causes = [
            (c.description, c.switch, percent(c.lost), f"{c.rows_lost:,}", percent(c.gained), f"{c.rows_gained:,}")
            for c in self.causes
        ]
        grids = [Grid(("Cause", "Cure", "Lost", "Rows", "Gained", "Rows"), causes, 2)]
        for cause in self.causes:
            for row in cause.examples:
                reply, gold = row.reply_end[-_CHARACTERS_SHOWN:], " | ".join(row.answers)[:_CHARACTERS_SHOWN]
                headers = (f"{cause.switch}: {row.before:.2f} to {row.after:.2f}", row.task)
                grids.append(Grid(headers, [("row", row.place), ("reply ends", reply), ("gold", gold)], 2))
        differences = [
            (miss.name, f"{miss.theirs:.8g}", MISSING if miss.ours is None else f"{miss.ours:.8g}")
            for miss in self.differences[:_MOST_DIFFERENCES]
        ]
        grids.append(Grid(("Number", "Theirs", "Ours"), differences, 1, "The largest differences"))
        return [grid for grid in grids if grid.rows]


def audit(
    rows_or_paths: object,
    against: object = None,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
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
) -> Audit:
    """Find what a run loses to format and gains from loopholes or, with `against`, how other numbers for it were made.

    Args:
        rows_or_paths: What `evaluate` takes. The other arguments, but for `against`, are also those of `evaluate`.
        against: The path or contents of a result.json or a Pro summary, v2's result.txt, a report, a file of row
            scores, or `"rows"` for the scores in the run's own files.

    Returns:
        An `Audit`, whose `verdict` is the finding in words.

    >>> audit([{"task": "trec", "pred": "a\\nb", "answers": ["a"], "all_classes": ["a", "b"]}], {"trec": 50}).switches
    {'first_line': 'off'}
    """
    return audit_report(one_report(rows_or_paths, Options.of(locals()), keep_text=True), against)


def audit_report(report: Report, against: object) -> Audit:
    if run_of(report).text is None:
        raise InputError(f"{report.name} is a saved report, with no text to audit. Give the predictions.")
    rescorer = Rescorer(run_of(report))
    if against is None:
        found = Audit(report, "", causes=tuple(causes(rescorer)))
        verdict = (
            f"The run scores {100 * report.overall:.2f}. It loses {100 * found.lost:.2f} points to format and gains "
            f"{100 * found.gained:.2f} from loopholes; without both it scores "
            f"{100 * abs(report.overall + found.lost - found.gained):.2f}."
        )
        return Audit(report, verdict, causes=found.causes)
    verdict, switches, misses, notes = check(rescorer, readings(run_of(report), report.name, against))
    return Audit(report, verdict, switches is not None, switches or {}, tuple(misses), notes=tuple(notes))
