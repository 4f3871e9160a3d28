"""Hypothesis strategies for scorer inputs, drawn from small vocabularies so that replies and gold really overlap."""

from __future__ import annotations

from collections.abc import Sequence

from hypothesis import strategies as st

from lbmetrics.metrics.base import AnswerKind
from lbmetrics.suites import catalogue
from lbmetrics.testing.conformance import Case

__all__ = ["any_text", "cases", "gold_lists", "list_replies", "prose"]

_ITEMS = ("a", "b", "c", "D", "e  1", "E 1", "1", "10", "-2.2%", "段落2", "甲", "x y z")
_MARKERS = ("[Answer]\n", "", "[答案]\n", "[Answer] ", "b\n[Answer]\n", "[Answer]\nc\n[答案]\n", "**[Answer]**\n")
_ENGLISH = ("cat", "the", "a", "sat", "The", "dog's", "on", "mat,", "7", "30", " ", " ", ".", ". ", "\n", "an")
_CHINESE = (*"今天 天气 很好 长文本 评测 的 杭研 《 》 。 ， GPT-4 3.5%".split(), " ", ".", "\n")  # noqa: SIM905
_CODE = ("x", " = ", "foo(", ")", "return ", "    ", "\n", "\n", "# note", "//", "`", "self.", ";", "1")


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
    listed = catalogue.look_up(task)
    name, metric, languages = catalogue.callable_name(listed), listed.task.metric, listed.task.languages
    if metric.samples:
        classes = list(draw(st.permutations(metric.samples.classes))) or None
        gold = list(draw(st.sampled_from(metric.samples.golds)))
        return Case(name, draw(_joined(metric.samples.pieces, most=8)), gold, None, classes)
    language = draw(st.sampled_from(languages or ("English", "Chinese")))
    if metric.kind is AnswerKind.ITEMS:
        gold = draw(gold_lists())
        return Case(name, draw(list_replies(gold)), gold, language)
    texts = _joined(_CODE) if metric.kind is AnswerKind.CODE else prose(language)
    return Case(name, draw(texts), draw(st.lists(texts, min_size=1, max_size=3)), None if languages else language)
