"""What `audit` finds."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from lbmetrics.auditing.claims import Claims, Difference
from lbmetrics.auditing.loopholes import Cause, causes
from lbmetrics.auditing.result_files import Ownership, result_files
from lbmetrics.auditing.stored_results import own_readings
from lbmetrics.auditing.their_numbers import NO_NUMBERS, readings
from lbmetrics.auditing.verdicts import verdict_on
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import MISSING, Document, Grid, percent, shortened
from lbmetrics.formats.result import Result, Views
from lbmetrics.metrics.losses import MODELS_OWN, UNKNOWN
from lbmetrics.results.diagnosis import Diagnosis, Loss, grid_of, sentences
from lbmetrics.results.report import Report, report_of
from lbmetrics.runs.checks.stored_scores import OWN_RESULT
from lbmetrics.runs.rescoring import Rescorer
from lbmetrics.runs.run import Run, warnings_of

OWN_NUMBERS = "rows"
"""As `against`: the run's own numbers, wherever they are."""
_MOST_DIFFERENCES, _CHARACTERS_SHOWN = 20, 100


@dataclass(frozen=True, repr=False)
class Audit(Result):
    report: Report
    verdict: str
    """The finding, in words."""
    explained: bool = True
    """With `against`: whether every one of their numbers was compared, and matched."""
    switches: Mapping[str, str] = field(default_factory=dict)
    """With `against`: the smallest set of switches that reproduces those numbers."""
    differences: tuple[Difference, ...] = ()
    """When none does: the numbers that still differ under the closest set, the furthest first."""
    causes: tuple[Cause, ...] = ()
    """Without `against`: what the run loses to format and gains from loopholes."""
    notes: tuple[str, ...] = ()
    runs: Mapping[str, Audit] = field(default_factory=dict)
    """For a sweep: each run's own audit, by its name. `report` is then the first run's."""
    _other_lines: frozenset[str] = frozenset()
    _slips: Mapping[str, Loss] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()

    def __repr__(self) -> str:
        return f"<Audit: {shortened(' '.join(self.verdict.split()), 200)}>"

    @property
    def lost(self) -> float:
        return math.fsum(cause.lost for cause in self.causes)

    @property
    def gained(self) -> float:
        return math.fsum(cause.gained for cause in self.causes)

    def _views(self) -> Views:
        return self._sweep_views() if self.runs else self._run_views()

    def _sweep_views(self) -> Views:
        summary = {"explained": self.explained, "verdict": self.verdict, "warnings": list(map(asdict, self.warnings))}
        rows = [(name, " ".join((own.verdict, *own.notes))) for name, own in self.runs.items()]
        return Views(
            lambda: [Document(self.verdict, [Grid(("Run", "Finding"), rows, 2)], self.notes)],
            lambda: {**summary, "notes": self.notes, "runs": {n: own._views().json() for n, own in self.runs.items()}},
            lambda: ({"run": name, "explained": self.runs[name].explained, "verdict": text} for name, text in rows),
        )

    def _run_views(self) -> Views:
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
            "warnings": list(map(asdict, self.warnings)),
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
            (miss.name, f"{miss.theirs:.8g}", MISSING if miss.ours is None else f"{miss.ours:.8g}", _noise_text(miss))
            for miss in self.differences[:_MOST_DIFFERENCES]
        ]
        grids.append(Grid(("Number", "Theirs", "Ours", "Sampling noise"), differences, 1, "The largest differences"))
        return [grid for grid in grids if grid.rows]


def _noise_text(miss: Difference) -> str:
    return "" if miss.is_within_noise is None else f"{'within' if miss.is_within_noise else 'beyond'} ±{miss.noise:.3g}"


