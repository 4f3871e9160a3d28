"""Fields, such as the method and the budget, read from the runs' names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief
from lbmetrics.results.renaming import Renaming
from lbmetrics.results.tables.rows import Row

_FIELD = re.compile(r"\{([A-Za-z]\w*)\}")
_UNITS = {"": 1, "%": 1, "k": 1024, "m": 1024**2}


def read_labels(rows: Sequence[Row], pattern: str, renaming: Renaming) -> list[str]:
    """Returns the fields. A name that does not fit, as the full cache's often does not, keeps no labels."""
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

    for row in rows:
        # Words are renamed after they are read, since a new one such as "w/o RoPE" may not fit the pattern.
        before = labels_in(renaming.names.get(row.name_as_found, row.name_as_found))
        labels = renamed(before) if renamed(before) != before else labels_in(row.name)
        row.is_shown_by_name = not labels
        row.labels = labels or renamed(labels_in(row.name_as_found))
    if not any(row.labels for row in rows):
        raise InputError(f"The label {brief(pattern)} fits no run's name: {some((row.name for row in rows), 12)}.")
    return list(dict.fromkeys(name for row in rows for name in row.labels))


def misfits(rows: Sequence[Row], pattern: str) -> Iterator[Notice]:
    if names := [row.name for row in rows if not row.labels]:
        yield Notice(
            "label_misfit",
            f"The label {pattern} does not fit {some(names, 12)}. Such a run has no fields, and is in no group with "
            "those that have. To give it some, pass --rename OLD=NEW with a name that fits.",
        )


def models_of(rows: Sequence[Row]) -> dict[str, str]:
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


def groups_of(rows: Sequence[Row], fields: Sequence[str]) -> list[list[Row]]:
    """Model by model, the runs with no number for a budget and then each budget from the smallest."""
    if not fields:
        return [list(rows)]
    *model_fields, budget = group_fields(fields)
    models = list(dict.fromkeys(tuple(row.labels.get(name, "") for name in model_fields) for row in rows if row.labels))
    groups: dict[tuple[int, bool, float, str], list[Row]] = {}
    for row in rows:
        text = row.labels.get(budget, "")
        number = budget_number(text)
        place = (_model_number(row, model_fields, models), number is not None, number or 0, text)
        groups.setdefault(place, []).append(row)
    in_order = [groups[place] for place in sorted(groups)]
    return in_order if len(fields) > 1 else [[row for group in in_order for row in group]]


def _model_number(row: Row, fields: Sequence[str], models: Sequence[tuple[str, ...]]) -> int:
    """A run that the label does not fit, such as llama/full, goes with the longest model's name that its own holds."""
    if row.labels:
        return models.index(tuple(row.labels.get(name, "") for name in fields))
    held = [model for model in models if all(part in row.name for part in model)]
    return models.index(max(held, key=lambda model: len("".join(model)))) if held else -1
