"""The gold's items, and the rows that give them plainly."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers.values import (
    could_be_sentence,
    folded,
    has_digit,
    number_value,
    value_of,
    without_markup,
)
from lbmetrics.text.answer_lines import clean

# The gold's items, and what they show of an item's form and of where an item ends.

SEPARATOR = lazy_pattern(
    r"( ?(?:[,;、>→]|->) ?(?:(?:and|or|then) )?|(?<=\]) ?(?=\[)| (?:and|or|&|/) "
    r"|(?<=[\w)])(?:以及|或者|[和及与或])(?=[\w(]))"
)
_THOUSANDS = lazy_pattern(r"(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)")
BARE_LINE = lazy_pattern(r"(?:[-*] |\d{1,2}\. )?((?:[A-Za-z]+ ?|[^\W\d和及与或]{1,3})\d+\w?|[A-Z]|-?\d+)\s*")
_MOST_PIECES_AN_ITEM = 8
_LONGEST_REMEMBERED, _MOST_REMEMBERED = 200, 200


class Gold:
    """The gold's items, and what they show of an item's form."""

    def __init__(self, answers: Sequence[str]) -> None:
        self.items = [item for answer in answers if (item := " ".join(folded(answer).lower().split()))] or [""]
        self._exact = set(self.items)
        self._answers = answers
        self._looked_up: dict[str, str | None] = {}

    @cached_property
    def _by_value(self) -> dict[str, str]:
        return {value_of(answer): clean(folded(answer)) for answer in reversed(self._answers) if answer.strip()}

    def item(self, text: str) -> str | None:
        """The gold item that a text is. Each step of the reading asks again, so short texts are remembered."""
        if text in self._looked_up:
            return self._looked_up[text]
        item = self._look_up(text)
        if len(text) <= _LONGEST_REMEMBERED and len(self._looked_up) < _MOST_REMEMBERED:
            self._looked_up[text] = item
        return item

    def _look_up(self, text: str) -> str | None:
        if (exact := clean(text)) in self._exact:
            return exact
        exact = exact if text.isascii() else clean(folded(text))
        return exact if exact in self._exact else self._by_value.get(value_of(text))

    @property
    def is_single(self) -> bool:
        return len(self._exact) == 1

    @property
    def values(self) -> list[str]:
        return list(self._by_value)

    @cached_property
    def has_spaces(self) -> bool:
        return any(" " in item for item in self.items)

    def resembles(self, value: str) -> bool:
        """Whether a value has no more words than an item, is not far longer, and is like one in script and digits."""
        most_spaces, longest, kinds = self._form
        fits = value.count(" ") <= most_spaces and len(value) <= 1.5 * longest + 2
        return fits and (value.isascii(), has_digit(value)) in kinds

    @cached_property
    def _form(self) -> tuple[int, int, set[tuple[bool, bool]]]:
        kinds = {(item.isascii(), has_digit(item)) for item in self.items}
        return max(item.count(" ") for item in self.items), max(map(len, self.items)), kinds

    @cached_property
    def are_letters(self) -> bool:
        return all(len(value) == 1 and "a" <= value <= "z" for value in self._by_value)

    @cached_property
    def are_numbers(self) -> bool:
        return all(map(number_value, self._by_value))

    @cached_property
    def are_labels(self) -> bool:
        """As `B`, `S2` and `1,200` are, which no word of a sentence could be taken for."""
        return all(map(is_label, self._answers))

    @cached_property
    def are_sentences(self) -> bool:
        return any(could_be_sentence(without_markup(answer).strip()) for answer in self._answers)

    @cached_property
    def most_pieces(self) -> int:
        return min(max(len(SEPARATOR.findall(item)) for item in self.items), _MOST_PIECES_AN_ITEM) + 1


@lru_cache(maxsize=256)
def gold_of(answers: tuple[str, ...]) -> Gold:
    """A question's repeats and rollouts share their gold."""
    return Gold(answers)


def is_label(text: str) -> bool:
    return bool(BARE_LINE.fullmatch(text.strip(" .。()")) or number_value(value_of(text)))


def separated(line: str, gold: Gold) -> list[str]:
    """The items of a list on one line. A separator stays inside a gold item, and a comma in a number such as 1,200."""
    parts = SEPARATOR.split(line)  # pieces, with the separators between them
    if len(parts) == 1:
        return parts
    # "101,102" is a list if both are gold, but "1,200" is a number even then.
    is_all_gold = all(map(gold.item, parts[::2])) and (len(parts) > 3 or len(parts[0]) == len(parts[-1]))
    longest, pieces, start = 2 * gold.most_pieces - 1, [], 0
    while start < len(parts):
        size = next((size for size in range(longest, 1, -2) if gold.item("".join(parts[start : start + size]))), 1)
        while (
            size < 2 * _MOST_PIECES_AN_ITEM
            and not is_all_gold
            and _number_goes_on(parts[start : start + size + 2], size)
        ):
            size += 2
        pieces.append("".join(parts[start : start + size]))
        start += size + 1
    return pieces


def _number_goes_on(parts: list[str], size: int) -> bool:
    comma = len("".join(parts[:size]))
    return len(parts) > size and any(
        match.start() < comma < match.end() for match in _THOUSANDS.finditer("".join(parts))
    )
