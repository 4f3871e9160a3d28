"""`audit`, and what it finds."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from lbmetrics.auditing.causes import Cause, causes
from lbmetrics.auditing.checking import check
from lbmetrics.auditing.claims import Difference
from lbmetrics.auditing.own_results import own_result_files
from lbmetrics.auditing.their_numbers import OWN_ROWS, Together, readings
from lbmetrics.base.notices import counted, some
from lbmetrics.errors import InputError
from lbmetrics.formats.document import MISSING, Document, Grid, percent, shortened
from lbmetrics.formats.result import Result, Views
from lbmetrics.profiles import Profile
from lbmetrics.runs.causes import MODELS_OWN
from lbmetrics.runs.diagnosis import Diagnosis, Loss, grid_of, sentences
from lbmetrics.runs.evaluation import reports_of
from lbmetrics.runs.finding import find_runs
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
    runs: Mapping[str, Audit] = field(default_factory=dict)
    """For a sweep: each run's own audit, by its name. `report` is then the first run's."""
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
        return self._sweep_views() if self.runs else self._run_views()

    def _sweep_views(self) -> Views:
        summary = {"explained": self.explained, "verdict": self.verdict}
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


def audit(
    rows_or_paths: object,
    against: object = None,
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
) -> Audit:
    """Find what a run loses to format and gains from loopholes or, with `against`, how other numbers for it were made.

    Args:
        rows_or_paths: What `evaluate` takes, or a sweep. The arguments after `against` are those of `evaluate`.
        against: A number, or the path or contents of a result.json, a table of scores, a Pro summary, a report or a
            file of row scores. `"rows"` stands for the scores in the run's own rows or, failing those, in its folder.

    Returns:
        An `Audit`, whose `verdict` is the finding in words.

    >>> audit([{"task": "trec", "pred": "a\\nb", "answers": ["a"], "all_classes": ["a", "b"]}], {"trec": 50}).switches
    {'first_line': 'off'}
    """
    return audit_paths(rows_or_paths, against, Options.of(locals()))


def audit_paths(given: object, against: object, options: Options) -> Audit:
    found = find_runs(given, options, expects_one=True)
    reports = {report.name: report for report in reports_of(found, options, keep_text=len(found) == 1)}
    results = own_result_files({name: run_of(report) for name, report in reports.items()})
    audits, unchecked = dict[str, Audit](), list[str]()
    for name, report in reports.items():
        try:
            likely = [own.switches for own in audits.values()]  # a sweep's runs were mostly scored alike
            audits[name] = audit_report(report, _numbers_for(report, against, results[name]), likely)
        except InputError as error:
            if error.code != "no_numbers" or len(unchecked) + 1 == len(reports):
                raise
            unchecked.append(name)
    if len(reports) == 1:
        return audits[name]
    explained, every = sum(own.explained for own in audits.values()), list(audits.values())
    verdict = f"The numbers of {explained} of {counted(len(audits), 'run')} are explained."
    return Audit(
        every[0].report,
        f"Here is what each of {len(audits)} runs loses." if against is None else verdict,
        explained == len(audits),
        every[0].switches if all(own.switches == every[0].switches for own in every) else {},
        notes=(f"There are no numbers for {some(unchecked, 20)}.",) if unchecked else (),
        runs=audits,
    )


def _numbers_for(report: Report, against: object, own_results: Sequence[Path]) -> object:
    """A bare file name, such as result.json, may stand for the file of that name in each run's folder."""
    run = run_of(report)
    if against == OWN_ROWS:
        has_scores = run.text and any(score is not None for score in run.text.stored)
        return _first_in_each_folder(own_results) if own_results and not has_scores else against
    if isinstance(against, str) and Path(against).name == against and not os.path.exists(against):
        beside = (Path(origin.file).parent / against for origin in run.table.origin.values if origin.file)
        if files := list(filter(os.path.isfile, beside)):
            return _first_in_each_folder(files)
        return OWN_ROWS if against in run.benchmark.files.results else against
    return against


def _first_in_each_folder(files: Sequence[Path]) -> Together:
    return Together(list({file.parent: file for file in reversed(files)}.values())[::-1])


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


def audit_report(report: Report, against: object, likely: Sequence[Mapping[str, str]] = ()) -> Audit:
    if run_of(report).text is None:
        raise InputError(f"{report.name} is a saved report, with no text to audit. Give the predictions.")
    rescorer = Rescorer(run_of(report))
    if against is None:
        slips = {name: loss for name, loss in Diagnosis(report, rescorer).causes.items() if name not in MODELS_OWN}
        found = Audit(report, "", causes=tuple(causes(rescorer)), _slips=slips)
        return replace(found, verdict=_verdict(found), notes=tuple(map(sentences, list(slips.values())[:3])))
    verdict, switches, misses, notes = check(rescorer, readings(run_of(report), report.name, against), likely)
    return Audit(report, verdict, switches is not None, switches or {}, tuple(misses), notes=tuple(notes))
