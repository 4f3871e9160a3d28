"""Scoring a whole run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbmetrics import registry
from lbmetrics.embedding.embedder import as_embedder
from lbmetrics.errors import InputError, brief
from lbmetrics.notices import Notice, some
from lbmetrics.profiles import PROFILES, Profile, profile_for
from lbmetrics.reading.file_names import run_name
from lbmetrics.reading.rows import ReadOptions, Row, place
from lbmetrics.reading.source import Source
from lbmetrics.reports import stored
from lbmetrics.reports.report import Report
from lbmetrics.reports.scoring import TableBuilder
from lbmetrics.reports.settings import BENCHMARKS, Settings
from lbmetrics.reports.table import Table, members
from lbmetrics.scorer import Scorer
from lbmetrics.tasks import v1, v2

if TYPE_CHECKING:
    from concurrent.futures import Executor


@dataclass(frozen=True)
class Run:
    """A run's rows, opened, and the settings that they are to be scored with."""

    source: Source
    rows: Iterator[Row]
    settings: Settings
    embedder: Any

    def scorer(self, task: str) -> Scorer:
        return registry.make_scorer(registry.get_task(task), self.settings.profile, self.embedder)

    def report(self, table: Table, seed: int = 0) -> Report:
        notices = list(self.source.notices)
        if skipped := self.source.skipped:
            notices.append(Notice("first_skipped_row", f"The first broken row: {skipped[0]}"))
        files = [file.path.absolute() for file in self.source.files]
        name = "" if not files else run_name(files[0]) if self.source.files[0].named else files[0].parent.name
        return Report(self.settings, table, tuple(notices), len(skipped), seed, name, self.source, self.embedder)


def open_run(
    source: Source,
    profile: str | Profile | None = None,
    benchmark: str | None = None,
    embedder: Any = None,
    length_edges: Sequence[int] | None = None,
    **switches: str | None,
) -> Run:
    rows = iter(source)
    first = next(rows)
    is_v1 = first.task.benchmark == "v1"
    if benchmark is not None and benchmark not in (v1.ROWS if is_v1 else [first.benchmark]):
        found = f"{place(first.file, first.line)}: this is a row of {BENCHMARKS[first.benchmark]}"
        raise InputError(f"{found}, not of {BENCHMARKS[benchmark]}. Leave --benchmark out.")
    benchmark = benchmark or first.benchmark
    edges = v1.LENGTH_EDGES if length_edges is None else tuple(length_edges)
    if not edges or not all(isinstance(high, int) and low < high for low, high in pairwise((0, *edges))):
        raise InputError(f"The length edges are {brief(edges)}. Give rising whole numbers, such as 4000,8000.")
    if length_edges is not None and benchmark != "v1e":
        raise InputError("Length edges are for LongBench-E. Pass --benchmark v1e too, or leave them out.")
    embedder = as_embedder(embedder) if embedder is not None and benchmark == "pro" else None
    own_profile = PROFILES["minilongbench" if benchmark == "mini" else "official"]
    resolved = profile_for(benchmark, own_profile if profile is None else profile, switches)
    options = source.options
    settings = Settings(
        benchmark, resolved, embedder and embedder.name, (*options.where,), edges, options.unescape_newlines
    )
    return Run(source, _of_one_benchmark(first, rows), settings, embedder)


def _of_one_benchmark(first: Row, rows: Iterable[Row]) -> Iterator[Row]:
    for row in chain([first], rows):
        if row.benchmark != first.benchmark:
            raise InputError(
                f"{place(row.file, row.line)}: this row is of {BENCHMARKS[row.benchmark]}, and "
                f"{place(first.file, first.line)} is of {BENCHMARKS[first.benchmark]}. Score each benchmark by itself."
            )
        yield row


def open_source(rows_or_paths: Any, benchmark: str | None = None, **reading: Any) -> Source:
    """`reading` is the fields of `ReadOptions`; `where` may also be one condition or a mapping."""
    if benchmark is not None and benchmark not in BENCHMARKS:
        raise InputError(f"Unknown benchmark {brief(benchmark)}. Use one of {', '.join(BENCHMARKS)}.")
    where = reading.pop("where", None) or ()
    if isinstance(where, Mapping):
        lists = {name: value if isinstance(value, list | tuple | set) else [value] for name, value in where.items()}
        where = [f"{name}={value}" for name, values in lists.items() for value in sorted(values, key=str)]
    if benchmark == "v2" and reading.get("task") is None:
        reading["task"] = v2.TASK.name
    return Source(rows_or_paths, ReadOptions((where,) if isinstance(where, str) else tuple(where), **reading), registry)


