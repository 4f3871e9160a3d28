"""All that decides a run's numbers besides its rows. The fields are part of the stored format of reports."""

from __future__ import annotations

from dataclasses import dataclass

from lbmetrics.base.version import __version__
from lbmetrics.profiles import Profile

LENGTH_EDGES = (4000, 8000)
_WIDENED_AFTER_0_1 = {"reasoning": "drop", "marker": "any", "dress": "strip", "choice": "last"}
_CORRECTED_IN_RULES_2 = {
    "chat_tokens": ("cut",),
    "marker": ("any",),
    "dress": ("strip",),
    "choice": ("last",),
    "extra_items": ("cost",),
    "rouge": ("content",),
}
STORED = "stored"
"""In place of an embedder's name: each summary's score is the one that its row holds."""


@dataclass(frozen=True)
class Declared:
    """What a report keeps of a user's own benchmark, so that it opens where that benchmark is not registered."""

    title: str
    sizes: tuple[int | None, ...]
    """In the order of `Settings.own_tasks`."""
    breakdowns: tuple[str, ...]
    mean: str


@dataclass(frozen=True)
class Settings:
    benchmark: str
    profile: Profile
    embedder: str | None = None
    where: tuple[str, ...] = ()
    length_edges: tuple[int, ...] = LENGTH_EDGES
    unescape_newlines: bool = False
    version: str = __version__
    scope: tuple[str, ...] = ()
    """The tasks that a selection leaves, if it leaves some out. The others are then not missing."""
    metric: str | None = None
    """The metric that scored every row, in place of each task's own."""
    metric_function: str | None = None
    """That metric's label, if it is a user's function."""
    metric_takes_answer: bool = False
    """Whether that metric got only the marked answer or the letter. Up to 0.3.0 it got the whole reply."""
    own_tasks: tuple[tuple[str, str], ...] = ()
    """A user's own tasks, each with the label of its metric."""
    declared: Declared | None = None
    rules: int = 1
    """Which rules the forgiving switches followed. A report from before their correction does not say, and has 1."""

    @property
    def corrected_since(self) -> frozenset[str]:
        """The switches in use that now score otherwise than they did in the version that scored this run."""
        widened = _WIDENED_AFTER_0_1.items() if self.version == "0.1.0" else ()
        first = frozenset(name for name, value in widened if getattr(self.profile, name) == value)
        if self.rules == 1:
            return first | _corrected_switches(self.profile)
        return first | {"extra_items"} if self.rules < rules_of(self.profile) else first


def rules_of(profile: Profile) -> int:
    """A profile that uses none of the corrected switches scores as it always has.

    Rules 2 read the stated answer by its value. Rules 3 are the reward's, which reads it by its position.
    """
    if profile.is_reward:
        return 3
    return 2 if _corrected_switches(profile) else 1


def _corrected_switches(profile: Profile) -> frozenset[str]:
    return frozenset(name for name, values in _CORRECTED_IN_RULES_2.items() if getattr(profile, name) in values)