def audit_runs(runs: Sequence[Run], against: object) -> Audit:
    for run in runs:
        if run.get_text is None:
            raise InputError(f"{run.name or 'This'} is a saved report, with no text to audit. Give the predictions.")
    audits, without_numbers = dict[str, Audit](), list[str]()
    for run, get_readings in zip(runs, _their_numbers(runs, against), strict=True):
        try:
            likely = [audit.switches for audit in audits.values()]  # a sweep's runs were mostly scored alike
            found = _losses_of(run) if against is None else _against(run, get_readings, likely)
            audits[run.name] = replace(found, warnings=_warnings([run], against))
        except InputError as error:
            if error.code != NO_NUMBERS or len(without_numbers) + 1 == len(runs):
                raise
            without_numbers.append(run.name)
    first, *others = audits.values()
    unmatched = sorted(first._other_lines.intersection(*(other._other_lines for other in others)))
    if len(runs) == 1:
        return _with_unmatched_lines(first, unmatched)
    explained = sum(audit.explained for audit in audits.values())
    verdict = f"The numbers of {explained} of {counted(len(audits), 'run')} are explained."
    sweep = Audit(
        first.report,
        f"Here is what each of {len(audits)} runs loses." if against is None else verdict,
        explained == len(audits),
        first.switches if all(other.switches == first.switches for other in others) else {},
        notes=(f"There are no numbers for {some(without_numbers, 20)}.",) if without_numbers else (),
        runs=audits,
        warnings=_warnings(runs, against),
    )
    return _with_unmatched_lines(sweep, unmatched)


def _with_unmatched_lines(audit: Audit, names: Sequence[str]) -> Audit:
    """`names` are the lines of their table that are of no run here."""
    if not names:
        return audit
    verdict = re.sub("^Explained", "Partly explained", audit.verdict)
    verdict += f" The numbers of {some(names, 20)} match no run, and were not compared. Rename or remove those lines."
    return replace(audit, verdict=verdict, explained=False)


def _warnings(runs: Sequence[Run], against: object) -> tuple[Notice, ...]:
    """With numbers to check, the verdict tells of those."""
    return warnings_of({run.name: run for run in runs}, without=() if against is None else (OWN_RESULT,))


def _their_numbers(runs: Sequence[Run], against: object) -> Iterator[Callable[[Run], list[Claims]]]:
    """A bare file name, such as result.json, may stand for the file of that name in each run's folder."""
    is_own = isinstance(against, str) and against == OWN_NUMBERS
    is_bare_name = isinstance(against, str) and Path(against).name == against and not os.path.exists(against)
    names = [str(against)] if is_bare_name and not is_own else []
    files_by_run = result_files(runs, names) if is_own or names else [[] for _ in runs]
    for run, files in zip(runs, files_by_run, strict=True):
        usual = run.benchmark.files.results
        if is_own or any(files_by_run) or (names and against in usual):
            yield partial(own_readings, files=files, with_rows=is_own or not files, looked_for=names or usual)
        else:
            yield partial(readings, against=against, ownership=Ownership.ANY if len(runs) == 1 else Ownership.UNNAMED)


def _against(run: Run, their_numbers: Callable[[Run], list[Claims]], likely: Sequence[Mapping[str, str]]) -> Audit:
    """Their scorer probably averaged any duplicates, so the run is tried both without and with those."""
    verdicts, errors = [], []
    for candidate, given in ((run, {}), (run.with_duplicates, {"duplicates": "all"})):
        try:
            if candidate:
                verdicts.append(verdict_on(Rescorer(candidate), their_numbers(candidate), likely, given))
        except InputError as error:  # such as a list of scores that is as long as only one of the two
            errors.append(error)
    if not verdicts:
        raise errors[0]
    verdict = min(verdicts, key=lambda own: (not own.is_explained, len(own.differences), len(own.switches)))
    differences, notes = tuple(verdict.differences), tuple(verdict.notes)
    return Audit(
        report_of(run),
        verdict.text,
        verdict.is_explained,
        verdict.switches,
        differences,
        notes=notes,
        _other_lines=verdict.other_lines,
    )


def _losses_of(run: Run) -> Audit:
    rescorer = Rescorer(run)
    slips = {name: loss for name, loss in Diagnosis(rescorer).causes.items() if name not in (*MODELS_OWN, UNKNOWN)}
    found = Audit(report_of(run), "", causes=tuple(causes(rescorer)), _slips=slips)
    parts = []
    if found.causes:
        parts.append(
            f"It loses {percent(found.lost)} points to format and gains {percent(found.gained)} from loopholes; "
            f"without both it scores {percent(abs(run.overall + found.lost - found.gained))}."
        )
    for loss in list(slips.values())[:1]:
        parts.append(f"Its largest slip costs {percent(loss.points)} points. {loss.description}")
    if not run.table.basis.among("reply", "stored", "error").all():
        parts.append("What the rows without a reply lose to format is unknown.")
    verdict = " ".join((f"The run scores {run.overall_text}.", *(parts or ["It loses nothing to format."])))
    return replace(found, verdict=verdict, notes=tuple(map(sentences, list(slips.values())[:3])))
