"""The smallest set of switches that reproduces someone else's numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain, combinations, product

from lbmetrics.auditing.claims import Claims, Difference
from lbmetrics.auditing.rescoring import Rescorer
from lbmetrics.profiles import PROFILES, SWITCHES, differences, get_profile

MOST_SWITCHES = 4


class Search:
    def __init__(self, rescorer: Rescorer, claims: Claims) -> None:
        self._rescorer, self._claims, self._base = rescorer, claims.claims, rescorer.run.settings.profile
        self._switches = [rescorer.switches(claim.rows) for claim in self._claims]
        self._relevant = [name for name in SWITCHES if any(name in found for found in self._switches)]
        self._order = list(range(len(self._claims)))
        self._known: dict[tuple[int, frozenset[tuple[str, str]]], list[Difference]] = {}

    def smallest(self) -> dict[str, str] | None:
        """Tries every set of up to `MOST_SWITCHES`, smallest first, and then each named profile."""
        for switches in chain(self._sets(MOST_SWITCHES), self._profiles()):
            if self._reproduces(switches):
                for name in list(switches):
                    if self._reproduces(fewer := {key: value for key, value in switches.items() if key != name}):
                        switches = fewer
                return switches
        return None

    def closest(self) -> tuple[dict[str, str], list[Difference]]:
        """Of no switch, each single one and each profile, the one that misses the fewest numbers; and those."""
        tried = []
        for switches in chain(self._sets(1), self._profiles()):
            by_name = {miss.name: miss for index in sorted(self._order) for miss in self._misses(index, switches)}
            tried.append((switches, list(by_name.values())))
        switches, misses = min(tried, key=lambda entry: len(entry[1]))
        return switches, sorted(misses, key=lambda miss: -abs(miss.theirs - (miss.ours or 0)))

    def _sets(self, most: int) -> Iterator[dict[str, str]]:
        for size in range(most + 1):
            for names in combinations(self._relevant, size):
                others = ([value for value in SWITCHES[name] if value != getattr(self._base, name)] for name in names)
                yield from (dict(zip(names, values, strict=True)) for values in product(*others))

    def _profiles(self) -> Iterator[dict[str, str]]:
        for profile in PROFILES.values():
            yield {name: value for name, value in differences(profile, self._base).items() if name in self._relevant}

    def _reproduces(self, switches: Mapping[str, str]) -> bool:
        # What is already known costs nothing, and the claim that failed last is the likeliest to fail again.
        if any(self._known.get(self._key(index, switches)) for index in self._order):
            return False
        for position, index in enumerate(self._order):
            if self._misses(index, switches):
                self._order.insert(0, self._order.pop(position))
                return False
        return True

    def _key(self, index: int, switches: Mapping[str, str]) -> tuple[int, frozenset[tuple[str, str]]]:
        return index, frozenset(entry for entry in switches.items() if entry[0] in self._switches[index])

    def _misses(self, index: int, switches: Mapping[str, str]) -> list[Difference]:
        if (key := self._key(index, switches)) not in self._known:
            claim = self._claims[index]
            self._known[key] = claim.misses(self._rescorer.scores(claim.rows, get_profile(self._base, **dict(key[1]))))
        return self._known[key]
