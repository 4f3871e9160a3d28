"""Checking the arguments of a benchmark's declaration, and bringing them to the types that the built-in ones use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from lbmetrics.base.notices import some
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.metrics.named import as_metric
from lbmetrics.suites.averaging import OVER_QUESTIONS, OVER_TASKS, Breakdown, Mean
from lbmetrics.suites.task import Task

_FIELDS = ("prediction", "answer", "task", "id")
# Reports, row files and the page have something of their own under each of these names.
_RESERVED_COLUMNS = (
    *("overall", "default", "task", "group", "id", "score", "status", "cause", "warning", "reply", "answer"),
    *("extracted", "prediction", "file", "line", "row", "run", "against", "text", "repeat", "bon_idx", "languages"),
    *("format_version", "other_mean", "gold"),
)


def _bad(message: str) -> InputError:
    return InputError(message, code="bad_declaration")


def _twice(names: Iterable[str]) -> str | None:
    seen = set()
    for name in names:
        if folded(name) in seen:
            return name
        seen.add(folded(name))
    return None


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise _bad(f"A benchmark cannot be named {brief(name)}. Use letters, digits, '_', '-' and '.', as in 'mine'.")
    return name


def checked_title(title: object) -> str:
    if not isinstance(title, str) or not title.strip():
        raise _bad(f"the title is {brief(title)}. Give some text, or leave it out.")
    return title


def checked_tasks(tasks: object) -> tuple[Task, ...]:
    if isinstance(tasks, tuple) and tasks and all(isinstance(task, Task) for task in tasks):
        return tasks
    if not isinstance(tasks, Mapping) or not tasks:
        raise _bad(f"tasks is {brief(tasks)}. Give a dict of each task's metric, as in {{'who': 'token_f1'}}.")
    checked = []
    for name, metric in tasks.items():
        if not isinstance(name, str) or not name or name != name.strip() or "/" in name or name == "overall":
            raise _bad(f"a task cannot be named {brief(name)}. Give other text, without '/' or spaces at its ends.")
        try:
            checked.append(Task(name, as_metric(metric), group=name, title=name))
        except InputError as error:
            raise error.about(f"task {name}") from None
    if twice := _twice(tasks):
        raise _bad(f"two tasks are named {brief(twice)}, apart from case and separators. Rename one.")
    return tuple(checked)


def checked_sizes(sizes: object, names: Sequence[str]) -> dict[str, int | None]:
    if sizes is None:
        return dict.fromkeys(names)
    if not isinstance(sizes, Mapping):
        raise _bad(f"sizes is {brief(sizes)}. Give a dict of each task's number of questions, or leave it out.")
    for name, size in sizes.items():
        if name not in names:
            raise _bad(f"sizes names {brief(name)}, which is no task.{suggest(name, names)} Use {some(names, 12)}.")
        if size is not None and (type(size) is not int or size < 1):
            raise _bad(f"the size of {name} is {brief(size)}. Give its number of questions, from 1 up.")
    return {name: sizes.get(name) for name in names}


def checked_fields(fields: object) -> dict[str, str]:
    if fields is None:
        return {}
    if not isinstance(fields, Mapping):
        raise _bad(f"fields is {brief(fields)}. Give a dict, as in {{'prediction': 'said', 'answer': 'truth'}}.")
    for field, name in fields.items():
        if field not in _FIELDS:
            raise _bad(f"there is no field {brief(field)}.{suggest(field, _FIELDS)} Use {', '.join(_FIELDS)}.")
        if not isinstance(name, str) or not folded(name):
            raise _bad(f"field {field} is named {brief(name)}. Give the name that your rows have for it.")
    if twice := _twice(fields.values()):
        raise _bad(f"two fields are both named {brief(twice)}. Give each a column of its own.")
    return dict(fields)


def checked_breakdowns(breakdowns: object, fields: Mapping[str, str]) -> tuple[Breakdown, ...]:
    """A user names only their own columns. The breakdown by task comes before those."""
    if isinstance(breakdowns, tuple) and breakdowns and all(isinstance(entry, Breakdown) for entry in breakdowns):
        return breakdowns
    names = [breakdowns] if isinstance(breakdowns, str) else breakdowns
    if not isinstance(names, Sequence) or not all(isinstance(name, str) and folded(name) for name in names):
        raise _bad(f"breakdowns is {brief(breakdowns)}. Give the names of your rows' columns, as in ('source',).")
    names = [name for name in names if name != "task"]
    for name in names:
        if folded(name) in map(folded, _RESERVED_COLUMNS):
            raise _bad(f"a breakdown cannot be named {brief(name)}, which reports use. Rename that column.")
    if twice := _twice([*fields.values(), *names]):
        raise _bad(f"the column {brief(twice)} is named twice among the fields and breakdowns. Name it once.")
    return (Breakdown("task", "task"), *(Breakdown(name, name) for name in names))


def checked_means(mean: object) -> tuple[Mean, ...]:
    """The benchmark's own mean first."""
    if isinstance(mean, tuple) and mean and all(isinstance(entry, Mean) for entry in mean):
        return mean
    if mean not in (OVER_TASKS.name, OVER_QUESTIONS.name):
        raise _bad(f"mean is {brief(mean)}. Use 'tasks', or 'questions' for every question to weigh the same.")
    return (OVER_TASKS, OVER_QUESTIONS) if mean == OVER_TASKS.name else (OVER_QUESTIONS, OVER_TASKS)
