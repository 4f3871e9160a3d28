"""Rewards for verl. Point `custom_reward_function.path` at `pkg://lbmetrics.integrations.verl`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from lbmetrics.base.arguments import column
from lbmetrics.errors import InputError
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import SWITCHES, Profile
from lbmetrics.suites.catalogue import find_task

__all__ = ["compute_score", "compute_score_batch"]

_OPTIONS = ("profile", "embedder", "starts_in_reasoning")


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: object,
    extra_info: Mapping[str, object] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The `score`, with the `task`, `language` and `status` that let `lbmetrics score` read verl's dumps.

    The task is `extra_info["secondary_task"]`, or else `data_source` (after its last "/"). `options` come from
    `reward_kwargs`: those of `compute_score_batch`.
    """
    return compute_score_batch([data_source], [solution_str], [ground_truth], [extra_info], **options)[0]


def compute_score_batch(
    data_sources: Sequence[str],
    solution_strs: Sequence[str],
    ground_truths: Sequence[object],
    extra_infos: Sequence[Mapping[str, object] | None] | None = None,
    *,
    profile: str | Profile = "robust",
    embedder: object = None,
    starts_in_reasoning: bool = False,
    **others: object,
) -> list[dict[str, Any]]:
    """`compute_score` for a whole batch, as verl's batch reward manager calls it."""
    _refuse_mistaken(others)
    size = len(replies := column(solution_strs, "solution_strs"))
    rows = zip(
        column(data_sources, "data_sources", size),
        (f"<think>{reply or ''}" if starts_in_reasoning else reply for reply in replies),
        column(ground_truths, "ground_truths", size),
        [None] * size if extra_infos is None else column(extra_infos, "extra_infos", size),
        strict=True,
    )
    records = (record(_question(source, info), reply, gold) for source, reply, gold, info in rows)
    read, scores, statuses = Scoring(profile, embedder).batch(records)
    return [
        {"score": score, "task": task, "language": language or "", "status": status}
        for score, task, language, status in zip(scores, read.task, read.language, statuses, strict=True)
    ]


def _question(data_source: str, extra_info: Mapping[str, object] | None) -> dict[str, Any]:
    name = str(data_source).rpartition("/")[2]
    # A source that is a task outranks the `task` and `dataset` of `extra_info`, which people use for anything.
    return {**(extra_info or {}), "task" if find_task(name) else "data_source": name}


def _refuse_mistaken(keywords: Iterable[str]) -> None:
    """verl passes keywords of its own, so only those that look meant for us are refused."""
    for name in keywords:
        if name in SWITCHES or get_close_matches(name, _OPTIONS, cutoff=0.75):
            raise InputError(f"reward_kwargs cannot hold {name}. The options are {', '.join(_OPTIONS)}.")
