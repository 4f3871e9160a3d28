"""The rules of LongBench v1 and v2, RULER and InfiniteBench, as their official scorers have them."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation

from lbmetrics.metrics.base import f_measure
from lbmetrics.metrics.lcs import matching_characters

Pick = tuple[str, bool]
"""The one answer that a rule picks out of a reply, and whether it is right."""

# LongBench v1.

_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ASCII_PUNCTUATION = string.punctuation.encode()
# Official quirk: the list has 》 but not 《, which so counts as a word.
_CHINESE_PUNCTUATION = (
    "！？｡。＂＃＄％＆＇（）＊＋，－／：；＜＝＞＠［＼］＾＿｀"
    "｛｜｝～｟｠｢｣､、〃》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟〰〾〿–—‘’‛“”„‟…‧﹏"
)
_DELETE_PUNCTUATION = str.maketrans("", "", string.punctuation + _CHINESE_PUNCTUATION)
_DIGITS = re.compile(r"\d+")
_SHORTEST_WITH_JUNK = 200  # from this length of gold on, difflib ignores the gold's commonest characters


def english_words(text: str) -> list[str]:
    # Deleting ASCII bytes from UTF-8 is safe, and several times faster than str.translate.
    data = text.lower().encode("utf-8", "surrogatepass").translate(None, _ASCII_PUNCTUATION)
    return _ARTICLE.sub(" ", data.decode("utf-8", "surrogatepass")).split()


def chinese_words(text: str) -> list[str]:
    """What white space separates, in lower case and without punctuation. It does no segmenting."""
    return text.lower().translate(_DELETE_PUNCTUATION).split()


def multiset_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    return f_measure((Counter(predicted) & Counter(gold)).total(), len(predicted), len(gold))


def best_share(shares: Iterable[float]) -> float:
    """The score of a count, a paragraph or a class, from its share against each reference."""
    return max(shares)


def numbers_in(reply: str) -> list[str]:
    return _DIGITS.findall(reply)


def paragraph_number(gold: str, prefix: str) -> str:
    """The digits after the prefix. Without a prefix, or where the gold lacks it, the gold itself."""
    found = re.search(rf"{prefix}(\d+)", gold) if prefix else None
    return found[1] if found else gold


def number_share(numbers: Sequence[str], gold: str) -> float:
    """The share of the reply's digit runs that equal the gold, as text."""
    return numbers.count(gold) / max(len(numbers), 1)


def class_share(named_classes: Sequence[str], gold: str) -> float:
    """1 over the number of classes that the reply names, if the gold is among them."""
    kept, index = list(named_classes), 0
    # Official quirk: parts of the gold are removed from the list while it is walked, so the next entry is skipped.
    while index < len(kept):
        if kept[index] != gold and kept[index] in gold:
            kept.remove(kept[index])
        index += 1
    return 1 / len(kept) if gold in kept else 0.0


def line_of_code(reply: str) -> str:
    for line in reply.lstrip("\n").split("\n"):
        # Official quirk: a line with a trailing comment is passed over, and a blank line is not.
        if "`" not in line and "#" not in line and "//" not in line:
            return line
    return ""


def code_similarity(line: str, gold: str) -> float:
    """fuzzywuzzy's ratio, which is rounded to a percent."""
    if line == gold:
        return 1.0
    total = len(line) + len(gold)
    if 400 * min(len(line), len(gold)) < total:  # even a full match would round to 0
        return 0.0
    # Official quirk: the back end is whichever fuzzywuzzy finds installed. With nothing installed, it is difflib.
    if len(gold) < _SHORTEST_WITH_JUNK:
        ratio = 2.0 * matching_characters(line, gold) / total
    else:
        from difflib import SequenceMatcher

        ratio = SequenceMatcher(None, line, gold).ratio()
    return round(100 * ratio) / 100


# LongBench v2.

LETTERS = ("A", "B", "C", "D")
STATEMENT = "The correct answer is"
# Official quirk: no word boundary follows the letter, so "is Based on" gives B.
_STATED_LETTER = (re.compile(rf"{STATEMENT} \(([A-D])\)"), re.compile(rf"{STATEMENT} ([A-D])"))


def gold_letters(answers: Sequence[str]) -> tuple[str, ...]:
    return tuple(answer.strip().upper() for answer in answers)


def choice(reply: str, gold: Sequence[str]) -> Pick | None:
    """The first stated letter in brackets, or else the first without them."""
    reply = reply.replace("*", "")
    for pattern in _STATED_LETTER:
        if found := pattern.search(reply):
            return found[1], found[1] in gold_letters(gold)
    return None


# RULER.

CONTROL_CHARACTER = re.compile("[\0-\x1f]")


def string_matches(reply: str, gold: Sequence[str]) -> list[bool]:
    """Whether each gold item is in the reply, ignoring case."""
    # Official quirk: a control character becomes a line break, so a gold item that holds a tab is never found.
    text = CONTROL_CHARACTER.sub("\n", reply.strip()).strip().lower()
    return [item.lower() in text for item in gold]


def string_match_all(matches: Sequence[bool]) -> float:
    return sum(matches) / len(matches)


def string_match_part(matches: Sequence[bool]) -> float:
    """For a question with several right answers, any of which is enough."""
    return float(any(matches))


# InfiniteBench. Its authors changed three rules in August 2024, and the earlier ones are named for June.

