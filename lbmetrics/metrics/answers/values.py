"""What every reader works with: the value of a piece of text, sentences, and the gold's items."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache

from lbmetrics.metrics.formulas import clean

# The value of a piece of text, whatever its formatting. A reply and its gold both go through this.

_NORMALISED_AT_ONCE = 256  # NFKC takes quadratic time on a long run of combining marks
_LOOKALIKES = str.maketrans("\u2212’‘“”", "-''\"\"", "\u200b\ufeff")
_LATEX_COMMAND = re.compile(r"\\(?:boxed|fbox|text|textbf|texttt|mathbf|mathrm) ?\{([^{}]*)\}")
_LATEX_ARROW = re.compile(r"\\(?:rightarrow|to)\b")
_MATH = re.compile(r"\$(?! )([^$\n]{1,200}?)(?<! )\$(?!\d)")
_MARKUP = re.compile(
    r"\*\*|`+|\$\$|\\[()\[\]]|<\|(?:begin|end)_of_box\|>|</?(?:b|strong|em|code)>|\\(?=[%$&#_ ])|\\[,!]"
)
_SIGN_OF_MARKUP = re.compile(r"[*`$\\<]")
_MOST_LAYERS = 6
# Not underscores, since `__init__` is a name, nor a sign.
_AT_THE_START, _AT_THE_END = " *\"'「『《", " *\"'」』》.。,、;!"
_BRACKETS = tuple(zip("([{【", ")]}】", strict=True))
_LONGEST_REMEMBERED = _LONGEST_NUMBER = 200

NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
SCALE = r"(?: ?%| ?(?i:percent|thousand|million|billion|trillion)\b|[kKmMbB]\b| ?[万亿千百]+)"
_PLAIN_NAME = re.compile(r"[A-Za-z\u4e00-\u9fff][0-9A-Za-z\u4e00-\u9fff]*(?: [0-9A-Za-z]+)?")
_WHOLE_NUMBER = re.compile(rf"({NUMBER})({SCALE})?")
_AMOUNT = re.compile(rf"([$€£¥]?)({NUMBER}) ?([\u4e00-\u9fff]{{0,3}})")


def folded(text: str) -> str:
    """With full-width forms, curly quotes and other lookalikes made plain."""
    if text.isascii():
        return text
    step = _NORMALISED_AT_ONCE
    parts = [unicodedata.normalize("NFKC", text[start : start + step]) for start in range(0, len(text), step)]
    return "".join(parts).translate(_LOOKALIKES)


def without_markup(text: str) -> str:
    """Folded, and without Markdown's and LaTeX's marks."""
    text = folded(text)
    if not _SIGN_OF_MARKUP.search(text):
        return text
    for _ in range(_MOST_LAYERS if "\\" in text else 0):
        text = _LATEX_COMMAND.sub(r"\1", _LATEX_ARROW.sub("→", text.replace("{,}", ",")))
    return _MARKUP.sub("", _MATH.sub(r"\1", text) if "$" in text else text)


def trimmed(text: str) -> str:
    """Without the quotes, brackets and punctuation at its ends."""
    for _ in range(0 if text[:1].isalnum() and text[-1:].isalnum() else _MOST_LAYERS):
        before, text = text, text.lstrip(_AT_THE_START).rstrip(_AT_THE_END)
        for opener, closer in _BRACKETS:
            if text.startswith(opener) and (text.endswith(closer) or closer not in text):
                text = text[1:].removesuffix(closer)
            elif text.endswith(closer) and opener not in text:
                text = text[:-1]
        if text.startswith("<") and text.endswith(">"):
            text = text[1:-1]
        if text == before:
            break
    return text


def value_of(text: str) -> str:
    """Two texts say the same if their values are equal: `**1,200.0**` and `1200`, or `“Acme Inc.”` and `acme inc`."""
    if _PLAIN_NAME.fullmatch(text):
        return text.lower()
    return _remembered_value(text) if len(text) <= _LONGEST_REMEMBERED else _value(text)


def _value(text: str) -> str:
    plain = " ".join(without_markup(text).lower().split())
    value = trimmed(plain) or " ".join(folded(text).lower().split())  # an item may be all punctuation
    if len(value) <= _LONGEST_NUMBER and (amount := _AMOUNT.fullmatch(value)):
        return f"{amount[1]}{number_value(amount[2])}{amount[3]}"
    return number_value(value) or value


_remembered_value = functools.lru_cache(4096)(_value)


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def number_value(text: str) -> str | None:
    """One spelling for each number. Leading zeros stay, since `007` is a code."""
    if len(text) > _LONGEST_NUMBER or not (found := _WHOLE_NUMBER.fullmatch(text)):
        return None
    whole, _, fraction = found[1].replace(",", "").removeprefix("+").partition(".")
    whole = whole if whole.strip("-") else f"{whole}0"
    scale = (found[2] or "").strip().lower().replace("percent", "%")
    return f"{whole}.{fraction.rstrip('0')}".removesuffix(".") + scale


# Telling an answer from the sentences that explain it.

# A name or a phrase seldom holds one of these, and a sentence nearly always does.
_PRONOUNS = "i we you he she it they this that these those there here them it's that's here's let's i'm i've"
_AUXILIARIES = "is are was were be been has have had do does did can could would should must will may might isn't"
_VERBS_OF_SAYING = "says say said shows show states state mentions mention means gives give follows supports confirms"
_VERBS_OF_REMARKS = "appears seems see let hope"
_WORDS_OF_ARGUMENT = "based according because since so therefore thus hence after when which only not"
_SENTENCE_WORDS = frozenset(
    f"{_PRONOUNS} {_AUXILIARIES} {_VERBS_OF_SAYING} {_VERBS_OF_REMARKS} {_WORDS_OF_ARGUMENT}".split()
)
_CHINESE_SENTENCE = re.compile("[是了的我这该此其因为据以说明见即]")
_WORD = re.compile(r"[A-Za-z]+(?:'[a-z]+)?(?![\w-])")
_HAN = re.compile("[\u4e00-\u9fff]")
_FEWEST_WORDS, _WORDS_OF_ANY_SENTENCE, _FEWEST_CHARACTERS = 3, 9, 5
_NEAR_THE_START = len("It is ")
REMARK = re.compile(
    r"\W{0,3}(?:(?:note|explanation|reason(?:ing)?|rationale|justification|evidence|sources?|analysis|confidence"
    r"|calculation)s?|解释|说明|理由|原因|依据|解析|分析|计算|注)\W{0,2}:",
    re.IGNORECASE,
)
GREETING_OR_HEADING = re.compile(
    r"(?:sure|certainly|of course|okay|好的|当然)[!.。]"
    r"|#+ (?:reasoning|analysis|explanation|evidence|conclusion|result|solution|分析|推理|结论)",
    re.IGNORECASE,
)
HEDGE = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|alternatively|otherwise|(?:could|might|may|can) (?:also|equally|instead|be)"
    r"|(?:also|equally) (?:possible|plausible|correct)|(?:possible|plausible|correct) too|it should be"
    r"|another (?:option|possibility|candidate|answer))\b|或|也可能|也许",
    re.IGNORECASE,
)
# An initial, as in "J. Smith" or "B. The bank", and a title end no sentence.
_SENTENCE_END = re.compile(
    r"(?<![^A-Za-z][A-Z]\.)(?<!^[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!\bMrs\.)(?<=[.!?]) +(?=[^a-z])"
    r"|(?<=[.!?][\"')]) +(?=[A-Z])|(?<=[。])|(?<=[\u4e00-\u9fff][!?])"
)
_MAY_END_A_SENTENCE = re.compile(r"[.!?。][\"')]? |[!?。].")
_FENCE_OR_RULE = re.compile(r"\s*(?:(?:`{3,}|~{3,}) ?[\w+#.-]*|\$\$|\\[\[\]]|-{3,}|\*{3,}|[\[\]{}],?)\s*")
# A dash needs a space after it, and a number's stop no digit, so "-2.2%" and "1.5" keep their meaning.
LIST_MARK = re.compile(r"\s*(?:[-*+>] +|[•·] *|#+ +|\(?\d{1,4}\) *|\d{1,4}[.、](?: +|(?=\D)))(?=\S)")


def lines_of(text: str) -> list[str]:
    """Those that hold more than a fence, a rule or a bracket."""
    return [line.strip() for line in text.split("\n") if line.strip() and not _FENCE_OR_RULE.fullmatch(line)]


def without_list_mark(line: str) -> str:
    return line[mark.end() :] if (mark := LIST_MARK.match(line)) else line


def sentences_of(line: str) -> list[str]:
    pieces = _SENTENCE_END.split(line) if _MAY_END_A_SENTENCE.search(line) else [line]
    return [piece for piece in map(str.strip, pieces) if piece]


def is_sentence(text: str) -> bool:
    """Whether text without markup reads as a sentence, or as words that lead in to something."""
    if ":" in text and (REMARK.match(text) or (text.endswith(":") and trimmed(text[:-1]))):
        return True
    if GREETING_OR_HEADING.fullmatch(text):
        return True
    if " " not in text and text.isascii():
        return False
    if len(words := _WORD.findall(text.lower())) >= _FEWEST_WORDS:
        is_long = len(words) >= _WORDS_OF_ANY_SENTENCE and text.endswith(".") and text.count(",") < len(words) / 4
        if is_long or not _SENTENCE_WORDS.isdisjoint(words):
            return True
    is_chinese = text.rstrip(")\"'").endswith(("。", "!", ".")) and len(_HAN.findall(text)) >= _FEWEST_CHARACTERS
    return is_chinese and bool(_CHINESE_SENTENCE.search(text))


def could_be_sentence(text: str) -> bool:
    """A weaker test, for where the gold shows that no answer looks like this."""
    if not text.rstrip(")\"'").endswith((".", "。", "!")):
        return is_sentence(text)
    words = len(_WORD.findall(text)) + len(_HAN.findall(text)) / 2
    return is_sentence(text) or (words >= 2 and words > 2 * text.count(","))


def offers_another(sentence: str) -> bool:
    """Whether a sentence after an answer hedges it. An "or" does so only near the start, as in "Or Rome"."""
    hedges = HEDGE.finditer(sentence)
    return any(hedge[0].lower() not in ("or", "或") or hedge.start() < _NEAR_THE_START for hedge in hedges)


# The gold's items, and what they show of an item's form and of where an item ends.

SEPARATOR = re.compile(
    r"( ?(?:[,;、>→]|->) ?(?:(?:and|or|then) )?|(?<=\]) ?(?=\[)| (?:and|or|&|/) "
    r"|(?<=[\w)])(?:以及|或者|[和及与或])(?=[\w(]))"
)
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)")
BARE_LINE = re.compile(r"(?:[-*] |\d{1,2}\. )?((?:[A-Za-z]+ ?|[^\W\d和及与或]{1,3})\d+\w?|[A-Z]|-?\d+)\s*")
_MOST_PIECES_AN_ITEM = 8
_LONGEST_REMEMBERED_ITEM, _MOST_REMEMBERED_ITEMS = 200, 200


class Gold:
    """The gold's items, and what they show of an item's form."""

    def __init__(self, answers: Sequence[str]) -> None:
        self.items = [item for answer in answers if (item := " ".join(folded(answer).lower().split()))] or [""]
        self._exact = set(self.items)
        self.is_single = len(self._exact) == 1
        self._answers = answers
        self._looked_up: dict[str, str | None] = {}

    @cached_property
    def by_value(self) -> dict[str, str]:
        return {value_of(answer): clean(folded(answer)) for answer in reversed(self._answers) if answer.strip()}

    def item(self, text: str) -> str | None:
        """The gold item that a text is. Each step of the reading asks again, so short texts are remembered."""
        if text in self._looked_up:
            return self._looked_up[text]
        item = self._look_up(text)
        if len(text) <= _LONGEST_REMEMBERED_ITEM and len(self._looked_up) < _MOST_REMEMBERED_ITEMS:
            self._looked_up[text] = item
        return item

    def _look_up(self, text: str) -> str | None:
        if (exact := clean(text)) in self._exact:
            return exact
        exact = exact if text.isascii() else clean(folded(text))
        return exact if exact in self._exact else self.by_value.get(value_of(text))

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
        return all(len(value) == 1 and "a" <= value <= "z" for value in self.by_value)

    @cached_property
    def are_numbers(self) -> bool:
        return all(map(number_value, self.by_value))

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
        while not is_all_gold and _number_goes_on(parts[start : start + size + 2], size):
            size += 2
        pieces.append("".join(parts[start : start + size]))
        start += size + 1
    return pieces


def _number_goes_on(parts: list[str], size: int) -> bool:
    """Whether the separator after the first `size` parts is a comma between thousands."""
    if size >= min(len(parts), 2 * _MOST_PIECES_AN_ITEM):
        return False
    comma = len("".join(parts[:size]))
    return any(number.start() < comma < number.end() for number in _THOUSANDS.finditer("".join(parts)))
