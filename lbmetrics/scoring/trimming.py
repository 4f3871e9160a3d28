"""How LongBench v1's scorer, and the copies that people have changed, trim a reply before its metric sees it."""

from __future__ import annotations

from lbmetrics.profiles import Profile
from lbmetrics.suites.task import Task
from lbmetrics.text.endings import cut_at

_DUOATTENTION_STOPS = (".assistant", "\n\nQuestion", "</s>", "(Document", "\n\nAnswer", "(Passage")


def trimmed(task: Task, profile: Profile, reply: str, *, keeps_all_lines: bool) -> str:
    if profile.stop_strings == "duoattention":
        reply = cut_at(reply, _DUOATTENTION_STOPS).strip()
    if profile.strip == "left":
        reply = reply.lstrip()
    elif profile.strip == "text" and not task.is_code:
        reply = reply.strip()
    if task.cuts_to_first_line(profile) and not keeps_all_lines:
        reply = reply.lstrip("\n" if profile.first_line == "newlines" else None).partition("\n")[0]
    if profile.stop_strings == "duoattention" and task.trimming.later_stops:
        reply = cut_at(reply, task.trimming.later_stops).strip()
    return reply
