"""Results go to stdout; warnings and progress to stderr."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from lbmetrics.base.files import PathLike, check_output, write_text
from lbmetrics.base.notices import Notice, warning_lines
from lbmetrics.errors import InputError
from lbmetrics.formats.document import visible
from lbmetrics.formats.result import Views

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BEFORE_A_BAR = 1.0


def say(text: str) -> None:
    if sys.stderr:  # with none, `print` would put the text among the results
        print(visible(text), file=sys.stderr)


def check_files(arguments: argparse.Namespace, inputs: Collection[PathLike]) -> None:
    """Refuse the files that a command could not or must not write, before it writes any."""
    flags: dict[str, str] = {}
    for flag in ("rows", "html", "out", "plot"):
        if path := getattr(arguments, flag, None):
            if (other := flags.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"--{other} and --{flag} both name {path}. Give each a file of its own.")
            check_output(path, inputs)


def present(views: Views, arguments: argparse.Namespace, warnings: Sequence[Notice] = ()) -> None:
    if page := getattr(arguments, "html", None):
        write_text(page, [views.render("html")], views.protected)
    try:
        show(views.render(arguments.format))
    finally:  # last, so that a long table does not push them off the screen
        warn(arguments, warnings)


def warn(arguments: argparse.Namespace, warnings: Sequence[Notice]) -> None:
    if arguments.quiet:
        return
    for line in warning_lines(warnings, verbose=arguments.verbose):
        say(f"warning: {line}")
    if not arguments.verbose and any(len(warning.message) > len(warning.summary) for warning in warnings):
        say("Pass --verbose for these warnings in full.")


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

    return Progress(
        console=Console(file=sys.stderr),  # Ctrl-C replaces `sys.stderr`, and the bar must still be wiped after that
        transient=True,
        auto_refresh=False,  # with no thread to refresh it, the process stays safe to fork
        redirect_stdout=False,
        redirect_stderr=False,
    )
