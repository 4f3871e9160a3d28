"""The command line: a thin layer over the library. Each command is one module with `add_to` and `run`."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import shlex
import signal
import sys
from collections.abc import Sequence

from lbmetrics.base.version import __version__
from lbmetrics.errors import InputError, ServiceError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


_MODULE_OF_COMMAND = {
    "score": "score",
    "table": "table",
    "compare": "compare",
    "analyze": "compare",
    "diagnose": "diagnose",
    "audit": "audit",
    "explain": "explain",
    "mini": "mini",
    "tasks": "catalogue",
    "profiles": "catalogue",
}


def _parser(first_word: str) -> argparse.ArgumentParser:

    parser = argparse.ArgumentParser(
        prog="lbmetrics", description="Score predictions on LongBench and other long-context benchmarks."
    )
    parser.add_argument("--version", action="version", version=f"lbmetrics {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Importing only the command that is asked for shortens every start.
    modules = [_MODULE_OF_COMMAND[first_word]] if first_word in _MODULE_OF_COMMAND else _MODULE_OF_COMMAND.values()
    for module in dict.fromkeys(modules):
        importlib.import_module(f"lbmetrics.cli.{module}").add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit code: 0, 2 for bad input, or 1 when a check that was asked for fails."""

    if argv is None:  # the process is ours, and short: sweeping its modules for cycles again and again is wasted time
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _interrupt_once)
    try:
        return _exit_code(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return _INTERRUPTED


def _exit_code(words: Sequence[str]) -> int:
    from lbmetrics.cli.output import say  # the library loads only now, when the process has been set up for that

    try:
        if sys.stdout is None:
            raise InputError("Standard output is closed. Send it to a file, or to /dev/null.")
        return _run(_parser(words[0] if words else "").parse_args(words))
    except BrokenPipeError:
        _abandon_stdout()
        return _PIPE_CLOSED
    except (InputError, ServiceError) as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename or 'standard output'}: {error.strerror}. Check the path and the free space.")
        _abandon_stdout()
    except MemoryError:
        say("error: out of memory. Score the run in shards, with --format json, and then score those reports.")
    return 2


def _interrupt_once(number: int, frame: object) -> None:
    """A second Ctrl-C could only break off the clean-up after the first."""
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt


def _run(arguments: argparse.Namespace) -> int:
    from lbmetrics.cli.options import flags_of

    try:
        return int(arguments.run(arguments) or 0)
    except InputError as error:
        if error.code != "several_runs":
            raise
        # The message ends with a command, which needs the options that this one was given.
        raise InputError(f"{error} {shlex.join(flags_of(arguments))}".rstrip()) from None


def _abandon_stdout() -> None:
    """Python would try to flush it once more at exit, and print a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
