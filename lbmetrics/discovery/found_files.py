"""A look at each file before any scoring: what kind it is, what its first row shows, and why it may be left out."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.files import read_json, start_of
from lbmetrics.base.notices import some
from lbmetrics.base.patterns import whole_words
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import layouts
from lbmetrics.reading.building import are_bare_letters
from lbmetrics.reading.datasets import raw_records
from lbmetrics.reading.fields import plan
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input, file_input, files_under
from lbmetrics.reading.layouts import Layout
from lbmetrics.reading.options import Options
from lbmetrics.reading.path_patterns import (
    TASK,
    PathMeaning,
    data_suffix,
    declared_by,
    is_declared_no_run,
    meaning_in,
    stem,
)
from lbmetrics.reading.reader import ROWS_TO_RECOGNISE, BuiltRows, input_chunks, sound_rows
from lbmetrics.reading.records import MAX_DATA_FILES, NOT_PREDICTIONS, Record, too_large
from lbmetrics.reading.saved_reports import SavedReport, saved_reports
from lbmetrics.rows.table import Table, concatenate
from lbmetrics.scoring.grader import unscored_table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import Namespace
from lbmetrics.suites.pro import PRO

PREDICTIONS, REPORT, SUMMARY, OWN_OUTPUT = "predictions", "report", "summary", "own output"
_SIGNS = {
    REPORT: re.compile(r'^[^"]*\{\s*"format":\s*"lbmetrics-reports?"'),
    SUMMARY: re.compile(r'^[^"]*\{[^{\[]*"average_overall_metric":'),
    OWN_OUTPUT: re.compile(r'^\{\s*"format":\s*"lbmetrics-|^\{[^\n]*"status": [^\n]*"format_version": \d'),
}
_REPORT_START = re.compile(r'[^"\[]*\{\s*"[a-z_]+":')
_REPORT_MARK = re.compile(r'"format":\s*"lbmetrics-reports?"')
_HEAD_BYTES, _LARGEST_SEARCHED = 2**14, 2**24
_SAMPLE_ROWS, _SAMPLE_BYTES = 5000, 2**28  # a full run of any benchmark, unless it carries its contexts


class FirstRow(NamedTuple):
    """What a file's first sound row shows."""

    benchmark: Benchmark
    task: str
    place: str = ""
    has_reply: bool = True
    """Whether it holds what the model wrote, and not only a letter or a verdict."""
    layout: Layout | None = None
    question: object = None
    """Its id and repeat, if it has an id and its request did not fail."""
    reply: str | None = None
    is_divisible: bool = False
    """Whether any range of the file's lines can be read with no more than this first line."""

    @property
    def file_is_run(self) -> bool:
        declared = self.layout.file_is_run if self.layout else None
        return self.benchmark.files.file_is_run if declared is None else declared


