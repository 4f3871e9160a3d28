"""The task and gold of a row of training data, which may be of another benchmark altogether."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from difflib import get_close_matches

from lbmetrics.base.arguments import is_missing, plain
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Record
from lbmetrics.suites import catalogue
from lbmetrics.suites.task import Task

OTHER_TASK = "other_task"
"""The status of a rollout that is not ours to score."""
_SLUG = re.compile(r"longbench[_-]?pro[_-](t\d+[._]\d+)(?:[_-].*)?", re.IGNORECASE)
_OUR_STYLE = re.compile(r"t\d+(?:[._ ,-]+\d|\.|$)|longbench[\W_]*(?:pro|v\d|e?$)", re.IGNORECASE)
_GOLD_KEY = re.compile(r"""["'](?:doc_ids|summary|answers)["']\s*:""")
_OBJECT = re.compile(r"""\s*\{\s*(?:\}\s*$|(["']).*?\1\s*:)""")
_SHAPES = (
    "Give a list of items, or an object with doc_ids (summary, for T4) or with answers and all_classes. "
    "If the text itself is the answer, put it in a list."
)


def unslugged(name: object) -> object:
    """`longbench_pro_t5.1_full_sentence_citation_alignment` is T5.1."""
    found = _SLUG.fullmatch(name) if isinstance(name, str) else None
    return found[1].upper().replace("_", ".") if found else name


def task_names(question: Record) -> list[str]:
    """What the row's task fields hold, the likeliest first."""
    names = (question[key] for key in plan(tuple(question))["task"])
    return [name for name in names if isinstance(name, str) and name.strip()]


def task_of(question: Record, default: str | None) -> Task | None:
    found = (catalogue.find_all(name) for name in (*task_names(question), default) if name)
    named = [listed[0] for listed in found if len(listed) == 1]
    return max(named, key=lambda listed: catalogue.is_longbench(listed.benchmark)).task if named else None


def is_ours(question: Record, default: str | None) -> bool:
    """A name that is nearly one of ours counts, so that a typing mistake raises and is not skipped for a whole run."""
    names = task_names(question)
    return any(map(resembles_task, names)) if names else default is not None


def resembles_task(name: str) -> bool:
    if catalogue.find_certain(name) or _OUR_STYLE.match(name.strip()):
        return True
    return _is_near(name.casefold()[:100], catalogue.longbench().spellings)


@functools.lru_cache(maxsize=1024)
def _is_near(name: str, known: tuple[str, ...]) -> bool:
    return bool(get_close_matches(name, (*known, "longbench_pro"), n=1, cutoff=0.85))


def gold_of(given: object, task: Task | None) -> object:
    """The gold out of any object that wraps it. Scoring an object's text as the answer would give a silent 0."""
    gold = _unwrapped(given)
    if not isinstance(gold, Mapping) or not is_missing(gold.get("answers")):
        return gold
    if task is None:  # reading the row will say what is wrong with its task, unless the caller names one
        filled = [key for key in ("summary", "doc_ids") if plain(gold.get(key)) not in (None, "", [], [""])]
        return gold[filled[0]] if len(filled) == 1 else None
    is_summary = task.kind is AnswerKind.SUMMARY
    key = "summary" if is_summary else "doc_ids"
    items = plain(gold.get(key))
    if is_missing(items) or items in ("", [], [""]):
        raise InputError(f"The gold {brief(given)} has no {key}, which {task.name} needs. {_SHAPES}")
    return [items] if is_summary and isinstance(items, str) else items


def _unwrapped(given: object) -> object:
    gold = plain(given)
    if isinstance(gold, str) and _OBJECT.match(gold):
        try:
            return json.loads(gold, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            raise InputError(f"The gold {brief(gold)} starts like an object but is not JSON. {_SHAPES}") from None
    items = gold
    if isinstance(gold, str) and re.match(r"""\s*\[\s*["']?\{""", gold):
        try:
            items = json.loads(gold, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            if _GOLD_KEY.search(gold):
                raise InputError(f"The gold {brief(gold)} holds an object but is not JSON. {_SHAPES}") from None
    if isinstance(items, list | tuple) and len(items) == 1:
        (item,) = items
        # An answer may itself be JSON, so text in a list is a wrapper only if it has a wrapper's keys.
        if isinstance(item, Mapping) or (isinstance(item, str) and _OBJECT.match(item) and _GOLD_KEY.search(item)):
            return _unwrapped(item)
    return gold
