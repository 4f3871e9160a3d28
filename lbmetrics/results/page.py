"""The page of some runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, islice, product
from pathlib import PurePath

import numpy as np

from lbmetrics.base.notices import Notice, some, warning_lines
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.errors import place
from lbmetrics.formats.document import Cell, Chart, Document, Grid, Point, interval, p_text, percent, shortened
from lbmetrics.formats.page import Card, Page, as_page
from lbmetrics.metrics.losses import CAUSES, MODELS_OWN
from lbmetrics.metrics.outcomes import NOT_OK, OK, ROUGE_TOO_LONG, STATUSES, explanation_fields
from lbmetrics.results.overview import alike_tasks, curve, names_by_value, rows_behind
from lbmetrics.results.pairing import Pair, corrected, pairs_between, question_numbers, shared_part, turned_round
from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.labels import Labels, Positions, members
from lbmetrics.rows.table import Floats
from lbmetrics.runs.causes import causes_of
from lbmetrics.runs.run import Run
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.pro_sheet import leaderboard_sentences
from lbmetrics.suites.scoresheet import size_of_length

# How each two of a page's runs differ, overall and by task, as a comparison of those two alone would give it.

# The pairs grow as the square of the runs, and runs with different questions must be paired anew for each two sets.
_MOST_RUNS, _MOST_PAIRINGS = 30, 40


def grid_of_pairs(pairs: Sequence[Pair], benchmark: Benchmark, *, names_runs: bool = False) -> Grid:
    """A line for each pair. On a page, its figure's title links to the questions that changed."""

    def line(pair: Pair) -> tuple[str, ...]:
        behind = {"run": pair.a, "against": pair.b, **rows_behind(benchmark, pair.breakdown, pair.name)}
        is_share = benchmark.is_share(pair.breakdown, pair.name)  # a share of the rows is no score, so no run wins
        return (
            Cell(benchmark.figure_title(pair.breakdown, pair.name), rows=behind),
            *((pair.a, pair.b) if names_runs else ()),
            *(f"{percent(score)}{'%' if is_share else ''}" for score in (pair.score_a, pair.score_b)),
            percent(pair.difference, signed=True),
            interval(pair.low, pair.high, signed=True),
            p_text(pair.p_value),
            "" if is_share else f"{pair.wins}/{pair.ties}/{pair.losses}",
        )

    first = (benchmark.heading(pairs[-1].breakdown), *(("Run A", "Run B") if names_runs else ()))
    return Grid((*first, "A", "B", "A - B", "95% interval", "p", "W/T/L"), list(map(line, pairs)), len(first))


def _pair_grids(runs: Mapping[str, Run], questions: Mapping[str, Positions], seed: int) -> dict[tuple[str, str], Grid]:
    """For both orders of each two runs. Where there are too many, only the first runs are tested."""
    benchmark = next(iter(runs.values())).benchmark
    wanted = (OVERALL, *benchmark.breakdowns_for(benchmark.reporting.topic_column))
    alike: dict[object, list[str]] = {}
    for name, run in islice(runs.items(), _MOST_RUNS):
        alike.setdefault((run.settings, np.unique(questions[name]).tobytes()), []).append(name)
    pairs_by_names: dict[tuple[str, str], list[Pair]] = {}
    for ours, theirs in islice(combinations_with_replacement(alike.values(), 2), _MOST_PAIRINGS):
        if names := list(combinations(ours, 2) if ours is theirs else product(ours, theirs)):
            shared = shared_part({name: runs[name] for name in (*ours, *theirs)}).runs
            averages = {name: [one for one in run.averages if one.breakdown in wanted] for name, run in shared.items()}
            for pair in pairs_between(averages, names, seed):
                pairs_by_names.setdefault((pair.a, pair.b), []).append(pair)
    grids = {}
    for (a, b), (overall, *by_task) in pairs_by_names.items():
        pairs = [overall, *corrected(by_task)]
        grids[a, b] = grid_of_pairs(pairs, benchmark)
        grids[b, a] = grid_of_pairs(list(map(turned_round, pairs)), benchmark)
    return grids


# The rows of runs, as the cards of a page.

_LONGEST_REPLY, _LONGEST_GOLD, _LONGEST_LIST, _LONGEST_TITLE = 6000, 12_000, 400, 80
_MOST_ROWS_EXPLAINED, _MOST_ITEMS = 10_000, 25
_DIFFERING_FOR_EACH_LOWEST = 2
_NO_TEXT = "Not available: a saved report holds no text, and neither do files that have changed since they were scored."
_FILTERS = ("task", "group", "length", "language", "difficulty", "context", "domain", "status")


