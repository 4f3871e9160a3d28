"""Taking the formatting off an answer line, for the `dress=strip` switch."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Collection, Container, Iterator

_MOST_FORMS = 64  # each form copies the line, so a line of nothing but bullets must not be peeled to the end
_LONGEST_REMEMBERED = 200
_NORMALISED_AT_ONCE = 256  # NFKC takes quadratic time on a long run of combining marks
_NO_ITEM = re.compile(r"(?:`{3,}|~{3,}) ?[\w+#.-]*|\$\$|\\[\[\]]|-{3,}")
# A dash needs a space after it, and a number's stop no digit, so "-2.2%" and "1.5" keep their meaning.
_PREFIX = re.compile(
    r"[-*+] |[•·] ?|\(?\d{1,4}\)(?: |(?=.))|\d{1,4}[.、](?: |(?=\D))|\*\*\d{1,4}[.)]\*\* "
    r"|\**(?:the )?(?:final |correct )?answers?(?:\**:\**| is\b:?| are\b:?) ?|(?:最终|正确)?答案(?:[是为]:?|:) ?"
    r"|(?:the )?(?:correct )?(?:option|choice)(?: is)?:? (?=\W{0,3}[a-z]\W{0,3}$)|(?:故选|选项) ?(?=\W?[a-z]\W?$)"
)
_END_PUNCTUATION = ".。,、;!"
# Not underscores: "__init__" is a name.
_WRAPPERS = {
    **{mark: mark for mark in ("**", "*", "`", "$$", "$", '"', "'")},
    **dict(zip("([{<“‘「『《【", ")]}>”’」』》】", strict=True)),
    **{rf"\{name}{{": "}" for name in ("boxed", "fbox", "text", "textbf", "texttt", "mathbf", "mathrm")},
    r"\(": r"\)",
    r"\[": r"\]",
    "<answer>": "</answer>",
}
_LOOKALIKES = str.maketrans("\u2212", "-", "\u200b\ufeff")  # the minus sign, and characters of no width
_OPENERS = tuple(_WRAPPERS)
_LATEX_ESCAPE = re.compile(r"\\([%$&#_ ])")
_SEPARATOR = re.compile(r"( ?(?:[,;、>→]|->) ?(?:and )?|(?<=\]) ?(?=\[))")
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)")
_MOST_PIECES_AN_ITEM = 8


def is_folded(text: str) -> bool:
    return text.isascii() or (len(text) <= _NORMALISED_AT_ONCE and unicodedata.is_normalized("NFKC", text))


def fold(line: str) -> str:
    """A cleaned line with full-width and other compatibility forms made plain (NFKC)."""
    if is_folded(line):
        return line
    step = _NORMALISED_AT_ONCE
    plain = "".join(unicodedata.normalize("NFKC", line[start : start + step]) for start in range(0, len(line), step))
    return " ".join(plain.lower().split())


def undress(line: str, gold: Container[str]) -> str:
    """The gold item that a folded line is under its formatting, or else the bare line. A code fence becomes ""."""
    if line in gold or line.isalnum():
        return line
    forms, bare = (_remembered_forms if len(line) <= _LONGEST_REMEMBERED else _forms)(line)
    for form in forms:
        if form in gold:
            return form
    return bare


def _forms(line: str) -> tuple[Collection[str], str]:
    """The line with its layers taken off in every order, since the stop of `1. Acme Inc.` may be the item's own."""
    forms, waiting, bare = dict[str, None](), [line], None
    while waiting and len(forms) < _MOST_FORMS:
        if (form := waiting.pop()) not in forms:
            forms[form] = None
            inner = [] if _NO_ITEM.fullmatch(form) else list(_without_a_layer(form))
            if bare is None and not inner:
                bare = "" if _NO_ITEM.fullmatch(form) else form
            waiting += reversed(inner)
    return sorted(forms, key=len, reverse=True), form if bare is None else bare


_remembered_forms = functools.lru_cache(4096)(_forms)


def _without_a_layer(line: str) -> Iterator[str]:
    if len(line) > 1 and line[-1] in _END_PUNCTUATION:
        yield line[:-1].rstrip()
    if len(line) == 2 and line[0].isalnum() and line[1] == ")":
        yield line[0]
    if (plain := line.translate(_LOOKALIKES).replace("\\%", "%")) != line:
        yield plain
    if prefix := _PREFIX.match(line):
        yield line[prefix.end() :]
    for opener in _OPENERS if line.startswith(_OPENERS) else ():
        closer = _WRAPPERS[opener]
        if line.startswith(opener) and line.endswith(closer) and len(line) > len(opener + closer):
            inner = line[len(opener) : -len(closer)].strip()
            if not _ends_early(inner, opener[-1], closer):
                yield _LATEX_ESCAPE.sub(r"\1", inner) if opener[0] in "\\$" else inner


def _ends_early(inner: str, opener: str, closer: str) -> bool:
    """Whether the outer marks belong to different items, as in `(a), (b)`."""
    before, closed, after = inner.partition(closer)
    return bool(closed and opener not in before and _SEPARATOR.match(after))


def split_list(line: str, gold: Collection[str]) -> list[str]:
    """The items of a list on one line. A comma stays in a gold item, and in a number such as `1,200`."""
    parts = _SEPARATOR.split(line)  # pieces, with the separators between them
    # "101,102" is a list if both are gold, but "1,200" is a number even then.
    is_all_gold = all(piece in gold for piece in parts[::2]) and (len(parts) > 3 or len(parts[0]) == len(parts[-1]))
    longest = 2 * min(max(len(_SEPARATOR.findall(item)) for item in gold), _MOST_PIECES_AN_ITEM) + 1
    found, start = [], 0
    while start < len(parts):
        sizes = (size for size in range(longest, 1, -2) if undress("".join(parts[start : start + size]), gold) in gold)
        size = next(sizes, 1)
        while (
            size < 2 * _MOST_PIECES_AN_ITEM
            and not is_all_gold
            and _number_goes_on(parts[start : start + size + 2], size)
        ):
            size += 2
        found.append(undress("".join(parts[start : start + size]), gold))
        start += size + 1
    return found


def _number_goes_on(parts: list[str], size: int) -> bool:
    comma = len("".join(parts[:size]))
    return len(parts) > size and any(m.start() < comma < m.end() for m in _THOUSANDS.finditer("".join(parts)))
