"""What a table reads from its runs' names: new names, labels, baselines, and the groups of runs that compete."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.runs.storage import RunOrSummary, mode_of

# New names for runs, or for words in their names.

Renames = Mapping[str, str] | Sequence[str] | None
"""New names by the old, or texts of the form OLD=NEW."""


@dataclass(frozen=True)
class Renaming:
    names: Mapping[str, str] = field(default_factory=dict)
    """For an old name that is a whole run's. It renames that run alone."""
    words: Mapping[str, str] = field(default_factory=dict)
    """For any other, such as a method's. It is replaced wherever it stands as whole words."""

    def of_name(self, name: str) -> str:
        return self.of_words(self.names.get(name, name))

    def of_words(self, text: str) -> str:
        return _as_words(self.words).sub(lambda found: self.words[found[0]], text) if self.words else text

    def of_labels(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {name: self.of_words(value) for name, value in labels.items()}

    def of_all(self, names: Iterable[str]) -> dict[str, str]:
        """Each run's new name. Two runs may not get the same one."""
        old_by_new: dict[str, str] = {}
        for name in names:
            if (other := old_by_new.setdefault(new := self.of_name(name), name)) != name:
                raise InputError(f"{other} and {name} would both be named {brief(new)}. Give each a name of its own.")
        return {old: new for new, old in old_by_new.items()}


def renaming_for(asked: Renames, names: Collection[str]) -> Renaming:
    """Refuses an old name that no run has."""
    if not isinstance(asked, Mapping):
        asked = dict(_split(text, names) for text in ([asked] if isinstance(asked, str) else asked or ()))
    for old, new in asked.items():
        if not (isinstance(old, str) and isinstance(new, str) and old and new.strip()):
            raise InputError(f"Cannot rename {brief(old)} to {brief(new)}. Give an old and a new name, as OLD=NEW.")
        if not _is_in(old, names):
            hint = f"{suggest(old, names)} The runs are {some(names, 12)}."
            raise InputError(f"Cannot rename {brief(old)}, which is no run's name and no word in one.{hint}")
    return Renaming(
        names={old: new for old, new in asked.items() if old in names},
        words={old: new for old, new in asked.items() if old not in names},
    )


def _split(text: str, names: Collection[str]) -> tuple[str, str]:
    """A name may hold "=" itself, as lr=0.1 does, so OLD is the longest start that a run has."""
    parts = str(text).split("=")
    ways = [("=".join(parts[:cut]), "=".join(parts[cut:])) for cut in range(1, max(len(parts), 2))]
    return next((way for way in reversed(ways) if _is_in(way[0], names)), ways[0])


def _is_in(old: str, names: Collection[str]) -> bool:
    return any(map(_as_words([old]).search, names))


def _as_words(texts: Iterable[str]) -> re.Pattern[str]:
    """The longest text is tried first. A number's decimals are no word of their own."""
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?!(?<=\d\.)\d)(?:{choices})(?![^\W_])(?!(?<=\d)\.\d)")


# Labels, such as the method and the budget.

_FIELD = re.compile(r"\{([A-Za-z]\w*)\}")
_UNITS = {"": 1, "%": 1, "k": 1024, "m": 1024**2}


@dataclass(frozen=True, eq=False)
class TableRow:
    run: RunOrSummary
    name: str
    name_as_found: str
    """Before any renaming."""
    labels: Mapping[str, str]
    """Empty if the name does not fit the pattern, as the full cache's often does not."""
    is_shown_by_name: bool
    """False when the label columns replace the name."""

    @property
    def mode(self) -> str:
        return mode_of(self.run.first_file)


def rows_of(runs: Mapping[str, RunOrSummary], renaming: Renaming, pattern: str | None) -> list[TableRow]:
    rows = []
    for old, new in renaming.of_all(runs).items():
        # Words are renamed after they are read, since a new one such as "w/o RoPE" may not fit the pattern.
        before = _labels_in(renaming.names.get(old, old), pattern)
        renamed = renaming.of_labels(before)
        labels = renamed if renamed != before else _labels_in(new, pattern)
        # A run whose new name does not fit keeps its place among the labels, and shows that name.
        rows.append(TableRow(runs[old], new, old, labels or renaming.of_labels(_labels_in(old, pattern)), not labels))
    if pattern and not any(row.labels for row in rows):
        raise InputError(f"The label {brief(pattern)} fits no run's name: {some((row.name for row in rows), 12)}.")
    return rows


def _labels_in(name: str, pattern: str | None) -> dict[str, str]:
    if not pattern:
        return {}
    parts = _FIELD.split(pattern)  # every second entry is a field
    if not (fields := parts[1::2]) or len(set(fields)) < len(fields):
        raise InputError(f"The label {brief(pattern)} needs fields, each named once, as in '{{method}}_{{budget}}'.")
    body = "".join(f"(?P<{part}>[^/]+)" if index % 2 else re.escape(part) for index, part in enumerate(parts))
    found = re.fullmatch(f"(?:(.*)/)?{body}", name)
    return {**({"folder": found[1]} if found[1] else {}), **found.groupdict()} if found else {}


