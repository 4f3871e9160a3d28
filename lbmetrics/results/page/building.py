"""The page of one or more runs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from lbmetrics.base.notices import Notice, warning_lines
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.formats.document import Cell, Document, Grid, RowList
from lbmetrics.formats.page import as_page
from lbmetrics.results.page.cards import cards_of
from lbmetrics.results.page.opening import comparable, leaderboard, weakest
from lbmetrics.results.page.overview import heat_map, length_charts
from lbmetrics.results.page.pair_grids import pair_grids
from lbmetrics.results.pairing import question_numbers
from lbmetrics.runs.run import Run

_MOST_CURVES, _MOST_HEAT_MAPS = 6, 4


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
    """The sections `first` and `last` go around the overview.

    The `lead` is followed by whether the runs are comparable with published ones, and by the `best` run's weak tasks.
    """
    names, several = list(runs), len(runs) > 1 or has_summaries
    short_names = shown_names(names)
    maps = [
        heat_map(short_names[name] if several else "", runs[name], {"run": name}) for name in names[:_MOST_HEAT_MAPS]
    ]
    notes = ["Click a cell for its rows. A cell rests on few questions, so read patterns and not single cells."]
    if len(runs) > _MOST_HEAT_MAPS:
        notes.append(f"The first {_MOST_HEAT_MAPS} runs have heat maps, and up to {_MOST_CURVES} have curves.")
    charts, curve_notes = length_charts({short_names[name]: runs[name] for name in names[:_MOST_CURVES]}, seed)
    benchmark = runs[names[0]].benchmark.title
    overview = Document("Task by length", [*difference_maps, *maps], [*notes, *curve_notes], charts=charts)
    page = Document(
        f"{benchmark}: {', '.join(names)}" if len(names) <= _MOST_HEAT_MAPS else f"{benchmark}: {len(names)} runs",
        warnings=list(_linked_warnings(runs, warnings)),
        lead=[
            *lead,
            *comparable(runs, needs_names=several),
            *leaderboard(best if several else "", runs[best]),
            *weakest(best, runs[best]),
        ],
        sections=[*first, overview, *last],
        rows=_row_list(runs, short_names, pair, seed),
        signatures={name: run.signature for name, run in runs.items()},
    )
    return as_page(page)


def _row_list(runs: Mapping[str, Run], short_names: Mapping[str, str], pair: Sequence[str], seed: int) -> RowList:
    questions = question_numbers(runs)
    return RowList(
        cards_of(runs, questions),
        total=sum(len(run.table) for run in runs.values()),
        runs=short_names,
        pair=pair,
        pair_grids=pair_grids(runs, questions, seed),
    )


def _linked_warnings(runs: Mapping[str, Run], warnings: Sequence[Notice]) -> Iterator[Cell]:
    """A warning that counts rows links to those of the run that it costs most."""
    files = {origin.file for run in runs.values() for origin in run.table.origin.values}
    folders = {folder for file in files for folder in PurePath(file).parents if len(folder.parts) > 1}
    code_of_line = {warning.message: warning.code for warning in warnings}
    for line in warning_lines(warnings):
        code = code_of_line.get(line, "")
        costs = {
            name: c.cost or 0 for name, run in runs.items() for c in run.checks if c.code == code and c.rows is not None
        }
        link = {"run": max(costs, key=costs.__getitem__), "warning": code} if costs else None
        yield Cell(_without_folders(line, folders), rows=link)


def _without_folders(text: str, folders: set[PurePath]) -> str:
    """A page is passed around, so it should not tell where its input was kept."""
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        text = text.replace(f"{folder}{os.sep}", "")
    return text
