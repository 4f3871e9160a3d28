"""What a caller asks of reading and scoring, checked once."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from lbmetrics.base.arguments import EmbeddingModel, Predictions
from lbmetrics.base.files import PathLike
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief
from lbmetrics.profiles import OPTION_NAMES, Profile, Switches, check_switch_names, get_profile, text_options
from lbmetrics.reading import layouts
from lbmetrics.reading.datasets import Dataset
from lbmetrics.reading.fields import ROWS, checked_mapping, plan
from lbmetrics.reading.findings import may_hold_replies
from lbmetrics.reading.where import Selection, is_about_results
from lbmetrics.rows.averages import checked_seed
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import LENGTH_EDGES, STORED, Settings, rules_of
from lbmetrics.text.embedder import Embedder, as_embedder

if TYPE_CHECKING:
    from concurrent.futures import Executor

Where = str | Sequence[str] | Mapping[str, object] | None
Progress = Callable[[int, float | None], None]

WOULD_DROP_ROWS = ("where", "skip_bad_rows", "dataset")
"""The options that are refused by a function that promises a score for every row."""
FILE_OPTIONS = ("pattern", "encoding", "unescape_newlines")
WORKER_OPTIONS = ("jobs", "executor", "progress")
_Function = TypeVar("_Function", bound=Callable[..., object])


class Keywords(Switches, total=False):
    """The options that the public functions share, and any switch of the profile.

    Options:
        benchmark: A benchmark's name, such as `"pro"` or `"v1e"`. By default it is recognised from the rows.
        metric: The name of a metric to score every row by, such as `"contains"`, in place of each task's own.
        embedder: What gives the semantic half of T4. See `Embedder`. `"stored"` takes T4 from the rows' own scores.
        where: Conditions that rows must meet, such as `"language=en"` or `"score<0.5"`, or a dict of fields and values.
        length_edges: The bounds of LongBench-E's buckets, in place of 4000 and 8000.
        task: The task of rows that name none.
        fields: Where to find a field, as in `{"prediction": "choices.0.text"}`.
        pattern: How the files lie below the given folder, as in `"{length}/{run}/{task}.jsonl"`. `*` is any text.
        dataset: The questions with their gold, to which rows are joined by id.
        encoding: The encoding of the predictions, if they are not Unicode, such as `gb18030` or `cp1252`.
        skip_bad_rows: Whether to count broken rows and go on, in place of raising.
        unescape_newlines: Whether backslash-n in a CSV file is a line break. By default it is if no reply has one.
        jobs: The number of processes. `None` uses the available cores when the work repays them.
        executor: A `concurrent.futures` executor of your own to score on.
        progress: Called now and then with the rows done and, for files, the share of the work.
        seed: The seed of the intervals. By default it is 0, or a saved report's own.
        keep_text: Whether to keep the replies in memory. Otherwise files are read again for causes and pages.
    """

    benchmark: str | None
    metric: str | None
    embedder: Embedder | EmbeddingModel | None
    where: Where
    length_edges: Sequence[int] | None
    task: str | None
    fields: Mapping[str, str] | None
    pattern: str | None
    dataset: Predictions | None
    encoding: str | None
    skip_bad_rows: bool
    unescape_newlines: bool | None
    jobs: int | None
    executor: Executor | None
    progress: Progress | None
    seed: int | None
    keep_text: bool


_OPTIONS = tuple(name for name in Keywords.__annotations__ if name not in OPTION_NAMES)


def takes_options(*, without: Collection[str] = ()) -> Callable[[_Function], _Function]:
    """Puts the options in the signature and the docstring of a function that takes `**options: Unpack[Keywords]`."""
    names = [name for name in _OPTIONS if name not in without]

    def listed(function: _Function) -> _Function:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        *parameters, rest = signature.parameters.values()
        options = [inspect.Parameter(name, keyword, default=getattr(Options, name)) for name in names]
        vars(function)["__signature__"] = signature.replace(parameters=[*parameters, *options, rest])
        lines = [
            line for line in (inspect.getdoc(Keywords) or "").splitlines() if line.strip().partition(":")[0] in names
        ]
        function.__doc__ = "\n".join((inspect.getdoc(function) or "", "", "Options, beside any switch:", *lines))
        return function

    return listed


def options_for(
    function: Callable[..., object], profile: str | Profile | None, keywords: Keywords, cache: PathLike | None = None
) -> Options:
    """A keyword that the function does not take is refused, with a hint at what was meant."""
    taken = [name for name in inspect.signature(function).parameters if name != "options"]
    given: dict[str, Any] = dict(keywords)
    for name in (name for name in given if name in _OPTIONS and name not in taken):
        caller = function.__qualname__.partition(".")[0]
        cure = "It scores every row, so filter the rows first." if name in WOULD_DROP_ROWS else "Leave that out."
        raise InputError(f"{caller} takes no {name}. {cure}", code="unknown_option")
    switches = {name: given.pop(name) for name in keywords if name not in _OPTIONS}
    check_switch_names(switches, taken)
    options = Options(**given, profile=profile, cache=cache, switches=cast("Switches", switches))
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"jobs is {options.jobs}. Give 1 or more.")
    checked_seed(options.seed or 0)
    get_profile(options.profile or "official", **options.switches)
    benchmark = None if options.benchmark is None else catalogue.get_benchmark(options.benchmark)
    if options.metric is not None:
        catalogue.get_metric(options.metric)
    if options.task is not None:
        catalogue.look_up(options.task, benchmark)
    Selection(options.conditions)
    fields = checked_mapping(options.fields)
    embedder = as_embedder(options.embedder) if options.embeds else options.embedder
    dataset = None if options.dataset is None else Dataset(options.dataset, fields)
    return replace(options, fields=fields, embedder=embedder, dataset=dataset)


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Keywords` once they are checked, with their defaults."""

    profile: str | Profile | None = None
    benchmark: str | None = None
    metric: str | None = None
    embedder: Embedder | str | None = None
    where: Where = None
    length_edges: Sequence[int] | None = None
    task: str | None = None
    fields: Mapping[str, str] | None = None
    pattern: str | None = None
    dataset: Dataset | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    unescape_newlines: bool | None = None
    jobs: int | None = 1
    executor: Executor | None = None
    progress: Progress | None = None
    seed: int | None = None
    cache: PathLike | None = None
    keep_text: bool = False
    switches: Switches = field(default_factory=Switches)
    own_fields: frozenset[str] = frozenset()
    """The rows' own fields, which decide whether a condition on `score` means theirs or ours."""

    @property
    def takes_stored_scores(self) -> bool:
        return isinstance(self.embedder, str) and self.embedder == STORED

    def wants_official_summaries(self, benchmark: Benchmark) -> bool:
        """Whether no option changes how summaries are scored, so that the official scorer's stored scores will do."""
        grader = self.grader(benchmark)
        switches = {name for task in grader.benchmark.tasks if task.metric.takes_embedder for name in task.switches}
        is_changed = switches.intersection(grader.profile.switches) or text_options(grader.profile)
        return not (is_changed or self.embedder is not None or self.metric or "score" in self.mapping)

    @property
    def embeds(self) -> bool:
        return self.embedder is not None and not self.takes_stored_scores

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        if not isinstance(self.where, Mapping):
            return (self.where,) if self.where and isinstance(self.where, str) else tuple(self.where or ())
        lists = {
            name: value if isinstance(value, list | tuple | set) else [value] for name, value in self.where.items()
        }
        return tuple(f"{name}={value}" for name, values in lists.items() for value in sorted(values, key=str))

    @cached_property
    def reading_conditions(self) -> tuple[str, ...]:
        return tuple(condition for condition in self.conditions if not is_about_results(condition, self.own_fields))

    @property
    def result_conditions(self) -> tuple[str, ...]:
        return tuple(condition for condition in self.conditions if is_about_results(condition, self.own_fields))

    @cached_property
    def mapping(self) -> dict[str, str]:
        """The column or dotted path of each field that the caller has mapped."""
        return {field: path for field, path in (self.fields or {}).items() if field != ROWS}

    @property
    def rows_field(self) -> str | None:
        """Where the rows are in a file that is one JSON object."""
        return (self.fields or {}).get(ROWS)

    @property
    def dataset_files(self) -> tuple[Path, ...]:
        return self.dataset.files if self.dataset else ()

    def needed_fields(self, names: list[str]) -> list[str]:
        """Those of a file's columns that reading it can look at."""
        if layouts.candidates(tuple(names)):
            return names
        paths = (*self.mapping.values(), *Selection(self.reading_conditions).fields)
        wanted = {folded(name) for path in paths for name in (path, path.partition(".")[0])}
        for benchmark in catalogue.benchmarks().values():
            wanted.update(map(folded, chain(*plan(tuple(names), benchmark).values())))
            wanted.update(folded(name) for label in benchmark.files.labels for name in label.fields)
        return [name for name in names if folded(name) in wanted or may_hold_replies(name)]

    def grader(self, benchmark: Benchmark) -> Grader:
        """For rows that were read as that benchmark's."""
        metric = catalogue.get_metric(self.metric) if self.metric else None
        benchmark = benchmark.scored_by(metric)
        profile = benchmark.profile(self.profile or benchmark.tools.default_profile, self.switches)
        return Grader(
            benchmark, profile, as_embedder(self.embedder) if self.embeds and benchmark.takes_embedder else None
        )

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
