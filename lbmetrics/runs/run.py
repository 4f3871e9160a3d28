"""A run, as the rest of the package sees it, with its signature and its comparability. `Report` is its public face."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from lbmetrics.base.files import RelativePaths
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.profiles import EDITIONS, PROFILES, SWITCHES, differences, text_options
from lbmetrics.rows.averages import Average, Bootstrap, Figure, figures
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Chunk, Table
from lbmetrics.runs.checks import row_checks
from lbmetrics.runs.warning_list import check_of, warning_list
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import benchmark_as_scored, scoresheet
from lbmetrics.suites.conventions import Mean
from lbmetrics.suites.pro_sheet import LeaderboardEstimate, leaderboard_estimate, leaderboard_range, without_t4
from lbmetrics.suites.scoresheet import LENGTH_EDGES, STORED, Check, Scoresheet, Settings
from lbmetrics.text.embedder import OFFICIAL_MODEL, Embedder

ALL_ROWS_SCORE_PREFIX = "The official script averages every row,"
UNCERTAIN_DUPLICATES = Notice(
    "uncertain_duplicates",
    "The rows have no official lengths, so of those that share a gold, the last were kept. That is right only if the "
    "run started again from its first question. Save each row's length to be sure.",
    summary="It is not certain which rows were duplicates, because the rows have no official lengths. Save those too.",
)


@dataclass(frozen=True, repr=False)
class Run:
    """Settings and rows, from which all else follows."""

    settings: Settings
    table: Table
    read_notices: tuple[Notice, ...] = ()
    skipped_rows: int = 0
    seed: int = 0
    name: str = field(default="", compare=False)
    result_checks: tuple[Check, ...] = field(default=(), compare=False)
    """How the results that lay beside its files compare with ours."""
    has_dataset: bool = False
    """Whether its rows were joined to the questions that the caller gave."""
    # The rest is neither saved nor pickled.
    mean: Mean | None = field(default=None, compare=False)
    """The average that a table or a comparison asked for, in place of the benchmark's own."""
    with_duplicates: Run | None = field(default=None, compare=False)
    """The same run under `duplicates=all`, if any of its rows were replaced."""
    embedder: Embedder | None = field(default=None, compare=False)
    get_text: Callable[[], Chunk | None] | None = field(default=None, compare=False)
    first_file: str = field(default="", compare=False)
    protected: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were given or found with it. No output may replace one."""
    relative: RelativePaths = field(default_factory=RelativePaths, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        kept = (self.read_notices, self.skipped_rows, self.seed, self.name, self.result_checks, self.has_dataset)
        return Run, (self.settings, self.table, *kept)

    def with_relative_paths(self) -> Run:
        """The run with relative paths in its warnings, so that they can be published."""
        relative = self.relative
        notices = (replace(n, message=relative(n.message), summary=relative(n.summary)) for n in self.read_notices)
        checks = (replace(check, finding=relative(check.finding)) for check in self.result_checks)
        return replace(self, read_notices=tuple(notices), result_checks=tuple(checks))

    @property
    def lasting_notices(self) -> tuple[Notice, ...]:
        """The notices that stay true when rows are added or selected, which changes any figure."""
        return tuple(notice for notice in self.read_notices if not notice.message.startswith(ALL_ROWS_SCORE_PREFIX))

    def noting(self, notice: Notice) -> Run:
        return replace(self, read_notices=(*self.read_notices, notice))

    def take(self, rows: Positions) -> Run:
        """Some of its rows, with their text."""
        get_text = self.get_text and (lambda: self.text and self.text.take(rows.tolist()))
        return replace(self, table=self.table.take(rows), get_text=get_text, with_duplicates=None)

    def counting_duplicates(self) -> Run:
        return replace(self, settings=replace(self.settings, profile=replace(self.settings.profile, duplicates="all")))

    @cached_property
    def text(self) -> Chunk | None:
        """The table's rows with their replies and gold, where those are still to be had."""
        return self.get_text() if self.get_text else None

    @cached_property
    def benchmark(self) -> Benchmark:
        return benchmark_as_scored(self.settings, self.table.task.values)

    @property
    def grader(self) -> Grader:
        return Grader(self.benchmark, self.settings.profile, self.embedder)

    @cached_property
    def sheet(self) -> Scoresheet:
        return scoresheet(self.benchmark, self.table, self.settings, self.mean)

    @cached_property
    def signature(self) -> str:
        return _signature(self.sheet, self.skipped_rows)

    @cached_property
    def averages(self) -> tuple[Average, ...]:
        """The overall average first, then the breakdowns."""
        return tuple(self.sheet.averages())

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        averages = chain(self.sheet.averages(), self.sheet.repeat_averages())  # one at a time, to save memory
        return tuple(figures(averages, self._bootstrap))

    @cached_property
    def other_means(self) -> tuple[Figure, ...]:
        return tuple(figures(self.sheet.other_means(), self._bootstrap))

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.seed)

    @property
    def overall(self) -> float:
        return self._overall[0]

    @property
    def overall_text(self) -> str:
        """In percent, rounded as the benchmark's own scorer rounds it."""
        return f"{self._overall[1]:.{self.benchmark.reporting.decimals}f}"

    @cached_property
    def _overall(self) -> tuple[float, float]:
        average = self.sheet.overall()
        return average.score or 0.0, average.percent or 0.0

    @property
    def status_counts(self) -> dict[str, int]:
        return dict(sorted(self.table.status.counts().items(), key=lambda entry: (-entry[1], entry[0])))

    @cached_property
    def without_t4(self) -> Figure | None:
        average = without_t4(self.sheet)
        return next(figures([average], self._bootstrap)) if average else None

    @property
    def has_official_t4(self) -> bool:
        return official_embedder(self.settings.embedder) == OFFICIAL_MODEL

    @cached_property
    def objections_without_t4(self) -> list[str]:
        """Why even its mean without T4 is not comparable with published numbers, in words that follow "because"."""
        about_t4 = ["t4_rouge_only", *(["partial"] if self.without_t4 and not self.without_t4.partial else [])]
        of_rows = (check.objection for check in self.checks if check.objection and check.code not in about_t4)
        return list(dict.fromkeys([*_objections_to_rules(self.sheet), *of_rows]))

    @cached_property
    def leaderboard_range(self) -> tuple[float, float] | None:
        return leaderboard_range(self.sheet)

    @cached_property
    def leaderboard_estimate(self) -> LeaderboardEstimate | None:
        return leaderboard_estimate(self.sheet)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """All that was found about the run. Its warnings and its comparability come from here alone."""
        found = list(map(check_of, self.read_notices))
        if self.skipped_rows:
            finding = f"Skipped {counted(self.skipped_rows, 'broken row')}."
            found.append(Check("skipped_rows", finding, objection="broken rows were left out"))
        if (notice := UNCERTAIN_DUPLICATES) in self.read_notices:
            found.append(replace(check_of(notice), objection="it is not certain which rows were duplicates"))
        found += (*row_checks(self.sheet), *self.result_checks)
        return tuple(replace(check, is_minor=self._is_minor(check.cost)) for check in found)

    @cached_property
    def warnings(self) -> tuple[Notice, ...]:
        return warnings_of({self.name: self})

    @property
    def questions_checked(self) -> bool:
        index = self.benchmark.questions.index
        # Without ids, v2's gold is only a count of each letter.
        return self.has_dataset or bool(index and (index.label != "id" or self.table.id.missing < len(self.table)))

    @cached_property
    def comparability(self) -> Comparability:
        return _comparability(self.sheet, self.checks, self.questions_checked)

    def _is_minor(self, cost: float | None) -> bool:
        if cost is None:
            return False
        lowest, highest = 100 * (self.overall - cost), 100 * (self.overall + cost)
        return round(lowest, self.benchmark.reporting.decimals) == round(highest, self.benchmark.reporting.decimals)


