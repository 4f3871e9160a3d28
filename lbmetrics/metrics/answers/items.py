"""A stated answer as a list of items, for `robust`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, filterfalse

from lbmetrics.metrics.answers.letters_and_numbers import letters_stated, numbers_stated, starts_with_number
from lbmetrics.metrics.answers.statements import Statement
from lbmetrics.metrics.answers.values import (
    BARE_LINE,
    HEDGE,
    LIST_MARK,
    REMARK,
    SEPARATOR,
    Gold,
    could_be_sentence,
    has_digit,
    is_label,
    is_sentence,
    lines_of,
    offers_another,
    sentences_of,
    separated,
    value_of,
    without_list_mark,
    without_markup,
)

_REASON = re.compile(r" ?\((?=\D)| [-–—|] |: |,? (?:because|since|which|as) |,?(?:因为|由于)", re.IGNORECASE)
_LEAD = re.compile(r"[^\W\d][^\d:=]{0,80}?(?: ?= ?|(?<=\w\w)(?:: ?| (?:is|are) )|[是为选])|选")
_DENIAL = re.compile(r"\b(?:not|no|wrong|incorrect|irrelevant)\b|n't|[不错非]", re.IGNORECASE)
_DISMISSAL = re.compile(
    r"(?:(?:[^\s:]{1,12}(?::| -) ?)(?:(?:not|no|wrong|incorrect|false)\b|[不错未])"
    r"|[A-H](?:[或和、][A-H])*\w{0,6}[不错未])",
    re.IGNORECASE,
)
_SIGN_OF_A_LABEL = re.compile(r"\d|(?<![A-Za-z])(?:[A-Z]|[b-z])(?![A-Za-z])")
_NUMBER_WITH_ITS_TEXT = re.compile(r"(\d+)[.)] \D+")
_OPTION = re.compile(r"(?:^(?:[-*] )?|[,;、] ?|\band )\(?([A-Z])[).:] ?(?=[^\W\d]{2}|\d|[AI] [a-z])")
_MOST_MARKS, _MOST_LEADS = 3, 8


def items_stated(statement: Statement, gold: Gold) -> list[str]:
    """Each item as the gold writes it, or by its value if it is none of the gold's. The list is never empty."""
    bare = [_bare_item(line, gold) for line in statement.text.split("\n") if line.strip()]
    if all(bare):
        return list(filter(None, bare)) or [""]
    if not gold.is_single and (quoted := _labels_of_quotations(statement, gold)):
        return [gold.item(label) or label.lower() for label in quoted]
    lines = list(_answer_lines(statement.text, gold))
    if gold.are_labels and len(lines) <= 1 and (lines or not gold.is_single):
        lines = _after_lead(lines or lines_of(without_markup(statement.text)), gold) or lines
    if gold.is_single and len(lines) <= 1 and (candidates := _one_value(statement, lines, gold)):
        return [gold.item(candidates[0]) or candidates[0] if len(candidates) == 1 else ", ".join(candidates)]
    # Where the reply is all sentences, a label in one of them is mentioned and not stated.
    may_split = bool(lines) or not gold.are_labels
    lines = lines or lines_of(statement.text)
    may_split &= len(lines) == 1 or gold.most_pieces == 1
    return list(chain.from_iterable(_items_of(line, gold, may_split=may_split) for line in lines)) or [""]


def _bare_item(line: str, gold: Gold) -> str | None:
    """Most lines are an item and no more, apart from a list mark. They need none of the reading below."""
    if item := gold.item(line):
        return None if "boxed" in line else item
    if not (found := BARE_LINE.fullmatch(line)):
        return None
    is_wrong = not gold.is_single and not gold.are_letters and (" " not in found[1] or gold.has_spaces)
    return gold.item(found[1]) or (value_of(found[1]) if is_wrong and not gold.are_numbers else None)


