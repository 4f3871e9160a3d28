"""What the rewards for TRL and verl share: a rollout's text, the faults of its form, and the embedder."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from lbmetrics.base.arguments import EmbeddingModel, plain, reply_text
from lbmetrics.base.threads import ProcessLock
from lbmetrics.errors import InputError
from lbmetrics.integrations.embedding_server import ServerEmbedder
from lbmetrics.metrics.answers.letters_and_numbers import letters_stated
from lbmetrics.metrics.answers.position import answer_in
from lbmetrics.metrics.answers.statements import is_only_an_answer, statements
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.formulas import MARKER
from lbmetrics.metrics.lists import with_standard_marker
from lbmetrics.profiles import Profile
from lbmetrics.scoring.grader import Pipeline
from lbmetrics.scoring.scorer import Scorer
from lbmetrics.suites.task import Task
from lbmetrics.text import reasoning
from lbmetrics.text.embedder import OFFICIAL_MODEL, Embedder

FAULTS = UNFINISHED, UNMARKED, BLANK = "unfinished", "unmarked", "blank"
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")


def rollout_texts(
    completions: Sequence[object], prompts: Sequence[object], profile: Profile, *, starts_in_reasoning: bool
) -> list[str | None]:
    """Each completion's text. Reasoning that never ended gets an opening tag if the prompt or a parser kept its own.

    If one completion closes reasoning that it did not open, the chat template opened it for all of that prompt's.
    """
    tags, open_prompts, texts = profile.reasoning_tags, [], []  # a prompt may be a list, which a set cannot hold
    for completion, prompt in zip(completions, prompts, strict=True) if profile.reasoning != "keep" else ():
        if reasoning.was_opened_before(reply_text(completion) or "", tags) and prompt not in open_prompts:
            open_prompts.append(prompt)
    for completion, prompt in zip(completions, prompts, strict=True):
        # With thinking off, a template closes the reasoning too.
        if isinstance(prompt, str) and reasoning.holds_reasoning(prompt[-reasoning.PROMPT_END :], tags):
            is_shown_open = reasoning.opened_by(prompt, tags)
        else:
            is_shown_open = prompt in open_prompts
        texts.append(_text(completion, profile, is_shown_open, starts_in_reasoning))
    return texts


def _text(completion: object, profile: Profile, is_shown_open: bool, starts_in_reasoning: bool) -> str | None:
    text, message = reply_text(completion), _last_message(completion)
    if parsed := [parsed_text for name in _REASONING_FIELDS if isinstance(parsed_text := message.get(name), str)]:
        return reasoning.opened("") if any(parsed) and not text else text
    # A parser leaves no trace of reasoning that was empty, and reasoning that was cut off is never a bare answer.
    if starts_in_reasoning and message and text:
        starts_in_reasoning = not is_only_an_answer(with_standard_marker(text, profile.answer_marker or MARKER))
    is_open = is_shown_open or starts_in_reasoning
    return reasoning.as_continued(text, reasoning.OPENING, profile.reasoning_tags) if is_open else text


def _last_message(completion: object) -> Mapping[str, object]:
    messages = plain(completion)
    for message in reversed(messages if isinstance(messages, list | tuple) else [messages]):
        fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
        if fields.get("role") in ("assistant", "model", None):
            return fields
    return {}


def fault_of(reply: str | None, task: Task | None, profile: Profile) -> str | None:
    """One of `FAULTS`, or `None`. A row of no known task is taken to need the answer marker."""
    text = reasoning.drop_reasoning(reasoning.cut_at(reply or "", profile.stop), profile.reasoning_tags)
    if text is None:
        return UNFINISHED
    if profile.chat_tokens == "cut":
        text = reasoning.without_chat_tokens(text, ())
    if profile.answer_marker and profile.answer_marker in text:
        text = with_standard_marker(text, profile.answer_marker)
    needs_marker = task is None or bool(profile.answer_marker) or task.metric.asks_for_marker
    answer, is_marked = text, True
    if needs_marker and profile.is_reward:
        answer, is_marked, _ = answer_in(text, (), profile.marker)
    elif needs_marker:
        answer, is_marked = next(statements(text, profile.marker))
    if not answer.strip():
        return BLANK
    if task and task.kind is AnswerKind.LETTER:
        is_marked = is_marked and _has_letter(text, task, profile)
    return None if is_marked else UNMARKED


def _has_letter(text: str, task: Task, profile: Profile) -> bool:
    if not profile.is_reward:
        return bool(letters_stated(statements(text, "any")))
    given = Scorer(Pipeline(task, profile)).explain(text, "A").extracted  # the gold shows only that a letter is wanted
    return bool(given) and len(given[0]) == 1


# One embedder a process, since the rewards are handed their options anew on every call.

_MOST_KEPT = 4
_LOCK = ProcessLock()
# The model is kept beside its embedder, so that no other object can take over its id.
_KEPT: dict[tuple[object, ...], tuple[object, Embedder]] = {}


def shared_embedder(
    model: Embedder | EmbeddingModel | None, url: str | None = None, cache: str | None = None
) -> Embedder | None:
    """The same arguments give the same embedder, which remembers the references that it has embedded."""
    is_name = isinstance(model, str | os.PathLike)
    if (url or cache) and not is_name:
        raise InputError("embedder_url and embedding_cache need a model's name. Set embedder too.")
    if model is None or isinstance(model, Embedder):
        return model
    key = (model if is_name else id(model), url, cache)
    with _LOCK:
        if key not in _KEPT:
            _KEPT[key] = model, Embedder(_served(str(model), url) if url else model, cache=cache)
            if len(_KEPT) > _MOST_KEPT:
                del _KEPT[next(iter(_KEPT))]
        return _KEPT[key][1]


def _served(name: str, url: str) -> ServerEmbedder:
    # Trainers log their configuration, so the key comes from the environment.
    key = os.environ.get("LBMETRICS_API_KEY")
    return ServerEmbedder(url, OFFICIAL_MODEL if name == "official" else name, api_key=key)
