"""The declaration of one task, and how its gold is read."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple

from lbmetrics.base.arguments import gold_items, is_missing, is_plain_gold, plain, unnested
from lbmetrics.base.values import parse_classes, parse_list
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import AnswerKind, Metric


@dataclass(frozen=True)
class Task:
    name: str
    metric: Metric
    group: str
    """The heading that papers put it under, such as Pro's primary task or v1's category."""
    title: str
    """The name as the dataset writes it."""
    context_requirement: str | None = None
    short_title: str = ""
    """The name as papers print it."""
    aliases: tuple[str, ...] = ()
    """Other names that tools give it."""
    languages: tuple[str, ...] = ()
    """The languages that every row of the task counts for. With none, each row states its own."""
    scores_empty_replies: bool = False
    """Whether an empty reply goes through the metric like any other."""
    first_line_on: tuple[str, ...] = ()
    """For a task whose replies v1's scorer trims: the values of that switch under which only the first line counts."""
    later_stops: tuple[str, ...] = ()
    """Where a DuoAttention fork cuts the reply once more."""
    answer_sentence: str = ""
    """A regular expression for the words with which its prompt asks for the answer. They are a marker to the reward."""
    own_metric: Metric | None = None
    """The metric that its prompt was written for, where it is scored by another."""

    @property
    def switches(self) -> tuple[str, ...]:
        """The switches that can change this task's scores."""
        finding: tuple[str, ...] = ("marker",) if self.metric.kind is AnswerKind.SUMMARY else ()
        if self.own_metric and self.gives_answer_to_metric:
            finding = self.own_metric.switches if self.kind is AnswerKind.LETTER else ("marker", "extra_items")
        trimming = ("strip", "stop_strings", "first_line" if self.first_line_only else "first_line_on")
        return ("reasoning", "chat_tokens", *finding, *(trimming if self.first_line_on else ()), *self.metric.switches)

    @property
    def rules(self) -> tuple[object, ...]:
        """Two tasks with equal rules give any reply the same score."""
        trimming = (self.scores_empty_replies, self.first_line_on, self.later_stops, self.answer_sentence)
        return (self.metric, self.own_metric, self.languages, *trimming)

    @property
    def kind(self) -> AnswerKind:
        """The kind of answer that its prompt asks for."""
        return (self.own_metric or self.metric).kind

    @property
    def gives_answer_to_metric(self) -> bool:
        """Whether another metric than its own gets only the marked answer or the letter, which it could not find."""
        if self.own_metric is None:
            return False
        if self.kind is AnswerKind.LETTER:
            return self.metric.kind is not AnswerKind.LETTER
        return self.own_metric.asks_for_marker and not self.metric.reads_answer_lines

    @property
    def is_code(self) -> bool:
        return self.kind is AnswerKind.CODE

    @property
    def first_line_only(self) -> bool:
        """Whether the official scorer takes only the first line of a reply."""
        return "few-shot" in self.first_line_on

    @property
    def language(self) -> str | None:
        """The language of all its rows, if they have one."""
        return self.languages[0] if len(self.languages) == 1 else None

    def scored_by(self, metric: Metric) -> Task:
        """A task that has a metric of this name keeps its own form of it, such as the Chinese one."""
        is_own_metric = metric.is_built_in and metric.label == self.metric.name
        return self if is_own_metric else replace(self, metric=metric, own_metric=self.metric)

    def check_gold(self, answers: Sequence[str], classes: Sequence[str] | None) -> None:
        if problem := self.metric.gold_problem(answers, classes):
            raise InputError(problem, code="bad_gold")


# Reading gold as callers, files and trainers give it. Every way into the package comes through `read_gold`.

_KEY_OF_A_WRAPPER = re.compile(r"""["'](?:doc_ids|summary|answers)["']\s*:""")
_OBJECT = re.compile(r"""\s*\{\s*(?:\}\s*$|(["']).*?\1\s*:)""")
_SHAPES = (
    "Give a list of items, or an object with doc_ids (summary, for T4) or with answers and all_classes. "
    "If the text itself is the answer, put it in a list."
)


class GivenGold(NamedTuple):
    items: Sequence[str]
    classes: Sequence[str] | None = None
    """Where an object holds them beside the items."""


def read_gold(given: object, task: Task | None = None) -> GivenGold:
    """From a list of items, one item, or an object that wraps them. The list and the object may be written as text."""
    if type(given) is list and set(map(type, given)) == {str} and "{" not in given[0]:
        return GivenGold(given)
    gold = parse_list(plain(given))
    is_code = task is not None and task.is_code  # a line of code may well look like an object
    wrapper = _wrapper(gold, is_code=is_code)
    if wrapper is None:
        return GivenGold(gold_items(unnested(gold) if task and task.metric.takes_nested_gold else gold))
    if not is_missing(answers := wrapper.get("answers")):
        return GivenGold(gold_items(parse_list(plain(answers))), parse_classes(wrapper.get("all_classes")))
    filled = {
        key: value for key in ("doc_ids", "summary") if (value := plain(wrapper.get(key))) not in (None, "", [], [""])
    }
    is_summary = task.kind is AnswerKind.SUMMARY if task else "doc_ids" not in filled
    if (key := "summary" if is_summary else "doc_ids") not in filled:
        raise InputError(f"the gold {brief(given)} has no {key}. {_SHAPES}")
    return GivenGold(gold_items(filled[key] if is_summary else parse_list(filled[key])))


def needs_no_reading(column: Sequence[Any]) -> bool:
    """Whether `read_gold` would hand back each entry as it is, which is quick to see for a whole column."""
    if not is_plain_gold(column):
        return False
    firsts = "".join(map(itemgetter(0), column))
    return "{" not in firsts or not _KEY_OF_A_WRAPPER.search(firsts)


def _wrapper(gold: object, *, is_code: bool) -> Mapping[str, object] | None:
    """It may come in a list of one. An answer may itself be JSON, so text in a list needs a wrapper's keys."""
    is_listed = isinstance(gold, list | tuple) and len(gold) == 1
    value = plain(gold[0]) if isinstance(gold, list | tuple) and is_listed else gold
    if isinstance(value, Mapping):
        return value
    if not isinstance(value, str):
        return None
    has_keys = "{" in value and bool(_KEY_OF_A_WRAPPER.search(value))
    if has_keys and not is_listed and re.match(r"\s*\[\s*\{", value):
        raise InputError(f"the gold {brief(value)} holds an object but is not JSON. {_SHAPES}")
    if not _OBJECT.match(value) or ((is_listed or is_code) and not has_keys):
        return None
    try:
        wrapper: Mapping[str, object] = json.loads(value, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        if is_listed and is_code:
            return None
        raise InputError(f"the gold {brief(value)} starts like an object but is not JSON. {_SHAPES}") from None
    return wrapper
