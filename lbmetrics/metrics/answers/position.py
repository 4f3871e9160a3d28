"""Where the reward takes a reply's answer from: right after the last marker, or else from the start of the reply.

Nothing is searched for. Every word in these patterns lets an answer count, so a wording that they lack can only lower
a reward.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers import statements
from lbmetrics.profiles import Profile
from lbmetrics.text.answer_lines import CHINESE_MARKER, MARKER, exact_answer_area

_MARKER = lazy_pattern(
    rf"{statements.MARKER.pattern}|{statements.TAG.pattern}|[\[【](?:最终|正确)答案[\]】]"
    rf"|^[ \t#*_>-]{{0,8}}(?:{statements.LABEL}|答)(?:(?=[*_]{{0,3}} ?[:：])|[ \t\r*_]{{0,8}}$)"
    r"|(?P<box>\\boxed\{)|<\|begin_of_box\|>"
    rf"|(?P<json>{statements.JSON_KEY.pattern})",
    re.IGNORECASE | re.MULTILINE,
)
_ANNOUNCEMENT = lazy_pattern(
    r"(?:\b(?:the|my) (?:(?:final|correct|right|best) )?answers?(?: to (?:the|this|your) question)?"
    r"|\bthe (?:correct|right|best) (?:option|choice)|\b(?:final|correct) answers?|(?<![a-z] )\banswers?)"
    r"(?:[*_]{0,3} (?:is|are|would be|should be|must be)\b(?: therefore\b)?|(?=[*_]{0,3} ?[:：]))"
    r"|\bI (?:choose|pick|select)\b"
    r"|(?:答案|正确选项)(?:(?:应该?|就)?[是为选]|(?=[:：]))|(?:故|所以|因此|(?<!\w))(?:应该?)?选(?!项)择?",
    re.IGNORECASE,
)
_SIGNS_OF_A_MARKER = ("answer", "ａｎｓｗｅｒ", "答", "box")
_SIGNS_OF_AN_ANNOUNCEMENT = ("answer", "option", "choice", "i choose", "i pick", "i select", "答案", "选")
_BETWEEN_BOXES = lazy_pattern(r"\}\$? ?(?:[,，、/] ?)?(?:(?<=[,，、/])|(?<=, )|or|and|和|或者?) ?\$?\\boxed\{")
_STOP_AFTER_A_BOX = lazy_pattern(r"\A[$*\\)\] ]{0,8}(\.)?")
_UNFINISHED = (",", "，", "、", "...", "…")


class Answer(NamedTuple):
    text: str
    """From the last marker to the end of the reply, or the whole reply."""
    is_marked: bool
    announced: str = ""
    """What follows the last announcement in that text. It counts only if it is a value and no more."""


def answer_in(reply: str, answers: Sequence[str], marker: str) -> Answer:
    """`marker` is the value of that switch."""
    if marker == "exact":
        return Answer(*exact_answer_area(reply))
    text = reply.strip()
    if "\\boxed{" in text:  # boxes that are joined by a comma or a conjunction hold one answer
        text = _BETWEEN_BOXES.sub(", ", text)
    if found := _last(_MARKER, _SIGNS_OF_A_MARKER, text, answers):
        text = _after_marker(text, found)
    announcement = _last(_ANNOUNCEMENT, _SIGNS_OF_AN_ANNOUNCEMENT, text, answers)
    announced = statements.after(text, announcement) if announcement and not text.endswith(_UNFINISHED) else ""
    return Answer(text, bool(found), announced)


def has_marker_line(text: str) -> bool:
    """Whether a marker starts a line, as it never does in code. In lower case, `answer:` declares a variable."""
    lines = (line.lstrip(" \t*#$") for line in text.split("\n"))
    return any(_MARKER.match(line) and not line.startswith("answer") for line in lines)


def summary_under(profile: Profile, reply: str, answers: Sequence[str]) -> str:
    """The reward knows more markers than `robust` looks for in a summary. Both then drop a heading or a lead-in."""
    if profile.is_reward:
        reply = answer_in(reply, answers, profile.marker).text
    return statements.stated_summary(reply, answers, profile.marker)


def _last(pattern: re.Pattern[str], signs: Sequence[str], text: str, answers: Sequence[str]) -> re.Match[str] | None:
    """Where the text ends with the gold, whatever looks like a marker inside that gold is a part of it."""
    end = len(text) - max((len(gold) for gold in map(str.strip, answers) if text.endswith(gold)), default=0)
    start = max(text.rfind(MARKER, 0, end), text.rfind(CHINESE_MARKER, 0, end), 0)  # reasoning may be long
    if not any(map(text[start:].lower().__contains__, signs)):
        return None
    matches = [found for found in pattern.finditer(text, start) if found.start() < end]
    return matches[-1] if matches else None


def _after_marker(text: str, marker: re.Match[str]) -> str:
    """A box or a JSON value that is never closed holds no answer."""
    if marker["json"]:
        return _json_value_and_rest(text, marker.end())
    if marker["box"]:
        return _box_and_rest(text[marker.end() :])
    rest = statements.after(text, marker)
    if "<" in rest or "/" in rest:
        rest = statements.CLOSING_MARKER.sub("\n", rest.replace("<|end_of_box|>", "\n")).strip()
    return rest


def _box_and_rest(text: str) -> str:
    depth = 1
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            rest = _STOP_AFTER_A_BOX.sub(lambda found: "\n" if found[1] else " ", text[brace.end() :])
            return statements.CLOSING_MARKER.sub(
                "\n", text[: brace.start()].replace("\\\\", "\n").replace("{,}", ",") + rest
            ).strip()
    return ""


def _json_value_and_rest(text: str, start: int) -> str:
    try:
        value, end = statements.decode_json(text, start)
    except (ValueError, RecursionError):
        return ""
    items = value if isinstance(value, list) else [value]
    lines = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
    return "\n".join((*lines, text[end:].lstrip("} \n"))).strip()


def with_json_array_as_lines(text: str) -> str:
    """An array's items may be escaped, as those in Chinese are by default."""
    start = text.find('["', 0, len('```json\n["'))
    return (_json_value_and_rest(text, start) or text) if start >= 0 and text[:start].strip("`json\n") == "" else text
