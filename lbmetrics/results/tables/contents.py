"""What a table holds: its rows, and their differences from their baselines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.pairing import on_shared_questions
from lbmetrics.results.pairs import Pair, corrected, pairs_between
from lbmetrics.results.tables.cells import (
    AVERAGE,
    BaselineDifference,
    Key,
    Plan,
    TableRow,
    best_first,
    columns_of,
    plan_for,
    score_cells,
)
from lbmetrics.results.tables.names import Renaming, RunLabels, group_fields, label_warnings, models_of, read_labels
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage import RunOrSummary, without_summaries

# Which run each of a table's runs is tested against, and how it differs from that one.


class Baselines(NamedTuple):
    title: str
    """A run's name or FIELD=VALUE, as the table spells it."""
    by_row: Mapping[TableRow, TableRow]
    notices: Sequence[Notice] = ()


def find_baselines(rows: Sequence[TableRow], wanted: str, renaming: Renaming) -> Baselines:
    """`wanted` is a run or FIELD=VALUE."""
    named = _rows_named(rows, wanted) or _rows_named(rows, renaming.of_name(wanted))
    field, equals, value = (part.strip() for part in wanted.partition("="))
    fields = list(dict.fromkeys(name for row in rows for name in row.labels))
    if len(named) == 1:
        return Baselines(named[0].name, {row: named[0] for row in rows if row is not named[0]})
    if equals and field in fields:
        return _baselines_by_label(rows, field, _value_named(rows, field, value, renaming))
    names = [row.name for row in named or rows]
    problem = f"{'fits several runs' if named else 'is none of the runs'}: {some(names, 12)}.{suggest(wanted, names)}"
    if equals:
        known = f"The label's fields are {some(fields)}." if fields else "Pass --label, as in '{method}_{budget}'."
        problem += f" For FIELD=VALUE, the label must have the field {brief(field)}. {known}"
    elif holders := [name for name in fields if any(row.labels.get(name) == wanted for row in rows)]:
        problem += f" To test each run against the one with its other labels, pass --baseline {holders[0]}={wanted}."
    raise InputError(f"The baseline {brief(wanted)} {problem}")


def _rows_named(rows: Sequence[TableRow], wanted: str) -> list[TableRow]:
    """By the whole name, by a part of it, or by a path that ends with it."""
    path = wanted.rstrip("/")
    exact = [row for row in rows if path in (row.name, row.name_as_found)]
    return exact or [row for row in rows if wanted.lower() in row.name.lower() or path.endswith(f"/{row.name}")]


def _value_named(rows: Sequence[TableRow], field: str, wanted: str, renaming: Renaming) -> str:
    values = list(dict.fromkeys(row.labels[field] for row in rows if field in row.labels))
    exact = [value for value in (wanted, renaming.of_words(wanted)) if value in values]
    found = exact[:1] or [value for value in values if value.lower() == wanted.lower()]
    if len(found) != 1:
        raise InputError(f"No run has {field}={wanted}.{suggest(wanted, values)} There are {some(values, 12)}.")
    return found[0]


def _baselines_by_label(rows: Sequence[TableRow], field: str, value: str) -> Baselines:
    def other_labels(row: TableRow) -> frozenset[tuple[str, str]]:
        return frozenset(label for label in row.labels.items() if label[0] != field)

    baselines: dict[frozenset[tuple[str, str]], TableRow] = {}
    for row in (row for row in rows if row.labels.get(field) == value):
        if (twin := baselines.setdefault(other_labels(row), row)) is not row:
            raise InputError(f"{twin.name} and {row.name} have the same labels. Exclude one, or rename it.")
    others = [row for row in rows if row.labels.get(field) != value]
    by_row = {row: baselines[other_labels(row)] for row in others if row.labels and other_labels(row) in baselines}
    untested = [row.name for row in others if row not in by_row]
    if len(untested) == len(others):
        example = next(iter(baselines.values())).name
        raise InputError(
            f"No run shares its other labels with one that has {field}={value}. "
            f"To test every run against one, give its name, as in --baseline {example}."
        )
    text = f"Not tested, since no run with {field}={value} has the same other labels: {some(untested, 12)}."
    return Baselines(f"{field}={value}", by_row, [Notice("no_baseline", text)] if untested else [])


