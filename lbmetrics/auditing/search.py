"""The smallest set of switches that reproduces someone else's numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lbmetrics.profiles import PROFILES, REWARD_ONLY, SWITCHES, differences, get_profile
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats
from lbmetrics.runs.causes import Rescorer

# Numbers that someone else computed for a run, as claims that a set of scores either meets or misses.

"""NaN stands for a row that a scorer leaves out."""
T4_UNCHECKED = (
    "With no embedder, T4 was only checked to lie in its possible range. Pass --embedder to check it exactly."
)


@dataclass(frozen=True)
class Difference:
    name: str
    theirs: float
    ours: float | None
    noise: float | None = None
    """How far two equally good runs differ in 95% of cases, in the numbers' own unit."""

    @property
    def is_within_noise(self) -> bool | None:
        return None if self.noise is None or self.ours is None else abs(self.theirs - self.ours) <= self.noise


@dataclass(frozen=True)
class Claim:
    rows: Positions
    misses: Callable[[Floats], list[Difference]]
    """From the scores of `rows`, the numbers that they do not reproduce."""
    remark: Callable[[Floats], str] | None = None
    """From scores that meet it, what there is to say of how."""
    numbers: int = 1
    """How many of their numbers it stands for."""
    scale: int = 1
    """100 if those are percentages."""


@dataclass(frozen=True)
class Claims:
    claims: Sequence[Claim]
    notes: Sequence[str] = ()
    is_one_average: bool = False
    """Whether they are one rounded average, which some set of switches is likely to hit by chance."""
    not_compared: int = 0
    """How many of their numbers for this run are in no claim. The notes say why."""
    other_lines: frozenset[str] = frozenset()
    """The names of the table's other lines, apart from those of runs that lie beside this one."""

    @property
    def compared(self) -> int:
        return sum(claim.numbers for claim in self.claims)


def joined(parts: Sequence[Claims]) -> Claims:
    return Claims(
        [claim for part in parts for claim in part.claims],
        list(dict.fromkeys(note for part in parts for note in part.notes)),
        is_one_average=all(part.is_one_average for part in parts),
        not_compared=sum(part.not_compared for part in parts),
    )


def distance(misses: Sequence[Difference]) -> tuple[int, float]:
    """For choosing the likeliest way to read numbers that fit in none."""
    gaps = (abs(miss.theirs - (miss.ours or 0)) / (max(miss.theirs, miss.ours or 0) or 1) for miss in misses)
    return len(misses), sum(gaps)


MOST_SWITCHES = 4
_FEW_ROWS = 20
_BROAD = ("marker", "dress")  # they also do what narrower switches do, such as leaving out a reply's later lines
_NARROW_FIRST = (*(name for name in SWITCHES if name not in _BROAD), *_BROAD)
SwitchValues = Mapping[str, str]


