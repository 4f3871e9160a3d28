"""Rewards for verl. Point `custom_reward_function.path` at `pkg://lbmetrics.integrations.verl`."""

from __future__ import annotations

import functools
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from lbmetrics.base.arguments import EmbeddingModel, column
from lbmetrics.errors import InputError, brief
from lbmetrics.integrations._clients import submit
from lbmetrics.integrations._rewards import FAULTS, fault_of, rollout_texts, shared_embedder
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import OPTION_NAMES, SWITCHES, Profile, get_profile
from lbmetrics.reading.layouts import OTHER_TASK
from lbmetrics.reading.records import Record, pinned
from lbmetrics.reading.training_rows import is_ours, resembles_task, task_of, unslugged
from lbmetrics.suites.catalogue import find_certain
from lbmetrics.text.embedder import Embedder

__all__ = ["compute_score", "compute_score_batch"]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: object,
    extra_info: Mapping[str, object] | None = None,
    **options: Any,
) -> dict[str, float | str]:
    """The `score`, with what verl should log beside it. `options` are `compute_score_batch`'s, from `reward_kwargs`.

    `acc` is the score without the format reward, which DAPO's `filter_groups` reads. `task`, `language` and `status`
    let `lbmetrics score` read verl's dumps. `format_reward`, `unfinished`, `unmarked` and `blank` are 0 or 1, so
    that their means are shares.
    """
    return compute_score_batch([data_source], [solution_str], [ground_truth], [extra_info], **options)[0]


def compute_score_batch(
    data_sources: Sequence[str],
    solution_strs: Sequence[str],
    ground_truths: Sequence[object],
    extra_infos: Sequence[Mapping[str, object] | None] | None = None,
    *,
    profile: str | Profile = "reward",
    embedder: Embedder | EmbeddingModel | None = None,
    embedder_url: str | None = None,
    embedding_cache: str | None = None,
    starts_in_reasoning: bool = False,
    fallback: str | Callable[..., object] | None = None,
    format_weight: float = 0.0,
    **others: object,
) -> list[dict[str, float | str]]:
    """`compute_score` for many rows at once.

    Args:
        profile: The rules of scoring. Only the default is safe to train on.
        embedder: The model for the semantic half of T4. A process loads it once.
        embedder_url: The address of a server that runs that model. Any key is read from LBMETRICS_API_KEY.
        embedding_cache: A folder that keeps vectors between runs.
        starts_in_reasoning: Whether the chat template ends the prompt with `<think>` or its like.
        fallback: A verl reward function, or its dotted name, for the rows of other benchmarks.
        format_weight: What a well-formed reply earns on top of its score.
        **others: Anything that `get_profile` takes. verl's own keywords are passed on to the fallback.
    """
    if starts_in_reasoning not in (True, False, None):
        raise InputError(f"starts_in_reasoning is {brief(starts_in_reasoning)}. Give true or false, without quotes.")
    if not isinstance(format_weight, int | float):
        raise InputError(f"format_weight is {brief(format_weight)}. Give a number, such as 0.1.")
    keywords = {name: value for name, value in others.items() if name not in OPTION_NAMES}
    for name in keywords:
        _refuse_misspelt(name)
    switches: dict[str, Any] = {name: value for name, value in others.items() if name in OPTION_NAMES}
    # YAML reads `first_line: off` as False.
    switches |= {name: "off" for name, value in switches.items() if value is False and name in SWITCHES}
    scoring = Scoring(get_profile(profile, **switches), shared_embedder(embedder, embedder_url, embedding_cache))
    other_reward = None if fallback is None else _loaded(fallback)
    size = len(replies := column(solution_strs, "solution_strs"))
    sources, golds = column(data_sources, "data_sources", size), column(ground_truths, "ground_truths", size)
    infos = [None] * size if extra_infos is None else column(extra_infos, "extra_infos", size)
    groups = list(map(_group, sources, golds, infos))
    texts = rollout_texts(replies, groups, scoring.profile, starts_in_reasoning=starts_in_reasoning)
    results, records, faults = {}, {}, []
    for row, (source, reply, gold, info) in enumerate(zip(sources, replies, golds, infos, strict=True)):
        question = _question(source, info)
        if other_reward and not is_ours(question, None):
            arguments = {"data_source": source, "solution_str": reply, "ground_truth": gold, "extra_info": info}
            score = _fallback_score(other_reward, arguments, keywords)
            results[row] = _result(score, score, str(source), None, OTHER_TASK, None, False)
        else:
            records[row] = record(question, texts[row], gold)
            faults.append(fault_of(texts[row], task_of(question, None), scoring.profile))
    if records:
        read, scores, statuses = scoring.batch(records.values())
        for row, score, name, language, status, fault in zip(
            records, scores, read.task, read.language, statuses, faults, strict=True
        ):
            bonus = 0 if fault else format_weight
            results[row] = _result(score + bonus, score, name, language, status, fault, fault is None)
    return [results[row] for row in range(size)]