def with_differences(
    rows: Sequence[TableRow], baselines: Mapping[TableRow, TableRow], plan: Plan, keys: Sequence[Key]
) -> list[TableRow]:
    """The rows with their baselines. All averages are corrected as one family, and all other figures as another."""
    pairs = [pair for row, baseline in baselines.items() for pair in pairs_with_baseline(row, baseline, plan, keys)]
    averages = [pair for pair in pairs if (pair.breakdown, pair.name) == AVERAGE]
    others = [pair for pair in pairs if (pair.breakdown, pair.name) != AVERAGE]
    tested = {(pair.a, (pair.breakdown, pair.name)): pair for pair in (*corrected(averages), *corrected(others))}

    def difference(row: TableRow, baseline: TableRow, key: Key) -> BaselineDifference | None:
        if pair := tested.get((row.name, key)):
            return BaselineDifference(pair.difference, pair.p_value, pair.significant)
        ours, theirs = row.cells[key], baseline.cells.get(key)
        if key in keys and theirs and ours.is_ranked and theirs.is_ranked:
            return BaselineDifference(ours.score - theirs.score)
        return None

    def compared(row: TableRow, baseline: TableRow) -> TableRow:
        cells = {key: replace(cell, difference=difference(row, baseline, key)) for key, cell in row.cells.items()}
        return replace(row, cells=cells, baseline=baseline)

    return [compared(row, baselines[row]) if row in baselines else row for row in rows]


def pairs_with_baseline(
    row: TableRow, baseline: TableRow, plan: Plan, keys: Sequence[Key], seed: int | None = None
) -> Iterator[Pair]:
    """A run against its baseline, on each figure that can be paired. Without a seed there are no intervals."""
    if not (shared := shared_runs(row, baseline)):
        return
    ours, theirs = map(plan.averages, shared)
    known = [key for key in _comparable(row, baseline, keys) if key in ours and key in theirs]
    both = [key for key in known if ours[key].strata and theirs[key].strata]
    averages = {row.name: [ours[key] for key in both], baseline.name: [theirs[key] for key in both]}
    yield from pairs_between(averages, [(row.name, baseline.name)], seed)


def shared_runs(row: TableRow, baseline: TableRow) -> list[Run]:
    """Both runs on the questions that they share, unless there are none."""
    if isinstance(row.run, Run) and isinstance(baseline.run, Run):
        return list(on_shared_questions({row.name: row.run, baseline.name: baseline.run}).values())
    return []


def _comparable(row: TableRow, baseline: TableRow, keys: Sequence[Key]) -> list[Key]:
    known = [key for key in keys if row.score(key) is not None and baseline.score(key) is not None]
    return [key for key in known if row.cells[key].is_unlike == baseline.cells[key].is_unlike]