def _cards_of(runs: Mapping[str, Run], questions: Mapping[str, Positions]) -> Iterator[Card]:
    """Question by question, in the order in which they should get text. `questions` number the rows' questions."""
    makers = [_CardMaker(name, run) for name, run in runs.items()]
    rows_by_question = [members(questions[name].tolist()) for name in runs]
    made = 0
    for question in _by_interest(runs, questions).tolist():
        is_explained = made < _MOST_ROWS_EXPLAINED
        for maker, rows in zip(makers, rows_by_question, strict=True):
            for row in rows[question].tolist() if question in rows else ():
                made += 1
                yield maker.card(row, question, is_explained=is_explained)


def _by_interest(runs: Mapping[str, Run], questions: Mapping[str, Positions]) -> Positions:
    """Within each task, those on which the runs differ most come first, taking turns with those that lost most.

    The tasks take turns by the size of their text. Otherwise summaries, whose scores differ little, would get none.
    """
    count = max(int(numbers.max()) for numbers in questions.values()) + 1
    means, sizes = np.full((len(runs), count), np.nan), np.zeros(count)
    tasks = np.empty(count, object)
    for of_run, (name, run) in zip(means, runs.items(), strict=True):
        numbers = questions[name]
        rows = np.bincount(numbers, minlength=count)
        np.divide(np.bincount(numbers, run.table.score, count), rows, out=of_run, where=rows > 0)
        replies = run.text.reply if run.text else [""] * len(numbers)
        sizes += np.bincount(
            numbers, [min(len(reply or ""), _LONGEST_REPLY) + _LONGEST_LIST for reply in replies], count
        )
        tasks[numbers] = list(run.table.task)
    spreads, scores = np.nanstd(means, axis=0).round(9), np.nanmean(means, axis=0)
    ranks = np.zeros(count)
    for of_task in members(tasks.tolist()).values():
        by_spread = np.lexsort((scores[of_task], -spreads[of_task])).argsort()
        by_loss = scores[of_task].argsort(kind="stable").argsort()
        ranks[of_task] = np.minimum(by_spread, _DIFFERING_FOR_EACH_LOWEST * by_loss + 0.5)
    ranked = np.argsort(ranks, kind="stable")
    spent_before = np.zeros(count)
    for places in members(tasks[ranked].tolist()).values():
        spent_before[places] = np.cumsum(sizes[ranked[places]]) - sizes[ranked[places]]
    return ranked[np.argsort(spent_before, kind="stable")]


class _CardMaker:
    def __init__(self, name: str, run: Run) -> None:
        table = run.table
        self._name, self._run, self._grader, self._causes = name, run, run.grader, causes_of(run)
        self._warned = {check.code: check.rows for check in run.checks if check.rows is not None}
        columns = {"cause": self._causes, **{label: getattr(table, label) for label in _FILTERS}, **table.custom}
        columns["length"] = run.sheet.length_labels[1]
        if len(table.questions) < len(table):
            columns["repeat"] = Labels.of(table.questions.repeats.tolist())
        self._labels = {label: list(column) for label, column in columns.items() if list(column.values) != [None]}

    def card(self, row: int, question: int, *, is_explained: bool) -> Card:
        table = self._run.table
        labels = {label: [str(column[row])] for label, column in self._labels.items() if column[row] is not None}
        if languages := self._run.benchmark.tasks_by_name[table.task[row]].languages:
            labels["language"] = list(languages)
        if table.status[row] != OK:
            labels["status"].append(NOT_OK)
        if codes := [code for code, is_counted in self._warned.items() if is_counted[row]]:
            labels["warning"] = codes
        name = table.id[row] or f"{table.origin[row].unit} {self._line(row)}"
        title = f"{table.task[row]}, {shortened(name, _LONGEST_TITLE)}"
        fields = partial(self._fields, row, is_explained)
        return Card(self._name, question, title, 100 * float(table.score[row]), labels, fields)

    def _line(self, row: int) -> int:
        return int(self._run.table.line[row]) or row + 1

    def _fields(self, row: int, is_explained: bool) -> Iterator[tuple[str, str]]:
        table, text = self._run.table, self._run.text
        origin, status, cause = table.origin[row], table.status[row], self._causes[row]
        where = place(PurePath(origin.file).name, self._line(row), origin.unit)
        yield "row", ", ".join(filter(None, (where, table.id[row])))
        if cause:
            yield "cause", CAUSES[cause].description
        if status != OK:
            yield "status", f"{status}: {STATUSES[status]}."
        if cause and cause not in MODELS_OWN:
            yield "cure", CAUSES[cause].cure_for(self._run.benchmark.tasks_by_name[table.task[row]].kind)
        if text is None:
            yield "text", _NO_TEXT
            return
        reply, answers = text.reply[row] or "", text.answers[row]
        yield "reply", shortened(reply, _LONGEST_REPLY)
        yield "gold", shortened("\n".join(answers), _LONGEST_GOLD)
        # The words of a reply that was too long for ROUGE were never compared, so none is missing or extra.
        if table.score[row] >= 1 or status == ROUGE_TOO_LONG or not (is_explained or len(answers) > 1):
            return
        explanation = self._grader.explain(text, row)
        if len(answers) > 1 and explanation.reference is not None:
            yield "reference", shortened(explanation.reference, _LONGEST_GOLD)
        shown_already = ("status", "reference", *(["extracted"] if explanation.extracted == (reply,) else ()))
        for name, value in explanation_fields(explanation, _MOST_ITEMS) if is_explained else ():
            if name in explanation.details:
                yield name, f"{100 * explanation.details[name]:.1f}%"
            elif name not in shown_already:
                yield name, shortened(value, _LONGEST_LIST)


