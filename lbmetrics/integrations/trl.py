"""Rewards for TRL's GRPO and RLOO trainers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from lbmetrics.base.arguments import EmbeddingModel, column, is_missing, plain
from lbmetrics.errors import InputError, brief
from lbmetrics.integrations._rewards import FAULTS, fault_of, rollout_texts, shared_embedder
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile
from lbmetrics.reading.fields import field_named
from lbmetrics.reading.records import Record
from lbmetrics.reading.training_rows import is_ours, task_names, task_of, unslugged
from lbmetrics.suites.catalogue import look_up
from lbmetrics.text.embedder import Embedder

__all__ = ["make_format_reward", "make_reward", "reward"]

_NEEDED = ("answer", "task", "language", "all_classes")
_Rollout = tuple[Record, str | None]
"""A question, and the text of a completion."""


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
        profile, prompts = self._scoring.profile, list(map(plain, prompts))
        texts = rollout_texts(replies, prompts, profile, starts_in_reasoning=self._starts_in_reasoning)
        ours = {
            row: (question, texts[row])
            for row, question in enumerate(self._questions(columns, len(replies)))
            if not self._skips or is_ours(question, self._scoring.task)
        }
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
        scores = self._scoring.batch(record(question, reply) for question, reply in rollouts).scores if rollouts else []
        # TRL before 1.14 hangs unless every process logs the same names.
        # If a process has no LongBench rows in a step, it logs the previous step's values.
        if callable(log_metric):
            profile, default = self._scoring.profile, self._scoring.task
            if faults := [fault_of(reply, task_of(question, default), profile) for question, reply in rollouts]:
                self._shares = {fault: faults.count(fault) / len(faults) for fault in FAULTS}
            for fault, share in self._shares.items():
                log_metric(f"{self.__name__}/{fault}", share)
        return scores


class _FormatReward(_Reward):
    def _values(self, rollouts: Sequence[_Rollout], log_metric: object) -> list[float]:
        rewards = []
        for question, reply in rollouts:
            if (task := task_of(question, self._scoring.task)) is None and (names := task_names(question)):
                look_up(names[0])  # refuses the unknown name
            rewards.append(float(fault_of(reply, task, self._scoring.profile) is None))
        return rewards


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
