"""The parts of a benchmark's declaration that say how its files look, how tools treat it, and how it is reported."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lbmetrics.rows.averages import Average
from lbmetrics.rows.check import Check
from lbmetrics.rows.index import Index
from lbmetrics.rows.table import Marks
from lbmetrics.suites.pro_estimate import LeaderboardEstimate
from lbmetrics.suites.scoresheet import Rounding, Scoresheet

Official = Mapping[str, object]
Figures = Callable[[Scoresheet], Iterable[Average]]

ANY_NAME_WITH_THE_TASK = (
    "{task}",
    "samples_{task}_*",  # lm-eval
    "longbench__{task}__*/*",  # kvpress
    "longbench-e__{task}__*/*",
    "longbench__{task}__*/*/*",  # kvpress numbers a folder inside one that is there already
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


class Shape(NamedTuple):
    """What every whole run looks like, for a benchmark that has no index."""

    misfits: Callable[[Scoresheet], Marks]
    rule: str
    """What those rows break, as a sentence."""


@dataclass(frozen=True)
class QuestionSet:
    """What is known of the benchmark's questions."""

    index: Index | None = None
    shape: Shape | None = None
    has_ids: bool = True
    """Whether an id means the same question in every run. If not, it may be no more than a position."""
    id_within: tuple[str, ...] = ()
    """The columns, apart from the task, in which two rows with one id may differ and so be two questions."""
    is_fixed: bool = True
    """Whether every model gets the same questions."""


@dataclass(frozen=True)
class Tools:
    """How the profiles of other tools apply to the benchmark."""

    default_profile: str = "official"
    changes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Where a tool treats this benchmark unlike the others: the switches that differ, by the tool's profile."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """Where no setting of the switches would give a tool's number: the reason, by the tool's profile."""


class Leaderboard(NamedTuple):
    """For a benchmark whose published scores need an embedder: what can be said of a run that had none."""

    range: Callable[[Scoresheet], tuple[float, float] | None]
    estimate: Callable[[Scoresheet], LeaderboardEstimate | None]


class ExtraFigures(NamedTuple):
    """Figures of a benchmark's own metric that are no average of its scores."""

    averages: Figures
    titles: Mapping[str, str]
    shares: Mapping[str, Mapping[str, str]]
    """Those that are no score but a share of the rows, each with the labels of the rows that it counts."""


def _percentages(sheet: Scoresheet) -> Official:
    return {
        average.name if average.breakdown in ("overall", "task") else f"{average.breakdown}/{average.name}": (
            average.percent
        )
        for average in sheet.averages()
    }


def _as_json(results: Mapping[str, Official]) -> str:
    (result,) = results.values()
    return json.dumps(result, indent=4) + "\n"


@dataclass(frozen=True)
class Reporting:
    decimals: int = 2
    rounding: Rounding | None = None
    task_noun: str = "task"
    topic_column: str = "task"
    """The column that says what a question is about."""
    column_sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Other names for the breakdowns that a table of runs may have as its columns, `default` among them."""
    task_sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Sets of tasks that papers report by themselves."""
    passes: Callable[[Scoresheet], Marks] | None = None
    """For a benchmark that answers each question several times: whether each row counts as a pass."""
    extra_figures: ExtraFigures | None = None
    other_means: Figures | None = None
    """The averages that papers give beside the benchmark's own. By default, they are the rest of its means."""
    leaderboard: Leaderboard | None = None
    why_partial: str = ""
    """A usual reason for missing questions."""
    checks: Callable[[Scoresheet], Iterable[Check]] | None = None
    official: Callable[[Scoresheet], Official] = _percentages
    """What the benchmark's own scorer writes."""
    is_read_back: bool = False
    """Whether tables take that file as a published run, so that it must say when it is not comparable."""
    official_text: Callable[[Mapping[str, Official]], str] = _as_json
    """That file's text, from the results of runs by their names."""
