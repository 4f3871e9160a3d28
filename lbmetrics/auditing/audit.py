"""`audit`, and what it finds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from lbmetrics.auditing.causes import Cause, causes
from lbmetrics.auditing.checking import check
from lbmetrics.auditing.claims import Difference
from lbmetrics.auditing.their_numbers import readings
from lbmetrics.errors import InputError
from lbmetrics.formats.document import MISSING, Document, Grid, percent, shortened
from lbmetrics.formats.result import Result, Views
from lbmetrics.profiles import Profile
from lbmetrics.runs.causes import MODELS_OWN
from lbmetrics.runs.diagnosis import Diagnosis, Loss, grid_of, sentences
from lbmetrics.runs.evaluation import one_report
from lbmetrics.runs.options import Options, Where
from lbmetrics.runs.report import Report, run_of
from lbmetrics.runs.rescoring import Rescorer

_MOST_DIFFERENCES, _CHARACTERS_SHOWN = 20, 100


@dataclass(frozen=True, repr=False)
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
    _slips: Mapping[str, Loss] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Audit: {shortened(' '.join(self.verdict.split()), 200)}>"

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
            "diagnosis": {name: asdict(loss) for name, loss in self._slips.items()},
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
        grids = [grid_of(self._slips), Grid(("Official rule", "Cure", "Lost", "Rows", "Gained", "Rows"), causes, 2)]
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


def _verdict(found: Audit) -> str:
    overall, parts = found.report.overall, []
    if found.causes:
        parts.append(
            f"It loses {percent(found.lost)} points to format and gains {percent(found.gained)} from loopholes; "
            f"without both it scores {percent(abs(overall + found.lost - found.gained))}."
        )
    for loss in list(found._slips.values())[:1]:
        parts.append(f"Its largest slip costs {percent(loss.points)} points. {loss.description}")
    return " ".join((f"The run scores {percent(overall)}.", *(parts or ["It loses nothing to format."])))


def audit_report(report: Report, against: object) -> Audit:
    if run_of(report).text is None:
        raise InputError(f"{report.name} is a saved report, with no text to audit. Give the predictions.")
    rescorer = Rescorer(run_of(report))
    if against is None:
        slips = {name: loss for name, loss in Diagnosis(report).causes.items() if name not in MODELS_OWN}
        found = Audit(report, "", causes=tuple(causes(rescorer)), _slips=slips)
        return replace(found, verdict=_verdict(found), notes=tuple(map(sentences, list(slips.values())[:3])))
    verdict, switches, misses, notes = check(rescorer, readings(run_of(report), report.name, against))
    return Audit(report, verdict, switches is not None, switches or {}, tuple(misses), notes=tuple(notes))