# The overview: heat maps of task by length, and curves.

_MOST_CURVES, _MOST_HEAT_MAPS, _MOST_TASKS = 6, 4, 60
_FULL_SHADE_DIFFERENCE = 1 / 3


def difference_map(runs: Mapping[str, Run], a: str, b: str) -> Grid:
    """A heat map of run `a` minus run `b`, which have been paired."""
    ours, theirs = (runs[name].table.questions.means(runs[name].table.score) for name in (a, b))
    return _heat_map(f"{a} minus {b}", runs[a], {"run": a, "against": b}, ours - theirs)


def _heat_map(title: str, run: Run, link: Mapping[str, str], differences: Floats | None = None) -> Grid:
    """The mean score or, given each question's difference between two runs, the mean of those."""
    benchmark, questions = run.benchmark, run.table.questions
    order, labels = run.sheet.length_labels
    lengths, order = questions.labels(labels), [length for length in order if length in labels]

    def cell(members: Positions, rows: Mapping[str, str]) -> Cell:
        if not len(members):
            return Cell("·", shade=0.0)
        value = run.sheet.mean_of(members, differences)
        if differences is None:
            return Cell(f"{100 * value:.0f}", shade=min(value, 1.0), rows=rows)
        text = f"{round(100 * value):+}" if round(100 * value) else "0"
        return Cell(text, shade=float(np.clip(value / _FULL_SHADE_DIFFERENCE, -1, 1)), rows=rows)

    rows = []
    for name, of_topic in list(_questions_by_topic(run).items())[:_MOST_TASKS] or [("", np.arange(len(questions)))]:
        chosen = {**link, benchmark.reporting.topic_column: name}
        cells = [cell(of_topic[lengths.among(length)[of_topic]], {**chosen, "length": length}) for length in order]
        rows.append([Cell(benchmark.task_title(name) or "All", rows=chosen), *cells, cell(of_topic, chosen)])
    return Grid([benchmark.reporting.topic_column.capitalize(), *order, "All"], rows, title=title)


def _questions_by_topic(run: Run) -> dict[str, Positions]:
    """A topic is a task or, in v2, a domain."""
    topics = getattr(run.table, run.benchmark.reporting.topic_column)
    return run.table.questions.labels(topics).members(run.benchmark.task_names)


def _length_charts(runs: Mapping[str, Run], seed: int) -> tuple[list[Chart], list[str]]:
    """One run gets a curve for each language, and several runs a curve each. Notes say which tasks they cover."""
    first = next(iter(runs.values()))
    sources: dict[str, tuple[Run, str | None]] = {name: (first, name) for name in ("English", "Chinese")}
    curves = {language: curve(first, seed, language) for language in sources} if len(runs) == 1 else {}
    if not any(curves.values()):
        sources = {name: (run, None) for name, run in runs.items()}
        curves = {name: curve(run, seed) for name, run in runs.items()}
    series = {
        name: {figure.name: Point(figure.score or 0.0, figure.low, figure.high) for figure in figures}
        for name, figures in curves.items()
        if figures
    }
    # RULER's runs may each have other lengths.
    lengths = dict.fromkeys(length for run in runs.values() for length in run.sheet.length_labels[0])
    steps = [length for length in lengths if any(length in points for points in series.values())]
    steps.sort(key=lambda length: size_of_length(length)[0])
    charts = [Chart("Score by length, with 95% intervals", steps, series)] if series else []
    if first.benchmark.questions.are_lengths_alike:
        return charts, []
    notes = ["Datasets differ in length, so a curve is over only those that have questions at each of its lengths."]
    for tasks, names in names_by_value({name: ", ".join(alike_tasks(*sources[name])) for name in series}).items():
        notes.append(f"For {some(names, len(names))}, those are {tasks}.")
    return charts, notes