class _FirstLook(NamedTuple):
    first_row: FirstRow | None
    fault: InputError | None
    fields: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class FoundFile:
    """One input. Each fact about it is found only if it is asked for, since a lone file needs none."""

    source: Input
    options: Options = field(repr=False)
    is_named: bool = True
    """Whether the caller named it, as opposed to a folder that holds it."""
    given: Path = Path()
    """The path that the caller gave for it: its own, or that of the nearest given folder above it."""
    root: Path = Path()
    """The folder that the caller's pattern starts from."""

    @property
    def path(self) -> Path:
        return self.source.path or Path(self.source.name)

    @property
    def absolute_path(self) -> Path:
        return self.source.named_path or self.path

    @property
    def head(self) -> str:
        """The start of its text. It is read anew each time, since a sweep has many files."""
        if self.source.size:
            with suppress(OSError), self.path.open("rb") as file:  # reading its rows will name any fault
                return start_of(file.read(_HEAD_BYTES))
        return ""

    @cached_property
    def kind(self) -> str:
        head = self.head
        kind = next((kind for kind, sign in _SIGNS.items() if sign.search(head[:2048])), PREDICTIONS)
        # A tool that sorts keys, such as `jq -S`, moves a report's mark from its start.
        may_be_report = self.path.suffix == ".json" and self.source.size <= _LARGEST_SEARCHED
        if kind == PREDICTIONS and may_be_report and _REPORT_START.match(head):
            return REPORT if _REPORT_MARK.search(start_of(self.path.read_bytes())) else kind
        return kind

    @cached_property
    def saved(self) -> dict[str, SavedReport]:
        return saved_reports(read_json(self.source.name), self.source.name, self.path.stem)

    @property
    def first_row(self) -> FirstRow | None:
        return self._first_look.first_row

    @property
    def fault(self) -> InputError | None:
        """Why it has no first row, unless that is because it is empty."""
        return self._first_look.fault

    @property
    def fields(self) -> tuple[str, ...]:
        """Those of its first sound row or, failing that, of its first record."""
        return self._first_look.fields

    @property
    def has_replies(self) -> bool:
        """Whether it has a field for replies, even if no row is sound."""
        return bool(plan(self.fields)["prediction"] or layouts.candidates(self.fields))

    @cached_property
    def _first_look(self) -> _FirstLook:
        findings, fault = Findings(), None
        try:
            if self.kind == REPORT:
                report = next(iter(self.saved.values()))
                return _FirstLook(FirstRow(report.benchmark, report.table.task[0]), None, ())
            with closing(sound_rows(self.source, self._options_for_looking, findings, ROWS_TO_RECOGNISE)) as built:
                if rows := next(built, None):
                    return _FirstLook(self._first_row(rows, findings), None, _names(rows.batch.columns))
        except InputError as error:
            fault = error
        first_record: Record = {}
        with suppress(InputError, StopIteration):
            first_record = next(raw_records(self.source, self.options.encoding, self.options.mapping))[2]
        return _FirstLook(None, fault or next(iter(findings.skipped), None), _names(first_record))

    def _first_row(self, rows: BuiltRows, findings: Findings) -> FirstRow:
        chunk = rows.chunk
        is_letter = are_bare_letters(chunk, rows.batch, self.options.mapping)
        return FirstRow(
            benchmark=catalogue.get_benchmark(chunk.benchmark[0]),
            task=chunk.task[0],
            place=chunk.place(0),
            has_reply=chunk.basis[0] in ("reply", "error") and not is_letter,
            layout=next(map(layouts.NAMED.get, findings.layouts), None),
            question=chunk.id[0] and chunk.basis[0] != "error" and (chunk.task[0], chunk.id[0], chunk.repeat[0]),
            reply=chunk.reply[0] or "",
            is_divisible=rows.contents.is_divisible and chunk.line[0] == 1 and not is_letter,
        )

    @property
    def benchmark(self) -> Benchmark | None:
        return PRO if self.kind == SUMMARY else self.first_row and self.first_row.benchmark

    @property
    def namespace(self) -> Namespace:
        """The task names that mean something in its path."""
        benchmark = self.benchmark or (self.source.named_task and self.source.named_task.benchmark)
        return catalogue.namespace_of(benchmark) if benchmark else catalogue.longbench()

    @property
    def task(self) -> str | None:
        """That of its first row or, failing that, the one that its path names."""
        if self.first_row:
            return self.first_row.task
        return self.source.named_task.task.name if self.source.named_task and self.kind != SUMMARY else None

    @cached_property
    def meaning(self) -> PathMeaning:
        """Only the task that it holds is looked for. Any other task's name in its path is a part of its run's name."""
        return meaning_in(self.namespace, self.absolute_path, self.task or "", anywhere=True)

    @property
    def length(self) -> str | None:
        return (self.source.declared and self.source.declared.length) or self.meaning.length

    @cached_property
    def task_in_path(self) -> str | None:
        """Its task, if its path names that."""
        if self.kind != PREDICTIONS:
            return None
        is_declared = self.source.declared and self.source.declared.task
        return (
            self.task if is_declared or self.meaning.listed or any(map(self.is_its_task, self.meaning.parts)) else None
        )

    def is_its_task(self, name: str) -> bool:
        return self.with_task_marked(name) == TASK

    def with_task_marked(self, name: str) -> str:
        """With `TASK` in place of its task's name, or of any task's if it has no rows to show which is its own."""

        def marked(word: re.Match[str]) -> str:
            listed = self.namespace.find(word[1])
            return TASK if listed and self.kind != SUMMARY and self.task in (None, listed.task.name) else word[0]

        return self.namespace.pattern.sub(marked, name)

    @cached_property
    def has_official_t4(self) -> bool:
        """Whether the official scorer wrote it, with a score for each summary, and no option asks for other scores."""
        names_a_copy = any(
            whole_words(benchmark.files.scored_copy[1]).search(self.path.name)
            for benchmark in catalogue.BUILT_IN.values()
            if benchmark.files.scored_copy
        )
        if not (names_a_copy and self.source.size and self.kind == PREDICTIONS and self.benchmark):
            return False
        if not (self.benchmark.files.scored_copy and self.options.wants_official_summaries(self.benchmark)):
            return False
        tasks = self.benchmark.tasks_by_name
        stored = self.rows.stored[self.rows.task.where(lambda name: tasks[name].metric.takes_embedder)]
        return bool(len(stored) and ((stored >= 0) & (stored <= 1)).all())

    @cached_property
    def links(self) -> int:
        """How many links its path leads through."""
        return sum(map(os.path.islink, (self.absolute_path, *self.absolute_path.parents)))

    @cached_property
    def sample(self) -> Table:
        """Its first rows, without scores."""
        return self._rows(_SAMPLE_ROWS, _SAMPLE_BYTES)

    @cached_property
    def rows(self) -> Table:
        is_small = len(self.sample) < _SAMPLE_ROWS and self.source.size < _SAMPLE_BYTES
        return self.sample if is_small else self._rows(math.inf, math.inf)

    def _rows(self, most_rows: float, most_bytes: float) -> Table:
        if self.kind == REPORT:
            return concatenate([report.table for report in self.saved.values()])
        findings, tables, count = Findings(), [], 0
        chunks = input_chunks(self.source, self._options_for_looking, findings)
        with closing(chunks), suppress(InputError):  # scoring will name the fault
            for chunk in chunks:
                tables.append(unscored_table(chunk, catalogue.get_benchmark(chunk.benchmark[0])))
                if (count := count + len(chunk)) >= most_rows or findings.bytes_read >= most_bytes:
                    break
        return concatenate(tables)

    @property
    def _options_for_looking(self) -> Options:
        return replace(self.options, where=None, skip_bad_rows=True, embedder=None)


