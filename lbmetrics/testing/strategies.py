"""Hypothesis strategies for scorer inputs, drawn from small vocabularies so that replies and gold really overlap."""

from __future__ import annotations

from collections.abc import Sequence

from hypothesis import strategies as st

from lbmetrics.suites.catalogue import get_task
from lbmetrics.testing.conformance import Case

__all__ = ["any_text", "cases", "gold_lists", "list_replies", "prose"]

_ITEMS = ("a", "b", "c", "D", "e  1", "E 1", "1", "10", "-2.2%", "段落2", "甲", "x y z")
_MARKERS = ("[Answer]\n", "", "[答案]\n", "[Answer] ", "b\n[Answer]\n", "[Answer]\nc\n[答案]\n", "**[Answer]**\n")
_ENGLISH = ("cat", "the", "a", "sat", "The", "dog's", "on", "mat,", "7", "30", " ", " ", ".", ". ", "\n", "an")
_CHINESE = (*"今天 天气 很好 长文本 评测 的 杭研 《 》 。 ， GPT-4 3.5%".split(), " ", ".", "\n")  # noqa: SIM905
_CODE = ("x", " = ", "foo(", ")", "return ", "    ", "\n", "\n", "# note", "//", "`", "self.", ";", "1")
_CHOICE = ("The correct answer is ", "(A)", "(B)", "C", "D", "**", "Based on", ". ", "\n", "</think>")
_CLASSES = ("a", "b", "ab", "abc", "City", "Other city")


def _joined(pieces: Sequence[str], separator: str = "", most: int = 16) -> st.SearchStrategy[str]:
    return st.lists(st.sampled_from(pieces), max_size=most).map(separator.join)


def any_text() -> st.SearchStrategy[str]:
    """Whatever a model might write: any characters, NUL and lone surrogates too, among markers and think tags."""
    awkward = ("\0", "\ud800", "\r\n", "\u2028", "\xa0", "\x1c", "İ", "Σ", "<think>", "</think>", "```", "- ", "**")
    pieces = st.sampled_from((*awkward, *_MARKERS, *_ITEMS, *_CHINESE)) | st.text(st.characters(), max_size=4)
    return st.lists(pieces, max_size=12).map("".join)


def prose(language: str = "English") -> st.SearchStrategy[str]:
    """A few short sentences, some of them blank."""
    return _joined(_CHINESE) if language == "Chinese" else _joined(_ENGLISH, " ")


def gold_lists() -> st.SearchStrategy[list[str]]:
    """Gold for a list metric, which may repeat an item."""
    return st.lists(st.sampled_from(_ITEMS), min_size=1, max_size=8)


@st.composite
def list_replies(draw: st.DrawFn, gold: Sequence[str]) -> str:
    """A reply to a list task: the gold shuffled, or other lines, after some marker or none."""
    lines = draw(st.permutations(gold) | st.lists(st.sampled_from((*gold, *_ITEMS, "")), max_size=10))
    return draw(st.sampled_from(_MARKERS)) + draw(st.sampled_from(("\n", "\r\n", " \n ", "\n\n"))).join(lines)


@st.composite
def cases(draw: st.DrawFn, task: str) -> Case:
    """Inputs to one task that its official scorer accepts."""
    declared = get_task(task)
    language, classes = draw(st.sampled_from(declared.languages or ("English", "Chinese"))), None
    metric = declared.metric.name
    if metric == "choice":
        return Case(declared.name, draw(_joined(_CHOICE, most=8)), [draw(st.sampled_from("ABCD"))])
    if metric == "class":
        classes = list(draw(st.permutations(_CLASSES)))
        replies, references = _joined((*_CLASSES, " ", "\n"), most=5), st.sampled_from(_CLASSES)
    elif metric in ("count", "retrieval"):
        label = getattr(declared.metric, "label", "")
        replies, references = _joined(("7", "3", " ", label, "７"), most=8), st.sampled_from((f"{label}7", f"{label}3"))
    elif metric == "code_similarity":
        replies = references = _joined(_CODE)
    elif metric in ("summary", "rouge_l", "token_f1"):
        replies = references = prose(language)
    else:
        gold = draw(gold_lists())
        return Case(declared.name, draw(list_replies(gold)), gold, language)
    answers = draw(st.lists(references, min_size=1, max_size=3))
    return Case(declared.name, draw(replies), answers, None if declared.languages else language, classes)
