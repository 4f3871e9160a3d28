"""New names for runs, or for words in their names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief, suggest

Renames = Mapping[str, str] | Sequence[str] | None
"""New names by the old, or texts of the form OLD=NEW."""


@dataclass(frozen=True)
class Renaming:
    names: Mapping[str, str] = field(default_factory=dict)
    """For an old name that is a whole run's. It renames that run alone."""
    words: Mapping[str, str] = field(default_factory=dict)
    """For any other, such as a method's. It is replaced wherever it stands as whole words."""

    def of_name(self, name: str) -> str:
        return self.of_words(self.names.get(name, name))

    def of_words(self, text: str) -> str:
        return _as_words(self.words).sub(lambda found: self.words[found[0]], text) if self.words else text

    def of_all(self, names: Iterable[str]) -> dict[str, str]:
        """Each run's new name, which must be its own."""
        old_by_new: dict[str, str] = {}
        for name in names:
            if (other := old_by_new.setdefault(new := self.of_name(name), name)) != name:
                raise InputError(f"{other} and {name} would both be named {brief(new)}. Give each a name of its own.")
        return {old: new for new, old in old_by_new.items()}


def renaming_for(asked: Renames, names: Collection[str]) -> Renaming:
    """Refuses an old name that no run has."""
    if not isinstance(asked, Mapping):
        asked = dict(_split(text, names) for text in ([asked] if isinstance(asked, str) else asked or ()))
    for old, new in asked.items():
        if not (isinstance(old, str) and isinstance(new, str) and old and new.strip()):
            raise InputError(f"Cannot rename {brief(old)} to {brief(new)}. Give an old and a new name, as OLD=NEW.")
        if not _is_in(old, names):
            hint = f"{suggest(old, names)} The runs are {some(names, 12)}."
            raise InputError(f"Cannot rename {brief(old)}, which is no run's name and no word in one.{hint}")
    return Renaming(
        names={old: new for old, new in asked.items() if old in names},
        words={old: new for old, new in asked.items() if old not in names},
    )


def _split(text: str, names: Collection[str]) -> tuple[str, str]:
    """A name may hold "=" itself, as lr=0.1 does, so OLD is the longest start that a run has."""
    parts = str(text).split("=")
    ways = [("=".join(parts[:cut]), "=".join(parts[cut:])) for cut in range(1, max(len(parts), 2))]
    return next((way for way in reversed(ways) if _is_in(way[0], names)), ways[0])


def _is_in(old: str, names: Collection[str]) -> bool:
    return any(map(_as_words([old]).search, names))


def _as_words(texts: Iterable[str]) -> re.Pattern[str]:
    """The longest text is tried first. A number's decimals are no word of their own."""
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?!(?<=\d\.)\d)(?:{choices})(?![^\W_])(?!(?<=\d)\.\d)")