def _names(record: Record) -> tuple[str, ...]:
    return tuple(name for name in record if type(name) is str)


def listed_files(paths: Sequence[Path], options: Options) -> tuple[list[FoundFile], list[Path]]:
    """The files that the given paths stand for, each once, and the folders among them that cannot be read."""
    given_for: dict[str, tuple[Path, Path]] = {}
    unreadable_folders: list[Path] = []
    for given in dict.fromkeys(paths):
        inside, unreadable_inside = files_under(given) if given.is_dir() else ([given], [])
        unreadable_folders += unreadable_inside
        for path in inside:
            _, earlier = given_for.setdefault(os.path.abspath(path), (path, given))
            if given.is_dir() and given.is_relative_to(earlier):
                given_for[os.path.abspath(path)] = path, given
    if len(given_for) > MAX_DATA_FILES and sum(bool(data_suffix(Path(path))) for path in given_for) > MAX_DATA_FILES:
        raise too_large(f"{some(paths)}: there are over {MAX_DATA_FILES:,} data files. Name fewer runs at once.")
    files = [_found_file(path, given, options, is_alone=[path] == paths) for path, given in given_for.values()]
    if options.pattern and not any(file.source.declared for file in files):
        raise InputError(
            f"{some(paths)}: no file fits the pattern {brief(options.pattern, 200)}. Write a file's whole path below "
            "that folder, with its suffix, and with {run}, {task}, {length} or * for the parts that vary."
        )
    return files, unreadable_folders


