"""How each two of a page's runs differ, overall and by task, as a comparison of those two alone would give it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, islice, product

import numpy as np

from lbmetrics.formats.document import Cell, Grid
from lbmetrics.results.page.overview import rows_behind
from lbmetrics.results.pairing import on_shared_questions
from lbmetrics.results.pairs import PAIR_HEADERS, Pair, corrected, pair_cells, pairs_between, turned_round
from lbmetrics.rows.labels import Positions
from lbmetrics.runs.run import Run
from lbmetrics.statistics.averages import OVERALL
from lbmetrics.suites.benchmark import Benchmark

# The pairs grow as the square of the runs, and each set of questions must be lined up with each other one.
_MOST_RUNS, _MOST_LINE_UPS = 30, 40


def pair_grids(runs: Mapping[str, Run], questions: Mapping[str, Positions], seed: int) -> dict[tuple[str, str], Grid]:
    """For both orders of each two runs. Past the limits, the first runs are the ones that get theirs."""
    alike: dict[object, list[str]] = {}
    for name, run in islice(runs.items(), _MOST_RUNS):
        alike.setdefault((run.settings, np.unique(questions[name]).tobytes()), []).append(name)
    pairs_by_names: dict[tuple[str, str], list[Pair]] = {}
    for ours, theirs in islice(combinations_with_replacement(alike.values(), 2), _MOST_LINE_UPS):
        names = list(combinations(ours, 2) if ours is theirs else product(ours, theirs))
        for pair in _pairs({name: runs[name] for name in (*ours, *theirs)}, names, seed) if names else ():
            pairs_by_names.setdefault((pair.a, pair.b), []).append(pair)
    benchmark, grids = next(iter(runs.values())).benchmark, {}
    for (a, b), (overall, *by_task) in pairs_by_names.items():
        pairs = [overall, *corrected(by_task)]
        grids[a, b] = _grid(pairs, benchmark)
        grids[b, a] = _grid(list(map(turned_round, pairs)), benchmark)
    return grids


def _pairs(runs: Mapping[str, Run], names: Sequence[tuple[str, str]], seed: int) -> Iterator[Pair]:
    if not (shared := on_shared_questions(runs)):
        return
    benchmark = next(iter(shared.values())).benchmark
    wanted = (OVERALL, *benchmark.breakdowns_for(benchmark.reporting.topic_column))
    averages = {
        name: [average for average in run.averages if average.breakdown in wanted] for name, run in shared.items()
    }
    yield from pairs_between(averages, names, seed)


def _grid(pairs: Sequence[Pair], benchmark: Benchmark) -> Grid:
    rows = [(figure_cell(pair, benchmark), *pair_cells(pair, benchmark)) for pair in pairs]
    return Grid((benchmark.heading(pairs[-1].breakdown), *PAIR_HEADERS), rows)


def figure_cell(pair: Pair, benchmark: Benchmark) -> Cell:
    """The figure's title, which leads to the questions that changed in it."""
    behind = {"run": pair.a, "against": pair.b, **rows_behind(benchmark, pair.breakdown, pair.name)}
    return Cell(benchmark.figure_title(pair.breakdown, pair.name), rows=behind)
