"""The page of some runs: one self-contained HTML file, whose figures link to the rows behind them."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from itertools import combinations, combinations_with_replacement, islice, product
from urllib.parse import urlencode

import numpy as np

from lbmetrics.base.notices import Notice, some, warning_lines
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.formats.document import (
    Cell,
    Chart,
    Document,
    Grid,
    Point,
    interval,
    p_text,
    percent,
    shortened,
    visible_lines,
)
from lbmetrics.results.cards import packed_cards
from lbmetrics.results.overview import alike_tasks, curve, effective_length_sentence, names_by_value, rows_behind
from lbmetrics.results.pairing import Pair, corrected, pairs_between, question_numbers, shared_part, turned_round
from lbmetrics.rows.averages import OVERALL
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats
from lbmetrics.runs.run import Run
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.pro_sheet import leaderboard_sentences
from lbmetrics.suites.scoresheet import size_of_length

# How each two of a page's runs differ, overall and by task, as a comparison of those two alone would give it.

# The pairs grow as the square of the runs, and runs with different questions must be paired anew for each two sets.
_MOST_RUNS, _MOST_PAIRINGS = 30, 40


def grid_of_pairs(pairs: Sequence[Pair], benchmark: Benchmark, names: Mapping[str, str] | None = None) -> Grid:
    """A line for each pair, with its runs' `names` if they are given. On a page, it links to the changed rows."""

    def line(pair: Pair) -> tuple[str, ...]:
        behind = {"run": pair.a, "against": pair.b, **rows_behind(benchmark, pair.breakdown, pair.name)}
        is_share = benchmark.is_share(pair.breakdown, pair.name)  # a share of the rows is no score, so no run wins
        return (
            Cell(benchmark.figure_title(pair.breakdown, pair.name), rows=behind),
            *((names[pair.a], names[pair.b]) if names else ()),
            *(f"{percent(score)}{'%' if is_share else ''}" for score in (pair.score_a, pair.score_b)),
            percent(pair.difference, signed=True),
            interval(pair.low, pair.high, signed=True),
            p_text(pair.p_value),
            "" if is_share else f"{pair.wins}/{pair.ties}/{pair.losses}",
        )

    first = (benchmark.heading(pairs[-1].breakdown), *(("Run A", "Run B") if names else ()))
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


def _grid_record(grid: Grid) -> dict[str, object]:
    links = [_link_to(row[0].rows or {}) if isinstance(row[0], Cell) else "" for row in grid.rows]
    return {"headers": grid.headers, "rows": [list(map(visible_lines, row)) for row in grid.rows], "links": links}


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


class _Frame:
    """Where a chart's steps and scores go, within the template's view box."""

    left, right, top, bottom = 44, 408, 12, 226

    def __init__(self, chart: Chart) -> None:
        bounds = [value for point in chart.points for value in point if value is not None]
        floor, ceiling = min(int(10 * min(bounds)), 9), 10 if max(bounds) == 1 else int(10 * max(bounds)) + 1
        self.tenths = range(floor, ceiling + 1)
        width = (self.right - self.left) / len(chart.steps)
        self.x = {step: round(self.left + (number + 0.5) * width, 1) for number, step in enumerate(chart.steps)}

    def y(self, score: float) -> float:
        return round(self.bottom - (10 * score - self.tenths[0]) / (len(self.tenths) - 1) * (self.bottom - self.top), 1)


# The whole page.

_WEAKEST, _LONGEST_LABEL = 3, 2000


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
    """The sections `first` and `last` go around the overview. The `lead` is followed by what is known of the `best`.

    The rows shown at first are the first run's, or the questions that changed between a `pair` of runs.
    """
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
    cards, rows_note = packed_cards(
        runs,
        questions,
        runs=list(short_names.items()),
        pair=pair,
        pairs=[[a, b, _grid_record(grid)] for (a, b), grid in _pair_grids(runs, questions, seed).items()],
    )
    return _rendered(
        cards,
        title=f"{runs[names[0]].benchmark.title}: {subject}",
        lead=[*lead, *_findings(runs, best, needs_names=several)],
        warnings=list(_linked_warnings(runs, warnings)),
        messages=warning_lines(warnings, verbose=True),
        sections=[*first, overview, *last],
        rows_note=rows_note,
        runs=runs,
    )


def _rendered(cards: str, **values: object) -> str:
    import jinja2
    from markupsafe import Markup

    def printed(value: object) -> object:
        is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
        return visible_lines(shortened(str(value), _LONGEST_LABEL)) if is_plain_text else value

    folder = resources.files("lbmetrics.results") / "templates"
    files = ("page.html", "page.css", "tables.js", "rows.js")
    template, style, *scripts = ((folder / name).read_text(encoding="utf-8") for name in files)
    script = "\n".join(scripts)
    environment = jinja2.Environment(autoescape=True, finalize=printed, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(frame=_Frame, link=_link_to, percent=percent, interval=interval)
    return environment.from_string(template).render(
        values,
        cards=Markup(cards),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _link_to(rows: Mapping[str, str]) -> str:
    return "#" + urlencode(rows, errors="backslashreplace")


def _findings(runs: Mapping[str, Run], best: str, *, needs_names: bool) -> Iterator[str]:
    """Whether the runs are comparable with published ones, and what else is known of the best one."""
    names = names_by_value({name: run.comparability.sentence for name, run in runs.items()})
    for sentence, run_names in names.items():
        if run_names == [best] and runs[best].leaderboard_range and not runs[best].objections_without_t4:
            subject = f"The overall score of {best}"  # its figure without T4 is comparable, and stands just above
        elif not needs_names:
            subject = "It"
        elif len(run_names) == 1:
            subject = run_names[0]
        else:
            subject = "Each" if len(names) == 1 else f"Each of {some(run_names)}"
        yield subject + sentence.removeprefix("It")
    run = runs[best]
    if estimate := " ".join(leaderboard_sentences(run.leaderboard_range, run.leaderboard_estimate)):
        yield f"{best}: {estimate}" if needs_names else estimate
    if length := effective_length_sentence(run):
        yield f"{best}: {length}" if needs_names else length
    scores = {task: run.sheet.mean_of(questions) for task, questions in _questions_by_topic(run).items()}
    below_best = [task for task in sorted(scores, key=scores.__getitem__) if scores[task] < max(scores.values())]
    if weakest := [f"{run.benchmark.task_title(task)} ({100 * scores[task]:.1f})" for task in below_best[:_WEAKEST]]:
        *others, last = weakest
        yield f"{best} scores lowest on {', '.join(others)}{' and ' if others else ''}{last}."


def _linked_warnings(runs: Mapping[str, Run], warnings: Sequence[Notice]) -> Iterator[Cell]:
    """A warning that counts rows links to those of the run that it costs most."""
    code_of_line = {warning.summary: warning.code for warning in warnings}
    for line in warning_lines(warnings):
        code = code_of_line.get(line, "")
        costs = {
            name: c.cost or 0 for name, run in runs.items() for c in run.checks if c.code == code and c.rows is not None
        }
        link = {"run": max(costs, key=costs.__getitem__), "warning": code} if costs else None
        yield Cell(line, rows=link)