def _found_file(path: Path, given: Path, options: Options, *, is_alone: bool) -> FoundFile:
    is_named = path == given
    source = replace(file_input(path), is_alone=is_alone)
    if is_named and not is_alone:  # each of several inputs is looked at before it is read, which a pipe does not allow
        source = source.rereadable()
    if not options.pattern:
        return FoundFile(source, options, is_named, given)
    # The pattern starts at the folder that was given. For a file that was given, it is the end of the path.
    root = Path(os.path.abspath(path.joinpath(*[".."] * len(Path(options.pattern).parts)) if is_named else given))
    declared = declared_by(options.pattern, Path(os.path.abspath(path)).relative_to(root).as_posix())
    return FoundFile(replace(source, declared=declared), options, is_named, given, root)


# Files that are not predictions of a known task. A damaged file of predictions is not among them.

LeftOut = dict[FoundFile, str]
"""Files that are not scored, with their reasons. An empty reason leaves a file out in silence."""

# What scorers and harnesses put beside their predictions.
_SCORES_OR_SETTINGS = re.compile(
    r"(?:result|metrics|summary|metadata|config|args|model_info)\.(?:json|txt)|.*_summary\.json|results_\d.*\.json"
)
_NOT_DATA = (".html", ".md", ".txt", ".log", ".tex", ".pdf", ".png", ".svg", ".yaml", ".yml", ".toml", ".py", ".sh")
# These are written anew whenever a command is repeated, and would make it warn of its own last run.
_ROW_FILE_OR_CACHE = re.compile(r'\{\s*"(?:task|model|format":\s*"lbmetrics-cached)')


def why_no_run(file: FoundFile) -> str | None:
    """The reason to leave a file out that its name or its kind gives, or `None` if there is none."""
    path, was_found = file.path, not file.is_named
    if was_found and not os.path.isfile(path):  # a pipe or a socket might never end
        return "" if os.path.exists(path) else "a link that leads nowhere"
    if was_found and not data_suffix(path):
        is_plainly_other = path.suffix.lower() in _NOT_DATA and not (path.suffix == ".txt" and file.first_row)
        return "" if is_plainly_other else "not named as a data file"
    if file.kind == OWN_OUTPUT:
        return "" if _ROW_FILE_OR_CACHE.match(file.head) else "written by lbmetrics"
    if was_found and is_declared_no_run(file.absolute_path):
        return ""
    if file.kind == PREDICTIONS and _SCORES_OR_SETTINGS.fullmatch(path.name) and not file.first_row:
        return ""
    if file.kind == PREDICTIONS and {"format_version", "status"} <= set(file.fields):
        return "written by lbmetrics"
    if file.options.pattern and not file.source.declared:
        return "it does not fit the pattern" if file.first_row else ""
    return None


def why_no_rows(file: FoundFile) -> str:
    """If a flag would make the file readable, the reason names that flag."""
    if not file.fault:
        return "no rows to score in it" if file.head.strip() else "it is empty"
    names_a_flag = re.search(r"--field '?(?:rows|task)=(?!FIELD)|--task (?!NAME)", str(file.fault))
    is_invalid = file.fault.code not in (NOT_PREDICTIONS, "missing_field", "unknown_task")
    return file.fault.finding.rstrip(".") if names_a_flag or is_invalid else "no predictions of a known task in it"


def summarises(summary: FoundFile, predictions: FoundFile) -> bool:
    """Whether the summary lies beside the predictions. One named `X_summary` is only of files that start with `X`."""
    run = stem(summary.path).rpartition("_summary")[0]
    has_summaries = not predictions.benchmark or predictions.benchmark.reporting.has_published_summaries
    return has_summaries and predictions.path.parent == summary.path.parent and predictions.path.name.startswith(run)