def warnings_of(
    runs: Mapping[str, Run], of_result: Sequence[Notice] = (), *, without: Sequence[str] = ()
) -> tuple[Notice, ...]:
    """One warning for each kind, across the runs. `without` are the codes of what the result shows in another way."""
    checks = {name: [check for check in run.checks if check.code not in without] for name, run in runs.items()}
    return warning_list(checks, of_result, _disputed_rules(runs))


def _disputed_rules(runs: Mapping[str, Run]) -> dict[str, str]:
    """For each run whose own results we can reproduce, its values of the switches in which such results differ."""
    rules: dict[str, dict[str, str]] = {}
    for name, run in runs.items():
        for check in (check for check in run.result_checks if check.has_passed or check.rule):
            tasks = map(run.benchmark.tasks_by_name.__getitem__, run.table.task.values)
            in_use = sorted({switch for task in tasks for switch in task.switches})
            rules[name] = {switch: check.rule.get(switch, getattr(run.settings.profile, switch)) for switch in in_use}
    uses = Counter(switch for switch, _ in {setting for rule in rules.values() for setting in rule.items()})
    return {
        name: " ".join(f"{switch}={value}" for switch, value in rule.items() if uses[switch] > 1)
        for name, rule in rules.items()
    }


def protected_files(runs: Iterable[Run]) -> set[Path]:
    return {path for run in runs for path in run.protected}


# The one line that names all that decides a run's numbers, and nothing else.

