"""Warnings that a run lacks some of its benchmark's questions, has too many, or has labels that it does not know."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import brief, suggest
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import TASK_COLUMNS, Scoresheet

_MOST_NAMED = 21


def coverage_notices(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Notice]:
    yield from _task_sizes(benchmark, sheet) if sheet.mean.weights else _total_size(benchmark, sheet)
    yield from _lookalikes(benchmark, sheet)
    yield from _labels(benchmark, sheet)


def _total_size(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Notice]:
    held, total = len(sheet.table.questions), sum(size or 0 for size in sheet.sizes.values())
    if held < total:
        text = f"This is a partial run: {held:,} of {benchmark.title}'s {total:,} questions."
        yield Notice("partial", f"{text} {benchmark.reporting.why_partial}".strip())
    else:
        yield from _task_sizes(benchmark, sheet)


def _task_sizes(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Notice]:
    held = {part: len(questions) for part, questions in sheet.parts.items()}
    sizes = {part: sheet.sizes.get(part.task.name, 0) for part in held}
    if missing := [part.name for part in held if not held[part]]:
        expected = counted(sum(size != 0 for size in sizes.values()), benchmark.reporting.task_noun)
        text = f"{len(missing)} of {benchmark.title}'s {expected} are missing: {some(missing, _MOST_NAMED)}."
        yield Notice("partial", f"The averages are partial. {text}")
    if short := [f"{part.name} ({n} of {sizes[part]})" for part, n in held.items() if 0 < n < (sizes[part] or 0)]:
        yield Notice("partial", f"The averages are partial. Rows are missing from {some(short, _MOST_NAMED)}.")
    excess = [f"{part.name} ({held[part]}, not {n})" for part, n in sizes.items() if n is not None and held[part] > n]
    if excess:
        text = f"There are more rows than {benchmark.title} has in {some(sorted(excess), _MOST_NAMED)}."
        cause = "a run that was restarted may have appended to its old files"
        yield Notice("excess_rows", f"{text} All were averaged; {cause}.")


def _lookalikes(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Notice]:
    """A variant's files look just like those of the benchmark that it borrows its tasks from."""
    counts = sheet.table.task.counts()
    for other in catalogue.namespace_of(benchmark).benchmarks:
        if other.family == benchmark.name != other.name:
            telling = [name for name, n in counts.items() if n == other.sizes.get(name) != benchmark.sizes.get(name)]
            if len(telling) * 2 >= len(counts):
                text = f"The row counts are {other.title}'s. If so, pass --benchmark {other.name}."
                yield Notice("benchmark_hint", text)


def _labels(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Notice]:
    questions = sheet.table.questions
    for breakdown in (own for own in benchmark.breakdowns if own.column not in TASK_COLUMNS):
        is_length = breakdown.column == "length"
        counts = questions.labels(
            sheet.length_labels[1] if is_length else sheet.table.column(breakdown.column)
        ).counts()
        # A column that no row has is simply not shown, unless the benchmark's own figures need it.
        is_needed = breakdown.shows_empty or (is_length and sheet.mean.weights)
        if (unlabelled := counts.get(None, 0)) and (is_needed or unlabelled < len(questions)):
            text = f"The {breakdown.name} breakdown leaves out {counted(unlabelled, 'question')} with none."
            yield Notice("unlabelled", f"{text} {benchmark.lengths.how_given if is_length else ''}".strip())
        known = breakdown.order
        if unknown := [label for label in counts if known and label is not None and label not in known]:
            rows = sheet.table.column(breakdown.column).counts()
            listed = some(f"{brief(label)} ({counted(rows[label], 'row')})" for label in unknown)
            yield Notice(
                "unknown_label",
                f"{benchmark.title} has no {breakdown.name} {listed}, so each is a bucket of its own. Its labels are "
                f"{', '.join(known)}.{suggest(unknown[0], known) if len(unknown) == 1 else ''}",
            )
