"""Mistakes seen in public ports of the Pro scorer, each recognised by a few telling inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lbmetrics.scoring.registry import score
from lbmetrics.suites.catalogue import get_task
from lbmetrics.testing.conformance import Case

Scoring = Callable[[Case], float]
"""The user's function. It gives NaN where that raises."""

UNKNOWN_TASK = "T99.9"


def scores_as_accuracy(theirs: Scoring, task: str) -> bool:
    replies = {"a": 1, "a\nz": 1, "z\na\nb\nc": 0, "z": 0}
    return all(theirs(Case(task, reply, ["a", "b", "c"], "English")) == score for reply, score in replies.items())


def _ours(case: Case) -> float:
    return score(**case.arguments)


def known_mistakes(theirs: Scoring, task: str) -> Iterator[str]:
    metric = get_task(task).metric

    def gives(reply: str, gold: list[str], language: str = "English") -> float:
        return theirs(Case(task, reply, gold, language))

    if "summaries" in metric.switches:
        english = gives("the cat sat", ["the cat sat"])
        if english == 0:
            yield "T4 is always 0, even for a summary that equals its reference"
        elif english > 0 and gives("今天天气不错", ["今天天气很好"], "Chinese") == 0:
            yield "jieba is skipped, so a Chinese sentence counts as one word"
    elif metric.reads_answer_lines:
        if gives("[Answer]\na\nb", ["a", "b"]) < gives("[Answer]a\nb", ["a", "b"]):
            yield "the answer area is not stripped, so the line break after [Answer] is read as a blank first item"
        if scores_as_accuracy(theirs, task) and not scores_as_accuracy(_ours, task):
            yield "a task that it does not know is scored as accuracy"
        if "ndcg" in metric.switches and gives("c\nb\na", ["a", "b", "c"]) > 0.999:
            yield "NDCG has binary gains, so the order of the gold items does not count"
        if "subem" in metric.switches and gives("x120y", ["12"]) > 0 == gives("z", ["12"]):
            yield "SubEM is a substring match, where the official one compares whole lines"
