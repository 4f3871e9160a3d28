"""Warnings that travel with a result, so that the library never has to print or log."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

LONGEST_SUMMARY = 230
"""With the prefix "warning: ", that is two lines of 120 characters."""

FILES_LEFT_OUT = "files_left_out"
"""The code of the one warning that travels with a run, but is not about it."""


@dataclass(frozen=True)
class Notice:
    code: str
    """A stable name for the kind of warning."""
    message: str
    """All that is known, with every run and file that it is about."""
    cost: float | None = field(default=None, compare=False)
    """The most that it can move the overall score, as a fraction. It is `None` where that is not known."""
    minor: bool = field(default=False, compare=False)
    """Whether that is too little to change a printed digit of the overall score."""
    summary: str = field(default="", compare=False)
    """One finding and its cure, in at most two lines. That is what the command line prints without `--verbose`."""

    def __str__(self) -> str:
        return self.message


def warning_lines(notices: Sequence[Notice], *, verbose: bool = False) -> list[str]:
    """A line for each warning. In short, the minor ones share the last."""
    if verbose:
        return [notice.message for notice in notices]
    lines = [notice.summary for notice in notices if not notice.minor]
    if minor := [notice for notice in notices if notice.minor]:
        details = (" ".join(notice.summary for notice in minor), f"{some((notice.code for notice in minor), 2)}.")
        lines.append(first_that_fits(f"Too small to change the printed score: {text}" for text in details))
    return lines


def first_that_fits(wordings: Iterable[str]) -> str:
    """For a summary. If even the last is too long, as a user's path can make it, that one loses its middle."""
    text = ""
    for text in wordings:
        if len(text) <= LONGEST_SUMMARY:
            return text
    half = (LONGEST_SUMMARY - len(" ... ")) // 2
    return f"{text[:half].rpartition(' ')[0] or text[:half]} ... {text[-half:].partition(' ')[2] or text[-half:]}"


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(map(str, names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
