"""The page of one or more runs."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import PurePath

from lbmetrics.base.notices import some
from lbmetrics.formats.document import Cell, Grid
from lbmetrics.formats.page import Page, Section, as_page
from lbmetrics.runs.cards import cards_of
from lbmetrics.runs.lead import comparable, weakest
from lbmetrics.runs.overview import heat_map, length_charts
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.runs.warned_rows import warned_rows

_MOST_CURVES, _MOST_HEAT_MAPS = 6, 4


def page_of(
    runs: Mapping[str, ScoredRun],
    keys: Mapping[str, Sequence[Hashable]],
    seed: int,
    *,
    lead: Sequence[str],
    best: str,
    first: Sequence[Section] = (),
    last: Sequence[Section] = (),
    difference_maps: Sequence[Grid] = (),
    warnings: Sequence[str] = (),
    pair: Sequence[str] = (),
) -> str:
    """`keys` tell each row's question across the runs. The sections `first` and `last` go around the overview.

    The `lead` is followed by whether the runs are comparable with published ones, and by the `best` run's weak tasks.
    """
    names, several = list(runs), len(runs) > 1
    maps = [heat_map(name if several else "", runs[name], {"run": name}) for name in names[:_MOST_HEAT_MAPS]]
    notes = ["Click a cell for its rows. A cell rests on few questions, so read patterns and not single cells."]
    if len(runs) > _MOST_HEAT_MAPS:
        notes.append(f"The first {_MOST_HEAT_MAPS} runs have heat maps, and up to {_MOST_CURVES} have curves.")
    charts, curve_notes = length_charts({name: runs[name] for name in names[:_MOST_CURVES]}, seed)
    benchmark = runs[names[0]].benchmark.title
    return as_page(
        Page(
            f"{benchmark}: {', '.join(names)}" if len(names) <= _MOST_HEAT_MAPS else f"{benchmark}: {len(names)} runs",
            [*lead, *comparable(runs), *weakest(best, runs[best])],
            list(_warnings(runs, warnings)),
            [*first, Section("Task by length", [*difference_maps, *maps], charts, [*notes, *curve_notes]), *last],
            {name: run.signature for name, run in runs.items()},
            *cards_of(runs, keys),
            pair,
        )
    )


def _warnings(runs: Mapping[str, ScoredRun], of_all: Sequence[str]) -> Iterator[str]:
    """A warning that counts rows links to them. Any other is given once, with the names of the runs that have it."""
    files = {origin.file for run in runs.values() for origin in run.table.origin.values}
    folders = {folder for file in files for folder in PurePath(file).parents if len(folder.parts) > 1}
    yield from (_without_folders(text, folders) for text in of_all)
    shared: dict[str, list[str]] = {}
    for name, run in runs.items():
        linked = warned_rows(run)
        for notice in run.warnings:
            text = _without_folders(notice.message, folders)
            if notice.code in linked:
                yield Cell(f"{name}: {text}" if len(runs) > 1 else text, rows={"run": name, "warning": notice.code})
            else:
                shared.setdefault(text, []).append(name)
    yield from (f"{some(names)}: {text}" if len(runs) > 1 else text for text, names in shared.items())


def _without_folders(text: str, folders: set[PurePath]) -> str:
    """A page is passed around, so it should not tell where its input was kept."""
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        text = text.replace(f"{folder}{os.sep}", "")
    return text
