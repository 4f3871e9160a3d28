"""Rewards for TRL's GRPO and RLOO trainers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lbmetrics.base.arguments import column, reply_text
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile
from lbmetrics.reading.fields import field_named

__all__ = ["make_reward", "reward"]

_NEEDED = ("answer", "task", "language", "all_classes")


class _Reward:
    def __init__(self, scoring: Scoring, name: str, starts_in_reasoning: bool) -> None:
        self._scoring, self.__name__, self._starts_in_reasoning = scoring, name, starts_in_reasoning

    def __call__(self, prompts: Any = None, completions: Sequence[object] = (), **columns: object) -> list[float]:
        replies = list(column(completions, "completions"))
        size = len(replies)
        needed = {
            name: [values] * size if isinstance(values, str) else column(values, name, size)
            for name, values in columns.items()
            if field_named(name) in _NEEDED and values is not None
        }
        # A prompt that opens the <think> block leaves the completion no tag to show that it never closed it.
        for row, prompt in enumerate([None] * size if prompts is None or len(prompts) != size else prompts):
            if self._starts_in_reasoning or (isinstance(prompt, str) and prompt[-20:].rstrip().endswith("<think>")):
                replies[row] = f"<think>{reply_text(replies[row]) or ''}"
        records = (record({name: values[row] for name, values in needed.items()}, replies[row]) for row in range(size))
        return self._scoring.batch(records).scores


def make_reward(
    profile: str | Profile = "robust",
    *,
    embedder: object = None,
    task: str | None = None,
    starts_in_reasoning: bool = False,
    name: str = "longbench_reward",
) -> Callable[..., list[float]]:
    """A picklable reward function, which TRL logs under `name`.

    Set `starts_in_reasoning` when the chat template ends the prompt with `<think>`.
    """
    return _Reward(Scoring(profile, embedder, task), name, starts_in_reasoning)


def reward(
    prompts: object = None,
    completions: Sequence[object] = (),
    *,
    profile: str | Profile = "robust",
    embedder: object = None,
    starts_in_reasoning: bool = False,
    **columns: object,
) -> list[float]:
    """Each completion's score, from the dataset's `answer`, `secondary_task` and `language` columns, or their like."""
    return make_reward(profile, embedder=embedder, starts_in_reasoning=starts_in_reasoning)(
        prompts, completions, **columns
    )