# The whole page.

_WEAKEST = 3


def page_of(
    runs: Mapping[str, Run],
    warnings: Sequence[Notice],
    seed: int,
    *,
    lead: Sequence[str],
    best: str,
    first: Sequence[Document] = (),
    last: Sequence[Document] = (),
    difference_maps: Sequence[Grid] = (),
    pair: Sequence[str] = (),
    has_summaries: bool = False,
) -> str:
    """The sections `first` and `last` go around the overview. The `lead` is followed by what is known of the `best`."""
    names, several = list(runs), len(runs) > 1 or has_summaries
    short_names, questions = shown_names(names), question_numbers(runs)
    maps = [
        _heat_map(short_names[name] if several else "", runs[name], {"run": name}) for name in names[:_MOST_HEAT_MAPS]
    ]
    notes = ["Click a cell for its rows. A cell rests on few questions, so read patterns and not single cells."]
    if len(runs) > _MOST_HEAT_MAPS:
        notes.append(f"The first {_MOST_HEAT_MAPS} runs have heat maps, and up to {_MOST_CURVES} have curves.")
    charts, curve_notes = _length_charts({short_names[name]: runs[name] for name in names[:_MOST_CURVES]}, seed)
    overview = Document("Task by length", [*difference_maps, *maps], [*notes, *curve_notes], charts=charts)
    subject = ", ".join(names) if len(names) <= _MOST_HEAT_MAPS else f"{len(names)} runs"
    page = Page(
        f"{runs[names[0]].benchmark.title}: {subject}",
        warnings=list(_linked_warnings(runs, warnings)),
        lead=[*lead, *_findings(runs, best, needs_names=several)],
        sections=[*first, overview, *last],
        cards=_cards_of(runs, questions),
        total_rows=sum(len(run.table) for run in runs.values()),
        short_names=short_names,
        pair=pair,
        pair_grids=_pair_grids(runs, questions, seed),
        signatures={name: run.signature for name, run in runs.items()},
    )
    return as_page(page)


def _findings(runs: Mapping[str, Run], best: str, *, needs_names: bool) -> Iterator[str]:
    """Whether the runs are comparable with published ones, and the best one's leaderboard number and weakest tasks."""
    names = names_by_value({name: run.comparability.sentence for name, run in runs.items()})
    for sentence, run_names in names.items():
        subject = run_names[0] if len(run_names) == 1 else "Each" if len(names) == 1 else f"Each of {some(run_names)}"
        yield subject + sentence.removeprefix("It") if needs_names else sentence
    run = runs[best]
    if estimate := " ".join(leaderboard_sentences(run.leaderboard_range, run.leaderboard_estimate)):
        yield f"{best}: {estimate}" if needs_names else estimate
    scores = {task: run.sheet.mean_of(questions) for task, questions in _questions_by_topic(run).items()}
    below_best = [task for task in sorted(scores, key=scores.__getitem__) if scores[task] < max(scores.values())]
    if weakest := [f"{run.benchmark.task_title(task)} ({100 * scores[task]:.1f})" for task in below_best[:_WEAKEST]]:
        *others, last = weakest
        yield f"{best} scores lowest on {', '.join(others)}{' and ' if others else ''}{last}."


def _linked_warnings(runs: Mapping[str, Run], warnings: Sequence[Notice]) -> Iterator[Cell]:
    """A warning that counts rows links to those of the run that it costs most."""
    code_of_line = {warning.message: warning.code for warning in warnings}
    for line in warning_lines(warnings):
        code = code_of_line.get(line, "")
        costs = {
            name: c.cost or 0 for name, run in runs.items() for c in run.checks if c.code == code and c.rows is not None
        }
        link = {"run": max(costs, key=costs.__getitem__), "warning": code} if costs else None
        yield Cell(line, rows=link)
