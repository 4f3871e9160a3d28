"""Whether a run has its benchmark's questions: all of them, each once, and no others."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from lbmetrics.base.notices import counted, some
from lbmetrics.errors import brief, suggest
from lbmetrics.rows.check import Check
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.scoresheet import TASK_COLUMNS, Scoresheet

_MOST_NAMED = 21


def coverage_checks(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    yield from _task_sizes(benchmark, sheet) if sheet.mean.weights else _total_size(benchmark, sheet)
    yield from _other_questions(benchmark, sheet)
    yield from _duplicates(sheet)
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

    excess = [f"{p.name} ({held[p]}, not {size})" for p, size in sizes.items() if size is not None and held[p] > size]
    if excess and not sheet.match:  # an index says which rows those are
        yield Check(
            "excess_rows",
            f"There are more rows than {benchmark.title} has in {some(sorted(excess), _MOST_NAMED)}. "
            "All were averaged. If the run was restarted, its rows need ids to show which are duplicates.",
            objection="it has more rows than the benchmark",
        )


def _other_questions(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    table, index, shape = sheet.table, benchmark.questions.index, benchmark.questions.shape
    if index and sheet.match:
        rows, fault = sheet.match.is_other, f"left unmatched by {benchmark.title}'s official questions."
    elif shape:
        rows, fault = shape.misfits(sheet), f"outside the shape of {benchmark.title}. {shape.rule}"
    else:
        return
    if not rows.any():
        return
    # The place names no file, so that a saved report and a run's shards say the same.
    first = int(rows.argmax())
    place = f"row {table.task.among(table.task[first])[: first + 1].sum():,} of {table.task[first]}"
    if (question_id := next(islice(table.id, first, None))) is not None:
        place += f" (id {brief(question_id)})"
    yield Check(
        "other_questions",
        f"{rows.sum():,} of {counted(len(table), 'row')} {'is' if rows.sum() == 1 else 'are'} {fault} "
        f"The first is {place}.",
        "They were scored, but check that the dataset and its gold are the official ones, and that no row is repeated.",
        rows=rows,
        objection="it has other questions or gold than the benchmark",
    )


def _duplicates(sheet: Scoresheet) -> Iterator[Check]:
    if (rows := sheet.duplicates).any():
        tasks = sorted(sheet.table.task.take(np.flatnonzero(rows)).values)
        yield Check(
            "duplicates",
            f"In {counted(rows.sum(), 'row')}, a later row has the same question and repeat (in {some(tasks)}). "
            "All were averaged, as the official scorer does.",
            "Score the predictions with --set duplicates=last to count only the last of each.",
            cost=math.fsum(sheet.row_weights[rows]),
            rows=rows,
            objection="some rows are in it twice",
        )


def _labels(benchmark: Benchmark, sheet: Scoresheet) -> Iterator[Check]:
    questions = sheet.table.questions
    for breakdown in (entry for entry in benchmark.breakdowns if entry.column not in TASK_COLUMNS):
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
                objection=benchmark.lengths.objection_if_unknown if is_length else "",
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