_PLAIN_IN_SIGNATURE = "\"#'()*,/:<=>?[\\]{}"


def _signature(sheet: Scoresheet, skipped_rows: int) -> str:
    benchmark, settings, profile = sheet.benchmark, sheet.settings, sheet.settings.profile
    base = benchmark.profile(profile.name) if profile.name in PROFILES else PROFILES["official"]
    bases = "+".join(sorted(set(sheet.table.basis.values) - {"error"})).replace("reply", "response")
    parts = {
        "benchmark": catalogue.CUSTOM if settings.own_tasks and not settings.declared else settings.benchmark,
        "own_tasks": ",".join(f"{name}={metric}" for name, metric in settings.own_tasks) or None,
        "mean": settings.declared and settings.declared.mean,
        "metric": settings.metric,
        "function": settings.metric_function,
        "metric_on": "answer" if settings.metric_takes_answer else None,
        "profile": profile.name,
        **{name: value for name, value in differences(profile, base).items() if name not in settings.unknown_switches},
        "rules": settings.rules if settings.rules > 1 else None,
        # The user's own text is escaped, so that two texts never look alike on one line.
        **{name: quote(text, safe=_PLAIN_IN_SIGNATURE) for name, text in text_options(profile).items()},
        **sheet.metric_signature,
        "from": bases if benchmark.files.fallbacks else None,
        "edges": ",".join(map(str, settings.length_edges)) if settings.length_edges != LENGTH_EDGES else None,
        "newlines": "unescaped" if settings.unescape_newlines else None,
        "where": ",".join(settings.where) or None,
        "rows": len(sheet.table),
        "skipped": skipped_rows or None,
        "lbmetrics": settings.version,
    }
    texts = {name: str(value).replace("|", "/") for name, value in parts.items() if value is not None}
    return "|".join(f"{name}:{' '.join(text.split())}" for name, text in texts.items())


# Whether a run's score can stand beside published numbers. Nothing else decides that.


class Comparability(NamedTuple):
    is_comparable: bool
    sentence: str
    """It starts with "It", and gives the reasons or names the set of tasks."""


def _comparability(sheet: Scoresheet, checks: Sequence[Check], questions_checked: bool) -> Comparability:
    editions = sheet.editions.items()
    edition = " and ".join(f"{SWITCHES[name][value]} ({name}={value})" for name, value in editions)
    noun = sheet.benchmark.reporting.task_noun
    objections = list(_objections_to_rules(sheet))
    if official_embedder(sheet.settings.embedder) not in (None, OFFICIAL_MODEL):
        objections.append("its summaries were scored with another embedder than the benchmark's")
    objections += [check.objection for check in checks if check.objection]
    if not objections and not sheet.task_set and sheet.lacks_tasks:
        objections.append(f"it is over selected {noun}s, although each of those is whole")
    what, where = "a whole run", "published numbers"
    if sheet.task_set:
        size = len(sheet.table.task.values)
        what += f" of the {size} {sheet.task_set.capitalize()} {noun}s"
        where = f"papers that report those {size}"
    elif lengths := sheet.part_lengths:
        what += f" at {', '.join(lengths)}"
        where += " for that length" if len(lengths) == 1 else " for those lengths"
    if objections:
        sentence = f"It is not comparable with published numbers, because {', and '.join(dict.fromkeys(objections))}."
        sentence += f" It follows {edition}." if edition else ""
    elif edition:
        sentence = f"It is {what} under {edition}, so it is comparable with {where} of those rules."
    else:
        sentence = f"It is {what} under the official rules, so it is comparable with {where}."
    if not questions_checked and not sheet.overall().partial:
        sentence += " Only its shape was checked; --dataset checks its questions."
    return Comparability(not objections, sentence)


def official_embedder(name: str | None) -> str | None:
    """The official model goes by its folder's name too, and stored scores are taken to be the official scorer's."""
    return OFFICIAL_MODEL if name and name.rpartition("/")[2] in (STORED, OFFICIAL_MODEL.rpartition("/")[2]) else name


def _objections_to_rules(sheet: Scoresheet) -> Iterator[str]:
    benchmark, settings = sheet.benchmark, sheet.settings
    official = benchmark.profile(benchmark.tools.default_profile)
    # Duplicates make their own objection, where there are any.
    switches = [name for name in differences(settings.profile, official) if name not in (*EDITIONS, "duplicates")]
    if changed := [*switches, *text_options(settings.profile)]:
        yield f"it was not scored by the official rules ({some(changed, 3)})"
    if settings.own_tasks:
        yield "it has tasks of your own"
    if settings.metric:
        yield f"it was scored by the metric {settings.metric}"
    if settings.length_edges != LENGTH_EDGES:
        yield "its buckets of length are not the benchmark's"
