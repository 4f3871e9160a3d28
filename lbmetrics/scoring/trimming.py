"""How LongBench v1's scorer, and the copies that people have changed, trim a reply before its metric sees it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lbmetrics.profiles import Profile
from lbmetrics.suites.task import Task
from lbmetrics.text.answer_lines import marked_answer
from lbmetrics.text.endings import cut_at

_QUOTED = re.compile("[“‘]([^“”]*)[”’][.。]?")  # the official F1 deletes only straight quotes
_DUOATTENTION_STOPS = (".assistant", "\n\nQuestion", "</s>", "(Document", "\n\nAnswer", "(Passage")


def trimmed(task: Task, profile: Profile, reply: str, answers: Sequence[str]) -> str:
    if profile.marker == "any" and "marker" in task.trimming.switches:
        reply = marked_answer(reply)
    if profile.dress == "strip" and "dress" in task.trimming.switches and (quoted := _QUOTED.fullmatch(reply.strip())):
        reply = reply if any(quoted[0][0] in answer for answer in answers) else quoted[1]
    if profile.stop_strings == "duoattention":
        reply = cut_at(reply, _DUOATTENTION_STOPS).strip()
    if profile.strip == "left":
        reply = reply.lstrip()
    elif profile.strip == "text" and not task.is_code:
        reply = reply.strip()
    if profile.first_line != "off" and profile.first_line_on in task.trimming.first_line_on:
        reply = reply.lstrip("\n" if profile.first_line == "newlines" else None).partition("\n")[0]
    if profile.stop_strings == "duoattention" and task.trimming.later_stops:
        reply = cut_at(reply, task.trimming.later_stops).strip()
    return reply