def _labels_of_quotations(statement: Statement, gold: Gold) -> list[str]:
    """The letters of lines such as "A. The bank", or the numbers of lines such as "3. The war starts"."""
    lines = lines_of(without_markup(statement.text)) if gold.are_letters or gold.are_numbers else []
    others = filterfalse(_OPTION.match, lines)
    if gold.are_letters and all(is_sentence(line) and not HEDGE.search(line) for line in others):
        return [letter for line in filter(_OPTION.match, lines) for letter in _OPTION.findall(line)]
    numbers = [found[1] for line in lines if (found := _NUMBER_WITH_ITS_TEXT.fullmatch(line))]
    return numbers if gold.are_numbers and statement.is_announced and len(numbers) == len(lines) else []


def _after_lead(lines: Sequence[str], gold: Gold) -> list[str]:
    """The list in "Order: 1, 2, 3" or in "The sentences are S2 and S7"."""
    if HEDGE.search(" ".join(lines)):
        return []
    for sentence in reversed([sentence for line in lines[-_MOST_LEADS:] for sentence in sentences_of(line)]):
        lead = _LEAD.match(sentence)
        if lead and not _DENIAL.search(lead[0]) and not REMARK.match(sentence):
            rest = sentence[lead.end() :].lstrip(": ")
            if rest and all(map(is_label, _pieces(rest, gold))):
                return [rest]
    return []


def _answer_lines(text: str, gold: Gold) -> Iterator[str]:
    """Without the explanation around the items, and without a box that says them again."""
    seen: set[str] = set()
    has_ended = False
    for paragraph in re.split(r"\n\s*\n", text):
        lines = [line for line in paragraph.split("\n") if gold.item(line) or lines_of(line)]
        paragraph_lines: list[str] = []
        for line in lines:
            follows_items = bool(seen or (paragraph_lines and not gold.are_sentences))
            paragraph_lines += filter(None, [_without_explanation(line, gold, follows_items=follows_items)])
        is_said_again = "boxed" in paragraph and all(value_of(line) in seen for line in paragraph_lines)
        has_ended |= bool(seen and lines and not paragraph_lines and not gold.is_single)
        if paragraph_lines and not is_said_again and not (has_ended and not any(map(HEDGE.search, paragraph_lines))):
            yield from paragraph_lines
            seen.update(map(value_of, paragraph_lines))


def _without_explanation(line: str, gold: Gold, *, follows_items: bool) -> str:
    """The line without its list mark and its reason, or nothing if it is all explanation."""
    if gold.item(line):
        return line
    line = without_markup(line).strip()
    is_listed = False
    for _ in range(_MOST_MARKS):
        if gold.item(line) or not (mark := LIST_MARK.match(line)):
            break
        line, is_listed = line[mark.end() :], True
    if gold.item(line):
        return line
    if gold.item(cells_joined := line.replace(" | ", " ")):
        return cells_joined
    if gold.are_sentences:
        is_aside = line.endswith(":") or (follows_items and not is_listed and is_sentence(line))
        return "" if is_aside else line
    if follows_items and gold.is_single and _DISMISSAL.match(line):
        return ""
    if HEDGE.search(line):
        is_alternative = follows_items and gold.is_single and _offers_a_value(line, gold)
        if is_alternative or not (_explains(line, gold) if follows_items else is_sentence(line)):
            return line
    kept = [bare for piece in sentences_of(line) if not _explains(bare := _without_reason(piece, gold), gold)]
    return " ".join(kept)


def _offers_a_value(line: str, gold: Gold) -> bool:
    value = r"(?<![A-Za-z])[A-H](?![A-Za-z])" if gold.are_letters else r"\d" if gold.are_numbers else ""
    return offers_another(line) and bool(re.search(value, line))


def _explains(text: str, gold: Gold) -> bool:
    if gold.item(text):
        return False
    if gold.are_labels and text.count(" ") > 1 and not _SIGN_OF_A_LABEL.search(text):
        return True
    is_a_list = not gold.is_single and len(SEPARATOR.findall(text)) * 3 >= len(text.split()) > 1
    return is_sentence(text) or (not gold.has_spaces and not is_a_list and could_be_sentence(text))


