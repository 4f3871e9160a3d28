"""The names of LongBench Pro's official metrics. Each takes the gold items first, and then the whole reply."""

from __future__ import annotations

from collections.abc import Sequence

from lbmetrics.base.arguments import EmbeddingModel, plain
from lbmetrics.errors import InputError
from lbmetrics.metrics import lists
from lbmetrics.metrics.base import Metric
from lbmetrics.scoring.scorer import get_scorer
from lbmetrics.suites.pro import SUMMARY_TASKS, TASKS
from lbmetrics.text.embedder import Embedder

__all__ = ["NDCG", "Accuracy", "F1_Score", "Pairwise_Accuracy", "SubEM", "Summary"]

_SCORER_OF = {task.metric.name: get_scorer(task.name) for task in TASKS}


def _is_empty(answers: object) -> bool:
    """The official metrics give 0 for gold with no items, which the rest of lbmetrics refuses."""
    return plain(answers) in ([], ())


def _score(metric: Metric, answers: Sequence[str], prediction: str) -> float:
    return 0.0 if _is_empty(answers) else _SCORER_OF[metric.name](prediction, answers)


def NDCG(answers: Sequence[str], prediction: str) -> float:
    """How well the reply ranks the gold items."""
    return _score(lists.NDCG, answers, prediction)


def Pairwise_Accuracy(answers: Sequence[str], prediction: str) -> float:
    """The share of the reply's pairs of items that are in the gold's order."""
    return _score(lists.PAIRWISE, answers, prediction)


def Accuracy(answers: Sequence[str], prediction: str) -> float:
    """1 if the reply's first item is the gold's first."""
    return _score(lists.ACCURACY, answers, prediction)


def F1_Score(answers: Sequence[str], prediction: str) -> float:
    """The F1 of the two sets of items."""
    return _score(lists.F1, answers, prediction)


def SubEM(answers: Sequence[str], prediction: str) -> float:
    """The share of the gold items that the reply gives."""
    return _score(lists.SUBEM, answers, prediction)


def Summary(
    Embedding_Model: Embedder | EmbeddingModel | None,
    answers: Sequence[str],
    prediction: str,
    is_zh: bool,
    alpha: float = 0.5,
    beta: float = 0.5,
) -> float:
    """`alpha` times the cosine of the model's embeddings, plus `beta` times ROUGE-L.

    With `None` for the model, the score is ROUGE-L alone.
    """
    has_usual_weights = alpha == beta == 0.5
    if Embedding_Model is None and not has_usual_weights:
        raise InputError("alpha and beta weigh the cosine against ROUGE-L. Give an embedding model, or leave them out.")
    if _is_empty(answers):
        return 0.0
    scorer, language = get_scorer(min(SUMMARY_TASKS), embedder=Embedding_Model), "Chinese" if is_zh else "English"
    if has_usual_weights:
        return scorer(prediction, answers, language)
    parts = scorer.explain(prediction, answers, language).details
    return alpha * parts.get("cosine", 0.0) + beta * parts.get("rouge_l", 0.0)
