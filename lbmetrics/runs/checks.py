"""What is checked of every run's questions, replies and stored scores."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from lbmetrics.base.notices import counted, some
from lbmetrics.errors import brief, suggest
from lbmetrics.formats.document import percent
from lbmetrics.metrics import losses, outcomes
from lbmetrics.metrics.losses import CAUSES
from lbmetrics.rows.table import CUT_OFF_REASONING, FINISHED_REASONING, Floats, Marks
from lbmetrics.suites.scoresheet import TASK_COLUMNS, Check, Scoresheet

FAILED_REQUESTS = "failed_requests"
_FINISH_THE_RUN = "Finish the run, or say so when you quote it."
_MOST_NAMED = 21


def row_checks(sheet: Scoresheet) -> Iterator[Check]:
    for checks in (_sizes, _other_questions, _duplicates, _labels, _reasoning, _flaws, _no_answers, _stored_scores):
        yield from checks(sheet)
    yield from sheet.checks()


def _share(rows: Marks, noun: str) -> str:
    return f"{rows.sum():,} of {counted(len(rows), noun)}"


# Whether a run has its benchmark's questions: all of them, each once, and no others.


def _sizes(sheet: Scoresheet) -> Iterator[Check]:
    benchmark, held = sheet.benchmark, sheet.part_sizes
    is_a_part = "it is over selected rows" if sheet.settings.where else "it is over a part of the benchmark"
    count, total = sum(held.values()), sum(filter(None, benchmark.sizes.values()))
    if not sheet.mean.weights and count < total:
        finding = f"This is a partial run: {count:,} of {benchmark.title}'s {total:,} questions."
        yield Check("partial", finding, benchmark.reporting.why_partial or _FINISH_THE_RUN, objection=is_a_part)
        return
    sizes = {part: benchmark.sizes.get(part.task.name, 0) for part in held}
    lacks = []
    if missing := [part.name for part in held if not held[part]]:
        expected = counted(sum(size != 0 for size in sizes.values()), benchmark.reporting.task_noun)
        lacks.append(f"{len(missing)} of {benchmark.title}'s {expected} are missing: {some(missing, _MOST_NAMED)}.")
    if short := [f"{part.name} ({n} of {sizes[part]})" for part, n in held.items() if 0 < n < (sizes[part] or 0)]:
        lacks.append(f"Rows are missing from {some(short, _MOST_NAMED)}.")
    if lacks:
        summary = f"The averages are partial, because rows are missing from {some([*missing, *short], 2)}."
        summary += f" {_FINISH_THE_RUN}"
        yield Check("partial", " ".join(("The averages are partial.", *lacks)), objection=is_a_part, summary=summary)

    excess = [f"{p.name} ({held[p]}, not {size})" for p, size in sizes.items() if size is not None and held[p] > size]
    if excess and not sheet.match:  # an index says which rows those are
        start = f"There are more rows than {benchmark.title} has in"
        cure = "If the run was restarted, its rows need ids to show which are duplicates."
        finding, summary = (f"{start} {some(sorted(excess), most)}. All were averaged." for most in (_MOST_NAMED, 1))
        objection = "it has more rows than the benchmark"
        yield Check("excess_rows", finding, cure, objection=objection, summary=f"{summary} {cure}")


def _other_questions(sheet: Scoresheet) -> Iterator[Check]:
    table, (rows, fault) = sheet.table, sheet.misfits()
    if not rows.any():
        return
    # The place names no file, so that a saved report and a run's shards say the same.
    first = int(rows.argmax())
    place = f"row {table.task.among(table.task[first])[: first + 1].sum():,} of {table.task[first]}"
    if (question_id := next(islice(table.id, first, None))) is not None:
        place += f" (id {brief(question_id)})"
    yield Check(
        "other_questions",
        f"{_share(rows, 'row')} {'is' if rows.sum() == 1 else 'are'} {fault} The first is {place}.",
        "They were scored, but check that the dataset and its gold are the official ones, and that no row is repeated.",
        rows=rows,
        objection="it has other questions or gold than the benchmark",
        summary=f"The question or gold is not the official one in {_share(rows, 'row')}. Check which dataset was used.",
    )


def _duplicates(sheet: Scoresheet) -> Iterator[Check]:
    if (rows := sheet.duplicates).any():
        tasks = sheet.tasks_with_duplicates
        yield Check(
            "duplicates",
            f"In {counted(rows.sum(), 'row')}, a later row has the same question and repeat (in {some(tasks)}). "
            "All were averaged, as the official scorer does.",
            "Score the predictions with --set duplicates=last to count only the last of each.",
            cost=math.fsum(sheet.row_weights[rows]),
            rows=rows,
            objection="some rows are in it twice",
            summary=f"Later rows repeat {counted(rows.sum(), 'row')}, and all were averaged. "
            "--set duplicates=last counts only the last of each.",
        )


def _labels(sheet: Scoresheet) -> Iterator[Check]:
    benchmark, questions = sheet.benchmark, sheet.table.questions
    for breakdown in (entry for entry in benchmark.breakdowns if entry.column not in TASK_COLUMNS):
        is_length = breakdown.column == "length"
        column = sheet.length_labels[1] if is_length else sheet.table.column(breakdown.column)
        counts = questions.labels(column).counts()
        # A column that no row has is simply not shown, unless the benchmark's own figures need it.
        is_needed = breakdown.shows_empty or (is_length and sheet.mean.weights)
        if (unlabelled := counts.get(None, 0)) and (is_needed or unlabelled < len(questions)):
            finding = f"The {breakdown.name} breakdown leaves out {counted(unlabelled, 'question')} with none."
            cure = benchmark.reporting.where_length_is if is_length else ""
            yield Check("unlabelled", finding, cure, objection=cure and "the length of its contexts is unknown")
        known = breakdown.order
        if unknown := [label for label in counts if known and label is not None and label not in known]:
            rows = column.counts()
            listed = some(f"{brief(label)} ({counted(rows[label], 'row')})" for label in unknown)
            yield Check(
                "unknown_label",
                f"{benchmark.title} has no {breakdown.name} {listed}, so each is a bucket of its own. Its labels are "
                f"{', '.join(known)}.{suggest(unknown[0], known) if len(unknown) == 1 else ''}",
                summary=f"{benchmark.title} has no {breakdown.name} {some(map(brief, unknown), 2)}. "
                f"Use one of its labels: {', '.join(known)}.",
            )


# Replies that were no answer, or that show a fault in generation.


def _reasoning(sheet: Scoresheet) -> Iterator[Check]:
    table, more_tokens = sheet.table, CAUSES[losses.REASONING_CUT_OFF].cure
    if sheet.settings.profile.reasoning == "drop":
        if (rows := table.status.among(outcomes.UNFINISHED_REASONING)).any():
            finding = f"{counted(rows.sum(), 'prediction')} ended inside the reasoning, and scored 0."
            yield sheet.loss("reasoning", rows, finding, more_tokens)
        return
    has_no_reply = table.status.among(outcomes.EMPTY, outcomes.BLANK)
    if (rows := table.reasoning.among(CUT_OFF_REASONING) & has_no_reply).any():
        finding = f"The reasoning was cut off before any reply in {_share(rows, 'row')}."
        yield sheet.loss("reasoning", rows, finding, more_tokens)
    # A marker keeps finished reasoning out of a list answer.
    list_tasks = (task.name for task in sheet.benchmark.tasks if task.metric.reads_answer_lines)
    is_kept_out = table.task.among(*list_tasks) & table.status.among(outcomes.OK)
    is_cut_off = table.reasoning.among(CUT_OFF_REASONING) & ~has_no_reply
    is_scored = table.reasoning.among(FINISHED_REASONING) & ~is_kept_out
    if not (rows := is_cut_off | is_scored).any():
        return
    finding = f"Reasoning text (<think> or the like) is in {_share(rows, 'prediction')}, and was scored as the answer."
    cures = []
    if is_cut_off.any():
        finding += f" In {is_cut_off.sum():,} of them it is cut off before any answer."
        cures.append(more_tokens)
    if is_scored.any():
        cures.append(CAUSES[losses.REASONING_SCORED].cure)
    cures.append("--set reasoning=drop scores the answers alone.")
    cure = more_tokens if is_cut_off.sum() > is_scored.sum() else cures[-1]
    summary = f"Reasoning was scored as the answer in {_share(rows, 'prediction')}. {cure}"
    check = sheet.loss("reasoning", rows, finding, " ".join(cures), summary)
    # Reasoning that names the gold earns points, so the score may also be too high.
    yield replace(check, cost=max(check.cost or 0.0, math.fsum(sheet.row_weights[rows] * table.score[rows])))


def _flaws(sheet: Scoresheet) -> Iterator[Check]:
    table, profile = sheet.table, sheet.settings.profile
    if (rows := table.flaw.among("earlier_marker")).any() and profile.marker == "exact":
        finding = f"An earlier [Answer] beats a later [答案] in {counted(rows.sum(), 'prediction')}, as is official."
        yield sheet.loss("earlier_marker", rows, finding, "--set marker=any takes the last marker.")
    if (rows := table.flaw.among(losses.LEAKED_TOKENS)).any() and profile.chat_tokens == "keep" and not profile.stop:
        finding = f"Chat tokens, such as </s>, leaked into {_share(rows, 'prediction')}."
        yield sheet.loss("leaked_tokens", rows, finding, CAUSES[losses.LEAKED_TOKENS].cure)
    if (rows := table.flaw.among(losses.RAN_ON)).any() and not profile.stop:
        finding = f"The reply runs on into a next question in {_share(rows, 'prediction')}."
        yield sheet.loss("ran_on", rows, finding, CAUSES[losses.RAN_ON].cure)


def _no_answers(sheet: Scoresheet) -> Iterator[Check]:
    table, cure = sheet.table, CAUSES[losses.BLANK].cure
    has_failed = table.basis.among("error")
    is_cut_off = table.reasoning.among(CUT_OFF_REASONING)
    is_blank = table.status.among(outcomes.EMPTY, outcomes.BLANK) & ~has_failed & ~is_cut_off
    sizes, blanks = table.task.counts(), table.task.take(np.flatnonzero(is_blank)).counts()
    blank_tasks = sorted(task for task, count in blanks.items() if count == sizes[task])
    if (in_blank_task := table.task.among(*blank_tasks)).any():
        listed = some((f"{task} ({counted(sizes[task], 'row')})" for task in blank_tasks), 25)
        summary = f"Every prediction is blank in {some(blank_tasks, 2)}. {cure}"
        yield sheet.loss("blank_task", in_blank_task, f"Every prediction is blank in {listed}.", cure, summary)
    if (rows := is_blank & ~in_blank_task).any():
        yield sheet.loss("blank_replies", rows, f"The prediction is empty or blank in {_share(rows, 'row')}.", cure)
    if has_failed.any():
        finding = f"The request failed in {counted(has_failed.sum(), 'row')}, and each counts as 0."
        cure = "Send those again." if has_failed.all() else "Send those again. --set errors=omitted leaves them out."
        yield sheet.loss(FAILED_REQUESTS, has_failed, finding, cure)
    if (rows := table.status.among(outcomes.ROUGE_TOO_LONG)).any():
        finding = f"The official ROUGE-L fails on a long sentence in {counted(rows.sum(), 'row')}"
        cure = "--set rouge_failure=repair gives the true values."
        yield sheet.loss("rouge_too_long", rows, f"{finding}, and counts that as 0.", cure)


# The scores that a log holds for its own rows, set against ours.

OWN_RESULT = "own_result"
"""The code for any of a run's own scores that differ from ours, in its rows or in a file beside them."""
AGREES = Check(OWN_RESULT, "Their own scores agree with ours.", has_passed=True)
FIND_THE_RULE = "`lbmetrics audit --against` looks for the rule that made them."
EMBEDDED_TOLERANCE = 1e-5

