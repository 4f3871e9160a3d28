"""`lbmetrics tasks` and `lbmetrics profiles`."""

from __future__ import annotations

from lbmetrics.cli import options, output
from lbmetrics.formats.document import Document, Grid
from lbmetrics.formats.result import Views
from lbmetrics.profiles import PROFILES, SWITCHES
from lbmetrics.scoring.registry import list_scorers
from lbmetrics.suites.catalogue import BENCHMARKS, look_up


def add_to(commands: options.Commands) -> None:
    tasks = commands.add_parser("tasks", help="list the scorers")
    tasks.add_argument("--benchmark", choices=BENCHMARKS)
    tasks.set_defaults(run=lambda arguments: output.present(_tasks(arguments.benchmark).render, arguments))
    profiles = commands.add_parser("profiles", help="list the profiles and their switches")
    profiles.set_defaults(run=lambda arguments: output.present(_profiles().render, arguments))
    for parser in (tasks, profiles):
        options.add_format(parser)


def _tasks(benchmark: str | None) -> Views:
    listed = list(map(look_up, list_scorers(benchmark)))
    rows = [(task.title, task.group, task.context_requirement or "", task.metric.name) for task, _ in listed]
    records = [
        {
            "name": task.name,
            "title": task.title,
            "benchmark": own.name,
            "primary_task": task.group,
            "context_requirement": task.context_requirement,
            "metric": task.metric.name,
        }
        for task, own in listed
    ]
    document = Document("Scorers", [Grid(("Task", "Primary task or category", "Context", "Metric"), rows, 4)])
    return Views(lambda: [document], lambda: {"tasks": records}, lambda: records)


def _profiles() -> Views:
    headers, rows = ("Switch", "Meaning", "Profiles"), []
    for switch, values in SWITCHES.items():
        for value, meaning in values.items():
            names = [name for name, profile in PROFILES.items() if getattr(profile, switch) == value]
            rows.append((f"{switch}={value}", meaning, "official" if "official" in names else ", ".join(names)))
    document = Document("Switches", [Grid(headers, rows, 3)], ["A profile has the official value unless it is listed."])
    return Views(
        lambda: [document],
        lambda: {"profiles": {name: profile.switches for name, profile in PROFILES.items()}, "switches": SWITCHES},
        lambda: (dict(zip(map(str.lower, headers), row, strict=True)) for row in rows),
    )
