"""People publish reports, so the paths in them are relative to the input, and say nothing of the machine."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RelativePaths:
    """Rewrites the paths in a message, which are spelt as the caller gave them."""

    starts: tuple[tuple[str, str], ...] = ()
    """Each way in which a path may start, with what stands in its place."""

    @classmethod
    def to(cls, inputs: Sequence[Path], others: Iterable[Path] = ()) -> RelativePaths:
        """Relative to the input's folder, which keeps its name if there are several. The `others` keep only theirs."""
        folders = list(dict.fromkeys(path if os.path.isdir(path) else path.parent for path in inputs))
        names = [folder.name if len(folders) > 1 else "." for folder in folders]
        if len(set(names)) < len(names):
            with suppress(ValueError):  # they are on several drives
                root = os.path.commonpath(list(map(os.path.abspath, folders)))
                names = [os.path.relpath(folder, root) for folder in folders]
        starts = {path.parent: "." for path in others if _leaves_this_folder(path)}
        for folder, name in zip(folders, names, strict=True):  # a run's own results may lie in a folder above it
            above = filter(_leaves_this_folder, folder.parents)
            starts.update((own, os.path.normpath(Path(name, *[".."] * up))) for up, own in enumerate(above, 1))
        starts.update(zip(folders, names, strict=True))
        named = ((folder, own) for folder, own in starts.items() if folder.name)
        return cls(tuple((f"{folder}{os.sep}", "" if own == "." else own + os.sep) for folder, own in named))

    def __call__(self, text: str) -> str:
        if not (starts := {start: own for start, own in self.starts if start in text}):
            return text
        longest_first = "|".join(map(re.escape, sorted(starts, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./\\-])(?:{longest_first})", lambda found: starts[found[0]], text)


def _leaves_this_folder(path: Path) -> bool:
    return path.is_absolute() or ".." in path.parts
