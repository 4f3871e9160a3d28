"""What a caller asks of reading and scoring, checked once."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from lbmetrics.base.files import PathLike
from lbmetrics.embedding.embedder import Embedder, as_embedder
from lbmetrics.errors import InputError, brief
from lbmetrics.profiles import Profile, check_switch_names, get_profile
from lbmetrics.reading.datasets import dataset_files, load_questions
from lbmetrics.reading.fields import ROWS, checked_mapping
from lbmetrics.reading.reader import ReadOptions
from lbmetrics.reading.where import Selection, is_about_results
from lbmetrics.scoring.grader import Grader
from lbmetrics.statistics.intervals import checked_seed
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.settings import LENGTH_EDGES, STORED, Settings, rules_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

Where = str | Sequence[str] | Mapping[str, object] | None
Progress = Callable[[int, float | None], None]

WOULD_DROP_ROWS = ("where", "skip_bad_rows", "dataset")
"""The options that are refused by a function that promises a score for every row."""


def switches_for(function: Callable[..., object], switches: Mapping[str, str | None]) -> Mapping[str, str | None]:
    """A public function's further keywords. One that is no switch is refused, with a hint at what was meant."""
    check_switch_names(switches, [name for name in inspect.signature(function).parameters if name != "switches"])
    return switches


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `evaluate`, which describes them."""

    profile: str | Profile | None = None
    benchmark: str | None = None
    metric: str | None = None
    embedder: object = None
    where: Where = None
    length_edges: Sequence[int] | None = None
    task: str | None = None
    fields: Mapping[str, str] | None = None
    pattern: str | None = None
    dataset: object = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    unescape_newlines: bool | None = None
    jobs: int | None = 1
    executor: Executor | None = None
    progress: Progress | None = None
    seed: int | None = None
    cache: PathLike | None = None
    keep_text: bool = False
    switches: Mapping[str, str | None] = field(default_factory=dict)
    own_fields: frozenset[str] = frozenset()
    """The rows' own fields, which decide whether a condition on `score` means theirs or ours."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}. Give 1 or more.")
        checked_seed(self.seed or 0)
        get_profile(self.profile or "official", **self.switches)
        benchmark = None if self.benchmark is None else catalogue.get_benchmark(self.benchmark)
        if self.metric is not None:
            catalogue.get_metric(self.metric)
        if self.task is not None:
            catalogue.look_up(self.task, benchmark)

    @property
    def takes_stored_scores(self) -> bool:
        return isinstance(self.embedder, str) and self.embedder == STORED

    @property
    def embeds(self) -> bool:
        return self.embedder is not None and not self.takes_stored_scores

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        if not isinstance(self.where, Mapping):
            return (self.where,) if self.where and isinstance(self.where, str) else tuple(self.where or ())
        lists = {name: own if isinstance(own, list | tuple | set) else [own] for name, own in self.where.items()}
        return tuple(f"{name}={value}" for name, values in lists.items() for value in sorted(values, key=str))

    @property
    def reading_conditions(self) -> tuple[str, ...]:
        return tuple(own for own in self.conditions if not is_about_results(own, self.own_fields))

    @property
    def result_conditions(self) -> tuple[str, ...]:
        return tuple(own for own in self.conditions if is_about_results(own, self.own_fields))

    def for_rows_with(self, own_fields: frozenset[str]) -> Options:
        """Text is kept where rows are chosen by their results, since a cause needs it."""
        chosen = self._changed(own_fields=own_fields)
        return chosen.keeping_text() if chosen.result_conditions else chosen

    def keeping_text(self) -> Options:
        return self._changed(keep_text=True)

    def _changed(self, **changes: Any) -> Options:
        """The copy shares the dataset and the model, which are slow to load and may come from an iterator."""
        changed = replace(self, **changes)
        vars(changed).update(reading=replace(self.reading, where=changed.reading_conditions), _embedder=self._embedder)
        return changed

    @cached_property
    def reading(self) -> ReadOptions:
        mapping = checked_mapping(self.fields)
        rows_field = mapping.pop(ROWS, None)
        return ReadOptions(
            benchmark=self.benchmark,
            task=self.task,
            pattern=self.pattern,
            where=self.reading_conditions,
            mapping=mapping,
            rows_field=rows_field,
            questions=None if self.dataset is None else load_questions(self.dataset, mapping),
            dataset_files=dataset_files(self.dataset),
            encoding=self.encoding,
            most_skipped=math.inf if self.skip_bad_rows else 0,
            unescape_newlines=self.unescape_newlines,
            takes_stored_scores=self.takes_stored_scores,
            metric=self.metric,
        )

    @cached_property
    def _embedder(self) -> Embedder | None:
        return as_embedder(self.embedder) if self.embeds else None

    def grader(self, benchmark: Benchmark) -> Grader:
        """For rows that were read as that benchmark's."""
        metric = catalogue.get_metric(self.metric) if self.metric else None
        benchmark = catalogue.with_guests(benchmark).scored_by(metric)
        profile = benchmark.profile(self.profile or benchmark.tools.default_profile, self.switches)
        return Grader(benchmark, profile, self._embedder if benchmark.takes_embedder else None)

    def settings(self, benchmark: Benchmark) -> Settings:
        edges = LENGTH_EDGES if self.length_edges is None else tuple(self.length_edges)
        if not edges or not all(isinstance(high, int) and low < high for low, high in pairwise((0, *edges))):
            raise InputError(f"The length edges are {brief(edges)}. Give rising whole numbers, such as 4000,8000.")
        grader = self.grader(benchmark)
        metric = catalogue.get_metric(self.metric) if self.metric else None
        embedder = grader.embedder.name if grader.embedder else None
        return Settings(
            benchmark=benchmark.name,
            profile=grader.profile,
            embedder=STORED if self.takes_stored_scores and grader.benchmark.takes_embedder else embedder,
            where=self.reading_conditions,
            length_edges=edges,
            unescape_newlines=bool(self.unescape_newlines),
            rules=rules_of(grader.profile),
            scope=Selection(self.conditions, benchmark.own_columns).scope(benchmark),
            metric=self.metric,
            metric_function=None if metric is None or metric.is_built_in else metric.label,
            metric_takes_answer=any(task.gives_answer_to_metric for task in grader.benchmark.tasks),
        )
