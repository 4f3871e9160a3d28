"""`lbmetrics tasks` and `lbmetrics profiles`."""

from __future__ import annotations

from lbmetrics.cli import options, output
from lbmetrics.formats.document import Document, Grid
from lbmetrics.formats.result import Views
from lbmetrics.profiles import PROFILES, SWITCHES
from lbmetrics.scoring.scorer import listed_tasks
from lbmetrics.suites import catalogue


def add_to(commands: options.Commands) -> None:
    tasks = commands.add_parser("tasks", help="list the scorers")
    tasks.add_argument("--benchmark", choices=catalogue.benchmarks())
    tasks.set_defaults(run=lambda arguments: output.present(_tasks(arguments.benchmark), arguments))
    profiles = commands.add_parser("profiles", help="list the profiles and their switches")
    profiles.set_defaults(run=lambda arguments: output.present(_profiles(), arguments))
    for parser in (tasks, profiles):
        options.add_format(parser)


def _tasks(benchmark: str | None) -> Views:
    listed = listed_tasks(benchmark)
    rows = [
        (task.title, declared.name, task.group, task.context_requirement or "", task.metric.name)
        for task, declared in listed
    ]
    records = [
        {
            "name": task.name,
            "title": task.title,
            "benchmark": declared.family,
            "primary_task": task.group,
            "context_requirement": task.context_requirement,
            "metric": task.metric.name,
        }
        for task, declared in listed
    ]
    document = Document(
        "Scorers",
        [Grid(("Task", "Benchmark", "Primary task or category", "Context", "Metric"), rows, 5)],
        [catalogue.entry_point_faults().strip()] if catalogue.entry_point_faults() else [],
    )
    return Views(lambda: [document], lambda: {"tasks": records}, lambda: records)


def _profiles() -> Views:
    headers, rows = ("Switch", "Meaning", "Profiles"), []
    for switch, values in SWITCHES.items():
        for value, meaning in values.items():
            names = [name for name, profile in PROFILES.items() if getattr(profile, switch) == value]
            names += [
                f"{name} (on {benchmark.name})"
                for benchmark in catalogue.BUILT_IN.values()
                for name, changes in benchmark.tools.changes.items()
                if changes.get(switch) == value
            ]
            rows.append((f"{switch}={value}", meaning, "official" if "official" in names else ", ".join(names)))
    document = Document("Switches", [Grid(headers, rows, 3)], ["A profile has the official value unless it is listed."])
    return Views(
        lambda: [document],
        lambda: {"profiles": {name: profile.switches for name, profile in PROFILES.items()}, "switches": SWITCHES},
        lambda: (dict(zip(map(str.lower, headers), row, strict=True)) for row in rows),
    )
