"""From a run's scored rows to the run: its benchmark, the warnings about its options, and the rows that count."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.errors import InputError
from lbmetrics.metrics.losses import CAUSES
from lbmetrics.metrics.outcomes import STATUSES
from lbmetrics.reading import layouts
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.options import Options
from lbmetrics.reading.where import Selection, is_about_results
from lbmetrics.rows.index import retried_failures
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.rows.table import Chunk, Table
from lbmetrics.runs.causes import NO_TEXT, causes_of, left_out
from lbmetrics.runs.checks import FAILED_REQUESTS
from lbmetrics.runs.run import ALL_ROWS_SCORE_PREFIX, UNCERTAIN_DUPLICATES, Run
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.catalogue import recorded


def finished_run(
    table: Table,
    get_text: Callable[[], Chunk | None] | None,
    benchmark: Benchmark,
    options: Options,
    findings: Findings,
    other_notices: Sequence[Notice] = (),
) -> Run:
    """`get_text` gives the table's rows as they were read."""
    benchmark = _recognised(benchmark, table, options)
    questions = benchmark.questions
    if options.length_edges is not None and not (questions.has_word_counts and questions.are_lengths_alike):
        raise InputError("Length edges are for LongBench-E. Pass --benchmark v1e too, or leave them out.")
    grader, settings = options.grader(benchmark), recorded(options.settings(benchmark), table.task.values)
    unmatched = options.dataset.notices(findings) if options.dataset else ()
    run = Run(
        replace(settings, unescape_newlines=True) if findings.unescaped_replies else settings,
        table,
        (*findings.warnings(), *unmatched, *other_notices, *_option_notices(options, findings, grader)),
        skipped_rows=len(findings.skipped),
        has_dataset=options.dataset is not None,
        embedder=grader.embedder,
        get_text=get_text,
    )
    if any(layouts.NAMED[name].has_rollouts for name in findings.layouts):
        keeps_all = not options.switches.get("duplicates") and run.sheet.duplicates.any()
        return run.counting_duplicates() if keeps_all else run
    if "error" in table.basis and (is_retried := retried_failures(table, run.sheet.match)).any():
        message = f"Another try of the same request replaced {counted(is_retried.sum(), 'failure')}."
        return run.take(np.flatnonzero(~is_retried)).noting(Notice("retried_requests", message))
    return run


def _recognised(benchmark: Benchmark, table: Table, options: Options) -> Benchmark:
    """The files of v1 and LongBench-E look alike, so the run is of the one that has more of its questions."""
    alike = [
        other
        for other in catalogue.BUILT_IN.values()
        if other.family == benchmark.family and other.tools.default_profile == benchmark.tools.default_profile
    ]
    if options.benchmark or len(alike) < 2:
        return benchmark

    def official_rows(candidate: Benchmark) -> int:
        index = candidate.questions.index
        return int(np.count_nonzero(~index.match(table).is_other)) if index else 0

    if official_rows(benchmark) == len(table):
        return benchmark
    counts = {candidate: official_rows(candidate) for candidate in dict.fromkeys([benchmark, *alike])}
    best = max(counts, key=counts.__getitem__)
    if 2 * counts[best] <= len(table):  # a few short answers match by chance
        return benchmark
    if options.grader(best).profile != options.grader(benchmark).profile:
        raise InputError(
            f"The questions are {best.title}'s, which this profile scores differently. Pass --benchmark {best.name}."
        )
    return best


def _option_notices(options: Options, findings: Findings, grader: Grader) -> Iterator[Notice]:
    """What the options did to this run, or could have done, that its scores do not show."""
    if findings.stored_summaries and options.embedder is None:
        text = "The rows hold scores of their own. If those are the official scorer's, --embedder stored takes T4"
        yield Notice("stored_scores", f"{text} from them, which gives the leaderboard's number.")
    elif "score" in options.mapping and not options.takes_stored_scores:
        text = "The field mapped to score is only compared with our scores, unless --embedder stored is given."
        yield Notice("stored_scores", f"{text} Every score here was computed from the replies.")
    if findings.skipped:
        others = list(dict.fromkeys(error.path for error in findings.skipped))[1:]
        elsewhere = f" There are more in {some(others, 20)}." if others else ""
        first = f"The first broken row: {findings.skipped[0]}"
        yield Notice("first_skipped_row", first + elsewhere, summary=first)
    # These are not refused, since one set of options may serve runs of several kinds.
    if options.embedder is not None and not grader.benchmark.takes_embedder:
        yield Notice("unused_option", "The embedder was not used, since none of these tasks' metrics takes one.")
    if options.unescape_newlines and "unescape_newlines" not in findings.used_options:
        yield Notice("unused_option", "No newlines were unescaped, since that is done only in CSV files.")
    if "task" in options.mapping and "task" not in findings.used_options and options.dataset is None:
        yield Notice("unused_option", f"The rows have no field {options.mapping['task']} for their task.")
    if options.rows_field and "rows" not in findings.used_options:
        yield Notice("unused_option", f"No file has rows under {options.rows_field}, so all were read as usual.")


