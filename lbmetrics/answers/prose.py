"""Telling an answer from the sentences that explain it."""

from __future__ import annotations

import re

from lbmetrics.answers.values import trimmed
from lbmetrics.base.patterns import lazy_pattern

# A name or a phrase seldom holds one of these, and a sentence nearly always does.
_PRONOUNS = "i we you he she it they this that these those there here them it's that's here's let's i'm i've"
_AUXILIARIES = "is are was were be been has have had do does did can could would should must will may might isn't"
_VERBS_OF_SAYING = "says say said shows show states state mentions mention means gives give follows supports confirms"
_VERBS_OF_REMARKS = "appears seems see let hope"
_WORDS_OF_ARGUMENT = "based according because since so therefore thus hence after when which only not"
_SENTENCE_WORDS = frozenset(
    f"{_PRONOUNS} {_AUXILIARIES} {_VERBS_OF_SAYING} {_VERBS_OF_REMARKS} {_WORDS_OF_ARGUMENT}".split()
)
_CHINESE_SENTENCE = lazy_pattern("[是了的我这该此其因为据以说明见即]")
_WORD = lazy_pattern(r"[A-Za-z]+(?:'[a-z]+)?(?![\w-])")
_HAN = lazy_pattern("[\u4e00-\u9fff]")
_FEWEST_WORDS, _WORDS_OF_ANY_SENTENCE, _FEWEST_CHARACTERS = 3, 9, 5
_NEAR_THE_START = len("It is ")
_REMARK = lazy_pattern(
    r"\W{0,3}(?:(?:note|explanation|reason(?:ing)?|rationale|justification|evidence|sources?|analysis|confidence"
    r"|calculation)s?|解释|说明|理由|原因|依据|解析|分析|计算|注)\W{0,2}:",
    re.IGNORECASE,
)
_GREETING_OR_HEADING = lazy_pattern(
    r"(?:sure|certainly|of course|okay|好的|当然)[!.。]"
    r"|#+ (?:reasoning|analysis|explanation|evidence|conclusion|result|solution|分析|推理|结论)",
    re.IGNORECASE,
)
_HEDGE = lazy_pattern(
    r"\b(?:or|maybe|perhaps|possibly|alternatively|otherwise|(?:could|might|may|can) (?:also|equally|instead|be)"
    r"|(?:also|equally) (?:possible|plausible|correct)|(?:possible|plausible|correct) too|it should be"
    r"|another (?:option|possibility|candidate|answer))\b|或|也可能|也许",
    re.IGNORECASE,
)
# An initial, as in "J. Smith" or "B. The bank", and a title end no sentence.
_SENTENCE_END = lazy_pattern(
    r"(?<![^A-Za-z][A-Z]\.)(?<!^[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!\bMrs\.)(?<=[.!?]) +(?=[^a-z])"
    r"|(?<=[.!?][\"')]) +(?=[A-Z])|(?<=[。])|(?<=[\u4e00-\u9fff][!?])"
)
_MAY_END_A_SENTENCE = lazy_pattern(r"[.!?。][\"')]? |[!?。].")
_FENCE_OR_RULE = lazy_pattern(r"\s*(?:(?:`{3,}|~{3,}) ?[\w+#.-]*|\$\$|\\[\[\]]|-{3,}|\*{3,}|[\[\]{}],?)\s*")
# A dash needs a space after it, and a number's stop no digit, so "-2.2%" and "1.5" keep their meaning.
LIST_MARK = lazy_pattern(r"\s*(?:[-*+>] +|[•·] *|#+ +|\(?\d{1,4}\) *|\d{1,4}[.、](?: +|(?=\D)))(?=\S)")


def lines_of(text: str) -> list[str]:
    """Those that hold more than a fence, a rule or a bracket."""
    return [line.strip() for line in text.split("\n") if line.strip() and not _FENCE_OR_RULE.fullmatch(line)]


def without_list_mark(line: str) -> str:
    return line[mark.end() :] if (mark := LIST_MARK.match(line)) else line


def sentences_of(line: str) -> list[str]:
    pieces = _SENTENCE_END.split(line) if _MAY_END_A_SENTENCE.search(line) else [line]
    return [piece for piece in map(str.strip, pieces) if piece]


def is_remark(text: str) -> bool:
    """Whether it starts with a label such as "Note:"."""
    return bool(_REMARK.match(text))


def is_greeting_or_heading(line: str) -> bool:
    """Such as "Sure!" and "### Reasoning"."""
    return bool(_GREETING_OR_HEADING.fullmatch(line))


def is_sentence(text: str) -> bool:
    """Whether text without markup reads as a sentence, or as words that lead in to something."""
    if ":" in text and (is_remark(text) or (text.endswith(":") and trimmed(text[:-1]))):
        return True
    if is_greeting_or_heading(text):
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


def hedge_in(text: str) -> re.Match[str] | None:
    """The first words that offer another candidate."""
    return _HEDGE.search(text)


def offers_another(sentence: str) -> bool:
    """Whether a sentence after an answer hedges it. An "or" does so only near the start, as in "Or Rome"."""
    hedges = _HEDGE.finditer(sentence)
    return any(own[0].lower() not in ("or", "或") or own.start() < _NEAR_THE_START for own in hedges)
