"""Warnings that travel with a result, so that the library never has to print or log."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Notice:
    code: str
    """A stable name for the kind of warning."""
    message: str
    cost: float | None = field(default=None, compare=False)
    """The most that it can move the overall score, as a fraction. It is `None` where that is not known."""
    minor: bool = field(default=False, compare=False)
    """Whether that is too little to change a printed digit of the overall score."""

    def __str__(self) -> str:
        return self.message


def warning_lines(notices: Sequence[Notice]) -> list[str]:
    """A line for each warning, except that the minor ones share the last."""
    lines = [notice.message for notice in notices if not notice.minor]
    if minor := [notice.message for notice in notices if notice.minor]:
        lines.append(f"Too small to change the overall score as it is printed: {' '.join(minor)}")
    return lines


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(map(str, names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