ASCII_DIGITS = re.compile("[0-9]+")
_UNSIGNED_NUMBER = re.compile(r"\d+\.\d+|\d+")
_FUNCTION_ANNOUNCEMENTS = ("answer is:", "is:", "answer:")


def first_digits(reply: str, gold: Sequence[str]) -> Pick | None:
    """The first run of ASCII digits must equal the gold, as text."""
    digits = ASCII_DIGITS.search(reply)
    return (digits[0], digits[0] == gold[0]) if digits else None


def first_number(reply: str, gold: Sequence[str]) -> Pick | None:
    """The first number, without its sign, must equal the gold in value."""
    number = _UNSIGNED_NUMBER.search(reply)
    return (number[0], as_decimal(number[0]) == as_decimal(gold[0])) if number else None


def last_integer(reply: str, gold: Sequence[str]) -> Pick | None:
    """The last word must be a whole number that equals the gold."""
    try:
        word = _blanked(reply, "`.'\":").rsplit(maxsplit=1)[-1]
        return word, int(word) == as_decimal(gold[0])
    except (IndexError, ValueError):
        return None


def leading_numbers(reply: str, gold: Sequence[str]) -> int:
    """How many of the gold's numbers the reply gives before its first mistake."""
    right = 0
    # Official quirk: signs are not read, so a negative number in the gold can never be matched.
    for digits, wanted in zip(ASCII_DIGITS.finditer(reply), gold, strict=False):
        if as_decimal(digits[0]) != as_decimal(wanted):
            break
        right += 1
    return right


def among_words(reply: str, gold: Sequence[str]) -> Pick | None:
    """The first gold item must be one of the reply's words."""
    words = _blanked(reply, ":\"'.,?!{}").split()
    if gold[0] in words:
        return gold[0], True
    return (" ".join(words), False) if words else None


def character_name(reply: str, gold: Sequence[str]) -> Pick | None:
    """En.Dia: any gold item must be in the reply, ignoring case."""
    text = reply.strip().upper()
    if found := [name for name in gold if name.upper() in text]:
        return found[0], True
    return (text, False) if text else None


def character_name_of_june(reply: str, gold: Sequence[str]) -> Pick | None:
    return among_words(reply.upper(), gold)  # Official quirk: the gold keeps its case.


def book_option(reply: str, gold: Sequence[str]) -> Pick | None:
    """En.MC: the gold is an option's text and its letter."""
    letter = _lone_letter(reply, "D")
    return (letter, True) if letter and letter in gold else book_option_of_june(reply, gold)


def book_option_of_june(reply: str, gold: Sequence[str]) -> Pick | None:
    reply = reply.strip()
    if reply.startswith(LETTERS):  # Official quirk: "Based on the book" gives B.
        return reply[0], reply[0] in gold
    if reply and reply in gold:
        return reply, True
    text = _squeezed(_blanked(reply, "\n\"'.,?!{}"))
    if pick := _announced(text, ("answer is:", "answer:", "answer is", "option is"), gold):
        return pick
    # Official quirk: any part of "ABCD" is taken for a letter, "BC" too.
    return next(((word, word in gold) for word in text.split() if word in "ABCD"), None)


def function_option(reply: str, gold: Sequence[str]) -> Pick | None:
    """Code.Debug: the gold is a function's name and its letter."""
    letter, text = _lone_letter(reply, "J"), _without_option_marks(reply)
    if letter == gold[-1]:
        return gold[-1], True
    if text.startswith(tuple(gold)):  # Official quirk: "Based on the code" gives B.
        return next(filter(text.startswith, gold)), True
    return _announced(text, _FUNCTION_ANNOUNCEMENTS, gold) or ((letter, False) if letter else None)


def function_option_of_june(reply: str, gold: Sequence[str]) -> Pick | None:
    reply = reply.strip()
    starts_with_letter = reply.startswith(LETTERS) and reply[1:2] in (".", ":")
    if starts_with_letter and reply[0] == gold[-1]:
        return reply[0], True
    pick = _announced(_without_option_marks(reply), _FUNCTION_ANNOUNCEMENTS, gold)
    return pick or ((reply[0], False) if starts_with_letter else None)


def as_decimal(text: str) -> Decimal | None:
    try:
        value = Decimal(text)
    except InvalidOperation:
        return None
    return value if value.is_finite() else None


def _announced(text: str, announcements: Sequence[str], gold: Sequence[str]) -> Pick | None:
    """What follows the first of the announcements that the text holds."""
    for announcement in filter(text.__contains__, announcements):
        # Official quirk: one more character is skipped, whatever it is, and "Anna" counts as the letter A.
        rest = text.partition(announcement)[2][1:]
        return rest, rest.startswith(tuple(gold))
    return None


def _lone_letter(reply: str, last: str) -> str | None:
    """The last letter between word boundaries, on the first line that has any."""
    lines = (re.findall(rf"\b[A-{last}]\b", line) for line in reply.split("\n"))
    return next((letters[-1] for letters in lines if letters), None)


def _without_option_marks(reply: str) -> str:
    return _squeezed(_blanked(reply.strip(), (*"\n`'\"-*", "Option", "option")))


def _blanked(text: str, unwanted: Sequence[str]) -> str:
    for piece in unwanted:
        text = text.replace(piece, " ")
    return text


def _squeezed(text: str) -> str:
    return re.sub("  +", " ", text)