# What a table holds, worked out once from its runs and the caller's choices. Every format is made from this.


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The keywords of `table` that shape it. That function describes them."""

    by: str | None = None
    columns: Sequence[str] = ()
    mean: str | None = None
    baseline: str | None = None
    label: str | None = None
    renaming: Renaming = field(default_factory=Renaming)
    top: int | None = None
    bare: bool = False
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class TableContents:
    choices: Choices
    plan: Plan
    rows: Sequence[TableRow]
    hidden_rows: Sequence[TableRow]
    """Those that `top` left out."""
    columns: Sequence[Key]
    fields: Sequence[str]
    """Those of the label."""
    baseline: str | None
    """A run's name, or FIELD=VALUE."""
    is_by_mode: bool
    """Whether a model's runs with and without thinking share a line."""
    notices: Sequence[Notice]

    @property
    def keys(self) -> list[Key]:
        return [*self.columns, *self.plan.closing_keys]

    @property
    def scored_runs(self) -> dict[str, Run]:
        return without_summaries({row.name: row.run for row in self.rows})

    @cached_property
    def short_names(self) -> dict[str, str]:
        """Without the part that all names share. Whatever a renaming put into a name stays."""
        as_found, names = shown_names([row.name_as_found for row in self.rows]), {}
        for row in self.rows:
            short_name = as_found[row.name_as_found]
            renamed = self.choices.renaming.of_words(short_name)
            names[row.name] = renamed if row.name == row.name_as_found.replace(short_name, renamed) else row.name
        return names if len(set(names.values())) == len(names) else {name: name for name in names}

    @cached_property
    def shared_labels(self) -> dict[str, str]:
        """The model or folder, where all labelled runs have the same one. It then needs no column."""
        labels = [row.labels for row in (*self.rows, *self.hidden_rows) if row.labels]
        models = group_fields(self.fields)[:-1] if len(labels) > 1 else []
        shared = (name for name in models if len({of_run.get(name) for of_run in labels}) == 1)
        return {name: labels[0][name] for name in shared}

    def titles_of(self, keys: Sequence[Key]) -> dict[Key, str]:
        """What a picture calls some figures."""
        titles = {key: self.plan.benchmark.column_titles(*key).title for key in keys}
        uses = Counter(titles.values())
        titles = {key: title if uses[title] == 1 else f"{key[0]} {title}" for key, title in titles.items()}
        return {key: self.plan.average_title if key == AVERAGE else title for key, title in titles.items()}

    def axis_title(self, of_scores: str) -> str:
        return f"Difference from {self.baseline}" if self.baseline else of_scores

    def name_of(self, key: Key) -> str:
        """What programs call a figure."""
        if key == AVERAGE:
            return "average"
        is_shared = sum(name == key[1] for _, name in self.columns) > 1
        return f"{key[0]} {key[1]}" if is_shared else key[1]


def contents_of(runs_as_found: Mapping[str, RunOrSummary], choices: Choices) -> TableContents:
    benchmark = next(iter(runs_as_found.values())).benchmark
    scored = list(without_summaries(runs_as_found).values())
    plan, names = plan_for(benchmark, scored, choices.by, choices.columns, choices.mean)
    new_names = choices.renaming.of_all(runs_as_found)
    runs = {new: runs_as_found[old] for old, new in new_names.items()}
    averages = {name: plan.averages(run) for name, run in runs.items()}
    columns = columns_of(plan, list(averages.values()), names, also=plan.tasks if choices.columns else ())
    keys = [*columns, *plan.closing_keys]
    cells, notices = score_cells(runs, averages, plan, keys)
    if choices.label:
        labels = read_labels(new_names, choices.label, choices.renaming)
    else:
        labels = dict.fromkeys(runs, RunLabels({}, replace_name=False))
    rows = [
        TableRow(
            name=name,
            name_as_found=name_as_found,
            run=runs[name],
            averages=averages[name],
            cells=cells[name],
            labels=labels[name].values,
            is_shown_by_name=not labels[name].replace_name,
        )
        for name_as_found, name in new_names.items()
    ]
    fields, baseline = list(dict.fromkeys(name for row in rows for name in row.labels)), None
    if choices.label:
        notices += label_warnings(rows, choices.label)
    if choices.baseline is not None:
        baseline, baseline_by_row, untested = find_baselines(rows, choices.baseline, choices.renaming)
        notices += untested
        # Before `top`, so that Holm's correction counts the hidden runs too.
        rows = with_differences(rows, baseline_by_row, plan, keys)
    is_by_mode = choices.by == "paper" and not (baseline or fields) and any(row.mode for row in rows)
    shown = rows if choices.top is None else _top(rows, choices.top, is_by_mode)
    return TableContents(
        choices=choices,
        plan=plan,
        rows=shown,
        hidden_rows=[row for row in rows if row not in shown],
        columns=columns,
        fields=fields,
        baseline=baseline,
        is_by_mode=is_by_mode,
        notices=notices,
    )


def _top(rows: Sequence[TableRow], count: int, is_by_mode: bool) -> list[TableRow]:
    """The runs of the best lines, the best first. Their baselines stay too, as do predictions beside summaries."""
    rows = best_first(rows)
    line_of = models_of(rows) if is_by_mode else {row.name: row.name for row in rows}
    best_lines = list(dict.fromkeys(line_of[row.name] for row in rows))[:count]
    has_summaries = not all(row.has_rows for row in rows)
    kept = [row for row in rows if line_of[row.name] in best_lines or (has_summaries and row.has_rows)]
    baselines = [row.baseline for row in kept]
    return [row for row in rows if row in kept or row in baselines]
