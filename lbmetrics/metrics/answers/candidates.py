"""The reward's reading of letters, numbers and lists: the answer, and one more candidate for all that follows it.

Text is told from an answer by the form of the gold's items, and not by words that hedge or explain.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers.gold import Gold, separated
from lbmetrics.metrics.answers.position import Answer, with_json_array_as_lines
from lbmetrics.metrics.answers.statements import with_tables_as_lines
from lbmetrics.metrics.answers.values import (
    LIST_MARK,
    NUMBER,
    SCALE,
    has_digit,
    lines_of,
    number_value,
    trimmed,
    value_of,
    without_markup,
)
from lbmetrics.text.tokens import STOP_WORDS

# An initial, as in "J. Smith", and a title end no sentence.
_SENTENCE_END = lazy_pattern(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!\bMrs\.)(?:[\"')\]]{0,3} +|(?=[\u4e00-\u9fff]))"
    r"|(?<=。)"
)
_CLOSING_FORMATTING = " \t\r.。,;:\"'」』》()[]{}*_$\\|~=>-"
_ASIDE = lazy_pattern(r" \(|\((?=[\u4e00-\u9fff])| [-–—|] |: ")
_BEFORE_A_REMARK = lazy_pattern(r" (?=\([^()]{1,200}\)\W?\Z)")
_NUMBERING = lazy_pattern(r"(?:^| )\d{1,2}[.)] ")

_LETTER = lazy_pattern(r"(?:option|choice|选项)? ?\(?([a-z])\)?(?:选?项)?")
_OPTION = lazy_pattern(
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
_AMOUNT = lazy_pattern(rf"(?:(?:us)?[$€£¥]|usd|eur|rmb)? ?({NUMBER}(?:{SCALE})?) ?(?:{_UNIT})?")
_ANY_NUMBER = lazy_pattern(NUMBER)
_LONGEST_AMOUNT = 200


class _Candidate(NamedTuple):
    value: str
    has_form: bool = True
    """Whether it could be an item of the gold. Other text can only be wrong."""


def _surplus(text: str) -> _Candidate:
    return _Candidate(f"… {text.strip().lower()}", has_form=False)  # no gold item has an ellipsis, since gold is folded


def lines_in(text: str) -> list[str]:
    """Without fences and rules, and with a line for each row of a table and each item of a JSON array."""
    is_table = text.startswith("|")  # the header of a later table is further text
    return lines_of(with_tables_as_lines(text, keeps_all_cells=True) if is_table else with_json_array_as_lines(text))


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
        if all(candidate.has_form for candidate in announced) and (
            len(announced) == 1 or (announced and not is_single)
        ):
            return [candidate.value for candidate in announced], True
    sentences = list(reader.sentences(answer.text, may_have_option_text=True))
    found = list(chain.from_iterable(sentences))
    if found and not answer.is_marked:
        # With no marker, only its form shows that the reply starts with an answer, and not with reasoning.
        must_have_form = sentences[0] if gold.item(found[0].value) else found
        if not all(candidate.has_form for candidate in must_have_form):
            return [], False
    values = [candidate.value for candidate in found]
    if is_single and values and values.count(values[0]) > 1:  # the same answer may be stated once more
        del values[values.index(values[0], 1)]
    return values, answer.is_marked


class _Reader(NamedTuple):
    gold: Gold
    is_single: bool
    option_texts: Collection[str]

    def sentences(self, text: str, *, may_have_option_text: bool) -> Iterator[list[_Candidate]]:
        """The candidates of each sentence."""
        for line in self._lines(text):
            if item := self.gold.item(line) or self._known_option(line):
                yield [_Candidate(item)]
                continue
            found = self._of_line(line)
            is_items = all(candidate.has_form for sentence in found for candidate in sentence)
            if may_have_option_text and self.gold.are_letters and not is_items and (option := _OPTION.fullmatch(line)):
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

    def _of_option(self, option: re.Match[str], text: str) -> list[_Candidate]:
        """An option's text is free, but not another letter in it, nor words that go on to speak of the letter."""
        letter, (first, second, *_) = option["in_brackets"] or option["bare"], (*text.split(), "", "")
        starts_with_article = first == "A" and second.islower() and second not in STOP_WORDS
        others = [other for other in self._letters(text[starts_with_article:]) if other.upper() != letter]
        # The full stop in "B. Wait, no" may as well end a sentence, so only a plain phrase is taken for an option.
        is_clause = bool(re.search(r",(?!\d)|\?" if option["bare"] else r"^[,;?]", text))
        is_remark = is_clause or (first.isascii() and first in STOP_WORDS and first not in _STARTS_OF_A_PHRASE)
        return [_Candidate(self._value(letter) or ""), *map(_surplus, others or [text] * is_remark)]

    def _of_line(self, line: str) -> list[list[_Candidate]]:
        """A remark in brackets at the end of a sentence counts as a sentence of its own."""
        parts = (part for sentence in sentences_in(line) for part in _BEFORE_A_REMARK.split(sentence))
        return list(filter(None, map(self._of_sentence, parts)))

    def _of_sentence(self, sentence: str) -> list[_Candidate]:
        """The items with which it starts, and then what else it holds."""
        gold = self.gold
        if item := gold.item(sentence):
            return [_Candidate(item)]
        head, *aside = _ASIDE.split(sentence, maxsplit=1)
        pieces = [word for piece in separated(head.rstrip(",、;"), gold) for word in self._words(piece)]
        if gold.most_pieces > 1 and not any(map(gold.item, pieces)) and (value := self._value(sentence)):
            return [_Candidate(value)]  # a wrong item holds separators if the gold's do
        if self.is_single and all(len(trimmed(piece)) == 1 and trimmed(piece).isalpha() for piece in pieces):
            joined = "".join(map(trimmed, pieces))  # "A, C, E" is the item ACE
            pieces = [joined] if gold.item(joined) else pieces
        values = list(takewhile(bool, map(self._value, pieces)))
        rest = [*pieces[len(values) :], *aside]
        if not self.is_single:  # a right item after other text earns nothing, but its first mention is no mistake
            for piece in {
                gold.item(piece): piece for piece in rest if gold.item(piece) not in (None, *values)
            }.values():
                rest.remove(piece)
        return [*(_Candidate(value or "") for value in values), *map(_surplus, self._named_in(rest))]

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
        last = max("H", *map(str.upper, self.gold.values))
        return re.findall(rf"(?<![A-Za-z0-9_'.-])[A-{last}b-d](?![A-Za-z0-9_'-])|(?<=\b[A-Z][.-])[A-{last}]\b", text)
