"""A scorer for Inspect AI."""

# No postponed annotations here: Inspect reads a metric's annotation to choose what to hand it.
import asyncio
import functools
from collections.abc import Callable
from typing import Any

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.errors import import_extra
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile
from lbmetrics.text.embedder import Embedder

__all__ = ["longbench_scorer"]


def longbench_scorer(
    profile: str | Profile = "official", *, embedder: Embedder | EmbeddingModel | None = None, task: str | None = None
) -> Any:
    """Scores a sample whose `target` is the gold and whose `metadata` holds `secondary_task` and `language`.

    The metrics are the mean, its standard error, and the mean of each task.
    """
    return _registered()(profile, embedder, task)


@functools.cache
def _registered() -> Callable[..., object]:
    inspect = import_extra("inspect_ai.scorer", "inspect-ai", "The Inspect scorer")

    def by_task() -> object:
        def means(scores: list[inspect.SampleScore]) -> dict[str, float]:  # type: ignore[name-defined]
            values: dict[str, list[float]] = {}
            for sample in scores:
                values.setdefault(sample.score.metadata["task"], []).append(sample.score.as_float())
            return {name: sum(group_scores) / len(group_scores) for name, group_scores in sorted(values.items())}

        return means

    def longbench(
        profile: str | Profile = "official", embedder: Embedder | EmbeddingModel | None = None, task: str | None = None
    ) -> object:
        scoring = Scoring(profile, embedder, task)

        async def score(state: Any, target: Any) -> object:
            # `target.text` would join the gold items with nothing between them. A lone item may be a list as text.
            gold = target.target[0] if len(target.target) == 1 else target.target
            row = scoring.read([record(state.metadata, state.output.completion, gold)])
            found = scoring.explain(row) if embedder is None else await asyncio.to_thread(scoring.explain, row)
            metadata = {"task": row.task[0], "status": found.status}
            return inspect.Score(
                value=found.score, answer="\n".join(found.extracted), explanation=str(found), metadata=metadata
            )

        return score

    metrics = [inspect.mean(), inspect.stderr(), inspect.metric(by_task)()]
    factory: Callable[..., object] = inspect.scorer(metrics=metrics)(longbench)
    return factory
