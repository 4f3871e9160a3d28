"""The smallest set of switches that reproduces someone else's numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lbmetrics.profiles import PROFILES, REWARD_ONLY, SWITCHES, differences, get_profile
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats, Table
from lbmetrics.runs.causes import Rescorer

# Numbers that someone else computed for a run, as claims that a set of scores either meets or misses.

Scores = Floats
"""NaN stands for a row that a scorer leaves out."""
T4_UNCHECKED = (
    "With no embedder, T4 was only checked to lie in its possible range. Pass --embedder to check it exactly."
)
_Z = 1.96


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
    misses: Callable[[Scores], list[Difference]]
    """From the scores of `rows`, the numbers that they do not reproduce."""
    remark: Callable[[Scores], str] | None = None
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


def decimals_of(numbers: Collection[float], usual: Iterable[int], otherwise: int) -> int:
    """The decimal places to which someone's numbers seem rounded."""
    return next((n for n in usual if all(round(value, n) == value for value in numbers)), otherwise)


def noise(table: Table, rows: Positions, weights: Floats) -> float:
    """The 95% margin of the gap between this weighted mean and another run's that is as uncertain."""
    part, variance = table.take(rows), 0.0
    means, shares = part.questions.means(part.score), np.bincount(part.questions.of_row, weights / weights.sum())
    for task_questions in part.questions.labels(part.task).members().values():
        spread = means[task_questions].var(ddof=1) if len(task_questions) > 1 else means.var()
        variance += float(spread * (shares[task_questions] ** 2).sum())
    return _Z * math.sqrt(2 * variance)


MOST_SWITCHES = 4
_FEW_ROWS = 20
_BROAD = ("marker", "dress")  # they also do what narrower switches do, such as leaving out a reply's later lines
_NARROW_FIRST = (*(name for name in SWITCHES if name not in _BROAD), *_BROAD)
Switches = Mapping[str, str]


