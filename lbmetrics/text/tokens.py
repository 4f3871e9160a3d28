"""Words for the metrics that take both English and Chinese."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lbmetrics.text.segmentation import segment_many

# Words of English, Chinese and mixed text.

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


# Words that any text or line of code holds, whatever it is about. Negations are not among them.

_ENGLISH = """
a about above after again against all also although am among an and another any are as at be because been before being
below between both but by can could did do does doing down during each either few for from further had has have having
he her here hers him his how however i if in including into is it its just may me might more most much must my
now of off on once one only or other our out over own per s said same says she should since so some such
than that the their them then there these they this those through to too under until up upon us very was we were what
when where whether which while who whom whose why will with within would yet you your
"""
_CHINESE = """
的 地 得 了 着 过 是 在 有 和 与 及 或 并 而 也 都 就 还 又 才 更 很 最 这 那 此 其 之 所 者 个 些 一 一个
一些 一种 这个 这些 这种 那个 那些 我 你 他 她 它 我们 你们 他们 它们 自己 对 从 向 到 把 被 让 给 为 以 于 由 将 会 能
要 可 可以 可能 需要 应该 等 等等 中 上 下 里 后 前 时 来 去 说 做 吗 呢 吧 啊 但 但是 因为 所以 因此 如果 虽然 而且
并且 以及 或者 同时 此外 另外 其中 然后 最后 首先 其次 通过 对于 关于 进行 如何 什么 怎么 非常 已经 还是 就是
会议 讨论 认为 表示 提到 指出 分享 介绍 主要 方面 问题 重要 嘉宾 包括 一定 更加 很多 比较 现在 目前 当中 比如 例如
不同 一下 一点 这样 那么 其实 大家
"""

STOP_WORDS = frozenset((_ENGLISH + _CHINESE).split())

_CODE = """
self this if else for in is return def new public private protected static final void int string var import from class
get set null none true false
"""
CODE_WORDS = frozenset(_CODE.split())
