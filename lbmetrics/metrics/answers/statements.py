"""Where a reply states its answer: after a marker or an announcement, or in JSON, a box or a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from lbmetrics.metrics.answers.values import is_sentence, lines_of, sentences_of, without_markup
from lbmetrics.metrics.formulas import exact_answer_area

MARKER = re.compile(
    r"[\[【［][ \t*_]{0,4}(?:(?:final )?answer|ａｎｓｗｅｒ|答案)[ \t*_:：]{0,5}[\]】］]", re.IGNORECASE
)
CLOSING_MARKER = re.compile(r"</(?:final_)?answer>|\[/(?:answer|答案)\]", re.IGNORECASE)
TAG = re.compile(r"<(?:final_)?answer>", re.IGNORECASE)
_COLON = re.compile(r"\A(?:[:：]|[ \t]+[:：](?!\S)| [-–—=] )")
_EMPHASIS = "*_`"
LABEL = r"(?:(?:final|correct) )?answers?|(?:最终|正确)?答案"
_HEADING = re.compile(
    rf"^[ \t#*_]{{0,8}}(?:(?:the )?(?:{LABEL})(?: is)?|summary|摘要)(?:(?=[*_]{{0,3}} ?[:：])|[ \t\r*_]{{0,8}}$)",
    re.IGNORECASE | re.MULTILINE,
)
_ANNOUNCEMENT = re.compile(
    r"(?:\b(final|correct|right|best)[ _]|(最终|正确))?"
    r"(?:\banswers?(?: to (?:the|this|your) question)?|(?<=[ _])(?:option|choice)(?= is\b)|答案)"
    r"(?:(?=[*_'\"]{0,3} ?[:：])|[*_]{0,3} (?:is|are|would be|should be|must be)\b(?! not\b|n't)|(?:应该?|就)?[是为选]"
    r"|'s(?= (?!not\b)\W{0,3}(?-i:[A-Z\d]))|(?=[ \t\r*_]{0,8}$| [-–—=] ))",
    re.IGNORECASE | re.MULTILINE,
)
_CALLED_WRONG = re.compile(
    r"(?:\b(?:wrong|incorrect|false|other|remaining) |(?:错误|其[他余它]|不)的?)\Z", re.IGNORECASE
)
_RANKS = {"final": 2, "最终": 2, "correct": 1, "right": 1, "best": 1, "正确": 1}
_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}|<\|begin_of_box\|>([^<]{0,2000})<\|end_of_box\|>")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
JSON_KEY = re.compile(r'[{,]\s{0,40}"(?:(?:final|correct)[_ ]?)?(?:answers?|答案)"\s{0,4}:\s{0,40}', re.IGNORECASE)
_JSON_START = re.compile(r'(?:\A|\n)[ \t]{0,8}(?=\{\s{0,40}"|\[\s{0,40}["{\[\d-])')
_EXPLAINING_KEY = re.compile("reason|expla|think|thought|rationale|analysis|evidence|confidence", re.IGNORECASE)
decode_json = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).raw_decode
_TABLE_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_QUESTION_LABEL = r"(?:#+ ?)?(?:Question|Q|Exercise(?: \d+)?|Passage|Dialogue|Human|User|问题|新闻内容) ?"
_NEXT_QUESTION = re.compile(rf"\n[ \t]*{_QUESTION_LABEL}[:：]|\n\n{_QUESTION_LABEL}\Z")
_SIGNS_OF_A_STATEMENT = (*"|[{*", "box", "nswer", "NSWER", "答案", "ption", "PTION", "hoice", "HOICE")
_MOST_STATEMENTS, _LONGEST_BARE_ANSWER = 8, 200


class Statement(NamedTuple):
    text: str
    is_announced: bool
    """Whether the reply says that this is its answer. Otherwise it only looks like one, or is all of the reply."""


def statements(reply: str, marker: str) -> Iterator[Statement]:
    """The likeliest first, and at least one. A reader goes on to the next only if it finds no value of its kind.

    `marker` is the value of that switch.
    """
    if marker == "exact":
        yield Statement(*exact_answer_area(reply))
        return
    area, is_marked = _marked_area(reply)
    area = area if is_marked else _without_further_questions(area)
    if not any(map(area.__contains__, _SIGNS_OF_A_STATEMENT)):
        yield Statement(area, is_marked)
        return
    area = with_tables_as_lines(area)
    if (value := _json_answer(area)) is not None:
        yield Statement(value, is_marked or bool(JSON_KEY.search(area)))
    if is_marked and _starts_with_answer(area):
        yield Statement(area, True)
    announced = _announced(area)
    yield from (Statement(text, True) for text in announced)
    if not announced and (bold := _only_bold_text(area)):
        yield Statement(bold, is_marked)
    yield Statement(area, is_marked)


def starts_with_marker(text: str) -> bool:
    return bool(MARKER.match(start := text.lstrip(" \n*#")) or TAG.match(start))


def has_marker_line(text: str) -> bool:
    """Whether any line starts with an answer marker."""
    return bool(MARKER.search(text) or TAG.search(text)) and any(map(starts_with_marker, text.split("\n")))


def starts_with_heading(text: str) -> bool:
    """Such as "Answer:"."""
    return bool(_HEADING.match(text.lstrip(" \n*#")))


def is_only_an_answer(reply: str) -> bool:
    """Whether nothing, such as reasoning, comes before the answer."""
    if starts_with_marker(reply) or starts_with_heading(reply) or _after_opening_announcement(reply.strip()):
        return True
    if len(reply) > _LONGEST_BARE_ANSWER or MARKER.search(reply):
        return False
    return not any(map(is_sentence, lines_of(without_markup(reply))))


def _after_opening_announcement(text: str) -> str | None:
    opening = _ANNOUNCEMENT.search(text, 0, 40)
    return text_after(text, opening) if opening and text[: opening.start()].lower() in ("", "the ") else None


def stated_prose(reply: str, marker: str) -> str:
    """For a summary or code, which may well say "the answer is" in passing, and whose formatting is its own."""
    if marker == "exact":
        return exact_answer_area(reply)[0]
    area, is_marked = _marked_area(reply)
    if not is_marked and (headings := list(_HEADING.finditer(text := _without_further_questions(reply)))):
        heading = headings[-1] if "answer" in headings[-1][0].lower() or "答案" in headings[-1][0] else None
        heading = heading or (headings[0] if not text[: headings[0].start()].strip() else None)
        if heading and (rest := text_after(text, heading)):
            area, is_marked = rest, True
    if (announced := _after_opening_announcement(area)) is not None:
        area, is_marked = announced, True
    bare = "\n".join(lines_of(area)) if area.startswith(("```json", "{", "|")) else area
    if bare.startswith(('{"', "{\n")) and bare.endswith("}") and (value := _json_answer(bare)) is not None:
        return value
    if bare.startswith("|") and bare.endswith("|"):
        return with_tables_as_lines(bare)
    if bare.strip("$").startswith("\\boxed{") and bare.rstrip("$.").endswith("}"):
        return bare.rstrip(".").strip("$").removeprefix("\\boxed{").removesuffix("}")
    return area if is_marked else reply


def _marked_area(reply: str) -> tuple[str, bool]:
    markers = list(MARKER.finditer(reply)) or list(TAG.finditer(reply))
    if not markers:
        return reply.strip(), False
    area = text_after(reply, markers[-1])
    if "/" in area or "<" in area:
        area = TAG.sub("", CLOSING_MARKER.split(area, maxsplit=1)[0], count=1).strip()
    return area, True


def text_after(text: str, marker: re.Match[str]) -> str:
    """Only emphasis that opened before the marker is the marker's: in "[Answer]**B**" it is the item's."""
    line_before = text[: marker.start()].rpartition("\n")[2] + marker[0]
    rest = _COLON.sub("", text[marker.end() :])
    just_before = text[: marker.start()][-3:]
    opener = just_before[len(just_before.rstrip(_EMPHASIS + "'\"")) :]
    closer = "**" if line_before.count("**") % 2 else opener[::-1]
    if closer and rest.startswith(closer):
        return _COLON.sub("", rest[len(closer) :]).strip()
    line, newline, later = rest.partition("\n")
    return (line.rstrip().removesuffix(closer) + newline + later if closer and line.count(closer) % 2 else rest).strip()


def _without_further_questions(reply: str) -> str:
    """A base model goes on to ask and answer questions of its own."""
    found = _NEXT_QUESTION.search(reply, len(reply) - len(reply.lstrip()) + 1)
    return reply[: found.start()] if found else reply


def _starts_with_answer(area: str) -> bool:
    line = next(iter(lines_of(area[:2000])), "")
    first = next(iter(sentences_of(without_markup(line))), "")
    return not is_sentence(first) and not _ANNOUNCEMENT.search(first)


def _announced(area: str) -> list[str]:
    """A final answer outranks a correct one, and that any other. Among equals the last counts."""
    has_word = "答案" in area or any(map(area.lower().__contains__, ("answer", "option", "choice")))
    ranked = [
        (_RANKS.get((found[1] or found[2] or "").lower(), 0), found.start(), found)
        for found in (_ANNOUNCEMENT.finditer(area) if has_word else ())
        if _is_announcement(found)
    ]
    ranked = sorted(ranked, key=lambda entry: entry[:2], reverse=True)[:_MOST_STATEMENTS]
    texts = [text for *_, found in ranked if (text := text_after(area, found))]
    boxes = list(_BOX.finditer(area)) if "box" in area else []
    if boxes:
        is_later = not ranked or (ranked[0][0] == 0 and "\n" in area[ranked[0][2].end() : boxes[-1].start()].strip())
        texts.insert(0 if is_later else len(texts), _box_text(boxes))
    return texts


def _only_bold_text(area: str) -> str | None:
    """Among sentences, one bold phrase is the answer."""
    if "**" not in area or len(bold := set(_BOLD.findall(area))) != 1 or (text := bold.pop()).endswith((":", "：")):
        return None
    return text if all(map(is_sentence, lines_of(without_markup(area)))) else None


def _is_announcement(found: re.Match[str]) -> bool:
    """The bare word must be a line of its own, as a heading is, and an option must be called the right one."""
    words = found[0].lower()
    if _CALLED_WRONG.search(found.string, max(found.start() - 12, 0), found.start()):  # as in "Wrong answers: A, C"
        return False
    if "option" in words or "choice" in words:
        return bool(found[1])
    before, behind = (
        found.string[max(found.start() - 40, 0) : found.start()],
        found.string[found.end() : found.end() + 5],
    )
    is_bare = re.fullmatch(LABEL, words) and not behind.lstrip("*_'\" ").startswith((":", "："))
    return not is_bare or not before.rpartition("\n")[2].strip(" \t#*_")


def _box_text(boxes: list[re.Match[str]]) -> str:
    """Several boxes are a list, or several candidates."""
    return "\n".join(dict.fromkeys((box[1] or box[2] or "").strip() for box in boxes)).replace("\\\\", "\n")


def _json_answer(area: str) -> str | None:
    keys = list(JSON_KEY.finditer(area)) if '"' in area else []
    start = keys[-1] if keys else _JSON_START.search(area) if "[" in area or "{" in area else None
    with suppress(ValueError, RecursionError):
        value, end = decode_json(area, start.end()) if start else (None, 0)
        if start and not keys and _has_more_items(area[: start.start()], area[end:]):
            return None
        if isinstance(value, dict):
            answers = _without_reasons(value)
            value = answers[0] if len(answers) == 1 else None
        return None if value is None else "\n".join(map(_json_item, value if isinstance(value, list) else [value]))
    return None


def _has_more_items(before: str, behind: str) -> bool:
    """Lines such as `[3]` and `[7]` are two items, and not one document with something after it."""
    around = lines_of(without_markup("\n".join(lines_of(f"{before}\n{behind.lstrip('.')}"))))
    return not all(map(is_sentence, around))


def _without_reasons(fields: dict[str, object]) -> list[object]:
    return [value for key, value in fields.items() if not _EXPLAINING_KEY.search(key)]


def _json_item(value: object) -> str:
    if isinstance(value, dict | list):
        return ", ".join(map(str, _without_reasons(value) if isinstance(value, dict) else value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_tables_as_lines(area: str, *, keeps_all_cells: bool = False) -> str:
    if "|" not in area:
        return area
    lines: list[str] = []
    for is_table, area_lines in groupby(
        area.split("\n"), lambda line: line.strip().startswith("|") and line.count("|") > 1
    ):
        block = list(area_lines)
        lines += _table_lines(block, keeps_all_cells) if is_table else block
    return "\n".join(lines)


def _table_lines(lines: list[str], keeps_all_cells: bool) -> list[str]:
    """A line for each row, without the header, a column that numbers the rows, or the columns beside the answers."""
    rows = [[cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines]
    has_header = len(lines) > 2 and _TABLE_RULE.fullmatch(lines[1])
    body = [row for row, line in zip(rows, lines, strict=True) if not _TABLE_RULE.fullmatch(line)][bool(has_header) :]
    titles = [bool(re.fullmatch(LABEL, cell.strip("*").lower())) for cell in rows[0]] if has_header else []
    if any(titles) and not keeps_all_cells:
        return [row[titles.index(True)] for row in body if len(row) == len(titles)]
    labelled = [row[1] for row in body if len(row) > 1 and re.fullmatch(LABEL, row[0].strip("*:").lower())]
    if labelled and not keeps_all_cells:
        return labelled
    is_numbered = all(len(row) > 1 and row[0].rstrip(".") == str(number) for number, row in enumerate(body, 1))
    return [" | ".join(row[is_numbered:]) for row in body]
