"""Limits on input, far above real use, so that a damaged file is refused before it fills the memory."""

from __future__ import annotations

from typing import Any

from lbmetrics.errors import InputError

ROW_CHARACTERS = 100_000_000
NESTING = 100
EXPANSION_RATIO = 400  # text compresses about 4 to 1
EXPANSION_ALLOWANCE = 64 * 2**20  # bytes to which any small file may expand
PARQUET_GROUP_BYTES = 8 * 2**30


class TooLarge(InputError):
    """The rest of the file cannot be read, so skipping a row is no cure."""


def too_long(line: int) -> TooLarge:
    return TooLarge(f"line {line}: a row is longer than {ROW_CHARACTERS:,} characters. Write one row a line.")


def too_deep() -> InputError:
    return InputError(f"the row nests more than {NESTING} levels deep. Remove the nested field.")


def check_expansion(expanded: int, compressed: int) -> None:
    if expanded > max(EXPANSION_ALLOWANCE, EXPANSION_RATIO * compressed):
        raise TooLarge(
            f"it expands to more than {EXPANSION_RATIO} times its size, which predictions do not. "
            "If the file is sound, decompress it first."
        )


def nests_too_deeply(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
