"""Scorers: getting, listing and registering them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base import arguments
from lbmetrics.base.arguments import Answers, Column, EmbeddingModel, Reply
from lbmetrics.base.values import class_column, parse_classes
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import Attempt
from lbmetrics.metrics.named import as_metric
from lbmetrics.metrics.outcomes import Explanation
from lbmetrics.profiles import Profile, Switches
from lbmetrics.scoring.grader import Pipeline, with_embedder
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import Listed
from lbmetrics.suites.task import Task, needs_no_reading, read_gold

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from lbmetrics.text.embedder import Embedder


@dataclass(frozen=True, repr=False)
class Scorer:
    """Scores replies to one task. Get one from `get_scorer`. It can be pickled, and shared between threads."""

    _pipeline: Pipeline

    @property
    def profile(self) -> Profile:
        return self._pipeline.profile

    @property
    def name(self) -> str:
        return self._pipeline.task.name

    @property
    def primary_task(self) -> str:
        """The heading that papers put it under, such as Pro's primary task or v1's category."""
        return self._pipeline.task.group

    @property
    def context_requirement(self) -> str | None:
        """`"Full"` or `"Partial"` for Pro; `None` for the other benchmarks."""
        return self._pipeline.task.context_requirement

    @property
    def metric(self) -> str:
        return self._pipeline.task.metric.name

    def __repr__(self) -> str:
        return f"<Scorer {self.name}: {self.metric}, {self.profile.name} profile>"

    def __call__(
        self, prediction: Reply, answers: Answers, language: str | None = None, all_classes: Column[str] | None = None
    ) -> float:
        """Score one reply. The arguments are those of `lbmetrics.score`."""
        reply, gold, language, classes = self._checked(prediction, answers, language, all_classes)
        pipeline = self._pipeline
        if not isinstance(text := pipeline.prepare(reply, gold), str):
            return text[0]
        return pipeline.metric.score(Attempt(text, gold, pipeline.task.language or language, classes), self.profile)[0]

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
                found = arguments.each(lambda given: read_gold(given, self._pipeline.task), gold)
                gold = [row_gold.items for row_gold in found]
                classes = [row_gold.classes or given for row_gold, given in zip(found, classes, strict=True)]
            if self._pipeline.task.metric.checks_gold:
                arguments.each(lambda row: self._pipeline.task.check_gold(*row), zip(gold, classes, strict=True))
        except InputError as error:
            raise error.about(self.name) from None
        return self._pipeline.results(replies, gold, languages, classes)[0]

    def explain(
        self, prediction: Reply, answers: Answers, language: str | None = None, all_classes: Column[str] | None = None
    ) -> Explanation:
        """One reply's score with its reasons: the status, and what was extracted, matched and missed."""
        return self._pipeline.explanation(*self._checked(prediction, answers, language, all_classes))

    def _checked(
        self, prediction: object, answers: object, language: object, all_classes: object
    ) -> tuple[str | None, Sequence[str], str | None, Sequence[str] | None]:
        try:
            gold, classes = read_gold(answers, self._pipeline.task)
            classes = classes or parse_classes(all_classes)
            self._pipeline.task.check_gold(gold, classes)
            return arguments.reply_text(prediction), gold, arguments.language_name(language), classes
        except InputError as error:
            raise error.about(self.name) from None


# Getting, listing and registering scorers and benchmarks.


def list_scorers(benchmark: str | None = None) -> tuple[str, ...]:
    """The names that `get_scorer` takes.

    Args:
        benchmark: A benchmark's name, or `"custom"` for the tasks from `register_scorer`. By default, all of them.

    Returns:
        The names, in the order of the benchmarks' papers. One that two benchmarks have is written `benchmark/task`.

    >>> list_scorers("pro")[:3]
    ('T1.1', 'T1.2', 'T2.1')
    """
    return tuple(map(catalogue.callable_name, listed_tasks(benchmark)))


def listed_tasks(benchmark: str | None) -> list[Listed]:
    if benchmark is None:
        return [listed for namespace in catalogue.namespaces() for listed in namespace.listed]
    if benchmark == catalogue.CUSTOM:
        return list(catalogue.own_tasks())
    declared = catalogue.get_benchmark(benchmark)
    return [Listed(declared.tasks_by_name[name], declared) for name in declared.task_names]


