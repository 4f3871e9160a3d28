"""An evaluator for OpenCompass: `eval_cfg = dict(evaluator=dict(type=LongBenchEvaluator, task="hotpotqa"))`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from lbmetrics.base.arguments import EmbeddingModel, Row, column
from lbmetrics.errors import import_extra
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile
from lbmetrics.text.embedder import Embedder

__all__ = ["LongBenchEvaluator"]  # noqa: F822 (made on first use, since its base class is OpenCompass's)


class _Evaluator:
    """Without `task`, each row of the test set names its own. Scores are percentages, as OpenCompass has them."""

    def __init__(
        self,
        task: str | None = None,
        profile: str | Profile = "official",
        embedder: Embedder | EmbeddingModel | None = None,
        **base_options: object,
    ) -> None:
        super().__init__(**base_options)
        self._scoring = Scoring(profile, embedder, task)

    # OpenCompass looks these arguments up by name, so there must be no **kwargs.
    def score(
        self, predictions: Sequence[object], references: Sequence[object], test_set: Iterable[Row] | None = None
    ) -> dict[str, float]:
        size = len(predictions)
        questions = [None] * size if test_set is None else test_set
        scored = self._scoring.batch(map(record, questions, predictions, column(references, "references", size)))
        by_task: dict[str, list[float]] = {}
        for task, score in zip(scored.rows.task, scored.scores, strict=True):
            by_task.setdefault(task, []).append(score)
        groups = {"score": scored.scores, **(by_task if len(by_task) > 1 else {})}
        return {name: 100 * sum(scores) / len(scores) for name, scores in groups.items() if scores}


@functools.cache
def _evaluator_class() -> type:
    base = import_extra("opencompass.openicl.icl_evaluator", "opencompass", "The OpenCompass evaluator").BaseEvaluator
    return type("LongBenchEvaluator", (_Evaluator, base), {"__module__": __name__, "__doc__": _Evaluator.__doc__})


def __getattr__(name: str) -> type:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _evaluator_class()
