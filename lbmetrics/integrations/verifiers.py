"""The three signals of the `longbenchpro-rlm` environment, for verifiers 0.3 (`rubric`) and 0.4 (`task_rewards`)."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any

from lbmetrics.base.arguments import Answers, EmbeddingModel, Reply
from lbmetrics.errors import InputError, ServiceError, import_extra
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.integrations.judge import Asker, Judge, contains_answer
from lbmetrics.profiles import Profile
from lbmetrics.text.embedder import Embedder

__all__ = ["contains_answer_reward", "make_judge_reward", "rubric", "task_metric_reward", "task_rewards"]

_State = MutableMapping[str, Any]
"""What verifiers 0.3 keeps about a rollout."""
_QUESTION_FIELDS = ("question", "raw_question", "question_nonthinking", "question_thinking")


def _reply(completion: Reply, state: _State | None) -> Reply:
    final = (state or {}).get("final_answer")
    return completion if final is None else final


def _fields(info: object) -> Mapping[str, object]:
    fields = json.loads(info) if isinstance(info, str) else info
    return fields if isinstance(fields, Mapping) else {}


def _question(fields: Mapping[str, object], prompt: object) -> str:
    """The question by itself if the row has it, since the prompt may hold the whole context."""
    if question := next((fields[name] for name in _QUESTION_FIELDS if fields.get(name)), None):
        return str(question)
    last = prompt[-1] if isinstance(prompt, list) and prompt else prompt
    return str((last.get("content") if isinstance(last, Mapping) else getattr(last, "content", last)) or "")


def task_metric_reward(
    completion: Reply = None,
    answer: Answers | None = None,
    info: object = None,
    state: _State | None = None,
    **_: object,
) -> float:
    """The official metric of the task in `info`. T4 is ROUGE-L alone; `rubric` takes an embedder."""
    return Scoring("official").score(record(_fields(info), _reply(completion, state), answer))


def contains_answer_reward(
    completion: Reply = None, answer: Answers = (), state: _State | None = None, **_: object
) -> float:
    return contains_answer(_reply(completion, state), answer)


async def _flagged(reward: Awaitable[float], state: _State | None) -> float:
    """A 0.3 rubric turns an exception into the reward 0, so the rollout is also marked as failed."""
    try:
        return await reward
    except (ServiceError, InputError) as error:
        if state is not None:
            state["error"] = import_extra("verifiers", "verifiers", "A rubric").InfraError(str(error))
        raise


def make_judge_reward(judge: Judge | Asker, model: str | None = None) -> Callable[..., Awaitable[float]]:
    """`judge_reward` for a 0.3 rubric, from a `Judge` or from its arguments."""
    judge = judge if isinstance(judge, Judge) else Judge(judge, model)

    async def judge_reward(
        prompt: object = None,
        completion: Reply = None,
        answer: Answers = (),
        info: object = None,
        state: _State | None = None,
        **_: object,
    ) -> float:
        return await _flagged(judge.acall(_question(_fields(info), prompt), answer, _reply(completion, state)), state)

    return judge_reward


def rubric(
    judge: Judge | None = None,
    *,
    profile: str | Profile = "official",
    embedder: Embedder | EmbeddingModel | None = None,
) -> Any:
    """A verifiers 0.3 `Rubric`. The judge has weight 1 and the others 0; with no judge, the task's metric has 1."""
    scoring = Scoring(profile, embedder)

    async def task_metric_reward(
        completion: Reply, answer: Answers | None, info: object, state: _State | None
    ) -> float:
        fields = record(_fields(info), _reply(completion, state), answer)
        return await _flagged(asyncio.to_thread(scoring.score, fields), state)

    functions = [*([make_judge_reward(judge)] if judge else []), task_metric_reward, contains_answer_reward]
    weights = [1.0] + [0.0] * (len(functions) - 1)
    return import_extra("verifiers", "verifiers", "A rubric").Rubric(funcs=functions, weights=weights)


def task_rewards(
    judge: Judge | None = None,
    *,
    profile: str | Profile = "official",
    embedder: Embedder | EmbeddingModel | None = None,
) -> type:
    """A mixin for a verifiers 0.4 `Task` whose data has `answer` and `secondary_task`. Weights are as in `rubric`."""
    reward, scoring = import_extra("verifiers.v1", "verifiers", "Task rewards").reward, Scoring(profile, embedder)

    def data_of(trace: Any) -> dict[str, object]:
        data = dict(trace.task.data)
        return {**_fields(data.get("info")), **{name: value for name, value in data.items() if value is not None}}

    async def task_metric_reward(self: object, trace: Any) -> float:
        return await asyncio.to_thread(scoring.score, record(data_of(trace), trace.last_reply))

    async def contains_answer_reward(self: object, trace: Any) -> float:
        return contains_answer(trace.last_reply, scoring.read([record(data_of(trace), "")]).answers[0])

    async def judge_reward(self: object, trace: Any) -> float:
        assert judge is not None
        data = data_of(trace)
        gold = scoring.read([record(data, "")]).answers[0]
        return await judge.acall(_question(data, data.get("prompt")), gold, trace.last_reply)

    signals = [*([judge_reward] if judge else []), task_metric_reward, contains_answer_reward]
    return type(
        "LongBenchRewards", (), {s.__name__: reward(s, weight=1.0 if s is signals[0] else 0.0) for s in signals}
    )
