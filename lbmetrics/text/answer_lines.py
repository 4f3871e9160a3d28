"""LongBench Pro's answer area, and the cleaned lines that its list metrics compare."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lbmetrics.profiles import Profile
from lbmetrics.text.dress import fold, undress
from lbmetrics.text.reasoning import drop_reasoning

MARKER, CHINESE_MARKER = "[Answer]", "[答案]"
_ANY_MARKER = re.compile(r"[\[【［][ \t*_]{0,4}(?:answer|ａｎｓｗｅｒ|答案)[ \t*_:：]{0,5}[\]】］]", re.IGNORECASE)
_COLON = re.compile(r"\A(?:[:：]|[ \t]+[:：](?!\S))")
_EMPHASIS = "*_`"
_AWKWARD_CHARACTERS = frozenset("\n>]】］")


def clean(text: str) -> str:
    """Lower case, with white space collapsed. The official scorer does no Unicode normalisation."""
    return " ".join(text.lower().split())


def answer_area(reply: str, profile: Profile) -> tuple[str, bool]:
    """What follows the answer marker, stripped, and whether there was a marker. With none it is the whole reply."""
    if profile.marker == "any":
        return _area_after_any_marker(reply)
    # Official quirk: an [Answer] anywhere beats a later [答案].
    _, marker, area = reply.rpartition(MARKER)
    if not marker:
        _, marker, area = reply.rpartition(CHINESE_MARKER)
    return area.strip(), bool(marker)


def _area_after_any_marker(reply: str) -> tuple[str, bool]:
    markers = list(_ANY_MARKER.finditer(reply))
    if not markers:
        return reply.strip(), False
    before, area = reply[: markers[-1].start()], _COLON.sub("", reply[markers[-1].end() :])
    # Only emphasis that opened before the marker is the marker's: in "[Answer]**B**" it is the item's.
    closer = before[len(before.rstrip(_EMPHASIS)) :][::-1]
    if not closer and before.rpartition("\n")[2].count("**") % 2:  # as in "**Final [Answer]**"
        closer = "**"
    if closer and area.startswith(closer):
        area = _COLON.sub("", area[len(closer) :])
    elif closer:
        line, newline, rest = area.partition("\n")
        if line.count(closer) % 2:
            area = line.rstrip().removesuffix(closer) + newline + rest
    return area.strip(), True


def items(area: str, answers: Sequence[str], profile: Profile) -> tuple[list[str], list[str]]:
    """The gold items and the predicted items, cleaned. Neither list is empty."""
    # Official quirk: lines end at "\n" alone, and a blank line inside the area is the item "".
    gold, predicted = [clean(answer) for answer in answers], [clean(line) for line in area.split("\n")]
    if profile.dress == "strip":
        gold = [item for item in map(fold, gold) if item] or [""]
        known = set(gold)
        bare = {line: undress(fold(line), known) for line in set(predicted)}
        predicted = [bare[line] for line in predicted if bare[line]] or [""]
    if profile.repeated_items == "first":
        gold, predicted = list(dict.fromkeys(gold)), list(dict.fromkeys(predicted))
    return gold, predicted


def rows_with_awkward_gold(answers: Sequence[Sequence[str]]) -> list[int]:
    """The only rows for which `quotes_awkward_gold` can hold."""
    gold = list(map("".join, answers))
    if not any(map("".join(gold).__contains__, _AWKWARD_CHARACTERS)):
        return []
    return [row for row, text in enumerate(gold) if not _AWKWARD_CHARACTERS.isdisjoint(text)]


def quotes_awkward_gold(reply: str, answers: Sequence[str], profile: Profile) -> bool:
    """Whether the reply's answer is the gold verbatim, for gold that holds a line break, a marker or a think tag.

    Reading such a reply line by line would take the gold apart.
    """
    gold = "\n".join(answers)
    if gold.count("\n") < len(answers) and "think>" not in gold and not _ANY_MARKER.search(gold):
        return False
    reply, gold = reply.rstrip(), gold.strip()
    if not gold or not reply.endswith(gold):
        return False
    before = drop_reasoning(reply[: -len(gold)])
    return before is not None and not answer_area(before, profile)[0]
