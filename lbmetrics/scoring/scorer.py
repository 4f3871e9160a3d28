"""A scorer: one task under one profile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base import arguments
from lbmetrics.base.list_text import class_column, parse_classes
from lbmetrics.base.types import Answers, Column, Reply
from lbmetrics.errors import InputError
from lbmetrics.metrics.base import Case
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.profiles import Profile
from lbmetrics.scoring import pipeline
from lbmetrics.suites.gold import needs_no_reading, read_gold
from lbmetrics.suites.task import Task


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
        """The heading that papers put it under, such as Pro's primary task or v1's category."""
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

    def __call__(
        self, prediction: Reply, answers: Answers, language: str | None = None, all_classes: Column[str] | None = None
    ) -> float:
        """Score one reply. The arguments are those of `lbmetrics.score`."""
        reply, gold, language, classes = self._checked(prediction, answers, language, all_classes)
        metric = self._task.metric_under(self.profile)
        text = pipeline.prepare(self._task, self.profile, reply, gold, metric)
        if not isinstance(text, str):
            return text[0]
        return metric.score(Case(text, gold, self._task.language or language, classes), self.profile)[0]

    def batch(
        self,
        predictions: Column[Reply],
        answers: Column[Answers],
        language: str | Column[str | None] | None = None,
        all_classes: Column[str] | Column[Column[str] | None] | None = None,
    ) -> NDArray[np.float64]:
        """Score many replies at once.

        Args:
            predictions: A list of replies, or a NumPy, pandas, Arrow or Polars column.
            answers: Each reply's gold.
            language: One language for all rows, or one for each.
            all_classes: One list of class names for all rows, or one for each.

        Returns:
            The scores, which equal those of scoring each reply by itself.
        """
        try:
            replies = arguments.reply_column(predictions)
            gold = arguments.column(answers, "answers", len(replies))
            languages = arguments.language_column(language, len(replies))
            classes = class_column(all_classes, len(replies))
            if not needs_no_reading(gold):
                found = arguments.each(lambda given: read_gold(given, self._task), gold)
                gold = [own.items for own in found]
                classes = [own.classes or given for own, given in zip(found, classes, strict=True)]
            if self._task.metric.checks_gold:
                arguments.each(lambda row: self._task.check_gold(*row), zip(gold, classes, strict=True))
        except InputError as error:
            raise error.about(self.name) from None
        return pipeline.results(self._task, self.profile, replies, gold, languages, classes)[0]

    def explain(
        self, prediction: Reply, answers: Answers, language: str | None = None, all_classes: Column[str] | None = None
    ) -> Explanation:
        """One reply's score with its reasons: the status, and what was extracted, matched and missed."""
        return pipeline.explanation(
            self._task, self.profile, *self._checked(prediction, answers, language, all_classes)
        )

    def _checked(
        self, prediction: object, answers: object, language: object, all_classes: object
    ) -> tuple[str | None, Sequence[str], str | None, Sequence[str] | None]:
        try:
            gold, classes = read_gold(answers, self._task)
            classes = classes or parse_classes(all_classes)
            self._task.check_gold(gold, classes)
            return arguments.reply_text(prediction), gold, arguments.language_name(language), classes
        except InputError as error:
            raise error.about(self.name) from None
