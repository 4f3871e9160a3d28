"""Rewards for verl. Point `custom_reward_function.path` at `pkg://lbmetrics.integrations.verl`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from lbmetrics.arguments import column
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile

__all__ = ["compute_score", "compute_score_batch"]


def compute_score(
    data_source: str, solution_str: str, ground_truth: Any, extra_info: Mapping[str, Any] | None = None, **options: Any
) -> dict[str, Any]:
    """The `score`, with the `task`, `language` and `status` that let `lbmetrics score` read verl's dumps.

    The task is `extra_info["secondary_task"]`, or else `data_source` (after its last "/"). `options` come from
    `reward_kwargs`: those of `compute_score_batch`.
    """
    return compute_score_batch([data_source], [solution_str], [ground_truth], [extra_info], **options)[0]


def compute_score_batch(
    data_sources: Sequence[str],
    solution_strs: Sequence[str],
    ground_truths: Sequence[Any],
    extra_infos: Sequence[Mapping[str, Any] | None] | None = None,
    *,
    profile: str | Profile = "robust",
    embedder: Any = None,
    starts_in_reasoning: bool = False,
    **_: Any,
) -> list[dict[str, Any]]:
    """`compute_score` for a whole batch, as verl's batch reward manager calls it."""
    size = len(replies := column(solution_strs, "solution_strs"))
    rows = zip(
        column(data_sources, "data_sources", size),
        (f"<think>{reply or ''}" if starts_in_reasoning else reply for reply in replies),
        column(ground_truths, "ground_truths", size),
        [None] * size if extra_infos is None else column(extra_infos, "extra_infos", size),
        strict=True,
    )
    records = (
        record({**(info or {}), "data_source": str(source).rpartition("/")[2]}, reply, gold)
        for source, reply, gold, info in rows
    )
    return [
        {"score": score, "task": row.task.name, "language": row.language or "", "status": status}
        for row, score, status in Scoring(profile, embedder).batch(records)
    ]
