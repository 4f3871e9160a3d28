"""The page of one or more runs."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from lbmetrics.formats.document import Grid
from lbmetrics.formats.page import Page, Section, as_page
from lbmetrics.runs.cards import cards_of
from lbmetrics.runs.overview import heat_map, length_charts
from lbmetrics.runs.scored import ScoredRun

_MOST_CURVES, _MOST_HEAT_MAPS = 6, 4


def page_of(
    runs: Mapping[str, ScoredRun],
    keys: Mapping[str, Sequence[Hashable]],
    seed: int,
    *,
    lead: Sequence[str],
    first: Sequence[Section] = (),
    last: Sequence[Section] = (),
    difference_maps: Sequence[Grid] = (),
    warnings: Sequence[str] = (),
    pair: Sequence[str] = (),
) -> str:
    """`keys` tell each row's question across the runs. The sections `first` and `last` go around the overview."""
    names, several = list(runs), len(runs) > 1
    maps = [heat_map(name if several else "", runs[name], {"run": name}) for name in names[:_MOST_HEAT_MAPS]]
    notes = ["Click a cell for its rows. A cell rests on few questions, so read patterns and not single cells."]
    if len(runs) > _MOST_HEAT_MAPS:
        notes.append(f"The first {_MOST_HEAT_MAPS} runs have heat maps, and up to {_MOST_CURVES} have curves.")
    charts = length_charts({name: runs[name] for name in names[:_MOST_CURVES]}, seed)
    own_warnings = [
        f"{name}: {notice}" if several else str(notice) for name, run in runs.items() for notice in run.warnings
    ]
    benchmark = runs[names[0]].benchmark.title
    return as_page(
        Page(
            f"{benchmark}: {', '.join(names)}" if len(names) <= _MOST_HEAT_MAPS else f"{benchmark}: {len(names)} runs",
            lead,
            [*warnings, *own_warnings],
            [*first, Section("Task by length", [*difference_maps, *maps], charts, notes), *last],
            {name: run.signature for name, run in runs.items()},
            *cards_of(runs, keys),
            pair,
        )
    )
