"""The task of a row of training data, which may be of another benchmark altogether."""

from __future__ import annotations

import functools
import re
from difflib import get_close_matches

from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Record
from lbmetrics.suites import catalogue
from lbmetrics.suites.task import Task

_SLUG = re.compile(r"longbench[_-]?pro[_-](t\d+[._]\d+)(?:[_-].*)?", re.IGNORECASE)
_OUR_STYLE = re.compile(r"t\d+(?:[._ ,-]+\d|\.|$)|longbench[\W_]*(?:pro|v\d|e?$)", re.IGNORECASE)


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
    return max(named, key=lambda listed: listed.benchmark in catalogue.longbench().benchmarks).task if named else None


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
