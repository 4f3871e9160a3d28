"""The command line: a thin layer over the library. Each command is one module with `add_to` and `run`."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import shlex
import sys
from collections.abc import Sequence

from lbmetrics.base.version import __version__
from lbmetrics.cli.ctrl_c import INTERRUPTED, until_ctrl_c
from lbmetrics.errors import InputError, ServiceError

_PIPE_CLOSED = 141  # as a shell reports SIGPIPE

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
    """Run a command, and give its exit code: 0, 1 for a failed check, 2 after an error message, or 130 on Ctrl-C.

    Without `argv` it takes over the process, which should then end. A program that goes on passes `argv`.
    """
    try:
        return _as_the_whole_process() if argv is None else _exit_code(argv)
    except KeyboardInterrupt:
        return INTERRUPTED


def _as_the_whole_process() -> int:
    gc.set_threshold(100_000)  # the process is short, so sweeping its modules for cycles again and again is wasted time
    atexit.register(gc.freeze)
    return until_ctrl_c(lambda: _exit_code(sys.argv[1:]))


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


def _run(arguments: argparse.Namespace) -> int:
    from lbmetrics.cli.options import flags_of
    from lbmetrics.cli.output import say

    try:
        return int(arguments.run(arguments) or 0)
    except InputError as error:
        if error.code != "several_runs":
            raise
        # Each line of the message ends with a command, which needs the options that this one was given.
        flags = shlex.join(flags_of(arguments))
        first, *others = (f"{line} {flags}".rstrip() for line in str(error).split("\n"))
        for line in (f"error: {first}", *others):
            say(line)
        return 2


def _abandon_stdout() -> None:
    """Python would try to flush it once more at exit, and print a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
