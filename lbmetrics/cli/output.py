"""Results go to stdout; warnings and progress to stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from lbmetrics.rendering.escaping import visible

_SECONDS_BEFORE_A_BAR = 1.0


def say(text: str) -> None:
    print(visible(text), file=sys.stderr)


def warn(warnings: Iterable[object], about: str = "") -> None:
    for warning in warnings:
        say(f"warning: {about}: {warning}" if about else f"warning: {warning}")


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
        if bar is None and sys.stderr.isatty() and time.monotonic() - started > _SECONDS_BEFORE_A_BAR:
            bar = stack.enter_context(_new_bar())
            bar.add_task("", total=None if share is None else 1.0)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=share or 0, description=f"Scored {rows:,} rows", refresh=True)

    with ExitStack() as stack:
        yield update


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    # With no thread to refresh it, the process stays safe to fork.
    return Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
