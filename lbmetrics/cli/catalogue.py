"""`lbmetrics tasks` and `lbmetrics profiles`."""

from __future__ import annotations

from typing import Any

from lbmetrics.cli import options, output
from lbmetrics.rendering.catalogue import render_profiles, render_tasks
from lbmetrics.reports.settings import BENCHMARKS


def add_to(commands: Any) -> None:
    tasks = commands.add_parser("tasks", help="list the scorers")
    tasks.add_argument("--benchmark", choices=BENCHMARKS)
    options.add_format(tasks)
    tasks.set_defaults(run=lambda arguments: output.show(render_tasks(arguments.benchmark, arguments.format)))

    profiles = commands.add_parser("profiles", help="list the profiles and their switches")
    options.add_format(profiles)
    profiles.set_defaults(run=lambda arguments: output.show(render_profiles(arguments.format)))
