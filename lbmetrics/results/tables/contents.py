"""What a table holds, worked out once from its runs and the caller's choices. Every format is made from this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lbmetrics.base.notices import Notice
from lbmetrics.discovery.run_names import shown_names
from lbmetrics.results.renaming import Renaming
from lbmetrics.results.tables.baselines import fill_differences, set_baselines
from lbmetrics.results.tables.labels import group_fields, misfits, models_of, read_labels
from lbmetrics.results.tables.plan import AVERAGE, Key, Plan, columns_of, plan_for
from lbmetrics.results.tables.rows import Row, best_first, fill_entries
from lbmetrics.runs.run import Run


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
class Contents:
    choices: Choices
    plan: Plan
    rows: Sequence[Row]
    hidden_rows: Sequence[Row]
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
        return {row.name: row.run for row in self.rows if not row.run.is_summary}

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


def contents_of(runs: Mapping[str, Run], choices: Choices) -> Contents:
    benchmark = next(iter(runs.values())).benchmark
    scored = [run for run in runs.values() if not run.is_summary]
    plan, names = plan_for(benchmark, scored, choices.by, choices.columns, choices.mean)
    rows = [_row(new, old, runs[old], plan) for old, new in choices.renaming.of_all(runs).items()]
    columns = columns_of(plan, [row.averages for row in rows], names, also=plan.tasks if choices.columns else ())
    keys = [*columns, *plan.closing_keys]
    notices = list(fill_entries(rows, plan, keys))
    fields, baseline = list[str](), None
    if choices.label:
        fields = read_labels(rows, choices.label, choices.renaming)
        notices += misfits(rows, choices.label)
    if choices.baseline is not None:
        baseline, untested = set_baselines(rows, choices.baseline, choices.renaming)
        notices += untested
        # Before `top`, since choosing the best runs must not make their differences look surer.
        fill_differences(rows, plan, keys)
    is_by_mode = choices.by == "paper" and not (baseline or fields) and any(row.mode for row in rows)
    shown = rows if choices.top is None else _top(rows, choices.top, is_by_mode)
    return Contents(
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


def _row(name: str, name_as_found: str, run: Run, plan: Plan) -> Row:
    row = Row(name, run, plan.averages(run), name_as_found)
    if not run.is_summary and (narrowed := plan.narrowed(run)):
        row.effective_length = narrowed.sheet.effective_length
    return row


def _top(rows: Sequence[Row], count: int, is_by_mode: bool) -> list[Row]:
    """The runs of the best lines, the best first. Their baselines stay too, as do predictions beside summaries."""
    rows = best_first(rows)
    line_of = models_of(rows) if is_by_mode else {row.name: row.name for row in rows}
    best_lines = list(dict.fromkeys(line_of[row.name] for row in rows))[:count]
    has_summaries = any(row.run.is_summary for row in rows)
    kept = [row for row in rows if line_of[row.name] in best_lines or (has_summaries and not row.run.is_summary)]
    baselines = [row.baseline for row in kept]
    return [row for row in rows if row in kept or row in baselines]
