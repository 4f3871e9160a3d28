"""`audit`, and what it finds."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lbmetrics.auditing.causes import Cause, causes
from lbmetrics.auditing.claims import Difference
from lbmetrics.auditing.rescoring import Rescorer
from lbmetrics.auditing.search import MOST_SWITCHES, Search
from lbmetrics.auditing.their_numbers import readings
from lbmetrics.errors import InputError
from lbmetrics.evaluation import by_model, open_rows
from lbmetrics.notices import counted, some
from lbmetrics.profiles import PROFILES, Profile, describe, differences
from lbmetrics.reports.report import Report


@dataclass(frozen=True)
class Audit:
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

    def render(self, format: str = "table") -> str:
        from lbmetrics.rendering.audits import render_audit

        return render_audit(self, format)

    def __str__(self) -> str:
        return self.render()


def audit(rows_or_paths: Any, against: Any = None, profile: str | Profile | None = None, **options: Any) -> Audit:
    """Find what a run loses to format and gains from loopholes or, with `against`, how other numbers for it were made.

    `against` is the path or contents of a result.json or a Pro summary, v2's result.txt, a report, a file of row
    scores, or `"rows"` for the scores in the run's own files. `options` are `evaluate`'s for reading and scoring.
    """
    rescorer = Rescorer(open_rows(rows_or_paths, profile, **options))
    report = rescorer.report
    if report.benchmark == "v2" and len(models := by_model(report)) > 1:
        raise InputError(f"These LongBench v2 files are several models ({some(models)}). Audit one at a time.")
    if against is None:
        found = Audit(report, "", causes=tuple(causes(rescorer)))
        verdict = (
            f"The run scores {100 * report.overall:.2f}. It loses {100 * found.lost:.2f} points to format and gains "
            f"{100 * found.gained:.2f} from loopholes; without both it scores "
            f"{100 * abs(report.overall + found.lost - found.gained):.2f}."
        )
        return Audit(report, verdict, causes=found.causes)
    for claims in readings(rescorer, against):
        search = Search(rescorer, claims)
        if (switches := search.smallest()) is not None:
            return Audit(report, _explanation(report.profile, switches), switches=switches, notes=tuple(claims.notes))
    closest, misses = search.closest()
    verdict = (
        f"Not explained: no profile, and no set of up to {MOST_SWITCHES} switches, reproduces those numbers. "
        f"The closest is {_flags(closest) or f'the {report.profile.name} profile'}, "
        f"which misses {counted(len(misses), 'number')}. "
        "They may come from other predictions, or from a scorer with rules of its own."
    )
    return Audit(report, verdict, explained=False, differences=tuple(misses), notes=tuple(claims.notes))


def _flags(switches: Mapping[str, str]) -> str:
    return " ".join(f"--set {name}={value}" for name, value in switches.items())


def _explanation(base: Profile, switches: Mapping[str, str]) -> str:
    if not switches:
        return f"Explained: those numbers were made with the {base.name} profile's defaults."
    tools = [name for name, profile in PROFILES.items() if switches.items() <= differences(profile, base).items()]
    also = f" Profiles that do so: {', '.join(tools)}." if tools else ""
    return (
        f"Explained: those numbers were made with {describe(switches)}. Reproduce them with {_flags(switches)}.{also}"
    )
