"""Checking a run against someone's numbers, and saying what was found."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lbmetrics.auditing.claims import T4_UNCHECKED, Claims, Difference
from lbmetrics.auditing.search import Search, Switches
from lbmetrics.base.notices import counted, some
from lbmetrics.profiles import PROFILES, Profile, describe, differences
from lbmetrics.runs.rescoring import Rescorer
from lbmetrics.suites.benchmark import Benchmark


class Finding(NamedTuple):
    verdict: str
    switches: Switches | None
    """`None` if no set of them reproduces the numbers."""
    differences: Sequence[Difference] = ()
    notes: Sequence[str] = ()


def check(rescorer: Rescorer, readings: Sequence[Claims], likely: Iterable[Switches] = ()) -> Finding:
    searches = [(Search(rescorer, claims), claims.notes) for claims in readings]
    base = rescorer.run.settings.profile
    # A reading that fits as it stands is simpler than any that needs a switch, unless it leaves T4 unchecked.
    for search, notes in sorted(searches, key=lambda entry: T4_UNCHECKED in entry[1] or not entry[0].fits()):
        if (switches := search.smallest(likely)) is not None:
            rivals = [f"They fit as well with {describe(own)} ({flags(own)})." for own in search.rivals(switches)]
            verdict = _explanation(rescorer.run.benchmark, base, switches)
            if switches and search.most_switches == 1:
                verdict += f" One rounded average can match by chance, though. {_noise_sentence(search.misses({}))}"
            return Finding(verdict.strip(), switches, notes=[*rivals, *search.remarks(switches), *notes])
    results = [(*search.closest(), search, notes) for search, notes in searches]
    closest, misses, search, notes = min(results, key=lambda result: (len(result[1]), _relative_gap(result[1])))
    tried = "single switch" if search.most_switches == 1 else f"set of up to {search.most_switches} switches"
    verdict = (
        f"Not explained: no profile, and no {tried}, reproduces those numbers. "
        f"The closest is {flags(closest) or f'the {base.name} profile'}, "
        f"which misses {counted(len(misses), 'number')}. "
        f"They may come from other predictions, or from a scorer with rules of its own. {_noise_sentence(misses)}"
    )
    return Finding(verdict.strip(), None, misses, [*search.remarks(closest), *notes])


def flags(switches: Switches) -> str:
    return " ".join(f"--set {name}={value}" for name, value in switches.items())


def _relative_gap(misses: Sequence[Difference]) -> float:
    return sum(abs(miss.theirs - (miss.ours or 0)) / (max(miss.theirs, miss.ours or 0) or 1) for miss in misses)


def _noise_sentence(misses: Sequence[Difference]) -> str:
    if beyond := [miss.name for miss in misses if miss.is_within_noise is False]:
        return f"If they are from other predictions, the gap is larger than sampling noise for {some(beyond)}."
    if any(miss.is_within_noise for miss in misses):
        return "If they are from other predictions, every gap is within sampling noise."
    return ""


def _explanation(benchmark: Benchmark, base: Profile, switches: Switches) -> str:
    if not switches:
        return f"Explained: those numbers were made with the {base.name} profile's defaults."
    profiles = [benchmark.profile(name) for name in PROFILES if name not in benchmark.tools.refusals]
    tools = [profile.name for profile in profiles if switches.items() <= differences(profile, base).items()]
    also = f" Profiles that do so: {', '.join(tools)}." if tools else ""
    return f"Explained: those numbers were made with {describe(switches)}. Reproduce them with {flags(switches)}.{also}"
