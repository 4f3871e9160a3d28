"""LongBench Pro's answer area, and the cleaned lines that its list metrics compare."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lbmetrics.profiles import Profile
from lbmetrics.text.dress import fold, is_folded, split_list, undress
from lbmetrics.text.endings import CHAT_TOKEN, without_chat_tokens
from lbmetrics.text.reasoning import drop_reasoning, holds_reasoning
from lbmetrics.text.searching import rows_holding

MARKER, CHINESE_MARKER = "[Answer]", "[答案]"
_ANY_MARKER = re.compile(r"[\[【［][ \t*_]{0,4}(?:answer|ａｎｓｗｅｒ|答案)[ \t*_:：]{0,5}[\]】］]", re.IGNORECASE)
_LABEL = r"(?:(?:final|correct) )?answers?|(?:最终|正确)?答案"
_HEADING = re.compile(
    rf"<answer>|^[ \t#*_]{{0,8}}(?:{_LABEL})(?:(?=[*_]{{0,3}} ?[:：])|[ \t\r*_]{{0,8}}$)", re.I | re.M
)
_STATEMENT = re.compile(r"\banswers?(?:(?=[*_]{0,3} ?[:：])| (?:is|are)\b)|答案(?:[是为]|(?=[*_]{0,3}[:：]))", re.I)
_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm)\{([^{}]*)\}")
_CLOSING_MARKER = re.compile(r"</answer>|\[/(?:answer|答案)\]", re.IGNORECASE)
_COLON = re.compile(r"\A(?:[:：]|[ \t]+[:：](?!\S))")
_EMPHASIS = "*_`"
_AWKWARD_TEXTS = (*"\n>[]】］", "nswer", "NSWER", "答案", "boxed")


def clean(text: str) -> str:
    """Lower case, with white space collapsed. The official scorer does no Unicode normalisation."""
    return " ".join(text.lower().split())


def answer_area(reply: str, profile: Profile, *, is_prose: bool = False) -> tuple[str, bool]:
    """What follows the answer marker, stripped, and whether there was a marker. With none it is the whole reply."""
    if profile.marker == "any":
        return _area_after_any_marker(reply, is_prose)
    # Official quirk: an [Answer] anywhere beats a later [答案].
    _, marker, area = reply.rpartition(MARKER)
    if not marker:
        _, marker, area = reply.rpartition(CHINESE_MARKER)
    return area if profile.answer_area == "raw" else area.strip(), bool(marker)


def _area_after_any_marker(reply: str, is_prose: bool) -> tuple[str, bool]:
    markers = list(_ANY_MARKER.finditer(reply))
    if not markers and ("答案" in reply or "answer" in reply.lower()):
        # A summary may well say "the answer is" in passing.
        found = [*_HEADING.finditer(reply), *(() if is_prose else _STATEMENT.finditer(reply))]
        markers = sorted(found, key=re.Match.end)
    if not markers:
        boxes = _BOX.findall(reply) if "\\boxed" in reply and not is_prose else []
        return (boxes[-1].strip(), True) if len(set(boxes)) == 1 else (reply.strip(), False)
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
    area = (
        _CLOSING_MARKER.split(area, maxsplit=1)[0].strip().removeprefix("<answer>") if "/" in area else area
    ).strip()
    box = _BOX.fullmatch(area) if "\n" in area else None
    return box[1].strip() if box else area, True


def marked_answer(reply: str) -> str:
    """For tasks whose prompt asks for no marker: what a marker, a tag or a box sets apart, or else the whole reply."""
    if _ANY_MARKER.search(reply) or "<answer>" in reply:
        reply = _area_after_any_marker(reply.replace("<answer>", MARKER), is_prose=True)[0]
    boxes = set(_BOX.findall(reply)) if "\\boxed" in reply else set()
    return _LATEX_TEXT.sub(r"\1", boxes.pop()) if len(boxes) == 1 else reply


def rows_with_a_later_chinese_marker(replies: Sequence[str]) -> list[int]:
    """The replies in which that quirk takes an earlier [Answer], such as one in the reasoning."""
    both = (row for row, reply in enumerate(replies) if CHINESE_MARKER in reply and MARKER in reply)
    return [row for row in both if CHINESE_MARKER in replies[row].rpartition(MARKER)[2]]


def with_standard_marker(reply: str, marker: str) -> str:
    """The reply with the last of the user's own markers rewritten, and any marker before it disarmed."""
    before, found, after = reply.rpartition(marker)
    return before.replace(MARKER, "") + MARKER + after if found else reply


def items(area: str, answers: Sequence[str], profile: Profile) -> tuple[list[str], list[str]]:
    """The gold items and the predicted items, cleaned. Neither list is empty."""
    return counted_once(*all_items(area, answers, profile), profile)


def all_items(area: str, answers: Sequence[str], profile: Profile) -> tuple[list[str], list[str]]:
    """Those items with their repeats."""
    # Official quirk: lines end at "\n" alone, and a blank line inside the area is the item "".
    gold = [" ".join(answer.lower().split()) for answer in answers]  # `clean`, without a call for each item
    predicted = [" ".join(line.split()) for line in area.lower().split("\n")]
    if profile.blank_lines == "drop":
        predicted = list(filter(None, predicted)) or [""]
    if profile.dress == "strip":
        gold = list(filter(None, gold if is_folded("\n".join(gold)) else map(fold, gold))) or [""]
        known = set(gold)
        if not known.issuperset(predicted):
            predicted = _bare_items(predicted, known)
    return gold, predicted


def _bare_items(lines: Sequence[str], gold: set[str]) -> list[str]:
    bare = {line: line if line in gold else undress(fold(line), gold) for line in set(lines)}
    kept = [line for line in lines if bare[line]]
    # Against one gold item, "A, C" is a wrong answer and no list.
    if len(kept) == 1 and len(gold) > 1 and bare[kept[0]] not in gold:
        readings = (split_list(line, gold) for line in dict.fromkeys((bare[kept[0]], fold(kept[0]))))
        return list(filter(None, max(readings, key=lambda own: len(gold.intersection(own))))) or [""]
    return [bare[line] for line in kept] or [""]


def counted_once(gold: list[str], predicted: list[str], profile: Profile) -> tuple[list[str], list[str]]:
    if profile.repeated_items == "first":
        return list(dict.fromkeys(gold)), list(dict.fromkeys(predicted))
    return gold, predicted


def rows_with_awkward_gold(answers: Sequence[Sequence[str]]) -> set[int]:
    """The only rows for which `quotes_awkward_gold` can hold."""
    return rows_holding(list(map("".join, answers)), _AWKWARD_TEXTS)


def quotes_awkward_gold(reply: str, answers: Sequence[str], profile: Profile) -> bool:
    """Whether the reply's answer is the gold verbatim, for gold that holds a line break, a marker or a tag.

    Reading such a reply line by line would take the gold apart.
    """
    gold = "\n".join(answers)
    if not gold.strip() or gold.strip() not in reply:
        return False
    is_awkward = gold.count("\n") >= len(answers) or holds_reasoning(gold) or CHAT_TOKEN.search(gold)
    if not (is_awkward or _area_after_any_marker(gold, False)[1] or _CLOSING_MARKER.search(gold)):
        return False
    before, _, after = reply.rpartition(gold.strip())
    rest = drop_reasoning(before, profile.reasoning_tags)
    return rest is not None and not without_chat_tokens(after).strip() and not answer_area(rest, profile)[0]
