"""All that decides a run's numbers besides its rows. The fields are part of the stored format of reports."""

from __future__ import annotations

from dataclasses import dataclass

from lbmetrics.base.version import __version__
from lbmetrics.profiles import Profile

LENGTH_EDGES = (4000, 8000)
_WIDENED_AFTER_0_1 = frozenset(("reasoning", "marker", "dress", "choice"))
STORED = "stored"
"""In place of an embedder's name: each summary's score is the one that its row holds."""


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

    @property
    def corrected_since(self) -> frozenset[str]:
        """The switches in use that now forgive more than they did in the version that scored this run."""
        return _WIDENED_AFTER_0_1.intersection(self.profile.switches) if self.version == "0.1.0" else frozenset()