_EXACT = 1e-9
_USUAL_DECIMALS, _FLOAT32_DECIMALS = (2, 3, 4, 5, 6), 7
_LOWEST_COSINE = -0.2  # that of unrelated texts is about 0
_LARGEST_SUM = 5  # a scorer that adds over references passes 1, but not by much


class RowReading(NamedTuple):
    """One way to understand someone's score for each row of a run."""

    scale: int
    """100 for percentages, and 1 for fractions."""
    fractions: Floats
    """NaN where they have no score."""
    tolerances: Floats
    is_open: Marks
    """The summaries that they scored with an embedder and we without. Only a range is known for those."""
    lowest: Floats
    """Where that range starts. T4 is half ROUGE-L and half cosine."""

    def differs(self, rows: np.ndarray | slice, ours: Floats) -> Marks:
        """Whether their score for each of these rows differs from ours."""
        theirs = self.fractions[rows]
        outside_range = np.maximum(theirs - (0.5 + 0.5 * ours), self.lowest[rows] - theirs)
        gaps = np.where(self.is_open[rows], outside_range, abs(theirs - ours))
        return np.asarray(gaps > self.tolerances[rows])


def rounding_error(decimals: int) -> float:
    return 0.5 / 10.0**decimals + _EXACT


def row_readings(sheet: Scoresheet, stored: Floats) -> Iterator[RowReading]:
    """The likeliest first. Without an embedder, their T4 may be ROUGE-L alone, or the leaderboard's."""
    is_summary = sheet.is_summary
    largest, lowest = np.nanmax(stored), 0.5 * (sheet.table.score + _LOWEST_COSINE)
    for scale in (1,) if largest <= 1 + rounding_error(6) else (1, 100) if largest <= _LARGEST_SUM else (100,):
        fractions = stored / scale
        tolerances = np.full(len(stored), rounding_error(_decimals(fractions[~np.isnan(fractions)])))
        if sheet.settings.embedder:
            tolerances[is_summary] = np.maximum(tolerances[is_summary], EMBEDDED_TOLERANCE)
        yield RowReading(scale, fractions, tolerances, np.zeros(len(stored), bool), lowest)
        if not sheet.settings.embedder and (fractions[is_summary] > 0).any():
            yield RowReading(scale, fractions, tolerances, is_summary, lowest)