def get_scorer(
    name: str,
    profile: str | Profile = "official",
    embedder: Embedder | EmbeddingModel | None = None,
    **switches: Unpack[Switches],
) -> Scorer:
    """The scorer of one task.

    Args:
        name: The task's name, such as `"T2.1"`, `"hotpotqa"` or `"longbench_v2"`, its full title, or `benchmark/task`.
        profile: The rules to score by.
        embedder: What gives the semantic half of T4, which is ROUGE-L alone without one. See `Embedder`.
        **switches: Values for any switches of the profile, such as `code_similarity="levenshtein"`.

    Returns:
        A `Scorer`. Call it with one reply, or use its `batch` and `explain`.

    >>> get_scorer("hotpotqa").batch(["Paris", "Bern"], [["Paris"], ["Rome"]])
    array([1., 0.])
    """
    task, benchmark = catalogue.look_up(name)
    resolved = benchmark.profile(profile, switches)
    return Scorer(Pipeline(with_embedder(task, embedder), resolved))


def score(
    task: str,
    prediction: Reply,
    answers: Answers,
    language: str | None = None,
    all_classes: Column[str] | None = None,
    *,
    profile: str | Profile = "official",
    embedder: Embedder | EmbeddingModel | None = None,
    **switches: Unpack[Switches],
) -> float:
    """Score one reply. No model output raises; gold that cannot be scored raises `InputError`.

    Args:
        task: The task's name, its full title, or `benchmark/task`.
        prediction: The reply: text, `None`, or chat messages.
        answers: The gold: a list of items or references, or a single one. The list may be written as JSON.
        language: English or Chinese, for T4. By default it is read from the references.
        all_classes: The class names, for trec and lsht.
        profile: The rules to score by.
        embedder: What gives the semantic half of T4.
        **switches: Values for any switches of the profile.

    Returns:
        The score, from 0 to 1.

    >>> score("T2.1", "[Answer]\\nb\\na\\nc", ["a", "b", "c"])
    0.6666666666666666
    """
    return get_scorer(task, profile, embedder, **switches)(prediction, answers, language, all_classes)


def register_scorer(
    name: str,
    metric: str | Callable[[str, list[str]], float],
    *,
    primary_task: str = "Custom",
    context_requirement: str | None = None,
    replace: bool = False,
) -> Scorer:
    """Add a task of your own, which `evaluate` averages in the way of LongBench Pro. See also `Benchmark`.

    Args:
        name: What rows call the task. The name of one of LongBench's tasks is never replaced.
        metric: The name of a metric, or a function from a reply and its gold items to a score in [0, 1].
        primary_task: The group that reports put it in.
        context_requirement: `"Full"` or `"Partial"`, for that breakdown.
        replace: Whether to replace a task that you registered under this name before.

    Returns:
        The new task's scorer.

    >>> register_scorer("my-order", "pairwise")("a\\nb", ["a", "b"])  # doctest: +SKIP
    1.0
    """
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A scorer's name cannot be {brief(name)}. Give some text.")
    if context_requirement not in (None, "Full", "Partial"):
        raise InputError(f"context_requirement cannot be {brief(context_requirement)}. Use Full, Partial or None.")
    catalogue.add_custom_task(Task(name, as_metric(metric), primary_task, name, context_requirement), replace=replace)
    return get_scorer(name)


def register_benchmark(benchmark: Benchmark, *, replace: bool = False) -> None:
    """Make a benchmark of your own known to every function in this process.

    Args:
        benchmark: Its declaration. For the command line, name it in the entry point group `lbmetrics.benchmarks`.
        replace: Whether to replace a benchmark that you registered under its name before.

    Returns:
        Nothing.

    >>> register_benchmark(Benchmark("riddles", tasks={"who": "token_f1"}))  # doctest: +SKIP
    """
    if not isinstance(benchmark, Benchmark):
        raise InputError(f"Cannot register {brief(benchmark)}. Give an lbmetrics.Benchmark.", code="bad_declaration")
    catalogue.add_benchmark(benchmark, replace=replace)