class Search:
    """A claim that is missed can be mended only by a switch that touches its rows, so only those are tried next."""

    def __init__(self, rescorer: Rescorer, claims: Claims) -> None:
        self._rescorer, self._base = rescorer, rescorer.run.settings.profile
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

    def smallest(self, likely: Iterable[Switches] = ()) -> dict[str, str] | None:
        """Tries no switch, those that are `likely`, every set of up to `MOST_SWITCHES`, and each named profile."""
        for switches in self._candidates(likely):
            if self._first_missed(switches) is None:
                kept = dict(switches)
                for name in switches:
                    if self._first_missed(fewer := {key: value for key, value in kept.items() if key != name}) is None:
                        kept = fewer
                return {name: kept[name] for name in SWITCHES if name in kept}
        return None

    def rivals(self, switches: Switches) -> Iterator[Switches]:
        """What fits as well in place of one of these switches, since the run has no row that tells them apart."""
        for name, value in switches.items():
            rest = {other: kept for other, kept in switches.items() if other != name}
            for rival in self._extended(rest, self._first_missed(rest) or 0):
                if rival.get(name) != value and self._first_missed(rival) is None:
                    yield {other: new for other, new in rival.items() if other not in rest}

    def closest(self) -> tuple[Switches, list[Difference]]:
        """The switches that miss the fewest numbers: a profile's, or single ones added for as long as each helps."""
        best, best_misses = dict[str, str](), self.misses({})
        for step in range(self.most_switches):
            base, missed = best, [index for index in range(len(self._claims)) if self._misses(index, best)]
            larger = [switches for index in missed for switches in self._extended(base, index)]
            for switches in {
                frozenset(candidate.items()): candidate for candidate in (*larger, *(() if step else self._profiles()))
            }.values():
                if (misses := self._all_misses(switches, len(best_misses))) is not None:
                    best, best_misses = dict(switches), misses
            if best is base:
                break
        return best, sorted(best_misses, key=lambda miss: -abs(miss.theirs - (miss.ours or 0)))

    def misses(self, switches: Switches) -> list[Difference]:
        return self._all_misses(switches, None) or []

    def remarks(self, switches: Switches) -> list[str]:
        met = [(index, claim.remark) for index, claim in enumerate(self._claims) if not self._misses(index, switches)]
        return list(filter(None, (remark(self._scores(index, switches)) for index, remark in met if remark)))

    def _candidates(self, likely: Iterable[Switches]) -> Iterator[Switches]:
        yield {}
        yield from filter(None, likely)
        level: list[Switches] = [{}]
        for _ in range(self.most_switches):
            larger: dict[object, Switches] = {}
            for switches in level:
                claim = self._first_missed(switches) or 0
                for larger_set in self._extended(switches, claim):
                    if frozenset(larger_set.items()) not in larger and self._is_a_step(larger_set, switches, claim):
                        larger[frozenset(larger_set.items())] = larger_set
                        yield larger_set
            level = list(larger.values())
        yield from self._profiles()

    def _extended(self, switches: Switches, claim: int) -> Iterator[Switches]:
        for name in (name for name in _NARROW_FIRST if name in self._touching[claim] and name not in switches):
            yield from ({**switches, name: value} for value in SWITCHES[name] if self._is_worth_trying(name, value))

    def _is_a_step(self, switches: Switches, fewer: Switches, claim: int) -> bool:
        """Over many rows, a needed switch has an effect and spoils no number. Over few, trying all is cheap."""
        if self._claims[claim].rows.size * len(self._claims) < _FEW_ROWS:
            return True
        if (missed := self._first_missed(switches)) is not None and not self._misses(missed, fewer):
            return False
        return self._outcome(claim, switches)[1] != self._outcome(claim, fewer)[1]

    def _is_worth_trying(self, name: str, value: str) -> bool:
        return value != getattr(self._base, name) and (name, value) not in REWARD_ONLY

    def _profiles(self) -> Iterator[Switches]:
        relevant = frozenset[str]().union(*self._touching).intersection(SWITCHES)
        for profile in (named for named in PROFILES.values() if set(REWARD_ONLY).isdisjoint(named.switches.items())):
            yield {name: value for name, value in differences(profile, self._base).items() if name in relevant}

    def _first_missed(self, switches: Switches) -> int | None:
        for index in (
            *(suspect for suspect in self._suspects if suspect < self._first_costly),
            *range(len(self._claims)),
        ):
            if self._misses(index, switches):
                self._suspects = sorted({*self._suspects, index})
                return index
        return None

    def _all_misses(self, switches: Switches, fewer_than: int | None) -> list[Difference] | None:
        by_name: dict[str, Difference] = {}
        for index in range(len(self._claims)):
            by_name.update((miss.name, miss) for miss in self._misses(index, switches) if miss.name not in by_name)
            if fewer_than is not None and len(by_name) >= fewer_than:
                return None
        return list(by_name.values())

    def _scores(self, index: int, switches: Switches) -> Scores:
        relevant = {name: value for name, value in switches.items() if name in self._touching[index]}
        return self._rescorer.scores(self._claims[index].rows, get_profile(self._base, **relevant))

    def _misses(self, index: int, switches: Switches) -> list[Difference]:
        return self._outcome(index, switches)[0]

    def _outcome(self, index: int, switches: Switches) -> tuple[list[Difference], int]:
        """The numbers missed, and a hash of the scores. Equal scores are judged once."""
        key = index, frozenset(entry for entry in switches.items() if entry[0] in self._touching[index])
        if key not in self._hashes:
            scores = self._scores(index, switches)
            self._hashes[key] = hash(scores.tobytes())
            if (index, self._hashes[key]) not in self._known:
                self._known[index, self._hashes[key]] = self._claims[index].misses(scores)
        return self._known[index, self._hashes[key]], self._hashes[key]
