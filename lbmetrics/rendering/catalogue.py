"""The scorers, and the profiles with their switches, as tables."""

from __future__ import annotations

from lbmetrics.profiles import PROFILES, SWITCHES
from lbmetrics.registry import get_task, list_scorers
from lbmetrics.rendering.tables import Document, Grid, render


def render_tasks(benchmark: str | None, format: str) -> str:
    tasks = list(map(get_task, list_scorers(benchmark)))
    rows = [(t.title, t.group, t.context_requirement or "", t.metric.name) for t in tasks]
    records = [
        {
            "name": task.name,
            "title": task.title,
            "benchmark": task.benchmark,
            "primary_task": task.group,
            "context_requirement": task.context_requirement,
            "metric": task.metric.name,
        }
        for task in tasks
    ]
    document = Document("Scorers", [Grid(("Task", "Primary task or category", "Context", "Metric"), rows, 4)])
    return render(format, lambda: [document], lambda: {"tasks": records}, lambda: records)


def render_profiles(format: str) -> str:
    rows = [
        (f"{switch}={value}", meaning, _users(switch, value))
        for switch, values in SWITCHES.items()
        for value, meaning in values.items()
    ]
    headers = ("Switch", "Meaning", "Profiles")
    document = Document("Switches", [Grid(headers, rows, 3)], ["A profile has the official value unless it is listed."])
    return render(
        format,
        lambda: [document],
        lambda: {"profiles": {name: profile.switches for name, profile in PROFILES.items()}, "switches": SWITCHES},
        lambda: (dict(zip(map(str.lower, headers), row, strict=True)) for row in rows),
    )


def _users(switch: str, value: str) -> str:
    names = [name for name, profile in PROFILES.items() if getattr(profile, switch) == value]
    return "official" if "official" in names else ", ".join(names)
