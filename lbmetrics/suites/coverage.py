"""Whether a run lacks some of its benchmark's questions, has too many, or has labels that it does not know."""

from __future__ import annotations

from collections.abc import Iterator

from lbmetrics.base.notices import counted, some
from lbmetrics.errors import brief, suggest
from lbmetrics.rows.check import Check
from lbmetrics.suites import catalogue
from lbmetrics.suites.averaging import TASK_COLUMNS
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import Scoresheet

_MOST_NAMED = 21


def coverage_checks(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    yield from _task_sizes(benchmark, sheet) if sheet.mean.weights else _total_size(benchmark, sheet)
    yield from _lookalikes(benchmark, sheet)
    yield from _labels(benchmark, sheet)


def _partial(sheet: Scoresheet, finding: str) -> Check:
    objection = "it is over selected rows" if sheet.settings.where else "it is over a part of the benchmark"
    return Check("partial", finding, objection=objection)


def _total_size(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    held = sum(map(sheet.distinct_questions, sheet.parts))
    total = sum(size or 0 for size in sheet.sizes.values())
    if held < total:
        finding = f"This is a partial run: {held:,} of {benchmark.title}'s {total:,} questions."
        yield _partial(sheet, f"{finding} {benchmark.reporting.why_partial}".strip())
    else:
        yield from _task_sizes(benchmark, sheet)


def _task_sizes(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    held = {part: sheet.distinct_questions(part) for part in sheet.parts}
    sizes = {part: sheet.sizes.get(part.task.name, 0) for part in held}
    lacks = []
    if missing := [part.name for part in held if not held[part]]:
        expected = counted(sum(size != 0 for size in sizes.values()), benchmark.reporting.task_noun)
        lacks.append(f"{len(missing)} of {benchmark.title}'s {expected} are missing: {some(missing, _MOST_NAMED)}.")
    if short := [f"{part.name} ({n} of {sizes[part]})" for part, n in held.items() if 0 < n < (sizes[part] or 0)]:
        lacks.append(f"Rows are missing from {some(short, _MOST_NAMED)}.")
    if lacks:
        yield _partial(sheet, " ".join(("The averages are partial.", *lacks)))

    averaged = {part: len(questions) for part, questions in sheet.parts.items()}
    excess = [
        f"{p.name} ({averaged[p]}, not {size})" for p, size in sizes.items() if size is not None and averaged[p] > size
    ]
    if excess:
        yield Check(
            "excess_rows",
            f"There are more rows than {benchmark.title} has in {some(sorted(excess), _MOST_NAMED)}. "
            "All were averaged; a run that was restarted may have appended to its old files.",
            objection="it has more rows than the benchmark",
        )


def _lookalikes(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    """A variant's files look just like those of the benchmark that it borrows its tasks from."""
    counts = sheet.table.task.counts()
    for other in catalogue.namespace_of(benchmark).benchmarks:
        if other.family == benchmark.name != other.name:
            telling = [name for name, n in counts.items() if n == other.sizes.get(name) != benchmark.sizes.get(name)]
            if len(telling) * 2 >= len(counts):
                yield Check(
                    "benchmark_hint", f"The row counts are {other.title}'s.", f"If so, pass --benchmark {other.name}."
                )


def _labels(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    questions = sheet.table.questions
    for breakdown in (own for own in benchmark.breakdowns if own.column not in TASK_COLUMNS):
        is_length = breakdown.column == "length"
        counts = questions.labels(
            sheet.length_labels[1] if is_length else sheet.table.column(breakdown.column)
        ).counts()
        # A column that no row has is simply not shown, unless the benchmark's own figures need it.
        is_needed = breakdown.shows_empty or (is_length and sheet.mean.weights)
        if (unlabelled := counts.get(None, 0)) and (is_needed or unlabelled < len(questions)):
            yield Check(
                "unlabelled",
                f"The {breakdown.name} breakdown leaves out {counted(unlabelled, 'question')} with none.",
                benchmark.lengths.how_given if is_length else "",
                objection="the length of its contexts is unknown" if is_length and sheet.lengths.are_parts else "",
            )
        known = breakdown.order
        if unknown := [label for label in counts if known and label is not None and label not in known]:
            rows = sheet.table.column(breakdown.column).counts()
            listed = some(f"{brief(label)} ({counted(rows[label], 'row')})" for label in unknown)
            yield Check(
                "unknown_label",
                f"{benchmark.title} has no {breakdown.name} {listed}, so each is a bucket of its own. Its labels are "
                f"{', '.join(known)}.{suggest(unknown[0], known) if len(unknown) == 1 else ''}",
            )
