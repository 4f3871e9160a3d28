"""Results go to stdout; warnings and progress to stderr."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from lbmetrics.base.files import check_output, write_text
from lbmetrics.errors import InputError
from lbmetrics.formats.escaping import visible
from lbmetrics.runs.finding import FoundRun
from lbmetrics.runs.report import Report

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BEFORE_A_BAR = 1.0


def say(text: str) -> None:
    if sys.stderr:  # with none, `print` would put the text among the results
        print(visible(text), file=sys.stderr)


def check_files(arguments: argparse.Namespace, found: Sequence[FoundRun]) -> None:
    """Refuse, before any long work, the files that a command could not or must not write."""
    flags: dict[str, str] = {}
    for flag in ("rows", "html", "out", "plot"):
        if path := getattr(arguments, flag, None):
            if (other := flags.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"--{other} and --{flag} both name {path}. Give each a file of its own.")
            check_output(path, {source for run in found for source in run.protected})


def warnings_of(reports: Mapping[str, Report]) -> list[object]:
    return [f"{name}: {w}" if len(reports) > 1 else w for name, report in reports.items() for w in report.warnings]


def present(render: Callable[[str], str], arguments: argparse.Namespace, warnings: Iterable[object] = ()) -> None:
    if page := getattr(arguments, "html", None):
        write_text(page, [render("html")])
    try:
        show(render(arguments.format))
    finally:  # last, so that a long table does not push them off the screen
        for warning in warnings:
            say(f"warning: {warning}")


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, errors="backslashreplace").decode(encoding))
    sys.stdout.flush()


@contextmanager
def progress_bar() -> Iterator[Callable[[int, float | None], None]]:
    """A callback for `evaluate`, which draws a bar on a terminal once the work has proved long."""
    started, bar = time.monotonic(), None

    def update(rows: int, share: float | None) -> None:
        nonlocal bar
        if bar is None and sys.stderr and sys.stderr.isatty() and time.monotonic() - started > _SECONDS_BEFORE_A_BAR:
            bar = stack.enter_context(_new_bar())
            bar.add_task("", total=None if share is None else 1.0)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=share or 0, description=f"Scored {rows:,} rows", refresh=True)

    with ExitStack() as stack:
        yield update


def _new_bar() -> Progress:
    from rich.console import Console
    from rich.progress import Progress

    # With no thread to refresh it, the process stays safe to fork.
    return Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
