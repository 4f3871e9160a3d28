"""What a table holds, worked out once from its runs and the caller's choices. Every format is made from this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lbmetrics.base.notices import Notice
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.results.renaming import Renaming
from lbmetrics.results.tables.baselines import find_baselines, with_differences
from lbmetrics.results.tables.labels import RunLabels, group_fields, misfits, models_of, read_labels
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan, columns_of, plan_for
from lbmetrics.results.tables.rows import TableRow, best_first, score_cells
from lbmetrics.runs.run import Run
from lbmetrics.runs.storage.published import RunOrSummary, without_summaries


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
            effective_length=_effective_length(runs[name], plan),
            labels=labels[name].values,
            is_shown_by_name=not labels[name].replace_name,
        )
        for name_as_found, name in new_names.items()
    ]
    fields, baseline = list(dict.fromkeys(name for row in rows for name in row.labels)), None
    if choices.label:
        notices += misfits(rows, choices.label)
    if choices.baseline is not None:
        baseline, baseline_by_row, untested = find_baselines(rows, choices.baseline, choices.renaming)
        notices += untested
        # Before `top`, since choosing the best runs must not make their differences look surer.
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


def _effective_length(run: RunOrSummary, plan: Plan) -> str | None:
    narrowed = plan.narrowed(run) if isinstance(run, Run) else None
    return narrowed.sheet.effective_length if narrowed else None


def _top(rows: Sequence[TableRow], count: int, is_by_mode: bool) -> list[TableRow]:
    """The runs of the best lines, the best first. Their baselines stay too, as do predictions beside summaries."""
    rows = best_first(rows)
    line_of = models_of(rows) if is_by_mode else {row.name: row.name for row in rows}
    best_lines = list(dict.fromkeys(line_of[row.name] for row in rows))[:count]
    has_summaries = not all(row.has_rows for row in rows)
    kept = [row for row in rows if line_of[row.name] in best_lines or (has_summaries and row.has_rows)]
    baselines = [row.baseline for row in kept]
    return [row for row in rows if row in kept or row in baselines]