def _without_reason(text: str, gold: Gold) -> str:
    """`S2 (it names the date)` gives S2, and `They are: S2, S7` gives the list."""
    lead, colon, rest = text.partition(": ")
    if colon and is_sentence(lead) and not is_sentence(rest):
        text = rest
    if REMARK.match(text) or not (reason := _REASON.search(text, 1)):
        return text
    head, tail = text[: reason.start()], text[reason.end() :]
    is_explained = len(tail.split()) > len(SEPARATOR.findall(tail)) + 1 or len(re.findall("[\u4e00-\u9fff]", tail)) > 3
    is_explained |= gold.are_labels and is_label(head) and not _SIGN_OF_A_LABEL.search(tail)
    has_more_items = SEPARATOR.search(tail.partition(")")[2])
    return head if is_explained and not has_more_items and not is_sentence(head) else text


def _one_value(statement: Statement, lines: Sequence[str], gold: Gold) -> list[str]:
    """Where the gold is one letter or one number, the reply is read as that kind."""
    if lines and all(map(gold.item, _pieces(lines[0], gold))) and not HEDGE.search(statement.text):
        return []
    value = next(iter(gold.by_value), "")
    if value and gold.are_letters:
        return [letter.lower() for letter in letters_stated([statement], max("H", value.upper()))]
    if value and gold.are_numbers and (not lines or _is_one_number(lines[0], gold)):
        return numbers_stated([statement])
    return []


def _is_one_number(line: str, gold: Gold) -> bool:
    return starts_with_number(line) and len(_pieces(line, gold)) == 1


def _items_of(line: str, gold: Gold, *, may_split: bool) -> list[str]:
    if item := gold.item(line):
        return [item]
    pieces = _pieces(line, gold) if may_split else [line]
    if gold.is_single:
        # "A, C, E" is the item ACE. Against any other lone item, several on one line are a wrong answer and no list.
        letters = [value_of(letter) for piece in pieces for letter in piece.split()]
        joined = "".join(letters) if all(len(letter) == 1 and letter.isalpha() for letter in letters) else line
        return [gold.item(joined) or value_of(line)]
    if len(pieces) == 1 and gold.are_letters and re.fullmatch("[A-Z]{2,8}", line.strip(" .")):
        pieces = list(line.strip(" ."))
    return [_item(piece, gold) for piece in pieces if value_of(piece)]


def _item(text: str, gold: Gold) -> str:
    text = text.strip()
    if not gold.item(text):
        text = without_list_mark(text)
    if not gold.item(text) and gold.are_letters and re.match(r"\(?[A-Z][).:、] ?\w", text):
        text = text.lstrip("(")[0]
    elif not gold.item(text) and gold.are_numbers and starts_with_number(text):
        numbers = numbers_stated([Statement(text, True)])
        text = numbers[0] if len(numbers) == 1 else text
    return gold.item(text) or gold.item(head := _without_reason(text, gold)) or value_of(head)


def _pieces(line: str, gold: Gold) -> list[str]:
    """The items of a list on one line."""
    if SEPARATOR.search(line):
        return separated(line, gold)
    words = line.split()
    are_alike = len(set(map(has_digit, words))) == 1
    return words if are_alike and not gold.has_spaces else [line]


# A stated answer as codes or single words, which is what RULER asks for. Its replies set them in sentences.

