"""Finding the list answers whose lines are their items, so that they can be scored as arrays and need no reading.

Whatever the readers learn to forgive must not fit these patterns. The tests compare both ways of scoring.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from lbmetrics.base.patterns import lazy_pattern

_READ = sorted(map(ord, "和及与或答是为选不错未"))  # they join, announce or dismiss items
_HAN = "".join(f"{chr(low + 1)}-{chr(high - 1)}" for low, high in pairwise([0x4DFF, *_READ, 0xA000]) if high - low > 1)
_WORD = rf"(?:[A-Za-z][A-Za-z0-9]+(?:[_./-][A-Za-z0-9]+)*|[{_HAN}][0-9{_HAN}]*)"
_FRACTION = r"(?:\.[0-9]+)?%?"
# As in "Part 3" and "Cluster 2 13.25%". A line must fit in only one way, or a failing match takes exponential time.
_NAME = rf"{_WORD}(?: [A-Za-z0-9]+{_FRACTION}(?: [0-9]+{_FRACTION})?)?"
_NUMBER = r"-?[0-9]+(?:\.[0-9]*[1-9])?%?"  # in its shortest spelling
_LINES_OF_ONE_FORM = lazy_pattern("|".join(rf"{form}(?:\n{form})*" for form in (_NAME, "[A-Za-z]", _NUMBER)))
_ORDINARY_ITEM = rf"-?[A-Za-z0-9{_HAN}][A-Za-z0-9{_HAN}_ .,()%/+-]*"
_ORDINARY_ITEMS = lazy_pattern(rf"{_ORDINARY_ITEM}(?:\n{_ORDINARY_ITEM})*")
_SIGN_OF_AN_ANNOUNCEMENT = lazy_pattern("option|choice|box|i (?:choose|pick|select)")
_END_OF_THE_MARKER = lazy_pattern(r"\A(?::|\*\*\n)")


def plain_area(area: str, answers: Sequence[str], *, may_tidy: bool) -> str | None:
    """The area with one item a line, or `None` if it needs reading.

    `may_tidy` allows for what reading would drop: the end of the marker, bullets, blank lines and white space.
    """
    if not area:
        return area if all(map(str.strip, answers)) else None
    gold = "\n".join(answers)
    both = f"{gold}\n{area}"
    if "answer" in both.lower() or gold.count("\n") >= len(answers):
        return None
    if _LINES_OF_ONE_FORM.fullmatch(both) and (" " in gold or " " not in area):
        return area
    if not may_tidy:
        return None
    stripped = (line.strip(" \r") for line in _END_OF_THE_MARKER.sub("", area).split("\n"))
    lines = [line.removeprefix("- ") for line in stripped if line]
    if wrong := "\n".join(set(lines).difference(answers)):
        is_plain = plain_area(wrong, answers, may_tidy=False) is not None
    else:
        is_plain = bool(_ORDINARY_ITEMS.fullmatch(gold)) and not _SIGN_OF_AN_ANNOUNCEMENT.search(gold.lower())
    return "\n".join(lines) if is_plain and lines else None