def _decimals(scores: Floats) -> int:
    """The places to which the scores seem rounded."""
    fitting = (places for places in _USUAL_DECIMALS if (abs(scores - scores.round(places)) < 1e-12).all())
    return next(fitting, _FLOAT32_DECIMALS)


def both_means(sheet: Scoresheet, reading: RowReading) -> str:
    """Over the rows that both have a score for, weighed as the overall score weighs them."""
    rows = ~np.isnan(reading.fractions)
    if (rows & ~reading.is_open).any():
        rows &= ~reading.is_open
    theirs, ours = (
        np.average(side[rows], weights=sheet.row_weights[rows]) for side in (reading.fractions, sheet.table.score)
    )
    over = "" if rows.all() else f"Over {counted(rows.sum(), 'row')}, "
    return f"{over}{'their' if over else 'Their'} scores average {percent(theirs)}, and ours {percent(ours)}."


def _stored_scores(sheet: Scoresheet) -> Iterator[Check]:
    table = sheet.table
    if sheet.settings.metric or np.isnan(table.stored).all():
        return
    if not 0 <= np.nanmedian(table.stored) <= 100:  # the field holds something else, such as a log-probability
        return
    outcomes = ((reading, reading.differs(slice(None), table.score)) for reading in row_readings(sheet, table.stored))
    reading, rows = min(outcomes, key=lambda outcome: outcome[1].sum())
    if not rows.any():
        yield AGREES
        return
    gaps = abs(reading.fractions[rows] - table.score[rows])
    yield Check(
        OWN_RESULT,
        f"The file's own score differs from ours in {_share(rows, 'row')}. {both_means(sheet, reading)}",
        FIND_THE_RULE,
        cost=math.fsum(sheet.row_weights[rows] * np.minimum(gaps, 1)),
        rows=rows,
        summary=f"The file's own score differs from ours in {_share(rows, 'row')}. {FIND_THE_RULE}",
    )