def fields_of(rows: Iterable[TableRow]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.labels))


def models_of(rows: Sequence[TableRow]) -> dict[TableRow, str]:
    """Each run's name without its mode. Two runs of one model in one mode keep their whole names."""
    models = {
        row: re.sub(rf"(^|/){row.mode}(_[^/]*)?$", "", row.name) or Path(row.run.first_file).resolve().parent.name
        for row in rows
        if row.mode
    }
    uses = Counter((model, row.mode) for row, model in models.items())
    return {row: models[row] if row.mode and uses[models[row], row.mode] == 1 else row.name for row in rows}


def budget_number(text: str) -> float | None:
    found = re.fullmatch(r"[a-z]?(\d+(?:\.\d+)?)([km%]?)", text.lower())
    return float(found[1]) * _UNITS[found[2]] if found else None


def group_fields(fields: Sequence[str]) -> list[str]:
    """Methods compete at one budget, and on one model if there are several. The budget's field comes last."""
    if not fields:
        return []
    budget = "budget" if "budget" in fields else fields[-1]
    models = [name for name in ("model", "folder") if name in fields and name != budget]
    return [*models[: max(len(fields) - 2, 0)], budget]


def groups_of(rows: Sequence[TableRow], fields: Sequence[str]) -> list[list[TableRow]]:
    """Model by model, the runs with no number for a budget and then each budget from the smallest."""
    if not fields:
        return [list(rows)]
    *model_fields, budget = group_fields(fields)
    model_of = {row: tuple(row.labels.get(name, "") for name in model_fields) for row in rows if row.labels}
    models = list(dict.fromkeys(model_of.values()))

    def place(row: TableRow) -> tuple[int, float, str]:
        # A run without labels, such as llama/full, goes with the longest model name that its name contains.
        held = [model for model in models if all(part in row.name for part in model)]
        model = model_of.get(row) or max(held, key=lambda model: len("".join(model)), default=None)
        text = row.labels.get(budget, "")
        number = budget_number(text)
        return -1 if model is None else models.index(model), -1 if number is None else number, text

    in_order = sorted(rows, key=place)
    return [list(group) for _, group in groupby(in_order, place)] if len(fields) > 1 else [in_order]


# Which run each run is tested against.


class Baselines(NamedTuple):
    by_row: Mapping[TableRow, TableRow] = {}
    title: str | None = None
    """A run's name or FIELD=VALUE, as the table spells it."""
    notices: Sequence[Notice] = ()


def find_baselines(rows: Sequence[TableRow], wanted: str, renaming: Renaming) -> Baselines:
    """`wanted` is a run or FIELD=VALUE."""
    named = _rows_named(rows, wanted) or _rows_named(rows, renaming.of_name(wanted))
    if len(named) == 1:
        return Baselines({row: named[0] for row in rows if row is not named[0]}, named[0].name)
    field, equals, value = (part.strip() for part in wanted.partition("="))
    fields = fields_of(rows)
    if equals and field in fields:
        return _baselines_by_label(rows, field, value, renaming)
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


def _baselines_by_label(rows: Sequence[TableRow], field: str, wanted: str, renaming: Renaming) -> Baselines:
    values = list(dict.fromkeys(row.labels[field] for row in rows if field in row.labels))
    in_any_case = (value for value in values if value.lower() == wanted.lower())
    if not (value := next((text for text in (wanted, renaming.of_words(wanted), *in_any_case) if text in values), "")):
        raise InputError(f"No run has {field}={wanted}.{suggest(wanted, values)} There are {some(values, 12)}.")
    others = {row: frozenset({**row.labels, field: ""}.items()) for row in rows if row.labels}
    baselines: dict[frozenset[tuple[str, str]], TableRow] = {}
    for row in (row for row in others if row.labels.get(field) == value):
        if (twin := baselines.setdefault(others[row], row)) is not row:
            raise InputError(f"{twin.name} and {row.name} have the same labels. Exclude one, or rename it.")
    by_row = {row: baselines[labels] for row, labels in others.items() if baselines.get(labels, row) is not row}
    if not by_row:
        raise InputError(
            f"No run shares its other labels with one that has {field}={value}. "
            f"To test every run against one, give its name, as in --baseline {next(iter(baselines.values())).name}."
        )
    untested = [row.name for row in rows if row not in by_row and row not in baselines.values()]
    finding = f"Not tested, since no run with {field}={value} has the same other labels"
    notice = Notice("no_baseline", f"{finding}: {some(untested, 12)}.", summary=f"{finding}: {some(untested, 2)}.")
    return Baselines(by_row, f"{field}={value}", [notice] if untested else [])