def _result(
    reward: float, score: float, task: str, language: str | None, status: str, fault: str | None, is_well_formed: bool
) -> dict[str, float | str]:
    """verl looks up the first row's keys in every other row, so all have the same."""
    form = {"format_reward": float(is_well_formed), **{name: float(name == fault) for name in FAULTS}}
    return {"score": reward, "acc": score, "task": task, "language": language or "", "status": status, **form}


def _group(data_source: object, ground_truth: object, extra_info: object) -> tuple[str, ...]:
    """What the rollouts of one question share, since verl hands a reward no prompt."""
    index = extra_info.get("index") if isinstance(extra_info, Mapping) else None
    return repr(data_source), repr(ground_truth), repr(index)


def _question(data_source: object, extra_info: object) -> Record:
    if not isinstance(info := {} if extra_info is None else extra_info, Mapping):
        raise InputError(f"extra_info is {brief(extra_info)}. Give a dict, or leave it out.")
    is_whole_name = find_certain(str(data_source)) is not None  # as in benchmark/task
    source = str(data_source if is_whole_name else unslugged(str(data_source).rpartition("/")[2]))
    # A source that is a task outranks the `task` and `dataset` of `extra_info`, which people use for anything.
    question = {**info, "task" if find_certain(source) else "data_source": source}
    if not info.get("secondary_task"):
        mode, name = info.get("reward_mode"), info.get("task_name")
        if isinstance(name, str) and (task := unslugged(name)) != name:
            return {**question, **pinned(task=task)}
        if isinstance(mode, str) and not find_certain(source) and (source == "longbench_pro" or resembles_task(mode)):
            return {**question, **pinned(task=mode)} if mode else question
    return question


@functools.lru_cache(maxsize=64)
def _refuse_misspelt(name: str) -> None:
    """verl passes keywords of its own, so only those that look meant for us are refused."""
    if name == "other_tasks":
        raise InputError("reward_kwargs cannot hold other_tasks, since verl needs a score for every row. Set fallback.")
    if near := get_close_matches(name, (*(compute_score_batch.__kwdefaults__ or ()), *OPTION_NAMES), n=1, cutoff=0.75):
        raise InputError(f"reward_kwargs cannot hold {name}. Did you mean {near[0]}?", code="unknown_option")


def _loaded(fallback: str | Callable[..., object]) -> Callable[..., object]:
    """A configuration file cannot hold a function, so it may be named as `package.module.function`."""
    try:
        function: Callable[..., object] = pkgutil.resolve_name(fallback) if isinstance(fallback, str) else fallback
    except (ImportError, AttributeError, ValueError) as error:
        message = f"The fallback {brief(fallback)} did not load ({error}). Name it as package.module.function."
        raise InputError(message) from error
    if not callable(function):
        raise InputError(f"The fallback is {brief(fallback)}. Give a function, or package.module.function.")
    return function


def _fallback_score(function: Callable[..., Any], row: Mapping[str, object], keywords: Mapping[str, object]) -> float:
    """The user's function gets verl's four arguments, and those of the `keywords` that it takes."""
    parameters = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    result = function(**row, **{name: value for name, value in keywords.items() if takes_any or name in parameters})
    if inspect.isawaitable(result):
        result = submit(result).result()
    try:
        return float(result["score"] if isinstance(result, Mapping) else result)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"The fallback gave {brief(result)}. Return a number, or a dict with score.") from None