# Choosing among rows that are scored already: by score, status or cause, or those of a saved report.


def chosen_rows(
    run: Run, conditions: Sequence[str], causes: Labels[str | None] | None = None
) -> tuple[Positions, list[Notice]]:
    if not conditions:
        return np.arange(len(run.table)), []
    selection = Selection(conditions, run.table.custom)
    selection.check_values({"status": STATUSES, "cause": CAUSES}, largest_score=max(run.table.score.max(), 1))
    results: dict[object, object] = {"score": run.table.score.tolist(), "status": run.table.status}
    if selection.asks_for("cause"):
        results["cause"] = causes_of(run) if causes is None else causes
    rows = np.array(selection.kept(run.table, run.benchmark, results), np.intp)
    return rows, [*selection.notices(), *([NO_TEXT] if "cause" in results and not run.text else [])]


def selected(run: Run, conditions: Sequence[str]) -> Run:
    """The rows that count, by the run's switches and the conditions."""
    if run.settings.profile.duplicates == "all" or not run.sheet.duplicates.any():
        return _filtered(conditions, _without_omitted(run))
    kept = _filtered(conditions, _without_omitted(run.take(np.flatnonzero(~run.sheet.duplicates))))
    whole = _filtered(conditions, _without_omitted(run.counting_duplicates()))
    rows, match = run.sheet.duplicates, run.sheet.match
    tasks = run.sheet.tasks_with_duplicates
    finding = f"A later row of the same question and repeat replaced {counted(rows.sum(), 'row')}"
    notices = [Notice("duplicates", f"{finding} (in {some(tasks)}).", summary=f"{finding}.")]
    # A saved shard has already dropped its duplicates, so the score of all the rows is then unknown.
    if all(notice.code != "duplicates" for notice in run.read_notices):
        figures = f"which gives {whole.overall_text}, in place of {kept.overall_text}."
        notices.append(Notice("duplicates", f"{ALL_ROWS_SCORE_PREFIX} {figures} --set duplicates=all does that too."))
    if match and (rows & match.is_by_shared_gold).any():
        notices.append(UNCERTAIN_DUPLICATES)
    kept = replace(kept, read_notices=(*kept.read_notices, *notices))
    return replace(kept, with_duplicates=whole)


def _without_omitted(run: Run) -> Run:
    is_left_out, profile = left_out(run.sheet, run.settings.profile), run.settings.profile
    # A run whose every request failed has no mean without them, and must not stop a table. It stays, at 0.
    if not is_left_out.any() or set(run.table.basis.values) == {"error"}:
        return run
    if is_left_out.all():
        raise InputError("The switches leave out every row of this run. Score it without them.", code="no_rows")
    if profile.errors == "omitted" and (failures := run.table.basis.count("error")):
        message = f"The request failed in {counted(failures, 'row')}, and each is left out."
        run = run.noting(Notice(FAILED_REQUESTS, message))
    return run.take(np.flatnonzero(~is_left_out))


def _filtered(conditions: Sequence[str], run: Run) -> Run:
    if not conditions or set(conditions) == set(run.settings.where):
        return run
    rows, notices = chosen_rows(run, conditions)
    if not len(rows):
        sentences = ("No row meets every condition of the selection.", *map(str, notices))
        raise InputError(" ".join(sentences), code="no_rows")
    if any(map(is_about_results, conditions)):
        message = "The rows were chosen by how they did, so their mean ranks no model."
        notices.append(Notice("chosen_by_result", message))
    where = tuple(dict.fromkeys((*run.settings.where, *conditions)))
    selection = Selection(conditions, run.table.custom)
    keeps_whole_tasks = selection.keeps_whole_tasks(run.benchmark)
    scope = selection.scope(run.benchmark) or run.settings.scope
    if run.settings.scope:
        scope = tuple(task for task in scope if task in run.settings.scope)
    return replace(
        run.take(rows),
        settings=replace(run.settings, where=where, scope=scope),
        read_notices=(*run.lasting_notices, *notices),
        result_checks=tuple(replace(check, cost=None) for check in run.result_checks if keeps_whole_tasks),
    )
