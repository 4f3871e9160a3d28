"""The parts of a benchmark's declaration: its files, its questions, its averages, and how it is reported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lbmetrics.rows.index import Index
from lbmetrics.rows.table import Floats
from lbmetrics.suites.task import Task

ANY_NAME_WITH_THE_TASK = (
    "{task}",
    "samples_{task}_*",  # lm-eval
    "longbench__{task}__*/*",  # kvpress
    "longbench-e__{task}__*/*",
    "longbench__{task}__*/*/*",  # on a rerun, kvpress writes to RUN/1, RUN/2 and so on
    "longbench-e__{task}__*/*/*",
    "{task}/*",  # KVCache-Factory
    "{task}*",  # Quest, DuoAttention and OpenCompass's shards
    "*{task}",
    "*{task}*",
    "*{task}*/predictions",
)
"""For task names that are unlikely to stand in a file's name by chance."""

USUAL_RESULTS = (
    *("{name}.summary.json", "{name}_summary.json", "result.json", "results.json", "metrics.json", "summary.json"),
    *("result.txt", "results.csv", "summary.csv", "../result.txt", "../results.csv", "../summary.csv"),
    "../../results/{folder}/{name}.json",  # OpenCompass
)


class Label(NamedTuple):
    """A column that describes a question."""

    column: str
    read: Callable[[object], object]
    fields: tuple[str, ...] = ()
    """The fields that may hold it. Without these, it goes by its usual names."""
    is_own: bool = False
    """Whether it is a user's column, which means nothing to us."""


@dataclass(frozen=True)
class Files:
    """How the benchmark's runs lie on disk.

    A path pattern is the end of a path, without the file's suffix or shard mark. In it, `*` is any text, `{task}` a
    task's name, `{length}` the length of the context, and `{number}` any number. The first pattern that fits counts.
    """

    paths: tuple[str, ...] = ("{task}", "{task}/*")
    marks: tuple[str, ...] = ()
    """Patterns which show that a file is of this benchmark, and not of another that has the same tasks."""
    not_runs: tuple[str, ...] = ()
    """Patterns for the other files that its own scripts write."""
    results: tuple[str, ...] = USUAL_RESULTS
    """Where scorers leave their results, from the folder of a file of predictions.

    In these, `{name}` is that file's name without its suffix or Pro's `_inference`, and `{folder}` is its folder's.
    """
    prefixes: tuple[str, ...] = ()
    """What harnesses put before a task's name."""
    suffix: str = ""
    """What follows a task's name where the task is borrowed from another benchmark."""
    telling_fields: tuple[tuple[str, ...], ...] = ()
    """For a benchmark whose rows name no task: sets of fields, each of which only its rows have."""
    foreign_fields: Mapping[str, str] = field(default_factory=dict)
    """Fields of other benchmarks that name their files after the same tasks, each with that benchmark's title."""
    parts: tuple[str, ...] = ()
    """Words for the parts of the benchmark, where tools write a file for each."""
    mode: str = ""
    """A regular expression for how its own script starts a file's name. The one group is the run's mode."""
    scored_copy: tuple[str, str] | None = None
    """The words that tell a file of replies from the one in which its own scorer writes them again, with scores."""
    labels: tuple[Label, ...] = ()
    fallbacks: tuple[str, ...] = ()
    """What a row with no reply may be scored from: the letter in `pred`, or the verdict in `judge`."""
    file_is_run: bool = False


@dataclass(frozen=True)
class QuestionSet:
    """What is known of the benchmark's questions."""

    index: Index | None = None
    has_ids: bool = True
    """Whether an id means the same question in every run. If not, it may be no more than a position."""
    id_within: tuple[str, ...] = ()
    """The columns, apart from the task, in which two rows with one id may differ and so be two questions."""
    is_fixed: bool = True
    """Whether every model gets the same questions."""
    has_repeats: bool = False
    """Whether the official scorer averages the rows of one id first. If not, rows with one id are duplicates."""
    has_word_counts: bool = False
    """Whether a row's length is its count of words, which reports put in buckets."""
    are_lengths_alike: bool = True
    """Whether each length holds like questions, so that a curve over them means something."""


@dataclass(frozen=True)
class Tools:
    """How the profiles of other tools apply to the benchmark."""

    default_profile: str = "official"
    changes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Where a tool treats this benchmark unlike the others: the switches that differ, by the tool's profile."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """Where no setting of the switches would give a tool's number: the reason, by the tool's profile."""


class Part(NamedTuple):
    """A task or, in a benchmark that asks every task anew at each length, a task at one length."""

    task: Task
    length: str | None = None

    @property
    def name(self) -> str:
        return f"{self.task.name} {self.length}" if self.length else self.task.name


@dataclass(frozen=True)
class Mean:
    """One way to average a benchmark."""

    name: str
    title: str
    description: str
    weights: Callable[[Sequence[Part]], Sequence[float]] | None = None
    """The weight of each part that has rows, the shortest length first. Without it, every question weighs the same."""


def equal_weights(parts: Sequence[Part]) -> list[float]:
    return [1 / len(parts)] * len(parts)


OVER_QUESTIONS = Mean("questions", "Mean of questions", "the overall score, which is the mean over all questions")
OVER_TASKS = Mean("tasks", "Mean of tasks", "the plain mean of the tasks", equal_weights)


@dataclass(frozen=True)
class Breakdown:
    name: str
    column: str
    """A column of the rows, or what belongs to their task: its name (`task`), its `group` or its `languages`."""
    order: tuple[str, ...] = ()
    """The labels that the benchmark has. Any others follow them."""
    shows_empty: bool = False
    """Whether a label with no rows is shown as missing."""
    is_within_length: bool = False
    """Whether it is given once for each length, under a name such as `dataset 0-4k`."""


@dataclass(frozen=True)
class Reporting:
    decimals: int = 2
    rounding: Callable[[Floats], float] | None = None
    """From rows' scores to their mean in percent, added and rounded as the official scorer does it."""
    rounding_at_length: Callable[[Floats], float] | None = None
    """The same for the rows of one length, if that differs."""
    task_noun: str = "task"
    topic_column: str = "task"
    """The column that says what a question is about."""
    column_sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Other names for the breakdowns that a table of runs may have as its columns, `default` among them."""
    paper_order: tuple[str, ...] = ()
    """The columns of the set `paper`, as the benchmark's paper has them after the overall score."""
    task_sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Sets of tasks that papers report by themselves."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """The titles of figures that belong to no breakdown."""
    shares: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Those that are no score but a share of the rows, each with the labels of the rows that it counts."""
    effective_above: float | None = None
    """The score that a length must beat to count as effective."""
    has_leaderboard: bool = False
    has_published_summaries: bool = False
    """Whether tables take the official scorer's file as a published run. Ours must then say if it is not comparable."""
    why_partial: str = ""
    """A usual reason for missing questions."""
    where_length_is: str = ""
    """What to tell someone whose rows have no length, if a run is not comparable without it."""
