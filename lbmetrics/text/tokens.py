"""Words of English, Chinese and mixed text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lbmetrics.text.segmentation import segment_many

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_ASCII_WORDS = bytes(ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256))


def tokenize(text: str) -> list[str]:
    """Lower-case words: runs of letters and digits, with Chinese cut by jieba. Punctuation is dropped.

    Args:
        text: English, Chinese or mixed text.

    Returns:
        The words. On ASCII text they are those of rouge-score's default tokenizer.

    >>> tokenize("GPT-4 阅读了长文本。It's good!")
    ['gpt', '4', '阅读', '了', '长', '文本', 'it', 's', 'good']
    """
    return tokenize_many([text])[text]


def tokenize_many(texts: Iterable[str]) -> dict[str, list[str]]:
    """The words of each distinct text."""
    words: dict[str, list[str]] = {}
    chinese = []
    for text in dict.fromkeys(texts):
        if text.isascii():
            words[text] = text.encode().translate(_ASCII_WORDS).decode().split()  # quicker than str.translate
        elif re.search(f"[{_HAN}]", text):
            chinese.append(text)
        else:
            words[text] = re.findall(r"[^\W_]+", text.lower())
    # Only the Han runs go to jieba, which would cut "café" in two.
    pieces = {text: re.findall(rf"([{_HAN}]+)|([^\W_{_HAN}]+)", text.lower()) for text in chinese}
    segments = segment_many(han for found in pieces.values() for han, _ in found if han)
    for text, found in pieces.items():
        words[text] = [word for han, other in found for word in (segments[han] if han else (other,))]
    return words


class BilingualTokenizer:
    """`tokenize` as an object, for `rouge_score.rouge_scorer.RougeScorer(..., tokenizer=BilingualTokenizer())`."""

    def tokenize(self, text: str) -> list[str]:
        return tokenize(text)


def is_chinese(references: Sequence[str]) -> bool:
    """Whether references are Chinese: they hold Han characters, and no fewer of them than Latin words."""
    text = " ".join(references)
    if text.isascii():
        return False
    han = sum(map(len, re.findall(f"[{_HAN}]+", text)))
    return han > 0 and han >= len(re.findall("[A-Za-z]+", text))
