"""Checking a run against someone's numbers, and saying what was found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lbmetrics.auditing.claims import T4_UNCHECKED, Claims, Difference, distance
from lbmetrics.auditing.search import Search, Switches
from lbmetrics.base.notices import counted, some
from lbmetrics.profiles import INSTALLED_BEHIND, PROFILES, describe, differences, flags
from lbmetrics.runs.rescoring import Rescorer
from lbmetrics.runs.run import Run


class Verdict(NamedTuple):
    text: str
    is_explained: bool
    """Whether every one of their numbers was compared, and matched."""
    switches: Switches
    differences: Sequence[Difference] = ()
    notes: Sequence[str] = ()
    other_lines: frozenset[str] = frozenset()


def verdict_on(rescorer: Rescorer, readings: Sequence[Claims], likely: Iterable[Switches], given: Switches) -> Verdict:
    """`given` are the switches that the rescorer's run has already, beyond those that the caller asked for."""
    searches = [(Search(rescorer, claims), claims) for claims in readings]
    # A reading that fits as it stands is simpler than any that needs a switch, unless it leaves T4 unchecked.
    for search, claims in sorted(searches, key=lambda entry: T4_UNCHECKED in entry[1].notes or not entry[0].fits()):
        if (switches := search.smallest(likely)) is not None:
            return _matched(rescorer.run, search, claims, switches, given)

    results = [(*search.closest(), search, claims) for search, claims in searches]
    closest, misses, search, claims = min(results, key=lambda result: distance(result[1]))
    tried = "single switch" if search.most_switches == 1 else f"set of up to {search.most_switches} switches"
    text = (
        f"Not explained: no profile, and no {tried}, reproduces those numbers. "
        f"The closest is {flags(closest) or f'the {rescorer.run.settings.profile.name} profile'}, "
        f"which misses {counted(len(misses), 'number')} of the {claims.compared:,} that were compared. "
        f"They may come from other predictions, or from a scorer with rules of its own. {_noise_sentence(misses)}"
    )
    return Verdict(text.strip(), False, {}, misses, [*search.remarks(closest), *claims.notes], claims.other_lines)


def _matched(run: Run, search: Search, claims: Claims, found: Switches, given: Switches) -> Verdict:
    rivals, switches = list(search.rivals(found)), {**given, **found}
    rule = f"this rule: {describe(switches)}" if switches else f"the {run.settings.profile.name} profile's defaults"
    total = counted(claims.compared + claims.not_compared, "number")
    sentences = [
        f"{'Partly explained' if claims.not_compared else 'Explained'}: {claims.compared:,} of {total} compared, "
        f"and matched with {rule}."
    ]
    if T4_UNCHECKED in claims.notes:
        sentences.append("Those that hold T4 match only in that they lie in their possible range.")
    if switches:
        sentences += [f"Reproduce them with {flags(switches)}.", *_who_does_so(run, switches, rivals)]
    if found and search.most_switches == 1:
        sentences += ["One rounded average can match by chance, though.", _noise_sentence(search.misses({}))]
    notes = [f"They fit as well with {describe(rival)} ({flags(rival)})." for rival in rivals]
    text = " ".join(filter(None, sentences))
    notes += [*search.remarks(found), *claims.notes]
    return Verdict(text, not claims.not_compared, switches, (), notes, claims.other_lines)


def _who_does_so(run: Run, switches: Switches, rivals: Sequence[Switches]) -> Iterator[str]:
    """Where other rules fit too, nothing is known of their tools."""
    if rivals:
        return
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
