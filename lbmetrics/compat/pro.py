"""The names of LongBench Pro's official metrics. Each takes the gold items first, and then the whole reply."""

from __future__ import annotations

from collections.abc import Sequence

from lbmetrics.metrics import lists
from lbmetrics.scoring.registry import get_scorer
from lbmetrics.suites.pro import SUMMARY_TASKS, TASKS

__all__ = ["NDCG", "Accuracy", "F1_Score", "Pairwise_Accuracy", "SubEM", "Summary"]

_SCORER_OF = {task.metric.name: get_scorer(task.name) for task in TASKS}


def NDCG(answers: Sequence[str], prediction: str) -> float:
    """How well the reply ranks the gold items."""
    return _SCORER_OF[lists.NDCG.name](prediction, answers)


def Pairwise_Accuracy(answers: Sequence[str], prediction: str) -> float:
    """The share of the reply's pairs of items that are in the gold's order."""
    return _SCORER_OF[lists.PAIRWISE.name](prediction, answers)


def Accuracy(answers: Sequence[str], prediction: str) -> float:
    """1 if the reply's first item is the gold's first."""
    return _SCORER_OF[lists.ACCURACY.name](prediction, answers)


def F1_Score(answers: Sequence[str], prediction: str) -> float:
    """The F1 of the two sets of items."""
    return _SCORER_OF[lists.F1.name](prediction, answers)


def SubEM(answers: Sequence[str], prediction: str) -> float:
    """The share of the gold items that the reply gives."""
    return _SCORER_OF[lists.SUBEM.name](prediction, answers)


def Summary(model: object, answers: Sequence[str], prediction: str, is_zh: bool) -> float:
    """Half ROUGE-L, and half the cosine of `model`'s embeddings. With `None` for the model, it is ROUGE-L alone."""
    return get_scorer(min(SUMMARY_TASKS), embedder=model)(prediction, answers, "Chinese" if is_zh else "English")
