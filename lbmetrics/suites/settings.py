"""All that decides a run's numbers besides its rows. The fields are part of the stored format of reports."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lbmetrics.base.version import __version__
from lbmetrics.profiles import Profile

LENGTH_EDGES = (4000, 8000)
FORGIVING_VALUES = {
    "chat_tokens": "cut",
    "marker": "any",
    "dress": "strip",
    "choice": "last",
    "extra_items": "cost",
    "rouge": "content",
}
"""The switches that read the stated answer, and so follow the `rules` of a run's settings."""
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
    """The version of the rules that the forgiving switches followed."""
    # The rest is not stored. It is set when a report of an earlier release is opened.
    corrected_since: frozenset[str] = frozenset()
    """The switches in use that now score otherwise than they did in the version that scored this run."""
    unknown_switches: frozenset[str] = frozenset()
    """Those that its version lacked, and that its signature therefore does not name."""

    @property
    def scoring_rules(self) -> Settings:
        """Without what decides no score. The version does not, unless a rule has been corrected since."""
        profile = replace(self.profile, name="", duplicates="last")
        unversioned = replace(self, version="", unknown_switches=frozenset())
        return replace(unversioned, profile=profile, own_tasks=(), unescape_newlines=False)


def rules_of(profile: Profile) -> int:
    """Rules 2 read the stated answer by its value. Rules 3 are the reward's, which reads it by its position."""
    if profile.is_reward:
        return 3
    return 2 if any(getattr(profile, name) == value for name, value in FORGIVING_VALUES.items()) else 1
