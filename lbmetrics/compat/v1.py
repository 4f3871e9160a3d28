"""The names in LongBench's `metrics.py` and `eval.py`.

The official code scores depend on the machine. These are the ones that it gives without python-Levenshtein. A machine
with that package got others, up to 2 points higher: to get those, pass `code_similarity="levenshtein"` to
`code_sim_score`, `scorer` or `scorer_e`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from lbmetrics.base.arguments import Answers, Column, Reply, column, plain
from lbmetrics.base.values import parse_classes
from lbmetrics.errors import InputError
from lbmetrics.metrics.other_formulas import chinese_words, english_words, multiset_f1
from lbmetrics.rows.table import Floats
from lbmetrics.scoring.scorer import get_scorer
from lbmetrics.suites.scoresheet import LENGTH_EDGES
from lbmetrics.suites.v1 import TASKS, V1

__all__ = [
    "classification_score",
    "code_sim_score",
    "count_score",
    "dataset2metric",
    "f1_score",
    "normalize_answer",
    "normalize_zh_answer",
    "qa_f1_score",
    "qa_f1_zh_score",
    "retrieval_score",
    "retrieval_zh_score",
    "rouge_score",
    "rouge_zh_score",
    "scorer",
    "scorer_e",
]


def normalize_answer(s: str) -> str:
    """English text in lower case, without punctuation, articles and surplus white space."""
    return " ".join(english_words(s))


def normalize_zh_answer(s: str) -> str:
    """Chinese text in lower case, without punctuation and white space."""
    return "".join(chinese_words(s))


def f1_score(prediction: Sequence[str], ground_truth: Sequence[str], **kwargs: object) -> float:
    """The F1 of two lists of words, or of the characters of two texts."""
    return multiset_f1(prediction, ground_truth)


def _score(dataset: str, prediction: str, ground_truth: str, options: dict[str, object]) -> float:
    similarity = options.get("code_similarity")
    # The official metrics take the prediction whole. It is `scorer` that cuts it to its first line.
    scorer = get_scorer(dataset, first_line="off", code_similarity=None if similarity is None else str(similarity))
    return scorer(prediction, [ground_truth], all_classes=parse_classes(options.get("all_classes")))


def qa_f1_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The F1 of English words."""
    return _score("hotpotqa", prediction, ground_truth, kwargs)


def qa_f1_zh_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The F1 of Chinese words."""
    return _score("multifieldqa_zh", prediction, ground_truth, kwargs)


def rouge_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """English ROUGE-L."""
    return _score("gov_report", prediction, ground_truth, kwargs)


def rouge_zh_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """Chinese ROUGE-L."""
    return _score("vcsum", prediction, ground_truth, kwargs)


def classification_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The right class's share of the classes named. It needs the keyword `all_classes`."""
    return _score("trec", prediction, ground_truth, kwargs)


def retrieval_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The share of the numbers given that are the right paragraph's."""
    return _score("passage_retrieval_en", prediction, ground_truth, kwargs)


def retrieval_zh_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The share of the numbers given that are the right Chinese paragraph's."""
    return _score("passage_retrieval_zh", prediction, ground_truth, kwargs)


def count_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The share of the numbers given that are the right count."""
    return _score("passage_count", prediction, ground_truth, kwargs)


def code_sim_score(prediction: str, ground_truth: str, **kwargs: object) -> float:
    """The similarity of a line of code. Pass `code_similarity="levenshtein"` to score as with python-Levenshtein."""
    return _score("lcc", prediction, ground_truth, kwargs)


_FUNCTION_OF_METRIC = {
    V1.tasks_by_name[example].metric: function
    for example, function in (
        ("hotpotqa", qa_f1_score),
        ("multifieldqa_zh", qa_f1_zh_score),
        ("gov_report", rouge_score),
        ("vcsum", rouge_zh_score),
        ("passage_retrieval_en", retrieval_score),
        ("passage_retrieval_zh", retrieval_zh_score),
        ("trec", classification_score),
        ("passage_count", count_score),
        ("lcc", code_sim_score),
    )
}
dataset2metric: dict[str, Callable[..., float]] = {task.name: _FUNCTION_OF_METRIC[task.metric] for task in TASKS}
_OURS = dict(dataset2metric)


def _scores(
    dataset: str,
    predictions: Column[Reply],
    answers: Column[Answers],
    classes: Column[str] | None,
    switches: dict[str, str],
) -> Floats:
    replies, golds = column(predictions, "predictions"), column(answers, "answers")
    if len(replies) != len(golds):
        raise InputError(
            f"{dataset}: there are {len(replies)} predictions but {len(golds)} answers. Give one for each."
        )
    metric = dataset2metric.get(dataset)
    if metric is not None and metric is not _OURS.get(dataset):
        # The caller has put a function of their own in the table, as copies of eval.py often do.
        if any(task.name == dataset and task.first_line_only for task in TASKS):
            replies = [reply.lstrip("\n").partition("\n")[0] for reply in replies]
        rows = zip(replies, golds, strict=True)
        return np.array([max([0.0, *(metric(text, one, all_classes=classes) for one in gold)]) for text, gold in rows])
    # The official scorer gives 0 to a row with no gold, which the rest of lbmetrics refuses.
    has_gold = [plain(gold) not in ([], ()) for gold in golds]
    if not any(has_gold):
        return np.zeros(len(golds))
    stand_in = golds[has_gold.index(True)]
    filled = [gold if is_there else stand_in for gold, is_there in zip(golds, has_gold, strict=True)]
    scores = get_scorer(dataset, "official", None, **switches).batch(replies, filled, all_classes=classes)
    return np.where(has_gold, scores, 0.0)


def scorer(
    dataset: str, predictions: Column[Reply], answers: Column[Answers], all_classes: Column[str] | None, **switches: str
) -> float:
    """A dataset's value in result.json: the mean score in percent, to two places."""
    scores = _scores(dataset, predictions, answers, all_classes, switches)
    if not len(scores):
        raise InputError(f"{dataset} has no predictions. Give at least one.")
    return round(100 * float(np.cumsum(scores)[-1]) / len(scores), 2)  # added from left to right, as the original is


def scorer_e(
    dataset: str,
    predictions: Column[Reply],
    answers: Column[Answers],
    lengths: Sequence[int],
    all_classes: Column[str] | None,
    **switches: str,
) -> dict[str, float]:
    """A dataset's values in LongBench-E's result.json. A bucket with no rows is NaN, as it is there."""
    scores = _scores(dataset, predictions, answers, all_classes, switches)
    if len(lengths) != len(scores) or not all(isinstance(length, Real) for length in lengths):
        raise InputError(f"The lengths are not {len(scores)} numbers. Give one for each prediction.")
    buckets = np.searchsorted(LENGTH_EDGES, lengths, side="right")
    parts = {name: scores[buckets == number] for number, name in enumerate(("0-4k", "4-8k", "8k+"))}
    return {
        name: float(round(100 * np.mean(bucket), 2)) if len(bucket) else float("nan") for name, bucket in parts.items()
    }
