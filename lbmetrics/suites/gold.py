"""Reading gold as callers, files and trainers give it. Every way into the package comes through `read_gold`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from lbmetrics.base.arguments import gold_items, is_missing, is_plain_gold, plain, unnested
from lbmetrics.base.list_text import parse_classes, parse_list
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.suites.task import Task

_KEY_OF_A_WRAPPER = re.compile(r"""["'](?:doc_ids|summary|answers)["']\s*:""")
_OBJECT = re.compile(r"""\s*\{\s*(?:\}\s*$|(["']).*?\1\s*:)""")
_SHAPES = (
    "Give a list of items, or an object with doc_ids (summary, for T4) or with answers and all_classes. "
    "If the text itself is the answer, put it in a list."
)


class Gold(NamedTuple):
    items: Sequence[str]
    classes: Sequence[str] | None = None
    """Where an object holds them beside the items."""


def read_gold(given: object, task: Task | None = None) -> Gold:
    """From a list of items, one item, or an object that wraps them. The list and the object may be written as text."""
    if type(given) is list and set(map(type, given)) == {str} and "{" not in given[0]:
        return Gold(given)
    gold = parse_list(plain(given))
    is_code = task is not None and task.is_code  # a line of code may well look like an object
    wrapper = _wrapper(gold, is_code=is_code)
    if wrapper is None:
        return Gold(gold_items(unnested(gold) if task and task.metric.takes_nested_gold else gold))
    if not is_missing(answers := wrapper.get("answers")):
        return Gold(gold_items(parse_list(plain(answers))), parse_classes(wrapper.get("all_classes")))
    filled = {
        key: own for key in ("doc_ids", "summary") if (own := plain(wrapper.get(key))) not in (None, "", [], [""])
    }
    is_summary = task.kind is AnswerKind.SUMMARY if task else "doc_ids" not in filled
    if (key := "summary" if is_summary else "doc_ids") not in filled:
        raise InputError(f"the gold {brief(given)} has no {key}. {_SHAPES}")
    return Gold(gold_items(filled[key] if is_summary else parse_list(filled[key])))


def needs_no_reading(column: Sequence[Any]) -> bool:
    """Whether `read_gold` would hand back each entry as it is, which is quick to see for a whole column."""
    if not is_plain_gold(column):
        return False
    firsts = "".join(map(itemgetter(0), column))
    return "{" not in firsts or not _KEY_OF_A_WRAPPER.search(firsts)


def _wrapper(gold: object, *, is_code: bool) -> Mapping[str, Any] | None:
    """It may come in a list of one. An answer may itself be JSON, so text in a list needs a wrapper's keys."""
    is_listed = isinstance(gold, list | tuple) and len(gold) == 1
    value = plain(gold[0]) if isinstance(gold, list | tuple) and is_listed else gold
    if isinstance(value, Mapping):
        return value
    if not isinstance(value, str):
        return None
    has_keys = "{" in value and bool(_KEY_OF_A_WRAPPER.search(value))
    if has_keys and not is_listed and re.match(r"\s*\[\s*\{", value):
        raise InputError(f"the gold {brief(value)} holds an object but is not JSON. {_SHAPES}")
    if not _OBJECT.match(value) or ((is_listed or is_code) and not has_keys):
        return None
    try:
        wrapper: Mapping[str, Any] = json.loads(value, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        if is_listed and is_code:
            return None
        raise InputError(f"the gold {brief(value)} starts like an object but is not JSON. {_SHAPES}") from None
    return wrapper
