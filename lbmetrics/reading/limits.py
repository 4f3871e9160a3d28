"""Limits on input, far above real use, so that a damaged file is refused before it fills the memory."""

from __future__ import annotations

from lbmetrics.errors import InputError

ROW_CHARACTERS = 100_000_000
NESTING = 100
EXPANSION_RATIO = 400  # text compresses about 4 to 1
EXPANSION_ALLOWANCE = 64 * 2**20  # bytes to which any small file may expand
PARQUET_GROUP_BYTES = 8 * 2**30
TREE_ENTRIES = 50_000
DATA_FILES = 5_000


def too_large(message: str, line: int | None = None) -> InputError:
    return InputError(message, code="too_large", line=line)


def too_long(line: int) -> InputError:
    return too_large(f"a row is longer than {ROW_CHARACTERS:,} characters. Write one row a line.", line)


def too_deep(line: int | None = None) -> InputError:
    return too_large(f"the row nests more than {NESTING} levels deep. Remove the nested field.", line)


def check_expansion(expanded: int, compressed: int) -> None:
    if expanded > max(EXPANSION_ALLOWANCE, EXPANSION_RATIO * compressed):
        raise too_large(
            f"it expands to more than {EXPANSION_RATIO} times its size, which predictions do not. "
            "If the file is sound, decompress it first."
        )


def nests_too_deeply(value: object) -> bool:
    level: list[object] = [value]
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
