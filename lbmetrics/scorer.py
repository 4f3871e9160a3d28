"""A scorer: one task under one profile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics import arguments
from lbmetrics.errors import InputError
from lbmetrics.metrics.base import (
    BLANK,
    EMPTY,
    OK,
    UNFINISHED_REASONING,
    Case,
    Cases,
    Explanation,
    Metric,
    Result,
    Results,
    as_columns,
)
from lbmetrics.metrics.lists import ListMetric
from lbmetrics.profiles import Profile
from lbmetrics.tasks.task import Task
from lbmetrics.text.answer_lines import clean, quotes_awkward_gold
from lbmetrics.text.reasoning import drop_reasoning


@dataclass(frozen=True, repr=False)
class Scorer:
    """Scores replies to one task. Get one from `get_scorer`. It can be pickled, and shared between threads."""

    _task: Task
    profile: Profile

    @property
    def name(self) -> str:
        return self._task.name

    @property
    def primary_task(self) -> str:
        """Pro's primary task, or v1's category."""
        return self._task.group

    @property
    def context_requirement(self) -> str | None:
        """`"Full"` or `"Partial"` for Pro; `None` for the other benchmarks."""
        return self._task.context_requirement

    @property
    def metric(self) -> str:
        return self._task.metric.name

    def __repr__(self) -> str:
        return f"<Scorer {self.name}: {self.metric}, {self.profile.name} profile>"

    def __call__(self, prediction: Any, answers: Any, language: str | None = None, all_classes: Any = None) -> float:
        """The score of one reply, from 0 to 1. No model output raises; wrong gold raises `InputError`."""
        reply, gold, language, classes = self._checked(prediction, answers, language, all_classes)
        text = prepare(self._task, self.profile, reply, gold)
        if not isinstance(text, str):
            return text[0]
        return self._task.metric.score(Case(text, gold, language, classes), self.profile)[0]

    def batch(
        self, predictions: Any, answers: Any, language: Any = None, all_classes: Any = None
    ) -> NDArray[np.float64]:
        """The scores of many replies, equal to those of the scalar form. Keywords take one value, or one a row."""
        return checked_results(self, predictions, answers, language, all_classes)[0]

    def explain(
        self, prediction: Any, answers: Any, language: str | None = None, all_classes: Any = None
    ) -> Explanation:
        """The score with its reasons: the status, and what was extracted, matched and missed."""
        reply, gold, language, classes = self._checked(prediction, answers, language, all_classes)
        text = prepare(self._task, self.profile, reply, gold)
        if not isinstance(text, str):
            items = tuple(map(clean, gold))
            return Explanation(*text, extracted=items, matched=items) if text[0] else Explanation(*text, missed=items)
        explanation = self._task.metric.explain(Case(text, gold, language, classes), self.profile)
        return replace(explanation, status=_status(reply, explanation.status))

    def _checked(
        self, prediction: Any, answers: Any, language: Any, all_classes: Any
    ) -> tuple[str | None, Sequence[str], str | None, Sequence[str] | None]:
        try:
            gold, classes = arguments.gold_items(answers), arguments.class_names(all_classes)
            self._task.check_gold(gold, classes)
            return arguments.reply_text(prediction), gold, arguments.language_name(language), classes
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


def prepare(task: Task, profile: Profile, reply: str | None, answers: Sequence[str]) -> str | Result:
    """The text that the metric sees, or the result itself where the metric has nothing to do."""
    # Official quirk: v1 sends an empty prediction through its metric, and Pro does not.
    if reply is None or (not reply and task.benchmark != "v1"):
        return 0.0, EMPTY
    if (
        profile.dress == "strip"
        and isinstance(task.metric, ListMetric)
        and quotes_awkward_gold(reply, answers, profile)
    ):
        return 1.0, OK
    if profile.reasoning == "drop" and (reply := drop_reasoning(reply)) is None:
        return 0.0, UNFINISHED_REASONING
    if task.benchmark == "v1":
        if profile.strip == "left":
            reply = reply.lstrip()
        elif profile.strip == "text" and not task.is_code:
            reply = reply.strip()
        if task.first_line_only and profile.first_line != "off":
            reply = reply.lstrip("\n" if profile.first_line == "newlines" else None).partition("\n")[0]
    return reply


def _status(reply: str | None, metric_status: str) -> str:
    return EMPTY if not reply else BLANK if reply.isspace() else metric_status


def checked_results(scorer: Scorer, predictions: Any, answers: Any, language: Any, all_classes: Any) -> Results:
    """Scores and statuses, from columns as a caller gives them."""
    task = scorer._task
    try:
        replies = arguments.reply_column(predictions)
        gold = arguments.gold_column(answers, len(replies))
        languages = arguments.language_column(language, len(replies))
        classes = arguments.class_column(all_classes, len(replies))
        if type(task.metric).gold_problem is not Metric.gold_problem:
            arguments.each(lambda row: task.check_gold(*row), zip(gold, classes, strict=True))
    except InputError as error:
        raise InputError(f"{scorer.name}: {error}") from None
    return results(scorer, replies, gold, languages, classes)


def results(
    scorer: Scorer,
    replies: Sequence[str | None],
    answers: Sequence[Sequence[str]],
    languages: Sequence[str | None],
    classes: Sequence[Sequence[str] | None],
) -> Results:
    """Scores and statuses, from columns that are already checked."""
    task, profile = scorer._task, scorer.profile
    texts: list[Any] = list(replies)
    all_speak = all(texts) and not any(map(str.isspace, texts))
    silent = [] if all_speak else [row for row, reply in enumerate(replies) if not reply or reply.isspace()]
    changes_text = task.benchmark == "v1" or profile.reasoning == "drop" or profile.dress == "strip"
    settled: dict[int, Result] = {}
    for row in range(len(texts)) if changes_text else silent:
        texts[row] = prepare(task, profile, replies[row], answers[row])
        if not isinstance(texts[row], str):
            settled[row], texts[row] = texts[row], ""
    if len(settled) == len(texts):
        return as_columns(list(settled.values()))
    if settled and not isinstance(task.metric, ListMetric):  # list metrics lose more by the copying than they save
        live = [row for row in range(len(texts)) if row not in settled]
        scores, statuses = np.empty(len(texts)), np.empty(len(texts), dtype=object)
        columns: tuple[Sequence[Any], ...] = (texts, answers, languages, classes)
        cases = Cases(*([column[row] for row in live] for column in columns))
        scores[live], statuses[live] = task.metric.score_many(cases, profile)
    else:
        scores, statuses = task.metric.score_many(Cases(texts, answers, languages, classes), profile)
    for row, result in settled.items():
        scores[row], statuses[row] = result
    for row in silent:
        statuses[row] = _status(replies[row], statuses[row])
    return scores, statuses
