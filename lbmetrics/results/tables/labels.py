"""Fields, such as the method and the budget, read from the runs' names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief
from lbmetrics.results.renaming import Renaming
from lbmetrics.results.tables.rows import TableRow

_FIELD = re.compile(r"\{([A-Za-z]\w*)\}")
_UNITS = {"": 1, "%": 1, "k": 1024, "m": 1024**2}


class RunLabels(NamedTuple):
    values: Mapping[str, str]
    replace_name: bool
    """Whether the values say all that the run's name does, which a renamed run's may not."""


def read_labels(new_names: Mapping[str, str], pattern: str, renaming: Renaming) -> dict[str, RunLabels]:
    """Each run's labels, by its new name. A name that does not fit, as the full cache's often does not, has none."""
    parts = _FIELD.split(pattern)  # every second entry is a field
    fields = parts[1::2]
    if not fields or len(set(fields)) < len(fields):
        raise InputError(f"The label {brief(pattern)} needs fields, each named once, as in '{{method}}_{{budget}}'.")
    body = "".join(f"(?P<{part}>[^/]+)" if index % 2 else re.escape(part) for index, part in enumerate(parts))

    def labels_in(name: str) -> dict[str, str]:
        found = re.fullmatch(f"(?:(.*)/)?{body}", name)
        return {**({"folder": found[1]} if found[1] else {}), **found.groupdict()} if found else {}

    def renamed(labels: dict[str, str]) -> dict[str, str]:
        return {field: renaming.of_words(value) for field, value in labels.items()}

    by_run = {}
    for old, new in new_names.items():
        # Words are renamed after they are read, since a new one such as "w/o RoPE" may not fit the pattern.
        before = labels_in(renaming.names.get(old, old))
        labels = renamed(before) if renamed(before) != before else labels_in(new)
        by_run[new] = RunLabels(labels or renamed(labels_in(old)), replace_name=bool(labels))
    if not any(labels.values for labels in by_run.values()):
        raise InputError(f"The label {brief(pattern)} fits no run's name: {some(by_run, 12)}.")
    return by_run


def misfits(rows: Sequence[TableRow], pattern: str) -> Iterator[Notice]:
    if names := [row.name for row in rows if not row.labels]:
        yield Notice(
            "label_misfit",
            f"The label {pattern} does not fit {some(names, 12)}. Such a run has no fields, and is in no group with "
            "those that have. To give it some, pass --rename OLD=NEW with a name that fits.",
        )


def models_of(rows: Sequence[TableRow]) -> dict[str, str]:
    """Each run's name without its mode. Two runs of one model in one mode keep their whole names."""
    models = {
        row.name: re.sub(rf"(^|/){row.mode}(_[^/]*)?$", "", row.name) or Path(row.run.first_file).resolve().parent.name
        for row in rows
        if row.mode
    }
    uses = Counter((models[row.name], row.mode) for row in rows if row.mode)
    return {row.name: models[row.name] if uses[models.get(row.name, ""), row.mode] == 1 else row.name for row in rows}


def budget_field(fields: Sequence[str]) -> str:
    return "budget" if "budget" in fields else fields[-1]


def budget_number(text: str) -> float | None:
    found = re.fullmatch(r"[a-z]?(\d+(?:\.\d+)?)([km%]?)", text.lower())
    return float(found[1]) * _UNITS[found[2]] if found else None


def group_fields(fields: Sequence[str]) -> list[str]:
    """The fields that rivals have in common. Methods compete at one budget, and on one model if there are several."""
    budget = budget_field(fields)
    models = [name for name in ("model", "folder") if name in fields and name != budget]
    return [*models[: max(len(fields) - 2, 0)], budget]


def groups_of(rows: Sequence[TableRow], fields: Sequence[str]) -> list[list[TableRow]]:
    """Model by model, the runs with no number for a budget and then each budget from the smallest."""
    if not fields:
        return [list(rows)]
    *model_fields, budget = group_fields(fields)
    models = list(dict.fromkeys(tuple(row.labels.get(name, "") for name in model_fields) for row in rows if row.labels))
    groups: dict[tuple[int, bool, float, str], list[TableRow]] = {}
    for row in rows:
        text = row.labels.get(budget, "")
        number = budget_number(text)
        place = (_model_number(row, model_fields, models), number is not None, number or 0, text)
        groups.setdefault(place, []).append(row)
    in_order = [groups[place] for place in sorted(groups)]
    return in_order if len(fields) > 1 else [[row for group in in_order for row in group]]


def _model_number(row: TableRow, fields: Sequence[str], models: Sequence[tuple[str, ...]]) -> int:
    """A run without labels, such as llama/full, goes with the longest model name that its name contains."""
    if row.labels:
        return models.index(tuple(row.labels.get(name, "") for name in fields))
    held = [model for model in models if all(part in row.name for part in model)]
    return models.index(max(held, key=lambda model: len("".join(model)))) if held else -1
