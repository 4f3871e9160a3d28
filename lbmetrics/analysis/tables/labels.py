"""Fields, such as the method and the budget, read from the runs' names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lbmetrics.analysis.tables.rows import Row
from lbmetrics.base.notices import some
from lbmetrics.errors import InputError, brief

_FIELD = re.compile(r"\{([A-Za-z]\w*)\}")
_UNITS = {"": 1, "%": 1, "k": 1024, "m": 1024**2}


def read_labels(rows: Sequence[Row], pattern: str) -> list[str]:
    """Returns the fields. A name that does not fit, as the full cache's often does not, keeps no labels."""
    parts = _FIELD.split(pattern)  # every second entry is a field
    fields = parts[1::2]
    if not fields or len(set(fields)) < len(fields):
        raise InputError(f"The label {brief(pattern)} needs fields, each named once, as in '{{method}}_{{budget}}'.")
    body = "".join(f"(?P<{part}>[^/]+)" if index % 2 else re.escape(part) for index, part in enumerate(parts))
    for row in rows:
        if found := re.fullmatch(f"(?:(.*)/)?{body}", row.name):
            row.labels = {**({"folder": found[1]} if found[1] else {}), **found.groupdict()}
    if not any(row.labels for row in rows):
        raise InputError(f"The label {brief(pattern)} fits no run's name: {some((row.name for row in rows), 12)}.")
    return list(dict.fromkeys(name for row in rows for name in row.labels))


def budget_field(fields: Sequence[str]) -> str:
    return "budget" if "budget" in fields else fields[-1]


def budget_number(text: str) -> float | None:
    found = re.fullmatch(r"[a-z]?(\d+(?:\.\d+)?)([km%]?)", text.lower())
    return float(found[1]) * _UNITS[found[2]] if found else None


def by_budget(rows: Sequence[Row], fields: Sequence[str]) -> list[list[Row]]:
    """Runs with no number for a budget come first, and then each budget from the smallest."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.labels.get(budget_field(fields), ""), []).append(row)
    numbers = {text: budget_number(text) for text in groups}
    in_order = sorted(groups, key=lambda text: (numbers[text] is not None, numbers[text] or 0))
    return [groups[text] for text in in_order]
