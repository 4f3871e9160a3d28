"""What a table reads from its runs' names: new names, label fields, and the groups of runs that compete."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.tables.cells import TableRow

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


# Fields, such as the method and the budget, read from the runs' names.

_FIELD = re.compile(r"\{([A-Za-z]\w*)\}")
_UNITS = {"": 1, "%": 1, "k": 1024, "m": 1024**2}


class RunLabels(NamedTuple):
    values: Mapping[str, str]
    replace_name: bool
    """False where a run's new name does not fit the pattern, and so must be shown beside its labels."""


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


def label_warnings(rows: Sequence[TableRow], pattern: str) -> Iterator[Notice]:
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
    """The fields that a group shares. Methods compete at one budget, and on one model if there are several."""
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