class Search:
    """A claim that is missed can be mended only by a switch that touches its rows, so only those are tried next."""

    def __init__(self, rescorer: Rescorer, claims: Claims) -> None:
        self.claims, self._rescorer, self._base = claims, rescorer, rescorer.run.settings.profile
        self._claims = sorted(claims.claims, key=lambda claim: rescorer.cost(claim.rows))
        self._touching = [rescorer.switches(claim.rows) for claim in self._claims]
        # A claim about every row is always checked after those about their parts.
        self._first_costly = sum(claim.rows.size < len(rescorer.run.table) for claim in self._claims)
        self.most_switches = 1 if claims.is_one_average else MOST_SWITCHES
        self._hashes: dict[tuple[int, frozenset[tuple[str, str]]], int] = {}
        self._known: dict[tuple[int, int], list[Difference]] = {}
        self._suspects: list[int] = []  # the claims that were missed before, which are the likeliest to be again

    def fits(self) -> bool:
        return self._first_missed({}) is None

    def smallest(self, likely: Iterable[SwitchValues] = ()) -> dict[str, str] | None:
        """Tries no switch, those that are `likely`, every set of up to `MOST_SWITCHES`, and each named profile."""
        for switches in self._candidates(likely):
            if self._first_missed(switches) is None:
                kept = dict(switches)
                for name in switches:
                    if self._first_missed(fewer := {key: value for key, value in kept.items() if key != name}) is None:
                        kept = fewer
                return {name: kept[name] for name in SWITCHES if name in kept}
        return None

    def rivals(self, switches: SwitchValues) -> Iterator[SwitchValues]:
        """What fits as well in place of one of these switches, since the run has no row that tells them apart."""
        for name, value in switches.items():
            rest = {other: kept for other, kept in switches.items() if other != name}
            for rival in self._extended(rest, self._first_missed(rest) or 0):
                if rival.get(name) != value and self._first_missed(rival) is None:
                    yield {other: new for other, new in rival.items() if other not in rest}

    def closest(self) -> tuple[dict[str, str], list[Difference]]:
        """The switches that miss the fewest numbers: a profile's, or single ones added for as long as each helps."""
        best, best_misses = dict[str, str](), self.misses({})
        for step in range(self.most_switches):
            base, missed = best, [index for index in range(len(self._claims)) if self._misses(index, best)]
            larger = {frozenset(more.items()): more for index in missed for more in self._extended(base, index)}
            for switches in (*larger.values(), *(() if step else self._profiles())):
                if len(misses := self.misses(switches, len(best_misses))) < len(best_misses):
                    best, best_misses = dict(switches), misses
            if best is base:
                break
        return best, sorted(best_misses, key=lambda miss: -abs(miss.theirs - (miss.ours or 0)))

    def remarks(self, switches: SwitchValues) -> list[str]:
        met = [(index, claim.remark) for index, claim in enumerate(self._claims) if not self._misses(index, switches)]
        return list(filter(None, (remark(self._scores(index, switches)) for index, remark in met if remark)))

    def _candidates(self, likely: Iterable[SwitchValues]) -> Iterator[SwitchValues]:
        yield {}
        yield from filter(None, likely)
        level: list[SwitchValues] = [{}]
        for _ in range(self.most_switches):
            larger: dict[object, SwitchValues] = {}
            for switches in level:
                claim = self._first_missed(switches) or 0
                for larger_set in self._extended(switches, claim):
                    if frozenset(larger_set.items()) not in larger and self._is_a_step(larger_set, switches, claim):
                        larger[frozenset(larger_set.items())] = larger_set
                        yield larger_set
            level = list(larger.values())
        yield from self._profiles()

    def _extended(self, switches: SwitchValues, claim: int) -> Iterator[SwitchValues]:
        for name in (name for name in _NARROW_FIRST if name in self._touching[claim] and name not in switches):
            yield from ({**switches, name: value} for value in SWITCHES[name] if self._is_worth_trying(name, value))

    def _is_a_step(self, switches: SwitchValues, fewer: SwitchValues, claim: int) -> bool:
        """Over many rows, a needed switch has an effect and spoils no number. Over few, trying all is cheap."""
        if self._claims[claim].rows.size * len(self._claims) < _FEW_ROWS:
            return True
        if (missed := self._first_missed(switches)) is not None and not self._misses(missed, fewer):
            return False
        return self._outcome(claim, switches)[1] != self._outcome(claim, fewer)[1]

    def _is_worth_trying(self, name: str, value: str) -> bool:
        return value != getattr(self._base, name) and (name, value) not in REWARD_ONLY

    def _profiles(self) -> Iterator[SwitchValues]:
        relevant = frozenset[str]().union(*self._touching).intersection(SWITCHES)
        for profile in (named for named in PROFILES.values() if set(REWARD_ONLY).isdisjoint(named.switches.items())):
            yield {name: value for name, value in differences(profile, self._base).items() if name in relevant}

    def _first_missed(self, switches: SwitchValues) -> int | None:
        suspects = [suspect for suspect in self._suspects if suspect < self._first_costly]
        for index in (*suspects, *range(len(self._claims))):
            if self._misses(index, switches):
                self._suspects = sorted({*self._suspects, index})
                return index
        return None

    def misses(self, switches: SwitchValues, enough: float = math.inf) -> list[Difference]:
        """The numbers that these switches miss. It stops looking once it has `enough`."""
        by_name: dict[str, Difference] = {}
        for index in range(len(self._claims)):
            by_name.update((miss.name, miss) for miss in self._misses(index, switches) if miss.name not in by_name)
            if len(by_name) >= enough:
                break
        return list(by_name.values())

    def _scores(self, index: int, switches: SwitchValues) -> Floats:
        relevant = {name: value for name, value in switches.items() if name in self._touching[index]}
        return self._rescorer.scores(self._claims[index].rows, get_profile(self._base, **relevant))

    def _misses(self, index: int, switches: SwitchValues) -> list[Difference]:
        return self._outcome(index, switches)[0]

    def _outcome(self, index: int, switches: SwitchValues) -> tuple[list[Difference], int]:
        """The numbers missed, and a hash of the scores. Equal scores are judged once."""
        key = index, frozenset(entry for entry in switches.items() if entry[0] in self._touching[index])
        if key not in self._hashes:
            scores = self._scores(index, switches)
            self._hashes[key] = hash(scores.tobytes())
            if (index, self._hashes[key]) not in self._known:
                self._known[index, self._hashes[key]] = self._claims[index].misses(scores)
        return self._known[index, self._hashes[key]], self._hashes[key]


def best_fit(
    rescorer: Rescorer, readings: Sequence[Claims], likely: Iterable[SwitchValues]
) -> tuple[Search, dict[str, str], list[Difference]]:
    """The reading and the switches that reproduce all their numbers or, failing that, the most; and the rest."""
    searches = [Search(rescorer, claims) for claims in readings]
    # A reading that fits as it stands is simpler than any that needs a switch, unless it leaves T4 unchecked.
    for search in sorted(searches, key=lambda search: T4_UNCHECKED in search.claims.notes or not search.fits()):
        if (switches := search.smallest(likely)) is not None:
            return search, switches, []
    return min(((search, *search.closest()) for search in searches), key=lambda fit: distance(fit[2]))
