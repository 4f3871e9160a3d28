"""Finding the few texts of a batch that need a closer look."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def rows_holding(texts: Sequence[str], signs: Iterable[str]) -> set[int]:
    """The texts that hold any of the signs. Most signs are in none of them, which one search shows."""
    present = filter("".join(texts).__contains__, signs)
    return {row for sign in present for row, text in enumerate(texts) if sign in text}
