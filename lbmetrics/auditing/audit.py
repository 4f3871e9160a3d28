"""An audit's verdict, losses and report."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from lbmetrics.auditing.claims import NO_NUMBERS
from lbmetrics.auditing.own_results import result_files
from lbmetrics.auditing.search import T4_UNCHECKED, Claims, Difference, Search, SwitchValues, best_fit
from lbmetrics.auditing.their_numbers import own_readings, readings
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.errors import InputError
from lbmetrics.formats.document import MISSING, Document, Grid, percent, shortened
from lbmetrics.formats.result import Renderable, Views
from lbmetrics.metrics.losses import MODELS_OWN, UNKNOWN
from lbmetrics.profiles import INSTALLED_BEHIND, PROFILES, SWITCHES, describe, differences, flags
from lbmetrics.results.diagnosis import Diagnosis, Loss, grid_of, sentences
from lbmetrics.results.report import Report
from lbmetrics.runs.causes import Rescorer
from lbmetrics.runs.checks import OWN_RESULT
from lbmetrics.runs.run import Run, warnings_of

OWN_NUMBERS = "rows"
"""As `against`: the run's own numbers, wherever they are."""
_KEPT_CHARACTERS, _CHARACTERS_SHOWN, _MOST_DIFFERENCES = 300, 100, 20
# A choice of back end is neither a slip nor a loophole.
_NEUTRAL = ("rouge", "code_similarity", "segment", "summaries", "errors")


@dataclass(frozen=True)
class Example:
    place: str
    task: str
    before: float
    after: float
    reply_end: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Cause:
    """What one switch changes. `lost` and `gained` are fractions of the overall score, as the run was scored."""

    switch: str
    description: str
    lost: float
    gained: float
    rows_lost: int
    rows_gained: int
    examples: tuple[Example, ...]