def open_rows(rows_or_paths: Any, profile: str | Profile | None, benchmark: str | None = None, **options: Any) -> Run:
    """Open a run from `evaluate`'s keywords for reading and scoring."""
    reading = {name: options.pop(name) for name in ReadOptions.__annotations__ if name in options}
    return open_run(open_source(rows_or_paths, benchmark, **reading), profile, benchmark, **options)


def evaluate(rows_or_paths: Any, profile: str | Profile | None = None, **options: Any) -> Report:
    """Score one run: files or folders, a data frame, a dataset, or any iterable of mappings.

    The profile is `official` unless given; MiniLongBench's official scorer is the `minilongbench` profile.
    `options` are those of `evaluate_runs`.
    """
    reports = evaluate_runs(rows_or_paths, profile, **options)
    if len(reports) > 1:
        raise InputError(
            f"These LongBench v2 files are several models ({some(reports)}). Name one file, or use evaluate_runs. "
            "If they are shards, name them as in run_1-of-2.jsonl."
        )
    return next(iter(reports.values()))


def evaluate_runs(
    rows_or_paths: Any,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    embedder: Any = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    length_edges: Sequence[int] | None = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    dataset: Any = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    unescape_newlines: bool = False,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Callable[[int, float | None], None] | None = None,
    seed: int = 0,
    **switches: str | None,
) -> dict[str, Report]:
    """Score what may be several runs, since each LongBench v2 file is a model, and give their reports by name.

    Saved reports are opened, and merged if they are shards. `jobs=None` uses the available cores when the work repays
    it. `progress` is called now and then with the rows done and, for files, the share read. Any switch of the
    profile can be set by keyword.
    """
    if (jobs is not None and jobs < 1) or seed < 0:
        raise InputError(f"jobs is {jobs} and seed is {seed}. Give 1 or more jobs, and a seed from 0 up.")
    source = open_source(
        rows_or_paths,
        benchmark,
        where=where,
        task=task,
        fields=fields,
        dataset=dataset,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        unescape_newlines=unescape_newlines,
    )
    if source.files and all(stored.is_saved_report(file.path) for file in source.files):
        if any((profile, embedder, where, length_edges, *switches.values())):
            raise InputError(
                f"{source.files[0].path} is a saved report, with no text to rescore. Give the predictions."
            )
        return _saved_runs([file.path for file in source.files])
    run, size = open_run(source, profile, benchmark, embedder, length_edges, **switches), source.total_bytes

    def report_progress(scored: int, read: int) -> None:
        if progress:
            progress(scored, min(source.bytes_done / size, 1.0) * scored / read if size else None)

    table = TableBuilder(functools.cache(run.scorer), jobs, executor, report_progress).build(run.rows)
    report = run.report(table, seed)
    return by_model(report) if report.benchmark == "v2" else {report.name: report}


def _saved_runs(paths: Sequence[Path]) -> dict[str, Report]:
    reports = [Report(*contents) for path in paths for contents in stored.load(path)]
    if reports[0].benchmark != "v2":
        return {reports[0].name: Report.merge(reports)}
    names = [run_name(Path(f"{report.name}.json")) for report in reports]
    shards = {name: [report for report, own in zip(reports, names, strict=True) if own == name] for name in names}
    return {name: replace(Report.merge(parts), name=name) for name, parts in shards.items()}


def by_model(report: Report) -> dict[str, Report]:
    paths = {file: Path(file) for file in report._table.file}
    models = {file: run_name(path) or "model" for file, path in paths.items()}
    if len(set(models.values())) < len({(path.parent, models[file]) for file, path in paths.items()}):
        models = {file: str(path.parent / models[file]) for file, path in paths.items()}  # one name in two folders
    rows = members(models[file] for file in report._table.file)
    return {name: replace(report, _table=report._table.take(own.tolist()), name=name) for name, own in rows.items()}