_SPACED_WORD = r"[^\W\u4e00-\u9fff]+"  # Chinese sets no space around a code
_TOKEN = re.compile(rf"\d{{1,3}}(?:,\d{{3}})+(?!\d)|{_SPACED_WORD}(?:[-.'/]{_SPACED_WORD})*|[\u4e00-\u9fff]+")
_NUMBERING = re.compile(r"(?:^| )\d{1,2}[.)] (?=\w)")
_ASIDE = re.compile(
    r"\((?!or\b)(?=[^()]{0,200}(?:[a-z] \w|\w [a-z]))[^()]{1,400}\)|(?<=[a-z])(?::| -) \d{1,3}(?: \w+)?$"
)
_BETWEEN_TOKENS = ("and", "or", "和", "或", "VAR")  # RULER writes VAR before each variable
_REASON_AFTER_A_TOKEN = re.compile(r" because |(?:,(?: and)?| is| are) not |n't |不是")
_INTRODUCTION = re.compile(r"(?:\b(?:is|are|were|was)\b|:)[\s:\"'(\[]*")
_LIST_AS_SUBJECT = re.compile(r"([^,]{1,40}(?:,[^,]{1,40}?){1,40}) (?:are|were) the\b[^:]*")
_SHORTEST_CODE = 8
_MOST_LINES = 500


def are_tokens(answers: Sequence[str]) -> bool:
    return all(_TOKEN.fullmatch(answer.strip()) for answer in answers)


def are_codes(answers: Sequence[str]) -> bool:
    """As a UUID is. No sentence holds one by chance."""
    return all(len(answer) >= _SHORTEST_CODE and has_digit(answer) for answer in answers) and are_tokens(answers)


def tokens_stated(statement: Statement, answers: Sequence[str]) -> list[str]:
    """The values of the distinct tokens that have the gold's form."""
    lines = lines_of(without_markup(statement.text))[:_MOST_LINES]
    lines = [_NUMBERING.sub(" ", without_list_mark(line)) for line in lines]
    pieces = (piece for line in lines for piece in sentences_of(_ASIDE.sub(" ", line).strip()))
    sentences = [_REASON_AFTER_A_TOKEN.split(piece, maxsplit=1)[0] for piece in pieces if not piece.endswith(":")]
    for has_the_form in _forms(answers):
        found = [
            (sentence, sentence_tokens)
            for sentence in sentences
            if (sentence_tokens := _tokens(sentence, has_the_form))
        ]
        bare = [tokens for sentence, tokens in found if not _is_prose(sentence, has_the_form)]
        hedges = [tokens for sentence, tokens in found if HEDGE.search(sentence)]
        # Without a bare list, the answer is in one sentence or, for several items, in as many as it takes.
        chosen = [*(bare or [tokens for _, tokens in found[: len(answers)]]), *hedges]
        if chosen:
            return list(dict.fromkeys(value_of(token) for tokens in chosen for token in tokens))
    return []


def _is_prose(sentence: str, has_the_form: Callable[[str], bool]) -> bool:
    others = [token for token in _TOKEN.findall(sentence) if not has_the_form(token) and token not in _BETWEEN_TOKENS]
    return could_be_sentence(sentence) if len(others) > 1 else is_sentence(sentence)


def _forms(answers: Sequence[str]) -> list[Callable[[str], bool]]:
    """Tests of whether a token is of the gold's kind, the narrowest first."""
    shortest = min(map(len, answers))
    if all(map(has_digit, answers)):
        return [lambda token: has_digit(token) and 2 * len(token) >= shortest]
    if all(answer.isupper() and len(answer) > 1 for answer in answers):
        return [lambda token: token.isupper() and len(token) > 1, bool]
    return [bool]


def _tokens(sentence: str, has_the_form: Callable[[str], bool]) -> list[str]:
    """In "the value for KEY is VALUE", only what follows the verb is stated."""
    if (subject := _LIST_AS_SUBJECT.fullmatch(sentence)) and not is_sentence(subject[1]):
        sentence = subject[1]
    tokens = [
        found for found in _TOKEN.finditer(sentence) if has_the_form(found[0]) and found[0] not in _BETWEEN_TOKENS
    ]
    starts = {found.start() for found in tokens}
    start = next((found.end() for found in _INTRODUCTION.finditer(sentence) if found.end() in starts), 0)
    return [found[0] for found in tokens if found.start() >= start]
