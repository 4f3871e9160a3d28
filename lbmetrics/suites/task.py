"""The declaration of one task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lbmetrics.errors import InputError
from lbmetrics.metrics.base import AnswerKind, Metric
from lbmetrics.profiles import Profile


@dataclass(frozen=True)
class Trimming:
    """How a task's own scorer, and the copies that people have changed, trim a reply before its metric sees it."""

    switches: tuple[str, ...] = ()
    first_line_on: tuple[str, ...] = ()
    """The values of the switch of that name under which only the reply's first line counts."""
    later_stops: tuple[str, ...] = ()
    """Where a DuoAttention fork cuts the reply once more."""


@dataclass(frozen=True)
class Task:
    name: str
    metric: Metric
    group: str
    """The heading that papers put it under, such as Pro's primary task or v1's category."""
    title: str
    """The name as the dataset writes it."""
    context_requirement: str | None = None
    short_title: str = ""
    """The name as papers print it."""
    aliases: tuple[str, ...] = ()
    """Other names that tools give it."""
    languages: tuple[str, ...] = ()
    """The languages that every row of the task counts for. With none, each row states its own."""
    scores_empty_replies: bool = False
    """Whether an empty reply goes through the metric like any other."""
    trimming: Trimming = field(default_factory=Trimming)
    answer_sentence: str = ""
    """A regular expression for the words with which its prompt asks for the answer. They are a marker to the reward."""
    own_metric: Metric | None = None
    """The metric that its prompt was written for, where it is scored by another."""

    @property
    def switches(self) -> tuple[str, ...]:
        """The switches that can change this task's scores."""
        finding: tuple[str, ...] = ("marker",) if self.metric.kind is AnswerKind.SUMMARY else ()
        if self.own_metric and self.gives_answer_to_metric:
            finding = self.own_metric.switches if self.kind is AnswerKind.LETTER else ("marker", "extra_items")
        return ("reasoning", "chat_tokens", *finding, *self.trimming.switches, *self.metric.switches)

    @property
    def rules(self) -> tuple[object, ...]:
        """Two tasks with equal rules give any reply the same score."""
        return (
            self.metric,
            self.scores_empty_replies,
            self.trimming,
            self.languages,
            self.own_metric,
            self.answer_sentence,
        )

    @property
    def kind(self) -> AnswerKind:
        """The kind of answer that its prompt asks for."""
        return (self.own_metric or self.metric).kind

    @property
    def gives_answer_to_metric(self) -> bool:
        """Whether another metric than its own gets only the marked answer or the letter, which it could not find."""
        if self.own_metric is None:
            return False
        if self.kind is AnswerKind.LETTER:
            return self.metric.kind is not AnswerKind.LETTER
        return self.own_metric.asks_for_marker and not self.metric.reads_answer_lines

    @property
    def is_code(self) -> bool:
        return self.kind is AnswerKind.CODE

    @property
    def first_line_only(self) -> bool:
        """Whether the official scorer takes only the first line of a reply."""
        return "few-shot" in self.trimming.first_line_on

    @property
    def language(self) -> str | None:
        """The language of all its rows, if they have one."""
        return self.languages[0] if len(self.languages) == 1 else None

    def cuts_to_first_line(self, profile: Profile) -> bool:
        return profile.first_line != "off" and profile.first_line_on in self.trimming.first_line_on

    def metric_under(self, profile: Profile) -> Metric:
        return self.metric.under(profile, first_line_only=self.cuts_to_first_line(profile))

    def scored_by(self, metric: Metric) -> Task:
        """A task that has a metric of this name keeps its own form of it, such as the Chinese one."""
        is_own_metric = metric.is_built_in and metric.label == self.metric.name
        return self if is_own_metric else replace(self, metric=metric, own_metric=self.metric)

    def check_gold(self, answers: Sequence[str], classes: Sequence[str] | None) -> None:
        if problem := self.metric.gold_problem(answers, classes):
            raise InputError(problem, code="bad_gold")
