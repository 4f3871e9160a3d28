"""The reward's reading: the answer stands right after the last marker, or else at the start of the reply.

Nothing is searched for. Every word in these patterns lets an answer count, so a wording that they lack can only lower
a reward.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from lbmetrics.metrics.answers import statements
from lbmetrics.metrics.answers.values import (
    LIST_MARK,
    NUMBER,
    SCALE,
    Gold,
    has_digit,
    lines_of,
    number_value,
    separated,
    trimmed,
    value_of,
    without_markup,
)
from lbmetrics.metrics.formulas import CHINESE_MARKER, MARKER, exact_answer_area
from lbmetrics.metrics.variants import STOP_WORDS
from lbmetrics.profiles import Profile

# Where the answer is.

_MARKER = re.compile(
    rf"{statements.MARKER.pattern}|{statements.TAG.pattern}|[\[【](?:最终|正确)答案[\]】]"
    rf"|^[ \t#*_>-]{{0,8}}(?:{statements.LABEL}|答)(?:(?=[*_]{{0,3}} ?[:：])|[ \t\r*_]{{0,8}}$)"
    r"|(?P<box>\\boxed\{)|<\|begin_of_box\|>"
    rf"|(?P<json>{statements.JSON_KEY.pattern})",
    re.IGNORECASE | re.MULTILINE,
)
_ANNOUNCEMENT = re.compile(
    r"(?:\b(?:the|my) (?:(?:final|correct|right|best) )?answers?(?: to (?:the|this|your) question)?"
    r"|\bthe (?:correct|right|best) (?:option|choice)|\b(?:final|correct) answers?|(?<![a-z] )\banswers?)"
    r"(?:[*_]{0,3} (?:is|are|would be|should be|must be)\b(?: therefore\b)?|(?=[*_]{0,3} ?[:：]))"
    r"|\bI (?:choose|pick|select)\b"
    r"|(?:答案|正确选项)(?:(?:应该?|就)?[是为选]|(?=[:：]))|(?:故|所以|因此|(?<!\w))(?:应该?)?选(?!项)择?",
    re.IGNORECASE,
)
_SIGNS_OF_A_MARKER = ("answer", "ａｎｓｗｅｒ", "答", "box")
_SIGNS_OF_AN_ANNOUNCEMENT = ("answer", "option", "choice", "i choose", "i pick", "i select", "答案", "选")
_BETWEEN_BOXES = re.compile(r"\}\$? ?(?:[,，、/] ?)?(?:(?<=[,，、/])|(?<=, )|or|and|和|或者?) ?\$?\\boxed\{")
_STOP_AFTER_A_BOX = re.compile(r"\A[$*\\)\] ]{0,8}(\.)?")
_UNFINISHED = (",", "，", "、", "...", "…")
_LONGEST_LEAD_IN = 120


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
    announced = statements.text_after(text, announcement) if announcement and not text.endswith(_UNFINISHED) else ""
    return Answer(text, bool(found), announced)


def has_any_marker_line(text: str) -> bool:
    """Whether a label, a box or another marker starts a line. In lower case, `answer:` declares a variable."""
    lines = (line.lstrip(" \t*#$") for line in text.split("\n"))
    return any(_MARKER.match(line) and not line.startswith("answer") for line in lines)


def summary_under(profile: Profile, reply: str, answers: Sequence[str]) -> str:
    """Without a first line that only leads in to it, such as "Here is the summary:", unless the gold has that too."""
    if profile.is_reward:  # it knows more markers than `robust` looks for in a summary
        reply = answer_in(reply, answers, profile.marker).text
    text = statements.stated_prose(reply, profile.marker)
    first, _, rest = text.lstrip().partition("\n")
    is_lead_in = len(first) <= _LONGEST_LEAD_IN and first.rstrip("* \r").endswith((":", "：")) and rest.strip()
    gold_has_it = any(answer.lstrip().startswith(first.strip()) for answer in answers)
    return rest.strip() if is_lead_in and not gold_has_it and profile.marker == "any" else text


def _last(pattern: re.Pattern[str], signs: Sequence[str], text: str, answers: Sequence[str]) -> re.Match[str] | None:
    """Where the text ends with the gold, whatever looks like a marker inside that gold is a part of it."""
    end = len(text) - max((len(gold) for gold in map(str.strip, answers) if text.endswith(gold)), default=0)
    start = max(text.rfind(MARKER, 0, end), text.rfind(CHINESE_MARKER, 0, end), 0)  # reasoning may be long
    if not any(map(text[start:].lower().__contains__, signs)):
        return None
    matches = (found for found in pattern.finditer(text, start) if found.start() < end)
    return max(matches, key=re.Match.start, default=None)  # a stuck reply has too many to keep in a list


def _after_marker(text: str, marker: re.Match[str]) -> str:
    """A box or a JSON value that is never closed holds no answer."""
    if marker["json"]:
        return _json_value_and_rest(text, marker.end())
    if marker["box"]:
        return _box_and_rest(text[marker.end() :])
    rest = statements.text_after(text, marker)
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


# The candidates in an answer of letters, numbers or items: the answer, and one more for all that follows it.
# Other text is told from an answer by the form of the gold's items, and not by words that hedge or explain.

# An initial, as in "J. Smith", and a title end no sentence.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!\bMrs\.)(?:[\"')\]]{0,3} +|(?=[\u4e00-\u9fff]))"
    r"|(?<=。)"
)
_CLOSING_FORMATTING = " \t\r.。,;:\"'」』》()[]{}*_$\\|~=>-"
_ASIDE = re.compile(r" \(|\((?=[\u4e00-\u9fff])| [-–—|] |: ")
_BEFORE_A_REMARK = re.compile(r" (?=\([^()]{1,200}\)\W?\Z)")
_NUMBERING = re.compile(r"(?:^| )\d{1,2}[.)] ")

_LETTER = re.compile(r"(?:option|choice|选项)? ?\(?([a-z])\)?(?:选?项)?")
_OPTION = re.compile(
    r"(?:(?i:option|choice) |选项)?"
    r"(?:[(\[]?(?P<in_brackets>[A-Z])[)\]] ?|(?P<bare>[A-Z])(?:[.:、] ?| [-–—] ))(?P<text>.+)"
)
_STARTS_OF_A_PHRASE = ("a", "an", "the", "all", "both", "at", "by", "for", "from", "in", "on", "to", "with")

_UNIT = (
    r"(?:us |square |cubic |unique )?(?!perhaps|hundreds|thousands|\w+illions)[a-z]{2,20}[^\Wsu]s"  # a plural
    r"|people|children|feet|yuan|dollar|euro|year|month|week|day|hour|minute|paragraph"
    r"|usd|eur|gbp|rmb|cny|[kcm]?[mgl]|[kmgt]b|[km]?wh?|k?hz|m?s|h|min|ft|lbs?|mph|km/h|°[cf]?"
    r"|(?:[美欧日港]?元|元?人民币|个?(?:月|小时|段落)|分钟|[公千厘毫]?[米克里斤升]|平方米"
    r"|[个人次年日天周岁秒段条篇项件名位张本种家份章页句行字只辆台倍分度吨类处股户所座部场轮票册例笔])"
)
_AMOUNT = re.compile(rf"(?:(?:us)?[$€£¥]|usd|eur|rmb)? ?({NUMBER}(?:{SCALE})?) ?(?:{_UNIT})?")
_ANY_NUMBER = re.compile(NUMBER)
_LONGEST_AMOUNT = 200
_SURPLUS = "… "  # no value starts with an ellipsis, since values are folded


def _surplus(text: str) -> str:
    """The candidate for text that could not be an item of the gold, and so can only be wrong."""
    return _SURPLUS + text.strip().lower()


def _has_surplus(found: Iterable[str]) -> bool:
    return any(candidate.startswith(_SURPLUS) for candidate in found)


def lines_in(text: str) -> list[str]:
    """Without fences and rules, and with a line for each row of a table and each item of a JSON array."""
    if text.startswith("|"):  # the header of a later table is further text
        return lines_of(statements.with_tables_as_lines(text, keeps_all_cells=True))
    start = text.find('["', 0, len('```json\n["'))
    if start >= 0 and not text[:start].strip("`json\n"):  # its items may be escaped, as Chinese ones are by default
        text = _json_value_and_rest(text, start) or text
    return lines_of(text)


def sentences_in(line: str) -> list[str]:
    """Of a line without markup. Closing formatting is no sentence."""
    return [piece.strip() for piece in _SENTENCE_END.split(line) if piece.strip(_CLOSING_FORMATTING)]


def amount(text: str) -> str | None:
    """The value of a number with any currency sign and unit."""
    found = _AMOUNT.fullmatch(value_of(text)) if len(text) <= _LONGEST_AMOUNT else None
    return number_value(found[1]) if found else None


def candidates(
    answer: Answer, gold: Gold, *, is_single: bool, option_texts: Collection[str] = ()
) -> tuple[list[str], bool]:
    """The candidates in order, each as the gold writes it or by its value, and whether they were marked as the answer.

    `option_texts` are the values of the right option's text, where the gold has that as well as its letter.
    """
    reader = _Reader(gold, is_single, option_texts)
    if answer.announced:
        announced = list(chain.from_iterable(reader.sentences(answer.announced, may_have_option_text=False)))
        if announced and not _has_surplus(announced) and (len(announced) == 1 or not is_single):
            return announced, True
    sentences = list(reader.sentences(answer.text, may_have_option_text=True))
    found = list(chain.from_iterable(sentences))
    # With no marker, only its form shows that the reply starts with an answer, and not with reasoning.
    if found and not answer.is_marked and _has_surplus(sentences[0] if gold.item(found[0]) else found):
        return [], False
    if is_single and found and found.count(found[0]) > 1:  # the same answer may be stated once more
        del found[found.index(found[0], 1)]
    return found, answer.is_marked


class _Reader(NamedTuple):
    gold: Gold
    is_single: bool
    option_texts: Collection[str]

    def sentences(self, text: str, *, may_have_option_text: bool) -> Iterator[list[str]]:
        """The candidates of each sentence."""
        for line in self._lines(text):
            if item := self.gold.item(line) or self._known_option(line):
                yield [item]
                continue
            found = self._of_line(line)
            may_be_option = may_have_option_text and self.gold.are_letters and any(map(_has_surplus, found))
            if may_be_option and (option := _OPTION.fullmatch(line)):
                first, *later = _SENTENCE_END.split(option["text"])
                yield self._of_option(option, first)
                found = self._of_line(" ".join(later))
            yield from found

    def _lines(self, text: str) -> Iterator[str]:
        """Without markup and list marks, unless the gold's items have them."""
        gold = self.gold
        if all(map(gold.item, lines := text.split("\n"))):
            yield from lines
            return
        for line in lines_in(text):
            if not gold.item(line):
                line = without_markup(line).strip().lstrip(": ")
            if gold.item(line) or not (mark := LIST_MARK.match(line)):
                yield line
            elif line.startswith(("1. ", "1) ")) and not gold.item(line[mark.end() :]):
                yield from _NUMBERING.split(line)  # a numbered list may stand on one line
            else:
                is_the_number = self.is_single and gold.are_numbers and mark[0].strip("().、 ") not in "1-*+•·#"
                yield line if is_the_number else line[mark.end() :]

    def _known_option(self, line: str) -> str | None:
        if not self.option_texts:
            return None
        if (option := _OPTION.fullmatch(line)) and value_of(option["text"]) in self.option_texts:
            return (option["in_brackets"] or option["bare"]).lower()
        return self.gold.items[0] if value_of(line) in self.option_texts else None

    def _of_option(self, option: re.Match[str], text: str) -> list[str]:
        """An option's text is free, but not another letter in it, nor words that go on to speak of the letter."""
        letter, (first, second, *_) = option["in_brackets"] or option["bare"], (*text.split(), "", "")
        starts_with_article = first == "A" and second.islower() and second not in STOP_WORDS
        others = [other for other in self._letters(text[starts_with_article:]) if other.upper() != letter]
        # The full stop in "B. Wait, no" may as well end a sentence, so only a plain phrase is taken for an option.
        is_clause = bool(re.search(r",(?!\d)|\?" if option["bare"] else r"^[,;?]", text))
        is_remark = is_clause or (first.isascii() and first in STOP_WORDS and first not in _STARTS_OF_A_PHRASE)
        return [self._value(letter) or "", *map(_surplus, others or [text] * is_remark)]

    def _of_line(self, line: str) -> list[list[str]]:
        """A remark in brackets at the end of a sentence counts as a sentence of its own."""
        parts = (part for sentence in sentences_in(line) for part in _BEFORE_A_REMARK.split(sentence))
        return list(filter(None, map(self._of_sentence, parts)))

    def _of_sentence(self, sentence: str) -> list[str]:
        """The items with which it starts, and then what else it holds."""
        gold = self.gold
        if item := gold.item(sentence):
            return [item]
        head, *aside = _ASIDE.split(sentence, maxsplit=1)
        pieces = [word for piece in separated(head.rstrip(",、;"), gold) for word in self._words(piece)]
        if gold.most_pieces > 1 and not any(map(gold.item, pieces)) and (value := self._value(sentence)):
            return [value]  # a wrong item holds separators if the gold's do
        if self.is_single and all(len(trimmed(piece)) == 1 and trimmed(piece).isalpha() for piece in pieces):
            joined = "".join(map(trimmed, pieces))  # "A, C, E" is the item ACE
            pieces = [joined] if gold.item(joined) else pieces
        values = list(takewhile(bool, map(self._value, pieces)))
        rest = [*pieces[len(values) :], *aside]
        if not self.is_single:  # a right item after other text earns nothing, but its first mention is no mistake
            mentioned = {gold.item(piece): piece for piece in rest if gold.item(piece) not in (None, *values)}
            for piece in mentioned.values():
                rest.remove(piece)
        return [*filter(None, values), *map(_surplus, self._named_in(rest))]

    def _words(self, piece: str) -> list[str]:
        """Spaces separate only such items as no word of a sentence could be taken for."""
        gold, words = self.gold, piece.split()
        if gold.are_letters and not self.is_single and re.fullmatch("[A-Z]{2,8}", trimmed(piece)):
            return list(trimmed(piece))
        if len(words) < 2 or gold.has_spaces or (gold.are_numbers and amount(piece)):
            return [piece]
        are_items = all(
            gold.item(word) or ((word.isupper() or has_digit(word)) and self._value(word)) for word in words
        )
        return words if are_items else [piece]

    def _value(self, text: str) -> str | None:
        """The gold item that a text is, or else its value if it has the form of one."""
        gold = self.gold
        if item := gold.item(text):
            return item
        if gold.are_letters:
            letter = _LETTER.fullmatch(value_of(text))
            return letter and (gold.item(letter[1]) or letter[1])
        if gold.are_numbers:
            number = amount(text)
            return number and (gold.item(number) or number)
        return value if gold.resembles(value := value_of(text)) else None

    def _named_in(self, pieces: list[str]) -> list[str]:
        """Further text is one candidate, or as many as the letters, numbers or pieces of a list in it."""
        text = " ".join(pieces)
        if not (self.gold.are_letters or self.gold.are_numbers) or not text:
            return pieces
        named = self._letters(text) if self.gold.are_letters else _ANY_NUMBER.findall(text)
        return named if len(named) > 1 else [text]

    def _letters(self, text: str) -> list[str]:
        last = max("H", *map(str.upper, self.gold.by_value))
        return re.findall(rf"(?<![A-Za-z0-9_'.-])[A-{last}b-d](?![A-Za-z0-9_'-])|(?<=\b[A-Z][.-])[A-{last}]\b", text)