@dataclass(frozen=True, repr=False)
class Audit(Renderable):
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
        rows = [(name, " ".join((run_audit.verdict, *run_audit.notes))) for name, run_audit in self.runs.items()]
        names = shown_names(list(self.runs))
        grid = Grid(("Run", "Finding"), [(names[name], finding) for name, finding in rows], 2)
        return Views(
            lambda: [Document(self.verdict, [grid], self.notes)],
            lambda: {
                **summary,
                "notes": self.notes,
                "runs": {n: run_audit._views().json() for n, run_audit in self.runs.items()},
            },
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
    found = {run.name: _losses_of(run) for run in runs} if against is None else _against_each(runs, against)
    # With `against`, the verdict replaces the warning about the run's own results.
    warnings = partial(warnings_of, without=() if against is None else (OWN_RESULT,))
    by_name = {run.name: run for run in runs}
    audits = {name: replace(audit, warnings=warnings({name: by_name[name]})) for name, audit in found.items()}
    whole, *others = audits.values()
    unmatched = sorted(whole._other_lines.intersection(*(other._other_lines for other in others)))
    if len(runs) > 1:
        explained = sum(audit.explained for audit in audits.values())
        verdict = f"The numbers of {explained} of {counted(len(audits), 'run')} are explained."
        without_numbers = [name for name in by_name if name not in audits]
        whole = Audit(
            whole.report,
            f"Here is what each of {len(audits)} runs loses." if against is None else verdict,
            explained == len(audits),
            whole.switches if all(other.switches == whole.switches for other in others) else {},
            notes=(f"There are no numbers for {some(without_numbers, 20)}.",) if without_numbers else (),
            runs=audits,
            warnings=warnings(by_name),
        )
    if not unmatched:
        return whole
    verdict = re.sub("^Explained", "Partly explained", whole.verdict)
    verdict += f" The numbers of {some(unmatched, 20)} match no run, and were not compared."
    return replace(whole, verdict=f"{verdict} Rename or remove those lines.", explained=False)


# With `against`: the rule that reproduces someone's numbers.


def _against_each(runs: Sequence[Run], against: object) -> dict[str, Audit]:
    """Runs that have no numbers are left out. A bare name, such as result.json, may stand for a file beside each."""
    is_own = isinstance(against, str) and against == OWN_NUMBERS
    is_bare_name = isinstance(against, str) and Path(against).name == against and not os.path.exists(against)
    names = [str(against)] if is_bare_name and not is_own else []
    files_by_run = result_files(runs, names) if is_own or names else [{} for _ in runs]
    audits: dict[str, Audit] = {}
    for run, files in zip(runs, files_by_run, strict=True):
        usual, read = run.benchmark.files.results, partial(readings, against=against)
        if is_own or any(files_by_run) or (names and against in usual):
            read = partial(own_readings, files=files, with_rows=is_own or not files, looked_for=names or usual)
        try:
            likely = [audit.switches for audit in audits.values()]  # a sweep's runs were mostly scored alike
            audits[run.name] = _against(run, read, likely)
        except InputError as error:
            if error.code != NO_NUMBERS or (not audits and run is runs[-1]):
                raise
    return audits


def _against(run: Run, read: Callable[[Run], list[Claims]], likely: Sequence[SwitchValues]) -> Audit:
    """Their scorer probably averaged any duplicates, so the run is tried both without and with those."""
    audits, errors = [], []
    for candidate, given in ((run, {}), (run.with_duplicates, {"duplicates": "all"})):
        try:
            if candidate:
                search, switches, misses = best_fit(Rescorer(candidate), read(candidate), likely)
                audit = _missed(run, search, switches, misses) if misses else _matched(run, search, switches, given)
                notes = (*audit.notes, *search.remarks(switches), *search.claims.notes)
                audits.append(replace(audit, notes=notes, _other_lines=search.claims.other_lines))
        except InputError as error:  # such as a list of scores that is as long as only one of the two
            errors.append(error)
    if not audits:
        raise errors[0]
    return min(audits, key=lambda audit: (not audit.explained, len(audit.differences), len(audit.switches)))


def _missed(run: Run, search: Search, closest: SwitchValues, misses: Sequence[Difference]) -> Audit:
    tried = "single switch" if search.most_switches == 1 else f"set of up to {search.most_switches} switches"
    verdict = (
        f"Not explained: no profile, and no {tried}, reproduces those numbers. "
        f"The closest is {flags(closest) or f'the {run.settings.profile.name} profile'}, "
        f"which misses {counted(len(misses), 'number')} of the {search.claims.compared:,} that were compared. "
        f"They may come from other predictions, or from a scorer with rules of its own. {_noise_sentence(misses)}"
    )
    return Audit(Report(run), verdict.strip(), explained=False, differences=tuple(misses))


def _matched(run: Run, search: Search, found: SwitchValues, given: SwitchValues) -> Audit:
    """`given` are the switches that were added to the caller's before the search."""
    claims, rivals, switches = search.claims, list(search.rivals(found)), {**given, **found}
    rule = f"this rule: {describe(switches)}" if switches else f"the {run.settings.profile.name} profile's defaults"
    total = counted(claims.compared + claims.not_compared, "number")
    outcome = "Partly explained" if claims.not_compared else "Explained"
    parts = [f"{outcome}: {claims.compared:,} of {total} compared, and matched with {rule}."]
    if T4_UNCHECKED in claims.notes:
        parts.append("Those that hold T4 match only in that they lie in their possible range.")
    if switches:
        parts += [f"Reproduce them with {flags(switches)}.", *(() if rivals else _tools_with(run, switches))]
    if found and search.most_switches == 1:
        parts += ["One rounded average can match by chance, though.", _noise_sentence(search.misses({}))]
    notes = tuple(f"They fit as well with {describe(rival)} ({flags(rival)})." for rival in rivals)
    return Audit(Report(run), " ".join(parts).strip(), not claims.not_compared, switches, notes=notes)


def _tools_with(run: Run, switches: SwitchValues) -> Iterator[str]:
    """Sentences that name the tools which score by these rules."""
    if installed := [INSTALLED_BEHIND[switch] for switch in switches.items() if switch in INSTALLED_BEHIND]:
        yield f"The official scorer's numbers come out so when they are made with {' and '.join(installed)}."
    benchmark, base = run.benchmark, run.settings.profile
    profiles = [benchmark.profile(name) for name in PROFILES if name not in benchmark.tools.refusals]
    if tools := [profile.name for profile in profiles if switches.items() <= differences(profile, base).items()]:
        yield f"Profiles that do so: {', '.join(tools)}."


def _noise_sentence(misses: Sequence[Difference]) -> str:
    if beyond := [miss.name for miss in misses if miss.is_within_noise is False]:
        return f"If they are from other predictions, the gap is larger than sampling noise for {some(beyond)}."
    if any(miss.is_within_noise for miss in misses):
        return "If they are from other predictions, every gap is within sampling noise."
    return ""


# Without `against`: the points that a run loses to format and gains from loopholes, measured against `robust`.


def _losses_of(run: Run) -> Audit:
    rescorer = Rescorer(run)
    slips = {name: loss for name, loss in Diagnosis(rescorer).causes.items() if name not in (*MODELS_OWN, UNKNOWN)}
    found = Audit(Report(run), "", causes=tuple(_causes(rescorer)), _slips=slips)
    parts = []
    if found.causes:
        parts.append(
            f"It loses {percent(found.lost)} points to format and gains {percent(found.gained)} from loopholes; "
            f"without both it scores {percent(abs(run.overall + found.lost - found.gained))}."
        )
    if largest := next(iter(slips.values()), None):
        parts.append(f"Its largest slip costs {percent(largest.points)} points. {largest.description}")
    if not run.table.basis.among("reply", "stored", "error").all():
        parts.append("What the rows without a reply lose to format is unknown.")
    verdict = " ".join((f"The run scores {run.overall_text}.", *(parts or ["It loses nothing to format."])))
    return replace(found, verdict=verdict, notes=tuple(map(sentences, list(slips.values())[:3])))


def _causes(rescorer: Rescorer) -> Iterator[Cause]:
    """Switches are set one after another, in the pipeline's order, so that their effects add up to the whole gap."""
    run = rescorer.run
    profile, before, weights = run.settings.profile, run.table.score, run.sheet.row_weights
    everything, changes = np.arange(len(before)), differences(PROFILES["robust"], profile)
    switches = [name for name in changes if name in rescorer.switches(everything) and name not in _NEUTRAL]
    outcomes = rescorer.step_by_step(everything, ({name: changes[name]} for name in switches))
    for switch, after in zip(switches, outcomes, strict=True):
        change = after - before
        order = np.argsort(-change, kind="stable").tolist()
        lost, gained = [row for row in order if change[row] > 0], [row for row in order[::-1] if change[row] < 0]
        if lost or gained:
            examples = tuple(_example(rescorer, row, before[row], after[row]) for row in lost[:1] + gained[:1])
            points = float(weights[lost] @ change[lost]), float(weights[gained] @ -change[gained])
            description = SWITCHES[switch][getattr(profile, switch)]
            yield Cause(f"{switch}={changes[switch]}", description, *points, len(lost), len(gained), examples)
        before = after


def _example(rescorer: Rescorer, row: int, before: float, after: float) -> Example:
    text = rescorer.text
    place, reply_end = rescorer.run.relative(text.place(row)), (text.reply[row] or "")[-_KEPT_CHARACTERS:]
    answers = tuple(answer[:_KEPT_CHARACTERS] for answer in text.answers[row])
    return Example(place, text.task[row], float(before), float(after), reply_end, answers)
