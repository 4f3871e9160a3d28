"""LongBench Pro's answer area, and the cleaned lines that its list metrics compare."""

from __future__ import annotations

from collections.abc import Sequence

MARKER, CHINESE_MARKER = "[Answer]", "[答案]"


def clean(text: str) -> str:
    """Lower case, with white space collapsed. The official scorer does no Unicode normalisation."""
    return " ".join(text.lower().split())


def exact_answer_area(reply: str) -> tuple[str, bool]:
    """What follows the answer marker, and whether there was a marker. With none it is the whole reply."""
    # Official quirk: an [Answer] anywhere beats a later [答案].
    _, marker, area = reply.rpartition(MARKER)
    if not marker:
        _, marker, area = reply.rpartition(CHINESE_MARKER)
    return area.strip(), bool(marker)


def rows_with_a_later_chinese_marker(replies: Sequence[str]) -> list[int]:
    """The replies in which that quirk takes an earlier [Answer], such as one in the reasoning."""
    both = (row for row, reply in enumerate(replies) if CHINESE_MARKER in reply and MARKER in reply)
    return [row for row in both if CHINESE_MARKER in replies[row].rpartition(MARKER)[2]]


def with_standard_marker(reply: str, marker: str) -> str:
    """The reply with the last of the user's own markers rewritten, and any marker before it disarmed."""
    before, found, after = reply.rpartition(marker)
    return before.replace(MARKER, "") + MARKER + after if found else reply


def cleaned_lines(area: str) -> list[str]:
    # Official quirk: lines end at "\n" alone, and a blank line inside the area is the item "".
    return [" ".join(line.split()) for line in area.lower().split("\n")]
