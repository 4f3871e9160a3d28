"""The value of a piece of text, whatever its formatting. A reply and its gold both go through this."""

from __future__ import annotations

import functools
import unicodedata

from lbmetrics.base.patterns import lazy_pattern

_NORMALISED_AT_ONCE = 256  # NFKC takes quadratic time on a long run of combining marks
_LOOKALIKES = str.maketrans("\u2212’‘“”", "-''\"\"", "\u200b\ufeff")
_LATEX_COMMAND = lazy_pattern(r"\\(?:boxed|fbox|text|textbf|texttt|mathbf|mathrm) ?\{([^{}]*)\}")
_LATEX_ARROW = lazy_pattern(r"\\(?:rightarrow|to)\b")
_MATH = lazy_pattern(r"\$(?! )([^$\n]{1,200}?)(?<! )\$(?!\d)")
_MARKUP = lazy_pattern(
    r"\*\*|`+|\$\$|\\[()\[\]]|<\|(?:begin|end)_of_box\|>|</?(?:b|strong|em|code)>|\\(?=[%$&#_ ])|\\[,!]"
)
_SIGN_OF_MARKUP = lazy_pattern(r"[*`$\\<]")
_MOST_LAYERS = 6
# Not underscores, since `__init__` is a name, nor a sign.
_AT_THE_START, _AT_THE_END = " *\"'「『《", " *\"'」』》.。,、;!"
_BRACKETS = tuple(zip("([{【", ")]}】", strict=True))
_LONGEST_REMEMBERED = _LONGEST_NUMBER = 200

NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
SCALE = r"(?: ?%| ?(?i:percent|thousand|million|billion|trillion)\b|[kKmMbB]\b| ?[万亿千百]+)"
_PLAIN_NAME = lazy_pattern(r"[A-Za-z\u4e00-\u9fff][0-9A-Za-z\u4e00-\u9fff]*(?: [0-9A-Za-z]+)?")
_WHOLE_NUMBER = lazy_pattern(rf"({NUMBER})({SCALE})?")
_AMOUNT = lazy_pattern(rf"([$€£¥]?)({NUMBER}) ?([\u4e00-\u9fff]{{0,3}})")


def folded(text: str) -> str:
    """With full-width forms, curly quotes and other lookalikes made plain."""
    if text.isascii():
        return text
    step = _NORMALISED_AT_ONCE
    if len(text) <= step:
        return unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    parts = (unicodedata.normalize("NFKC", text[start : start + step]) for start in range(0, len(text), step))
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
