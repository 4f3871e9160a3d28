"""Rewards for TRL's GRPO and RLOO trainers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from lbmetrics.base.arguments import EmbeddingModel, column, is_missing, plain
from lbmetrics.errors import InputError, brief
from lbmetrics.integrations._embedders import shared_embedder
from lbmetrics.integrations._rollouts import FAULTS, fault_of, opened_for_their_group, rollout_text
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile
from lbmetrics.reading.fields import field_named
from lbmetrics.reading.records import Record
from lbmetrics.reading.training_rows import is_ours, task_names, task_of, unslugged
from lbmetrics.suites.catalogue import look_up
from lbmetrics.suites.task import Task
from lbmetrics.text.embedder import Embedder
from lbmetrics.text.reasoning import PROMPT_END, holds_reasoning, opened_by

__all__ = ["make_format_reward", "make_reward", "reward"]

_NEEDED = ("answer", "task", "language", "all_classes")


class _Rollout(NamedTuple):
    question: Record
    task: Task | None
    reply: str | None


class _Reward:
    def __init__(self, scoring: Scoring, name: str, starts_in_reasoning: bool, other_tasks: str) -> None:
        if other_tasks not in ("raise", "skip"):
            raise InputError(f"other_tasks cannot be {brief(other_tasks)}. Use raise or skip.")
        self._scoring, self.__name__, self._starts_in_reasoning = scoring, name, starts_in_reasoning
        self._skips = other_tasks == "skip"
        self._shares = dict.fromkeys(FAULTS, 0.0)

    def __call__(
        self, prompts: Sequence[object] | None = None, completions: Sequence[object] = (), **columns: object
    ) -> list[float | None]:
        replies = column(completions, "completions")
        if prompts is None or len(prompts) != len(replies):
            prompts = [None] * len(replies)
        prompts = list(map(plain, prompts))
        profile, default, ours = self._scoring.profile, self._scoring.task, {}
        opened_in_group = opened_for_their_group(replies, prompts, profile)
        for row, (prompt, question) in enumerate(zip(prompts, self._questions(columns, len(replies)), strict=True)):
            if not self._skips or is_ours(question, default):
                is_open = opened_in_group[row]
                if isinstance(prompt, str) and holds_reasoning(prompt[-PROMPT_END:], profile.reasoning_tags):
                    is_open = opened_by(prompt, profile.reasoning_tags)  # with thinking off, a template closes it too
                text = rollout_text(
                    replies[row], profile, is_shown_open=is_open, starts_in_reasoning=self._starts_in_reasoning
                )
                ours[row] = _Rollout(question, task_of(question, default), text)
        values = self._values(list(ours.values()), columns.get("log_metric"))
        return list(map(dict(zip(ours, values, strict=True)).get, range(len(replies))))

    def _questions(self, columns: Mapping[str, object], size: int) -> list[Record]:
        needed = {
            name: [values] * size if isinstance(values, str) else column(values, name, size)
            for name, values in columns.items()
            if field_named(name) in _NEEDED and values is not None
        }
        task_columns = [name for name in needed if field_named(name) == "task"]
        if self._skips and not task_columns and self._scoring.task is None:
            raise InputError("No column names the task, so every row would be skipped. Add secondary_task to the data.")
        needed.update({name: list(map(unslugged, needed[name])) for name in task_columns})
        # In mixed data, the columns of the other benchmarks are null.
        return [
            {name: column[row] for name, column in needed.items() if not is_missing(column[row])} for row in range(size)
        ]

    def _values(self, rollouts: Sequence[_Rollout], log_metric: object) -> list[float]:
        records = [record(rollout.question, rollout.reply) for rollout in rollouts]
        scores = self._scoring.batch(records).scores if records else []
        # TRL before 1.14 hangs unless every process logs the same names.
        # If a process has no LongBench rows in a step, it logs the previous step's values.
        if callable(log_metric):
            if faults := self._faults(rollouts):
                self._shares = {fault: faults.count(fault) / len(faults) for fault in FAULTS}
            for fault, share in self._shares.items():
                log_metric(f"{self.__name__}/{fault}", share)
        return scores

    def _faults(self, rollouts: Sequence[_Rollout]) -> list[str | None]:
        return [fault_of(rollout.reply, rollout.task, self._scoring.profile) for rollout in rollouts]


class _FormatReward(_Reward):
    def _values(self, rollouts: Sequence[_Rollout], log_metric: object) -> list[float]:
        for rollout in rollouts:
            if rollout.task is None and (names := task_names(rollout.question)):
                look_up(names[0])
        return [float(fault is None) for fault in self._faults(rollouts)]


def make_reward(
    profile: str | Profile = "reward",
    *,
    embedder: Embedder | EmbeddingModel | None = None,
    task: str | None = None,
    starts_in_reasoning: bool = False,
    other_tasks: str = "raise",
    name: str = "longbench_reward",
) -> Callable[..., list[float | None]]:
    """A picklable reward function, which also logs the shares of unfinished, unmarked and blank replies.

    Args:
        profile: The rules of scoring. Only the default is safe to train on.
        embedder: The model for the semantic half of T4.
        task: The task of rows that name none.
        starts_in_reasoning: Whether the chat template ends the prompt with `<think>` or its like. Without it, that is
            noticed only in a plain-text prompt, and in a group where some completion closes its reasoning.
        other_tasks: `"skip"` gives `None` for a row of another benchmark. A mistyped task of ours still raises.
        name: What TRL logs the reward and the shares under.
    """
    return _Reward(Scoring(profile, embedder, task), name, starts_in_reasoning, other_tasks)


def make_format_reward(
    profile: str | Profile = "reward",
    *,
    task: str | None = None,
    starts_in_reasoning: bool = False,
    other_tasks: str = "raise",
    name: str = "longbench_format",
) -> Callable[..., list[float | None]]:
    """A reward of 1 for a reply that ends its reasoning and gives an answer after the marker, right or wrong.

    The arguments are `make_reward`'s. It needs no gold, and tasks that have no answer marker need none.
    """
    return _FormatReward(Scoring(profile, None, task), name, starts_in_reasoning, other_tasks)


def reward(
    prompts: Sequence[object] | None = None,
    completions: Sequence[object] = (),
    *,
    profile: str | Profile = "reward",
    embedder: Embedder | EmbeddingModel | None = None,
    starts_in_reasoning: bool = False,
    other_tasks: str = "raise",
    **columns: object,
) -> list[float | None]:
    """Each completion's score, from the dataset's `answer`, `secondary_task` and `language` columns, or their like."""
    scoring = Scoring(profile, shared_embedder(embedder))
    return _Reward(scoring, "reward", starts_in_reasoning, other_tasks)(prompts, completions, **columns)
