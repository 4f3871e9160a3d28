"""All that decides a run's numbers besides its rows. The fields are part of the stored format of reports."""

from __future__ import annotations

from dataclasses import dataclass

from lbmetrics.base.version import __version__
from lbmetrics.profiles import Profile

LENGTH_EDGES = (4000, 8000)


@dataclass(frozen=True)
class Settings:
    benchmark: str
    profile: Profile
    embedder: str | None = None
    where: tuple[str, ...] = ()
    length_edges: tuple[int, ...] = LENGTH_EDGES
    unescape_newlines: bool = False
    version: str = __version__
